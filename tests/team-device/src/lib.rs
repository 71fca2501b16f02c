#![no_std]

pub mod uplink;

use madcap_core::agent::*;
use madcap_core::wire::*;

const VENDOR: u32 = 0x02_0000;
const DEVICE: u16 = 7;

madcap_core::layout! {
    /// Vendors have the subnet attributes from 0xFF00 on.
    pub struct Temperature[4] as "Temperature" = 0xFF40 {
        celsius, set_celsius: u16 = 0, 16, "Celsius";
        limit, set_limit: u16 = 16, 16, "Limit";
    }
}

/// Stands for the driver of an adapter with one port.
pub struct Card {
    port: PortInfo,
    temperature: Temperature,
    is_too_hot: bool,
}

impl Card {
    pub fn power_on() -> Self {
        let mut port = PortInfo::default();
        port.set_capability_mask(CapabilityMask::TRAP);
        port.set_state(PortState::DOWN);
        port.set_physical_state(PhysicalState::POLLING);
        port.set_link_down_default_state(PhysicalState::POLLING);
        port.set_width_supported(Widths::X4);
        port.set_width_enabled(Widths::X4);
        port.set_speed_supported(BaseSpeeds::SDR);
        port.set_speed_enabled(BaseSpeeds::SDR);
        port.set_mtu_cap(Mtu::BYTES_4096);
        port.set_vl_cap(VirtualLanes::VL0_7);
        let mut temperature = Temperature::default();
        temperature.set_celsius(60);
        temperature.set_limit(61);
        Self { port, temperature, is_too_hot: false }
    }
}

impl SubnetAgent for Card {
    fn node_info(&self, _arrival: PortNumber) -> NodeInfo {
        let mut node = NodeInfo::default();
        node.set_base_version(1);
        node.set_class_version(1);
        node.set_node_type(NodeType::ADAPTER);
        node.set_port_count(1);
        node.set_node_guid(Guid(0x0200_0000_0000_0A00));
        node.set_port_guid(Guid(0x0200_0000_0000_0A01));
        node.set_partition_cap(1);
        node.set_vendor_id(VENDOR);
        node.set_device_id(DEVICE);
        node
    }

    fn node_description(&self) -> NodeDescription {
        NodeDescription::new(b"my card")
    }

    fn port_info(&self, _port: PortNumber) -> PortInfo {
        self.port
    }

    fn set_port_info(&mut self, _port: PortNumber, info: &PortInfo) {
        self.port = *info;
    }

    /// Its one table has the default partition, and cannot change.
    fn block(&self, block: Block) -> Option<[u8; 64]> {
        let mut keys = PKeyBlock::default();
        keys.set(0, PKey::DEFAULT_FULL);
        matches!(block, Block::PKeys { .. }).then(|| madcap_core::zerocopy::transmute!(keys))
    }

    fn answer_custom(&mut self, request: &mut CustomRequest<'_>) -> CustomAnswer {
        let header = *request.header();
        let is_ours = header.class().is_subnet() && header.attribute_id() == Temperature::ID;
        if !is_ours || header.method() != Method::GET {
            return CustomAnswer::Unclaimed;
        }
        // This card gets warmer each time that it is asked.
        self.temperature.set_celsius(self.temperature.celsius().saturating_add(1));
        self.is_too_hot = self.temperature.celsius() > self.temperature.limit();
        request.reply_with(&self.temperature)
    }

    fn take_notice(&mut self, _port: PortNumber) -> Option<Notice> {
        let details = NoticeDetails::new(&self.temperature);
        let notice = Notice::vendor(NoticeType::URGENT, VENDOR, DEVICE, details);
        core::mem::take(&mut self.is_too_hot).then_some(notice)
    }
}

impl PerformanceAgent for Card {}
impl CongestionAgent for Card {}
