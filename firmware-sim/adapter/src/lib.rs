//! The management side of an InfiniBand adapter, for any board.
//!
//! A board implements the core's agent traits over its chip, and gives that to [`Adapter::new`] with
//! the I2C bus by which the chip's PCI configuration space is read. It then hands each MAD to
//! [`Adapter::receive`], and asks [`Adapter::read_uplink`] how its PCI Express link is doing.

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

mod adapter;
mod uplink;

pub use adapter::Adapter;
pub use uplink::{CONFIG_SPACE_ADDRESS, Uplink, UplinkError};
