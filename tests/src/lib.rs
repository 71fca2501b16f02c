//! Running madcap and other programs from tests and benchmarks.

mod corpus;
mod ibsim;
mod pci;
mod run;
mod scratch;

pub use corpus::{CORPUS_TOPOLOGIES, CorpusTopology, corpus};
pub use ibsim::Ibsim;
pub use pci::{config_space, dump};
pub use run::{Run, Sent, binary, firmware, items, madcap, run};
pub use scratch::{Background, Scratch, wait_for};
