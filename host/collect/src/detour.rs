//! Other directed routes to nodes whose first one lost packets.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use madcap_core::wire::{DirectedRoute, Guid};
use madcap_model::{PortId, Snapshot};
use rustc_hash::FxHashMap;

use super::Survey;
use super::agent::Path;

/// For each cable end, the number of troubled routes that have left by it, and for each switch
/// the number that have passed through.
#[derive(Default)]
pub(super) struct LossCounts {
    ports: FxHashMap<PortId, u32>,
    switches: FxHashMap<Guid, u32>,
}

impl Survey<'_> {
    /// Gives each of the `troubled` ports the route that shares least with routes that failed.
    pub(super) fn take_detours(&self, troubled: &[PortId], blame: &mut LossCounts) {
        let snapshot = self.snapshot();
        let Some(local) = snapshot.local else { return };
        let mut paths = self.paths.borrow_mut();
        for route in troubled.iter().filter_map(|at| paths.get(at)?.route()) {
            route.ports().try_fold(local.guid, |guid, port| {
                *blame.switches.entry(guid).or_default() += 1;
                *blame.ports.entry(PortId { guid, port }).or_default() += 1;
                Some(snapshot.port(PortId { guid, port })?.peer.ok()?.guid)
            });
        }
        let routes = cheapest_routes(&snapshot, local, blame);
        paths
            .extend(troubled.iter().filter_map(|at| Some((*at, Path::Directed(*routes.get(at)?)))));
    }
}

/// Dijkstra's search over the known links, by LID port.
fn cheapest_routes(
    snapshot: &Snapshot,
    local: PortId,
    blame: &LossCounts,
) -> FxHashMap<PortId, DirectedRoute> {
    let mut routes = FxHashMap::default();
    let mut offers = vec![DirectedRoute::LOCAL];
    let mut queue = BinaryHeap::from([Reverse((0, 0, local))]);
    while let Some(Reverse((cost, offer, at))) = queue.pop() {
        let (node, route) = (snapshot.node(at.guid), offers[offer]);
        let lid_port = node.id(node.lid_port(at.port));
        if routes.contains_key(&lid_port) {
            continue;
        }
        routes.insert(lid_port, route);
        for port in node
            .ports
            .iter()
            .filter(|port| node.is_switch() || node.id(port.number) == local && at == local)
        {
            if let (Ok(peer), Some(onward)) = (port.peer, route.then(port.number)) {
                let blamed =
                    [blame.switches.get(&node.guid), blame.ports.get(&node.id(port.number))];
                queue.push(Reverse((
                    cost + 1 + blamed.into_iter().flatten().sum::<u32>(),
                    offers.len(),
                    peer,
                )));
                offers.push(onward);
            }
        }
    }
    routes
}
