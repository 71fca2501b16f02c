//! `madcap cables`.

use madcap_analysis::check::check_cables;
use madcap_collect::{Equipment, Wants};
use madcap_model::{Cable, Gaps, Selection, Snapshot, Topic};

use super::exit::{Exit, show};
use super::judge::PolicyArgs;
use super::options::{AgentArgs, TargetArgs};
use crate::error::{NotFound, Result};
use crate::render::Cables;
use crate::source::{Gathered, Global, gather};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    chosen: TargetArgs,
    /// Show only the cables whose serial numbers have this text
    #[arg(long, value_name = "TEXT", value_parser = serial)]
    serial: Option<String>,
    /// Give each cable a full page, as a single one has anyway
    #[arg(long)]
    details: bool,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    agents: AgentArgs,
}

fn serial(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned())
        .filter(|it| !it.is_empty())
        .ok_or("expected a serial number, or a part of one")
}

impl Args {
    fn cables<'a>(&self, snapshot: &'a Snapshot, selection: Selection) -> Vec<Cable<'a>> {
        let is_wanted =
            |cable: &Cable<'_>| self.serial.as_ref().is_none_or(|it| cable.has_serial(it));
        snapshot.cables(selection).filter(is_wanted).collect()
    }

    fn has_pages(&self, cables: usize) -> bool {
        self.details || cables == 1
    }
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let policy = args.policy.load(global)?;
    let Gathered { snapshot, selection, .. } =
        gather(global, args.chosen.reading(Wants::LINKS), |survey, selection| {
            let read = |selection, histograms| {
                let wanted = Equipment { cables: true, histograms, boards: false };
                survey.session().run(survey.read_equipment(selection, args.agents.scope(), wanted))
            };
            survey.session().run(survey.read_link_quality(selection, args.agents.scope()))?;
            let count = survey.snapshot().cables(selection).count();
            read(selection, args.serial.is_none() && args.has_pages(count))?;
            if args.serial.is_some() {
                let found = Vec::from_iter(
                    args.cables(&survey.snapshot(), selection)
                        .iter()
                        .filter_map(|it| it.ids().next()),
                );
                for at in found.iter().filter(|_| args.has_pages(found.len())) {
                    read(Selection::of(at.guid, Some(at.port)), true)?;
                }
            }
            Ok(())
        })?;
    let mut gaps = Gaps::of(&snapshot, selection, &[Topic::Fdr10, Topic::LinkQuality]);
    gaps.add_far_ends(&snapshot, selection);
    gaps.add_cables(&snapshot, selection);
    let cables = args.cables(&snapshot, selection);
    match &args.serial {
        _ if global.reads_a_snapshot() && !snapshot.has_cables() => {
            return Err(NotFound::CablesInFile.into());
        }
        Some(serial) if cables.is_empty() => {
            let unread = snapshot
                .cables(selection)
                .filter(|it| it.far.is_some() && it.labels().is_empty())
                .count();
            return Err(NotFound::Serial {
                serial: serial.clone(),
                unread,
                is_complete: gaps.is_complete(),
            }
            .into());
        }
        _ => {}
    }
    let report = check_cables(&snapshot, &policy, selection);
    let view =
        Cables::new(&snapshot, args.has_pages(cables.len()), cables, report, args.serial.is_some());
    show(global, &view, &snapshot, selection, &gaps)
}
