//! What an agent supports, and where to reach it.

use super::{Gid, Lid, PKey};

layout! {
    /// An agent's capabilities. A redirect carries one too, for its address.
    pub struct ClassPortInfo[72] as "ClassPortInfo" = CLASS_PORT_INFO {
        base_version, set_base_version: u8 = 0, 8, "BaseVersion";
        class_version, set_class_version: u8 = 8, 8, "ClassVersion";
        /// Its bits depend on the class, as in [`PerformanceMask`].
        capability_mask, set_capability_mask: u16 = 16, 16, "CapabilityMask" hex;
        capability_mask2, set_capability_mask2: u32 = 32, 27, "CapabilityMask2" hex;
        response_time_value, set_response_time_value: u8 = 59, 5, "RespTimeValue";
        redirect_gid, set_redirect_gid: Gid = 64, 128, "RedirectGID";
        redirect_traffic_class, set_redirect_traffic_class: u8 = 192, 8, "RedirectTC";
        redirect_sl, set_redirect_sl: u8 = 200, 4, "RedirectSL";
        redirect_flow_label, set_redirect_flow_label: u32 = 204, 20, "RedirectFL";
        /// 0 means that only the GID is known.
        redirect_lid, set_redirect_lid: Lid = 224, 16, "RedirectLID";
        redirect_p_key, set_redirect_p_key: PKey = 240, 16, "RedirectP_Key";
        redirect_queue_pair, set_redirect_queue_pair: u32 = 264, 24, "RedirectQP";
        redirect_q_key, set_redirect_q_key: u32 = 288, 32, "RedirectQ_Key" hex;
        trap_gid, set_trap_gid: Gid = 320, 128, "TrapGID";
        trap_traffic_class, set_trap_traffic_class: u8 = 448, 8, "TrapTC";
        trap_sl, set_trap_sl: u8 = 456, 4, "TrapSL";
        trap_flow_label, set_trap_flow_label: u32 = 460, 20, "TrapFL";
        trap_lid, set_trap_lid: Lid = 480, 16, "TrapLID";
        trap_p_key, set_trap_p_key: PKey = 496, 16, "TrapP_Key";
        trap_hop_limit, set_trap_hop_limit: u8 = 512, 8, "TrapHL";
        trap_queue_pair, set_trap_queue_pair: u32 = 520, 24, "TrapQP";
        trap_q_key, set_trap_q_key: u32 = 544, 32, "TrapQ_Key" hex;
    }
}

mask! {
    /// [`ClassPortInfo::capability_mask`] in the performance class.
    pub struct PerformanceMask(u16) {
        ALL_PORT_SELECT = 1 << 8, "AllPortSelect";
        EXTENDED_WIDTH = 1 << 9, "IsExtendedWidthSupported";
        EXTENDED_WIDTH_NO_IETF = 1 << 10, "IsExtendedWidthSupportedNoIETF";
        SAMPLES_ONLY = 1 << 11, "IsSamplesOnlySupported";
        XMIT_WAIT = 1 << 12, "PortCountersXmitWaitSupported";
        RS_FEC_COUNTERS = 1 << 14, "IsRSFECCountersSupported";
        QP1_DROPPED = 1 << 15, "IsQP1DropSupported";
    }
}

mask! {
    /// [`ClassPortInfo::capability_mask2`] in the performance class.
    pub struct PerformanceMask2(u32) {
        PM_KEY = 1 << 0, "IsPMKeySupported";
        ADDITIONAL_EXTENDED = 1 << 1, "IsAdditionalPortCountersExtendedSupported";
    }
}
