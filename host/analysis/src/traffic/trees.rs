//! Congestion trees.
//!
//! A port may send only while the next device has room. So a link that is asked for too much fills
//! its switch's buffers, the ports that feed that switch *wait*, and then those that feed theirs.
//! This is a *congestion tree*. Its *root* is busy and need not wait at all, so the ports with the
//! highest PortXmitWait are seldom the cause.

use std::cmp::Ordering;
use std::collections::VecDeque;

use madcap_core::wire::Guid;
use madcap_model::PortId;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Load;

/// A port's part in a congestion tree.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Root(Root),
    /// It waits because of this root.
    Behind(PortId),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Root {
    pub at: PortId,
    pub kind: RootKind,
    /// How many other ports wait because of it.
    pub behind: usize,
    /// The waiting of the whole tree.
    pub ticks_per_second: f64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RootKind {
    /// More is sent to its link than that can carry.
    Full,
    /// The host at the other end does not take all that it is sent.
    SlowReceiver,
    /// It waits for a switch of which no port that was read is congested.
    Unexplained,
}

/// A port that waits, or is full.
pub(super) struct Exit {
    pub at: PortId,
    pub far: PortId,
    pub load: Load,
    /// `Greater` if it leads up the tiers.
    pub slope: Ordering,
    pub to_switch: bool,
    pub is_degraded: bool,
}

impl Exit {
    /// Whether its packets may go on through `next`, a port of the switch that it leads to. They
    /// do not turn back, nor go up again once they have gone down.
    fn feeds(&self, next: &Self) -> bool {
        self.far != next.at && !(self.slope.is_lt() && next.slope.is_gt())
    }

    fn kind_as_root(&self) -> RootKind {
        match self.to_switch {
            _ if self.load.is_full() => RootKind::Full,
            true => RootKind::Unexplained,
            false => RootKind::SlowReceiver,
        }
    }

    fn wait(&self) -> f64 {
        self.load.wait_ticks_per_second.unwrap_or(0.0)
    }
}

pub(super) fn roles(exits: &[Exit]) -> FxHashMap<PortId, Role> {
    let (mut of_node, mut feeders) = <(ByNode<'_>, ByNode<'_>)>::default();
    for exit in exits {
        of_node.entry(exit.at.guid).or_default().push(exit);
        if exit.load.is_waiting() && exit.to_switch {
            feeders.entry(exit.far.guid).or_default().push(exit);
        }
    }
    let mut kinds: FxHashMap<PortId, RootKind> = FxHashMap::default();
    for exit in exits.iter().filter(|it| it.load.is_waiting()) {
        let next = of_node.get(&exit.far.guid).filter(|_| exit.to_switch).into_iter().flatten();
        let next = Vec::from_iter(next.filter(|next| exit.feeds(next)));
        // A link may well be full and hold up nothing, so it is blamed only for want of better.
        let is_explained = next.iter().any(|it| it.load.is_waiting() || it.is_degraded);
        let blamed =
            next.iter().filter(|it| !it.load.is_waiting() && (it.is_degraded || !is_explained));
        kinds.extend(blamed.map(|it| (it.at, RootKind::Full)));
        if next.is_empty() {
            kinds.insert(exit.at, exit.kind_as_root());
        }
    }
    let mut roots = Vec::from_iter(exits.iter().filter_map(|it| Some((it, *kinds.get(&it.at)?))));
    roots.sort_by_key(|it| (!it.0.is_degraded, it.0.at));

    let mut roles = FxHashMap::default();
    grow(&roots, &mut feeders, &mut roles);
    // What is left waits in a circle.
    for exit in exits.iter().filter(|it| it.load.is_waiting()) {
        if !roles.contains_key(&exit.at) {
            grow(&[(exit, exit.kind_as_root())], &mut feeders, &mut roles);
        }
    }
    roles
}

type ByNode<'a> = FxHashMap<Guid, Vec<&'a Exit>>;

/// Gives each of the `feeders` that is left to the nearest root that it may be waiting for.
fn grow(
    roots: &[(&Exit, RootKind)],
    feeders: &mut ByNode<'_>,
    roles: &mut FxHashMap<PortId, Role>,
) {
    let mut trees = Vec::from_iter(roots.iter().map(|&(exit, kind)| Root {
        at: exit.at,
        kind,
        behind: 0,
        ticks_per_second: exit.wait(),
    }));
    roles.extend(trees.iter().map(|&root| (root.at, Role::Root(root))));
    let mut open = VecDeque::from_iter(roots.iter().map(|it| it.0).zip(0..));
    while let Some((exit, index)) = open.pop_front() {
        let (waiting, tree) = (feeders.get_mut(&exit.at.guid), &mut trees[index]);
        for feeder in waiting.into_iter().flat_map(|it| it.extract_if(.., |it| it.feeds(exit))) {
            roles.entry(feeder.at).or_insert_with(|| {
                tree.behind += 1;
                tree.ticks_per_second += feeder.wait();
                open.push_back((feeder, index));
                Role::Behind(tree.at)
            });
        }
    }
    // Counters cannot tell for which of a switch's full ports the others wait.
    let mut of_switch: FxHashMap<Guid, Root> = FxHashMap::default();
    for mut tree in trees {
        if tree.kind == RootKind::Full {
            let first = *of_switch.entry(tree.at.guid).or_insert(tree);
            if tree.behind == 0 {
                (tree.behind, tree.ticks_per_second) = (first.behind, first.ticks_per_second);
            }
        }
        roles.insert(tree.at, Role::Root(tree));
    }
}
