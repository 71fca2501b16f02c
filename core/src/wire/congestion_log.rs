//! The log of congestion events. Reading it may reset its counts.

use super::{Lid, PortSet};

code! {
    /// Which of the two layouts a congestion log has.
    pub struct LogType(u8) {
        SWITCH = 1, "switch";
        ADAPTER = 2, "adapter";
    }
}

layout! {
    /// A switch's log. It starts earlier in the MAD than other data does; see [`Mad::log`](super::Mad::log).
    pub struct SwitchCongestionLog[224] as "CongestionLog" = CONGESTION_LOG {
        log_type, set_log_type: LogType = 0, 8, "LogType";
        flags, set_flags: u8 = 8, 8, "CongestionFlags" hex;
        /// Since the last read.
        event_count, set_event_count: u16 = 16, 16, "LogEventsCounter";
        timestamp, set_timestamp: u32 = 32, 32, "CurrentTimeStamp";
        /// The ports that have marked a packet since the last read.
        port_map, set_port_map: PortSet = 64, 256, "PortMap";
    }
}

layout! {
    /// A packet that a switch marked. An entry that is not in use is all zeros.
    pub struct SwitchCongestionEvent[12] as "CongestionLogEventSwitch" {
        source, set_source: Lid = 0, 16, "SLID";
        destination, set_destination: Lid = 16, 16, "DLID";
        service_level, set_service_level: u8 = 32, 4, "SL";
        timestamp, set_timestamp: u32 = 64, 32, "Timestamp";
    }
}

entry_list!(SwitchCongestionLog: 15 x SwitchCongestionEvent from 40);

layout! {
    /// An adapter's log, which travels like a [`SwitchCongestionLog`].
    pub struct AdapterCongestionLog[224] as "CongestionLogCA" = CONGESTION_LOG {
        log_type, set_log_type: LogType = 0, 8, "LogType";
        flags, set_flags: u8 = 8, 8, "CongestionFlags" hex;
        /// Since the last read.
        event_count, set_event_count: u16 = 16, 16, "ThresholdEventCounter";
        /// The service levels that have reached their threshold since the last read.
        event_map, set_event_map: u16 = 32, 16, "ThresholdCongestionEventMap" hex;
        timestamp, set_timestamp: u32 = 64, 32, "CurrentTimeStamp";
    }
}

layout! {
    /// A flow that reached its threshold. This is libibmad's layout; OpenSM's differs.
    pub struct AdapterCongestionEvent[16] as "CongestionLogEventCA" {
        local_queue_pair, set_local_queue_pair: u32 = 0, 24, "Local_QP_CN_Entry";
        service_level, set_service_level: u8 = 24, 4, "SL_CN_Entry";
        service_type, set_service_type: u8 = 28, 4, "Service_Type_CN_Entry";
        remote_queue_pair, set_remote_queue_pair: u32 = 32, 24, "Remote_QP_Number_CN_Entry";
        local_lid, set_local_lid: Lid = 64, 16, "Local_LID_CN";
        remote_lid, set_remote_lid: Lid = 80, 16, "Remote_LID_CN_Entry";
        timestamp, set_timestamp: u32 = 96, 32, "Timestamp_CN_Entry";
    }
}

entry_list!(AdapterCongestionLog: 13 x AdapterCongestionEvent from 12);
