//! Transactions: ids, windows, deadlines, retries, busy replies and redirects.
//!
//! MADs can be lost, so a *transaction* is one request with all its attempts. The [`Requester`] says
//! what to send and when to wake up, and you do the sending. Here the first attempt is lost:
//!
//! ```
//! use core::time::Duration;
//! use madcap_core::requester::{Address, Config, Requester};
//! use madcap_core::wire::{AttributeId, Class, Lid, Mad, Method, Status};
//!
//! let mut requester = Requester::<Mad, 4>::new(Config::default());
//! let request = Mad::request(Class::SUBNET, Method::GET, AttributeId::NODE_INFO, 0);
//! requester.submit(Address::new(Class::SUBNET, Lid(3)), request).unwrap();
//!
//! let (address, _lost) = requester.poll_transmit(Duration::ZERO).unwrap();
//! assert_eq!(address.lid, Lid(3));
//!
//! // Nothing has come by the deadline. It has attempts left, so it does not end yet.
//! let now = requester.next_deadline().unwrap();
//! assert!(requester.poll_expired(now).is_none());
//! let (_, second) = requester.poll_transmit(now).unwrap();
//!
//! // This stands for the device.
//! let mut reply = second.clone();
//! reply.header.answer(Status::OK);
//!
//! let completion = requester.handle_reply(now, reply.as_ref()).unwrap();
//! assert_eq!((completion.result, completion.timeouts), (Ok(()), 1));
//! ```

mod address;
mod outcome;
mod window;

use core::time::Duration;

pub use address::Address;
pub use outcome::{Completion, Error, Stats};
pub use window::Limits;
use window::Window;
use zerocopy::FromBytes;

use crate::wire::{Class, Header, Mad, Method, Smp, Status, administration, omni_path};

/// How patient and how gentle a [`Requester`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// How long to wait before the next attempt. A reply that comes later still counts, as long as
    /// the last attempt is being waited for.
    pub timeout: Duration,
    /// How often to try again after silence, and how often after a busy reply.
    pub retries: u8,
    /// How many redirects to follow.
    pub redirects: u8,
    /// The window for SMPs. They have no flow control, so a burst is simply dropped.
    pub subnet: Limits,
    /// The window for all other classes.
    pub general: Limits,
}

impl Default for Config {
    /// As patient as OpenSM: 200 ms and 3 retries.
    fn default() -> Self {
        Self {
            timeout: Duration::from_millis(200),
            retries: 3,
            redirects: 4,
            subnet: Limits::new(2, 16, 2),
            general: Limits::new(32, 64, 4),
        }
    }
}

impl Config {
    /// How long a reply is of use, for a request that was submitted with this `patience`.
    pub fn reply_lifetime(&self, patience: Duration) -> Duration {
        self.timeout.saturating_mul(u32::from(self.retries).saturating_add(1)).max(patience)
    }
}

#[derive(Clone, Copy, Debug)]
enum State {
    Waiting { until: Duration },
    InFlight { id: u32, deadline: Duration, round: u8 },
}

/// How many of a transaction's first attempts are remembered, besides its latest.
const EARLIER_ATTEMPTS: usize = 7;

#[derive(Debug)]
struct Transaction<M> {
    request: M,
    address: Address,
    is_subnet: bool,
    destination: u64,
    state: State,
    /// The ids of the attempts that timed out, and may yet be answered.
    earlier: heapless::Vec<u32, EARLIER_ATTEMPTS>,
    /// From one attempt to the next.
    timeout: Duration,
    /// The least time from the first attempt to giving up.
    patience: Duration,
    /// When the first attempt was sent, and how many requests were then in flight with it.
    first_sent: Option<(Duration, u8)>,
    retries: u8,
    timeouts: u8,
    busy_replies: u8,
    redirects: u8,
}

impl<M> Transaction<M> {
    fn is_in_flight(&self) -> bool {
        matches!(self.state, State::InFlight { .. })
    }
}

