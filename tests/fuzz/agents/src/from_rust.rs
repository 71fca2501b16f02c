//! Through the core's traits, for both fabrics.

use madcap_core::agent::*;
use madcap_core::wire::{omni_path as opa, *};
use zerocopy::IntoBytes;

use crate::chip::Chip;
use crate::{Step, each_step};

pub fn run(chip: &Chip, steps: &[Step]) {
    let port = chip.node.governing_port(PortNumber(1));
    let (mut agents, mut omni_path_agents) =
        (<Agents>::new(port), madcap_core::agent::omni_path::Agents::new(port));
    let device = &mut Lent(chip);
    each_step(chip, steps, |step| {
        let (mut mad, arrival) = (step.mad.clone(), step.arrival());
        if let Ok(mut mad) = opa::Mad::from_bytes(mad.as_bytes()) {
            let action = match step.call % 2 {
                0 => omni_path_agents.respond(device, arrival, &mut mad),
                _ => omni_path_agents.originate(device, arrival.time, &mut mad),
            };
            return (action == Action::Reply).then(|| mad.header().status());
        }
        match step.call % 8 {
            0..4 => _ = agents.respond(device, arrival, &mut mad),
            4 => _ = agents.originate(device, arrival.time, &mut mad),
            5 => _ = agents.poll(device, arrival.time, &mut mad),
            6 => agents.report(device, Change::Link),
            _ => agents.report(device, Change::Manager(step.port % 2 == 0)),
        }
        (mad.header.method().is_response() && !step.mad.header.method().is_response())
            .then(|| mad.header.status())
    });
}

struct Lent<'a>(&'a Chip);

impl SubnetAgent for Lent<'_> {
    fn node_info(&self, _: PortNumber) -> NodeInfo {
        self.0.node
    }

    fn port_info(&self, port: PortNumber) -> PortInfo {
        if self.0.access(Some(port)) { self.0.port.get() } else { PortInfo::default() }
    }

    fn set_port_info(&mut self, port: PortNumber, info: &PortInfo) {
        if self.0.write(Some(port)) {
            self.0.port.set(*info);
        }
    }

    fn switch_info(&self) -> Option<SwitchInfo> {
        self.0.node.is_switch().then(|| self.0.read(None))
    }

    fn answer_custom(&mut self, request: &mut CustomRequest<'_>) -> CustomAnswer {
        self.0.check_key(request.mad());
        request.reply_with(&self.0.read::<ClassPortInfo>(None))
    }

    fn take_notice(&mut self, _: PortNumber) -> Option<Notice> {
        let mut notice = Notice::default();
        self.0.fill(notice.as_mut_bytes());
        Some(notice)
    }

    fn fault(&self) -> Option<Fault> {
        self.0.has_failed().then_some(Fault::Failed)
    }

    fn clear_fault(&mut self) {
        self.0.forget_failure();
    }

    fn node_description(&self) -> NodeDescription {
        self.0.read(None)
    }

    fn set_node_description(&mut self, _: &NodeDescription) {
        self.0.write(None);
    }

    fn restart_link(&mut self, port: PortNumber, _: PhysicalState) {
        self.0.write(Some(port));
    }

    fn set_switch_info(&mut self, _: &SwitchInfo) {
        self.0.write(None);
    }

    fn port_info_extended(&self, port: PortNumber) -> Option<PortInfoExtended> {
        Some(self.0.read(Some(port)))
    }

    fn vendor_port_info(&self, port: PortNumber) -> Option<VendorPortInfo> {
        Some(self.0.read(Some(port)))
    }

    fn set_vendor_port_info(&mut self, port: PortNumber, _: &VendorPortInfo) {
        self.0.write(Some(port));
    }

    fn block(&self, _: Block) -> Option<[u8; 64]> {
        Some(self.0.read(None))
    }

    fn set_block(&mut self, _: Block, _: &[u8; 64]) {
        self.0.write(None);
    }
}

impl PerformanceAgent for Lent<'_> {
    fn has_counter_group(&self, _: CounterGroup) -> bool {
        true
    }

    fn performance_info(&self) -> Option<ClassPortInfo> {
        Some(self.0.read(None))
    }

    fn counter(&self, port: PortNumber, _: Counter) -> u64 {
        self.0.read(Some(port))
    }

    fn clear_counter(&mut self, port: PortNumber, _: Counter) {
        self.0.write(Some(port));
    }

    fn group_counter(&self, port: PortNumber, _: CounterGroup, _: usize) -> u64 {
        self.0.read(Some(port))
    }

    fn clear_group_counter(&mut self, port: PortNumber, _: CounterGroup, _: usize) {
        self.0.write(Some(port));
    }
}

impl CongestionAgent for Lent<'_> {
    fn congestion_support(&self) -> Option<CongestionSupport> {
        let mut support = CongestionSupport::default();
        (support.class, support.info) = (self.0.read(None), self.0.read(None));
        Some(support)
    }

    fn cc_key(&self, port: PortNumber) -> Option<CongestionKeyInfo> {
        Some(self.0.read(Some(port)))
    }

    fn set_cc_key(&mut self, port: PortNumber, _: &CongestionKeyInfo) {
        self.0.write(Some(port));
    }

    fn switch_congestion(&self) -> Option<SwitchCongestionSetting> {
        Some(self.0.read(None))
    }

    fn set_switch_congestion(&mut self, _: &SwitchCongestionSetting) {
        self.0.write(None);
    }

    fn port_congestion(&self, port: PortNumber) -> Option<PortCongestion> {
        Some(self.0.read(Some(port)))
    }

    fn set_port_congestion(&mut self, port: PortNumber, _: PortCongestion) {
        self.0.write(Some(port));
    }

    fn adapter_congestion(&self, port: PortNumber) -> Option<AdapterCongestionSetting> {
        Some(self.0.read(Some(port)))
    }

    fn set_adapter_congestion(&mut self, port: PortNumber, _: &AdapterCongestionSetting) {
        self.0.write(Some(port));
    }

    fn control_table(&self, port: PortNumber, _: u8) -> Option<ControlTableBlock> {
        Some(self.0.read(Some(port)))
    }

    fn set_control_table(&mut self, port: PortNumber, _: u8, _: &ControlTableBlock) {
        self.0.write(Some(port));
    }

    fn take_switch_log(&mut self) -> Option<SwitchCongestionLog> {
        Some(self.0.read(None))
    }

    fn take_adapter_log(&mut self, port: PortNumber) -> Option<AdapterCongestionLog> {
        Some(self.0.read(Some(port)))
    }
}

impl madcap_core::agent::omni_path::Device for Lent<'_> {
    fn node_info(&self, _: PortNumber) -> opa::NodeInfo {
        self.0.node.into()
    }

    fn fault(&self) -> Option<Fault> {
        SubnetAgent::fault(self)
    }

    fn node_description(&self) -> NodeDescription {
        self.0.read(None)
    }

    fn port_info(&self, port: PortNumber) -> opa::PortInfo {
        self.0.read(Some(port))
    }

    fn set_key_state(&mut self, port: PortNumber, _: u8, _: u16) {
        self.0.write(Some(port));
    }

    fn switch_info(&self) -> Option<opa::SwitchInfo> {
        Some(self.0.read(None))
    }

    fn performance_info(&self) -> Option<opa::ClassPortInfo> {
        Some(self.0.read(None))
    }

    fn counter(&self, port: PortNumber, _: Counter) -> u64 {
        self.0.read(Some(port))
    }

    fn clear_counter(&mut self, port: PortNumber, _: Counter) {
        self.0.write(Some(port));
    }
}
