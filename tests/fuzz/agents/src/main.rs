//! The agents on a device whose registers, faults and requests all come from the input.
//! `MADCAP_FUZZ` says through which interface. Besides a panic, a broken promise of theirs is a find.

#![no_main]

mod chip;
mod from_c;
mod from_rust;

use std::sync::LazyLock;
use std::time::Duration;

use chip::{Chip, Registers};
use madcap_core::agent::Arrival;
use madcap_core::wire::{Lid, Mad, PortNumber, Status};
use zerocopy::{FromBytes, Immutable, KnownLayout, Unaligned};

static IS_C: LazyLock<bool> =
    LazyLock::new(|| std::env::var("MADCAP_FUZZ").expect("a target") == "device-c");

#[derive(FromBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
struct Step {
    /// Which entry point gets it.
    call: u8,
    port: u8,
    seconds: u8,
    /// Which access to the chip fails, counted from 1.
    fails_at: u8,
    mad: Mad,
}

impl Step {
    fn arrival(&self) -> Arrival {
        Arrival::new(PortNumber(self.port), Lid(1), Duration::from_secs(self.seconds.into()))
    }
}

/// Hands each step to `call`, which returns the status of the reply if there is one.
fn each_step(chip: &Chip, steps: &[Step], mut call: impl FnMut(&Step) -> Option<Status>) {
    for step in steps {
        chip.begin(step);
        let status = call(step);
        assert!(status != Some(Status::OK) || !chip.has_failed(), "OK after a fault");
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok((registers, rest)) = Registers::read_from_prefix(data) else { return };
    let Ok((steps, _)) = <[Step]>::ref_from_prefix(rest) else { return };
    let chip = Chip::new(registers);
    if *IS_C { from_c::run(&chip, steps) } else { from_rust::run(&chip, steps) }
});
