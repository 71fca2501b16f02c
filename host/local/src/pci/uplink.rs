//! The way from a function to the root, and the verdict on each link of it.

use std::iter;

use madcap_core::pci::{AtomicSizes, BusMode, Express, LinkSpeed, Pcix, PortType};
use madcap_core::policy::atomics::{self, Obstacle, Path};
use madcap_core::policy::pcie::{self, End, Verdict};

use super::{Device, Tree};
use crate::{HostGap, HostReading};

/// One link, as `device` sees it.
pub struct Hop<'a> {
    pub device: &'a Device,
    pub end: End,
    pub other: Option<(&'a Device, End)>,
    pub faces_down: bool,
    pub verdict: Verdict,
    /// An empty slot may still show a speed and a width.
    pub is_down: bool,
}

pub enum Bus {
    Express,
    /// The running clock is known only from a parent bridge that shows it.
    Pcix {
        is_64_bit: bool,
        max_mhz: u16,
        running: Option<BusMode>,
    },
    Conventional {
        max_mhz: u16,
    },
}

pub enum AtomicOps<'a> {
    Open(AtomicSizes),
    Blocked(&'a Device, Obstacle),
    Unknown,
}

pub struct Uplink<'a> {
    pub device: &'a Device,
    /// The parent by which a virtual function is judged. All that follows is about that one.
    pub physical: Option<&'a Device>,
    pub bus: HostReading<Bus>,
    pub express: HostReading<Option<Express>>,
    /// Its own link. That of a root port or downstream port leads away from the root.
    pub link: Option<Hop<'a>>,
    /// The links between it and the root, nearest first.
    pub path: Vec<Hop<'a>>,
    pub bridges: Vec<&'a Device>,
    pub reaches_root: bool,
    /// Only for an endpoint.
    pub atomic_ops: Option<HostReading<AtomicOps<'a>>>,
}

impl Tree {
    pub fn uplink<'a>(&'a self, device: &'a Device) -> Uplink<'a> {
        let physical = self.physical(device);
        let judged = physical.unwrap_or(device);
        let bridges: Vec<_> = self.ancestors(judged).collect();
        let upward =
            iter::once(judged).chain(bridges.iter().copied()).filter(|it| !self.faces_down(it));
        let express = judged.express();
        let is_endpoint = match &express {
            Ok(express) => express.is_some_and(|it| {
                [PortType::ENDPOINT, PortType::LEGACY_ENDPOINT].contains(&it.flags.port_type())
            }),
            Err(_) => judged.header().is_some_and(|header| header.layout == 0),
        };
        let top = bridges.last().copied().unwrap_or(judged);
        Uplink {
            device,
            physical,
            bus: self.bus(judged),
            link: self.hop(judged),
            path: upward.filter_map(|it| self.hop(it)).collect(),
            reaches_root: match top.express() {
                Ok(express) => {
                    express.is_some_and(|it| it.flags.port_type() == PortType::ROOT_PORT)
                }
                Err(_) => top.end().is_some() && self.faces_down(top),
            },
            atomic_ops: is_endpoint.then(|| match judged.shows_atomics {
                true => express.clone().and_then(|_| atomic_ops(&bridges)),
                false => Err(HostGap::Skipped(madcap_model::Reason::NotInFile)),
            }),
            express,
            bridges,
        }
    }

    /// Without root the port's type is hidden, but bridges face down and up by turns.
    fn faces_down(&self, device: &Device) -> bool {
        match device.express() {
            Ok(express) => express.is_some_and(|it| it.flags.port_type().faces_down()),
            Err(_) => {
                let has_child = || self.devices().any(|child| child.parent == Some(device.address));
                device.header().map_or_else(has_child, |it| it.layout == 1)
                    && self.ancestors(device).count().is_multiple_of(2)
            }
        }
    }

