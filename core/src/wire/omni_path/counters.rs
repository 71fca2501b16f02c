//! The performance class. Data is counted in flits of 8 bytes.

use super::{Lid, LinkQuality};
use crate::wire::{Gid, PKey, PortNumber, PortSet};

layout! {
    /// What a performance agent supports, and where it can be found.
    pub struct ClassPortInfo[80] as "ClassPortInfo" {
        base_version, set_base_version: u8 = 0, 8, "BaseVersion";
        class_version, set_class_version: u8 = 8, 8, "ClassVersion";
        capability_mask, set_capability_mask: u16 = 16, 16, "CapabilityMask" hex;
        capability_mask2, set_capability_mask2: u32 = 32, 27, "CapabilityMask2" hex;
        response_time, set_response_time: u8 = 59, 5, "RespTimeValue";
        redirect_gid, set_redirect_gid: Gid = 64, 128, "RedirectGID";
        redirect_lid, set_redirect_lid: Lid = 224, 32, "RedirectLID";
        redirect_sl, set_redirect_sl: u8 = 256, 5, "RedirectSL";
        redirect_queue_pair, set_redirect_queue_pair: u32 = 264, 24, "RedirectQP";
        redirect_q_key, set_redirect_q_key: u32 = 288, 32, "RedirectQ_Key" hex;
        redirect_p_key, set_redirect_p_key: PKey = 592, 16, "RedirectP_Key";
    }
}

layout! {
    /// Every counter of one port. A request is its first 8 bytes. In a reply, a [`LaneStatus`]
    /// follows for each selected virtual lane.
    pub struct PortStatus[216] as "PortStatus" {
        port, set_port: PortNumber = 0, 8, "PortNumber";
        lanes, set_lanes: u32 = 32, 32, "VLSelectMask" hex;
        xmit_data, set_xmit_data: u64 = 64, 64, "PortXmitData";
        rcv_data, set_rcv_data: u64 = 128, 64, "PortRcvData";
        xmit_pkts, set_xmit_pkts: u64 = 192, 64, "PortXmitPkts";
        rcv_pkts, set_rcv_pkts: u64 = 256, 64, "PortRcvPkts";
        multicast_xmit_pkts, set_multicast_xmit_pkts: u64 = 320, 64, "PortMulticastXmitPkts";
        multicast_rcv_pkts, set_multicast_rcv_pkts: u64 = 384, 64, "PortMulticastRcvPkts";
        xmit_wait, set_xmit_wait: u64 = 448, 64, "PortXmitWait";
        congestion, set_congestion: u64 = 512, 64, "SwPortCongestion";
        rcv_fecn, set_rcv_fecn: u64 = 576, 64, "PortRcvFECN";
        rcv_becn, set_rcv_becn: u64 = 640, 64, "PortRcvBECN";
        xmit_time_cong, set_xmit_time_cong: u64 = 704, 64, "PortXmitTimeCong";
        xmit_wasted_bw, set_xmit_wasted_bw: u64 = 768, 64, "PortXmitWastedBW";
        xmit_wait_data, set_xmit_wait_data: u64 = 832, 64, "PortXmitWaitData";
        rcv_bubble, set_rcv_bubble: u64 = 896, 64, "PortRcvBubble";
        mark_fecn, set_mark_fecn: u64 = 960, 64, "PortMarkFECN";
        rcv_constraint_errors, set_rcv_constraint_errors: u64 = 1024, 64, "PortRcvConstraintErrors";
        rcv_switch_relay_errors, set_rcv_switch_relay_errors: u64 = 1088, 64, "PortRcvSwitchRelayErrors";
        xmit_discards, set_xmit_discards: u64 = 1152, 64, "PortXmitDiscards";
        xmit_constraint_errors, set_xmit_constraint_errors: u64 = 1216, 64, "PortXmitConstraintErrors";
        rcv_remote_physical_errors, set_rcv_remote_physical_errors: u64 = 1280, 64, "PortRcvRemotePhysicalErrors";
        local_link_integrity_errors, set_local_link_integrity_errors: u64 = 1344, 64, "LocalLinkIntegrityErrors";
        rcv_errors, set_rcv_errors: u64 = 1408, 64, "PortRcvErrors";
        excessive_buffer_overruns, set_excessive_buffer_overruns: u64 = 1472, 64, "ExcessiveBufferOverruns";
        fm_config_errors, set_fm_config_errors: u64 = 1536, 64, "FMConfigErrors";
        link_error_recovery, set_link_error_recovery: u32 = 1600, 32, "LinkErrorRecovery";
        link_downed, set_link_downed: u32 = 1632, 32, "LinkDowned";
        uncorrectable_errors, set_uncorrectable_errors: u8 = 1664, 8, "UncorrectableErrors";
        link_quality, set_link_quality: LinkQuality = 1677, 3, "LinkQualityIndicator";
    }
}

