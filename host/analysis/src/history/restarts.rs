//! Switches and hosts that have restarted between two sweeps.

use std::collections::BTreeSet;

use madcap_core::wire::Guid;
use madcap_model::{PortId, Snapshot};
use rustc_hash::FxHashMap;

use super::History;
use super::gains::Bounce;
use super::groups::Group;
use crate::restart::DOWNS_OF_A_RESTART;

/// So many cables of a switch do not fail at once, even if its counters show no restart.
const MANY_LINKS: usize = 4;

impl History {
    pub(super) fn restarts(
        &self,
        snapshot: &Snapshot,
        bounces: &[Bounce<'_>],
        has_stayed: impl Fn(Guid) -> bool,
    ) -> Vec<Group> {
        let brief = bounces.iter().filter(|it| !it.is_new && it.times <= DOWNS_OF_A_RESTART);
        // For each port whose link has been down, whether its counters have begun again.
        let is_fresh =
            FxHashMap::from_iter(brief.flat_map(|it| it.link.ids().into_iter().zip(it.restarted)));
        let links_of = |guid| {
            let node = snapshot.node(guid);
            node.ports.iter().filter_map(|port| Some([node.id(port.number), port.peer.ok()?]))
        };
        let is_mute = |at: PortId| self.link(at).is_some_and(|it| !it.could_tell);
        let has_lost_all =
            |guid| links_of(guid).all(|[at, _]| is_fresh.contains_key(&at) || is_mute(at));
        let shows_restart = |guid| links_of(guid).any(|[at, _]| is_fresh.get(&at) == Some(&true));

        let nodes = BTreeSet::from_iter(is_fresh.keys().map(|at| at.guid));
        let nodes = nodes.into_iter().filter(|&it| has_stayed(it) && has_lost_all(it));
        let (mut switches, mut adapters): (Vec<_>, Vec<_>) =
            nodes.partition(|&it| snapshot.node(it).is_switch());
        let mut restarted =
            BTreeSet::from_iter(switches.extract_if(.., |&mut it| shows_restart(it)));
        let unexplained = |guid, by: &BTreeSet<Guid>| {
            links_of(guid)
                .filter(|[at, far]| is_fresh.contains_key(at) && !by.contains(&far.guid))
                .count()
        };
        for switch in switches {
            if unexplained(switch, &restarted) >= MANY_LINKS {
                restarted.insert(switch);
            }
        }
        adapters.retain(|&it| unexplained(it, &restarted) > 0);

        let alone =
            |guid| Group { nodes: vec![guid], border: links_of(guid).collect(), host: None };
        let mut hosts = self.by_host(adapters.into_iter().map(alone).collect());
        // An adapter may keep its counters through a reboot, but a host's cables do not all fail at once.
        hosts.retain(|it| it.host.is_some() || shows_restart(it.nodes[0]));
        restarted.into_iter().map(alone).chain(hosts).collect()
    }
}
