//! The parts beside the chip on a simulated board.

use std::convert::Infallible;

use embedded_hal::digital::{self, OutputPin};
use embedded_hal::i2c::{self, I2c, Operation};
use madcap_core::pci::{Express, Express2, LinkSpeed};
use madcap_core::policy::Speed;
use madcap_core::policy::pcie::Link;
use madcap_core::wire::ExtendedSpeeds;

use crate::hardware::Hardware;

/// A 24C32, blank as it leaves the factory. It takes memory only as far as it has been written.
#[derive(Default)]
pub struct Eeprom(Vec<u8>);

impl Eeprom {
    pub const SIZE: usize = 4096;
    pub const BLANK: u8 = 0xFF;
}

impl i2c::ErrorType for Eeprom {
    type Error = Infallible;
}

impl I2c for Eeprom {
    fn transaction(
        &mut self,
        _address: u8,
        operations: &mut [Operation<'_>],
    ) -> Result<(), Infallible> {
        if let [Operation::Write([high, low]), operation] = operations {
            let start = usize::from(u16::from_be_bytes([*high, *low])) % Self::SIZE;
            match operation {
                Operation::Read(buffer) => {
                    for (byte, place) in buffer.iter_mut().zip(start..) {
                        *byte = self.0.get(place).copied().unwrap_or(Self::BLANK);
                    }
                }
                Operation::Write(page) => {
                    let end = start + page.len();
                    self.0.resize(end.max(self.0.len()), Self::BLANK);
                    self.0[start..end].copy_from_slice(page);
                }
            }
        }
        Ok(())
    }
}

/// An adapter's PCI configuration space. It has 16 lanes.
#[derive(Clone, Copy)]
pub struct ConfigSpace {
    device_id: u16,
    speed: LinkSpeed,
    running: Link,
}

impl ConfigSpace {
    /// One of the generation that goes with the adapter's ports.
    pub fn of(hardware: &Hardware) -> Self {
        let has =
            |speed| hardware.ports.iter().any(|it| it.info.speed_ext_supported().contains(speed));
        let speed = match () {
            () if hardware.ports.iter().any(|it| it.cable_speed == Some(Speed::Xdr)) => {
                LinkSpeed::GT_64
            }
            () if has(ExtendedSpeeds::NDR) => LinkSpeed::GT_32,
            () if has(ExtendedSpeeds::HDR) => LinkSpeed::GT_16,
            () => LinkSpeed::GT_8,
        };
        let generation =
            hardware.given(|it| &it.pcie_generation).or(hardware.given(|it| &it.slot_generation));
        let running = Link {
            speed: generation.map_or(speed, |it| speed.min(LinkSpeed(it.0.0))),
            width: hardware.given(|it| &it.pcie_lanes).copied().unwrap_or(16),
        };
        Self { device_id: hardware.node.device_id(), speed, running }
    }

    pub fn bytes(self) -> [u8; 4096] {
        const MELLANOX: u16 = 0x15B3;
        const FIRST_CAPABILITY: u8 = 0x40;
        let mut second = Express2::default();
        second.device_control.set_requests_atomics(true);
        let mut express = Express::default();
        express.second = Some(second);
        express.flags.set_version(2);
        express.link_capabilities.set_max_speed(self.speed);
        express.link_capabilities.set_max_width(16);
        express.link_status.set_speed(self.running.speed);
        express.link_status.set_width(self.running.width);
        let mut space = [0; 4096];
        space[..2].copy_from_slice(&MELLANOX.to_le_bytes());
        space[2..4].copy_from_slice(&self.device_id.to_le_bytes());
        // The status says that there is a list of capabilities, and the pointer where.
        (space[0x06], space[0x34]) = (0x10, FIRST_CAPABILITY);
        let _ = express.encode(&mut space[FIRST_CAPABILITY.into()..]);
        space
    }
}

impl i2c::ErrorType for ConfigSpace {
    type Error = Infallible;
}

impl I2c for ConfigSpace {
    fn transaction(
        &mut self,
        _address: u8,
        operations: &mut [Operation<'_>],
    ) -> Result<(), Infallible> {
        if let [Operation::Write([high, low]), Operation::Read(buffer)] = operations {
            let from = self.bytes().into_iter().skip(u16::from_be_bytes([*high, *low]).into());
            buffer.iter_mut().zip(from).for_each(|(place, byte)| *place = byte);
        }
        Ok(())
    }
}

/// An LED that nobody sees.
pub struct Lamp;

impl digital::ErrorType for Lamp {
    type Error = Infallible;
}

impl OutputPin for Lamp {
    fn set_low(&mut self) -> Result<(), Infallible> {
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
