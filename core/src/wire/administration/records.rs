//! The records. One that copies an attribute of the subnet class has that as its [`Holder::held`].

use zerocopy::IntoBytes;

use super::Record;
use crate::wire::{
    Attribute, CapabilityMask, ClassPortInfo, Gid, GuidBlock, Key, Lid, LinearBlock, Mtu,
    MulticastBlock, NodeInfo, PKey, PKeyBlock, PathRecord, PortInfo, PortNumber, SlToVlTable,
    SmInfo, SwitchInfo, VlArbitrationBlock,
};

layout! {
    /// One for each port of an adapter, and one for each switch.
    pub struct NodeRecord[108] as "NodeRecord" = 0x11 {
        lid, set_lid: Lid = 0, 16, "LID";
        description, set_description: [u8; 64] = 352, 512, "NodeString";
    }
}

layout! {
    /// One port. A switch's ports all go by its one LID.
    pub struct PortInfoRecord[68] as "PortInfoRecord" = 0x12 {
        lid, set_lid: Lid = 0, 16, "EndPortLID";
        port, set_port: PortNumber = 16, 8, "PortNum";
        /// With 0x80, a query says that it knows of extended speeds.
        options, set_options: u8 = 24, 8, "Options" hex;
        m_key, set_m_key: Key = 32, 64, "M_Key";
        /// With bit 31 of the modifier, a query matches the ports that have at least these bits.
        capability_mask, set_capability_mask: CapabilityMask = 192, 32, "CapabilityMask";
    }
}

layout! {
    /// The lanes of the packets that take one way through a switch, or that leave an adapter.
    pub struct SlToVlRecord[16] as "SLtoVLMappingTableRecord" = 0x13 {
        lid, set_lid: Lid = 0, 16, "LID";
        input, set_input: PortNumber = 16, 8, "InputPortNum";
        output, set_output: PortNumber = 24, 8, "OutputPortNum";
    }
}

layout! {
    /// One switch.
    pub struct SwitchInfoRecord[24] as "SwitchInfoRecord" = 0x14 {
        lid, set_lid: Lid = 0, 16, "LID";
    }
}

layout! {
    /// One block of a switch's unicast table.
    pub struct LinearRecord[72] as "LinearForwardingTableRecord" = 0x15 {
        lid, set_lid: Lid = 0, 16, "LID";
        block, set_block: u16 = 16, 16, "BlockNum";
    }
}

layout! {
    /// One block of a switch's multicast table.
    pub struct MulticastRecord[72] as "MulticastForwardingTableRecord" = 0x17 {
        lid, set_lid: Lid = 0, 16, "LID";
        position, set_position: u8 = 16, 4, "Position";
        block, set_block: u16 = 23, 9, "BlockNum";
    }
}

layout! {
    /// One subnet manager.
    pub struct SmInfoRecord[25] as "SMInfoRecord" = 0x18 {
        lid, set_lid: Lid = 0, 16, "LID";
        sm_key, set_sm_key: Key = 96, 64, "SM_Key";
    }
}

layout! {
    /// One direction of a link.
    pub struct LinkRecord[6] as "LinkRecord" = 0x20 {
        from_lid, set_from_lid: Lid = 0, 16, "FromLID";
        from_port, set_from_port: PortNumber = 16, 8, "FromPort";
        to_port, set_to_port: PortNumber = 24, 8, "ToPort";
        to_lid, set_to_lid: Lid = 32, 16, "ToLID";
    }
}

layout! {
    /// One block of a port's GUIDs.
    pub struct GuidRecord[72] as "GUIDInfoRecord" = 0x30 {
        lid, set_lid: Lid = 0, 16, "LID";
        block, set_block: u8 = 16, 8, "BlockNum";
    }
}

layout! {
    /// A service that a program has registered.
    pub struct ServiceRecord[176] as "ServiceRecord" = 0x31 {
        id, set_id: u64 = 0, 64, "ServiceID" hex;
        gid, set_gid: Gid = 64, 128, "ServiceGID";
        p_key, set_p_key: PKey = 192, 16, "ServiceP_Key";
        lease, set_lease: u32 = 224, 32, "ServiceLease" hex;
        key_high, set_key_high: Key = 256, 64, "ServiceKeyHigh";
        key_low, set_key_low: Key = 320, 64, "ServiceKeyLow";
        name, set_name: [u8; 64] = 384, 512, "ServiceName";
        data, set_data: [u8; 64] = 896, 512, "ServiceData";
    }
}

layout! {
    /// One block of a port's partition keys.
    pub struct PKeyRecord[72] as "P_KeyTableRecord" = 0x33 {
        lid, set_lid: Lid = 0, 16, "LID";
        block, set_block: u16 = 16, 16, "BlockNum";
        port, set_port: PortNumber = 32, 8, "PortNum";
    }
}

layout! {
    /// One part of a port's arbitration tables.
    pub struct VlArbitrationRecord[72] as "VLArbitrationTableRecord" = 0x36 {
        lid, set_lid: Lid = 0, 16, "LID";
        port, set_port: PortNumber = 16, 8, "OutputPortNum";
        part, set_part: u8 = 24, 8, "BlockNum";
    }
}

