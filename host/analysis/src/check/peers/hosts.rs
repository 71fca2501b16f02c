//! Hosts with fewer adapters than their peers, or than a policy expects.

use std::collections::{BTreeMap, BTreeSet};

use madcap_core::wire::Guid;
use madcap_model::text::safe;
use madcap_model::{Host, NamedPlace};

use super::groups::{Group, Member};
use super::{ALIKE, Explained};
use crate::check::{Area, Code, Ends, Facts, Judge, Severity};

impl Judge<'_> {
    pub(super) fn expected_adapters(&mut self, hosts: &[Host<'_>], explained: &Explained) {
        if self.selection.is_fabric() {
            let mut absent = self.policy.absent(self.snapshot.nodes());
            absent.retain(|name| !explained.has_host(name));
            self.not_on_fabric(&absent);
        }
        let is_whole = !self.may_be_hidden(None);
        let mut causes: BTreeMap<_, Vec<Member<'_>>> = BTreeMap::new();
        for host in hosts.iter().filter(|host| !explained.has_host(host.name)) {
            let Some(expected) = self.policy.expected(&host.adapters, |it| it.adapters) else {
                continue;
            };
            let member = Member::of(host);
            if member.adapters.len() >= expected || member.adapters.is_empty() {
            } else if is_whole {
                let leaves = BTreeSet::from_iter(member.adapters.iter().map(|it| it.leaf));
                causes.entry((member.adapters.len(), expected, leaves)).or_default().push(member);
            } else {
                self.cannot_judge_some(
                    Area::Layout,
                    1,
                    "host",
                    "the adapters that it lacks may be behind a port that did not answer",
                );
            }
        }
        for ((adapters, expected, _), members) in causes {
            // With this many on just the same leaves, the cause is the leaf that none of them has.
            for alike in members.chunks(if members.len() >= ALIKE { members.len() } else { 1 }) {
                let facts = Facts::FewerAdapters {
                    hosts: alike.iter().map(|it| safe(it.name.as_bytes())).collect(),
                    adapters,
                    expected,
                    peers: None,
                    missing: Vec::new(),
                    leaves: Vec::new(),
                };
                let places = alike.iter().map(|it| self.name_host(it)).collect();
                self.raise(Code::HostAdaptersDiffer, places, facts).severity = Severity::Error;
            }
        }
    }

    /// A host goes by the GUID and description of its first adapter.
    fn name_host(&self, host: &Member<'_>) -> Ends {
        let first = self.labels.name_node(host.adapters[0].at.guid);
        vec![NamedPlace { short_name: Some(safe(host.name.as_bytes())), ..first }]
    }

    /// Whether an adapter could be behind a silent port of `leaf`, or if that is not known, of any switch.
    pub(in crate::check) fn may_be_hidden(&self, leaf: Option<Guid>) -> bool {
        let nodes = leaf
            .map_or(self.snapshot.nodes(), |leaf| std::slice::from_ref(self.snapshot.node(leaf)));
        nodes
            .iter()
            .flat_map(|node| &node.ports)
            .any(|port| port.peer.is_err_and(|gap| gap.is_failure()))
    }

    pub(super) fn fewer_adapters(&mut self, group: &Group<'_>, explained: &Explained) {
        let (expected, peers) = group.usual;
        let mut alike: BTreeMap<usize, usize> = BTreeMap::new();
        group.members.iter().for_each(|it| *alike.entry(it.adapters.len()).or_default() += 1);
        // Many hosts with one smaller count are another kind of host, unless they lack just one rail.
        let is_odd = |count: usize| {
            (1..expected).contains(&count)
                && (alike[&count] <= (group.members.len() / 4).max(1)
                    || (count + 1 == expected && expected >= 4))
        };
        let is_anything_hidden = self.may_be_hidden(None);
        let mut causes: BTreeMap<_, Vec<&Member<'_>>> = BTreeMap::new();
        for host in group
            .members
            .iter()
            .filter(|it| is_odd(it.adapters.len()) && !explained.has_host(it.name))
        {
            let nodes =
                Vec::from_iter(host.adapters.iter().map(|it| self.snapshot.node(it.at.guid)));
            let own = host.keys();
            let is_comparable = own.iter().all(|key| group.usual_keys.contains(*key));
            let missing = Vec::from_iter(
                group.usual_keys.iter().filter(|key| is_comparable && !own.contains(key.as_str())),
            );
            let homes: Option<Vec<Guid>> =
                missing.iter().map(|key| group.home(host, key)).collect();
            let homes = homes.filter(|it| !it.is_empty());
            let is_hidden = homes.as_ref().map_or(is_anything_hidden, |it| {
                it.iter().any(|&leaf| self.may_be_hidden(Some(leaf)))
            });
            if !is_hidden && self.policy.expected(&nodes, |it| it.adapters).is_none() {
                // Where no host on the same leaves has that adapter, its leaf is the cause.
                let leaves = BTreeSet::from_iter(host.adapters.iter().map(|it| it.leaf));
                let cause =
                    if homes.is_none() && is_comparable { Ok(leaves) } else { Err(host.name) };
                causes.entry((cause, missing, homes)).or_default().push(host);
            }
        }
        for ((_, missing, homes), hosts) in causes {
            let facts = Facts::FewerAdapters {
                hosts: hosts.iter().map(|it| safe(it.name.as_bytes())).collect(),
                adapters: hosts[0].adapters.len(),
                expected,
                peers: Some(peers),
                missing: missing
                    .iter()
                    .filter_map(|key| device_name(group, hosts[0], key))
                    .collect(),
                leaves: BTreeSet::from_iter(homes.unwrap_or_default())
                    .into_iter()
                    .map(|it| self.labels.name_node(it))
                    .collect(),
            };
            self.raise(
                Code::HostAdaptersDiffer,
                hosts.iter().map(|it| self.name_host(it)).collect(),
                facts,
            );
        }
    }
}

/// What `host` would call its adapter `key`, since peers may write it in another way.
fn device_name(group: &Group<'_>, host: &Member<'_>, key: &str) -> Option<String> {
    let names = group.members.iter().flat_map(|it| &it.adapters).filter(|it| it.key == key);
    let style = host.adapters[0].device.chars().next();
    let name =
        names.clone().find(|it| it.device.chars().next() == style).or(names.clone().next())?;
    Some(safe(name.device.as_bytes()))
}
