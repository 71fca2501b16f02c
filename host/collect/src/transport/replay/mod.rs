//! A capture in place of a fabric.
//!
//! While the requests are those of the recorded run, all happens again in the same order and at the
//! same times, and the file is read as it goes. From the first that differs, each request is looked
//! up among all the recorded ones.

mod events;
mod lookup;
mod nodes;
mod records;

use std::cell::Cell;
use std::iter;
use std::path::{Path, PathBuf};
use std::time::Duration;

use events::{Event, Question, Stream, with_id};
use lookup::{Attempt, Fate, Lookup};
use madcap_core::requester::Address;
use madcap_core::wire::Header;
use madcap_formats::capture::{Capture, Content, End, Note, Opening, Record};
use madcap_local::PortError;
use madcap_topology::FileError;
use zerocopy::IntoBytes;

use super::{LocalPort, Received, Transport, header_of};
use crate::error::Result;

pub struct Replay {
    path: PathBuf,
    opening: Opening,
    tell: fn(&str),
    stream: Stream,
    /// The next event, as long as the requests are those of the recorded run.
    upcoming: Option<(Duration, Event)>,
    replayed: usize,
    /// Made once they no longer are.
    lookup: Option<Lookup>,
    now: Duration,
    /// What is overdue after a wait is judged by the time at which the wait ended.
    has_just_waited: Cell<bool>,
    arrived: Vec<u8>,
}

fn open(path: &Path, tell: fn(&str)) -> Result<(Stream, Opening), FileError> {
    let mut capture = Capture::open(path)?;
    let Some(Record { content: Content::Note(Note::Opened(opening)), time: Some(origin), .. }) =
        capture.next()
    else {
        let cause =
            "only a capture made with --record can be replayed; `madcap decode` reads others";
        return Err(FileError::new(path, capture.cut.as_deref().unwrap_or(cause)));
    };
    let name = path.display().to_string();
    let records = iter::from_fn(move || {
        capture.next().or_else(|| {
            tell(&format!("{name}: {}", capture.cut.take()?));
            None
        })
    });
    Ok((events::of(records.fuse(), origin, &opening), opening))
}

impl Replay {
    /// `tell` passes on to the user that the file ends early, if the replay gets that far.
    pub fn open(path: &Path, tell: fn(&str)) -> Result<(Self, Opening), FileError> {
        let (mut stream, opening) = open(path, tell)?;
        let replay = Self {
            path: path.into(),
            opening: opening.clone(),
            tell,
            upcoming: stream.next(),
            stream,
            replayed: 0,
            lookup: None,
            now: Duration::ZERO,
            has_just_waited: false.into(),
            arrived: Vec::new(),
        };
        Ok((replay, opening))
    }

    fn step(&mut self) -> Option<Event> {
        let (time, event) = self.upcoming.take()?;
        (self.now, self.replayed, self.upcoming) = (time, self.replayed + 1, self.stream.next());
        Some(event)
    }

    fn lookup(&mut self) -> Result<&mut Lookup> {
        let lookup = match self.lookup.take() {
            Some(lookup) => lookup,
            None => {
                // If the first reading has come to the end, it has told of that.
                let has_ended = self.upcoming.take().is_none() || self.stream.next().is_none();
                let (stream, _) = open(&self.path, if has_ended { |_| () } else { self.tell })?;
                let timeout = Duration::from_nanos(self.opening.timeout_nanoseconds);
                Lookup::after(self.replayed, stream.collect(), timeout)
            }
        };
        Ok(self.lookup.insert(lookup))
    }

    fn fail_as_recorded(&self) -> Result<()> {
        match &self.upcoming {
            Some((_, Event::Failed(message))) => Err(PortError::Recorded(message.clone()).into()),
            _ => Ok(()),
        }
    }

    /// The outer `None` means that the recorded run did not wait here.
    fn receive_in_step(&mut self) -> Option<Option<(Received<'static>, Vec<u8>)>> {
        if let (_, Event::Sent(..) | Event::Failed(_) | Event::Closed) = self.upcoming.as_ref()? {
            return None;
        }
        Some(match self.step()? {
            Event::Ignored => Some((Received::Reply(&[]), Vec::new())),
            Event::Reply(_, reply) => Some((Received::Reply(&[]), reply)),
            Event::Request(from, request) => Some((Received::Request(from, &[]), request)),
            Event::Unanswered(id) => Some((
                Received::Unanswered(&[]),
                with_id(Header::default().as_bytes().to_vec(), id),
            )),
            _ => None,
        })
    }

    fn look_up(&mut self, deadline: Duration) -> Result<Option<(Received<'static>, Vec<u8>)>> {
        let Some((received, bytes, time)) = self.lookup()?.receive() else {
            self.now = self.now.max(deadline);
            return Ok(None);
        };
        // The clock may go back, since a reading must bear the time that it was taken.
        self.now = time.unwrap_or(self.now);
        Ok(Some((received, bytes)))
    }
}

impl Transport for Replay {
    fn port(&self) -> LocalPort {
        self.opening.port.into()
    }

    fn now(&self) -> Duration {
        match (self.has_just_waited.take(), &self.upcoming) {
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
        match &self.upcoming {
            Some((_, Event::Sent(sent_id, sent))) if *sent_id == id && *sent == question => {
                self.step();
            }
            _ => self.lookup()?.send(id, question),
        }
        self.fail_as_recorded()
    }

    fn receive(&mut self, deadline: Duration) -> Result<Option<Received<'_>>> {
        self.fail_as_recorded()?;
        let received = self.receive_in_step().map_or_else(|| self.look_up(deadline), Ok)?;
        self.has_just_waited.set(received.is_none());
        let Some((received, bytes)) = received else { return Ok(None) };
        self.arrived = bytes;
        Ok(Some(received.with(&self.arrived)))
    }
}
