//! The PCI Express capability.

use super::space::{dword, put, words};
use super::{ConfigSpace, Error};

code! {
    /// The speed of each lane.
    pub struct LinkSpeed(u8) {
        GT_2_5 = 1, "2.5 GT/s";
        GT_5 = 2, "5 GT/s";
        GT_8 = 3, "8 GT/s";
        GT_16 = 4, "16 GT/s";
        GT_32 = 5, "32 GT/s";
        GT_64 = 6, "64 GT/s";
    }
}

impl LinkSpeed {
    /// Millions of transfers a second. `None` for a code that is not defined.
    pub const fn megatransfers(self) -> Option<u32> {
        match self.0 {
            1 => Some(2500),
            2 => Some(5000),
            3..=6 => Some(1000 << self.0),
            _ => None,
        }
    }
}

code! {
    /// A function's place in the hierarchy.
    pub struct PortType(u8) {
        ENDPOINT = 0, "endpoint";
        LEGACY_ENDPOINT = 1, "legacy endpoint";
        ROOT_PORT = 4, "root port";
        UPSTREAM_PORT = 5, "switch upstream port";
        DOWNSTREAM_PORT = 6, "switch downstream port";
        BRIDGE_TO_PCI = 7, "bridge to PCI";
        BRIDGE_FROM_PCI = 8, "bridge from PCI";
        INTEGRATED_ENDPOINT = 9, "integrated endpoint";
        EVENT_COLLECTOR = 10, "event collector";
    }
}

impl PortType {
    /// Whether it has a link. What is built into the root complex has none.
    pub const fn has_link(self) -> bool {
        !matches!(self, Self::INTEGRATED_ENDPOINT | Self::EVENT_COLLECTOR)
    }

    /// Whether its link leads away from the root.
    pub const fn faces_down(self) -> bool {
        matches!(self, Self::ROOT_PORT | Self::DOWNSTREAM_PORT | Self::BRIDGE_FROM_PCI)
    }
}

mask! {
    /// The operand sizes of AtomicOps. The largest is for compare-and-swap only.
    pub struct AtomicSizes(u8) {
        BITS_32 = 1 << 0, "32-bit";
        BITS_64 = 1 << 1, "64-bit";
        BITS_128 = 1 << 2, "128-bit";
    }
}

mask! {
    /// The classes of errors that any function can report.
    pub struct DeviceErrors(u8) {
        CORRECTABLE = 1 << 0, "CorrErr";
        NON_FATAL = 1 << 1, "NonFatalErr";
        FATAL = 1 << 2, "FatalErr";
        UNSUPPORTED_REQUEST = 1 << 3, "UnsupReq";
    }
}

register! {
    /// The register after the capability's id and pointer.
    pub struct ExpressFlags(u16) {
        /// From 2 on, the second set of registers exists.
        version, set_version: u8 = 0, 3;
        /// The function's place.
        port_type, set_port_type: PortType = 4, 7;
        /// Whether the port leads to a slot.
        has_slot, set_has_slot: bool = 8, 8;
        /// Whether the link can use flit mode.
        supports_flit_mode, set_supports_flit_mode: bool = 15, 15;
    }
}

register! {
    /// `DevCap`.
    pub struct DeviceCapabilities(u32) {
        /// The largest payload, which is 128 bytes shifted left by this.
        max_payload, set_max_payload: u8 = 0, 2;
        /// Whether tags can have 8 bits.
        extended_tags, set_extended_tags: bool = 5, 5;
        /// Whether the function can be reset alone.
        function_level_reset, set_function_level_reset: bool = 28, 28;
    }
}

