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
pub mod pci;
pub mod selftest;
mod sysfs;
mod unread;
pub mod verbs;
mod verdict;

pub use choice::{Choice, Endpoint, PKeyTable, Wish, choose, choose_any_link_layer};
pub use descriptor::Descriptor;
pub use error::PortError;
pub use sysfs::{Addresses, Host, list};
pub use unread::{Known, Tagged, Unread};
