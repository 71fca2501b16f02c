//! The fabric, in the order in which the stock tools list it.
//!
//! They list nodes in the reverse of the order in which their replies came. madcap asks less, and
//! in another order, so that order is worked out afterwards by playing their queue over the result.

use std::collections::VecDeque;

use madcap_core::wire::{DirectedRoute, Guid, PortNumber};
use madcap_model::{Gap, Node, Port, PortId, Reason, Snapshot};
use rustc_hash::{FxHashMap, FxHashSet};

/// A request of the stock library, to a node that has been found or through one of its ports.
enum Step {
    Identify(PortNumber),
    Describe,
    Port0 { arrival: PortNumber },
    Port { port: PortNumber, arrival: PortNumber },
    Vendor { port: PortNumber, arrival: PortNumber },
}

/// The state of the stock library's discovery.
struct StockDiscovery<'a> {
    snapshot: &'a Snapshot,
    with_sightings: bool,
    order: Order,
    /// Each node's place in `order.nodes`, which is how the queue names it.
    found: FxHashMap<Guid, usize>,
    named: FxHashSet<Guid>,
    queue: VecDeque<(usize, Step)>,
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
        let mut play = StockDiscovery {
            snapshot,
            with_sightings,
            order: Self { is_limited: max_hops.is_some(), ..Self::default() },
            found: FxHashMap::default(),
            named: FxHashSet::default(),
            queue: VecDeque::new(),
        };
        play.run(start, max_hops);
        let StockDiscovery { mut order, found, .. } = play;
        if !order.is_limited {
            // A file may hold nodes that no route from its first one reaches.
            order.nodes.extend(
                snapshot
                    .nodes()
                    .iter()
                    .filter(|node| !found.contains_key(&node.guid))
                    .map(|node| (node.guid, DirectedRoute::LOCAL)),
            );
        }
        order.nodes.reverse();
        order
    }

    /// The order that the snapshot has already.
    pub fn as_listed(snapshot: &Snapshot, farthest: u8) -> Self {
        let nodes = snapshot.nodes().iter().map(|node| (node.guid, DirectedRoute::LOCAL)).collect();
        Self { nodes, farthest, ..Self::default() }
    }

    pub fn nodes<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a Node> + Clone {
        self.nodes.iter().map(|it| snapshot.node(it.0))
    }

    pub fn has_node(&self, node: &Node) -> bool {
        !self.is_limited || node.ports.iter().any(|port| self.has_port(node.id(port.number)))
    }

    pub fn has_port(&self, port: PortId) -> bool {
        !self.is_limited || self.read.contains(&port)
    }

    pub fn has_link(&self, port: PortId) -> bool {
        !self.is_limited || self.linked.contains(&port)
    }
}

impl StockDiscovery<'_> {
    fn run(&mut self, start: PortId, max_hops: Option<u8>) {
        self.sight(start, DirectedRoute::LOCAL);
        while let Some((index, step)) = self.queue.pop_front() {
            let (guid, route) = self.order.nodes[index];
            let node = self.snapshot.node(guid);
            let onward = |port| node.port(port)?.peer.ok().zip(route.then(port));
            let (port, arrival) = match step {
                Step::Identify(port) => {
                    if let Some((peer, route)) = onward(port) {
                        if self.order.is_limited {
                            self.order.linked.extend([node.id(port), peer]);
                        }
                        self.sight(peer, route);
                    }
                    continue;
                }
                Step::Describe => {
                    self.named.extend(self.with_sightings.then_some(guid));
                    continue;
                }
                Step::Port0 { arrival } => {
                    let ports = (1..=node.port_count).map(PortNumber);
                    self.queue.extend(ports.map(|port| (index, Step::Port { port, arrival })));
                    continue;
                }
                Step::Port { port, arrival } => {
                    if self.with_sightings || self.order.is_limited {
                        self.order.read.insert(node.id(port));
                    }
                    if node.port(port).is_some_and(was_asked_for_fdr10) {
                        self.queue.push_back((index, Step::Vendor { port, arrival }));
                        continue;
                    }
                    (port, arrival)
                }
                Step::Vendor { port, arrival } => (port, arrival),
            };
            let leads_on = if node.is_switch() {
                port != arrival || route.hop_count() == 0
            } else {
                node.id(port) == start
            };
            let is_near = max_hops.is_none_or(|most| self.order.farthest <= most);
            if let Some((_, route)) = onward(port).filter(|_| leads_on && is_near) {
                self.order.farthest = self.order.farthest.max(route.hop_count());
                self.queue.push_back((index, Step::Identify(port)));
            }
        }
    }

    /// Takes the reply that shows which port lies at the end of `route`.
    fn sight(&mut self, at: PortId, route: DirectedRoute) {
        let index = *self.found.entry(at.guid).or_insert(self.order.nodes.len());
        let is_new = index == self.order.nodes.len();
        if self.with_sightings {
            let (has_name, has_lid) =
                (self.named.contains(&at.guid), self.order.read.contains(&at));
            self.order.sightings.push(Sighting { route, at, is_new, has_name, has_lid });
        }
        if is_new {
            self.order.nodes.push((at.guid, route));
            self.queue.push_back((index, Step::Describe));
        }
        match self.snapshot.node(at.guid).is_switch() {
            true if is_new => self.queue.push_back((index, Step::Port0 { arrival: at.port })),
            true => {}
            false => self.queue.push_back((index, Step::Port { port: at.port, arrival: at.port })),
        }
    }
}

fn was_asked_for_fdr10(port: &Port) -> bool {
    matches!(port.vendor_info.get(), Ok(_) | Err(Gap::Failed(_) | Gap::Skipped(Reason::Refused)))
}
