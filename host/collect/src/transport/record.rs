//! A wrapper that writes all that passes through it to a capture.

use std::cell::Cell;
use std::time::{Duration, SystemTime};

use madcap_core::requester::Address;
use madcap_core::wire::{Header, Lid, Mad};
use madcap_formats::capture::{Envelope, Note, Opening, Writer};
use rustc_hash::FxHashMap;
use zerocopy::FromBytes;

use super::{LocalPort, Received, Service, Transport, header_of};
use crate::error::{Error, Result};

/// The clock moves with each arrival, or when it is this far behind. The times in the file are
/// then the very times that the caller saw, and a replay leads it to the same decisions.
const GREATEST_LAG: Duration = Duration::from_millis(1);

pub struct Recorder {
    inner: Box<dyn Transport>,
    writer: Writer,
    /// When the transport's clock was at zero, since 1970.
    origin: Duration,
    clock: Cell<Duration>,
    /// What is overdue after a wait must be judged by the time in the file, however long writing that took.
    has_just_waited: Cell<bool>,
    /// By transaction id. A reply is recorded as coming from where its request went.
    asked: FxHashMap<u32, Address>,
    arrived: Vec<u8>,
}

impl Recorder {
    pub fn new(inner: Box<dyn Transport>, mut writer: Writer, opening: Opening) -> Result<Self> {
        let origin =
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(inner.now());
        writer.note(origin, &Note::Opened(opening))?;
        let clock = inner.now().into();
        Ok(Self {
            inner,
            writer,
            origin,
            clock,
            has_just_waited: false.into(),
            asked: FxHashMap::default(),
            arrived: Vec::new(),
        })
    }

    fn time(&self) -> Duration {
        self.origin + self.clock.get()
    }

    fn envelope(&self, to: Address) -> Envelope {
        Envelope::of_request(self.port().addresses.lid, to)
    }

    fn record_failure(&mut self, error: &Error) {
        // The port's failure is the one to report, should this fail too.
        let _ = self.writer.note(self.time(), &Note::Failed { message: error.to_string() });
    }

    fn record_reply(&mut self, header: Header) -> Result<()> {
        let unknown = Address::new(header.class(), Lid(0));
        let from = self.asked.remove(&(header.transaction_id() as u32)).unwrap_or(unknown);
        self.record_arrival(from)
    }

    fn record_arrival(&mut self, from: Address) -> Result<()> {
        let mut mad = self.arrived.clone();
        // What is garbled is leftover memory, which might hold anything.
        mad.iter_mut().take(Mad::SIZE).skip(self.port().intact_bytes).for_each(|byte| *byte = 0);
        Ok(self.writer.mad(self.time(), self.envelope(from).reversed(), mad)?)
    }
}

impl Transport for Recorder {
    fn port(&self) -> LocalPort {
        self.inner.port()
    }

    fn now(&self) -> Duration {
        let now = self.inner.now();
        if !self.has_just_waited.take() && now.saturating_sub(self.clock.get()) > GREATEST_LAG {
            self.clock.set(now);
        }
        self.clock.get()
    }

    fn send(&mut self, address: Address, mad: &[u8], lifetime: Duration) -> Result<()> {
        if header_of(mad).method().is_response() {
            self.writer.note(self.time(), &Note::Serving)?;
        } else {
            self.asked.insert(header_of(mad).transaction_id() as u32, address);
        }
        self.writer.mad(self.time(), self.envelope(address), mad.to_vec())?;
        self.inner.send(address, mad, lifetime).inspect_err(|error| self.record_failure(error))
    }

    fn listen(&mut self, service: Service) -> Result<()> {
        self.inner.listen(service)
    }

    fn receive(&mut self, deadline: Duration) -> Result<Option<Received<'_>>> {
        self.arrived.clear();
        let received = self.inner.receive(deadline).map(|received| {
            self.arrived.extend(received.map_or(&[][..], Received::bytes));
            received.map(|it| it.with(&[]))
        });
        let received = received.inspect_err(|error| self.record_failure(error))?;
        self.clock.set(self.inner.now());
        self.has_just_waited.set(received.is_none());
        let header = Header::read_from_prefix(&self.arrived).map(|(header, _)| header).ok();
        match (received, header) {
            (None, _) => self.writer.note(self.time(), &Note::Waited)?,
            (Some(Received::Reply(_)), Some(header)) => self.record_reply(header)?,
            (Some(Received::Request(from, _)), Some(_)) => {
                self.writer.note(self.time(), &Note::Serving)?;
                self.record_arrival(from)?;
            }
            (Some(Received::Unanswered(_)), Some(header)) => {
                let id = header.transaction_id() as u32;
                self.writer.note(self.time(), &Note::Unanswered { id })?;
            }
            _ => {}
        }
        Ok(received.map(|it| it.with(&self.arrived)))
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        // Without this note the capture still replays, as that of an interrupted run.
        let _ = self.writer.note(self.time(), &Note::Closed);
    }
}
