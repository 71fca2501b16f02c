//! Reaching one target with as few MADs as its kind of name allows.

use std::collections::BTreeMap;
use std::fmt::Display;

use futures_util::{StreamExt, stream};
use madcap_core::wire::{AttributeId, DirectedRoute, Guid, Lid, Mad, PortNumber};
use madcap_formats::capture::Addition;
use madcap_model::{
    AnyLid, Cause, Chosen, Gaps, PortId, PortName, Reading, Selection, Snapshot, Target,
};

use super::agent::{Path, Sma};
use super::by_lid::DeadEnd;
use super::own_port::Outage;
use super::{NODES_AT_ONCE, PortDetail, Survey, Wants};
use crate::error::{Error, Result, Unreachable};

impl Survey<'_> {
    /// Reads what is wanted of the target, which must be one node.
    pub async fn examine(&self, target: &Target, wants: Wants) -> Result<Selection> {
        self.examine_each(target, None, wants, false).await
    }

    /// Reads what is wanted of the target's nodes, or of one port of each.
    pub async fn examine_each(
        &self,
        target: &Target,
        port: Option<&PortName>,
        wants: Wants,
        may_be_several: bool,
    ) -> Result<Selection> {
        // The kernel refuses to send such a route, with an error that does not say why.
        let local = self.session.port().number;
        if let Target::Route(route) = target
            && local != PortNumber::MANAGEMENT
            && route.ports().next().is_some_and(|first| first != local)
        {
            return Err(Error::WrongFirstHop(local));
        }
        let mut reached = Vec::new();
        let (ways, expected) = self.ways_to(target, wants, may_be_several).await?;
        for (path, guid) in ways {
            reached.push(self.reach_by(target, path, guid).await?);
        }

        if let (Target::Lid(_), &[at]) = (target, &reached[..]) {
            reached.extend(self.other_planes(at).await?);
        }

        let mut chosen = expected;
        if chosen.nodes.len() < 2 {
            chosen.nodes = reached.iter().take(1).map(|at| at.guid).collect();
        }
        if let Some(other) = reached.iter().find(|at| !chosen.nodes.contains(&at.guid)) {
            return Err(Unreachable::Moved { target: target.clone(), other: other.guid }.into());
        }
        let selection = self.snapshot.borrow_mut().choose(chosen);
        let selection = selection.narrowed(&self.snapshot(), port)?;
        let only = selection.port.as_ref().map(std::slice::from_ref);
        for at in reached {
            let lid_port = self.lid_port(at);
            if lid_port.port == PortNumber::MANAGEMENT
                || selection.port.is_none_or(|port| port == at.port)
            {
                self.visit(lid_port, only, wants).await;
                if wants.neighbours {
                    self.look_back(lid_port).await;
                }
            }
        }
        if wants.neighbours {
            self.visit_neighbours(selection).await;
            self.snapshot.borrow_mut().mark_local_port_down();
        }
        Ok(selection)
    }

    /// The planes of an XDR port share its LID, and an SMP comes in by only one of them.
    async fn other_planes(&self, at: PortId) -> Result<Vec<PortId>> {
        let guid = self.way_to(at).1;
        // Nothing says that ports are planes. Others seldom bear the node's GUID, or ignore a LID.
        let may_be_plane = self.look(at, |node| !node.is_switch() && node.port_count > 1)
            && (guid == Some(at.guid) || self.needs_routes_to_lids.get());
        if !may_be_plane || self.session.may_ask(Addition::LidCheck).is_err() {
            return Ok(Vec::new());
        }
        let (search, target, mut planes) = (self.scratch(), Target::Guid(at.guid), Vec::new());
        for other in search.search(&target, false).await.unwrap_or_default() {
            let (path, its_guid) = search.way_to(other);
            if other != at && its_guid == guid {
                planes.push(self.reach_by(&target, path, guid).await?);
            }
        }
        Ok(planes)
    }

    /// A path to each of the target's ports, with that port's GUID where it is known. Where that took
    /// a search, also the nodes that it found.
    pub(super) async fn ways_to(
        &self,
        target: &Target,
        wants: Wants,
        may_be_several: bool,
    ) -> Result<(Vec<(Path, Option<Guid>)>, Chosen)> {
        let needs_route = wants.neighbours || self.keys.differ_by_port();
        let search = self.scratch();
        let found = match *target {
            Target::Lid(lid) if !needs_route => {
                return Ok((vec![(Path::Lid(lid), None)], Chosen::default()));
            }
            Target::Route(route) if !self.keys.differ_by_port() => {
                return Ok((vec![(Path::Directed(route), None)], Chosen::default()));
            }
            Target::Lid(lid) => match search.trace(lid).await {
                Ok(at) => vec![at],
                // A capture without tables may still have every node.
                Err(lost) if lost.cause() == Some(Cause::NotRecorded) => {
                    search.forget();
                    search.search(target, false).await?
                }
                Err(lost) => return Err(lost_on_the_way(target, lost)),
            },
            Target::Route(route) => vec![search.retrace(route).await?],
            Target::Guid(_) | Target::Name(_) => search.search(target, may_be_several).await?,
        };
        self.target_may_be_ambiguous.set(
            matches!(target, Target::Name(_))
                && !Gaps::of(&search.snapshot(), Selection::FABRIC, &[]).is_complete(),
        );
        let chosen = search.snapshot().chosen.clone();
        Ok((found.into_iter().map(|at| search.way_to(at)).collect(), chosen))
    }

    /// Walks until the target is certain. For a name, that takes the whole fabric.
    pub(super) async fn search(
        &self,
        target: &Target,
        may_be_several: bool,
    ) -> Result<Vec<PortId>> {
        let wants = Wants {
            description: matches!(target, Target::Name(_)),
            ports: if let Target::Lid(_) = target {
                PortDetail::LidPorts
            } else {
                PortDetail::None
            },
            ..Wants::NAME
        };
        let is_certain = |snapshot: &Snapshot| match target {
            Target::Guid(guid) => snapshot.find(*guid).is_some_and(|node| {
                node.is_switch() || node.ports.len() == usize::from(node.port_count)
            }),
            _ => false,
        };
        self.walk_until(wants, is_certain).await?;
        let selection = self.select(target, may_be_several)?;
        let snapshot = self.snapshot();
        let ports = selection
            .nodes(&snapshot)
            .flat_map(|node| node.lid_ports().map(|port| node.id(port.number)));
        Ok(ports.filter(|at| selection.has_port(at.port)).collect())
    }

    /// Finds the target among what a walk has found.
    pub fn select(&self, target: &Target, may_be_several: bool) -> Result<Selection> {
        let matches = target.matches(&self.snapshot(), may_be_several)?;
        let selection = matches.choose(&mut self.snapshot.borrow_mut());
        let gaps = || Gaps::of(&self.snapshot(), Selection::FABRIC, &[]);
        match selection {
            Some(selection) => Ok(selection),
            None if gaps().is_complete() => Err(Error::NoSuchNode(target.clone())),
            None if gaps().has_cause(Cause::LocalPortDown) => {
                Err(Unreachable::CutOff(target.clone()).into())
            }
            None => Err(Unreachable::NotFound(target.clone()).into()),
        }
    }

    /// Follows a route hop by hop, so that each node's key can be looked up.
    async fn retrace(&self, route: DirectedRoute) -> Result<PortId> {
        let mut at = self.start().await?;
        for port in route.ports() {
            let next = self.step(PortId { port, ..at }).await;
            at = next.map_err(|lost| lost_on_the_way(&Target::Route(route), lost))?;
        }
        Ok(at)
    }

    pub(super) async fn reach_by(
        &self,
        target: &Target,
        path: Path,
        guid: Option<Guid>,
    ) -> Result<PortId> {
        let unreachable = |why: &dyn Display| {
            Error::from(Unreachable::AtTarget { target: target.clone(), why: why.to_string() })
        };
        let key = self.keys.of(self.session.port().guid);
        let reached = match path {
            Path::Directed(DirectedRoute::LOCAL) => self.reach_local().await,
            Path::Lid(lid) => {
                let reached = self.ask_at_lid(lid, async |path, key| self.reach(path, key).await);
                Ok(reached.await.map_err(|why| unreachable(&why))?)
            }
            _ => self.reach(path, self.keys.of(guid)).await,
        };
        match reached {
            Ok(at) => {
                self.session.watch_own_port(key);
                Ok(at)
            }
            Err(gap)
                if gap.is_silence()
                    && path != Path::Directed(DirectedRoute::LOCAL)
                    && self.session.find_outage(key).await == Some(Outage::Everything) =>
            {
                Err(Unreachable::CutOff(target.clone()).into())
            }
            Err(gap) => Err(unreachable(&gap)),
        }
    }

    /// Finds a remote adapter's neighbour, which is the node before it on its own route.
    pub(super) async fn look_back(&self, at: PortId) {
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
                far_ends.entry(self.lid_port(peer)).or_default().push(peer.port);
            }
        }
        let wants = Wants { neighbours: false, ..Wants::LINKS };
        let visits = stream::iter(&far_ends);
        visits
            .for_each_concurrent(NODES_AT_ONCE, |(&at, ports)| self.visit(at, Some(ports), wants))
            .await;
    }
}

