//! What an Omni-Path device lends to its agents.

use crate::agent::{Arrival, Fault};
use crate::module::Span;
use crate::wire::omni_path::{
    ClassPortInfo, Lid, LinkQuality, Mad, NodeInfo, PortInfo, SmInfo, SwitchInfo,
};
use crate::wire::{Counter, NodeDescription, PortNumber};

/// A node's registers. A getter that returns `None` makes the agents answer "unsupported". A method
/// gets only ports and LIDs that the device says it has.
pub trait Device {
    /// The node's identity. The agent fills in `LocalPortNum`. Here alone, `arrival` may be a port
    /// that does not exist.
    fn node_info(&self, arrival: PortNumber) -> NodeInfo;

    /// The node's name.
    fn node_description(&self) -> NodeDescription;

    /// One port's state and settings, M_Key included.
    fn port_info(&self, port: PortNumber) -> PortInfo;

    /// Stores a LID port's `M_KeyProtectBits` and `M_KeyViolations`.
    fn set_key_state(&mut self, port: PortNumber, protect_bits: u8, violations: u16);

    /// A switch's capacities and settings.
    fn switch_info(&self) -> Option<SwitchInfo> {
        None
    }

    /// The state of the fabric manager that runs behind `port`.
    fn sm_info(&self, _port: PortNumber) -> Option<SmInfo> {
        None
    }

    /// A switch's way out for a unicast LID.
    fn route(&self, _lid: Lid) -> PortNumber {
        PortNumber::NO_ROUTE
    }

    /// A switch's ways out for a multicast LID, among the 64 ports from `first`, which is the lowest bit.
    fn multicast_ports(&self, _lid: Lid, _first: PortNumber) -> u64 {
        0
    }

    /// What the performance agent says of itself, or `None` if there is no agent.
    fn performance_info(&self) -> Option<ClassPortInfo> {
        None
    }

    /// One counter of a whole port.
    fn counter(&self, _port: PortNumber, _counter: Counter) -> u64 {
        0
    }

    /// One counter of a virtual lane, from 0 to 31.
    fn lane_counter(&self, _port: PortNumber, _lane: u8, _counter: Counter) -> u64 {
        0
    }

    /// Sets one counter to zero, for the port and all its lanes.
    fn clear_counter(&mut self, _port: PortNumber, _counter: Counter) {}

    /// How good a port's link is.
    fn link_quality(&self, _port: PortNumber) -> LinkQuality {
        LinkQuality::DOWN
    }

    /// Fills `bytes` from the memory of a port's module. It is asked only if the port's `PortType` and
    /// `OfflineDisabledReason` say that there is one.
    fn read_module(&self, _port: PortNumber, _span: Span, _bytes: &mut [u8]) -> Option<()> {
        None
    }

    /// Answers a request that the agents would refuse as unsupported, or whose class they do not
    /// serve. Start from [`Mad::reply`]. An SMP gets here only once it has passed the M_Key check.
    fn answer_custom(&mut self, _arrival: Arrival, _request: &Mad) -> Option<Mad> {
        None
    }

    /// As [`SubnetAgent::fault`](crate::agent::SubnetAgent::fault).
    fn fault(&self) -> Option<Fault> {
        None
    }

    /// Forgets a failure. The agents call this before each request.
    fn clear_fault(&mut self) {}
}
