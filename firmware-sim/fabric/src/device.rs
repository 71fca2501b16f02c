//! One node: the firmware of a switch or an adapter, over simulated hardware.

use std::mem;
use std::time::Duration;

use madcap_adapter::Adapter;
use madcap_core::agent::{Action, Agents, Arrival, Change, Discard};
use madcap_core::wire::{Lid, Mad, PortNumber};
use madcap_switch::Switch;

use crate::attached::Attached;
#[cfg(feature = "qemu")]
use crate::emulated::Emulated;
use crate::hardware::Hardware;
use crate::parts::{ConfigSpace, Eeprom, Lamp};

pub enum Device {
    Switch(Box<Switch<Hardware, Eeprom, Lamp>>),
    /// A node whose firmware runs under QEMU.
    #[cfg(feature = "qemu")]
    Emulated(Box<Emulated>),
    /// A router's management side is no different.
    Adapter(Box<Adapter<Hardware, ConfigSpace, Box<[Agents]>>>),
    /// A switch or an adapter of someone's own.
    Attached(Box<Attached>),
}

impl Device {
    pub fn new(hardware: Hardware) -> Self {
        if hardware.is_switch() {
            Self::Switch(Box::new(Switch::boot(hardware, Eeprom::default(), Lamp)))
        } else {
            let agents =
                (1..=hardware.node.port_count()).map(PortNumber).map(Agents::new).collect();
            let space = ConfigSpace::of(&hardware);
            Self::Adapter(Box::new(Adapter::with_agents(hardware, space, agents)))
        }
    }

    /// Starts again on `fresh` hardware. A switch keeps its EEPROM.
    pub fn reset(&mut self, fresh: Hardware) {
        *self = match mem::replace(self, Self::new(Hardware::default())) {
            Self::Switch(switch) => {
                Self::Switch(Box::new(Switch::boot(fresh, switch.release().1, Lamp)))
            }
            #[cfg(feature = "qemu")]
            Self::Emulated(mut switch) => {
                switch.reset(fresh);
                Self::Emulated(switch)
            }
            Self::Adapter(_) => Self::new(fresh),
            Self::Attached(mut node) => {
                node.take_place_of(fresh);
                Self::Attached(node)
            }
        };
    }

    pub fn is_switch(&self) -> bool {
        self.hardware().is_switch()
    }

    pub fn hardware(&self) -> &Hardware {
        match self {
            Self::Switch(switch) => switch.chip(),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => &switch.hardware,
            Self::Adapter(adapter) => adapter.chip(),
            Self::Attached(node) => &node.hardware,
        }
    }

    pub fn hardware_mut(&mut self) -> &mut Hardware {
        match self {
            Self::Switch(switch) => switch.chip_mut(),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => &mut switch.hardware,
            Self::Adapter(adapter) => adapter.chip_mut(),
            Self::Attached(node) => &mut node.hardware,
        }
    }

    /// The port whose LID and masks hold for `port`.
    pub fn lid_port(&self, port: PortNumber) -> PortNumber {
        if self.is_switch() { PortNumber::MANAGEMENT } else { port }
    }

    pub fn receive(&mut self, arrival: Arrival, mad: &mut Mad) -> Action {
        self.hardware_mut().now = arrival.time;
        match self {
            Self::Attached(node) => node.receive(arrival, mad),
            Self::Switch(switch) => switch.receive(arrival, mad),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => switch.receive(arrival, mad),
            Self::Adapter(adapter) => adapter.receive(arrival, mad),
        }
    }

    pub fn originate(&mut self, port: PortNumber, now: Duration, mad: &mut Mad) -> Action {
        self.hardware_mut().now = now;
        match self {
            Self::Attached(node) => node.originate(port, now, mad),
            Self::Switch(switch) => switch.originate(now, mad),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => switch.originate(port, mad),
            Self::Adapter(adapter) => adapter.originate(port, now, mad),
        }
    }

    pub fn report(&mut self, port: PortNumber, change: Change) {
        match self {
            Self::Attached(node) => node.change(|firmware| firmware.report(port, change)),
            Self::Switch(switch) => switch.report(change),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => switch.report(port, change),
            Self::Adapter(adapter) => adapter.report(port, change),
        }
    }

    /// If a trap is due, puts it in `mad`, and returns the port that sends it and where to.
    pub fn poll(&mut self, now: Duration, mad: &mut Mad) -> Option<(PortNumber, Lid)> {
        self.hardware_mut().now = now;
        match self {
            Self::Attached(node) => node.poll(now, mad),
            Self::Switch(switch) => Some((PortNumber::MANAGEMENT, switch.poll(now, mad)?)),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => switch.poll(mad),
            Self::Adapter(adapter) => adapter.poll(now, mad).map(|(port, to)| (port, to.lid)),
        }
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        match self {
            Self::Attached(node) => node.deadline,
            Self::Switch(switch) => switch.next_deadline(),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => switch.next_deadline(),
            Self::Adapter(adapter) => adapter.next_deadline(),
        }
    }

    /// How many MADs a switch has dropped for this reason.
    pub fn drops(&self, reason: Discard) -> u32 {
        match self {
            Self::Switch(switch) => switch.drops(reason),
            #[cfg(feature = "qemu")]
            Self::Emulated(switch) => switch.drops(reason),
            Self::Adapter(_) | Self::Attached(_) => 0,
        }
    }
}
