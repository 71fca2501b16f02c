//! Hosts. No MAD tells of one: its adapters give its name as the first word of theirs.

use std::collections::BTreeMap;

use madcap_core::wire::Guid;
use madcap_names::{AdapterName, is_factory_name};
use rustc_hash::FxHashMap;

use super::{Kind, Node, Snapshot};

pub struct Host<'a> {
    pub name: &'a str,
    /// In the order of their devices' names.
    pub adapters: Vec<&'a Node>,
}

impl Node {
    /// The host and the device that an adapter is named after.
    pub fn adapter_name(&self) -> Option<AdapterName<'_>> {
        AdapterName::of(self.name().filter(|_| self.kind == Kind::Adapter)?)
    }

    /// Whether it is an adapter that its host has yet to name.
    pub fn has_factory_name(&self) -> bool {
        self.kind == Kind::Adapter && self.name().is_some_and(is_factory_name)
    }
}

impl Snapshot {
    /// In order of name.
    pub fn hosts(&self) -> Vec<Host<'_>> {
        let mut by_name: BTreeMap<&str, Vec<(&str, &Node)>> = BTreeMap::new();
        for (name, node) in self.nodes().iter().filter_map(|it| Some((it.adapter_name()?, it))) {
            by_name.entry(name.host).or_default().push((name.device, node));
        }
        let mut hosts = Vec::from_iter(by_name.into_iter().map(|(name, mut adapters)| {
            adapters.sort_by(|a, b| natord::compare(a.0, b.0));
            Host { name, adapters: adapters.into_iter().map(|it| it.1).collect() }
        }));
        hosts.sort_by(|a, b| natord::compare(a.name, b.name));
        hosts
    }
}

impl Snapshot {
    /// The *rail* of each adapter of a host that has several, which is its device's name. A switch
    /// has the rail of its adapters, if three in four of them agree.
    pub fn rails(&self) -> FxHashMap<Guid, &str> {
        let hosts = self.hosts().into_iter().filter(|host| host.adapters.len() > 1);
        let adapters = hosts.flat_map(|host| host.adapters);
        let mut rails = FxHashMap::from_iter(adapters.filter_map(|it| {
            Some((it.guid, it.adapter_name()?.device)).filter(|it| !it.1.is_empty())
        }));
        for switch in self.nodes().iter().filter(|node| node.is_switch()) {
            let mut below = Vec::from_iter(
                self.neighbours(switch, Kind::Adapter).map(|it| rails.get(&it.guid).copied()),
            );
            below.sort_unstable();
            let most =
                below.chunk_by(|a, b| a == b).find(|alike| 4 * alike.len() >= 3 * below.len());
            rails.extend(most.and_then(|alike| Some((switch.guid, alike[0]?))));
        }
        rails
    }
}
