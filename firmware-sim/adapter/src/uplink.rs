//! The adapter's link to its host, judged by the policy that `madcap adapter` uses.

use core::fmt;

use embedded_hal::i2c::I2c;
use madcap_core::pci::{self, AtomicSizes, Express, Function, LinkSpeed};
use madcap_core::policy::atomics::{self, Path};
use madcap_core::policy::pcie::{self, End, Verdict};
use madcap_core::wire::mellanox::PcieInfo;

/// Where the configuration space is on the bus. A read sends two bytes of offset, the high one first,
/// and gets the four bytes from there.
pub const CONFIG_SPACE_ADDRESS: u8 = 0x51;

/// What an adapter's own registers tell of its PCI Express link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Uplink {
    /// How the link runs, and the best that the adapter can do.
    pub end: End,
    /// Whether the host has allowed the adapter to send AtomicOps.
    pub may_send_atomics: bool,
    /// The AtomicOps that the adapter itself carries out.
    pub completes_atomics: AtomicSizes,
}

/// Why the uplink is not known. `E` is the error of the bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum UplinkError<E> {
    /// A read failed.
    Bus(E),
    /// What was read is not a sound configuration space.
    Space(pci::Error),
    /// The function has no PCI Express link.
    NoLink,
}

impl<E: fmt::Debug> fmt::Display for UplinkError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bus(error) => {
                write!(f, "the bus to the configuration space has failed: {error:?}")
            }
            Self::Space(error) => error.fmt(f),
            Self::NoLink => f.write_str("the function has no PCI Express link"),
        }
    }
}

impl<E: fmt::Debug> core::error::Error for UplinkError<E> {}

impl Uplink {
    /// Reads the registers over `bus`, as [`Adapter::read_uplink`](crate::Adapter::read_uplink) does.
    pub fn read<B: I2c>(bus: &mut B) -> Result<Self, UplinkError<B::Error>> {
        let register = |offset: u16| {
            let mut bytes = [0; 4];
            bus.write_read(CONFIG_SPACE_ADDRESS, &offset.to_be_bytes(), &mut bytes)?;
            Ok(u32::from_le_bytes(bytes))
        };
        let function = pci::over_bus(register, |space| Function::read(space))
            .map_err(UplinkError::Bus)?
            .map_err(UplinkError::Space)?;
        let express = function
            .express
            .ok_or(function.stopped_by.map_or(UplinkError::NoLink, UplinkError::Space))?;
        let mut end = End::of(&express).ok_or(UplinkError::NoLink)?;
        end.saves_power |= function.is_asleep;
        Ok(Self {
            end,
            may_send_atomics: atomics::is_requester(&express),
            completes_atomics: express
                .second
                .unwrap_or_default()
                .device_capabilities
                .completes_atomics(),
        })
    }

    /// Judges the link. An adapter cannot read the `slot` that it sits in, and without that a link
    /// below its best is [`Unknown`](Verdict::Unknown). A board that is told of the slot can pass it.
    pub fn verdict(&self, slot: Option<&End>) -> Verdict {
        pcie::judge(&self.end, slot)
    }

    /// The register that tells the fabric of the link, for a chip's
    /// [`VendorAgent::pcie`](madcap_core::agent::mellanox::VendorAgent::pcie). `slot_speed` is the
    /// best that the other end announced while the link trained, if the chip keeps that.
    pub fn report(&self, slot_speed: Option<LinkSpeed>) -> PcieInfo {
        PcieInfo::new(&self.end, slot_speed)
    }

    /// What would become of its AtomicOps over `bridges`, as in [`atomics::path_to_root`]. `None` if it
    /// may not send any.
    pub fn atomics_path(&self, bridges: impl IntoIterator<Item = Option<Express>>) -> Option<Path> {
        self.may_send_atomics.then(|| atomics::path_to_root(bridges))
    }
}
