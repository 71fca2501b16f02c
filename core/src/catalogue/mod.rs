//! Every attribute that this crate knows, in one table.
//!
//! An *attribute* is the structure that a MAD asks for or carries. Its id means something only
//! together with a management class and a fabric. An [`Entry`] says how its bytes are laid out,
//! what it belongs to, and which gate decides whether to ask for it. That is enough to plan a
//! query, to print a MAD, and to [blank the keys](blank_keys) in one.
//!
//! ```
//! use madcap_core::catalogue::{self, Format, Scope, Technology};
//! use madcap_core::wire::{AttributeId, Class};
//!
//! let entry = catalogue::find(Technology::InfiniBand, Class::SUBNET, AttributeId(0x15)).unwrap();
//! assert_eq!((entry.name, entry.scope), ("PortInfo", Scope::Port));
//! let Format::Fields(fields) = entry.format else { panic!("PortInfo has named fields") };
//! assert_eq!(fields[0].name(), "M_Key");
//! ```

mod entries;
mod keys;
pub(crate) mod names;
mod technology;

pub use keys::{blank_keys, key_ranges, keyless_trap, register_fields};
pub use technology::Technology;

use crate::policy::performance::Plan;
use crate::policy::tables::Table;
use crate::policy::{Capabilities, Decision};
use crate::wire::{AttributeId, Class, CounterGroup, CounterSet, Field, Header, NodeInfo};

/// One attribute of one class, on one fabric.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// The fabric that lays it out this way.
    pub technology: Technology,
    /// Its class. [`Class::SUBNET`] stands for directed routes too.
    pub class: Class,
    /// Its id within the class.
    pub id: AttributeId,
    /// Its name in the specification.
    pub name: &'static str,
    /// How its bytes are laid out.
    pub format: Format,
    /// How many bytes it has, if that does not depend on the request.
    pub size: Option<usize>,
    /// What it belongs to.
    pub scope: Scope,
    /// What decides whether to ask for it.
    pub gate: Gate,
}

/// How the bytes of an attribute are laid out.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Format {
    /// Named fields. Those of [`FieldKind::Key`](crate::wire::FieldKind::Key) are its keys.
    Fields(&'static [Field]),
    /// Text, as in a [`NodeDescription`](crate::wire::NodeDescription).
    Text,
    /// One block of a table. The modifier says which.
    Block,
    /// A port's number, a select mask and counters.
    Counters(CounterGroup),
    /// A list of records or ports, which the attribute's own type reads.
    List,
    /// This crate has no layout for it, and knows that it holds keys.
    Secret,
    /// A block of the register that the modifier names. [`register_fields`] has its layout.
    Register,
    /// A record of the subnet administrator. A reply may have many.
    Record {
        /// Its own fields, with every key that it has.
        fields: &'static [Field],
        /// The subnet attribute that it has a copy of, and the first byte of that.
        holds: Option<(AttributeId, usize)>,
    },
}

/// What an attribute belongs to, and so how often to ask for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Scope {
    /// The node as a whole.
    Node,
    /// Each port that has a LID of its own: port 0 of a switch, or any port of an adapter.
    LidPort,
    /// Each port.
    Port,
}

/// The part of [`policy`](crate::policy) that decides whether to ask for an attribute.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Gate {
    /// Every node has it.
    Always,
    /// Every switch has it.
    Switch,
    /// The node's identity decides.
    Device(fn(&NodeInfo) -> Decision),
    /// The capability masks of the port decide.
    Capability(fn(Capabilities) -> Decision),
    /// A subnet manager must run on the port.
    Manager,
    /// [`tables::plan`](crate::policy::tables::plan) gives the blocks that exist.
    Table(Table),
    /// `SwitchInfo` gives the blocks of the unicast table that are in use.
    UnicastTable,
    /// `SwitchInfo` gives the blocks of the multicast table that are in use.
    MulticastTable,
    /// The node must have a performance agent.
    PerformanceAgent,
    /// The port must have counters too. No bit tells more, so the agent may still refuse.
    PortCounters,
    /// The same, where the agent's `ClassPortInfo` says which of the counters exist.
    AdvertisedCounters(fn(Plan) -> Decision<CounterSet>),
    /// The node must have a congestion agent.
    CongestionAgent,
    /// Only the subnet administrator has it.
    Administrator,
    /// It is never asked for by itself: it is only set or sent, or a request must name more than a port.
    Never,
}

impl Entry {
    /// Whether its bytes can be shown as more than bytes.
    pub const fn has_layout(&self) -> bool {
        !matches!(self.format, Format::Secret)
    }

    /// Whether this is its name, whatever the letter case and punctuation.
    pub fn is_called(&self, name: &str) -> bool {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|byte| !b"-_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
        }
        letters(self.name).eq(letters(name))
    }
}

/// Every entry, with InfiniBand's before Omni-Path's.
pub fn entries() -> impl Iterator<Item = &'static Entry> + Clone {
    entries::CLASSES.iter().flat_map(|class| class.entries)
}

/// The entry of an attribute, if there is one.
pub fn find(technology: Technology, class: Class, id: AttributeId) -> Option<&'static Entry> {
    entries::class(technology, class)?.entries.iter().find(|entry| entry.id == id)
}

/// The entry of the attribute in the MAD that starts with `header`, if there is one.
pub fn of_header(header: &Header) -> Option<&'static Entry> {
    find(Technology::of_header(header)?, header.class(), header.attribute_id())
}

/// Where the attribute starts in that MAD. `None` for a class that has no entries.
pub fn data_offset(header: &Header) -> Option<usize> {
    let class = entries::class(Technology::of_header(header)?, header.class())?;
    Some(if header.class() == Class::SUBNET_DIRECTED { class.directed_data } else { class.data })
}