register! {
    /// `DevCtl`.
    pub struct DeviceControl(u16) {
        /// The errors that it reports.
        reported_errors, set_reported_errors: DeviceErrors = 0, 3;
        /// Whether it may relax the order of its requests.
        relaxed_ordering, set_relaxed_ordering: bool = 4, 4;
        /// The payload in use, which is 128 bytes shifted left by this.
        max_payload, set_max_payload: u8 = 5, 7;
        /// Whether tags have 8 bits.
        extended_tags, set_extended_tags: bool = 8, 8;
        /// Whether it may bypass caches.
        no_snoop, set_no_snoop: bool = 11, 11;
        /// The largest read, which is 128 bytes shifted left by this.
        max_read_request, set_max_read_request: u8 = 12, 14;
    }
}

register! {
    /// `DevSta`.
    pub struct DeviceStatus(u16) {
        /// The errors that it has seen.
        errors, set_errors: DeviceErrors = 0, 3;
        /// Whether it waits for a completion.
        transactions_pending, set_transactions_pending: bool = 5, 5;
    }
}

register! {
    /// `LnkCap`.
    pub struct LinkCapabilities(u32) {
        /// The highest speed.
        max_speed, set_max_speed: LinkSpeed = 0, 3;
        /// The most lanes.
        max_width, set_max_width: u8 = 4, 9;
        /// The idle states that it has: bit 0 for L0s, bit 1 for L1.
        aspm, set_aspm: u8 = 10, 11;
        /// Whether [`LinkStatus::is_active`] means anything.
        reports_active, set_reports_active: bool = 20, 20;
        /// The port's number.
        port_number, set_port_number: u8 = 24, 31;
    }
}

register! {
    /// `LnkCtl`.
    pub struct LinkControl(u16) {
        /// The idle states that are enabled: bit 0 for L0s, bit 1 for L1.
        aspm, set_aspm: u8 = 0, 1;
        /// Whether the link is switched off.
        is_disabled, set_is_disabled: bool = 4, 4;
        /// Whether both ends share a clock.
        common_clock, set_common_clock: bool = 6, 6;
        /// Whether the hardware must not drop lanes to save power.
        autonomous_width_disabled, set_autonomous_width_disabled: bool = 9, 9;
        /// Whether flit mode is forbidden.
        flit_mode_disabled, set_flit_mode_disabled: bool = 13, 13;
    }
}

register! {
    /// `LnkSta`.
    pub struct LinkStatus(u16) {
        /// The running speed.
        speed, set_speed: LinkSpeed = 0, 3;
        /// The lanes in use.
        width, set_width: u8 = 4, 9;
        /// Whether the link is training now.
        is_training, set_is_training: bool = 11, 11;
        /// Whether the data link layer is up.
        is_active, set_is_active: bool = 13, 13;
        /// Whether the hardware has changed speed or width, and not because of errors.
        changed_autonomously, set_changed_autonomously: bool = 15, 15;
    }
}

register! {
    /// `DevCap2`.
    pub struct DeviceCapabilities2(u32) {
        /// Whether the port passes AtomicOps on.
        routes_atomics, set_routes_atomics: bool = 6, 6;
        /// The AtomicOps that it can carry out.
        completes_atomics, set_completes_atomics: AtomicSizes = 7, 9;
        /// Whether it takes requests with 10-bit tags.
        completes_10_bit_tags, set_completes_10_bit_tags: bool = 16, 16;
        /// Whether it can make such requests.
        requests_10_bit_tags, set_requests_10_bit_tags: bool = 17, 17;
    }
}

register! {
    /// `DevCtl2`.
    pub struct DeviceControl2(u16) {
        /// The code of the completion timeout.
        completion_timeout, set_completion_timeout: u8 = 0, 3;
        /// Whether it may make AtomicOp requests. It is reserved in a virtual function.
        requests_atomics, set_requests_atomics: bool = 6, 6;
        /// Whether it stops AtomicOps that would leave by it.
        blocks_atomics, set_blocks_atomics: bool = 7, 7;
    }
}

register! {
    /// `LnkCap2`.
    pub struct LinkCapabilities2(u32) {
        /// One bit for each speed from 2.5 GT/s up, or 0 on old devices.
        speeds, set_speeds: u8 = 1, 7;
    }
}

