//! The PCI-X capability.

use super::space::{dword, put, words};
use super::{ConfigSpace, Error};

code! {
    /// How the bus behind a PCI-X bridge runs.
    pub struct BusMode(u8) {
        CONVENTIONAL = 0, "conventional PCI";
        MHZ_66 = 1, "66 MHz";
        MHZ_100 = 2, "100 MHz";
        MHZ_133 = 3, "133 MHz";
    }
}

impl BusMode {
    /// Millions of transfers a second. `None` for a conventional bus, whose clock is not shown,
    /// and for a code that is not defined here.
    pub const fn megatransfers(self) -> Option<u32> {
        match self {
            Self::MHZ_66 => Some(66),
            Self::MHZ_100 => Some(100),
            Self::MHZ_133 => Some(133),
            _ => None,
        }
    }
}

register! {
    /// A device's command register.
    pub struct PcixCommand(u16) {
        /// Whether it may relax the order of its requests.
        relaxed_ordering, set_relaxed_ordering: bool = 1, 1;
        /// The largest read, which is 512 bytes shifted left by this.
        max_read, set_max_read: u8 = 2, 3;
    }
}

register! {
    /// The status register of a device, or of the side of a bridge that faces the root.
    pub struct PcixStatus(u32) {
        /// Whether it has 64 data lines.
        is_64_bit, set_is_64_bit: bool = 16, 16;
        /// Whether it can run at 133 MHz, and not just 66.
        can_133_mhz, set_can_133_mhz: bool = 17, 17;
        /// Whether it can run as PCI-X 266.
        can_266_mhz, set_can_266_mhz: bool = 30, 30;
        /// Whether it can run as PCI-X 533.
        can_533_mhz, set_can_533_mhz: bool = 31, 31;
    }
}

register! {
    /// The status of the bus behind a bridge.
    pub struct PcixSecondaryStatus(u16) {
        /// Whether it has 64 data lines.
        is_64_bit, set_is_64_bit: bool = 0, 0;
        /// Whether it can run at 133 MHz.
        can_133_mhz, set_can_133_mhz: bool = 1, 1;
        /// How it runs now.
        mode, set_mode: BusMode = 6, 9;
    }
}

impl PcixStatus {
    /// The highest rate that it advertises, in MHz. That is not the running clock.
    pub fn max_mhz(self) -> u16 {
        let rates =
            [(self.can_533_mhz(), 533), (self.can_266_mhz(), 266), (self.can_133_mhz(), 133)];
        rates.into_iter().find(|rate| rate.0).map_or(66, |rate| rate.1)
    }
}

/// The PCI-X registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Pcix {
    /// Those of a device.
    Device(PcixCommand, PcixStatus),
    /// Those of a bridge.
    Bridge(PcixSecondaryStatus, PcixStatus),
}

impl Pcix {
    /// Its id in the standard list.
    pub const ID: u16 = 0x07;

    /// Reads the capability that starts at `offset`.
    pub(crate) fn read(
        space: &(impl ConfigSpace + ?Sized),
        offset: u16,
        is_bridge: bool,
    ) -> Result<Self, Error> {
        let (first, status) = (words(space, offset, 0)?.1, PcixStatus(dword(space, offset, 4)?));
        Ok(if is_bridge {
            Self::Bridge(PcixSecondaryStatus(first), status)
        } else {
            Self::Device(PcixCommand(first), status)
        })
    }

    /// What it can do towards the root.
    pub const fn status(self) -> PcixStatus {
        let (Self::Device(_, status) | Self::Bridge(_, status)) = self;
        status
    }

    /// Writes the id and the registers to the start of `bytes`, and leaves the pointer alone.
    pub fn encode(self, bytes: &mut [u8]) -> Result<(), Error> {
        let (Self::Device(PcixCommand(first), status)
        | Self::Bridge(PcixSecondaryStatus(first), status)) = self;
        put(
            bytes,
            &[(0, &[Self::ID as u8]), (2, &first.to_le_bytes()), (4, &status.0.to_le_bytes())],
        )
    }
}
