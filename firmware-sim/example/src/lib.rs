#![no_std]

use core::time::Duration;

use madcap_core::agent::{Action, Agents, Arrival, CongestionAgent, PerformanceAgent, SubnetAgent};
use madcap_core::wire::{
    Guid, Lid, Mad, NodeDescription, NodeInfo, NodeType, PortInfo, PortNumber, SwitchInfo,
};

const PORT_COUNT: u8 = 8;

/// Stands for your chip's driver.
#[derive(Default)]
struct Registers {
    switch: SwitchInfo,
    /// Port 0 is a real port, so there is one more than there are cables.
    ports: [PortInfo; PORT_COUNT as usize + 1],
}

impl SubnetAgent for Registers {
    fn node_info(&self, _arrival: PortNumber) -> NodeInfo {
        let mut node = NodeInfo::default();
        node.set_base_version(1);
        node.set_class_version(1);
        node.set_node_type(NodeType::SWITCH);
        node.set_port_count(PORT_COUNT);
        node.set_node_guid(Guid(0x0200_0000_0000_0001));
        node.set_port_guid(Guid(0x0200_0000_0000_0001));
        node
    }

    fn node_description(&self) -> NodeDescription {
        NodeDescription::new(b"my switch")
    }

    fn port_info(&self, port: PortNumber) -> PortInfo {
        self.ports.get(usize::from(port.0)).copied().unwrap_or_default()
    }

    fn set_port_info(&mut self, port: PortNumber, info: &PortInfo) {
        if let Some(register) = self.ports.get_mut(usize::from(port.0)) {
            *register = *info;
        }
    }

    fn switch_info(&self) -> Option<SwitchInfo> {
        Some(self.switch)
    }

    fn set_switch_info(&mut self, info: &SwitchInfo) {
        self.switch = *info;
    }
}

// Empty, these make the agents answer "unsupported".
impl PerformanceAgent for Registers {}
impl CongestionAgent for Registers {}

pub struct Firmware {
    registers: Registers,
    agents: Agents,
}

impl Firmware {
    pub fn boot() -> Self {
        Self { registers: Registers::default(), agents: Agents::new(PortNumber::MANAGEMENT) }
    }

    /// Turns a MAD that came in by `port` into whatever goes out.
    pub fn on_mad(
        &mut self,
        port: u8,
        source: u16,
        now: Duration,
        bytes: &mut [u8; 256],
    ) -> Action {
        let arrival = Arrival::new(PortNumber(port), Lid(source), now);
        self.agents.respond(&mut self.registers, arrival, Mad::from_array_mut(bytes))
    }
}
