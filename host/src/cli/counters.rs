//! `madcap counters`.

use std::time::Duration;

use madcap_collect::{CounterDetail, PortDetail, Survey, Wants};
use madcap_model::{
    Answer, AttributeRef, Gaps, Labels, PortId, Selection, Snapshot, Technology, Topic,
};

use super::exit::{Exit, conclude, show};
use super::options::{AgentArgs, TargetArgs};
use crate::error::{Error, NotFound, Result, Usage};
use crate::message::tell;
use crate::render::{self, Clearing, CounterReport, DetailedCounters, Scene, WriteView};
use crate::source::{Gathered, Global, Task, gather, time};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    chosen: TargetArgs,
    #[command(flatten)]
    agents: AgentArgs,
    /// List only ports that have errors, worst first, or could not be read. Not with --clear
    #[arg(long, conflicts_with = "clear")]
    errors: bool,
    /// Read the counters of each virtual lane too; Omni-Path only
    #[arg(long)]
    vls: bool,
    /// Break receive errors and discards down by cause, where a device can; InfiniBand only
    #[arg(long, conflicts_with_all = ["vls", "interval", "clear"])]
    details: bool,
    /// Take two samples this far apart, and show rates; a bare number is in seconds
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, "s"), conflicts_with = "clear")]
    interval: Option<Duration>,
    /// Show the counters, then set them to zero. Needs a target or --all-nodes
    #[arg(long)]
    clear: bool,
    /// Let --clear cover the whole fabric, or all nodes that the target matches
    #[arg(long, requires = "clear")]
    all_nodes: bool,
    /// Let --clear cover the other end of the named port's link too
    #[arg(long, requires = "clear", requires = "port", conflicts_with = "all_nodes")]
    both_ends: bool,
    /// Say what --clear would do, and change nothing
    #[arg(long, requires = "clear")]
    dry_run: bool,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    if args.clear && args.chosen.target.is_none() && !args.all_nodes {
        return Err(Usage::NeedsTarget("--clear").into());
    }
    let live_only = [
        ("--clear", args.clear),
        ("--interval", args.interval.is_some()),
        ("--vls", args.vls),
        ("--details", args.details),
    ];
    if let Some((option, _)) = live_only.into_iter().find(|it| it.1 && global.reads_a_snapshot()) {
        return Err(Usage::NeedsFabric(option).into());
    }
    let switch_info = args.chosen.has_port_0();
    let ports = if args.chosen.target.is_some() { PortDetail::LidPorts } else { PortDetail::Each };
    let task = Task {
        writes: args.clear,
        may_be_several: !args.clear || args.all_nodes,
        only_on: args
            .vls
            .then_some((Technology::OmniPath, "--vls"))
            .or(args.details.then_some((Technology::InfiniBand, "--details"))),
        ..args.chosen.reading(Wants {
            switch_info,
            ports,
            neighbours: args.both_ends,
            ..Wants::NAME
        })
    };
    if args.clear {
        return clear(global, task, args);
    } else if args.details {
        return with_details(global, task, args);
    }
    let Gathered { snapshot, selection, more } =
        gather(global, task, |survey, selection| sample(survey, selection, args))?;
    let report = more.unwrap_or(CounterReport { earlier: None, only_errors: args.errors });
    show(global, &report, &snapshot, selection, &gaps(&report, &snapshot, selection))
}

fn gaps(report: &CounterReport, snapshot: &Snapshot, selection: Selection) -> Gaps {
    let mut gaps = Gaps::of(snapshot, selection, &[Topic::Counters]);
    report.add_gaps(snapshot, &mut gaps);
    gaps
}

fn sample(survey: &Survey<'_>, selection: Selection, args: &Args) -> Result<CounterReport> {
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
            let nodes = selection.nodes(snapshot);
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

fn with_details(global: &Global, task: Task<'_>, args: &Args) -> Result<Exit> {
    let Gathered { snapshot, selection, more } = gather(global, task, |survey, selection| {
        DetailedCounters::new(sample(survey, selection, args)?, |attribute| {
            let mut answers = plan_details(attribute, &survey.snapshot(), selection, args.errors);
            survey.session().run(survey.answer(attribute, &mut answers, false))?;
            Ok(answers)
        })
    })?;
    let view = more.expect("a file has been refused");
    let mut gaps = gaps(&view.report, &snapshot, selection);
    view.add_gaps(&mut gaps);
    show(global, &view, &snapshot, selection, &gaps)
}

/// A port whose totals were not read has its gap already, and is not asked again.
fn plan_details(
    attribute: AttributeRef,
    snapshot: &Snapshot,
    selection: Selection,
    only_errors: bool,
) -> Vec<Answer> {
    let nodes = selection.nodes(snapshot);
    let mut answers: Vec<_> = nodes.flat_map(|node| attribute.plan(node, selection, 0)).collect();
    answers.retain(|answer| {
        let totals =
            answer.port.and_then(|port| snapshot.node(answer.node).port(port)?.sample().ok());
        totals.is_some_and(|totals| !only_errors || totals.errors().next().is_some())
    });
    answers
}

fn clear(global: &Global, task: Task<'_>, args: &Args) -> Result<Exit> {
    let Gathered { snapshot, more, .. } = gather(global, task, |survey, mut selection| {
        if let (true, Some(guid), Some(port)) = (args.both_ends, selection.node(), selection.port) {
            let (snapshot, near) = (survey.snapshot(), PortId { guid, port });
            let far = snapshot.port(near).and_then(|it| it.peer.ok()).filter(|it| it.guid != guid);
            let far =
                far.ok_or_else(|| NotFound::OtherEnd(Labels::new(&snapshot).port(guid, port)))?;
            selection = Selection::of_link([near, far]);
        }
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
        Ok((clearing, selection, written.error))
    })?;
    let (clearing, selection, error) = more.expect("a file has been refused");
    let mut gaps = gaps(&clearing.report, &snapshot, selection);
    clearing.add_outcomes(&mut gaps);
    let scene = Scene { snapshot: &snapshot, selection, gaps: &gaps };
    match conclude(global, &clearing, &scene, error)? {
        Exit::Complete if clearing.ports.is_empty() => Err(Error::NothingToWrite("cleared")),
        exit => Ok(exit),
    }
}
