//! The fabric, in the order in which the stock tools list it.
//!
//! They list nodes in the reverse of the order in which their replies came. madcap asks less, and
//! in another order, so that order is worked out afterwards by playing their queue over the result.

use std::cell::Ref;
use std::collections::VecDeque;
use std::ops::Deref;

use madcap_core::wire::{DirectedRoute, Guid, PortNumber};
use rustc_hash::FxHashSet;

use super::options::{Addressing, Call};
use super::remote::{Asked, World};
use super::warn;
use crate::collect::Wants;
use crate::snapshot::{Gap, Gaps, Node, PortId, Reason, Selection, Snapshot, Target, Topic};

pub const WANTS: Wants = Wants { switch_info: true, ..Wants::LINKS };

/// What is known so far.
pub enum Known<'a> {
    Live(Ref<'a, Snapshot>),
    File(&'a Snapshot),
}

impl Deref for Known<'_> {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        match self {
            Self::Live(snapshot) => snapshot,
            Self::File(snapshot) => snapshot,
        }
    }
}

impl World<'_> {
    pub fn known(&self) -> Known<'_> {
        match self {
            Self::Live(survey) => Known::Live(survey.snapshot()),
            Self::File(snapshot) => Known::File(snapshot),
        }
    }

    /// Finds the whole fabric, and names on standard error what did not answer.
    pub fn discover(&self, wants: Wants) -> Asked<()> {
        if let Self::Live(survey) = self {
            self.wait(survey.walk(wants))?.map_err(|error| error.to_string())?;
        }
        report_failures(&self.known(), Selection::FABRIC);
        Ok(())
    }

    /// Finds one node.
    pub fn examine(&self, target: &Target, wants: Wants) -> Asked<Guid> {
        let selection = match self {
            Self::Live(survey) => self
                .wait(survey.examine(target, None, wants))?
                .map_err(|error| error.to_string())?,
            Self::File(_) => Selection { node: Some(self.find(target)?.0.guid), port: None },
        };
        report_failures(&self.known(), selection);
        selection.node.ok_or(format!("nothing has {target}"))
    }

    /// The node that `-D ROUTE`, `-G GUID` or `-S GUID` names, if one of them was given.
    pub fn named_node(&self, call: &Call) -> Option<Asked<Guid>> {
        let guid = call
            .last_of(&["port-guid", "switch", "guid"])
            .map(|it| it.1)
            .filter(|text| !text.is_empty());
        let (addressing, text) = call
            .value("Direct")
            .map(|route| (Addressing::Route, route))
            .or(guid.map(|it| (Addressing::Guid, it)))?;
        let found =
            self.resolve(call, addressing, text).and_then(|to| self.examine(&to.target(), WANTS));
        Some(found.map_err(|cause| format!("Failed to find {text}: {cause}")))
    }
}

fn report_failures(snapshot: &Snapshot, selection: Selection) {
    for group in Gaps::of(snapshot, selection, &[Topic::Fdr10]).failed() {
        for place in group.places {
            let name = super::port_text::name(snapshot.node(place.guid));
            let port = place.port.map(|port| format!(" port {port}")).unwrap_or_default();
            let side = if group.topic == Topic::Neighbour { "behind" } else { "at" };
            warn(format!("{side} \"{name}\" {}{port}: {}", place.guid, group.why));
        }
    }
}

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
