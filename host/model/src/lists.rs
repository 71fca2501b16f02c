//! Many nodes or ports in few words, as host lists.

use std::collections::{BTreeMap, BTreeSet};

use madcap_core::wire::{Guid, PortNumber};
use madcap_names::host_list::abbreviate;

use super::text::safe;
use super::{Labels, Node, PortId};

impl Labels<'_> {
    pub fn list_nodes(&self, nodes: &[Guid]) -> String {
        let ports = nodes.iter().flat_map(|&guid| {
            let node = self.snapshot().node(guid);
            node.lid_ports().map(|port| node.id(port.number))
        });
        self.list(&Vec::from_iter(ports))
    }

    /// Such as `gpu[001-032]; gpu[033-040] mlx5_0`. A host goes by its name alone if all its ports are meant.
    pub fn list(&self, ports: &[PortId]) -> String {
        let ports = BTreeSet::from_iter(ports.iter().copied());
        let listed = |node: &Node| -> Vec<PortNumber> {
            let own = node.id(PortNumber(0))..=node.id(PortNumber(u8::MAX));
            ports.range(own).map(|at| at.port).collect()
        };
        let is_whole = |node: &Node| listed(node).len() >= node.lid_ports().count();
        let hosts = self.snapshot().hosts();
        let whole_hosts = hosts.iter().filter(|host| host.adapters.iter().all(|it| is_whole(it)));
        let whole_hosts = BTreeSet::from_iter(whole_hosts.map(|host| host.name));

        let mut by_ending: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        let mut others = Vec::new();
        for guid in BTreeSet::from_iter(ports.iter().map(|at| at.guid)) {
            let (node, label) = (self.snapshot().node(guid), self.node(guid));
            let which = match is_whole(node) {
                true => String::new(),
                false => format!(" port {}", self.port_numbers(guid, &listed(node))),
            };
            let (name, ending) = match node.adapter_name() {
                // A namesake's label has its GUID, which must stay.
                _ if label.ends_with(')') => ("", which),
                Some(name) if whole_hosts.contains(name.host) => (name.host, which),
                Some(name) => (name.host, format!(" {}{which}", safe(name.device.as_bytes()))),
                None if label.contains([' ', ',', '[']) => ("", which),
                None => (label, which),
            };
            match name {
                "" => others.push(format!("{label}{ending}")),
                _ => _ = by_ending.entry(ending).or_default().insert(safe(name.as_bytes())),
            }
        }
        others.sort_by(|a, b| natord::compare(a, b));
        let lists = by_ending.iter().map(|(ending, names)| abbreviate(names) + ending);
        Vec::from_iter(lists.chain(others)).join("; ")
    }
}
