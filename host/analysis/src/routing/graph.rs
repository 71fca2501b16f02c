//! The switches as numbers, so that following millions of routes takes no lookups.

use std::collections::VecDeque;
use std::mem;

use madcap_core::wire::{Guid, PortNumber};
use madcap_model::{Kind, Node, PortId, Reason, Snapshot, Switch, Tiers};
use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graphmap::{DiGraphMap, NodeTrait};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// Where a packet gets by leaving a port.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NextHop {
    /// To the port that it is of, on another switch or the same.
    Switch(Channel),
    /// To an adapter or router, or to the switch's own port 0.
    End(PortId),
    /// The port has no Active link.
    Nowhere,
    Unknown,
}

/// One port of a switch, as the way out that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Channel {
    pub switch: u32,
    pub port: PortNumber,
}

pub struct Vertex<'a> {
    pub node: &'a Node,
    pub tables: &'a Switch,
    pub tier: usize,
    /// Only its cables suggest that it is a leaf, so a routing engine may put it at the top.
    is_empty_leaf: bool,
    /// By port number.
    pub exits: Vec<NextHop>,
}

pub struct Graph<'a> {
    pub switches: Vec<Vertex<'a>>,
    indices: FxHashMap<Guid, u32>,
}

impl<'a> Graph<'a> {
    pub fn of(snapshot: &'a Snapshot, tiers: &Tiers) -> Self {
        let switches =
            || snapshot.nodes().iter().filter_map(|node| Some((node, node.switch.as_deref()?)));
        let indices: FxHashMap<Guid, u32> = switches().map(|it| it.0.guid).zip(0..).collect();
        let exit = |node: &Node, number| match node.port(number).map(|port| (port, port.peer)) {
            _ if number == PortNumber::MANAGEMENT => NextHop::End(node.id(number)),
            Some((port, Ok(peer))) if snapshot.active_link(node, port).is_some() => {
                indices.get(&peer.guid).map_or(NextHop::End(peer), |&switch| {
                    NextHop::Switch(Channel { switch, port: peer.port })
                })
            }
            Some((_, Err(gap))) if gap.is_failure() || gap == Reason::NoRecord.into() => {
                NextHop::Unknown
            }
            _ => NextHop::Nowhere,
        };
        let vertex = |(node, tables): (&'a Node, _)| Vertex {
            node,
            tables,
            tier: tiers.get(node.guid),
            is_empty_leaf: tiers.get(node.guid) == 0
                && snapshot.neighbours(node, Kind::Adapter).next().is_none(),
            exits: (0..=node.port_count).map(|port| exit(node, PortNumber(port))).collect(),
        };
        Self { switches: switches().map(vertex).collect(), indices }
    }

    pub fn index(&self, guid: Guid) -> Option<u32> {
        self.indices.get(&guid).copied()
    }

    pub fn vertex(&self, switch: u32) -> &Vertex<'a> {
        &self.switches[switch as usize]
    }

    pub fn exit(&self, channel: Channel) -> NextHop {
        self.vertex(channel.switch)
            .exits
            .get(usize::from(channel.port.0))
            .copied()
            .unwrap_or(NextHop::Nowhere)
    }

    pub fn id(&self, channel: Channel) -> PortId {
        self.vertex(channel.switch).node.id(channel.port)
    }

    /// The fewest links from each switch to any of `targets`.
    pub fn distances(&self, targets: &[u32]) -> Vec<u32> {
        let mut distances = vec![u32::MAX; self.switches.len()];
        targets.iter().for_each(|&target| distances[target as usize] = 0);
        let mut queue = VecDeque::from_iter(targets.iter().copied());
        while let Some(switch) = queue.pop_front() {
            for exit in &self.vertex(switch).exits {
                if let NextHop::Switch(next) = exit
                    && distances[next.switch as usize] == u32::MAX
                {
                    distances[next.switch as usize] = distances[switch as usize] + 1;
                    queue.push_back(next.switch);
                }
            }
        }
        distances
    }

    /// Whether each switch surely has a way to any of `targets` that never goes up after going down.
    pub fn reach_up_then_down(&self, targets: &[u32]) -> Vec<bool> {
        let mut is_reached = vec![false; self.switches.len()];
        targets.iter().for_each(|&target| is_reached[target as usize] = true);
        let mut reached = targets.to_vec();
        reached.retain(|&target| !self.vertex(target).is_empty_leaf);
        // Such a way, walked from its end, also goes up and then down.
        for may_go in [usize::le, usize::ge] {
            let mut index = 0;
            while let Some(vertex) = reached.get(index).map(|&switch| self.vertex(switch)) {
                for exit in &vertex.exits {
                    if let NextHop::Switch(next) = exit
                        && may_go(&vertex.tier, &self.vertex(next.switch).tier)
                        && !self.vertex(next.switch).is_empty_leaf
                        && !mem::replace(&mut is_reached[next.switch as usize], true)
                    {
                        reached.push(next.switch);
                    }
                }
                index += 1;
            }
        }
        is_reached
    }
}

/// An edge says that packets go from one channel straight on to the other.
pub type Turns<Why, Node = Channel> = DiGraphMap<Node, Why, FxBuildHasher>;

/// One cycle from each set of channels that lead to each other.
pub fn cycles<Why, Node: NodeTrait>(turns: &Turns<Why, Node>) -> Vec<Vec<Node>> {
    let cycle = |members: Vec<Node>| {
        let members: FxHashSet<Node> = members.into_iter().collect();
        let last = *members.iter().min()?;
        let first = turns.neighbors(last).filter(|next| members.contains(next)).min()?;
        let (_, mut path) = astar(turns, first, |channel| channel == last, |_| 1, |_| 0)?;
        path.rotate_right(1);
        Some(path)
    };
    let is_cycle =
        |members: &Vec<Node>| members.len() > 1 || turns.contains_edge(members[0], members[0]);
    let mut cycles: Vec<_> =
        kosaraju_scc(turns).into_iter().filter(is_cycle).filter_map(cycle).collect();
    cycles.sort_by(|a, b| a.len().cmp(&b.len()).then_with(|| a.cmp(b)));
    cycles
}
