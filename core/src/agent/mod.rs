//! The device's end: agents that answer requests, and the forwarding of directed routes.
//!
//! A device implements [`SubnetAgent`], [`PerformanceAgent`] and [`CongestionAgent`] to lend its
//! registers, and hands each MAD that arrives to [`Agents::respond`]. The agents check every
//! request against the same [`policy`](crate::policy) that a requester plans by, so a trait method
//! is only called for something that the device advertises. A Set is checked whole before any of
//! it is stored, so one that is refused changes nothing.
//!
//! The smallest device is an adapter with one port, and no counters or congestion control:
//!
//! ```
//! use core::time::Duration;
//! use madcap_core::agent::*;
//! use madcap_core::wire::*;
//!
//! struct Card(PortInfo);
//!
//! impl SubnetAgent for Card {
//!     fn node_info(&self, _arrival: PortNumber) -> NodeInfo {
//!         let mut node = NodeInfo::default();
//!         node.set_node_type(NodeType::ADAPTER);
//!         node.set_port_count(1);
//!         node
//!     }
//!     fn node_description(&self) -> NodeDescription {
//!         NodeDescription::new(b"my card")
//!     }
//!     fn port_info(&self, _port: PortNumber) -> PortInfo {
//!         self.0
//!     }
//!     fn set_port_info(&mut self, _port: PortNumber, info: &PortInfo) {
//!         self.0 = *info;
//!     }
//! }
//! impl PerformanceAgent for Card {}
//! impl CongestionAgent for Card {}
//!
//! let mut card = Card(PortInfo::default());
//! let mut agents: Agents = Agents::new(PortNumber(1));
//! let arrival = Arrival::new(PortNumber(1), Lid(7), Duration::ZERO);
//!
//! // The request turns into its reply, in place.
//! let mut mad = Mad::request(Class::SUBNET, Method::GET, AttributeId::NODE_DESCRIPTION, 0);
//! assert_eq!(agents.respond(&mut card, arrival, &mut mad), Action::Reply);
//! assert_eq!(mad.data::<NodeDescription>().text(), b"my card");
//!
//! // What the device lacks is refused for it.
//! let mut mad = Mad::request(Class::PERFORMANCE, Method::GET, AttributeId::PORT_COUNTERS, 0);
//! assert_eq!(agents.respond(&mut card, arrival, &mut mad), Action::Reply);
//! assert_eq!(mad.header.status(), Status::UNSUPPORTED_ATTRIBUTE);
//! ```

mod congestion;
mod custom;
mod directed;
mod fault;
mod lease;
pub mod mellanox;
pub mod omni_path;
mod performance;
mod port_info;
mod subnet;
mod subnet_set;
mod traits;
mod traps;

use core::time::Duration;

pub use custom::{CustomAnswer, CustomRequest};
use directed::Hop;
pub use fault::Fault;
use fault::sound;
use lease::Lease;
pub use traits::{CongestionAgent, CongestionSupport, Device, PerformanceAgent, SubnetAgent};
pub use traps::Change;
use traps::Traps;

use crate::policy::{Decision, Skip};
use crate::requester::Address;
use crate::wire::{
    Class, Header, Lid, Mad, Method, NodeInfo, PKey, PortNumber, PortState, Status,
    SwitchCongestionLog,
};

/// How and when a MAD came in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Arrival {
    /// The port that it came in by. On a switch, 0 stands for the software on the switch itself.
    pub port: PortNumber,
    /// The source LID of its packet.
    pub source: Lid,
    /// The time since any fixed moment.
    pub time: Duration,
    /// The queue pair that sent it, if that is not the well-known one of its class.
    pub source_queue_pair: Option<u32>,
    /// The service level of its packet.
    pub service_level: u8,
    /// The partition of its packet, if that is not the management one.
    pub p_key: Option<PKey>,
}

impl Arrival {
    /// An arrival by `port`, from `source`, at `time`. Set the other fields if you know them.
    pub const fn new(port: PortNumber, source: Lid, time: Duration) -> Self {
        Self { port, source, time, source_queue_pair: None, service_level: 0, p_key: None }
    }
}

