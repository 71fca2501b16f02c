//! What operators call hosts, switches and ports. The command and the simulator both use this, so
//! that a name means the same on a command line, in a policy and in a scenario.
//!
//! This crate is a part of madcap, and no interface: any release may change it.

#![allow(missing_docs)]

mod description;
pub mod host_list;
mod panel;
mod search;

pub use description::{AdapterName, device_key, host_name, is_factory_name, short_name};
pub use panel::{Panel, PortName};
pub use search::{Found, NamePattern, search, spellings};
