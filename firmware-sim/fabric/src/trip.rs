//! Carrying a packet across the fabric, and its reply back.

use std::time::Duration;

use madcap_core::agent::{Action, Arrival};
use madcap_core::policy::link;
use madcap_core::requester::Address;
use madcap_core::wire::{
    AttributeId, Class, ClassPortInfo, Lid, Mad, Method, PKey, PortNumber, PortState, Status,
    omni_path,
};
use madcap_topology::End;
use zerocopy::{FromBytes, FromZeros};

use crate::fault::{Effect, Fault, ReplyFault};
use crate::model::Quirk;
use crate::{Delivery, Fabric, Packet};

/// More nodes than the longest route there and back visits. Only a forwarding loop gets this far.
const MAX_STEPS: usize = 512;

/// A packet under way.
struct Trip<'a> {
    now: Duration,
    /// The node that holds it, and the port that it came in by.
    at: End,
    delay: Duration,
    packet: Packet,
    /// An Omni-Path MAD, of which `packet` has only the header. It turns into its reply.
    omni_path: Option<&'a mut omni_path::Mad>,
    reply_fault: Option<ReplyFault>,
    table: Option<Vec<u8>>,
}

impl Fabric {
    /// Sends `packet` from the software at `from`, and returns what comes of it: as a rule, the
    /// reply. `None` means that it was lost or dropped, of which the sender hears nothing.
    pub fn send(&mut self, now: Duration, from: End, packet: Packet) -> Option<Delivery> {
        self.carry(now, from, packet, None)
    }

    /// Sends a request of either fabric, as bytes. Returns each reply that comes back, with how long
    /// after the sending it does. Unlike [`send`](Self::send), it shows faults that repeat or damage replies.
    pub fn exchange(
        &mut self,
        now: Duration,
        from: End,
        to: Address,
        request: &[u8],
    ) -> Vec<(Duration, Vec<u8>)> {
        let mut carried = omni_path::Mad::from_bytes(request).ok();
        let mad = match &carried {
            Some(request) => self.is_omni_path().then(|| {
                let mut mad = Mad::new_zeroed();
                mad.header = request.header();
                mad
            }),
            None => Mad::read_from_bytes(request).ok(),
        };
        let delivery = mad.and_then(|mad| {
            self.carry(now, from, Packet::new(to.lid, to.queue_pair, mad), carried.as_mut())
        });
        let Some(Delivery { delay, packet, reply_fault, table, .. }) =
            delivery.filter(|it| it.port == from)
        else {
            return Vec::new();
        };
        let one = || carried.as_ref().map_or(packet.mad.as_ref(), AsRef::as_ref).to_vec();
        let reply = table.unwrap_or_else(one);
        ReplyFault::apply(reply_fault, reply).into_iter().map(|reply| (delay, reply)).collect()
    }

    fn carry(
        &mut self,
        now: Duration,
        from: End,
        packet: Packet,
        omni_path: Option<&mut omni_path::Mad>,
    ) -> Option<Delivery> {
        self.pass_time(now);
        self.prepare_flows_for(now, &packet.mad.header);
        let delivery = self.travel(Trip {
            now,
            at: from,
            delay: self.scenario.latency,
            packet,
            omni_path,
            reply_fault: None,
            table: None,
        });
        self.restart_links(now);
        // The planes of a port share one QP1, so a reply may come back by any of them.
        let is_plane =
            |port: End| port.node == from.node && self.port_guid(port) == self.port_guid(from);
        delivery.map(|it| match it.packet.queue_pair != 0 && is_plane(it.port) {
            true => Delivery { port: from, ..it },
            false => it,
        })
    }

    fn travel(&mut self, mut trip: Trip<'_>) -> Option<Delivery> {
        let mut action = self.originate(&mut trip)?;
        for _ in 0..MAX_STEPS {
            match action {
                Action::Forward(port) => {
                    trip.packet.source = Lid::PERMISSIVE;
                    trip.packet.destination = Lid::PERMISSIVE;
                    self.cross(&mut trip, port)?;
                }
                Action::Route(lid) => self.follow_tables(&mut trip, lid)?,
                Action::Reply => {
                    let requester = trip.packet.source;
                    self.follow_tables(&mut trip, requester)?;
                }
                Action::Deliver if self.has_receiver(&trip) => {
                    let port = self.lid_port(trip.at);
                    return Some(Delivery {
                        port,
                        delay: trip.delay,
                        packet: trip.packet,
                        reply_fault: trip.reply_fault,
                        table: trip.table,
                    });
                }
                Action::Deliver => {
                    action = self.answer_as_host(&mut trip)?;
                    continue;
                }
                Action::Done | Action::Discard(_) => return None,
            }
            action = self.receive(&mut trip)?;
        }
        None
    }

