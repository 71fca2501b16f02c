//! A switch: an identity and a chip behind the core's agents.

use madcap_core::agent::{self, Action, PerformanceAgent, SubnetAgent};
use madcap_core::wire::{
    Block, ClassPortInfo, Counter, Mad, NodeDescription, NodeInfo, PortInfo, PortInfoExtended,
    PortNumber, SwitchInfo, VendorPortInfo,
};

use crate::Chip;

/// Who a switch is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Identity {
    /// Its GUIDs, model and number of ports.
    pub node: NodeInfo,
    /// Its name.
    pub description: NodeDescription,
}

/// The management processor of one switch.
#[derive(Debug)]
pub struct Switch<C> {
    identity: Identity,
    chip: C,
}

impl<C: Chip> Switch<C> {
    /// A switch that manages `chip`.
    pub const fn new(identity: Identity, chip: C) -> Self {
        Self { identity, chip }
    }

    /// The hardware.
    pub const fn chip(&self) -> &C {
        &self.chip
    }

    /// The hardware.
    pub const fn chip_mut(&mut self) -> &mut C {
        &mut self.chip
    }

    /// Takes a MAD that came in by `arrival`, and turns it in place into whatever goes out.
    pub fn receive(&mut self, arrival: PortNumber, mad: &mut Mad) -> Action {
        agent::respond(self, arrival, mad)
    }
}

impl<C: Chip> SubnetAgent for Switch<C> {
    fn node_info(&self, _arrival: PortNumber) -> NodeInfo {
        self.identity.node
    }

    fn node_description(&self) -> NodeDescription {
        self.identity.description
    }

    fn port_info(&self, port: PortNumber) -> PortInfo {
        self.chip.port_info(port)
    }

    fn switch_info(&self) -> Option<SwitchInfo> {
        Some(self.chip.switch_info())
    }

    fn port_info_extended(&self, port: PortNumber) -> Option<PortInfoExtended> {
        self.chip.port_info_extended(port)
    }

    fn vendor_port_info(&self, port: PortNumber) -> Option<VendorPortInfo> {
        self.chip.vendor_port_info(port)
    }

    fn block(&self, block: Block) -> Option<[u8; 64]> {
        Some(self.chip.block(block))
    }

    fn key_violated(&mut self, port: PortNumber) {
        let mut info = self.chip.port_info(port);
        info.set_m_key_violations(info.m_key_violations().saturating_add(1));
        self.chip.set_port_info(port, &info);
    }
}

impl<C: Chip> PerformanceAgent for Switch<C> {
    fn performance_info(&self) -> Option<ClassPortInfo> {
        self.chip.performance_info()
    }

    fn counter(&self, port: PortNumber, counter: Counter) -> u64 {
        self.chip.counter(port, counter)
    }

    fn clear_counter(&mut self, port: PortNumber, counter: Counter) {
        self.chip.clear_counter(port, counter);
    }
}
