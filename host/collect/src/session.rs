//! Running queries over a transport.

use std::cell::{Cell, Ref, RefCell};
use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures_channel::oneshot;
use madcap_core::requester::{Address, Completion, Config, Requester};
use madcap_core::wire::{Class, DirectedRoute, Key};
use madcap_formats::capture::{Addition, Revision};
use madcap_model::{Cause, Gap, Reading, Reason, Stats, Technology};
use rustc_hash::FxHashMap;
use zerocopy::IntoBytes;

use super::administrator::View;
use super::own_port::Outage;
use crate::error::{Error, Result, Unreachable};
use crate::transport::{LocalPort, Received, Service, Transport, header_of};

/// Room for both windows at their largest.
const TRANSACTIONS: usize = 80;
const MADS_PER_REPORT: u64 = 256;
/// The administrator makes a whole table for each attempt, and RMPP takes 2 s over each lost segment.
const TABLE_TIMEOUT: Duration = Duration::from_secs(20);
const MOST_REQUESTS: usize = 1024;

/// How one transaction went.
pub struct Exchange {
    pub reply: Result<Vec<u8>, Cause>,
    /// Where the agent was found, after any redirects.
    pub address: Address,
    pub timeouts: u8,
    /// Whether nothing at all came over the link after its last attempt.
    was_quiet: bool,
}

/// How a session asks.
#[derive(Clone, Copy)]
pub struct SessionConfig {
    pub config: Config,
    /// Whether a device gets the time that it advertises, where that is longer than the timeout.
    pub is_patient: bool,
    /// That of the capture that is replayed, if one is.
    pub recorded_by: Option<Revision>,
}

impl Default for SessionConfig {
    fn default() -> Self {
        Self { config: Config::default(), is_patient: true, recorded_by: None }
    }
}

/// The attempts along one directed route that got no answer.
#[derive(Clone, Copy, Default)]
pub(super) struct LostSmps {
    /// Those that a later attempt made up for, so that the whole way is known to work.
    pub mended: u64,
    pub unmended: u64,
}

/// How hard to try for an answer.
#[derive(Clone, Copy)]
pub enum Effort {
    /// Every retry, and a wait of at least this long.
    Full(Duration),
    Once,
    /// The same as the first, with attempts far enough apart for a table to arrive.
    Table(Duration),
}

impl Effort {
    pub const USUAL: Self = Self::Full(Duration::ZERO);
}

struct Request {
    effort: Effort,
    /// How many replies had come over the link when it was last sent.
    heard_before: Cell<u64>,
    address: Address,
    mad: Vec<u8>,
    waiter: oneshot::Sender<Exchange>,
}

impl AsRef<[u8]> for Request {
    fn as_ref(&self) -> &[u8] {
        &self.mad
    }
}

impl AsMut<[u8]> for Request {
    fn as_mut(&mut self) -> &mut [u8] {
        &mut self.mad
    }
}

pub struct Session {
    engine: RefCell<Engine>,
    /// Where it is set, it answers in place of every SMP.
    pub(super) view: Option<View>,
    pub(super) has_heard_administrator: Cell<bool>,
}

struct Engine {
    transport: Box<dyn Transport>,
    requester: Requester<Request, TRANSACTIONS>,
    settings: SessionConfig,
    /// How many replies have come over the link.
    heard: u64,
    /// The local port's M_Key, once that port is known to take SMPs.
    own_key: Option<Key>,
    outage: Option<Outage>,
    lost_smps: FxHashMap<DirectedRoute, LostSmps>,
    technology: Technology,
    /// Requests that the windows have no room for yet: SMPs, and the rest.
    backlogs: [VecDeque<Request>; 2],
    /// Those that arrived while replies were waited for.
    requests: VecDeque<(Address, Vec<u8>)>,
    report: Box<dyn FnMut(u64)>,
}

