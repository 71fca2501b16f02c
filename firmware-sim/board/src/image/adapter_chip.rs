//! The driver of the adapter chip. It differs from the switch's in what each port has of its own.

use madcap_board::{AdapterPort, adapter_table_place};
use madcap_core::agent::{CongestionAgent, CongestionSupport, PerformanceAgent, SubnetAgent};
use madcap_core::wire::{
    AdapterCongestionLog, AdapterCongestionSetting, Block, ClassPortInfo, CongestionKeyInfo,
    ControlTableBlock, Counter, Guid, NodeDescription, NodeInfo, PhysicalState, PortInfo,
    PortInfoExtended, PortNumber, VendorPortInfo,
};

use crate::board::with_shared;
use crate::chip::{AllAgents, Registers, copy};

pub struct AdapterChip;

fn own<T>(port: PortNumber, work: impl FnOnce(&mut AdapterPort) -> T) -> Option<T> {
    with_shared(|shared| {
        shared.adapter_ports.get_mut(usize::from(port.0.checked_sub(1)?)).map(work)
    })
}

fn table<T>(block: Block, work: impl FnOnce(&mut [u8]) -> T) -> Option<T> {
    with_shared(|shared| shared.tables.get_mut(adapter_table_place(block)?).map(work))
}

impl SubnetAgent for AdapterChip {
    fn node_info(&self, arrival: PortNumber) -> NodeInfo {
        let mut node = Registers(AllAgents).node_info(arrival);
        node.set_port_guid(Guid(own(arrival, |port| port.guid.get()).unwrap_or(0)));
        node
    }

    fn node_description(&self) -> NodeDescription {
        Registers(AllAgents).node_description()
    }

    fn set_node_description(&mut self, description: &NodeDescription) {
        Registers(AllAgents).set_node_description(description);
    }

    fn port_info(&self, port: PortNumber) -> PortInfo {
        Registers(AllAgents).port_info(port)
    }

    fn set_port_info(&mut self, port: PortNumber, info: &PortInfo) {
        Registers(AllAgents).set_port_info(port, info);
    }

    fn restart_link(&mut self, port: PortNumber, next: PhysicalState) {
        Registers(AllAgents).restart_link(port, next);
    }

    fn port_info_extended(&self, port: PortNumber) -> Option<PortInfoExtended> {
        Registers(AllAgents).port_info_extended(port)
    }

    fn vendor_port_info(&self, port: PortNumber) -> Option<VendorPortInfo> {
        Registers(AllAgents).vendor_port_info(port)
    }

    fn set_vendor_port_info(&mut self, port: PortNumber, info: &VendorPortInfo) {
        Registers(AllAgents).set_vendor_port_info(port, info);
    }

    fn block(&self, block: Block) -> Option<[u8; 64]> {
        let mut data = [0; 64];
        table(block, |bytes| copy(bytes, &mut data)).map(|()| data)
    }

    fn set_block(&mut self, block: Block, data: &[u8; 64]) {
        table(block, |bytes| copy(data, bytes));
    }
}

impl PerformanceAgent for AdapterChip {
    fn performance_info(&self) -> Option<ClassPortInfo> {
        Registers(AllAgents).performance_info()
    }

    fn counter(&self, port: PortNumber, counter: Counter) -> u64 {
        Registers(AllAgents).counter(port, counter)
    }

    fn clear_counter(&mut self, port: PortNumber, counter: Counter) {
        Registers(AllAgents).clear_counter(port, counter);
    }
}

impl CongestionAgent for AdapterChip {
    fn congestion_support(&self) -> Option<CongestionSupport> {
        Registers(AllAgents).congestion_support()
    }

    fn cc_key(&self, port: PortNumber) -> Option<CongestionKeyInfo> {
        own(port, |port| port.cc_key)
    }

    fn set_cc_key(&mut self, port: PortNumber, key: &CongestionKeyInfo) {
        own(port, |port| port.cc_key = *key);
    }

    fn adapter_congestion(&self, port: PortNumber) -> Option<AdapterCongestionSetting> {
        own(port, |port| port.congestion)
    }

    fn set_adapter_congestion(&mut self, port: PortNumber, setting: &AdapterCongestionSetting) {
        own(port, |port| port.congestion = *setting);
    }

    fn control_table(&self, port: PortNumber, index: u8) -> Option<ControlTableBlock> {
        own(port, |port| port.control_table.get(usize::from(index)).copied())?
    }

    fn set_control_table(&mut self, port: PortNumber, index: u8, block: &ControlTableBlock) {
        own(port, |port| port.control_table.get_mut(usize::from(index)).map(|it| *it = *block));
    }

    fn take_adapter_log(&mut self, port: PortNumber) -> Option<AdapterCongestionLog> {
        own(port, |port| {
            let log = port.log;
            port.log.set_event_count(0);
            port.log.set_event_map(0);
            log
        })
    }
}
