//! `madcap selftest`: which ports to test, and the exit status.

use std::io::{self, Write};
use std::time::Duration;

use madcap_core::wire::PortState;
use madcap_local::{HostGap, demo, selftest, verbs};

use super::exit::{Exit, show_host};
use crate::error::{Error, NotFound, Result, Usage};
use crate::message::tell;
use crate::render::local::{Selftest, Tested};
use crate::source::host::Source;
use crate::source::{Global, record_nothing};

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// Test every port of every adapter [default: the first Active port, or that of -C and -P]
    #[arg(long)]
    all: bool,
    /// Exit with 1 if a test is skipped
    #[arg(long)]
    require: bool,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    record_nothing(global)?;
    let source = Source::of(global)?;
    if matches!(source, Source::Copy(_)) {
        return Err(Usage::NeedsAdapter.into());
    }
    let (adapters, _) = source.adapters(global, false)?;
    let mut has_unread = false;
    for adapter in &adapters {
        if let Err(HostGap::Failed(cause)) = &adapter.ports {
            tell(&format!(
                "{} is not tested, since its ports cannot be read: {cause}",
                adapter.name
            ));
            has_unread = true;
        }
    }
    let mut ports: Vec<_> = adapters
        .iter()
        .flat_map(|adapter| adapter.ports.iter().flatten().map(|port| (&adapter.name, port)))
        .collect();
    let others = ports.len().saturating_sub(1);
    if !args.all {
        // Where none is Active, the first is taken, and its tests are skipped for that reason.
        let active = ports.iter().find(|it| it.1.state == Ok(PortState::ACTIVE));
        ports = Vec::from_iter(active.or(ports.first()).copied());
    }
    let (name, port) = ports.first().ok_or(NotFound::PortToTest)?;
    if others > 0 && !args.all {
        tell(&format!(
            "testing {name} port {}; -C and -P choose another, and --all tests each",
            port.number
        ));
    }
    let patience = global.timeout.unwrap_or(PATIENCE);
    let trace = |request| {
        if global.trace {
            let _ = writeln!(io::stderr(), "> {request:x?}");
        }
    };
    let mut report = Selftest(Vec::new());
    for (name, port) in ports {
        let connection = match source {
            Source::Demo => demo::connect(name),
            _ => verbs::connect(name, port.number, patience).map_err(Error::Verbs)?,
        };
        report.0.push(Tested {
            device: name.clone(),
            port: port.number,
            outcomes: selftest::run(connection, patience, trace),
        });
    }
    let exit = show_host(&source, global, &report)?;
    let [_, failed, skipped] = report.totals();
    Ok(match failed > 0 || (args.require && skipped > 0) {
        true => Exit::Findings,
        false if has_unread && args.all => Exit::Incomplete,
        false => exit,
    })
}
