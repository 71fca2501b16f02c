//! The switches and their Active links, ranked for up*/down* routing.
//!
//! Switches are numbered in breadth-first order from a root, and a link leads "up" to the lower
//! number. A route that never goes up after going down cannot loop, and no set of such routes
//! can deadlock. The root is a leaf, because every shortest path of a fat tree is then allowed.

use std::cmp::Reverse;

use madcap_core::wire::{PortNumber, PortState};
use madcap_topology::End;

use crate::hardware::Hardware;

pub struct Graph {
    pub switches: Vec<Vertex>,
    /// For each node, its index in `switches`.
    pub vertex_of: Vec<Option<usize>>,
}

pub struct Vertex {
    pub node: usize,
    pub up: Vec<Edge>,
    pub down: Vec<Edge>,
    /// Each port with an adapter or router, and that node's port.
    pub hosts: Vec<(PortNumber, End)>,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub port: PortNumber,
    pub to: u32,
}

impl Graph {
    pub fn new(devices: &[&mut Hardware]) -> Self {
        let links = |node: usize| {
            let ports = devices[node].ports.iter().zip(0..=u8::MAX);
            let active = ports.filter(|(port, _)| port.info.state() == PortState::ACTIVE);
            active.filter_map(|(port, number)| Some((PortNumber(number), port.peer?)))
        };
        let hosts = |node| links(node).filter(|(_, peer)| !devices[peer.node].is_switch());

        let mut roots: Vec<usize> =
            (0..devices.len()).filter(|&node| devices[node].is_switch()).collect();
        roots.sort_by_cached_key(|&node| Reverse(hosts(node).count()));
        let mut vertex_of = vec![None; devices.len()];
        let mut order = Vec::with_capacity(roots.len());
        // Each island of switches gets a root of its own.
        for root in roots {
            let mut next = order.len();
            let mut found = vec![root];
            loop {
                for node in found.drain(..) {
                    if devices[node].is_switch() && vertex_of[node].is_none() {
                        vertex_of[node] = Some(order.len());
                        order.push(node);
                    }
                }
                let Some(&node) = order.get(next) else { break };
                found.extend(links(node).map(|(_, peer)| peer.node));
                next += 1;
            }
        }

        let vertex = |(index, &node): (usize, &usize)| {
            let edges = links(node).filter_map(|(port, peer)| {
                Some(Edge { port, to: vertex_of[peer.node].filter(|&to| to != index)? as u32 })
            });
            let (up, down) = edges.partition(|edge| (edge.to as usize) < index);
            Vertex { node, up, down, hosts: hosts(node).collect() }
        };
        Self { switches: order.iter().enumerate().map(vertex).collect(), vertex_of }
    }
}
