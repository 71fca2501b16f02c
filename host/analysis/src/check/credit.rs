//! Cycles in which each link waits for buffers that the next one holds.

use madcap_model::{AnyLid, Gap};

use super::{Area, Code, Facts, Judge, Routing};
use crate::routing::{Channel, Cycles, Endpoints, Graph, Turns, cycles};

const ONE_LANE: &str = "unicast between adapters, with every SL on one VL";
const REAL_LANES: &str = "unicast between adapters, on the SLs that the administrator gives";

/// The links of a cycle, each with a LID that goes from it to the next.
type Loop = Vec<(Channel, AnyLid)>;

fn loops<Node>(turns: &Turns<AnyLid, Node>, channel: impl Fn(Node) -> Channel) -> Vec<Loop>
where
    Node: Copy + Ord + std::hash::Hash,
{
    let with_lids = |cycle: Vec<Node>| {
        let onward = cycle.iter().zip(cycle.iter().cycle().skip(1));
        onward
            .filter_map(|(&from, &to)| Some((channel(from), *turns.edge_weight(from, to)?)))
            .collect()
    };
    cycles(turns).into_iter().map(with_lids).collect()
}

pub fn assumption(has_real_lanes: bool) -> &'static str {
    if has_real_lanes { REAL_LANES } else { ONE_LANE }
}

impl Judge<'_> {
    /// Counts the separate loops, unless there may be one that cannot be seen.
    pub(super) fn credit_loops(
        &mut self,
        (graph, endpoints): (&Graph<'_>, &Endpoints),
        turns: &Turns<AnyLid>,
        is_whole: bool,
        routing: &mut Routing,
    ) {
        let (mut found, mut lanes_unknown) = (loops(turns, |channel| channel), None);
        if !found.is_empty() {
            let cycles = Cycles::of(self.snapshot, graph, endpoints, turns);
            match (cycles, &self.snapshot.service_levels) {
                (None, _) => lanes_unknown = Some("there are too many routes to ask about".into()),
                (Some(cycles), Err(Gap::NOT_REQUESTED)) => routing.wanted = Some(cycles.wanted()),
                (Some(_), Err(gap)) => lanes_unknown = Some(gap.why()),
                (Some(cycles), Ok(levels)) => {
                    if let Some(turns) = cycles.by_lane(levels) {
                        (found, routing.has_real_lanes) = (loops(&turns, |lane| lane.0), true);
                    }
                }
            }
        }
        routing.credit_loops = (is_whole || !found.is_empty()).then_some(found.len());
        let Some(shortest) = found.first() else {
            if !is_whole {
                self.cannot_judge(
                    Area::CreditLoops,
                    "none is among the known routes, but some routes are unknown and could form one",
                );
            }
            return;
        };
        let facts = Facts::CreditLoop {
            links: shortest.len(),
            loops: found.len(),
            real_lanes: routing.has_real_lanes,
            lanes_unknown,
        };
        let place = |step: &(Channel, AnyLid)| self.labels.ends(graph.id(step.0));
        let places = found.iter().map(|cycle| place(&cycle[0])).collect();
        let hops = shortest.iter().map(place).collect();
        let finding = self.raise(Code::CreditLoop, places, facts);
        (finding.hops, finding.lids) = (hops, shortest.iter().map(|step| step.1).collect());
    }
}
