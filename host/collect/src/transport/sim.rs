//! The simulated fabric, in this process and on a virtual clock.

use std::collections::BTreeMap;
use std::time::Duration;

use madcap_core::requester::Address;
use madcap_core::wire::{Mad, PortState};
use madcap_fabric::Fabric;
use madcap_local::{Addresses, PortError};
use madcap_model::Technology;

use super::{LocalPort, Received, Transport, header_of};
use crate::error::Result;

pub struct Simulator {
    fabric: Fabric,
    now: Duration,
    /// Replies under way, by time of arrival and then by order of sending.
    under_way: BTreeMap<(Duration, u64), Vec<u8>>,
    sent: u64,
    arrived: Vec<u8>,
}

impl Simulator {
    pub fn new(fabric: Fabric) -> Self {
        Self {
            fabric,
            now: Duration::ZERO,
            under_way: BTreeMap::new(),
            sent: 0,
            arrived: Vec::new(),
        }
    }

    pub fn fabric_mut(&mut self) -> &mut Fabric {
        &mut self.fabric
    }
}

impl Transport for Simulator {
    fn port(&self) -> LocalPort {
        let port = self.fabric.attachment();
        LocalPort {
            addresses: Addresses::of(&self.fabric.port_info(port)),
            number: port.port,
            technology: if self.fabric.is_omni_path() {
                Technology::OmniPath
            } else {
                Technology::InfiniBand
            },
            has_smi: self.fabric.can_send_smps(port),
            intact_bytes: Mad::SIZE,
            guid: Some(self.fabric.port_guid(port)),
            is_active: self.fabric.port_info(port).state() == PortState::ACTIVE,
        }
    }

    fn now(&self) -> Duration {
        self.now
    }

    fn send(&mut self, address: Address, mad: &[u8], _lifetime: Duration) -> Result<()> {
        if header_of(mad).class().is_subnet()
            && !self.fabric.can_send_smps(self.fabric.attachment())
        {
            return Err(PortError::VirtualFunction("the simulated port".into()).into());
        }
        for (delay, reply) in self.fabric.exchange(self.now, self.fabric.attachment(), address, mad)
        {
            self.sent += 1;
            self.under_way.insert((self.now.saturating_add(delay), self.sent), reply);
        }
        Ok(())
    }

    fn receive(&mut self, deadline: Duration) -> Result<Option<Received<'_>>> {
        let deadline = deadline.max(self.now);
        let Some(next) = self.under_way.first_entry().filter(|next| next.key().0 <= deadline)
        else {
            self.now = deadline;
            return Ok(None);
        };
        self.now = self.now.max(next.key().0);
        self.arrived = next.remove();
        Ok(Some(Received::Reply(&self.arrived)))
    }
}
