//! Simulated hardware as Omni-Path's agents see it. All traffic is counted on VL0.

use std::time::Duration;

use madcap_core::agent::omni_path::Device;
use madcap_core::agent::{PerformanceAgent, SubnetAgent};
use madcap_core::module::Span;
use madcap_core::policy::omni_path::encode;
use madcap_core::policy::{Decision, Rates, Width, link};
use madcap_core::wire::omni_path::{
    ClassPortInfo, Lid, LinkQuality, Mad, Mtu, NodeInfo, PhysicalState, PortInfo, SmInfo,
    SwitchInfo,
};
use madcap_core::wire::{
    self, Block, CapabilityMask, Counter, MulticastBlock, NodeDescription, PortNumber,
};
use madcap_topology::End;
use zerocopy::transmute;

use crate::Fabric;
use crate::ability::{DEFAULT_RATE, ability};
use crate::hardware::Hardware;

/// One node. It needs the whole fabric, since an Omni-Path port knows its neighbour.
pub struct Registers<'a> {
    pub fabric: &'a mut Fabric,
    pub node: usize,
    pub now: Duration,
}

impl Registers<'_> {
    fn hardware(&self) -> &Hardware {
        self.fabric.devices[self.node].hardware()
    }

    fn end(&self, port: PortNumber) -> End {
        End { node: self.node, port }
    }
}

impl Device for Registers<'_> {
    fn node_info(&self, arrival: PortNumber) -> NodeInfo {
        self.hardware().node_info(arrival).into()
    }

    fn node_description(&self) -> NodeDescription {
        self.hardware().description
    }

    fn port_info(&self, port: PortNumber) -> PortInfo {
        self.fabric.omni_path_port(self.end(port))
    }

    fn set_key_state(&mut self, port: PortNumber, protect_bits: u8, violations: u16) {
        let info = &mut self.fabric.port_mut(self.end(port)).info;
        info.set_m_key_protect_bits(protect_bits);
        info.set_m_key_violations(violations);
    }

    fn switch_info(&self) -> Option<SwitchInfo> {
        self.hardware().switch_info().as_ref().map(switch_info)
    }

    fn sm_info(&self, port: PortNumber) -> Option<SmInfo> {
        let mut manager = SmInfo::default();
        manager.set_guid(self.fabric.port_guid(self.end(port)));
        manager.set_elapsed_seconds(self.now.as_secs() as u32);
        manager.set_state(self.fabric.manager_state(self.node));
        self.hardware()
            .port(port)
            .info
            .capability_mask()
            .contains(CapabilityMask::IS_SM)
            .then_some(manager)
    }

    fn route(&self, lid: Lid) -> PortNumber {
        self.hardware()
            .linear
            .get(lid.0 as usize)
            .map_or(PortNumber::NO_ROUTE, |&port| PortNumber(port))
    }

    fn multicast_ports(&self, lid: Lid, first: PortNumber) -> u64 {
        let offset = lid.0 - Lid::FIRST_MULTICAST.0;
        let part = |part: u8| {
            let block =
                Block::Multicast { index: (offset / 32) as u16, position: first.0 / 16 + part };
            let masks: MulticastBlock = transmute!(self.hardware().block(block).unwrap_or([0; 64]));
            u64::from(masks.get(offset as usize % 32).unwrap_or(0)) << (16 * part)
        };
        (0..4).map(part).sum()
    }

    fn performance_info(&self) -> Option<ClassPortInfo> {
        let mut info = ClassPortInfo::default();
        info.set_base_version(Mad::VERSION);
        info.set_class_version(Mad::VERSION);
        info.set_response_time(18);
        self.hardware().performance.and(Some(info))
    }

    fn counter(&self, port: PortNumber, counter: Counter) -> u64 {
        self.hardware().counter(port, counter)
    }

    fn lane_counter(&self, port: PortNumber, lane: u8, counter: Counter) -> u64 {
        if lane == 0 { self.counter(port, counter) } else { 0 }
    }

    fn clear_counter(&mut self, port: PortNumber, counter: Counter) {
        self.fabric.devices[self.node].hardware_mut().clear_counter(port, counter);
    }

    fn read_module(&self, port: PortNumber, span: Span, bytes: &mut [u8]) -> Option<()> {
        self.hardware().read_module_of(port, span, bytes).ok()
    }

    fn link_quality(&self, port: PortNumber) -> LinkQuality {
        let given = self
            .fabric
            .scenario
            .rules_of(self.end(port))
            .filter_map(|rule| rule.link_quality)
            .last();
        match link::is_up(&self.hardware().port(port).info) {
            Decision::Run(()) => given.map_or(LinkQuality::EXCELLENT, |quality| quality.0),
            Decision::Skip(_) => LinkQuality::DOWN,
        }
    }
}

