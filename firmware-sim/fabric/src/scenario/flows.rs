//! Turning an entry of `flows` into pairs of adapters.

use std::iter;

use madcap_names::{AdapterName, device_key, host_list, spellings};
use madcap_topology::Topology;
use rustc_hash::FxHashMap;

use super::document::FlowPattern;
use super::{first_port, names};
use crate::flows::Flow;

/// The most flows of one scenario. All are traced again after each change.
const MAX_FLOWS: usize = 1_000_000;

/// Those of a host's adapters that a name stands for.
pub struct Host {
    name: String,
    adapters: Vec<Adapter>,
}

struct Adapter {
    node: usize,
    /// The same on each host for the same device name.
    rail: String,
}

/// The hosts that `pattern` names: in the order of a host list, and otherwise by name.
pub fn hosts(topology: &Topology, pattern: &str) -> Result<Vec<Host>, String> {
    let list = host_list::expand(&pattern.to_lowercase()).unwrap_or_default();
    let places: FxHashMap<String, usize> = list.into_iter().zip(0..).collect();
    let mut nodes = names::nodes(topology, pattern)?;
    nodes.retain(|&node| !topology.nodes()[node].is_switch());
    if nodes.is_empty() {
        return Err(format!("{pattern:?} names only switches, and flows run between hosts"));
    }
    nodes.sort_by_cached_key(|&node| {
        let description = &topology.nodes()[node].description;
        let place = spellings(description).filter_map(|name| places.get(&name)).min();
        (place.copied().unwrap_or(usize::MAX), natural_order(description))
    });
    let (mut hosts, mut known) = (Vec::new(), FxHashMap::default());
    for node in nodes {
        // An adapter that no host has named is a host of its own.
        let (name, rail) = match AdapterName::of(&topology.nodes()[node].description) {
            Some(name) => (name.host.to_lowercase(), device_key(name.device)),
            None => (format!("node {node}"), String::new()),
        };
        let index = *known.entry(name.clone()).or_insert_with(|| {
            hosts.push(Host { name, adapters: Vec::new() });
            hosts.len() - 1
        });
        hosts[index].adapters.push(Adapter { node, rail });
    }
    Ok(hosts)
}

/// A key that puts `host-9` before `host-10`.
fn natural_order(name: &[u8]) -> Vec<(usize, Vec<u8>)> {
    let runs = name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect()
}

/// Adds the flows of one entry to `flows`.
pub fn add(
    flows: &mut Vec<Flow>,
    topology: &Topology,
    [senders, receivers]: [&[Host]; 2],
    pattern: FlowPattern,
    load: f64,
) -> Result<(), String> {
    if pattern != FlowPattern::AllToAll && senders.len() != receivers.len() {
        return Err(format!(
            "this pattern needs as many receivers as senders, but `from` has {} and `to` has {}",
            senders.len(),
            receivers.len()
        ));
    }
    let before = flows.len();
    for (index, sender) in senders.iter().enumerate() {
        let partners = match pattern {
            FlowPattern::AllToAll => receivers,
            FlowPattern::Ring => &receivers[(index + 1) % receivers.len()..][..1],
            FlowPattern::Pairs => &receivers[index..][..1],
        };
        let mut pairs = Vec::from_iter(partners.iter().flat_map(|it| adapter_pairs(sender, it)));
        if flows.len() + pairs.len() > MAX_FLOWS {
            return Err(format!(
                "a scenario has at most {MAX_FLOWS} flows, one for each pair of adapters; \
                 name fewer hosts, or give pattern = \"ring\""
            ));
        }
        pairs.sort_unstable();
        for of_adapter in pairs.chunk_by(|a, b| a.0 == b.0) {
            flows.extend(of_adapter.iter().map(|&(from, to)| Flow {
                from: first_port(topology, from),
                to: first_port(topology, to),
                load: load / of_adapter.len() as f64,
            }));
        }
    }
    if flows.len() == before {
        return Err("this gives no flow, since a host does not send to itself".into());
    }
    Ok(())
}

/// Adapters on the same rail. If the hosts share none, all adapters of both, paired in turn.
fn adapter_pairs(sender: &Host, receiver: &Host) -> Vec<(usize, usize)> {
    let (ours, theirs) = (&sender.adapters, &receiver.adapters);
    let overlaps = || ours.iter().any(|from| theirs.iter().any(|to| from.node == to.node));
    if sender.name == receiver.name && overlaps() {
        return Vec::new();
    }
    let on_rail =
        |from: &Adapter| Some((from.node, theirs.iter().find(|to| to.rail == from.rail)?.node));
    let pairs = Vec::from_iter(ours.iter().filter_map(on_rail));
    if !pairs.is_empty() {
        return pairs;
    }
    let in_turn = iter::zip(ours.iter().cycle(), theirs.iter().cycle());
    in_turn.take(ours.len().max(theirs.len())).map(|(from, to)| (from.node, to.node)).collect()
}
