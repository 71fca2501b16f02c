//! Running madcap and other programs from tests and benchmarks.

mod corpus;
mod ibsim;
mod run;
mod scratch;

pub use corpus::{CORPUS_TOPOLOGIES, CorpusTopology};
pub use ibsim::Ibsim;
pub use run::{Run, Sent, binary, firmware, items, madcap, run};
pub use scratch::{Background, Scratch, wait_for};
