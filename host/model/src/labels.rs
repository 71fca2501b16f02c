//! What each node is called in text, and the order in which nodes are listed.

use std::fmt;

use madcap_core::wire::{Guid, PortNumber};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Node, PortId, Selection, Snapshot};
use crate::text::{ranges, safe};

pub struct Labels<'a> {
    snapshot: &'a Snapshot,
    by_guid: FxHashMap<Guid, String>,
}

/// A node or one of its ports, with its names, so that it can be shown without its snapshot.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct NamedPlace {
    pub guid: Guid,
    pub description: Option<String>,
    /// Safe to print.
    pub label: String,
    pub port: Option<PortNumber>,
}

impl fmt::Display for NamedPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)?;
        self.port.map_or(Ok(()), |port| write!(f, " port {port}"))
    }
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

    /// A node with some of its ports, which are in order, or with none.
    pub fn ports(&self, guid: Guid, ports: &[PortNumber]) -> String {
        match (self.node(guid), ports) {
            (name, []) => name.to_owned(),
            (_, &[port]) => self.port(guid, port),
            (name, _) => format!("{name} ports {}", ranges(ports)),
        }
    }

    pub fn port(&self, guid: Guid, port: PortNumber) -> String {
        format!("{} port {port}", self.node(guid))
    }

    pub fn name_node(&self, guid: Guid) -> NamedPlace {
        let description = self.snapshot.node(guid).description_text().map(Into::into);
        NamedPlace { guid, description, label: self.node(guid).to_owned(), port: None }
    }

    pub fn name_port(&self, at: PortId) -> NamedPlace {
        NamedPlace { port: Some(at.port), ..self.name_node(at.guid) }
    }

    /// The port, and the other end of its cable if it has one.
    pub fn ends(&self, at: PortId) -> Vec<NamedPlace> {
        let peer = self.snapshot.port(at).and_then(|port| port.peer.ok());
        [Some(at), peer].into_iter().flatten().map(|end| self.name_port(end)).collect()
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
