//! Devices as they are when switched on: links trained, but no LIDs and no routes.

use madcap_core::policy::link::{self, Ability};
use madcap_core::policy::{Rate, Rates, Speed, Width};
use madcap_core::wire::{
    CapabilityMask, CapabilityMask2, Class, ClassPortInfo, Guid, Header, Key, Lid, Mtu,
    NodeDescription, NodeInfo, PerformanceMask, PerformanceMask2, PhysicalState, PortInfo,
    PortNumber, PortState, SwitchInfo, VirtualLanes,
};
use madcap_switch::Identity;
use madcap_topology::{End, Node};

use crate::Scenario;
use crate::device::Device;
use crate::hardware::{Hardware, Port};
use crate::scenario::{Capability, PortRule, Profile};

/// What ibsim gives a link whose rate the file leaves out.
const DEFAULT_RATE: Rate = Rate { width: Width::X4, speed: Speed::Sdr };
const MELLANOX: u32 = 0x2C9;
const SWITCH_X: u16 = 0xC738;
const CONNECTX_3: u16 = 0x1003;

pub fn devices(scenario: &Scenario) -> Vec<Device> {
    let nodes = scenario.topology.nodes().iter().enumerate();
    nodes.map(|(index, node)| device(scenario, index, node)).collect()
}

/// Writes the values that a scenario fixes, whatever a subnet manager would have made of them.
pub fn apply_overrides(scenario: &Scenario, devices: &mut [Device]) {
    for (index, device) in devices.iter_mut().enumerate() {
        let switch = &mut device.hardware_mut().switch_info;
        for profile in scenario.profiles_of(index) {
            set(profile.linear_fdb_top, |top| switch.set_linear_fdb_top(Lid(top)));
            set(profile.multicast_fdb_top, |top| switch.set_multicast_fdb_top(Lid(top)));
        }
    }
}

fn set<T>(value: Option<T>, setter: impl FnOnce(T)) {
    if let Some(value) = value {
        setter(value);
    }
}

fn device(scenario: &Scenario, index: usize, node: &Node) -> Device {
    let mut identity = identity(node);
    let mut hardware = Hardware {
        switch_info: if node.is_switch() { switch_info(node) } else { SwitchInfo::default() },
        performance: Some(performance_info(node)),
        ..Hardware::default()
    };
    // Ports without a cable are taken to be like the best one with a cable.
    let cabled = node.ports.iter().filter_map(|port| port.rate);
    let typical = cabled.max_by_key(|rate| rate.data_mbps()).unwrap_or(DEFAULT_RATE);
    let numbers = (0..=node.port_count).map(PortNumber);
    hardware.ports = numbers.clone().map(|number| blank_port(node, number)).collect();
    for port in numbers {
        let end = End { node: index, port };
        let ability = ability(scenario, end, typical);
        let governing = &mut hardware.port_mut(identity.node.governing_port(port)).info;
        link::announce(ability.supported, governing);
        if ability.supported.speeds().any(|speed| speed >= Speed::Edr) {
            advertise(governing, Capability::Port2(CapabilityMask2::PORT_INFO_EXTENDED), true);
        }
        train(scenario, end, ability, hardware.port_mut(port));
        for rule in scenario.rules_of(end) {
            apply_rule(rule, hardware.port_mut(port));
        }
    }
    for profile in scenario.profiles_of(index) {
        apply_profile(profile, &mut identity, &mut hardware);
    }
    Device::new(identity, hardware)
}

fn identity(node: &Node) -> Identity {
    let mut info = NodeInfo::default();
    info.set_base_version(Header::BASE_VERSION);
    info.set_class_version(Class::SUBNET.version());
    info.set_node_type(node.node_type);
    info.set_port_count(node.port_count);
    info.set_system_image_guid(node.system_guid.unwrap_or(node.guid));
    info.set_node_guid(node.guid);
    info.set_port_guid(node.port_guid(PortNumber(1)));
    info.set_partition_cap(if node.is_switch() { 8 } else { 128 });
    info.set_device_id(node.device_id.unwrap_or(if node.is_switch() {
        SWITCH_X
    } else {
        CONNECTX_3
    }));
    info.set_vendor_id(node.vendor_id.unwrap_or(MELLANOX));
    Identity { node: info, description: NodeDescription::new(&node.description) }
}

