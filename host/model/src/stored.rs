//! The fields whose form in a snapshot is not serde's own. Each module is for `#[serde(with)]`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Reading, Reason, Tagged, unknown};

/// Any reading.
pub mod tagged {
    use super::*;

    pub fn serialize<T: Serialize, S: Serializer>(
        value: &Reading<T>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        Tagged::of(value).serialize(to)
    }

    pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Reading<T>, D::Error> {
        Tagged::deserialize(from).map(Tagged::into_reading)
    }
}

/// A reading of any bytes, as hexadecimal.
pub mod bytes {
    use super::*;

    #[derive(Deserialize)]
    struct Hex(#[serde(with = "hex")] Vec<u8>);

    pub fn serialize<S: Serializer>(value: &Reading<Vec<u8>>, to: S) -> Result<S::Ok, S::Error> {
        Tagged::from(value.as_ref().map(hex::encode).map_err(|&gap| gap)).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Reading<Vec<u8>>, D::Error> {
        Ok(tagged::deserialize(from)?.map(|Hex(bytes)| bytes))
    }
}

/// A reading of a rate, which may be faster than any that this release knows.
pub mod rate {
    use madcap_core::policy::Rate;

    pub use super::tagged::serialize;
    use super::*;

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Reading<Rate>, D::Error> {
        Ok(tagged::deserialize(from)?.and_then(|text: String| {
            unknown::known("rate", &text, text.parse().ok()).ok_or(Reason::Unknown.into())
        }))
    }
}

/// The model keeps NodeInfo in one layout, and the file has the bytes that the node sent.
pub mod node_info {
    use madcap_core::wire::{NodeInfo, omni_path};

    use super::*;
    use crate::{PerFabric, Technology};

    type Sent = PerFabric<NodeInfo, omni_path::NodeInfo>;

    pub fn serialize<S: Serializer>(value: &Reading<NodeInfo>, to: S) -> Result<S::Ok, S::Error> {
        let sent = value.map(|info| match Technology::of(&info) {
            Technology::InfiniBand => Sent::InfiniBand(info),
            Technology::OmniPath => Sent::OmniPath(info.into()),
        });
        Tagged::from(sent).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Reading<NodeInfo>, D::Error> {
        Ok(tagged::deserialize(from)?.map(|sent| match sent {
            Sent::InfiniBand(info) => info,
            Sent::OmniPath(info) => info.into(),
        }))
    }
}

/// A set of counters, as a list of their names.
pub mod counter_set {
    use madcap_core::wire::{Counter, CounterSet};

    use super::*;

    pub fn serialize<S: Serializer>(set: &CounterSet, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(set.iter())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<CounterSet, D::Error> {
        let names = Vec::<String>::deserialize(from)?;
        Ok(names
            .iter()
            .filter_map(|it| unknown::known("counter", it, Counter::from_name(it)))
            .collect())
    }
}
