//! What differs between two snapshots. What either one lacks is never a difference.

mod equipment;
mod nodes;
mod tables;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use madcap_model::{Absence, Gap, Labels, Matching, NamedPlace, Reading, Snapshot};
use serde::Serialize;

/// These names stay the same from release to release.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Node,
    Description,
    Lid,
    Cable,
    Module,
    Firmware,
    Rate,
    State,
    Capability,
    Unicast,
    Multicast,
    Errors,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Removed,
    Added,
    Changed,
    /// One side has it, and on the other nothing answered there.
    Unknown,
}

#[derive(Serialize)]
pub struct Difference {
    pub subject: Subject,
    #[serde(rename = "change")]
    pub way: ChangeKind,
    pub ends: Vec<NamedPlace>,
    pub text: String,
    /// The most by which an error counter grew.
    #[serde(skip)]
    growth: u64,
}

#[derive(Default)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    pub unknown: Vec<Difference>,
    /// How many values one side or both did not read.
    pub not_compared: BTreeMap<(Subject, String), usize>,
}

pub fn compare(old: &Snapshot, new: &Snapshot) -> Comparison {
    let (forth, labels) = (Matching::by_guid(old, new), Labels::new(new));
    let back = forth.reversed();
    let mut comparer = Comparer { labels: &labels, result: Comparison::default() };
    comparer.one_sided(ChangeKind::Removed, old, &forth, &Labels::new(old));
    comparer.one_sided(ChangeKind::Added, new, &back, &labels);
    for before in old.nodes() {
        if let Some(after) = forth.node(before.guid) {
            comparer.node(before, after);
            comparer.tables(before, after);
            comparer.firmware(before, after);
        }
    }
    comparer.modules(old, new, &back);
    for link in old.links() {
        let [near, far] = link.ids().map(|end| forth.port(end));
        let now = near.and_then(|at| new.link(new.node(at.guid), new.port(at)?));
        if let Some(now) = now.filter(|now| Some(now.ids()[1]) == far) {
            let ends = || labels.ends(now.ids()[0]);
            comparer.value(Subject::Rate, ends, link.rate(), now.rate());
            comparer.value(Subject::State, ends, link.state(), now.state());
        }
    }
    let mut result = comparer.result;
    for list in [&mut result.differences, &mut result.unknown] {
        list.sort_by(|a, b| {
            (a.subject, a.way, Reverse(a.growth))
                .cmp(&(b.subject, b.way, Reverse(b.growth)))
                .then_with(|| natord::compare(&a.ends[0].to_string(), &b.ends[0].to_string()))
        });
    }
    result
}

struct Comparer<'a> {
    /// Those of the new snapshot.
    labels: &'a Labels<'a>,
    result: Comparison,
}

impl Comparer<'_> {
    fn add(
        &mut self,
        subject: Subject,
        way: ChangeKind,
        ends: Vec<NamedPlace>,
        text: String,
    ) -> &mut Difference {
        let list = if way == ChangeKind::Unknown {
            &mut self.result.unknown
        } else {
            &mut self.result.differences
        };
        list.push_mut(Difference { subject, way, ends, text, growth: 0 })
    }

    /// Both values, or else a note that they were not compared.
    fn both<T>(
        &mut self,
        subject: Subject,
        before: Reading<T>,
        after: Reading<T>,
    ) -> Option<(T, T)> {
        let why = match (before, after) {
            (Ok(before), Ok(after)) => return Some((before, after)),
            (Err(one), Err(other)) if one == other => format!("on both sides, {one}"),
            (Err(gap), _) => format!("in the old, {gap}"),
            (_, Err(gap)) => format!("in the new, {gap}"),
        };
        *self.result.not_compared.entry((subject, why)).or_default() += 1;
        None
    }

    fn value<T: PartialEq + std::fmt::Display>(
        &mut self,
        subject: Subject,
        ends: impl FnOnce() -> Vec<NamedPlace>,
        before: Reading<T>,
        after: Reading<T>,
    ) {
        if let Some((before, after)) =
            self.both(subject, before, after).filter(|(before, after)| before != after)
        {
            self.add(subject, ChangeKind::Changed, ends(), format!("was {before}, is {after}"));
        }
    }

    /// The nodes and cables that `side` has, and that the other lacks.
    fn one_sided(
        &mut self,
        way: ChangeKind,
        side: &Snapshot,
        matching: &Matching<'_>,
        labels: &Labels<'_>,
    ) {
        let judged = |doubt: Option<Gap>| match (doubt, way) {
            (None, _) => (way, String::new()),
            (Some(gap), ChangeKind::Removed) => (
                ChangeKind::Unknown,
                format!(
                    "seen only in the old snapshot, but may still be there; in the new one, {gap}"
                ),
            ),
            (Some(gap), _) => (
                ChangeKind::Unknown,
                format!(
                    "seen only in the new snapshot, but may have been there before; in the old one, {gap}"
                ),
            ),
        };
        let mut doubts = BTreeMap::new();
        for Absence { nodes, doubt } in matching.absences() {
            for node in nodes {
                let (way, text) = judged(doubt);
                doubts.insert(node.guid, doubt);
                self.add(Subject::Node, way, vec![labels.name_node(node.guid)], text);
            }
        }
        for [near, far] in side.links().map(|link| link.ids()) {
            let peers = [near, far].map(|end| matching.peer(end));
            if matching.port(far).is_some_and(|far| peers[0] == Ok(Some(far))) {
                continue;
            }
            // An end that is known to lead elsewhere settles it.
            let is_taken = peers.iter().any(|peer| matches!(peer, Ok(Some(_))));
            let of_node =
                [near, far].iter().find_map(|end| doubts.get(&end.guid).copied().flatten());
            let (way, text) =
                judged(peers.iter().find_map(|peer| peer.err()).or(of_node).filter(|_| !is_taken));
            self.add(Subject::Cable, way, labels.ends(near), text);
        }
    }
}
