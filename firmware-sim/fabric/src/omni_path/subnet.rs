//! The answers of an Omni-Path subnet agent. It takes no Set, since no manager can join it.

use std::time::Duration;

use madcap_core::agent::SubnetAgent;
use madcap_core::policy::omni_path::encode;
use madcap_core::policy::{Rates, Width, link};
use madcap_core::wire::omni_path::{
    Blocks, Lid, Mad, Mtu, NodeInfo, PhysicalState, PortInfo, SmInfo, SwitchInfo,
};
use madcap_core::wire::{
    self, AttributeId, Block, CapabilityMask, Key, Method, MulticastBlock, PortNumber, Status,
};
use madcap_topology::End;
use zerocopy::{IntoBytes, transmute};

use crate::Fabric;
use crate::ability::{DEFAULT_RATE, ability};
use crate::hardware::Hardware;

impl Fabric {
    pub(super) fn answer_subnet(
        &self,
        now: Duration,
        at: End,
        request: &Mad,
    ) -> Result<Vec<u8>, Status> {
        let (header, hardware) = (request.header(), self.devices[at.node].hardware());
        let has_manager = self.port_info(at).capability_mask().contains(CapabilityMask::IS_SM);
        Ok(match header.attribute_id() {
            _ if header.method() != Method::GET => return Err(Status::UNSUPPORTED_METHOD),
            AttributeId::NODE_DESCRIPTION => hardware.description.as_bytes().to_vec(),
            AttributeId::NODE_INFO => {
                let mut info = NodeInfo::from(hardware.node_info(at.port));
                info.set_local_port(at.port);
                info.as_bytes().to_vec()
            }
            AttributeId::SWITCH_INFO if hardware.is_switch() => {
                switch_info(&hardware.switch_info).as_bytes().to_vec()
            }
            AttributeId::PORT_INFO => {
                let port = if hardware.is_switch() {
                    PortNumber(header.modifier() as u8)
                } else {
                    at.port
                };
                if request.count() != 1 || !hardware.has_port(port) {
                    return Err(Status::BAD_VALUE);
                }
                let mut info = self.omni_path_port(End { port, ..at }, request.m_key());
                info.set_local_port(at.port);
                info.as_bytes().to_vec()
            }
            AttributeId::SM_INFO if has_manager => {
                let mut manager = SmInfo::default();
                manager.set_guid(self.port_guid(at));
                manager.set_elapsed_seconds(now.as_secs() as u32);
                manager.set_state(self.manager_state(at.node));
                manager.as_bytes().to_vec()
            }
            id => {
                let blocks =
                    Blocks::requested(id, header.modifier()).filter(|_| hardware.is_switch());
                table(hardware, blocks.ok_or(Status::UNSUPPORTED_ATTRIBUTE)?)
                    .ok_or(Status::BAD_VALUE)?
            }
        })
    }

    fn omni_path_port(&self, end: End, key: Key) -> PortInfo {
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
        if key == own.m_key() || own.m_key_protect_bits() == 0 {
            info.set_m_key(own.m_key());
        }
        info.set_state(own.state());
        info.set_physical_state(match port.peer {
            None if end.port != PortNumber::MANAGEMENT => PhysicalState::OFFLINE,
            _ => PhysicalState(own.physical_state().0),
        });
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

/// `None` if the table has no room for one of the blocks.
fn table(hardware: &Hardware, blocks: Blocks) -> Option<Vec<u8>> {
    let (lids, info) = (blocks.lids(), &hardware.switch_info);
    if blocks.attribute() == AttributeId::LINEAR_FORWARDING_TABLE {
        let entry =
            |lid| hardware.linear.get(lid as usize).copied().unwrap_or(PortNumber::NO_ROUTE.0);
        let fits = lids.end <= u32::from(info.linear_fdb_cap()).next_multiple_of(64);
        return (fits && !lids.is_empty()).then(|| lids.map(entry).collect());
    }
    let offsets = lids.start - Lid::FIRST_MULTICAST.0..lids.end - Lid::FIRST_MULTICAST.0;
    let mask = |offset: u32| {
        let part = |part: u8| {
            let block = Block::Multicast {
                index: (offset / 32) as u16,
                position: blocks.first_port().0 / 16 + part,
            };
            let masks: MulticastBlock = transmute!(hardware.block(block).unwrap_or([0; 64]));
            u64::from(masks.get(offset as usize % 32).unwrap_or(0)) << (16 * part)
        };
        (0..4).map(part).sum::<u64>().to_be_bytes()
    };
    let fits = offsets.end <= u32::from(info.multicast_fdb_cap()).next_multiple_of(8)
        && hardware.has_port(blocks.first_port());
    (fits && !offsets.is_empty()).then(|| offsets.flat_map(mask).collect())
}
