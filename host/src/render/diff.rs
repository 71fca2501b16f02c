//! `diff`: one line for each difference.

use std::io::{self, Write};

use comfy_table::Cell;
use madcap_analysis::diff::{ChangeKind, Comparison, Difference, Subject};
use madcap_model::text::{count, grouped};
use serde::Serialize;

use super::check::ends_text;
use super::gaps::section;
use super::out::{Column, Out, Tone, cell};
use super::{Labels, Scene, View};

fn noun(subject: Subject) -> &'static str {
    match subject {
        Subject::Node => "node",
        Subject::Description => "description",
        Subject::Lid => "LID",
        Subject::Cable => "cable",
        Subject::Module => "module",
        Subject::Firmware => "firmware",
        Subject::Rate => "rate",
        Subject::State => "state",
        Subject::Capability => "capabilities",
        Subject::Unicast => "unicast routes",
        Subject::Multicast => "multicast routes",
        Subject::Errors => "errors",
    }
}

fn way(kind: ChangeKind) -> (Tone, &'static str) {
    match kind {
        ChangeKind::Removed => (Tone::Failed, "removed"),
        ChangeKind::Added => (Tone::Plain, "added"),
        ChangeKind::Changed => (Tone::Warning, "changed"),
        ChangeKind::Unknown => (Tone::Skipped, "unknown"),
    }
}

/// Such as `removed` and `cable`.
pub fn words(difference: &Difference) -> [&'static str; 2] {
    [way(difference.way).1, noun(difference.subject)]
}

fn row(difference: &Difference) -> Vec<Cell> {
    let ([word, subject], tone) = (words(difference), way(difference.way).0);
    vec![tone.cell(word), cell(subject), cell(ends_text(&difference.ends)), cell(&difference.text)]
}

impl View for Comparison {
    const LISTS_SKIPS: bool = false;

    fn text(&self, out: &mut Out, _scene: &Scene<'_>, _labels: &Labels<'_>) -> io::Result<()> {
        let rows: Vec<_> = self.differences.iter().chain(&self.unknown).map(row).collect();
        if !rows.is_empty() {
            out.table(
                &[Column::Short(""), Column::Short(""), Column::Text(""), Column::Text("")],
                rows,
            )?;
            writeln!(out)?;
        }
        let found = match self.differences.len() {
            0 => "No differences in what was compared".into(),
            differences => count(differences, "difference"),
        };
        let unknown = Some(self.unknown.len())
            .filter(|&it| it > 0)
            .map(|it| format!("; {} unknown", grouped(it)));
        out.line(Tone::Heading, format!("{found}{}.", unknown.unwrap_or_default()))?;
        let rows = self.not_compared.iter().map(|((subject, why), values)| {
            vec![
                cell(format!("  {} ({})", noun(*subject), grouped(values))),
                Tone::Skipped.cell(why),
            ]
        });
        section(out, "Not compared", rows.collect())
    }

    fn json<'a>(&'a self, _scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<'a> {
            differences: &'a [Difference],
            unknown: &'a [Difference],
            not_compared: Vec<NotCompared<'a>>,
        }
        #[derive(Serialize)]
        struct NotCompared<'a> {
            subject: Subject,
            count: usize,
            text: &'a str,
        }
        let not_compared = self.not_compared.iter().map(|((subject, text), &count)| NotCompared {
            subject: *subject,
            count,
            text,
        });
        Form {
            differences: &self.differences,
            unknown: &self.unknown,
            not_compared: not_compared.collect(),
        }
    }
}
