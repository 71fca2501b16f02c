//! What each node's subnet agent said in a capture, whichever way it was reached.
//!
//! Another command, or another release, may come to a node by another route or by its LID.

use madcap_core::wire::{
    AttributeId, Class, DirectedRoute, Guid, Lid, Mad, Method, NodeInfo, PortInfo, PortNumber,
    Status, omni_path,
};
use rustc_hash::FxHashMap;
use zerocopy::{FromBytes, IntoBytes};

use super::events::Question;
use super::{Attempt, Fate};
use crate::transport::header_of;

/// A node, and the port that an SMP comes in by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Arrival {
    node: Guid,
    port: PortNumber,
    is_switch: bool,
}

impl Arrival {
    /// One agent answers on all ports of a switch.
    fn agent(self) -> Self {
        if self.is_switch { Self { port: PortNumber::MANAGEMENT, ..self } } else { self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Addressee {
    Agent(Arrival),
    /// Whoever is cabled to this port, if that never answered.
    Behind(Arrival),
}

/// What an SMP asks for: its base version, attribute and modifier.
type Subject = (u8, AttributeId, u32);

#[derive(Default)]
pub struct Nodes {
    by_route: FxHashMap<DirectedRoute, Arrival>,
    cables: FxHashMap<Arrival, Arrival>,
    /// `None` for a LID that several nodes claim.
    by_lid: FxHashMap<Lid, Option<Arrival>>,
    /// Who answered NodeInfo at a LID, which outweighs any claim.
    found_at_lid: FxHashMap<Lid, Arrival>,
    fates: FxHashMap<(Addressee, Subject), Fate>,
}

impl Nodes {
    pub fn of<'a>(attempts: impl Iterator<Item = Attempt<'a>> + Clone) -> Self {
        let mut nodes = Self::default();
        let gets = attempts.filter(|it| is_subnet_get(&it.question.mad()));
        for attempt in gets.clone() {
            attempt.reply.into_iter().for_each(|reply| nodes.learn(attempt.question, reply));
        }
        for Attempt { question, fate, reply } in gets {
            let Some((addressee, _)) = nodes.addressee(question) else { continue };
            let known = nodes.fates.entry((addressee, subject(question))).or_insert(fate);
            // The last answer is the one that the recorded run went by.
            let is_answer = reply
                .is_some_and(|reply| fits(question, reply) && !header_of(reply).status().is_busy());
            if is_answer || *known == Fate::NotRecorded {
                *known = fate;
            }
        }
        nodes
    }

    /// What became of the same request to the same agent.
    pub fn fate(&self, question: &Question) -> Option<Fate> {
        is_subnet_get(&question.mad()).then_some(())?;
        self.fates.get(&(self.addressee(question)?.0, subject(question))).copied()
    }

    /// The `recorded` reply, as it would have come the way that `question` goes.
    pub fn reply_to(&self, question: &Question, recorded: &[u8]) -> Vec<u8> {
        if !fits(question, recorded) {
            return recorded.to_vec();
        }
        let (request, status) = (question.mad(), header_of(recorded).status());
        let arrival = self.addressee(question).and_then(|it| it.1);
        let is_node_info = header_of(&request).attribute_id() == AttributeId::NODE_INFO;
        let arrival = arrival.filter(|_| is_node_info && status == Status::OK);
        if let (Ok(request), Ok(recorded)) =
            (omni_path::Mad::from_bytes(&request), omni_path::Mad::from_bytes(recorded))
        {
            let (mut reply, mut data) = (request.reply(status), recorded.payload().to_vec());
            if let (Some(port), Ok((info, _))) =
                (arrival, omni_path::NodeInfo::mut_from_prefix(&mut data))
            {
                info.set_local_port(port);
            }
            return reply.append(&data).map_or(Vec::new(), |()| reply.as_ref().to_vec());
        }
        let (Ok(mut reply), Ok(recorded)) =
            (Mad::read_from_bytes(&request), Mad::ref_from_bytes(recorded))
        else {
            return recorded.to_vec();
        };
        reply.header.answer(status);
        reply.smp_mut().data = recorded.smp().data;
        if let Some(port) = arrival {
            let mut info: NodeInfo = reply.data();
            info.set_local_port(port);
            reply.set_data(&info);
        }
        reply.as_bytes().to_vec()
    }

    fn learn(&mut self, question: &Question, reply: &[u8]) {
        let header = header_of(reply);
        if header.status() != Status::OK || !fits(question, reply) {
            return;
        }
        if header.attribute_id() == AttributeId::NODE_INFO
            && let Some(info) = node_info(reply)
        {
            let (node, port) = (info.node_guid(), info.local_port());
            let arrival = Arrival { node, port, is_switch: info.is_switch() };
            match way(question) {
                Some(Way::Lid(lid)) => _ = self.found_at_lid.insert(lid, arrival),
                Some(Way::Route(route)) => {
                    self.by_route.insert(route, arrival);
                    let exit = self.last_exit(route);
                    self.cables
                        .extend(exit.into_iter().flat_map(|it| [(it, arrival), (arrival, it)]));
                }
                None => {}
            }
        }
        if header.attribute_id() == AttributeId::PORT_INFO
            && let Some((Addressee::Agent(agent), _)) = self.addressee(question)
            && (!agent.is_switch || header.modifier() as u8 == 0)
            && let Some((base, lmc)) = lids(reply)
        {
            for lid in (base.0..=u16::MAX).take(1 << lmc.min(7)) {
                let owner = self.by_lid.entry(Lid(lid)).or_insert(Some(agent));
                *owner = owner.filter(|owner| owner.node == agent.node);
            }
        }
    }

    /// Whom a request is for, with the port that it comes in by where its route tells.
    fn addressee(&self, question: &Question) -> Option<(Addressee, Option<PortNumber>)> {
        match way(question)? {
            Way::Lid(lid) => {
                let owner =
                    self.found_at_lid.get(&lid).copied().or_else(|| *self.by_lid.get(&lid)?)?;
                Some((Addressee::Agent(owner.agent()), None))
            }
            Way::Route(route) => match self.end_of(route) {
                Some(arrival) => Some((Addressee::Agent(arrival.agent()), Some(arrival.port))),
                None => Some((Addressee::Behind(self.last_exit(route)?), None)),
            },
        }
    }

    fn end_of(&self, route: DirectedRoute) -> Option<Arrival> {
        self.by_route.get(&route).or_else(|| self.cables.get(&self.last_exit(route)?)).copied()
    }

    /// The port by which a route leaves its last node but one.
    fn last_exit(&self, route: DirectedRoute) -> Option<Arrival> {
        let (before, port) = route.split_last()?;
        let node = self.end_of(before)?;
        (node.is_switch || before == DirectedRoute::LOCAL).then_some(Arrival { port, ..node })
    }
}

enum Way {
    Route(DirectedRoute),
    Lid(Lid),
}

/// `None` for a route that starts at a LID.
fn way(question: &Question) -> Option<Way> {
    let mad = question.mad();
    if header_of(&mad).class() == Class::SUBNET {
        return Some(Way::Lid(question.to.lid));
    }
    let route = match omni_path::Mad::from_bytes(&mad) {
        Ok(mad) => mad.route(),
        Err(_) => Mad::ref_from_bytes(&mad).ok()?.smp().route(),
    };
    route.filter(|_| !question.to.lid.is_unicast()).map(Way::Route)
}

fn is_subnet_get(mad: &[u8]) -> bool {
    header_of(mad).class().is_subnet() && header_of(mad).method() == Method::GET
}

/// Whether a reply is whole, and about what was asked.
fn fits(question: &Question, reply: &[u8]) -> bool {
    subject(question) == subject_of(reply)
        && (reply.len() == Mad::SIZE || omni_path::Mad::from_bytes(reply).is_ok())
}

fn subject(question: &Question) -> Subject {
    subject_of(&question.mad())
}

fn subject_of(mad: &[u8]) -> Subject {
    let header = header_of(mad);
    (header.base_version(), header.attribute_id(), header.modifier())
}

fn node_info(reply: &[u8]) -> Option<NodeInfo> {
    match omni_path::Mad::from_bytes(reply) {
        Ok(reply) => reply.data::<omni_path::NodeInfo>().ok().map(NodeInfo::from),
        Err(_) => Mad::ref_from_bytes(reply).ok().map(Mad::data),
    }
}

fn lids(reply: &[u8]) -> Option<(Lid, u8)> {
    let (lid, lmc) = match omni_path::Mad::from_bytes(reply) {
        Ok(reply) => {
            let info: omni_path::PortInfo = reply.data().ok()?;
            (info.lid().narrow()?, info.lmc())
        }
        Err(_) => {
            let info: PortInfo = Mad::ref_from_bytes(reply).ok()?.data();
            (info.lid(), info.lmc())
        }
    };
    lid.is_unicast().then_some((lid, lmc))
}
