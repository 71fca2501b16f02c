//! Reading the counters of Omni-Path ports, as many at once as fit in a reply.

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use madcap_core::policy::omni_path::{COMMON_LANES, error_counters};
use madcap_core::policy::performance::Scope;
use madcap_core::wire::omni_path::{DataCounters, ErrorCounters, Mad, PortRecord};
use madcap_core::wire::{Counter, CounterFields, CounterSet, PortSet};
use madcap_formats::capture::Addition;
use madcap_model::{
    Cause, Counters, Gap, Lane, OmniPathSample, PortId, Reading, Selection, Technology,
};

use super::{CounterDetail, NODES_AT_ONCE, Pma, Survey};

/// As many as opa-fm has in flight to one agent.
const REQUESTS_PER_AGENT: usize = 2;

/// A port's record, with those of its virtual lanes.
type Record<P> = (P, Vec<(u8, <P as PortRecord>::Lane)>);

impl Survey<'_> {
    /// Reads the link quality at both ends of the selected links. Only Omni-Path has one.
    pub async fn read_link_quality(&self, selection: Selection, scope: Scope) {
        if self.session.technology() != Technology::OmniPath {
            return;
        }
        let mut ends: BTreeMap<PortId, Vec<PortId>> = BTreeMap::new();
        for node in selection.nodes(&self.snapshot()) {
            let links = selection
                .ports(node)
                .filter_map(|port| Some([node.id(port.number), port.peer.ok()?]));
            links.flatten().for_each(|end| ends.entry(self.lid_port(end)).or_default().push(end));
        }
        let lids = self.agent_lids();
        let each = async |(at, mut ports): (PortId, Vec<PortId>)| {
            ports.sort_unstable();
            ports.dedup();
            self.read_performance_agent(at, scope, &lids).await;
            self.sample_ports(at, ports, None).await;
        };
        stream::iter(ends).for_each_concurrent(NODES_AT_ONCE, each).await;
    }

    pub(super) async fn read_omni_path_counters(
        &self,
        selection: Selection,
        detail: CounterDetail,
    ) {
        let each = |at| self.sample_ports(at, self.served_by(at, selection), Some(detail));
        stream::iter(self.agents(selection)).for_each_concurrent(NODES_AT_ONCE, each).await;
    }

    /// Samples `ports`, which are in order, from the agent at `at`. With no detail, errors are left out.
    async fn sample_ports(
        &self,
        at: PortId,
        mut ports: Vec<PortId>,
        detail: Option<CounterDetail>,
    ) {
        let lanes = if detail == Some(CounterDetail::Lanes) { COMMON_LANES } else { 0 };
        let pma = self.answering_pma(at);
        ports.retain(|&port| {
            // A port with no counters of its own says so, whatever became of its node's agent.
            let gap = self
                .look(port, |node| node.has_counters(port.port))
                .err()
                .or(pma.as_ref().err().copied());
            gap.inspect(|&gap| self.keep(port, Err(gap))).is_none()
        });
        let Ok(pma) = pma else { return };
        let changed = RefCell::new(Vec::new());
        ask(&pma, &ports, lanes, |port, record| {
            let sample = record.map(|record| self.with_known_errors(port, self.traffic(record)));
            if sample.as_ref().is_ok_and(|it| (it.read() & ErrorCounters::COUNTERS).is_empty()) {
                changed.borrow_mut().push(port);
            }
            self.keep(port, sample);
        })
        .await;
        let mut changed = changed.into_inner();
        changed.sort_unstable();
        if detail.is_some() {
            let add = |at: PortId, record| {
                self.note(at, |node| {
                    if let Ok(sample) = &mut node.port_mut(at.port).counters {
                        add_errors(sample, record);
                    }
                })
            };
            ask(&pma, &changed, lanes, add).await;
        }
    }

    fn keep(&self, at: PortId, sample: Reading<Counters>) {
        self.note(at, |node| node.port_mut(at.port).counters = sample.map(Box::new));
    }

    fn traffic(&self, (record, lanes): Record<DataCounters>) -> Counters {
        let lanes = lanes.iter().map(|(vl, lane)| Lane { vl: *vl, counters: all_of(lane) });
        let mut sample = all_of(&record);
        sample.taken_at = self.session.now();
        sample.omni_path = Some(OmniPathSample {
            link_quality: record.link_quality(),
            error_summary: record.error_summary(),
            lanes: lanes.collect(),
        });
        sample
    }

    /// Adds the errors of the port's last sample, if its error summary says that they still hold.
    fn with_known_errors(&self, at: PortId, mut sample: Counters) -> Counters {
        let snapshot = self.snapshot();
        let summary = |sample: &Counters| sample.omni_path.as_ref().map(|it| it.error_summary);
        let earlier = snapshot.port(at).and_then(|port| port.sample().ok());
        if let (Some(earlier), Some(now)) = (earlier, summary(&sample))
            && !error_counters(summary(earlier), now).is_run()
            && !(could_cancel_out(earlier)
                && self.session.may_ask(Addition::CancelledErrors).is_ok())
        {
            sample.keep_errors(earlier);
            for (lane, earlier) in
                sample.omni_path.iter_mut().flat_map(|it| &mut it.lanes).zip(earlier.lanes())
            {
                lane.counters.keep_errors(&earlier.counters);
            }
        }
        sample
    }
}

