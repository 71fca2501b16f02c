//! The writes of the front ends. The stock tools print nothing about one that works.

use std::io::{self, Write};

use madcap_collect::{Batch, Change, Written, interrupt};

use super::remote::{Backend, Destination};
use super::{OrFail, Outcome, Stop, warn};
use crate::render::sync_stdout;

/// Sees to it that all that has been printed is safe.
pub fn write_out(out: &mut dyn Write) -> io::Result<()> {
    out.flush()?;
    sync_stdout()
}

/// Says on standard error what became of a change, unless it was done in a run that went as usual.
pub struct Reporter {
    was_stopped: bool,
}

impl Reporter {
    pub fn of<Report>(written: &Written<Report>) -> Self {
        Self { was_stopped: written.error.is_some() || interrupt::is_deferred() }
    }

    pub fn tell(&self, what: &str, outcome: madcap_model::Outcome, text: impl std::fmt::Display) {
        if self.was_stopped || outcome != madcap_model::Outcome::Done {
            warn(format!("{what}: {text}"));
        }
    }
}

impl Backend<'_> {
    /// Makes changes to one destination. Each has words for what it is, and one that is neither
    /// accepted nor done ends the tool with `failure`.
    pub fn write<C: Change<Report: Into<madcap_model::Outcome>>>(
        &self,
        out: &mut dyn Write,
        to: Destination,
        changes: Vec<(String, C)>,
        failure: &str,
    ) -> Outcome<()> {
        let (names, changes): (Vec<_>, _) = changes.into_iter().unzip();
        let batch = [Batch { to: to.addressee(), changes }];
        let written = self.survey().or_fail(failure)?.write(&batch, false, || write_out(out))?;
        // The stock tools go by the answer to the Set, and scripts by their output and status.
        let is_accepted = written.are_accepted && written.error.is_none();
        conclude(names, written, failure).or_else(|stop| is_accepted.then_some(()).ok_or(stop))
    }
}

pub fn conclude<Report: Into<madcap_model::Outcome>>(
    names: Vec<String>,
    written: Written<Report>,
    failure: &str,
) -> Outcome<()> {
    let (reporter, mut is_done) = (Reporter::of(&written), true);
    for (name, report) in names.iter().zip(written.reports) {
        let outcome = report.into();
        reporter.tell(name, outcome, outcome);
        is_done &= outcome == madcap_model::Outcome::Done;
    }
    written.error.map_or(Ok(()), Err).or_fail(failure)?;
    is_done.then_some(()).ok_or(Stop::Failed(failure.into()))
}
