//! All that this crate knows of one function.

use super::space::{dword, words};
use super::{
    Aer, Capability, ConfigSpace, Error, Express, Pcix, capabilities, extended_capabilities,
};

const POWER_MANAGEMENT: u16 = 0x01;
const SR_IOV: u16 = 0x10;

/// What lies in the first 64 bytes, which any user may read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Header {
    /// Its maker. A virtual function reads 0xFFFF here and in `device_id`.
    pub vendor_id: u16,
    /// Its model.
    pub device_id: u16,
    /// Its class and subclass.
    pub class: u16,
    /// 0 for a device, 1 for a bridge, 2 for a CardBus bridge.
    pub layout: u8,
    /// Whether it has a capability list.
    pub has_capabilities: bool,
    /// Whether it could run a conventional bus at 66 MHz. No register tells the running clock.
    pub is_66_mhz_capable: bool,
    /// The number of the bus behind a bridge.
    pub secondary_bus: Option<u8>,
}

impl Header {
    pub(crate) fn read(space: &(impl ConfigSpace + ?Sized)) -> Result<Self, Error> {
        let ((vendor_id, device_id), (_, status)) = (words(space, 0, 0)?, words(space, 0, 4)?);
        if (vendor_id, status) == (u16::MAX, u16::MAX) {
            return Err(Error::Unreachable);
        }
        let layout = words(space, 0, 0x0C)?.1 as u8 & 0x7F;
        let secondary_bus = (dword(space, 0, 0x18)? >> 8) as u8;
        Ok(Self {
            vendor_id,
            device_id,
            class: words(space, 0, 8)?.1,
            layout,
            has_capabilities: status & 1 << 4 != 0,
            is_66_mhz_capable: status & 1 << 5 != 0,
            secondary_bus: matches!(layout, 1 | 2).then_some(secondary_bus),
        })
    }
}

/// Where the virtual functions of a physical one are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct VirtualFunctions {
    count: u16,
    first: u16,
    stride: u16,
}

impl VirtualFunctions {
    /// Whether one of them has a routing id that lies `distance` above that of their parent.
    pub fn has(self, distance: u16) -> bool {
        let is_at = |index: u16| {
            index.checked_mul(self.stride).and_then(|it| it.checked_add(self.first))
                == Some(distance)
        };
        distance > 0 && (0..self.count).any(is_at)
    }
}

/// A function's header, and the capabilities that tell of its link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Function {
    /// Its identity.
    pub header: Header,
    /// Its PCI Express registers.
    pub express: Option<Express>,
    /// Its PCI-X registers.
    pub pcix: Option<Pcix>,
    /// The errors that it has recorded.
    pub aer: Option<Aer>,
    /// Its enabled virtual functions.
    pub virtual_functions: Option<VirtualFunctions>,
    /// Whether it is in a power state other than D0.
    pub is_asleep: bool,
    /// What ended the walk early. A capability that is `None` may then still exist.
    pub stopped_by: Option<Error>,
}

impl Function {
    /// Reads as much as can be read. It fails only if not even the header can.
    pub fn read(space: &(impl ConfigSpace + ?Sized)) -> Result<Self, Error> {
        let header = Header::read(space)?;
        let mut function = Self {
            header,
            express: None,
            pcix: None,
            aer: None,
            virtual_functions: None,
            is_asleep: false,
            stopped_by: None,
        };
        function.stopped_by = function.walk(space).err();
        Ok(function)
    }

    fn walk(&mut self, space: &(impl ConfigSpace + ?Sized)) -> Result<(), Error> {
        for capability in capabilities(space) {
            let Capability { id, offset } = capability?;
            match id {
                Express::ID => self.express = Some(Express::read(space, offset)?),
                Pcix::ID => self.pcix = Some(Pcix::read(space, offset, self.header.layout == 1)?),
                POWER_MANAGEMENT => self.is_asleep = dword(space, offset, 4)? & 0b11 != 0,
                _ => {}
            }
        }
        if self.express.is_none() && self.pcix.is_none() {
            return Ok(());
        }
        for capability in extended_capabilities(space) {
            let Capability { id, offset } = capability?;
            match id {
                Aer::ID => self.aer = Some(Aer::read(space, offset)?),
                SR_IOV if dword(space, offset, 8)? & 1 != 0 => {
                    let ((count, _), (first, stride)) =
                        (words(space, offset, 0x10)?, words(space, offset, 0x14)?);
                    self.virtual_functions = Some(VirtualFunctions { count, first, stride });
                }
                _ => {}
            }
        }
        Ok(())
    }
}
