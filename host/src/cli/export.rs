//! `madcap export`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::ValueEnum;
use madcap_collect::{Sweep, Wants};
use madcap_formats::save;
use madcap_model::{Envelope, Gaps, Selection, Target, Topic};
use madcap_names::NamePattern;
use serde::Serialize;

use super::exit::Exit;
use super::judge::{CheckOptions, judge};
use crate::error::{NotFound, Result, Usage};
use crate::message::tell;
use crate::render::export::SlurmOptions;
use crate::render::{Out, Scene, export};
use crate::source::{Gathered, Global, Task, gather};

#[derive(clap::Args)]
pub struct Args {
    format: Format,
    /// Only these nodes and their links, such as gpu[001-032]. For html and prometheus, only their findings
    target: Option<Target>,
    /// Write this file, in one step, and not standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// For html: what to call the fabric in the heading [default: its port or its file]
    #[arg(long, value_name = "NAME")]
    title: Option<String>,
    #[command(flatten, next_help_heading = "Findings, for html and prometheus")]
    check: CheckOptions,
    #[command(flatten, next_help_heading = "For slurm")]
    slurm: SlurmArgs,
}

#[derive(clap::Args)]
struct SlurmArgs {
    /// List only these hosts, as in gpu[001-256] or 'gpu*'
    #[arg(long, value_name = "LIST")]
    hosts: Option<String>,
    /// Count only these adapters of each host, as in mlx5_[0-3], to leave out those for storage
    #[arg(long, value_name = "LIST")]
    adapters: Option<String>,
    /// Merge the leaves that serve the same hosts, so that each host appears once
    #[arg(long)]
    merge_rails: bool,
    /// Write such merged leaves as blocks, for topology/block in Slurm 23.11 and later
    #[arg(long)]
    blocks: bool,
}

impl SlurmArgs {
    fn filters(&self) -> bool {
        self.hosts.is_some() || self.adapters.is_some()
    }

    fn options(&self) -> SlurmOptions {
        let [hosts, adapters] =
            [&self.hosts, &self.adapters].map(|it| it.as_deref().map(NamePattern::new));
        SlurmOptions { hosts, adapters, merges_rails: self.merge_rails, as_blocks: self.blocks }
    }
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    /// One page with the findings, a work order, a picture, search and tables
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
    if args.check.cables && matches!(args.format, Format::Dot | Format::Slurm) {
        return Err(Usage::FormatHasNoCables.into());
    }
    let slurm = args.slurm.options();
    if (args.slurm.filters() || slurm.merges_rails || slurm.as_blocks)
        && !matches!(args.format, Format::Slurm)
    {
        return Err(Usage::OnlyForSlurm.into());
    }
    if args.title.is_some() && !matches!(args.format, Format::Html) {
        return Err(Usage::OnlyForHtml.into());
    }
    args.output.as_deref().map(save::check_writable).transpose()?;
    let target = args.target.as_ref();
    let (snapshot, selection, gaps, report) = match args.format {
        Format::Html | Format::Prometheus => judge(global, &args.check, target)
            .map(|it| (it.snapshot, Selection::FABRIC, it.gaps, Some((it.report, it.since))))?,
        Format::Csv => {
            let sweep = Sweep {
                scope: args.check.agents.scope(),
                cables: args.check.cables,
                ..Sweep::default()
            };
            let Gathered { snapshot, selection, .. } =
                gather(global, Task::for_sweep(sweep).picking(target), |survey, _| {
                    Ok(survey.session().run(survey.sweep(sweep))?)
                })?;
            let gaps = sweep.gaps(&snapshot);
            (snapshot, selection, gaps, None)
        }
        Format::Dot | Format::Slurm => {
            let wants = Wants { one_end: matches!(args.format, Format::Slurm), ..Wants::LINKS };
            let Gathered { snapshot, selection, .. } =
                gather(global, Task::of(wants).picking(target), |_, _| Ok(()))?;
            let gaps = Gaps::of(&snapshot, Selection::FABRIC, &[Topic::Fdr10]);
            (snapshot, selection, gaps, None)
        }
    };
    let scene = Scene { snapshot: &snapshot, selection, gaps: &gaps };
    if args.slurm.filters() && !slurm.keep_a_host(&scene) {
        return Err(NotFound::HostForSlurm.into());
    }
    let write = |out: &mut dyn Write| match (args.format, &report) {
        (Format::Html, Some((report, since))) => {
            let (name, since) = (args.title.as_deref(), since.as_ref());
            export::html(out, &scene, &export::Subject { report, name, since, target })
        }
        (Format::Prometheus, Some((report, _))) => {
            export::Metrics::of(&scene, || report, None, false)?.0.write(out)
        }
        (Format::Csv, _) => export::csv(out, &scene),
        (Format::Slurm, _) => export::slurm(out, &scene, &slurm),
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
