//! The subnet management agent (SMA): its key, and its answers to a Get.

use super::fault::sound;
use super::{Action, Agents, Arrival, Discard, Outcome, SubnetAgent, allowed, supported};
use crate::policy::tables::{self, Owner};
use crate::policy::{Capabilities, Decision, Skip, link, multicast, unicast};
use crate::wire::{AttributeId, Block, Key, Layout, Mad, Method, NodeInfo, PortNumber, Status};

impl<const TRAPS: usize> Agents<TRAPS> {
    pub(super) fn serve_subnet(
        &mut self,
        device: &mut (impl SubnetAgent + ?Sized),
        arrival: Arrival,
        mad: &mut Mad,
    ) -> Outcome {
        let node = device.node_info(arrival.port);
        let request = Request { node, arrival: arrival.port, key: mad.smp().subnet.m_key() };
        let (method, attribute) = (mad.header.method(), mad.header.attribute_id());
        // An adapter's other port has a key of its own, which this one's does not replace.
        let other = request.port(mad.header.modifier()).ok().filter(|&port| {
            attribute == AttributeId::PORT_INFO && node.governing_port(port) != self.port
        });
        for port in [self.port].into_iter().chain(other) {
            match self.admits(device, port, arrival, mad) {
                Ok(true) => {}
                Ok(false) => return Outcome::Unanswered(Action::Discard(Discard::BadKey)),
                // The trap will be sent again, and so will its repress.
                Err(_) if method == Method::TRAP_REPRESS => {
                    return Outcome::Unanswered(Action::Done);
                }
                Err(status) => return Outcome::Answered(Err(status)),
            }
        }
        if attribute == AttributeId::SM_INFO
            && request.capabilities(device, self.port).sm_info().is_run()
        {
            return Outcome::Unanswered(Action::Deliver);
        }
        Outcome::Answered(match method {
            Method::GET => request.get(device, mad),
            Method::SET => request.set(device, mad),
            Method::TRAP_REPRESS => {
                let was_pending = self.traps.repress(mad);
                return Outcome::Unanswered(if was_pending {
                    Action::Done
                } else {
                    Action::Discard(Discard::NoSuchTrap)
                });
            }
            _ => Err(Status::UNSUPPORTED_METHOD),
        })
    }

    /// Checks the request's M_Key against that of `port`.
    fn admits(
        &mut self,
        device: &mut (impl SubnetAgent + ?Sized),
        port: PortNumber,
        arrival: Arrival,
        mad: &Mad,
    ) -> Result<bool, Status> {
        let mut info = device.port_info(port);
        sound(device)?;
        let has_key = [Key::NONE, mad.smp().subnet.m_key()].contains(&info.m_key());
        let is_open = mad.header.method() == Method::GET && info.m_key_protect_bits() < 2;
        if has_key && port == self.port {
            self.m_key_lease.stop();
        }
        if !has_key && !is_open {
            info.set_m_key_violations(info.m_key_violations().saturating_add(1));
            device.set_port_info(port, &info);
            self.traps.report_bad_key(device, self.port, arrival, mad.smp());
            if port == self.port {
                self.m_key_lease.start(arrival.time, info.m_key_lease_period());
            }
        }
        Ok(has_key || is_open)
    }
}

pub(super) struct Request {
    pub node: NodeInfo,
    pub arrival: PortNumber,
    key: Key,
}

impl Request {
    pub fn get(&self, device: &(impl SubnetAgent + ?Sized), mad: &mut Mad) -> Result<(), Status> {
        let modifier = mad.header.modifier();
        match mad.header.attribute_id() {
            AttributeId::NODE_DESCRIPTION => mad.set_data(&device.node_description()),
            AttributeId::NODE_INFO => {
                let mut node = self.node;
                node.set_local_port(self.arrival);
                mad.set_data(&node);
            }
            AttributeId::SWITCH_INFO => mad.set_data(&supported(device.switch_info())?),
            AttributeId::PORT_INFO => {
                let mut info = device.port_info(self.port(modifier)?);
                info.set_local_port(self.arrival);
                // Whoever may set a key may see it.
                let is_set = mad.header.method() == Method::SET;
                if !is_set && self.key != info.m_key() && info.m_key_protect_bits() > 0 {
                    info = info.without_keys();
                }
                mad.set_data(&info);
            }
            AttributeId::PORT_INFO_EXTENDED => {
                let port = self.port(modifier)?;
                allowed(self.capabilities(device, port).port_info_extended())?;
                mad.set_data(&supported(device.port_info_extended(port))?);
            }
            AttributeId::VENDOR_PORT_INFO => {
                allowed(link::vendor_port_info(&self.node))?;
                mad.set_data(&supported(device.vendor_port_info(self.port(modifier)?))?);
            }
            attribute => {
                let (block, _) = self.block(device, attribute, modifier)?;
                mad.smp_mut().data = supported(device.block(block))?;
            }
        }
        Ok(())
    }

    /// The port that a modifier names. Its upper bits are flags, such as a manager's bit 31.
    pub fn port(&self, modifier: u32) -> Result<PortNumber, Status> {
        let port = match PortNumber(modifier as u8) {
            PortNumber::MANAGEMENT if !self.node.is_switch() => self.arrival,
            port => port,
        };
        if self.node.has_port(port) { Ok(port) } else { Err(Status::BAD_VALUE) }
    }

    pub fn capabilities(
        &self,
        device: &(impl SubnetAgent + ?Sized),
        port: PortNumber,
    ) -> Capabilities {
        Capabilities::of(&device.port_info(self.node.governing_port(port)))
    }

    /// The block that a request names, if the device advertises it. For a port's own table, also
    /// the number of its entries that exist.
    pub fn block(
        &self,
        device: &(impl SubnetAgent + ?Sized),
        attribute: AttributeId,
        modifier: u32,
    ) -> Result<(Block, usize), Status> {
        let adapter_port = (!self.node.is_switch()).then_some(self.arrival);
        // Every table has a block with modifier 0, so this tells tables from other attributes.
        supported(Block::requested(attribute, 0, adapter_port))?;
        let block = Block::requested(attribute, modifier, adapter_port).ok_or(Status::BAD_VALUE)?;
        let switch = device.switch_info();
        let whole = |()| Decision::Run(usize::MAX);
        let entries = allowed(match block {
            Block::Linear { index } => {
                unicast::has_block(&supported(switch)?, index).and_then(whole)
            }
            Block::Multicast { index, position } => {
                multicast::has_block(&supported(switch)?, self.node.port_count(), index, position)
                    .and_then(whole)
            }
            _ => {
                let (table, port) = supported(tables::owner_of(block))?;
                if !self.node.has_port(port) {
                    return Err(Status::BAD_VALUE);
                }
                let owner = Owner {
                    node: &self.node,
                    switch: switch.as_ref(),
                    capabilities: self.capabilities(device, port),
                    port,
                    info: &device.port_info(port),
                };
                tables::plan(table, &owner).and_then(|plan| match plan.entries_in(block) {
                    0 => Decision::Skip(Skip::OutsideTable),
                    entries => Decision::Run(entries),
                })
            }
        })?;
        // A limit that could not be read is none.
        device.fault().map_or(Ok((block, entries)), |fault| Err(fault.into()))
    }
}
