//! Links that have come up or retrained, and nodes that are back or have restarted.

use std::time::Duration;

use madcap_model::{Labels, Link, PortId, Snapshot};
use rustc_hash::{FxHashMap, FxHashSet};

use super::event::Training;
use super::{Change, Event, History, KnownLink, KnownNode, Presence};
use crate::restart::Counts;

/// A link that has been down since it was last seen up, or is new.
pub(super) struct Bounce<'a> {
    pub link: Link<'a>,
    pub is_new: bool,
    pub times: u64,
    /// For each end, whether its counters say that its device has restarted.
    pub restarted: [bool; 2],
}

fn counts(link: &Link<'_>) -> [Counts; 2] {
    link.ends.map(|end| Counts::of(end.1.sample().ok()))
}

impl KnownLink {
    /// How often it has been down since it was last seen up.
    fn take_downs(&mut self, link: &Link<'_>) -> u64 {
        let now = counts(link);
        let growth = [0, 1].map(|end| {
            now[end].downs_since(self.counts[end]).map(|it| it.saturating_sub(self.uncounted[end]))
        });
        let has_other_rate = self.rate.zip(link.rate().ok()).is_some_and(|it| it.0 != it.1);
        let least = u64::from(self.down_since.is_some() || has_other_rate);
        let times = growth.into_iter().flatten().fold(least, u64::max);
        let counts_on =
            |end: usize| growth[end].is_some() && !now[end].shows_restart(self.counts[end]);
        self.could_tell = !growth.contains(&None) || (0..2).any(counts_on);
        // An end that has restarted will never count it.
        self.uncounted = [0, 1].map(|end| match now[end].shows_restart(self.counts[end]) {
            true => 0,
            false => growth[end].map_or(0, |counted| times - counted),
        });
        times
    }

    fn keep(&mut self, link: &Link<'_>, has_bounced: bool) {
        for (kept, now) in self.counts.iter_mut().zip(counts(link)) {
            // A count from before a flap that has been reported would report it again.
            if now.counts_downs() || has_bounced {
                *kept = now;
            }
        }
        self.rate = link.rate().ok().or(self.rate.filter(|_| !has_bounced));
        self.state = link.state().ok().or(self.state.filter(|_| !has_bounced));
        self.down_since = None;
    }
}

impl History {
    /// Returns the ports whose links have been down.
    pub(super) fn note_gains(
        &mut self,
        snapshot: &Snapshot,
        labels: &Labels<'_>,
        now: Duration,
        events: &mut Vec<Event>,
    ) -> FxHashSet<PortId> {
        let mut arrivals = FxHashMap::default();
        for node in snapshot.nodes() {
            let before = self.presence(node.guid);
            if !matches!(before, Some(Presence::Present | Presence::Hidden)) {
                arrivals.insert(node.guid, before);
            }
            let known = self.nodes.entry(node.guid).or_insert_with(|| KnownNode::new(node, labels));
            known.presence = Presence::Present;
        }
        let bounces = self.find_bounces(snapshot, events);
        let links = || snapshot.links().map(|link| link.ids());

        // A node that comes back or restarts explains what its links do.
        let mut explained = FxHashSet::default();
        let mut with_their_link = FxHashSet::default();
        for group in self.by_host(self.groups(arrivals.keys().copied().collect(), links())) {
            let (first, before) = (group.nodes[0], arrivals[&group.nodes[0]]);
            if self.hangs_on_one_link(&group) && before != Some(Presence::Silent) {
                with_their_link.insert(first);
                continue;
            }
            let away_seconds = now.saturating_sub(self.nodes[&first].since).as_secs_f64();
            let change = before.map_or(Change::NodeNew, |_| Change::NodeBack { away_seconds });
            events.push(self.group_event(&group, change));
            explained.extend(group.nodes);
        }
        let restarts = self.restarts(snapshot, &bounces, |guid| !arrivals.contains_key(&guid));
        for group in &restarts {
            events.push(self.group_event(group, Change::NodeRestarted));
            explained.extend(group.nodes.iter().copied());
        }

        let mut restarted = FxHashSet::from_iter(restarts.into_iter().flat_map(|it| it.nodes));
        for bounce in &bounces {
            let guids = bounce.link.ids().map(|at| at.guid);
            let fresh = guids.into_iter().zip(bounce.restarted).filter(|it| it.1).map(|it| it.0);
            restarted.extend(fresh.filter(|guid| arrivals.contains_key(guid)));
            if !guids.iter().any(|guid| explained.contains(guid)) {
                let mut event = self.link_event(bounce, now);
                let nodes = guids.iter().filter(|guid| with_their_link.contains(guid));
                event.nodes.extend(nodes.map(|guid| self.nodes[guid].place.clone()));
                events.push(event);
            }
            self.links[self.link_at[&bounce.link.ids()[0]]].keep(&bounce.link, true);
        }
        for guid in restarted {
            self.nodes.entry(guid).and_modify(|node| {
                node.restarts += 1;
                node.recent_restarts.add(1, now);
            });
        }
        bounces.iter().flat_map(|it| it.link.ids()).collect()
    }

    /// Adds the new links, and brings up to date those that have stayed up.
    fn find_bounces<'a>(
        &mut self,
        snapshot: &'a Snapshot,
        events: &mut Vec<Event>,
    ) -> Vec<Bounce<'a>> {
        let mut bounces = Vec::new();
        for link in snapshot.links() {
            let ends = link.ids();
            let Some(&index) = self.link_at.get(&ends[0]) else {
                self.link_at.extend(ends.map(|at| (at, self.links.len())));
                self.links.push(KnownLink::new(&link));
                bounces.push(Bounce { link, is_new: true, times: 0, restarted: [false; 2] });
                continue;
            };
            let known = &mut self.links[index];
            let times = known.take_downs(&link);
            if times > 0 {
                let restarted =
                    [0, 1].map(|end| counts(&link)[end].shows_restart(known.counts[end]));
                bounces.push(Bounce { link, is_new: false, times, restarted });
                continue;
            }
            let states = known.state.zip(link.state().ok()).filter(|it| it.0 != it.1);
            known.keep(&link, false);
            if let Some((earlier, state)) = states {
                let (earlier_state, state) = (earlier.to_string(), state.to_string());
                events.push(Event::at(
                    self.name_ends(ends),
                    Change::LinkState { state, earlier_state },
                ));
            }
        }
        bounces
    }

    fn link_event(&mut self, bounce: &Bounce<'_>, now: Duration) -> Event {
        let Bounce { link, is_new, times, restarted } = bounce;
        let known = &mut self.links[self.link_at[&link.ids()[0]]];
        // Between two sweeps, a restart would have shown at all of the device's ports.
        let restarted = known.down_since.is_some() && restarted.contains(&true);
        let training = Training {
            rate: link.rate().ok(),
            earlier_rate: known.rate,
            state: link.state().ok().map(|it| it.to_string()),
            flaps_in_last_hour: known.add_flaps(if restarted { 0 } else { *times }, now),
        };
        let down_seconds = known.down_since.map(|since| now.saturating_sub(since).as_secs_f64());
        let change = match *is_new || down_seconds.is_some() {
            true => Change::LinkUp { training, down_seconds, restarted },
            false => Change::LinkRetrained { training, times: *times },
        };
        Event::at(self.name_ends(link.ids()), change)
    }
}
