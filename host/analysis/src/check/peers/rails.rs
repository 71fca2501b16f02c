//! Adapters on another leaf than the same adapter of the hosts beside them.

use madcap_core::wire::Guid;

use super::Explained;
use super::groups::{Adapter, Group, Member};
use crate::check::facts::Stray;
use crate::check::{Code, Facts, Judge};

struct Misplaced<'a> {
    host: &'a Member<'a>,
    adapter: &'a Adapter,
    home: Guid,
}

impl Judge<'_> {
    pub(super) fn wrong_rails(&mut self, group: &Group<'_>, explained: &Explained) {
        let (mut strays, mut at_home, mut all) = (Vec::new(), 0, 0);
        // A host that numbers its adapters in another way would seem to have them all wrong.
        let is_comparable =
            |host: &&Member<'_>| host.adapters.iter().all(|it| group.usual_keys.contains(&it.key));
        for host in group.members.iter().filter(is_comparable) {
            for adapter in &host.adapters {
                // Of two adapters in different places, either could be the stray, unless its leaf is for the other.
                let is_certain = host.adapters.len() > 2
                    || group
                        .partner(adapter.leaf, &adapter.key)
                        .is_some_and(|it| it != adapter.leaf);
                all += 1;
                match group.home(host, &adapter.key) {
                    Some(home) if home == adapter.leaf => at_home += 1,
                    Some(home) if is_certain && !explained.has_host(host.name) => {
                        strays.push(Misplaced { host, adapter, home })
                    }
                    _ => {}
                }
            }
        }
        if 5 * at_home < 4 * all {
            return;
        }
        strays.reverse();
        while let Some(first) = strays.pop() {
            let is_exchanged =
                |it: &Misplaced<'_>| (it.home, it.adapter.leaf) == (first.adapter.leaf, first.home);
            let others = strays.iter().enumerate().filter(|it| is_exchanged(it.1));
            let partner = others.max_by_key(|it| it.1.host.name == first.host.name).map(|it| it.0);
            let mut cause = Vec::from_iter(partner.map(|index| strays.remove(index)));
            let advice = cause.first().map(|other| self.swap(first.adapter.at, other.adapter.at));
            if cause.is_empty() {
                cause.extend(strays.extract_if(.., |it| it.host.name == first.host.name));
            }
            cause.insert(0, first);
            let name = |it: &Misplaced<'_>| Stray {
                adapter: self.labels.name_node(it.adapter.at.guid),
                leaf: self.labels.name_node(it.adapter.leaf),
                usual_leaf: self.labels.name_node(it.home),
            };
            let facts = Facts::WrongRail { adapters: cause.iter().map(name).collect() };
            let places = cause.iter().map(|it| self.labels.ends(it.adapter.at)).collect();
            self.raise(Code::WrongRail, places, facts).advice = advice;
        }
    }
}
