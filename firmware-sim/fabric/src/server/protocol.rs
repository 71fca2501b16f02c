//! The datagrams of ibsim's socket protocol. Numbers are in the host's order unless marked.
//!
//! To that protocol we add a second kind of client: a *driver*, which stands for a port's whole host,
//! as the bridge of `tests/guest` does. Its MADs have any length, and keep their transaction ids.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;

use madcap_core::wire::{Mad, omni_path};
use zerocopy::big_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub const MAGIC: u32 = 0xDEAD_BEEF;
/// `ETIMEDOUT`, with which a request that got no reply goes back to its sender.
pub const TIMED_OUT: u32 = 110;

/// What a [`Control`] asks for.
pub mod ask {
    pub const REFUSED: u32 = 0;
    pub const CONNECT: u32 = 1;
    pub const DISCONNECT: u32 = 2;
    pub const VENDOR: u32 = 4;
    pub const NODE_INFO: u32 = 7;
    pub const PORT_INFO: u32 = 8;
    pub const SET_MANAGER: u32 = 9;
    pub const P_KEYS: u32 = 10;
    // Ours, well clear of ibsim's.
    pub const CONNECT_DRIVER: u32 = 0x100;
    pub const DESCRIPTION: u32 = 0x101;
}

/// A request on the control socket, which is changed into its answer.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Control {
    pub magic: u32,
    pub slot: u32,
    pub kind: u32,
    pub length: u32,
    pub data: [u8; 64],
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Connect {
    /// The client's process id, and in the answer its slot.
    pub id: u32,
    pub queue_pair: u32,
    pub is_manager: u32,
    /// `SIM_HOST`, and in the answer the node's name.
    pub node: [u8; 32],
    pub unused: [u8; 20],
}

/// If this is refused, the cause follows the [`Control`] as text.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct ConnectDriver {
    /// The number in the names of the client's sockets, and in the answer its slot.
    pub id: u32,
    /// 0 for the node's first port with a cable.
    pub port: u32,
    /// Empty for the default.
    pub node: [u8; 56],
}

/// What comes before each MAD.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Envelope {
    pub destination: U16,
    pub unused: [u8; 2],
    pub source: U16,
    pub unused2: [u8; 2],
    pub destination_queue_pair: U32,
    pub source_queue_pair: U32,
    pub status: U32,
    /// A driver sets this to read its port's own counters, which takes no LID.
    pub is_local: U32,
    pub length: U64,
}

/// The size of every frame of an ibsim client.
pub const IBSIM_FRAME: usize = size_of::<Envelope>() + Mad::SIZE;
pub const LONGEST_FRAME: usize = size_of::<Envelope>() + omni_path::Mad::MAX_SIZE;

/// An [`Envelope`] and its MAD.
pub type Frame = Vec<u8>;

impl Envelope {
    /// The envelope of what comes back from this one's destination.
    pub fn turned_back(self) -> Self {
        Self { source: self.destination, source_queue_pair: self.destination_queue_pair, ..self }
    }

    pub fn around(&self, mad: &[u8]) -> Frame {
        [self.as_bytes(), mad].concat()
    }
}

/// The address of one of the sockets of the simulator called `base`. Its final NUL is part of it.
pub fn address(base: &str, socket: &str) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("{base}:{socket}\0"))
}
