//! The nodes and texts of a report, by number, since tens of thousands of ports share them.

use std::cell::RefCell;

use madcap_core::wire::{Guid, PortNumber};
use madcap_model::{Gap, Labels, Matching, NamedPlace, Node, PortId, Selection, Snapshot, Tiers};
use rustc_hash::FxHashMap;
use serde::Serialize;

/// An index into the report's texts.
#[derive(Clone, Copy, Serialize)]
pub struct Text(usize);

#[derive(Serialize)]
#[serde(untagged)]
pub enum Place {
    /// The index of a node, and perhaps its port.
    At(usize, Option<PortNumber>),
    /// The same, under another name than its own.
    Called(usize, Option<PortNumber>, Text),
    /// What only a plan has.
    Unknown(Text),
}

#[derive(Clone, Copy)]
pub enum Presence {
    Here,
    /// Only the earlier snapshot has it.
    Gone,
    /// The same, but nothing answered where it was, so it may still be there.
    Silent(Gap),
    /// The same, but other nodes have all its cables.
    Replaced,
}

pub struct Entry<'a> {
    pub node: &'a Node,
    pub name: &'a str,
    pub tier: Option<usize>,
    pub presence: Presence,
}

pub struct Catalog<'a> {
    pub snapshot: &'a Snapshot,
    pub labels: &'a Labels<'a>,
    pub entries: Vec<Entry<'a>>,
    by_guid: FxHashMap<Guid, usize>,
    /// A finding names a node with a made-up GUID by its label alone.
    by_label: FxHashMap<String, usize>,
    texts: RefCell<FxHashMap<String, usize>>,
}

impl<'a> Catalog<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        labels: &'a Labels<'a>,
        earlier: Option<(&'a Snapshot, &'a Labels<'a>)>,
    ) -> Self {
        let entry = |node: &'a Node, labels: &'a Labels<'a>, tiers: &Tiers, presence| Entry {
            node,
            name: labels.node(node.guid),
            tier: tiers.of_node(node),
            presence,
        };
        let (tiers, nodes) = (Tiers::of(snapshot), labels.in_order(Selection::FABRIC));
        let mut entries =
            Vec::from_iter(nodes.iter().map(|node| entry(node, labels, &tiers, Presence::Here)));
        let mut by_guid = FxHashMap::from_iter(nodes.iter().map(|node| node.guid).zip(0..));
        let unnumbered = nodes.iter().zip(0..).filter(|it| it.0.has_made_up_guid);
        let by_label = unnumbered.map(|(node, index)| (labels.name_node(node.guid).label, index));
        if let Some((earlier, labels)) = earlier {
            let (matching, tiers) = (Matching::by_guid(earlier, snapshot), Tiers::of(earlier));
            for node in earlier.nodes() {
                if let Some(index) = matching.node(node.guid).map(|now| by_guid[&now.guid]) {
                    by_guid.entry(node.guid).or_insert(index);
                }
            }
            for absence in matching.absences() {
                let peers =
                    absence.nodes.iter().flat_map(|it| &it.ports).filter_map(|it| it.peer.ok());
                let mut left = peers.filter(|at| matching.node(at.guid).is_some()).peekable();
                let is_replaced = left.peek().is_some()
                    && left.all(|at| matches!(matching.peer(at), Ok(Some(_))));
                let presence = match absence.doubt {
                    Some(gap) => Presence::Silent(gap),
                    None if is_replaced => Presence::Replaced,
                    None => Presence::Gone,
                };
                for node in absence.nodes {
                    by_guid.entry(node.guid).or_insert_with(|| {
                        entries.push(entry(node, labels, &tiers, presence));
                        entries.len() - 1
                    });
                }
            }
        }
        let (by_label, texts) = (by_label.collect(), RefCell::default());
        Self { snapshot, labels, entries, by_guid, by_label, texts }
    }

    /// `text` must be safe to print.
    pub fn text(&self, text: impl Into<String>) -> Text {
        let mut texts = self.texts.borrow_mut();
        let next = texts.len();
        Text(*texts.entry(text.into()).or_insert(next))
    }

    pub fn take_texts(&self) -> Vec<String> {
        let mut texts = Vec::from_iter(self.texts.take());
        texts.sort_unstable_by_key(|it| it.1);
        texts.into_iter().map(|it| it.0).collect()
    }

    pub fn index(&self, guid: Guid) -> usize {
        self.by_guid[&guid]
    }

    pub fn node(&self, node: &Node) -> Place {
        Place::At(self.index(node.guid), None)
    }

    pub fn port(&self, at: PortId) -> Place {
        Place::At(self.index(at.guid), Some(at.port))
    }

    pub fn place(&self, place: &NamedPlace) -> Place {
        let index = place.guid.map_or(self.by_label.get(&place.label), |it| self.by_guid.get(&it));
        match index {
            Some(&index) => Place::At(index, place.port),
            None => Place::Unknown(self.text(place.to_string())),
        }
    }

    pub fn places(&self, places: &[NamedPlace]) -> Vec<Place> {
        places.iter().map(|place| self.place(place)).collect()
    }
}
