//! Reaching one target with as few MADs as its kind of name allows.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};

use madcap_core::wire::{DirectedRoute, Guid, Lid, PortNumber};

use super::agent::{Path, Sma};
use super::routes::read_unicast;
use super::{NODES_AT_ONCE, PortDetail, Survey, Wants};
use crate::error::{Error, Result};
use crate::snapshot::{AnyLid, Gap, Gaps, Node, PortId, Selection, Snapshot, Target};

impl Survey<'_> {
    /// Reads what is wanted of the target, or of one port of it.
    pub async fn examine(
        &self,
        target: &Target,
        port: Option<PortNumber>,
        wants: Wants,
    ) -> Result<Selection> {
        // The kernel refuses to send such a route, with an error that does not say why.
        let local = self.session.port().number;
        if let Target::Route(route) = target
            && local != PortNumber::MANAGEMENT
            && route.ports().next().is_some_and(|first| first != local)
        {
            return Err(Error::Usage(format!("routes from this port start with 0,{local}")));
        }
        let mut reached = Vec::new();
        for (path, guid) in self.ways_to(target, wants).await? {
            let is_local = path == Path::Directed(DirectedRoute::LOCAL);
            let at = if is_local {
                self.reach_local().await
            } else {
                self.reach(path, self.keys.of(guid)).await
            };
            reached.push(at.map_err(|gap| Error::Unreachable(format!("{target} {gap}")))?);
        }

        let node = reached.first().map(|at| at.guid);
        if let Some(other) = reached.iter().find(|at| Some(at.guid) != node) {
            return Err(Error::Unreachable(format!(
                "the fabric changed: {target} now leads to {}",
                other.guid
            )));
        }
        let selection = Selection { node, port: None }.narrowed(&self.snapshot(), port)?;
        let only = selection.port.as_ref().map(std::slice::from_ref);
        for at in reached {
            let governing = self.governing(at);
            if governing.port == PortNumber::MANAGEMENT
                || selection.port.is_none_or(|port| port == at.port)
            {
                self.visit(governing, only, wants).await;
                if wants.neighbours {
                    self.look_back(governing).await;
                }
            }
        }
        if wants.neighbours {
            self.visit_neighbours(selection).await;
        }
        Ok(selection)
    }

    /// A path to each of the target's ports, with that port's GUID where it is known.
    async fn ways_to(&self, target: &Target, wants: Wants) -> Result<Vec<(Path, Option<Guid>)>> {
        let needs_route = wants.neighbours || self.keys.differ_by_port();
        let search = self.scratch();
        let found = match *target {
            Target::Lid(lid) if !needs_route => return Ok(vec![(Path::Lid(lid), None)]),
            Target::Route(route) if !self.keys.differ_by_port() => {
                return Ok(vec![(Path::Directed(route), None)]);
            }
            Target::Lid(lid) => vec![search.trace(lid).await?],
            Target::Route(route) => vec![search.retrace(route).await?],
            Target::Guid(_) | Target::Name(_) => search.search(target).await?,
        };
        let way = |at: PortId| {
            let at = search.governing(at);
            (search.paths.borrow()[&at], search.snapshot().port(at).and_then(|port| port.guid))
        };
        Ok(found.into_iter().map(way).collect())
    }

    /// Walks until the target is certain. For a name, that takes the whole fabric.
    async fn search(&self, target: &Target) -> Result<Vec<PortId>> {
        let wants = Wants { description: matches!(target, Target::Name(_)), ..Wants::NAME };
        let is_certain = |snapshot: &Snapshot| match target {
            Target::Guid(guid) => snapshot.find(*guid).is_some_and(|node| {
                node.is_switch() || node.ports.len() == usize::from(node.port_count)
            }),
            _ => false,
        };
        self.walk_until(wants, is_certain).await?;
        let snapshot = self.snapshot();
        match target.select(&snapshot)? {
            Some(selection) => {
                let nodes = selection.nodes(&snapshot).iter();
                let ports =
                    nodes.flat_map(|node| node.governing_ports().map(|port| node.id(port.number)));
                Ok(ports.filter(|at| selection.port.is_none_or(|port| port == at.port)).collect())
            }
            None if Gaps::of(&snapshot, Selection::FABRIC, &[]).is_complete() => {
                Err(Error::Usage(format!("no node of the fabric has {target}")))
            }
            None => Err(Error::Unreachable(format!(
                "no node that answered has {target}, but some did not answer; `madcap scan` lists them"
            ))),
        }
    }

    /// Follows a route hop by hop, so that each node's key can be looked up.
    async fn retrace(&self, route: DirectedRoute) -> Result<PortId> {
        let mut at = self.start().await?;
        for port in route.ports() {
            at = self.step(PortId { port, ..at }, &Target::Route(route)).await?;
        }
        Ok(at)
    }

    /// Finds a directed route to `lid` by following the forwarding tables.
    async fn trace(&self, lid: Lid) -> Result<PortId> {
        let target = Target::Lid(lid);
        let lost = |at: PortId, why: &dyn std::fmt::Display| {
            Error::Unreachable(format!("the way to {target} ends at node {}: {why}", at.guid))
        };
        let mut at = self.start().await?;
        for hop in 0..=DirectedRoute::MAX_HOPS {
            let governing = self.governing(at);
            let wants = Wants {
                description: false,
                switch_info: true,
                ports: PortDetail::Governing,
                ..Wants::NAME
            };
            self.visit(governing, Some(&[]), wants).await;
            self.look(at, |node| node.port_attribute(governing.port).map(drop))
                .map_err(|gap| lost(at, &gap))?;
            if self.snapshot().port(governing).is_some_and(|port| port.has_lid(lid)) {
                return Ok(at);
            }
            let port = match self.look(at, Node::switch_attribute).map_err(|gap| lost(at, &gap))? {
                None => (hop == 0).then_some(at.port),
                Some(switch) => {
                    match read_unicast(&self.sma(at), Ok(switch), &(lid.into()..=lid.into())).await
                    {
                        Ok(table) if !table.unknown.is_empty() => {
                            return Err(lost(at, &Gap::from(table.unknown[0].failure)));
                        }
                        table => table.ok().map(|table| PortNumber(table.ports[0])),
                    }
                }
            };
            let port =
                port.filter(|port| (1..=self.look(at, |node| node.port_count)).contains(&port.0));
            at = self
                .step(
                    PortId { port: port.ok_or_else(|| lost(at, &"it has no route"))?, ..at },
                    &target,
                )
                .await?;
        }
        Err(lost(at, &"the forwarding tables loop"))
    }

    async fn step(&self, near: PortId, target: &Target) -> Result<PortId> {
        let lost = |why: &dyn std::fmt::Display| {
            Error::Unreachable(format!(
                "the way to {target} ends at port {} of node {}: {why}",
                near.port, near.guid
            ))
        };
        let route = self.snapshot().port(near).and_then(|_| self.sma(near).path().route());
        self.probe(route.ok_or_else(|| lost(&"there is no such port"))?, near)
            .await
            .map_err(|gap| lost(&gap))
    }

    /// Finds a remote adapter's neighbour, which is the node before it on its own route.
    async fn look_back(&self, at: PortId) {
        let route = self.sma(at).path().route().filter(|_| at.port != PortNumber::MANAGEMENT);
        let Some((route, port)) = route.and_then(DirectedRoute::split_last) else { return };
        let guid = self.snapshot().port(at).and_then(|port| port.guid);
        let before = self.reach(Path::Directed(route), self.keys.behind(guid, at.port)).await;
        if let Err(gap) = before.and_then(|before| self.connect(at, PortId { port, ..before })) {
            self.note(at, |node| node.port_mut(at.port).peer = Err(gap));
        }
    }

    /// Reads the name of each neighbour, and its ends of the selected cables.
    async fn visit_neighbours(&self, selection: Selection) {
        let mut far_ends: BTreeMap<PortId, Vec<PortNumber>> = BTreeMap::new();
        for node in selection.nodes(&self.snapshot()) {
            for peer in selection.ports(node).filter_map(|port| port.peer.ok()) {
                far_ends.entry(self.governing(peer)).or_default().push(peer.port);
            }
        }
        let wants = Wants { neighbours: false, ..Wants::LINKS };
        let visits = stream::iter(&far_ends);
        visits
            .for_each_concurrent(NODES_AT_ONCE, |(&at, ports)| self.visit(at, Some(ports), wants))
            .await;
    }
}

