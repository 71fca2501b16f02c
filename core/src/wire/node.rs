//! What a node is, and what it is called.

use super::{Guid, PortNumber};

code! {
    /// The kind of a node.
    pub struct NodeType(u8) {
        ADAPTER = 1, "adapter";
        SWITCH = 2, "switch";
        ROUTER = 3, "router";
    }
}

layout! {
    /// A node's identity, as seen through the port that the request came in by.
    pub struct NodeInfo[40] as "NodeInfo" = NODE_INFO {
        base_version, set_base_version: u8 = 0, 8, "BaseVersion";
        class_version, set_class_version: u8 = 8, 8, "ClassVersion";
        node_type, set_node_type: NodeType = 16, 8, "NodeType";
        /// Port 0 of a switch is not counted.
        port_count, set_port_count: u8 = 24, 8, "NumPorts";
        system_image_guid, set_system_image_guid: Guid = 32, 64, "SystemImageGUID";
        node_guid, set_node_guid: Guid = 96, 64, "NodeGUID";
        /// On a switch, that of port 0.
        port_guid, set_port_guid: Guid = 160, 64, "PortGUID";
        /// The P_Key entries of an adapter's port, or of a switch's port 0.
        partition_cap, set_partition_cap: u16 = 224, 16, "PartitionCap";
        device_id, set_device_id: u16 = 240, 16, "DeviceID" hex;
        revision, set_revision: u32 = 256, 32, "Revision" hex;
        /// The port that the request came in by.
        local_port, set_local_port: PortNumber = 288, 8, "LocalPortNum";
        vendor_id, set_vendor_id: u32 = 296, 24, "VendorID" hex;
    }
}

impl NodeInfo {
    /// Whether the node is a switch.
    #[inline]
    pub fn is_switch(&self) -> bool {
        self.node_type() == NodeType::SWITCH
    }

    /// Whether the node has `port`. Only a switch has a port 0.
    #[inline]
    pub fn has_port(&self, port: PortNumber) -> bool {
        port.0 <= self.port_count() && (port.0 > 0 || self.is_switch())
    }

    /// The *LID port* of `port`: the one whose LID, M_Key and capability masks hold for it. That is
    /// port 0 on a switch, and the port itself on an adapter or router.
    #[inline]
    pub fn governing_port(&self, port: PortNumber) -> PortNumber {
        if self.is_switch() { PortNumber::MANAGEMENT } else { port }
    }
}

layout! {
    /// A node's name. It is meant to be UTF-8, but a device may put any bytes here.
    pub struct NodeDescription[64] as "NodeDescription" = NODE_DESCRIPTION {
        /// All 64 bytes; see [`text`](Self::text).
        node_string, set_node_string: [u8; 64] = 0, 512, "NodeString";
    }
}

impl NodeDescription {
    /// A description of the first 64 bytes of `text`.
    pub fn new(text: &[u8]) -> Self {
        Self(core::array::from_fn(|index| text.get(index).copied().unwrap_or(0)))
    }

    /// The bytes before the first NUL, or all 64 if there is none.
    pub fn text(&self) -> &[u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }
}
