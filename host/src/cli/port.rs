//! `madcap port`.

use std::time::Duration;

use clap::ValueEnum;
use madcap_analysis::drain::{Drain, Outage};
use madcap_collect::{PortAction, Survey, Wants};
use madcap_core::wire::{PhysicalState, PortNumber, PortState};
use madcap_model::text::count;
use madcap_model::{
    Gaps, Kind, Labels, Outcome, Port, PortId, PortName, Selection, Target, Technology,
};

use super::exit::{Exit, conclude};
use crate::error::{Refusal, Result, Usage};
use crate::render::{self, PortControl, Scene, WriteView};
use crate::source::{Gathered, Global, Task, Via, gather, time};

#[derive(clap::Args)]
pub struct Args {
    action: Action,
    /// A LID, a GUID, a directed route such as 0,1,5, or a name
    target: Target,
    /// Its port, by number or by front-panel label
    port: PortName,
    /// Disable it even if that cuts madcap's own path, a subnet manager, or more than one adapter
    #[arg(long)]
    force: bool,
    /// Wait this long for the link to train; a bare number is in seconds
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = |text: &str| time(text, "s"))]
    wait: Duration,
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Action {
    /// Switch the port off, until it is enabled or its device restarts
    Disable,
    /// Switch a disabled port on, and wait for its link
    Enable,
    /// Make the link train again, and wait for it
    Reset,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    if global.reads_a_snapshot() {
        return Err(Usage::NeedsFabric("`port`").into());
    }
    if global.via == Some(Via::Sa) {
        return Err(Usage::NeedsSmps("port").into());
    }
    let task = Task {
        target: Some(&args.target),
        port: Some(&args.port),
        may_be_several: false,
        writes: true,
        only_on: Some((Technology::InfiniBand, "`port`")),
        ..Task::of(Wants::LINKS)
    };
    let Gathered { snapshot, selection, more } =
        gather(global, task, |survey, selection| control(survey, selection, global, args))?;
    let (control, error) = more.expect("a file has been refused");
    let mut gaps = Gaps::default();
    if !control.outcome.has_nothing_to_do() {
        control.add_outcomes(&mut gaps);
    }
    let exit =
        conclude(global, &control, &Scene { snapshot: &snapshot, selection, gaps: &gaps }, error)?;
    Ok(exit.or_findings(gaps.is_complete() && control.has_failed_to_train()))
}

fn control(
    survey: &Survey<'_>,
    selection: Selection,
    global: &Global,
    args: &Args,
) -> Result<(PortControl, Option<madcap_collect::Error>)> {
    let at = selection.node().zip(selection.port).map(|(guid, port)| PortId { guid, port });
    let at = at.filter(|at| at.port != PortNumber::MANAGEMENT).ok_or(Usage::Port0)?;
    let action = match args.action {
        Action::Disable => PortAction::Disable,
        Action::Enable => PortAction::Enable,
        Action::Reset => PortAction::Reset,
    };
    if !args.force {
        check_is_safe(survey, at, action)?;
    }
    let mut control = PortControl::new(&survey.snapshot(), at, action);
    // Without a manager, no link gets past Init.
    let goal = if survey.snapshot().is_configured() { PortState::ACTIVE } else { PortState::INIT };
    let batch = [survey.port_change(at, Some(action)).batch()];
    let mut written = survey.write(&batch, args.dry_run, || {
        let scene = Scene { snapshot: &survey.snapshot(), selection, gaps: &Gaps::default() };
        render::show_before(&control, &scene, global.json)
    })?;
    let mut report = written.reports.remove(0);
    if written.error.is_none() && !matches!(report.outcome, Outcome::NotDone(_)) {
        let change = &batch[0].changes[0];
        written.error = survey.wait_for_link(change, &mut report, (goal, args.wait)).err();
        control.note_result(&survey.snapshot(), goal);
    }
    control.outcome = report.outcome;
    Ok((control, written.error))
}

fn check_is_safe(survey: &Survey<'_>, at: PortId, action: PortAction) -> Result<()> {
    let (name, port) = {
        let snapshot = survey.snapshot();
        (Labels::new(&snapshot).port(at.guid, at.port), snapshot.port(at).cloned())
    };
    let Some((port, info)) = port.as_ref().and_then(|it| Some((it, it.infiniband().ok()?))) else {
        // A port that is read only at the second try has not been judged.
        return Err(Refusal::Unread(name).into());
    };
    match action {
        PortAction::Reset if info.physical_state() == PhysicalState::DISABLED => {
            return Err(Refusal::Disabled(name).into());
        }
        PortAction::Disable if info.state() != PortState::DOWN => {}
        _ => return Ok(()),
    }
    let Ok(peer) = port.peer else { return Err(Refusal::UnknownPeer(name).into()) };
    if survey.arrives_by(at)? != Ok(false) {
        let snapshot = survey.snapshot();
        let other_end = (snapshot.node(peer.guid).is_switch()
            && snapshot.node(at.guid).route.is_some_and(|route| route.hop_count() > 0))
        .then(|| Labels::new(&snapshot).port(peer.guid, peer.port));
        return Err(Refusal::OwnPath { port: name, other_end }.into());
    }
    if !survey.snapshot().node(peer.guid).is_switch() {
        let has_manager = |port: &Port| port.attribute().is_ok_and(|info| info.has_manager());
        return match survey.snapshot().port(peer).is_some_and(has_manager) {
            true => Err(Refusal::Manager(name).into()),
            false => Ok(()),
        };
    }
    let fabric = survey.whole_fabric()?;
    let outage = Outage { ports: [at].into(), ..Outage::default() };
    let Drain { mut cut_off, .. } = Drain::of(&fabric, &outage);
    cut_off.retain(|&guid| fabric.node(guid).kind != Kind::Aggregation);
    if cut_off.is_empty() {
        return Ok(());
    }
    let nodes = Labels::new(&fabric).list_nodes(&cut_off);
    Err(Refusal::CutsOff { port: name, count: count(cut_off.len(), "node"), nodes }.into())
}
