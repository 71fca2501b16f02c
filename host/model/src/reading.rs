//! The three states of a value: read, skipped or failed.

use std::fmt;

use madcap_core::policy::{Decision, Skip};
use madcap_core::wire::Status;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Cause, Failure, Reason};

/// A value that was read, or why it was not. `F` describes a failure: by default, that of a MAD.
pub type Reading<T, F = Failure> = Result<T, Gap<F>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap<F = Failure> {
    /// Nothing is wrong: there was nothing to ask, or no way to.
    Skipped(Reason),
    /// It was asked for, and did not come. This makes a result incomplete.
    Failed(F),
}

impl<F> Gap<F> {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failed(_))
    }
}

impl<F: fmt::Display> Gap<F> {
    /// The reason or the failure alone, without the word "skipped" or "failed".
    pub fn why(&self) -> String {
        match self {
            Self::Skipped(reason) => reason.to_string(),
            Self::Failed(failure) => failure.to_string(),
        }
    }
}

impl Gap {
    pub const NOT_REQUESTED: Self = Self::Skipped(Reason::NotRequested);
    pub const NOT_IN_FILE: Self = Self::Skipped(Reason::NotInFile);
    pub const GARBLED: Self = Self::Skipped(Reason::Garbled);

    pub fn failure(self) -> Option<Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            Self::Skipped(_) => None,
        }
    }

    pub fn cause(self) -> Option<Cause> {
        Some(self.failure()?.cause)
    }

    pub fn is_silence(self) -> bool {
        self.failure().is_some_and(Failure::is_silence)
    }

    /// Whether an agent answered, with an error.
    pub fn is_refusal(self) -> bool {
        self == Self::Skipped(Reason::Refused) || matches!(self.cause(), Some(Cause::Status { .. }))
    }

    /// Whether this is why a forwarding table was not read. Unlike other gaps, that says what is in it.
    pub fn says_table_is_empty(self) -> bool {
        use Skip::*;
        matches!(
            self,
            Self::Skipped(Reason::Policy(
                UnicastTableEmpty | MulticastTableEmpty | NoMulticastTable | NoMulticastEntries
            ))
        )
    }

    /// For an attribute that a healthy device may lack without any bit to say so.
    pub fn unless_refused(self) -> Self {
        match self.cause() {
            Some(Cause::Status { status }) if Status(status).is_unsupported() => {
                Self::Skipped(Reason::Refused)
            }
            _ => self,
        }
    }
}

impl<F> From<Skip> for Gap<F> {
    fn from(reason: Skip) -> Self {
        Self::Skipped(Reason::Policy(reason))
    }
}

impl<F> From<Reason> for Gap<F> {
    fn from(reason: Reason) -> Self {
        Self::Skipped(reason)
    }
}

impl From<Failure> for Gap {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl<F: fmt::Display> fmt::Display for Gap<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skipped(reason) => write!(f, "skipped: {reason}"),
            Self::Failed(failure) => write!(f, "failed: {failure}"),
        }
    }
}

/// A gate's plan, or its reason as a gap.
pub fn decided<Plan>(decision: Decision<Plan>) -> Reading<Plan> {
    Ok(decision.into_result()?)
}

/// A reading in JSON: `{"read": value}`, `{"skipped": "reason"}` or `{"failed": {…}}`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tagged<T, F = Failure> {
    Read(T),
    Skipped(Reason),
    Failed(F),
}

impl<'a, T, F: Clone> Tagged<&'a T, F> {
    pub fn of(reading: &'a Reading<T, F>) -> Self {
        reading.as_ref().map_err(Gap::clone).into()
    }
}

impl<T, F> From<Reading<T, F>> for Tagged<T, F> {
    fn from(reading: Reading<T, F>) -> Self {
        match reading {
            Ok(value) => Self::Read(value),
            Err(Gap::Skipped(reason)) => Self::Skipped(reason),
            Err(Gap::Failed(failure)) => Self::Failed(failure),
        }
    }
}

impl<T> Tagged<T> {
    pub(crate) fn into_reading(self) -> Reading<T> {
        match self {
            Self::Read(value) => Ok(value),
            Self::Skipped(reason) => Err(reason.into()),
            Self::Failed(failure) => Err(failure.into()),
        }
    }
}

/// A reading that few ports are asked for. Until it is, it takes only the room of a pointer.
#[derive(Clone)]
pub struct OptionalReading<T>(Option<Box<Reading<T>>>);

impl<T> OptionalReading<T> {
    pub fn get(&self) -> Reading<&T> {
        self.0.as_deref().ok_or(Gap::NOT_REQUESTED)?.as_ref().map_err(|&gap| gap)
    }

    /// A snapshot then leaves out its key.
    pub fn is_not_requested(&self) -> bool {
        self.0.is_none()
    }
}

impl<T> Default for OptionalReading<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> From<Reading<T>> for OptionalReading<T> {
    fn from(reading: Reading<T>) -> Self {
        Self((!matches!(reading, Err(Gap::NOT_REQUESTED))).then(|| Box::new(reading)))
    }
}

impl<T: Serialize> Serialize for OptionalReading<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Tagged::from(self.get()).serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OptionalReading<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Tagged::deserialize(deserializer)?.into_reading().into())
    }
}
