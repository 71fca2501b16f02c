//! Links that are down, and nodes that have gone or fallen silent.

use std::time::Duration;

use madcap_core::wire::Guid;
use madcap_model::{PortId, Snapshot};
use rustc_hash::{FxHashMap, FxHashSet};

use super::groups::Group;
use super::{Change, Event, History, Presence};

/// What a sweep shows of a link that is known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sighting {
    Unseen,
    /// One end is up, and nothing answers behind it.
    Silent,
    Down,
    /// One of its ports has another cable now.
    Replaced,
    Up,
}

fn sighting(snapshot: &Snapshot, [a, b]: [PortId; 2]) -> Sighting {
    let from = |near, far| match snapshot.port(near).map(|port| (port.peer, port.attribute())) {
        Some((Ok(peer), _)) if peer == far => Sighting::Up,
        Some((Ok(_), _)) => Sighting::Replaced,
        Some((_, Ok(info))) if info.is_up().is_err() => Sighting::Down,
        Some((Err(gap), Ok(_))) if gap.is_silence() => Sighting::Silent,
        // A saved topology lists only the ports that have a link.
        Some((Err(madcap_model::Gap::NOT_IN_FILE), _)) => Sighting::Down,
        _ => Sighting::Unseen,
    };
    match from(a, b) {
        Sighting::Up => Sighting::Up,
        near => near.max(from(b, a)),
    }
}

impl History {
    /// Takes in what a snapshot lacks. This needs no counters, and a repeat reports nothing.
    pub fn note_losses(&mut self, snapshot: &Snapshot, now: Duration) -> Vec<Event> {
        self.note_silent_returns(snapshot);
        let is_missing = |&guid: &Guid| snapshot.find(guid).is_none();
        let not_gone = self.nodes.iter().filter(|it| it.1.presence != Presence::Gone);
        let missing = not_gone.map(|it| *it.0).filter(is_missing).collect();
        let was_up = self.links.iter().filter(|link| link.down_since.is_none());
        let groups = self.groups(missing, was_up.map(|link| link.ends));

        let (mut gone, mut silent, mut presence) = (Vec::new(), Vec::new(), FxHashMap::default());
        for mut group in groups {
            let is_down = |&ends: &[PortId; 2]| sighting(snapshot, ends) >= Sighting::Down;
            if !snapshot.is_cut_off() && group.border.iter().all(is_down) {
                presence.extend(group.nodes.iter().map(|&guid| (guid, Presence::Gone)));
                gone.push(group);
                continue;
            }
            presence.extend(group.nodes.iter().map(|&guid| (guid, Presence::Hidden)));
            group.border.retain(|&ends| sighting(snapshot, ends) == Sighting::Silent);
            let unanswered = group.border.iter().map(|ends| ends[0].guid);
            presence.extend(unanswered.clone().map(|guid| (guid, Presence::Silent)));
            let new =
                unanswered.into_iter().find(|&it| self.presence(it) != Some(Presence::Silent));
            if let Some(index) = group.nodes.iter().position(|&it| Some(it) == new) {
                group.nodes.swap(0, index);
                silent.push(group);
            }
        }
        for (guid, presence) in presence {
            self.nodes.entry(guid).and_modify(|node| {
                node.since = if node.presence == Presence::Present { now } else { node.since };
                node.presence = presence;
            });
        }

        let mut events = Vec::new();
        for group in self.by_host(gone) {
            events.push(self.departure(&group));
        }
        let reported =
            FxHashSet::from_iter(events.iter().flat_map(|it| &it.nodes).map(|it| it.guid));
        for group in self.by_host(silent) {
            events.push(self.group_event(&group, Change::NodeSilent));
        }
        self.note_links_down(snapshot, |guid| reported.contains(&Some(guid)), now, &mut events);
        events
    }

    /// A link that is up again is no longer down, even if nothing answers behind it yet.
    fn note_silent_returns(&mut self, snapshot: &Snapshot) {
        for link in &mut self.links {
            if link
                .down_since
                .take_if(|_| sighting(snapshot, link.ends) == Sighting::Silent)
                .is_some()
            {
                for at in link.ends {
                    if let Some(node) =
                        self.nodes.get_mut(&at.guid).filter(|it| it.presence == Presence::Gone)
                    {
                        node.presence = Presence::Hidden;
                    }
                }
            }
        }
    }

    fn departure(&self, group: &Group) -> Event {
        if !self.hangs_on_one_link(group) {
            return self.group_event(group, Change::NodeGone);
        }
        let mut event = self.group_event(group, Change::LinkDown { is_local: false });
        event.ends.reverse();
        event
    }

    fn note_links_down(
        &mut self,
        snapshot: &Snapshot,
        has_just_gone: impl Fn(Guid) -> bool,
        now: Duration,
        events: &mut Vec<Event>,
    ) {
        let mut replaced = FxHashSet::default();
        for index in 0..self.links.len() {
            let ends = self.links[index].ends;
            let (seen, is_explained) =
                (sighting(snapshot, ends), ends.iter().any(|at| has_just_gone(at.guid)));
            replaced.extend((seen == Sighting::Replaced).then_some(ends));
            let is_down = is_explained || matches!(seen, Sighting::Down | Sighting::Replaced);
            if is_down && self.links[index].down_since.is_none() {
                self.links[index].down_since = Some(now);
                let is_local = snapshot.is_cut_off();
                events.extend(
                    (!is_explained)
                        .then(|| Event::at(self.name_ends(ends), Change::LinkDown { is_local })),
                );
            }
        }
        self.retain_links(|link| !replaced.contains(&link.ends));
    }
}
