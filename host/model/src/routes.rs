//! The parts of a switch's forwarding tables that were read.

use std::ops::RangeInclusive;

use madcap_core::policy::multicast::Extent;
use madcap_core::wire::PortNumber;
use madcap_core::wire::omni_path::{Blocks, Lid};
use serde::{Deserialize, Serialize};

use super::{AnyLid, Failure, Gap, Reading, Snapshot, Switch};

impl Snapshot {
    /// Forgets the failures of blocks that hold none of `lids`, which do not concern a view of those.
    pub fn keep_unknown_routes_within(&mut self, lids: &RangeInclusive<AnyLid>) {
        for switch in self.nodes_mut().filter_map(|node| node.switch.as_mut()) {
            let unicast = switch.unicast.iter_mut().map(|table| &mut table.unknown);
            for unknown in
                unicast.chain(switch.multicast.iter_mut().map(|table| &mut table.unknown))
            {
                unknown.retain(|range| range.within(lids).is_some());
            }
        }
    }

    /// Whether forwarding tables were asked for.
    pub fn has_routes(&self) -> bool {
        let mut switches = self.nodes().iter().filter_map(|node| node.switch.as_ref());
        switches.any(|switch| !matches!(switch.unicast, Err(Gap::NOT_REQUESTED | Gap::NOT_IN_FILE)))
    }
}

impl Switch {
    /// The last multicast LID that it forwards. Without SwitchInfo, its table is taken at its word.
    pub fn last_multicast_lid(&self) -> AnyLid {
        let lids = self.info.map(|info| info.table_lids(Some(Extent::UpToTop), &AnyLid::ALL));
        lids.map_or(AnyLid(u32::MAX), |lids| lids.map_or(AnyLid(0), |lids| *lids.end()))
    }
}

/// LIDs whose block could not be read. Nothing is known about their routes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Unknown {
    pub first: AnyLid,
    pub last: AnyLid,
    #[serde(flatten)]
    pub failure: Failure,
}

impl Unknown {
    pub fn contains(&self, lid: AnyLid) -> bool {
        (self.first..=self.last).contains(&lid)
    }

    /// The part that lies in `lids`.
    pub fn within(self, lids: &RangeInclusive<AnyLid>) -> Option<Self> {
        let (first, last) = (self.first.max(*lids.start()), self.last.min(*lids.end()));
        (first <= last).then_some(Self { first, last, ..self })
    }

    /// Sorts the ranges, and joins neighbours that failed alike.
    pub fn merge(ranges: &mut Vec<Self>) {
        ranges.sort_by_key(|range| range.first);
        ranges.dedup_by(|next, kept| {
            let touches = next.first.0 <= kept.last.0.saturating_add(1);
            let joins = next.first == kept.first || (touches && next.failure == kept.failure);
            if joins {
                kept.last = kept.last.max(next.last);
            }
            joins
        });
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct UnicastTable {
    pub first: AnyLid,
    /// One output port for each LID from `first`. Those in `unknown` are filler.
    #[serde(with = "const_hex::serde::no_prefix")]
    pub ports: Vec<u8>,
    pub unknown: Vec<Unknown>,
    /// The entry of LID 0, which routes nothing. Only `ibroute -a` shows it.
    #[serde(skip)]
    pub lid_zero: Option<PortNumber>,
}

impl UnicastTable {
    pub fn last(&self) -> AnyLid {
        let count = u32::try_from(self.ports.len()).unwrap_or(u32::MAX);
        AnyLid(self.first.0.saturating_add(count).saturating_sub(1))
    }

    /// Where `lid` is sent. One above the table's last is sent nowhere.
    pub fn route(&self, lid: AnyLid, port_count: u8) -> Reading<Option<PortNumber>> {
        if let Some(range) = self.unknown.iter().find(|range| range.contains(lid)) {
            return Err(range.failure.into());
        }
        let index = lid.0.checked_sub(self.first.0).ok_or(Gap::NOT_IN_FILE)?;
        Ok(self
            .ports
            .get(index as usize)
            .filter(|&&port| port <= port_count)
            .map(|&port| PortNumber(port)))
    }

    /// Each LID that was read, with its port. One above `port_count` stands for no route.
    pub fn entries(&self, port_count: u8) -> impl Iterator<Item = (AnyLid, Option<PortNumber>)> {
        let entries = (self.first.0..=u32::MAX).map(AnyLid).zip(&self.ports);
        entries
            .filter(|&(lid, _)| !self.unknown.iter().any(|range| range.contains(lid)))
            .map(move |(lid, &port)| (lid, (port <= port_count).then_some(PortNumber(port))))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct MulticastTable {
    pub first: AnyLid,
    pub last: AnyLid,
    /// In order, and only those with ports.
    pub groups: Vec<Group>,
    pub unknown: Vec<Unknown>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub lid: AnyLid,
    pub ports: Vec<PortNumber>,
}

impl MulticastTable {
    pub fn ports(&self, lid: AnyLid) -> &[PortNumber] {
        let group = self.groups.binary_search_by_key(&lid, |group| group.lid);
        group.map_or(&[], |index| &self.groups[index].ports)
    }

    /// Each LID that was read, with its ports.
    pub fn entries(&self) -> impl Iterator<Item = (AnyLid, &[PortNumber])> {
        let lids = (self.first.0..=self.last.0).map(AnyLid);
        lids.filter(|&lid| !self.unknown.iter().any(|range| range.contains(lid)))
            .map(|lid| (lid, self.ports(lid)))
    }
}

/// The requests for `lids` of an Omni-Path table: the multicast one, if the switch's ports are given.
pub fn omni_path_blocks(lids: &RangeInclusive<AnyLid>, port_count: Option<u8>) -> Vec<Blocks> {
    let lids = Lid(lids.start().0)..=Lid(lids.end().0);
    match port_count {
        Some(port_count) => Blocks::multicast(lids, port_count).collect(),
        None => Blocks::linear(lids).collect(),
    }
}