    fn originate(&mut self, trip: &mut Trip<'_>) -> Option<Action> {
        let Packet { destination, mad, .. } = &mut trip.packet;
        if mad.header.class().is_subnet() && !self.can_send_smps(trip.at) {
            return None;
        }
        // Programs leave the LID of a wholly directed route at either value.
        if mad.header.class() != Class::SUBNET_DIRECTED || destination.is_unicast() {
            Some(Action::Route(*destination))
        } else if mad.header.hop_count() == 0 && !mad.header.is_returning() {
            self.receive(trip)
        } else if let Some(carried) = trip.omni_path.as_deref_mut() {
            let action = self.with_omni_path_agents(trip.now, trip.at, |agents, device| {
                agents.originate(device, trip.now, carried)
            });
            mad.header = carried.header();
            Some(action)
        } else {
            Some(self.devices[trip.at.node].originate(trip.at.port, trip.now, mad))
        }
    }

    /// Whether a program waits for what the agents have passed on.
    fn has_receiver(&self, trip: &Trip<'_>) -> bool {
        let header = &trip.packet.mad.header;
        let is_for_manager = header.class().is_subnet() || header.class() == Class::ADMINISTRATION;
        let is_for_stand_in =
            header.class() == Class::ADMINISTRATION && self.has_administrator_at(trip.at);
        header.method().is_response()
            || (header.method() == Method::REPORT
                && self.subscribers.contains(&self.lid_port(trip.at)))
            || (!header.class().is_subnet() && !is_for_stand_in && self.kernels.contains(&trip.at))
            || (is_for_manager && self.managers.contains(&self.lid_port(trip.at)))
    }

    /// Takes the packet out of `port`, and into the node at the other end of the cable.
    fn cross(&mut self, trip: &mut Trip<'_>, port: PortNumber) -> Option<()> {
        let near = End { node: trip.at.node, port };
        // An attached device may name a port that it does not have.
        let far = self.devices[near.node].hardware().ports.get(usize::from(port.0))?.peer?;
        let is_smp = trip.packet.mad.header.class().is_subnet();
        let passes = match [near, far].map(|end| self.info(end)) {
            ends if is_smp => ends.iter().all(|end| link::is_up(end).is_run()),
            [near, far] => near.state() == PortState::ACTIVE && far.state() >= PortState::ARMED,
        };
        passes.then_some(())?;
        trip.at = far;
        self.suffer(trip, Fault::hits_all_traffic).map(drop)
    }

    /// Takes the packet to the port that has `lid`, the way the forwarding tables say.
    fn follow_tables(&mut self, trip: &mut Trip<'_>, lid: Lid) -> Option<()> {
        let has_lid = |fabric: &Self, port| {
            let info = fabric.info(fabric.lid_port(port));
            info.lid().covers(info.lmc(), lid)
        };
        trip.packet.source = self.info(self.lid_port(trip.at)).lid();
        trip.packet.destination = lid;
        if has_lid(self, trip.at) {
            return Some(());
        }
        if !self.devices[trip.at.node].is_switch() {
            self.cross(trip, trip.at.port)?;
        }
        for _ in 0..MAX_STEPS {
            let device = &self.devices[trip.at.node];
            match device.is_switch().then(|| device.hardware().route(lid)) {
                None | Some(Some(PortNumber::MANAGEMENT)) => {
                    return has_lid(self, trip.at).then_some(());
                }
                Some(port) => self.cross(trip, port?)?,
            }
        }
        None
    }

    /// Lets the node's faults that `apply` strike. Returns `None` if the packet is lost, and
    /// otherwise the effect that takes the place of the node's own answer, if any.
    fn suffer(
        &mut self,
        trip: &mut Trip<'_>,
        apply: impl Fn(&Fault) -> bool,
    ) -> Option<Option<Effect>> {
        let faults = self.faults.get_mut(&trip.at.node).into_iter().flatten();
        for fault in faults.filter(|fault| apply(fault)) {
            match fault.strike(&mut self.random) {
                Some(Effect::Loss) => return None,
                Some(Effect::Jitter(most)) => {
                    trip.delay = trip.delay.saturating_add(most.mul_f64(self.random.f64()))
                }
                Some(Effect::ReplyFault(reply_fault)) => trip.reply_fault = Some(reply_fault),
                Some(Effect::Delay(delay)) => trip.delay = trip.delay.saturating_add(delay),
                Some(answer) => return Some(Some(answer)),
                None => {}
            }
        }
        Some(None)
    }

