//! Omni-Path switches and host interfaces.
//!
//! They keep their state in the same registers as InfiniBand devices, so cables, routes and faults
//! work alike. The core's Omni-Path agents answer for them.

mod registers;

use std::time::Duration;

use madcap_core::agent::omni_path::Agents;
use madcap_core::agent::{Action, Arrival};
use madcap_core::policy::{Rate, Speed, link};
use madcap_core::requester::Address;
use madcap_core::wire::omni_path::{self, ClassPortInfo, Mad, Mtu};
use madcap_core::wire::{self, Class, Lid, Method, PKey, PKeyBlock, Status};
use madcap_topology::{End, Node};
use registers::Registers;
use zerocopy::{IntoBytes, transmute};

use crate::Fabric;
use crate::fault::Effect;
use crate::hardware::{Hardware, Port};

const INTEL: u32 = 0x1175;
const SWITCH_ID: u16 = 0x2718;
const HOST_INTERFACE_ID: u16 = 0x24F0;

/// Turns a blank InfiniBand device into an Omni-Path one.
pub fn convert(node: &Node, hardware: &mut Hardware) {
    hardware.node.set_base_version(Mad::VERSION);
    hardware.node.set_class_version(Mad::VERSION);
    hardware.node.set_vendor_id(INTEL);
    hardware.node.set_device_id(if node.is_switch() { SWITCH_ID } else { HOST_INTERFACE_ID });
    hardware.switch_info.set_enhanced_port0(node.enhanced_port0.unwrap_or(true));
    hardware.congestion_support = None;
    for port in &mut hardware.ports {
        port.info.set_neighbor_mtu(wire::Mtu(Mtu::BYTES_8192.0));
    }
}

/// Shows a port's rate as the hfi1 driver does: by the InfiniBand speed nearest to it.
pub fn show_rate(port: &Port, info: &mut wire::PortInfo) {
    if let Some(rate) = port.forced_rate {
        let speed = if rate.speed == Speed::OmniPath25 { Speed::Edr } else { Speed::Fdr };
        link::show_active(Rate { speed, ..rate }, info, &mut Default::default());
    }
}

/// The P_Keys that a fabric manager gives a management node, whose own key comes third.
pub fn p_keys() -> [u8; 64] {
    let mut block = PKeyBlock::default();
    for (index, key) in
        [PKey(0x8001), PKey::DEFAULT_LIMITED, PKey::DEFAULT_FULL].into_iter().enumerate()
    {
        block.set(index, key);
    }
    transmute!(block)
}

impl Fabric {
    /// Whether the devices are Omni-Path ones.
    pub fn is_omni_path(&self) -> bool {
        self.scenario.is_omni_path
    }

    /// Lends `work` the agents and registers behind the port `at`.
    pub(crate) fn with_omni_path_agents(
        &mut self,
        now: Duration,
        at: End,
        work: impl FnOnce(&mut Agents, &mut Registers<'_>) -> Action,
    ) -> Action {
        let at = self.lid_port(at);
        self.devices[at.node].hardware_mut().now = now;
        let mut agents = self.omni_path_agents.remove(&at).unwrap_or(Agents::new(at.port));
        let action = work(&mut agents, &mut Registers { fabric: self, node: at.node, now });
        self.omni_path_agents.insert(at, agents);
        action
    }

    /// Hands `mad` to a node. A `fault` takes the place of its answer.
    pub(crate) fn receive_omni_path(
        &mut self,
        node: usize,
        arrival: Arrival,
        mad: &mut Mad,
        fault: Option<Effect>,
    ) -> Action {
        let at = End { node, port: arrival.port };
        let mut header = mad.header();
        if fault.is_some() {
            // The node still routes the reply, but a refused Set must change nothing.
            header.set_method(Method::GET);
            let _ = header.write_to_prefix(mad.as_mut());
        }
        let mut action = self.with_omni_path_agents(arrival.time, at, |agents, device| {
            agents.respond(device, arrival, mad)
        });
        // As the kernel does, refuse a request that no program has claimed.
        if action == Action::Deliver && !mad.header().method().is_response() {
            (*mad, action) = (answered(mad, Status::UNSUPPORTED_ATTRIBUTE, &[]), Action::Reply);
        }
        match fault.filter(|_| mad.header().method().is_response()) {
            Some(Effect::Status(status)) => *mad = answered(mad, status, &[]),
            Some(Effect::Reply(data)) => *mad = answered(mad, Status::OK, &data),
            Some(Effect::Redirect { queue_pair, lid }) => {
                let redirect = redirect_to(lid.unwrap_or(self.port_info(at).lid()), queue_pair);
                *mad = answered(mad, Status::REDIRECT, &redirect);
            }
            _ => {}
        }
        action
    }
}

fn answered(mad: &Mad, status: Status, data: &[u8]) -> Mad {
    let mut reply = mad.reply(status);
    if reply.append(data).is_err() {
        reply = mad.reply(Status::BAD_VALUE);
    }
    reply.pad();
    reply
}

fn redirect_to(lid: Lid, queue_pair: u32) -> Vec<u8> {
    let mut redirect = ClassPortInfo::default();
    redirect.set_redirect_lid(omni_path::Lid(lid.0.into()));
    redirect.set_redirect_queue_pair(queue_pair);
    redirect.set_redirect_q_key(Address::new(Class::PERFORMANCE, lid).q_key);
    redirect.set_redirect_p_key(PKey::DEFAULT_FULL);
    redirect.as_bytes().to_vec()
}
