//! The `madcap` command: its command line, its front ends and its views.
//!
//! Data flows one way: `madcap_collect` asks the fabric, `madcap_model` holds the answers,
//! `madcap_analysis` judges them, and `render` prints them.
//!
//! This library serves the command and its fuzzer, and is no interface: any release may change it.

#![doc(hidden)]
#![allow(missing_docs)]

mod cli;
mod compat;
mod error;
mod exporter;
mod message;
pub mod render;
mod screen;
mod source;

pub use cli::main;
