//! What earlier sweeps have shown of a fabric, and what has changed since.
//!
//! One cause is one [`Event`]: a switch that dies takes its links and hosts with it. What cannot be
//! seen, as behind a silent switch, stays as it was last seen. Times are those since the start.

mod event;
mod gains;
mod groups;
mod losses;
mod ports;
mod restarts;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

pub use event::{Change, Event};
use madcap_core::policy::Rate;
use madcap_core::wire::{Guid, PortState, SmState};
use madcap_model::text::safe;
use madcap_model::{AnyLid, Kind, Labels, Link, NamedPlace, Node, PortId, Samples, Snapshot};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::Policy;
use crate::restart::Counts;

/// What has been gone for this long was taken out on purpose.
const FORGET_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);
const HOUR: Duration = Duration::from_secs(3600);
const MOST_RECENT: usize = 255;

#[derive(Default)]
pub struct History {
    nodes: FxHashMap<Guid, KnownNode>,
    links: Vec<KnownLink>,
    /// The index of the link at each port.
    link_at: FxHashMap<PortId, usize>,
    lids: FxHashMap<PortId, AnyLid>,
    managers: BTreeMap<PortId, SmState>,
    /// When errors last rose, by the first end of each link.
    last_errors: FxHashMap<PortId, Duration>,
}

pub struct KnownNode {
    pub place: NamedPlace,
    /// Its own name, which no namesake changes. Safe to print, as is the next.
    pub name: String,
    pub host: Option<String>,
    pub kind: Kind,
    pub presence: Presence,
    /// When it was first missed.
    since: Duration,
    pub restarts: u64,
    recent_restarts: Recent,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Present,
    /// A link to it is up, and it does not answer.
    Silent,
    /// Nothing can be told, since the way to it is silent, or this host's own link is down.
    Hidden,
    Gone,
}

pub struct KnownLink {
    pub ends: [PortId; 2],
    port_labels: [Option<String>; 2],
    /// When it was first seen to be down, if it is.
    pub down_since: Option<Duration>,
    /// How often it has gone down and come up again, with no restart to explain it.
    pub flaps: u64,
    recent_flaps: Recent,
    /// Of the signal, at both ends, in the sweeps between which it stayed up. `None` until one end is read.
    pub errors: Option<u64>,
    /// These are as of when it was last up.
    rate: Option<Rate>,
    state: Option<PortState>,
    counts: [Counts; 2],
    /// The ends are not read at one moment, so one may count a flap a sweep after the other.
    uncounted: [u64; 2],
    /// Whether, in the last sweep, the counters of some end could have shown a flap.
    could_tell: bool,
}

/// When something happened, in the last hour.
#[derive(Default)]
struct Recent(VecDeque<Duration>);

impl Recent {
    fn add(&mut self, times: u64, now: Duration) {
        self.0.extend((0..times).take(MOST_RECENT).map(|_| now));
        self.0.drain(..self.0.len().saturating_sub(MOST_RECENT));
    }

    fn age(&mut self, now: Duration) {
        self.0.retain(|&time| now.saturating_sub(time) < HOUR);
    }
}

impl History {
    /// Takes in a sweep, and says what has changed. `earlier` has each port's last sample.
    pub fn update(
        &mut self,
        snapshot: &Snapshot,
        earlier: &Samples,
        policy: &Policy,
        now: Duration,
    ) -> Vec<Event> {
        let is_first = self.nodes.is_empty();
        self.links.iter_mut().for_each(|link| link.recent_flaps.age(now));
        self.nodes.values_mut().for_each(|node| node.recent_restarts.age(now));
        let mut events = self.note_losses(snapshot, now);
        let labels = Labels::new(snapshot);
        let retrained = self.note_gains(snapshot, &labels, now, &mut events);
        self.note_names(snapshot, &labels, &mut events);
        self.note_lids(snapshot, &mut events);
        self.note_managers(snapshot, &mut events);
        self.note_errors(snapshot, earlier, policy, &retrained, now, &mut events);
        self.forget(now);
        if is_first { Vec::new() } else { events }
    }

    pub fn node(&self, guid: Guid) -> Option<&KnownNode> {
        self.nodes.get(&guid)
    }

