//! Rail-optimised NDR clusters of 64-port switches.
//!
//! Each host has eight adapters. A unit of 32 hosts has eight leaves, one for each rail: the first
//! adapters of all its hosts share a leaf, as do the second, and so on.

use madcap_core::policy::{Rate, Speed, Width};
use madcap_core::wire::{Guid, Lid, NodeType, PortNumber};

use crate::{End, Node, Topology};

const RAILS: usize = 8;
const HALF: usize = 32;
const RATE: Rate = Rate { width: Width::X4, speed: Speed::Ndr };
const MELLANOX: u32 = 0x2C9;
const QUANTUM_2: u16 = 0xD2F2;
const CONNECTX_7: u16 = 0x1021;
/// Locally administered, so that no real device has one of these GUIDs.
const FIRST_GUID: u64 = 0x0200_0008_0000_0010;

/// The most hosts that leave a unicast LID for every switch too.
const MAX_HOSTS: usize = 5632;

/// A pod cannot have this many hosts.
#[derive(Debug, thiserror::Error)]
#[error("a pod has 1 to {MAX_HOSTS} hosts: more would need over {} LIDs", Lid::LAST_UNICAST)]
#[non_exhaustive]
pub struct PodError;

/// A cluster with two tiers up to 256 hosts, and three beyond.
///
/// The adapters come first, as `gpu001 mlx5_0` and so on. The leaves are `leaf-su1-r1` and so on, by
/// unit and rail, and above them are `spine` and `core`.
pub fn pod(hosts: usize) -> Result<Topology, PodError> {
    if !(1..=MAX_HOSTS).contains(&hosts) {
        return Err(PodError);
    }
    let mut pod = Pod(Vec::new());
    let digits = hosts.to_string().len().max(3);
    for (host, rail) in (0..hosts * RAILS).map(|index| (index / RAILS + 1, index % RAILS)) {
        pod.add(NodeType::ADAPTER, format!("gpu{host:0digits$} mlx5_{rail}"));
    }
    let name = |leaf: usize| format!("leaf-su{}-r{}", leaf / RAILS + 1, leaf % RAILS + 1);
    let leaves =
        Vec::from_iter((0..hosts.div_ceil(HALF) * RAILS).map(|leaf| pod.add_switch(&name(leaf))));
    for (adapter, host) in (0..hosts * RAILS).map(|index| (index, index / RAILS)) {
        pod.connect((adapter, 0), (leaves[host / HALF * RAILS + adapter % RAILS], host % HALF));
    }
    // A power of two lets each switch below have the same number of links to each above.
    let top_size = |below: usize| below.next_power_of_two() / 2;
    if leaves.len() <= 2 * HALF {
        pod.join(&leaves, "spine", 0, top_size(leaves.len()));
    } else {
        let groups = leaves.chunks(HALF).zip(0..);
        let spines = Vec::from_iter(
            groups.map(|(leaves, group)| pod.join(leaves, "spine", group * HALF, HALF)),
        );
        let size = top_size(spines.len());
        for plane in 0..HALF {
            pod.join(
                &Vec::from_iter(spines.iter().map(|group| group[plane])),
                "core",
                plane * size,
                size,
            );
        }
    }
    Ok(Topology::of_nodes(pod.0))
}

struct Pod(Vec<Node>);

impl Pod {
    /// Puts `count` switches above those `below`, numbered from after `before`. Returns them.
    fn join(&mut self, below: &[usize], tier: &str, before: usize, count: usize) -> Vec<usize> {
        let above = Vec::from_iter(
            (1..=count).map(|it| self.add_switch(&format!("{tier}-{}", before + it))),
        );
        let each = HALF / count;
        for (index, &switch) in below.iter().enumerate() {
            for uplink in 0..HALF {
                self.connect(
                    (switch, HALF + uplink),
                    (above[uplink / each], index * each + uplink % each),
                );
            }
        }
        above
    }

    fn add_switch(&mut self, name: &str) -> usize {
        self.add(NodeType::SWITCH, format!("MF0;{name}:MQM9700/U1"))
    }

    fn add(&mut self, node_type: NodeType, name: String) -> usize {
        let (guid, is_switch) =
            (Guid(FIRST_GUID + 0x10 * self.0.len() as u64), node_type == NodeType::SWITCH);
        let mut node = Node::new(node_type, guid, name.into(), if is_switch { 65 } else { 1 });
        (node.system_guid, node.vendor_id) = (Some(guid), Some(MELLANOX));
        node.device_id = Some(if is_switch { QUANTUM_2 } else { CONNECTX_7 });
        node.enhanced_port0 = is_switch.then_some(true);
        node.port_entry(PortNumber((!is_switch).into())).guid = Some(guid);
        self.0.push(node);
        self.0.len() - 1
    }

    /// Each end is a node and a port counted from 0.
    fn connect(&mut self, a: (usize, usize), b: (usize, usize)) {
        let [a, b] = [a, b].map(|(node, port)| End { node, port: PortNumber(port as u8 + 1) });
        for (end, peer) in [(a, b), (b, a)] {
            let port = self.0[end.node].port_entry(end.port);
            (port.peer, port.rate) = (Some(peer), Some(RATE));
        }
    }
}
