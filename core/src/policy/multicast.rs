//! Which blocks of a switch's multicast forwarding table to read.
//!
//! A table can have room for thousands of groups while a few are in use. `MulticastFDBTop` says
//! where they end. It is honoured whether or not the capability mask announces it, because the
//! field is reserved, and so reads 0, on switches that predate it.

use core::ops::RangeInclusive;

use super::{Decision, Skip};
use crate::wire::{Block, Lid, MulticastBlock, PortNumber, SwitchInfo};

const LIDS_PER_BLOCK: u16 = MulticastBlock::LEN as u16;

/// What a switch's `MulticastFDBTop` means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Top {
    /// 0: the field is not in use, so any entry may be.
    Unused,
    /// 0xBFFF: no entry is in use.
    Empty,
    /// Any other value below 0xC000. It deserves a warning, and is treated as unused.
    Illegal(Lid),
    /// The last entry in use. It may lie past the table's capacity.
    At(Lid),
}

impl Top {
    /// Reads the field.
    pub fn of(switch: &SwitchInfo) -> Self {
        match switch.multicast_fdb_top() {
            Lid(0) => Self::Unused,
            Lid::LAST_UNICAST => Self::Empty,
            top if top < Lid::FIRST_MULTICAST => Self::Illegal(top),
            top => Self::At(top),
        }
    }
}

/// How much of the table to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Extent {
    /// The part that the switch forwards by.
    UpToTop,
    /// The whole capacity, which shows stale entries above Top.
    All,
}

/// A run of multicast LIDs, and the blocks that hold them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Plan {
    first: Lid,
    last: Lid,
    last_position: u8,
}

impl Plan {
    /// The LIDs that the plan covers. The first and last block may hold others too.
    pub const fn lids(self) -> RangeInclusive<Lid> {
        self.first..=self.last
    }

    /// Each block to read, with the LID of its first entry. All positions of a LID are adjacent.
    pub fn blocks(self) -> impl Iterator<Item = (Block, Lid)> {
        (block_of(self.first)..=block_of(self.last)).flat_map(move |index| {
            let first = Lid(Lid::FIRST_MULTICAST.0 | index.wrapping_mul(LIDS_PER_BLOCK));
            let positions = 0..=self.last_position;
            positions.map(move |position| (Block::Multicast { index, position }, first))
        })
    }
}

fn block_of(lid: Lid) -> u16 {
    lid.0.saturating_sub(Lid::FIRST_MULTICAST.0) / LIDS_PER_BLOCK
}

fn last_position(port_count: u8) -> u8 {
    MulticastBlock::locate(PortNumber(port_count)).0
}

/// The highest multicast LID that the table has room for.
pub fn capacity_end(switch: &SwitchInfo) -> Decision<Lid> {
    match switch.multicast_fdb_cap().checked_sub(1) {
        Some(offset) => Decision::Run(
            Lid(Lid::FIRST_MULTICAST.0.saturating_add(offset)).min(Lid::LAST_MULTICAST),
        ),
        None => Decision::Skip(Skip::NoMulticastTable),
    }
}

/// Plans to read the `wanted` LIDs from a switch with `port_count` ports.
pub fn plan(
    switch: &SwitchInfo,
    port_count: u8,
    extent: Extent,
    wanted: RangeInclusive<Lid>,
) -> Decision<Plan> {
    capacity_end(switch).and_then(|capacity_end| {
        let end = match (extent, Top::of(switch)) {
            (Extent::All, _) | (_, Top::Unused | Top::Illegal(_)) => capacity_end,
            (_, Top::Empty) => return Decision::Skip(Skip::MulticastTableEmpty),
            (_, Top::At(top)) => top.min(capacity_end),
        };
        let (first, last) = (Lid::FIRST_MULTICAST.max(*wanted.start()), end.min(*wanted.end()));
        if first > last {
            return Decision::Skip(Skip::OutsideTable);
        }
        Decision::Run(Plan { first, last, last_position: last_position(port_count) })
    })
}

/// Whether the table has room for block `index` at `position`, in use or not.
pub(crate) fn has_block(switch: &SwitchInfo, port_count: u8, index: u16, position: u8) -> Decision {
    capacity_end(switch).and_then(|end| {
        let inside = index <= block_of(end) && position <= last_position(port_count);
        Decision::run_if(inside, Skip::OutsideTable)
    })
}

/// The block that holds `lid` at `position`, and its entry there, if the switch forwards that LID.
/// Entries above Top may be stale, and are not followed.
pub fn entry(switch: &SwitchInfo, lid: Lid, position: u8) -> Decision<(Block, usize)> {
    plan(switch, 0, Extent::UpToTop, lid..=lid).and_then(|_| {
        let block = Block::Multicast { index: block_of(lid), position };
        Decision::Run((block, (lid.0 % LIDS_PER_BLOCK).into()))
    })
}
