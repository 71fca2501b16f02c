//! The memory map of SFF-8636.

use super::memory::span;
use super::{Form, Kind, Memory, Module, Monitor, Span, bias_unit, decimetres};

pub const SPANS: &[Span] = &[
    span(0, 22, 36),
    span(0, 130, 38),
    span(0, 168, 44),
    span(0, 220, 1),
    span(3, 128, 20),
    span(3, 176, 20),
];

/// From the bits of address 164, which has none for FDR10.
pub fn rating(bits: u8) -> u16 {
    u16::from(bits & 0x07) | u16::from(bits & 0x38) << 1
}

pub fn decode(memory: &Memory, form: Form) -> Module {
    let technology = memory.byte(0, 147) >> 4;
    // Before revision 2.8 no bit announced these two, and a module without them shows 0 or all ones.
    let has = |bit: u8, address| {
        memory.byte(0, 220) & bit != 0 || ![[0; 2], [0xFF; 2]].contains(&memory.array(0, address))
    };
    let (has_temperature, has_voltage) = (has(0x20, 22), has(0x10, 26));
    let read = |address, size, limits, unit| {
        Monitor::read(memory.at(0, address, size), memory.at(3, limits, 4), unit)
    };
    // No bit announces the lanes' monitors at all, and an optical cable may do without them.
    let lanes = |address, limits, unit| {
        let monitor = read(address, 8, limits, unit);
        let is_lit = monitor.values().iter().any(|&value| value != 0);
        (has_temperature && (is_lit || monitor.limits.is_some())).then_some(monitor)
    };
    let [first, second] = memory.array(0, 184);
    Module {
        form,
        kind: Kind::of(technology, memory.byte(0, 130)),
        technology: Some(technology),
        vendor: memory.array(0, 148),
        part: memory.array(0, 168),
        serial: memory.array(0, 196),
        revision: [first, second, 0, 0],
        firmware: None,
        decimetres: decimetres(form, memory.byte(0, 146)),
        wavelength: memory.wavelength(0, 186),
        rating: rating(memory.byte(0, 164)),
        temperature: has_temperature
            .then(|| Monitor::read_signed(memory.at(0, 22, 2), memory.at(3, 128, 4))),
        voltage: has_voltage.then(|| read(26, 2, 144, 1)),
        rx_power: lanes(34, 176, 1),
        bias: lanes(42, 184, bias_unit(0)),
        tx_power: lanes(50, 192, 1).filter(|_| memory.byte(0, 220) & 0x04 != 0),
    }
}
