//! Ways of sending and receiving MADs. A transport also owns the clock.

mod record;
mod recorded_port;
mod replay;
mod sim;
mod trace;
mod umad;

use std::time::Duration;

use madcap_core::requester::Address;
use madcap_core::wire::{Class, Guid, Header, Method, PortNumber};
use madcap_local::Addresses;
use madcap_model::Technology;
pub use record::Recorder;
pub use replay::Replay;
pub use sim::Simulator;
pub use trace::Traced;
pub use umad::Umad;
use zerocopy::FromBytes;

use crate::error::Result;

pub trait Transport {
    /// The port that MADs leave by.
    fn port(&self) -> LocalPort;

    /// The time since the transport was opened.
    fn now(&self) -> Duration;

    /// Sends one attempt, whose reply is of use for `lifetime`. A transport never retries.
    fn send(&mut self, address: Address, mad: &[u8], lifetime: Duration) -> Result<()>;

    /// Asks for the requests of a service to be passed on. Where nobody else can send, none comes.
    fn listen(&mut self, _service: Service) -> Result<()> {
        Ok(())
    }

    /// Waits for one MAD. `None` means that `deadline` has passed and nothing is waiting.
    fn receive(&mut self, deadline: Duration) -> Result<Option<Received<'_>>>;
}

/// The requests that this program answers.
#[derive(Clone, Copy)]
pub struct Service {
    pub class: Class,
    /// The vendor, in a class that names one.
    pub oui: u32,
    pub method: Method,
}

/// What is known about the local port without a MAD.
#[derive(Clone, Copy, Debug)]
pub struct LocalPort {
    pub number: PortNumber,
    /// As far as it is known before the port has been asked.
    pub technology: Technology,
    pub guid: Option<Guid>,
    pub is_active: bool,
    pub addresses: Addresses,
    /// How many bytes of each reply arrive whole. `ibsim-run` garbles the last 32.
    pub intact_bytes: usize,
    /// False for a port that says it cannot send SMPs, as a virtual function does.
    pub has_smi: bool,
}

#[derive(Clone, Copy)]
pub enum Received<'a> {
    /// Of any length, if it is a table.
    Reply(&'a [u8]),
    /// From another port, and where to send its reply.
    Request(Address, &'a [u8]),
    /// The start of a request that the layer below has given up on.
    Unanswered(&'a [u8]),
    /// The start of a request that a capture has no outcome for.
    NotRecorded(&'a [u8]),
}

impl<'a> Received<'a> {
    fn bytes(self) -> &'a [u8] {
        let (Self::Reply(bytes)
        | Self::Request(_, bytes)
        | Self::Unanswered(bytes)
        | Self::NotRecorded(bytes)) = self;
        bytes
    }

    /// The same kind of arrival, with other bytes.
    fn with(self, bytes: &[u8]) -> Received<'_> {
        match self {
            Self::Reply(_) => Received::Reply(bytes),
            Self::Request(from, _) => Received::Request(from, bytes),
            Self::Unanswered(_) => Received::Unanswered(bytes),
            Self::NotRecorded(_) => Received::NotRecorded(bytes),
        }
    }
}

/// The header of a MAD that is to be sent, which always has one.
pub fn header_of(mad: &[u8]) -> Header {
    Header::read_from_prefix(mad).map(|(header, _)| header).unwrap_or_default()
}
