//! Where a MAD keeps secrets. It goes by bytes, since a capture holds classes that we do not decode.

use std::ops::{Range, RangeInclusive};

use madcap_core::wire::{
    AttributeId, Class, Field, Header, Layout, LinkStateTrap, LocalChangeTrap, Notice,
};
use zerocopy::FromBytes;

const BASEBOARD: Class = Class(0x05);
const DEVICE: Class = Class(0x06);
/// Vendors keep a key where SMPs do.
const VENDOR: RangeInclusive<Class> = Class(0x09)..=Class(0x0F);
/// The attributes that set the key of the baseboard class, and of NVIDIA's vendor class.
const KEY_INFO: [(Class, u16); 2] = [(BASEBOARD, 0x10), (Class(0x0A), 0x0D)];
/// PortInfoRecord, SMInfoRecord and ServiceRecord. A reply may list several, so all is hidden.
const RECORDS_WITH_KEYS: [u16; 3] = [0x12, 0x18, 0x31];
/// Omni-Path's wrapper for several attributes.
const AGGREGATE: AttributeId = AttributeId(0x80);

/// The key of the class's header, and the key in the attribute. Either may be empty.
pub fn key_places(mad: &[u8]) -> [Range<usize>; 2] {
    let Ok((header, _)) = Header::ref_from_prefix(mad) else { return [0..0, 0..0] };
    let (class, id) = (header.class(), header.attribute_id());
    let is_infiniband = header.base_version() == Header::BASE_VERSION;
    let of_class = match class {
        Class::ADMINISTRATION => 36..44,
        Class::PERFORMANCE if is_infiniband => 24..32,
        Class::SUBNET | Class::SUBNET_DIRECTED | Class::CONGESTION | BASEBOARD | DEVICE => 24..32,
        _ if VENDOR.contains(&class) => 24..32,
        _ => 0..0,
    };
    let of_attribute = match id {
        _ if class == Class::ADMINISTRATION => {
            if id == AttributeId::NOTICE || RECORDS_WITH_KEYS.contains(&id.0) {
                56..mad.len()
            } else {
                0..0
            }
        }
        AttributeId::PORT_INFO | AttributeId::SM_INFO | AttributeId::NOTICE | AGGREGATE
            if class.is_subnet() && !is_infiniband =>
        {
            let data = if class == Class::SUBNET { 32 } else { 176 };
            match id {
                AttributeId::PORT_INFO if header.modifier() >> 24 <= 1 => data + 112..data + 120,
                AttributeId::SM_INFO => data + 8..data + 16,
                _ => data..mad.len(),
            }
        }
        // The details of other traps may repeat the key that caused them.
        AttributeId::NOTICE if class.is_subnet() && harmless_trap(mad).is_some() => 0..0,
        AttributeId::NOTICE => 74..128,
        _ if KEY_INFO.contains(&(class, id.0)) => 64..72,
        AttributeId::PORT_INFO if class.is_subnet() => 64..72,
        AttributeId::SM_INFO if class.is_subnet() => 72..80,
        AttributeId::CONGESTION_KEY_INFO if class == Class::CONGESTION => 64..72,
        _ => 0..0,
    };
    [of_class, of_attribute].map(|place| place.start.min(mad.len())..place.end.min(mad.len()))
}

/// The fields of a Notice's details, if they are known to hold no key.
pub fn harmless_trap(smp: &[u8]) -> Option<&'static [Field]> {
    let (notice, _) = Notice::read_from_prefix(smp.get(64..)?).ok()?;
    match Some(notice.trap_number()).filter(|_| notice.is_generic())?.0 {
        128 => Some(LinkStateTrap::FIELDS),
        144 => Some(LocalChangeTrap::FIELDS),
        _ => None,
    }
}

pub fn blank_keys(mad: &mut [u8]) {
    for place in key_places(mad) {
        mad[place].fill(0);
    }
}
