//! What is known about a fabric: nodes, cables, readings and targets. Nothing here does I/O.
//!
//! Every value is a [`Reading`]: read, skipped for a reason, or failed for a cause.
//!
//! This crate is a part of the `madcap` command, and no interface: any release may change it.

#![allow(missing_docs)]

mod answer;
mod congestion;
mod counters;
mod document;
mod gaps;
mod gates;
mod labels;
mod lid;
mod link;
mod matching;
mod names;
pub mod number;
mod origin;
mod outcome;
mod reading;
mod routes;
mod snapshot;
pub mod stored;
mod tally;
mod target;
mod technology;
pub mod text;
mod this_host;
mod tiers;

pub use answer::{Answer, Subject};
pub use congestion::{Congestion, ControlTable, Edited, Log, PortSetting, Rewritten};
pub use counters::{Change, Counters, Lane, OmniPathSample, Samples};
pub use document::{Document, Envelope, Mention, SCHEMA};
pub use gaps::{Gaps, Group, Topic};
pub use gates::{Gate, gates};
pub use labels::{Labels, Spot};
pub use lid::AnyLid;
pub use link::Link;
pub use matching::{Absence, Matching};
pub use names::NameMap;
pub use origin::{Source, SourceKind, Technology};
pub use outcome::{Cleared, Outcome, OutcomeForm};
pub use reading::{Cause, Failure, Gap, Reading, Reason, decided};
pub use routes::{
    Group as MulticastGroup, MulticastTable, UnicastTable, Unknown, omni_path_blocks,
};
pub use snapshot::{Kind, Node, Port, PortId, Snapshot, Stats, Switch};
pub use tally::AgentTally;
pub use target::{Selection, Target, TargetError, host_name};
pub use technology::{AgentAttribute, Either, ManagerAttribute, PortAttribute, SwitchAttribute};
pub use this_host::{PcieConcern, PcieVerdict, ThisHost};
pub use tiers::Tiers;
