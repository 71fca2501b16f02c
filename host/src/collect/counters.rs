//! Reading and clearing counters.

use std::cell::RefCell;

use futures_util::future::join;
use futures_util::{StreamExt, stream};
use madcap_core::policy::performance::{self, Plan, Scope};
use madcap_core::requester::Address;
use madcap_core::wire::{
    Class, Counter, CounterSet, Layout, Lid, Mad, PortCounters, PortCountersExtended, PortNumber,
};

use super::agent::Pma;
use super::{NODES_AT_ONCE, REQUESTS_PER_NODE, Survey};
use crate::snapshot::{Counters, Gap, PortId, Reading, Reason, Selection, Technology, decided};

/// What became of clearing each port whose counters had been read.
pub type Clearing = Vec<(PortId, Reading<()>)>;

/// How much to read of an Omni-Path port. An InfiniBand one always gives its own counters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CounterDetail {
    Ports,
    /// Those of each virtual lane too.
    Lanes,
}

impl Survey<'_> {
    /// Decides, without a packet, which agents to ask, and reads the ClassPortInfo of those.
    pub async fn read_performance_agents(&self, selection: Selection, scope: Scope) {
        let lid_of = self.agent_lids();
        let each = |at| self.read_performance_agent(at, scope, &lid_of);
        stream::iter(self.agents(selection)).for_each_concurrent(NODES_AT_ONCE, each).await;
    }

    pub(super) async fn read_performance_agent(
        &self,
        at: PortId,
        scope: Scope,
        lid_of: &impl Fn(PortId) -> Reading<Lid>,
    ) {
        let agent = async {
            self.look(at, |node| decided(performance::node_agent(node.info?.node_type(), scope)))?;
            let mut address = Address::new(Class::PERFORMANCE, lid_of(at)?);
            if self.session.technology() == Technology::OmniPath {
                // Its virtual fabrics need not include SL 0, and the manager's is sure to be routed.
                address.service_level = self.session.port().addresses.manager_level;
            }
            let pma = Pma::new(self.session, address);
            let info = pma.class_port_info().await.map_err(Gap::unless_refused)?;
            self.performance_agents.borrow_mut().insert(at, pma.address());
            Ok(info)
        }
        .await;
        self.note(at, |node| node.port_mut(at.port).performance_agent = agent.into());
    }

    /// Takes one sample from each selected port. The agents must have been read.
    pub async fn read_counters(&self, selection: Selection, detail: CounterDetail) {
        if self.session.technology() == Technology::OmniPath {
            return self.read_omni_path_counters(selection, detail).await;
        }
        self.for_each_port(selection, async |at, agent| {
            let sample = async {
                // A port with no counters of its own says so, whatever became of its node's agent.
                self.look(at, |node| node.has_counters(at.port))?;
                let (pma, plan) = agent?;
                self.sample(pma, plan, at.port).await.map(Box::new)
            };
            let sample = sample.await;
            self.note(at, |node| node.port_mut(at.port).counters = sample);
        })
        .await;
    }

    /// Clears the counters that the last sample holds, so that no value is lost unseen.
    pub async fn clear_counters(&self, selection: Selection, is_dry_run: bool) -> Clearing {
        if self.session.technology() == Technology::OmniPath {
            return self.clear_omni_path_counters(selection, is_dry_run).await;
        }
        let outcomes = RefCell::new(Vec::new());
        self.for_each_port(selection, async |at, agent| {
            let read = self
                .snapshot()
                .port(at)
                .and_then(|port| port.counters.as_ref().ok().map(|it| it.read()));
            if let (Ok((pma, plan)), Some(read)) = (agent, read) {
                let outcome =
                    if is_dry_run { Ok(()) } else { clear(pma, plan, at.port, read).await };
                outcomes.borrow_mut().push((at, outcome));
            }
        })
        .await;
        outcomes.into_inner()
    }

    /// The agent behind a governing port, if it has answered.
    pub(super) fn answering_pma(&self, at: PortId) -> Reading<Pma<'_>> {
        let snapshot = self.snapshot();
        snapshot.port(at).ok_or(Gap::NOT_REQUESTED)?.performance_agent.get()?;
        Ok(Pma::new(self.session, self.performance_agents.borrow()[&at]))
    }

    /// The same on InfiniBand, with the counters that it has.
    pub(super) fn pma(&self, at: PortId) -> Reading<(Pma<'_>, Plan)> {
        let plan =
            Plan::new(self.snapshot().port(at).ok_or(Gap::NOT_REQUESTED)?.infiniband_agent()?);
        Ok((self.answering_pma(at)?, plan))
    }

    /// The selected ports that the agent behind a governing port counts for.
    pub(super) fn served_by(&self, at: PortId, selection: Selection) -> Vec<PortId> {
        self.look(at, |node| {
            let served =
                selection.ports(node).filter(|port| node.governing(port.number) == at.port);
            served.map(|port| node.id(port.number)).collect()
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

    /// Reads each counter from the widest attribute that has it.
    pub(super) async fn sample(
        &self,
        pma: &Pma<'_>,
        plan: Plan,
        port: PortNumber,
    ) -> Reading<Counters> {
        let read_narrow =
            async || pma.counters::<PortCounters>(port).await.map_err(Gap::unless_refused);
        // Those of the wide counters that do not arrive whole are read narrow.
        let is_garbled = |counter: &Counter| {
            PortCountersExtended::FIELDS.iter().any(|field| {
                field.name() == counter.name()
                    && field.bit_offset() >= 8 * self.session.intact_data()
            })
        };
        let garbled = if self.session.port().intact_bytes < Mad::SIZE {
            plan.counters().iter().filter(is_garbled).collect()
        } else {
            CounterSet::EMPTY
        };
        let narrow_only = plan.narrow_only() | garbled;
        let wide = async {
            let valid = decided(plan.wide())?.without(garbled);
            let attribute =
                pma.counters::<PortCountersExtended>(port).await.map_err(Gap::unless_refused)?;
            Ok((attribute, valid, self.session.now()))
        };
        let narrow =
            async { if narrow_only.is_empty() { None } else { Some(read_narrow().await) } };
        let (wide, mut narrow): (Reading<_>, _) = join(wide, narrow).await;

        let mut counters = Counters::default();
        counters.taken_at = self.session.now();
        let mut from_narrow = narrow_only;
        match wide {
            Ok((attribute, valid, time)) => {
                counters.take(&attribute, valid);
                counters.taken_at = time;
            }
            Err(Gap::Failed(failure)) => {
                counters.mark_failed(plan.counters().without(from_narrow), failure)
            }
            Err(Gap::Skipped(_)) => {
                from_narrow = plan.narrow();
                if narrow.is_none() {
                    narrow = Some(read_narrow().await);
                }
            }
        }
        match narrow {
            Some(Ok(attribute)) => counters.take(&attribute, from_narrow),
            Some(Err(Gap::Failed(failure))) => counters.mark_failed(from_narrow, failure),
            Some(Err(Gap::Skipped(_))) => counters.refused = from_narrow,
            None => {}
        }
        if counters.read().is_empty() {
            return Err(counters.failure().map_or(Gap::Skipped(Reason::Refused), Gap::Failed));
        }
        Ok(counters)
    }
}

async fn clear(pma: &Pma<'_>, plan: Plan, port: PortNumber, read: CounterSet) -> Reading<()> {
    let (narrow, wide) = (plan.narrow() & read, decided(plan.wide()).unwrap_or_default() & read);
    let mut outcomes = Vec::new();
    if plan.narrow_only().without(read).is_empty() && !narrow.is_empty() {
        outcomes.push(pma.clear::<PortCounters>(port, narrow).await);
    }
    if !wide.is_empty() {
        let outcome = pma.clear::<PortCountersExtended>(port, wide).await;
        // An agent that refused to show this attribute has nothing in it to clear.
        let is_moot = wide.without(narrow).is_empty()
            && outcome.is_err_and(|gap| gap.unless_refused() != gap);
        outcomes.extend((!is_moot).then_some(outcome));
    }
    outcomes.into_iter().collect()
}
