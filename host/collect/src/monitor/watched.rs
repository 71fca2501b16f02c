//! The part of a fabric that matters to a target: its links, and those on the routes between its hosts.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use madcap_core::wire::{Guid, Lid, PortNumber};
use madcap_model::{AnyLid, Gap, NamedPlace, Node, PortId, Snapshot, Target, Tiers};
use rustc_hash::FxHashSet;

use super::manager_lid;
use crate::{NODES_AT_ONCE, PortDetail, Result, Survey, Wants};

/// A manager may move a route for a reason that lies out of view.
const FOLLOW_ROUTES_WITHIN: Duration = Duration::from_secs(10);

pub struct Watched {
    /// The target's own ports.
    own: BTreeSet<PortId>,
    /// Both ends of each link that has ever mattered, since one that fails is soon on no route.
    sampled: BTreeSet<PortId>,
    /// Those, and the ports that lead to them and to the subnet managers.
    walked: BTreeSet<PortId>,
    pub(super) routes: Routes,
    pub(super) tiers: Tiers,
    /// The names of a list that no node has.
    pub unmatched: Vec<String>,
}

pub(super) struct Routes {
    /// The ports of switches that they leave by.
    exits: BTreeSet<PortId>,
    /// How many end at a switch that has no entry for them, or did not give it.
    broken: usize,
    followed: Instant,
}

fn ports_of(all: &BTreeSet<PortId>, guid: Guid) -> impl Iterator<Item = &PortId> {
    all.range(PortId { guid, port: PortNumber(0) }..=PortId { guid, port: PortNumber(u8::MAX) })
}

/// Where the local port looks for the master, and how many managers are in view.
fn manager_signs(snapshot: &Snapshot) -> (Option<AnyLid>, usize) {
    let managers = snapshot.ports().filter(|it| it.1.attribute().is_ok_and(|it| it.has_manager()));
    (manager_lid(snapshot), managers.count())
}

impl Watched {
    pub fn has_node(&self, guid: Guid) -> bool {
        ports_of(&self.own, guid).next().is_some()
    }

    /// Whether a link is the target's own, or on one of its routes now.
    pub fn is_in_use(&self, ends: [PortId; 2]) -> bool {
        ends.iter().any(|at| self.own.contains(at) || self.routes.exits.contains(at))
    }

    pub fn broken_routes(&self) -> usize {
        self.routes.broken
    }

    pub fn is_sampled(&self, at: PortId) -> bool {
        self.sampled.contains(&at)
    }

    pub(crate) fn samples_node(&self, guid: Guid) -> bool {
        ports_of(&self.sampled, guid).next().is_some()
    }

    pub(crate) fn walked_ports(&self, switch: Guid) -> Vec<PortNumber> {
        ports_of(&self.walked, switch).map(|at| at.port).collect()
    }

    pub(super) fn covers(&self, place: &NamedPlace) -> bool {
        match place.id().filter(|at| at.port != PortNumber::MANAGEMENT) {
            Some(at) => self.is_sampled(at),
            None => place.guid.is_some_and(|guid| self.samples_node(guid)),
        }
    }

    /// Whether there may be more that matters, or another way to a switch that was not reached.
    pub(super) fn is_outdated(
        &self,
        last: Option<&Snapshot>,
        now: &Snapshot,
        routes: Option<&Routes>,
    ) -> bool {
        let mut before = last.iter().flat_map(|it| it.nodes()).filter(|node| node.is_switch());
        let mut ends = now.links().flat_map(|link| link.ids());
        before.any(|node| now.find(node.guid).is_none())
            || last.is_some_and(|last| manager_signs(last) != manager_signs(now))
            || ends.any(|at| !self.walked.contains(&at))
            || routes.is_some_and(|it| !it.exits.is_subset(&self.sampled))
    }
}

