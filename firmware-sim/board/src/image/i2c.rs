//! An I2C master over the board's two bare lines. QEMU needs no delays between edges.

use embedded_hal::i2c::{ErrorKind, ErrorType, I2c, NoAcknowledgeSource, Operation};

use crate::board::{I2C_LINES, I2C_PULL_LOW};

const CLOCK: u32 = 1 << 0;
const DATA: u32 = 1 << 1;

pub struct BitBanged;

fn drive(line: u32, high: bool) {
    if high { I2C_LINES } else { I2C_PULL_LOW }.write(line);
}

/// Data that changes while the clock is high starts a transfer, or ends it.
fn condition(is_stop: bool) {
    drive(DATA, !is_stop);
    drive(CLOCK, true);
    drive(DATA, is_stop);
    drive(CLOCK, is_stop);
}

/// Sends one bit, and returns the level of the line, which the other side may hold low.
fn exchange(bit: bool) -> bool {
    drive(DATA, bit);
    drive(CLOCK, true);
    let level = I2C_LINES.read() & DATA != 0;
    drive(CLOCK, false);
    level
}

fn write(byte: u8) -> Result<(), ErrorKind> {
    for bit in (0..8).rev() {
        exchange(byte >> bit & 1 != 0);
    }
    match exchange(true) {
        false => Ok(()),
        true => Err(ErrorKind::NoAcknowledge(NoAcknowledgeSource::Unknown)),
    }
}

fn read(is_last: bool) -> u8 {
    let byte = (0..8).fold(0, |byte, _| byte << 1 | u8::from(exchange(true)));
    exchange(is_last);
    byte
}

fn transfer(address: u8, operations: &mut [Operation<'_>]) -> Result<(), ErrorKind> {
    let is_read = |operation: &Operation<'_>| matches!(operation, Operation::Read(_));
    let mut direction = None;
    let mut operations = operations.iter_mut().peekable();
    while let Some(operation) = operations.next() {
        if direction.replace(is_read(operation)) != Some(is_read(operation)) {
            condition(false);
            write(address << 1 | u8::from(is_read(operation)))?;
        }
        match operation {
            Operation::Write(bytes) => bytes.iter().try_for_each(|&byte| write(byte))?,
            Operation::Read(bytes) => {
                let ends_reading = !operations.peek().is_some_and(|next| is_read(next));
                let count = bytes.len();
                for (index, byte) in bytes.iter_mut().enumerate() {
                    *byte = read(ends_reading && index + 1 == count);
                }
            }
        }
    }
    Ok(())
}

impl ErrorType for BitBanged {
    type Error = ErrorKind;
}

impl I2c for BitBanged {
    fn transaction(
        &mut self,
        address: u8,
        operations: &mut [Operation<'_>],
    ) -> Result<(), ErrorKind> {
        let result = transfer(address, operations);
        condition(true);
        result
    }
}
