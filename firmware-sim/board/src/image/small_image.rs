//! A switch for a Cortex-M0: the subnet agent, with no counters, congestion control or EEPROM.

use core::time::Duration;

use madcap_core::agent::{Action, Agents, Arrival, Change, CongestionAgent, PerformanceAgent};
use madcap_core::wire::{Lid, Mad, PortNumber};

use crate::board;
use crate::chip::Registers;
use crate::jobs::{Firmware, serve};

/// The same chip, with no driver for its other two agents.
struct SubnetOnly;

type Chip = Registers<SubnetOnly>;

impl PerformanceAgent for Chip {}
impl CongestionAgent for Chip {}

struct Small {
    chip: Chip,
    agents: Agents<2>,
}

#[cortex_m_rt::entry]
fn main() -> ! {
    board::start();
    serve(Small { chip: Registers(SubnetOnly), agents: Agents::new(PortNumber::MANAGEMENT) })
}

impl Firmware for Small {
    fn receive(&mut self, arrival: Arrival, mad: &mut Mad) -> Action {
        self.agents.respond(&mut self.chip, arrival, mad)
    }

    fn originate(&mut self, _port: PortNumber, now: Duration, mad: &mut Mad) -> Action {
        self.agents.originate(&mut self.chip, now, mad)
    }

    fn report(&mut self, _port: PortNumber, change: Change) {
        self.agents.report(&mut self.chip, change);
    }

    fn poll(&mut self, now: Duration, mad: &mut Mad) -> Option<(PortNumber, Lid)> {
        Some((PortNumber::MANAGEMENT, self.agents.poll(&mut self.chip, now, mad)?))
    }

    fn next_deadline(&self) -> Option<Duration> {
        self.agents.next_deadline()
    }
}
