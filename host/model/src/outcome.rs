//! What became of a write.

use std::fmt;

use madcap_core::policy::Skip;
use madcap_core::wire::{Counter, CounterSet};
use serde::Serialize;

use super::{Cause, Gap, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Reading back showed it.
    Done,
    /// No Set was sent, or reading back showed the old value.
    NotDone(Gap),
    /// A Set was sent, and nothing shows whether it was applied.
    Unknown(Gap),
}

impl Outcome {
    /// That of a change which a dry run found nothing against.
    pub const DRY_RUN: Self = Self::NotDone(Gap::Skipped(Reason::DryRun));

    pub fn gap(self) -> Option<Gap> {
        match self {
            Self::Done => None,
            Self::NotDone(gap) | Self::Unknown(gap) => Some(gap),
        }
    }

    /// Whether the port has nothing that the write applies to, or the user left it out.
    pub fn has_nothing_to_do(self) -> bool {
        let Self::NotDone(Gap::Skipped(reason)) = self else { return false };
        use Reason::*;
        use Skip::*;
        !matches!(
            reason,
            SharedLid
                | NoActivePath
                | Garbled
                | DryRun
                | Policy(NoLid | PortNotActive | ExtendedLid)
        )
    }

    /// Stays the same from release to release.
    fn name(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::NotDone(_) => "not_done",
            Self::Unknown(_) => "unknown",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Done => f.write_str("done"),
            Self::NotDone(Gap::Skipped(reason)) => write!(f, "not done: {reason}"),
            Self::NotDone(Gap::Failed(failure)) if failure.cause == Cause::Stopped => {
                write!(f, "not done: {}", failure.cause)
            }
            Self::NotDone(Gap::Failed(failure)) => write!(f, "not done: {failure}"),
            Self::Unknown(Gap::Failed(failure))
                if matches!(failure.cause, Cause::NotKept | Cause::NoLower) =>
            {
                write!(f, "unknown: the Set may have been applied, but {failure}")
            }
            Self::Unknown(gap) => {
                write!(f, "unknown: the Set may have been applied, but reading back {gap}")
            }
        }
    }
}

/// The keys that the JSON of any write has for each port.
#[derive(Serialize)]
pub struct OutcomeForm {
    /// `None` where there was nothing to do.
    result: Option<&'static str>,
    result_text: String,
}

impl OutcomeForm {
    pub fn new(outcome: Outcome, text: impl ToString) -> Self {
        match outcome.gap().filter(|_| outcome.has_nothing_to_do()) {
            Some(gap) => Self { result: None, result_text: gap.to_string() },
            None => Self { result: Some(outcome.name()), result_text: text.to_string() },
        }
    }
}

/// What became of clearing one port's counters.
#[derive(Clone, Copy)]
pub struct Cleared {
    pub outcome: Outcome,
    /// The counters that are known to have been cleared, even where others were not.
    pub cleared: CounterSet,
    /// Those that it was meant to clear, and that are not.
    pub left: CounterSet,
}

impl Cleared {
    /// With the same outcome for all of `counters`.
    pub fn alike(outcome: Outcome, counters: CounterSet) -> Self {
        let cleared = if outcome == Outcome::Done { counters } else { CounterSet::EMPTY };
        Self { outcome, cleared, left: counters.without(cleared) }
    }
}

impl fmt::Display for Cleared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.outcome.fmt(f)?;
        if self.left.is_empty() || self.cleared.is_empty() {
            return Ok(());
        }
        let mut names = Vec::new();
        for (are_errors, all) in [(true, "the error counters"), (false, "the traffic counters")] {
            let is_of_kind = |counter: &Counter| counter.is_error() == are_errors;
            let left: Vec<Counter> = self.left.iter().filter(is_of_kind).collect();
            if !left.is_empty() && !self.cleared.iter().any(|it| is_of_kind(&it)) {
                names.push(all);
            } else {
                names.extend(left.into_iter().map(Counter::name));
            }
        }
        let state = match self.outcome {
            Outcome::Unknown(_) => "may not be cleared",
            _ if names.len() == 1 && self.left.iter().count() == 1 => "was not cleared",
            _ => "were not cleared",
        };
        write!(f, "; {} {state}, though the rest were", names.join(" and "))
    }
}
