//! A whole capture in memory, for a run that asks otherwise than the recorded one did.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use madcap_core::wire::AttributeId;
use rustc_hash::FxHashMap;

use super::events::{Event, Events, Question, with_id};
use super::nodes::Nodes;
use super::records::Records;
use crate::transport::{Received, header_of};

/// What became of one attempt. Fates are handed out in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    NotRecorded,
    /// By the event with this index.
    Answered(usize),
    Silence,
}

#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub question: &'a Question,
    pub fate: Fate,
    pub reply: Option<&'a [u8]>,
}

pub struct Lookup {
    events: Events,
    /// For each question, the attempts that have not been replayed.
    fates: FxHashMap<Question, VecDeque<Fate>>,
    nodes: Nodes,
    records: Records,
    /// By transaction id, the replies that were put together from several.
    composed: FxHashMap<u32, Vec<u8>>,
    under_way: BTreeMap<(Fate, u32), Question>,
}

impl Lookup {
    /// Takes over once so many events have been `replayed` in order.
    pub fn after(replayed: usize, events: Events, timeout: Duration) -> Self {
        let (all, mut under_way) = (attempts(&events, timeout), BTreeMap::new());
        let mut fates = FxHashMap::<_, VecDeque<_>>::default();
        for Attempt { question, fate, .. } in &all {
            fates.entry((*question).clone()).or_default().push_back(*fate);
        }
        for (index, (_, event)) in events.iter().enumerate().take(replayed) {
            match event {
                Event::Sent(id, question) => {
                    let fate = fates.get_mut(question).and_then(VecDeque::pop_front);
                    under_way.insert((fate.unwrap_or(Fate::NotRecorded), *id), question.clone());
                }
                Event::Reply(id, _) => _ = under_way.remove(&(Fate::Answered(index), *id)),
                Event::Unanswered(id) => _ = under_way.remove(&(Fate::Silence, *id)),
                _ => {}
            }
        }
        let left = BTreeSet::from_iter(fates.values().flatten());
        let unused = all.iter().copied().filter(|it| left.contains(&it.fate));
        let (nodes, records) = (Nodes::of(all.iter().copied()), Records::of(unused));
        Self { events, fates, nodes, records, composed: FxHashMap::default(), under_way }
    }

    pub fn send(&mut self, id: u32, question: Question) {
        let fate = self.take_fate(id, &question).unwrap_or(Fate::NotRecorded);
        self.under_way.insert((fate, id), question);
    }

    fn take_fate(&mut self, id: u32, question: &Question) -> Option<Fate> {
        if let Some(fate) = self.nodes.fate(question) {
            return Some(fate);
        }
        if let Some((fate, reply)) = self.records.take(question) {
            self.composed.insert(id, reply);
            return Some(fate);
        }
        // Each reading of a counter is given once, with its own time, so that no rate is made up.
        let fates = self.fates.get_mut(question)?;
        let is_constant = header_of(&question.mad()).attribute_id() == AttributeId::CLASS_PORT_INFO;
        match fates.len() {
            1 if is_constant => fates.front().copied(),
            _ => fates.pop_front(),
        }
    }

    /// What comes next, its bytes, and for a reply the time at which it came.
    pub fn receive(&mut self) -> Option<(Received<'static>, Vec<u8>, Option<Duration>)> {
        let ((fate, id), question) = self.under_way.pop_first()?;
        let answer = if let Fate::Answered(index) = fate { self.events.get(index) } else { None };
        Some(match (fate, answer) {
            (_, Some((time, Event::Reply(_, reply)))) => {
                let reply = match header_of(reply).class().is_subnet() {
                    true => self.nodes.reply_to(&question, reply),
                    false => self.composed.remove(&id).unwrap_or_else(|| reply.clone()),
                };
                (Received::Reply(&[]), with_id(reply, id), Some(*time))
            }
            (Fate::Silence, _) => (Received::Unanswered(&[]), with_id(question.mad(), id), None),
            _ => (Received::NotRecorded(&[]), with_id(question.mad(), id), None),
        })
    }
}

fn attempts(events: &Events, timeout: Duration) -> Vec<Attempt<'_>> {
    let mut by_id = FxHashMap::default();
    let mut last_wait = None;
    for (index, (time, event)) in events.iter().enumerate() {
        match event {
            Event::Reply(id, reply) => {
                by_id.entry(*id).or_insert((Fate::Answered(index), Some(&reply[..])));
            }
            Event::Unanswered(id) => _ = by_id.entry(*id).or_insert((Fate::Silence, None)),
            Event::Waited => last_wait = Some(*time),
            Event::Sent(..)
            | Event::Request(..)
            | Event::Ignored
            | Event::Failed(_)
            | Event::Closed => {}
        }
    }
    let mut attempts = Vec::new();
    for (time, event) in events {
        if let Event::Sent(id, question) = event {
            // A request that was still under way when the capture ended did not time out.
            let has_expired = last_wait >= Some(time.saturating_add(timeout));
            let otherwise = if has_expired { Fate::Silence } else { Fate::NotRecorded };
            let (fate, reply) = by_id.get(id).copied().unwrap_or((otherwise, None));
            attempts.push(Attempt { question, fate, reply });
        }
    }
    attempts
}
