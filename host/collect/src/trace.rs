//! Reading just what it takes to follow a packet.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use madcap_analysis::routing::{Break, Route};
use madcap_core::policy::multicast::Extent;
use madcap_core::policy::performance::Scope;
use madcap_core::wire::{Guid, PortNumber};
use madcap_model::{AnyLid, Gap, PortId, Selection, Snapshot, Target};

use super::routes::{read_multicast, read_unicast};
use super::{CounterDetail, Equipment, NODES_AT_ONCE, PortDetail, Survey, Wants};
use crate::error::{Error, Result};

const ENDS: Wants = Wants { switch_info: true, neighbours: false, ..Wants::LINKS };

impl Survey<'_> {
    /// The LID ports of a target, each reached by a directed route.
    pub async fn find_ends(&self, target: &Target) -> Result<Vec<PortId>> {
        let mut ends = Vec::new();
        let by_tables = match target {
            // One walk, kept here, serves both ends.
            Target::Name(_) | Target::Guid(_) => None,
            _ => match self.ways_to(target, Wants::LINKS, false).await {
                // That may be the very fault that is being looked for.
                Err(Error::Unreachable(_)) if matches!(target, Target::Lid(_)) => None,
                ways => Some(ways?.0),
            },
        };
        match by_tables {
            Some(ways) => {
                for (path, guid) in ways {
                    ends.push(self.lid_port(self.reach_by(target, path, guid).await?));
                }
            }
            None => {
                // A walk goes on only from nodes that it has not visited.
                self.unvisited.replace(self.paths.borrow().keys().copied().collect());
                self.unvisited.borrow_mut().sort_unstable();
                ends = self.search(target, true).await?;
            }
        }
        for &at in &ends {
            self.visit(at, Some(&[]), Wants { ports: PortDetail::LidPorts, ..ENDS }).await;
        }
        Ok(ends)
    }

    /// Reads the entries for `lid` and the links that `follow` turns out to need.
    pub async fn follow(
        &self,
        lid: AnyLid,
        follow: impl Fn(&Snapshot) -> Vec<Route>,
    ) -> Vec<Route> {
        for switch in self.snapshot.borrow_mut().nodes_mut().filter_map(|it| it.switch.as_mut()) {
            (switch.unicast, switch.multicast) = (Err(Gap::NOT_REQUESTED), Err(Gap::NOT_REQUESTED));
        }
        let (mut tables, mut links) = (BTreeSet::new(), BTreeSet::new());
        loop {
            let routes = follow(&self.snapshot());
            let known = (tables.len(), links.len());
            for route in &routes {
                for exit in route.exits().filter(|&exit| links.insert(exit)) {
                    self.read_link(exit).await;
                }
                if let Err(Break::TableUnread(switch, _)) = route.end
                    && tables.insert(switch)
                {
                    self.read_entry(switch, lid).await;
                }
            }
            if known == (tables.len(), links.len()) {
                return routes;
            }
        }
    }

    async fn read_link(&self, exit: PortId) {
        self.visit(self.lid_port(exit), Some(&[exit.port]), Wants { neighbours: true, ..ENDS })
            .await;
        if self.snapshot().port(exit).is_some_and(|port| port.peer == Err(Gap::NOT_REQUESTED)) {
            self.look_out_of(exit).await;
        }
        let far = self.snapshot().port(exit).and_then(|port| port.peer.ok());
        if let Some(far) = far {
            self.visit(self.lid_port(far), Some(&[far.port]), ENDS).await;
        }
    }

    /// Finds the neighbour of an adapter, which passes on only this host's own SMPs.
    async fn look_out_of(&self, at: PortId) {
        match self.sma(at).path().route() {
            Some(route) if route.hop_count() == 0 => drop(self.probe(route, at).await),
            _ => self.look_back(at).await,
        }
    }

    async fn read_entry(&self, switch: Guid, lid: AnyLid) {
        let at = PortId { guid: switch, port: PortNumber::MANAGEMENT };
        self.visit(at, Some(&[]), ENDS).await;
        let (info, port_count) = self.look(at, |node| (node.switch_attribute(), node.port_count));
        let (info, sma) = (info.and_then(|it| it.ok_or(Gap::NOT_REQUESTED)), self.sma(at));
        if lid < AnyLid::first_multicast(self.session.technology()) {
            let table = read_unicast(&sma, info, &(lid..=lid)).await;
            self.note(at, |node| node.switch.iter_mut().for_each(|it| it.unicast = table.clone()));
        } else {
            let table = read_multicast(&sma, info, port_count, Extent::UpToTop, &(lid..=lid)).await;
            self.note(at, |node| {
                node.switch.iter_mut().for_each(|it| it.multicast = table.clone());
            });
        }
    }

    /// Reads the counters and the cable of each of these ports.
    pub async fn read_health(&self, ports: &BTreeSet<PortId>, scope: Scope) {
        let ports = Vec::from_iter(ports.iter().copied());
        let of_node = async |ports: &[PortId]| {
            for at in ports {
                let port = Selection::of(at.guid, Some(at.port));
                self.read_performance_agents(port, scope).await;
                self.read_counters(port, CounterDetail::Ports).await;
                let wanted = Equipment { cables: true, boards: false, histograms: false };
                self.read_equipment(port, scope, wanted).await;
            }
        };
        let nodes = stream::iter(ports.chunk_by(|a, b| a.guid == b.guid));
        nodes.for_each_concurrent(NODES_AT_ONCE, of_node).await;
    }
}
