//! Whether to ask a performance agent, and for which counters.
//!
//! The first three gates need no packet: [`node_agent`], then [`port_agent`], then
//! [`agent_lid`]. Only then is the agent's `ClassPortInfo` read, once, to make a [`Plan`].

use super::{Decision, Skip};
use crate::wire::{
    ClassPortInfo, Counter, CounterFields, CounterGroup, CounterSet, FecMode, Lid, NodeInfo,
    NodeType, PerformanceMask, PerformanceMask2, PortCounters, PortInfo, PortInfoExtended,
    PortNumber, PortState, SwitchInfo,
};

/// Whose counters the operator wants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Scope {
    /// Every node's.
    #[default]
    Everything,
    /// Not the adapters', whose agents can take processor time from a running job. On Omni-Path,
    /// this is the fabric manager's `ProcessHFICounters` set to 0.
    NoAdapters,
}

/// Whether to ask this node's agent at all. A switch is never avoided.
pub fn node_agent(node_type: NodeType, scope: Scope) -> Decision {
    let avoided = node_type == NodeType::ADAPTER && scope == Scope::NoAdapters;
    Decision::run_if(!avoided, Skip::AdapterCountersOff)
}

/// Whether to ask about this port, which inherits the decision about its node.
pub fn port_agent(
    node_decision: Decision,
    node: &NodeInfo,
    switch: Option<&SwitchInfo>,
    port: PortNumber,
) -> Decision {
    of_port(node_decision, node, switch.is_some_and(SwitchInfo::enhanced_port0), port)
}

pub(super) fn of_port(
    node_decision: Decision,
    node: &NodeInfo,
    port0_counts: bool,
    port: PortNumber,
) -> Decision {
    let base_port0 = port == PortNumber::MANAGEMENT && !port0_counts;
    node_decision
        .and_then(|()| Decision::run_if(node.has_port(port), Skip::NoSuchPort))
        .and_then(|()| Decision::run_if(!base_port0, Skip::BasePort0))
}

/// The LID at which the agent behind a [LID port](NodeInfo::governing_port) answers.
///
/// A LID is of no use until a subnet manager has routed it, and one that has leaves its own LID.
pub fn agent_lid(node_type: NodeType, lid_port: &PortInfo) -> Decision<Lid> {
    let is_routed = lid_port.lid().is_unicast() && lid_port.master_sm_lid().is_unicast();
    is_reachable(node_type, is_routed, lid_port.state())
        .and_then(|()| Decision::Run(lid_port.lid()))
}

pub(super) fn is_reachable(node_type: NodeType, is_routed: bool, state: PortState) -> Decision {
    let is_active = node_type == NodeType::SWITCH || state == PortState::ACTIVE;
    Decision::run_if(is_routed, Skip::NoLid)
        .and_then(|()| Decision::run_if(is_active, Skip::PortNotActive))
}

const DATA_AND_PACKETS: CounterSet = CounterSet::of(&[
    Counter::XmitData,
    Counter::RcvData,
    Counter::XmitPackets,
    Counter::RcvPackets,
]);

const BY_DESTINATION_TYPE: CounterSet = CounterSet::of(&[
    Counter::UnicastXmitPackets,
    Counter::UnicastRcvPackets,
    Counter::MulticastXmitPackets,
    Counter::MulticastRcvPackets,
]);

/// The counters that an agent has, and the attribute to take each from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Plan {
    narrow: CounterSet,
    wide: CounterSet,
    all_port_select: bool,
}

impl Plan {
    /// Reads an agent's capability masks.
    pub fn new(agent: &ClassPortInfo) -> Self {
        let mask = PerformanceMask(agent.capability_mask());
        let mask2 = PerformanceMask2(agent.capability_mask2());

        let optional = [
            (Counter::XmitWait, PerformanceMask::XMIT_WAIT),
            (Counter::Qp1Dropped, PerformanceMask::QP1_DROPPED),
        ];
        let absent = optional.into_iter().filter(|row| !mask.contains(row.1)).map(|row| row.0);
        let narrow = PortCounters::COUNTERS.without(absent.collect());

        let mut wide = if mask.contains(PerformanceMask::EXTENDED_WIDTH) {
            DATA_AND_PACKETS | BY_DESTINATION_TYPE
        } else if mask.contains(PerformanceMask::EXTENDED_WIDTH_NO_IETF) {
            DATA_AND_PACKETS
        } else {
            CounterSet::EMPTY
        };
        if !wide.is_empty() && mask2.contains(PerformanceMask2::ADDITIONAL_EXTENDED) {
            wide = wide | narrow;
        }
        Self { narrow, wide, all_port_select: mask.contains(PerformanceMask::ALL_PORT_SELECT) }
    }

    /// Every counter that exists. The others are absent, which is not the same as zero.
    pub fn counters(self) -> CounterSet {
        self.narrow | self.wide
    }

    /// The valid fields of [`PortCounters`], which every agent has.
    pub const fn narrow(self) -> CounterSet {
        self.narrow
    }

    /// The valid fields of [`PortCountersExtended`](crate::wire::PortCountersExtended).
    pub const fn wide(self) -> Decision<CounterSet> {
        if self.wide.is_empty() {
            Decision::Skip(Skip::NotAdvertised)
        } else {
            Decision::Run(self.wide)
        }
    }

    /// The error counters that both attributes have. Read both and take the larger, since some
    /// devices advertise the 64-bit ones and leave them at 0.
    pub fn in_both_widths(self) -> CounterSet {
        (self.narrow & self.wide).iter().filter(|counter| counter.is_error()).collect()
    }

    /// The counters that only [`PortCounters`] has.
    pub const fn narrow_only(self) -> CounterSet {
        self.narrow.without(self.wide)
    }

    /// Whether [`PortNumber::ALL`] may stand for every port at once.
    pub const fn all_port_select(self) -> Decision {
        Decision::run_if(self.all_port_select, Skip::NotAdvertised)
    }
}

/// Whether a 64-bit counter can have counted up to `value`. One just short of 2^64 has not: firmware
/// has subtracted too much from it. All ones stands for saturation.
pub const fn is_plausible(value: u64) -> bool {
    value < 0xF << 60 || value == u64::MAX
}

/// Whether the agent ever has the RS-FEC form of the extended speeds counters.
pub fn has_rs_fec_counters(agent: &ClassPortInfo) -> Decision {
    Decision::run_if(
        PerformanceMask(agent.capability_mask()).contains(PerformanceMask::RS_FEC_COUNTERS),
        Skip::NotAdvertised,
    )
}

/// The form that such an agent uses for a port with this error correction.
pub fn extended_speeds_group(port: &PortInfoExtended) -> CounterGroup {
    let is_rs_fec =
        [FecMode::REED_SOLOMON, FecMode::REED_SOLOMON_544].contains(&port.fec_mode_active());
    if is_rs_fec && port.capability_mask() & 1 != 0 {
        CounterGroup::EXTENDED_SPEEDS_RS_FEC
    } else {
        CounterGroup::EXTENDED_SPEEDS
    }
}
