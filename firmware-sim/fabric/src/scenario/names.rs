//! Finding nodes by the names that people give them.

use bstr::ByteSlice;
use madcap_core::wire::{Guid, PortNumber};
use madcap_names::{Panel, PortName, search};
use madcap_topology::{End, Topology};

use super::first_port;

/// The nodes that `name` stands for: a GUID, the id of a record in the topology file, or a
/// description in which `*` is any text. Failing those, it is read as the command line would read it.
pub fn nodes(topology: &Topology, name: &str) -> Result<Vec<usize>, String> {
    let guid =
        name.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok()).map(Guid);
    let by_id = topology.node_with_id(name.as_bytes());
    let nodes = topology.nodes().iter().enumerate();
    let matches: Vec<usize> = nodes
        .filter(|&(index, node)| {
            Some(index) == by_id
                || Some(node.guid) == guid
                || glob(name.as_bytes(), &node.description)
        })
        .map(|(index, _)| index)
        .collect();
    if !matches.is_empty() {
        return Ok(matches);
    }
    let found =
        search(name, topology.nodes().iter().map(|node| &node.description[..]).enumerate())?;
    match found.unmatched.first().map(String::as_str).or(found.nodes.is_empty().then_some(name)) {
        Some(name) => Err(format!("no node of the topology matches {name:?}")),
        None => Ok(found.nodes.into_iter().collect()),
    }
}

/// A number is not checked.
pub fn port(topology: &Topology, node: usize, name: &PortName) -> Result<PortNumber, String> {
    let it = &topology.nodes()[node];
    let by_label = |label| Panel::of(it.device_id, &it.description, it.port_count)?.port(label);
    match name {
        PortName::Number(number) => Ok(*number),
        PortName::Label(label) => by_label(label)
            .ok_or_else(|| format!("{:?} has no port {name}", it.description.as_bstr())),
    }
}

/// The port that software on the one node called `name` uses. An id wins over a description.
pub fn one_port(topology: &Topology, name: &str) -> Result<End, String> {
    match (topology.node_with_id(name.as_bytes()), &nodes(topology, name)?[..]) {
        (Some(node), _) | (None, &[node]) => Ok(first_port(topology, node)),
        (None, several) => Err(format!("{name:?} matches {} nodes; give a GUID", several.len())),
    }
}

fn glob(pattern: &[u8], text: &[u8]) -> bool {
    let mut parts = pattern.split_str("*");
    let Some(rest) = parts.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some((_, last)) = pattern.rsplit_once_str("*") else { return rest.is_empty() };
    rest.ends_with(last)
        && parts.try_fold(rest, |rest, part| Some(&rest[rest.find(part)? + part.len()..])).is_some()
}
