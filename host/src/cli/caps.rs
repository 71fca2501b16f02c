//! `madcap caps`.

use madcap_collect::{CongestionDetail, PortDetail, Wants};
use madcap_model::{Gaps, Technology, Topic};

use super::exit::{Exit, show};
use super::options::{AgentArgs, TargetArgs};
use crate::error::Result;
use crate::render::Caps;
use crate::source::{Gathered, Global, gather};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    chosen: TargetArgs,
    #[command(flatten)]
    agents: AgentArgs,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let task =
        args.chosen.reading(Wants { switch_info: true, ports: PortDetail::Each, ..Wants::NAME });
    let Gathered { snapshot, selection, .. } = gather(global, task, |survey, selection| {
        Ok(survey.session().run(async {
            survey.read_performance_agents(selection, args.agents.scope()).await;
            if survey.session().technology() == Technology::InfiniBand {
                survey
                    .read_congestion(
                        selection,
                        |node| args.agents.include(node),
                        CongestionDetail::Support,
                    )
                    .await;
                survey.read_vendor_gates(selection, args.agents.scope()).await;
            }
        })?)
    })?;
    show(
        global,
        &Caps,
        &snapshot,
        selection,
        &Gaps::of(&snapshot, selection, &[Topic::PerformanceAgent]),
    )
}
