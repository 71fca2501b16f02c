//! As `no_panic`, for the card that tells of its cable and its PCIe link.

#![no_std]
#![no_main]

#[path = "../cables.rs"]
mod cables;

use core::hint::black_box;
use core::time::Duration;

use cables::Reporting;
use embedded_hal::i2c::{ErrorKind, ErrorType, I2c, Operation};
use madcap_core::agent::{Agents, Arrival};
use madcap_core::wire::{Lid, Mad, PortNumber};
use my_card::Card;

/// A bus that may give any bytes, or fail.
struct AnyBus;

impl ErrorType for AnyBus {
    type Error = ErrorKind;
}

impl I2c for AnyBus {
    fn transaction(&mut self, _: u8, operations: &mut [Operation<'_>]) -> Result<(), ErrorKind> {
        black_box(operations);
        black_box(Ok(()))
    }
}

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    let (mut card, mut agents) =
        (Reporting(Card::power_on(), AnyBus), <Agents>::new(PortNumber(1)));
    loop {
        let arrival = black_box(Arrival::new(PortNumber(1), Lid(1), Duration::ZERO));
        let mut bytes = black_box([0; 256]);
        let mad = Mad::from_array_mut(&mut bytes);
        let _ = black_box(agents.respond(&mut card, arrival, mad));
        black_box((agents.poll(&mut card, arrival.time, mad), mad));
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn this_firmware_can_panic() -> !;
    }
    this_firmware_can_panic()
}
