//! Simulated hardware as the subnet and performance agents see it.

use madcap_core::agent::{CustomAnswer, CustomRequest, PerformanceAgent, SubnetAgent};
use madcap_core::wire::{
    Block, ClassPortInfo, Counter, CounterGroup, ExtendedSpeeds, FecMode, GuidBlock, LinearBlock,
    NodeDescription, NodeInfo, PKey, PKeyBlock, PhysicalState, PortInfo, PortInfoExtended,
    PortNumber, SwitchInfo, VendorPortInfo, VlArbitrationBlock, VlWeight,
};
use madcap_switch::{Chip, Guids};
use zerocopy::transmute;

use crate::hardware::Hardware;

impl Hardware {
    fn default_block(&self, block: Block) -> [u8; 64] {
        match block {
            Block::Guids { port, index: 0 } => {
                let mut guids = GuidBlock::default();
                guids.set(0, self.port(port).guid);
                transmute!(guids)
            }
            Block::PKeys { index: 0, .. } => {
                let mut keys = PKeyBlock::default();
                keys.set(0, PKey::DEFAULT_FULL);
                transmute!(keys)
            }
            Block::VlArbitration { part: 1, .. } => {
                let mut turns = VlArbitrationBlock::default();
                turns.set(0, VlWeight { lane: 0, weight: 64 });
                transmute!(turns)
            }
            _ => [0; 64],
        }
    }
}

impl Chip for Hardware {
    fn set_guids(&mut self, guids: Guids) {
        self.node.set_node_guid(guids.node);
        self.node.set_system_image_guid(guids.system);
        self.port_mut(PortNumber::MANAGEMENT).guid = guids.port;
    }
}

impl SubnetAgent for Hardware {
    fn node_info(&self, arrival: PortNumber) -> NodeInfo {
        let mut node = self.node;
        node.set_port_guid(self.port(node.governing_port(arrival)).guid);
        node
    }

    fn node_description(&self) -> NodeDescription {
        self.description
    }

    fn set_node_description(&mut self, description: &NodeDescription) {
        self.description = *description;
    }

    fn port_info(&self, port: PortNumber) -> PortInfo {
        self.port(port).info
    }

    fn set_port_info(&mut self, port: PortNumber, info: &PortInfo) {
        self.port_mut(port).info = *info;
    }

    fn restart_link(&mut self, port: PortNumber, next: PhysicalState) {
        self.restarts.push((port, next));
    }

    fn switch_info(&self) -> Option<SwitchInfo> {
        self.is_switch().then_some(self.switch_info)
    }

    fn set_switch_info(&mut self, info: &SwitchInfo) {
        self.switch_info = *info;
    }

    fn port_info_extended(&self, port: PortNumber) -> Option<PortInfoExtended> {
        let mut extended = PortInfoExtended::default();
        extended.set_capability_mask(1);
        extended.set_fec_mode_active(match self.port(port).info.speed_ext_active() {
            ExtendedSpeeds::EDR => FecMode::REED_SOLOMON,
            ExtendedSpeeds::HDR | ExtendedSpeeds::NDR => FecMode::REED_SOLOMON_544,
            _ => FecMode::NONE,
        });
        Some(extended)
    }

    fn vendor_port_info(&self, port: PortNumber) -> Option<VendorPortInfo> {
        Some(self.port(port).vendor_info)
    }

    fn set_vendor_port_info(&mut self, port: PortNumber, info: &VendorPortInfo) {
        self.port_mut(port).vendor_info = *info;
    }

    fn answer_custom(&mut self, request: &mut CustomRequest<'_>) -> CustomAnswer {
        self.answer_as_vendor(request)
    }

    fn block(&self, block: Block) -> Option<[u8; 64]> {
        if let Block::Linear { index } = block {
            let first = usize::from(index) * LinearBlock::LEN;
            let entry = |offset| self.linear.get(first + offset).copied();
            return Some(std::array::from_fn(|offset| {
                entry(offset).unwrap_or(PortNumber::NO_ROUTE.0)
            }));
        }
        Some(self.blocks.get(&block).copied().unwrap_or_else(|| self.default_block(block)))
    }

    fn set_block(&mut self, block: Block, data: &[u8; 64]) {
        if let Block::Linear { index } = block {
            let first = usize::from(index) * LinearBlock::LEN;
            let end = first + LinearBlock::LEN;
            self.linear.resize(end.max(self.linear.len()), PortNumber::NO_ROUTE.0);
            self.linear[first..end].copy_from_slice(data);
        } else if *data == self.default_block(block) {
            self.blocks.remove(&block);
        } else {
            self.blocks.insert(block, *data);
        }
    }
}

/// Each error total has one cause here: the detail at this place follows it, and the rest stay 0.
const ERROR_DETAILS: [(CounterGroup, usize, Counter); 3] = [
    // PortLocalPhysicalErrors, PortDLIDMappingErrors and PortSwHOQLifetimeLimitDiscards.
    (CounterGroup::RCV_ERROR_DETAILS, 0, Counter::RcvErrors),
    (CounterGroup::RCV_ERROR_DETAILS, 3, Counter::RcvRelayErrors),
    (CounterGroup::XMIT_DISCARD_DETAILS, 3, Counter::XmitDiscards),
];

fn total_of(group: CounterGroup, place: usize) -> Option<Counter> {
    ERROR_DETAILS.iter().find(|it| (it.0, it.1) == (group, place)).map(|it| it.2)
}

impl PerformanceAgent for Hardware {
    fn performance_info(&self) -> Option<ClassPortInfo> {
        self.performance
    }

    fn counter(&self, port: PortNumber, counter: Counter) -> u64 {
        self.port(port).counter(counter, self.now)
    }

    fn clear_counter(&mut self, port: PortNumber, counter: Counter) {
        self.details_cleared_at.remove(&(port, counter));
        let (now, port) = (self.now, self.port_mut(port));
        if port.counters.iter().any(|tally| tally.counter == counter) {
            port.set_counter(counter, 0, now);
        }
    }

    fn has_counter_group(&self, group: CounterGroup) -> bool {
        ERROR_DETAILS.iter().any(|detail| detail.0 == group)
    }

    fn group_counter(&self, port: PortNumber, group: CounterGroup, place: usize) -> u64 {
        total_of(group, place).map_or(0, |total| {
            let cleared_at = self.details_cleared_at.get(&(port, total)).copied().unwrap_or(0);
            self.counter(port, total).saturating_sub(cleared_at)
        })
    }

    fn clear_group_counter(&mut self, port: PortNumber, group: CounterGroup, place: usize) {
        if let Some(total) = total_of(group, place) {
            self.details_cleared_at.insert((port, total), self.counter(port, total));
        }
    }
}
