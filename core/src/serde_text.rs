//! Values that the `serde` feature writes as text, and reads back from it.

use core::fmt;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::policy::Rate;
use crate::policy::congestion::BlockSize;
use crate::wire::omni_path::LinkQuality;
use crate::wire::{Counter, DirectedRoute, Guid, Layout, PortNumber};

/// Reads a string with `parse`, which gives `None` if it is not `what`.
struct Text<T> {
    what: [&'static str; 2],
    parse: fn(&str) -> Option<T>,
}

impl<T> Visitor<'_> for Text<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.what.iter().try_for_each(|part| f.write_str(part))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        let [what, more] = self.what;
        (self.parse)(text).ok_or_else(|| E::custom(format_args!("{text:?} is not {what}{more}")))
    }
}

macro_rules! as_text {
    ($($ty:ty, $what:literal, $parse:expr;)*) => {$(
        impl Serialize for $ty {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $ty {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(Text { what: [$what, ""], parse: $parse })
            }
        }
    )*};
}

as_text! {
    Guid, "a GUID", |text| u64::from_str_radix(text.strip_prefix("0x")?, 16).ok().map(Guid);
    Rate, "a rate", |text| text.parse().ok();
    DirectedRoute, "a directed route", |text| text.parse().ok();
    Counter, "a counter", Counter::from_name;
    LinkQuality, "a link quality", |text| {
        let unnamed = || text.strip_prefix("unknown(")?.strip_suffix(')')?.parse().ok();
        LinkQuality::from_name(text).or_else(|| unnamed().map(LinkQuality))
    };
}

impl Serialize for PortNumber {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for PortNumber {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        u8::deserialize(deserializer).map(Self)
    }
}

impl Serialize for BlockSize {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.ports().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for BlockSize {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let ports = u8::deserialize(deserializer)?;
        Self::from_ports(ports)
            .ok_or_else(|| Error::custom(format_args!("{ports} is not 32 or 48")))
    }
}

/// Writes a structure as hexadecimal, with its keys at zero. `digits` has two places for each byte.
pub fn serialize_layout<A: Layout, S: Serializer>(
    layout: &A,
    digits: &mut [u8],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    use serde::ser::Error;
    hex::encode_to_slice(layout.without_keys().as_bytes(), digits).map_err(Error::custom)?;
    serializer.serialize_str(str::from_utf8(digits).map_err(Error::custom)?)
}

/// The other way round.
pub fn deserialize_layout<'de, A: Layout, D: Deserializer<'de>>(from: D) -> Result<A, D::Error> {
    let parse = |text: &str| {
        let mut layout = A::new_zeroed();
        hex::decode_to_slice(text, layout.as_mut_bytes()).ok().map(|()| layout)
    };
    from.deserialize_str(Text { what: ["the bytes of a ", A::NAME], parse })
}
