//! What each node is called in text, and the order in which nodes are listed.

use madcap_core::wire::{Guid, PortNumber};
use rustc_hash::FxHashMap;

use super::text::safe;
use crate::snapshot::{Node, Selection, Snapshot};

pub struct Labels<'a> {
    snapshot: &'a Snapshot,
    by_guid: FxHashMap<Guid, String>,
}

impl<'a> Labels<'a> {
    /// A node goes by its name. One that has none, or shares it, is told apart by its GUID.
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut bearers: FxHashMap<&[u8], usize> = FxHashMap::default();
        for name in snapshot.nodes().iter().filter_map(Node::name) {
            *bearers.entry(name).or_default() += 1;
        }
        let label = |node: &Node| match node.name() {
            Some(name) if bearers[name] == 1 => safe(name),
            Some(name) => format!("{} ({})", safe(name), node.guid),
            None => node.guid.to_string(),
        };
        Self {
            snapshot,
            by_guid: snapshot.nodes().iter().map(|node| (node.guid, label(node))).collect(),
        }
    }

    pub fn node(&self, guid: Guid) -> &str {
        &self.by_guid[&guid]
    }

    pub fn port(&self, guid: Guid, port: PortNumber) -> String {
        format!("{} port {port}", self.node(guid))
    }

    /// The node's label with its GUID, to head a section about it.
    pub fn title(&self, node: &Node) -> String {
        let (label, guid) = (self.node(node.guid), node.guid.to_string());
        if label.contains(&guid) { label.to_owned() } else { format!("{label} ({guid})") }
    }

    /// The selected nodes: switches first, and `leaf-2` before `leaf-10`.
    pub fn in_order(&self, selection: Selection) -> Vec<&'a Node> {
        let mut nodes: Vec<_> = selection
            .nodes(self.snapshot)
            .iter()
            .map(|node| (node, self.node(node.guid)))
            .collect();
        nodes.sort_by(|a, b| a.0.kind.cmp(&b.0.kind).then_with(|| natord::compare(a.1, b.1)));
        nodes.into_iter().map(|it| it.0).collect()
    }
}
