//! The subnet management agent (SMA).

use super::{Action, Discard, Outcome};
use crate::policy::tables::{self, Owner};
use crate::policy::{Capabilities, Decision, Skip, link, multicast, unicast};
use crate::wire::{
    AttributeId, Block, Key, Layout, Mad, Method, NodeDescription, NodeInfo, PortInfo,
    PortInfoExtended, PortNumber, Status, SwitchInfo, VendorPortInfo,
};

/// The state behind a node's subnet management agent.
///
/// Every `port` is one that [`node_info`](Self::node_info) says the node has. The agent fills in
/// `LocalPortNum`. A method that returns `None` makes the agent answer "unsupported".
pub trait SubnetAgent {
    /// The node's identity, with the GUID of the port that governs `arrival`.
    fn node_info(&self, arrival: PortNumber) -> NodeInfo;

    /// The node's name.
    fn node_description(&self) -> NodeDescription;

    /// One port's state and settings, M_Key included.
    fn port_info(&self, port: PortNumber) -> PortInfo;

    /// A switch's capacities and settings.
    fn switch_info(&self) -> Option<SwitchInfo> {
        None
    }

    /// One port's error correction.
    fn port_info_extended(&self, _port: PortNumber) -> Option<PortInfoExtended> {
        None
    }

    /// One port's FDR10 fields.
    fn vendor_port_info(&self, _port: PortNumber) -> Option<VendorPortInfo> {
        None
    }

    /// One block of a table, as on the wire.
    fn block(&self, _block: Block) -> Option<[u8; 64]> {
        None
    }

    /// Told of each request that is dropped for its M_Key, with the port that holds the key.
    fn key_violated(&mut self, _port: PortNumber) {}
}

pub(super) fn serve(device: &mut impl SubnetAgent, arrival: PortNumber, mad: &mut Mad) -> Outcome {
    let node = device.node_info(arrival);
    let key_holder = node.governing_port(arrival);
    let governing = device.port_info(key_holder);
    let has_key = [Key::NONE, mad.smp().subnet.m_key()].contains(&governing.m_key());
    let method = mad.header.method();
    if !has_key && (method != Method::GET || governing.m_key_protect_bits() >= 2) {
        device.key_violated(key_holder);
        return Outcome::Unanswered(Action::Discard(Discard::BadKey));
    }
    if mad.header.attribute_id() == AttributeId::SM_INFO
        && Capabilities::of(&governing).sm_info().is_run()
    {
        return Outcome::Unanswered(Action::Deliver);
    }
    let request = Request { node, arrival, has_key };
    Outcome::Answered(match method {
        Method::GET => request.get(device, mad),
        Method::SET => Err(Status::UNSUPPORTED_ATTRIBUTE),
        _ => Err(Status::UNSUPPORTED_METHOD),
    })
}

struct Request {
    node: NodeInfo,
    arrival: PortNumber,
    has_key: bool,
}

impl Request {
    fn get(&self, device: &impl SubnetAgent, mad: &mut Mad) -> Result<(), Status> {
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
                if !self.has_key && info.m_key_protect_bits() > 0 {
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
                let block = self.block(device, attribute, modifier)?;
                mad.smp_mut().data = supported(device.block(block))?;
            }
        }
        Ok(())
    }

    /// The port that a modifier names. Its upper bits are flags, such as a manager's bit 31.
    fn port(&self, modifier: u32) -> Result<PortNumber, Status> {
        let port = match PortNumber(modifier as u8) {
            PortNumber::MANAGEMENT if !self.node.is_switch() => self.arrival,
            port => port,
        };
        if self.node.has_port(port) { Ok(port) } else { Err(Status::BAD_VALUE) }
    }

    fn capabilities(&self, device: &impl SubnetAgent, port: PortNumber) -> Capabilities {
        Capabilities::of(&device.port_info(self.node.governing_port(port)))
    }

    /// The block that a request names, if the device advertises it.
    fn block(
        &self,
        device: &impl SubnetAgent,
        attribute: AttributeId,
        modifier: u32,
    ) -> Result<Block, Status> {
        let adapter_port = (!self.node.is_switch()).then_some(self.arrival);
        // Every table has a block with modifier 0, so this tells tables from other attributes.
        supported(Block::requested(attribute, 0, adapter_port))?;
        let block = Block::requested(attribute, modifier, adapter_port).ok_or(Status::BAD_VALUE)?;
        let switch = device.switch_info();
        allowed(match block {
            Block::Linear { index } => unicast::has_block(&supported(switch)?, index),
            Block::Multicast { index, position } => {
                multicast::has_block(&supported(switch)?, self.node.port_count(), index, position)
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
                    _ => Decision::Run(()),
                })
            }
        })?;
        Ok(block)
    }
}

pub(super) fn supported<T>(attribute: Option<T>) -> Result<T, Status> {
    attribute.ok_or(Status::UNSUPPORTED_ATTRIBUTE)
}

/// Turns a gate's reason into the status that refuses the request.
pub(super) fn allowed<Plan>(decision: Decision<Plan>) -> Result<Plan, Status> {
    decision.into_result().map_err(|reason| match reason {
        Skip::NoSuchPort | Skip::BasePort0 | Skip::OutsideTable => Status::BAD_VALUE,
        _ => Status::UNSUPPORTED_ATTRIBUTE,
    })
}