impl Survey<'_> {
    /// Discovers the whole fabric, to find what matters. What mattered `before` still does.
    pub(super) async fn find_watched(
        &self,
        target: &Target,
        before: Option<&Watched>,
    ) -> Result<Watched> {
        let (description, switch_info) = (matches!(target, Target::Name(_)), true);
        self.walk(Wants { description, switch_info, ports: PortDetail::LidPorts, ..Wants::NAME })
            .await?;
        let mut own = before.map(|it| it.own.clone()).unwrap_or_default();
        match self.select(target, true) {
            // A LID or a route that leads elsewhere now was meant as it first was.
            Ok(selection) if before.is_none() || description => {
                let snapshot = self.snapshot();
                for node in selection.nodes(&snapshot) {
                    own.extend(selection.ports(node).map(|port| node.id(port.number)));
                }
            }
            Err(error) if before.is_none() => return Err(error),
            _ => {}
        }
        own.retain(|at| at.port != PortNumber::MANAGEMENT);
        let routes = self.follow_routes(&own).await;

        let snapshot = self.snapshot();
        let with_peer = |at: PortId| {
            [Some(at), snapshot.port(at).and_then(|it| it.peer.ok())].into_iter().flatten()
        };
        let mut sampled = before.map(|it| it.sampled.clone()).unwrap_or_default();
        if !snapshot.chosen.unmatched.is_empty() {
            // A host that was not found may be behind one of these.
            let silent = snapshot.ports().filter(|it| it.1.peer.is_err_and(|gap| gap.is_failure()));
            sampled.extend(silent.map(|(node, port)| node.id(port.number)));
        }
        let ports = Vec::from_iter(own.iter().chain(&routes.exits).chain(&sampled).copied());
        sampled.extend(ports.into_iter().flat_map(with_peer));
        let managers =
            snapshot.ports().filter(|it| it.1.attribute().is_ok_and(|it| it.has_manager()));
        let goals =
            sampled.iter().copied().chain(managers.map(|(node, port)| node.id(port.number)));
        let goals = BTreeSet::from_iter(
            goals.filter(|&at| snapshot.port(at).is_some()).map(|at| self.lid_port(at)),
        );
        let ways = goals.into_iter().flat_map(|goal| self.exits_on_way_to(goal));
        let local = snapshot.local.filter(|at| at.port != PortNumber::MANAGEMENT);
        let walked = ways.chain(local).flat_map(with_peer).chain(sampled.iter().copied()).collect();
        let unmatched = snapshot.chosen.unmatched.clone();
        Ok(Watched { own, sampled, walked, routes, tiers: Tiers::of(&snapshot), unmatched })
    }

    /// The ports that the directed route to a LID port leaves by.
    fn exits_on_way_to(&self, goal: PortId) -> Vec<PortId> {
        let snapshot = self.snapshot();
        let route = self.paths.borrow().get(&goal).and_then(|path| path.route());
        let hops = route.iter().flat_map(|it| it.ports()).scan(snapshot.local, |at, port| {
            let exit = PortId { port, ..(*at)? };
            *at = snapshot.port(exit)?.peer.ok();
            Some(exit)
        });
        hops.collect()
    }

    /// The routes as they are now, if it is time to look, or a link of theirs is down.
    pub(super) async fn follow_again(&self, watched: &Watched) -> Option<Routes> {
        let Routes { exits, broken, followed } = &watched.routes;
        let is_up = |&at: &PortId| self.snapshot().port(at).is_some_and(|port| port.peer.is_ok());
        match followed.elapsed() < FOLLOW_ROUTES_WITHIN && *broken == 0 && exits.iter().all(is_up) {
            true => None,
            false => Some(self.follow_routes(&watched.own).await),
        }
    }

    /// Follows the tables from each of these adapter ports to those of every other host.
    async fn follow_routes(&self, ports: &BTreeSet<PortId>) -> Routes {
        let (open, exits, broken) =
            (RefCell::new(self.first_hops(ports)), RefCell::new(BTreeSet::new()), RefCell::new(0));
        let passed = RefCell::new(FxHashSet::default());
        let each = async |(guid, lids): (Guid, Vec<Lid>)| {
            let switch = PortId { guid, port: PortNumber::MANAGEMENT };
            for lid in lids.into_iter().filter(|&lid| passed.borrow_mut().insert((guid, lid))) {
                let Ok(Some(port)) = self.exit_for(switch, lid).await else {
                    *broken.borrow_mut() += 1;
                    continue;
                };
                let (exit, snapshot) = (PortId { guid, port }, self.snapshot());
                exits.borrow_mut().insert(exit);
                match snapshot.port(exit).map_or(Err(Gap::NOT_REQUESTED), |port| port.peer) {
                    Ok(far) if snapshot.node(far.guid).is_switch() => {
                        open.borrow_mut().entry(far.guid).or_default().push(lid)
                    }
                    Ok(_) => {}
                    Err(_) => *broken.borrow_mut() += 1,
                }
            }
        };
        while !open.borrow().is_empty() {
            stream::iter(open.take()).for_each_concurrent(NODES_AT_ONCE, each).await;
        }
        Routes { exits: exits.take(), broken: broken.take(), followed: Instant::now() }
    }

    /// Each switch that one of `ports` is cabled to, with the LIDs that they send to from there.
    fn first_hops(&self, ports: &BTreeSet<PortId>) -> BTreeMap<Guid, Vec<Lid>> {
        let snapshot = self.snapshot();
        let host =
            |node: &'_ Node| node.adapter_name().map(|it| it.host.to_owned()).ok_or(node.guid);
        let (mut senders, mut receivers) = (BTreeMap::<Guid, BTreeSet<_>>::new(), Vec::new());
        for &at in ports {
            let Some((node, port)) = snapshot.find(at.guid).zip(snapshot.port(at)) else {
                continue;
            };
            if let (false, Ok(leaf), Some(lids)) = (node.is_switch(), port.peer, port.lids()) {
                senders.entry(leaf.guid).or_default().insert(host(node));
                receivers.push((host(node), lids.start().0..=lids.end().0));
            }
        }
        senders.retain(|&leaf, _| snapshot.node(leaf).is_switch());
        let lids_from = |hosts: BTreeSet<_>| {
            let others = receivers.iter().filter(|it| hosts.len() > 1 || !hosts.contains(&it.0));
            others.flat_map(|it| it.1.clone()).map(|lid| AnyLid(lid).clamped()).collect()
        };
        senders.into_iter().map(|(leaf, hosts)| (leaf, lids_from(hosts))).collect()
    }
}