    fn hop<'a>(&'a self, device: &'a Device) -> Option<Hop<'a>> {
        let (end, faces_down) = (device.end()?, self.faces_down(device));
        let other = if faces_down {
            self.devices().find(|child| {
                self.parent(child).is_some_and(|parent| parent.address == device.address)
            })
        } else {
            self.parent(device)
        };
        let other = other.and_then(|other| Some((other, other.end()?)));
        let is_inactive =
            |it: Express| it.link_capabilities.reports_active() && !it.link_status.is_active();
        let is_down = end.running.width == 0
            || (faces_down
                && other.is_none()
                && device.express().ok().flatten().is_some_and(is_inactive));
        let verdict = if is_down {
            Verdict::Unknown
        } else {
            pcie::judge(&end, other.as_ref().map(|other| &other.1))
        };
        Some(Hop { device, end, other, faces_down, verdict, is_down })
    }

    fn bus(&self, device: &Device) -> HostReading<Bus> {
        if device.end().is_some() || device.express()?.is_some() {
            return Ok(Bus::Express);
        }
        let function = device.function.clone()?;
        let Some(status) = function.pcix.map(Pcix::status) else {
            return Ok(Bus::Conventional {
                max_mhz: if function.header.is_66_mhz_capable { 66 } else { 33 },
            });
        };
        let running =
            match self.parent(device).and_then(|bridge| bridge.function.as_ref().ok()?.pcix) {
                Some(Pcix::Bridge(secondary, _)) => Some(secondary.mode()),
                _ => None,
            };
        Ok(Bus::Pcix { is_64_bit: status.is_64_bit(), max_mhz: status.max_mhz(), running })
    }
}

fn atomic_ops<'a>(bridges: &[&'a Device]) -> HostReading<AtomicOps<'a>> {
    match atomics::path_to_root(bridges.iter().map_while(|bridge| bridge.express().ok())) {
        Path::Open(sizes) => Ok(AtomicOps::Open(sizes)),
        Path::Blocked { bridge, by } => Ok(AtomicOps::Blocked(bridges[bridge], by)),
        _ => bridges
            .iter()
            .try_for_each(|bridge| bridge.express().map(drop))
            .map(|()| AtomicOps::Unknown),
    }
}

impl Hop<'_> {
    /// The speed to which software has held a link that is slower than it could be.
    pub fn held_at(&self) -> Option<LinkSpeed> {
        let Verdict::Degraded { expected, .. } = self.verdict else { return None };
        let port = if self.faces_down { self.device } else { self.other?.0 };
        let target = port.express().ok()??.second?.link_control.target_speed();
        // A target speed does not explain lost lanes.
        let running = self.end.running;
        (target == running.speed && target < expected.speed && running.width >= expected.width)
            .then_some(target)
    }
}

impl<'a> Uplink<'a> {
    /// The link of the path that carries least.
    pub fn narrowest(&self) -> Option<&Hop<'a>> {
        self.path
            .iter()
            .filter(|hop| hop.end.running.is_known())
            .min_by_key(|hop| hop.end.running.usable_mbps())
    }

    /// The most that the path can carry, in Mb/s, and whether the whole path is known.
    pub fn capacity(&self) -> Option<(u32, bool)> {
        if let Ok(Bus::Pcix { is_64_bit, running, .. }) = &self.bus {
            // The slot may have fewer lines than the card, so this too is only a limit.
            return Some((
                running.as_ref()?.megatransfers()? * if *is_64_bit { 64 } else { 32 },
                false,
            ));
        }
        let is_whole = self.reaches_root
            && self.path.iter().all(|hop| hop.end.running.is_known())
            && self.bridges.iter().all(|bridge| bridge.end().is_some());
        Some((self.narrowest()?.end.running.usable_mbps()?, is_whole))
    }

    /// The failures of the function, and of all that it was judged by.
    pub fn failures(&self) -> impl Iterator<Item = (&'a Device, HostGap)> {
        let devices =
            iter::once(self.device).chain(self.physical).chain(self.bridges.iter().copied());
        devices.filter_map(|device| Some((device, device.failure()?)))
    }
}
