//! The device's end: agents that answer requests, and the forwarding of directed routes.
//!
//! A device implements [`SubnetAgent`] and [`PerformanceAgent`] to lend its state, and hands each
//! MAD that arrives to [`respond`]. The agents check every request against the same
//! [`policy`](crate::policy) that a requester plans by, so a trait method is only called for
//! something that the device advertises.

mod directed;
mod performance;
mod subnet;

pub use performance::PerformanceAgent;
pub use subnet::SubnetAgent;

use crate::wire::{Class, Header, Lid, Mad, Method, PortNumber, Status};
use directed::Hop;

/// What to do with the MAD that [`respond`] leaves in its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub enum Action {
    /// Send it back to the LID and queue pair that the request came from.
    Reply,
    /// Send it out of this port, with permissive LIDs: it is on a directed route.
    Forward(PortNumber),
    /// Send it to this LID: the directed part of its route is over.
    Route(Lid),
    /// Give it to the software on this node: it is a reply, or meant for a manager.
    Deliver,
    /// Drop it.
    Discard(Discard),
}

/// Why a MAD is dropped without a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Discard {
    /// The hop pointer, hop count and direction of a directed route do not fit together.
    BadRoute,
    /// The route leads out of a port that the node does not have.
    NoSuchPort,
    /// The route leads through a node that is not a switch.
    NotASwitch,
    /// The M_Key is wrong.
    BadKey,
}

/// Takes a MAD that came in by `arrival`, and turns it in place into whatever goes out.
pub fn respond<D>(device: &mut D, arrival: PortNumber, mad: &mut Mad) -> Action
where
    D: SubnetAgent + PerformanceAgent,
{
    if mad.header.class() != Class::SUBNET_DIRECTED {
        return answer(device, arrival, mad);
    }
    let node = device.node_info(arrival);
    match directed::arrive(&node, arrival, mad.smp_mut()) {
        Hop::Onward(action) => action,
        Hop::Arrived => match answer(device, arrival, mad) {
            Action::Reply => directed::turn_back(&node, mad.smp_mut()),
            action => action,
        },
    }
}

/// Takes a directed SMP from the software at `port` of this node, request or reply, and makes
/// its first hop. One that is addressed to the node itself is answered.
pub fn originate<D>(device: &mut D, port: PortNumber, mad: &mut Mad) -> Action
where
    D: SubnetAgent + PerformanceAgent,
{
    let node = device.node_info(port);
    if mad.header.is_returning() {
        directed::turn_back(&node, mad.smp_mut())
    } else if mad.header.hop_count() > 0 {
        directed::set_out(&node, port, mad.smp_mut())
    } else {
        respond(device, port, mad)
    }
}

/// How an agent dealt with a request that was addressed to it.
enum Outcome {
    Answered(Result<(), Status>),
    Unanswered(Action),
}

fn answer<D>(device: &mut D, arrival: PortNumber, mad: &mut Mad) -> Action
where
    D: SubnetAgent + PerformanceAgent,
{
    let (class, method) = (mad.header.class(), mad.header.method());
    if method.is_response() || method == Method::TRAP {
        return Action::Deliver;
    }
    let known_version = mad.header.base_version() == Header::BASE_VERSION
        && mad.header.class_version() == class.version();
    let outcome = match class {
        Class::SUBNET | Class::SUBNET_DIRECTED | Class::PERFORMANCE if !known_version => {
            Outcome::Answered(Err(Status::BAD_VERSION))
        }
        Class::SUBNET | Class::SUBNET_DIRECTED => subnet::serve(device, arrival, mad),
        Class::PERFORMANCE => Outcome::Answered(performance::serve(device, arrival, mad)),
        _ => Outcome::Unanswered(Action::Deliver),
    };
    match outcome {
        Outcome::Answered(result) => {
            mad.header.answer(result.err().unwrap_or(Status::OK));
            Action::Reply
        }
        Outcome::Unanswered(action) => action,
    }
}
