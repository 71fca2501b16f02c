//! The congestion control class: its key, and the settings of switches and adapters.

use super::{Key, Layout, PortSet};

/// Reads entry `index` of a list of `T`s.
pub(super) fn entry<T: Layout>(list: &[u8], index: usize) -> Option<T> {
    let rest = list.get(index.checked_mul(size_of::<T>())?..)?;
    T::read_from_prefix(rest).ok().map(|(entry, _)| entry)
}

/// Replaces entry `index` of a list of `T`s. Past the end, nothing changes.
pub(super) fn set_entry<T: Layout>(list: &mut [u8], index: usize, entry: &T) {
    if let Some(rest) = list.get_mut(index.saturating_mul(size_of::<T>())..) {
        let _ = entry.write_to_prefix(rest);
    }
}

/// Gives a structure accessors for the list of entries that fills it from byte `$start`.
macro_rules! entry_list {
    ($name:ident: $count:literal x $entry:ident from $start:literal) => {
        const _: () = assert!($start + $count * size_of::<$entry>() <= size_of::<$name>());

        impl $name {
            /// The number of entries.
            pub const LEN: usize = $count;

            /// The entry at `index`, or `None` past the end.
            pub fn get(&self, index: usize) -> Option<$entry> {
                super::congestion::entry(self.0.get($start..)?, index)
            }

            /// Replaces the entry at `index`. Past the end, nothing changes.
            pub fn set(&mut self, index: usize, entry: $entry) {
                let list = self.0.get_mut($start..).unwrap_or_default();
                super::congestion::set_entry(list, index, &entry);
            }

            /// Every entry, in order.
            pub fn entries(&self) -> impl Iterator<Item = $entry> {
                (0..$count).filter_map(|index| self.get(index))
            }
        }
    };
}

mask! {
    /// [`ClassPortInfo::capability_mask`](super::ClassPortInfo::capability_mask) in this class.
    pub struct CongestionMask(u16) {
        ENHANCED_PORT0 = 1 << 8, "EnhancedPort0CC";
    }
}

layout! {
    /// What follows the common header in a MAD of this class.
    pub struct CongestionHeader[8] as "CongestionHeader" {
        cc_key, set_cc_key: Key = 0, 64, "CC_Key";
    }
}

layout! {
    /// The size of a port's congestion control table.
    pub struct CongestionInfo[4] as "CongestionInfo" = CONGESTION_INFO {
        capabilities, set_capabilities: u16 = 0, 16, "CongestionInfo" hex;
        /// In blocks of 64 entries.
        control_table_cap, set_control_table_cap: u8 = 16, 8, "ControlTableCap";
    }
}

layout! {
    /// The key that guards this class, much as the M_Key guards SMPs.
    pub struct CongestionKeyInfo[16] as "CongestionKeyInfo" = CONGESTION_KEY_INFO {
        cc_key, set_cc_key: Key = 0, 64, "CC_Key";
        /// Whether a Get needs the key too.
        is_protected, set_is_protected: bool = 64, 1, "CC_KeyProtectBit";
        /// In seconds; 0 never expires.
        lease_period, set_lease_period: u16 = 80, 16, "CC_KeyLeasePeriod";
        violations, set_violations: u16 = 96, 16, "CC_KeyViolations";
    }
}

mask! {
    /// The parts of a [`SwitchCongestionSetting`] that are valid.
    pub struct SwitchControlMap(u32) {
        VICTIM_MASK = 1 << 0, "VictimMask";
        CREDIT_MASK = 1 << 1, "CreditMask";
        THRESHOLD_AND_SIZE = 1 << 2, "Threshold";
        STARVATION = 1 << 3, "CreditStarvation";
        MARKING_RATE = 1 << 4, "MarkingRate";
    }
}

