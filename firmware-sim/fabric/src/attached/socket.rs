//! A device in another process. `docs/own-device.md` describes the protocol.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use madcap_core::agent::{Action, Arrival, Change};
use madcap_core::wire::{AttributeId, Class, Lid, Mad, Method, PortNumber};
use zerocopy::big_endian::{U16, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use super::Firmware;

const VERSION: u8 = 1;
/// All clients wait meanwhile, so this is as short as a busy machine allows.
const PATIENCE: Duration = Duration::from_secs(3);
/// The device cannot speak first, so this is how long a notice of its own may wait.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
enum Job {
    Receive = 1,
    Originate = 2,
    Poll = 3,
    LinkChanged = 4,
    ManagerStarted = 5,
    ManagerStopped = 6,
    Rename = 7,
    Read = 8,
    Write = 9,
}

/// A job, or its answer.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Message {
    version: u8,
    /// The job, or the action.
    code: u8,
    port: u8,
    reserved: [u8; 3],
    lid: U16,
    /// The time, or the next deadline.
    microseconds: U64,
    mad: Mad,
}

pub struct Socket {
    /// `None` once the device has gone.
    stream: Option<UnixStream>,
    news: Option<String>,
    now: Duration,
    deadline: Duration,
    next_poll: Duration,
}

impl Socket {
    pub fn connect(path: &Path) -> io::Result<Self> {
        let stream = UnixStream::connect(path)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let (now, deadline, next_poll) = Default::default();
        Ok(Self { stream: Some(stream), news: None, now, deadline, next_poll })
    }

    /// The action, and the port that the answer names.
    fn ask(
        &mut self,
        job: Job,
        port: PortNumber,
        lid: Lid,
        mad: &mut Mad,
    ) -> Option<(Action, PortNumber)> {
        let mut message = Message {
            version: VERSION,
            code: job as u8,
            port: port.0,
            reserved: [0; 3],
            lid: lid.0.into(),
            microseconds: (self.now.as_micros() as u64).into(),
            mad: mad.clone(),
        };
        match exchange(self.stream.as_mut()?, &mut message) {
            Ok(action) => {
                (*mad, self.deadline) =
                    (message.mad, Duration::from_micros(message.microseconds.get()));
                Some((action, PortNumber(message.port)))
            }
            Err(cause) => {
                (self.stream, self.news) = (None, Some(cause));
                None
            }
        }
    }

    /// Reads or writes a register, which `data` holds.
    fn access(
        &mut self,
        job: Job,
        id: AttributeId,
        modifier: u32,
        data: [u8; 64],
    ) -> Option<[u8; 64]> {
        let mut mad = Mad::request(Class::SUBNET, Method::GET, id, modifier);
        mad.smp_mut().data = data;
        let (action, _) = self.ask(job, PortNumber::MANAGEMENT, Lid(0), &mut mad)?;
        (action == Action::Reply).then_some(mad.smp().data)
    }
}

fn exchange(stream: &mut UnixStream, message: &mut Message) -> Result<Action, String> {
    let sent = stream.write_all(message.as_bytes());
    sent.and_then(|()| stream.read_exact(message.as_mut_bytes())).map_err(|error| {
        match error.kind() {
            ErrorKind::WouldBlock => format!("it sent no whole answer within {PATIENCE:?}"),
            ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => {
                "it has closed its socket".into()
            }
            _ => format!("its socket has failed: {error}"),
        }
    })?;
    match message.code {
        _ if message.version != VERSION => {
            Err(format!("its answer starts with version {}, and not {VERSION}", message.version))
        }
        0 | 5 => Ok(Action::Done),
        1 => Ok(Action::Reply),
        2 => Ok(Action::Forward(PortNumber(message.port))),
        3 => Ok(Action::Route(Lid(message.lid.get()))),
        4 => Ok(Action::Deliver),
        code => Err(format!("its answer has the action {code}, where only 0 to 5 exist")),
    }
}

impl Firmware for Socket {
    fn respond(&mut self, arrival: Arrival, mad: &mut Mad) -> Action {
        self.now = arrival.time;
        self.ask(Job::Receive, arrival.port, arrival.source, mad).map_or(Action::Done, |it| it.0)
    }

    fn originate(&mut self, port: PortNumber, now: Duration, mad: &mut Mad) -> Action {
        self.now = now;
        self.ask(Job::Originate, port, Lid(0), mad).map_or(Action::Done, |it| it.0)
    }

    fn report(&mut self, port: PortNumber, change: Change) {
        let mut mad = Mad::new_zeroed();
        let job = match change {
            Change::Manager(true) => Job::ManagerStarted,
            Change::Manager(false) => Job::ManagerStopped,
            Change::Description(description) => {
                mad.set_data(&description);
                Job::Rename
            }
            _ => Job::LinkChanged,
        };
        self.ask(job, port, Lid(0), &mut mad);
    }

    fn poll(&mut self, now: Duration, mad: &mut Mad) -> Option<(PortNumber, Lid)> {
        (self.now, self.next_poll) = (now, now + POLL_INTERVAL);
        match self.ask(Job::Poll, PortNumber::MANAGEMENT, Lid(0), mad)? {
            (Action::Route(manager), port) => Some((port, manager)),
            _ => {
                // A deadline that stays in the past must not keep the server busy.
                self.deadline = self.deadline.max(now + Duration::from_millis(1));
                None
            }
        }
    }

    fn next_deadline(&self) -> Option<Duration> {
        self.stream.as_ref().map(|_| self.deadline.min(self.next_poll))
    }

    fn read(&mut self, id: AttributeId, port: PortNumber) -> Option<[u8; 64]> {
        self.access(Job::Read, id, port.0.into(), [0; 64])
    }

    fn write(&mut self, id: AttributeId, modifier: u32, data: &[u8; 64]) -> Option<()> {
        self.access(Job::Write, id, modifier, *data).map(drop)
    }

    fn take_news(&mut self) -> Option<String> {
        self.news.take()
    }
}
