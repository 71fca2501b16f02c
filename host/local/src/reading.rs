//! Readings of this host. They fail with a message, where a fabric's fail with a request.

use std::{fmt, io};

use madcap_model::{Gap, Reading, Reason};
use serde::Serialize;

pub type HostReading<T> = Reading<T, ReadError>;
pub type HostGap = Gap<ReadError>;

/// Why something that should have been readable was not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ReadError {
    pub text: String,
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub(crate) fn failed(why: impl ToString) -> HostGap {
    Gap::Failed(ReadError { text: why.to_string() })
}

/// A file that does not exist is no failure: each driver has its own set.
pub(crate) fn unreadable(error: io::Error) -> HostGap {
    if error.kind() == io::ErrorKind::NotFound { Reason::NoFile.into() } else { failed(error) }
}