impl Fabric {
    pub(crate) fn omni_path_port(&self, end: End) -> PortInfo {
        let (port, mut info) = (self.port(end), PortInfo::default());
        let own = &port.info;
        info.set_lid(wide(own.lid()));
        info.set_lmc(own.lmc());
        info.set_master_sm_lid(wide(own.master_sm_lid()));
        info.set_subnet_prefix(own.gid_prefix());
        info.set_capability_mask(
            own.capability_mask().0
                & (CapabilityMask::IS_SM | CapabilityMask::CAPABILITY_MASK_NOTICE).0,
        );
        info.set_m_key_protect_bits(own.m_key_protect_bits());
        info.set_m_key_violations(own.m_key_violations());
        info.set_m_key_lease_period(own.m_key_lease_period());
        info.set_m_key(own.m_key());
        info.set_state(own.state());
        info.set_physical_state(match port.peer {
            None if end.port != PortNumber::MANAGEMENT => PhysicalState::OFFLINE,
            _ => PhysicalState(own.physical_state().0),
        });
        if end.port != PortNumber::MANAGEMENT {
            const STANDARD_PORT: u8 = 4;
            const NO_MEDIA: u8 = 2;
            let has_module = self.devices[end.node].hardware().has_module(end.port);
            info.set_port_type(STANDARD_PORT);
            info.set_offline_disabled_reason(if has_module { 0 } else { NO_MEDIA });
        }
        info.set_vl_cap(8);
        info.set_operational_vl((1 << own.operational_vls().0 >> 1).min(8));
        info.set_mtu_cap(Mtu::BYTES_10240);
        info.set_neighbor_mtu_vl0(Mtu(own.neighbor_mtu().0));

        let ability = ability(&self.scenario, end, DEFAULT_RATE);
        let (supported, enabled) = (encode(ability.supported), encode(ability.enabled));
        info.set_width_supported(supported.0);
        info.set_speed_supported(supported.1);
        info.set_width_enabled(enabled.0);
        info.set_speed_enabled(enabled.1);
        info.set_downgrade_supported(supported.0);
        info.set_downgrade_enabled(enabled.0);
        let Some(rate) = port.forced_rate.filter(|_| link::is_up(own).is_run()) else {
            return info;
        };
        let bits = |width: Width| encode(Rates::new([width], [rate.speed]));
        let sending = |end: Option<End>| {
            let lost = end
                .into_iter()
                .flat_map(|end| self.scenario.rules_of(end))
                .filter_map(|rule| rule.downgraded_to);
            bits(lost.last().map_or(rate.width, |width| width.0.min(rate.width))).0
        };
        info.set_width_active(bits(rate.width).0);
        info.set_speed_active(bits(rate.width).1);
        info.set_downgrade_tx_active(sending(Some(end)));
        info.set_downgrade_rx_active(sending(port.peer));
        if let Some(peer) = port.peer {
            let neighbour = self.devices[peer.node].hardware();
            info.set_neighbor_guid(neighbour.node.node_guid());
            info.set_neighbor_port(peer.port);
            info.set_neighbor_node_type(neighbour.is_switch().into());
            info.set_management_allowed(true);
        }
        info
    }
}

/// The registers keep multicast LIDs where InfiniBand has them.
fn wide(lid: wire::Lid) -> Lid {
    match lid.0.checked_sub(wire::Lid::FIRST_MULTICAST.0) {
        Some(offset) => Lid(Lid::FIRST_MULTICAST.0 + u32::from(offset)),
        None => Lid(lid.0.into()),
    }
}

fn switch_info(own: &wire::SwitchInfo) -> SwitchInfo {
    let mut info = SwitchInfo::default();
    info.set_linear_fdb_cap(own.linear_fdb_cap().into());
    info.set_linear_fdb_top(Lid(own.linear_fdb_top().0.into()));
    info.set_multicast_fdb_cap(own.multicast_fdb_cap().into());
    if own.multicast_fdb_top() >= wire::Lid::FIRST_MULTICAST {
        info.set_multicast_fdb_top(wide(own.multicast_fdb_top()));
    }
    info.set_port_state_change(own.port_state_change());
    info.set_partition_enforcement_cap(own.partition_enforcement_cap());
    info.set_enhanced_port0(own.enhanced_port0());
    info
}
