//! Reading and writing the fields of a structure, which the header lists.

use core::slice;

/// Where a field lies: its first bit in the upper half, and its width in bits in the lower. Bits count
/// from the highest of byte 0. The header ends with one for each field, such as MADCAP_PortInfo_LID.
pub type madcap_field = u32;

/// The byte and the mask of each bit of `field`, if it has at most 64 and all lie in `size` bytes.
fn bits(field: madcap_field, size: usize) -> Option<impl DoubleEndedIterator<Item = (usize, u8)>> {
    let (first, width) = ((field >> 16) as usize, (field & 0xFFFF) as usize);
    let end = first.checked_add(width).filter(|end| width <= 64 && end.div_ceil(8) <= size)?;
    Some((first..end).map(|bit| (bit / 8, 0x80 >> (bit % 8))))
}

/// The value of a field in the `size` bytes of `data`. It is 0 if the field lies outside them, or has
/// more than 64 bits; such a field starts at byte `field >> 19`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madcap_get(data: *const u8, size: usize, field: madcap_field) -> u64 {
    // SAFETY: the caller lends that many bytes.
    let bytes = unsafe { slice::from_raw_parts(data, size) };
    bits(field, size).into_iter().flatten().fold(0, |value, (index, mask)| {
        value << 1 | u64::from(bytes.get(index).is_some_and(|byte| byte & mask != 0))
    })
}

/// Sets a field. It returns false and changes nothing if `madcap_get` could not read the field, or if
/// `value` is too large for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madcap_set(
    data: *mut u8,
    size: usize,
    field: madcap_field,
    mut value: u64,
) -> bool {
    // SAFETY: the caller lends that many bytes.
    let bytes = unsafe { slice::from_raw_parts_mut(data, size) };
    let fits = value.checked_shr(field & 0xFFFF).is_none_or(|rest| rest == 0);
    let Some(bits) = bits(field, size).filter(|_| fits) else { return false };
    for (index, mask) in bits.rev() {
        if let Some(byte) = bytes.get_mut(index) {
            *byte = if value & 1 != 0 { *byte | mask } else { *byte & !mask };
        }
        value >>= 1;
    }
    true
}
