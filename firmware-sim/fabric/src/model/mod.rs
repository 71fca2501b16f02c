//! Built-in profiles of real devices: their registers, and the ways in which they are untidy.

mod catalogue;
mod quirks;

use catalogue::MODELS;
use madcap_core::policy::{Rate, Speed};
use madcap_core::wire::{CapabilityMask, CapabilityMask2, NodeType, PortInfo, PortNumber};
use madcap_topology::Node;
pub use quirks::Quirk;

use crate::hardware::Hardware;

pub struct Model {
    pub name: &'static str,
    node_type: NodeType,
    is_omni_path: bool,
    device_id: u16,
    /// The best rate that its ports advertise.
    pub supported: Option<Rate>,
    /// The best rates that its links really reach, if that is less than it advertises.
    pub trains_at: &'static [Rate],
    masks: (CapabilityMask, CapabilityMask2),
    /// Writes the other registers.
    registers: fn(&mut Hardware),
    quirks: &'static [Quirk],
}

impl Model {
    pub fn named(name: &str) -> Option<&'static Self> {
        MODELS.iter().find(|model| model.name.eq_ignore_ascii_case(name.trim()))
    }

    pub fn names() -> String {
        MODELS.iter().map(|model| model.name).collect::<Vec<_>>().join(", ")
    }

    /// The device that a topology's node is: by its device id, or without one by its fastest link.
    pub fn of(node: &Node, is_omni_path: bool) -> Option<&'static Self> {
        let rates = node.ports.iter().filter_map(|port| port.rate);
        let fastest = rates.max_by_key(|rate| rate.data_mbps());
        let is_it = |model: &&Self| {
            let has_its_speed = || {
                let speed = |rate: Option<Rate>| rate.map(|rate| rate.speed);
                speed(fastest) == speed(model.supported) && speed(fastest) >= Some(Speed::Hdr)
            };
            let is_of_its_family = match node.device_id.filter(|&id| id != 0) {
                _ if is_omni_path => true,
                Some(id) => id == model.device_id,
                None => has_its_speed(),
            };
            let runs_as_it_does = model.trains_at.is_empty()
                || fastest.is_some_and(|rate| model.trains_at.contains(&rate));
            model.fits(node, is_omni_path) && is_of_its_family && runs_as_it_does
        };
        MODELS.iter().find(is_it)
    }

    pub fn fits(&self, node: &Node, is_omni_path: bool) -> bool {
        (self.node_type, self.is_omni_path) == (node.node_type, is_omni_path)
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    pub fn apply(&self, hardware: &mut Hardware) {
        hardware.node.set_device_id(self.device_id);
        for info in addressed_ports(hardware).filter(|_| !self.is_omni_path) {
            info.set_capability_mask(self.masks.0);
            // A topology may have it at a speed that the real device lacks.
            let of_xdr = CapabilityMask2::EXTENDED_SPEEDS_2 | CapabilityMask2::XDR;
            let kept = CapabilityMask2(info.capability_mask2().0 & of_xdr.0);
            info.set_capability_mask2(self.masks.1 | kept);
        }
        if self.has(Quirk::Planes) {
            let guid = hardware.port(PortNumber(1)).guid;
            hardware.ports.iter_mut().for_each(|port| port.guid = guid);
        }
        (self.registers)(hardware);
    }
}

/// The ports that have a LID and masks of their own: a switch's port 0, or each of an adapter's.
fn addressed_ports(hardware: &mut Hardware) -> impl Iterator<Item = &mut PortInfo> {
    let ports = if hardware.is_switch() { 0..1 } else { 1..hardware.ports.len() };
    hardware.ports[ports].iter_mut().map(|port| &mut port.info)
}