/// Keeps up to `N` transactions going. `M` holds a request's bytes, and whatever else the caller
/// wants back with the result.
///
/// Times are durations since any fixed moment. Drive it in this order:
///
/// 1. [`submit`](Self::submit) requests while it [`accepts`](Self::accepts) them.
/// 2. Send whatever [`poll_transmit`](Self::poll_transmit) returns.
/// 3. Wait for a reply, at most until [`next_deadline`](Self::next_deadline), and give it to
///    [`handle_reply`](Self::handle_reply).
/// 4. Only when no reply is waiting, call [`poll_expired`](Self::poll_expired) until it
///    returns `None`.
///
/// Each attempt has a fresh id, so the layer below must not retry. It should pass on a reply to
/// any of them until the transaction ends: see [`Config::reply_lifetime`].
#[derive(Debug)]
pub struct Requester<M, const N: usize> {
    config: Config,
    transactions: heapless::Vec<Transaction<M>, N>,
    subnet: Window,
    general: Window,
    last_id: u32,
    stats: Stats,
}

impl<M: AsRef<[u8]> + AsMut<[u8]>, const N: usize> Requester<M, N> {
    /// A requester with nothing to do.
    pub fn new(config: Config) -> Self {
        Self {
            config,
            transactions: heapless::Vec::new(),
            subnet: Window::new(config.subnet),
            general: Window::new(config.general),
            last_id: 0,
            stats: Stats::default(),
        }
    }

    /// What it has done so far.
    pub const fn stats(&self) -> Stats {
        self.stats
    }

    /// Whether the window for `class` has room for a request to some destination.
    pub fn has_room(&self, class: Class) -> bool {
        let is_subnet = class.is_subnet();
        !self.transactions.is_full()
            && self.sharing(is_subnet).count() < self.window(is_subnet).size()
    }

    /// Whether [`submit`](Self::submit) would take this request now.
    pub fn accepts(&self, address: Address, request: &M) -> bool {
        header(request.as_ref()).is_some_and(|header| {
            let is_subnet = header.class().is_subnet();
            let destination = destination(address, request.as_ref());
            let rivals = self.sharing(is_subnet).filter(|other| other.destination == destination);
            rivals.count() < self.window(is_subnet).per_destination()
                && self.has_room(header.class())
        })
    }

    /// Starts a transaction. The request comes back if there is no room, or it has no header.
    pub fn submit(&mut self, address: Address, request: M) -> Result<(), M> {
        self.submit_with_patience(address, request, Duration::ZERO)
    }

    /// The same, for an agent that may take as long as `patience` to answer. Attempts go out as
    /// usual, and the wait after the last one lasts until that long after the first.
    pub fn submit_with_patience(
        &mut self,
        address: Address,
        request: M,
        patience: Duration,
    ) -> Result<(), M> {
        self.start(address, request, (self.config.timeout, patience), self.config.retries)
    }

    /// The same, with `timeout` between attempts in place of the usual one. That suits a table, which
    /// is slow to come and costly to send twice.
    pub fn submit_with_timeout(
        &mut self,
        address: Address,
        request: M,
        timeout: Duration,
        patience: Duration,
    ) -> Result<(), M> {
        self.start(address, request, (timeout, patience), self.config.retries)
    }

    /// The same, for a request that is not repeated after a timeout: one that may count as a key
    /// violation, say.
    pub fn submit_once(&mut self, address: Address, request: M) -> Result<(), M> {
        self.start(address, request, (self.config.timeout, Duration::ZERO), 0)
    }

    fn start(
        &mut self,
        address: Address,
        request: M,
        (timeout, patience): (Duration, Duration),
        retries: u8,
    ) -> Result<(), M> {
        if !self.accepts(address, &request) {
            return Err(request);
        }
        let transaction = Transaction {
            is_subnet: header(request.as_ref()).is_some_and(|header| header.class().is_subnet()),
            destination: destination(address, request.as_ref()),
            request,
            address,
            state: State::Waiting { until: Duration::ZERO },
            earlier: heapless::Vec::new(),
            timeout,
            patience,
            first_sent: None,
            retries,
            timeouts: 0,
            busy_replies: 0,
            redirects: 0,
        };
        self.transactions.push(transaction).map_err(|refused| refused.request)
    }