fn switch_info(node: &Node) -> SwitchInfo {
    let mut info = SwitchInfo::default();
    info.set_linear_fdb_cap(0xC000);
    info.set_multicast_fdb_cap(4096);
    info.set_partition_enforcement_cap(32);
    info.set_inbound_enforcement_cap(true);
    info.set_outbound_enforcement_cap(true);
    info.set_enhanced_port0(node.enhanced_port0.unwrap_or(false));
    info
}

fn performance_info(node: &Node) -> ClassPortInfo {
    let mask = PerformanceMask::EXTENDED_WIDTH | PerformanceMask::XMIT_WAIT;
    let mut info = ClassPortInfo::default();
    info.set_base_version(Header::BASE_VERSION);
    info.set_class_version(Class::PERFORMANCE.version());
    info.set_capability_mask(mask.with(PerformanceMask::ALL_PORT_SELECT, node.is_switch()).0);
    info.set_response_time_value(12);
    info
}

fn blank_port(node: &Node, number: PortNumber) -> Port {
    let mut info = PortInfo::default();
    info.set_state(PortState::DOWN);
    info.set_physical_state(PhysicalState::POLLING);
    info.set_link_down_default_state(PhysicalState::POLLING);
    info.set_mtu_cap(Mtu::BYTES_4096);
    info.set_neighbor_mtu(Mtu::BYTES_4096);
    info.set_vl_cap(VirtualLanes::VL0_7);
    info.set_operational_vls(VirtualLanes::VL0_7);
    info.set_vl_arbitration_high_cap(8);
    info.set_vl_arbitration_low_cap(8);
    if !node.is_switch() || number == PortNumber::MANAGEMENT {
        let mask = CapabilityMask::SL_MAPPING | CapabilityMask::SYSTEM_IMAGE_GUID;
        info.set_capability_mask(mask.with(CapabilityMask::MULTICAST_FDB_TOP, node.is_switch()));
        info.set_gid_prefix(0xFE80 << 48);
        info.set_guid_cap(if node.is_switch() { 1 } else { 8 });
        info.set_response_time_value(12);
    }
    let peer = node.port(number).and_then(|port| port.peer);
    Port { guid: node.port_guid(number), info, peer, ..Port::default() }
}

/// What a port can do. Unless the scenario says more, that is just the rate in the topology, so
/// that a link from a real file is never made to look degraded.
fn ability(scenario: &Scenario, end: End, uncabled: Rate) -> Ability {
    let port =
        scenario.topology.nodes()[end.node].port(end.port).filter(|port| port.peer.is_some());
    let mut supported = port.map_or(uncabled, |port| port.rate.unwrap_or(DEFAULT_RATE));
    let mut enabled = None;
    for rule in scenario.rules_of(end) {
        supported = rule.supported.map_or(supported, |rate| rate.0);
        enabled = rule.enabled.map(|rate| rate.0).or(enabled);
    }
    // Links of two lanes came with HDR.
    let has_2x = supported.speed >= Speed::Hdr
        || [Some(supported), enabled].iter().flatten().any(|it| it.width == Width::X2);
    let all = Rates::up_to(supported);
    let supported =
        Rates::new(all.widths().filter(|&width| has_2x || width != Width::X2), all.speeds());
    Ability {
        supported,
        enabled: enabled.map_or(supported, |best| Rates::up_to(best).shared_with(supported)),
    }
}

