//! A port's state, rates and settings.

use super::{
    BaseSpeeds, CapabilityMask, CapabilityMask2, ExtendedSpeeds, ExtendedSpeeds2, FecMode, Key,
    Lid, Mtu, PhysicalState, PortNumber, PortState, VendorSpeeds, VirtualLanes, Widths,
};

layout! {
    /// One port. The modifier's low byte names it; on an adapter, 0 means the port of arrival.
    ///
    /// Which speed fields are valid depends on the capability masks, so read rates through
    /// [`policy::link`](crate::policy::link).
    pub struct PortInfo[64] as "PortInfo" = PORT_INFO {
        m_key, set_m_key: Key = 0, 64, "M_Key";
        gid_prefix, set_gid_prefix: u64 = 64, 64, "GIDPrefix" hex;
        lid, set_lid: Lid = 128, 16, "LID";
        master_sm_lid, set_master_sm_lid: Lid = 144, 16, "MasterSMLID";
        capability_mask, set_capability_mask: CapabilityMask = 160, 32, "CapabilityMask";
        diag_code, set_diag_code: u16 = 192, 16, "DiagCode" hex;
        /// In seconds; 0 never expires.
        m_key_lease_period, set_m_key_lease_period: u16 = 208, 16, "M_KeyLeasePeriod";
        /// The port that the request came in by, not the port described.
        local_port, set_local_port: PortNumber = 224, 8, "LocalPortNum";
        width_enabled, set_width_enabled: Widths = 232, 8, "LinkWidthEnabled";
        width_supported, set_width_supported: Widths = 240, 8, "LinkWidthSupported";
        width_active, set_width_active: Widths = 248, 8, "LinkWidthActive";
        speed_supported, set_speed_supported: BaseSpeeds = 256, 4, "LinkSpeedSupported";
        state, set_state: PortState = 260, 4, "PortState";
        physical_state, set_physical_state: PhysicalState = 264, 4, "PortPhysicalState";
        link_down_default_state, set_link_down_default_state: PhysicalState =
            268, 4, "LinkDownDefaultState";
        /// 1 hides the key from a Get without it; 2 and 3 leave such a Get unanswered.
        m_key_protect_bits, set_m_key_protect_bits: u8 = 272, 2, "M_KeyProtectBits";
        /// The port answers to 2^LMC LIDs.
        lmc, set_lmc: u8 = 277, 3, "LMC";
        speed_active, set_speed_active: BaseSpeeds = 280, 4, "LinkSpeedActive";
        speed_enabled, set_speed_enabled: BaseSpeeds = 284, 4, "LinkSpeedEnabled";
        neighbor_mtu, set_neighbor_mtu: Mtu = 288, 4, "NeighborMTU";
        master_sm_sl, set_master_sm_sl: u8 = 292, 4, "MasterSMSL";
        vl_cap, set_vl_cap: VirtualLanes = 296, 4, "VLCap";
        init_type, set_init_type: u8 = 300, 4, "InitType" hex;
        vl_high_limit, set_vl_high_limit: u8 = 304, 8, "VLHighLimit";
        vl_arbitration_high_cap, set_vl_arbitration_high_cap: u8 = 312, 8, "VLArbitrationHighCap";
        vl_arbitration_low_cap, set_vl_arbitration_low_cap: u8 = 320, 8, "VLArbitrationLowCap";
        init_type_reply, set_init_type_reply: u8 = 328, 4, "InitTypeReply" hex;
        mtu_cap, set_mtu_cap: Mtu = 332, 4, "MTUCap";
        vl_stall_count, set_vl_stall_count: u8 = 336, 3, "VLStallCount";
        hoq_life, set_hoq_life: u8 = 339, 5, "HOQLife";
        operational_vls, set_operational_vls: VirtualLanes = 344, 4, "OperationalVLs";
        partition_enforcement_inbound, set_partition_enforcement_inbound: bool =
            348, 1, "PartitionEnforcementInbound";
        partition_enforcement_outbound, set_partition_enforcement_outbound: bool =
            349, 1, "PartitionEnforcementOutbound";
        filter_raw_inbound, set_filter_raw_inbound: bool = 350, 1, "FilterRawInbound";
        filter_raw_outbound, set_filter_raw_outbound: bool = 351, 1, "FilterRawOutbound";
        m_key_violations, set_m_key_violations: u16 = 352, 16, "M_KeyViolations";
        p_key_violations, set_p_key_violations: u16 = 368, 16, "P_KeyViolations";
        q_key_violations, set_q_key_violations: u16 = 384, 16, "Q_KeyViolations";
        guid_cap, set_guid_cap: u8 = 400, 8, "GUIDCap";
        client_reregister, set_client_reregister: bool = 408, 1, "ClientReregister";
        multicast_p_key_trap_suppression, set_multicast_p_key_trap_suppression: u8 =
            409, 2, "MulticastPKeyTrapSuppressionEnabled";
        /// Traps repeat at most once in 4.096 µs times 2 to this power.
        subnet_timeout, set_subnet_timeout: u8 = 411, 5, "SubnetTimeOut";
        response_time_value, set_response_time_value: u8 = 419, 5, "RespTimeValue";
        local_phy_errors, set_local_phy_errors: u8 = 424, 4, "LocalPhyErrors";
        overrun_errors, set_overrun_errors: u8 = 428, 4, "OverrunErrors";
        max_credit_hint, set_max_credit_hint: u16 = 432, 16, "MaxCreditHint";
        speed_ext2_active, set_speed_ext2_active: ExtendedSpeeds2 = 449, 2, "LinkSpeedExtActive2";
        speed_ext2_supported, set_speed_ext2_supported: ExtendedSpeeds2 =
            451, 2, "LinkSpeedExtSupported2";
        speed_ext2_enabled, set_speed_ext2_enabled: ExtendedSpeeds2 =
            453, 3, "LinkSpeedExtEnabled2";
        link_round_trip_latency, set_link_round_trip_latency: u32 = 456, 24, "LinkRoundTripLatency";
        capability_mask2, set_capability_mask2: CapabilityMask2 = 480, 16, "CapabilityMask2";
        speed_ext_active, set_speed_ext_active: ExtendedSpeeds = 496, 4, "LinkSpeedExtActive";
        speed_ext_supported, set_speed_ext_supported: ExtendedSpeeds =
            500, 4, "LinkSpeedExtSupported";
        speed_ext_enabled, set_speed_ext_enabled: ExtendedSpeeds = 507, 5, "LinkSpeedExtEnabled";
    }
}