layout! {
    /// One virtual lane of a [`PortStatus`].
    pub struct LaneStatus[112] as "PortStatusVL" {
        xmit_data, set_xmit_data: u64 = 0, 64, "PortVLXmitData";
        rcv_data, set_rcv_data: u64 = 64, 64, "PortVLRcvData";
        xmit_pkts, set_xmit_pkts: u64 = 128, 64, "PortVLXmitPkts";
        rcv_pkts, set_rcv_pkts: u64 = 192, 64, "PortVLRcvPkts";
        xmit_wait, set_xmit_wait: u64 = 256, 64, "PortVLXmitWait";
        congestion, set_congestion: u64 = 320, 64, "SwPortVLCongestion";
        rcv_fecn, set_rcv_fecn: u64 = 384, 64, "PortVLRcvFECN";
        rcv_becn, set_rcv_becn: u64 = 448, 64, "PortVLRcvBECN";
        xmit_time_cong, set_xmit_time_cong: u64 = 512, 64, "PortVLXmitTimeCong";
        xmit_wasted_bw, set_xmit_wasted_bw: u64 = 576, 64, "PortVLXmitWastedBW";
        xmit_wait_data, set_xmit_wait_data: u64 = 640, 64, "PortVLXmitWaitData";
        rcv_bubble, set_rcv_bubble: u64 = 704, 64, "PortVLRcvBubble";
        mark_fecn, set_mark_fecn: u64 = 768, 64, "PortVLMarkFECN";
        xmit_discards, set_xmit_discards: u64 = 832, 64, "PortVLXmitDiscards";
    }
}

mask! {
    /// The counters that a [`ClearPortStatus`] clears.
    pub struct CounterSelect(u32) {
        XMIT_DATA = 1 << 31, "PortXmitData";
        RCV_DATA = 1 << 30, "PortRcvData";
        XMIT_PKTS = 1 << 29, "PortXmitPkts";
        RCV_PKTS = 1 << 28, "PortRcvPkts";
        MULTICAST_XMIT_PKTS = 1 << 27, "PortMulticastXmitPkts";
        MULTICAST_RCV_PKTS = 1 << 26, "PortMulticastRcvPkts";
        XMIT_WAIT = 1 << 25, "PortXmitWait";
        CONGESTION = 1 << 24, "SwPortCongestion";
        RCV_FECN = 1 << 23, "PortRcvFECN";
        RCV_BECN = 1 << 22, "PortRcvBECN";
        XMIT_TIME_CONG = 1 << 21, "PortXmitTimeCong";
        XMIT_WASTED_BW = 1 << 20, "PortXmitWastedBW";
        XMIT_WAIT_DATA = 1 << 19, "PortXmitWaitData";
        RCV_BUBBLE = 1 << 18, "PortRcvBubble";
        MARK_FECN = 1 << 17, "PortMarkFECN";
        RCV_CONSTRAINT_ERRORS = 1 << 16, "PortRcvConstraintErrors";
        RCV_SWITCH_RELAY_ERRORS = 1 << 15, "PortRcvSwitchRelayErrors";
        XMIT_DISCARDS = 1 << 14, "PortXmitDiscards";
        XMIT_CONSTRAINT_ERRORS = 1 << 13, "PortXmitConstraintErrors";
        RCV_REMOTE_PHYSICAL_ERRORS = 1 << 12, "PortRcvRemotePhysicalErrors";
        LOCAL_LINK_INTEGRITY_ERRORS = 1 << 11, "LocalLinkIntegrityErrors";
        RCV_ERRORS = 1 << 10, "PortRcvErrors";
        EXCESSIVE_BUFFER_OVERRUNS = 1 << 9, "ExcessiveBufferOverruns";
        FM_CONFIG_ERRORS = 1 << 8, "FMConfigErrors";
        LINK_ERROR_RECOVERY = 1 << 7, "LinkErrorRecovery";
        LINK_DOWNED = 1 << 6, "LinkDowned";
        UNCORRECTABLE_ERRORS = 1 << 5, "UncorrectableErrors";
    }
}

layout! {
    /// Clears counters on several ports, by a Set.
    pub struct ClearPortStatus[36] as "ClearPortStatus" {
        ports, set_ports: PortSet = 0, 256, "PortSelectMask";
        counters, set_counters: CounterSelect = 256, 32, "CounterSelectMask";
    }
}

layout! {
    /// The request for [`DataCounters`] or [`ErrorCounters`], which also starts the reply.
    pub struct PortSelection[40] as "PortSelection" {
        ports, set_ports: PortSet = 0, 256, "PortSelectMask";
        lanes, set_lanes: u32 = 256, 32, "VLSelectMask" hex;
    }
}

