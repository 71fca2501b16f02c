//! PCI functions, and how they hang together.

mod address;
mod dump;
mod sysfs;
mod uplink;
mod verbose;

use std::collections::BTreeMap;

pub use address::Address;
use madcap_core::pci::{Aer, Error, Express, Function, Header};
use madcap_core::policy::Skip;
use madcap_core::policy::pcie::End;
use madcap_model::Reason;
pub use uplink::{AtomicOps, Bus, Hop, Uplink};

use super::{HostGap, HostReading};
use crate::reading::failed;

pub struct Device {
    pub address: Address,
    /// What a dump calls it.
    pub name: Option<String>,
    pub function: HostReading<Function>,
    /// Why no more than the header may be readable.
    short_because: HostGap,
    /// What sysfs tells any user.
    link_files: Option<End>,
    parent: Option<Address>,
    pub physical: Option<Address>,
    /// Whether its registers were put together from `lspci -vvv`, which leaves out flit mode.
    pub is_from_text: bool,
    /// An old `lspci` leaves those out too.
    pub shows_atomics: bool,
}

/// The functions of one host, or as many as a question needs.
#[derive(Default)]
pub struct Tree {
    devices: BTreeMap<Address, Device>,
    /// A raw file does not say which function it came from.
    pub lacks_addresses: bool,
    /// Whether the host has adapters that were not read, and so are not here.
    pub is_partial: bool,
}

impl Device {
    pub fn new(address: Address, space: &[u8], short_because: HostGap) -> Self {
        let function = Function::read(space).map_err(|error| match (error, &short_because) {
            (Error::OutOfReach(_), HostGap::Failed(_)) => short_because.clone(),
            _ => failed(error),
        });
        Self {
            address,
            name: None,
            function,
            short_because,
            link_files: None,
            parent: None,
            physical: None,
            is_from_text: false,
            shows_atomics: true,
        }
    }

    pub fn header(&self) -> Option<Header> {
        self.function.as_ref().ok().map(|function| function.header)
    }

    pub fn class(&self) -> Option<u16> {
        self.header()
            .map(|it| it.class)
            .filter(|&it| !self.is_from_text || it != verbose::NOT_GIVEN)
    }

    /// What is wrong with its configuration space, as opposed to merely hidden.
    pub fn failure(&self) -> Option<HostGap> {
        let unread = self.function.as_ref().map_or_else(
            |unread| Some(unread.clone()),
            |function| function.stopped_by.map(|error| self.explain(error)),
        );
        unread.filter(|unread| matches!(unread, HostGap::Failed(_)))
    }

    fn explain(&self, error: Error) -> HostGap {
        match error {
            Error::OutOfReach(_) if matches!(self.short_because, HostGap::Failed(_)) => {
                self.short_because.clone()
            }
            Error::OutOfReach(0x100) => HostGap::Skipped(Reason::NoExtendedSpace),
            Error::OutOfReach(..0x100) => self.short_because.clone(),
            error => failed(error),
        }
    }

    /// `None` if it is known to have no such capability.
    pub fn express(&self) -> HostReading<Option<Express>> {
        match self.function.clone()? {
            Function { express: None, pcix: None, stopped_by: Some(error), .. } => {
                Err(self.explain(error))
            }
            function => Ok(function.express),
        }
    }

    pub fn aer(&self) -> HostReading<Aer> {
        let function = self.function.clone()?;
        function.aer.ok_or_else(|| {
            function
                .stopped_by
                .map_or(HostGap::Skipped(Reason::Policy(Skip::NotAdvertised)), |error| {
                    self.explain(error)
                })
        })
    }

    /// Whether its link is known only from the files that any user may read.
    pub fn rests_on_link_files(&self) -> bool {
        self.express().is_err() && self.end().is_some()
    }

    fn end(&self) -> Option<End> {
        let mut end = match self.express() {
            Ok(express) => End::of(&express?)?,
            // The kernel makes those files from the same all-ones registers.
            Err(HostGap::Failed(_)) if self.function.is_err() => return None,
            Err(_) => self.link_files?,
        };
        end.saves_power |= self.function.as_ref().is_ok_and(|function| function.is_asleep);
        Some(end)
    }
}

impl Tree {
    pub fn add(&mut self, device: Device) {
        self.devices.insert(device.address, device);
    }

    pub fn get(&self, address: Address) -> Option<&Device> {
        self.devices.get(&address)
    }

    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        self.devices.values()
    }

    fn parent(&self, device: &Device) -> Option<&Device> {
        let leads_there = |bridge: &&Device| {
            bridge.address.domain == device.address.domain
                && bridge.address.bus() < device.address.bus()
                && bridge.header().and_then(|header| header.secondary_bus)
                    == Some(device.address.bus())
        };
        device
            .parent
            .and_then(|parent| self.get(parent))
            .or_else(|| self.devices().find(leads_there))
    }

    /// The bridges from a function's parent up. The limit only guards against a garbled copy.
    fn ancestors<'a>(&'a self, device: &'a Device) -> impl Iterator<Item = &'a Device> {
        std::iter::successors(self.parent(device), |bridge| self.parent(bridge)).take(256)
    }

    /// The parent of a virtual function.
    fn physical(&self, device: &Device) -> Option<&Device> {
        let owns = |parent: &&Device| {
            let functions =
                parent.function.as_ref().ok().and_then(|function| function.virtual_functions);
            let distance = device.address.routing_id.checked_sub(parent.address.routing_id);
            parent.address.domain == device.address.domain
                && functions.zip(distance).is_some_and(|(all, at)| all.has(at))
        };
        device.physical.and_then(|parent| self.get(parent)).or_else(|| self.devices().find(owns))
    }
}
