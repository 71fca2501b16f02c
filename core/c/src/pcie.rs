//! The verdicts on a PCI Express link, and on the way of its AtomicOps.

use core::ffi::c_void;
use core::slice;

use madcap_core::pci::{Function, over_bus};
use madcap_core::policy::atomics::{self, Obstacle, Path};
use madcap_core::policy::pcie::{self, End, Link, Verdict};

use crate::{MADCAP_ABSENT, MADCAP_FAILED, MADCAP_OK, madcap_result};

/// One function's PCI configuration space.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madcap_pci_space {
    /// Yours. It is passed to `read`.
    pub context: *mut c_void,
    /// Reads the register at `offset`, a multiple of 4 below 4096. Give 0 for one that the function
    /// does not have. Any result but MADCAP_OK ends the call that asked, which returns it.
    pub read: Option<
        unsafe extern "C" fn(context: *mut c_void, offset: u16, value: *mut u32) -> madcap_result,
    >,
}

impl madcap_pci_space {
    fn function(&self) -> Result<Function, madcap_result> {
        let read = self.read.ok_or(MADCAP_FAILED)?;
        let register = |offset| {
            let mut value = 0;
            // SAFETY: the caller of this library vouches for the function.
            match unsafe { read(self.context, offset, &raw mut value) } {
                MADCAP_OK => Ok(value),
                error => Err(error),
            }
        };
        let function = over_bus(register, |space| Function::read(space))?.ok();
        // A list of capabilities that breaks off may have had the one that matters.
        function.filter(|it| it.express.is_some() || it.stopped_by.is_none()).ok_or(MADCAP_FAILED)
    }

    fn end(&self) -> Result<Option<End>, madcap_result> {
        let function = self.function()?;
        let mut end = function.express.as_ref().and_then(End::of);
        end.iter_mut().for_each(|end| end.saves_power |= function.is_asleep);
        Ok(end)
    }
}

/// A speed and a width. Either is 0 if it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct madcap_pcie_rate {
    /// The speed of each lane, in MT/s.
    pub megatransfers: u32,
    /// The number of lanes.
    pub width: u8,
}

impl From<Link> for madcap_pcie_rate {
    fn from(link: Link) -> Self {
        Self { megatransfers: link.speed.megatransfers().unwrap_or(0), width: link.width }
    }
}

/// The link is below this end's best and the other end is not known, or a code is not defined.
pub const MADCAP_PCIE_UNKNOWN: u8 = 0;
/// It runs at the best that this end can do.
pub const MADCAP_PCIE_FULL: u8 = 1;
/// It runs below that, but at the best that the other end allows. This is no fault.
pub const MADCAP_PCIE_LIMITED: u8 = 2;
/// It runs below what both ends can do.
pub const MADCAP_PCIE_DEGRADED: u8 = 3;

/// How a link runs.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct madcap_pcie_link {
    /// One of MADCAP_PCIE_*.
    pub verdict: u8,
    /// For a degraded link, whether saving power could explain it.
    pub may_be_idle: bool,
    /// How it runs.
    pub running: madcap_pcie_rate,
    /// The best that this end can do.
    pub capable: madcap_pcie_rate,
    /// For a degraded link, what both ends can do.
    pub expected: madcap_pcie_rate,
    /// What it carries each way after line coding, in Mb/s.
    pub usable_mbps: u32,
}