layout! {
    /// A port's forward error correction. The modifier names the port.
    pub struct PortInfoExtended[64] as "PortInfoExtended" = PORT_INFO_EXTENDED {
        /// Bit 0 says that the other fields are valid.
        capability_mask, set_capability_mask: u32 = 0, 32, "CapabilityMask" hex;
        fec_mode_active, set_fec_mode_active: FecMode = 32, 16, "FECModeActive";
        fdr_fec_supported, set_fdr_fec_supported: u16 = 48, 16, "FDRFECModeSupported" hex;
        fdr_fec_enabled, set_fdr_fec_enabled: u16 = 64, 16, "FDRFECModeEnabled" hex;
        edr_fec_supported, set_edr_fec_supported: u16 = 80, 16, "EDRFECModeSupported" hex;
        edr_fec_enabled, set_edr_fec_enabled: u16 = 96, 16, "EDRFECModeEnabled" hex;
        hdr_fec_supported, set_hdr_fec_supported: u16 = 112, 16, "HDRFECModeSupported" hex;
        hdr_fec_enabled, set_hdr_fec_enabled: u16 = 128, 16, "HDRFECModeEnabled" hex;
        ndr_fec_supported, set_ndr_fec_supported: u16 = 144, 16, "NDRFECModeSupported" hex;
        ndr_fec_enabled, set_ndr_fec_enabled: u16 = 160, 16, "NDRFECModeEnabled" hex;
    }
}

layout! {
    /// Mellanox's extension of [`PortInfo`], which alone tells FDR10 from QDR.
    pub struct VendorPortInfo[64] as "MlnxExtPortInfo" = VENDOR_PORT_INFO {
        state_change_enable, set_state_change_enable: u8 = 24, 8, "StateChangeEnable" hex;
        speed_supported, set_speed_supported: VendorSpeeds = 56, 8, "LinkSpeedSupported";
        speed_enabled, set_speed_enabled: VendorSpeeds = 88, 8, "LinkSpeedEnabled";
        speed_active, set_speed_active: VendorSpeeds = 120, 8, "LinkSpeedActive";
    }
}