impl Session {
    /// `report` is told now and then how many MADs have been sent.
    pub fn new(
        transport: Box<dyn Transport>,
        settings: SessionConfig,
        report: impl FnMut(u64) + 'static,
    ) -> Self {
        let engine = RefCell::new(Engine {
            technology: transport.port().technology,
            transport,
            requester: Requester::new(settings.config),
            settings,
            heard: 0,
            own_key: None,
            outage: None,
            lost_smps: FxHashMap::default(),
            backlogs: Default::default(),
            requests: VecDeque::new(),
            report: Box::new(report),
        });
        Self { engine, view: None, has_heard_administrator: false.into() }
    }

    /// The same session, which takes the subnet administrator's word for all that needs an SMP.
    pub fn via_administrator(self, key: Key) -> Self {
        Self { view: Some(View::new(key)), ..self }
    }

    /// Has the requests of this kind that arrive kept for [`Self::next_request`].
    pub fn listen(&self, service: Service) -> Result<()> {
        self.engine.borrow_mut().transport.listen(service)
    }

    /// Waits until `deadline` for a request, and gives it with its sender.
    pub fn next_request(&self, deadline: Duration) -> Result<Option<(Address, Vec<u8>)>> {
        let engine = &mut *self.engine.borrow_mut();
        while engine.requests.is_empty() {
            match engine.transport.receive(deadline)? {
                Some(Received::Request(from, mad)) => return Ok(Some((from, mad.to_vec()))),
                Some(_) => {}
                None => break,
            }
        }
        Ok(engine.requests.pop_front())
    }

    /// Answers such a request.
    pub fn reply(&self, to: Address, mad: &[u8]) -> Result<()> {
        assert!(header_of(mad).method().is_response(), "a request bypasses the requester");
        self.engine.borrow_mut().transport.send(to, mad, Duration::ZERO)
    }

    /// Tells nobody of the MADs that are sent from now on.
    pub fn end_progress(&self) {
        self.engine.borrow_mut().report = Box::new(drop);
    }

    pub fn port(&self) -> LocalPort {
        self.engine.borrow().transport.port()
    }

    /// The kind of MADs to send.
    pub fn technology(&self) -> Technology {
        self.engine.borrow().technology
    }

    /// Goes over to Omni-Path, on a port that sysfs did not show to be one.
    pub(super) fn speak_omni_path(&self) {
        self.engine.borrow_mut().technology = Technology::OmniPath;
    }

    /// Whether this can be asked. It cannot of a capture from a release that did not ask it.
    pub fn may_ask(&self, addition: Addition) -> Reading<()> {
        match self.engine.borrow().settings.recorded_by {
            Some(revision) if !revision.has(addition) => Err(Gap::Skipped(Reason::OlderCapture)),
            _ => Ok(()),
        }
    }

    /// The advertised time above which a device is waited for longer than any other.
    pub fn usual_patience(&self) -> Duration {
        let settings = self.engine.borrow().settings;
        if settings.is_patient {
            settings.config.reply_lifetime(Duration::ZERO)
        } else {
            Duration::MAX
        }
    }

    /// From now on, silence makes it look at the local port. What it saw there before is forgotten.
    pub(super) fn watch_own_port(&self, key: Key) {
        let mut engine = self.engine.borrow_mut();
        (engine.own_key, engine.outage) = (Some(key).filter(|_| self.view.is_none()), None);
    }

    pub(super) fn forget_outage(&self) {
        self.engine.borrow_mut().outage = None;
    }

    pub(super) fn note_lost_smps(&self, route: DirectedRoute, attempts: u8, is_mended: bool) {
        let mut engine = self.engine.borrow_mut();
        let lost = engine.lost_smps.entry(route).or_default();
        *if is_mended { &mut lost.mended } else { &mut lost.unmended } += u64::from(attempts);
    }

