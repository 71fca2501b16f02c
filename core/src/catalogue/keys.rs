//! Where a MAD keeps secrets.

use core::ops::Range;

use zerocopy::FromBytes;

use super::{Format, Technology, data_offset, entries, of_header};
use crate::wire::administration::{DATA_OFFSET, SaHeader};
use crate::wire::mellanox::{self, AccessHeader, RegisterId};
use crate::wire::{
    AttributeId, Class, Field, FieldKind, Header, Layout, LinkStateTrap, LocalChangeTrap, Notice,
    PortErrorTrap, SystemGuidTrap, TrapNumber,
};

/// The bytes of `mad` that hold a key, or may. Each range lies within `mad`, and none is empty.
///
/// In a class that the catalogue does not know, that is all that follows the common header. So it is
/// for an attribute or a register that it does not know in a vendor's class or the administrator's.
pub fn key_ranges(mad: &[u8]) -> impl Iterator<Item = Range<usize>> + use<> {
    let (whole, fields, start) = places(mad);
    let keys = fields.iter().filter(|field| field.kind() == FieldKind::Key).map(move |field| {
        let first = start.saturating_add(field.bit_offset() / 8);
        first..first.saturating_add(field.bit_width() / 8)
    });
    let length = mad.len();
    let ranges = whole.into_iter().chain(keys).chain(keys_of_records(mad));
    ranges.map(move |it| it.start..it.end.min(length)).filter(|range| !range.is_empty())
}

/// The keys of the records in a table, or in one of its segments, which may start within a record.
fn keys_of_records(mad: &[u8]) -> impl Iterator<Item = Range<usize>> + use<> {
    let entry = Header::ref_from_prefix(mad).ok().and_then(|it| of_header(it.0));
    let (fields, size) = match entry.map(|it| (it.format, it.size)) {
        Some((Format::Record { fields, .. }, Some(size))) => (fields, size),
        _ => (&[][..], 0),
    };
    let (header, length) = (SaHeader::of(mad), mad.len().saturating_sub(DATA_OFFSET));
    let stated = usize::from(header.record_stride()).saturating_mul(8);
    let stride = if stated < size { size.next_multiple_of(8) } else { stated }.max(1);
    let before = header.data_segment().unwrap_or(0).saturating_sub(1) as usize;
    let skipped = before.saturating_mul(SaHeader::SEGMENT_DATA).checked_rem(stride).unwrap_or(0);
    let keys = fields.iter().filter(|field| field.kind() == FieldKind::Key);
    keys.flat_map(move |field| {
        let place = move |byte: usize| byte.saturating_sub(skipped).saturating_add(DATA_OFFSET);
        let firsts = (field.bit_offset() / 8..length.saturating_add(skipped)).step_by(stride);
        firsts.map(move |first| place(first)..place(first.saturating_add(field.bit_width() / 8)))
    })
}

/// The ranges that are secret as a whole, and the fields of the attribute with their first byte.
fn places(mad: &[u8]) -> ([Range<usize>; 2], &'static [Field], usize) {
    let header = Header::read_from_prefix(mad).map(|it| it.0).unwrap_or_default();
    let class = Technology::of_header(&header).and_then(|it| entries::class(it, header.class()));
    let (Some(class), Some(data)) = (class, data_offset(&header)) else {
        return ([size_of::<Header>()..mad.len(), 0..0], &[], 0);
    };
    let (rest, fields) = match of_header(&header).map(|entry| (entry.technology, entry.format)) {
        Some((_, Format::Secret)) => (data..mad.len(), &[][..]),
        Some((_, Format::Register)) => {
            let (fields, start) = register_fields(mad).unwrap_or_default();
            let is_known = !fields.is_empty() || is_end_of_advice(&header, mad);
            return (
                [class.key.clone(), if is_known { 0..0 } else { data..mad.len() }],
                fields,
                start,
            );
        }
        // Other vendors use this class too, and it has an attribute for its own key.
        None if header.class().is_vendor() => (data..mad.len(), &[][..]),
        None if header.class() == Class::ADMINISTRATION => (data..mad.len(), &[][..]),
        _ if keyless_trap(mad).is_some() => (0..0, &[][..]),
        // The top byte of an Omni-Path modifier counts the ports, each with a key of its own.
        Some((Technology::OmniPath, Format::Fields(fields)))
            if header.modifier() >> 24 > 1
                && fields.iter().any(|it| it.kind() == FieldKind::Key) =>
        {
            (data..mad.len(), fields)
        }
        Some((_, Format::Fields(fields))) => (0..0, fields),
        _ => (0..0, &[][..]),
    };
    ([class.key.clone(), rest], fields, data)
}

/// If `mad` has the first block of a register that this crate knows, the fields of that register, and
/// where in `mad` they start.
pub fn register_fields(mad: &[u8]) -> Option<(&'static [Field], usize)> {
    let (header, _) = Header::ref_from_prefix(mad).ok()?;
    of_header(header).filter(|entry| matches!(entry.format, Format::Register))?;
    let (access, bytes) = AccessHeader::read_from_prefix(mad.get(data_offset(header)?..)?).ok()?;
    let id = RegisterId(header.modifier().try_into().ok().filter(|_| access.block() == 0)?);
    let (fields, start) = mellanox::fields_of(id, bytes)?;
    Some((fields, start.saturating_add(AccessHeader::BLOCK_START)))
}

/// A later block does not say which page it is of, and no page of PDDR holds a key.
fn is_end_of_advice(header: &Header, mad: &[u8]) -> bool {
    let access = mad.get(32..).and_then(|data| AccessHeader::read_from_prefix(data).ok());
    header.modifier() == RegisterId::PDDR.0.into() && access.is_some_and(|it| it.0.block() == 1)
}

/// Sets the bytes of [`key_ranges`] to zero.
pub fn blank_keys(mad: &mut [u8]) {
    for range in key_ranges(mad) {
        mad.get_mut(range).unwrap_or_default().fill(0);
    }
}

/// If `mad` is an SMP with a Notice whose details hold no key, the fields of those details.
/// The details of other traps may repeat the key that caused them.
pub fn keyless_trap(mad: &[u8]) -> Option<&'static [Field]> {
    let (header, _) = Header::ref_from_prefix(mad).ok()?;
    of_header(header)
        .filter(|it| it.class.is_subnet() && it.id == AttributeId::NOTICE && it.has_layout())?;
    let (notice, _) = Notice::read_from_prefix(mad.get(data_offset(header)?..)?).ok()?;
    match notice.is_generic().then(|| notice.trap_number())? {
        TrapNumber::LINK_STATE => Some(LinkStateTrap::FIELDS),
        TrapNumber::LINK_INTEGRITY
        | TrapNumber::BUFFER_OVERRUN
        | TrapNumber::FLOW_CONTROL_WATCHDOG => Some(PortErrorTrap::FIELDS),
        TrapNumber::SYSTEM_IMAGE_GUID => Some(SystemGuidTrap::FIELDS),
        TrapNumber::LOCAL_CHANGE => Some(LocalChangeTrap::FIELDS),
        _ => None,
    }
}
