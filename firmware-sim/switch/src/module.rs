//! The memory of a cable's module, over its I2C bus.

use embedded_hal::i2c::{Error, ErrorKind, I2c};
use madcap_core::agent::mellanox::ModuleError;
use madcap_core::module::{BUS_ADDRESS, Span};

const PAGE_SELECT: u8 = 127;

/// Fills `bytes` from `span` of the module on `bus`, for a chip's
/// [`VendorAgent::read_module`](madcap_core::agent::mellanox::VendorAgent::read_module).
///
/// All modules have the same address, so each cage needs a bus of its own, or a channel of a
/// multiplexer. The only byte that this writes is the one that selects a page.
pub fn read_module(bus: &mut impl I2c, span: Span, bytes: &mut [u8]) -> Result<(), ModuleError> {
    let selected = match span.address() {
        ..=PAGE_SELECT => Ok(()),
        _ => bus.write(BUS_ADDRESS, &[PAGE_SELECT, span.page()]),
    };
    let read = selected.and_then(|()| bus.write_read(BUS_ADDRESS, &[span.address()], bytes));
    read.map_err(|error| match error.kind() {
        ErrorKind::NoAcknowledge(_) => ModuleError::Absent,
        _ => ModuleError::Bus,
    })
}
