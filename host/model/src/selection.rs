//! The part of a snapshot that a command shows.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use madcap_core::wire::{Guid, PortNumber};
use madcap_names::PortName;

use super::{Node, Port, PortId, Snapshot, TargetError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    nodes: Nodes,
    pub port: Option<PortNumber>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Nodes {
    #[default]
    All,
    One(Guid),
    Chosen,
    /// One port of each of two nodes.
    Ends([PortId; 2]),
}

/// What a host or a host list came to. The snapshot keeps it, so that a selection stays small.
#[derive(Clone, Default)]
pub struct Chosen {
    pub nodes: BTreeSet<Guid>,
    /// The names of the list that no node has.
    pub unmatched: Vec<String>,
}

impl Snapshot {
    pub fn choose(&mut self, chosen: Chosen) -> Selection {
        let nodes = match chosen.nodes.first() {
            Some(&only) if chosen.nodes.len() == 1 => Nodes::One(only),
            _ => Nodes::Chosen,
        };
        self.chosen = chosen;
        Selection { nodes, port: None }
    }
}

impl Selection {
    pub const FABRIC: Self = Self { nodes: Nodes::All, port: None };

    pub fn of(node: Guid, port: Option<PortNumber>) -> Self {
        Self { nodes: Nodes::One(node), port }
    }

    /// Both ends of a link. Of a cable that joins two ports of one node, only the first.
    pub fn of_link(ends: [PortId; 2]) -> Self {
        Self { nodes: Nodes::Ends(ends), port: None }
    }

    /// The port of this node that it is narrowed to, if any.
    pub fn port_of(self, node: &Node) -> Option<PortNumber> {
        match self.nodes {
            Nodes::Ends(ends) => ends.iter().find(|at| at.guid == node.guid).map(|at| at.port),
            _ => self.port,
        }
    }

    pub fn is_fabric(self) -> bool {
        self.nodes == Nodes::All
    }

    /// The node, if just one was named.
    pub fn node(self) -> Option<Guid> {
        if let Nodes::One(guid) = self.nodes { Some(guid) } else { None }
    }

    pub fn has_node(self, snapshot: &Snapshot, guid: Guid) -> bool {
        match self.nodes {
            Nodes::All => true,
            Nodes::One(only) => only == guid,
            Nodes::Ends(ends) => ends.iter().any(|at| at.guid == guid),
            Nodes::Chosen => snapshot.chosen.nodes.contains(&guid),
        }
    }

    pub fn nodes(self, snapshot: &Snapshot) -> impl Iterator<Item = &Node> + Clone {
        let nodes =
            self.node().map_or(snapshot.nodes(), |guid| std::slice::from_ref(snapshot.node(guid)));
        nodes.iter().filter(move |node| self.has_node(snapshot, node.guid))
    }

    pub fn ports(self, node: &Node) -> impl Iterator<Item = &Port> {
        node.ports
            .iter()
            .filter(move |port| self.port_of(node).is_none_or(|only| only == port.number))
    }

    pub fn has_port(self, port: PortNumber) -> bool {
        self.port.is_none_or(|only| only == port)
    }

    /// The LID ports, behind which the agents of the selected ports lie.
    pub fn agents(self, snapshot: &Snapshot) -> impl Iterator<Item = (&Node, &Port)> {
        self.nodes(snapshot)
            .flat_map(move |node| self.agents_of(node).map(move |port| (node, port)))
    }

    pub fn agents_of(self, node: &Node) -> impl Iterator<Item = &Port> {
        node.lid_ports().filter(move |port| {
            self.port_of(node).is_none_or(|only| node.lid_port(only) == port.number)
        })
    }

    /// Narrows the selection to the port that the user named, which each of its nodes must have.
    pub fn narrowed(
        self,
        snapshot: &Snapshot,
        port: Option<&PortName>,
    ) -> Result<Self, TargetError> {
        let Some(name) = port.filter(|_| !self.is_fabric()) else { return Ok(self) };
        let ports = self.nodes(snapshot).map(|node| reached_port(node, name));
        match Vec::from_iter(ports.collect::<Result<BTreeSet<_>, _>>()?)[..] {
            [port] => Ok(Self { port: Some(port), ..self }),
            _ => Err(TargetError::LabelDiffers(name.clone())),
        }
    }
}

fn reached_port(node: &Node, wanted: &PortName) -> Result<PortNumber, TargetError> {
    let name =
        node.name().map_or_else(|| node.guid.to_string(), |name| format!("{:?}", name.as_bstr()));
    let Some(port) = node.port_called(wanted) else {
        let example = node.port_label(PortNumber(1));
        return Err(TargetError::NoSuchLabel { node: name, label: wanted.clone(), example });
    };
    if port.0 > node.port_count || (port == PortNumber::MANAGEMENT && !node.is_switch()) {
        let first = u8::from(!node.is_switch());
        Err(TargetError::NoSuchPort { node: name, port, first, last: node.port_count })
    } else if node.port(port).is_none() {
        Err(TargetError::PortNotReached { node: name, port })
    } else {
        Ok(port)
    }
}
