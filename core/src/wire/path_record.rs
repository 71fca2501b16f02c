//! Asking the subnet administrator for the way to a port.

use zerocopy::{FromBytes, IntoBytes};

use super::{AttributeId, Class, Guid, Lid, Mad, Method};

/// Where the administration class has its component mask, and its record.
const MASK: usize = 48;
const RECORD: usize = 56;

layout! {
    /// The way from one port to another, as far as an address needs it.
    pub struct PathRecord[64] as "PathRecord" = PATH_RECORD {
        destination_prefix, set_destination_prefix: u64 = 64, 64, "DGIDPrefix" hex;
        destination_guid, set_destination_guid: Guid = 128, 64, "DGIDGUID";
        source_prefix, set_source_prefix: u64 = 192, 64, "SGIDPrefix" hex;
        source_guid, set_source_guid: Guid = 256, 64, "SGIDGUID";
        destination_lid, set_destination_lid: Lid = 320, 16, "DLID";
        service_level, set_service_level: u8 = 428, 4, "SL";
    }
}

impl PathRecord {
    /// A request for the path between two ports of the subnet with `prefix`.
    pub fn request(prefix: u64, source: Guid, destination: Guid) -> Mad {
        const BOTH_GIDS: u64 = 1 << 2 | 1 << 3;
        let mut record = Self::default();
        record.set_destination_prefix(prefix);
        record.set_destination_guid(destination);
        record.set_source_prefix(prefix);
        record.set_source_guid(source);
        let mut mad = Mad::request(Class::ADMINISTRATION, Method::GET, AttributeId::PATH_RECORD, 0);
        for (offset, part) in [(MASK, &BOTH_GIDS.to_be_bytes()[..]), (RECORD, record.as_bytes())] {
            mad.as_mut_bytes()
                .iter_mut()
                .skip(offset)
                .zip(part)
                .for_each(|(place, byte)| *place = *byte);
        }
        mad
    }

    /// The record of a reply.
    pub fn of(reply: &Mad) -> Self {
        let rest = reply.as_bytes().get(RECORD..).unwrap_or_default();
        Self::read_from_prefix(rest).map(|(record, _)| record).unwrap_or_default()
    }
}
