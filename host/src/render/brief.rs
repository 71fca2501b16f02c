//! `check` in a line or a few, for cron and for monitoring systems.

use std::io::{self, Write};

use madcap_analysis::check::{Finding, Report, Severity};
use madcap_model::text::safe;

use super::check::{sentence, verdict};

const INCOMPLETE: &str = "something did not answer; `madcap check` lists it";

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

pub fn lines(out: &mut impl Write, failing: &[&Finding], is_complete: bool) -> io::Result<()> {
    for finding in failing {
        writeln!(
            out,
            "{}: {} [{}]",
            finding.severity.name(),
            sentence(finding),
            finding.code.name()
        )?;
    }
    if is_complete { Ok(()) } else { writeln!(out, "incomplete: {INCOMPLETE}") }
}

pub fn nagios(
    out: &mut impl Write,
    state: Nagios,
    failing: &[&Finding],
    report: &Report,
) -> io::Result<()> {
    let text = match (state, failing.first()) {
        (_, Some(worst)) => format!("{} Worst: {}", verdict(report, true), sentence(worst)),
        (Nagios::Unknown, None) => INCOMPLETE.into(),
        _ => verdict(report, true),
    };
    let errors = report.findings.iter().filter(|it| it.severity == Severity::Error).count();
    let (warnings, notices) = (report.findings.len() - errors, report.notices.len());
    writeln!(
        out,
        "{} | errors={errors};;;0 warnings={warnings};;;0 notices={notices};;;0",
        state.line(&text)
    )
}
