//! What was not read, grouped by reason.

use std::collections::BTreeMap;

use madcap_core::wire::{Guid, PortNumber};
use serde::Serialize;

use super::text::count;
use super::{
    Cause, Congestion, Failure, Gap, Node, Port, PortId, Reading, Reason, Selection, Snapshot,
};

/// What a gap leaves unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Description,
    SwitchInfo,
    PortInfo,
    Fdr10,
    Neighbour,
    LinkQuality,
    SubnetManager,
    PerformanceAgent,
    Counters,
    Clearing,
    UnicastTable,
    MulticastTable,
    Attribute,
    CongestionAgent,
    CongestionSetting,
    PortCongestion,
    CongestionLog,
    NarrowErrorCounters,
    LidOwner,
    ReadBack,
    SecondLook,
    RcvErrorDetails,
    XmitDiscardDetails,
    Cable,
    Module,
    Fec,
    BitErrors,
    LastDown,
    Advice,
    Histogram,
    Inventory,
    Registers,
    Firmware,
    Board,
    Temperature,
    Fans,
    Pcie,
    AdaptiveRouting,
    PortControl,
    Partitions,
    Groups,
    Members,
}

impl Topic {
    /// What every view of a fabric rests on.
    pub const TOPOLOGY: &[Self] =
        &[Self::Description, Self::SwitchInfo, Self::PortInfo, Self::Neighbour];

    /// In words, for this many places: `counters of 3 ports`.
    pub fn at(self, places: usize) -> String {
        let (what, place) = match self {
            Self::Description => ("description of", "node"),
            Self::SwitchInfo => ("SwitchInfo of", "switch"),
            Self::PortInfo => ("state and rate of", "port"),
            Self::Fdr10 => ("FDR10 check of", "port"),
            Self::Neighbour => ("neighbour of", "port"),
            Self::LinkQuality => ("link quality of", "port"),
            Self::SubnetManager => ("subnet manager of", "port"),
            Self::PerformanceAgent => ("performance agent of", "port"),
            Self::Counters => ("counters of", "port"),
            Self::Clearing => ("clearing of", "port"),
            Self::UnicastTable => ("unicast table of", "switch"),
            Self::MulticastTable => ("multicast table of", "switch"),
            Self::Attribute => ("this attribute, in", "place"),
            Self::CongestionAgent => ("congestion control of", "port"),
            Self::CongestionSetting => ("congestion settings of", "agent"),
            Self::PortCongestion => ("congestion setting of", "port"),
            Self::CongestionLog => ("congestion log of", "agent"),
            Self::NarrowErrorCounters => ("narrow error counters of", "port"),
            Self::LidOwner => ("who answers at the LID of", "port"),
            Self::ReadBack => ("reading back after the Set, on", "port"),
            Self::RcvErrorDetails => ("receive error details of", "port"),
            Self::XmitDiscardDetails => ("discard details of", "port"),
            Self::Cable => ("cable and signal of", "port"),
            Self::Module => ("module of", "port"),
            Self::Fec => ("FEC of", "port"),
            Self::BitErrors => ("bit errors of", "port"),
            Self::LastDown => ("last link-down reason of", "port"),
            Self::Advice => ("firmware's advice for", "port"),
            Self::Histogram => ("FEC histogram of", "port"),
            Self::Inventory => ("firmware, label and sensors of", "node"),
            Self::Registers => ("label and sensors of", "node"),
            Self::Firmware => ("firmware of", "node"),
            Self::Board => ("part and serial number of", "node"),
            Self::Temperature => ("temperature of", "node"),
            Self::Fans => ("fans of", "switch"),
            Self::Pcie => ("PCIe link of", "adapter"),
            Self::AdaptiveRouting => ("adaptive routing of", "switch"),
            Self::PortControl => ("switching of", "port"),
            Self::Partitions => ("partitions of", "port"),
            Self::Groups => ("MGIDs, P_Keys and rates, as asked from", "node"),
            Self::Members => ("members of groups, as asked from", "node"),
            Self::SecondLook => ("second reading of", "port"),
        };
        format!("{what} {}", count(places, place))
    }
}

