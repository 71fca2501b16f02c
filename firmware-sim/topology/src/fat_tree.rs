//! Non-blocking fat trees of 36-port switches.
//!
//! A block is a subtree whose top switches each have 18 free uplinks. A leaf with its hosts is the
//! smallest block. Up to 18 blocks make a larger one, and the top tier joins up to 36.

use madcap_core::policy::{Rate, Speed, Width};
use madcap_core::wire::{Guid, Lid, NodeType, PortNumber};

use crate::{End, Node, Topology};

const PORTS: usize = 36;
const HALF: usize = PORTS / 2;
const RATE: Rate = Rate { width: Width::X4, speed: Speed::Edr };
const MELLANOX: u32 = 0x2C9;
const SWITCH_IB_2: u16 = 0xCF08;
const CONNECTX_5: u16 = 0x1017;
/// Locally administered, so that no real device has one of these GUIDs.
const FIRST_HOST_GUID: u64 = 0x0200_0001_0000_0000;
const FIRST_SWITCH_GUID: u64 = 0x0200_0002_0000_0000;

/// The most hosts that leave a unicast LID for every switch too.
const MAX_HOSTS: usize = 40_824;

/// A fat tree cannot have this many hosts.
#[derive(Debug, thiserror::Error)]
#[error("a fat tree has 1 to {MAX_HOSTS} hosts: more would need over {} LIDs", Lid::LAST_UNICAST)]
#[non_exhaustive]
pub struct FatTreeError;

/// A tree with two tiers up to 648 hosts, three up to 11,664, and four beyond.
///
/// The hosts come first, as `host-1` and so on. The tiers are `leaf`, `spine`, `core` and `super`.
pub fn fat_tree(hosts: usize) -> Result<Topology, FatTreeError> {
    if !(1..=MAX_HOSTS).contains(&hosts) {
        return Err(FatTreeError);
    }
    let mut tree = Tree { topology: Topology::empty(), tier: 0, in_tier: 0 };
    let hosts: Vec<usize> = (0..hosts).map(|_| tree.add_host()).collect();

    tree.next_tier();
    let mut blocks: Vec<Vec<usize>> = Vec::new();
    for hosts in hosts.chunks(HALF) {
        let leaf = tree.add_switch();
        for (index, &host) in hosts.iter().enumerate() {
            tree.connect((host, 0), (leaf, index));
        }
        blocks.push(vec![leaf]);
    }
    while blocks.len() > PORTS {
        tree.next_tier();
        blocks = blocks.chunks(HALF).map(|blocks| tree.join(blocks, HALF)).collect();
    }
    // With no uplinks to keep free, the top tier needs half as many switches as there are blocks.
    tree.next_tier();
    tree.join(&blocks, blocks.len().div_ceil(2));
    Ok(tree.topology)
}

struct Tree {
    topology: Topology,
    tier: usize,
    in_tier: usize,
}

impl Tree {
    fn next_tier(&mut self) {
        self.tier += 1;
        self.in_tier = 0;
    }

    /// Puts `per_plane` new switches above the first top switch of each block, as many above the
    /// second, and so on. Returns them.
    fn join(&mut self, blocks: &[Vec<usize>], per_plane: usize) -> Vec<usize> {
        let mut tops = Vec::new();
        for plane in 0..blocks[0].len() {
            let above: Vec<usize> = (0..per_plane).map(|_| self.add_switch()).collect();
            for cable in 0..blocks.len() * HALF {
                let below = (blocks[cable / HALF][plane], HALF + cable % HALF);
                self.connect(below, (above[cable % per_plane], cable / per_plane));
            }
            tops.extend(above);
        }
        tops
    }

    fn add_host(&mut self) -> usize {
        let guid = Guid(FIRST_HOST_GUID + 0x10 * (self.in_tier as u64 + 1));
        let index = self.add(NodeType::ADAPTER, guid, CONNECTX_5, 1);
        self.topology.nodes[index].port_entry(PortNumber(1)).guid = Some(Guid(guid.0 + 1));
        index
    }

    fn add_switch(&mut self) -> usize {
        let guid = Guid(FIRST_SWITCH_GUID + ((self.tier as u64) << 16) + self.in_tier as u64 + 1);
        let index = self.add(NodeType::SWITCH, guid, SWITCH_IB_2, PORTS as u8);
        let switch = &mut self.topology.nodes[index];
        switch.enhanced_port0 = Some(true);
        switch.port_entry(PortNumber::MANAGEMENT).guid = Some(guid);
        index
    }

    fn add(&mut self, node_type: NodeType, guid: Guid, device_id: u16, ports: u8) -> usize {
        self.in_tier += 1;
        let tier = ["host", "leaf", "spine", "core", "super"][self.tier];
        let mut node = Node::new(node_type, guid, format!("{tier}-{}", self.in_tier).into(), ports);
        node.system_guid = Some(guid);
        node.vendor_id = Some(MELLANOX);
        node.device_id = Some(device_id);
        self.topology.nodes.push(node);
        self.topology.nodes.len() - 1
    }

    /// Each end is a node and a port counted from 0.
    fn connect(&mut self, a: (usize, usize), b: (usize, usize)) {
        let [a, b] = [a, b].map(|(node, port)| End { node, port: PortNumber(port as u8 + 1) });
        for (end, peer) in [(a, b), (b, a)] {
            let port = self.topology.nodes[end.node].port_entry(end.port);
            port.peer = Some(peer);
            port.rate = Some(RATE);
        }
    }
}
