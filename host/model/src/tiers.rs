//! How far above the hosts each switch stands.

use std::collections::VecDeque;

use madcap_core::wire::Guid;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Kind, Node, Snapshot};

/// Leaves are tier 0, and every other switch is one above its lowest neighbour.
pub struct Tiers(FxHashMap<Guid, usize>);

impl Snapshot {
    /// The nodes of this kind that are cabled to `node`, once for each cable.
    pub fn neighbours<'a>(&'a self, node: &'a Node, kind: Kind) -> impl Iterator<Item = &'a Node> {
        let peers = node.ports.iter().filter_map(|port| self.find(port.peer.ok()?.guid));
        peers.filter(move |peer| peer.kind == kind)
    }
}

impl Tiers {
    pub fn of<'a>(snapshot: &'a Snapshot) -> Self {
        let switches = || snapshot.nodes().iter().filter(|node| node.is_switch());
        let hosts: FxHashMap<Guid, usize> = switches()
            .map(|node| (node.guid, snapshot.neighbours(node, Kind::Adapter).count()))
            .collect();
        let around =
            |node| FxHashSet::from_iter(snapshot.neighbours(node, Kind::Switch).map(|it| it.guid));
        // A spine may have a host or two, but then most of its neighbours have far more.
        let is_leaf = |&node: &&'a Node| {
            let around = around(node);
            let busier = around.iter().filter(|guid| hosts[guid] > 2 * hosts[&node.guid]).count();
            // Leaves may be small too. Then none of them has a neighbour as busy as itself.
            let with_hosts = Vec::from_iter(around.iter().filter(|guid| hosts[guid] > 0));
            let is_peak = |guid: &&Guid| {
                snapshot
                    .neighbours(snapshot.node(**guid), Kind::Switch)
                    .all(|it| hosts[&it.guid] < hosts[guid])
            };
            let is_between_peaks = with_hosts.len() >= 2 && with_hosts.iter().all(is_peak);
            hosts[&node.guid] > 0 && (busier < 2 || 2 * busier <= around.len()) && !is_between_peaks
        };
        let mut queue: VecDeque<(&Node, usize)> =
            switches().filter(is_leaf).map(|leaf| (leaf, 0)).collect();
        let mut tiers: FxHashMap<Guid, usize> = queue.iter().map(|it| (it.0.guid, 0)).collect();
        while let Some((node, tier)) = queue.pop_front() {
            for above in snapshot.neighbours(node, Kind::Switch) {
                tiers.entry(above.guid).or_insert_with(|| {
                    queue.push_back((above, tier + 1));
                    tier + 1
                });
            }
        }
        // A leaf that has no hosts yet would seem to stand above its spines. It is cabled as a leaf is.
        let is_empty_leaf = |&node: &&'a Node| {
            let own = around(node);
            let siblings = snapshot
                .neighbours(node, Kind::Switch)
                .take(1)
                .flat_map(|spine| snapshot.neighbours(spine, Kind::Switch));
            siblings
                .filter(|it| tiers.get(&it.guid) == Some(&0))
                .any(|leaf| own.is_subset(&around(leaf)))
        };
        let empty_leaves: Vec<&Node> =
            switches().filter(|it| tiers.get(&it.guid) == Some(&2)).filter(is_empty_leaf).collect();
        tiers.extend(empty_leaves.iter().map(|leaf| (leaf.guid, 0)));
        // The same goes for the spines of a pod without hosts, and its leaves are then below them.
        let at_tier = |node, tier| {
            Vec::from_iter(around(node).into_iter().filter(|it| tiers.get(it) == Some(&tier)))
        };
        let is_empty_spine = |&node: &&'a Node| {
            let cores = at_tier(node, 2);
            let is_cabled_alike =
                |spine: Guid| cores.iter().all(|core| around(snapshot.node(spine)).contains(core));
            cores.len() >= 2 && at_tier(snapshot.node(cores[0]), 1).into_iter().any(is_cabled_alike)
        };
        let empty_spines =
            switches().filter(|it| tiers.get(&it.guid) == Some(&3)).filter(is_empty_spine);
        let folded = Vec::from_iter(empty_spines.flat_map(|spine| {
            at_tier(spine, 4).into_iter().map(|it| (it, 0)).chain([(spine.guid, 1)])
        }));
        tiers.extend(folded);
        Self(tiers)
    }

    /// `None` for a node that is no switch.
    pub fn of_node(&self, node: &Node) -> Option<usize> {
        node.is_switch().then(|| self.get(node.guid))
    }

    pub fn name(tier: Option<usize>) -> String {
        match tier {
            None => "host".into(),
            Some(0) => "leaf".into(),
            Some(1) => "spine".into(),
            Some(2) => "core".into(),
            Some(tier) => format!("tier {}", tier + 1),
        }
    }

    /// A switch from which no host can be reached counts as a leaf.
    pub fn get(&self, switch: Guid) -> usize {
        self.0.get(&switch).copied().unwrap_or(0)
    }
}
