//! Hosts that are alike, and which leaf each of their adapters belongs on.

use std::collections::{BTreeMap, BTreeSet};

use madcap_core::wire::Guid;
use madcap_model::{Host, PortId, Snapshot};
use madcap_names::device_key;
use rustc_hash::FxHashMap;

use super::{name_pattern, usual};

/// Fewer hosts than this show no pattern.
const FEWEST: usize = 3;

/// One cabled port of a host. The planes of a port count as one.
pub struct Adapter {
    /// The same on each host for the same slot.
    pub key: String,
    pub device: String,
    pub at: PortId,
    pub leaf: Guid,
}

pub struct Member<'a> {
    pub name: &'a str,
    pub adapters: Vec<Adapter>,
}

impl<'a> Member<'a> {
    pub fn of(host: &Host<'a>) -> Self {
        let ports =
            host.adapters.iter().flat_map(|node| node.ports.iter().map(move |port| (*node, port)));
        let adapters =
            ports.filter(|(node, port)| node.is_first_plane(port)).filter_map(|(node, port)| {
                let device = node.adapter_name()?.device;
                let (key, device) = match port.number.0 {
                    1 => (device_key(device), device.into()),
                    number => (
                        format!("{}/{number}", device_key(device)),
                        format!("{device} port {number}"),
                    ),
                };
                Some(Adapter { key, device, at: node.id(port.number), leaf: port.peer.ok()?.guid })
            });
        Self { name: host.name, adapters: adapters.collect() }
    }

    pub fn keys(&self) -> BTreeSet<&str> {
        self.adapters.iter().map(|it| &*it.key).collect()
    }
}

/// Hosts with names of one pattern, and adapters of one model.
pub struct Group<'a> {
    pub members: Vec<Member<'a>>,
    /// How many adapters at least half of them have, and how many have that many.
    pub usual: (usize, usize),
    pub usual_keys: BTreeSet<String>,
    /// For a leaf and a key: where the hosts on that leaf have that adapter, if most agree.
    partners: FxHashMap<Guid, FxHashMap<String, Guid>>,
}

pub fn of<'a>(snapshot: &Snapshot, hosts: &[Host<'a>]) -> Vec<Group<'a>> {
    let mut alike: BTreeMap<_, Vec<Member<'_>>> = BTreeMap::new();
    for host in hosts {
        let (member, model) =
            (Member::of(host), usual(host.adapters.iter().map(|it| it.device_id)));
        // Several machines that bear one name, such as `localhost`, are no host.
        if member.keys().len() == member.adapters.len()
            && member.adapters.iter().all(|it| snapshot.node(it.leaf).is_switch())
        {
            alike.entry((name_pattern(host.name), model.map(|it| it.0))).or_default().push(member);
        }
    }
    let (large, small): (Vec<_>, Vec<_>) = alike.into_values().partition(|it| it.len() >= FEWEST);
    let mut groups = Vec::from_iter(large.into_iter().filter_map(Group::new));
    for stray in small.into_iter().flatten() {
        if let Some(group) = groups.iter_mut().find(|group| group.is_cabled_like(&stray)) {
            group.usual.1 += usize::from(stray.adapters.len() == group.usual.0);
            group.members.push(stray);
        }
    }
    groups
}

impl<'a> Group<'a> {
    fn new(members: Vec<Member<'a>>) -> Option<Self> {
        let common = usual(members.iter().map(|it| it.adapters.len()))
            .filter(|it| it.0 > 1 && 2 * it.1 >= members.len())?;
        let (keys, _) =
            usual(members.iter().filter(|it| it.adapters.len() == common.0).map(Member::keys))?;
        let mut seen: FxHashMap<(Guid, &str), Vec<Guid>> = FxHashMap::default();
        // No real host has more adapters, and the work here grows with their square.
        for member in members.iter().filter(|it| it.adapters.len() <= 64) {
            for leaf in BTreeSet::from_iter(member.adapters.iter().map(|it| it.leaf)) {
                member
                    .adapters
                    .iter()
                    .for_each(|it| seen.entry((leaf, &it.key)).or_default().push(it.leaf));
            }
        }
        let mut partners: FxHashMap<Guid, FxHashMap<String, Guid>> = FxHashMap::default();
        for ((leaf, key), leaves) in seen {
            let agreed = usual(&leaves).filter(|it| it.1 >= 2 && 2 * it.1 > leaves.len());
            partners.entry(leaf).or_default().extend(agreed.map(|it| (key.into(), *it.0)));
        }
        Some(Self {
            usual_keys: keys.into_iter().map(Into::into).collect(),
            members,
            usual: common,
            partners,
        })
    }

    /// Whether a host of another name has most of the usual adapters, each on its right leaf.
    fn is_cabled_like(&self, host: &Member<'_>) -> bool {
        2 * host.adapters.len() > self.usual.0
            && host.adapters.iter().all(|it| self.home(host, &it.key) == Some(it.leaf))
    }

    pub fn partner(&self, leaf: Guid, key: &str) -> Option<Guid> {
        self.partners.get(&leaf)?.get(key).copied()
    }

    /// The leaf for `host`'s adapter `key`, going by the hosts that share its other leaves.
    pub fn home(&self, host: &Member<'_>, key: &str) -> Option<Guid> {
        let others = Vec::from_iter(host.adapters.iter().filter(|it| it.key != key).take(64));
        let (leaf, votes) = usual(others.iter().filter_map(|it| self.partner(it.leaf, key)))?;
        (2 * votes > others.len()).then_some(leaf)
    }
}