/// What to do with the MAD that [`Agents::respond`] leaves in its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub enum Action {
    /// Send it back to the LID and queue pair that the request came from.
    Reply,
    /// Send it out of this port, with permissive LIDs: it is on a directed route.
    Forward(PortNumber),
    /// Send it to this LID: it is a trap, or the directed part of its route is over.
    Route(Lid),
    /// Give it to the software on this node: it is a reply, or meant for a manager.
    Deliver,
    /// Nothing: it has done its work, and needs no answer.
    Done,
    /// Drop it.
    Discard(Discard),
}

impl Action {
    /// Where to send `mad`, which came in as `arrival` says. `None` if it is not to be sent.
    pub fn address(self, arrival: &Arrival, mad: &Mad) -> Option<Address> {
        let mut address = match self {
            Self::Reply => Address::new(mad.header.class(), arrival.source),
            Self::Route(lid) => Address::new(mad.header.class(), lid),
            Self::Forward(_) => return Some(Address::DIRECTED),
            Self::Deliver | Self::Done | Self::Discard(_) => return None,
        };
        (address.service_level, address.p_key) = (arrival.service_level, arrival.p_key);
        address.queue_pair = arrival.source_queue_pair.unwrap_or(address.queue_pair);
        Some(address)
    }
}

/// Why a MAD is dropped without a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Discard {
    /// The hop pointer, hop count and direction of a directed route do not fit together.
    BadRoute,
    /// The route leads out of a port that the node does not have, or the MAD came in by a port
    /// that these [`Agents`] do not serve.
    NoSuchPort,
    /// The route leads through a node that is not a switch.
    NotASwitch,
    /// The M_Key is wrong.
    BadKey,
    /// The CC_Key is wrong.
    BadCcKey,
    /// It represses a trap that is not being sent.
    NoSuchTrap,
    /// It is for software that does not run on this node.
    NoReceiver,
}

impl Discard {
    /// Every reason. `reason as usize` is its index here.
    pub const ALL: &[Self] = &[
        Self::BadRoute,
        Self::NoSuchPort,
        Self::NotASwitch,
        Self::BadKey,
        Self::BadCcKey,
        Self::NoSuchTrap,
        Self::NoReceiver,
    ];
}

/// The agents behind one LID: of a switch, or of one port of an adapter.
///
/// They keep only what is not in the device's registers: the keys' leases, and up to
/// `TRAPS` traps that wait to be repressed. Drive them like this:
///
/// 1. Give each MAD to [`respond`](Self::respond), and carry out the [`Action`].
/// 2. [`report`](Self::report) what changes without a MAD, such as a link that goes down.
/// 3. Call [`poll`](Self::poll) once [`next_deadline`](Self::next_deadline) has come.
#[derive(Debug)]
pub struct Agents<const TRAPS: usize = 4> {
    port: PortNumber,
    m_key_lease: Lease,
    cc_key_lease: Lease,
    traps: Traps<TRAPS>,
}

/// How an agent dealt with a request that was addressed to it.
#[derive(Clone, Copy)]
enum Outcome {
    Answered(Result<(), Status>),
    Unanswered(Action),
}

impl<const TRAPS: usize> Agents<TRAPS> {
    /// The agents behind `port`: 0 on a switch, and from 1 on an adapter or router.
    ///
    /// The keys that guard a request are that port's. So agents on any other port discard every
    /// MAD as [`Discard::NoSuchPort`], as do an adapter's for a MAD that came in by another port.
    pub const fn new(port: PortNumber) -> Self {
        Self { port, m_key_lease: Lease::new(), cc_key_lease: Lease::new(), traps: Traps::new() }
    }

    /// The port that they are behind, and that their traps leave by.
    pub const fn port(&self) -> PortNumber {
        self.port
    }

