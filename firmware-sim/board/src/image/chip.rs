//! The driver of the switch chip, whose registers and tables lie in the shared memory.

use madcap_board::{ChipRegisters, PortRegisters, table_place};
use madcap_core::agent::{CongestionAgent, CongestionSupport, PerformanceAgent, SubnetAgent};
use madcap_core::policy::congestion::BlockSize;
use madcap_core::wire::{
    AdapterCongestionSetting, Block, ClassPortInfo, CongestionKeyInfo, ControlTableBlock, Counter,
    NodeDescription, NodeInfo, PhysicalState, PortCongestion, PortInfo, PortInfoExtended,
    PortNumber, PortSet, SwitchCongestionLog, SwitchCongestionSetting, SwitchInfo, VendorPortInfo,
};
use madcap_switch::{Chip, Guids};

use crate::board::with_shared;

/// `Kind` says which agents an image has a driver for.
pub struct Registers<Kind>(pub Kind);

pub struct AllAgents;

pub type SharedChip = Registers<AllAgents>;

fn chip<T>(work: impl FnOnce(&mut ChipRegisters) -> T) -> T {
    with_shared(|shared| work(&mut shared.chip))
}

fn port<T>(number: PortNumber, work: impl FnOnce(&mut PortRegisters) -> T) -> Option<T> {
    with_shared(|shared| shared.ports.get_mut(usize::from(number.0)).map(work))
}

fn table<T>(block: Block, work: impl FnOnce(&mut [u8]) -> T) -> Option<T> {
    with_shared(|shared| {
        shared.tables.get_mut(table_place(block, shared.chip.node.port_count())?).map(work)
    })
}

pub fn copy(from: &[u8], to: &mut [u8]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = *from);
}

impl Chip for SharedChip {
    fn set_guids(&mut self, guids: Guids) {
        chip(|chip| {
            chip.node.set_node_guid(guids.node);
            chip.node.set_port_guid(guids.port);
            chip.node.set_system_image_guid(guids.system);
        });
        let first = Block::Guids { port: PortNumber::MANAGEMENT, index: 0 };
        table(first, |bytes| copy(&guids.port.0.to_be_bytes(), bytes));
    }
}

impl<Kind> SubnetAgent for Registers<Kind> {
    fn node_info(&self, _arrival: PortNumber) -> NodeInfo {
        chip(|chip| chip.node)
    }

    fn node_description(&self) -> NodeDescription {
        chip(|chip| chip.description)
    }

    fn set_node_description(&mut self, description: &NodeDescription) {
        chip(|chip| chip.description = *description);
    }

    fn port_info(&self, number: PortNumber) -> PortInfo {
        port(number, |port| port.info).unwrap_or_default()
    }

    fn set_port_info(&mut self, number: PortNumber, info: &PortInfo) {
        port(number, |port| port.info = *info);
    }

    fn restart_link(&mut self, number: PortNumber, next: PhysicalState) {
        port(number, |port| port.restart = next.0);
    }

    fn switch_info(&self) -> Option<SwitchInfo> {
        Some(chip(|chip| chip.switch))
    }

    fn set_switch_info(&mut self, info: &SwitchInfo) {
        chip(|chip| chip.switch = *info);
    }

    fn port_info_extended(&self, number: PortNumber) -> Option<PortInfoExtended> {
        port(number, |port| port.extended)
    }

    fn vendor_port_info(&self, number: PortNumber) -> Option<VendorPortInfo> {
        port(number, |port| port.vendor)
    }

    fn set_vendor_port_info(&mut self, number: PortNumber, info: &VendorPortInfo) {
        port(number, |port| port.vendor = *info);
    }

    fn block(&self, block: Block) -> Option<[u8; 64]> {
        let mut data = [0; 64];
        table(block, |bytes| copy(bytes, &mut data)).map(|()| data)
    }

    fn set_block(&mut self, block: Block, data: &[u8; 64]) {
        table(block, |bytes| copy(data, bytes));
    }
}

impl PerformanceAgent for SharedChip {
    fn performance_info(&self) -> Option<ClassPortInfo> {
        Some(chip(|chip| chip.performance)).filter(|class| class.base_version() != 0)
    }

    fn counter(&self, number: PortNumber, counter: Counter) -> u64 {
        port(number, |port| port.counters.get(counter as usize).map(|value| value.get()))
            .flatten()
            .unwrap_or(0)
    }

    fn clear_counter(&mut self, number: PortNumber, counter: Counter) {
        port(number, |port| {
            port.clear |= 1 << counter as u8;
            port.counters.get_mut(counter as usize).into_iter().for_each(|value| value.set(0));
        });
    }
}

impl CongestionAgent for SharedChip {
    fn congestion_support(&self) -> Option<CongestionSupport> {
        let mut support = CongestionSupport::default();
        chip(|chip| {
            (support.class, support.info) = (chip.congestion, chip.congestion_info);
            support.block_size = BlockSize::from_ports(chip.ports_per_block).unwrap_or_default();
        });
        (support.class.base_version() != 0).then_some(support)
    }

    fn cc_key(&self, _port: PortNumber) -> Option<CongestionKeyInfo> {
        Some(chip(|chip| chip.cc_key))
    }

    fn set_cc_key(&mut self, _port: PortNumber, key: &CongestionKeyInfo) {
        chip(|chip| chip.cc_key = *key);
    }

    fn switch_congestion(&self) -> Option<SwitchCongestionSetting> {
        Some(chip(|chip| chip.switch_congestion))
    }

    fn set_switch_congestion(&mut self, setting: &SwitchCongestionSetting) {
        chip(|chip| chip.switch_congestion = *setting);
    }

    fn port_congestion(&self, number: PortNumber) -> Option<PortCongestion> {
        port(number, |port| port.congestion)
    }

    fn set_port_congestion(&mut self, number: PortNumber, setting: PortCongestion) {
        port(number, |port| port.congestion = setting);
    }

    fn adapter_congestion(&self, _port: PortNumber) -> Option<AdapterCongestionSetting> {
        Some(chip(|chip| chip.port0_congestion))
    }

    fn set_adapter_congestion(&mut self, _port: PortNumber, setting: &AdapterCongestionSetting) {
        chip(|chip| chip.port0_congestion = *setting);
    }

    fn control_table(&self, _port: PortNumber, index: u8) -> Option<ControlTableBlock> {
        chip(|chip| chip.control_table.get(usize::from(index)).copied())
    }

    fn set_control_table(&mut self, _port: PortNumber, index: u8, block: &ControlTableBlock) {
        chip(|chip| chip.control_table.get_mut(usize::from(index)).map(|place| *place = *block));
    }

    fn take_switch_log(&mut self) -> Option<SwitchCongestionLog> {
        chip(|chip| {
            let log = chip.log;
            chip.log.set_event_count(0);
            chip.log.set_port_map(PortSet::default());
            Some(log)
        })
    }
}