layout! {
    /// One member of a multicast group. Without the administrator's key, one record stands for the group.
    pub struct MemberRecord[52] as "MCMemberRecord" = 0x38 {
        group, set_group: Gid = 0, 128, "MGID";
        port_gid, set_port_gid: Gid = 128, 128, "PortGID";
        q_key, set_q_key: u32 = 256, 32, "Q_Key" hex;
        lid, set_lid: Lid = 288, 16, "MLID" hex;
        mtu_selector, set_mtu_selector: u8 = 304, 2, "MTUSelector";
        mtu, set_mtu: Mtu = 306, 6, "MTU";
        traffic_class, set_traffic_class: u8 = 312, 8, "TClass";
        p_key, set_p_key: PKey = 320, 16, "P_Key";
        rate_selector, set_rate_selector: u8 = 336, 2, "RateSelector";
        /// See [`rate_gbps`].
        rate, set_rate: u8 = 338, 6, "Rate";
        lifetime_selector, set_lifetime_selector: u8 = 344, 2, "PacketLifeTimeSelector";
        lifetime, set_lifetime: u8 = 346, 6, "PacketLifeTime";
        service_level, set_service_level: u8 = 352, 4, "SL";
        flow_label, set_flow_label: u32 = 356, 20, "FlowLabel";
        hop_limit, set_hop_limit: u8 = 376, 8, "HopLimit";
        scope, set_scope: u8 = 384, 4, "Scope";
        /// Bit 0 is a full member, and bit 1 one that receives too. Those of bits 2 and 3 only send.
        join_state, set_join_state: u8 = 388, 4, "JoinState" hex;
        is_proxy, set_is_proxy: bool = 392, 1, "ProxyJoin";
    }
}

layout! {
    /// A subscription to notices. All ones in a field stands for any value.
    pub struct InformInfo[36] as "InformInfo" = 0x03 {
        gid, set_gid: Gid = 0, 128, "GID";
        first_lid, set_first_lid: Lid = 128, 16, "LIDRangeBegin";
        last_lid, set_last_lid: Lid = 144, 16, "LIDRangeEnd";
        is_generic, set_is_generic: u8 = 176, 8, "IsGeneric";
        subscribe, set_subscribe: u8 = 184, 8, "Subscribe";
        notice_type, set_notice_type: u16 = 192, 16, "Type" hex;
        trap_number, set_trap_number: u16 = 208, 16, "TrapNumber";
        queue_pair, set_queue_pair: u32 = 224, 24, "QPN";
        response_time_value, set_response_time_value: u8 = 251, 5, "RespTimeValue";
        producer, set_producer: u32 = 264, 24, "ProducerType" hex;
    }
}

layout! {
    /// A subscription that the administrator has taken.
    pub struct InformRecord[60] as "InformInfoRecord" = 0xF3 {
        subscriber, set_subscriber: Gid = 0, 128, "SubscriberGID";
        number, set_number: u16 = 128, 16, "Enum";
    }
}

/// The nominal rate in Gb/s that a code of a path or a group stands for.
pub fn rate_gbps(code: u8) -> Option<f32> {
    const RATES: [f32; 23] = [
        2.5, 10., 30., 5., 20., 40., 60., 80., 120., 14., 56., 112., 168., 25., 100., 200., 300.,
        28., 50., 400., 600., 800., 1200.,
    ];
    RATES.get(usize::from(code).checked_sub(2)?).copied()
}

/// A record that has a copy of another attribute in it.
pub trait Holder: Record {
    /// That attribute.
    type Held: Attribute + Default;
    /// Its first byte.
    const OFFSET: usize;

    /// The attribute. Where the record has room for only its start, the rest is zero.
    fn held(&self) -> Self::Held {
        let mut held = Self::Held::default();
        let bytes = self.as_bytes().iter().skip(Self::OFFSET);
        held.as_mut_bytes().iter_mut().zip(bytes).for_each(|(place, byte)| *place = *byte);
        held
    }

    /// Replaces the attribute.
    fn set_held(&mut self, held: &Self::Held) {
        let places = self.as_mut_bytes().iter_mut().skip(Self::OFFSET);
        places.zip(held.as_bytes()).for_each(|(place, byte)| *place = *byte);
    }
}

macro_rules! records {
    ($($record:ident $components:expr $(, holds $held:ident at $offset:literal)?;)*) => {$(
        impl Record for $record {
            const COMPONENTS: &'static [u16] = &$components;
        }

        $(impl Holder for $record {
            type Held = $held;
            const OFFSET: usize = $offset;
        })?
    )*};
}

// Components past the last that is listed cannot be searched by.
records! {
    ClassPortInfo [];
    InformInfo [];
    NodeRecord [16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512], holds NodeInfo at 4;
    PortInfoRecord [16, 8, 8, 64, 64, 16, 16, 32, 16, 16, 8, 8, 8, 8, 4, 4, 4], holds PortInfo at 4;
    SlToVlRecord [16, 8, 8], holds SlToVlTable at 8;
    SwitchInfoRecord [16], holds SwitchInfo at 4;
    LinearRecord [16, 16], holds LinearBlock at 8;
    MulticastRecord [16, 4, 3, 9], holds MulticastBlock at 8;
    SmInfoRecord [16, 16, 64, 64, 32, 4, 4], holds SmInfo at 4;
    LinkRecord [16, 8, 8, 16];
    GuidRecord [16, 8, 8, 32, 64, 64, 64, 64, 64, 64, 64, 64], holds GuidBlock at 8;
    ServiceRecord [64, 128, 16, 16, 32, 128, 512];
    PKeyRecord [16, 16, 8], holds PKeyBlock at 8;
    PathRecord [8, 56, 128, 128, 16, 16, 1, 3, 20, 8, 8, 1, 7, 16, 12, 4, 2, 6, 2, 6, 2, 6, 8];
    VlArbitrationRecord [16, 8, 8], holds VlArbitrationBlock at 8;
    MemberRecord [128, 128, 32, 16, 2, 6, 8, 16, 2, 6, 2, 6, 4, 20, 8, 4, 4, 1];
    InformRecord [128, 16], holds InformInfo at 24;
}
