//! The `madcap` command.
//!
//! Data flows one way: a [`transport`] carries MADs, [`collect`] asks the questions, a
//! [`snapshot`] holds the answers, [`check`] and [`diff`] judge them, and [`render`] prints them.

mod capture;
mod check;
mod cli;
mod collect;
mod compat;
mod diff;
mod error;
mod exporter;
mod local;
mod number;
mod render;
mod snapshot;
mod text;
mod transport;

fn main() -> std::process::ExitCode {
    cli::main()
}
