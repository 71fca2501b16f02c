//! A set of a switch's ports, as the congestion attributes carry it.

use core::fmt;

use super::field::{FieldType, Span};
use super::{FieldKind, PortNumber};

/// One 256-bit integer, so port 0 is the lowest bit of the last byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct PortSet([u8; 32]);

impl PortSet {
    /// Whether `port` is in the set.
    pub fn contains(&self, port: PortNumber) -> bool {
        let (byte, bit) = place(port);
        self.0.get(byte).is_some_and(|byte| byte & bit != 0)
    }

    /// Adds `port`.
    pub fn insert(&mut self, port: PortNumber) {
        let (byte, bit) = place(port);
        self.0.get_mut(byte).into_iter().for_each(|byte| *byte |= bit);
    }

    /// The ports, in order.
    pub fn iter(&self) -> impl Iterator<Item = PortNumber> {
        (0..=u8::MAX).map(PortNumber).filter(|&port| self.contains(port))
    }
}

fn place(port: PortNumber) -> (usize, u8) {
    (usize::from(!port.0 / 8), 1 << (port.0 % 8))
}

impl FromIterator<PortNumber> for PortSet {
    fn from_iter<I: IntoIterator<Item = PortNumber>>(ports: I) -> Self {
        let mut set = Self::default();
        ports.into_iter().for_each(|port| set.insert(port));
        set
    }
}

impl FieldType for PortSet {
    const KIND: FieldKind = FieldKind::Text;
    const BITS: usize = 256;

    fn read(bytes: &[u8], span: Span) -> Self {
        Self(FieldType::read(bytes, span))
    }

    fn write(self, bytes: &mut [u8], span: Span) {
        self.0.write(bytes, span);
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.show(f)
    }
}
