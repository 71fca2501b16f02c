//! How a transaction ends.

use core::fmt;

use super::Address;
use crate::wire::Status;

/// A transaction that has ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct Completion<M> {
    /// The request, as it was handed in, with the id of its last attempt.
    pub request: M,
    /// Where it was last sent. After a redirect, send the next request straight there.
    pub address: Address,
    /// How many attempts went unanswered.
    pub timeouts: u8,
    /// On success, the reply is the one just given to
    /// [`handle_reply`](super::Requester::handle_reply).
    pub result: Result<(), Error>,
}

/// Why a transaction brought no data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// No attempt was answered.
    Timeout,
    /// The agent stayed busy.
    Busy,
    /// The agent answered with an error.
    Status(Status),
    /// Redirects led back to the same address, or went on for too long.
    RedirectLoop,
    /// A redirect named a GID and no LID.
    RedirectByGid,
    /// The caller [cancelled](super::Requester::cancel) it.
    Cancelled,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timeout => f.write_str("no answer"),
            Self::Busy => f.write_str("the agent stayed busy"),
            Self::Status(status) => write!(f, "status {status}"),
            Self::RedirectLoop => f.write_str("redirect loop"),
            Self::RedirectByGid => f.write_str("redirected to a GID without a LID"),
            Self::Cancelled => f.write_str("cancelled"),
        }
    }
}

impl core::error::Error for Error {}

/// Counts of what a [`Requester`](super::Requester) has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Stats {
    /// MADs handed out for sending, retries included.
    pub sent: u64,
    /// Attempts that were not answered in time.
    pub timeouts: u64,
    /// Replies that came after their transaction had ended, or were repeated, cut short or about something else.
    pub ignored: u64,
}
