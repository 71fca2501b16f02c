//! Reading the output of plain `ibnetdiscover`.

use std::path::Path;

use bstr::ByteSlice;
use madcap_core::wire::Guid;
use madcap_model::{Gap, Kind, Listed, Node, Port, PortId, Snapshot};
use madcap_topology::{End, FileError, Topology, numbered_lines};

use super::uncoloured;

/// Only a plan may leave out GUIDs.
pub fn read(path: &Path, text: &[u8], is_plan: bool) -> Result<Snapshot, FileError> {
    let topology = Topology::parse(path, text)?;
    if topology.has_invented_guids() && !is_plan {
        let cause =
            "some nodes have no GUID, so this is no record of a fabric; simulate it with --sim";
        return Err(FileError::new(path, cause));
    }
    let mut snapshot = super::blank(path);
    snapshot.notes.extend_from_slice(topology.notes());
    for (index, listed) in topology.nodes().iter().enumerate() {
        let kind = Kind::new(listed.node_type, listed.device_id).unwrap_or(Kind::Adapter);
        let mut node = Node::new(listed.guid, kind, listed.port_count, Gap::NOT_IN_FILE);
        node.description = Ok(listed.description.clone());
        node.has_made_up_guid = topology.has_invented_guid(index);
        node.has_enhanced_port0 = listed.enhanced_port0;
        (node.vendor_id, node.device_id, node.system_guid) =
            (listed.vendor_id, listed.device_id, listed.system_guid);
        for listed in &listed.ports {
            let blank = Port::new(listed.number, Gap::NOT_IN_FILE);
            let peer = listed
                .peer
                .map(|end| PortId { guid: topology.nodes()[end.node].guid, port: end.port });
            *node.port_mut(listed.number) = Port {
                guid: listed.guid,
                lid: listed.lid.map(|lid| lid.0.into()),
                lmc: listed.lid.map(|lid| lid.1),
                rate: listed.rate.map_or(blank.rate, Ok),
                peer: peer.map_or(blank.peer, Ok),
                listed: topology
                    .label(End { node: index, port: listed.number })
                    .map(|label| Listed { label: Some(label.into()), ..Listed::default() }.into()),
                ..blank
            };
        }
        snapshot.add(node);
    }
    note_origin(&mut snapshot, text);
    Ok(snapshot)
}

/// Takes the time and the host from the comments that `ibnetdiscover` begins with.
fn note_origin(snapshot: &mut Snapshot, text: &[u8]) {
    let after = |words: &str| {
        let lines = numbered_lines(text).take(20).map(|(line, _)| uncoloured(line));
        let mut lines =
            lines.map(|it| Vec::from_iter(it.to_str_lossy().split_whitespace()).join(" "));
        lines.find_map(|line| Some(line.split_once(words)?.1.to_owned()))
    };
    let host = after("Initiated from node ").and_then(|rest| {
        let guid = u64::from_str_radix(rest.split(' ').next()?, 16).ok()?;
        Some(snapshot.find(Guid(guid))?.adapter_name()?.host.to_owned())
    });
    snapshot.source.host = host;
    snapshot.source.local_time = after("Topology file: generated on ");
}
