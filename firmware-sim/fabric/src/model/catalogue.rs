//! The devices. `docs/simulator.md` says where each one's values come from.

use madcap_core::policy::{Rate, Speed, Width};
use madcap_core::wire::{
    BaseSpeeds, CapabilityMask, CapabilityMask2, NodeType, PerformanceMask2, PortInfo, PortNumber,
    VirtualLanes, Widths,
};

use super::{Model, Quirk, addressed_ports};
use crate::hardware::Hardware;

const fn four_lanes(speed: Speed) -> Option<Rate> {
    Some(Rate { width: Width::X4, speed })
}

const CONNECTX_7: Model = Model {
    name: "connectx-7",
    node_type: NodeType::ADAPTER,
    is_omni_path: false,
    device_id: 0x1021,
    supported: four_lanes(Speed::Ndr),
    trains_at: &[],
    masks: (CapabilityMask(0xA751_E848), CapabilityMask2(0x0432)),
    registers: connectx,
    quirks: &[Quirk::NoWideSymbolErrors, Quirk::NoBaseSpeed],
};

const CONNECTX_6: Model = Model {
    name: "connectx-6",
    device_id: 0x101B,
    supported: four_lanes(Speed::Hdr),
    masks: (CapabilityMask(0xA751_E848), CapabilityMask2(0x0032)),
    quirks: &[],
    ..CONNECTX_7
};

const QUANTUM_2: Model = Model {
    name: "quantum-2",
    node_type: NodeType::SWITCH,
    is_omni_path: false,
    device_id: 0xD2F2,
    supported: four_lanes(Speed::Ndr),
    trains_at: &[],
    masks: (CapabilityMask(0xE550_D848), CapabilityMask2(0x043B)),
    registers: quantum,
    quirks: &[Quirk::BlankBasePort0],
};

/// Of those that a node could be, the first is taken.
pub const MODELS: &[Model] = &[
    CONNECTX_7,
    Model {
        name: "connectx-8",
        device_id: 0x1023,
        supported: four_lanes(Speed::Xdr),
        masks: (CapabilityMask(0xA751_E848), CapabilityMask2(0x1C32)),
        quirks: &[Quirk::Planes, Quirk::NoSmpsByLid],
        ..CONNECTX_7
    },
    Model {
        name: "hdr100",
        trains_at: &[
            Rate { width: Width::X2, speed: Speed::Hdr },
            Rate { width: Width::X4, speed: Speed::Edr },
        ],
        ..CONNECTX_6
    },
    CONNECTX_6,
    Model {
        name: "virtual-function",
        device_id: 0x101E,
        supported: None,
        // It sets IsSMdisabled.
        masks: (CapabilityMask(0xA751_EC48), CapabilityMask2(0x0432)),
        quirks: &[Quirk::SendsNoSmps],
        ..CONNECTX_7
    },
    Model {
        name: "aggregation-node",
        device_id: 0xCF09,
        supported: None,
        masks: (CapabilityMask(0x8440_C848), CapabilityMask2(0x0421)),
        registers: aggregation_node,
        quirks: &[],
        ..CONNECTX_7
    },
    Model {
        name: "quantum",
        device_id: 0xD2F0,
        supported: four_lanes(Speed::Hdr),
        masks: (CapabilityMask(0xE550_D848), CapabilityMask2(0x003B)),
        quirks: &[],
        ..QUANTUM_2
    },
    QUANTUM_2,
    Model {
        name: "quantum-3",
        device_id: 0xD2F4,
        supported: four_lanes(Speed::Xdr),
        masks: (CapabilityMask(0xE550_D848), CapabilityMask2(0x1C3B)),
        quirks: &[Quirk::BlankBasePort0, Quirk::NoSmpsByLid],
        ..QUANTUM_2
    },
    Model {
        name: "hfi1",
        is_omni_path: true,
        device_id: 0x24F0,
        supported: None,
        registers: hfi1,
        quirks: &[],
        ..CONNECTX_7
    },
];

/// What all the InfiniBand devices here have alike.
fn common(hardware: &mut Hardware) {
    for port in &mut hardware.ports {
        port.info.set_local_phy_errors(8);
        port.info.set_overrun_errors(8);
    }
    if let Some(agent) = &mut hardware.performance {
        agent.set_capability_mask2(PerformanceMask2::ADDITIONAL_EXTENDED.0);
    }
}

fn limit_lanes(info: &mut PortInfo, lanes: VirtualLanes) {
    info.set_vl_cap(lanes);
    info.set_operational_vls(lanes);
}

fn limit_base_speeds(info: &mut PortInfo, speeds: BaseSpeeds) {
    info.set_speed_supported(BaseSpeeds(info.speed_supported().0 & speeds.0));
    info.set_speed_enabled(BaseSpeeds(info.speed_enabled().0 & speeds.0));
}

fn connectx(hardware: &mut Hardware) {
    common(hardware);
    for info in addressed_ports(hardware) {
        info.set_response_time_value(16);
        info.set_vl_high_limit(4);
        limit_lanes(info, VirtualLanes::VL0_3);
        limit_base_speeds(info, BaseSpeeds::SDR);
    }
}

fn aggregation_node(hardware: &mut Hardware) {
    common(hardware);
    hardware.node.set_partition_cap(256);
    for info in addressed_ports(hardware) {
        info.set_response_time_value(19);
        info.set_guid_cap(1);
        info.set_width_supported(Widths::X1 | Widths::X4);
        info.set_width_enabled(Widths::X1 | Widths::X4);
        info.set_vl_arbitration_high_cap(2);
        info.set_vl_arbitration_low_cap(2);
        limit_lanes(info, VirtualLanes::VL0_1);
    }
}

fn quantum(hardware: &mut Hardware) {
    common(hardware);
    hardware.node.set_revision(0xA0);
    // A switch with a processor of its own has an enhanced port 0, and differs in a few values.
    let is_managed = hardware.switch_info.enhanced_port0();
    let switch = &mut hardware.switch_info;
    switch.set_multicast_fdb_cap(if is_managed { 10240 } else { 8192 });
    switch.set_optimized_sl_to_vl_programming(3);
    switch.set_filter_raw_inbound_cap(true);
    switch.set_filter_raw_outbound_cap(true);
    let own = &mut hardware.port_mut(PortNumber::MANAGEMENT).info;
    own.set_response_time_value(19);
    own.set_capability_mask(
        own.capability_mask().with(CapabilityMask::CLIENT_REREGISTRATION, is_managed),
    );
    own.set_capability_mask2(
        own.capability_mask2().with(CapabilityMask2::SET_NODE_DESCRIPTION, !is_managed),
    );
    for port in &mut hardware.ports[1..] {
        limit_base_speeds(&mut port.info, BaseSpeeds::SDR | BaseSpeeds::QDR);
    }
}

/// The driver shows one operational VL, whatever the switch's port has.
fn hfi1(hardware: &mut Hardware) {
    addressed_ports(hardware).for_each(|info| info.set_operational_vls(VirtualLanes::VL0));
}
