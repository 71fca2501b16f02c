//! Serving a fabric to programs that run under `ibsim-run`, and to a guest's kernel.

mod client;
mod control;
mod driver;
mod protocol;
mod tables;
mod traffic;

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixDatagram;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use client::Client;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::prctl;
use protocol::Frame;

use crate::Fabric;

/// How soon a client that has crashed is noticed.
const REAP_INTERVAL: Duration = Duration::from_millis(500);

/// A fabric behind ibsim's sockets, on the real clock.
pub struct Server {
    fabric: Fabric,
    name: String,
    control: UnixDatagram,
    /// By slot.
    clients: BTreeMap<usize, Client>,
    last_tag: u16,
    started: Instant,
    drop_delay: Duration,
    /// Frames and their clients' tags, by when they are due and then in order.
    under_way: BTreeMap<(Duration, u64), (u16, Frame)>,
    scheduled: u64,
    /// The newest first.
    transfers: VecDeque<tables::Transfer>,
    notes: Vec<String>,
}

/// What has something to read, or room to write.
#[derive(Clone, Copy)]
enum Ready {
    Stop,
    Console,
    Control,
    Client(usize),
}

impl Server {
    /// Listens for programs whose `IBSIM_SOCKNAME` is `name`. Theirs is `sim` if they have none.
    pub fn bind(fabric: Fabric, name: &str) -> io::Result<Self> {
        let control =
            protocol::address(name, "ctl").and_then(|address| UnixDatagram::bind_addr(&address));
        let control = control.map_err(|error| {
            let cause = match error.kind() {
                ErrorKind::AddrInUse => {
                    "another simulator has that name; choose one with IBSIM_SOCKNAME".into()
                }
                _ => error.to_string(),
            };
            io::Error::new(error.kind(), format!("cannot listen as {name:?}: {cause}"))
        })?;
        control.set_nonblocking(true)?;
        Ok(Self {
            fabric,
            name: name.into(),
            control,
            clients: BTreeMap::new(),
            last_tag: 0,
            started: Instant::now(),
            drop_delay: Duration::ZERO,
            under_way: BTreeMap::new(),
            scheduled: 0,
            transfers: VecDeque::new(),
            notes: Vec::new(),
        })
    }

    /// Makes a client wait this long to learn that a request was lost. ibsim tells it at once.
    pub fn set_drop_delay(&mut self, delay: Duration) {
        self.drop_delay = delay;
    }

    /// Serves until `stop` can be read, or `console` says `quit`. The end of `console` does not
    /// stop it. Commands are answered on `out`, and everything else is told to `log`.
    pub fn run(
        mut self,
        console: BorrowedFd<'_>,
        stop: BorrowedFd<'_>,
        mut out: impl Write,
        mut log: impl FnMut(String),
    ) -> io::Result<()> {
        // By default the kernel may wake a sleeper 50 µs late, which is much of a simulated round trip.
        prctl::set_timerslack(1000)?;
        let (mut console, mut typed) = (Some(console), Vec::new());
        let mut next_reap = Duration::ZERO;
        loop {
            let now = self.started.elapsed();
            if now >= next_reap {
                self.reap();
                next_reap = now + REAP_INTERVAL;
            }
            self.fabric.poll(now).into_iter().for_each(|trap| self.deliver(now, trap));
            self.hand_over_due(now);
            self.notes.drain(..).chain(self.fabric.take_log()).for_each(&mut log);
            let deadlines =
                [self.fabric.next_deadline(), self.under_way.keys().next().map(|key| key.0)];
            let until = deadlines.into_iter().flatten().fold(next_reap, Duration::min);
            for ready in self.wait(console, stop, until.saturating_sub(now))? {
                match ready {
                    Ready::Stop => return Ok(()),
                    Ready::Control => self.serve_control(),
                    Ready::Client(slot) => {
                        self.clients.entry(slot).and_modify(Client::flush);
                        self.serve_client(slot);
                    }
                    Ready::Console => {
                        console = console.filter(|&console| read_more(console, &mut typed));
                        while let Some(end) = typed.find_byte(b'\n') {
                            let line: Vec<u8> = typed.drain(..=end).collect();
                            if ["quit", "exit"]
                                .iter()
                                .any(|word| line.trim_ascii().eq_ignore_ascii_case(word.as_bytes()))
                            {
                                return Ok(());
                            }
                            self.obey(&line.to_str_lossy(), &mut out);
                        }
                    }
                }
            }
        }
    }

    fn obey(&mut self, line: &str, out: &mut impl Write) {
        if line.trim().is_empty() || line.trim().starts_with('#') {
            return;
        }
        let _ = match self.fabric.command(self.started.elapsed(), line) {
            Ok(answer) => writeln!(out, "{answer}ok"),
            Err(error) => writeln!(out, "error: {error}"),
        };
        let _ = out.flush();
    }

    fn wait(
        &self,
        console: Option<BorrowedFd<'_>>,
        stop: BorrowedFd<'_>,
        patience: Duration,
    ) -> io::Result<Vec<Ready>> {
        let reading = |fd| PollFd::new(fd, PollFlags::POLLIN);
        let clients = self.clients.iter().map(|(&slot, client)| {
            let room = if client.has_unsent() { PollFlags::POLLOUT } else { PollFlags::empty() };
            (Ready::Client(slot), PollFd::new(client.socket.as_fd(), PollFlags::POLLIN | room))
        });
        // Clients come before the control socket, so that what one sent before it left is served.
        let (sources, mut fds): (Vec<Ready>, Vec<PollFd<'_>>) = clients
            .chain([(Ready::Control, reading(self.control.as_fd())), (Ready::Stop, reading(stop))])
            .chain(console.map(|console| (Ready::Console, reading(console))))
            .unzip();
        match ppoll(&mut fds, Some(patience.into()), None) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(sources
            .into_iter()
            .zip(fds)
            .filter(|(_, fd)| fd.any() == Some(true))
            .map(|it| it.0)
            .collect())
    }
}

/// Adds what has been typed, and returns whether more can come.
fn read_more(console: BorrowedFd<'_>, typed: &mut Vec<u8>) -> bool {
    let mut chunk = [0; 4096];
    let length = nix::unistd::read(console, &mut chunk).unwrap_or(0);
    // The end of the input also ends its last line.
    typed.extend(if length > 0 { &chunk[..length] } else { b"\n" });
    // So does a length that no command has.
    typed.extend((typed.len() > 2 * chunk.len() && !typed.contains(&b'\n')).then_some(b'\n'));
    length > 0
}
