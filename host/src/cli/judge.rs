//! Reading a fabric and judging it, for `check`, `export` and `exporter`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use madcap_analysis::check::{self, Criteria, Policy, Report};
use madcap_collect::{CounterDetail, PartitionDetail, Sweep, sweep_and_judge};
use madcap_formats::Columns;
use madcap_model::text::few;
use madcap_model::{CablePlan, Chosen, Gaps, Matching, Samples, Selection, Snapshot, Target};
use madcap_topology::{FileError, read_text};

use super::options::{AgentArgs, extent};
use crate::error::{Result, Usage};
use crate::message::tell;
use crate::source::{self, Gathered, Global, Task, gather, time};

#[derive(Args)]
pub struct PolicyArgs {
    /// Take thresholds, required capabilities and accepted findings from this TOML file
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

impl PolicyArgs {
    pub fn load(&self, global: &Global) -> Result<Policy> {
        let path = self.policy.as_ref().or(global.site.check.policy.as_ref());
        Ok(path.map(|path| load_policy(path)).transpose()?.unwrap_or_default())
    }
}

/// What a fabric is held to.
#[derive(Args)]
pub struct CriteriaArgs {
    #[command(flatten)]
    policy: PolicyArgs,
    /// Compare the cables with this plan: a CSV, xlsx or NDT file, a snapshot or a topology file
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,
    /// The plan's columns, by heading or letter: DEVICE,PORT,DEVICE,PORT and perhaps ID,RATE [default: told by their headings]
    #[arg(long, value_name = "LIST")]
    columns: Option<Columns>,
}

#[derive(Args)]
pub struct CheckOptions {
    #[command(flatten)]
    criteria: CriteriaArgs,
    /// Take two samples this far apart, to find errors that are rising; a bare number is in seconds
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, "s"))]
    interval: Option<Duration>,
    /// Find errors that have risen, and switches and links that have gone, since this snapshot
    #[arg(long, value_name = "FILE", conflicts_with = "interval")]
    since: Option<PathBuf>,
    /// Do not read the forwarding tables, which take most of the time on a large fabric
    #[arg(long)]
    no_routes: bool,
    /// Read multicast tables past MulticastFDBTop, to find stale entries
    #[arg(long, conflicts_with = "no_routes")]
    all_multicast: bool,
    /// Read and compare the congestion control settings too
    #[arg(long)]
    cc: bool,
    /// Read and judge bit errors, light, temperatures, fans, PCIe links and firmware too
    #[arg(long)]
    pub cables: bool,
    #[command(flatten)]
    pub agents: AgentArgs,
}

impl CheckOptions {
    pub fn shapes_findings(&self) -> bool {
        [&self.criteria.policy.policy, &self.criteria.expect, &self.since]
            .iter()
            .any(|it| it.is_some())
            || self.interval.is_some()
            || self.all_multicast
            || self.cc
    }
}

impl CriteriaArgs {
    /// The policy, and the plan of the cables.
    pub fn load(&self, global: &Global) -> Result<(Policy, Option<CablePlan>)> {
        let site = &global.site.check;
        let policy = self.policy.load(global)?;
        let columns =
            self.columns.as_ref().or(site.columns.as_ref().filter(|_| self.expect.is_none()));
        let Some(path) = self.expect.as_ref().or(site.expect.as_ref()) else {
            return Ok((policy, None));
        };
        if self.expect.is_none() && !global.files.is_empty() {
            tell(&format!(
                "comparing with {}, the plan that the configuration file names; --config /dev/null leaves it out",
                path.display()
            ));
        }
        let (mut plan, names) = (madcap_formats::load_plan(path, columns)?, source::names(global)?);
        match &mut plan {
            CablePlan::Fabric(plan) => {
                plan.nodes_mut().for_each(|node| names.apply(node));
                plan.notes.iter().for_each(|note| tell(note));
            }
            CablePlan::Table(table) if table.passed_over.is_empty() => {}
            CablePlan::Table(table) => {
                tell(&format!(
                    "{}: passed over the sheets without cables: {}",
                    path.display(),
                    few(&table.passed_over)
                ));
            }
        }
        Ok((policy, Some(plan)))
    }
}

