//! Multicast tables: their Top, and the tree of each group.

use std::collections::{BTreeMap, BTreeSet};

use madcap_core::policy::multicast::{Extent, Top};
use madcap_core::wire::PortNumber;
use madcap_model::{AnyLid, Gap, PortId, Reading};
use petgraph::unionfind::UnionFind;

use super::facts::TreeFault;
use super::{Area, Code, Facts, Judge, NEEDS_TABLES, Severity, UNCONFIGURED};
use crate::routing::{Channel, Graph, NextHop, Turns, Vertex, cycles};

/// Each switch that forwards a group, with its ports.
type Tree<'a> = BTreeMap<u32, &'a [PortNumber]>;

/// Why the switch's entry for `lid` is not known, if it is not.
fn why_entry_unknown(vertex: &Vertex<'_>, lid: AnyLid) -> Option<Gap> {
    match &vertex.tables.multicast {
        Ok(table) => {
            table.unknown.iter().find(|range| range.contains(lid)).map(|range| range.failure.into())
        }
        Err(gap) => Some(*gap).filter(|gap| !gap.says_table_is_empty()),
    }
}

impl Judge<'_> {
    pub(super) fn multicast(&mut self, graph: &Graph<'_>) {
        self.tops(graph);
        self.mark_not_asked(Area::Multicast, Gap::NOT_REQUESTED.why(), NEEDS_TABLES);
        if self.is_unconfigured() {
            return self.cannot_judge(Area::Multicast, UNCONFIGURED);
        }
        let mut trees: BTreeMap<AnyLid, Tree<'_>> = BTreeMap::new();
        for (vertex, switch) in graph.switches.iter().zip(0..) {
            match &vertex.tables.multicast {
                Ok(table) => {
                    table.unknown.iter().take(1).for_each(|range| {
                        self.cannot_judge_unread(Area::Multicast, "switch", range.failure.into())
                    });
                    let last = vertex.tables.last_multicast_lid();
                    for group in table.groups.iter().filter(|group| group.lid <= last) {
                        trees.entry(group.lid).or_default().insert(switch, &group.ports);
                    }
                }
                Err(gap) if gap.says_table_is_empty() => {}
                Err(gap) => self.cannot_judge_unread(Area::Multicast, "switch", *gap),
            }
        }
        // Groups share their trees, so one wrong link shows in many.
        let mut faults: BTreeMap<(TreeFault, Vec<Channel>), Vec<AnyLid>> = BTreeMap::new();
        for (&lid, tree) in &trees {
            let mut add = |fault, channels| faults.entry((fault, channels)).or_default().push(lid);
            cycles(&turns(graph, tree))
                .into_iter()
                .take(1)
                .for_each(|hops| add(TreeFault::Loop, hops));
            if let Some(ends) = split(graph, tree) {
                if self.has_a_tree_on_each_plane(graph, tree) {
                    continue;
                }
                let is_open = |(&switch, ports): (&u32, &&[PortNumber])| {
                    ports
                        .iter()
                        .any(|&port| graph.exit(Channel { switch, port }) == NextHop::Unknown)
                };
                if tree.iter().any(is_open)
                    || graph.switches.iter().any(|it| why_entry_unknown(it, lid).is_some())
                {
                    self.cannot_judge_some(
                        Area::Multicast,
                        1,
                        "group",
                        "the tree looks split, but a table or link that was not read may join its parts",
                    );
                } else {
                    add(TreeFault::Split, ends);
                }
            } else {
                let is_dead = |to: u32| {
                    !tree.contains_key(&to) && why_entry_unknown(graph.vertex(to), lid).is_none()
                };
                let dead: Vec<Channel> = branches(graph, tree)
                    .filter(|it| is_dead(it.1.switch))
                    .map(|it| it.0)
                    .collect();
                if !dead.is_empty() {
                    add(TreeFault::DeadBranch, dead);
                }
            }
        }
        for ((fault, channels), lids) in faults {
            let places: Vec<_> =
                channels.iter().map(|&channel| self.labels.ends(graph.id(channel))).collect();
            let facts = Facts::BadTree { fault, groups: lids.len() };
            let finding = if fault == TreeFault::Loop {
                let finding = self.raise(Code::MulticastLoop, places[..1].to_vec(), facts);
                finding.hops = places;
                finding
            } else {
                self.raise(Code::MulticastSplit, places, facts)
            };
            if fault == TreeFault::DeadBranch {
                finding.severity = Severity::Warning;
            }
            finding.lids = lids;
        }
    }

    /// Whether the parts of a tree are only its planes. Members without planes are not judged.
    fn has_a_tree_on_each_plane(&mut self, graph: &Graph<'_>, tree: &Tree<'_>) -> bool {
        let parts = parts(graph, tree).0;
        // Each member, by its first plane, with the parts that it is in.
        let mut members: BTreeMap<PortId, BTreeSet<u32>> = BTreeMap::new();
        let mut with_planes = BTreeSet::new();
        for (channel, at) in ends(graph, tree) {
            let node = self.snapshot.node(at.guid);
            let planes =
                Vec::from_iter(node.port(at.port).into_iter().flat_map(|it| node.planes(it)));
            let first = planes.first().map_or(at, |it| node.id(it.number));
            members.entry(first).or_default().insert(parts.find(channel.switch));
            with_planes.extend((planes.len() > 1).then_some(first));
        }
        let Some(planes) = with_planes.first().map(|first| &members[first]) else { return false };
        let is_whole = members.iter().all(|(member, parts)| match with_planes.contains(member) {
            true => parts == planes,
            false => parts.is_subset(planes),
        });
        if is_whole && members.len() > with_planes.len() {
            self.cannot_judge_some(
                Area::Multicast,
                1,
                "group",
                "some members are on one plane only",
            );
        }
        is_whole
    }

    fn tops(&mut self, graph: &Graph<'_>) {
        let (mut illegal, mut stale, mut stale_lids) =
            (BTreeMap::<u16, Vec<_>>::new(), Vec::new(), BTreeSet::new());
        for vertex in &graph.switches {
            let place = || vec![self.labels.name_node(vertex.node.guid)];
            match vertex.tables.info.map(|info| info.infiniband().map(Top::of)) {
                Ok(Ok(Top::Illegal(top))) => illegal.entry(top.0).or_default().push(place()),
                Ok(_) => {}
                Err(gap) => self.cannot_judge_unread(Area::MulticastTop, "switch", gap),
            }
            match above_top(vertex) {
                Ok(lids) if lids.is_empty() => {}
                Ok(lids) => {
                    stale.push(vec![self.labels.name_node(vertex.node.guid)]);
                    stale_lids.extend(lids);
                }
                Err(Gap::NOT_REQUESTED) => {
                    let why = self.mark_not_asked(
                        Area::AboveTop,
                        "not read; give --all-multicast",
                        "--all-multicast",
                    );
                    self.cannot_judge_some(Area::AboveTop, 1, "switch", why)
                }
                Err(gap) => self.cannot_judge_unread(Area::AboveTop, "switch", gap),
            }
        }
        for (top, places) in illegal {
            self.raise(Code::IllegalTop, places, Facts::IllegalTop { top });
        }
        if !stale.is_empty() {
            let lids = Vec::from_iter(stale_lids);
            let facts = Facts::AboveTop { groups: lids.len(), switches: stale.len() };
            self.raise(Code::AboveTop, stale, facts).lids = lids;
        }
    }
}

