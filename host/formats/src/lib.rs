//! Files in and out: snapshots, captures, the text of the stock tools, and node name maps.
//!
//! This crate is a part of the `madcap` command, and no interface: any release may change it.

#![allow(missing_docs)]

pub mod capture;
mod load;
mod name_map;
pub mod save;

pub use load::{check_size, load, load_plan};
pub use name_map::{entries, load_name_map};
