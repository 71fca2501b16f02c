//! Which blocks of a switch's linear forwarding table to read.

use core::ops::RangeInclusive;

use super::{Decision, Skip};
use crate::wire::{Block, Lid, LinearBlock, SwitchInfo};

const LIDS_PER_BLOCK: u16 = LinearBlock::LEN as u16;

/// A run of unicast LIDs, and the blocks that hold them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Plan {
    first: Lid,
    last: Lid,
}

impl Plan {
    /// The LIDs that the plan covers. The first and last block may hold others too.
    pub const fn lids(self) -> RangeInclusive<Lid> {
        self.first..=self.last
    }

    /// Each block to read, with the LID of its first entry.
    pub fn blocks(self) -> impl Iterator<Item = (Block, Lid)> {
        let indices = self.first.0 / LIDS_PER_BLOCK..=self.last.0 / LIDS_PER_BLOCK;
        indices.map(|index| (Block::Linear { index }, Lid(index.wrapping_mul(LIDS_PER_BLOCK))))
    }
}

/// The highest LID that the table has room for.
pub fn capacity_end(switch: &SwitchInfo) -> Decision<Lid> {
    match switch.linear_fdb_cap().checked_sub(1) {
        Some(last) => Decision::Run(Lid(last).min(Lid::LAST_UNICAST)),
        None => Decision::Skip(Skip::NoUnicastTable),
    }
}

/// Plans to read the `wanted` LIDs, up to and including `LinearFDBTop`.
pub fn plan(switch: &SwitchInfo, wanted: RangeInclusive<Lid>) -> Decision<Plan> {
    capacity_end(switch).and_then(|capacity_end| {
        let top = switch.linear_fdb_top().min(capacity_end);
        // No port has LID 0, so its entry is never a route.
        let (first, last) = (Lid(1).max(*wanted.start()), top.min(*wanted.end()));
        if top == Lid(0) {
            Decision::Skip(Skip::UnicastTableEmpty)
        } else if first > last {
            Decision::Skip(Skip::OutsideTable)
        } else {
            Decision::Run(Plan { first, last })
        }
    })
}

/// Whether the table has room for block `index`, in use or not.
pub(crate) fn has_block(switch: &SwitchInfo, index: u16) -> Decision {
    capacity_end(switch)
        .and_then(|end| Decision::run_if(index <= end.0 / LIDS_PER_BLOCK, Skip::OutsideTable))
}
