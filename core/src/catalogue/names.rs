//! Short ways from an id to a name, and back.

use super::{Entry, Technology, entries, find};
use crate::wire::{AttributeId, Class};

/// These two have the same id in every class, known or not.
const IN_EVERY_CLASS: [AttributeId; 2] = [AttributeId::CLASS_PORT_INFO, AttributeId::NOTICE];

fn with_layout(technology: Technology, class: Class, id: AttributeId) -> Option<&'static Entry> {
    find(technology, class, id).filter(|entry| entry.has_layout())
}

impl AttributeId {
    /// The attribute's name in `class`, if this crate knows it.
    pub fn name(self, class: Class) -> Option<&'static str> {
        let class = if IN_EVERY_CLASS.contains(&self) { Class::SUBNET } else { class };
        Some(with_layout(Technology::InfiniBand, class, self)?.name)
    }

    /// The attribute of `class` with this name, whatever its letter case and punctuation.
    pub fn from_name(class: Class, name: &str) -> Option<Self> {
        let mut called = entries().filter(|entry| entry.is_called(name));
        called.find(|entry| entry.id.name(class) == Some(entry.name)).map(|entry| entry.id)
    }
}

/// The attribute's name in `class`, if this module has its layout.
pub fn attribute_name(class: Class, id: AttributeId) -> Option<&'static str> {
    Some(with_layout(Technology::OmniPath, class, id)?.name)
}

/// The performance attribute with this name, in any letter case.
pub fn performance_attribute(name: &str) -> Option<AttributeId> {
    let is_it = |entry: &&Entry| {
        (entry.technology, entry.class) == (Technology::OmniPath, Class::PERFORMANCE)
            && entry.name.eq_ignore_ascii_case(name)
    };
    entries().find(is_it).map(|entry| entry.id)
}
