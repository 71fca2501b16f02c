//! The three states of a value.

use std::fmt;

use madcap_core::policy::{Decision, Skip};
use madcap_core::requester;
use madcap_core::wire::{AttributeId, Class, Guid, Status};
use serde::{Deserialize, Serialize};

use super::stored;

/// A value that was read, or why it was not.
pub type Reading<T> = Result<T, Gap>;

/// A reading that few ports are asked for. Until it is, it takes only the room of a pointer.
pub struct Rare<T>(Option<Box<Reading<T>>>);

impl<T> Rare<T> {
    pub fn get(&self) -> Reading<&T> {
        self.0.as_deref().ok_or(Gap::NOT_REQUESTED)?.as_ref().map_err(|&gap| gap)
    }

    /// A snapshot then leaves out its key.
    pub fn is_not_requested(&self) -> bool {
        self.0.is_none()
    }
}

impl<T> Default for Rare<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> From<Reading<T>> for Rare<T> {
    fn from(reading: Reading<T>) -> Self {
        Self((!matches!(reading, Err(Gap::NOT_REQUESTED))).then(|| Box::new(reading)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// Nothing is wrong: there was nothing to ask, or no way to.
    Skipped(Reason),
    /// It was asked for, and did not come. This makes a result incomplete.
    Failed(Failure),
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

impl From<Skip> for Gap {
    fn from(reason: Skip) -> Self {
        Self::Skipped(Reason::Policy(reason))
    }
}

impl From<Failure> for Gap {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl fmt::Display for Gap {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Policy(Skip),
    Refused,
    NoActivePath,
    SharedLid,
    /// For a class that no bit advertises, when all that is asked is whether a device has it.
    Unanswered,
    NotRequested,
    Garbled,
    NotInFile,
    OlderCapture,
    Implausible,
    OtherWidth,
    DryRun,
}

const OWN_REASONS: [(Reason, &str, &str); 11] = [
    (
        Reason::SharedLid,
        "shared_lid",
        "another port has the same LID, and might answer in its place",
    ),
    (Reason::Refused, "refused", "the device answers that it does not support it"),
    (Reason::NoActivePath, "no_active_path", "no path of Active links leads there"),
    (Reason::Unanswered, "unanswered", "no agent answers for this class"),
    (Reason::NotRequested, "not_requested", "not asked for"),
    (Reason::Garbled, "garbled", "ibsim-run garbles the end of each MAD, where this lies"),
    (Reason::NotInFile, "not_in_file", "the file does not have it"),
    (
        Reason::OlderCapture,
        "older_capture",
        "the release that made this capture did not ask for it",
    ),
    (
        Reason::Implausible,
        "implausible",
        "the device gives an implausible value, just short of 2^64",
    ),
    (Reason::OtherWidth, "other_width", "the two samples come from counters of different widths"),
    (Reason::DryRun, "dry_run", "this is a dry run"),
];

impl Reason {
    pub fn code(self) -> &'static str {
        match self {
            Self::Policy(skip) => skip.code(),
            own => OWN_REASONS.iter().find(|row| row.0 == own).map_or("", |row| row.1),
        }
    }

    pub fn from_code(code: &str) -> Option<Self> {
        let own = OWN_REASONS.iter().find(|row| row.1 == code).map(|row| row.0);
        own.or_else(|| Skip::from_code(code).map(Self::Policy))
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Policy(skip) => skip.fmt(f),
            own => f.write_str(OWN_REASONS.iter().find(|row| row.0 == own).map_or("", |row| row.2)),
        }
    }
}

/// The request that failed, and how. A value that depends on that request carries the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Failure {
    #[serde(with = "stored")]
    pub attribute: (Class, AttributeId),
    #[serde(flatten)]
    pub cause: Cause,
}

impl Failure {
    pub fn of_smp(attribute: AttributeId, cause: Cause) -> Self {
        Self { attribute: (Class::SUBNET, attribute), cause }
    }

    /// Whether asking again, or by another way, might help.
    pub fn is_silence(self) -> bool {
        matches!(
            self.cause,
            Cause::Timeout | Cause::Silent | Cause::PerhapsProtected | Cause::GaveUp
        )
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.cause, stored::Stored::store(&self.attribute))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum Cause {
    Timeout,
    /// A link is up, and nothing answers behind it.
    Silent,
    /// The same, in a fabric that uses M_Keys.
    PerhapsProtected,
    /// Not sent, since the agent had stopped answering.
    GaveUp,
    Busy,
    Status {
        status: u16,
    },
    RedirectLoop,
    RedirectByGid,
    TooFar,
    Nonsense,
    /// A Set was accepted, and reading back gave something else.
    NotKept,
    /// The capture that stands in for the fabric lacks the reply.
    NotRecorded,
    /// A saved forwarding table ends before these LIDs, or leaves them out.
    NotListed,
    DuplicateGuid {
        #[serde(with = "stored")]
        guid: PackedGuid,
    },
    LocalPortDown,
    /// It was read more than once, and did not stay the same.
    Changed,
    LidLeadsElsewhere {
        #[serde(with = "stored")]
        guid: PackedGuid,
    },
    LidUnconfirmed,
    /// After a Set that clears it, a counter has grown or is full again.
    NoLower,
    /// The run was interrupted, or its port or its capture failed.
    Stopped,
}

/// A GUID that needs no padding. Each port has room for several gaps, so their size counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackedGuid([u8; 8]);

impl From<Guid> for PackedGuid {
    fn from(guid: Guid) -> Self {
        Self(guid.0.to_be_bytes())
    }
}

impl From<PackedGuid> for Guid {
    fn from(packed: PackedGuid) -> Self {
        Self(u64::from_be_bytes(packed.0))
    }
}

impl From<requester::Error> for Cause {
    fn from(error: requester::Error) -> Self {
        match error {
            requester::Error::Timeout => Self::Timeout,
            requester::Error::Busy => Self::Busy,
            requester::Error::Status(status) => Self::Status { status: status.0 },
            requester::Error::RedirectLoop => Self::RedirectLoop,
            requester::Error::RedirectByGid => Self::RedirectByGid,
            requester::Error::Cancelled => Self::NotRecorded,
            _ => Self::Nonsense,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Timeout => requester::Error::Timeout.fmt(f),
            Self::Silent => f.write_str("silent, though the link is up"),
            Self::PerhapsProtected => f.write_str("silent, perhaps key-protected"),
            Self::GaveUp => f.write_str("the node had stopped answering"),
            Self::Busy => requester::Error::Busy.fmt(f),
            Self::Status { status } => requester::Error::Status(Status(status)).fmt(f),
            Self::RedirectLoop => requester::Error::RedirectLoop.fmt(f),
            Self::RedirectByGid => requester::Error::RedirectByGid.fmt(f),
            Self::TooFar => f.write_str("more than 63 hops away"),
            Self::Nonsense => f.write_str("the reply makes no sense"),
            Self::NotKept => f.write_str("the device accepted the value, but reads back another"),
            Self::NotListed => f.write_str("the saved table stops short"),
            Self::NotRecorded => f.write_str("not recorded"),
            Self::DuplicateGuid { guid } => {
                write!(f, "a second node claims GUID {}", Guid::from(guid))
            }
            Self::LocalPortDown => f.write_str(
                "the local port is down, or went down during the run; check this host's own cable",
            ),
            Self::Changed => {
                f.write_str("the fabric changed each time it was read; run again once it is steady")
            }
            Self::LidLeadsElsewhere { guid } => write!(
                f,
                "its LID leads to another node or port, {}; `madcap check` shows who shares it",
                Guid::from(guid)
            ),
            Self::LidUnconfirmed => f.write_str(
                "no answer at its LID, so madcap cannot confirm that the LID leads to this node",
            ),
            Self::NoLower => {
                f.write_str("a counter reads no lower than before, and may be rising fast")
            }
            Self::Stopped => f.write_str("the run was stopped first"),
        }
    }
}
