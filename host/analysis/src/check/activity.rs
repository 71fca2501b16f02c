//! What counters tell besides errors: links that flap, hosts that have restarted, and congestion.

use madcap_core::wire::Counter;
use madcap_model::{Kind, Link, Node, PortId, Samples};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Code, Facts, Judge};
use crate::restart::{Counts, DOWNS_OF_A_RESTART};
use crate::traffic::Traffic;

/// A link that has gone down this much more often than those beside it flaps.
const MORE_DOWNS: u64 = 5;

/// A host that restarts raises only its switch's count, so there both ends must have counted.
fn downs(link: &Link<'_>) -> Option<u64> {
    let [near, far] =
        link.ends.map(|end| end.1.sample().and_then(|it| it.get(Counter::LinkDowned)).ok());
    if joins_switches(link) { near.max(far) } else { Some(near?.min(far?)) }
}

fn joins_switches(link: &Link<'_>) -> bool {
    link.ends.iter().all(|end| end.0.is_switch())
}

impl Judge<'_> {
    /// Finds the links that stand out, though no counter is above its threshold.
    pub(super) fn flapping_links(&mut self, is_reported: impl Fn(PortId) -> bool) {
        if self.policy.has_total(Counter::LinkDowned) {
            return;
        }
        for link in self.links_in_scope() {
            let Some(count) = downs(&link).filter(|&it| it >= MORE_DOWNS) else { continue };
            // A switch that restarts takes down all its links alike.
            let usual_at = |node: &Node| {
                let others = node.ports.iter().filter_map(|port| self.snapshot.link(node, port));
                let others = others.filter(|it| !link.ids().contains(&it.ids()[0]));
                let alike = others.filter(|it| joins_switches(it) == joins_switches(&link));
                let mut counts = Vec::from_iter(alike.filter_map(|it| downs(&it)));
                counts.sort_unstable();
                counts.get(counts.len().checked_sub(1)? / 2).copied()
            };
            let usual = link.ends.iter().filter_map(|end| usual_at(end.0)).max();
            if let Some(usual) = usual.filter(|usual| count >= usual.saturating_add(MORE_DOWNS))
                && !link.ids().into_iter().any(&is_reported)
            {
                let count_at = |end: usize| {
                    link.ends[end].1.sample().and_then(|it| it.get(Counter::LinkDowned)).ok()
                };
                let places =
                    vec![self.labels.ends(link.ids()[usize::from(count_at(1) > count_at(0))])];
                self.raise(Code::LinkFlapping, places, Facts::Flapping { downs: count, usual })
                    .weight = count;
            }
        }
    }

    /// Returns both ends of their links, whose new errors the restart explains.
    pub(super) fn restarted_hosts(&mut self, earlier: &Samples) -> FxHashSet<PortId> {
        let snapshot = self.snapshot;
        let mut hosts: FxHashMap<Result<&str, _>, Vec<Link<'_>>> = FxHashMap::default();
        for (node, port) in snapshot.ports().filter(|it| it.0.kind == Kind::Adapter) {
            let host = node.adapter_name().map(|it| it.host).ok_or(node.guid);
            hosts.entry(host).or_default().extend(snapshot.link(node, port));
        }
        let counts = |link: &Link<'_>, end: usize| {
            (Counts::of(link.ends[end].1.sample().ok()), Counts::of(earlier.get(&link.ids()[end])))
        };
        let has_bounced = |link: &Link<'_>| {
            let (now, before) = counts(link, 1);
            now.downs_since(before).is_some_and(|it| (1..=DOWNS_OF_A_RESTART).contains(&it))
        };
        // A switch that has lost all its links has restarted itself.
        let has_stayed_up = |link: &Link<'_>| {
            let switch = link.ends[1].0;
            let mut peers = switch.ports.iter().filter_map(|port| snapshot.link(switch, port));
            peers.any(|it| {
                let (now, before) = counts(&it, 0);
                now.downs_since(before) == Some(0)
            })
        };
        let has_restarted =
            |links: &[Link<'_>]| links.iter().all(|it| has_bounced(it) && has_stayed_up(it));
        let mut explained = FxHashSet::default();
        for (host, links) in hosts.into_iter().filter(|it| has_restarted(&it.1)) {
            let Some(first) = links.first() else { continue };
            let (now, before) = counts(first, 0);
            // An adapter may keep its counters through a reboot, but not all cables fail at once.
            if links.len() > 1 || now.shows_restart(before) {
                explained.extend(links.iter().flat_map(Link::ids));
                let host = host.map_or_else(|guid| self.labels.node(guid).into(), str::to_owned);
                let places = links.iter().map(|link| self.labels.ends(link.ids()[0])).collect();
                self.raise(
                    Code::HostRestarted,
                    places,
                    Facts::Restarted { host, links: links.len() },
                );
            }
        }
        explained
    }

    pub(super) fn congestion_roots(&mut self, earlier: &Samples) {
        let traffic = Traffic::since(self.snapshot, earlier, self.tiers, None);
        for root in traffic.roots() {
            let load = traffic.load(root.at);
            let facts = Facts::Congested {
                why: root.kind,
                share: load.share,
                wait_ticks_per_second: load.wait_ticks_per_second,
                ports_behind: root.behind,
            };
            let places = vec![self.labels.ends(root.at)];
            self.raise(Code::Congested, places, facts).weight = root.ticks_per_second as u64;
        }
    }
}