/// A link that comes up again zeroes these counters. If they were small, the LinkDowned that it
/// gains could leave the summary as it was.
fn could_cancel_out(earlier: &Counters) -> bool {
    use Counter::*;
    let zeroed = [RcvErrors, LinkRecoveries, IntegrityErrors, BufferOverruns];
    let sum = zeroed.into_iter().filter_map(|it| earlier.get(it).ok()).fold(0, u64::saturating_add);
    (1..=16).contains(&sum)
}

/// Every counter of each of `ports`, which are in order, and with no regard to earlier samples.
pub(super) async fn read_back(pma: &Pma<'_>, ports: &[PortId]) -> Vec<Reading<Counters>> {
    let samples = RefCell::new(BTreeMap::new());
    ask::<DataCounters>(pma, ports, 0, |port, record| {
        samples.borrow_mut().insert(port, record.map(|it| all_of(&it.0)));
    })
    .await;
    ask::<ErrorCounters>(pma, ports, 0, |port, record| {
        if let Some(Ok(sample)) = samples.borrow_mut().get_mut(&port) {
            add_errors(sample, record);
        }
    })
    .await;
    samples.into_inner().into_values().collect()
}

fn add_errors(sample: &mut Counters, record: Reading<Record<ErrorCounters>>) {
    match record {
        Ok((errors, lanes)) => {
            sample.take(&errors, CounterSet::ALL);
            for (lane, (_, errors)) in
                sample.omni_path.iter_mut().flat_map(|it| &mut it.lanes).zip(lanes)
            {
                lane.counters.take(&errors, CounterSet::ALL);
            }
        }
        Err(Gap::Failed(failure)) => sample.mark_failed(ErrorCounters::COUNTERS, failure),
        Err(Gap::Skipped(_)) => sample.refused = ErrorCounters::COUNTERS,
    }
}

fn all_of(record: &impl CounterFields) -> Counters {
    let mut counters = Counters::default();
    counters.take(record, CounterSet::ALL);
    counters
}

/// Asks for a record of each of `ports`, which are in order, and gives each to `take` as it comes.
async fn ask<P: PortRecord>(
    pma: &Pma<'_>,
    ports: &[PortId],
    lanes: u32,
    take: impl Fn(PortId, Reading<Record<P>>),
) {
    let fetch = async |ports: &[PortId]| {
        let wanted: PortSet = ports.iter().map(|at| at.port).collect();
        let read = |reply: &Mad| {
            let records: Vec<Record<P>> = reply
                .port_records()
                .ok()?
                .map(|(record, lanes)| (record, lanes.collect()))
                .collect();
            let has_lanes = records.iter().all(|it| it.1.len() == lanes.count_ones() as usize);
            (reply.selected_ports() == wanted && has_lanes).then_some(records)
        };
        let records = pma
            .omni_path(Mad::records_request::<P>(wanted, lanes), read)
            .await
            .map_err(Gap::unless_refused)?;
        ports.iter().zip(records).for_each(|(&at, record)| take(at, Ok(record)));
        Ok(())
    };
    let each = async |ports: &[PortId]| {
        let Err(gap): Reading<()> = fetch(ports).await else { return };
        // An agent that rejects one port rejects the whole request, so the others are asked alone.
        let is_rejected = ports.len() > 1
            && gap.failure().is_some_and(|it| matches!(it.cause, Cause::Status { .. }));
        for &at in ports {
            let outcome = if is_rejected { fetch(&[at]).await } else { Err(gap) };
            outcome.unwrap_or_else(|gap| take(at, Err(gap)));
        }
    };
    stream::iter(ports.chunks(P::per_reply(lanes)))
        .for_each_concurrent(REQUESTS_PER_AGENT, |it| each(it))
        .await;
}
