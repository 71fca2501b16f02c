//! How many nodes' performance agents answered, were avoided, and did not respond.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::{Cause, Gap, Node, Reason, Snapshot};

/// Each node counts once. One that failed on any port is unresponsive, whatever the others did.
#[derive(Default, Serialize)]
pub struct AgentTally {
    pub answered: usize,
    /// No packet was sent to these.
    #[serde(serialize_with = "by_code")]
    pub avoided: BTreeMap<Reason, usize>,
    /// These answered that they have no agent.
    pub refused: usize,
    pub unresponsive: usize,
    /// The route to these crosses a silent switch.
    #[serde(skip_serializing_if = "is_zero")]
    pub cut_off: usize,
}

impl AgentTally {
    pub fn of(snapshot: &Snapshot) -> Self {
        let mut tally = Self::default();
        snapshot.nodes().iter().for_each(|node| tally.add(node));
        tally
    }

    fn add(&mut self, node: &Node) {
        let agents = || node.lid_ports().map(|port| port.performance_agent.get().err());
        let samples = node.ports.iter().map(|port| port.sample().map_or_else(Some, |it| it.gap()));
        if agents().flatten().any(|gap| gap.cause() == Some(Cause::RouteCrossesSilence)) {
            self.cut_off += 1;
            return;
        }
        if agents().chain(samples).flatten().any(|gap| gap.failure().is_some()) {
            self.unresponsive += 1;
            return;
        }
        match agents().min_by_key(Option::is_some) {
            Some(None) => self.answered += 1,
            Some(Some(Gap::Skipped(Reason::Refused))) => self.refused += 1,
            Some(Some(Gap::Skipped(reason))) if reason != Reason::NotRequested => {
                *self.avoided.entry(reason).or_default() += 1
            }
            _ => {}
        }
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

fn by_code<S: Serializer>(
    counts: &BTreeMap<Reason, usize>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(counts.iter().map(|(reason, count)| (reason.code(), count)))
}
