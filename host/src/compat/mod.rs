//! Front ends with the flags, text and exit statuses of infiniband-diags.
//!
//! `docs/infiniband-diags.md` lists every difference.

mod cache;
mod chassis;
mod discovery;
mod fields;
mod flag;
mod ibaddr;
mod ibccconfig;
mod ibccquery;
mod iblinkinfo;
mod ibnetdiscover;
mod ibnodes;
mod ibping;
mod ibportstate;
mod ibqueryerrors;
mod ibroute;
mod ibstat;
mod ibstatus;
mod ibtracert;
mod kinds;
mod operation;
mod options;
mod order;
mod perfquery;
mod port_text;
mod remote;
mod saquery;
mod sminfo;
mod smpdump;
mod smpquery;
mod vendstat;
mod vstat;
mod write;

use std::env;
use std::ffi::OsString;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use flag::Spec;
use madcap_model::text::safe;
use options::Call;

use crate::error::Error;
use crate::source::Global;

/// The status with which the stock tools report any failure.
const FAILED: u8 = 255;

const TOOLS: &[&Tool] = &[
    &ibnetdiscover::TOOL,
    &ibnodes::IBHOSTS,
    &ibnodes::IBSWITCHES,
    &ibnodes::IBROUTERS,
    &ibnodes::IBNODES,
    &iblinkinfo::TOOL,
    &ibroute::IBROUTE,
    &ibroute::DUMP_FTS,
    &ibroute::DUMP_LFTS,
    &ibroute::DUMP_MFTS,
    &ibtracert::TOOL,
    &ibaddr::TOOL,
    &ibping::TOOL,
    &saquery::TOOL,
    &sminfo::TOOL,
    &smpquery::TOOL,
    &smpdump::TOOL,
    &vendstat::TOOL,
    &ibportstate::TOOL,
    &perfquery::TOOL,
    &ibqueryerrors::TOOL,
    &ibccquery::TOOL,
    &ibccconfig::TOOL,
    &ibstat::TOOL,
    &ibstatus::TOOL,
    &vstat::TOOL,
];

struct Tool {
    name: &'static str,
    arguments: &'static str,
    flags: &'static [Spec],
    /// The letters of the common options that it does not have.
    lacks: &'static str,
    run: fn(&Call, &mut dyn Write) -> Outcome<u8>,
}

type Outcome<T> = Result<T, Stop>;

/// How a tool ends early.
enum Stop {
    /// With its help, after any message, and status 2.
    Usage(String),
    /// With an `iberror` line on standard output, where the stock tools put it.
    Failed(String),
    /// With a message on standard error, and this status.
    Quit(u8, String),
    Output(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Quit(FAILED, error.to_string())
    }
}

impl From<madcap_collect::Error> for Stop {
    fn from(error: madcap_collect::Error) -> Self {
        Error::from(error).into()
    }
}

/// Ends a tool that was asked for something that only the stock one does.
fn refusal(what: &str) -> Stop {
    Stop::Quit(2, format!("{what} is not supported by madcap"))
}

/// Says on standard error what is behind a failure, or what did not answer.
fn warn(message: impl ToString) {
    for line in message.to_string().lines() {
        let _ = writeln!(io::stderr(), "ibwarn: {}", safe(line.as_bytes()));
    }
}

/// Turns a cause into the stock tool's message, and tells the cause on standard error.
trait OrFail<T> {
    fn or_fail(self, message: impl ToString) -> Outcome<T>;
}

impl<T, E: ToString> OrFail<T> for Result<T, E> {
    fn or_fail(self, message: impl ToString) -> Outcome<T> {
        self.map_err(|cause| {
            warn(cause);
            Stop::Failed(message.to_string())
        })
    }
}

/// madcap's own options, which may come before a tool's name.
#[derive(Parser)]
struct Before {
    #[command(flatten)]
    global: Global,
}

/// Runs the tool that the program's name or its command names, if any does.
pub fn run_if_named() -> Option<ExitCode> {
    let mut arguments: Vec<OsString> = env::args_os().collect();
    if let [_, first, second] = &mut arguments[..]
        && first == "help"
        && TOOLS.iter().any(|tool| second == tool.name)
    {
        *first = std::mem::replace(second, "--help".into());
    }
    let (index, tool, global) = arguments.iter().enumerate().find_map(|(index, argument)| {
        let name = if index == 0 { Path::new(argument).file_name()? } else { argument };
        let tool = TOOLS.iter().copied().find(|tool| name == tool.name)?;
        Some((index, tool, Before::try_parse_from(&arguments[..index.max(1)]).ok()?.global))
    })?;
    let program = arguments[index].to_string_lossy();
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let outcome = Call::parse(tool, global, &arguments[index + 1..])
        .and_then(|call| (tool.run)(&call, &mut out));
    let tell = |message: &str| {
        message.lines().for_each(|line| {
            drop(writeln!(io::stderr(), "{}: {}", tool.name, safe(line.as_bytes())))
        })
    };
    let status = match outcome.and_then(|status| Ok(out.flush().map(|()| status)?)) {
        Ok(status) => status,
        Err(Stop::Usage(message)) => {
            tell(&message);
            let _ = write!(io::stderr(), "{}", options::help(tool));
            2
        }
        Err(Stop::Failed(message)) => {
            let line = format!("{program}: iberror: failed: {message}");
            let text = line.trim_end_matches('\n');
            let _ = writeln!(out, "{}{}", safe(text.as_bytes()), &line[text.len()..]);
            FAILED
        }
        Err(Stop::Quit(status, message)) => {
            tell(&message);
            status
        }
        Err(Stop::Output(error)) if error.kind() == ErrorKind::BrokenPipe => 0,
        Err(Stop::Output(error)) => {
            tell(&Error::Output(error).to_string());
            FAILED
        }
    };
    Some(status.into())
}

pub fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|tool| tool.name)
}
