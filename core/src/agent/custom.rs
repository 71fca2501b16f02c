//! Requests that only the device itself can answer: its vendor's attributes and classes.

use core::fmt;

use zerocopy::IntoBytes;

use super::{Action, Arrival, Outcome, SubnetAgent};
use crate::wire::{Class, Header, Layout, Mad, Method, Status};

/// A request that the agents have no answer for. Its data turns into that of the reply.
///
/// The headers, and the paths of a directed route, cannot be changed through it.
pub struct CustomRequest<'a> {
    arrival: Arrival,
    mad: &'a mut Mad,
}

/// What a device has made of a [`CustomRequest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum CustomAnswer {
    /// It is not the device's either, and its data is as it came. The agents go on as they would have.
    Unclaimed,
    /// Reply, with this status and the request's data as it now is.
    Reply(Status),
    /// Send nothing, as for a `Send`, or for a wrong key of the vendor's own.
    Silent,
}

impl CustomRequest<'_> {
    /// Its class, method, attribute and modifier.
    pub fn header(&self) -> &Header {
        &self.mad.header
    }

    /// How and when it came in.
    pub fn arrival(&self) -> Arrival {
        self.arrival
    }

    /// All of it, as for [`Mad::vendor`] and [`Mad::with_oui`].
    pub fn mad(&self) -> &Mad {
        self.mad
    }

    /// Its attribute: the 64 bytes of an SMP, or all that follows the headers of any other class.
    pub fn bytes(&mut self) -> &mut [u8] {
        attribute_bytes(self.mad)
    }

    /// Its attribute as an `A`. `None` if that is too long for the class.
    pub fn data<A: Layout>(&mut self) -> Option<A> {
        A::read_from_prefix(self.bytes()).ok().map(|(data, _)| data)
    }

    /// Makes `data` all that the reply holds. One that is too long for the class is refused.
    pub fn reply_with<A: Layout>(&mut self, data: &A) -> CustomAnswer {
        self.bytes().fill(0);
        let fits = data.write_to_prefix(self.bytes()).is_ok();
        CustomAnswer::Reply(if fits { Status::OK } else { Status::UNSUPPORTED_ATTRIBUTE })
    }
}

impl fmt::Debug for CustomRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.mad.fmt(f)
    }
}

pub(super) fn attribute_bytes(mad: &mut Mad) -> &mut [u8] {
    let range = match mad.header.class() {
        class if class.is_subnet() => 64..128,
        class if class.has_oui() => 40..Mad::SIZE,
        Class::ADMINISTRATION => 56..Mad::SIZE,
        Class::PERFORMANCE | Class::CONGESTION => 64..Mad::SIZE,
        _ => size_of::<Header>()..Mad::SIZE,
    };
    mad.as_mut_bytes().get_mut(range).unwrap_or_default()
}

/// Offers the device a request that has passed its key check. `otherwise` holds if it declines.
pub(super) fn offer(
    device: &mut (impl SubnetAgent + ?Sized),
    arrival: Arrival,
    mad: &mut Mad,
    otherwise: Outcome,
) -> Outcome {
    // If the key could not be read, its check counts for nothing.
    if device.fault().is_some() {
        return otherwise;
    }
    match device.answer_custom(&mut CustomRequest { arrival, mad }) {
        CustomAnswer::Unclaimed => otherwise,
        // A Send has no reply.
        CustomAnswer::Reply(_) if mad.header.method() == Method::SEND => {
            Outcome::Unanswered(Action::Done)
        }
        CustomAnswer::Reply(Status::OK) => Outcome::Answered(Ok(())),
        CustomAnswer::Reply(status) => Outcome::Answered(Err(status)),
        CustomAnswer::Silent => Outcome::Unanswered(Action::Done),
    }
}
