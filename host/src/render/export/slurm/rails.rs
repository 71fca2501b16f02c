//! Merging the leaves that serve the same hosts, one for each rail, so that a host is listed once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// `hosts` are those of each switch. Gives each host to one switch, and returns for each switch the one
/// that stands for it, which is no later than itself.
pub fn merge(hosts: &mut [BTreeSet<String>], is_leaf: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut switches_of: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let mut heads = Vec::new();
    for (index, own) in hosts.iter().enumerate() {
        let mut shared: BTreeMap<usize, usize> = BTreeMap::new();
        for host in own {
            let earlier = switches_of.entry(host.clone()).or_default();
            earlier.iter().for_each(|&other| *shared.entry(other).or_default() += 1);
            earlier.push(index);
        }
        // One miscabled host joins no two units, and neither does a storage leaf that serves both.
        let is_rail = |&(&other, &count): &(&usize, &usize)| {
            is_leaf(index) && is_leaf(other) && 2 * count > own.len().max(hosts[other].len())
        };
        heads.push(shared.iter().find(is_rail).map_or(index, |it| heads[*it.0]));
    }
    let sizes = Vec::from_iter(hosts.iter_mut().map(|hosts| std::mem::take(hosts).len()));
    for (host, switches) in switches_of {
        let own = Vec::from_iter(switches.iter().map(|&it| heads[it]));
        let share = |head: usize| own.iter().filter(|&&it| it == head).count();
        if let Some(&head) =
            own.iter().min_by_key(|&&head| (Reverse(share(head)), !is_leaf(head), sizes[head]))
        {
            hosts[head].insert(host);
        }
    }
    heads
}