impl Survey<'_> {
    /// The agent at the end of `path`, of which nothing need be known.
    pub fn agent_at(&self, path: Path) -> Sma<'_> {
        Sma::new(self.session, path, self.keys.of(None))
    }

    /// Adds the owners of these LIDs, with their names. One that does not answer is left out.
    pub async fn identify(&self, lids: Vec<Lid>) {
        let each = async |lid| {
            if let Ok(at) = self.reach(Path::Lid(lid), self.keys.of(None)).await {
                self.visit(
                    self.governing(at),
                    Some(&[]),
                    Wants { ports: PortDetail::Governing, ..Wants::NAME },
                )
                .await;
            }
        };
        stream::iter(lids).for_each_concurrent(NODES_AT_ONCE, each).await;
    }

    /// The LID of the port with this GUID, found by discovery.
    pub async fn discover_lid(&self, guid: Guid) -> Result<Option<Lid>> {
        let search = self.scratch();
        let target = Target::Guid(guid);
        let selection = search
            .examine(&target, None, Wants { ports: PortDetail::Governing, ..Wants::NAME })
            .await?;
        let snapshot = search.snapshot();
        let ports = selection.agents(&snapshot).map(|it| it.1);
        Ok(ports
            .min_by_key(|port| port.guid != Some(guid))
            .and_then(|port| port.lid)
            .map(AnyLid::clamped))
    }
}
