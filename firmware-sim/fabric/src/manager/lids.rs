//! Giving out LIDs.

use madcap_core::policy::link;
use madcap_core::wire::{Lid, PortNumber};
use madcap_topology::End;

use crate::hardware::Hardware;
use crate::model::Quirk;
use crate::{Scenario, ScenarioError};

/// Gives a LID to every switch, and to every adapter port that is up. A port that has none gets the
/// LIDs that the topology names for it, unless another has any of them. Returns the highest LID.
pub fn assign(scenario: &Scenario, devices: &mut [&mut Hardware]) -> Result<Lid, ScenarioError> {
    let mut taken = vec![false; usize::from(Lid::LAST_UNICAST.0) + 1];
    taken[0] = true;
    for port in
        devices.iter().flat_map(|device| &device.ports).filter(|port| port.info.lid() != Lid(0))
    {
        taken[usize::from(port.info.lid().0)..]
            .iter_mut()
            .take(1 << port.info.lmc())
            .for_each(|lid| *lid = true);
    }
    let (mut waiting, mut planes) = (Vec::new(), Vec::new());
    for (index, node) in scenario.topology.nodes().iter().enumerate() {
        let has_planes = scenario.has_quirk(index, Quirk::Planes);
        let mut has_lid = devices[index].ports.iter().any(|port| port.info.lid() != Lid(0));
        let ports = node.ports.iter();
        for port in ports.filter(|port| !node.is_switch() || port.number == PortNumber::MANAGEMENT)
        {
            let info = &mut devices[index].port_mut(port.number).info;
            if !link::is_up(info).is_run() || info.lid() != Lid(0) {
                continue;
            }
            if has_planes && std::mem::replace(&mut has_lid, true) {
                planes.push(End { node: index, port: port.number });
                continue;
            }
            let moved = scenario.moved_lids.get(&End { node: index, port: port.number });
            let usable = moved.copied().or(port.lid).filter(|&(lid, lmc)| {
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
        devices[node].port_mut(port).info.set_lid(Lid(lid as u16));
        top = top.max(lid);
    }
    // The planes of one adapter share the LID that the first of them got.
    for End { node, port } in planes {
        let mut all = devices[node].ports.iter().map(|port| (port.info.lid(), port.info.lmc()));
        let (lid, lmc) = all.find(|it| it.0 != Lid(0)).unwrap_or_default();
        let info = &mut devices[node].port_mut(port).info;
        info.set_lid(lid);
        info.set_lmc(lmc);
    }
    Ok(Lid(top as u16))
}
