//! Agents whose routes cross a switch that does not answer.
//!
//! Until the subnet manager routes around a dead switch, each of them would cost all its timeouts.
//! The forwarding tables tell which they are. But a switch may ignore SMPs and still forward, so a
//! few are asked all the same, and the rest go by those.

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures_util::future::join;
use futures_util::{StreamExt, stream};
use madcap_core::policy::performance::{Scope, node_agent};
use madcap_core::wire::{AttributeId, DirectedRoute, Lid, PortNumber};
use madcap_formats::capture::Addition;
use madcap_model::{Cause, Failure, Gap, Node, PortId, Selection};

use super::agent::Pma;
use super::reach::Lids;
use super::{NODES_AT_ONCE, Survey};

/// Those whose route leads into one silent port.
type Agents = BTreeMap<PortId, Lid>;

pub(super) fn gap() -> Gap {
    Failure::of_smp(AttributeId::NODE_INFO, Cause::RouteCrossesSilence).into()
}

impl Survey<'_> {
    /// Finds them, so that [`Lids::of`] gives no LID for them.
    pub(super) async fn find_cut_off(
        &self,
        selection: Selection,
        scope: Scope,
        lids: &Lids<'_, '_>,
    ) {
        let has_silence = self.snapshot().ports().any(|it| it.1.peer.is_err_and(Gap::is_silence));
        let local = self.snapshot().local.filter(|_| has_silence && self.is_whole_fabric.get());
        let Some(local) = local.map(|at| self.lid_port(at)) else { return };
        let may_ask = self.session.view.is_none() && self.session.may_ask(Addition::CutOff).is_ok();
        let Some(local_lid) = self.own_lid(local).ok().filter(|_| may_ask) else { return };

        let by_port = RefCell::new(BTreeMap::<PortId, Agents>::new());
        let is_asked =
            |node: &Node| node.info.is_ok_and(|it| node_agent(it.node_type(), scope).is_run());
        let agents =
            self.agents(selection).into_iter().filter(|&at| at != local && self.look(at, is_asked));
        let follow = async |at: PortId| {
            let Ok(lid) = lids.of(at) else { return };
            let port = match self.silent_port_on_way(local, lid).await {
                None => self.silent_port_on_way(at, local_lid).await,
                port => port,
            };
            port.into_iter()
                .for_each(|port| _ = by_port.borrow_mut().entry(port).or_default().insert(at, lid));
        };
        stream::iter(agents).for_each_concurrent(NODES_AT_ONCE, follow).await;

        let mut groups = Vec::from_iter(by_port.take().into_values());
        let ports = groups.len();
        // One agent may be dead itself, unless those behind all the other ports are as silent.
        if ports == 1 && self.session.may_ask(Addition::DeadDestinations).is_ok() {
            let mut by_last = groups.clone();
            let first = self.keep_silent(&mut groups, BTreeMap::first_key_value);
            join(first, self.keep_silent(&mut by_last, BTreeMap::last_key_value)).await;
            groups.truncate(by_last.len());
        } else {
            self.keep_silent(&mut groups, BTreeMap::first_key_value).await;
            if ports == 1 || groups.len() < ports {
                self.keep_silent(&mut groups, BTreeMap::last_key_value).await;
            }
        }
        self.cut_off.borrow_mut().extend(groups.iter().flat_map(BTreeMap::keys));
    }

    /// Asks one agent of each group, and drops the groups of those that answer.
    async fn keep_silent(
        &self,
        groups: &mut Vec<Agents>,
        witness: fn(&Agents) -> Option<(&PortId, &Lid)>,
    ) {
        let is_silent = async |agents: Agents| {
            let (&at, &lid) = witness(&agents)?;
            let patience = self.look(at, |node| node.patience(at.port));
            let pma = Pma::allowing(self.session, self.performance_address(lid), patience);
            pma.class_port_info().await.is_err_and(Gap::is_silence).then_some(agents)
        };
        let asked = stream::iter(std::mem::take(groups)).map(is_silent).buffered(NODES_AT_ONCE);
        groups.extend(asked.collect::<Vec<_>>().await.into_iter().flatten());
    }

    /// The port at which a packet for `lid` would go on to a silent neighbour, if the tables show one.
    async fn silent_port_on_way(&self, from: PortId, lid: Lid) -> Option<PortId> {
        let mut exit = from;
        for _ in 0..DirectedRoute::MAX_HOPS {
            if self.look(exit, Node::is_switch) {
                let port = self.exit_for(self.lid_port(exit), lid).await.ok()??;
                exit.port = Some(port).filter(|&it| it != PortNumber::MANAGEMENT)?;
            }
            match self.snapshot().port(exit)?.peer {
                Ok(far) if self.look(far, Node::is_switch) => exit = far,
                Err(gap) if gap.is_silence() => return Some(exit),
                _ => break,
            }
        }
        None
    }
}
