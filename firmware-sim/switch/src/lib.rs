//! The management side of an InfiniBand switch, for any board.
//!
//! A board implements [`Chip`] over its switch chip, and hands each MAD that reaches the
//! management processor to [`Switch::receive`].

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

mod chip;
mod switch;

pub use chip::Chip;
pub use switch::{Identity, Switch};
