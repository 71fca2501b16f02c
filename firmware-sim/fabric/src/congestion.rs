//! The congestion settings and logs of simulated hardware. No traffic flows, so they slow nothing.

use madcap_core::agent::{CongestionAgent, CongestionSupport};
use madcap_core::wire::{
    AdapterCongestionEvent, AdapterCongestionLog, AdapterCongestionSetting, CongestionKeyInfo,
    ControlTableBlock, Lid, PortCongestion, PortNumber, PortSet, SwitchCongestionEvent,
    SwitchCongestionLog, SwitchCongestionSetting,
};

use crate::hardware::{Congestion, Hardware};

impl Hardware {
    pub fn congestion(&self, port: PortNumber) -> Congestion {
        self.congestion
            .get(&self.node.governing_port(port))
            .map(|it| (**it).clone())
            .unwrap_or_default()
    }

    pub fn congestion_mut(&mut self, port: PortNumber) -> &mut Congestion {
        self.congestion.entry(self.node.governing_port(port)).or_default()
    }

    /// Logs that a flow from `source` to `destination` met congestion at `port`. The newest
    /// event comes first.
    pub fn log_congestion(&mut self, port: PortNumber, source: Lid, destination: Lid) {
        // The timestamp ticks every 1.024 µs, and wraps.
        let ticks = (self.now.as_nanos() / 1024) as u32;
        if self.is_switch() {
            let log = &mut self.congestion_mut(port).switch_log;
            let mut event = SwitchCongestionEvent::default();
            event.set_source(source);
            event.set_destination(destination);
            event.set_timestamp(ticks);
            let earlier = *log;
            let events =
                [event].into_iter().chain(earlier.entries()).take(SwitchCongestionLog::LEN);
            events.enumerate().for_each(|(index, event)| log.set(index, event));
            log.set_event_count(log.event_count().saturating_add(1));
            log.set_port_map(earlier.port_map().iter().chain([port]).collect());
        } else {
            let log = &mut self.congestion_mut(port).adapter_log;
            let mut event = AdapterCongestionEvent::default();
            event.set_local_lid(source);
            event.set_remote_lid(destination);
            event.set_timestamp(ticks);
            let earlier = *log;
            let events =
                [event].into_iter().chain(earlier.entries()).take(AdapterCongestionLog::LEN);
            events.enumerate().for_each(|(index, event)| log.set(index, event));
            log.set_event_count(log.event_count().saturating_add(1));
            // The bit of service level 0.
            log.set_event_map(1);
        }
    }
}

impl CongestionAgent for Hardware {
    fn congestion_support(&self) -> Option<CongestionSupport> {
        self.congestion_support
    }

    fn cc_key(&self, port: PortNumber) -> Option<CongestionKeyInfo> {
        Some(self.congestion.get(&port).map(|it| it.key).unwrap_or_default())
    }

    fn set_cc_key(&mut self, port: PortNumber, key: &CongestionKeyInfo) {
        self.congestion_mut(port).key = *key;
    }

    fn switch_congestion(&self) -> Option<SwitchCongestionSetting> {
        Some(self.congestion(PortNumber::MANAGEMENT).switch)
    }

    fn set_switch_congestion(&mut self, setting: &SwitchCongestionSetting) {
        self.congestion_mut(PortNumber::MANAGEMENT).switch = *setting;
    }

    fn port_congestion(&self, port: PortNumber) -> Option<PortCongestion> {
        Some(self.port(port).congestion)
    }

    fn set_port_congestion(&mut self, port: PortNumber, setting: PortCongestion) {
        self.port_mut(port).congestion = setting;
    }

    fn adapter_congestion(&self, port: PortNumber) -> Option<AdapterCongestionSetting> {
        Some(self.congestion(port).adapter)
    }

    fn set_adapter_congestion(&mut self, port: PortNumber, setting: &AdapterCongestionSetting) {
        self.congestion_mut(port).adapter = *setting;
    }

    fn control_table(&self, port: PortNumber, index: u8) -> Option<ControlTableBlock> {
        self.congestion(port).table.get(usize::from(index)).copied()
    }

    fn set_control_table(&mut self, port: PortNumber, index: u8, block: &ControlTableBlock) {
        self.congestion_mut(port).table[usize::from(index)] = *block;
    }

    fn take_switch_log(&mut self) -> Option<SwitchCongestionLog> {
        let log = &mut self.congestion_mut(PortNumber::MANAGEMENT).switch_log;
        let taken = *log;
        log.set_event_count(0);
        log.set_port_map(PortSet::default());
        Some(taken)
    }

    fn take_adapter_log(&mut self, port: PortNumber) -> Option<AdapterCongestionLog> {
        let log = &mut self.congestion_mut(port).adapter_log;
        let taken = *log;
        log.set_event_count(0);
        log.set_event_map(0);
        Some(taken)
    }
}
