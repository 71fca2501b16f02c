//! The tables of a scenario that describe boards and cables. `docs/simulator.md` describes each key.

use std::collections::BTreeMap;
use std::time::Duration;

use madcap_core::policy::Speed;
use madcap_core::wire::mellanox::Version;
use serde::Deserialize;

use super::value::{BigNumber, FromName, Named};

/// Declares a table of optional keys. A later one replaces only the keys that it has.
macro_rules! table {
    ($(#[$doc:meta])* $name:ident { $($key:ident: $ty:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Default, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $(pub $key: Option<$ty>,)* }

        impl $name {
            pub fn update(&mut self, later: &Self) {
                $(if later.$key.is_some() { self.$key.clone_from(&later.$key); })*
            }
        }
    };
}

table! {
    /// What a node tells through the vendor class.
    Board {
        vendor_agent: bool,
        registers: bool,
        vs_key: BigNumber,
        adaptive_routing: bool,
        firmware: Named<Version>,
        psid: Text<16>,
        product: Text<64>,
        part: Text<20>,
        serial: Text<24>,
        uptime: Named<Duration>,
        temperature: f64,
        fans: Vec<u16>,
        pcie_generation: Named<Generation>,
        pcie_lanes: u8,
        slot_generation: Named<Generation>,
    }
}

table! {
    /// The module at one end of a cable.
    ModuleRule {
        kind: CableKind,
        vendor: Text<16>,
        part: Text<16>,
        serial: Text<16>,
        length: u8,
        rating: Named<Speed>,
        temperature: f64,
        voltage: f64,
        rx_dbm: Vec<f64>,
        tx_dbm: Vec<f64>,
        bias_ma: Vec<f64>,
        memory: BTreeMap<Named<Page>, Named<[u8; 128]>>,
    }
}

impl ModuleRule {
    pub fn has_readings(&self) -> bool {
        self.temperature.or(self.voltage).is_some()
            || [&self.rx_dbm, &self.tx_dbm, &self.bias_ma].iter().any(|it| it.is_some())
    }
}

table! {
    /// What one receiver has seen.
    Signal {
        raw_ber: f64,
        effective_ber: f64,
        symbol_ber: f64,
        measured_for: Named<Duration>,
        last_down: u8,
        advice: Text<235>,
        advice_code: u16,
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CableKind {
    Copper,
    Optical,
    Transceiver,
    None,
}

/// Text that fits a field of `N` bytes.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Text<const N: usize>(pub String);

impl<const N: usize> TryFrom<String> for Text<N> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        (text.len() <= N).then_some(Self(text)).ok_or(format!("this text has at most {N} bytes"))
    }
}

/// Of PCI Express.
#[derive(Clone, Copy)]
pub struct Generation(pub u8);

impl FromName for Generation {
    const EXPECTED: &str = "a PCIe generation from 1 to 6";

    fn from_name(name: &str) -> Option<Self> {
        name.parse().ok().filter(|it| (1..=6).contains(it)).map(Self)
    }
}

/// 128 bytes of a module's memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Page {
    Lower,
    Upper(u8),
}

impl FromName for Page {
    const EXPECTED: &str = "`lower`, or a page's number in hexadecimal";

    fn from_name(name: &str) -> Option<Self> {
        let upper = u8::from_str_radix(name, 16).ok().map(Self::Upper);
        upper.or((name == "lower").then_some(Self::Lower))
    }
}

impl FromName for [u8; 128] {
    const EXPECTED: &str = "128 bytes in hexadecimal";

    fn from_name(name: &str) -> Option<Self> {
        hex::decode(name.split_whitespace().collect::<String>()).ok()?.try_into().ok()
    }
}

impl FromName for Version {
    const EXPECTED: &str = "a version, such as \"31.2012.1024\"";

    fn from_name(name: &str) -> Option<Self> {
        let parts: Option<Vec<u32>> = name.split('.').map(|part| part.parse().ok()).collect();
        parts?.try_into().ok().map(Self)
    }
}

impl FromName for Speed {
    const EXPECTED: &str = "a speed from SDR to XDR";

    fn from_name(name: &str) -> Option<Self> {
        name.parse().ok().filter(|&speed| speed <= Self::Xdr)
    }
}
