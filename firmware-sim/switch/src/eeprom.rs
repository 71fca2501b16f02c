//! Two slots in a 24C32 or larger EEPROM.
//!
//! A write goes to the slot that does not hold the newest record, and the slots share no page. So
//! power that fails at any byte spoils only a record that was already outdated.

use embedded_hal::i2c::{I2c, Operation};
use zerocopy::{FromZeros, IntoBytes};

use crate::record::{Record, Settings};

const ADDRESS: u8 = 0x50;
const SLOTS: [u16; 2] = [0, 128];
const PAGE: usize = 32;
/// The part ignores its address while it writes, for up to 10 ms. At 1 MHz this is twice that.
const POLLS: usize = 2000;

/// Where a switch got its identity and keys from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Boot {
    /// From the EEPROM. In every other case, it has the chip's defaults.
    FromRecord,
    /// Nothing has been saved yet.
    Blank,
    /// No record has the right checksum.
    Corrupt,
    /// The newest record was written by a later release.
    UnknownVersion,
    /// The EEPROM does not answer.
    Unreadable,
}

pub fn load(bus: &mut impl I2c) -> Result<Settings, Boot> {
    let records = read_slots(bus).ok_or(Boot::Unreadable)?;
    let [first, second] = &records;
    let record = match newest(&records) {
        Some((0, _)) => first,
        Some(_) => second,
        None if first.condition() == Boot::Blank => second,
        None => first,
    };
    match record.condition() {
        Boot::FromRecord => Ok(record.settings),
        other => Err(other),
    }
}

/// Writes a record and reads it back. `None` if that failed.
pub fn save(bus: &mut impl I2c, settings: Settings) -> Option<()> {
    let [first, second] = SLOTS;
    let (slot, sequence) = match newest(&read_slots(bus)?) {
        Some((0, sequence)) => (second, sequence.wrapping_add(1)),
        Some((_, sequence)) => (first, sequence.wrapping_add(1)),
        None => (first, 0),
    };
    let record = Record::new(settings, sequence);
    let mut place = slot;
    for page in record.as_bytes().chunks(PAGE) {
        let address = place.to_be_bytes();
        persist(bus, &mut [Operation::Write(&address), Operation::Write(page)])?;
        place = place.wrapping_add(PAGE as u16);
    }
    (read(bus, slot)?.as_bytes() == record.as_bytes()).then_some(())
}

/// The index and sequence number of the newest whole record. The numbers may have wrapped.
fn newest(records: &[Record; 2]) -> Option<(usize, u32)> {
    match records.each_ref().map(Record::sequence) {
        [Some(first), Some(second)] if second.wrapping_sub(first).cast_signed() > 0 => {
            Some((1, second))
        }
        [Some(first), _] => Some((0, first)),
        [None, second] => second.map(|second| (1, second)),
    }
}

fn read_slots(bus: &mut impl I2c) -> Option<[Record; 2]> {
    let [first, second] = SLOTS;
    Some([read(bus, first)?, read(bus, second)?])
}

fn read(bus: &mut impl I2c, slot: u16) -> Option<Record> {
    let mut record = Record::new_zeroed();
    persist(
        bus,
        &mut [Operation::Write(&slot.to_be_bytes()), Operation::Read(record.as_mut_bytes())],
    )?;
    Some(record)
}

/// Repeats a transaction until the part has finished its last write, and takes it.
fn persist(bus: &mut impl I2c, operations: &mut [Operation<'_>]) -> Option<()> {
    (0..POLLS).find_map(|_| bus.transaction(ADDRESS, operations).ok())
}
