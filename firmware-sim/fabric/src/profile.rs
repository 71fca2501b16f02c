//! Making a device differ from a plain one in the ways that a scenario asks for.

use madcap_core::wire::{
    CapabilityMask, CongestionMask, Guid, Key, Lid, Mtu, NodeDescription, PerformanceMask,
    PerformanceMask2, PortInfo, PortNumber, SwitchControlMap,
};

use crate::hardware::{Hardware, Port};
use crate::scenario::equipment::ModuleRule;
use crate::scenario::{Capability, PortRule, Profile};
use crate::{Scenario, flows};

/// Writes the values that a scenario fixes, whatever a subnet manager would have made of them.
pub fn apply_overrides(scenario: &Scenario, devices: &mut [&mut Hardware]) {
    for (index, device) in devices.iter_mut().enumerate() {
        let switch = &mut device.switch_info;
        for profile in scenario.profiles_of(index) {
            set(profile.linear_fdb_top, |top| switch.set_linear_fdb_top(Lid(top)));
            set(profile.multicast_fdb_top, |top| switch.set_multicast_fdb_top(Lid(top)));
        }
    }
    for end in scenario.ruled_ports().filter(|end| !scenario.moved_lids.contains_key(end)) {
        let info = &mut devices[end.node].port_mut(end.port).info;
        for rule in scenario.rules_of(end) {
            set(rule.lid, |lid| info.set_lid(Lid(lid)));
            set(rule.lmc, |lmc| info.set_lmc(lmc));
        }
    }
    for (switch, entries) in &scenario.unicast {
        entries.iter().for_each(|&(lid, port)| devices[*switch].set_route(lid, &[port]));
    }
    for (switch, lid, ports) in &scenario.multicast {
        let top = devices[*switch].switch_info.multicast_fdb_top();
        devices[*switch].switch_info.set_multicast_fdb_top(top.max(*lid));
        devices[*switch].set_route(*lid, ports);
    }
    for (switch, lid, ports) in &scenario.routes {
        devices[*switch].set_route(*lid, ports);
    }
}

fn set<T>(value: Option<T>, setter: impl FnOnce(T)) {
    if let Some(value) = value {
        setter(value);
    }
}

pub fn apply_rule(rule: &PortRule, hardware: &mut Hardware, number: PortNumber) {
    for flow in &rule.congested_flows {
        hardware.log_congestion(number, Lid(flow.source), Lid(flow.destination));
    }
    let port = hardware.port_mut(number);
    apply_module(rule.cable.as_ref(), port);
    apply_module(rule.module.as_ref(), port);
    set(rule.signal.as_ref(), |signal| port.cable.get_or_insert_default().signal.update(signal));
    set(rule.congestion, |marking| {
        port.congestion.set_is_valid(true);
        port.congestion.set_threshold(marking.threshold);
        port.congestion.set_packet_size(marking.packet_size);
        port.congestion.set_parameter(marking.marking_rate);
    });
    set(rule.mtu, |mtu| port.info.set_neighbor_mtu(Mtu(mtu.0.0)));
    set(rule.vls, |lanes| port.info.set_operational_vls(lanes.0));
    for (counter, value) in &rule.counters {
        port.tally(counter.0).start = value.0;
    }
    for (counter, value) in &rule.per_second {
        port.tally(counter.0).per_second = value.0;
    }
    set(rule.cleared_at, |time| {
        for counter in flows::COUNTERS {
            port.tally(counter);
        }
        port.counters.iter_mut().for_each(|tally| tally.cleared_at = Some(time.0))
    });
}

pub fn apply_module(rule: Option<&ModuleRule>, port: &mut Port) {
    set(rule, |rule| {
        port.cable.get_or_insert_default().module.get_or_insert_default().update(rule)
    });
}

