//! What a sweep takes over from the one before, and how it makes sure that this still holds.

use std::cell::Cell;

use futures_util::{StreamExt, stream};
use madcap_analysis::restart::Counts;
use madcap_model::{Cause, Gap, Link, PortId, Samples, Selection, Snapshot};

use crate::agent::Sma;
use crate::{CounterDetail, NODES_AT_ONCE, Path, Survey, Sweep};

#[derive(Clone, Copy)]
pub(crate) struct Recalled<'s> {
    snapshot: &'s Snapshot,
    samples: &'s Samples,
}

impl<'s> Survey<'s> {
    pub(super) fn recall(&self, last: Option<&'s Snapshot>, samples: &'s Samples) {
        self.recalled.set(last.map(|snapshot| Recalled { snapshot, samples }));
    }

    /// Joins a port that is up to the switch that it led to before, if that has answered this
    /// sweep, and if a counter will show whether the cable has been out since.
    pub(crate) fn recall_cable(&self, near: PortId) -> bool {
        let Some(Recalled { snapshot: last, samples }) = self.recalled.get() else { return false };
        let far = last.port(near).and_then(|port| port.peer.ok()).filter(|&far| {
            self.snapshot().find(far.guid).is_some_and(|node| node.is_switch())
                && [near, far].iter().any(|at| Counts::of(samples.get(at)).counts_downs())
        });
        let is_joined = far.is_some_and(|far| self.connect(near, far).is_ok());
        self.unprobed.borrow_mut().extend(is_joined.then_some(near));
        is_joined
    }

    /// Reads the counters, and with them the cables if those are wanted.
    pub(super) async fn sample(&self, sweep: Sweep) {
        let lids = self.agent_lids().confirmed_later();
        Box::pin(self.find_cut_off(Selection::FABRIC, sweep.scope, &lids)).await;
        let each = async |at: PortId| {
            if !(lids.of(at).is_ok() && self.recall_agent(at)) {
                self.read_performance_agent(at, sweep.scope, &lids).await;
            }
        };
        stream::iter(self.agents(Selection::FABRIC)).for_each_concurrent(NODES_AT_ONCE, each).await;
        self.read_counters(Selection::FABRIC, CounterDetail::Ports).await;
        self.sweep_cables(sweep).await;
    }

    /// Which counters an agent has changes only with its firmware.
    fn recall_agent(&self, at: PortId) -> bool {
        let known =
            self.recalled.get().and_then(|it| it.snapshot.port(at)?.performance_agent.get().ok());
        let (Some(&agent), Ok(lid)) = (known, self.own_lid(at)) else { return false };
        self.performance_agents.borrow_mut().insert(at, self.performance_address(lid));
        self.note(at, |node| node.port_mut(at.port).performance_agent = Ok(agent).into());
        true
    }

    pub(super) fn keep_tables(&self, last: &Snapshot) {
        for node in self.snapshot.borrow_mut().nodes_mut() {
            let earlier = last.node(node.guid);
            node.adaptive_routing = earlier.adaptive_routing.clone();
            if let (Some(switch), Some(earlier)) = (&mut node.switch, &earlier.switch) {
                (switch.unicast, switch.multicast) =
                    (earlier.unicast.clone(), earlier.multicast.clone());
            }
        }
    }

    /// A manager may give a LID to another port at any moment. So each LID that has answered is now
    /// asked who is behind it, and what came from a stranger is dropped.
    pub(super) async fn confirm_readings(&self) {
        let each = async |at: PortId| {
            let has_answered = self.look(at, |node| {
                let mut served = node.ports.iter().filter(|it| node.lid_port(it.number) == at.port);
                served.any(|port| port.counters.is_ok()) || node.firmware.get().is_ok()
            });
            let Some(to) = self.addressee(at).ok().filter(|_| has_answered) else { return };
            match self.confirm(to).await {
                // A capture of another command lacks this question.
                Err(gap) if gap.cause() != Some(Cause::NotRecorded) => self.drop_readings(at, gap),
                _ => {}
            }
        };
        stream::iter(self.agents(Selection::FABRIC)).for_each_concurrent(NODES_AT_ONCE, each).await;
    }

    fn drop_readings(&self, at: PortId, gap: Gap) {
        self.note(at, |node| {
            if node.firmware.get().is_ok() {
                (node.firmware, node.psid) = (Err(gap).into(), Err(gap).into());
                (node.temperature, node.inventory) = (Err(gap).into(), Err(gap).into());
            }
            node.port_mut(at.port).performance_agent = Err(gap).into();
            let is_switch = node.is_switch();
            for port in &mut node.ports {
                if port.counters.is_ok() && (is_switch || port.number == at.port) {
                    port.counters = Err(gap);
                }
                if port.cable.get().is_ok() {
                    port.cable = Err(gap).into();
                }
            }
        });
    }

    /// Probes each link that has been down since the last sweep, and each recalled one that may
    /// have been. Returns whether they all still lead where the snapshot says.
    pub(super) async fn confirm_links(&self, earlier: &Samples) -> bool {
        let unprobed = self.unprobed.take();
        let is_in_doubt = |link: &Link<'_>| {
            let ends = link.ends.map(|(node, port)| {
                (Counts::of(port.sample().ok()), Counts::of(earlier.get(&node.id(port.number))))
            });
            let downs = ends.map(|(now, before)| now.downs_since(before));
            let is_steady =
                downs.contains(&Some(0)) && !ends.iter().any(|it| it.0.has_fallen(it.1));
            downs.iter().any(|&it| it > Some(0))
                || (!is_steady && link.ids().iter().any(|at| unprobed.contains(at)))
        };
        let doubtful =
            Vec::from_iter(self.snapshot().links().filter(is_in_doubt).map(|it| it.ids()));
        let do_hold = Cell::new(true);
        let each = async |ends| {
            let holds = self.still_joins(ends).await;
            do_hold.update(|all| all && holds);
        };
        stream::iter(doubtful).for_each_concurrent(NODES_AT_ONCE, each).await;
        do_hold.get()
    }

    async fn still_joins(&self, [a, b]: [PortId; 2]) -> bool {
        // Only a switch and the local port pass an SMP on.
        let passes_on =
            |at: PortId| self.look(at, |it| it.is_switch()) || self.snapshot().local == Some(at);
        let [near, far] = if passes_on(a) { [a, b] } else { [b, a] };
        let Some(route) = self.sma(near).path().route().and_then(|it| it.then(near.port)) else {
            return true;
        };
        let key = self.keys.of(self.way_to(far).1);
        let answer = Sma::new(self.session, Path::Directed(route), key).node_info().await;
        answer.is_ok_and(|info| PortId { guid: info.node_guid(), port: info.local_port() } == far)
    }
}
