//! How a request to the fabric failed.

use std::fmt;

use madcap_core::requester;
use madcap_core::wire::{AttributeId, Class, Guid, Status};
use serde::{Deserialize, Deserializer, Serialize};

use super::{AttributeRef, unknown};

/// The request that failed, and how. A value that depends on that request carries the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Failure {
    pub attribute: AttributeRef,
    #[serde(flatten, deserialize_with = "cause")]
    pub cause: Cause,
}

impl Failure {
    pub fn of_smp(attribute: AttributeId, cause: Cause) -> Self {
        Self { attribute: AttributeRef::new(Class::SUBNET, attribute), cause }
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
        write!(f, "{} ({})", self.cause, self.attribute)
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
        guid: PackedGuid,
    },
    LocalPortDown,
    /// It was read more than once, and did not stay the same.
    Changed,
    LidLeadsElsewhere {
        guid: PackedGuid,
    },
    LidUnconfirmed,
    /// After a Set that clears it, a counter has grown or is full again.
    NoLower,
    /// The run was interrupted, or its port or its capture failed.
    Stopped,
    /// The device answered, and says that the module in its port does not.
    ModuleSilent,
    /// No subnet manager has told the local port where it is.
    NoManager,
    /// Only the first MAD of a table has come.
    TableCut,
    /// The way to its LID, or back, leads into a neighbour that is silent and passes nothing on.
    RouteCrossesSilence,
    /// One that only a later release knows.
    Unknown,
}

fn cause<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Cause, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a failure has no `cause`")]
    enum Form {
        Known(Cause),
        Other { cause: String },
    }
    Ok(match Form::deserialize(deserializer)? {
        Form::Known(cause) => cause,
        Form::Other { cause } => {
            unknown::known("failure_cause", &cause, None).unwrap_or(Cause::Unknown)
        }
    })
}

/// A GUID that needs no padding. Each port has room for several gaps, so their size counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Guid", into = "Guid")]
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
                f.write_str("a counter is no lower than before: it may not have been cleared, or it may be rising fast")
            }
            Self::Stopped => f.write_str("the run was stopped before it got this far"),
            Self::ModuleSilent => f.write_str("the module does not answer its device; reseat it"),
            Self::NoManager => f.write_str(
                "this host's port knows of no subnet manager; check that its link is Active",
            ),
            Self::TableCut => f.write_str(
                "the table needs several MADs, and ibsim-run passes on only the first; use a real kernel",
            ),
            Self::RouteCrossesSilence => f.write_str(
                "its route crosses a switch that does not answer; have the subnet manager route around that",
            ),
            Self::Unknown => f.write_str("only a later release of madcap knows the cause"),
        }
    }
}
