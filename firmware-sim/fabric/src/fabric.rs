//! Carrying a packet across the fabric, and its reply back.

use std::time::Duration;

use madcap_core::agent::Action;
use madcap_core::policy::link;
use madcap_core::requester::Address;
use madcap_core::wire::{
    AttributeId, Class, ClassPortInfo, Guid, Lid, Mad, Method, PKey, PortInfo, PortNumber,
    PortState, SmInfo, SmState, Status,
};
use madcap_topology::End;
use rustc_hash::FxHashMap;

use crate::device::Device;
use crate::fault::{Effect, Fault};
use crate::{Scenario, ScenarioError, manager, power_on};

/// More nodes than the longest route there and back visits. Only a forwarding loop gets this far.
const MAX_STEPS: usize = 512;

/// A MAD with the addresses of its packet headers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Packet {
    /// The port that sent it. Permissive on a directed route.
    pub source: Lid,
    /// The port that it is for. Permissive on a directed route.
    pub destination: Lid,
    /// The queue pair that the request was sent to.
    pub queue_pair: u32,
    /// The datagram.
    pub mad: Mad,
}

impl Packet {
    /// A packet for `queue_pair` at `destination`. The fabric fills in its source.
    pub fn new(destination: Lid, queue_pair: u32, mad: Mad) -> Self {
        Self { source: Lid::PERMISSIVE, destination, queue_pair, mad }
    }
}

/// A packet that has reached the software at some port.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivery {
    /// The port: on a switch, port 0.
    pub port: End,
    /// How long after the sending it arrives.
    pub delay: Duration,
    /// What arrives.
    pub packet: Packet,
}

/// Devices, the cables between them, and their faults.
pub struct Fabric {
    devices: Vec<Device>,
    faults: FxHashMap<usize, Vec<Fault>>,
    random: fastrand::Rng,
    latency: Duration,
    attachment: End,
}

/// A packet under way.
struct Trip {
    now: Duration,
    /// The node that holds it, and the port that it came in by.
    at: End,
    delay: Duration,
    packet: Packet,
}

impl Fabric {
    /// Builds the scenario's fabric, with LIDs and routes unless it is to start cold.
    pub fn new(scenario: &Scenario) -> Result<Self, ScenarioError> {
        let mut devices = power_on::devices(scenario);
        if !scenario.cold {
            manager::configure(scenario, &mut devices)?;
        }
        power_on::apply_overrides(scenario, &mut devices);
        Ok(Self {
            devices,
            faults: scenario.faults.clone(),
            random: fastrand::Rng::with_seed(scenario.seed),
            latency: scenario.latency,
            attachment: scenario.attachment,
        })
    }

    /// The port that a program sends from, unless it chooses another.
    pub fn attachment(&self) -> End {
        self.attachment
    }

    /// The GUID of a port, as the host's own driver would know it.
    pub fn port_guid(&self, port: End) -> Guid {
        let device = &self.devices[port.node];
        device.hardware().port(device.governing(port.port)).guid
    }

    /// The state of a port, as the host's own driver would know it.
    pub fn port_state(&self, port: End) -> PortState {
        self.info(port).state()
    }

