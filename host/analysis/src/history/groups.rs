//! Nodes that come or go together.

use std::collections::BTreeMap;

use madcap_core::wire::Guid;
use madcap_model::{Kind, PortId};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::{Change, Event, History, Presence};

pub(super) struct Group {
    /// First the one that has the most links to the rest of the fabric.
    pub nodes: Vec<Guid>,
    /// Those links, each with the group's own end first.
    pub border: Vec<[PortId; 2]>,
    /// Set if it is several adapters of one host.
    pub host: Option<String>,
}

impl History {
    /// Puts together those of `nodes` that `links` join.
    pub(super) fn groups(
        &self,
        mut nodes: Vec<Guid>,
        links: impl Iterator<Item = [PortId; 2]>,
    ) -> Vec<Group> {
        if nodes.is_empty() {
            return Vec::new();
        }
        nodes.sort_unstable();
        let index = FxHashMap::from_iter(nodes.iter().copied().zip(0..));
        let (mut sets, mut border) = (UnionFind::<usize>::new(nodes.len()), Vec::new());
        for [a, b] in links {
            match (index.get(&a.guid), index.get(&b.guid)) {
                (Some(&a), Some(&b)) => drop(sets.union(a, b)),
                (Some(_), None) => border.push([a, b]),
                (None, Some(_)) => border.push([b, a]),
                (None, None) => {}
            }
        }
        let mut links_of: FxHashMap<Guid, usize> = FxHashMap::default();
        border.iter().for_each(|ends| *links_of.entry(ends[0].guid).or_default() += 1);
        nodes.sort_by_key(|it| (self.nodes[it].kind, std::cmp::Reverse(links_of.get(it).copied())));
        let mut groups: BTreeMap<usize, Group> = BTreeMap::new();
        for guid in nodes {
            let new = || Group { nodes: Vec::new(), border: Vec::new(), host: None };
            groups.entry(sets.find_mut(index[&guid])).or_insert_with(new).nodes.push(guid);
        }
        for ends in border {
            groups.entry(sets.find_mut(index[&ends[0].guid])).and_modify(|it| it.border.push(ends));
        }
        groups.into_values().collect()
    }

    /// Joins the adapters of each host, unless it has another that is present and in none of `groups`.
    pub(super) fn by_host(&self, groups: Vec<Group>) -> Vec<Group> {
        let mut of_host: BTreeMap<&str, Vec<Group>> = BTreeMap::new();
        let mut joined = Vec::new();
        for group in groups {
            match (&group.nodes[..], &self.nodes[&group.nodes[0]].host) {
                ([_], Some(host)) => of_host.entry(host).or_default().push(group),
                _ => joined.push(group),
            }
        }
        let mut has_others = rustc_hash::FxHashSet::default();
        for (guid, node) in self.nodes.iter().filter(|_| !of_host.is_empty()) {
            if let Some((host, groups)) =
                node.host.as_deref().and_then(|it| of_host.get_key_value(it))
                && node.presence == Presence::Present
                && groups.iter().all(|it| it.nodes[0] != *guid)
            {
                has_others.insert(*host);
            }
        }
        for (host, groups) in of_host {
            match groups.len() == 1 || has_others.contains(host) {
                true => joined.extend(groups),
                false => joined.push(Group {
                    nodes: groups.iter().map(|it| it.nodes[0]).collect(),
                    border: groups.into_iter().flat_map(|it| it.border).collect(),
                    host: Some(host.into()),
                }),
            }
        }
        joined
    }

    /// Whether it is one adapter on one cable. Then it may be the cable that has come or gone.
    pub(super) fn hangs_on_one_link(&self, group: &Group) -> bool {
        group.border.len() == 1 && self.nodes[&group.nodes[0]].kind != Kind::Switch
    }

    pub(super) fn group_event(&self, group: &Group, change: Change) -> Event {
        Event {
            change,
            ends: group.border.iter().flat_map(|&ends| self.name_ends(ends)).collect(),
            nodes: group.nodes.iter().map(|guid| self.nodes[guid].place.clone()).collect(),
            host: group.host.clone(),
        }
    }
}
