//! The fabric, in the order in which the stock tools list it.
//!
//! They list nodes in the reverse of the order in which their replies came. madcap asks less, and
//! in another order, so that order is worked out afterwards by playing their queue over the result.

use std::collections::VecDeque;

use madcap_core::wire::{DirectedRoute, Guid, PortNumber};
use rustc_hash::FxHashSet;

use crate::snapshot::{Gap, Node, PortId, Reason, Snapshot};

/// A request of the stock library.
enum Step {
    Identify { at: PortId, from: Option<PortId> },
    Describe(Guid),
    Port0(Guid, PortNumber),
    Port { at: PortId, arrival: PortNumber },
    Vendor { at: PortId, arrival: PortNumber },
}

/// A node as one reply showed it, with whether its name and its port's LID had come by then.
pub struct Sighting {
    pub route: DirectedRoute,
    pub at: PortId,
    pub is_new: bool,
    pub has_name: bool,
    pub has_lid: bool,
}

#[derive(Default)]
pub struct Order {
    /// The last to be found comes first.
    pub nodes: Vec<(Guid, DirectedRoute)>,
    pub sightings: Vec<Sighting>,
    pub farthest: u8,
    /// The ports that would have been read, and those whose cable would have been followed.
    read: FxHashSet<PortId>,
    linked: FxHashSet<PortId>,
    is_limited: bool,
}

impl Order {
    /// `start` defaults to the local port. Hops past `max_hops` are cut off as the library does it.
    pub fn of(
        snapshot: &Snapshot,
        start: Option<PortId>,
        max_hops: Option<u8>,
        with_sightings: bool,
    ) -> Self {
        let first =
            || snapshot.nodes().first().and_then(|node| Some(node.id(node.ports.first()?.number)));
        let Some(start) = start.or(snapshot.local).or_else(first) else { return Self::default() };
        let mut order = Self { is_limited: max_hops.is_some(), ..Self::default() };
        let (mut found, mut named) = (FxHashSet::default(), FxHashSet::default());
        let mut queue =
            VecDeque::from([(DirectedRoute::LOCAL, Step::Identify { at: start, from: None })]);
        while let Some((route, step)) = queue.pop_front() {
            let (at, arrival) = match step {
                Step::Identify { at, from } => {
                    let is_new = found.insert(at.guid);
                    if with_sightings {
                        order.sightings.push(Sighting {
                            route,
                            at,
                            is_new,
                            has_name: named.contains(&at.guid),
                            has_lid: order.read.contains(&at),
                        });
                    }
                    if order.is_limited {
                        order.linked.extend(from.into_iter().flat_map(|from| [from, at]));
                    }
                    if is_new {
                        order.nodes.push((at.guid, route));
                        queue.push_back((route, Step::Describe(at.guid)));
                    }
                    match snapshot.node(at.guid).is_switch() {
                        true if is_new => queue.push_back((route, Step::Port0(at.guid, at.port))),
                        true => {}
                        false => queue.push_back((route, Step::Port { at, arrival: at.port })),
                    }
                    continue;
                }
                Step::Describe(guid) => {
                    named.insert(guid);
                    continue;
                }
                Step::Port0(guid, arrival) => {
                    let ports = (1..=snapshot.node(guid).port_count)
                        .map(|port| PortId { guid, port: PortNumber(port) });
                    queue.extend(ports.map(|at| (route, Step::Port { at, arrival })));
                    continue;
                }
                Step::Port { at, arrival } => {
                    if with_sightings || order.is_limited {
                        order.read.insert(at);
                    }
                    if snapshot.port(at).is_some_and(|port| {
                        matches!(
                            port.vendor_info,
                            Ok(_) | Err(Gap::Failed(_) | Gap::Skipped(Reason::Refused))
                        )
                    }) {
                        queue.push_back((route, Step::Vendor { at, arrival }));
                        continue;
                    }
                    (at, arrival)
                }
                Step::Vendor { at, arrival } => (at, arrival),
            };
            let leads_on = if snapshot.node(at.guid).is_switch() {
                at.port != arrival || route.hop_count() == 0
            } else {
                at == start
            };
            let peer = snapshot
                .port(at)
                .and_then(|port| port.peer.ok())
                .filter(|_| leads_on && max_hops.is_none_or(|most| order.farthest <= most));
            if let Some((peer, route)) = peer.zip(route.then(at.port)) {
                order.farthest = order.farthest.max(route.hop_count());
                queue.push_back((route, Step::Identify { at: peer, from: Some(at) }));
            }
        }
        if !order.is_limited {
            // A file may hold nodes that no route from its first one reaches.
            order.nodes.extend(
                snapshot
                    .nodes()
                    .iter()
                    .filter(|node| !found.contains(&node.guid))
                    .map(|node| (node.guid, DirectedRoute::LOCAL)),
            );
        }
        order.nodes.reverse();
        order
    }

    pub fn nodes<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Node> + Clone {
        self.nodes.iter().map(|it| snapshot.node(it.0))
    }

    pub fn has_port(&self, port: PortId) -> bool {
        !self.is_limited || self.read.contains(&port)
    }

    pub fn has_link(&self, port: PortId) -> bool {
        !self.is_limited || self.linked.contains(&port)
    }
}
