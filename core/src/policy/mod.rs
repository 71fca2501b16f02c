//! What to ask of a device, given what it advertises.
//!
//! Each gate is a pure function that returns a [`Decision`]. A requester calls it to decide what
//! to send, and an [`agent`](crate::agent) calls the same one to decide what to refuse.

mod capabilities;
mod decision;
mod rate;

pub mod atomics;
pub mod congestion;
pub mod link;
pub mod mellanox;
pub mod multicast;
pub mod omni_path;
pub mod patience;
pub mod pcie;
pub mod performance;
pub mod tables;
pub mod unicast;

pub use capabilities::Capabilities;
pub use decision::{Decision, Skip};
pub use rate::{ParseRateError, Rate, Rates, Speed, Width};
