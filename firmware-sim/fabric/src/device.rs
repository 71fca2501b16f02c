//! One node: the switch firmware, or an adapter, over simulated hardware.

use std::mem;
use std::time::Duration;

use madcap_core::agent::{Action, Agents, Arrival, Change, Discard};
use madcap_core::wire::{Lid, Mad, PortNumber};
use madcap_switch::Switch;

#[cfg(feature = "qemu")]
use crate::emulated::Emulated;
use crate::hardware::Hardware;
use crate::parts::{Eeprom, Lamp};

pub enum Device {
    Switch(Box<Switch<Hardware, Eeprom, Lamp>>),
    /// A switch whose firmware runs under QEMU.
    #[cfg(feature = "qemu")]
    Emulated(Box<Emulated>),
    /// A router's management side is no different.
    Adapter(Box<Adapter>),
}

#[derive(Default)]
pub struct Adapter {
    hardware: Hardware,
    /// Only the ports whose agents wait for something. Any other's are as good as new.
    busy: Vec<(PortNumber, Agents)>,
}

impl Adapter {
    fn with_agents<T>(
        &mut self,
        port: PortNumber,
        work: impl FnOnce(&mut Agents, &mut Hardware) -> T,
    ) -> T {
        let index = self.busy.iter().position(|(busy, _)| *busy == port);
        let mut agents = index.map_or_else(|| Agents::new(port), |index| self.busy.remove(index).1);
        let result = work(&mut agents, &mut self.hardware);
        // Agents that have sent a trap stay, so that the next one gets a new id.
        if index.is_some() || agents.next_deadline().is_some() {
            self.busy.push((port, agents));
        }
        result
    }
}

impl Device {
    pub fn new(hardware: Hardware) -> Self {
        if hardware.is_switch() {
            Self::Switch(Box::new(Switch::boot(hardware, Eeprom::default(), Lamp)))
        } else {
            Self::Adapter(Box::new(Adapter { hardware, busy: Vec::new() }))
        }
    }

    /// Starts again on `fresh` hardware. A switch keeps its EEPROM.
    pub fn reset(&mut self, fresh: Hardware) {
        *self = match mem::replace(self, Self::Adapter(Box::default())) {
            Self::Switch(switch) => {
                Self::Switch(Box::new(Switch::boot(fresh, switch.release().1, Lamp)))
            }
            #[cfg(feature = "qemu")]
            Self::Emulated(mut switch) => {
                switch.reset(fresh);
                #[cfg(feature = "qemu")]
                Self::Emulated(switch)
            }
            Self::Adapter(_) => Self::new(fresh),
        };
    }

    pub fn is_switch(&self) -> bool {
        !matches!(self, Self::Adapter(_))
    }

    pub fn hardware(&self) -> &Hardware {
        match self {
            Self::Switch(switch) => switch.chip(),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => &switch.hardware,
            Self::Adapter(adapter) => &adapter.hardware,
        }
    }

    pub fn hardware_mut(&mut self) -> &mut Hardware {
        match self {
            Self::Switch(switch) => switch.chip_mut(),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => &mut switch.hardware,
            Self::Adapter(adapter) => &mut adapter.hardware,
        }
    }

    /// The port whose LID and masks hold for `port`.
    pub fn lid_port(&self, port: PortNumber) -> PortNumber {
        if self.is_switch() { PortNumber::MANAGEMENT } else { port }
    }

    pub fn receive(&mut self, arrival: Arrival, mad: &mut Mad) -> Action {
        self.hardware_mut().now = arrival.time;
        match self {
            Self::Switch(switch) => switch.receive(arrival, mad),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => switch.receive(arrival, mad),
            Self::Adapter(adapter) => {
                adapter.with_agents(arrival.port, |agents, it| agents.respond(it, arrival, mad))
            }
        }
    }

    pub fn originate(&mut self, port: PortNumber, now: Duration, mad: &mut Mad) -> Action {
        self.hardware_mut().now = now;
        match self {
            Self::Switch(switch) => switch.originate(now, mad),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => switch.originate(mad),
            Self::Adapter(adapter) => {
                adapter.with_agents(port, |agents, it| agents.originate(it, now, mad))
            }
        }
    }

    pub fn report(&mut self, port: PortNumber, change: Change) {
        match self {
            Self::Switch(switch) => switch.report(change),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => switch.report(change),
            Self::Adapter(adapter) => {
                adapter.with_agents(port, |agents, it| agents.report(it, change))
            }
        }
    }

    /// If a trap is due, puts it in `mad`, and returns the port that sends it and where to.
    pub fn poll(&mut self, now: Duration, mad: &mut Mad) -> Option<(PortNumber, Lid)> {
        self.hardware_mut().now = now;
        match self {
            Self::Switch(switch) => Some((PortNumber::MANAGEMENT, switch.poll(now, mad)?)),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => Some((PortNumber::MANAGEMENT, switch.poll(mad)?)),
            Self::Adapter(adapter) => {
                let Adapter { hardware, busy } = &mut **adapter;
                busy.iter_mut()
                    .find_map(|(port, agents)| Some((*port, agents.poll(hardware, now, mad)?)))
            }
        }
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        match self {
            Self::Switch(switch) => switch.next_deadline(),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => switch.next_deadline(),
            Self::Adapter(adapter) => {
                adapter.busy.iter().filter_map(|it| it.1.next_deadline()).min()
            }
        }
    }

    /// How many MADs a switch has dropped for this reason.
    pub fn drops(&self, reason: Discard) -> u32 {
        match self {
            Self::Switch(switch) => switch.drops(reason),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => switch.drops(reason),
            Self::Adapter(_) => 0,
        }
    }
}
