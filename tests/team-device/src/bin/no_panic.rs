#![no_std]
#![no_main]

use core::hint::black_box;
use core::time::Duration;

use madcap_core::agent::{Agents, Arrival};
use madcap_core::wire::{Lid, Mad, PortNumber};

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    let (mut card, mut agents) = (my_card::Card::power_on(), <Agents>::new(PortNumber(1)));
    loop {
        // Hidden from the optimiser, these stand for any input.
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
