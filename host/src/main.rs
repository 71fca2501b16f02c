//! The `madcap` command.
//!
//! Data flows one way: a [`transport`] carries MADs, [`collect`] asks the questions, a
//! [`snapshot`] holds the answers, [`check`] and [`diff`] judge them, and [`render`] prints them.

#![cfg_attr(fuzzing, no_main, allow(dead_code, unused_imports))]

mod capture;
mod check;
mod cli;
mod collect;
mod compat;
mod diff;
mod error;
mod exporter;
#[cfg(fuzzing)]
mod fuzz;
mod interrupt;
mod local;
mod number;
mod origin;
mod render;
mod save;
mod snapshot;
mod source;
mod text;
mod transport;

#[cfg(not(fuzzing))]
fn main() -> std::process::ExitCode {
    cli::main()
}