/// A node, or one of its ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    pub guid: Guid,
    pub port: Option<PortNumber>,
}

pub struct Group<'a, Why> {
    pub topic: Topic,
    pub why: Why,
    pub places: &'a [Place],
}

#[derive(Default)]
pub struct Gaps {
    skipped: BTreeMap<(Topic, Reason), Vec<Place>>,
    failed: BTreeMap<(Topic, Failure), Vec<Place>>,
}

impl Gaps {
    /// The gaps in the topology of the selection, and in the further `topics` that a view shows.
    pub fn of(snapshot: &Snapshot, selection: Selection, topics: &[Topic]) -> Self {
        let mut gaps = Self::default();
        let is_shown = |topic| Topic::TOPOLOGY.contains(&topic) || topics.contains(&topic);
        for node in selection.nodes(snapshot) {
            let only = selection.port_of(node);
            let ports = node.ports.iter().filter(|port| {
                only.is_none_or(|only| only == port.number || node.lid_port(only) == port.number)
            });
            let mut failures_of_node = Vec::new();
            let of_node = node_gaps(node).into_iter().map(|(topic, gap)| (None, topic, gap));
            let of_ports = ports.flat_map(|port| {
                let is_selected = only.is_none_or(|only| only == port.number);
                let gaps =
                    port_gaps(port).filter(move |gap| is_selected || gap.0 != Topic::Counters);
                gaps.map(|(topic, gap)| (Some(port.number), topic, gap))
            });
            for (port, topic, gap) in of_node.chain(of_ports).filter(|gap| is_shown(gap.1)) {
                // What was not asked for is no news, unless the view is about it.
                let is_news = topics.contains(&topic)
                    || !matches!(gap, Gap::NOT_REQUESTED | Gap::NOT_IN_FILE);
                // One failed request is one gap, however much depends on it.
                let is_repeat = gap.failure().is_some() && failures_of_node.contains(&(port, gap));
                if is_news && !is_repeat {
                    failures_of_node.extend(gap.failure().map(|_| (port, gap)));
                    gaps.add(node.guid, port, topic, gap);
                }
            }
        }
        for &(topic, at) in &snapshot.not_asked {
            gaps.add(at.guid, Some(at.port), topic, Gap::Skipped(Reason::OlderCapture));
        }
        gaps
    }

    /// Adds the gaps in the selection's congestion settings. What a kind of node never has is none.
    pub fn add_congestion(&mut self, snapshot: &Snapshot, selection: Selection) {
        for (node, port) in selection.agents(snapshot) {
            let mut add = |port, topic, gap| self.add(node.guid, port, topic, gap);
            let place = Some(port.number).filter(|_| !node.is_switch());
            let congestion = match port.congestion.get() {
                Ok(congestion) => congestion,
                Err(gap) => {
                    add(place, Topic::CongestionAgent, gap);
                    continue;
                }
            };
            let Congestion { info, key, switch, adapter, table, log, .. } = congestion;
            let mut of_agent = vec![gap(info), gap(key), gap(switch), gap(adapter), gap(table)];
            of_agent.retain(|gap| {
                gap.is_some_and(|gap| {
                    gap.failure().is_some() || gap == Gap::Skipped(Reason::Refused)
                })
            });
            of_agent.dedup();
            of_agent
                .into_iter()
                .flatten()
                .for_each(|gap| add(place, Topic::CongestionSetting, gap));
            gap(log)
                .filter(|&gap| gap != Gap::NOT_REQUESTED)
                .into_iter()
                .for_each(|gap| add(place, Topic::CongestionLog, gap));
            for element in congestion.ports.iter().filter(|it| selection.has_port(it.port)) {
                gap(&element.setting)
                    .into_iter()
                    .for_each(|gap| add(Some(element.port), Topic::PortCongestion, gap));
            }
        }
    }

    /// Adds the failures at the other end of a target's links.
    pub fn add_far_ends(&mut self, snapshot: &Snapshot, selection: Selection) {
        let ports = selection.nodes(snapshot).flat_map(|node| selection.ports(node));
        let peers = ports.filter_map(|port| port.peer.ok());
        let peers = peers.filter(|peer| !selection.has_node(snapshot, peer.guid));
        self.add_failures_at(snapshot, peers, &[Topic::Fdr10, Topic::LinkQuality]);
    }