    /// Hands the packet to the node that holds it.
    fn receive(&mut self, trip: &mut Trip<'_>) -> Option<Action> {
        let header = trip.packet.mad.header;
        let is_in_transit =
            header.class() == Class::SUBNET_DIRECTED && header.hop_pointer() < header.hop_count();
        let is_request_for_it = !is_in_transit && !header.method().is_response();
        let mut wrong_answer = None;
        if is_request_for_it {
            if !self.listens(trip.at.node, header.class(), trip.packet.queue_pair) {
                return None;
            }
            if header.class() == Class::SUBNET
                && [Method::GET, Method::SET].contains(&header.method())
                && self.scenario.has_quirk(trip.at.node, Quirk::NoSmpsByLid)
            {
                return None;
            }
            if header.class().is_subnet() {
                trip.delay = trip.delay.saturating_add(self.queue_smp(trip.now, trip.at)?);
            }
            let Packet { mad: request, queue_pair, .. } = trip.packet.clone();
            let carried = trip.omni_path.as_deref().cloned();
            wrong_answer = self.suffer(trip, |fault| {
                let is_redirected =
                    matches!(fault.effect, Effect::Redirect { .. }) && queue_pair != 1;
                !fault.hits_all_traffic()
                    && !is_redirected
                    && fault.filter.matches(&request, carried.as_ref())
            })?;
        }
        let arrival = Arrival::new(trip.at.port, trip.packet.source, trip.now);
        if let Some(carried) = trip.omni_path.as_deref_mut() {
            let action = self.receive_omni_path(trip.at.node, arrival, carried, wrong_answer);
            trip.packet.mad.header = carried.header();
            return Some(action);
        }
        let own_lid = self.info(self.lid_port(trip.at)).lid();
        let mad = &mut trip.packet.mad;
        if wrong_answer.is_some() || (is_request_for_it && self.scenario.is_omni_path) {
            // The node still routes the reply, but a refused Set must change nothing.
            mad.header.set_method(Method::GET);
        }
        let action = self.devices[trip.at.node].receive(arrival, mad);
        self.watch(trip.at.node);
        if is_request_for_it && mad.header.method().is_response() {
            self.add_quirks(trip.at.node, mad);
        }
        // An InfiniBand NodeInfo is answered, since that is how a port's kind is found out.
        let is_node_info =
            header.class().is_subnet() && header.attribute_id() == AttributeId::NODE_INFO;
        if self.scenario.is_omni_path && is_request_for_it && !is_node_info {
            wrong_answer = Some(Effect::Status(Status::UNSUPPORTED_ATTRIBUTE));
        }
        match wrong_answer.filter(|_| mad.header.method().is_response()) {
            Some(Effect::Status(status)) => {
                mad.clear_data();
                mad.header.answer(status);
            }
            Some(Effect::Reply(data)) => {
                mad.clear_data();
                let room = if mad.header.class().is_subnet() { 64 } else { usize::MAX };
                mad.payload_mut()
                    .iter_mut()
                    .take(room)
                    .zip(data)
                    .for_each(|(place, byte)| *place = byte);
                mad.header.answer(Status::OK);
            }
            Some(Effect::Redirect { queue_pair, lid }) => {
                mad.set_data(&redirect_to(lid.unwrap_or(own_lid), queue_pair));
                mad.header.answer(Status::REDIRECT);
            }
            _ => {}
        }
        Some(action)
    }

    /// Whether the node has an agent for `class` on this queue pair.
    fn listens(&self, node: usize, class: Class, queue_pair: u32) -> bool {
        let mut faults = self.faults.get(&node).into_iter().flatten();
        queue_pair == Address::new(class, Lid(0)).queue_pair
            || faults.any(|it| matches!(it.effect, Effect::Redirect { queue_pair: to, .. } if to == queue_pair))
    }

    /// Answers what the agents leave to the software on a node: the subnet manager, or else the
    /// kernel, which refuses a request that no program has claimed.
    fn answer_as_host(&mut self, trip: &mut Trip<'_>) -> Option<Action> {
        let mad = &mut trip.packet.mad;
        if mad.header.class() == Class::ADMINISTRATION && self.has_administrator_at(trip.at) {
            let reply = self.administer(trip.now, trip.packet.source, mad)?;
            let bytes = reply.iter().copied().chain(std::iter::repeat(0));
            mad.as_mut().iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
            trip.table = (mad.header.method() == Method::GET_TABLE_RESPONSE).then_some(reply);
            return Some(Action::Reply);
        }
        let is_sm_info =
            mad.header.class().is_subnet() && mad.header.attribute_id() == AttributeId::SM_INFO;
        match mad.header.method() {
            Method::GET if is_sm_info && self.manages_itself => {
                mad.set_data(&self.manager_info(trip.now, trip.at));
                mad.header.answer(Status::OK);
            }
            Method::GET | Method::SET => mad.header.answer(Status::UNSUPPORTED_ATTRIBUTE),
            _ => return None,
        }
        Some(match mad.header.class() {
            Class::SUBNET_DIRECTED => {
                self.devices[trip.at.node].originate(trip.at.port, trip.now, mad)
            }
            _ => Action::Reply,
        })
    }
}

fn redirect_to(lid: Lid, queue_pair: u32) -> ClassPortInfo {
    let mut redirect = ClassPortInfo::default();
    redirect.set_redirect_lid(lid);
    redirect.set_redirect_queue_pair(queue_pair);
    redirect.set_redirect_q_key(Address::new(Class::PERFORMANCE, lid).q_key);
    redirect.set_redirect_p_key(PKey::DEFAULT_FULL);
    redirect
}
