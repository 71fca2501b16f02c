//! Planning the requests for any attribute of the catalogue, by its scope and its gate.

use std::str::FromStr;

use madcap_core::catalogue::{self, Entry, Gate, Scope};
use madcap_core::policy::multicast::{self, Extent};
use madcap_core::policy::performance::Plan;
use madcap_core::policy::tables::{self, Owner, Table};
use madcap_core::policy::{Skip, unicast};
use madcap_core::wire::{
    AttributeId, Block, Class, CounterSet, Guid, Lid, NodeDescription, PortNumber, omni_path,
};
use zerocopy::IntoBytes;

use super::{
    AgentAttribute, AnyLid, AttributeRef, Gap, Node, PerFabric, Reading, Reason, Selection,
    SwitchAttribute, Technology, decided, number, omni_path_blocks,
};

/// The shorter names that `smpquery` and its manual use.
const NICKNAMES: [(&str, &str); 12] = [
    ("nodedesc", "NodeDescription"),
    ("guids", "GUIDInfo"),
    ("pkeys", "P_KeyTable"),
    ("sl2vl", "SLtoVLMappingTable"),
    ("sl2vltable", "SLtoVLMappingTable"),
    ("sltovl", "SLtoVLMappingTable"),
    ("vlarb", "VLArbitrationTable"),
    ("vlarbitration", "VLArbitrationTable"),
    ("lft", "LinearForwardingTable"),
    ("mft", "MulticastForwardingTable"),
    ("mepi", "MlnxExtPortInfo"),
    ("cpi", "ClassPortInfo"),
];

/// The entries that `query` can ask for.
fn askable() -> impl Iterator<Item = &'static Entry> {
    catalogue::entries().filter(|entry| {
        [Class::SUBNET, Class::PERFORMANCE].contains(&entry.class)
            && !matches!(entry.gate, Gate::Never)
    })
}

impl FromStr for AttributeRef {
    type Err = String;

    /// Takes a name that `query` can ask for, or the id of a subnet attribute.
    fn from_str(text: &str) -> Result<Self, String> {
        let plain = text.replace(['-', '_'], "").to_ascii_lowercase();
        let name = NICKNAMES.iter().find(|row| row.0 == plain).map_or(&*plain, |row| row.1);
        let numbered = |id| match AttributeId(id) {
            // Subnet agents have none.
            id @ AttributeId::CLASS_PORT_INFO => Self::new(Class::PERFORMANCE, id),
            id => Self::new(Class::SUBNET, id),
        };
        let named = askable().find(|entry| entry.is_called(name)).map(Self::of);
        named.or_else(|| number::parse(text).map(numbered)).ok_or_else(|| {
            format!("expected the id of a subnet attribute, or one of {}", Self::askable_names())
        })
    }
}

/// One request, and what is known of its reply.
#[derive(Clone)]
pub struct Answer {
    pub node: Guid,
    pub port: Option<PortNumber>,
    pub modifier: u32,
    /// For a table: the number of its first entry, and how many entries exist.
    pub entries: (u32, usize),
    /// For counters: those that exist.
    pub counters: CounterSet,
    /// [`Gap::NOT_REQUESTED`] until the request has been sent.
    pub data: Reading<Vec<u8>>,
}

impl AttributeRef {
    pub fn askable_names() -> String {
        let names = |is_infiniband: bool| {
            let entries = askable().filter(|entry| match entry.technology {
                Technology::InfiniBand => is_infiniband,
                Technology::OmniPath => !is_infiniband && Self::of(entry).only_on().is_some(),
            });
            entries.map(|entry| entry.name).collect::<Vec<_>>().join(", ")
        };
        format!("{}; on Omni-Path, {}", names(true), names(false))
    }

    /// The fabric that alone has this performance attribute, if only one does.
    pub fn only_on(self) -> Option<Technology> {
        match [Technology::InfiniBand, Technology::OmniPath].map(|it| self.entry(it)) {
            _ if self.class == Class::SUBNET => None,
            [Some(only), None] | [None, Some(only)] => Some(only.technology),
            _ => None,
        }
    }

