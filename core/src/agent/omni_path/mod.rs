//! The agents of an Omni-Path switch or host interface.
//!
//! They forward directed routes, check the M_Key, answer the Gets that discovery needs, and read and
//! clear counters. They send no traps, and leave every Set of the subnet class to
//! [`Device::answer_custom`]. A directed route may begin or end only at a LID of 16 bits.

mod device;
mod performance;
mod subnet;

use core::time::Duration;

pub use device::Device;

use super::directed::{self, Hop};
use super::lease::Lease;
use super::{Action, Arrival, Discard};
use crate::wire::omni_path::Mad;
use crate::wire::{Class, Key, Lid, Method, NodeInfo, PortNumber, Smp, Status};

const BAD_ROUTE: Action = Action::Discard(Discard::BadRoute);

/// The agents behind one LID. They are driven as [InfiniBand's](super::Agents) are, but need no poll.
#[derive(Debug)]
pub struct Agents {
    port: PortNumber,
    lease: Lease,
}

impl Agents {
    /// The agents behind `port`: 0 on a switch, and from 1 on a host interface.
    pub const fn new(port: PortNumber) -> Self {
        Self { port, lease: Lease::new() }
    }

    /// Takes a MAD that has come in, and turns it in place into whatever goes out.
    pub fn respond(
        &mut self,
        device: &mut (impl Device + ?Sized),
        arrival: Arrival,
        mad: &mut Mad,
    ) -> Action {
        let Some(node) = self.served_node(device, arrival.port) else {
            return Action::Discard(Discard::NoSuchPort);
        };
        let is_directed = mad.header().class() == Class::SUBNET_DIRECTED;
        if is_directed {
            match hop(mad, |smp| directed::arrive(&node, arrival.port, smp)) {
                Some(Hop::Arrived) => {}
                Some(Hop::Onward(action)) => return action,
                None => return BAD_ROUTE,
            }
        }
        match self.answer(device, &node, arrival, mad) {
            Action::Reply if is_directed => {
                hop(mad, |smp| directed::turn_back(&node, smp)).unwrap_or(BAD_ROUTE)
            }
            action => action,
        }
    }

    /// Takes a directed SMP from the software on this node, and makes its first hop.
    pub fn originate(
        &mut self,
        device: &mut (impl Device + ?Sized),
        now: Duration,
        mad: &mut Mad,
    ) -> Action {
        let Some(node) = self.served_node(device, self.port) else {
            return Action::Discard(Discard::NoSuchPort);
        };
        if mad.header().is_returning() {
            hop(mad, |smp| directed::turn_back(&node, smp)).unwrap_or(BAD_ROUTE)
        } else if mad.header().hop_count() > 0 {
            hop(mad, |smp| directed::set_out(&node, self.port, smp)).unwrap_or(BAD_ROUTE)
        } else {
            self.respond(device, Arrival::new(self.port, Lid::PERMISSIVE, now), mad)
        }
    }

    fn served_node(&self, device: &(impl Device + ?Sized), port: PortNumber) -> Option<NodeInfo> {
        Some(NodeInfo::from(device.node_info(port)))
            .filter(|node| node.has_port(port) && node.governing_port(port) == self.port)
    }

    fn answer(
        &mut self,
        device: &mut (impl Device + ?Sized),
        node: &NodeInfo,
        arrival: Arrival,
        mad: &mut Mad,
    ) -> Action {
        let header = mad.header();
        if header.method().is_response() || header.method() == Method::TRAP {
            return Action::Deliver;
        }
        device.clear_fault();
        let is_served = header.class().is_subnet() || header.class() == Class::PERFORMANCE;
        let mut reply = mad.reply(Status::OK);
        let result = match header.class() {
            _ if !is_served => Err(Status::UNSUPPORTED_ATTRIBUTE),
            _ if header.class_version() != Mad::VERSION => Err(Status::BAD_VERSION),
            Class::PERFORMANCE => performance::serve(device, node, arrival.port, mad, &mut reply),
            _ if !self.admits(device, arrival.time, mad) && device.fault().is_none() => {
                return Action::Discard(Discard::BadKey);
            }
            _ => subnet::get(device, node, arrival.port, mad, &mut reply),
        };
        if let Err(status) = result {
            let is_open =
                [Status::UNSUPPORTED_ATTRIBUTE, Status::UNSUPPORTED_METHOD].contains(&status);
            let custom =
                (is_open && device.fault().is_none()).then(|| device.answer_custom(arrival, mad));
            reply = match custom.flatten() {
                Some(reply) => reply,
                None if is_served => mad.reply(status),
                None => return Action::Deliver,
            };
        }
        *mad = device.fault().map_or(reply, |fault| mad.reply(fault.into()));
        mad.pad();
        Action::Reply
    }

    /// Checks the request's M_Key, by the same rules as on InfiniBand.
    fn admits(&mut self, device: &mut (impl Device + ?Sized), now: Duration, mad: &Mad) -> bool {
        let info = device.port_info(self.port);
        if device.fault().is_some() {
            return false;
        }
        let has_run_out = self.lease.has_run_out(now);
        let level = if has_run_out { 0 } else { info.m_key_protect_bits() };
        let has_key = [Key::NONE, mad.m_key()].contains(&info.m_key());
        let admits = has_key || (mad.header().method() == Method::GET && level < 2);
        if has_key {
            self.lease.stop();
        } else if !admits {
            self.lease.start(now, info.m_key_lease_period());
        }
        if !admits || level != info.m_key_protect_bits() {
            device.set_key_state(
                self.port,
                level,
                info.m_key_violations().saturating_add((!admits).into()),
            );
        }
        if has_run_out && !has_key && device.fault().is_some() {
            // The protection has not been lifted yet.
            self.lease.stop();
            self.lease.start(now, 1);
        }
        admits
    }
}

fn hop<T>(mad: &mut Mad, step: impl FnOnce(&mut Smp) -> T) -> Option<T> {
    let mut routing = mad.routing()?;
    let result = step(&mut routing);
    mad.set_routing(&routing);
    Some(result)
}
