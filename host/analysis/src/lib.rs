//! Pure functions of snapshots. Nothing here asks the fabric, so each works on saved files too.
//!
//! This crate is a part of the `madcap` command, and no interface: any release may change it.

#![allow(missing_docs)]

pub mod check;
pub mod diff;
pub mod drain;
pub mod history;
pub mod restart;
pub mod routing;
pub mod traffic;
