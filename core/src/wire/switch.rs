//! A switch's capacities and settings.

use super::{Lid, PortNumber};

layout! {
    /// What a switch's tables can hold, and how much of them is in use.
    pub struct SwitchInfo[64] as "SwitchInfo" = SWITCH_INFO {
        linear_fdb_cap, set_linear_fdb_cap: u16 = 0, 16, "LinearFDBCap";
        random_fdb_cap, set_random_fdb_cap: u16 = 16, 16, "RandomFDBCap";
        multicast_fdb_cap, set_multicast_fdb_cap: u16 = 32, 16, "MulticastFDBCap";
        /// The highest unicast LID that is forwarded, inclusive.
        linear_fdb_top, set_linear_fdb_top: Lid = 48, 16, "LinearFDBTop";
        default_port, set_default_port: PortNumber = 64, 8, "DefaultPort";
        default_multicast_primary_port, set_default_multicast_primary_port: PortNumber =
            72, 8, "DefaultMulticastPrimaryPort";
        default_multicast_not_primary_port, set_default_multicast_not_primary_port: PortNumber =
            80, 8, "DefaultMulticastNotPrimaryPort";
        life_time_value, set_life_time_value: u8 = 88, 5, "LifeTimeValue";
        /// A link went down or came up. Writing 1 clears it.
        port_state_change, set_port_state_change: bool = 93, 1, "PortStateChange";
        optimized_sl_to_vl_programming, set_optimized_sl_to_vl_programming: u8 =
            94, 2, "OptimizedSLtoVLMappingProgramming";
        lids_per_port, set_lids_per_port: u16 = 96, 16, "LIDsPerPort";
        /// The P_Key entries of each cabled port.
        partition_enforcement_cap, set_partition_enforcement_cap: u16 =
            112, 16, "PartitionEnforcementCap";
        inbound_enforcement_cap, set_inbound_enforcement_cap: bool = 128, 1, "InboundEnforcementCap";
        outbound_enforcement_cap, set_outbound_enforcement_cap: bool =
            129, 1, "OutboundEnforcementCap";
        filter_raw_inbound_cap, set_filter_raw_inbound_cap: bool = 130, 1, "FilterRawInboundCap";
        filter_raw_outbound_cap, set_filter_raw_outbound_cap: bool = 131, 1, "FilterRawOutboundCap";
        /// Port 0 behaves like an adapter's port, with states and counters.
        enhanced_port0, set_enhanced_port0: bool = 132, 1, "EnhancedPort0";
        /// See [`policy::multicast`](crate::policy::multicast) for its special values.
        multicast_fdb_top, set_multicast_fdb_top: Lid = 144, 16, "MulticastFDBTop" hex;
    }
}
