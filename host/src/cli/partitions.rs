//! `madcap partitions`.

use madcap_collect::{PortDetail, Wants};
use madcap_model::{Gaps, Target, Technology};

use super::exit::{Exit, show};
use crate::error::{NotFound, Result};
use crate::render::Partitions;
use crate::source::{Gathered, Global, Task, gather};

#[derive(clap::Args)]
pub struct Args {
    /// List only these nodes' memberships, as in gpu[001-032] [default: the whole fabric]
    target: Option<Target>,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let task = Task {
        target: args.target.as_ref(),
        only_on: Some((Technology::InfiniBand, "`partitions`")),
        ..Task::of(Wants { ports: PortDetail::LidPorts, ..Wants::NAME })
    };
    let Gathered { snapshot, selection, more } = gather(global, task, |survey, selection| {
        Ok(survey.session().run(survey.read_partitions(selection))?)
    })?;
    let has_any = selection.agents(&snapshot).any(|it| it.1.partition_keys().is_ok());
    if more.is_none() && !has_any {
        return Err(NotFound::PartitionsInFile.into());
    }
    let mut gaps = Gaps::of(&snapshot, selection, &[]);
    gaps.add_partitions(&snapshot, selection);
    let exit = show(global, &Partitions, &snapshot, selection, &gaps)?;
    // An empty list would pass for a fabric without partitions.
    Ok(if has_any { exit } else { Exit::Incomplete })
}