fn above_top(vertex: &Vertex<'_>) -> Reading<Vec<AnyLid>> {
    let last = vertex.tables.last_multicast_lid();
    let capacity_end = vertex
        .tables
        .info?
        .table_lids(Some(Extent::All), &AnyLid::ALL)
        .map_or(AnyLid(0), |lids| *lids.end());
    match &vertex.tables.multicast {
        _ if last >= capacity_end => Ok(Vec::new()),
        Ok(table) if table.last >= capacity_end => {
            let lids: Vec<AnyLid> =
                table.groups.iter().map(|group| group.lid).filter(|&lid| lid > last).collect();
            let unread = table.unknown.iter().find(|range| range.last > last && lids.is_empty());
            unread.map_or(Ok(lids), |range| Err(range.failure.into()))
        }
        Err(gap) if gap.failure().is_some() => Err(*gap),
        _ => Err(Gap::NOT_REQUESTED),
    }
}

/// The links between switches that the tree sends out on, each with the port that it arrives by.
fn branches<'a>(
    graph: &'a Graph<'_>,
    tree: &'a Tree<'_>,
) -> impl Iterator<Item = (Channel, Channel)> {
    let channels = tree
        .iter()
        .flat_map(|(&switch, ports)| ports.iter().map(move |&port| Channel { switch, port }));
    channels.filter_map(|channel| match graph.exit(channel) {
        NextHop::Switch(arrival) => Some((channel, arrival)),
        _ => None,
    })
}

/// A packet leaves by every port of its entry but the one that it came in by.
fn turns(graph: &Graph<'_>, tree: &Tree<'_>) -> Turns<()> {
    let mut turns = Turns::default();
    for (channel, arrival) in branches(graph, tree) {
        let onward = tree
            .get(&arrival.switch)
            .into_iter()
            .flat_map(|ports| *ports)
            .map(|&port| Channel { port, ..arrival });
        for next in
            onward.filter(|&next| next != arrival && matches!(graph.exit(next), NextHop::Switch(_)))
        {
            turns.add_edge(channel, next, ());
        }
    }
    turns
}

/// The sets of switches that forward to each other, and the links that only one end forwards on.
fn parts(graph: &Graph<'_>, tree: &Tree<'_>) -> (UnionFind<u32>, Vec<Channel>) {
    let (mut parts, mut one_way) = (UnionFind::new(graph.switches.len()), Vec::new());
    for (channel, arrival) in branches(graph, tree) {
        match tree.get(&arrival.switch).is_some_and(|ports| ports.contains(&arrival.port)) {
            true => _ = parts.union(channel.switch, arrival.switch),
            false => one_way.push(channel),
        }
    }
    (parts, one_way)
}

/// The members' ports, each with the channel that leads to it.
fn ends<'a>(graph: &'a Graph<'_>, tree: &'a Tree<'_>) -> impl Iterator<Item = (Channel, PortId)> {
    let channels = tree
        .iter()
        .flat_map(|(&switch, ports)| ports.iter().map(move |&port| Channel { switch, port }));
    channels.filter_map(|channel| match graph.exit(channel) {
        NextHop::End(member) => Some((channel, member)),
        _ => None,
    })
}

/// If the members fall into parts: the links that only one end forwards on, or else a member of each.
fn split(graph: &Graph<'_>, tree: &Tree<'_>) -> Option<Vec<Channel>> {
    let (parts, one_way) = parts(graph, tree);
    let by_part: BTreeMap<u32, Channel> =
        ends(graph, tree).map(|(member, _)| (parts.find(member.switch), member)).collect();
    (by_part.len() > 1)
        .then(|| if one_way.is_empty() { by_part.into_values().collect() } else { one_way })
}
