//! Giving out LIDs.

use madcap_core::policy::link;
use madcap_core::wire::{Lid, PortNumber};
use madcap_topology::End;

use crate::device::Device;
use crate::{Scenario, ScenarioError};

/// Gives a LID to every switch, and to every adapter port that is up. A port keeps the LIDs that
/// the topology names for it, unless an earlier port has any of them. Returns the highest LID.
pub fn assign(scenario: &Scenario, devices: &mut [Device]) -> Result<Lid, ScenarioError> {
    let mut taken = vec![false; usize::from(Lid::LAST_UNICAST.0) + 1];
    taken[0] = true;
    let mut waiting = Vec::new();
    for (index, node) in scenario.topology.nodes().iter().enumerate() {
        let ports = node.ports.iter();
        for port in ports.filter(|port| !node.is_switch() || port.number == PortNumber::MANAGEMENT)
        {
            let info = &mut devices[index].hardware_mut().port_mut(port.number).info;
            if !link::is_up(info).is_run() {
                continue;
            }
            let usable = port.lid.filter(|&(lid, lmc)| {
                let (first, count) = (usize::from(lid.0), 1 << lmc);
                let lids = taken.get_mut(first..first + count).filter(|_| first % count == 0);
                lids.filter(|lids| !lids.contains(&true)).map(|lids| lids.fill(true)).is_some()
            });
            match usable {
                Some((lid, lmc)) => {
                    info.set_lid(lid);
                    info.set_lmc(lmc);
                }
                None => waiting.push(End { node: index, port: port.number }),
            }
        }
    }
    let mut top = taken.iter().rposition(|&is_taken| is_taken).unwrap_or(0);
    let mut free = (0..taken.len()).filter(|&lid| !taken[lid]);
    for End { node, port } in waiting {
        let lid = free.next().ok_or(ScenarioError::OutOfLids)?;
        devices[node].hardware_mut().port_mut(port).info.set_lid(Lid(lid as u16));
        top = top.max(lid);
    }
    Ok(Lid(top as u16))
}