fn lost_on_the_way(target: &Target, lost: DeadEnd) -> Error {
    Unreachable::OnTheWay { target: target.clone(), why: lost.to_string() }.into()
}

impl Survey<'_> {
    /// Asks the agent at the end of `path`, of which nothing need be known. The keys stay in.
    pub async fn get_at(&self, path: Path, id: AttributeId, modifier: u32) -> Reading<Mad> {
        let ask =
            async |path, key| Sma::new(self.session, path, key).get_with_keys(id, modifier).await;
        match path {
            Path::Lid(lid) => self.ask_at_lid(lid, ask).await.map_err(|it| it.gap),
            _ => ask(path, self.keys.of(None)).await,
        }
    }

    /// Adds the owners of these LIDs, with their names. One that does not answer is left out.
    pub async fn identify(&self, lids: Vec<Lid>) {
        let each = async |lid| {
            if let Ok(at) =
                self.ask_at_lid(lid, async |path, key| self.reach(path, key).await).await
            {
                self.visit(
                    self.lid_port(at),
                    Some(&[]),
                    Wants { ports: PortDetail::LidPorts, ..Wants::NAME },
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
        let selection =
            search.examine(&target, Wants { ports: PortDetail::LidPorts, ..Wants::NAME }).await?;
        let snapshot = search.snapshot();
        let ports = selection.agents(&snapshot).map(|it| it.1);
        Ok(ports
            .min_by_key(|port| port.guid != Some(guid))
            .and_then(|port| port.lid)
            .map(AnyLid::clamped))
    }
}
