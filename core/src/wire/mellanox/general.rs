//! What a device is, and which of the vendor's attributes it has.

use core::fmt;

mask! {
    /// The first word of what the vendor class can do.
    pub struct VendorMask(u32) {
        REGISTERS = 1 << 20, "AccessRegisterGMP";
    }
}

mask! {
    /// The first word of what the vendor's subnet attributes can do.
    pub struct SmpMask(u32) {
        ADAPTIVE_ROUTING = 1 << 1, "AdaptiveRouting";
        ADAPTIVE_ROUTING_1 = 1 << 2, "AdaptiveRoutingRev1";
    }
}

layout! {
    /// A device's hardware, firmware and capabilities.
    pub struct GeneralInfo[144] as "GeneralInfo" = 0x0017 {
        hardware_revision, set_hardware_revision: u16 = 0, 16, "HWRevision" hex;
        device_id, set_device_id: u16 = 16, 16, "DeviceID" hex;
        /// The highest [`LocalPort`](super::LocalPort), or 0 if it does not say.
        local_ports, set_local_ports: u16 = 36, 12, "NumPorts";
        /// In seconds.
        uptime, set_uptime: u32 = 224, 32, "UpTime";
        short_major, set_short_major: u8 = 264, 8, "Major";
        short_minor, set_short_minor: u8 = 272, 8, "Minor";
        short_patch, set_short_patch: u8 = 280, 8, "SubMinor";
        /// The id of the board's configuration, as text.
        psid, set_psid: [u8; 16] = 384, 128, "PSID";
        major, set_major: u32 = 544, 32, "ExtendedMajor";
        minor, set_minor: u32 = 576, 32, "ExtendedMinor";
        patch, set_patch: u32 = 608, 32, "ExtendedSubMinor";
        capabilities, set_capabilities: VendorMask = 1024, 32, "CapabilityMask";
    }
}

/// A firmware's version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Version(pub [u32; 3]);

/// A device's is written `31.2012.1024`. With `{:#}`, as for a module's, no zeros are added.
impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([major, minor, patch], width) = (self.0, if f.alternate() { 0 } else { 4 });
        write!(f, "{major}.{minor}.{patch:0width$}")
    }
}

impl GeneralInfo {
    /// Older devices fill in only the short fields, and newer ones only the extended.
    pub fn firmware(&self) -> Option<Version> {
        let short = [self.short_major(), self.short_minor(), self.short_patch()].map(u32::from);
        let forms = [[self.major(), self.minor(), self.patch()], short];
        forms.into_iter().find(|&parts| parts != [0; 3]).map(Version)
    }

    /// Sets the extended fields.
    pub fn set_firmware(&mut self, Version([major, minor, patch]): Version) {
        self.set_major(major);
        self.set_minor(minor);
        self.set_patch(patch);
    }
}

layout! {
    /// The part of the subnet attribute 0xFF17 that [`MODIFIER`](Self::MODIFIER) asks for.
    pub struct SmpCapabilities[16] as "SubnetGeneralInfo" = 0xFF17 {
        capabilities, set_capabilities: SmpMask = 0, 32, "CapabilityMask";
    }
}

impl SmpCapabilities {
    /// Other modifiers give the hardware and the firmware.
    pub const MODIFIER: u32 = 4;
}
