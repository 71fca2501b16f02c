//! Cycles in which each link waits for buffers that the next one holds.

use madcap_model::AnyLid;

use super::{Area, Code, Facts, Judge};
use crate::routing::{Graph, Turns, cycles};

pub const ASSUMPTION: &str = "unicast between adapters, with every SL on one VL";

impl Judge<'_> {
    /// Returns the number of separate loops, unless there may be one that cannot be seen.
    pub(super) fn credit_loops(
        &mut self,
        graph: &Graph<'_>,
        turns: &Turns<AnyLid>,
        is_whole: bool,
    ) -> Option<usize> {
        let cycles = cycles(turns);
        let Some(shortest) = cycles.first() else {
            if !is_whole {
                self.cannot_judge(
                    Area::CreditLoops,
                    "none is among the known routes, but some routes are unknown and could form one",
                );
            }
            return is_whole.then_some(0);
        };
        let onward = shortest.iter().zip(shortest.iter().cycle().skip(1));
        let lids: Vec<AnyLid> =
            onward.filter_map(|(&from, &to)| turns.edge_weight(from, to).copied()).collect();
        let facts = Facts::CreditLoop { links: shortest.len(), loops: cycles.len() };
        let place = |&channel| self.labels.ends(graph.id(channel));
        let (places, hops) = (
            cycles.iter().map(|cycle| place(&cycle[0])).collect(),
            shortest.iter().map(place).collect(),
        );
        let finding = self.raise(Code::CreditLoop, places, facts);
        (finding.hops, finding.lids) = (hops, lids);
        Some(cycles.len())
    }
}
