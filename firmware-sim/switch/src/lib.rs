//! The management side of an InfiniBand switch, for any board.
//!
//! A board implements [`Chip`] over its switch chip, and gives that to [`Switch::boot`] with an
//! I2C bus and an LED from `embedded-hal`. It then hands each MAD that reaches the management
//! processor to [`Switch::receive`]. With the `defmt` feature, the switch logs what it does.

#![no_std]
#![forbid(unsafe_code)]
#![deny(
    clippy::arithmetic_side_effects,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unreachable,
    clippy::unwrap_used
)]

/// Logs through defmt, if that is built in.
macro_rules! log {
    ($level:ident, $format:literal $(, $argument:expr)*) => {{
        #[cfg(feature = "defmt")]
        defmt::$level!($format $(, $argument)*);
        $(let _ = &$argument;)*
    }};
}

mod chip;
mod eeprom;
mod module;
mod record;
mod switch;

pub use chip::{Chip, Guids};
pub use eeprom::Boot;
pub use module::read_module;
pub use switch::Switch;
