//! `madcap inventory`.

use madcap_analysis::check::check_boards;
use madcap_collect::{Equipment, PortDetail, Wants};
use madcap_model::{Gaps, Target};

use super::exit::{Exit, show};
use super::judge::PolicyArgs;
use super::options::AgentArgs;
use crate::error::{NotFound, Result};
use crate::render::InventoryReport;
use crate::source::{Gathered, Global, Task, gather};

#[derive(clap::Args)]
pub struct Args {
    /// A LID, a GUID, a directed route such as 0,1,5, a name, or a host list such as gpu[001-032] [default: the whole fabric]
    target: Option<Target>,
    /// List each device with its serial number, as is done for a target
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    agents: AgentArgs,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let policy = args.policy.load(global)?;
    let wants = Wants { ports: PortDetail::LidPorts, ..Wants::NAME };
    let task = Task { target: args.target.as_ref(), ..Task::of(wants) };
    let Gathered { snapshot, selection, .. } = gather(global, task, |survey, selection| {
        Ok(survey.session().run(async {
            let wanted = Equipment { boards: true, ..Equipment::default() };
            survey.read_equipment(selection, args.agents.scope(), wanted).await;
            survey.read_adaptive_routing(selection).await;
        })?)
    })?;
    if global.reads_a_snapshot()
        && snapshot.nodes().iter().all(|node| node.firmware.is_not_requested())
    {
        return Err(NotFound::InventoryInFile.into());
    }
    let mut gaps = Gaps::of(&snapshot, selection, &[]);
    gaps.add_inventory(&snapshot, selection);
    let report = check_boards(&snapshot, &policy, selection);
    let view = InventoryReport { report, lists_each: args.all || args.target.is_some() };
    show(global, &view, &snapshot, selection, &gaps)
}
