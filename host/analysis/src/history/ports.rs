//! Changes of nodes that have stayed: names, LIDs, managers and errors.

use std::collections::BTreeMap;
use std::time::Duration;

use madcap_core::wire::{Counter, SmState};
use madcap_model::{Labels, PortId, Samples, Selection, Snapshot};
use rustc_hash::FxHashSet;

use super::event::{Growth, LidChange};
use super::{Change, Event, History, KnownNode, Presence};
use crate::check::Policy;
use crate::traffic::is_of_signal;

/// Errors that keep rising are news again only after this long without any.
const QUIET: Duration = Duration::from_secs(10 * 60);

impl History {
    pub(super) fn note_names(
        &mut self,
        snapshot: &Snapshot,
        labels: &Labels<'_>,
        events: &mut Vec<Event>,
    ) {
        for node in snapshot.nodes().iter().filter(|node| node.description.is_ok()) {
            let Some(known) = self.nodes.get_mut(&node.guid) else { continue };
            let is_renamed =
                known.place.description.as_deref() != node.description_text().as_deref();
            if is_renamed || known.place.name() != labels.node(node.guid) {
                let (restarts, recent_restarts) =
                    (known.restarts, std::mem::take(&mut known.recent_restarts));
                let new = KnownNode { restarts, recent_restarts, ..KnownNode::new(node, labels) };
                let earlier = std::mem::replace(known, new).place.description;
                if let Some(earlier_name) = earlier.filter(|_| is_renamed) {
                    let event = Event::at(Vec::new(), Change::NodeRenamed { earlier_name });
                    events.push(Event { nodes: vec![known.place.clone()], ..event });
                }
            }
        }
    }

    pub(super) fn note_lids(&mut self, snapshot: &Snapshot, events: &mut Vec<Event>) {
        let (mut ends, mut lids) = (Vec::new(), Vec::new());
        for (node, port) in Selection::FABRIC.agents(snapshot) {
            let at = node.id(port.number);
            if let Some(lid) = port.lid
                && let Some(earlier_lid) = self.lids.insert(at, lid).filter(|&it| it != lid)
            {
                ends.push(self.name_port(at));
                lids.push(LidChange { lid, earlier_lid });
            }
        }
        events.extend((!lids.is_empty()).then(|| Event::at(ends, Change::LidChanged { lids })));
    }

    pub(super) fn note_managers(&mut self, snapshot: &Snapshot, events: &mut Vec<Event>) {
        let earlier = self.managers.clone();
        // One that cannot be asked may still run.
        self.managers.retain(|at, _| match snapshot.port(*at).map(|port| port.attribute()) {
            Some(Ok(info)) => info.has_manager(),
            Some(Err(_)) => true,
            None => matches!(self.nodes[&at.guid].presence, Presence::Silent | Presence::Hidden),
        });
        self.managers.extend(snapshot.managers().map(|(at, manager)| (at, manager.state())));
        let having = |all: &BTreeMap<PortId, SmState>, state| {
            Vec::from_iter(all.iter().filter(|it| *it.1 == state).map(|it| self.name_port(*it.0)))
        };
        let [[masters, standbys], [earlier_masters, earlier_standbys]] = [&self.managers, &earlier]
            .map(|all| [SmState::MASTER, SmState::STANDBY].map(|state| having(all, state)));
        if masters != earlier_masters || standbys != earlier_standbys {
            events.push(Event::at(
                masters.clone(),
                Change::ManagerChanged { masters, standbys, earlier_masters },
            ));
        }
    }

    /// A link that goes down or trains counts errors too, so the ports that have `bounced` are left out.
    pub(super) fn note_errors(
        &mut self,
        snapshot: &Snapshot,
        earlier: &Samples,
        policy: &Policy,
        bounced: &FxHashSet<PortId>,
        now: Duration,
        events: &mut Vec<Event>,
    ) {
        self.last_errors.retain(|_, &mut time| now.saturating_sub(time) < QUIET);
        for link in snapshot.links() {
            let (mut counters, known) = (Vec::new(), &mut self.links[self.link_at[&link.ids()[0]]]);
            for ((at, (_, port)), end) in link.ids().into_iter().zip(link.ends).zip(0..) {
                let Ok(sample) = port.sample() else { continue };
                let total = known.errors.get_or_insert(0);
                let Some(before) = earlier.get(&at).filter(|_| !bounced.contains(&at)) else {
                    continue;
                };
                for (counter, value) in sample.errors().filter(|it| it.0 != Counter::LinkDowned) {
                    let own = sample.own_vl15_drops.saturating_sub(before.own_vl15_drops);
                    let limit = policy.limits(counter, snapshot.technology()).growth;
                    let limit =
                        limit.saturating_add(if counter == Counter::Vl15Dropped { own } else { 0 });
                    let growth =
                        before.get(counter).map_or(0, |before| value.saturating_sub(before));
                    *total = total.saturating_add(if is_of_signal(counter) { growth } else { 0 });
                    counters.extend((growth > limit).then_some(Growth { end, counter, growth }));
                }
            }
            if !counters.is_empty() && self.last_errors.insert(link.ids()[0], now).is_none() {
                events
                    .push(Event::at(self.name_ends(link.ids()), Change::ErrorsRising { counters }));
            }
        }
    }
}
