//! `madcap check`.

use std::io::Write;

use madcap_analysis::check::{Finding, Severity};
use madcap_model::Target;

use super::exit::{Exit, show};
use super::judge::{CheckOptions, Judged, judge};
use crate::error::Result;
use crate::render::{Out, brief};
use crate::source::{FailOn, Global};

#[derive(clap::Args)]
pub struct Args {
    /// Judge only these nodes, such as gpu[001-032], and the links and routes between them [default: the whole fabric]
    target: Option<Target>,
    #[command(flatten)]
    options: CheckOptions,
    /// The mildest thing that gives status 1 [default: warning]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
    /// Print only a line for each thing that makes it fail, and so nothing if all is well
    #[arg(short, long)]
    quiet: bool,
    /// Act as a Nagios plugin: one line, and status 0 for OK, 1 WARNING, 2 CRITICAL, 3 UNKNOWN
    #[arg(long, conflicts_with_all = ["quiet", "json"])]
    nagios: bool,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let Judged { snapshot, selection, gaps, report, .. } =
        judge(global, &args.options, args.target.as_ref())?;
    let fail_on = args.fail_on.or(global.site.check.fail_on).unwrap_or(FailOn::Warning);
    let fails = |it: &&Finding| match it.severity {
        Severity::Error => fail_on >= FailOn::Error,
        Severity::Warning => fail_on >= FailOn::Warning,
        Severity::Notice => fail_on >= FailOn::Notice,
    };
    let failing = Vec::from_iter(report.findings.iter().chain(&report.notices).filter(fails));
    let mut out = Out::new();
    let unanswered = || brief::unanswered(&gaps, &madcap_model::Labels::new(&snapshot));
    let exit = if args.nagios {
        let state = brief::Nagios::of(&failing, gaps.is_complete());
        let _ = brief::nagios(&mut out, state, &failing, unanswered(), &report)
            .and_then(|()| out.flush());
        return Ok(state.into());
    } else if args.quiet && !global.json {
        let written = brief::lines(&mut out, &failing, unanswered());
        Exit::after(written.and_then(|()| out.flush()), gaps.is_complete())?
    } else {
        show(global, &report, &snapshot, selection, &gaps)?
    };
    Ok(exit.or_findings(!failing.is_empty()))
}
