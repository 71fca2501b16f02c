//! Reading counters by exception: a node's ports only if its sum over them gives a reason.

use std::cell::RefCell;
use std::future::ready;
use std::rc::Rc;

use futures_channel::mpsc;
use futures_util::future::join;
use futures_util::{Stream, StreamExt, stream};
use madcap_core::policy::performance::{Plan, Scope};
use madcap_core::wire::{Counter, CounterGroup, CounterSet, Guid, Mad, Method, PortNumber};
use madcap_model::{Counters, Node, PortId, Reading, Selection};
use rustc_hash::FxHashMap;

use super::clearing::Clear;
use super::counters::sample;
use super::reach::{Lids, Reached};
use super::{Batch, NODES_AT_ONCE, Pma, REQUESTS_PER_NODE, Survey, Wants};
use crate::error::Result;

/// The counters that have a group of details, and the select mask of all those.
const DETAILS: [(Counter, CounterGroup, u64); 2] = [
    (Counter::RcvErrors, CounterGroup::RCV_ERROR_DETAILS, 0x3F),
    (Counter::XmitDiscards, CounterGroup::XMIT_DISCARD_DETAILS, 0xF),
];

pub struct Exceptions<'a> {
    /// The counters of a sample that call for a closer look. With none, every port is read.
    pub notable: Option<&'a dyn Fn(&Counters) -> CounterSet>,
    pub details: bool,
    /// What is counted between reading and clearing is lost, so such a reading waits for the walk.
    pub will_clear: bool,
}

/// What was found out about a node, besides its ports' counters, which go into the snapshot.
#[derive(Default)]
pub struct Checked {
    /// The sum over its ports, if its agent offers one.
    pub sum: Option<Reading<Box<Counters>>>,
    pub details: Vec<(PortNumber, Counter, CounterGroup, Reading<Mad>)>,
    /// Whether the sum showed that the ports need not be read.
    is_clean: bool,
}

