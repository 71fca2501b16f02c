//! The way of one packet, hop by hop.

use madcap_core::wire::{Guid, PortNumber, PortState};
use madcap_model::{AnyLid, Gap, Node, PortId, Reading, Snapshot};

/// Where a packet for `lid` goes from one port.
#[derive(Clone)]
pub struct Route {
    /// A port of an adapter, or port 0 of a switch.
    pub from: PortId,
    pub lid: AnyLid,
    pub hops: Vec<Hop>,
    /// The port that takes the packet, or where and why it is lost.
    pub end: Result<PortId, Break>,
}

/// One switch on the way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Hop {
    pub switch: Guid,
    pub in_port: PortNumber,
    /// `None` if its table names none, or was not read.
    pub out_port: Option<PortNumber>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Break {
    NoEntry(Guid),
    NoLink(PortId),
    NotActive(PortId, PortState),
    /// This port gets the packet, and is not the one that it is for.
    WrongDelivery(PortId),
    /// The packet comes to this switch for a second time.
    Loop(Guid),
    TableUnread(Guid, Gap),
    PeerUnread(PortId, Gap),
}

impl Break {
    /// Whether the packet is known to be lost.
    pub fn is_fault(self) -> bool {
        !matches!(self, Self::TableUnread(..) | Self::PeerUnread(..))
    }
}

impl Route {
    /// Follows the unicast tables to `lid`, which `to` has.
    pub fn unicast(snapshot: &Snapshot, from: PortId, to: PortId, lid: AnyLid) -> Self {
        // Any plane of a port will do.
        let is_meant = |at: PortId| {
            at.guid == to.guid && snapshot.port(at).is_some_and(|it| at == to || it.has_lid(lid))
        };
        if from == to {
            return Self { from, lid, hops: Vec::new(), end: Ok(to) };
        }
        let exits = |node: &Node, _| {
            let table = node.switch.as_ref().ok_or(Gap::NOT_IN_FILE)?.unicast.as_ref();
            Ok(Vec::from_iter(table.map_err(|&gap| gap)?.route(lid, node.port_count)?))
        };
        let mut route = spread(snapshot, from, lid, exits).swap_remove(0);
        route.end =
            route.end.and_then(|at| is_meant(at).then_some(at).ok_or(Break::WrongDelivery(at)));
        route
    }

    /// One route for each port that gets a packet for the group, and for each branch that breaks.
    pub fn multicast(snapshot: &Snapshot, from: PortId, lid: AnyLid) -> Vec<Self> {
        spread(snapshot, from, lid, |node, in_port| {
            let switch = node.switch.as_ref().ok_or(Gap::NOT_IN_FILE)?;
            let table = switch.multicast.as_ref().map_err(|&gap| gap)?;
            if let Some(range) = table.unknown.iter().find(|range| range.contains(lid)) {
                return Err(range.failure.into());
            }
            let ports = table.ports(lid).iter().filter(|_| lid <= switch.last_multicast_lid());
            Ok(ports.copied().filter(|&port| port != in_port).collect())
        })
    }

    /// The ports that it leaves by, each of which has a link or should have.
    pub fn exits(&self) -> impl Iterator<Item = PortId> {
        let exits = self
            .hops
            .iter()
            .filter_map(|hop| Some(PortId { guid: hop.switch, port: hop.out_port? }));
        [self.from].into_iter().chain(exits).filter(|at| at.port != PortNumber::MANAGEMENT)
    }

    /// Whether it takes the links of `other`, the other way round.
    pub fn retraces(&self, other: &Self) -> bool {
        let mirrored = |hop: &Hop| (hop.switch, hop.out_port, Some(hop.in_port));
        let own = self.hops.iter().map(|hop| (hop.switch, Some(hop.in_port), hop.out_port));
        self.end.is_ok() && other.end.is_ok() && own.eq(other.hops.iter().rev().map(mirrored))
    }
}

/// Sends a packet out of every port that `exits` gives, for a switch and the port of arrival.
fn spread(
    snapshot: &Snapshot,
    from: PortId,
    lid: AnyLid,
    exits: impl Fn(&Node, PortNumber) -> Reading<Vec<PortNumber>>,
) -> Vec<Route> {
    let start = if snapshot.node(from.guid).is_switch() { Ok(from) } else { cross(snapshot, from) };
    let (mut open, mut ended) = (vec![Route { from, lid, hops: Vec::new(), end: start }], vec![]);
    let mut passed = rustc_hash::FxHashSet::default();
    while let Some(mut route) = open.pop() {
        let Some(at) = route.end.ok().filter(|at| snapshot.node(at.guid).is_switch()) else {
            ended.push(route);
            continue;
        };
        let ports = match exits(snapshot.node(at.guid), at.port) {
            _ if !passed.insert(at.guid) => Err(Break::Loop(at.guid)),
            Ok(ports) if !ports.is_empty() => Ok(ports),
            Err(gap) if !gap.says_table_is_empty() => Err(Break::TableUnread(at.guid, gap)),
            _ => Err(Break::NoEntry(at.guid)),
        };
        let hop = |out_port| Hop { switch: at.guid, in_port: at.port, out_port };
        for &port in ports.iter().flatten().rev() {
            let (mut branch, exit) = (route.clone(), PortId { port, ..at });
            branch.hops.push(hop(Some(port)));
            match port {
                PortNumber::MANAGEMENT => ended.push(Route { end: Ok(exit), ..branch }),
                _ => open.push(Route { end: cross(snapshot, exit), ..branch }),
            }
        }
        if let Err(why) = ports {
            route.hops.push(hop(None));
            ended.push(Route { end: Err(why), ..route });
        }
    }
    ended
}

fn cross(snapshot: &Snapshot, exit: PortId) -> Result<PortId, Break> {
    let port = snapshot.port(exit).ok_or(Break::NoLink(exit))?;
    let far = port.peer.map_err(|gap| match gap {
        Gap::Skipped(madcap_model::Reason::Policy(_)) | Gap::NOT_IN_FILE => Break::NoLink(exit),
        gap => Break::PeerUnread(exit, gap),
    })?;
    let states = [exit, far].into_iter().filter_map(|at| snapshot.port(at)?.state());
    match states.min().filter(|&state| state != PortState::ACTIVE) {
        Some(state) => Err(Break::NotActive(exit, state)),
        None => Ok(far),
    }
}

/// Which port of one host sends to which of another: those on the same rail, where both have several.
pub fn rail_pairs(snapshot: &Snapshot, from: &[PortId], to: &[PortId]) -> Vec<[PortId; 2]> {
    let all = Vec::from_iter(from.iter().flat_map(|&a| to.iter().map(move |&b| [a, b])));
    let rail = |at: PortId| {
        let name = snapshot.node(at.guid).adapter_name();
        (name.map(|it| madcap_names::device_key(it.device)), at.port)
    };
    let alike = Vec::from_iter(all.iter().copied().filter(|&[a, b]| rail(a) == rail(b)));
    match (from.len(), to.len()) {
        (1, _) | (_, 1) => all,
        _ if alike.is_empty() => from.iter().zip(to).map(|(&a, &b)| [a, b]).collect(),
        _ => alike,
    }
}
