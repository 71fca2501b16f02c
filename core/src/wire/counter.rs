//! The counters that a port can have, apart from the attributes that carry them.

use core::fmt;
use core::ops::{BitAnd, BitOr};

macro_rules! counters {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// One of a port's counters.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum Counter {
            $($(#[$doc])* $variant,)*
        }

        impl Counter {
            /// Every counter. `counter as usize` is its index here.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in the specification: InfiniBand's, where both fabrics have the counter.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

counters! {
    /// Minor errors on a lane.
    SymbolErrors = "SymbolErrorCounter",
    /// Times that the link retrained and stayed up.
    LinkRecoveries = "LinkErrorRecoveryCounter",
    /// Times that retraining failed and the link went down.
    LinkDowned = "LinkDownedCounter",
    /// Packets that arrived damaged.
    RcvErrors = "PortRcvErrors",
    /// Packets that an earlier hop had marked as damaged.
    RcvRemoteErrors = "PortRcvRemotePhysicalErrors",
    /// Packets that the switch could not forward.
    RcvRelayErrors = "PortRcvSwitchRelayErrors",
    /// Packets dropped because the port was down or congested.
    XmitDiscards = "PortXmitDiscards",
    /// Outgoing packets stopped by a partition or raw filter.
    XmitConstraintErrors = "PortXmitConstraintErrors",
    /// Incoming packets stopped by a partition or raw filter.
    RcvConstraintErrors = "PortRcvConstraintErrors",
    /// Times that physical errors passed their threshold.
    IntegrityErrors = "LocalLinkIntegrityErrors",
    /// Times that receive buffers overran repeatedly.
    BufferOverruns = "ExcessiveBufferOverrunErrors",
    /// SMPs dropped for lack of a buffer.
    Vl15Dropped = "VL15Dropped",
    /// Other MADs dropped for lack of a buffer.
    Qp1Dropped = "QP1Dropped",
    /// Ticks in which the port had data but could not send it.
    XmitWait = "PortXmitWait",
    /// Data sent, in units of [`DATA_UNIT`](Self::DATA_UNIT).
    XmitData = "PortXmitData",
    /// Data received, in units of [`DATA_UNIT`](Self::DATA_UNIT).
    RcvData = "PortRcvData",
    /// Packets sent.
    XmitPackets = "PortXmitPkts",
    /// Packets received.
    RcvPackets = "PortRcvPkts",
    /// Unicast packets sent.
    UnicastXmitPackets = "PortUnicastXmitPkts",
    /// Unicast packets received.
    UnicastRcvPackets = "PortUnicastRcvPkts",
    /// Multicast packets sent.
    MulticastXmitPackets = "PortMulticastXmitPkts",
    /// Multicast packets received.
    MulticastRcvPackets = "PortMulticastRcvPkts",
    /// Omni-Path: packets or credits that contradict the fabric manager's settings.
    FmConfigErrors = "FMConfigErrors",
    /// Omni-Path: internal errors of the device that it could not correct.
    UncorrectableErrors = "UncorrectableErrors",
    /// Omni-Path: packets that a switch dropped because the port was congested.
    CongestionDiscards = "SwPortCongestion",
    /// Omni-Path: packets that arrived with a forward congestion mark.
    RcvFecn = "PortRcvFECN",
    /// Omni-Path: packets that arrived with a backward congestion mark.
    RcvBecn = "PortRcvBECN",
    /// Omni-Path: flit times that the port spent congested.
    XmitTimeCongested = "PortXmitTimeCong",
    /// Omni-Path: flit times in which a packet waited for a slower one to end.
    XmitWastedBandwidth = "PortXmitWastedBW",
    /// Omni-Path: flit times in which a packet had begun, and the rest had not come.
    XmitWaitData = "PortXmitWaitData",
    /// Omni-Path: idle flits inside packets that arrived.
    RcvBubble = "PortRcvBubble",
    /// Omni-Path: packets that the port marked as congested.
    MarkFecn = "PortMarkFECN",
}

impl Counter {
    /// The bytes in one unit of an InfiniBand data counter, whatever the link's width.
    pub const DATA_UNIT: u64 = 4;

    /// InfiniBand's counters, which come first. An array of its own keeps the others out of flash.
    pub const INFINIBAND: &'static [Self] = &Self::INFINIBAND_ARRAY;
    const INFINIBAND_ARRAY: [Self; 22] = match Self::ALL.first_chunk() {
        Some(counters) => *counters,
        None => [Self::SymbolErrors; 22],
    };

    /// The counter with this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|counter| counter.name().eq_ignore_ascii_case(name))
    }

    /// Whether this counts something that went wrong, and not traffic or waiting.
    pub fn is_error(self) -> bool {
        self <= Self::Qp1Dropped || matches!(self, Self::FmConfigErrors | Self::UncorrectableErrors)
    }
}

impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A set of [`Counter`]s.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct CounterSet(u64);

impl CounterSet {
    /// No counter.
    pub const EMPTY: Self = Self(0);
    /// Every counter.
    pub const ALL: Self = Self::of(Counter::ALL);

    /// The set of `counters`.
    pub const fn of(mut counters: &[Counter]) -> Self {
        let mut bits = 0;
        while let [counter, rest @ ..] = counters {
            bits |= 1 << *counter as u8;
            counters = rest;
        }
        Self(bits)
    }

    /// Whether `counter` is in the set.
    #[inline]
    pub const fn contains(self, counter: Counter) -> bool {
        self.0 >> counter as u8 & 1 != 0
    }

    /// Whether the set has no counter.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The counters of this set that are not in `other`.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The counters, in the order of [`Counter::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Counter> {
        Counter::ALL.iter().copied().filter(move |&counter| self.contains(counter))
    }
}

impl BitOr for CounterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for CounterSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl FromIterator<Counter> for CounterSet {
    fn from_iter<I: IntoIterator<Item = Counter>>(counters: I) -> Self {
        counters.into_iter().fold(Self::EMPTY, |set, counter| set | Self::of(&[counter]))
    }
}

impl fmt::Debug for CounterSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
