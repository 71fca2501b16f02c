//! InfiniBand and Omni-Path management, without `std`, allocation or panics.
//!
//! - [`wire`] decodes and encodes management datagrams (MADs).
//! - [`pci`] does the same for PCI configuration space.
//! - [`module`] decodes the memory of a cable's module.
//! - [`policy`] turns what a device advertises into a plan, or a reason to skip.
//! - [`catalogue`] lists every attribute, with its layout, its keys and its gate.
//! - [`requester`] keeps track of requests in flight.
//! - [`agent`] answers requests on behalf of a device.
//!
//! Nothing here does I/O or reads a clock. The feature `defmt` adds logging. The feature `serde`
//! writes GUIDs, rates, routes and counters' names as text, and any structure of [`wire`] as
//! hexadecimal with its keys at zero.
//!
//! ```
//! use madcap_core::policy::{self, Decision, Skip};
//! use madcap_core::policy::multicast::Extent;
//! use madcap_core::wire::{Lid, SwitchInfo};
//!
//! let mut switch = SwitchInfo::default();
//! switch.set_multicast_fdb_cap(4096);
//! switch.set_multicast_fdb_top(Lid(0xBFFF));
//!
//! let decision = policy::multicast::plan(&switch, 36, Extent::UpToTop, Lid::ALL);
//! assert_eq!(decision, Decision::Skip(Skip::MulticastTableEmpty));
//! ```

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

// The macros name this crate as other crates do.
extern crate self as madcap_core;

// First, since the others use its macros.
#[macro_use]
pub mod wire;

pub mod agent;
pub mod catalogue;
pub mod module;
pub mod pci;
pub mod policy;
pub mod requester;
#[cfg(feature = "serde")]
mod serde_text;

/// The version whose traits turn these structures into bytes, and back.
pub use zerocopy;
