//! Ways in which a node misbehaves.

use std::time::Duration;

use madcap_core::wire::{
    AttributeId, Class, Header, Lid, Mad, PortCounters, PortNumber, Status, omni_path,
};
use zerocopy::FromBytes;

#[derive(Clone, Debug)]
pub struct Fault {
    pub filter: Filter,
    pub effect: Effect,
    /// The share of matching packets that it strikes.
    pub chance: f64,
    /// How many more times it strikes, if it ever stops.
    pub remaining: Option<u32>,
}

/// Which requests a fault applies to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// [`Class::SUBNET`] stands for directed SMPs too.
    pub class: Option<Class>,
    pub attribute: Option<AttributeId>,
    pub modifier: Option<u32>,
    /// The port that the request asks about.
    pub port: Option<PortNumber>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Loss,
    Delay(Duration),
    /// A delay of any length up to this, so that packets overtake each other.
    Jitter(Duration),
    ReplyFault(ReplyFault),
    Status(Status),
    /// The request is answered with this data, whether the node has the attribute or not.
    Reply(Vec<u8>),
    /// Requests to queue pair 1 are sent on to this one, at this LID or else the node's own.
    Redirect {
        queue_pair: u32,
        lid: Option<Lid>,
    },
}

/// What happens to a reply that was made rightly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReplyFault {
    Duplicate,
    /// To this many bytes.
    Truncate(usize),
    /// It is about another port or block than was asked for, and has other data.
    Mismatch,
}

impl ReplyFault {
    /// What arrives in place of `reply`.
    pub fn apply(reply_fault: Option<Self>, mut reply: Vec<u8>) -> Vec<Vec<u8>> {
        match reply_fault {
            None => {}
            Some(Self::Duplicate) => return vec![reply.clone(), reply],
            Some(Self::Truncate(length)) => reply.truncate(length),
            Some(Self::Mismatch) => {
                let is_counters = |mad: &&mut Mad| {
                    mad.header.class() == Class::PERFORMANCE
                        && mad.header.attribute_id() != AttributeId::CLASS_PORT_INFO
                };
                if let Some(mad) = Mad::mut_from_bytes(&mut reply)
                    .ok()
                    .filter(|mad| mad.header.base_version() == Header::BASE_VERSION)
                    .filter(is_counters)
                {
                    let port = mad.data::<PortCounters>().port_select();
                    mad.payload_mut().fill(if port.0 == 0x11 { 0x12 } else { 0x11 });
                } else if let Ok((header, rest)) = Header::mut_from_prefix(&mut reply) {
                    header.set_modifier(header.modifier() ^ 1);
                    rest.fill(0x11);
                }
            }
        }
        vec![reply]
    }
}

impl Fault {
    /// Whether it hits all that enters the node, even in transit, and not chosen requests.
    pub fn hits_all_traffic(&self) -> bool {
        self.filter == Filter::default()
            && matches!(self.effect, Effect::Loss | Effect::Delay(_) | Effect::Jitter(_))
    }

    /// Uses up one strike, if the fault strikes now.
    pub fn strike(&mut self, random: &mut fastrand::Rng) -> Option<Effect> {
        if self.chance < 1.0 && random.f64() >= self.chance {
            return None;
        }
        if let Some(remaining) = &mut self.remaining {
            *remaining = remaining.checked_sub(1)?;
        }
        Some(self.effect.clone())
    }
}

impl Filter {
    /// `omni_path` is the real request, where `request` has only its header.
    pub fn matches(&self, request: &Mad, omni_path: Option<&omni_path::Mad>) -> bool {
        let header = &request.header;
        let class = if header.class().is_subnet() { Class::SUBNET } else { header.class() };
        let is_about = |port| match (class, header.attribute_id(), omni_path) {
            (Class::PERFORMANCE, AttributeId::CLASS_PORT_INFO, _) => false,
            (Class::PERFORMANCE, _, Some(request)) => request.selected_ports().contains(port),
            (Class::PERFORMANCE, ..) => request.data::<PortCounters>().port_select() == port,
            (
                Class::SUBNET,
                AttributeId::PORT_INFO
                | AttributeId::PORT_INFO_EXTENDED
                | AttributeId::VENDOR_PORT_INFO,
                _,
            ) => PortNumber(header.modifier() as u8) == port,
            _ => false,
        };
        self.class.is_none_or(|wanted| wanted == class)
            && self.attribute.is_none_or(|wanted| wanted == header.attribute_id())
            && self.modifier.is_none_or(|wanted| wanted == header.modifier())
            && self.port.is_none_or(is_about)
    }
}