    pub(super) fn lost_smps(&self) -> Ref<'_, FxHashMap<DirectedRoute, LostSmps>> {
        Ref::map(self.engine.borrow(), |engine| &engine.lost_smps)
    }

    /// How many bytes of a reply's attribute data can be trusted.
    pub fn intact_data(&self) -> usize {
        self.port().intact_bytes - 64
    }

    pub fn now(&self) -> Duration {
        self.engine.borrow().transport.now()
    }

    pub fn stats(&self) -> Stats {
        let stats = self.engine.borrow().requester.stats();
        Stats {
            mads_sent: stats.sent,
            timeouts: stats.timeouts,
            microseconds: self.now().as_micros() as u64,
        }
    }

    /// Sends `mad`, and waits for the end of its transaction.
    pub async fn exchange(&self, address: Address, mad: Vec<u8>, effort: Effort) -> Exchange {
        let header = header_of(&mad);
        let is_stopped =
            || self.engine.borrow().outage.is_some_and(|it| stops(it, header.as_bytes()));
        if is_stopped() {
            return Exchange::stopped(address);
        }
        let mut exchange = self.enqueue(address, mad, effort, false).await;
        if exchange.reply == Err(Cause::Timeout)
            && matches!(effort, Effort::Full(_))
            && !is_for_own_port(header.as_bytes())
        {
            let key = self.engine.borrow().own_key.filter(|_| exchange.was_quiet && !is_stopped());
            if let Some(key) = key
                // Boxed, since every request in flight would otherwise have room for it.
                && let Some(outage) = Box::pin(self.find_outage(key)).await
            {
                self.engine.borrow_mut().note_outage(outage);
            }
            if is_stopped() {
                exchange.reply = Err(Cause::LocalPortDown);
            }
        }
        exchange
    }

    pub(super) async fn enqueue(
        &self,
        address: Address,
        mad: Vec<u8>,
        effort: Effort,
        is_urgent: bool,
    ) -> Exchange {
        let (waiter, outcome) = oneshot::channel();
        {
            let mut engine = self.engine.borrow_mut();
            let effort = match effort {
                Effort::Full(_) if !engine.settings.is_patient => Effort::USUAL,
                effort => effort,
            };
            let backlog = &mut engine.backlogs[usize::from(!header_of(&mad).class().is_subnet())];
            let request = Request { effort, heard_before: 0.into(), address, mad, waiter };
            if is_urgent { backlog.push_front(request) } else { backlog.push_back(request) }
        }
        outcome.await.expect("the engine ends every transaction that it keeps running for")
    }

    /// Runs `queries` to their end. It fails only if the transport does.
    pub fn run<T>(&self, queries: impl Future<Output = T>) -> Result<T> {
        let woken = Arc::new(Woken(AtomicBool::new(true)));
        let waker = Waker::from(Arc::clone(&woken));
        let mut queries = pin!(queries);
        loop {
            while woken.0.swap(false, Ordering::Relaxed) {
                if let Poll::Ready(result) = queries.as_mut().poll(&mut Context::from_waker(&waker))
                {
                    return Ok(result);
                }
            }
            self.engine.borrow_mut().turn()?;
        }
    }

    pub fn wait_until(&self, time: Duration) -> Result<()> {
        // Whatever still arrives is a late reply to an attempt that was given up.
        while self.engine.borrow_mut().transport.receive(time)?.is_some() {}
        Ok(())
    }
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Engine {
    /// Sends all that the windows allow, then waits for one reply or deadline.
    fn turn(&mut self) -> Result<()> {
        self.admit();
        let now = self.transport.now();
        let reports_before = self.requester.stats().sent / MADS_PER_REPORT;
        while let Some((address, request)) = self.requester.poll_transmit(now) {
            request.heard_before.set(self.heard);
            let lifetime = match request.effort {
                Effort::Full(patience) => self.settings.config.reply_lifetime(patience),
                Effort::Once => self.settings.config.timeout,
                Effort::Table(patience) => self.settings.config.reply_lifetime(patience),
            };
            self.transport.send(address, &request.mad, lifetime)?;
        }
        let sent = self.requester.stats().sent;
        if sent / MADS_PER_REPORT > reports_before {
            (self.report)(sent);
        }

        let stuck = || Error::from(Unreachable::Stalled);
        let deadline = self.requester.next_deadline().ok_or_else(stuck)?;
        let heard = self.heard;
        let finish = |completion, reply: &[u8]| finish(completion, reply, heard);
        match self.transport.receive(deadline)? {
            Some(Received::Reply(bytes)) => {
                self.heard += u64::from(!is_for_own_port(bytes));
                if let Some(completion) = self.requester.handle_reply(now, bytes) {
                    finish(completion, bytes);
                }
            }
            Some(Received::Request(from, mad)) => {
                if self.requests.len() < MOST_REQUESTS {
                    self.requests.push_back((from, mad.to_vec()));
                }
            }
            Some(Received::Unanswered(bytes)) => {
                self.requester.handle_unanswered(bytes).into_iter().for_each(|it| finish(it, &[]));
            }
            Some(Received::NotRecorded(bytes)) => {
                self.requester.cancel(bytes).into_iter().for_each(|it| finish(it, &[]));
            }
            None => {
                let now = self.transport.now();
                (self.report)(sent);
                while let Some(completion) = self.requester.poll_expired(now) {
                    finish(completion, &[]);
                }
            }
        }
        Ok(())
    }

    /// Ends at once all that waits to be sent and cannot get out.
    fn note_outage(&mut self, outage: Outage) {
        self.outage = Some(outage);
        for backlog in &mut self.backlogs {
            let (stopped, rest): (VecDeque<_>, _) =
                backlog.drain(..).partition(|request| stops(outage, &request.mad));
            *backlog = rest;
            for Request { address, waiter, .. } in stopped {
                let _ = waiter.send(Exchange::stopped(address));
            }
        }
    }

    /// Moves requests into the windows, oldest first, passing over those whose destination is busy.
    fn admit(&mut self) {
        for backlog in &mut self.backlogs {
            let mut index = 0;
            while let Some(first) = backlog.get(index)
                && self.requester.has_room(header_of(&first.mad).class())
                && let Some(passed) =
                    backlog.range(index..).position(|it| self.requester.accepts(it.address, it))
            {
                index += passed;
                if let Some(Err(refused)) = backlog.remove(index).map(|it| match it.effort {
                    Effort::Full(patience) => {
                        self.requester.submit_with_patience(it.address, it, patience)
                    }
                    Effort::Once => self.requester.submit_once(it.address, it),
                    Effort::Table(patience) => {
                        let timeout = self.settings.config.timeout.max(TABLE_TIMEOUT);
                        self.requester.submit_with_timeout(it.address, it, timeout, patience)
                    }
                }) {
                    backlog.insert(index, refused);
                    break;
                }
            }
        }
    }
}

impl Exchange {
    fn stopped(address: Address) -> Self {
        Self { reply: Err(Cause::LocalPortDown), address, timeouts: 0, was_quiet: false }
    }
}

fn is_for_own_port(mad: &[u8]) -> bool {
    let header = header_of(mad);
    header.class() == Class::SUBNET_DIRECTED && header.hop_count() == 0
}

fn stops(outage: Outage, mad: &[u8]) -> bool {
    match outage {
        Outage::Everything => !is_for_own_port(mad),
        Outage::AllButSmps => !header_of(mad).class().is_subnet(),
    }
}

fn finish(completion: Completion<Request>, reply: &[u8], heard: u64) {
    let Completion { request, address, timeouts, result, .. } = completion;
    let Request { mut mad, waiter, heard_before, .. } = request;
    reply.clone_into(&mut mad);
    let reply = result.map(|()| mad).map_err(Cause::from);
    // A query that has been dropped no longer wants its reply.
    let _ =
        waiter.send(Exchange { reply, address, timeouts, was_quiet: heard_before.get() == heard });
}
