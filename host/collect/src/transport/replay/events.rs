//! A capture as the events of the run that made it.

use std::mem;
use std::time::Duration;

use madcap_core::catalogue::blank_keys;
use madcap_core::requester::Address;
use madcap_core::wire::administration::{DATA_OFFSET, SaHeader};
use madcap_core::wire::{Class, Header, Mad};
use madcap_formats::capture::{Addition, Content, End, Note, Opening, Record};
use madcap_local::PortError;
use rustc_hash::FxHashMap;
use zerocopy::FromBytes;

use crate::transport::header_of;

/// A request without what differs from run to run or release to release: its id, keys and padding.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Question {
    pub to: End,
    bytes: Vec<u8>,
}

impl Question {
    pub fn new(to: End, mad: &[u8]) -> Self {
        let mut bytes = with_id(mad.to_vec(), 0);
        blank_keys(&mut bytes);
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        bytes.shrink_to_fit();
        Self { to, bytes }
    }

    /// The request again, as long as an InfiniBand one at least.
    pub fn mad(&self) -> Vec<u8> {
        let mut mad = self.bytes.clone();
        mad.resize(mad.len().max(Mad::SIZE), 0);
        mad
    }
}

pub enum Event {
    Sent(u32, Question),
    Reply(u32, Vec<u8>),
    /// From another port.
    Request(Address, Vec<u8>),
    /// A reply that the recorded run did not take, since it came late.
    Ignored,
    Unanswered(u32),
    Waited,
    /// The port failed, with this message.
    Failed(String),
    Closed,
}

pub type Events = Vec<(Duration, Event)>;

pub type Stream = Box<dyn Iterator<Item = (Duration, Event)>>;

/// The events of `records`, with their times since `origin`.
pub fn of(
    records: impl Iterator<Item = Record> + 'static,
    origin: Duration,
    opening: &Opening,
) -> Stream {
    let (mut is_serving, mut table) = (false, Vec::new());
    let timed = move |record: Record| {
        let is_note = matches!(record.content, Content::Note(Note::Serving));
        let event = match mem::replace(&mut is_serving, is_note) {
            true => request(record.content)?,
            false => event(joined(&mut table, record.content)?)?,
        };
        Some((record.time?.saturating_sub(origin), event))
    };
    let events = records.filter_map(timed);
    if [Addition::Patience, Addition::FailureNote].into_iter().all(|it| opening.revision.has(it)) {
        return Box::new(events);
    }
    let mut events: Events = events.collect();
    ignore_late_replies(&mut events, Duration::from_nanos(opening.timeout_nanoseconds));
    note_refusal(&mut events, opening);
    Box::new(events.into_iter())
}

/// Keeps the segments of a table until its last, and passes on all else.
fn joined(table: &mut Vec<u8>, content: Content) -> Option<Content> {
    let Content::Mad(envelope, mad) = &content else { return Some(content) };
    let header = SaHeader::of(mad);
    let is_segment = header_of(mad).class() == Class::ADMINISTRATION && mad.len() == Mad::SIZE;
    match header.data_segment().filter(|_| is_segment) {
        None | Some(0) => return Some(content),
        Some(1) => *table = mad[..DATA_OFFSET].to_vec(),
        // A table that lacks a segment is not given at all.
        Some(number)
            if table.len() != DATA_OFFSET + (number as usize - 1) * SaHeader::SEGMENT_DATA =>
        {
            return None;
        }
        Some(_) => {}
    }
    table.extend(&mad[DATA_OFFSET..][..header.data_length()]);
    header.is_last().then(|| Content::Mad(*envelope, mem::take(table)))
}

/// The recorded run's own replies are no events.
fn request(content: Content) -> Option<Event> {
    let Content::Mad(Some(envelope), mad) = content else { return None };
    let mut from = Address::new(header_of(&mad).class(), envelope.source.lid);
    from.queue_pair = envelope.source.queue_pair;
    (!header_of(&mad).method().is_response()).then_some(Event::Request(from, mad))
}

fn event(content: Content) -> Option<Event> {
    Some(match content {
        Content::Mad(envelope, mad) => {
            let (header, _) = Header::ref_from_prefix(&mad).ok()?;
            let id = header.transaction_id() as u32;
            if header.method().is_response() {
                Event::Reply(id, mad)
            } else {
                Event::Sent(id, Question::new(envelope?.destination, &mad))
            }
        }
        Content::Note(Note::Waited) => Event::Waited,
        Content::Note(Note::Unanswered { id }) => Event::Unanswered(id),
        Content::Note(Note::Failed { message }) => Event::Failed(message),
        Content::Note(Note::Closed) => Event::Closed,
        Content::Note(Note::Opened(_) | Note::Serving) => return None,
    })
}

/// Taking one would lead to questions that the recorded run never asked.
fn ignore_late_replies(events: &mut Events, timeout: Duration) {
    let (mut deadlines, mut last_wait) = (FxHashMap::default(), None);
    for (time, event) in events {
        match event {
            Event::Sent(id, _) => _ = deadlines.insert(*id, time.saturating_add(timeout)),
            Event::Unanswered(id) => _ = deadlines.remove(id),
            Event::Waited => last_wait = Some(*time),
            Event::Reply(id, _) if deadlines.get(id).is_none_or(|&due| Some(due) <= last_wait) => {
                *event = Event::Ignored;
            }
            _ => {}
        }
    }
}

/// A run that ended right after an SMP for its own port, without a wait, had it refused.
fn note_refusal(events: &mut Events, opening: &Opening) {
    if let [.., (_, Event::Sent(_, question)), (_, last @ Event::Closed)] = &mut events[..]
        && let header = header_of(&question.mad())
        && (header.class(), header.hop_count()) == (Class::SUBNET_DIRECTED, 0)
    {
        *last = Event::Failed(PortError::Refused(opening.source.name.clone()).to_string());
    }
}

pub fn with_id(mut mad: Vec<u8>, id: u32) -> Vec<u8> {
    if let Ok((header, _)) = Header::mut_from_prefix(&mut mad) {
        header.set_transaction_id(id.into());
    }
    mad
}
