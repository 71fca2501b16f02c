//! What a subnet manager leaves behind: LIDs, Active ports, forwarding tables and partitions.

mod graph;
mod lids;
mod multicast;
mod partitions;
mod unicast;

use graph::Graph;
use madcap_core::policy::link;
use madcap_core::wire::{CapabilityMask, Lid, PortNumber, PortState};
use madcap_topology::End;

use crate::hardware::Hardware;
use crate::{Scenario, ScenarioError};

/// About a second, as OpenSM has it.
const SUBNET_TIMEOUT: u8 = 18;

/// Sweeps the fabric. A port that has a LID keeps it.
pub fn configure(scenario: &Scenario, devices: &mut [&mut Hardware]) -> Result<(), ScenarioError> {
    activate(scenario, devices);
    agree_on_lanes(scenario, devices);
    let top = lids::assign(scenario, devices)?;
    let graph = Graph::new(devices);
    unicast::route(scenario, &graph, top, devices);
    multicast::route(&graph, &scenario.groups, devices);

    partitions::assign(scenario, devices);

    let manager = scenario.subnet_manager;
    let info = &mut devices[manager.node].port_mut(manager.port).info;
    info.set_capability_mask(info.capability_mask() | CapabilityMask::IS_SM);
    let manager_lid = info.lid();
    let ports = devices.iter_mut().flat_map(|device| &mut device.ports);
    for port in ports.filter(|port| port.info.lid() != Lid(0)) {
        port.info.set_master_sm_lid(manager_lid);
        port.info.set_subnet_timeout(SUBNET_TIMEOUT);
    }
    devices.iter_mut().for_each(|device| device.switch_info.set_port_state_change(false));
    Ok(())
}

/// Makes each link Active, unless the scenario has it stuck on the way.
fn activate(scenario: &Scenario, devices: &mut [&mut Hardware]) {
    for (node, device) in devices.iter_mut().enumerate() {
        for (port, number) in device.ports.iter_mut().zip(0..) {
            let ends = [Some(End { node, port: PortNumber(number) }), port.peer];
            let rules = ends.into_iter().flatten().flat_map(|end| scenario.rules_of(end));
            if link::is_up(&port.info).is_run() {
                let stuck = rules.filter_map(|rule| rule.state).min();
                port.info.set_state(stuck.map_or(PortState::ACTIVE, |state| state.0));
            }
        }
    }
}

/// Has no port use more virtual lanes than its peer has, unless the scenario says so.
fn agree_on_lanes(scenario: &Scenario, devices: &mut [&mut Hardware]) {
    for ends in scenario.topology.links() {
        let [near, far] = ends.map(|end| devices[end.node].port(end.port).info.vl_cap());
        for end in ends.into_iter().filter(|_| near != far) {
            let info = &mut devices[end.node].port_mut(end.port).info;
            if scenario.rules_of(end).all(|rule| rule.vls.is_none()) {
                info.set_operational_vls(near.min(far));
            }
        }
    }
}