impl Survey<'_> {
    /// Finds the fabric, and checks the nodes that are wanted while it does.
    ///
    /// Only the whole fabric shows that a LID is not shared. So what was read from a LID that
    /// then turns out to be shared, or to lead elsewhere, is dropped.
    pub async fn walk_and_check(
        &self,
        wants: Wants,
        is_wanted: impl Fn(&Node) -> bool,
        wanted: &Exceptions<'_>,
    ) -> Result<FxHashMap<Guid, Checked>> {
        let (sender, visited) = mpsc::unbounded();
        let walk = self.walk_telling(wants, move |at| _ = sender.unbounded_send(at));
        let (mut reached, mut begun) = (Reached::default(), FxHashMap::default());
        let ready_nodes = visited.filter_map(|at: PortId| {
            reached.extend_to(&self.snapshot(), at);
            let agents = self.agents_of(at.guid);
            let is_ready = !wanted.will_clear
                && self.look(at, |node| is_wanted(node) && node.switch_attribute().is_ok())
                && agents.iter().all(|&at| reached.contains(at) && self.own_lid(at).is_ok())
                && !begun.contains_key(&at.guid);
            begun.extend(is_ready.then_some((at.guid, agents.len())));
            ready(is_ready.then_some(at.guid))
        });
        let claimed = self.claimed_lids();
        let early = self.check_nodes(ready_nodes, wanted, &claimed);
        let (walked, mut all) = join(walk, early).await;
        walked?;

        let lids = self.agent_lids();
        let is_sound = async |guid: Guid| {
            let agents = self.agents_of(guid);
            let mut is_sound = agents.len() == begun[&guid];
            for at in agents {
                let has_answered = self.answering_pma(at).is_ok();
                is_sound &=
                    lids.of(at).is_ok() && (!has_answered || lids.confirm(at).await.is_ok());
            }
            (guid, is_sound)
        };
        let verdicts = stream::iter(all.keys().copied()).map(is_sound);
        let verdicts: FxHashMap<Guid, bool> =
            verdicts.buffer_unordered(NODES_AT_ONCE).collect().await;
        all.retain(|guid, _| verdicts[guid]);
        let is_left = |node: &&Node| is_wanted(node) && !all.contains_key(&node.guid);
        let rest: Vec<Guid> =
            self.snapshot().nodes().iter().filter(is_left).map(|it| it.guid).collect();
        all.extend(self.check_nodes(stream::iter(rest), wanted, &lids).await);
        Ok(all)
    }

    /// Checks nodes that have been found already.
    pub async fn read_exceptions(
        &self,
        nodes: Vec<Guid>,
        wanted: &Exceptions<'_>,
    ) -> FxHashMap<Guid, Checked> {
        self.check_nodes(stream::iter(nodes), wanted, &self.agent_lids()).await
    }

    fn agents_of(&self, node: Guid) -> Vec<PortId> {
        self.agents(Selection::of(node, None))
    }

    async fn check_nodes(
        &self,
        nodes: impl Stream<Item = Guid>,
        wanted: &Exceptions<'_>,
        lids: &Lids<'_, '_>,
    ) -> FxHashMap<Guid, Checked> {
        let each = async |guid| {
            let agents = self.agents_of(guid);
            for &at in &agents {
                self.read_performance_agent(at, Scope::Everything, lids).await;
            }
            let checked = RefCell::new(Checked::default());
            if let Some(&first) = agents.first() {
                self.check(first, wanted, &checked).await;
            }
            (guid, checked.into_inner())
        };
        nodes.map(each).buffer_unordered(NODES_AT_ONCE).collect().await
    }

    async fn check(&self, first: PortId, wanted: &Exceptions<'_>, checked: &RefCell<Checked>) {
        let agent = self.pma(first);
        let summing = agent.as_ref().ok().filter(|(_, plan)| plan.all_port_select().is_run());
        let mut needs_ports = true;
        if let Some(((pma, plan), notable)) = summing.zip(wanted.notable) {
            let sum = self.sample_with_details(pma, *plan, PortNumber::ALL, wanted, checked).await;
            // Half a sum does not show that the other half is clean.
            let sum =
                sum.and_then(|sum| sum.failure().map_or(Ok(sum), |failure| Err(failure.into())));
            needs_ports = !sum.as_ref().is_ok_and(|sum| notable(sum).is_empty());
            checked.borrow_mut().sum = Some(sum.map(Box::new));
        }
        let each = async |at: PortId| {
            let sample = async {
                self.look(at, |node| node.has_counters(at.port))?;
                let own;
                let (pma, plan) = if self.lid_port(at) == first {
                    agent.as_ref()
                } else {
                    own = self.pma(at);
                    own.as_ref()
                }
                .map_err(|&gap| gap)?;
                let sample = self.sample_with_details(pma, *plan, at.port, wanted, checked).await?;
                Ok(Box::new(sample))
            }
            .await;
            self.note(at, |node| node.port_mut(at.port).counters = sample);
        };
        if needs_ports {
            let ports: Vec<PortId> = self
                .look(first, |node| node.ports.iter().map(|port| node.id(port.number)).collect());
            stream::iter(ports).for_each_concurrent(REQUESTS_PER_NODE, each).await;
        }
        checked.borrow_mut().is_clean = !needs_ports;
    }

    async fn sample_with_details(
        &self,
        pma: &Pma<'_>,
        plan: Plan,
        port: PortNumber,
        wanted: &Exceptions<'_>,
        checked: &RefCell<Checked>,
    ) -> Reading<Counters> {
        let sample = sample(pma, plan, port).await?;
        let notable = wanted
            .notable
            .filter(|_| wanted.details)
            .map(|notable| notable(&sample))
            .unwrap_or_default();
        for (counter, group, _) in DETAILS.into_iter().filter(|it| notable.contains(it.0)) {
            let reply = pma.send(group.request(Method::GET, port, 0)).await;
            checked.borrow_mut().details.push((port, counter, group, reply));
        }
        Ok(sample)
    }
}

impl<'s> Survey<'s> {
    /// What it takes to clear the `wanted` counters of a node that has been checked.
    pub fn plan_clearing_of(
        &self,
        node: Guid,
        checked: &Checked,
        wanted: CounterSet,
        with_details: bool,
    ) -> Vec<Batch<Clear<'s>>> {
        let selection = Selection::of(node, None);
        let batch = |(index, at): (usize, PortId)| {
            let (pma, plan) = self.pma(at).ok()?;
            let pma = Rc::new(pma);
            let clear = |port: PortId, before: &Counters| {
                let mut clear = Clear::new(Rc::clone(&pma), plan, port, before, wanted);
                if before.failure().is_some() {
                    // Half a sample is not printed in full, so none of it is cleared.
                    clear.select_nothing();
                }
                let details = DETAILS.iter().filter(|it| with_details && wanted.contains(it.0));
                clear.extras = details
                    .map(|&(_, group, all)| group.request(Method::SET, port.port, all))
                    .collect();
                clear
            };
            let changes = match &checked.sum {
                Some(Ok(sum)) if checked.is_clean => Vec::from_iter(
                    (index == 0).then(|| clear(PortId { port: PortNumber::ALL, ..at }, sum)),
                ),
                _ => {
                    let (snapshot, ports) = (self.snapshot(), self.served_by(at, selection));
                    let sample = |port| snapshot.port(port)?.sample().ok();
                    ports.into_iter().filter_map(|port| Some(clear(port, sample(port)?))).collect()
                }
            };
            Some(Batch { to: self.addressee(at).ok()?, changes })
        };
        self.agents_of(node).into_iter().enumerate().filter_map(batch).collect()
    }
}
