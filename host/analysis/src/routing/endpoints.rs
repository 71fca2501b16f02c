//! The ports that routes start from and lead to.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use madcap_model::{AnyLid, Kind, Node, Port, PortId, Selection, Snapshot};
use rustc_hash::FxHashSet;

use super::graph::Graph;

/// A port that the tables should lead to. The planes of an adapter's port make one.
pub struct Endpoint {
    pub kind: Kind,
    pub has_manager: bool,
    pub lids: RangeInclusive<AnyLid>,
    /// One for each plane that has an Active link.
    pub ports: Vec<PortId>,
    /// The switch of each, in order.
    pub switches: Vec<u32>,
}

impl Endpoint {
    pub fn is_in_a_switch(&self) -> bool {
        matches!(self.kind, Kind::Switch | Kind::Aggregation)
    }
}

/// The endpoints of one kind that are cabled to the same switches, and so fare alike.
pub struct Senders {
    pub kind: Kind,
    pub switches: Vec<u32>,
    pub count: u64,
}

impl Senders {
    /// How many of them send to `to`. No port sends to itself, and routers only serve adapters.
    pub fn sending_to(&self, to: &Endpoint) -> u64 {
        match (self.kind, to.kind) {
            (Kind::Adapter, Kind::Adapter) => self.count - u64::from(self.switches == to.switches),
            (Kind::Adapter, _) | (_, Kind::Adapter) => self.count,
            _ => 0,
        }
    }
}

#[derive(Default)]
pub struct Endpoints {
    /// A port without a working link or a LID of its own is left out. It has its finding already.
    pub usable: Vec<Endpoint>,
    /// Adapters, and then routers.
    pub senders: Vec<Senders>,
    /// All adapter ports with a cable, usable or not.
    pub adapters: u64,
    /// Those of them whose LID was not read.
    pub unknown: u64,
    /// Those that work, and are cabled to no switch.
    pub back_to_back: u64,
}

impl Endpoints {
    pub fn of(snapshot: &Snapshot, graph: &Graph<'_>, selection: Selection) -> Self {
        let clashing: FxHashSet<PortId> = snapshot.lid_clashes().into_iter().flatten().collect();
        let mut all = Self::default();
        for (node, port) in selection.agents(snapshot) {
            let is_cabled = node.is_switch() || node.planes(port).any(|it| it.peer.is_ok());
            if !is_cabled || !node.is_first_plane(port) || is_plane_without_lid(node, port) {
                continue;
            }
            let is_adapter = u64::from(node.kind == Kind::Adapter);
            all.adapters += is_adapter;
            let Some(lids) = port.lids() else {
                if port.attribute().is_err_and(|gap| gap.failure().is_some()) {
                    all.unknown += is_adapter;
                }
                continue;
            };
            // The node at which each plane joins the fabric.
            let entries: Vec<_> = node
                .planes(port)
                .filter_map(|plane| match node.is_switch() {
                    true => Some((node.id(plane.number), node.guid)),
                    false => snapshot
                        .active_link(node, plane)
                        .map(|it| it.ids())
                        .map(|[near, far]| (near, far.guid)),
                })
                .collect();
            if entries.is_empty() || clashing.contains(&node.id(port.number)) {
                continue;
            }
            let (ports, mut switches): (Vec<_>, Vec<_>) = entries
                .into_iter()
                .filter_map(|(at, entry)| Some((at, graph.index(entry)?)))
                .unzip();
            switches.sort_unstable();
            let has_manager = port.attribute().is_ok_and(|info| info.has_manager());
            match ports.is_empty() {
                true => all.back_to_back += is_adapter,
                false => all.usable.push(Endpoint {
                    kind: node.kind,
                    has_manager,
                    lids,
                    ports,
                    switches,
                }),
            }
        }
        // In this order, the tracer reads each block of the tables once.
        all.usable.sort_by_key(|it| *it.lids.start());
        let mut alike: BTreeMap<(Kind, &[u32]), u64> = BTreeMap::new();
        for it in all.usable.iter().filter(|it| matches!(it.kind, Kind::Adapter | Kind::Router)) {
            *alike.entry((it.kind, &it.switches)).or_default() += 1;
        }
        all.senders = alike
            .into_iter()
            .map(|((kind, switches), count)| Senders { kind, switches: switches.to_vec(), count })
            .collect();
        all
    }
}

/// Such a plane is part of a port that is counted by its other planes.
fn is_plane_without_lid(node: &Node, port: &Port) -> bool {
    port.lid.is_none()
        && port.guid.is_some()
        && node.ports.iter().any(|other| other.guid == port.guid && other.lid.is_some())
}
