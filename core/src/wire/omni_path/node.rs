//! What a node and a switch say about themselves.

use zerocopy::transmute;

use super::Lid;
use crate::wire::{self, Guid, Key, NodeType, PortNumber, SmState};

layout! {
    /// A node's identity. A host interface has the type of an adapter.
    pub struct NodeInfo[44] as "NodeInfo" {
        base_version, set_base_version: u8 = 0, 8, "BaseVersion";
        class_version, set_class_version: u8 = 8, 8, "ClassVersion";
        node_type, set_node_type: NodeType = 16, 8, "NodeType";
        port_count, set_port_count: u8 = 24, 8, "NumPorts";
        system_image_guid, set_system_image_guid: Guid = 64, 64, "SystemImageGUID";
        node_guid, set_node_guid: Guid = 128, 64, "NodeGUID";
        port_guid, set_port_guid: Guid = 192, 64, "PortGUID";
        partition_cap, set_partition_cap: u16 = 256, 16, "PartitionCap";
        device_id, set_device_id: u16 = 272, 16, "DeviceID" hex;
        revision, set_revision: u32 = 288, 32, "Revision" hex;
        local_port, set_local_port: PortNumber = 320, 8, "LocalPortNum";
        vendor_id, set_vendor_id: u32 = 328, 24, "VendorID" hex;
    }
}

layout! {
    /// The sizes and limits of a switch's tables.
    pub struct SwitchInfo[84] as "SwitchInfo" {
        linear_fdb_cap, set_linear_fdb_cap: u32 = 0, 32, "LinearFDBCap";
        multicast_fdb_cap, set_multicast_fdb_cap: u32 = 64, 32, "MulticastFDBCap";
        linear_fdb_top, set_linear_fdb_top: Lid = 96, 32, "LinearFDBTop";
        multicast_fdb_top, set_multicast_fdb_top: Lid = 128, 32, "MulticastFDBTop";
        life_time_value, set_life_time_value: u8 = 536, 5, "LifeTimeValue";
        port_state_change, set_port_state_change: bool = 541, 1, "PortStateChange";
        partition_enforcement_cap, set_partition_enforcement_cap: u16 = 560, 16, "PartitionEnforcementCap";
        port_group_cap, set_port_group_cap: u8 = 576, 8, "PortGroupCap";
        port_group_top, set_port_group_top: u8 = 584, 8, "PortGroupTop";
        enhanced_port0, set_enhanced_port0: bool = 612, 1, "EnhancedPort0";
        adaptive_routing_enable, set_adaptive_routing_enable: bool = 624, 1, "AdaptiveRoutingEnable";
        capability_mask, set_capability_mask: u16 = 640, 16, "CapabilityMask" hex;
    }
}

layout! {
    /// The fabric manager behind a port that shows `IsSM`.
    pub struct SmInfo[26] as "SMInfo" {
        guid, set_guid: Guid = 0, 64, "GUID";
        sm_key, set_sm_key: Key = 64, 64, "SM_Key";
        activity_count, set_activity_count: u32 = 128, 32, "ActCount";
        elapsed_seconds, set_elapsed_seconds: u32 = 160, 32, "ElapsedTime";
        priority, set_priority: u8 = 192, 4, "Priority";
        elevated_priority, set_elevated_priority: u8 = 196, 4, "ElevatedPriority";
        initial_priority, set_initial_priority: u8 = 200, 4, "InitialPriority";
        state, set_state: SmState = 204, 4, "SMState";
    }
}

/// InfiniBand's layout has the same fields, and lacks only the padding after the fourth byte.
impl From<NodeInfo> for wire::NodeInfo {
    fn from(info: NodeInfo) -> Self {
        let [head, _, rest @ ..]: [[u8; 4]; 11] = transmute!(info);
        transmute!(core::array::from_fn::<_, 10, _>(|word| {
            word.checked_sub(1).and_then(|word| rest.get(word).copied()).unwrap_or(head)
        }))
    }
}

impl From<wire::NodeInfo> for NodeInfo {
    fn from(info: wire::NodeInfo) -> Self {
        let [head, rest @ ..]: [[u8; 4]; 10] = transmute!(info);
        transmute!(core::array::from_fn::<_, 11, _>(|word| match word {
            0 => head,
            _ => word.checked_sub(2).and_then(|word| rest.get(word).copied()).unwrap_or_default(),
        }))
    }
}