    /// Adds the failures at these ports, and of their nodes.
    pub fn add_failures_at(
        &mut self,
        snapshot: &Snapshot,
        ports: impl Iterator<Item = PortId>,
        topics: &[Topic],
    ) {
        for at in ports {
            let far = Self::of(snapshot, Selection::of(at.guid, Some(at.port)), topics);
            for (key, places) in far.failed {
                let known = self.failed.entry(key).or_default();
                let new: Vec<Place> =
                    places.into_iter().filter(|place| !known.contains(place)).collect();
                known.extend(new);
            }
        }
    }

    pub fn add(&mut self, guid: Guid, port: Option<PortNumber>, topic: Topic, gap: Gap) {
        let places = match gap {
            Gap::Skipped(reason) => self.skipped.entry((topic, reason)).or_default(),
            Gap::Failed(failure) => self.failed.entry((topic, failure)).or_default(),
        };
        places.push(Place { guid, port });
    }

    /// Whether everything that was asked for was answered. A skip does not count against that.
    /// For a view that chose not to ask for most of what it has found.
    pub fn drop_not_requested(&mut self) {
        self.skipped.retain(|key, _| key.1 != Reason::NotRequested);
    }

    pub fn is_complete(&self) -> bool {
        self.failed.is_empty()
    }

    pub fn has_cause(&self, cause: Cause) -> bool {
        self.failed.keys().any(|(_, failure)| failure.cause == cause)
    }

    pub fn skipped(&self) -> impl Iterator<Item = Group<'_, Reason>> {
        self.skipped.iter().map(|(&(topic, why), places)| Group { topic, why, places })
    }

    pub fn failed(&self) -> impl Iterator<Item = Group<'_, Failure>> {
        self.failed.iter().map(|(&(topic, why), places)| Group { topic, why, places })
    }
}

fn gap<T>(reading: &Reading<T>) -> Option<Gap> {
    reading.as_ref().err().copied()
}

fn node_gaps(node: &Node) -> Vec<(Topic, Gap)> {
    let mut gaps: Vec<_> =
        gap(&node.description).map(|gap| (Topic::Description, gap)).into_iter().collect();
    if let Some(switch) = &node.switch {
        let unicast = switch.unicast.as_ref().map(|table| &table.unknown);
        let multicast = switch.multicast.as_ref().map(|table| &table.unknown);
        gaps.extend(gap(&switch.info).map(|gap| (Topic::SwitchInfo, gap)));
        for (topic, table) in [(Topic::UnicastTable, unicast), (Topic::MulticastTable, multicast)] {
            match table {
                Ok(unknown) => {
                    gaps.extend(unknown.iter().map(|range| (topic, range.failure.into())))
                }
                Err(&gap) => gaps.push((topic, gap)),
            }
        }
    }
    gaps
}

/// Leaves out skips that hide nothing, such as the neighbour of a port without a cable.
fn port_gaps(port: &Port) -> impl Iterator<Item = (Topic, Gap)> {
    let failed = |gap: Option<Gap>| gap.filter(|gap| gap.failure().is_some());
    let asked = |gap: Option<Gap>| gap.filter(|&gap| gap != Gap::NOT_REQUESTED);
    let partly = port.counters.as_ref().ok().and_then(|counters| counters.gap());
    let gaps = [
        (Topic::PortInfo, gap(&port.info)),
        (Topic::Fdr10, asked(port.vendor_info.get().err())),
        (Topic::Neighbour, failed(gap(&port.peer))),
        (
            Topic::LinkQuality,
            gap(&port.counters).filter(|_| {
                port.peer.is_ok() && port.attribute().is_ok_and(|it| it.omni_path().is_ok())
            }),
        ),
        (Topic::SubnetManager, failed(port.subnet_manager.get().err())),
        (Topic::PerformanceAgent, asked(port.performance_agent.get().err())),
        (Topic::Counters, gap(&port.counters).or(partly)),
    ];
    gaps.into_iter().filter_map(|(topic, gap)| Some((topic, gap?)))
}
