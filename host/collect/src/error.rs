//! What ends a survey. One request that fails does not: that leaves a gap in the snapshot.

use std::io;

use madcap_core::wire::{Guid, PortNumber};
use madcap_local::PortError;
use madcap_model::{Cause, Gap, Target, TargetError};
use madcap_topology::FileError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error("no node of the fabric has {0}")]
    NoSuchNode(Target),
    #[error("madcap is using local port {0}, so a directed route must start with 0,{0}")]
    WrongFirstHop(PortNumber),
    #[error("{0}")]
    TooLarge(&'static str),

    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Port(#[from] PortError),
    #[error(transparent)]
    Unreachable(#[from] Unreachable),
    #[error(
        "cannot write the output: {0}.\nNothing was changed, since the old values would be lost."
    )]
    NotWrittenOut(io::Error),
}

/// Something did not answer, and there is nothing to show without it.
#[derive(Debug, thiserror::Error)]
pub enum Unreachable {
    #[error(
        "the local node {0}.\nIf it is protected, give its key with --m-key or --m-key-file, or ask the subnet administrator with --via sa."
    )]
    LocalNode(Gap),
    #[error(
        "asking the subnet administrator {0}.\nCheck that a subnet manager is master, and any key that was given: it ignores a wrong one."
    )]
    Administrator(Gap),
    #[error("{0} cannot be reached: {cause}", cause = Cause::LocalPortDown)]
    CutOff(Target),
    #[error(
        "no node that answered has {0}, but some did not answer; `madcap scan` lists them. A node that gives no name can be named by its route, such as 0,1,3"
    )]
    NotFound(Target),
    #[error("the way to {target} {why}")]
    OnTheWay { target: Target, why: String },
    #[error("{target} {why}")]
    AtTarget { target: Target, why: String },
    #[error("the fabric changed: {target} now leads to {other}")]
    Moved { target: Target, other: Guid },
    #[error("internal error: a query waits, but nothing was sent")]
    Stalled,
}
