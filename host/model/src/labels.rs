//! What each node is called in text, and the order in which nodes are listed.

use std::borrow::Cow;
use std::fmt;

use madcap_core::wire::{Guid, PortNumber};
use madcap_names::short_name;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Node, PortId, Selection, Snapshot};
use crate::text::{ranges, safe};

pub struct Labels<'a> {
    snapshot: &'a Snapshot,
    /// The whole label, and the short one if that differs.
    by_guid: FxHashMap<Guid, (String, Option<String>)>,
}

/// A node or one of its ports, with its names, so that it can be shown without its snapshot.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct NamedPlace {
    /// `None` for a node that only a plan has, and only by name.
    pub guid: Option<Guid>,
    pub description: Option<String>,
    /// Its whole name, told apart from any namesake. Safe to print, as are the next two.
    pub label: String,
    /// What text shows, if that is less.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short_name: Option<String>,
    pub port: Option<PortNumber>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port_label: Option<String>,
}

impl NamedPlace {
    /// Something that is no node of the snapshot.
    pub fn called(name: &str) -> Self {
        let (description, label) = (Some(name.into()), safe(name.as_bytes()));
        Self { guid: None, description, label, short_name: None, port: None, port_label: None }
    }

    pub fn name(&self) -> &str {
        self.short_name.as_ref().unwrap_or(&self.label)
    }

    pub fn id(&self) -> Option<PortId> {
        Some(PortId { guid: self.guid?, port: self.port? })
    }

    /// What someone at the rack would call its port.
    pub fn panel_name(&self) -> String {
        self.port_label.clone().or(self.port.map(|it| it.to_string())).unwrap_or_default()
    }
}

fn port_text(port: PortNumber, label: Option<&str>) -> String {
    label.map_or_else(|| port.to_string(), |label| format!("{port} ({label})"))
}

impl fmt::Display for NamedPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        match (self.port, self.port_label.as_deref()) {
            (Some(port), label) => write!(f, " port {}", port_text(port, label)),
            (None, Some(label)) => write!(f, " port {label}"),
            (None, None) => Ok(()),
        }
    }
}

impl<'a> Labels<'a> {
    /// A node goes by its name. One that has none, or shares it, is told apart by its GUID.
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut bearers: FxHashMap<Cow<'_, [u8]>, usize> = FxHashMap::default();
        for name in snapshot.nodes().iter().filter_map(Node::name) {
            let short = Some(short_name(name)).filter(|short| *short != name);
            short
                .into_iter()
                .chain([name.into()])
                .for_each(|it| *bearers.entry(it).or_default() += 1);
        }
        let told_apart = |node: &Node, name: &[u8]| match bearers[name] {
            2.. if !node.has_made_up_guid => format!("{} ({})", safe(name), node.guid),
            _ => safe(name),
        };
        let label = |node: &Node| match node.name().map(|name| (name, short_name(name))) {
            Some((name, short)) => {
                (told_apart(node, name), (short != name).then(|| told_apart(node, &short)))
            }
            None => (node.guid.to_string(), None),
        };
        Self {
            snapshot,
            by_guid: snapshot.nodes().iter().map(|node| (node.guid, label(node))).collect(),
        }
    }

    pub(super) fn snapshot(&self) -> &'a Snapshot {
        self.snapshot
    }

    pub fn node(&self, guid: Guid) -> &str {
        let (whole, short) = &self.by_guid[&guid];
        short.as_ref().unwrap_or(whole)
    }

    /// A port's number, with its label on the front panel where that is known.
    pub fn port_number(&self, guid: Guid, port: PortNumber) -> String {
        port_text(port, self.port_label(guid, port).as_deref())
    }

    /// The same for one port, and ranges of numbers for several.
    pub fn port_numbers(&self, guid: Guid, ports: &[PortNumber]) -> String {
        if let &[port] = ports { self.port_number(guid, port) } else { ranges(ports) }
    }

    fn port_label(&self, guid: Guid, port: PortNumber) -> Option<String> {
        self.snapshot.node(guid).port_label(port).map(|label| safe(label.as_bytes()))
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
        format!("{} port {}", self.node(guid), self.port_number(guid, port))
    }

    pub fn name_node(&self, guid: Guid) -> NamedPlace {
        let (node, (label, short_name)) = (self.snapshot.node(guid), self.by_guid[&guid].clone());
        NamedPlace {
            guid: (!node.has_made_up_guid).then_some(guid),
            description: node.description_text().map(Into::into),
            label,
            short_name,
            port: None,
            port_label: None,
        }
    }

    pub fn name_port(&self, at: PortId) -> NamedPlace {
        NamedPlace {
            port: Some(at.port),
            port_label: self.port_label(at.guid, at.port),
            ..self.name_node(at.guid)
        }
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
        let mut nodes: Vec<_> =
            selection.nodes(self.snapshot).map(|node| (node, self.node(node.guid))).collect();
        nodes.sort_by(|a, b| a.0.kind.cmp(&b.0.kind).then_with(|| natord::compare(a.1, b.1)));
        nodes.into_iter().map(|it| it.0).collect()
    }
}
