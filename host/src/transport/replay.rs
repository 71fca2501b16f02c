//! A capture in place of a fabric.
//!
//! While the requests are those of the recorded run, all happens again in the same order and at the
//! same times. From the first that differs, each request is looked up among the recorded ones.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::time::Duration;

use madcap_core::requester::Address;
use madcap_core::wire::{Header, Status};
use madcap_topology::FileError;
use rustc_hash::FxHashMap;
use zerocopy::{FromBytes, IntoBytes};

use super::{LocalPort, Received, Transport, header_of};
use crate::capture::{Capture, Content, End, Note, Opening, Record, blank_keys};
use crate::error::Result;

/// A request without what differs from one run to the next: its id and its keys.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Question(End, Vec<u8>);

impl Question {
    fn new(to: End, mad: &[u8]) -> Self {
        let mut mad = mad.to_vec();
        blank_keys(&mut mad);
        Self(to, with_id(mad, 0))
    }
}

enum Event {
    Sent(u32, Question),
    Reply(u32, Vec<u8>),
    Unanswered(u32),
    Waited,
    Closed,
}

/// What became of one attempt. Fates are handed out in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    NotRecorded,
    /// By the event with this index.
    Answered(usize),
    Silence,
}

pub struct Replay {
    port: LocalPort,
    events: Vec<(Duration, Event)>,
    /// The next event, as long as the requests are those of the recorded run.
    next: Option<usize>,
    /// For each question, the attempts that have not been replayed.
    fates: FxHashMap<Question, VecDeque<Fate>>,
    under_way: BTreeMap<(Fate, u32), Header>,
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
        let timed =
            |record: Record| Some((record.time?.saturating_sub(origin), event(record.content)?));
        let events: Vec<_> = records.filter_map(timed).collect();
        let replay = Self {
            port: opening.port.into(),
            fates: fates(&events, Duration::from_nanos(opening.timeout_nanoseconds)),
            events,
            next: Some(0),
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

    fn take_fate(&mut self, question: &Question) -> Option<Fate> {
        let fates = self.fates.get_mut(question)?;
        let fate = fates.pop_front()?;
        // Out of step, a second reading would have no true time, and a rate would be made up.
        if let (None, Fate::Answered(index)) = (self.next, fate)
            && let Event::Reply(_, reply) = &self.events[index].1
            && header(reply).is_some_and(|header| header.status() == Status::OK)
        {
            fates.clear();
        }
        Some(fate)
    }

    /// The outer `None` means that the recorded run did not wait here.
    fn receive_in_step(&mut self) -> Option<Option<Received<'static>>> {
        let index = self.next?;
        let (time, event) = self.events.get(index)?;
        let received = match event {
            Event::Sent(..) | Event::Closed => return None,
            Event::Waited => None,
            Event::Reply(id, reply) => {
                self.under_way.remove(&(Fate::Answered(index), *id));
                self.arrived.clone_from(reply);
                Some(Received::Reply(&[]))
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
        let Some(((fate, id), request)) = self.under_way.pop_first() else {
            self.now = self.now.max(deadline);
            return None;
        };
        self.arrived = request.as_bytes().to_vec();
        Some(match fate {
            Fate::NotRecorded => Received::NotRecorded(&[]),
            Fate::Silence => Received::Unanswered(&[]),
            Fate::Answered(index) => {
                if let (time, Event::Reply(_, reply)) = &self.events[index] {
                    (self.now, self.arrived) = (self.now.max(*time), with_id(reply.clone(), id));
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

    fn send(&mut self, address: Address, mad: &[u8], _timeout: Duration) -> Result<()> {
        let id = header_of(mad).transaction_id() as u32;
        let question = Question::new(End { lid: address.lid, queue_pair: address.queue_pair }, mad);
        match self.upcoming() {
            Some((time, Event::Sent(sent_id, sent))) if *sent_id == id && *sent == question => {
                (self.now, self.next) = (*time, self.next.map(|index| index + 1));
            }
            _ => self.next = None,
        }
        let fate = self.take_fate(&question).unwrap_or(Fate::NotRecorded);
        self.under_way.insert((fate, id), header_of(mad));
        Ok(())
    }

    fn receive(&mut self, deadline: Duration) -> Result<Option<Received<'_>>> {
        let received = self.receive_in_step().unwrap_or_else(|| self.look_up(deadline));
        self.has_just_waited.set(received.is_none());
        Ok(received.map(|it| it.with(&self.arrived)))
    }
}

fn header(mad: &[u8]) -> Option<&Header> {
    Header::ref_from_prefix(mad).ok().map(|(header, _)| header)
}

fn with_id(mut mad: Vec<u8>, id: u32) -> Vec<u8> {
    if let Ok((header, _)) = Header::mut_from_prefix(&mut mad) {
        header.set_transaction_id(id.into());
    }
    mad
}

fn event(content: Content) -> Option<Event> {
    Some(match content {
        Content::Mad(envelope, mad) => {
            let header = header(&mad)?;
            let id = header.transaction_id() as u32;
            if header.method().is_response() {
                Event::Reply(id, mad)
            } else {
                Event::Sent(id, Question::new(envelope?.destination, &mad))
            }
        }
        Content::Note(Note::Waited) => Event::Waited,
        Content::Note(Note::Unanswered { id }) => Event::Unanswered(id),
        Content::Note(Note::Closed) => Event::Closed,
        Content::Note(Note::Opened(_)) => return None,
    })
}

fn fates(events: &[(Duration, Event)], timeout: Duration) -> FxHashMap<Question, VecDeque<Fate>> {
    let mut by_id = FxHashMap::default();
    let mut last_wait = None;
    for (index, (time, event)) in events.iter().enumerate() {
        match event {
            Event::Reply(id, _) => _ = by_id.entry(*id).or_insert(Fate::Answered(index)),
            Event::Unanswered(id) => _ = by_id.entry(*id).or_insert(Fate::Silence),
            Event::Waited => last_wait = Some(*time),
            Event::Sent(..) | Event::Closed => {}
        }
    }
    let mut fates = FxHashMap::<_, VecDeque<_>>::default();
    for (time, event) in events {
        if let Event::Sent(id, question) = event {
            // A request that was still under way when the capture ended did not time out.
            let has_expired = last_wait >= Some(time.saturating_add(timeout));
            let otherwise = if has_expired { Fate::Silence } else { Fate::NotRecorded };
            fates
                .entry(question.clone())
                .or_default()
                .push_back(*by_id.get(id).unwrap_or(&otherwise));
        }
    }
    fates
}
