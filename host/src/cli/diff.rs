//! `madcap diff`.

use std::path::PathBuf;

use madcap_analysis::diff::compare;
use madcap_collect::{Sweep, sweep_settled};
use madcap_core::policy::multicast::Extent;
use madcap_model::Selection;

use super::exit::{Exit, show};
use super::options::AgentArgs;
use crate::error::{Result, Usage};
use crate::source::{self, Global, Task, gather};

#[derive(clap::Args)]
pub struct Args {
    /// A snapshot, saved ibnetdiscover output, or a folder of that and ibroute output
    old: PathBuf,
    /// Another of these [default: the fabric as it is now]
    new: Option<PathBuf>,
    #[command(flatten)]
    agents: AgentArgs,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    if args.new.is_some() && global.names_a_source() {
        return Err(Usage::TakesNoSource("`diff` of two files").into());
    }
    let old = source::saved(global, &args.old)?;
    let sweep = Sweep {
        scope: args.agents.scope(),
        tables: old.has_routes().then_some(Extent::UpToTop),
        cables: old.has_cables() || old.has_inventory(),
        ..Sweep::default()
    };
    let new = match &args.new {
        Some(path) => source::record_nothing(global).and_then(|()| source::saved(global, path))?,
        None => {
            gather(global, Task::for_sweep(sweep), |survey, _| Ok(sweep_settled(survey, sweep)?))?
                .snapshot
        }
    };
    let comparison = compare(&old, &new);
    let exit = show(global, &comparison, &new, Selection::FABRIC, &sweep.gaps(&new))?;
    let exit = if comparison.unknown.is_empty() { exit } else { Exit::Incomplete };
    Ok(exit.or_findings(!comparison.differences.is_empty()))
}
