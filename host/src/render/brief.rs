//! `check` in a line or a few, for cron and for monitoring systems.

use std::io::{self, Write};

use madcap_analysis::check::{Finding, Report, Severity};
use madcap_model::text::safe;
use madcap_model::{Gaps, Labels};

use super::check::{sentence, verdict};
use super::gaps::failures;

/// The first thing that did not answer, if anything did not.
pub fn unanswered(gaps: &Gaps, labels: &Labels<'_>) -> Option<String> {
    let first = failures(gaps, labels).next().map(|(what, why)| format!("{what}: {why}"));
    let first = first.unwrap_or("something did not answer".into());
    (!gaps.is_complete()).then(|| format!("{first}; `madcap check` lists all that failed"))
}

/// The states of a plugin.
#[derive(Clone, Copy, Debug)]
pub enum Nagios {
    Ok,
    Warning,
    Critical,
    Unknown,
}

impl Nagios {
    /// `failing` has the worst first.
    pub fn of(failing: &[&Finding], is_complete: bool) -> Self {
        match failing.first().map(|it| it.severity) {
            Some(Severity::Error) => Self::Critical,
            Some(_) => Self::Warning,
            None if is_complete => Self::Ok,
            None => Self::Unknown,
        }
    }

    /// What follows a `|` would be read as measurements.
    pub fn line(self, text: &str) -> String {
        let text = safe(text.replace('\n', " ").as_bytes()).replace('|', "/");
        format!("FABRIC {} - {text}", format!("{self:?}").to_uppercase())
    }
}

pub fn lines(
    out: &mut impl Write,
    failing: &[&Finding],
    unanswered: Option<String>,
) -> io::Result<()> {
    for finding in failing {
        writeln!(
            out,
            "{}: {} [{}]",
            finding.severity.name(),
            sentence(finding),
            finding.code.name()
        )?;
    }
    unanswered.map_or(Ok(()), |it| writeln!(out, "incomplete: {it}"))
}

pub fn nagios(
    out: &mut impl Write,
    state: Nagios,
    failing: &[&Finding],
    unanswered: Option<String>,
    report: &Report,
) -> io::Result<()> {
    let text = match failing.first() {
        Some(worst) => format!("{} Worst: {}", verdict(report, true), sentence(worst)),
        None => unanswered.unwrap_or_else(|| verdict(report, true)),
    };
    let errors = report.findings.iter().filter(|it| it.severity == Severity::Error).count();
    let (warnings, notices) = (report.findings.len() - errors, report.notices.len());
    writeln!(
        out,
        "{} | errors={errors};;;0 warnings={warnings};;;0 notices={notices};;;0",
        state.line(&text)
    )
}
