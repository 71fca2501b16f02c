//! Omni-Path switches and host interfaces.
//!
//! They keep their state in the same registers as InfiniBand devices, and routes, keys and faults
//! work alike. So each MAD travels with an InfiniBand one that finds the way, and only the answer is
//! Omni-Path's own.

mod performance;
mod subnet;

use std::time::Duration;

use madcap_core::policy::{Rate, Speed, link};
use madcap_core::requester::Address;
use madcap_core::wire::omni_path::{self, ClassPortInfo, DirectedHeader, Mad, Mtu};
use madcap_core::wire::{self, Class, Lid, Method, PKey, PKeyBlock, Status};
use madcap_topology::{End, Node};
use zerocopy::{FromBytes, IntoBytes, transmute};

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

/// The InfiniBand MAD that finds the way for `request`.
pub fn guide(request: &Mad) -> Option<wire::Mad> {
    let header = request.header();
    let (id, modifier) = (header.attribute_id(), header.modifier());
    let mut guide = match header.class() {
        Class::SUBNET_DIRECTED => {
            let mut guide = wire::Mad::directed(&request.route()?, Method::GET, id, modifier);
            // A route may begin or end with a stretch by LID.
            let after_header = request.as_ref().get(size_of_val(&header)..)?;
            let (ends, _) = DirectedHeader::read_from_prefix(after_header).ok()?;
            let narrow = |lid: omni_path::Lid| match lid {
                omni_path::Lid::PERMISSIVE => Some(Lid::PERMISSIVE),
                lid => lid.narrow(),
            };
            guide.smp_mut().subnet.set_dr_slid(narrow(ends.dr_slid())?);
            guide.smp_mut().subnet.set_dr_dlid(narrow(ends.dr_dlid())?);
            guide
        }
        class => wire::Mad::request(class, Method::GET, id, modifier),
    };
    guide.smp_mut().subnet.set_m_key(request.m_key());
    Some(guide)
}

impl Fabric {
    /// Whether the devices are Omni-Path ones.
    pub fn is_omni_path(&self) -> bool {
        self.scenario.is_omni_path
    }

    /// The reply of the node that `request` has reached by the port `at`.
    pub(crate) fn answer_omni_path(
        &mut self,
        now: Duration,
        at: End,
        request: &Mad,
        fault: Option<Effect>,
    ) -> Mad {
        let header = request.header();
        let (status, data) = match (fault, header.class()) {
            (Some(Effect::Status(status)), _) => (status, Vec::new()),
            (Some(Effect::Reply(data)), _) => (Status::OK, data),
            (Some(Effect::Redirect { queue_pair, lid }), _) => {
                (Status::REDIRECT, redirect_to(lid.unwrap_or(self.port_info(at).lid()), queue_pair))
            }
            (_, class) => {
                let answer = match class {
                    _ if header.class_version() != Mad::VERSION => Err(Status::BAD_VERSION),
                    Class::PERFORMANCE => self.answer_performance(now, at, request),
                    _ if class.is_subnet() => self.answer_subnet(now, at, request),
                    _ => Err(Status::UNSUPPORTED_ATTRIBUTE),
                };
                answer.map_or_else(|status| (status, Vec::new()), |data| (Status::OK, data))
            }
        };
        let mut reply = request.reply(status);
        if reply.append(&data).is_err() {
            reply = request.reply(if header.class() == Class::PERFORMANCE {
                performance::TOO_LARGE
            } else {
                Status::BAD_VALUE
            });
        }
        reply.pad();
        reply
    }
}

fn redirect_to(lid: Lid, queue_pair: u32) -> Vec<u8> {
    let mut redirect = ClassPortInfo::default();
    redirect.set_redirect_lid(omni_path::Lid(lid.0.into()));
    redirect.set_redirect_queue_pair(queue_pair);
    redirect.set_redirect_q_key(Address::new(Class::PERFORMANCE, lid).q_key);
    redirect.set_redirect_p_key(PKey::DEFAULT_FULL);
    redirect.as_bytes().to_vec()
}
