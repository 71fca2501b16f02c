//! Partitions: the sets of ports that may talk to each other.

use std::collections::{BTreeMap, BTreeSet};

use madcap_core::wire::PKey;
use serde::{Deserialize, Serialize};

use super::{Gap, Gaps, Kind, Port, PortId, Reading, Selection, Snapshot, Topic};

/// The keys in an end port's table, without its empty slots.
#[derive(Clone, Serialize, Deserialize)]
pub struct PKeys {
    /// With their membership bits.
    pub keys: Vec<u16>,
    /// False if only its first block was read.
    pub is_whole: bool,
}

pub struct Partition {
    /// Without the membership bit.
    pub number: u16,
    /// Each with whether it is a full one.
    pub members: BTreeMap<PortId, bool>,
}

impl Port {
    /// What was read of its table, or what a file lists.
    pub fn partition_keys(&self) -> Reading<PKeys> {
        match (self.partitions.get(), self.listed.as_ref().map(|it| &it.p_keys)) {
            (Err(Gap::NOT_REQUESTED), Some(keys)) if !keys.is_empty() => {
                Ok(PKeys { keys: keys.clone(), is_whole: true })
            }
            (read, _) => read.cloned(),
        }
    }

    pub fn p_keys(&self) -> impl Iterator<Item = PKey> + use<> {
        let keys = self.partition_keys().map(|it| it.keys).unwrap_or_default();
        keys.into_iter().map(PKey).filter(|key| key.is_valid())
    }
}

impl Gaps {
    pub fn add_partitions(&mut self, snapshot: &Snapshot, selection: Selection) {
        for (node, port) in selection.agents(snapshot) {
            if let Err(gap) = port.partition_keys() {
                let gap = if gap == Gap::NOT_REQUESTED { Gap::NOT_IN_FILE } else { gap };
                self.add(node.guid, Some(port.number), Topic::Partitions, gap);
            }
        }
    }
}

impl Snapshot {
    pub fn partitions(&self, selection: Selection) -> Vec<Partition> {
        let mut all: BTreeMap<u16, BTreeMap<PortId, bool>> = BTreeMap::new();
        for (node, port) in selection.agents(self).filter(|it| it.0.is_first_plane(it.1)) {
            for key in port.p_keys() {
                let members = all.entry(key.partition()).or_default();
                *members.entry(node.id(port.number)).or_default() |= key.is_full();
            }
        }
        all.into_iter().map(|(number, members)| Partition { number, members }).collect()
    }

    /// The adapter ports that the keys which are known let talk to no other, a manager's aside.
    pub fn isolated_ports(&self) -> Vec<PortId> {
        let is_host = |at: &PortId| {
            let is_manager = self
                .port(*at)
                .and_then(|it| it.attribute().ok())
                .is_some_and(|it| it.has_manager());
            matches!(self.node(at.guid).kind, Kind::Adapter | Kind::Router) && !is_manager
        };
        let known = Selection::FABRIC
            .agents(self)
            .filter(|it| it.0.is_first_plane(it.1) && it.1.partition_keys().is_ok());
        let mut isolated =
            BTreeSet::from_iter(known.map(|it| it.0.id(it.1.number)).filter(is_host));
        if isolated.len() < 2 {
            return Vec::new();
        }
        for Partition { number, mut members } in self.partitions(Selection::FABRIC) {
            // Every port can reach the manager in the default partition, which lets no job run.
            let is_default = number == PKey::DEFAULT_FULL.partition();
            members.retain(|at, _| is_host(at) || !is_default && !self.node(at.guid).is_switch());
            if members.len() > 1 && members.values().any(|&is_full| is_full) {
                members.keys().for_each(|at| _ = isolated.remove(at));
            }
        }
        isolated.into_iter().collect()
    }
}
