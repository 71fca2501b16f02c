//! Which requests the release that made a capture could send.
//!
//! A later release may ask more than a capture has. So that the capture still replays as it did,
//! each such addition is listed here, and is skipped for the captures from before it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Revision(u32);

#[derive(Clone, Copy)]
pub enum Addition {
    /// The narrow error counters of a port that has wide ones.
    NarrowErrors,
    /// Finding out whom a LID leads to, and going there by a directed route.
    LidCheck,
    /// Reading back after a reset of counters, or after a Set of `ibccconfig`.
    ReadBack,
    /// Reading again what may have changed, the local port included.
    SecondLook,
    /// Taking a late reply, and keeping the window below a loss.
    Patience,
    /// The note of an error that ended the run.
    FailureNote,
    /// What the vendor's attributes advertise, for `caps` and `routes`.
    VendorGates,
    /// The P_Keys, service levels and lanes that `check` judges by.
    Partitions,
    /// The tables that show which agents lie behind a silent switch.
    CutOff,
    /// Letting the window grow past requests to dead destinations, and waiting for two of them at once.
    DeadDestinations,
    /// Asking for an adapter's planes as such, and for the rating of a degraded link's module.
    CableDetails,
    /// Omni-Path's errors, where a link that came up again could leave their summary as it was.
    CancelledErrors,
}

impl Revision {
    pub const CURRENT: Self = Self(4);

    pub fn has(self, addition: Addition) -> bool {
        use Addition::*;
        self >= match addition {
            NarrowErrors | LidCheck | ReadBack | SecondLook | Patience | FailureNote => Self(1),
            VendorGates | Partitions => Self(2),
            CutOff => Self(3),
            DeadDestinations | CableDetails | CancelledErrors => Self(4),
        }
    }
}