fn load_policy(path: &Path) -> Result<Policy, FileError> {
    let text = read_text(path)?;
    Policy::parse(&text)
        .map_err(|it| FileError::at_offset(path, text.as_bytes(), it.offset, it.cause))
}

pub struct Judged {
    pub snapshot: Snapshot,
    pub selection: Selection,
    pub gaps: Gaps,
    pub report: Report,
    /// The earlier snapshot that it was compared with.
    pub since: Option<Snapshot>,
}

pub fn judge(global: &Global, args: &CheckOptions, target: Option<&Target>) -> Result<Judged> {
    if global.reads_a_snapshot() && args.interval.is_some() {
        return Err(Usage::IntervalInFile.into());
    }
    let (policy, plan) = args.criteria.load(global)?;
    let since = args.since.as_deref().map(|path| source::saved(global, path)).transpose()?;
    let tables = (!args.no_routes).then(|| extent(args.all_multicast));
    let sweep = Sweep {
        scope: args.agents.scope(),
        tables,
        congestion: args.cc,
        block_size: None,
        cables: args.cables,
        partitions: Some(PartitionDetail::Isolation),
    };
    let host = source::host::verdicts(global);
    let judge = |snapshot: &Snapshot, selection, first: Option<Samples>| {
        let earlier = first.or_else(|| Some(samples_for(snapshot, since.as_ref()?)));
        let (earlier, plan, host) = (earlier.as_ref(), plan.as_ref(), host.as_ref());
        check::check(
            snapshot,
            Criteria { policy: &policy, earlier, since: since.as_ref(), selection, plan, host },
        )
    };
    // A name that no node has is a finding, since its host may be down.
    let task = Task::for_sweep(sweep).picking(target.filter(|it| !matches!(it, Target::Name(_))));
    let Gathered { mut snapshot, mut selection, more } = gather(global, task, |survey, _| {
        let (session, started) = (survey.session(), survey.session().now());
        let report =
            sweep_and_judge(survey, sweep, |snapshot| judge(snapshot, Selection::FABRIC, None))?;
        // That verdict only decides what to read again, if there is a target.
        let report = report.filter(|_| target.is_none());
        let Some(interval) = args.interval else { return Ok((report, None)) };
        let first = survey.snapshot().samples();
        // Waiting for silent agents may have come before the first sample, and is no part of the interval.
        let sampled = first.values().map(|sample| sample.taken_at).min().unwrap_or(started);
        session.wait_until(sampled + interval)?;
        session.run(survey.read_counters(Selection::FABRIC, CounterDetail::Ports))?;
        Ok((None, Some(first)))
    })?;
    let (report, first) = more.unwrap_or_default();
    if let Some(target) = target {
        // A fabric that changed meanwhile has been walked again.
        let matches = target.matches(&snapshot, true)?;
        let unmatched = matches.unmatched.clone();
        selection = matches
            .choose(&mut snapshot)
            .or_else(|| {
                let nobody = Chosen { unmatched, ..Chosen::default() };
                (!nobody.unmatched.is_empty()).then(|| snapshot.choose(nobody))
            })
            .ok_or_else(|| madcap_collect::Error::NoSuchNode(target.clone()))?;
    }
    let report = report.unwrap_or_else(|| judge(&snapshot, selection, first));
    let gaps = sweep.gaps_of(&snapshot, selection, report.reach.iter().copied());
    Ok(Judged { gaps, selection, snapshot, report, since })
}

/// The samples of `old`, under the ports that they have in `snapshot`.
fn samples_for(snapshot: &Snapshot, old: &Snapshot) -> Samples {
    let matching = Matching::by_guid(old, snapshot);
    old.samples()
        .into_iter()
        .filter_map(|(at, sample)| Some((matching.port(at)?, sample)))
        .collect()
}
