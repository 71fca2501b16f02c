//! What a cable's module says of itself.
//!
//! A *module* is the plug at one end of a cable, or a transceiver that fibres plug into. It has a
//! memory on an I2C bus, laid out by SFF-8636 up to HDR, and mostly by CMIS from NDR on. Addresses
//! below 128 are always there, and those above show one *page* at a time.
//!
//! [`Memory`] says which bytes to read, and decodes them into a [`Module`]. It never asks for the
//! alarm flags, since reading those clears them for the firmware that watches them.
//!
//! ```
//! use madcap_core::module::{Kind, Memory, text};
//!
//! // A passive copper cable of 2 m, which has only page 0.
//! let mut eeprom = [0; 256];
//! (eeprom[0], eeprom[2], eeprom[130], eeprom[146], eeprom[147]) = (0x11, 0x04, 0x23, 2, 0xA0);
//! eeprom[196..200].copy_from_slice(b"A123");
//!
//! let memory = Memory::read(|span, bytes| {
//!     bytes.copy_from_slice(&eeprom[span.address().into()..][..bytes.len()]);
//!     Ok::<(), ()>(())
//! });
//! let module = memory.unwrap().decode().unwrap();
//! assert_eq!((module.kind, module.decimetres), (Kind::PASSIVE_COPPER, Some(20)));
//! assert_eq!((text(&module.serial), module.temperature), (&b"A123"[..], None));
//! ```

mod cmis;
mod memory;
mod monitor;
mod sff_8636;

pub use memory::{Memory, Span};
pub use monitor::{Limits, Monitor};
pub(crate) use sff_8636::rating as sff_8636_rating;

use crate::policy::Speed;
use crate::wire::mellanox::Version;

/// Where a module is on its I2C bus.
pub const BUS_ADDRESS: u8 = 0x50;

code! {
    /// A module's shape. The numbers are those of the register PDDR.
    pub struct Form(u8) {
        QSFP28 = 0, "QSFP28";
        QSFP_PLUS = 1, "QSFP+";
        SFP = 2, "SFP";
        QSA = 3, "QSA";
        BACKPLANE = 4, "backplane";
        SFP_DD = 5, "SFP-DD";
        QSFP_DD = 6, "QSFP-DD";
        QSFP_CMIS = 7, "QSFP with CMIS";
        OSFP = 8, "OSFP";
        CHIP_TO_CHIP = 9, "chip to chip";
        DSFP = 10, "DSFP";
        QSFP_SPLIT = 11, "split QSFP";
    }
}

impl Form {
    /// Whether CMIS lays out its memory.
    pub const fn is_cmis(self) -> bool {
        matches!(self.0, 5..=8 | 10)
    }

    /// Whether SFF-8636 does.
    pub const fn is_sff_8636(self) -> bool {
        matches!(self.0, 0 | 1 | 11)
    }
}

code! {
    /// What carries the signal. The numbers are those of the register PDDR.
    pub struct Kind(u8) {
        UNIDENTIFIED = 0, "unidentified";
        ACTIVE_CABLE = 1, "active cable";
        TRANSCEIVER = 2, "transceiver";
        PASSIVE_COPPER = 3, "passive copper";
        UNPLUGGED = 4, "unplugged";
    }
}

impl Kind {
    fn of(technology: u8, connector: u8) -> Self {
        const NOT_SEPARABLE: u8 = 0x23;
        match technology {
            0x0A | 0x0B => Self::PASSIVE_COPPER,
            _ if is_copper(technology) || connector == NOT_SEPARABLE => Self::ACTIVE_CABLE,
            _ => Self::TRANSCEIVER,
        }
    }
}

const fn is_copper(technology: u8) -> bool {
    matches!(technology, 0x0A..=0x0F | 0x12..=0x14)
}

/// A module's identity and readings. What it does not have, or does not measure, is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Module {
    /// Its shape.
    pub form: Form,
    /// What carries the signal.
    pub kind: Kind,
    /// Its kind of laser or of copper, by the codes of CMIS.
    pub technology: Option<u8>,
    /// Its maker. [`text`] takes the padding off this and the next three.
    pub vendor: [u8; 16],
    /// Its part number.
    pub part: [u8; 16],
    /// Its serial number, which the ends of one cable share as a rule.
    pub serial: [u8; 16],
    /// The revision of the part.
    pub revision: [u8; 4],
    /// Its own firmware. CMIS gives only two of the numbers.
    pub firmware: Option<Version>,
    /// The cable's length. A transceiver has none.
    pub decimetres: Option<u32>,
    /// In nanometres.
    pub wavelength: Option<u16>,
    /// The InfiniBand speeds that it is made for: one bit each from SDR up, FDR10 included.
    pub rating: u16,
    /// In 1/256 of a degree Celsius.
    pub temperature: Option<Monitor>,
    /// In 100 microvolts.
    pub voltage: Option<Monitor>,
    /// The light that each lane receives, in 0.1 microwatts.
    pub rx_power: Option<Monitor>,
    /// The light that each lane sends, in the same unit.
    pub tx_power: Option<Monitor>,
    /// The current through each lane's laser, in microamperes.
    pub bias: Option<Monitor>,
}

impl Module {
    /// Whether its signal stays in copper.
    pub fn is_copper(&self) -> bool {
        self.kind == Kind::PASSIVE_COPPER || self.technology.is_some_and(is_copper)
    }

    /// The highest speed of its [`rating`](Self::rating). Many optics give none.
    pub fn best_speed(&self) -> Option<Speed> {
        use Speed::*;
        let speeds = [Sdr, Ddr, Qdr, Fdr10, Fdr, Edr, Hdr, Ndr, Xdr];
        speeds.get(self.rating.checked_ilog2()? as usize).copied()
    }

    /// The bytes of what a kind of module lacks hold zeros, or something else.
    pub(crate) fn without_what_it_lacks(mut self) -> Self {
        if self.is_copper() {
            (self.rx_power, self.tx_power, self.bias, self.wavelength) = (None, None, None, None);
        }
        // The firmware calls linear copper passive too, and that has sensors.
        if self.kind == Kind::PASSIVE_COPPER && matches!(self.technology, Some(0x0C..)) {
            self.kind = Kind::ACTIVE_CABLE;
        }
        match self.kind {
            Kind::PASSIVE_COPPER => (self.temperature, self.voltage) = (None, None),
            Kind::TRANSCEIVER => self.decimetres = None,
            _ => {}
        }
        self.decimetres = self.decimetres.filter(|&length| length != 0);
        self.wavelength = self.wavelength.filter(|&length| length != 0);
        self
    }
}

/// A field of text without the spaces and zeros around it.
pub fn text(mut field: &[u8]) -> &[u8] {
    while let [0 | b' ', rest @ ..] | [rest @ .., 0 | b' '] = field {
        field = rest;
    }
    field
}

/// In microamperes, for the two bits that scale it.
pub(crate) const fn bias_unit(scale: u8) -> i32 {
    2 << (scale & 3)
}

const CMIS_LENGTH_UNITS: [u32; 4] = [1, 10, 100, 1000];

pub(crate) fn decimetres(form: Form, code: u8) -> Option<u32> {
    match form.is_cmis() {
        true => CMIS_LENGTH_UNITS.get(usize::from(code >> 6))?.checked_mul((code & 0x3F).into()),
        false => u32::from(code).checked_mul(10),
    }
}

pub(crate) fn length_code(form: Form, length: u32) -> u8 {
    (0..=u8::MAX).find(|&code| decimetres(form, code) == Some(length)).unwrap_or(0)
}
