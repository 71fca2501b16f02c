//! This host: its adapters as sysfs shows them, its PCI functions, and its verbs.
//!
//! This crate is a part of the `madcap` command, and no interface: any release may change it.

#![allow(missing_docs)]

pub mod adapter;
pub mod card;
mod choice;
pub mod demo;
mod descriptor;
mod error;
pub mod health;
pub mod pci;
mod reading;
pub mod selftest;
mod sysfs;
pub mod verbs;
mod verdict;

pub use choice::{Choice, Endpoint, PKeyTable, PortRequest, choose, choose_any_link_layer};
pub use descriptor::Descriptor;
pub use error::PortError;
pub use reading::{HostGap, HostReading, ReadError};
pub use sysfs::{Addresses, Host, list};
