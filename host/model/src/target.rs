//! The node that a command is about, as the user names it.

use std::fmt;
use std::str::FromStr;

use bstr::{BString, ByteSlice};
use madcap_core::wire::{DirectedRoute, Guid, Lid, PortNumber};

use super::{Node, Port, PortId, Snapshot};
use crate::number;
use crate::text::few;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Lid(Lid),
    /// That of a node or of a port.
    Guid(Guid),
    Route(DirectedRoute),
    Name(String),
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_made_of =
            |others: &str| text.chars().all(|c| c.is_ascii_digit() || others.contains(c));
        let is_short_hex =
            text.to_ascii_lowercase().starts_with("0x") && text.len() <= "0xffff".len();
        if let Some(name) = text.strip_prefix("name:") {
            Ok(Self::Name(name.to_owned()))
        } else if text.trim().is_empty() {
            Err("expected a LID, a GUID, a directed route or a name".into())
        } else if text == "0" || (text.contains(',') && is_made_of(", ")) {
            text.parse().map(Self::Route).map_err(|error| error.to_string())
        } else if let Some(guid) = number::parse_bare_guid(text) {
            Ok(Self::Guid(guid))
        } else if is_made_of("") || is_short_hex {
            let lid = number::parse(text).map(Lid).filter(|lid| lid.is_unicast());
            lid.map(Self::Lid).ok_or_else(|| {
                format!(
                    "a LID lies from 1 to {}; for a node of this name, write name:{text}",
                    Lid::LAST_UNICAST
                )
            })
        } else {
            Ok(number::parse(text)
                .map_or_else(|| Self::Name(text.to_owned()), |guid| Self::Guid(Guid(guid))))
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lid(lid) => write!(f, "LID {lid}"),
            Self::Guid(guid) => write!(f, "GUID {guid}"),
            Self::Route(route) => write!(f, "route {route}"),
            Self::Name(name) => write!(f, "the name {name:?}"),
        }
    }
}

/// Why a target and a port do not name one place in a snapshot.
#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    #[error("{node} has no port {port}; its ports are {first} to {last}")]
    NoSuchPort { node: String, port: PortNumber, first: u8, last: u8 },
    #[error(
        "port {port} of {node} was not reached. If it is on this fabric, name the node or give that port's LID"
    )]
    PortNotReached { node: String, port: PortNumber },
    #[error(
        "a directed route cannot be followed, since the file does not say which port the fabric was scanned from; give a GUID, LID or name"
    )]
    RouteWithoutStart,
    #[error(
        "{target} is on ports {} of one node; give its GUID, {guid}, and then a port",
        few(ports)
    )]
    SeveralPorts { target: Target, guid: Guid, ports: Vec<PortNumber> },
    /// Each node with its name.
    #[error(
        "{target} matches {} nodes; choose one by its GUID, or by its whole name in quotes:{}",
        nodes.len(),
        listing(nodes)
    )]
    SeveralNodes { target: Target, nodes: Vec<(Guid, BString)> },
}

fn listing(nodes: &[(Guid, BString)]) -> String {
    const LISTED: usize = 20;
    let lines = nodes.iter().take(LISTED).map(|(guid, name)| format!("\n  {guid}  {name:?}"));
    let more = (nodes.len() > LISTED).then(|| format!("\n  and {} more", nodes.len() - LISTED));
    lines.chain(more).collect()
}

/// The part of a snapshot that a command shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub node: Option<Guid>,
    pub port: Option<PortNumber>,
}

impl Selection {
    pub const FABRIC: Self = Self { node: None, port: None };

    pub fn nodes(self, snapshot: &Snapshot) -> &[Node] {
        self.node.map_or(snapshot.nodes(), |guid| std::slice::from_ref(snapshot.node(guid)))
    }

    pub fn ports(self, node: &Node) -> impl Iterator<Item = &Port> {
        node.ports.iter().filter(move |port| self.port.is_none_or(|only| only == port.number))
    }