/// Brings a link up at the best rate that both ends allow, or at the one the scenario forces.
fn train(scenario: &Scenario, end: End, own: Ability, port: &mut Port) {
    own.advertise(&mut port.info, &mut port.vendor_info);
    let node = &scenario.topology.nodes()[end.node];
    let rules =
        || [Some(end), port.peer].into_iter().flatten().flat_map(|end| scenario.rules_of(end));
    let is_pulled = rules().any(|rule| rule.state.is_some_and(|state| state.0 == PortState::DOWN));
    let rate = match port.peer {
        None if node.is_switch() && end.port == PortNumber::MANAGEMENT => own.enabled.best(),
        None => None,
        Some(peer) => {
            let forced = rules().filter_map(|rule| rule.rate).last().map(|rate| rate.0);
            let listed = node.port(end.port).and_then(|port| port.rate);
            forced.or(listed.filter(|rate| rate.data_mbps().is_none())).or_else(|| {
                own.enabled.shared_with(ability(scenario, peer, DEFAULT_RATE).enabled).best()
            })
        }
    };
    // Like real hardware, a port that is down still shows some rate.
    link::show_active(rate.unwrap_or(DEFAULT_RATE), &mut port.info, &mut port.vendor_info);
    if rate.is_some() && !is_pulled {
        port.info.set_state(PortState::INIT);
        port.info.set_physical_state(PhysicalState::LINK_UP);
    }
}

fn apply_rule(rule: &PortRule, port: &mut Port) {
    set(rule.mtu, |mtu| port.info.set_neighbor_mtu(mtu.0));
    set(rule.vls, |lanes| port.info.set_operational_vls(lanes.0));
    for (counter, value) in &rule.counters {
        port.tally(counter.0).start = value.0;
    }
    for (counter, value) in &rule.per_second {
        port.tally(counter.0).per_second = value.0;
    }
    set(rule.cleared_at, |time| {
        port.counters.iter_mut().for_each(|tally| tally.cleared_at = Some(time.0))
    });
}

fn apply_profile(profile: &Profile, identity: &mut Identity, hardware: &mut Hardware) {
    set(profile.description.as_ref(), |text| {
        identity.description = NodeDescription::new(text.as_bytes())
    });
    set(profile.guid, |guid| identity.node.set_node_guid(Guid(guid.0)));
    set(profile.vendor_id, |id| identity.node.set_vendor_id(id));
    set(profile.device_id, |id| identity.node.set_device_id(id));
    set(profile.enhanced_port0, |enhanced| hardware.switch_info.set_enhanced_port0(enhanced));
    set(profile.linear_fdb_cap, |cap| hardware.switch_info.set_linear_fdb_cap(cap));
    set(profile.multicast_fdb_cap, |cap| hardware.switch_info.set_multicast_fdb_cap(cap));
    if profile.performance_agent == Some(false) {
        hardware.performance = None;
    }
    let added = profile.advertise.iter().map(|capability| (capability.0, true));
    let changes = added.chain(profile.withhold.iter().map(|capability| (capability.0, false)));
    let governing = if identity.node.is_switch() { 0..1 } else { 1..hardware.ports.len() };
    for port in &mut hardware.ports[governing] {
        set(profile.m_key, |key| port.info.set_m_key(Key(key.0)));
        set(profile.m_key_protection, |level| port.info.set_m_key_protect_bits(level));
        changes.clone().for_each(|(capability, on)| advertise(&mut port.info, capability, on));
    }
    if let Some(agent) = &mut hardware.performance {
        for (capability, on) in changes {
            match capability {
                Capability::Performance(bit) => {
                    agent.set_capability_mask(
                        PerformanceMask(agent.capability_mask()).with(bit, on).0,
                    );
                }
                Capability::Performance2(bit) => {
                    let mask = PerformanceMask2(agent.capability_mask2());
                    agent.set_capability_mask2(mask.with(bit, on).0);
                }
                Capability::Port(_) | Capability::Port2(_) => {}
            }
        }
    }
}

fn advertise(governing: &mut PortInfo, capability: Capability, on: bool) {
    let mask = governing.capability_mask();
    match capability {
        Capability::Port(bit) => governing.set_capability_mask(mask.with(bit, on)),
        Capability::Port2(bit) => {
            governing.set_capability_mask2(governing.capability_mask2().with(bit, on));
            if on {
                governing.set_capability_mask(mask | CapabilityMask::CAPABILITY_MASK_2);
            }
        }
        Capability::Performance(_) | Capability::Performance2(_) => {}
    }
}
