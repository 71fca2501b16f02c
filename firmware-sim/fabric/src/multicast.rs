//! Following a multicast packet through the switches' tables.

use madcap_core::agent::SubnetAgent;
use madcap_core::policy::multicast;
use madcap_core::wire::{Lid, MulticastBlock, PortNumber, PortState};
use madcap_topology::End;
use rustc_hash::FxHashSet;
use zerocopy::transmute;

use crate::Fabric;
use crate::hardware::Hardware;

impl Fabric {
    /// The ports at which a packet from `from` to the group `lid` arrives.
    pub(crate) fn multicast_receivers(&self, from: End, lid: Lid) -> Vec<End> {
        let across =
            |end: End| self.port(end).peer.filter(|_| self.info(end).state() == PortState::ACTIVE);
        let mut arrivals = Vec::from_iter(if self.devices[from.node].is_switch() {
            Some(from)
        } else {
            across(from)
        });
        let (mut seen, mut receivers) = (FxHashSet::default(), Vec::new());
        while let Some(arrival) = arrivals.pop() {
            let hardware = self.devices[arrival.node].hardware();
            if !seen.insert(arrival) {
                continue;
            } else if !hardware.is_switch() {
                receivers.push(arrival);
                continue;
            }
            let ports = (0..=hardware.node.port_count()).map(PortNumber);
            for port in ports.filter(|&port| port != arrival.port && forwards(hardware, lid, port))
            {
                let exit = End { node: arrival.node, port };
                match port {
                    PortNumber::MANAGEMENT => receivers.push(exit),
                    _ => arrivals.extend(across(exit)),
                }
            }
        }
        receivers.sort_unstable();
        receivers.dedup();
        receivers
    }
}

/// An entry above MulticastFDBTop counts for nothing, whatever it holds.
fn forwards(switch: &Hardware, lid: Lid, port: PortNumber) -> bool {
    let (position, bit) = MulticastBlock::locate(port);
    let mask = multicast::entry(&switch.switch_info, lid, position).into_result().ok().and_then(
        |(block, index)| {
            let masks: MulticastBlock = transmute!(switch.block(block)?);
            masks.get(index)
        },
    );
    mask.is_some_and(|mask| mask & bit != 0)
}
