//! The nodes that a command is about, as the user names them.

use std::fmt;
use std::str::FromStr;

use bstr::BString;
use madcap_core::wire::{DirectedRoute, Guid, Lid, PortNumber};
use madcap_names::{PortName, search};

use super::{Chosen, Node, Port, PortId, Selection, Snapshot};
use crate::number;
use crate::text::few;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Lid(Lid),
    /// That of a node or of a port.
    Guid(Guid),
    Route(DirectedRoute),
    /// A node's, a host's, or a host list.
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
    #[error("{node} has no port {label}; {}", match example {
        Some(first) => format!("its labels start at {first}"),
        None => "madcap knows no labels for it, so give the port's number".into(),
    })]
    NoSuchLabel { node: String, label: PortName, example: Option<String> },
    #[error("the label {0} is not the same port on all those nodes; name one model at a time")]
    LabelDiffers(PortName),
    #[error("no node has that name, and it is no host list: {0}")]
    BadList(String),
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

/// All that a target stands for.
#[derive(Default)]
pub struct Matches {
    /// Each is of one node.
    pub places: Vec<Selection>,
    /// The names of a list that no node has.
    pub unmatched: Vec<String>,
}

impl Target {
    /// Finds the target in `snapshot`. A LID, a route or a port GUID picks one port of an adapter,
    /// or the whole adapter if that port has planes. Only a name can stand for several nodes, and
    /// only if `may_be_several`.
    pub fn matches(
        &self,
        snapshot: &Snapshot,
        may_be_several: bool,
    ) -> Result<Matches, TargetError> {
        let nodes = || snapshot.nodes().iter();
        let at_port =
            |node: &Node, port| Selection::of(node.guid, Some(port).filter(|_| !node.is_switch()));
        let whole = |guid| Selection::of(guid, None);
        let with_port = |test: &dyn Fn(&Port) -> bool| -> Vec<Selection> {
            let of_node =
                |node: &Node| match Vec::from_iter(node.ports.iter().filter(|it| test(it))) {
                    ports if are_planes(&ports) => vec![whole(node.guid)],
                    ports => ports.iter().map(|it| at_port(node, it.number)).collect(),
                };
            nodes().flat_map(of_node).collect()
        };
        let mut unmatched = Vec::new();
        let places = match self {
            Self::Lid(lid) => with_port(&|port| port.has_lid(*lid)),
            Self::Guid(guid) => match snapshot.find(*guid) {
                Some(_) => vec![whole(*guid)],
                None => with_port(&|port| port.guid == Some(*guid)),
            },
            Self::Route(route) => {
                let end =
                    follow(snapshot, snapshot.local.ok_or(TargetError::RouteWithoutStart)?, route);
                end.map(|end| at_port(snapshot.node(end.guid), end.port)).into_iter().collect()
            }
            Self::Name(name) => {
                let names = nodes().flat_map(|node| node.names().map(|name| (node.guid, name)));
                let found = search(name, names).map_err(TargetError::BadList)?;
                unmatched = found.unmatched;
                found.nodes.into_iter().map(whole).collect()
            }
        };
        if places.len() > 1 && !(may_be_several && matches!(self, Self::Name(_))) {
            return Err(self.ambiguous(snapshot, &places));
        }
        Ok(Matches { places, unmatched })
    }

    /// The one place that the target stands for.
    pub fn select(&self, snapshot: &Snapshot) -> Result<Option<Selection>, TargetError> {
        Ok(self.matches(snapshot, false)?.places.pop())
    }

    fn ambiguous(&self, snapshot: &Snapshot, matches: &[Selection]) -> TargetError {
        let target = self.clone();
        if let [first, rest @ ..] = matches
            && let Some(guid) =
                first.node().filter(|_| rest.iter().all(|it| it.node() == first.node()))
        {
            let ports = matches.iter().filter_map(|it| it.port).collect();
            return TargetError::SeveralPorts { target, guid, ports };
        }
        let nodes = matches.iter().flat_map(|it| it.nodes(snapshot));
        let nodes = nodes.map(|node| (node.guid, node.name().unwrap_or_default().into())).collect();
        TargetError::SeveralNodes { target, nodes }
    }
}

impl Matches {
    /// Makes one selection of them, if there are any.
    pub fn choose(self, snapshot: &mut Snapshot) -> Option<Selection> {
        let port = self.places.first()?.port;
        let nodes = self.places.iter().filter_map(|it| it.node()).collect();
        let mut selection = snapshot.choose(Chosen { nodes, unmatched: self.unmatched });
        selection.port = port;
        Some(selection)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Gap, Kind, Source, SourceKind};

    fn hosts(names: &[&str]) -> Snapshot {
        let mut snapshot = Snapshot::new(Source::new(SourceKind::Simulator, String::new()));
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
        let found = |name| select(name).unwrap().and_then(|it| it.node());
        assert_eq!(
            [found("gpu1"), found("LEAF"), found("gpu3")],
            [Some(Guid(2)), Some(Guid(5)), None]
        );
        assert!(
            matches!(select("gpu2"), Err(TargetError::SeveralNodes { nodes, .. }) if nodes.len() == 2)
        );
    }
}
