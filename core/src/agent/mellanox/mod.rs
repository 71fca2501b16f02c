//! An agent for the vendor class of Mellanox and NVIDIA devices, so that their tools and madcap can
//! read a device's firmware, sensors and cables.
//!
//! A device implements [`VendorAgent`], and calls [`answer`] from its
//! [`answer_custom`](super::SubnetAgent::answer_custom). One that does not links none of this.

mod registers;

use core::num::NonZeroU8;

use zerocopy::IntoBytes;

use super::{CustomAnswer, CustomRequest, SubnetAgent};
use crate::module::Span;
use crate::wire::mellanox::{
    AccessHeader, Advice, FanFaults, Fans, GeneralInfo, Histogram, HistogramBins, LinkDown,
    LinkOperation, LinkStatistics, LocalPort, PcieInfo, RegisterId, Sensor, SmpCapabilities,
    SystemInfo,
};
use crate::wire::{Attribute, Class, ClassPortInfo, Header, Key, Method, PortNumber, Status};

/// Where a port's lanes lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Cage {
    /// The module, counted from 0.
    pub module: u8,
    /// The first of the module's lanes that the port uses.
    pub first_lane: u8,
    /// How many it uses.
    pub lanes: u8,
}

/// Why a module's memory was not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ModuleError {
    /// The cage is empty.
    Absent,
    /// The bus failed.
    Bus,
}

/// What a device lends to this agent. A getter that returns `None` makes it refuse that register.
/// Each `port` is one with a cable's place: never port 0.
pub trait VendorAgent: SubnetAgent {
    /// Its firmware and capabilities. Registers are served only if those announce them.
    fn general_info(&self) -> GeneralInfo;

    /// The key that each request of the class must have, unless it is [`Key::NONE`].
    fn vs_key(&self) -> Key {
        Key::NONE
    }

    /// What it says of the vendor's subnet attributes.
    fn smp_capabilities(&self) -> Option<SmpCapabilities> {
        None
    }

    /// What is on its label.
    fn system_info(&mut self) -> Option<SystemInfo> {
        None
    }

    /// One temperature sensor, of which 0 is the chip's own.
    fn sensor(&mut self, _index: u16) -> Option<Sensor> {
        None
    }

    /// Which fans it has, and which of them are outside their limits.
    fn fans(&mut self) -> Option<(Fans, FanFaults)> {
        None
    }

    /// How fast one of those turns.
    fn fan_rpm(&mut self, _tachometer: u8) -> Option<u16> {
        None
    }

    /// An adapter's link to its host.
    fn pcie(&mut self) -> Option<PcieInfo> {
        None
    }

    /// InfiniBand's number for a port. By default it is the same.
    fn port_of(&self, local: LocalPort) -> Option<PortNumber> {
        local.0.try_into().ok().map(PortNumber)
    }

    /// InfiniBand's number for one plane of a port that has several. By default none has.
    fn port_of_plane(&self, _local: LocalPort, _plane: NonZeroU8) -> Option<PortNumber> {
        None
    }

    /// Where a port's lanes lie.
    fn cage(&self, _port: PortNumber) -> Option<Cage> {
        None
    }

    /// Fills `bytes` from a module's memory. The number comes from a request, and may be any.
    fn read_module(
        &mut self,
        _module: u8,
        _span: Span,
        _bytes: &mut [u8],
    ) -> Result<(), ModuleError> {
        Err(ModuleError::Absent)
    }

    /// How a port's link runs.
    fn link_operation(&mut self, _port: PortNumber) -> Option<LinkOperation> {
        None
    }

    /// The bit errors that a port has received.
    fn link_statistics(&mut self, _port: PortNumber) -> Option<LinkStatistics> {
        None
    }

    /// What its error correction has had to mend.
    fn histogram(&mut self, _port: PortNumber) -> Option<(HistogramBins, Histogram)> {
        None
    }

    /// Why its link last went down.
    fn link_down(&mut self, _port: PortNumber) -> Option<LinkDown> {
        None
    }

    /// What is wrong with its link now.
    fn advice(&mut self, _port: PortNumber) -> Option<Advice> {
        None
    }

    /// Fills in any other register or page, whose `bytes` start with the request's indexes.
    /// It is offered MGIR too, in which the first 128 bytes of `GeneralInfo` are already in place.
    fn other_register(&mut self, _id: RegisterId, _bytes: &mut [u8]) -> Result<(), Status> {
        Err(Status::UNKNOWN_REGISTER)
    }
}

/// Answers the Gets of ClassPortInfo, GeneralInfo and registers. It writes no register, and claims nothing else.
pub fn answer(
    device: &mut (impl VendorAgent + ?Sized),
    request: &mut CustomRequest<'_>,
) -> CustomAnswer {
    let (header, key) = (*request.header(), device.vs_key());
    let is_get = header.method() == Method::GET;
    if header.class().is_subnet() {
        let is_it = (header.attribute_id(), header.modifier())
            == (SmpCapabilities::ID, SmpCapabilities::MODIFIER);
        let info = device.smp_capabilities().filter(|_| is_it && is_get);
        return info.map_or(CustomAnswer::Unclaimed, |info| request.reply_with(&info));
    }
    if header.class() != Class::MELLANOX {
        return CustomAnswer::Unclaimed;
    }
    if key != Key::NONE && key != request.mad().vs_key() {
        return CustomAnswer::Silent;
    }
    let arrival = request.arrival().port;
    let data = request.bytes().get_mut(size_of::<Key>()..).unwrap_or_default();
    let result = match header.attribute_id() {
        GeneralInfo::ID | AccessHeader::ID
            if header.class_version() != Class::MELLANOX.version() =>
        {
            Err(Status::BAD_VERSION)
        }
        GeneralInfo::ID | AccessHeader::ID if !is_get => Err(Status::UNSUPPORTED_ATTRIBUTE),
        ClassPortInfo::ID if is_get => {
            let mut info = ClassPortInfo::default();
            info.set_base_version(Header::BASE_VERSION);
            info.set_class_version(Class::MELLANOX.version());
            data.fill(0);
            info.write_to_prefix(data).or(Err(Status::BAD_VALUE))
        }
        GeneralInfo::ID => {
            data.fill(0);
            device.general_info().write_to_prefix(data).or(Err(Status::BAD_VALUE))
        }
        AccessHeader::ID => registers::read(device, arrival, header.modifier(), data),
        _ => return CustomAnswer::Unclaimed,
    };
    CustomAnswer::Reply(result.err().unwrap_or(Status::OK))
}
