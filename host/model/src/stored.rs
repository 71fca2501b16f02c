//! How the core's types, and readings of them, look in JSON. Use with `#[serde(with = "stored")]`.

use madcap_core::policy::Rate;
use madcap_core::policy::congestion::BlockSize;
use madcap_core::wire::omni_path::LinkQuality;
use madcap_core::wire::{
    AdapterCongestionSetting, AttributeId, Class, ClassPortInfo, CongestionInfo, CongestionKeyInfo,
    ControlTableBlock, Counter, CounterSet, DirectedRoute, Guid, Layout, NodeInfo, PortCongestion,
    PortInfo, PortNumber, SmInfo, SwitchCongestionSetting, SwitchInfo, VendorPortInfo, omni_path,
};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zerocopy::{FromBytes, IntoBytes};

use super::reading::{PackedGuid, Rare};
use super::{
    Congestion, ControlTable, Either, Failure, Gap, MulticastTable, PortId, Reading, Reason,
    Technology, UnicastTable,
};
use crate::number;

pub trait Stored: Sized {
    type Form: Serialize + DeserializeOwned;

    fn store(&self) -> Self::Form;
    fn restore(form: Self::Form) -> Result<Self, String>;
}

pub fn serialize<T: Stored, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
    value.store().serialize(serializer)
}

pub fn deserialize<'de, T: Stored, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::restore(T::Form::deserialize(deserializer)?).map_err(Error::custom)
}

pub fn not_requested<T>() -> Reading<T> {
    Err(Gap::NOT_REQUESTED)
}

/// `{"read": value}`, `{"skipped": "reason"}` or `{"failed": {…}}`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tagged<T> {
    Read(T),
    Skipped(#[serde(with = "self")] Reason),
    Failed(Failure),
}

impl<T> From<Reading<T>> for Tagged<T> {
    fn from(reading: Reading<T>) -> Self {
        match reading {
            Ok(value) => Self::Read(value),
            Err(Gap::Skipped(reason)) => Self::Skipped(reason),
            Err(Gap::Failed(failure)) => Self::Failed(failure),
        }
    }
}

impl<T: Stored> Stored for Reading<T> {
    type Form = Tagged<T::Form>;

    fn store(&self) -> Self::Form {
        self.as_ref().map(T::store).map_err(|&gap| gap).into()
    }

    fn restore(form: Self::Form) -> Result<Self, String> {
        match form {
            Tagged::Read(value) => T::restore(value).map(Ok),
            Tagged::Skipped(reason) => Ok(Err(Gap::Skipped(reason))),
            Tagged::Failed(failure) => Ok(Err(Gap::Failed(failure))),
        }
    }
}

impl<T: Stored> Stored for Rare<T> {
    type Form = Tagged<T::Form>;

    fn store(&self) -> Self::Form {
        self.get().map(T::store).into()
    }

    fn restore(form: Self::Form) -> Result<Self, String> {
        Reading::restore(form).map(Self::from)
    }
}

impl<T: Stored> Stored for Option<T> {
    type Form = Option<T::Form>;

    fn store(&self) -> Self::Form {
        self.as_ref().map(T::store)
    }

    fn restore(form: Self::Form) -> Result<Self, String> {
        form.map(T::restore).transpose()
    }
}

impl<T: Stored> Stored for Box<T> {
    type Form = T::Form;

    fn store(&self) -> Self::Form {
        T::store(self)
    }

    fn restore(form: Self::Form) -> Result<Self, String> {
        T::restore(form).map(Box::new)
    }
}

/// The two forms of an attribute never have the same length.
impl<I: Stored<Form = String>, O: Stored<Form = String>> Stored for Either<I, O> {
    type Form = String;

    fn store(&self) -> String {
        match self {
            Self::InfiniBand(attribute) => attribute.store(),
            Self::OmniPath(attribute) => attribute.store(),
        }
    }

    fn restore(form: String) -> Result<Self, String> {
        I::restore(form.clone())
            .map(Self::InfiniBand)
            .or_else(|_| O::restore(form).map(Self::OmniPath))
    }
}

/// Each row is `type as form: |value| to store, |form| to restore, "what it is";`.
macro_rules! stored_as {
    ($($ty:ty as $form:ty: $store:expr, $restore:expr, $what:expr;)*) => {$(
        impl Stored for $ty {
            type Form = $form;

            fn store(&self) -> $form {
                let store: fn(&Self) -> $form = $store;
                store(self)
            }

            fn restore(form: $form) -> Result<Self, String> {
                let restore: fn(&$form) -> Option<Self> = $restore;
                restore(&form).ok_or_else(|| format!("{form:?} is not {}", $what))
            }
        }
    )*};
}

