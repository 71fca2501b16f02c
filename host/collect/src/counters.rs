//! Reading counters.

use futures_util::future::join;
use futures_util::{StreamExt, stream};
use madcap_core::policy::performance::{self, Plan, Scope};
use madcap_core::requester::Address;
use madcap_core::wire::{
    Class, Counter, CounterSet, Layout, Lid, Mad, PortCounters, PortCountersExtended, PortNumber,
};
use madcap_formats::capture::Addition;
use madcap_model::{Counters, Gap, PortId, Reading, Reason, Selection, Technology, Topic, decided};
use rustc_hash::FxHashMap;

use super::agent::Pma;
use super::reach::Lids;
use super::{NODES_AT_ONCE, REQUESTS_PER_NODE, Survey};

/// How much to read of an Omni-Path port. An InfiniBand one always gives its own counters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CounterDetail {
    Ports,
    /// Those of each virtual lane too.
    Lanes,
}

impl<'s> Survey<'s> {
    /// Decides which agents to ask, and reads the ClassPortInfo of those.
    pub async fn read_performance_agents(&self, selection: Selection, scope: Scope) {
        let lids = self.agent_lids();
        Box::pin(self.find_cut_off(selection, scope, &lids)).await;
        let each = |at| self.read_performance_agent(at, scope, &lids);
        stream::iter(self.agents(selection)).for_each_concurrent(NODES_AT_ONCE, each).await;
    }

    pub(super) async fn read_performance_agent(
        &self,
        at: PortId,
        scope: Scope,
        lids: &Lids<'_, '_>,
    ) {
        let agent = async {
            self.look(at, |node| decided(performance::node_agent(node.info?.node_type(), scope)))?;
            let ask = async |lid| {
                let address = self.performance_address(lid);
                let patience = self.look(at, |node| node.patience(at.port));
                let pma = Pma::allowing(self.session, address, patience);
                let info = pma.class_port_info().await.map_err(Gap::unless_refused)?;
                self.performance_agents.borrow_mut().insert(at, pma.address());
                Ok(info)
            };
            lids.ask_first(at, ask).await
        }
        .await;
        self.note(at, |node| node.port_mut(at.port).performance_agent = agent.into());
    }

    pub(super) fn performance_address(&self, lid: Lid) -> Address {
        let mut address = Address::new(Class::PERFORMANCE, lid);
        if self.session.technology() == Technology::OmniPath {
            // Its virtual fabrics need not include SL 0, and the manager's is sure to be routed.
            address.service_level = self.session.port().addresses.manager_level;
        }
        address
    }

    /// Takes one sample from each selected port. The agents must have been read.
    pub async fn read_counters(&self, selection: Selection, detail: CounterDetail) {
        if self.session.technology() == Technology::OmniPath {
            return self.read_omni_path_counters(selection, detail).await;
        }
        self.for_each_port(selection, async |at, agent| {
            let reading = async {
                // A port with no counters of its own says so, whatever became of its node's agent.
                self.look(at, |node| node.has_counters(at.port))?;
                let (pma, plan) = agent?;
                let is_half_read = !plan.in_both_widths().is_empty()
                    && self.session.may_ask(Addition::NarrowErrors).is_err();
                if is_half_read {
                    self.note_not_asked(at, Topic::NarrowErrorCounters);
                }
                sample(pma, plan, at.port).await.map(Box::new)
            };
            let reading = reading.await;
            self.note(at, |node| node.port_mut(at.port).counters = reading);
        })
        .await;
        self.note_own_drops();
    }

    /// Notes on each port how many of its dropped SMPs may be ours.
    fn note_own_drops(&self) {
        let mut snapshot = self.snapshot.borrow_mut();
        let Some(local) = snapshot.local else { return };
        let mut suspects: FxHashMap<PortId, u64> = FxHashMap::default();
        for (route, lost) in self.session.lost_smps().iter() {
            let mut node = local.guid;
            for (port, hop) in route.ports().zip(1..) {
                let near = PortId { guid: node, port };
                let Some(far) = snapshot.port(near).and_then(|it| it.peer.ok()) else { break };
                // A request that was never answered is taken to have got as far as its goal.
                let unmended = if hop == route.hop_count() { lost.unmended } else { 0 };
                *suspects.entry(far).or_default() += lost.mended + unmended;
                *suspects.entry(near).or_default() += lost.mended;
                node = far.guid;
            }
        }
        for (at, lost) in suspects {
            if let Ok(sample) = &mut snapshot.port_mut(at).counters {
                sample.own_vl15_drops = sample.get(Counter::Vl15Dropped).unwrap_or(0).min(lost);
            }
        }
    }

