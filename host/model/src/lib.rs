//! What is known about a fabric: nodes, cables, readings and targets. Nothing here does I/O.
//!
//! Every value is a [`Reading`]: read, skipped for a reason, or failed for a cause.
//!
//! This crate is a part of the `madcap` command, and no interface: any release may change it.

#![allow(missing_docs)]

mod attribute;
mod cable;
mod congestion;
mod counters;
mod document;
mod failure;
mod gaps;
mod gates;
mod groups;
mod hosts;
mod inventory;
mod labels;
mod lid;
mod link;
mod listed;
mod lists;
mod matching;
mod module;
mod names;
pub mod number;
mod outcome;
mod partitions;
mod plan;
mod query;
mod reading;
mod reason;
mod routes;
mod selection;
mod service_levels;
mod snapshot;
mod source;
mod stored;
mod tally;
mod target;
mod technology;
pub mod text;
mod this_host;
mod tiers;
mod unknown;

pub use attribute::AttributeRef;
pub use cable::{Advice, BerStage, Bin, BitErrors, Cable, CableEnd, LastDown};
pub use congestion::{Congestion, ControlTable, Edited, Log, PortSetting, Rewritten};
pub use counters::{CounterChange, Counters, Lane, OmniPathSample, Samples};
pub use document::{Document, Envelope, NodeRef, SCHEMA};
pub use failure::{Cause, Failure};
pub use gaps::{Gaps, Group, Topic};
pub use gates::{Gate, gates};
pub use groups::Membership;
pub use hosts::Host;
pub use inventory::{Board, Fan, Inventory, Pcie};
pub use labels::{Labels, NamedPlace};
pub use lid::AnyLid;
pub use link::{Limit, Link, LostLanes};
pub use listed::Listed;
pub use madcap_core::catalogue::Technology;
pub use madcap_names::{PortName, host_name};
pub use matching::{Absence, Matching};
pub use module::{Gauge, Lanes, Measured, Medium, Module, ModuleLabel, Quantity, dbm, field_text};
pub use names::NameMap;
pub use outcome::{Cleared, Outcome, OutcomeForm};
pub use partitions::{PKeys, Partition};
pub use plan::{CablePlan, ExpectedRate, PlanTable, PlannedCable, PlannedEnd, Row};
pub use query::Answer;
pub use reading::{Gap, Reading, Tagged, decided};
pub use reason::Reason;
pub use routes::{
    Group as MulticastGroup, MulticastTable, UnicastTable, Unknown, omni_path_blocks,
};
pub use selection::{Chosen, Selection};
pub use service_levels::{Passage, ServiceLevels, WantedLevels};
pub use snapshot::{Kind, Node, Port, PortId, Snapshot, Stats, Switch};
pub use source::{Source, SourceKind};
pub use tally::AgentTally;
pub use target::{Matches, Target, TargetError};
pub use technology::{AgentAttribute, ManagerAttribute, PerFabric, PortAttribute, SwitchAttribute};
pub use this_host::{PcieConcern, PcieVerdict, ThisHost};
pub use tiers::Tiers;
pub use unknown::{PassedOver, counting_unknown};
