//! Ways in which a node misbehaves.

use std::time::Duration;

use madcap_core::wire::{
    AttributeId, Class, Lid, Mad, PortCounters, PortNumber, Status, omni_path,
};

#[derive(Clone, Debug)]
pub struct Fault {
    pub filter: Filter,
    pub effect: Effect,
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
    /// The packet is lost with this probability.
    Loss(f64),
    Delay(Duration),
    Status(Status),
    /// The request is answered with this data, whether the node has the attribute or not.
    Reply(Vec<u8>),
    /// Requests to queue pair 1 are sent on to this one, at this LID or else the node's own.
    Redirect {
        queue_pair: u32,
        lid: Option<Lid>,
    },
}

impl Fault {
    /// Whether it hits all that enters the node, even in transit, and not chosen requests.
    pub fn hits_all_traffic(&self) -> bool {
        self.filter == Filter::default()
            && matches!(self.effect, Effect::Loss(_) | Effect::Delay(_))
    }

    /// Uses up one strike, if the fault strikes now.
    pub fn strike(&mut self, random: &mut fastrand::Rng) -> Option<Effect> {
        if matches!(self.effect, Effect::Loss(chance) if random.f64() >= chance) {
            return None;
        }
        if let Some(remaining) = &mut self.remaining {
            *remaining = remaining.checked_sub(1)?;
        }
        Some(self.effect.clone())
    }
}

impl Filter {
    /// `omni_path` is the real request, where `request` only carries it.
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
