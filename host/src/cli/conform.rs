//! `madcap conform`.

use std::io::{self, Write};

use madcap_collect::conform::{Conformance, Shortfall, Writes};
use madcap_collect::{PortDetail, Wants};
use madcap_model::{Gaps, PortName, Target, Technology};

use super::exit::{Exit, show};
use crate::error::{Error, Result, Usage};
use crate::render::ConformReport;
use crate::source::{Gathered, Global, Task, gather};

#[derive(clap::Args)]
pub struct Args {
    /// A LID, a GUID, a directed route such as 0,1,5, or a node's name
    target: Target,
    /// The port of an adapter whose agents to test [default: the first that can be reached]
    port: Option<PortName>,
    /// Also run the tests that send Sets. Each changes one field for a moment, and puts it back
    #[arg(long)]
    writes: bool,
    /// Say which fields those are, and send no Set
    #[arg(long, requires = "writes")]
    dry_run: bool,
    /// Show each test's rule and its source, and not only those of the tests that fail
    #[arg(long)]
    rules: bool,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    if global.reads_a_snapshot() {
        return Err(Usage::NeedsFabric("`conform`").into());
    }
    let writes = match (args.writes, args.dry_run) {
        (false, _) => Writes::No,
        (true, true) => Writes::DryRun,
        (true, false) => Writes::Yes,
    };
    let task = Task {
        target: Some(&args.target),
        port: args.port.as_ref(),
        may_be_several: false,
        needs_fabric: false,
        wants: Wants { ports: PortDetail::LidPorts, ..Wants::NAME },
        writes: args.writes,
        only_on: Some((Technology::InfiniBand, "`conform`")),
    };
    let Gathered { snapshot, selection, more } = gather(global, task, |survey, selection| {
        let write_out = |lines: &[String]| {
            lines.iter().try_for_each(|line| writeln!(io::stderr(), "madcap: {line}"))
        };
        Ok(survey.conform(selection, writes, write_out)?)
    })?;
    let Conformance { tests, error } = more.ok_or(Usage::NeedsFabric("`conform`"))?;
    let has_failed = tests.iter().any(|test| matches!(test.verdict, Err(Shortfall::Failed(_))));
    let report = ConformReport { tests, with_rules: args.rules };
    // What did not answer is in the tests.
    let exit = show(global, &report, &snapshot, selection, &Gaps::default())?;
    match error {
        Some(error) => Err(Error::AfterWrite(Error::from(error).into())),
        None => Ok(exit.or_findings(has_failed)),
    }
}
