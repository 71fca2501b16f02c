//! Numbers as operators and their tools write them.

use madcap_core::wire::Guid;

/// A decimal number, or a hexadecimal one after `0x`.
pub fn parse<T: TryFrom<u64>>(text: &str) -> Option<T> {
    let (digits, radix) = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => (digits, 16),
        None => (text, 10),
    };
    u64::from_str_radix(digits, radix).ok()?.try_into().ok()
}

/// Sixteen hexadecimal digits without `0x`, perhaps in groups as sysfs has them.
pub fn parse_bare_guid(text: &str) -> Option<Guid> {
    let mut bytes = [0; 8];
    hex::decode_to_slice(text.replace(':', ""), &mut bytes).ok()?;
    Some(Guid(u64::from_be_bytes(bytes)))
}

/// A GUID in any of the usual forms.
pub fn parse_guid(text: &str) -> Option<Guid> {
    parse_bare_guid(text).or_else(|| parse(text).map(Guid))
}
