//! The memory map of CMIS.

use super::memory::span;
use super::{Form, Kind, Memory, Module, Monitor, Span, bias_unit, decimetres};
use crate::wire::mellanox::Version;

pub const SPANS: &[Span] = &[
    span(0, 14, 27),
    span(0, 86, 32),
    span(0, 129, 35),
    span(0, 164, 18),
    span(0, 202, 11),
    span(1, 138, 23),
    span(2, 128, 12),
    span(2, 176, 20),
    span(0x11, 154, 48),
];

/// The bit of a rating for an application's host interface, by the codes of SFF-8024.
fn speed_bit(interface: u8) -> u16 {
    match interface {
        0x2C..=0x2E => 1 << interface.wrapping_sub(0x2C),
        0x2F..=0x32 => 1 << interface.wrapping_sub(0x2B),
        0xA0 => 1 << 8,
        _ => 0,
    }
}

pub fn decode(memory: &Memory, form: Form) -> Module {
    const END_OF_LIST: u8 = 0xFF;
    let technology = memory.byte(0, 212);
    let (of_module, of_lanes) = (memory.byte(1, 159), memory.byte(1, 160));
    let lanes = if form == Form::QSFP_CMIS { 8 } else { 16 };
    let monitor = |bit: u8, address, limits, unit| {
        let values = memory.at(0x11, address, lanes);
        (of_lanes & bit != 0).then(|| Monitor::read(values, memory.at(2, limits, 4), unit))
    };
    let interfaces = memory.at(0, 86, 32).iter().step_by(4).take_while(|&&it| it != END_OF_LIST);
    let ([first, second], [major, minor]) = (memory.array(0, 164), memory.array(0, 39));
    Module {
        form,
        kind: Kind::of(technology, memory.byte(0, 203)),
        technology: Some(technology),
        vendor: memory.array(0, 129),
        part: memory.array(0, 148),
        serial: memory.array(0, 166),
        revision: [first, second, 0, 0],
        // All zeros say that it has no firmware, and all ones that what it has is invalid.
        firmware: (![[0; 2], [0xFF; 2]].contains(&[major, minor])).then_some(Version([
            major.into(),
            minor.into(),
            0,
        ])),
        decimetres: decimetres(form, memory.byte(0, 202)),
        wavelength: memory.wavelength(1, 138),
        rating: interfaces.fold(0, |bits, &interface| bits | speed_bit(interface)),
        temperature: (of_module & 1 != 0)
            .then(|| Monitor::read_signed(memory.at(0, 14, 2), memory.at(2, 128, 4))),
        voltage: (of_module & 2 != 0)
            .then(|| Monitor::read(memory.at(0, 16, 2), memory.at(2, 136, 4), 1)),
        bias: monitor(1, 170, 184, bias_unit(of_lanes >> 3)),
        tx_power: monitor(2, 154, 176, 1),
        rx_power: monitor(4, 186, 192, 1),
    }
}
