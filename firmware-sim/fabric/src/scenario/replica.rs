//! A scenario that copies a fabric as it was saved. This is for the `madcap` command, which reads the
//! files, and it may change in any release.

#![allow(missing_docs)]

use std::collections::BTreeSet;

use bstr::ByteSlice;
use madcap_core::policy::Rate;
use madcap_core::wire::omni_path::Mtu;
use madcap_core::wire::{Counter, Lid, PortNumber, PortState};
use madcap_topology::{End, Topology};
use toml::Spanned;

use super::value::{BigNumber, Named};
use super::{PortRule, Scenario};

pub struct Replica {
    pub topology: Topology,
    pub is_omni_path: bool,
    pub attachment: Option<End>,
    pub subnet_manager: Option<End>,
    /// The ports that are not plain and healthy.
    pub ports: Vec<(End, ReplicaPort)>,
    /// Each switch that has a table, with the entries that are known.
    pub unicast: Vec<(usize, Vec<(Lid, PortNumber)>)>,
    pub multicast: Vec<(usize, Lid, Vec<PortNumber>)>,
}

#[derive(Default, PartialEq)]
pub struct ReplicaPort {
    pub supported: Option<Rate>,
    pub enabled: Option<Rate>,
    pub rate: Option<Rate>,
    pub state: Option<PortState>,
    pub mtu: Option<Mtu>,
    /// One that another port has too.
    pub lid: Option<Lid>,
    pub counters: Vec<(Counter, u64)>,
}

impl Replica {
    pub(super) fn into_scenario(self) -> Scenario {
        let mut scenario = Scenario::new(self.topology);
        scenario.is_omni_path = self.is_omni_path;
        scenario.attachment = self.attachment.unwrap_or(scenario.attachment);
        scenario.subnet_manager = self.subnet_manager.unwrap_or(scenario.attachment);
        (scenario.unicast, scenario.multicast) = (self.unicast, self.multicast);
        for (end, port) in self.ports {
            let rule = PortRule {
                node: Spanned::new(0..0, String::new()),
                port: None,
                supported: port.supported.map(Named),
                enabled: port.enabled.map(Named),
                rate: port.rate.map(Named),
                state: port.state.map(Named),
                mtu: port.mtu.map(Named),
                vls: None,
                lid: port.lid.map(|lid| lid.0),
                lmc: None,
                counters: port
                    .counters
                    .into_iter()
                    .map(|it| (Named(it.0), BigNumber(it.1)))
                    .collect(),
                per_second: Default::default(),
                cleared_at: None,
                outages: Vec::new(),
                congestion: None,
                congested_flows: Vec::new(),
                downgraded_to: None,
                link_quality: None,
                cable: None,
                module: None,
                signal: None,
            };
            scenario.port_rules.add(rule, [end]);
        }
        scenario
    }
}

#[doc(hidden)]
impl Scenario {
    /// What a user should know of its topology, such as the nodes that no command can reach.
    pub fn notes(&self) -> Vec<String> {
        let (nodes, start) = (self.topology.nodes(), self.attachment);
        let mut left = BTreeSet::from_iter((0..nodes.len()).filter(|&node| node != start.node));
        let mut queue = vec![start.node];
        while let Some(node) = queue.pop() {
            // An adapter passes nothing on from one port to another.
            let is_open = |port| nodes[node].is_switch() || End { node, port } == start;
            let peers =
                nodes[node].ports.iter().filter(|it| is_open(it.number)).filter_map(|it| it.peer);
            queue.extend(peers.map(|peer| peer.node).filter(|node| left.remove(node)));
        }
        let name = |node: usize| format!("{:?}", nodes[node].description.as_bstr());
        let mut names = Vec::from_iter(left.iter().take(6).map(|&node| name(node)));
        names.extend((left.len() > 6).then(|| format!("{} more", left.len() - 6)));
        let unreached = (!left.is_empty()).then(|| {
            format!(
                "no path leads from {}, where commands run, to {}; a scenario's `attach` can start elsewhere",
                name(start.node),
                names.join(", ")
            )
        });
        self.topology.notes().iter().cloned().chain(unreached).collect()
    }
}
