//! A device that cannot reach its registers.

use super::SubnetAgent;
use crate::wire::Status;

/// Why a device could not do what its agents asked. See [`SubnetAgent::fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Fault {
    /// It may work soon. The request gets [`Status::BUSY`], and requesters try again.
    Busy,
    /// It did not work, as when a bus fails. No status says just that, so the request gets
    /// [`Status::BAD_VALUE`]: an "unsupported" would make a manager stop asking.
    Failed,
}

impl From<Fault> for Status {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Busy => Self::BUSY,
            Fault::Failed => Self::BAD_VALUE,
        }
    }
}

/// The device, if all that it has said so far is true. Every setter is called through this, so that
/// nothing is stored that rests on a read that failed.
pub(super) fn sound<D: SubnetAgent + ?Sized>(device: &mut D) -> Result<&mut D, Status> {
    match device.fault() {
        Some(fault) => Err(fault.into()),
        None => Ok(device),
    }
}
