//! What the management code needs from the hardware.

use madcap_core::wire::{
    Block, ClassPortInfo, Counter, PortInfo, PortInfoExtended, PortNumber, SwitchInfo,
    VendorPortInfo,
};

/// A switch chip's registers and tables, presented as the attributes that they stand for.
///
/// It is only asked about ports and blocks that its own attributes advertise.
pub trait Chip {
    /// The table sizes and switch-wide settings.
    fn switch_info(&self) -> SwitchInfo;

    /// One port's registers.
    fn port_info(&self, port: PortNumber) -> PortInfo;

    /// Writes one port's registers.
    fn set_port_info(&mut self, port: PortNumber, info: &PortInfo);

    /// One port's error correction, if the chip has any.
    fn port_info_extended(&self, _port: PortNumber) -> Option<PortInfoExtended> {
        None
    }

    /// One port's FDR10 registers, if the chip has them.
    fn vendor_port_info(&self, _port: PortNumber) -> Option<VendorPortInfo> {
        None
    }

    /// One block of a table, as on the wire.
    fn block(&self, block: Block) -> [u8; 64];

    /// Which counters the chip has, or `None` if it has none.
    fn performance_info(&self) -> Option<ClassPortInfo>;

    /// One counter, at its full width.
    fn counter(&self, port: PortNumber, counter: Counter) -> u64;

    /// Sets one counter to zero.
    fn clear_counter(&mut self, port: PortNumber, counter: Counter);
}
