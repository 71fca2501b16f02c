//! `madcap counters`.

use super::commands::{conclude, reading, show};
use super::{Exit, args};
use crate::collect::{CounterDetail, PortDetail, Survey, Wants};
use crate::error::{Error, Result};
use crate::render::{self, Clearing, CounterReport, Scene, WriteView};
use crate::snapshot::{Gaps, Selection, Snapshot, Technology, Topic};
use crate::source::{Gathered, Global, Plan, gather};
use crate::text::tell;

pub fn counters(global: &Global, args: &args::Counters) -> Result<Exit> {
    if args.clear && args.aim.target.is_none() && !args.all_nodes {
        return Err(Error::Usage(
            "--clear needs a target, or --all-nodes for the whole fabric".into(),
        ));
    }
    if global.reads_a_snapshot() && (args.clear || args.interval.is_some() || args.vls) {
        return Err(Error::Usage(
            "--vls, --clear and --interval need a fabric, and --from reads a file".into(),
        ));
    }
    let switch_info = args.aim.port.is_none_or(|port| port.0 == 0);
    let ports = if args.aim.target.is_some() { PortDetail::Governing } else { PortDetail::Each };
    let plan = Plan {
        writes: args.clear,
        only_on: args.vls.then_some((Technology::OmniPath, "--vls")),
        ..reading(&args.aim, Wants { switch_info, ports, ..Wants::NAME })
    };
    if args.clear {
        return clear(global, plan, args);
    }
    let Gathered { snapshot, selection, more } =
        gather(global, plan, |survey, selection| sample(survey, selection, args))?;
    let report = more.unwrap_or(CounterReport { earlier: None, only_errors: args.errors });
    show(global, &report, &snapshot, selection, &gaps(&report, &snapshot, selection))
}

fn gaps(report: &CounterReport, snapshot: &Snapshot, selection: Selection) -> Gaps {
    let mut gaps = Gaps::of(snapshot, selection, &[Topic::Counters]);
    report.add_gaps(snapshot, &mut gaps);
    gaps
}

fn sample(
    survey: &Survey<'_>,
    selection: Selection,
    args: &args::Counters,
) -> Result<CounterReport> {
    let session = survey.session();
    if !session.port().is_active {
        tell(
            "this host's port is not Active, so no counter can be read; it needs a link and a subnet manager",
        );
    }
    let mut report = CounterReport { earlier: None, only_errors: args.errors };
    session.run(survey.read_performance_agents(selection, args.agents.scope()))?;
    let detail = if args.vls { CounterDetail::Lanes } else { CounterDetail::Ports };
    let started = session.now();
    session.run(survey.read_counters(selection, detail))?;
    if let Some(interval) = args.interval {
        let first = |snapshot: &Snapshot| {
            let nodes = selection.nodes(snapshot).iter();
            nodes
                .flat_map(|node| {
                    selection.ports(node).map(|port| (node.id(port.number), port.counters.clone()))
                })
                .collect()
        };
        report.earlier = Some(first(&survey.snapshot()));
        session.wait_until(started + interval)?;
        session.run(survey.read_counters(selection, detail))?;
    }
    Ok(report)
}

fn clear(global: &Global, plan: Plan<'_>, args: &args::Counters) -> Result<Exit> {
    let Gathered { snapshot, selection, more } = gather(global, plan, |survey, selection| {
        let report = sample(survey, selection, args)?;
        let no_gaps = Gaps::default();
        let mut clearing = Clearing::new(
            report,
            &Scene { snapshot: &survey.snapshot(), selection, gaps: &no_gaps },
            args.dry_run,
        );
        let batches = survey.plan_clearing(selection);
        let written = survey.write(&batches, args.dry_run, || {
            let scene = Scene { snapshot: &survey.snapshot(), selection, gaps: &no_gaps };
            render::show_before(&clearing, &scene, global.json)
        })?;
        clearing.ports.extend(written.reports.into_iter().flatten());
        Ok((clearing, written.error))
    })?;
    let (clearing, error) = more.expect("a file has been refused");
    let mut gaps = gaps(&clearing.report, &snapshot, selection);
    clearing.add_outcomes(&mut gaps);
    let scene = Scene { snapshot: &snapshot, selection, gaps: &gaps };
    match conclude(global, &clearing, &scene, error)? {
        Exit::Complete if clearing.ports.is_empty() => {
            Err(Error::Usage("nothing was cleared, since every port was skipped".into()))
        }
        exit => Ok(exit),
    }
}
