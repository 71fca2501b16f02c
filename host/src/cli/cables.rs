//! `madcap cables`.

use madcap_analysis::check::check_cables;
use madcap_collect::{Equipment, Wants};
use madcap_model::{Cable, Gaps, Selection, Snapshot, Topic};

use super::exit::{Exit, show};
use super::judge::PolicyArgs;
use super::options::{AgentArgs, TargetArgs};
use crate::error::{NotFound, Result};
use crate::message::tell;
use crate::render::Cables;
use crate::source::{Gathered, Global, gather};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    chosen: TargetArgs,
    /// Show only the cables whose serial numbers have one of these texts
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = serial)]
    serial: Vec<String>,
    /// Show only the cables with a finding or a notice, and those of ports that are down
    #[arg(long)]
    errors: bool,
    /// Give each cable a full page, as a single one has anyway
    #[arg(long)]
    details: bool,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    agents: AgentArgs,
}

fn serial(text: &str) -> Result<String, &'static str> {
    Some(text.trim().trim_matches('*').to_owned())
        .filter(|it| !it.is_empty())
        .ok_or("expected a serial number, or a part of one")
}

impl Args {
    fn cables<'a>(&self, snapshot: &'a Snapshot, selection: Selection) -> Vec<Cable<'a>> {
        let is_wanted = |cable: &Cable<'_>| {
            self.serial.is_empty() || self.serial.iter().any(|it| cable.has_serial(it))
        };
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
            read(selection, args.serial.is_empty() && args.has_pages(count))?;
            if !args.serial.is_empty() {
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
    if global.reads_a_snapshot() && !snapshot.has_cables() {
        return Err(NotFound::CablesInFile.into());
    }
    let absent = Vec::from_iter(
        args.serial.iter().filter(|it| !cables.iter().any(|cable| cable.has_serial(it))).cloned(),
    );
    if !absent.is_empty() {
        let unread = snapshot
            .cables(selection)
            .filter(|it| it.far.is_some() && it.labels().is_empty())
            .count();
        let not_found =
            NotFound::Serial { serials: absent, unread, is_complete: gaps.is_complete() };
        if cables.is_empty() {
            return Err(not_found.into());
        }
        tell(&not_found.to_string());
    }
    let report = check_cables(&snapshot, &policy, selection);
    let view = Cables::new(
        &snapshot,
        args.has_pages(cables.len()),
        cables,
        report,
        !args.serial.is_empty(),
    );
    show(global, &if args.errors { view.only_faulty() } else { view }, &snapshot, selection, &gaps)
}
