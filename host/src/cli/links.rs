//! `madcap links`.

use madcap_collect::Wants;
use madcap_model::{Gaps, Topic};

use super::exit::{Exit, show};
use super::options::{AgentArgs, TargetArgs};
use crate::error::Result;
use crate::render::Links;
use crate::source::{Gathered, Global, gather};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    chosen: TargetArgs,
    #[command(flatten)]
    agents: AgentArgs,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let Gathered { snapshot, selection, .. } =
        gather(global, args.chosen.reading(Wants::LINKS), |survey, selection| {
            Ok(survey.session().run(survey.read_link_quality(selection, args.agents.scope()))?)
        })?;
    let mut gaps = Gaps::of(&snapshot, selection, &[Topic::Fdr10, Topic::LinkQuality]);
    gaps.add_far_ends(&snapshot, selection);
    show(global, &Links, &snapshot, selection, &gaps)
}
