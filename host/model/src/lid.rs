//! A LID of either fabric.

use std::fmt;
use std::ops::RangeInclusive;

use madcap_core::wire::{Lid, omni_path};
use serde::{Deserialize, Serialize};

use super::{Node, Port, PortId, Snapshot, Technology};

/// It has Omni-Path's 32 bits. InfiniBand's LIDs keep their numbers.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct AnyLid(pub u32);

impl AnyLid {
    pub const ALL: RangeInclusive<Self> = Self(0)..=Self(u32::MAX);

    pub fn first_multicast(technology: Technology) -> Self {
        match technology {
            Technology::InfiniBand => Lid::FIRST_MULTICAST.into(),
            Technology::OmniPath => omni_path::Lid::FIRST_MULTICAST.into(),
        }
    }

    /// The LIDs of a port with this base and LID mask control.
    pub fn block(self, lmc: u8) -> RangeInclusive<Self> {
        let mask = (1 << (lmc & 15)) - 1;
        Self(self.0 & !mask)..=Self(self.0 | mask)
    }

    /// Each LID of `lids`.
    pub fn each(lids: RangeInclusive<Self>) -> impl Iterator<Item = Self> + Clone {
        (lids.start().0..=lids.end().0).map(Self)
    }

    /// As an InfiniBand LID. One that is too high becomes the highest.
    pub fn clamped(self) -> Lid {
        Lid(self.0.try_into().unwrap_or(u16::MAX))
    }
}

impl From<Lid> for AnyLid {
    fn from(lid: Lid) -> Self {
        Self(lid.0.into())
    }
}

impl From<omni_path::Lid> for AnyLid {
    fn from(lid: omni_path::Lid) -> Self {
        Self(lid.0)
    }
}

impl fmt::Display for AnyLid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.try_into() {
            Ok(narrow) => Lid(narrow).fmt(f),
            Err(_) => omni_path::Lid(self.0).fmt(f),
        }
    }
}

impl Node {
    /// The planes of the port that `port` is one of, or else just `port`.
    ///
    /// An XDR adapter shows each plane as a port. They share one port GUID and its LIDs.
    pub fn planes<'a>(&'a self, port: &'a Port) -> impl Iterator<Item = &'a Port> {
        self.ports.iter().filter(move |other| {
            other.number == port.number
                || (port.guid.is_some() && (other.guid, other.lids()) == (port.guid, port.lids()))
        })
    }

    /// True for just one plane of each port, which can then stand for all.
    pub fn is_first_plane(&self, port: &Port) -> bool {
        self.planes(port).next().is_none_or(|first| first.number == port.number)
    }
}

impl Snapshot {
    /// Each set of ports whose LIDs are the same or overlap. The planes of one port do not clash
    /// with each other, but all are listed if that port clashes with another.
    pub fn lid_clashes(&self) -> Vec<Vec<PortId>> {
        let owner = |(node, port): (&Node, &Port)| {
            port.lids().map(|lids| (lids.into_inner(), node.id(port.number)))
        };
        let mut owners: Vec<_> = self.ports().filter_map(owner).collect();
        owners.sort_unstable();
        let (mut clashes, mut end) = (Vec::<Vec<PortId>>::new(), None);
        for ((first, last), at) in owners {
            match clashes.last_mut() {
                Some(clash) if Some(first) <= end => clash.push(at),
                Some(alone) if alone.len() == 1 => alone[0] = at,
                _ => clashes.push(vec![at]),
            }
            end = end.max(Some(last));
        }
        clashes.retain(|clash| clash.iter().filter(|&&at| self.is_first_plane(at)).count() > 1);
        clashes
    }

    pub fn is_first_plane(&self, at: PortId) -> bool {
        self.port(at).is_none_or(|port| self.node(at.guid).is_first_plane(port))
    }
}
