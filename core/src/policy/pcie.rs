//! Whether a PCI Express link runs as well as its two ends allow.

use core::fmt;

use crate::pci::{Express, LinkSpeed};

/// A speed and a width. It is written `16 GT/s x8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Link {
    /// The speed of each lane.
    pub speed: LinkSpeed,
    /// The number of lanes.
    pub width: u8,
}

impl Link {
    /// Whether both are defined. A link that is down or virtual may show 0 for either.
    pub const fn is_known(self) -> bool {
        self.speed.megatransfers().is_some() && matches!(self.width, 1 | 2 | 4 | 8 | 12 | 16 | 32)
    }

    /// What is left after line coding, in Mb/s each way. Packets and flits cost more on top.
    pub fn usable_mbps(self) -> Option<u32> {
        let (data, line) = match self.speed {
            LinkSpeed::GT_2_5 | LinkSpeed::GT_5 => (8, 10),
            LinkSpeed::GT_64 => (1, 1),
            _ => (128, 130),
        };
        let raw = self
            .speed
            .megatransfers()
            .filter(|_| self.is_known())?
            .checked_mul(self.width.into())?;
        raw.checked_mul(data)?.checked_div(line)
    }

    fn reaches(self, other: Self) -> bool {
        self.speed >= other.speed && self.width >= other.width
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x{}", self.speed, self.width)
    }
}

/// What one end tells of its link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct End {
    /// How the link runs.
    pub running: Link,
    /// The best that this end can do.
    pub capable: Link,
    /// Whether there is a sign of saving power, such as a function that is not in D0.
    pub saves_power: bool,
    /// One bit for each speed from 2.5 GT/s up.
    speeds: u8,
}

impl End {
    /// An end that is taken to have every speed up to its best.
    pub const fn new(running: Link, capable: Link) -> Self {
        Self { running, capable, saves_power: false, speeds: u8::MAX }
    }

    /// The end that these registers describe. `None` for a function without a link.
    pub fn of(express: &Express) -> Option<Self> {
        let (status, best) = (express.link_status, express.link_capabilities);
        let listed =
            express.second.map(|it| it.link_capabilities.speeds()).filter(|&speeds| speeds != 0);
        express.flags.port_type().has_link().then_some(Self {
            running: Link { speed: status.speed(), width: status.width() },
            capable: Link { speed: best.max_speed(), width: best.max_width() },
            saves_power: status.changed_autonomously(),
            speeds: listed.unwrap_or(u8::MAX),
        })
    }

    /// The list may name more than the maximum, which wins.
    fn has(&self, speed: LinkSpeed) -> bool {
        let is_listed = self.speeds.wrapping_shr(speed.0.wrapping_sub(1).into()) & 1 != 0;
        speed == self.capable.speed || (speed < self.capable.speed && is_listed)
    }
}

/// How a link runs, as one of its ends sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Verdict {
    /// At the best that this end can do.
    Full,
    /// Below that, but at the best that the other end allows. This is no fault.
    Limited,
    /// Below what both ends can do.
    Degraded {
        /// What they can do.
        expected: Link,
        /// Whether saving power could explain it. Only a look under load can tell.
        may_be_idle: bool,
    },
    /// A code is not defined, or the link is below this end's best and the other end is not known.
    Unknown,
}

/// Judges the link of `own`.
pub fn judge(own: &End, other: Option<&End>) -> Verdict {
    if !own.running.is_known() || !own.capable.is_known() {
        return Verdict::Unknown;
    }
    if own.running.reaches(own.capable) {
        return Verdict::Full;
    }
    let Some(other) = other.filter(|other| other.capable.is_known()) else {
        return Verdict::Unknown;
    };
    let speed =
        (1..=own.capable.speed.0).map(LinkSpeed).rfind(|&speed| own.has(speed) && other.has(speed));
    let expected = Link {
        speed: speed.unwrap_or(LinkSpeed::GT_2_5),
        width: own.capable.width.min(other.capable.width),
    };
    if own.running.reaches(expected) {
        return Verdict::Limited;
    }
    // Drivers slow an idle link without leaving a sign. Lanes are seldom given up that way.
    let may_be_idle = own.running.width >= expected.width || own.saves_power || other.saves_power;
    Verdict::Degraded { expected, may_be_idle }
}

/// Judges the link of an adapter that tells of it over the fabric. It may know its slot's best speed,
/// but never the slot's width. So a link on too few lanes counts as degraded, even in a narrow slot.
pub fn judge_reported(own: &End, slot_speed: Option<LinkSpeed>) -> Verdict {
    let is_narrow = own.running.width < own.capable.width;
    let speed = slot_speed.or(is_narrow.then_some(own.running.speed));
    let slot = speed.map(|speed| End::new(own.running, Link { speed, ..own.capable }));
    judge(own, slot.as_ref())
}