    /// The next MAD to send, and where to.
    pub fn poll_transmit(&mut self, now: Duration) -> Option<(Address, &M)> {
        let index = self
            .transactions
            .iter()
            .position(|transaction| self.ready_at(transaction).is_some_and(|ready| ready <= now))?;
        let is_subnet = self.transactions.get(index)?.is_subnet;
        let in_flight = self.in_flight(is_subnet).saturating_add(1) as u8;
        let transaction = self.transactions.get_mut(index)?;
        let window = if is_subnet { &self.subnet } else { &self.general };
        let (first_sent, _) = *transaction.first_sent.get_or_insert((now, in_flight));
        let mut deadline = now.saturating_add(transaction.timeout);
        if transaction.timeouts >= transaction.retries {
            deadline = deadline.max(first_sent.saturating_add(transaction.patience));
        }
        self.last_id = self.last_id.wrapping_add(1);
        self.stats.sent = self.stats.sent.saturating_add(1);
        transaction.state = State::InFlight { id: self.last_id, deadline, round: window.round() };
        let (header, _) = Header::mut_from_prefix(transaction.request.as_mut()).ok()?;
        header.set_transaction_id(self.last_id.into());
        Some((transaction.address, &transaction.request))
    }

    /// When something falls due unless a reply comes first. `None` if there is nothing to do.
    pub fn next_deadline(&self) -> Option<Duration> {
        let due = self.transactions.iter().filter_map(|transaction| match transaction.state {
            State::InFlight { deadline, .. } => Some(deadline),
            State::Waiting { .. } => self.ready_at(transaction),
        });
        due.min()
    }

    /// Takes a received MAD, and returns the transaction that it ends, if any.
    pub fn handle_reply(&mut self, now: Duration, reply: &[u8]) -> Option<Completion<M>> {
        let Some(index) = self.answered_by(reply) else {
            self.stats.ignored = self.stats.ignored.saturating_add(1);
            return None;
        };
        let transaction = self.transactions.get_mut(index)?;
        let window = if transaction.is_subnet { &mut self.subnet } else { &mut self.general };
        let id = header(reply)?.transaction_id() as u32;
        // Attempts after the one that is answered were not lost, only needless.
        let lost = transaction.earlier.iter().position(|&earlier| earlier == id);
        let lost = lost.unwrap_or(transaction.earlier.len());
        let needless = transaction.earlier.len().saturating_sub(lost);
        transaction.timeouts = transaction.timeouts.saturating_sub(needless as u8);
        transaction.earlier.clear();
        if let (1.., Some((_, in_flight))) = (lost, transaction.first_sent.take()) {
            window.on_drop(in_flight);
        }
        let result = match header(reply)?.status() {
            Status::OK => Ok(()),
            status if status.is_busy() && transaction.busy_replies < self.config.retries => {
                transaction.busy_replies = transaction.busy_replies.saturating_add(1);
                let step = self.config.timeout.checked_div(4).unwrap_or_default();
                let pause = step.saturating_mul(transaction.busy_replies.into());
                transaction.state = State::Waiting { until: now.saturating_add(pause) };
                return None;
            }
            status if status.is_busy() => Err(Error::Busy),
            status if status.is_redirect() && !transaction.is_subnet => {
                match Address::of_redirect(reply) {
                    None => Err(Error::RedirectByGid),
                    Some(next) if next == transaction.address => Err(Error::RedirectLoop),
                    Some(_) if transaction.redirects >= self.config.redirects => {
                        Err(Error::RedirectLoop)
                    }
                    Some(next) => {
                        transaction.redirects = transaction.redirects.saturating_add(1);
                        transaction.address = next;
                        transaction.state = State::Waiting { until: now };
                        return None;
                    }
                }
            }
            status => Err(Error::Status(status)),
        };
        window.on_reply();
        self.complete(index, result)
    }

    /// Takes a request that the layer below gave up on. Its header is enough.
    pub fn handle_unanswered(&mut self, request: &[u8]) -> Option<Completion<M>> {
        let index = self.in_flight_as(header(request)?)?;
        self.expire(index)
    }

    /// Ends the transaction of a request that is in flight, with no retry. Its header is enough.
    pub fn cancel(&mut self, request: &[u8]) -> Option<Completion<M>> {
        let index = self.in_flight_as(header(request)?)?;
        self.complete(index, Err(Error::Cancelled))
    }

    /// Retries what is overdue, and returns a transaction that has run out of retries.
    pub fn poll_expired(&mut self, now: Duration) -> Option<Completion<M>> {
        loop {
            let index = self.transactions.iter().position(|transaction| {
                matches!(transaction.state, State::InFlight { deadline, .. } if deadline <= now)
            })?;
            if let Some(completion) = self.expire(index) {
                return Some(completion);
            }
        }
    }

    fn window(&self, is_subnet: bool) -> &Window {
        if is_subnet { &self.subnet } else { &self.general }
    }

