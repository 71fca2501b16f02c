//! One connected program.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::os::unix::net::{SocketAddr, UnixDatagram};

use madcap_topology::End;

use super::protocol::{Frame, address};

/// Far more than any program has outstanding. What comes on top is lost, as on a real port.
const MOST_UNSENT: usize = 16_384;

pub struct Client {
    pub socket: UnixDatagram,
    /// Where it listens.
    inbox: SocketAddr,
    pub port: End,
    pub is_manager: bool,
    /// Whether it has sent a subscription, and so takes the Reports for its port.
    pub is_subscriber: bool,
    /// A driver gets all that arrives at its port and is not for another client.
    pub is_driver: bool,
    /// Goes into the top of its transaction ids, so that replies find it and no later client.
    pub tag: u16,
    /// What it has had no room for.
    unsent: VecDeque<Frame>,
}

impl Client {
    pub fn connect(base: &str, slot: usize, process: u32, port: End, tag: u16) -> io::Result<Self> {
        let socket = UnixDatagram::bind_addr(&address(base, &format!("out{slot}"))?)?;
        let inbox = address(base, &format!("in{process}"))?;
        socket.connect_addr(&inbox)?;
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket,
            inbox,
            port,
            is_manager: false,
            is_subscriber: false,
            is_driver: false,
            tag,
            unsent: VecDeque::new(),
        })
    }

    /// A datagram socket gets no word of its peer's end, but cannot connect to it again.
    pub fn is_alive(&self) -> bool {
        self.socket.connect_addr(&self.inbox).is_ok()
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub fn send(&mut self, frame: Frame) {
        let was_waiting = self.has_unsent();
        if self.unsent.len() < MOST_UNSENT {
            self.unsent.push_back(frame);
        }
        if !was_waiting {
            self.flush();
        }
    }

    /// Sends what it has room for now.
    pub fn flush(&mut self) {
        while let Some(frame) = self.unsent.front() {
            if self.socket.send(frame).is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
                return;
            }
            self.unsent.pop_front();
        }
    }
}
