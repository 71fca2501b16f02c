//! The answers of the subnet agent.

use zerocopy::IntoBytes;

use super::Device;
use crate::agent::{supported, valid};
use crate::policy::omni_path::cable_info;
use crate::wire::omni_path::{Blocks, CableInfo, Lid, Mad};
use crate::wire::{Attribute, AttributeId, Layout, Method, NodeInfo, PortNumber, Status};

pub(super) fn get(
    device: &(impl Device + ?Sized),
    node: &NodeInfo,
    arrival: PortNumber,
    request: &Mad,
    reply: &mut Mad,
) -> Result<(), Status> {
    let header = request.header();
    let mut add = |bytes: &[u8]| reply.append(bytes).map_err(|_| Status::BAD_VALUE);
    match header.attribute_id() {
        _ if header.method() != Method::GET => Err(Status::UNSUPPORTED_METHOD),
        AttributeId::NODE_DESCRIPTION => add(device.node_description().as_bytes()),
        AttributeId::NODE_INFO => {
            let mut info = device.node_info(arrival);
            info.set_local_port(arrival);
            add(info.as_bytes())
        }
        AttributeId::SWITCH_INFO => add(supported(device.switch_info())?.as_bytes()),
        AttributeId::PORT_INFO => {
            let port = if node.is_switch() { PortNumber(header.modifier() as u8) } else { arrival };
            valid(request.count() == 1 && node.has_port(port))?;
            let mut info = device.port_info(port);
            info.set_local_port(arrival);
            if request.m_key() != info.m_key() && info.m_key_protect_bits() > 0 {
                info = info.without_keys();
            }
            add(info.as_bytes())
        }
        AttributeId::SM_INFO => {
            add(supported(device.sm_info(node.governing_port(arrival)))?.as_bytes())
        }
        CableInfo::ID => {
            let (port, span) = supported(CableInfo::requested(header.modifier()))?;
            let (port, mut data) = (if node.is_switch() { port } else { arrival }, [0; 64]);
            let has_module = node.has_port(port) && cable_info(&device.port_info(port)).is_run();
            let bytes = supported(data.get_mut(..span.length().into()).filter(|_| has_module))?;
            supported(device.read_module(port, span, bytes))?;
            add(&data)
        }
        id => {
            let blocks = supported(Blocks::requested(id, header.modifier()))?;
            let (switch, mut lids) = (supported(device.switch_info())?, blocks.lids());
            valid(device.fault().is_none())?;
            // The last block may reach past the capacity, and is empty there.
            let fits = |end: u32, per_block: u32| {
                !blocks.lids().is_empty() && blocks.lids().end.saturating_sub(per_block) < end
            };
            if id == AttributeId::LINEAR_FORWARDING_TABLE {
                let end = switch.linear_fdb_cap();
                valid(fits(end, 64))?;
                lids.try_for_each(|lid| {
                    add(&[if lid < end { device.route(Lid(lid)) } else { PortNumber::NO_ROUTE }.0])
                })
            } else {
                let end = Lid::FIRST_MULTICAST.0.saturating_add(switch.multicast_fdb_cap());
                valid(fits(end, 8) && node.has_port(blocks.first_port()))?;
                lids.try_for_each(|lid| {
                    let ports = if lid < end {
                        device.multicast_ports(Lid(lid), blocks.first_port())
                    } else {
                        0
                    };
                    add(&ports.to_be_bytes())
                })
            }
        }
    }
}
