//! Running queries over a transport.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures_channel::oneshot;
use madcap_core::requester::{self, Address, Completion, Config, Requester};

use crate::error::{Error, Result};
use crate::snapshot::{Stats, Technology};
use crate::transport::{LocalPort, Received, Transport, header_of};

/// Room for both windows at their largest.
const TRANSACTIONS: usize = 80;
const MADS_PER_REPORT: u64 = 256;

/// How one transaction went.
pub struct Exchange {
    pub reply: Result<Vec<u8>, requester::Error>,
    /// Where the agent was found, after any redirects.
    pub address: Address,
    pub timeouts: u8,
}

struct Request {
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

pub struct Session(RefCell<Engine>);

struct Engine {
    transport: Box<dyn Transport>,
    requester: Requester<Request, TRANSACTIONS>,
    timeout: Duration,
    technology: Technology,
    /// Requests that the windows have no room for yet: SMPs, and the rest.
    backlogs: [VecDeque<Request>; 2],
    report: Box<dyn FnMut(u64)>,
}

impl Session {
    /// `report` is told now and then how many MADs have been sent.
    pub fn new(
        transport: Box<dyn Transport>,
        config: Config,
        report: impl FnMut(u64) + 'static,
    ) -> Self {
        Self(RefCell::new(Engine {
            technology: transport.port().technology,
            transport,
            requester: Requester::new(config),
            timeout: config.timeout,
            backlogs: Default::default(),
            report: Box::new(report),
        }))
    }

    pub fn port(&self) -> LocalPort {
        self.0.borrow().transport.port()
    }

    /// The kind of MADs to send.
    pub fn technology(&self) -> Technology {
        self.0.borrow().technology
    }

    /// Goes over to Omni-Path, on a port that sysfs did not show to be one.
    pub(super) fn speak_omni_path(&self) {
        self.0.borrow_mut().technology = Technology::OmniPath;
    }

    /// How many bytes of a reply's attribute data can be trusted.
    pub fn intact_data(&self) -> usize {
        self.port().intact_bytes - 64
    }

    pub fn now(&self) -> Duration {
        self.0.borrow().transport.now()
    }

    pub fn stats(&self) -> Stats {
        let stats = self.0.borrow().requester.stats();
        Stats {
            mads_sent: stats.sent,
            timeouts: stats.timeouts,
            microseconds: self.now().as_micros() as u64,
        }
    }

    /// Sends `mad`, and waits for the end of its transaction.
    pub async fn exchange(&self, address: Address, mad: Vec<u8>) -> Exchange {
        let (waiter, outcome) = oneshot::channel();
        let backlog = usize::from(!header_of(&mad).class().is_subnet());
        self.0.borrow_mut().backlogs[backlog].push_back(Request { address, mad, waiter });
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
            self.0.borrow_mut().turn()?;
        }
    }

    pub fn wait_until(&self, time: Duration) -> Result<()> {
        // Whatever still arrives is a late reply to an attempt that was given up.
        while self.0.borrow_mut().transport.receive(time)?.is_some() {}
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
            self.transport.send(address, &request.mad, self.timeout)?;
        }
        let sent = self.requester.stats().sent;
        if sent / MADS_PER_REPORT > reports_before {
            (self.report)(sent);
        }

        let stuck =
            || Error::Unreachable("internal error: a query waits, but nothing was sent".into());
        let deadline = self.requester.next_deadline().ok_or_else(stuck)?;
        match self.transport.receive(deadline)? {
            Some(Received::Reply(bytes)) => {
                if let Some(completion) = self.requester.handle_reply(now, bytes) {
                    finish(completion, bytes);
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

    /// Moves requests into the windows, oldest first, passing over those whose destination is busy.
    fn admit(&mut self) {
        for backlog in &mut self.backlogs {
            let mut index = 0;
            while let Some(next) = backlog
                .get(index)
                .filter(|next| self.requester.has_room(header_of(&next.mad).class()))
            {
                if !self.requester.accepts(next.address, next) {
                    index += 1;
                } else if let Some(Err(refused)) =
                    backlog.remove(index).map(|it| self.requester.submit(it.address, it))
                {
                    backlog.insert(index, refused);
                    break;
                }
            }
        }
    }
}

fn finish(completion: Completion<Request>, reply: &[u8]) {
    let Completion { request: Request { mut mad, waiter, .. }, address, timeouts, result, .. } =
        completion;
    reply.clone_into(&mut mad);
    // A query that has been dropped no longer wants its reply.
    let _ = waiter.send(Exchange { reply: result.map(|()| mad), address, timeouts });
}
