//! Queries that fill a snapshot.
//!
//! They are `async fn`s that read as straight-line code, and run on one thread under a
//! [`Session`]. Each bounds its own fan-out; the requester's windows bound what is on the wire.
//!
//! This crate is a part of the `madcap` command, and no interface: any release may change it.

#![allow(missing_docs)]

mod administrator;
mod agent;
mod by_lid;
mod clearing;
mod client;
mod confirm;
pub mod conform;
mod congestion;
mod congestion_set;
mod counters;
mod cut_off;
mod detour;
mod equipment;
mod error;
mod exceptions;
pub mod interrupt;
mod settle;
pub mod transport;

mod keys;
mod live;
mod locate;
mod monitor;
mod omni_path_counters;
mod own_port;
mod partitions;
mod port;
mod query;
mod reach;
mod routes;
mod second_look;
mod service_levels;
mod session;
mod setting;
mod survey;
mod sweep;
mod trace;
mod visit;
mod walk;
mod write;

pub use administrator::Administrator;
pub use agent::{Cca, Path, Pma, path_to, performance_request};
pub use clearing::{Count, Reset};
pub use congestion::CongestionDetail;
pub use congestion_set::{AdapterEdit, Edit, SwitchEdit};
pub use counters::CounterDetail;
pub use equipment::Equipment;
pub use error::{Error, Result, Unreachable};
pub use exceptions::{Checked, Exceptions};
pub use keys::Keys;
pub use live::{Live, Moment};
pub use monitor::{Monitor, Round, Subscription, Watched};
pub use port::{EnabledRates, PortAction, PortChange, PortReport};
pub use routes::Tables;
use second_look::{READINGS, Suspects};
pub use session::{Effort, Session, SessionConfig};
pub use setting::{HasValues, Setting};
pub use settle::{sweep_and_judge, sweep_settled};
pub use survey::Survey;
pub use sweep::{PartitionDetail, Sweep};
pub use visit::{PortDetail, Wants};
pub use write::{Addressee, Batch, Change, Owner, Written};

/// How many nodes are worked on at once. It is enough to keep the largest window full.
const NODES_AT_ONCE: usize = 64;
/// How many of one node's ports or blocks are worked on at once.
const REQUESTS_PER_NODE: usize = 4;
