use embedded_hal::i2c::I2c;
use madcap_adapter::Uplink;
use madcap_core::agent::mellanox::{self, Cage, ModuleError, VendorAgent};
use madcap_core::agent::*;
use madcap_core::module::Span;
use madcap_core::wire::mellanox::{GeneralInfo, PcieInfo, VendorMask, Version};
use madcap_core::wire::*;

use crate::Card;

/// The card, with one bus to its module and its configuration space.
pub struct Reporting<B>(pub Card, pub B);

impl<B: I2c> VendorAgent for Reporting<B> {
    fn general_info(&self) -> GeneralInfo {
        let mut info = GeneralInfo::default();
        info.set_firmware(Version([1, 2, 3]));
        info.set_capabilities(VendorMask::REGISTERS);
        info
    }
    fn cage(&self, _port: PortNumber) -> Option<Cage> {
        Some(Cage { module: 0, first_lane: 0, lanes: 4 })
    }
    fn read_module(&mut self, _module: u8, span: Span, to: &mut [u8]) -> Result<(), ModuleError> {
        madcap_switch::read_module(&mut self.1, span, to)
    }
    fn pcie(&mut self) -> Option<PcieInfo> {
        Some(Uplink::read(&mut self.1).ok()?.report(None))
    }
}

impl<B: I2c> SubnetAgent for Reporting<B> {
    fn answer_custom(&mut self, request: &mut CustomRequest<'_>) -> CustomAnswer {
        mellanox::answer(self, request)
    }
    fn node_info(&self, arrival: PortNumber) -> NodeInfo {
        self.0.node_info(arrival)
    }
    fn node_description(&self) -> NodeDescription {
        self.0.node_description()
    }
    fn port_info(&self, port: PortNumber) -> PortInfo {
        self.0.port_info(port)
    }
    fn set_port_info(&mut self, port: PortNumber, info: &PortInfo) {
        self.0.set_port_info(port, info);
    }
}
impl<B> PerformanceAgent for Reporting<B> {}
impl<B> CongestionAgent for Reporting<B> {}