    /// The requests that the gate allows, with the replies that the snapshot already has.
    /// Where the gate says no, there is one answer that holds its reason.
    ///
    /// `modifier` is for an attribute without a layout, which is asked for once and as it is.
    pub fn plan(self, node: &Node, selection: Selection, modifier: u32) -> Vec<Answer> {
        let blank = Answer {
            node: node.guid,
            port: None,
            modifier: 0,
            entries: (0, 0),
            counters: CounterSet::ALL,
            data: Err(Gap::NOT_REQUESTED),
        };
        let Some(entry) = self.entry(node.technology()) else {
            return vec![Answer { modifier, ..blank }];
        };
        let ports: Vec<Option<PortNumber>> = match entry.scope {
            Scope::LidPort => selection.agents_of(node).map(|port| Some(port.number)).collect(),
            Scope::Port => selection.ports(node).map(|port| Some(port.number)).collect(),
            _ => vec![None],
        };
        let answers = ports.into_iter().flat_map(|port| {
            let blank = Answer { port, ..blank.clone() };
            requests(entry, node, &blank)
                .unwrap_or_else(|gap| vec![Answer { data: Err(gap), ..blank }])
        });
        answers.collect()
    }
}

/// The requests about the port of `blank`, or about the node if it has none.
fn requests(entry: &Entry, node: &Node, blank: &Answer) -> Reading<Vec<Answer>> {
    // Any of a node's LID ports can speak for the node.
    let port = blank.port.or(node.lid_ports().next().map(|port| port.number)).unwrap_or_default();
    let mut counters = CounterSet::ALL;
    match entry.gate {
        Gate::Always => {}
        Gate::Switch => _ = switch_info(node)?,
        Gate::Device(gate) => decided(gate(&node.info?))?,
        Gate::Capability(gate) => decided(gate(node.capabilities(port)?))?,
        Gate::Manager if node.port_attribute(node.lid_port(port))?.has_manager() => {}
        Gate::Manager => return Err(Skip::NoSubnetManager.into()),
        Gate::Table(table) => return table_blocks(table, node, blank),
        Gate::UnicastTable => return forwarding_blocks(None, node, blank),
        Gate::MulticastTable => return forwarding_blocks(Some(Extent::UpToTop), node, blank),
        Gate::PerformanceAgent => _ = performance_agent(node, port)?,
        Gate::PortCounters => performance_agent(node, port).and(node.has_counters(port))?,
        Gate::AdvertisedCounters(gate) => {
            let agent = performance_agent(node, port)?;
            node.has_counters(port)?;
            counters = decided(gate(Plan::new(agent.infiniband()?)))?;
        }
        // A test below fails if an attribute that can be asked for gets here.
        _ => return Err(Reason::Unknown.into()),
    }
    let modifier = match (entry.scope, entry.technology, entry.class) {
        (Scope::Port, Technology::InfiniBand, Class::SUBNET) => port.0.into(),
        (Scope::Port, Technology::OmniPath, Class::SUBNET) => omni_path::PortInfo::modifier(port),
        // The data names the port, and this says that there is one.
        (Scope::Port, Technology::OmniPath, _) => 1 << 24,
        _ => 0,
    };
    Ok(vec![Answer { modifier, counters, data: saved(entry, node, port), ..blank.clone() }])
}

fn switch_info(node: &Node) -> Reading<SwitchAttribute> {
    node.switch_attribute()?.ok_or(Skip::NotASwitch.into())
}

fn performance_agent(node: &Node, port: PortNumber) -> Reading<&AgentAttribute> {
    let lid_port = node.port(node.lid_port(port)).ok_or(Gap::NOT_IN_FILE)?;
    lid_port.performance_agent.get().map_err(|gap| lid_port.attribute().err().unwrap_or(gap))
}

/// The attribute as the snapshot has it, or [`Gap::NOT_REQUESTED`] if snapshots do not keep it.
fn saved(entry: &Entry, node: &Node, number: PortNumber) -> Reading<Vec<u8>> {
    let port = || node.port(number).ok_or(Gap::NOT_REQUESTED);
    Ok(match (entry.class, entry.id) {
        (Class::SUBNET, AttributeId::NODE_DESCRIPTION) => {
            NodeDescription::new(node.description.as_ref().map_err(|&gap| gap)?).as_bytes().into()
        }
        (Class::SUBNET, AttributeId::NODE_INFO) => match entry.technology {
            Technology::InfiniBand => node.info?.as_bytes().into(),
            Technology::OmniPath => omni_path::NodeInfo::from(node.info?).as_bytes().into(),
        },
        (Class::SUBNET, AttributeId::SWITCH_INFO) => switch_info(node)?.bytes().into(),
        (Class::SUBNET, AttributeId::PORT_INFO) => match port()?.attribute()? {
            PerFabric::InfiniBand(info) => info.as_bytes().into(),
            PerFabric::OmniPath(info) => info.as_bytes().into(),
        },
        (Class::SUBNET, AttributeId::VENDOR_PORT_INFO) => {
            port()?.vendor_info.get().or(Err(Gap::NOT_REQUESTED))?.as_bytes().into()
        }
        (Class::SUBNET, AttributeId::SM_INFO) => port()?.subnet_manager.get()?.bytes().into(),
        (Class::PERFORMANCE, AttributeId::CLASS_PORT_INFO) => {
            performance_agent(node, number)?.bytes().into()
        }
        _ => return Err(Gap::NOT_REQUESTED),
    })
}

