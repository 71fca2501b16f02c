//! One node: the switch firmware, or an adapter, over simulated hardware.

use madcap_core::agent::{self, Action, PerformanceAgent, SubnetAgent};
use madcap_core::wire::{
    Block, ClassPortInfo, Counter, Mad, NodeDescription, NodeInfo, PortInfo, PortInfoExtended,
    PortNumber, VendorPortInfo,
};
use madcap_switch::{Chip, Identity, Switch};

use crate::hardware::Hardware;

pub enum Device {
    Switch(Switch<Hardware>),
    /// A router's management side is no different.
    Adapter(Adapter),
}

pub struct Adapter {
    identity: Identity,
    hardware: Hardware,
}

impl Device {
    pub fn new(identity: Identity, hardware: Hardware) -> Self {
        if identity.node.is_switch() {
            Self::Switch(Switch::new(identity, hardware))
        } else {
            Self::Adapter(Adapter { identity, hardware })
        }
    }

    pub fn is_switch(&self) -> bool {
        matches!(self, Self::Switch(_))
    }

    pub fn hardware(&self) -> &Hardware {
        match self {
            Self::Switch(switch) => switch.chip(),
            Self::Adapter(adapter) => &adapter.hardware,
        }
    }

    pub fn hardware_mut(&mut self) -> &mut Hardware {
        match self {
            Self::Switch(switch) => switch.chip_mut(),
            Self::Adapter(adapter) => &mut adapter.hardware,
        }
    }

    /// The port whose LID and masks hold for `port`.
    pub fn governing(&self, port: PortNumber) -> PortNumber {
        if self.is_switch() { PortNumber::MANAGEMENT } else { port }
    }

    pub fn receive(&mut self, arrival: PortNumber, mad: &mut Mad) -> Action {
        match self {
            Self::Switch(switch) => switch.receive(arrival, mad),
            Self::Adapter(adapter) => agent::respond(adapter, arrival, mad),
        }
    }

    pub fn originate(&mut self, port: PortNumber, mad: &mut Mad) -> Action {
        match self {
            Self::Switch(switch) => agent::originate(switch, port, mad),
            Self::Adapter(adapter) => agent::originate(adapter, port, mad),
        }
    }
}

impl SubnetAgent for Adapter {
    fn node_info(&self, arrival: PortNumber) -> NodeInfo {
        let mut node = self.identity.node;
        node.set_port_guid(self.hardware.port(arrival).guid);
        node
    }

    fn node_description(&self) -> NodeDescription {
        self.identity.description
    }

    fn port_info(&self, port: PortNumber) -> PortInfo {
        self.hardware.port_info(port)
    }

    fn port_info_extended(&self, port: PortNumber) -> Option<PortInfoExtended> {
        self.hardware.port_info_extended(port)
    }

    fn vendor_port_info(&self, port: PortNumber) -> Option<VendorPortInfo> {
        self.hardware.vendor_port_info(port)
    }

    fn block(&self, block: Block) -> Option<[u8; 64]> {
        Some(self.hardware.block(block))
    }

    fn key_violated(&mut self, port: PortNumber) {
        let info = &mut self.hardware.port_mut(port).info;
        info.set_m_key_violations(info.m_key_violations().saturating_add(1));
    }
}

impl PerformanceAgent for Adapter {
    fn performance_info(&self) -> Option<ClassPortInfo> {
        self.hardware.performance_info()
    }

    fn counter(&self, port: PortNumber, counter: Counter) -> u64 {
        self.hardware.counter(port, counter)
    }

    fn clear_counter(&mut self, port: PortNumber, counter: Counter) {
        self.hardware.clear_counter(port, counter);
    }
}