    /// In no order.
    pub fn nodes(&self) -> impl Iterator<Item = (Guid, &KnownNode)> {
        self.nodes.iter().map(|(&guid, node)| (guid, node))
    }

    pub fn links(&self) -> &[KnownLink] {
        &self.links
    }

    /// The link that a port has, or last had.
    pub fn link(&self, at: PortId) -> Option<&KnownLink> {
        self.link_at.get(&at).map(|&index| &self.links[index])
    }

    pub fn is_present(&self, guid: Guid) -> bool {
        self.presence(guid) == Some(Presence::Present)
    }

    fn presence(&self, guid: Guid) -> Option<Presence> {
        self.nodes.get(&guid).map(|node| node.presence)
    }

    /// A port of a node that is known.
    pub fn name_port(&self, at: PortId) -> NamedPlace {
        let port_label = self
            .link(at)
            .and_then(|link| link.port_labels[usize::from(link.ends[0] != at)].clone());
        NamedPlace { port: Some(at.port), port_label, ..self.nodes[&at.guid].place.clone() }
    }

    fn name_ends(&self, ends: [PortId; 2]) -> Vec<NamedPlace> {
        ends.map(|at| self.name_port(at)).into()
    }

    fn retain_links(&mut self, keep: impl FnMut(&KnownLink) -> bool) {
        let before = self.links.len();
        self.links.retain(keep);
        if self.links.len() < before {
            let ends =
                self.links.iter().zip(0..).flat_map(|(it, index)| it.ends.map(|at| (at, index)));
            self.link_at = ends.collect();
        }
    }

    /// Drops what has long been gone, and each node whose cables have all been given to others.
    fn forget(&mut self, now: Duration) {
        let is_old = |since: Duration| now.saturating_sub(since) > FORGET_AFTER;
        let away = self.nodes.iter().filter(|it| it.1.presence != Presence::Present);
        let mut unlinked = FxHashSet::from_iter(away.clone().map(|it| *it.0));
        let old = FxHashSet::from_iter(away.filter(|it| is_old(it.1.since)).map(|it| *it.0));
        self.retain_links(|link| {
            !link.down_since.is_some_and(is_old)
                && !link.ends.iter().any(|at| old.contains(&at.guid))
        });
        if !unlinked.is_empty() {
            for at in self.link_at.keys() {
                unlinked.remove(&at.guid);
            }
            self.nodes.retain(|guid, _| !unlinked.contains(guid));
            self.lids.retain(|at, _| !unlinked.contains(&at.guid));
            self.managers.retain(|at, _| !unlinked.contains(&at.guid));
        }
    }
}

impl KnownNode {
    fn new(node: &Node, labels: &Labels<'_>) -> Self {
        Self {
            place: labels.name_node(node.guid),
            name: node.name().map(safe).unwrap_or_default(),
            host: node.adapter_name().map(|it| safe(it.host.as_bytes())),
            kind: node.kind,
            presence: Presence::Present,
            since: Duration::ZERO,
            restarts: 0,
            recent_restarts: Recent::default(),
        }
    }

    /// Those of the hour before the last sweep.
    pub fn recent_restarts(&self) -> usize {
        self.recent_restarts.0.len()
    }
}

impl KnownLink {
    fn new(link: &Link<'_>) -> Self {
        let label = |(node, port): (&Node, &madcap_model::Port)| {
            node.port_label(port.number).map(|it| safe(it.as_bytes()))
        };
        Self {
            ends: link.ids(),
            port_labels: link.ends.map(label),
            down_since: None,
            flaps: 0,
            recent_flaps: Recent::default(),
            errors: None,
            rate: None,
            state: None,
            counts: Default::default(),
            uncounted: [0; 2],
            could_tell: false,
        }
    }

    pub fn other_end(&self, at: PortId) -> PortId {
        self.ends[usize::from(self.ends[0] == at)]
    }

    /// Those of the hour before the last sweep.
    pub fn recent_flaps(&self) -> usize {
        self.recent_flaps.0.len()
    }

    /// Returns how many are recent.
    fn add_flaps(&mut self, flaps: u64, now: Duration) -> usize {
        self.flaps = self.flaps.saturating_add(flaps);
        self.recent_flaps.add(flaps, now);
        self.recent_flaps()
    }
}
