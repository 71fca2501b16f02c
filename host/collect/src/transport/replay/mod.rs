//! A capture in place of a fabric.
//!
//! While the requests are those of the recorded run, all happens again in the same order and at the
//! same times. From the first that differs, each request is looked up among the recorded ones.

mod events;
mod nodes;
mod records;

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::time::Duration;

use events::{Event, Events, Question, with_id};
use madcap_core::requester::Address;
use madcap_core::wire::{AttributeId, Header};
use madcap_formats::capture::{Capture, Content, End, Note, Opening, Record};
use madcap_local::PortError;
use madcap_topology::FileError;
use nodes::Nodes;
use records::Records;
use rustc_hash::FxHashMap;
use zerocopy::IntoBytes;

use super::{LocalPort, Received, Transport, header_of};
use crate::error::Result;

/// What became of one attempt. Fates are handed out in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    NotRecorded,
    /// By the event with this index.
    Answered(usize),
    Silence,
}

#[derive(Clone, Copy)]
struct Attempt<'a> {
    question: &'a Question,
    fate: Fate,
    reply: Option<&'a [u8]>,
}

pub struct Replay {
    port: LocalPort,
    events: Events,
    timeout: Duration,
    /// The next event, as long as the requests are those of the recorded run.
    next: Option<usize>,
    /// For each question, the attempts that have not been replayed.
    fates: FxHashMap<Question, VecDeque<Fate>>,
    /// Made once the requests are no longer those of the recorded run.
    index: Option<(Nodes, Records)>,
    /// By transaction id, the replies that were put together from several.
    composed: FxHashMap<u32, Vec<u8>>,
    under_way: BTreeMap<(Fate, u32), Question>,
    now: Duration,
    /// What is overdue after a wait is judged by the time at which the wait ended.
    has_just_waited: Cell<bool>,
    arrived: Vec<u8>,
}

impl Replay {
    pub fn new(path: &Path, capture: Capture) -> Result<(Self, Opening), FileError> {
        let mut records = capture.records.into_iter();
        let Some(Record {
            content: Content::Note(Note::Opened(opening)), time: Some(origin), ..
        }) = records.next()
        else {
            let cause =
                "only a capture made with --record can be replayed; `madcap decode` reads others";
            return Err(FileError::new(path, capture.cut.as_deref().unwrap_or(cause)));
        };
        let events = events::of(records, origin, &opening);
        let timeout = Duration::from_nanos(opening.timeout_nanoseconds);
        let mut fates = FxHashMap::<_, VecDeque<_>>::default();
        for Attempt { question, fate, .. } in attempts(&events, timeout) {
            fates.entry(question.clone()).or_default().push_back(fate);
        }
        let replay = Self {
            port: opening.port.into(),
            events,
            timeout,
            next: Some(0),
            fates,
            index: None,
            composed: FxHashMap::default(),
            under_way: BTreeMap::new(),
            now: Duration::ZERO,
            has_just_waited: false.into(),
            arrived: Vec::new(),
        };
        Ok((replay, opening))
    }

    fn upcoming(&self) -> Option<&(Duration, Event)> {
        self.events.get(self.next?)
    }

    fn fail_as_recorded(&self) -> Result<()> {
        match self.upcoming() {
            Some((_, Event::Failed(message))) => Err(PortError::Recorded(message.clone()).into()),
            _ => Ok(()),
        }
    }

    fn take_fate(&mut self, id: u32, question: &Question) -> Option<Fate> {
        if self.next.is_some() {
            return self.fates.get_mut(question)?.pop_front();
        }
        let (nodes, records) = self.index.get_or_insert_with(|| {
            let all = attempts(&self.events, self.timeout).into_iter();
            let unused = all.clone().filter(|it| self.fates[it.question].contains(&it.fate));
            (Nodes::of(all), Records::of(unused))
        });
        if let Some(fate) = nodes.fate(question) {
            return Some(fate);
        }
        if let Some((fate, reply)) = records.take(question) {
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

    /// The outer `None` means that the recorded run did not wait here.
    fn receive_in_step(&mut self) -> Option<Option<Received<'static>>> {
        let index = self.next?;
        let (time, event) = self.events.get(index)?;
        let received = match event {
            Event::Sent(..) | Event::Failed(_) | Event::Closed => return None,
            Event::Waited => None,
            Event::Ignored => {
                self.arrived.clear();
                Some(Received::Reply(&[]))
            }
            Event::Reply(id, reply) => {
                self.under_way.remove(&(Fate::Answered(index), *id));
                self.arrived.clone_from(reply);
                Some(Received::Reply(&[]))
            }
            Event::Request(from, request) => {
                self.arrived.clone_from(request);
                Some(Received::Request(*from, &[]))
            }
            Event::Unanswered(id) => {
                self.under_way.remove(&(Fate::Silence, *id));
                self.arrived = with_id(Header::default().as_bytes().to_vec(), *id);
                Some(Received::Unanswered(&[]))
            }
        };
        (self.now, self.next) = (*time, Some(index + 1));
        Some(received)
    }

    fn look_up(&mut self, deadline: Duration) -> Option<Received<'static>> {
        self.next = None;
        let Some(((fate, id), question)) = self.under_way.pop_first() else {
            self.now = self.now.max(deadline);
            return None;
        };
        self.arrived = with_id(question.mad(), id);
        Some(match fate {
            Fate::NotRecorded => Received::NotRecorded(&[]),
            Fate::Silence => Received::Unanswered(&[]),
            Fate::Answered(index) => {
                if let (time, Event::Reply(_, reply)) = &self.events[index] {
                    let is_smp = header_of(reply).class().is_subnet();
                    let reply = match &self.index {
                        Some((nodes, _)) if is_smp => nodes.reply_to(&question, reply),
                        _ => self.composed.remove(&id).unwrap_or_else(|| reply.clone()),
                    };
                    // The clock may go back, since a reading must bear the time that it was taken.
                    (self.now, self.arrived) = (*time, with_id(reply, id));
                }
                Received::Reply(&[])
            }
        })
    }
}

impl Transport for Replay {
    fn port(&self) -> LocalPort {
        self.port
    }

    fn now(&self) -> Duration {
        match (self.has_just_waited.take(), self.upcoming()) {
            (false, Some((time, Event::Sent(..) | Event::Closed))) => *time,
            _ => self.now,
        }
    }

    fn send(&mut self, address: Address, mad: &[u8], _lifetime: Duration) -> Result<()> {
        if header_of(mad).method().is_response() {
            return Ok(());
        }
        let id = header_of(mad).transaction_id() as u32;
        let question = Question::new(End { lid: address.lid, queue_pair: address.queue_pair }, mad);
        match self.upcoming() {
            Some((time, Event::Sent(sent_id, sent))) if *sent_id == id && *sent == question => {
                (self.now, self.next) = (*time, self.next.map(|index| index + 1));
            }
            _ => self.next = None,
        }
        let fate = self.take_fate(id, &question).unwrap_or(Fate::NotRecorded);
        self.under_way.insert((fate, id), question);
        self.fail_as_recorded()
    }

    fn receive(&mut self, deadline: Duration) -> Result<Option<Received<'_>>> {
        self.fail_as_recorded()?;
        let received = self.receive_in_step().unwrap_or_else(|| self.look_up(deadline));
        self.has_just_waited.set(received.is_none());
        Ok(received.map(|it| it.with(&self.arrived)))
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
