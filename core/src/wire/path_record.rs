//! Asking the subnet administrator for the way to a port.

use zerocopy::{FromBytes, IntoBytes};

use super::{AttributeId, Class, Guid, Lid, Mad, Method, Mtu, PKey};

/// Where the administration class has its component mask, and its record.
const MASK: usize = 48;
const RECORD: usize = 56;

layout! {
    /// The way from one port to another.
    pub struct PathRecord[64] as "PathRecord" = PATH_RECORD {
        service_id, set_service_id: u64 = 0, 64, "ServiceID" hex;
        destination_prefix, set_destination_prefix: u64 = 64, 64, "DGIDPrefix" hex;
        destination_guid, set_destination_guid: Guid = 128, 64, "DGIDGUID";
        source_prefix, set_source_prefix: u64 = 192, 64, "SGIDPrefix" hex;
        source_guid, set_source_guid: Guid = 256, 64, "SGIDGUID";
        destination_lid, set_destination_lid: Lid = 320, 16, "DLID";
        source_lid, set_source_lid: Lid = 336, 16, "SLID";
        is_raw, set_is_raw: bool = 352, 1, "RawTraffic";
        flow_label, set_flow_label: u32 = 356, 20, "FlowLabel";
        hop_limit, set_hop_limit: u8 = 376, 8, "HopLimit";
        traffic_class, set_traffic_class: u8 = 384, 8, "TClass";
        is_reversible, set_is_reversible: bool = 392, 1, "Reversible";
        /// In a query, the most paths that are wanted for each pair of ports.
        path_count, set_path_count: u8 = 393, 7, "NumbPath";
        p_key, set_p_key: PKey = 400, 16, "P_Key";
        qos_class, set_qos_class: u16 = 416, 12, "QoSClass";
        service_level, set_service_level: u8 = 428, 4, "SL";
        mtu_selector, set_mtu_selector: u8 = 432, 2, "MTUSelector";
        mtu, set_mtu: Mtu = 434, 6, "MTU";
        rate_selector, set_rate_selector: u8 = 440, 2, "RateSelector";
        /// See [`rate_gbps`](super::administration::rate_gbps).
        rate, set_rate: u8 = 442, 6, "Rate";
        lifetime_selector, set_lifetime_selector: u8 = 448, 2, "PacketLifeTimeSelector";
        lifetime, set_lifetime: u8 = 450, 6, "PacketLifeTime";
        preference, set_preference: u8 = 456, 8, "Preference";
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