    /// Sends `packet` from the software at `from`, and returns what comes of it: as a rule, the
    /// reply. `None` means that it was lost or dropped, of which the sender hears nothing.
    pub fn send(&mut self, now: Duration, from: End, packet: Packet) -> Option<Delivery> {
        let mut trip = Trip { now, at: from, delay: self.latency, packet };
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
                Action::Deliver if trip.packet.mad.header.method().is_response() => {
                    let port = self.governing(trip.at);
                    return Some(Delivery { port, delay: trip.delay, packet: trip.packet });
                }
                Action::Deliver => {
                    action = self.answer_as_host(&mut trip)?;
                    continue;
                }
                Action::Discard(_) => return None,
            }
            action = self.receive(&mut trip)?;
        }
        None
    }

    fn originate(&mut self, trip: &mut Trip) -> Option<Action> {
        let Packet { destination, mad, .. } = &mut trip.packet;
        if mad.header.class() != Class::SUBNET_DIRECTED || *destination != Lid::PERMISSIVE {
            Some(Action::Route(*destination))
        } else if mad.header.hop_count() == 0 {
            self.receive(trip)
        } else {
            Some(self.devices[trip.at.node].originate(trip.at.port, mad))
        }
    }

    fn governing(&self, port: End) -> End {
        End { node: port.node, port: self.devices[port.node].governing(port.port) }
    }

    fn info(&self, port: End) -> &PortInfo {
        &self.devices[port.node].hardware().port(port.port).info
    }

    /// Takes the packet out of `port`, and into the node at the other end of the cable.
    fn cross(&mut self, trip: &mut Trip, port: PortNumber) -> Option<()> {
        let near = End { node: trip.at.node, port };
        let far = self.devices[near.node].hardware().port(port).peer?;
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
    fn follow_tables(&mut self, trip: &mut Trip, lid: Lid) -> Option<()> {
        let has_lid = |fabric: &Self, port| {
            let info = fabric.info(fabric.governing(port));
            info.lid().covers(info.lmc(), lid)
        };
        trip.packet.source = self.info(self.governing(trip.at)).lid();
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
        trip: &mut Trip,
        apply: impl Fn(&Fault) -> bool,
    ) -> Option<Option<Effect>> {
        let faults = self.faults.get_mut(&trip.at.node).into_iter().flatten();
        for fault in faults.filter(|fault| apply(fault)) {
            match fault.strike(&mut self.random) {
                Some(Effect::Loss(_)) => return None,
                Some(Effect::Delay(delay)) => trip.delay = trip.delay.saturating_add(delay),
                Some(answer) => return Some(Some(answer)),
                None => {}
            }
        }
        Some(None)
    }

    /// Hands the packet to the node that holds it.
    fn receive(&mut self, trip: &mut Trip) -> Option<Action> {
        let header = trip.packet.mad.header;
        let is_in_transit =
            header.class() == Class::SUBNET_DIRECTED && header.hop_pointer() < header.hop_count();
        let mut wrong_answer = None;
        if !is_in_transit && !header.method().is_response() {
            if !self.listens(trip.at.node, header.class(), trip.packet.queue_pair) {
                return None;
            }
            let Packet { mad: request, queue_pair, .. } = trip.packet.clone();
            wrong_answer = self.suffer(trip, |fault| {
                let is_redirected =
                    matches!(fault.effect, Effect::Redirect { .. }) && queue_pair != 1;
                !fault.hits_all_traffic() && !is_redirected && fault.filter.matches(&request)
            })?;
        }
        let own_lid = self.info(self.governing(trip.at)).lid();
        let mad = &mut trip.packet.mad;
        if wrong_answer.is_some() {
            // The node still routes the reply, but a refused Set must change nothing.
            mad.header.set_method(Method::GET);
        }
        let device = &mut self.devices[trip.at.node];
        device.hardware_mut().now = trip.now;
        let action = device.receive(trip.at.port, mad);
        match wrong_answer.filter(|_| mad.header.method().is_response()) {
            Some(Effect::Status(status)) => {
                mad.clear_data();
                mad.header.answer(status);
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
    fn answer_as_host(&mut self, trip: &mut Trip) -> Option<Action> {
        let mad = &mut trip.packet.mad;
        let is_sm_info =
            mad.header.class().is_subnet() && mad.header.attribute_id() == AttributeId::SM_INFO;
        match mad.header.method() {
            Method::GET if is_sm_info => {
                let mut manager = SmInfo::default();
                manager.set_guid(self.port_guid(trip.at));
                manager.set_activity_count(trip.now.as_secs() as u32);
                manager.set_state(SmState::MASTER);
                mad.set_data(&manager);
                mad.header.answer(Status::OK);
            }
            Method::GET | Method::SET => mad.header.answer(Status::UNSUPPORTED_ATTRIBUTE),
            _ => return None,
        }
        Some(match mad.header.class() {
            Class::SUBNET_DIRECTED => self.devices[trip.at.node].originate(trip.at.port, mad),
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
