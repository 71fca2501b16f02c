//! The core for C: its agents, field access and PCIe verdicts. `include/madcap.h` is made from this
//! crate, and is the interface. `docs/c.md` says how to build and link it.

#![no_std]
#![allow(unsafe_code, non_camel_case_types)]
#![allow(clippy::missing_safety_doc, reason = "the header's first comment has the rules for all")]
#![deny(
    clippy::arithmetic_side_effects,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unreachable,
    clippy::unwrap_used
)]

mod agents;
mod device;
mod field;
mod items;
mod pcie;

pub use agents::*;
pub use device::*;
pub use field::*;
pub use items::*;
pub use pcie::*;

/// The function that this calls does not exist. So a program links only if nothing that it uses of
/// this library can panic. Tests unwind, and have the handler of `std`.
#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn madcap_can_panic_so_build_it_with_profile_small() -> !;
    }
    madcap_can_panic_so_build_it_with_profile_small()
}
