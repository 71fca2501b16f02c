//! Which virtual lane a packet takes. Its path has a service level (SL), which each switch maps to a lane.

use std::collections::BTreeSet;

use madcap_core::wire::{Guid, PortNumber, SlToVlTable};
use rustc_hash::FxHashMap;

use super::AnyLid;

/// One way through a switch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Passage {
    pub switch: Guid,
    pub input: PortNumber,
    pub output: PortNumber,
}

/// What must be read to tell whether a cycle of links is one of lanes too.
#[derive(Default)]
pub struct WantedLevels {
    /// Each a source and a destination.
    pub paths: BTreeSet<[AnyLid; 2]>,
    pub passages: BTreeSet<Passage>,
}

#[derive(Clone, Default)]
pub struct ServiceLevels {
    /// `None` where the administrator gives the two ports no path.
    pub paths: FxHashMap<[AnyLid; 2], Option<u8>>,
    pub lanes: FxHashMap<Passage, SlToVlTable>,
}
