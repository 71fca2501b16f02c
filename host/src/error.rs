//! What stops a command.

use std::io;

use madcap_fabric::ScenarioError;
use madcap_topology::FileError;

use crate::local::PortError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The command line asks for something that cannot be done.
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
    #[error(transparent)]
    Port(#[from] PortError),
    /// Something did not answer, and there is nothing to show without it.
    #[error("{0}")]
    Unreachable(String),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error(
        "cannot write the output: {0}.\nNothing was changed, since the old values would be lost."
    )]
    NotWrittenOut(io::Error),
}
