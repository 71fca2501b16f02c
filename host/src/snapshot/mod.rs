//! What is known about a fabric, and reading saved files into that.
//!
//! Every value is a [`Reading`]: read, skipped for a reason, or failed for a cause.

mod answer;
mod congestion;
mod counters;
mod document;
mod gaps;
mod gates;
mod labels;
mod lid;
mod link;
mod load;
mod matching;
mod model;
mod names;
mod outcome;
mod reading;
mod routes;
pub mod stored;
mod tally;
mod target;
mod technology;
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
pub use load::{load, load_plan};
pub use matching::{Absence, Matching};
pub use model::{Kind, Node, Port, PortId, Snapshot, Stats, Switch};
pub use names::{NameMap, entries};
pub use outcome::{Cleared, Outcome, OutcomeForm};
pub use reading::{Cause, Failure, Gap, Reading, Reason, decided};
pub use routes::{
    Group as MulticastGroup, MulticastTable, UnicastTable, Unknown, omni_path_blocks,
};
pub use tally::AgentTally;
pub use target::{Selection, Target, host_name};
pub use technology::{AgentAttribute, Either, ManagerAttribute, PortAttribute, SwitchAttribute};
pub use tiers::Tiers;

pub use crate::origin::{Source, SourceKind, Technology};