pub fn apply_profile(profile: &Profile, hardware: &mut Hardware) {
    set(profile.board.as_ref(), |board| hardware.board.get_or_insert_default().update(board));
    set(profile.description.as_ref(), |text| {
        hardware.description = NodeDescription::new(text.as_bytes())
    });
    set(profile.guid, |guid| hardware.node.set_node_guid(Guid(guid.0)));
    set(profile.vendor_id, |id| hardware.node.set_vendor_id(id));
    set(profile.device_id, |id| hardware.node.set_device_id(id));
    set(profile.enhanced_port0, |enhanced| hardware.switch_info.set_enhanced_port0(enhanced));
    set(profile.linear_fdb_cap, |cap| hardware.switch_info.set_linear_fdb_cap(cap));
    set(profile.multicast_fdb_cap, |cap| hardware.switch_info.set_multicast_fdb_cap(cap));
    if profile.performance_agent == Some(false) {
        hardware.performance = None;
    }
    apply_congestion(profile, hardware);
    let added = profile.advertise.iter().map(|capability| (capability.0, true));
    let changes = added.chain(profile.withhold.iter().map(|capability| (capability.0, false)));
    let lid_port = if hardware.node.is_switch() { 0..1 } else { 1..hardware.ports.len() };
    for port in &mut hardware.ports[lid_port] {
        set(profile.m_key, |key| port.info.set_m_key(Key(key.0)));
        set(profile.m_key_protection, |level| port.info.set_m_key_protect_bits(level));
        set(profile.m_key_lease, |seconds| port.info.set_m_key_lease_period(seconds));
        changes.clone().for_each(|(capability, on)| advertise(&mut port.info, capability, on));
    }
    for (capability, on) in changes {
        match (capability, &mut hardware.performance, &mut hardware.congestion_support) {
            (Capability::Performance(bit), Some(agent), _) => {
                agent.set_capability_mask(PerformanceMask(agent.capability_mask()).with(bit, on).0);
            }
            (Capability::Performance2(bit), Some(agent), _) => {
                agent.set_capability_mask2(
                    PerformanceMask2(agent.capability_mask2()).with(bit, on).0,
                );
            }
            (Capability::Congestion(bit), _, Some(agent)) => {
                agent.class.set_capability_mask(
                    CongestionMask(agent.class.capability_mask()).with(bit, on).0,
                );
            }
            _ => {}
        }
    }
}

fn apply_congestion(profile: &Profile, hardware: &mut Hardware) {
    if profile.congestion_agent == Some(false) {
        hardware.congestion_support = None;
    }
    if let Some(support) = &mut hardware.congestion_support {
        set(profile.cc_block, |size| support.block_size = size.0);
    }
    set(profile.cc_key, |key| {
        for port in 1..=hardware.node.port_count() {
            let info = &mut hardware.congestion_mut(PortNumber(port)).key;
            info.set_cc_key(Key(key.0));
            info.set_is_protected(true);
        }
    });
    set(profile.congestion.filter(|_| hardware.is_switch()), |marking| {
        let setting = &mut hardware.congestion_mut(PortNumber::MANAGEMENT).switch;
        setting
            .set_control_map(SwitchControlMap::THRESHOLD_AND_SIZE | SwitchControlMap::MARKING_RATE);
        setting.set_threshold(marking.threshold);
        setting.set_packet_size(marking.packet_size);
        setting.set_marking_rate(marking.marking_rate);
    });
}

pub fn advertise(lid_port: &mut PortInfo, capability: Capability, on: bool) {
    let mask = lid_port.capability_mask();
    match capability {
        Capability::Port(bit) => lid_port.set_capability_mask(mask.with(bit, on)),
        Capability::Port2(bit) => {
            lid_port.set_capability_mask2(lid_port.capability_mask2().with(bit, on));
            if on {
                lid_port.set_capability_mask(mask | CapabilityMask::CAPABILITY_MASK_2);
            }
        }
        Capability::Performance(_) | Capability::Performance2(_) | Capability::Congestion(_) => {}
    }
}
