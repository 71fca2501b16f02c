//! `madcap export`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::ValueEnum;
use madcap_collect::{Sweep, Wants};
use madcap_formats::save;
use madcap_model::{Envelope, Gaps, Selection, Topic};
use serde::Serialize;

use super::exit::Exit;
use super::judge::{CheckOptions, Judged, judge};
use crate::error::{Result, Usage};
use crate::message::tell;
use crate::render::{Out, Scene, export};
use crate::source::{Global, Task, gather};

#[derive(clap::Args)]
pub struct Args {
    format: Format,
    /// Write this file, in one step, and not standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Findings, for html and prometheus")]
    check: CheckOptions,
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    /// One page with the findings, a picture, search and each node's details
    Html,
    /// A graph for Graphviz
    Dot,
    /// One row for each link, with the errors at both ends
    Csv,
    /// Slurm's topology.conf
    Slurm,
    /// Metrics, as for the textfile collector of node_exporter
    Prometheus,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    if args.check.shapes_findings() && !matches!(args.format, Format::Html | Format::Prometheus) {
        return Err(Usage::FormatHasNoFindings.into());
    }
    args.output.as_deref().map(save::check_writable).transpose()?;
    let (snapshot, gaps, report) = match args.format {
        Format::Html | Format::Prometheus => judge(global, &args.check)
            .map(|Judged { snapshot, gaps, report }| (snapshot, gaps, Some(report)))?,
        Format::Csv => {
            let sweep = Sweep { scope: args.check.agents.scope(), ..Sweep::default() };
            let snapshot = gather(global, Task::for_sweep(sweep), |survey, _| {
                Ok(survey.session().run(survey.sweep(sweep))?)
            })?
            .snapshot;
            let gaps = sweep.gaps(&snapshot);
            (snapshot, gaps, None)
        }
        Format::Dot | Format::Slurm => {
            let wants = Wants { one_end: matches!(args.format, Format::Slurm), ..Wants::LINKS };
            let snapshot = gather(global, Task::of(wants), |_, _| Ok(()))?.snapshot;
            let gaps = Gaps::of(&snapshot, Selection::FABRIC, &[Topic::Fdr10]);
            (snapshot, gaps, None)
        }
    };
    let scene = Scene { snapshot: &snapshot, selection: Selection::FABRIC, gaps: &gaps };
    let write = |out: &mut dyn Write| match (args.format, &report) {
        (Format::Html, Some(report)) => export::html(out, &scene, report),
        (Format::Prometheus, Some(report)) => export::prometheus(out, &scene, report),
        (Format::Csv, _) => export::csv(out, &scene),
        (Format::Slurm, _) => export::slurm(out, &scene),
        _ => export::dot(out, &scene),
    };
    args.output.as_deref().map(|path| save::save_with(path, write)).transpose()?;
    if !gaps.is_complete() {
        tell("something did not answer, so this is incomplete; `madcap scan` lists it");
    }
    let mut out = Out::new();
    let written = match (global.json, &args.output) {
        (false, None) => write(&mut out),
        (false, Some(_)) => Ok(()),
        (true, output) => text_of(write, output.is_none()).and_then(|text| {
            out.json(&Envelope::new(&snapshot, &gaps, Body { format: args.format, text }))
        }),
    };
    Exit::after(written.and_then(|()| out.flush()), gaps.is_complete())
}

#[derive(Serialize)]
struct Body {
    format: Format,
    /// `None` if it went to a file.
    text: Option<String>,
}

fn text_of(
    write: impl Fn(&mut dyn Write) -> io::Result<()>,
    is_wanted: bool,
) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    is_wanted
        .then(|| write(&mut bytes).map(|()| String::from_utf8_lossy(&bytes).into_owned()))
        .transpose()
}
