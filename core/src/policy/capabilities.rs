//! The capability masks that hold for a port, and the attributes that one bit opens.

use super::{Decision, Skip};
use crate::wire::{CapabilityMask, CapabilityMask2, PortInfo};

/// The masks that hold for a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Capabilities {
    mask: CapabilityMask,
    mask2: CapabilityMask2,
}

impl Capabilities {
    /// Reads the masks of the [LID port](crate::wire::NodeInfo::governing_port), which on a
    /// switch is port 0. The second mask counts only if the first one announces it.
    #[inline]
    pub fn of(lid_port: &PortInfo) -> Self {
        let mask = lid_port.capability_mask();
        let announced = mask.contains(CapabilityMask::CAPABILITY_MASK_2);
        let mask2 = if announced { lid_port.capability_mask2() } else { CapabilityMask2(0) };
        Self { mask, mask2 }
    }

    /// Whether the first mask has all of `bits`.
    #[inline]
    pub const fn has(self, bits: CapabilityMask) -> bool {
        self.mask.contains(bits)
    }

    /// Whether the second mask is valid and has all of `bits`.
    #[inline]
    pub const fn has2(self, bits: CapabilityMask2) -> bool {
        self.mask2.contains(bits)
    }

    /// Whether the port has [`PortInfoExtended`](crate::wire::PortInfoExtended).
    pub const fn port_info_extended(self) -> Decision {
        Decision::run_if(self.has2(CapabilityMask2::PORT_INFO_EXTENDED), Skip::NotAdvertised)
    }

    /// Whether a subnet manager is there to give [`SmInfo`](crate::wire::SmInfo).
    pub const fn sm_info(self) -> Decision {
        Decision::run_if(self.has(CapabilityMask::IS_SM), Skip::NoSubnetManager)
    }

    /// Whether the port keeps a queue of [`Notice`](crate::wire::Notice)s to be read.
    pub const fn notice(self) -> Decision {
        Decision::run_if(self.has(CapabilityMask::NOTICE), Skip::NotAdvertised)
    }
}
