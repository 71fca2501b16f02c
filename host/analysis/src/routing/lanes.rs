//! Cycles of virtual lanes.
//!
//! Each lane of a link has buffers of its own. Engines such as LASH, DFSSSP and torus-2QoS let links
//! form cycles, and keep the lanes from doing so. Only the routes that take a turn of such a cycle count.

use madcap_model::{AnyLid, Kind, Passage, ServiceLevels, Snapshot, WantedLevels};
use petgraph::algo::kosaraju_scc;
use rustc_hash::FxHashMap;

use super::{Channel, Endpoints, Graph, Route, Turns};

/// More would keep the subnet administrator busy for minutes.
const MOST_ROUTES: usize = 2_000_000;
/// A switch drops what it maps to this lane.
const MANAGEMENT_LANE: u8 = 15;

/// One lane of a link.
pub type Lane = (Channel, u8);

/// Two switches in a row, whose ways out are both in one cycle of links.
struct Turn {
    path: [AnyLid; 2],
    steps: [(Channel, Passage); 2],
}

/// The routes between adapters, and the cycles of links that they make.
pub struct Cycles<'a> {
    snapshot: &'a Snapshot,
    graph: &'a Graph<'a>,
    endpoints: &'a Endpoints,
    /// For each channel, the number of the set of channels that lead to each other.
    sets: FxHashMap<Channel, usize>,
}

impl<'a> Cycles<'a> {
    /// `None` if there are too many routes to ask about.
    pub fn of(
        snapshot: &'a Snapshot,
        graph: &'a Graph<'a>,
        endpoints: &'a Endpoints,
        turns: &Turns<AnyLid>,
    ) -> Option<Self> {
        let sets = kosaraju_scc(turns).into_iter().enumerate();
        let sets = sets.flat_map(|(index, set)| set.into_iter().map(move |it| (it, index)));
        let cycles = Self { snapshot, graph, endpoints, sets: sets.collect() };
        let adapters = endpoints.usable.iter().filter(|it| it.kind == Kind::Adapter);
        let lids: usize = adapters.map(|it| AnyLid::each(it.lids.clone()).count()).sum();
        (lids.saturating_mul(lids) <= MOST_ROUTES).then_some(cycles)
    }

    fn each_turn(&self, mut take: impl FnMut(Turn)) {
        let adapters = || self.endpoints.usable.iter().filter(|it| it.kind == Kind::Adapter);
        // DFSSSP gives each pair of LIDs an SL of its own.
        let senders = adapters().flat_map(|it| {
            it.ports.iter().flat_map(|&at| AnyLid::each(it.lids.clone()).map(move |lid| (at, lid)))
        });
        for (from, source) in senders {
            let goals = adapters()
                .flat_map(|it| AnyLid::each(it.lids.clone()).map(|lid| (it.ports[0], lid)));
            for (to, lid) in goals {
                let route = Route::unicast(self.snapshot, from, to, lid);
                let steps = route.hops.iter().filter_map(|hop| {
                    let (switch, output) = (hop.switch, hop.out_port?);
                    let channel = Channel { switch: self.graph.index(switch)?, port: output };
                    Some((channel, Passage { switch, input: hop.in_port, output }))
                });
                for pair in Vec::from_iter(steps).windows(2) {
                    let [first, second] = [0, 1].map(|index| self.sets.get(&pair[index].0));
                    if first.is_some() && first == second {
                        take(Turn { path: [source, lid], steps: [pair[0], pair[1]] });
                    }
                }
            }
        }
    }

    pub fn wanted(&self) -> WantedLevels {
        let mut wanted = WantedLevels::default();
        self.each_turn(|turn| {
            wanted.paths.insert(turn.path);
            wanted.passages.extend(turn.steps.map(|step| step.1));
        });
        wanted
    }

    /// The same turns, from lane to lane. `None` if `levels` lacks one that counts.
    pub fn by_lane(&self, levels: &ServiceLevels) -> Option<Turns<AnyLid, Lane>> {
        let (mut turns, mut is_known) = (Turns::default(), true);
        self.each_turn(|Turn { path, steps }| {
            let level = levels.paths.get(&path);
            let lanes = steps.map(|(channel, passage)| {
                Some((channel, levels.lanes.get(&passage)?.get(usize::from((*level?)?))?))
            });
            match lanes {
                [Some(from), Some(to)] if from.1.max(to.1) < MANAGEMENT_LANE => {
                    _ = turns.add_edge(from, to, path[1])
                }
                [Some(_), Some(_)] => {}
                _ => is_known &= level == Some(&None),
            }
        });
        is_known.then_some(turns)
    }
}
