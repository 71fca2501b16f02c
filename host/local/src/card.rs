//! Which RDMA devices make up one card, and whether its PCI paths can carry its ports.
//!
//! A device is neither a card nor a port. A two-port card shows a device for each port, a Socket
//! Direct card one for each slot, and a subfunction or an SMI device shows a port once more.

use std::collections::BTreeMap;

use madcap_core::policy::pcie::Verdict;
use madcap_core::wire::CapabilityMask;
use madcap_model::Reason;

use super::adapter::{Adapter, OMNI_PATH, Port};
use super::pci::{Address, Tree, Uplink};
use super::{HostGap, HostReading};

/// The devices of one host, or those that were asked about.
#[derive(Clone, Copy)]
pub struct Cards<'a> {
    pub adapters: &'a [Adapter],
    pub tree: &'a Tree,
}

/// What a device's ports need, beside what can carry them. Rates are in Mb/s.
pub struct Bandwidth<'a> {
    pub fastest: u32,
    /// By all ports that are up behind the same link.
    pub needed: u32,
    /// The other devices with such ports.
    pub sharing: Vec<&'a Adapter>,
    /// The devices in other slots that carry the same port.
    pub halves: Vec<&'a Adapter>,
    /// Of all those slots together, and whether each path is known in full.
    pub capacity: Option<(u32, bool)>,
    /// It falls short just as half a card does, and the other half would not have been read.
    pub may_be_half: bool,
}

impl<'a> Cards<'a> {
    pub fn uplink(self, adapter: &Adapter) -> HostReading<Uplink<'a>> {
        Ok(self.tree.uplink(
            self.tree.get(adapter.pci.clone()?).ok_or(HostGap::Skipped(Reason::NoPciDevice))?,
        ))
    }

    /// Whether it exists only to send SMPs on the planes of another device's port.
    pub fn is_smi_device(self, adapter: &Adapter) -> bool {
        let has_one_guid = |a: &Port, b: &Port| a.guid.is_some() && a.guid == b.guid;
        let others = || self.adapters.iter().flat_map(ports);
        ports(adapter).any(|port| {
            ports(adapter).any(|plane| plane.number != port.number && has_one_guid(port, plane))
                || (!lacks_smi(port) && others().any(|it| lacks_smi(it) && has_one_guid(port, it)))
        })
    }

    /// `None` for a device that has no port up, or that carries no data.
    pub fn bandwidth(self, adapter: &Adapter, uplink: &Uplink<'a>) -> Option<Bandwidth<'a>> {
        let fastest = adapter.port_rates().max().filter(|_| !self.is_smi_device(adapter))?;
        let function = uplink.physical.unwrap_or(uplink.device).address;
        // A virtual function or subfunction has the ports of its parent, and shares its slots.
        let is_own = uplink.physical.is_none() && !adapter.is_subfunction;
        let parent = self.with_own_ports().find(|it| !is_own && it.1.device.address == function);
        let owner = parent.map_or(adapter, |it| it.0);

        let (mut sharing, mut halves) = (Vec::new(), Vec::new());
        let mut paths = BTreeMap::from([(bottleneck(uplink), uplink.capacity())]);
        for (other, path) in self.with_own_ports().filter(|it| it.0.name != owner.name) {
            let address = path.device.address;
            if slot(address) == slot(function) {
                sharing.extend((is_own && other.port_rates().next().is_some()).then_some(other));
            } else if are_halves((owner, function), (other, address)) {
                halves.push(other);
                paths.insert(bottleneck(&path), path.capacity());
            }
        }
        let capacity = paths.into_values().try_fold((0_u32, true), |sum, path| {
            path.map(|(mbps, is_whole)| (sum.0.saturating_add(mbps), sum.1 && is_whole))
        });
        let rates = adapter.port_rates().chain(sharing.iter().flat_map(|it| it.port_rates()));
        let may_be_half = self.tree.is_partial
            && halves.is_empty()
            && uplink.path.iter().all(|hop| hop.verdict == Verdict::Full)
            && capacity.is_some_and(|(mbps, _)| mbps < fastest && fastest / 2 <= mbps);
        let needed = rates.fold(0, u32::saturating_add);
        Some(Bandwidth { fastest, needed, sharing, halves, capacity, may_be_half })
    }

    /// The devices of physical functions that stand for their ports.
    fn with_own_ports(self) -> impl Iterator<Item = (&'a Adapter, Uplink<'a>)> {
        let adapters =
            self.adapters.iter().filter(move |it| !it.is_subfunction && !self.is_smi_device(it));
        adapters
            .filter_map(move |it| Some((it, self.uplink(it).ok()?)))
            .filter(|it| it.1.physical.is_none())
    }
}

/// The upper end of the narrowest link. Paths with the same one share that link.
pub fn bottleneck(uplink: &Uplink<'_>) -> Address {
    let upper = uplink.narrowest().and_then(|hop| hop.other);
    upper.map_or(uplink.physical.unwrap_or(uplink.device).address, |other| other.0.address)
}

fn ports(adapter: &Adapter) -> impl Iterator<Item = &Port> {
    adapter.ports.iter().flatten()
}

fn lacks_smi(port: &Port) -> bool {
    let mask = port.registers.capability_mask.map(CapabilityMask);
    mask.is_some_and(|mask| mask.contains(CapabilityMask::SM_DISABLED))
}

fn slot(function: Address) -> impl PartialEq {
    (function.domain, function.routing_id >> 3)
}

/// Whether functions in two slots lead to one port. Their system image GUID says only that they
/// may: all ports of a card have the same, and with Omni-Path's driver all cards of a host.
fn are_halves((one, here): (&Adapter, Address), (other, there): (&Adapter, Address)) -> bool {
    let is_same_port = |a: &Port, b: &Port| {
        (a.number, &a.link_layer, a.lid) == (b.number, &b.link_layer, b.lid)
            && a.link_layer.as_deref() != Some(OMNI_PATH)
            // Without a LID to go by, each slot has the card's ports in the same order.
            && (a.lid.is_some() || here.routing_id & 7 == there.routing_id & 7)
    };
    one.system_guid.is_some()
        && one.system_guid == other.system_guid
        && ports(one).any(|a| ports(other).any(|b| is_same_port(a, b)))
}
