//! `madcap diff`.

use std::path::PathBuf;

use clap::Args;
use madcap_core::policy::multicast::Extent;

use super::Exit;
use super::args::Agents;
use super::commands::show;
use super::settle::sweep_settled;
use crate::collect::Sweep;
use crate::diff::compare;
use crate::error::{Error, Result};
use crate::snapshot::Selection;
use crate::source::{self, Global, Plan, gather};

#[derive(Args)]
pub struct Diff {
    /// A snapshot, saved ibnetdiscover output, or a folder of that and ibroute output
    old: PathBuf,
    /// Another of these [default: the fabric as it is now]
    new: Option<PathBuf>,
    #[command(flatten)]
    agents: Agents,
}

pub fn diff(global: &Global, args: &Diff) -> Result<Exit> {
    if args.new.is_some() && global.names_a_source() {
        return Err(Error::Usage("with two files, `diff` takes no other source".into()));
    }
    let old = source::saved(global, &args.old)?;
    let sweep = Sweep {
        scope: args.agents.scope(),
        tables: old.has_routes().then_some(Extent::UpToTop),
        ..Sweep::default()
    };
    let new = match &args.new {
        Some(path) => source::record_nothing(global).and_then(|()| source::saved(global, path))?,
        None => {
            gather(global, Plan::for_sweep(sweep), |survey, _| sweep_settled(survey, sweep))?
                .snapshot
        }
    };
    let comparison = compare(&old, &new);
    let exit = show(global, &comparison, &new, Selection::FABRIC, &sweep.gaps(&new))?;
    let exit = if comparison.unknown.is_empty() { exit } else { Exit::Incomplete };
    Ok(exit.or_findings(!comparison.differences.is_empty()))
}
