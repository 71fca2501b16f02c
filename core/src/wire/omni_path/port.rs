//! What a port says about itself.

use super::{Lid, Mtu, PhysicalState, Speeds, Widths};
use crate::wire::{CapabilityMask, Guid, Key, PortNumber, PortState};

layout! {
    /// A port's addresses, states and rates. Its modifier is the count of ports in the top byte, and
    /// the first port in the lowest. A host interface accepts only a count of 1.
    pub struct PortInfo[242] as "PortInfo" {
        lid, set_lid: Lid = 0, 32, "LID";
        vl_cap, set_vl_cap: u8 = 75, 5, "VLCap";
        neighbor_normal, set_neighbor_normal: bool = 139, 1, "NeighborNormal";
        offline_disabled_reason, set_offline_disabled_reason: u8 = 140, 4, "OfflineDisabledReason";
        physical_state, set_physical_state: PhysicalState = 152, 4, "PortPhysicalState";
        state, set_state: PortState = 156, 4, "PortState";
        port_type, set_port_type: u8 = 164, 4, "PortType";
        m_key_protect_bits, set_m_key_protect_bits: u8 = 176, 2, "M_KeyProtectBits";
        lmc, set_lmc: u8 = 180, 4, "LMC";
        master_sm_sl, set_master_sm_sl: u8 = 187, 5, "MasterSMSL";
        link_init_reason, set_link_init_reason: u8 = 192, 4, "LinkInitReason";
        operational_vl, set_operational_vl: u8 = 203, 5, "OperationalVL";
        m_key_violations, set_m_key_violations: u16 = 240, 16, "M_KeyViolations";
        p_key_violations, set_p_key_violations: u16 = 256, 16, "P_KeyViolations";
        q_key_violations, set_q_key_violations: u16 = 272, 16, "Q_KeyViolations";
        neighbor_port, set_neighbor_port: PortNumber = 352, 8, "NeighborPortNum";
        link_down_reason, set_link_down_reason: u8 = 360, 8, "LinkDownReason";
        neighbor_link_down_reason, set_neighbor_link_down_reason: u8 = 368, 8, "NeighborLinkDownReason";
        speed_supported, set_speed_supported: Speeds = 384, 16, "LinkSpeedSupported";
        speed_enabled, set_speed_enabled: Speeds = 400, 16, "LinkSpeedEnabled";
        speed_active, set_speed_active: Speeds = 416, 16, "LinkSpeedActive";
        width_supported, set_width_supported: Widths = 432, 16, "LinkWidthSupported";
        width_enabled, set_width_enabled: Widths = 448, 16, "LinkWidthEnabled";
        /// The width at which the link trained. The two active downgrade widths are those in use.
        width_active, set_width_active: Widths = 464, 16, "LinkWidthActive";
        downgrade_supported, set_downgrade_supported: Widths = 480, 16, "LinkWidthDowngradeSupported";
        downgrade_enabled, set_downgrade_enabled: Widths = 496, 16, "LinkWidthDowngradeEnabled";
        downgrade_tx_active, set_downgrade_tx_active: Widths = 512, 16, "LinkWidthDowngradeTxActive";
        downgrade_rx_active, set_downgrade_rx_active: Widths = 528, 16, "LinkWidthDowngradeRxActive";
        m_key_lease_period, set_m_key_lease_period: u16 = 784, 16, "M_KeyLeasePeriod";
        master_sm_lid, set_master_sm_lid: Lid = 864, 32, "MasterSMLID";
        m_key, set_m_key: Key = 896, 64, "M_Key";
        subnet_prefix, set_subnet_prefix: u64 = 960, 64, "SubnetPrefix" hex;
        neighbor_mtu_vl0, set_neighbor_mtu_vl0: Mtu = 1024, 4, "NeighborMTUVL0";
        neighbor_guid, set_neighbor_guid: Guid = 1664, 64, "NeighborNodeGUID";
        capability_mask, set_capability_mask: u32 = 1728, 32, "CapabilityMask" hex;
        capability_mask3, set_capability_mask3: u16 = 1776, 16, "CapabilityMask3" hex;
        management_allowed, set_management_allowed: bool = 1892, 1, "MgmtAllowed";
        neighbor_node_type, set_neighbor_node_type: u8 = 1894, 2, "NeighborNodeType";
        mtu_cap, set_mtu_cap: Mtu = 1900, 4, "MTUCap";
        response_time, set_response_time: u8 = 1907, 5, "RespTimeValue";
        local_port, set_local_port: PortNumber = 1912, 8, "LocalPortNum";
    }
}

impl PortInfo {
    /// The modifier that asks for one port.
    pub const fn modifier(port: PortNumber) -> u32 {
        u32::from_be_bytes([1, 0, 0, port.0])
    }

    /// Whether a fabric manager runs on the port. The bit is InfiniBand's.
    pub fn has_manager(&self) -> bool {
        CapabilityMask(self.capability_mask()).contains(CapabilityMask::IS_SM)
    }
}
