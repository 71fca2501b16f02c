//! Addresses and keys.

use core::fmt;
use core::net::Ipv6Addr;
use core::ops::RangeInclusive;

use super::FieldKind;
use super::field::{FieldType, Span};

scalar! {
    /// A local identifier: the address that a subnet manager gives to a port.
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    pub struct Lid(u16) as Number;
}

impl Lid {
    /// The highest unicast LID.
    pub const LAST_UNICAST: Self = Self(0xBFFF);
    /// The lowest multicast LID.
    pub const FIRST_MULTICAST: Self = Self(0xC000);
    /// The highest multicast LID.
    pub const LAST_MULTICAST: Self = Self(0xFFFE);
    /// The LID that any port accepts, used by directed routes.
    pub const PERMISSIVE: Self = Self(0xFFFF);
    /// Every LID, for a plan that no caller narrows.
    pub const ALL: RangeInclusive<Self> = Self(0)..=Self::PERMISSIVE;

    /// Whether a port can have this LID. LID 0 is what a port shows before it is given one.
    pub const fn is_unicast(self) -> bool {
        self.0 != 0 && self.0 <= Self::LAST_UNICAST.0
    }

    /// Whether this LID names a multicast group.
    pub const fn is_multicast(self) -> bool {
        self.0 >= Self::FIRST_MULTICAST.0 && self.0 <= Self::LAST_MULTICAST.0
    }

    /// Whether a port with this base LID and LID mask control `lmc` answers to `other`.
    pub fn covers(self, lmc: u8, other: Self) -> bool {
        self.is_unicast() && (self.0 ^ other.0) >> (lmc & 7) == 0
    }
}

impl fmt::Display for Lid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_multicast() { write!(f, "{:#06x}", self.0) } else { self.0.fmt(f) }
    }
}

scalar! {
    /// A globally unique identifier of a node, a port or a system.
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    pub struct Guid(u64) as Text;
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#018x}", self.0)
    }
}

scalar! {
    /// A port of a node. Cabled ports count from 1.
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    pub struct PortNumber(u8) as Number;
}

impl PortNumber {
    /// Port 0 of a switch, where its management processor sits.
    pub const MANAGEMENT: Self = Self(0);
    /// In a forwarding table, no route.
    pub const NO_ROUTE: Self = Self(0xFF);
    /// In a counter request, the sum over all ports.
    pub const ALL: Self = Self(0xFF);
}

impl fmt::Display for PortNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

scalar! {
    /// A partition key. Its top bit marks full membership. It names a partition, and is no secret.
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    pub struct PKey(u16) as Code;
}

impl PKey {
    /// Full membership of the default partition, which management traffic uses.
    pub const DEFAULT_FULL: Self = Self(0xFFFF);
    /// Limited membership of the default partition.
    pub const DEFAULT_LIMITED: Self = Self(0x7FFF);

    /// The number of its partition, which is the key without its top bit.
    pub const fn partition(self) -> u16 {
        self.0 & 0x7FFF
    }

    /// Whether it is that of a full member.
    pub const fn is_full(self) -> bool {
        self.0 & 0x8000 != 0
    }

    /// False for an empty slot of a table.
    pub const fn is_valid(self) -> bool {
        self.partition() != 0
    }

    /// Whether ports with these two keys can talk. Two limited members cannot.
    pub const fn talks_to(self, other: Self) -> bool {
        self.is_valid()
            && self.partition() == other.partition()
            && (self.is_full() || other.is_full())
    }
}

impl fmt::Display for PKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#06x}", self.0)
    }
}

scalar! {
    /// A management key. It is a secret, so every way of printing it says `hidden`.
    pub struct Key(u64) as Key;
}

impl Key {
    /// No key. A port that holds this accepts every request.
    pub const NONE: Self = Self(0);
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("hidden")
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Key {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "hidden");
    }
}

/// A global identifier: a subnet prefix and a port GUID, written like an IPv6 address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Gid(pub [u8; 16]);

impl fmt::Display for Gid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ipv6Addr::from(self.0).fmt(f)
    }
}

impl FieldType for Gid {
    const KIND: FieldKind = FieldKind::Text;
    const BITS: usize = 128;

    fn read(bytes: &[u8], span: Span) -> Self {
        Self(FieldType::read(bytes, span))
    }

    fn write(self, bytes: &mut [u8], span: Span) {
        self.0.write(bytes, span);
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