register! {
    /// `LnkCtl2`.
    pub struct LinkControl2(u16) {
        /// The highest speed that software allows.
        target_speed, set_target_speed: LinkSpeed = 0, 3;
        /// Whether the hardware must not slow down to save power.
        autonomous_speed_disabled, set_autonomous_speed_disabled: bool = 5, 5;
    }
}

register! {
    /// `LnkSta2`.
    pub struct LinkStatus2(u16) {
        /// Whether equalization for 8 GT/s is complete.
        is_equalized, set_is_equalized: bool = 1, 1;
        /// Whether the link runs in flit mode.
        is_flit_mode, set_is_flit_mode: bool = 10, 10;
    }
}

/// The device and link registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is the register of its type")]
pub struct Express {
    pub flags: ExpressFlags,
    pub device_capabilities: DeviceCapabilities,
    pub device_control: DeviceControl,
    pub device_status: DeviceStatus,
    pub link_capabilities: LinkCapabilities,
    pub link_control: LinkControl,
    pub link_status: LinkStatus,
    /// Only from version 2 on. In version 1, another capability may lie in their place.
    pub second: Option<Express2>,
}

/// The registers that version 2 added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is the register of its type")]
pub struct Express2 {
    pub device_capabilities: DeviceCapabilities2,
    pub device_control: DeviceControl2,
    pub link_capabilities: LinkCapabilities2,
    pub link_control: LinkControl2,
    pub link_status: LinkStatus2,
}

impl Express {
    /// Its id in the standard list.
    pub const ID: u16 = 0x10;

    /// Reads the capability that starts at `offset`.
    pub(crate) fn read(space: &(impl ConfigSpace + ?Sized), offset: u16) -> Result<Self, Error> {
        let (dword, words) = (|at| dword(space, offset, at), |at| words(space, offset, at));
        let flags = ExpressFlags(words(0)?.1);
        let (device, link) = (words(0x08)?, words(0x10)?);
        let second = || {
            let link = words(0x30)?;
            Ok(Express2 {
                device_capabilities: DeviceCapabilities2(dword(0x24)?),
                device_control: DeviceControl2(words(0x28)?.0),
                link_capabilities: LinkCapabilities2(dword(0x2C)?),
                link_control: LinkControl2(link.0),
                link_status: LinkStatus2(link.1),
            })
        };
        Ok(Self {
            flags,
            device_capabilities: DeviceCapabilities(dword(0x04)?),
            device_control: DeviceControl(device.0),
            device_status: DeviceStatus(device.1),
            link_capabilities: LinkCapabilities(dword(0x0C)?),
            link_control: LinkControl(link.0),
            link_status: LinkStatus(link.1),
            second: (flags.version() >= 2).then(second).transpose()?,
        })
    }

    /// Writes the id and the registers to the start of `bytes`. The pointer to the next
    /// capability and the slot and root registers stay as they are.
    pub fn encode(&self, bytes: &mut [u8]) -> Result<(), Error> {
        if let Some(second) = self.second {
            put(
                bytes,
                &[
                    (0x24, &second.device_capabilities.0.to_le_bytes()),
                    (0x28, &second.device_control.0.to_le_bytes()),
                    (0x2C, &second.link_capabilities.0.to_le_bytes()),
                    (0x30, &second.link_control.0.to_le_bytes()),
                    (0x32, &second.link_status.0.to_le_bytes()),
                ],
            )?;
        }
        put(
            bytes,
            &[
                (0x00, &[Self::ID as u8]),
                (0x02, &self.flags.0.to_le_bytes()),
                (0x04, &self.device_capabilities.0.to_le_bytes()),
                (0x08, &self.device_control.0.to_le_bytes()),
                (0x0A, &self.device_status.0.to_le_bytes()),
                (0x0C, &self.link_capabilities.0.to_le_bytes()),
                (0x10, &self.link_control.0.to_le_bytes()),
                (0x12, &self.link_status.0.to_le_bytes()),
            ],
        )
    }
}