stored_as! {
    Guid as String: Guid::to_string, |text| number::parse_guid(text), "a GUID";
    PackedGuid as String: |&guid| Guid::from(guid).store(), |text| number::parse_guid(text).map(Self::from), "a GUID";
    LinkQuality as String: LinkQuality::to_string, |text| LinkQuality::from_name(text).or_else(|| Some(LinkQuality(text.strip_prefix("unknown(")?.strip_suffix(')')?.parse().ok()?))), "a link quality";
    NodeInfo as String: |&info| match Technology::of(&info) {
        Technology::InfiniBand => hex::encode(info.as_bytes()),
        Technology::OmniPath => omni_path::NodeInfo::from(info).store(),
    }, |text| omni_path::NodeInfo::restore(text.clone()).map(Self::from).ok().or_else(|| Self::read_from_bytes(&hex::decode(text).ok()?).ok()), "the bytes of a NodeInfo";
    PortNumber as u8: |port| port.0, |&port| Some(PortNumber(port)), "a port";
    Vec<PortNumber> as Vec<u8>: |ports| ports.iter().map(|port| port.0).collect(),
        |ports| Some(ports.iter().copied().map(PortNumber).collect()), "a list of ports";
    BlockSize as u8: |size| size.ports(), |&ports| BlockSize::from_ports(ports), "32 or 48";
    ControlTable as Vec<String>: |table| table.0.iter().map(Stored::store).collect(),
        |blocks| blocks.iter().map(|block| Stored::restore(block.clone()).ok()).collect::<Option<_>>().map(ControlTable),
        "a control table";
    Rate as String: Rate::to_string, |text| text.parse().ok(), "a rate";
    DirectedRoute as String: DirectedRoute::to_string, |text| text.parse().ok(), "a directed route";
    Reason as String: |reason| reason.code().into(), |code| Reason::from_code(code),
        "a reason that this madcap knows";
    Vec<u8> as String: |bytes| hex::encode(bytes), |text| hex::decode(text).ok(), "hexadecimal";
    CounterSet as Vec<String>: |set| set.iter().map(|counter| counter.name().into()).collect(),
        |names| names.iter().map(|name| Counter::from_name(name)).collect(), "a list of counters";
    (Class, AttributeId) as String: |&(class, id)| id.name(class).or(omni_path::attribute_name(class, id)).map_or_else(|| id.to_string(), Into::into),
        |name| attribute_named(name), "an attribute";
}

fn attribute_named(name: &str) -> Option<(Class, AttributeId)> {
    let mut classes = [Class::PERFORMANCE, Class::SUBNET, Class::CONGESTION].into_iter();
    classes
        .find_map(|class| Some((class, AttributeId::from_name(class, name)?)))
        .or_else(|| Some((Class::PERFORMANCE, omni_path::performance_attribute(name)?)))
}

/// An attribute is kept as its bytes, so that a later release can decode more of them.
macro_rules! stored_as_bytes {
    ($($attribute:ty),*) => {$(
        stored_as! {
            $attribute as String: |it| hex::encode(it.without_keys().as_bytes()),
                |text| Self::read_from_bytes(&hex::decode(text).ok()?).ok(),
                format_args!("the bytes of a {}", Self::NAME);
        }
    )*};
}

stored_as_bytes!(SwitchInfo, PortInfo, VendorPortInfo, SmInfo, ClassPortInfo);
stored_as_bytes!(omni_path::NodeInfo, omni_path::SwitchInfo, omni_path::PortInfo);
stored_as_bytes!(omni_path::SmInfo, omni_path::ClassPortInfo);
stored_as_bytes!(CongestionInfo, CongestionKeyInfo, SwitchCongestionSetting, PortCongestion);
stored_as_bytes!(AdapterCongestionSetting, ControlTableBlock);

macro_rules! stored_as_itself {
    ($($ty:ty),*) => {$(
        impl Stored for $ty {
            type Form = Self;

            fn store(&self) -> Self {
                Clone::clone(self)
            }

            fn restore(form: Self) -> Result<Self, String> {
                Ok(form)
            }
        }
    )*};
}

stored_as_itself!(Congestion, PortId, UnicastTable, MulticastTable);
