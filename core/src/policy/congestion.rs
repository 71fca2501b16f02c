//! Which congestion settings a node has, and where each port's lies.
//!
//! Whether there is an agent at all is known only from the class's `ClassPortInfo`, so the
//! gates of a node's settings take one. Port 0 is a real port: blocks and offsets count from 0, and a whole
//! switch has one element more than it has cabled ports.

use super::{Decision, Skip};
use crate::wire::{
    ClassPortInfo, CongestionInfo, CongestionMask, ControlTableBlock, NodeInfo, PortNumber,
    SwitchInfo,
};

/// How many ports one block of port settings holds. No bit says which a switch uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum BlockSize {
    /// As in release 1.2.1 of the specification.
    Ports32,
    /// As in release 1.3.
    #[default]
    Ports48,
}

impl BlockSize {
    /// The size that holds this many ports.
    pub const fn from_ports(ports: u8) -> Option<Self> {
        match ports {
            32 => Some(Self::Ports32),
            48 => Some(Self::Ports48),
            _ => None,
        }
    }

    /// 32 or 48.
    pub const fn ports(self) -> u8 {
        match self {
            Self::Ports32 => 32,
            Self::Ports48 => 48,
        }
    }

    /// Whether the two sizes put `port` in different places.
    pub const fn matters_for(port: PortNumber) -> bool {
        port.0 >= Self::Ports32.ports()
    }

    /// The modifier of the block that holds `port`, and the index of its element there.
    pub const fn locate(self, port: PortNumber) -> (u32, usize) {
        match self {
            Self::Ports32 => ((port.0 / 32) as u32, (port.0 % 32) as usize),
            Self::Ports48 => ((port.0 / 48) as u32, (port.0 % 48) as usize),
        }
    }

    /// How many blocks a switch with `port_count` cabled ports has.
    pub const fn blocks(self, port_count: u8) -> u32 {
        self.locate(PortNumber(port_count)).0.saturating_add(1)
    }

    /// The ports of such a switch in `block`, in the order of their elements.
    pub fn ports_in(self, block: u32, port_count: u8) -> impl Iterator<Item = PortNumber> {
        let first = u8::try_from(block.saturating_mul(self.ports().into())).unwrap_or(u8::MAX);
        (first..=port_count).take(self.ports().into()).map(PortNumber)
    }
}

/// Whether the node has a setting for all its ports, and one for each.
pub fn switch_setting(node: &NodeInfo) -> Decision {
    Decision::run_if(node.is_switch(), Skip::NotASwitch)
}

/// Whether the element of `port` means anything. Port 0 has its place in block 0 either way.
pub fn port_setting(
    agent: &ClassPortInfo,
    node: &NodeInfo,
    switch: Option<&SwitchInfo>,
    port: PortNumber,
) -> Decision {
    switch_setting(node)
        .and_then(|()| Decision::run_if(node.has_port(port), Skip::NoSuchPort))
        .and_then(|()| match port {
            PortNumber::MANAGEMENT => port0(agent, switch),
            _ => Decision::Run(()),
        })
}

/// Whether the port behind the agent slows its own flows. An adapter's does, and so may port 0.
pub fn adapter_setting(
    agent: &ClassPortInfo,
    node: &NodeInfo,
    switch: Option<&SwitchInfo>,
) -> Decision {
    if node.is_switch() { port0(agent, switch) } else { Decision::Run(()) }
}

fn port0(agent: &ClassPortInfo, switch: Option<&SwitchInfo>) -> Decision {
    let advertised =
        CongestionMask(agent.capability_mask()).contains(CongestionMask::ENHANCED_PORT0);
    Decision::run_if(switch.is_some_and(SwitchInfo::enhanced_port0), Skip::BasePort0)
        .and_then(|()| Decision::run_if(advertised, Skip::NoEnhancedPort0Cc))
}

/// How many entries the control table has room for, on a port with an [`adapter_setting`].
pub fn control_table(info: &CongestionInfo) -> Decision<u16> {
    match info.control_table_cap() {
        0 => Decision::Skip(Skip::NotAdvertised),
        blocks => Decision::Run(u16::from(blocks).saturating_mul(ControlTableBlock::LEN as u16)),
    }
}
