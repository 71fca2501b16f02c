//! Filling the end ports' tables of partition keys.

use std::collections::BTreeMap;

use madcap_core::agent::SubnetAgent;
use madcap_core::wire::{Block, PKey, PKeyBlock, PortNumber};
use madcap_topology::End;

use crate::Scenario;
use crate::hardware::Hardware;

/// As with OpenSM, once the default partition is listed, any port that it leaves out is a limited
/// member of it. The manager's own port stays a full one.
pub fn assign(scenario: &Scenario, devices: &mut [&mut Hardware]) {
    if scenario.memberships.is_empty() && !scenario.limits_default_partition {
        return;
    }
    let default = PKey::DEFAULT_FULL.partition();

    let mut keys: BTreeMap<End, Vec<PKey>> = BTreeMap::new();
    scenario.memberships.iter().for_each(|&(port, key)| keys.entry(port).or_default().push(key));
    for (node, device) in devices.iter_mut().enumerate() {
        let last = if device.is_switch() { 0 } else { device.node.port_count() };
        for port in (last.min(1)..=last).map(PortNumber) {
            let own = keys.remove(&End { node, port }).unwrap_or_default();
            let is_full = !scenario.limits_default_partition
                || own.contains(&PKey::DEFAULT_FULL)
                || End { node, port } == scenario.subnet_manager;
            let first = if is_full { PKey::DEFAULT_FULL } else { PKey::DEFAULT_LIMITED };
            let others = own.into_iter().filter(|key| key.partition() != default);
            let mut block = PKeyBlock::default();
            [first].into_iter().chain(others).enumerate().for_each(|(at, key)| block.set(at, key));
            device.set_block(Block::PKeys { port, index: 0 }, &zerocopy::transmute!(block));
        }
    }
}
