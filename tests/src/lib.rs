//! Running madcap and other programs from tests and benchmarks.

mod browser;
mod capture;
mod corpus;
mod exporter;
mod guest;
mod hostile;

mod ibsim;
mod measure;
mod mstflint;
mod pci;
mod prometheus;
mod run;
mod scratch;
mod terminal;

pub use browser::{Browser, keys};
pub use capture::{Request, requests};
pub use corpus::{CORPUS_TOPOLOGIES, CorpusTopology, corpus};
pub use exporter::{Exporter, get, http, metric};
pub use guest::{Guest, guest_command};
pub use hostile::{HOSTILE, hostile_fabric};
pub use ibsim::Ibsim;
pub use measure::Runs;
pub use mstflint::{labelled, mstflint};
pub use pci::{config_space, dump};
pub use prometheus::Prometheus;
pub use run::{
    Run, Sent, adapter_firmware, binary, firmware, items, madcap, run, small_firmware, team_device,
};
pub use scratch::{Background, Scratch, compile, wait_for};
pub use terminal::Terminal;