    pub fn has_port(self, port: PortNumber) -> bool {
        self.port.is_none_or(|only| only == port)
    }

    /// The LID ports, behind which the agents of the selected ports lie.
    pub fn agents(self, snapshot: &Snapshot) -> impl Iterator<Item = (&Node, &Port)> {
        self.nodes(snapshot)
            .iter()
            .flat_map(move |node| self.agents_of(node).map(move |port| (node, port)))
    }

    pub fn agents_of(self, node: &Node) -> impl Iterator<Item = &Port> {
        node.lid_ports()
            .filter(move |port| self.port.is_none_or(|only| node.lid_port(only) == port.number))
    }

    /// Narrows a node's selection to the port that the user named.
    pub fn narrowed(
        self,
        snapshot: &Snapshot,
        port: Option<PortNumber>,
    ) -> Result<Self, TargetError> {
        let (Some(node), Some(port)) = (self.node.map(|guid| snapshot.node(guid)), port) else {
            return Ok(self);
        };
        let name = node
            .name()
            .map_or_else(|| node.guid.to_string(), |name| format!("{:?}", name.as_bstr()));
        if port.0 > node.port_count || (port == PortNumber::MANAGEMENT && !node.is_switch()) {
            let first = u8::from(!node.is_switch());
            Err(TargetError::NoSuchPort { node: name, port, first, last: node.port_count })
        } else if node.port(port).is_none() {
            Err(TargetError::PortNotReached { node: name, port })
        } else {
            Ok(Self { port: Some(port), ..self })
        }
    }
}

impl Target {
    /// Finds the target in `snapshot`. A LID, a route or a port GUID picks one port of an adapter,
    /// or the whole adapter if that port has planes.
    pub fn select(&self, snapshot: &Snapshot) -> Result<Option<Selection>, TargetError> {
        let nodes = || snapshot.nodes().iter();
        let at_port = |node: &Node, port| Selection {
            node: Some(node.guid),
            port: Some(port).filter(|_| !node.is_switch()),
        };
        let whole = |node: &Node| Selection { node: Some(node.guid), port: None };
        let with_port = |test: &dyn Fn(&Port) -> bool| -> Vec<Selection> {
            let of_node =
                |node: &Node| match Vec::from_iter(node.ports.iter().filter(|it| test(it))) {
                    ports if are_planes(&ports) => vec![whole(node)],
                    ports => ports.iter().map(|it| at_port(node, it.number)).collect(),
                };
            nodes().flat_map(of_node).collect()
        };
        let matches = match self {
            Self::Lid(lid) => with_port(&|port| port.has_lid(*lid)),
            Self::Guid(guid) => match snapshot.find(*guid) {
                Some(node) => vec![whole(node)],
                None => with_port(&|port| port.guid == Some(*guid)),
            },
            Self::Route(route) => {
                let end =
                    follow(snapshot, snapshot.local.ok_or(TargetError::RouteWithoutStart)?, route);
                end.map(|end| at_port(snapshot.node(end.guid), end.port)).into_iter().collect()
            }
            Self::Name(name) => {
                let tests = [is_exactly, is_host_of].into_iter();
                let mut found = tests.map(|test| {
                    nodes()
                        .filter(|node| is_called(node, name, test))
                        .map(whole)
                        .collect::<Vec<_>>()
                });
                found.find(|found| !found.is_empty()).unwrap_or_default()
            }
        };
        match matches[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => Err(self.ambiguous(snapshot, &matches)),
        }
    }

    fn ambiguous(&self, snapshot: &Snapshot, matches: &[Selection]) -> TargetError {
        let target = self.clone();
        if let [first, rest @ ..] = matches
            && let Some(guid) = first.node.filter(|_| rest.iter().all(|it| it.node == first.node))
        {
            let ports = matches.iter().filter_map(|it| it.port).collect();
            return TargetError::SeveralPorts { target, guid, ports };
        }
        let nodes = matches.iter().flat_map(|it| it.nodes(snapshot));
        let nodes = nodes.map(|node| (node.guid, node.name().unwrap_or_default().into())).collect();
        TargetError::SeveralNodes { target, nodes }
    }
}

