//! Reading a saved snapshot, or saved `ibnetdiscover` text.

use std::path::Path;

use madcap_core::policy::Skip;
use madcap_core::wire::PortNumber;
use madcap_topology::{FileError, Topology, read_file};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::document::SCHEMA;
use super::{Gap, Kind, Node, Port, PortId, Snapshot, Source, SourceKind, Stats};

pub fn load(path: &Path) -> Result<Snapshot, FileError> {
    let text = read_file(path)?;
    let mut snapshot = if text.trim_ascii_start().starts_with(b"{") {
        from_json(path, &text)?
    } else {
        from_topology(path, &text)?
    };
    snapshot.sort();
    Ok(snapshot)
}

fn from_json(path: &Path, text: &[u8]) -> Result<Snapshot, FileError> {
    #[derive(Deserialize)]
    struct Version {
        schema: u32,
    }
    #[derive(Deserialize)]
    struct Saved {
        source: Source,
        local: Option<PortId>,
        nodes: Vec<Node>,
        stats: Stats,
    }
    let Version { schema } = parse(path, text)?;
    if schema != SCHEMA {
        let cause =
            format!("this is a schema {schema} snapshot, and this madcap reads schema {SCHEMA}");
        return Err(FileError::new(path, cause));
    }
    let saved: Saved = parse(path, text)?;
    let mut snapshot = Snapshot::new(saved.source);
    (snapshot.local, snapshot.stats) = (saved.local, saved.stats);
    for node in saved.nodes {
        let guid = node.guid;
        if !snapshot.add(node) {
            return Err(FileError::new(path, format!("node {guid} is listed twice")));
        }
    }
    check(&snapshot).map_err(|cause| FileError::new(path, cause))?;
    Ok(snapshot)
}

fn parse<T: DeserializeOwned>(path: &Path, text: &[u8]) -> Result<T, FileError> {
    serde_json::from_slice(text).map_err(|error| {
        let prefix = if error.is_eof() {
            "the file is cut short"
        } else {
            "not a snapshot of `madcap scan`"
        };
        FileError::on_line(path, error.line(), format!("{prefix}: {error}"))
    })
}

/// Checks what the rest of the program takes for granted.
fn check(snapshot: &Snapshot) -> Result<(), String> {
    if snapshot.local.is_some_and(|local| snapshot.port(local).is_none()) {
        return Err("`local` names a port that is not in `nodes`".into());
    }
    for node in snapshot.nodes() {
        let guid = node.guid;
        let in_order = node.ports.is_sorted_by(|a, b| a.number < b.number);
        if !in_order || node.ports.last().is_some_and(|port| port.number.0 > node.port_count) {
            return Err(format!("the ports of node {guid} are out of order or out of range"));
        }
        if node.is_switch() != node.switch.is_some() {
            return Err(format!("node {guid} must have a `switch` key exactly if it is a switch"));
        }
        for (port, peer) in
            node.ports.iter().filter_map(|port| Some((port.number, port.peer.ok()?)))
        {
            if snapshot.port(peer).map(|far| far.peer) != Some(Ok(node.id(port))) {
                return Err(format!(
                    "the peer of port {port} of node {guid} does not name it in return"
                ));
            }
        }
    }
    Ok(())
}

fn from_topology(path: &Path, text: &[u8]) -> Result<Snapshot, FileError> {
    let topology = Topology::parse(path, text)?;
    if topology.has_invented_guids() {
        let cause =
            "some nodes have no GUID, so this is no record of a fabric; simulate it with --sim";
        return Err(FileError::new(path, cause));
    }
    let source =
        Source { kind: SourceKind::TopologyFile, name: path.display().to_string(), time: None };
    let mut snapshot = Snapshot::new(source);
    for listed in topology.nodes() {
        let kind = Kind::new(listed.node_type, listed.device_id).unwrap_or(Kind::Adapter);
        let mut node = Node::new(listed.guid, kind, listed.port_count, Gap::NOT_IN_FILE);
        node.description = Ok(listed.description.clone());
        node.has_enhanced_port0 = listed.enhanced_port0;
        (node.vendor_id, node.device_id, node.system_guid) =
            (listed.vendor_id, listed.device_id, listed.system_guid);
        for listed in &listed.ports {
            let absent = match listed.number {
                PortNumber::MANAGEMENT => Skip::Port0HasNoLink.into(),
                _ => Gap::NOT_IN_FILE,
            };
            let peer = listed
                .peer
                .map(|end| PortId { guid: topology.nodes()[end.node].guid, port: end.port });
            *node.port_mut(listed.number) = Port {
                guid: listed.guid,
                lid: listed.lid.map(|lid| lid.0.into()),
                lmc: listed.lid.map(|lid| lid.1),
                rate: listed.rate.ok_or(absent),
                peer: peer.ok_or(absent),
                ..Port::new(listed.number, Gap::NOT_IN_FILE)
            };
        }
        snapshot.add(node);
    }
    Ok(snapshot)
}
