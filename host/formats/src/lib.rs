//! Files in and out: snapshots, captures, other tools' files, cabling plans and node name maps.
//!
//! This crate is a part of the `madcap` command, and no interface: any release may change it.

#![allow(missing_docs)]

pub mod cache;
pub mod capture;
mod load;
mod name_map;
mod plan;
pub mod save;

pub use load::{check_size, is_plain_topology, load, load_design, load_lspci, load_plan};
pub use name_map::{entries, load_name_map};
pub use plan::Columns;