    /// The agent behind a LID port, if it has answered.
    pub(super) fn answering_pma(&self, at: PortId) -> Reading<Pma<'s>> {
        let snapshot = self.snapshot();
        let agent = snapshot.port(at).ok_or(Gap::NOT_REQUESTED)?.performance_agent.get()?;
        let patience = agent.patience().max(snapshot.node(at.guid).patience(at.port));
        Ok(Pma::allowing(self.session, self.performance_agents.borrow()[&at], patience))
    }

    /// The same on InfiniBand, with the counters that it has.
    pub(super) fn pma(&self, at: PortId) -> Reading<(Pma<'s>, Plan)> {
        let plan =
            Plan::new(self.snapshot().port(at).ok_or(Gap::NOT_REQUESTED)?.infiniband_agent()?);
        Ok((self.answering_pma(at)?, plan))
    }

    /// The selected ports that the agent behind a LID port counts for.
    pub(super) fn served_by(&self, at: PortId, selection: Selection) -> Vec<PortId> {
        self.look(at, |node| {
            let served = selection.ports(node).filter(|port| node.lid_port(port.number) == at.port);
            let served = served.map(|port| node.id(port.number));
            served.filter(|&at| self.watched.is_none_or(|it| it.is_sampled(at))).collect()
        })
    }

    async fn for_each_port(
        &self,
        selection: Selection,
        work: impl AsyncFn(PortId, Reading<(&Pma<'_>, Plan)>),
    ) {
        let each = async |at: PortId| {
            let agent = self.pma(at);
            let agent = agent.as_ref().map(|(pma, plan)| (pma, *plan)).map_err(|&gap| gap);
            let ports = self.served_by(at, selection);
            stream::iter(ports)
                .for_each_concurrent(REQUESTS_PER_NODE, |port| work(port, agent))
                .await;
        };
        stream::iter(self.agents(selection)).for_each_concurrent(NODES_AT_ONCE, each).await;
    }
}

/// Reads each counter from the widest attribute that has it, and an error counter from both.
pub(super) async fn sample(pma: &Pma<'_>, plan: Plan, port: PortNumber) -> Reading<Counters> {
    let session = pma.session();
    let read_narrow =
        async || pma.counters::<PortCounters>(port).await.map_err(Gap::unless_refused);
    // Those of the wide counters that do not arrive whole are read narrow.
    let is_garbled = |counter: &Counter| {
        PortCountersExtended::FIELDS.iter().any(|field| {
            field.name() == counter.name() && field.bit_offset() >= 8 * session.intact_data()
        })
    };
    let garbled = if session.port().intact_bytes < Mad::SIZE {
        plan.counters().iter().filter(is_garbled).collect()
    } else {
        CounterSet::EMPTY
    };
    let (narrow_only, in_both) = (plan.narrow_only() | garbled, plan.in_both_widths());
    let wide = async {
        let valid = decided(plan.wide())?.without(garbled);
        let attribute =
            pma.counters::<PortCountersExtended>(port).await.map_err(Gap::unless_refused)?;
        Ok((attribute, valid, session.now()))
    };
    let needs_narrow = !narrow_only.is_empty() || session.may_ask(Addition::NarrowErrors).is_ok();
    let narrow = async { if needs_narrow { Some(read_narrow().await) } else { None } };
    let (wide, mut narrow): (Reading<_>, _) = join(wide, narrow).await;

    let mut counters = Counters::default();
    counters.taken_at = session.now();
    let mut from_narrow = narrow_only;
    let mut wide_failure = None;
    match wide {
        Ok((attribute, valid, time)) => {
            counters.take(&attribute, valid);
            counters.taken_at = time;
        }
        Err(Gap::Failed(failure)) => wide_failure = Some(failure),
        Err(Gap::Skipped(_)) => {
            from_narrow = plan.narrow();
            if narrow.is_none() {
                narrow = Some(read_narrow().await);
            }
        }
    }
    match narrow {
        Some(Ok(attribute)) => {
            let implausible = counters.seen().without(counters.read()) & plan.narrow();
            counters.take_larger(&attribute, from_narrow | in_both | implausible);
        }
        Some(Err(Gap::Failed(failure))) => {
            // A wide error counter at 0 may be one that the device does not fill in.
            let unsure = in_both.iter().filter(|&it| counters.get(it) == Ok(0)).collect();
            counters.mark_failed(from_narrow | unsure, failure);
        }
        Some(Err(Gap::Skipped(_))) => counters.refused = from_narrow,
        None => {}
    }
    if let Some(failure) = wide_failure {
        counters.mark_failed(plan.counters().without(counters.read() | counters.refused), failure);
    }
    if counters.read().is_empty() {
        return Err(counters.failure().map_or(Gap::Skipped(Reason::Refused), Gap::Failed));
    }
    Ok(counters)
}