    /// Takes a MAD that has come in, and turns it in place into whatever goes out.
    pub fn respond(
        &mut self,
        device: &mut (impl Device + ?Sized),
        arrival: Arrival,
        mad: &mut Mad,
    ) -> Action {
        let node = device.node_info(arrival.port);
        if !self.serves(&node, arrival.port) {
            return Action::Discard(Discard::NoSuchPort);
        }
        let is_directed = mad.header.class() == Class::SUBNET_DIRECTED;
        if is_directed
            && let Hop::Onward(action) = directed::arrive(&node, arrival.port, mad.smp_mut())
        {
            return action;
        }
        let action = self.answer(device, arrival, mad);
        self.traps.collect(device, self.port);
        match action {
            Action::Reply if is_directed => directed::turn_back(&node, mad.smp_mut()),
            action => action,
        }
    }

    /// Takes a directed SMP from the software on this node, request or reply, and makes its first
    /// hop. One that is addressed to the node itself is answered.
    pub fn originate(
        &mut self,
        device: &mut (impl Device + ?Sized),
        now: Duration,
        mad: &mut Mad,
    ) -> Action {
        let node = device.node_info(self.port);
        if !self.serves(&node, self.port) {
            Action::Discard(Discard::NoSuchPort)
        } else if mad.header.is_returning() {
            directed::turn_back(&node, mad.smp_mut())
        } else if mad.header.hop_count() > 0 {
            directed::set_out(&node, self.port, mad.smp_mut())
        } else {
            self.respond(device, Arrival::new(self.port, Lid::PERMISSIVE, now), mad)
        }
    }

    /// Applies a change to the device, and raises the trap that tells the subnet manager of it.
    /// If the device has a [`fault`](SubnetAgent::fault) afterwards, report the change again later.
    pub fn report(&mut self, device: &mut (impl SubnetAgent + ?Sized), change: Change) {
        if self.serves(&device.node_info(self.port), self.port) {
            device.clear_fault();
            let _ = self.traps.report(device, self.port, change);
        }
    }

    /// Ends the leases that have run out. If a trap is due, it puts that in `mad`, and returns
    /// the LID to send it to. [`poll_addressed`](Self::poll_addressed) gives the service level too.
    pub fn poll(
        &mut self,
        device: &mut (impl Device + ?Sized),
        now: Duration,
        mad: &mut Mad,
    ) -> Option<Lid> {
        self.poll_addressed(device, now, mad).map(|address| address.lid)
    }

    /// Like [`poll`](Self::poll), and returns the whole address of the subnet manager.
    pub fn poll_addressed(
        &mut self,
        device: &mut (impl Device + ?Sized),
        now: Duration,
        mad: &mut Mad,
    ) -> Option<Address> {
        // Agents that serve no port must not ask for that port.
        if !self.serves(&device.node_info(self.port), self.port) {
            return None;
        }
        device.clear_fault();
        self.traps.collect(device, self.port);
        self.next_deadline()?;
        self.end_leases(device, now);
        let info = device.port_info(self.port);
        // As in Linux's drivers, an adapter's trap waits until its port is Active.
        let may_send = info.state() == PortState::ACTIVE || device.switch_info().is_some();
        if device.fault().is_some() {
            self.traps.postpone(now);
            return None;
        }
        let manager = self.traps.poll(&info, now, mad).filter(|_| may_send)?;
        Some(Address { service_level: info.master_sm_sl(), ..Address::new(Class::SUBNET, manager) })
    }

    /// When [`poll`](Self::poll) next has something to do. It may be in the past.
    pub fn next_deadline(&self) -> Option<Duration> {
        let deadlines =
            [self.m_key_lease.end(), self.cc_key_lease.end(), self.traps.next_deadline()];
        deadlines.into_iter().flatten().min()
    }

    /// Whether the node has `port`, and these agents hold the keys that guard it.
    fn serves(&self, node: &NodeInfo, port: PortNumber) -> bool {
        node.has_port(port) && node.governing_port(port) == self.port
    }

