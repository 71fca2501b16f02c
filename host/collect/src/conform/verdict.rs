//! How a test ends, and the few ways in which a reply is judged.

use std::fmt::Display;

use madcap_core::policy::Decision;
use madcap_core::wire::Status;
use madcap_model::{Cause, Gap, Reading, decided};

/// A test has passed unless it falls short.
pub type Verdict<T = ()> = Result<T, Shortfall>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortfall {
    Failed(String),
    Skipped(String),
}

impl Shortfall {
    pub(super) fn skipped(why: impl Into<String>) -> Self {
        Self::Skipped(why.into())
    }
}

/// The status that a request deserves.
#[derive(Clone, Copy)]
pub(super) enum Refusal {
    BadValue,
    BadVersion,
    /// Devices differ over whether it is the method or the attribute that they lack.
    Unsupported,
}

pub(super) fn holds(condition: bool, otherwise: impl FnOnce() -> String) -> Verdict {
    if condition { Ok(()) } else { Err(Shortfall::Failed(otherwise())) }
}

/// A gate's plan, or a skip for its reason.
pub(super) fn applies<Plan>(decision: Decision<Plan>) -> Verdict<Plan> {
    decided(decision).map_err(|gap| Shortfall::Skipped(gap.why()))
}

pub(super) fn answered<T>(request: impl Display, reply: Reading<T>) -> Verdict<T> {
    reply.map_err(|gap| match gap.cause() {
        // These tell nothing of this request.
        None | Some(Cause::GaveUp | Cause::NotRecorded | Cause::LocalPortDown) => {
            Shortfall::Skipped(why(gap))
        }
        Some(Cause::Status { status }) => {
            Shortfall::Failed(format!("{request} was refused with {}", Status(status)))
        }
        Some(cause) => Shortfall::Failed(format!("{request}: {cause}")),
    })
}

pub(super) fn refused<T>(request: impl Display, reply: Reading<T>, refusal: Refusal) -> Verdict {
    let right: &[Status] = match refusal {
        Refusal::BadValue => &[Status::BAD_VALUE],
        Refusal::BadVersion => &[Status::BAD_VERSION],
        Refusal::Unsupported => &[Status::UNSUPPORTED_ATTRIBUTE, Status::UNSUPPORTED_METHOD],
    };
    let status = match reply.as_ref().err().and_then(|gap| gap.cause()) {
        Some(Cause::Status { status }) => Status(status),
        _ => answered(&request, reply).map(|_| Status::OK)?,
    };
    holds(right.contains(&status), || {
        format!("{request} got the status {status}, and should get {}", right[0])
    })
}

/// It works if it is advertised, and is refused if not.
pub(super) fn as_advertised<T>(
    request: impl Display,
    reply: Reading<T>,
    is_advertised: bool,
) -> Verdict {
    match is_advertised {
        true => answered(format_args!("{request} (advertised)"), reply).map(drop),
        false => refused(format_args!("{request} (not advertised)"), reply, Refusal::Unsupported),
    }
}

/// The cause alone, since a test names its own request.
pub(super) fn why(gap: Gap) -> String {
    gap.cause().map_or_else(|| gap.why(), |cause| cause.to_string())
}