layout! {
    /// When a switch marks packets as congested. A Set changes only the parts in its control map.
    pub struct SwitchCongestionSetting[76] as "SwitchCongestionSetting" = SWITCH_CONGESTION_SETTING {
        control_map, set_control_map: SwitchControlMap = 0, 32, "Control_Map";
        /// The ports that mark packets even when they are only a victim of congestion.
        victim_mask, set_victim_mask: PortSet = 32, 256, "Victim_Mask";
        /// The ports that apply credit starvation.
        credit_mask, set_credit_mask: PortSet = 288, 256, "Credit_Mask";
        /// 0 marks nothing, and 15 marks soonest.
        threshold, set_threshold: u8 = 544, 4, "Threshold";
        /// Smaller packets are not marked. In units of 64 bytes.
        packet_size, set_packet_size: u8 = 552, 8, "Packet_Size";
        starvation_threshold, set_starvation_threshold: u8 = 560, 4, "CS_Threshold";
        return_delay, set_return_delay: u16 = 576, 16, "CS_ReturnDelay";
        /// The mean number of packets between two that are marked.
        marking_rate, set_marking_rate: u16 = 592, 16, "Marking_Rate";
    }
}

layout! {
    /// One switch port's own setting, which overrides the switch's.
    pub struct PortCongestion[4] as "SwitchPortCongestionSettingElement" {
        is_valid, set_is_valid: bool = 0, 1, "Valid";
        /// Whether the other fields are about credit starvation, and not about marking.
        is_starvation, set_is_starvation: bool = 1, 1, "Control_Type";
        threshold, set_threshold: u8 = 4, 4, "Threshold";
        packet_size, set_packet_size: u8 = 8, 8, "Packet_Size";
        /// The marking rate, or for credit starvation the return delay.
        parameter, set_parameter: u16 = 16, 16, "Cong_Parm";
    }
}

layout! {
    /// The settings of 32 or 48 ports; see [`policy::congestion`](crate::policy::congestion).
    pub struct PortCongestionBlock[192] as "SwitchPortCongestionSetting" = PORT_CONGESTION_SETTING {}
}

entry_list!(PortCongestionBlock: 48 x PortCongestion from 0);

layout! {
    /// How an adapter slows down the flows of one service level.
    pub struct ServiceLevelCongestion[8] as "CACongestionEntry" {
        /// The time between steps back up, in units of 1.024 µs.
        ccti_timer, set_ccti_timer: u16 = 0, 16, "CCTI_Timer";
        /// How far down the control table each notification moves a flow.
        ccti_increase, set_ccti_increase: u8 = 16, 8, "CCTI_Increase";
        /// The index at which an event is logged.
        trigger_threshold, set_trigger_threshold: u8 = 24, 8, "Trigger_Threshold";
        ccti_min, set_ccti_min: u8 = 32, 8, "CCTI_Min";
    }
}

layout! {
    /// An adapter port's setting, with an entry for each service level.
    pub struct AdapterCongestionSetting[132] as "CACongestionSetting" = ADAPTER_CONGESTION_SETTING {
        /// Bit 0 slows whole service levels, and not single queue pairs.
        port_control, set_port_control: u16 = 0, 16, "Port_Control" hex;
        /// Bit `n` says that entry `n` is valid. A Set changes only those.
        control_map, set_control_map: u16 = 16, 16, "Control_Map" hex;
    }
}

entry_list!(AdapterCongestionSetting: 16 x ServiceLevelCongestion from 4);

layout! {
    /// A delay between packets, as a multiple of the packet's own time.
    pub struct InjectionDelay[2] as "CongestionControlTableEntry" {
        shift, set_shift: u8 = 0, 2, "CCT_Shift";
        multiplier, set_multiplier: u16 = 2, 14, "CCT_Multiplier";
    }
}

layout! {
    /// 64 entries of an adapter port's table of delays. The modifier names the block.
    pub struct ControlTableBlock[132] as "CongestionControlTable" = CONGESTION_CONTROL_TABLE {
        /// The last index in use, in the table as a whole.
        limit, set_limit: u16 = 0, 16, "CCTI_Limit";
    }
}

entry_list!(ControlTableBlock: 64 x InjectionDelay from 4);

layout! {
    /// The clock that the congestion log goes by.
    pub struct Timestamp[4] as "Timestamp" = TIMESTAMP {
        /// In units of 1.024 µs. It wraps.
        ticks, set_ticks: u32 = 0, 32, "Timestamp";
    }
}