/// Judges the link of `own`, whose other end is `other` or NULL. It fills in `link` only with MADCAP_OK,
/// and returns MADCAP_ABSENT if `own` has no PCI Express link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madcap_pcie_judge(
    own: &madcap_pci_space,
    other: Option<&madcap_pci_space>,
    link: *mut madcap_pcie_link,
) -> madcap_result {
    let judged = own.end().and_then(|own| {
        let (own, other) =
            (own.ok_or(MADCAP_ABSENT)?, other.map_or(Ok(None), madcap_pci_space::end)?);
        let mut link = madcap_pcie_link {
            running: own.running.into(),
            capable: own.capable.into(),
            usable_mbps: own.running.usable_mbps().unwrap_or(0),
            ..madcap_pcie_link::default()
        };
        link.verdict = match pcie::judge(&own, other.as_ref()) {
            Verdict::Full => MADCAP_PCIE_FULL,
            Verdict::Limited => MADCAP_PCIE_LIMITED,
            Verdict::Degraded { expected, may_be_idle } => {
                (link.expected, link.may_be_idle) = (expected.into(), may_be_idle);
                MADCAP_PCIE_DEGRADED
            }
            _ => MADCAP_PCIE_UNKNOWN,
        };
        Ok(link)
    });
    // SAFETY: the caller lends the memory.
    judged.map(|judged| unsafe { link.write(judged) }).err().unwrap_or(MADCAP_OK)
}

/// No root port is among the bridges.
pub const MADCAP_ATOMICS_UNKNOWN: u8 = 0;
/// The root port carries out `sizes`.
pub const MADCAP_ATOMICS_OPEN: u8 = 1;
/// `bridge` cannot pass them on.
pub const MADCAP_ATOMICS_NOT_ROUTED: u8 = 2;
/// `bridge` is set to stop them.
pub const MADCAP_ATOMICS_EGRESS_BLOCKED: u8 = 3;
/// `bridge` is the root port, and cannot carry them out.
pub const MADCAP_ATOMICS_NOT_COMPLETED: u8 = 4;

/// What would become of a function's AtomicOps on their way to the host's memory.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct madcap_pcie_atomics {
    /// Whether the host has allowed the function to send any.
    pub may_send: bool,
    /// One of MADCAP_ATOMICS_*.
    pub path: u8,
    /// Bits 0 to 2 stand for operands of 32, 64 and 128 bits.
    pub sizes: u8,
    /// The index of the bridge that stops them.
    pub bridge: u8,
}

/// Follows the AtomicOps of `own` over `count` bridges, from its parent upward. It fills in `atomics`
/// only with MADCAP_OK. With a count of 0, `bridges` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madcap_pcie_follow_atomics(
    own: &madcap_pci_space,
    bridges: *const madcap_pci_space,
    count: u8,
    atomics: *mut madcap_pcie_atomics,
) -> madcap_result {
    let bridges = match count {
        0 => &[],
        // SAFETY: the caller lends that many.
        _ => unsafe { slice::from_raw_parts(bridges, count.into()) },
    };
    let followed = own.function().and_then(|function| {
        let may_send = atomics::is_requester(&function.express.ok_or(MADCAP_ABSENT)?);
        let mut failure = None;
        let read = bridges
            .iter()
            .map_while(|it| it.function().map_err(|error| failure = Some(error)).ok());
        let (path, sizes, bridge) = match atomics::path_to_root(read.map(|it| it.express)) {
            Path::Open(sizes) => (MADCAP_ATOMICS_OPEN, sizes.0, 0),
            Path::Blocked { bridge, by: Obstacle::EgressBlocked } => {
                (MADCAP_ATOMICS_EGRESS_BLOCKED, 0, bridge)
            }
            Path::Blocked { bridge, by: Obstacle::NotCompleted } => {
                (MADCAP_ATOMICS_NOT_COMPLETED, 0, bridge)
            }
            Path::Blocked { bridge, .. } => (MADCAP_ATOMICS_NOT_ROUTED, 0, bridge),
            _ => (MADCAP_ATOMICS_UNKNOWN, 0, 0),
        };
        failure.map_or(Ok(madcap_pcie_atomics { may_send, path, sizes, bridge: bridge as u8 }), Err)
    });
    // SAFETY: the caller lends the memory.
    followed.map(|followed| unsafe { atomics.write(followed) }).err().unwrap_or(MADCAP_OK)
}
