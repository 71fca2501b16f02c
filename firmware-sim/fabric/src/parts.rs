//! The parts beside the chip on a simulated switch's board.

use std::convert::Infallible;

use embedded_hal::digital::{self, OutputPin};
use embedded_hal::i2c::{self, I2c, Operation};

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
