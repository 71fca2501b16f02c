//! An attribute, by its class and id, whether or not the catalogue has it.

use std::fmt;

use madcap_core::catalogue::{self, Entry, Technology};
use madcap_core::wire::{AttributeId, Class};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{number, unknown};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AttributeRef {
    /// [`Class::SUBNET`] stands for directed routes too.
    pub class: Class,
    pub id: AttributeId,
}

impl AttributeRef {
    /// One that a saved file calls by a name from a later release. No class has the number 0.
    const UNKNOWN: Self = Self::new(Class(0), AttributeId(0));

    pub const fn new(class: Class, id: AttributeId) -> Self {
        Self { class, id }
    }

    pub fn of(entry: &Entry) -> Self {
        Self::new(entry.class, entry.id)
    }

    /// `None` if its bytes have no known layout on this fabric.
    pub fn entry(self, technology: Technology) -> Option<&'static Entry> {
        catalogue::find(technology, self.class, self.id).filter(|entry| entry.has_layout())
    }

    /// Its entry on whichever fabric has one.
    pub fn any_entry(self) -> Option<&'static Entry> {
        self.entry(Technology::InfiniBand).or_else(|| self.entry(Technology::OmniPath))
    }

    /// Reads what `Display` writes. A name that several classes share stands for the first of them.
    fn parse(text: &str) -> Option<Self> {
        if text == Self::UNKNOWN.to_string() {
            return Some(Self::UNKNOWN);
        }
        let (id, class) = text.split_once(" of class ").unwrap_or((text, "1"));
        let numbered =
            || Some(Self::new(Class(number::parse(class)?), AttributeId(number::parse(id)?)));
        let named = catalogue::entries().find(|entry| entry.has_layout() && entry.name == text);
        named.map(Self::of).or_else(numbered)
    }
}

impl fmt::Display for AttributeRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.any_entry() {
            Some(entry) => f.write_str(entry.name),
            None if *self == Self::UNKNOWN => f.write_str("unknown"),
            None if self.class.is_subnet() => self.id.fmt(f),
            None => write!(f, "{} of class {:#04x}", self.id, self.class.0),
        }
    }
}

impl Serialize for AttributeRef {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for AttributeRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Ok(unknown::known("attribute", &name, Self::parse(&name)).unwrap_or(Self::UNKNOWN))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counting_unknown;

    fn read_back(attribute: AttributeRef) -> AttributeRef {
        let json = serde_json::to_string(&attribute).unwrap();
        let (read, passed_over) = counting_unknown(|| serde_json::from_str(&json).unwrap());
        assert_eq!(passed_over, [], "{json}");
        read
    }

    #[test]
    fn each_attribute_of_the_catalogue_is_read_back() {
        for attribute in catalogue::entries().map(AttributeRef::of) {
            let read = read_back(attribute);
            assert_eq!((read.id, read.to_string()), (attribute.id, attribute.to_string()));
        }
    }

    #[test]
    fn one_without_a_name_keeps_its_class_and_id() {
        for (class, id, text) in [
            (0x01, 0xFF00, "0xff00"),
            (0x03, 0x003B, "0x003b of class 0x03"),
            (0x0B, 0x0017, "0x0017 of class 0x0b"),
        ] {
            let attribute = AttributeRef::new(Class(class), AttributeId(id));
            assert_eq!((attribute.to_string(), read_back(attribute)), (text.into(), attribute));
        }
    }
}
