//! The odd one out. With no plan, a host, switch or link is held against those that are like it.
//!
//! What comes of that is a notice, since a design may be irregular on purpose. Where a policy says
//! what is expected, that takes the place of the peers, and it is a finding.

mod groups;
mod hosts;
mod links;
mod rails;
mod uplinks;

use std::collections::BTreeMap;

use madcap_core::wire::Guid;
use madcap_model::NamedPlace;
use madcap_names::AdapterName;
use rustc_hash::FxHashSet;

use super::{Code, Facts, Judge};

/// With this many hosts or switches short in just the same way, the cause is above them.
const ALIKE: usize = 4;

/// The most common value, and how often it comes. Of two that are as common, the larger.
fn usual<T: Ord>(values: impl IntoIterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = BTreeMap::new();
    values.into_iter().for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|it| it.1)
}

/// A name without its numbers, which like devices share: `gpu#` for `GPU017`.
fn name_pattern(name: &str) -> String {
    let mut pattern = Vec::from_iter(
        name.to_lowercase().chars().map(|c| if c.is_ascii_digit() { '#' } else { c }),
    );
    pattern.dedup_by(|a, b| (*a, *b) == ('#', '#'));
    pattern.into_iter().collect()
}

/// The hosts and switches whose cabling has a finding or a notice already. One cause gives one.
#[derive(Default)]
struct Explained {
    hosts: FxHashSet<String>,
    switches: FxHashSet<Guid>,
}

impl Explained {
    fn has_host(&self, name: &str) -> bool {
        self.hosts.contains(&name.to_lowercase())
    }
}

impl Judge<'_> {
    pub(super) fn peers(&mut self) {
        let explained = self.explained();
        let hosts = self.snapshot.hosts();
        self.expected_adapters(&hosts, &explained);
        for group in groups::of(self.snapshot, &hosts) {
            self.fewer_adapters(&group, &explained);
            self.wrong_rails(&group, &explained);
        }
        self.fewer_uplinks(&explained);
        self.odd_links();
        self.odd_firmware();
        self.factory_names();
    }

    fn explained(&self) -> Explained {
        use Code::*;
        let host = |end: &NamedPlace| {
            let name = match end.guid.and_then(|guid| self.snapshot.find(guid)) {
                Some(node) => node.adapter_name()?,
                None => AdapterName::of(end.description.as_ref()?.as_bytes())
                    .filter(|it| !it.device.is_empty())?,
            };
            Some(name.host.to_lowercase())
        };
        let mut explained = Explained::default();
        let causes = self
            .findings
            .iter()
            .filter(|it| matches!(it.code, CableMissing | CableSwapped | SwitchGone | LinkGone));
        for place in causes.flat_map(|it| &it.places) {
            let hosts = Vec::from_iter(place.iter().filter_map(host));
            explained
                .switches
                .extend(place.iter().filter_map(|end| end.guid).filter(|_| hosts.is_empty()));
            explained.hosts.extend(hosts);
        }
        explained
    }

    fn factory_names(&mut self) {
        let unnamed = self.snapshot.nodes().iter().filter(|node| node.has_factory_name());
        // Their names cannot lead anyone to them, but their switch ports can.
        let mut places =
            Vec::from_iter(unnamed.map(
                |node| match node.ports.iter().find_map(|it| it.peer.ok()) {
                    Some(far) => self.labels.ends(far),
                    None => vec![self.labels.name_node(node.guid)],
                },
            ));
        places.sort_by(|a, b| {
            natord::compare(a[0].name(), b[0].name()).then(a[0].port.cmp(&b[0].port))
        });
        if !places.is_empty() {
            let facts = Facts::FactoryNames { adapters: places.len() };
            self.raise(Code::FactoryNames, places, facts);
        }
    }
}
