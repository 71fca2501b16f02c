//! Filling the linear forwarding tables with up*/down* routes.

use std::mem;

use madcap_core::wire::{Lid, PortNumber};
use madcap_topology::End;
use rustc_hash::FxHashMap;

use super::graph::{Edge, Graph};
use crate::Scenario;
use crate::hardware::Hardware;
use crate::model::Quirk;

const UNREACHABLE: u16 = u16::MAX;

/// A LID, and the port that its last switch delivers it by.
struct Destination {
    lid: usize,
    port: PortNumber,
    /// Consecutive among the hosts, to spread them over equal paths.
    ordinal: u32,
    /// Whether it is one of several planes of an adapter, which all have this LID.
    is_plane: bool,
}

pub fn route(scenario: &Scenario, graph: &Graph, top: Lid, devices: &mut [&mut Hardware]) {
    let count = graph.switches.len();
    let mut tables = vec![vec![PortNumber::NO_ROUTE.0; usize::from(top.0) + 1]; count];
    let strides = strides(graph);
    let (mut descent, mut distance) = (vec![0; count], vec![0; count]);
    let mut choices = Vec::new();
    let mut hosts_so_far = 0;
    // For the LID of an adapter with planes, by switch, the hops to the nearest plane so far.
    let mut nearest_plane: FxHashMap<(usize, usize), u16> = FxHashMap::default();
    let mut is_best_way = |switch, to: &Destination, hops: u16| {
        !to.is_plane || {
            let best = nearest_plane.entry((switch, to.lid)).or_insert(UNREACHABLE);
            mem::replace(best, hops.min(*best)) > hops
        }
    };

    for target in 0..count {
        let destinations = destinations(scenario, graph, devices, target, &mut hosts_so_far);
        for destination in destinations.iter().filter(|to| is_best_way(target, to, 0)) {
            tables[target][destination.lid] = destination.port.0;
        }
        descents(graph, target, &mut descent);
        for (index, switch) in graph.switches.iter().enumerate() {
            // A switch that can get there by going down must, since the packet may have come down.
            let (edges, remaining) = match descent[index] {
                UNREACHABLE => (&switch.up, &distance),
                _ => (&switch.down, &descent),
            };
            let nearest = nearest(edges, remaining, &mut choices);
            distance[index] = if index == target { 0 } else { nearest.saturating_add(1) };
            if index != target && nearest != UNREACHABLE {
                let hops = distance[index];
                for destination in destinations.iter().filter(|to| is_best_way(index, to, hops)) {
                    let choice = destination.ordinal / strides[index] % choices.len() as u32;
                    tables[index][destination.lid] = choices[choice as usize];
                }
            }
        }
    }
    for (switch, table) in graph.switches.iter().zip(tables) {
        let hardware = &mut *devices[switch.node];
        hardware.linear = table;
        let capacity_end = Lid(hardware.switch_info.linear_fdb_cap().saturating_sub(1));
        hardware.switch_info.set_linear_fdb_top(top.min(capacity_end));
    }
}

fn destinations(
    scenario: &Scenario,
    graph: &Graph,
    devices: &[&mut Hardware],
    target: usize,
    hosts_so_far: &mut u32,
) -> Vec<Destination> {
    let switch = &graph.switches[target];
    let itself = (PortNumber::MANAGEMENT, End { node: switch.node, port: PortNumber::MANAGEMENT });
    let mut destinations = Vec::new();
    for &(port, owner) in [itself].iter().chain(&switch.hosts) {
        let info = &devices[owner.node].port(owner.port).info;
        // A Set may have left a port with LIDs that run past the last.
        let room = usize::from(Lid::FIRST_MULTICAST.0 - info.lid().0);
        for offset in 0..room.min(1 << info.lmc()) {
            let is_host = port != PortNumber::MANAGEMENT;
            let ordinal = if is_host { *hosts_so_far } else { target as u32 };
            *hosts_so_far += u32::from(is_host);
            destinations.push(Destination {
                lid: usize::from(info.lid().0) + offset,
                port,
                ordinal,
                is_plane: scenario.has_quirk(owner.node, Quirk::Planes),
            });
        }
    }
    destinations
}

/// The hops from each switch to `target` by going down only.
fn descents(graph: &Graph, target: usize, hops: &mut [u16]) {
    hops.fill(UNREACHABLE);
    hops[target] = 0;
    for index in (0..=target).rev() {
        if hops[index] != UNREACHABLE {
            for edge in &graph.switches[index].up {
                hops[edge.to as usize] = hops[edge.to as usize].min(hops[index] + 1);
            }
        }
    }
}

/// The least distance that remains behind any of `edges`, and the ports that offer it.
fn nearest(edges: &[Edge], remaining: &[u16], ports: &mut Vec<u8>) -> u16 {
    let mut nearest = UNREACHABLE;
    ports.clear();
    for edge in edges {
        let distance = remaining[edge.to as usize];
        if distance < nearest {
            nearest = distance;
            ports.clear();
        }
        if distance == nearest {
            ports.push(edge.port.0);
        }
    }
    nearest
}

/// How many consecutive hosts each switch sends the same way.
///
/// A leaf with 18 uplinks sends every 18th host to the same spine, so that spine must divide by
/// 18 before it chooses, or they would all leave by one port.
fn strides(graph: &Graph) -> Vec<u32> {
    let mut strides = vec![0; graph.switches.len()];
    let most_hosts = graph.switches.iter().map(|switch| switch.hosts.len()).max().unwrap_or(0);
    // One stray host, such as an aggregation node, does not make a spine a leaf.
    let is_leaf = |index: &usize| graph.switches[*index].hosts.len() > usize::from(most_hosts > 1);
    let mut tier: Vec<(usize, u32)> =
        (0..strides.len()).filter(is_leaf).map(|leaf| (leaf, 1)).collect();
    while !tier.is_empty() {
        tier.retain(|&(index, stride)| {
            let is_new = strides[index] == 0;
            if is_new {
                strides[index] = stride;
            }
            is_new
        });
        let mut above = Vec::new();
        for &(index, stride) in &tier {
            let switch = &graph.switches[index];
            let edges = switch.up.iter().chain(&switch.down).map(|edge| edge.to as usize);
            let mut parents: Vec<usize> = edges.filter(|&other| strides[other] == 0).collect();
            parents.sort_unstable();
            parents.dedup();
            let stride = stride.saturating_mul(parents.len() as u32);
            above.extend(parents.into_iter().map(|parent| (parent, stride)));
        }
        tier = above;
    }
    strides.into_iter().map(|stride| stride.max(1)).collect()
}
