//! Filling the multicast forwarding tables, with one spanning tree for each group.

use madcap_core::wire::{Block, CapabilityMask, Lid, MulticastBlock, PortNumber};
use madcap_topology::End;

use super::graph::Graph;
use crate::hardware::Hardware;

const LIDS_PER_BLOCK: u16 = MulticastBlock::LEN as u16;

pub fn route(graph: &Graph, groups: &[(Lid, Vec<End>)], devices: &mut [&mut Hardware]) {
    for device in devices.iter_mut() {
        device.blocks.retain(|block, _| !matches!(block, Block::Multicast { .. }));
    }
    for (lid, members) in groups {
        for (vertex, ports) in tree(graph, devices, members).into_iter().enumerate() {
            if !ports.is_empty() {
                devices[graph.switches[vertex].node].set_route(*lid, &ports);
            }
        }
    }
    // Like OpenSM: the end of the last block in use, or "empty".
    let top = groups.iter().map(|group| Lid(group.0.0 | (LIDS_PER_BLOCK - 1))).max();
    for switch in &graph.switches {
        let hardware = &mut *devices[switch.node];
        let mask = hardware.port(PortNumber::MANAGEMENT).info.capability_mask();
        if mask.contains(CapabilityMask::MULTICAST_FDB_TOP) {
            hardware.switch_info.set_multicast_fdb_top(top.unwrap_or(Lid::LAST_UNICAST));
        }
    }
}

/// For each switch, its ports in the smallest part of the spanning tree that joins `members`.
fn tree(graph: &Graph, devices: &[&mut Hardware], members: &[End]) -> Vec<Vec<PortNumber>> {
    let peer = |end: End| devices[end.node].port(end.port).peer;
    let mut ports = vec![Vec::new(); graph.switches.len()];
    for &member in members {
        let entry = if devices[member.node].is_switch() { Some(member) } else { peer(member) };
        if let Some((end, vertex)) = entry.and_then(|end| Some((end, graph.vertex_of[end.node]?))) {
            ports[vertex].push(end.port);
        }
    }
    // Children come after their parents, so counts are whole by the time that they are passed up.
    let mut members_below: Vec<usize> = ports.iter().map(Vec::len).collect();
    let total: usize = members_below.iter().sum();
    for (vertex, switch) in graph.switches.iter().enumerate().rev() {
        let Some(edge) = switch.up.first().filter(|_| (1..total).contains(&members_below[vertex]))
        else {
            continue;
        };
        ports[vertex].push(edge.port);
        ports[edge.to as usize]
            .extend(peer(End { node: switch.node, port: edge.port }).map(|end| end.port));
        members_below[edge.to as usize] += members_below[vertex];
    }
    ports
}
