//! The whole switch.

use core::time::Duration;

use madcap_core::agent::{Action, Arrival, Change, Discard};
use madcap_core::wire::{Lid, Mad, PortNumber};
use madcap_switch::Switch;

use crate::board::{self, Led};
use crate::chip::{AllAgents, Registers, SharedChip};
use crate::i2c::BitBanged;
use crate::jobs::{Firmware, serve};

#[cortex_m_rt::entry]
fn main() -> ! {
    board::start();
    serve(Switch::boot(Registers(AllAgents), BitBanged, Led))
}

impl Firmware for Switch<SharedChip, BitBanged, Led> {
    fn receive(&mut self, arrival: Arrival, mad: &mut Mad) -> Action {
        self.receive(arrival, mad)
    }

    fn originate(&mut self, _port: PortNumber, now: Duration, mad: &mut Mad) -> Action {
        self.originate(now, mad)
    }

    fn report(&mut self, _port: PortNumber, change: Change) {
        self.report(change);
    }

    fn poll(&mut self, now: Duration, mad: &mut Mad) -> Option<(PortNumber, Lid)> {
        Some((PortNumber::MANAGEMENT, self.poll(now, mad)?))
    }

    fn next_deadline(&self) -> Option<Duration> {
        self.next_deadline()
    }

    fn drops(&self, reason: Discard) -> u32 {
        self.drops(reason)
    }
}
