//! What is wrong with the PCIe paths of the host that madcap runs on.

use madcap_core::policy::pcie::Link;
use madcap_core::wire::Guid;

/// Or why sysfs did not show the adapters.
pub type ThisHost = Result<Vec<PcieVerdict>, String>;

#[derive(Clone)]
pub struct PcieVerdict {
    /// Such as `mlx5_0`.
    pub adapter: String,
    pub guid: Guid,
    pub concern: PcieConcern,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PcieConcern {
    /// The link of the function at `address` runs below what both its ends can do.
    Degraded { address: String, running: Link, expected: Link, may_be_idle: bool },
    /// The paths of all the card's slots together cannot carry its fastest port.
    TooSlow { slots: usize, path_mbps: u32, port_mbps: u32 },
    /// With the reason.
    Unjudged(String),
}