    /// A lease that runs out lifts the protection and keeps the key, so that a manager that has
    /// lost the key can read it.
    fn end_leases(&mut self, device: &mut (impl Device + ?Sized), now: Duration) {
        /// How many seconds later to try again, if the device failed.
        const RETRY: u16 = 1;
        if self.m_key_lease.has_run_out(now) {
            let mut info = device.port_info(self.port);
            info.set_m_key_protect_bits(0);
            let _ = sound(device).map(|device| device.set_port_info(self.port, &info));
            if device.fault().is_some() {
                self.m_key_lease.start(now, RETRY);
            }
        }
        if self.cc_key_lease.has_run_out(now) {
            if let Some(mut key) = device.cc_key(self.port) {
                key.set_is_protected(false);
                let _ = sound(device).map(|device| device.set_cc_key(self.port, &key));
            }
            if device.fault().is_some() {
                self.cc_key_lease.start(now, RETRY);
            }
        }
    }

    fn answer(
        &mut self,
        device: &mut (impl Device + ?Sized),
        arrival: Arrival,
        mad: &mut Mad,
    ) -> Action {
        let (class, method) = (mad.header.class(), mad.header.method());
        let is_repress = method == Method::TRAP_REPRESS && class.is_subnet();
        if (method.is_response() && !is_repress) || method == Method::TRAP {
            return Action::Deliver;
        }
        device.clear_fault();
        self.end_leases(device, arrival.time);
        let known_version = mad.header.base_version() == Header::BASE_VERSION
            && mad.header.class_version() == class.version();
        let outcome = match class {
            Class::SUBNET | Class::SUBNET_DIRECTED if known_version || is_repress => {
                self.serve_subnet(device, arrival, mad)
            }
            Class::PERFORMANCE if known_version => {
                Outcome::Answered(performance::serve(device, arrival.port, mad))
            }
            Class::CONGESTION if known_version => self.serve_congestion(device, arrival, mad),
            Class::SUBNET | Class::SUBNET_DIRECTED | Class::PERFORMANCE | Class::CONGESTION => {
                Outcome::Answered(Err(Status::BAD_VERSION))
            }
            _ => Outcome::Unanswered(Action::Deliver),
        };
        let is_unclaimed = match outcome {
            Outcome::Answered(result) => result == Err(Status::UNSUPPORTED_ATTRIBUTE),
            Outcome::Unanswered(action) => {
                action == Action::Deliver
                    && !class.is_subnet()
                    && mad.header.base_version() == Header::BASE_VERSION
            }
        };
        match if is_unclaimed { custom::offer(device, arrival, mad, outcome) } else { outcome } {
            Outcome::Answered(result) => {
                let fault = sound(device).err();
                if fault.is_some() {
                    // Whatever is there may rest on a read that failed.
                    custom::attribute_bytes(mad).fill(0);
                    if class == Class::CONGESTION {
                        mad.set_log(&SwitchCongestionLog::default());
                    }
                }
                mad.header.answer(fault.or(result.err()).unwrap_or(Status::OK));
                if ![Method::GET, Method::SET].contains(&method)
                    && is_unclaimed
                    && result != Err(Status::UNSUPPORTED_ATTRIBUTE)
                {
                    mad.header.set_method(Method(method.0 | 0x80));
                }
                Action::Reply
            }
            Outcome::Unanswered(action) => action,
        }
    }
}

fn supported<T>(attribute: Option<T>) -> Result<T, Status> {
    attribute.ok_or(Status::UNSUPPORTED_ATTRIBUTE)
}

fn valid(condition: bool) -> Result<(), Status> {
    if condition { Ok(()) } else { Err(Status::BAD_VALUE) }
}

/// Turns a gate's reason into the status that refuses the request.
fn allowed<Plan>(decision: Decision<Plan>) -> Result<Plan, Status> {
    decision.into_result().map_err(|reason| match reason {
        Skip::NoSuchPort | Skip::BasePort0 | Skip::OutsideTable => Status::BAD_VALUE,
        _ => Status::UNSUPPORTED_ATTRIBUTE,
    })
}
