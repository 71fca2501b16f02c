//! The `madcap` command.
//!
//! Data flows one way: a [`transport`] carries MADs, [`collect`] asks the questions, a
//! [`snapshot`] holds the answers, and [`render`] prints them.

mod capture;
mod cli;
mod collect;
mod compat;
mod error;
mod local;
mod number;
mod render;
mod snapshot;
mod transport;

fn main() -> std::process::ExitCode {
    cli::main()
}