    /// The transactions that share one of the two windows.
    fn sharing(&self, is_subnet: bool) -> impl Iterator<Item = &Transaction<M>> {
        self.transactions.iter().filter(move |other| other.is_subnet == is_subnet)
    }

    /// When a waiting transaction may be sent. A window that has shrunk holds back retries too.
    fn ready_at(&self, transaction: &Transaction<M>) -> Option<Duration> {
        let State::Waiting { until } = transaction.state else { return None };
        let is_subnet = transaction.is_subnet;
        (self.in_flight(is_subnet) < self.window(is_subnet).size()).then_some(until)
    }

    fn in_flight(&self, is_subnet: bool) -> usize {
        self.sharing(is_subnet).filter(|other| other.is_in_flight()).count()
    }

    fn in_flight_as(&self, header: &Header) -> Option<usize> {
        // The kernel overwrites the upper half of the id.
        let wanted = header.transaction_id() as u32;
        self.transactions.iter().position(
            |transaction| matches!(transaction.state, State::InFlight { id, .. } if id == wanted),
        )
    }

    fn answered_by(&self, bytes: &[u8]) -> Option<usize> {
        let reply = header(bytes)?;
        let index = self.in_flight_as(reply).or_else(|| {
            let id = reply.transaction_id() as u32;
            self.transactions.iter().position(|transaction| transaction.earlier.contains(&id))
        })?;
        let asked = header(self.transactions.get(index)?.request.as_ref())?;
        // An Omni-Path reply has any length, so its reader checks that.
        let is_whole = match asked.base_version() {
            omni_path::Mad::VERSION => reply.base_version() == asked.base_version(),
            // The administrator sends only as many bytes as it has records for.
            _ if asked.class() == Class::ADMINISTRATION => {
                bytes.len() >= administration::DATA_OFFSET
            }
            _ => bytes.len() >= Mad::SIZE,
        };
        let same_subject =
            reply.attribute_id() == asked.attribute_id() && reply.modifier() == asked.modifier();
        let fits = reply.class() == asked.class()
            && [Method::GET_RESPONSE, asked.method().response()].contains(&reply.method())
            && (same_subject || reply.status().is_redirect());
        (is_whole && fits).then_some(index)
    }

    fn expire(&mut self, index: usize) -> Option<Completion<M>> {
        let transaction = self.transactions.get_mut(index)?;
        let window = if transaction.is_subnet { &mut self.subnet } else { &mut self.general };
        if let State::InFlight { id, round, .. } = transaction.state {
            // Only a first loss hints at a full queue. Further ones point to a dead destination.
            match transaction.timeouts {
                0 => window.on_loss(round),
                _ => window.on_repeated_loss(),
            }
            let _ = transaction.earlier.push(id);
        }
        self.stats.timeouts = self.stats.timeouts.saturating_add(1);
        let retries_left = transaction.timeouts < transaction.retries;
        transaction.timeouts = transaction.timeouts.saturating_add(1);
        transaction.state = State::Waiting { until: Duration::ZERO };
        if retries_left { None } else { self.complete(index, Err(Error::Timeout)) }
    }

    fn complete(&mut self, index: usize, result: Result<(), Error>) -> Option<Completion<M>> {
        let last = self.transactions.pop()?;
        let Transaction { request, address, timeouts, .. } = match self.transactions.get_mut(index)
        {
            Some(place) => core::mem::replace(place, last),
            None => last,
        };
        Some(Completion { request, address, timeouts, result })
    }
}

fn header(mad: &[u8]) -> Option<&Header> {
    Header::ref_from_prefix(mad).ok().map(|(header, _)| header)
}

/// Tells destinations apart. Two that collide merely share a limit.
fn destination(address: Address, request: &[u8]) -> u64 {
    let path =
        header(request).filter(|it| it.class() == Class::SUBNET_DIRECTED).and_then(|header| {
            let path = match header.base_version() {
                omni_path::Mad::VERSION => omni_path::Mad::initial_path(request)?,
                _ => &Smp::ref_from_prefix(request).ok()?.0.initial_path,
            };
            path.get(1..=header.hop_count().into())
        });
    let ports = path.unwrap_or_default().iter();
    ports.fold(address.lid.0.into(), |hash: u64, &port| {
        hash.wrapping_mul(257).wrapping_add(port.into())
    })
}
