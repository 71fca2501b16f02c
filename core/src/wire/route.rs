//! Directed routes, and their usual written form.

use core::fmt;
use core::str::FromStr;

use super::PortNumber;

/// The ports to leave by, hop after hop, starting at the local node. It is written `0,1,5`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct DirectedRoute {
    hop_count: u8,
    /// Zero past `hop_count`, so that equal routes have equal bytes.
    ports: [u8; DirectedRoute::MAX_HOPS as usize],
}

impl DirectedRoute {
    /// The most hops that an SMP can hold.
    pub const MAX_HOPS: u8 = 63;
    /// The route to the local node.
    pub const LOCAL: Self = Self { hop_count: 0, ports: [0; Self::MAX_HOPS as usize] };

    pub(super) fn from_path(path: &[u8; 64], hop_count: u8) -> Option<Self> {
        let mut ports = path.get(1..=usize::from(hop_count))?.iter();
        ports.try_fold(Self::LOCAL, |route, &port| route.then(PortNumber(port)))
    }

    pub(super) fn initial_path(&self) -> [u8; 64] {
        let mut path = [0; 64];
        let [_, ports @ ..] = &mut path;
        *ports = self.ports;
        path
    }

    /// The number of links that the route crosses.
    pub const fn hop_count(&self) -> u8 {
        self.hop_count
    }

    /// The port to leave by at each hop.
    pub fn ports(&self) -> impl Iterator<Item = PortNumber> {
        self.ports.iter().take(self.hop_count.into()).map(|&port| PortNumber(port))
    }

    /// This route, then out of `port`. `None` if that is too many hops.
    #[inline]
    pub fn then(mut self, port: PortNumber) -> Option<Self> {
        *self.ports.get_mut(usize::from(self.hop_count))? = port.0;
        self.hop_count = self.hop_count.saturating_add(1);
        Some(self)
    }

    /// The route to the node before the last, and the port that leads on from it.
    pub fn split_last(mut self) -> Option<(Self, PortNumber)> {
        self.hop_count = self.hop_count.checked_sub(1)?;
        let port = core::mem::take(self.ports.get_mut(usize::from(self.hop_count))?);
        Some((self, PortNumber(port)))
    }
}

impl fmt::Display for DirectedRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("0")?;
        self.ports().try_for_each(|port| write!(f, ",{port}"))
    }
}

impl fmt::Debug for DirectedRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why a text is not a [`DirectedRoute`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ParseRouteError {
    /// The first number is not 0.
    NotFromLocalNode,
    /// A hop is not a number from 1 to 254.
    BadPort,
    /// There are more than [`DirectedRoute::MAX_HOPS`] hops.
    TooLong,
}

impl fmt::Display for ParseRouteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotFromLocalNode => "a directed route starts with 0, as in 0,1,5",
            Self::BadPort => "each hop of a directed route is a port from 1 to 254",
            Self::TooLong => "a directed route has at most 63 hops",
        })
    }
}

impl core::error::Error for ParseRouteError {}

impl FromStr for DirectedRoute {
    type Err = ParseRouteError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut hops = text.split(',').map(|hop| hop.trim().parse::<u8>());
        if hops.next() != Some(Ok(0)) {
            return Err(ParseRouteError::NotFromLocalNode);
        }
        hops.try_fold(Self::LOCAL, |route, hop| match hop {
            Ok(port @ 1..=254) => route.then(PortNumber(port)).ok_or(ParseRouteError::TooLong),
            _ => Err(ParseRouteError::BadPort),
        })
    }
}