layout! {
    /// One port's traffic.
    pub struct DataCounters[136] as "DataPortCounters" {
        port, set_port: PortNumber = 0, 8, "PortNumber";
        link_quality, set_link_quality: LinkQuality = 61, 3, "LinkQualityIndicator";
        xmit_data, set_xmit_data: u64 = 64, 64, "PortXmitData";
        rcv_data, set_rcv_data: u64 = 128, 64, "PortRcvData";
        xmit_pkts, set_xmit_pkts: u64 = 192, 64, "PortXmitPkts";
        rcv_pkts, set_rcv_pkts: u64 = 256, 64, "PortRcvPkts";
        multicast_xmit_pkts, set_multicast_xmit_pkts: u64 = 320, 64, "PortMulticastXmitPkts";
        multicast_rcv_pkts, set_multicast_rcv_pkts: u64 = 384, 64, "PortMulticastRcvPkts";
        xmit_wait, set_xmit_wait: u64 = 448, 64, "PortXmitWait";
        congestion, set_congestion: u64 = 512, 64, "SwPortCongestion";
        rcv_fecn, set_rcv_fecn: u64 = 576, 64, "PortRcvFECN";
        rcv_becn, set_rcv_becn: u64 = 640, 64, "PortRcvBECN";
        xmit_time_cong, set_xmit_time_cong: u64 = 704, 64, "PortXmitTimeCong";
        xmit_wasted_bw, set_xmit_wasted_bw: u64 = 768, 64, "PortXmitWastedBW";
        xmit_wait_data, set_xmit_wait_data: u64 = 832, 64, "PortXmitWaitData";
        rcv_bubble, set_rcv_bubble: u64 = 896, 64, "PortRcvBubble";
        mark_fecn, set_mark_fecn: u64 = 960, 64, "PortMarkFECN";
        /// While this stays the same, the [`ErrorCounters`] need not be read again.
        error_summary, set_error_summary: u64 = 1024, 64, "PortErrorCounterSummary";
    }
}

layout! {
    /// One virtual lane of a [`DataCounters`].
    pub struct LaneDataCounters[104] as "DataPortCountersVL" {
        xmit_data, set_xmit_data: u64 = 0, 64, "PortVLXmitData";
        rcv_data, set_rcv_data: u64 = 64, 64, "PortVLRcvData";
        xmit_pkts, set_xmit_pkts: u64 = 128, 64, "PortVLXmitPkts";
        rcv_pkts, set_rcv_pkts: u64 = 192, 64, "PortVLRcvPkts";
        xmit_wait, set_xmit_wait: u64 = 256, 64, "PortVLXmitWait";
        congestion, set_congestion: u64 = 320, 64, "SwPortVLCongestion";
        rcv_fecn, set_rcv_fecn: u64 = 384, 64, "PortVLRcvFECN";
        rcv_becn, set_rcv_becn: u64 = 448, 64, "PortVLRcvBECN";
        xmit_time_cong, set_xmit_time_cong: u64 = 512, 64, "PortVLXmitTimeCong";
        xmit_wasted_bw, set_xmit_wasted_bw: u64 = 576, 64, "PortVLXmitWastedBW";
        xmit_wait_data, set_xmit_wait_data: u64 = 640, 64, "PortVLXmitWaitData";
        rcv_bubble, set_rcv_bubble: u64 = 704, 64, "PortVLRcvBubble";
        mark_fecn, set_mark_fecn: u64 = 768, 64, "PortVLMarkFECN";
    }
}

layout! {
    /// One port's errors.
    pub struct ErrorCounters[96] as "ErrorPortCounters" {
        port, set_port: PortNumber = 0, 8, "PortNumber";
        rcv_constraint_errors, set_rcv_constraint_errors: u64 = 64, 64, "PortRcvConstraintErrors";
        rcv_switch_relay_errors, set_rcv_switch_relay_errors: u64 = 128, 64, "PortRcvSwitchRelayErrors";
        xmit_discards, set_xmit_discards: u64 = 192, 64, "PortXmitDiscards";
        xmit_constraint_errors, set_xmit_constraint_errors: u64 = 256, 64, "PortXmitConstraintErrors";
        rcv_remote_physical_errors, set_rcv_remote_physical_errors: u64 = 320, 64, "PortRcvRemotePhysicalErrors";
        local_link_integrity_errors, set_local_link_integrity_errors: u64 = 384, 64, "LocalLinkIntegrityErrors";
        rcv_errors, set_rcv_errors: u64 = 448, 64, "PortRcvErrors";
        excessive_buffer_overruns, set_excessive_buffer_overruns: u64 = 512, 64, "ExcessiveBufferOverruns";
        fm_config_errors, set_fm_config_errors: u64 = 576, 64, "FMConfigErrors";
        link_error_recovery, set_link_error_recovery: u32 = 640, 32, "LinkErrorRecovery";
        link_downed, set_link_downed: u32 = 672, 32, "LinkDowned";
        uncorrectable_errors, set_uncorrectable_errors: u8 = 704, 8, "UncorrectableErrors";
    }
}

layout! {
    /// One virtual lane of an [`ErrorCounters`].
    pub struct LaneErrorCounters[8] as "ErrorPortCountersVL" {
        xmit_discards, set_xmit_discards: u64 = 0, 64, "PortVLXmitDiscards";
    }
}
