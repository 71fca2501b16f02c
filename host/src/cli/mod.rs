//! From the command line to an exit status.

mod args;
mod check;
mod commands;
mod congestion;
mod counters;
mod decode;
mod diff;
mod export;
mod exporter;
mod local;
mod manual;
mod probe;
mod selftest;
mod serve;
mod settle;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;

use crate::compat;
use crate::error::{Error, Result};
use crate::text::tell;
use crate::{interrupt, source};
use args::{Cli, Command, Sim};

/// The exit statuses.
#[derive(Clone, Copy)]
pub enum Exit {
    Complete = 0,
    Findings = 1,
    BadInput = 2,
    Incomplete = 3,
}

impl Exit {
    /// The status once a result has been written.
    fn after(written: io::Result<()>, is_complete: bool) -> Result<Self> {
        match written {
            // A reader such as `head` has seen enough, which is no error.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ if is_complete => Ok(Self::Complete),
            _ => Ok(Self::Incomplete),
        }
    }

    /// Findings count for more than gaps.
    fn or_findings(self, has_findings: bool) -> Self {
        if has_findings { Self::Findings } else { self }
    }
}

pub fn main() -> ExitCode {
    if let Some(status) = compat::run_if_named() {
        interrupt::end_if_deferred();
        return status;
    }
    let Cli { command, global } = Cli::parse();
    // The server ends in its own way. Should watching fail, a signal ends the program without a word.
    if !matches!(command, Command::Sim(_)) {
        let _ = interrupt::watch();
    }
    let without_mads = || source::record_nothing(&global);
    let outcome = match &command {
        Command::Scan(args) => commands::scan(&global, args),
        Command::Links(args) => commands::links(&global, args),
        Command::Counters(args) => counters::counters(&global, args),
        Command::Routes(args) => commands::routes(&global, args),
        Command::Cc(args) => congestion::cc(&global, args),
        Command::Caps(args) => commands::caps(&global, args),
        Command::Query(args) => commands::query(&global, args),
        Command::Check(args) => check::check(&global, args),
        Command::Diff(args) => diff::diff(&global, args),
        Command::Export(args) => export::export(&global, args),
        Command::Exporter(args) => exporter::exporter(&global, args),
        Command::Decode(args) => decode::decode(&global, args),
        Command::Adapter => without_mads().and_then(|()| local::adapter(&global)),
        Command::Pci(args) => without_mads().and_then(|()| local::pci(&global, args)),
        Command::Selftest(args) => without_mads().and_then(|()| selftest::selftest(&global, args)),
        Command::InstallLinks { folder } => compat::install_links(folder).map(|()| Exit::Complete),
        Command::Completions { shell } => manual::completions(*shell),
        Command::Manual { folder } => manual::pages(folder),
        Command::Probe(args) => probe::probe(&global, args),
        Command::Sim(Sim::Serve(args)) => serve::serve(&global, args),
    };
    let exit = outcome.unwrap_or_else(|error| {
        tell(&error.to_string());
        if matches!(error, Error::Unreachable(_)) { Exit::Incomplete } else { Exit::BadInput }
    });
    interrupt::end_if_deferred();
    ExitCode::from(exit as u8)
}
