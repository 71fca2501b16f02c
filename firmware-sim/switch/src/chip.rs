//! What the management code needs from the hardware.

use madcap_core::agent::Device;
use madcap_core::wire::Guid;

/// The GUIDs of a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Guids {
    /// That of the node.
    pub node: Guid,
    /// That of port 0.
    pub port: Guid,
    /// That of the chassis.
    pub system: Guid,
}

/// A switch chip's ports and tables, which it presents through the core's agent traits.
///
/// The GUIDs, name and keys that it shows at power-on are the defaults. [`Switch::boot`] replaces
/// them with those of the EEPROM record, if there is one.
///
/// [`Switch::boot`]: crate::Switch::boot
pub trait Chip: Device {
    /// Makes the chip show these GUIDs from now on.
    fn set_guids(&mut self, guids: Guids);
}
