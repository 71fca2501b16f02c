//! Telling from counters whether a link has been down, and whether a restart was the reason.
//!
//! A cable that fails raises LinkDowned at both ends. A device that restarts raises it only at the
//! far end, and starts its own counters again from 0.

use madcap_core::wire::Counter;
use madcap_model::Counters;

/// A host's link may go down once for the shutdown, once for the BIOS and once for the driver.
pub const DOWNS_OF_A_RESTART: u64 = 3;

/// The counters of a port that tell of its link's past. One at its maximum tells nothing.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    downs: Option<u64>,
    packets: Option<u64>,
}

impl Counts {
    pub fn of(sample: Option<&Counters>) -> Self {
        let moving =
            |counter| sample.filter(|it| !it.saturated().contains(counter))?.get(counter).ok();
        Self { downs: moving(Counter::LinkDowned), packets: moving(Counter::RcvPackets) }
    }

    pub fn counts_downs(self) -> bool {
        self.downs.is_some()
    }

    /// How often the link has gone down since `earlier`. `None` if this port cannot tell.
    pub fn downs_since(self, earlier: Self) -> Option<u64> {
        self.downs?.checked_sub(earlier.downs?).filter(|_| !self.has_fallen(earlier))
    }

    /// Whether the counters were cleared, or began again.
    pub fn has_fallen(self, earlier: Self) -> bool {
        let is_lower = |now: Option<u64>, before| now.zip(before).is_some_and(|it| it.0 < it.1);
        is_lower(self.downs, earlier.downs) || is_lower(self.packets, earlier.packets)
    }

    /// Whether its device has restarted, given that the link has been down.
    pub fn shows_restart(self, earlier: Self) -> bool {
        // Counters that stood at 0 cannot fall, but they miss the link going down.
        self.has_fallen(earlier)
            || (earlier.packets == Some(0) && [earlier.downs, self.downs] == [Some(0); 2])
    }
}
