//! The adapter, which logs its PCI Express link when it starts.

use core::time::Duration;

use madcap_adapter::Adapter;
use madcap_core::agent::{Action, Arrival, Change};
use madcap_core::wire::{Lid, Mad, PortNumber};

use crate::adapter_chip::AdapterChip;
use crate::board;
use crate::i2c::BitBanged;
use crate::jobs::{Firmware, serve};

#[cortex_m_rt::entry]
fn main() -> ! {
    board::start();
    let mut adapter = Adapter::new(AdapterChip, BitBanged);
    match adapter.read_uplink() {
        Ok(uplink) => defmt::info!(
            "adapter is up; PCIe runs at {=u32} MT/s x{=u8}: {}; may send AtomicOps: {=bool}",
            uplink.end.running.speed.megatransfers().unwrap_or(0),
            uplink.end.running.width,
            uplink.verdict(None),
            uplink.may_send_atomics
        ),
        Err(_) => defmt::error!("adapter is up, but its PCIe registers cannot be read"),
    }
    serve(adapter)
}

impl Firmware for Adapter<AdapterChip, BitBanged> {
    fn receive(&mut self, arrival: Arrival, mad: &mut Mad) -> Action {
        self.receive(arrival, mad)
    }

    fn originate(&mut self, port: PortNumber, now: Duration, mad: &mut Mad) -> Action {
        self.originate(port, now, mad)
    }

    fn report(&mut self, port: PortNumber, change: Change) {
        self.report(port, change);
    }

    fn poll(&mut self, now: Duration, mad: &mut Mad) -> Option<(PortNumber, Lid)> {
        self.poll(now, mad).map(|(port, manager)| (port, manager.lid))
    }

    fn next_deadline(&self) -> Option<Duration> {
        self.next_deadline()
    }
}
