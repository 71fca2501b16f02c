//! The datagrams of ibsim's socket protocol. Numbers are in the host's order unless marked.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;

use madcap_core::wire::Mad;
use zerocopy::big_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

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

#[derive(Clone, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Frame {
    pub destination: U16,
    pub unused: [u8; 2],
    pub source: U16,
    pub unused2: [u8; 2],
    pub destination_queue_pair: U32,
    pub source_queue_pair: U32,
    pub status: U32,
    pub unused3: [u8; 4],
    pub length: U64,
    pub mad: Mad,
}

/// The address of one of the sockets of the simulator called `base`. Its final NUL is part of it.
pub fn address(base: &str, socket: &str) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("{base}:{socket}\0"))
}
