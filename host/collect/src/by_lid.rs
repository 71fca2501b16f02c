//! Getting an SMP to whoever has a LID.
//!
//! Some devices, such as those of XDR fabrics, do not answer an SMP that is sent by LID. They are
//! reached by the directed route that the forwarding tables spell out.

use std::fmt;

use madcap_core::wire::{AttributeId, DirectedRoute, Guid, Key, Lid, LinearBlock, PortNumber};
use madcap_formats::capture::Addition;
use madcap_model::{AnyLid, Cause, Failure, Gap, Node, PortId, Reading};

use super::agent::Path;
use super::routes::read_unicast;
use super::{PortDetail, Survey, Wants};

/// Where and why a way through the fabric ends before its goal.
#[derive(Clone, Copy)]
pub struct DeadEnd {
    /// `None` if not even the local node answered.
    node: Option<Guid>,
    port: Option<PortNumber>,
    why: Obstacle,
}

#[derive(Clone, Copy)]
enum Obstacle {
    Gap(Gap),
    NoRoute,
    NoSuchPort,
    Loop,
}

impl DeadEnd {
    fn at(at: PortId, why: Obstacle) -> Self {
        Self { node: Some(at.guid), port: None, why }
    }

    pub(super) fn cause(self) -> Option<Cause> {
        match self.why {
            Obstacle::Gap(gap) => gap.cause(),
            _ => None,
        }
    }
}

impl fmt::Display for DeadEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.node, self.port) {
            (Some(node), Some(port)) => write!(f, "ends at port {port} of node {node}: "),
            (Some(node), None) => write!(f, "ends at node {node}: "),
            (None, _) => f.write_str("ends at the local node: "),
        }?;
        match self.why {
            Obstacle::Gap(gap) => gap.fmt(f),
            Obstacle::NoRoute => f.write_str("it has no route"),
            Obstacle::NoSuchPort => f.write_str("there is no such port"),
            Obstacle::Loop => f.write_str("the forwarding tables loop"),
        }
    }
}

/// Why a LID gave no answer.
pub struct Unreached {
    pub gap: Gap,
    /// What following the tables showed, if they did not lead there.
    pub lost: Option<DeadEnd>,
}

impl fmt::Display for Unreached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.gap.fmt(f)?;
        self.lost.map_or(Ok(()), |lost| write!(f, "; the way there {lost}"))
    }
}

