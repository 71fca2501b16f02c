//! Devices as they are when switched on: links trained, but no LIDs and no routes.

use madcap_core::agent::CongestionSupport;
use madcap_core::policy::link::{self, Ability};
use madcap_core::policy::{Rate, Rates, Speed};
use madcap_core::wire::{
    CapabilityMask, CapabilityMask2, Class, ClassPortInfo, Header, Mtu, NodeDescription, NodeInfo,
    PerformanceMask, PhysicalState, PortInfo, PortNumber, PortState, SwitchInfo, VirtualLanes,
};
use madcap_topology::{End, Node};

use crate::ability::{DEFAULT_RATE, ability};
use crate::hardware::{CONTROL_TABLE_BLOCKS, Hardware, Port};
use crate::profile::{advertise, apply_module, apply_profile, apply_rule};
use crate::scenario::Capability;
use crate::scenario::equipment::ModuleRule;
use crate::{Scenario, omni_path};

const MELLANOX: u32 = 0x2C9;
const SWITCH_X: u16 = 0xC738;
const CONNECTX_3: u16 = 0x1003;

pub fn hardware(scenario: &Scenario, index: usize) -> Hardware {
    let node = &scenario.topology.nodes()[index];
    let mut hardware = Hardware {
        index,
        node: node_info(node),
        description: NodeDescription::new(&node.description),
        congestion_support: Some(congestion_support()),
        switch_info: if node.is_switch() { switch_info(node) } else { SwitchInfo::default() },
        performance: Some(performance_info(node)),
        ..Hardware::default()
    };
    // Ports without a cable are taken to be like the best one with a cable.
    let cabled = node.ports.iter().filter_map(|port| port.rate);
    let typical = cabled.max_by_key(|rate| rate.data_mbps()).unwrap_or(DEFAULT_RATE);
    let numbers = (0..=node.port_count).map(PortNumber);
    hardware.ports = numbers.clone().map(|number| blank_port(node, number)).collect();
    if scenario.is_omni_path {
        omni_path::convert(node, &mut hardware);
    }
    for port in numbers.clone() {
        let end = End { node: index, port };
        let ability = ability(scenario, end, typical);
        let lid_port = &mut hardware.port_mut(hardware.node.governing_port(port)).info;
        link::announce(ability.supported, lid_port);
        if ability.supported.speeds().any(|speed| speed >= Speed::Edr) {
            advertise(lid_port, Capability::Port2(CapabilityMask2::PORT_INFO_EXTENDED), true);
        }
        train(scenario, end, ability, hardware.port_mut(port));
    }
    if let Some(model) = scenario.model_of(index) {
        model.apply(&mut hardware);
    }
    for port in numbers {
        let peer = hardware.port(port).peer;
        for rule in peer.into_iter().flat_map(|end| scenario.rules_of(end)) {
            apply_module(rule.cable.as_ref(), hardware.port_mut(port));
        }
        for rule in scenario.rules_of(End { node: index, port }) {
            apply_rule(rule, &mut hardware, port);
        }
    }
    for profile in scenario.profiles_of(index) {
        apply_profile(profile, &mut hardware);
    }
    hardware
}

fn node_info(node: &Node) -> NodeInfo {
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
    info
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

fn congestion_support() -> CongestionSupport {
    let mut support = CongestionSupport::default();
    support.class.set_base_version(Header::BASE_VERSION);
    support.class.set_class_version(Class::CONGESTION.version());
    support.class.set_response_time_value(12);
    support.info.set_control_table_cap(CONTROL_TABLE_BLOCKS as u8);
    support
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
        let mask = CapabilityMask::SL_MAPPING
            | CapabilityMask::SYSTEM_IMAGE_GUID
            | CapabilityMask::TRAP
            | CapabilityMask::CAPABILITY_MASK_NOTICE
            | CapabilityMask::OTHER_LOCAL_CHANGES_NOTICE;
        let of_switches = CapabilityMask::MULTICAST_FDB_TOP | CapabilityMask::M_KEY_NVRAM;
        info.set_capability_mask(mask.with(of_switches, node.is_switch()));
        info.set_gid_prefix(0xFE80 << 48);
        info.set_guid_cap(if node.is_switch() { 1 } else { 8 });
        info.set_response_time_value(12);
    }
    let peer = node.port(number).and_then(|port| port.peer);
    Port { guid: node.port_guid(number), info, peer, ..Port::default() }
}

/// The rate of a link to a real device, where that is not the best that both ends have enabled.
fn real_rate(
    scenario: &Scenario,
    ends: [End; 2],
    listed: Option<Rate>,
    shared: Rates,
) -> Option<Rate> {
    let is_shared = |rate: &Rate| {
        shared.widths().any(|it| it == rate.width) && shared.speeds().any(|it| it == rate.speed)
    };
    let is_named =
        |end: &End| scenario.model_of(end.node).is_some() && !scenario.has_implied_model(end.node);
    let is_as_listed =
        ends.iter().any(|end| scenario.has_implied_model(end.node)) && !ends.iter().any(is_named);
    let mut limits =
        ends.iter().filter_map(|end| scenario.model_of(end.node)).flat_map(|it| it.trains_at);
    let rate = listed.filter(|_| is_as_listed).or(limits.find(|it| is_shared(it)).copied());
    rate.filter(|&rate| Some(rate) != shared.best())
}

/// Brings a link up at the best rate that both ends allow, or at the one the scenario forces.
fn train(scenario: &Scenario, end: End, own: Ability, port: &mut Port) {
    own.advertise(&mut port.info, &mut port.vendor_info);
    let node = &scenario.topology.nodes()[end.node];
    let peer = port.peer;
    let rules = || [Some(end), peer].into_iter().flatten().flat_map(|end| scenario.rules_of(end));
    port.is_pulled = rules().any(|rule| rule.state.is_some_and(|state| state.0 == PortState::DOWN));
    let mut modules = rules().flat_map(|rule| rule.cable.iter().chain(&rule.module));
    port.is_optical = modules.any(ModuleRule::has_readings);
    let rate = match port.peer {
        None if node.is_switch() && end.port == PortNumber::MANAGEMENT => own.enabled.best(),
        None => None,
        Some(peer) => {
            let forced = rules().filter_map(|rule| rule.rate).last().map(|rate| rate.0);
            let listed = node.port(end.port).and_then(|port| port.rate);
            let other = ability(scenario, peer, DEFAULT_RATE);
            let shared = own.enabled.shared_with(other.enabled);
            port.cable_speed = own.supported.shared_with(other.supported).speeds().next_back();
            port.is_optical |= node.is_switch() && scenario.topology.nodes()[peer.node].is_switch();
            let is_ruled = rules().any(|rule| rule.supported.or(rule.enabled).is_some());
            port.forced_rate = forced
                .or(listed.filter(|rate| rate.data_mbps().is_none()))
                .or_else(|| real_rate(scenario, [end, peer], listed.filter(|_| !is_ruled), shared));
            port.forced_rate.or(shared.best())
        }
    };
    if scenario.is_omni_path {
        // The registers are InfiniBand's, and have no bits for this rate.
        port.forced_rate = rate;
    }
    // Like real hardware, a port that is down still shows some rate.
    link::show_active(rate.unwrap_or(DEFAULT_RATE), &mut port.info, &mut port.vendor_info);
    if rate.is_some() && !port.is_pulled {
        port.info.set_state(PortState::INIT);
        port.info.set_physical_state(PhysicalState::LINK_UP);
    }
}