/// The blocks of the multicast table as far as `extent`, or with no extent of the unicast table.
fn forwarding_blocks(extent: Option<Extent>, node: &Node, blank: &Answer) -> Reading<Vec<Answer>> {
    let answer = |modifier, first: u32, last: u32| Answer {
        modifier,
        entries: (first, (last - first) as usize + 1),
        ..blank.clone()
    };
    let of_block = |(block, first): (Block, Lid), last: &Lid| {
        answer(block.modifier(), first.0.into(), last.0.into())
    };
    Ok(match (switch_info(node)?, extent) {
        (PerFabric::InfiniBand(info), None) => {
            let plan = decided(unicast::plan(&info, Lid::ALL))?;
            plan.blocks().map(|block| of_block(block, plan.lids().end())).collect()
        }
        (PerFabric::InfiniBand(info), Some(extent)) => {
            let plan = decided(multicast::plan(&info, node.port_count, extent, Lid::ALL))?;
            plan.blocks().map(|block| of_block(block, plan.lids().end())).collect()
        }
        (info @ PerFabric::OmniPath(_), _) => {
            let lids = info.table_lids(extent, &AnyLid::ALL)?;
            let runs = omni_path_blocks(&lids, extent.map(|_| node.port_count)).into_iter();
            runs.map(|run| answer(run.modifier(), run.lids().start, lids.end().0)).collect()
        }
    })
}

fn table_blocks(table: Table, node: &Node, blank: &Answer) -> Reading<Vec<Answer>> {
    let (port, switch) = (blank.port.unwrap_or_default(), node.switch_info()?);
    // Only the arbitration table's size is in a cabled port's own PortInfo.
    let holder = if table == Table::VlArbitration { port } else { node.lid_port(port) };
    let (node_info, capabilities, info) =
        (node.info?, node.capabilities(port)?, node.port_info(holder)?);
    let owner = Owner::new(&node_info, switch.as_ref(), capabilities, port, &info);
    let mut first = 0;
    let blocks = decided(tables::plan(table, &owner))?.blocks().map(|(block, count)| {
        let entries = (first, count);
        first += if matches!(table, Table::Guids | Table::PKeys) { count as u32 } else { 0 };
        Answer { modifier: block.modifier(), entries, ..blank.clone() }
    });
    Ok(blocks.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;

    #[test]
    fn each_gate_of_an_attribute_that_can_be_asked_for_is_planned() {
        let node = Node::new(Guid(1), Kind::Switch, 2, Gap::NOT_IN_FILE);
        let blank = AttributeRef::new(Class::SUBNET, AttributeId(0xFF00))
            .plan(&node, Selection::FABRIC, 0)
            .remove(0);
        for entry in askable() {
            let gap = requests(entry, &node, &blank).err();
            assert_ne!(gap, Some(Reason::Unknown.into()), "{}", entry.name);
        }
    }

    #[test]
    fn an_attribute_is_planned_once_for_each_owner() {
        let node = Node::new(Guid(1), Kind::Switch, 2, Gap::NOT_IN_FILE);
        let ports = |name: &str| -> Vec<Option<u8>> {
            let answers = name.parse::<AttributeRef>().unwrap().plan(&node, Selection::FABRIC, 7);
            answers.iter().map(|answer| answer.port.map(|port| port.0)).collect()
        };
        assert_eq!(ports("nodedesc"), [None]);
        assert_eq!(ports("SMInfo"), [Some(0)]);
        assert_eq!(ports("port-info"), [Some(0), Some(1), Some(2)]);
        assert_eq!(ports("0xff00"), [None]);
    }
}
