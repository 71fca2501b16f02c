//! Scenario values that are written as text.

use std::fmt;
use std::time::Duration;

use madcap_core::policy::congestion::BlockSize;
use madcap_core::policy::{Rate, Width};
use madcap_core::wire::omni_path::{self, LinkQuality, Mtu};
use madcap_core::wire::{
    AttributeId, CapabilityMask, CapabilityMask2, Class, CongestionMask, Counter, PerformanceMask,
    PerformanceMask2, PortNumber, PortState, SmState, VirtualLanes,
};
use madcap_names::PortName;
use serde::de::{Deserialize, Deserializer, Error, Visitor};

/// A value that the file gives by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Named<T>(pub T);

pub trait FromName: Sized {
    /// Completes "expected …".
    const EXPECTED: &str;

    fn from_name(name: &str) -> Option<Self>;
}

impl<'de, T: FromName> Deserialize<'de> for Named<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = deserializer.deserialize_any(Scalar)?;
        let value = T::from_name(name.trim());
        value.map(Self).ok_or_else(|| Error::custom(format!("{name:?} is not {}", T::EXPECTED)))
    }
}

impl FromName for PortName {
    const EXPECTED: &str = "a port number, or a front-panel label such as 22/2";

    fn from_name(name: &str) -> Option<Self> {
        // A fault may be about the counters of port 255, which stands for all.
        name.parse().ok().or_else(|| name.parse().ok().map(|it| Self::Number(PortNumber(it))))
    }
}

/// A 64-bit number, which may be quoted since TOML's own stop at 2^63. It can be a key, so
/// neither errors nor `Debug` repeat it.
#[derive(Clone, Copy)]
pub struct BigNumber(pub u64);

impl<'de> Deserialize<'de> for BigNumber {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = deserializer.deserialize_any(Scalar).unwrap_or_default();
        let text = text.trim().to_ascii_lowercase();
        let number = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => text.parse(),
        };
        number
            .map(Self)
            .map_err(|_| Error::custom("expected a number from 0 to 0xffffffffffffffff"))
    }
}

/// Takes a string or an integer as text.
struct Scalar;

impl Visitor<'_> for Scalar {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a whole number")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_u64<E>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }
}

/// One bit of one of the capability masks.
#[derive(Clone, Copy, Debug)]
pub enum Capability {
    Port(CapabilityMask),
    Port2(CapabilityMask2),
    Performance(PerformanceMask),
    Performance2(PerformanceMask2),
    Congestion(CongestionMask),
}

macro_rules! from_name {
    ($($ty:ty, $expected:literal, $parse:expr;)*) => {$(
        impl FromName for $ty {
            const EXPECTED: &str = $expected;

            fn from_name(name: &str) -> Option<Self> {
                let parse: fn(&str) -> Option<Self> = $parse;
                parse(name)
            }
        }
    )*};
}

from_name! {
    Rate, "a rate, such as \"4xHDR\"", |name| name.parse().ok();
    Duration, "a time, such as \"200us\" or \"1.5s\"", |name| humantime::parse_duration(name).ok();
    Counter, "a counter, such as SymbolErrorCounter or PortXmitData", Counter::from_name;
    SmState, "one of master, standby, discovering and \"not active\"", SmState::from_name;
    BlockSize, "32 or 48", |name| BlockSize::from_ports(name.parse().ok()?);
    Mtu, "an MTU: 256, 512, 1024, 2048 or 4096, and on Omni-Path 8192 or 10240", Mtu::from_name;
    Width, "a width from 1x to 4x", |name| name.parse().ok().filter(|&width| width <= Width::X4);
    LinkQuality, "one of bad, poor, good, \"very good\" and excellent", LinkQuality::from_name;
    VirtualLanes, "one of VL0, VL0-1, VL0-3, VL0-7 and VL0-14", VirtualLanes::from_name;
    PortState, "one of Down, Init, Armed and Active", |name| {
        PortState::from_name(name).filter(|&state| state != PortState::NO_CHANGE)
    };
    Class, "one of \"subnet\", \"performance\", \"congestion\" and \"vendor\"", |name| match &*name.to_ascii_lowercase() {
        "subnet" => Some(Class::SUBNET),
        "performance" => Some(Class::PERFORMANCE),
        "congestion" => Some(Class::CONGESTION),
        "vendor" => Some(Class::MELLANOX),
        _ => None,
    };
    (Class, AttributeId), "an attribute, such as PortInfo or PortCounters", |name| {
        [Class::PERFORMANCE, Class::SUBNET, Class::CONGESTION, Class::MELLANOX]
            .into_iter()
            .find_map(|class| Some((class, AttributeId::from_name(class, name)?)))
            .or_else(|| Some((Class::PERFORMANCE, omni_path::performance_attribute(name)?)))
            .or_else(|| Some((Class::PERFORMANCE, AttributeId(name.parse().ok()?))))
    };
    Capability, "a capability bit, such as IsMulticastFDBTopSupported or AllPortSelect", |name| {
        (CapabilityMask::from_name(name).map(Capability::Port))
            .or(CapabilityMask2::from_name(name).map(Capability::Port2))
            .or(PerformanceMask::from_name(name).map(Capability::Performance))
            .or(PerformanceMask2::from_name(name).map(Capability::Performance2))
            .or(CongestionMask::from_name(name).map(Capability::Congestion))
    };
}