fn are_planes(ports: &[&Port]) -> bool {
    ports.len() > 1 && ports.iter().all(|port| port.guid.is_some() && port.guid == ports[0].guid)
}

fn follow(snapshot: &Snapshot, start: PortId, route: &DirectedRoute) -> Option<PortId> {
    route.ports().enumerate().try_fold(start, |at, (hop, port)| {
        let node = snapshot.node(at.guid);
        let forwards = node.is_switch() || (hop == 0 && port == at.port);
        node.port(port).filter(|_| forwards)?.peer.ok()
    })
}

fn is_called(node: &Node, wanted: &str, test: fn(&[u8], &[u8]) -> bool) -> bool {
    let names = [node.alias.as_ref().map(String::as_bytes), node.description.as_deref().ok()];
    names.into_iter().flatten().any(|name| test(name.trim_ascii(), wanted.trim().as_bytes()))
}

fn is_exactly(name: &[u8], wanted: &[u8]) -> bool {
    name == wanted
}

/// Adapters call themselves `host mlx5_0`, and managed switches `MF0;host:MODEL/U1`.
pub fn host_name(name: &[u8]) -> &[u8] {
    let host = match name.strip_prefix(b"MF0;") {
        Some(managed) => managed.split_str(":").next(),
        None => name.split_str(" ").next(),
    };
    host.unwrap_or(name)
}

fn is_host_of(name: &[u8], wanted: &[u8]) -> bool {
    [name, host_name(name)].into_iter().any(|name| name.eq_ignore_ascii_case(wanted))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Gap, Kind, Source, SourceKind};

    fn hosts(names: &[&str]) -> Snapshot {
        let mut snapshot =
            Snapshot::new(Source { kind: SourceKind::Simulator, name: String::new(), time: None });
        for (name, guid) in names.iter().zip(1..) {
            let mut node = Node::new(Guid(guid), Kind::Adapter, 1, Gap::NOT_IN_FILE);
            node.description = Ok(name.as_bytes().into());
            snapshot.add(node);
        }
        snapshot
    }

    #[test]
    fn the_form_of_a_target_tells_its_kind() {
        let name = |text: &str| Target::Name(text.into());
        for (text, target) in [
            ("7", Target::Lid(Lid(7))),
            ("0x1f", Target::Lid(Lid(31))),
            ("0x0002c90300001234", Target::Guid(Guid(0x0002_C903_0000_1234))),
            ("0002:c903:0000:1234", Target::Guid(Guid(0x0002_C903_0000_1234))),
            ("0", Target::Route(DirectedRoute::LOCAL)),
            ("leaf-7", name("leaf-7")),
            ("name:7", name("7")),
        ] {
            assert_eq!(text.parse(), Ok(target));
        }
        assert!("49152".parse::<Target>().unwrap_err().contains("write name:49152"));
    }

    #[test]
    fn a_whole_name_wins_over_a_host_name() {
        let snapshot =
            hosts(&["gpu1 mlx5_0", "gpu1", "gpu2 mlx5_0", "gpu2 mlx5_1", "MF0;leaf:QM9700/U1"]);
        let select = |name: &str| Target::Name(name.into()).select(&snapshot);
        let found = |name| select(name).unwrap().and_then(|it| it.node);
        assert_eq!(
            [found("gpu1"), found("LEAF"), found("gpu3")],
            [Some(Guid(2)), Some(Guid(5)), None]
        );
        assert!(
            matches!(select("gpu2"), Err(TargetError::SeveralNodes { nodes, .. }) if nodes.len() == 2)
        );
    }
}
