//! Two things of one name: an adapter's own atomic operations, and PCI Express AtomicOps.
//!
//! Neither implies the other, so they are decided apart.

use super::{Decision, Skip};
use crate::pci::{AtomicSizes, Express, PortType};

/// An atomic operation of the RDMA verbs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Operation {
    /// Stores a value if the old one is as expected.
    CompareAndSwap,
    /// Adds to a value.
    FetchAndAdd,
}

/// What an adapter says of each operation. `None`, the default, is that it says nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Support {
    /// For [`Operation::CompareAndSwap`].
    pub compare_and_swap: Option<bool>,
    /// For [`Operation::FetchAndAdd`].
    pub fetch_and_add: Option<bool>,
}

impl Support {
    /// From `atomic_cap` of the verbs, which covers both. A code that is not defined says nothing.
    pub const fn from_verbs(atomic_cap: u32) -> Self {
        let both = match atomic_cap {
            0 => Some(false),
            1 | 2 => Some(true),
            _ => None,
        };
        Self { compare_and_swap: both, fetch_and_add: both }
    }

    /// Whether to post `operation`. Only a yes will do.
    pub fn decide(self, operation: Operation) -> Decision {
        let answer = match operation {
            Operation::CompareAndSwap => self.compare_and_swap,
            Operation::FetchAndAdd => self.fetch_and_add,
        };
        Decision::run_if(answer == Some(true), Skip::Unsupported)
    }
}

/// Why AtomicOps get no further than some port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Obstacle {
    /// A switch port or bridge cannot pass them on.
    NotRouted,
    /// A switch's upstream port is set to stop them.
    EgressBlocked,
    /// The root port cannot carry them out.
    NotCompleted,
}

/// What would become of a function's AtomicOps on their way to the host's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Path {
    /// The root port carries out these sizes.
    Open(AtomicSizes),
    /// They stop at a bridge.
    Blocked {
        /// Its index, counted from the function's parent.
        bridge: usize,
        /// Why.
        by: Obstacle,
    },
    /// No root port is in sight.
    Unknown,
}

/// Whether a function has been allowed to send AtomicOps. For a virtual one, ask its parent.
pub fn is_requester(function: &Express) -> bool {
    function.second.is_some_and(|second| second.device_control.requests_atomics())
}

/// Follows the path over `bridges`, from a function's parent upward as far as they can be read.
/// `None` stands for one that is not PCI Express.
pub fn path_to_root(bridges: impl IntoIterator<Item = Option<Express>>) -> Path {
    for (bridge, express) in bridges.into_iter().enumerate() {
        let second = express.and_then(|it| it.second).unwrap_or_default();
        let sizes = second.device_capabilities.completes_atomics();
        let by = match express.map(|it| it.flags.port_type()) {
            Some(PortType::ROOT_PORT) if sizes == AtomicSizes(0) => Obstacle::NotCompleted,
            Some(PortType::ROOT_PORT) => return Path::Open(sizes),
            _ if !second.device_capabilities.routes_atomics() => Obstacle::NotRouted,
            Some(PortType::UPSTREAM_PORT) if second.device_control.blocks_atomics() => {
                Obstacle::EgressBlocked
            }
            _ => continue,
        };
        return Path::Blocked { bridge, by };
    }
    Path::Unknown
}