impl Survey<'_> {
    /// Runs `ask` with a path to whoever has `lid`, and with that port's key.
    pub async fn ask_at_lid<T>(
        &self,
        lid: Lid,
        ask: impl AsyncFn(Path, Key) -> Reading<T>,
    ) -> Result<T, Unreached> {
        let by_lid = async || ask(Path::Lid(lid), self.keys.of(None)).await;
        if self.session.may_ask(Addition::LidCheck).is_err() {
            return by_lid().await.map_err(|gap| Unreached { gap, lost: None });
        }
        // Where keys differ, one sent by LID might be handed to a node that it is not for.
        let may_go_by_lid = !self.keys.differ_by_port();
        let mut silence = None;
        if may_go_by_lid && !self.needs_routes_to_lids.get() {
            match by_lid().await {
                Err(gap) if gap.is_silence() => silence = Some(gap),
                answer => return answer.map_err(|gap| Unreached { gap, lost: None }),
            }
        }
        let tracer = self.tracer.get_or_init(|| Box::new(self.scratch()));
        // Boxed, since it is large and seldom needed.
        match Box::pin(tracer.trace(lid)).await {
            Ok(at) => {
                let (path, guid) = tracer.way_to(at);
                let answer = ask(path, self.keys.of(guid)).await;
                self.needs_routes_to_lids.update(|needs| needs || answer.is_ok());
                answer.map_err(|gap| Unreached { gap, lost: None })
            }
            Err(lost) => {
                let failed = |cause| Failure::of_smp(AttributeId::NODE_INFO, cause).into();
                let answer = match (silence, lost.cause()) {
                    (_, Some(cause @ Cause::LocalPortDown)) => {
                        return Err(Unreached { gap: failed(cause), lost: None });
                    }
                    (Some(gap), _) => Err(gap),
                    (None, _) if may_go_by_lid => by_lid().await,
                    (None, _) => Err(failed(Cause::LidUnconfirmed)),
                };
                answer.map_err(|gap| Unreached { gap, lost: Some(lost) })
            }
        }
    }

    /// The path to a port that has been reached, and the GUID that its key goes by.
    pub(super) fn way_to(&self, at: PortId) -> (Path, Option<Guid>) {
        let at = self.lid_port(at);
        (self.paths.borrow()[&at], self.snapshot().port(at).and_then(|port| port.guid))
    }

    /// Follows the forwarding tables to the port that a packet for `lid` ends at.
    pub(super) async fn trace(&self, lid: Lid) -> Result<PortId, DeadEnd> {
        let known = self.snapshot().local;
        let mut at = match known {
            Some(local) => local,
            None => self.reach_local().await.map_err(|gap| DeadEnd {
                node: None,
                port: None,
                why: Obstacle::Gap(gap),
            })?,
        };
        for hop in 0..=DirectedRoute::MAX_HOPS {
            let (lid_port, lost) = (self.lid_port(at), |gap| DeadEnd::at(at, Obstacle::Gap(gap)));
            let wants = Wants {
                description: false,
                switch_info: true,
                ports: PortDetail::LidPorts,
                ..Wants::NAME
            };
            self.visit(lid_port, Some(&[]), wants).await;
            self.look(at, |node| node.port_attribute(lid_port.port).map(drop)).map_err(lost)?;
            let has_lid = self.snapshot().port(lid_port).is_some_and(|port| port.has_lid(lid));
            // A switch passes on even a packet for its own LID, if its table says so.
            let heeds_table = hop > 0 && self.session.may_ask(Addition::LidCheck).is_ok();
            let exit = match self.look(at, Node::is_switch) {
                true if !has_lid || heeds_table => self.exit_for(at, lid).await.map_err(lost)?,
                false if !has_lid => (hop == 0).then_some(at.port),
                _ => None,
            };
            at = match exit.filter(|&port| port != PortNumber::MANAGEMENT) {
                Some(port) => self.step(PortId { port, ..at }).await?,
                None if has_lid => return Ok(at),
                None => return Err(DeadEnd::at(at, Obstacle::NoRoute)),
            };
        }
        Err(DeadEnd::at(at, Obstacle::Loop))
    }

    /// The port that a switch sends `lid` out of. Each block of its table is read once.
    pub(super) async fn exit_for(&self, switch: PortId, lid: Lid) -> Reading<Option<PortNumber>> {
        let Some(info) = self.look(switch, Node::switch_attribute)? else { return Ok(None) };
        let (lid, size) = (AnyLid::from(lid), LinearBlock::LEN as u32);
        let key = (switch.guid, lid.0 / size);
        if !self.blocks.borrow().contains_key(&key) {
            let lids = AnyLid(key.1 * size)..=AnyLid((key.1 + 1) * size - 1);
            let table = read_unicast(&self.sma(switch), Ok(info), &lids).await;
            self.blocks.borrow_mut().insert(key, table.ok());
        }
        let port_count = self.look(switch, |node| node.port_count);
        self.blocks.borrow()[&key].as_ref().map_or(Ok(None), |it| it.route(lid, port_count))
    }

    /// Goes out of a port of a node that has been reached, to the other end of its cable.
    pub(super) async fn step(&self, near: PortId) -> Result<PortId, DeadEnd> {
        let lost = |why| DeadEnd { node: Some(near.guid), port: Some(near.port), why };
        let peer = self.snapshot().port(near).map(|port| port.peer);
        let far = match (peer, peer.and_then(|_| self.sma(near).path().route())) {
            (Some(known), Some(_)) if known != Err(Gap::NOT_REQUESTED) => known,
            (_, Some(route)) => self.probe(route, near).await,
            (_, None) => return Err(lost(Obstacle::NoSuchPort)),
        };
        far.map_err(|gap| lost(Obstacle::Gap(gap)))
    }
}
