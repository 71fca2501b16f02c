//! Telling a fault of the local port from one of the fabric.
//!
//! With its cable out, every request times out. The nodes would get the blame, one slow timeout
//! after another.

use madcap_core::requester::Address;
use madcap_core::wire::{
    AttributeId, DirectedRoute, Key, Mad, Method, PortInfo, PortNumber, PortState, omni_path,
};
use madcap_formats::capture::Addition;
use madcap_model::{PerFabric, PortAttribute, Technology};
use zerocopy::FromBytes;

use super::agent::omni_path_get;
use super::{Effort, Session};

/// What the local port can no longer carry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outage {
    /// Its link is down.
    Everything,
    /// Its link is up again, and not yet Active.
    AllButSmps,
}

impl Session {
    /// Asks the local port how it is. It takes a zero-hop SMP, which needs no link.
    pub(super) async fn find_outage(&self, key: Key) -> Option<Outage> {
        let port = self.port();
        if port.number == PortNumber::MANAGEMENT || self.may_ask(Addition::SecondLook).is_err() {
            return None;
        }
        let (route, id) = (DirectedRoute::LOCAL, AttributeId::PORT_INFO);
        let request = match self.technology() {
            Technology::InfiniBand => {
                let mut mad = Mad::directed(&route, Method::GET, id, port.number.0.into());
                mad.smp_mut().subnet.set_m_key(key);
                mad.as_ref().to_vec()
            }
            Technology::OmniPath => {
                let modifier = omni_path::PortInfo::modifier(port.number);
                omni_path_get(Some(route), key, id, modifier).as_ref().to_vec()
            }
        };
        let reply =
            self.enqueue(Address::DIRECTED, request, Effort::USUAL, true).await.reply.ok()?;
        let info: PortAttribute = match omni_path::Mad::from_bytes(&reply) {
            Ok(reply) => PerFabric::OmniPath(Box::new(reply.data().ok()?)),
            Err(_) => {
                PerFabric::InfiniBand(Mad::read_from_prefix(&reply).ok()?.0.data::<PortInfo>())
            }
        };
        if info.is_up().is_err() {
            Some(Outage::Everything)
        } else {
            (port.is_active && info.state() != PortState::ACTIVE).then_some(Outage::AllButSmps)
        }
    }
}
