//! The structures and ioctls of the kernel's `rdma/ib_user_mad.h`.

#![allow(unsafe_code)]

use std::net::Ipv6Addr;
use std::os::fd::{AsRawFd, BorrowedFd};

use madcap_core::wire::{Class, Method};
use zerocopy::big_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// What precedes each MAD that is read or written.
#[derive(Default, FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Header {
    pub agent: u32,
    /// An error number. `ETIMEDOUT` returns a request that got no reply.
    pub status: u32,
    pub timeout_ms: u32,
    pub retries: u32,
    pub length: u32,
    pub queue_pair: U32,
    pub q_key: U32,
    pub lid: U16,
    pub service_level: u8,
    pub path_bits: u8,
    pub global_route: [u8; 24],
    /// Only in the long form.
    pub p_key_index: u16,
    pub reserved: [u8; 6],
}

/// The `global_route` of a header for a MAD to `gid`.
pub fn global_route(gid: Ipv6Addr, source_index: u8) -> [u8; 24] {
    let (is_present, hop_limit, traffic_class) = (1, 64, 0);
    let mut route = [0; 24];
    route[..4].copy_from_slice(&[is_present, source_index, hop_limit, traffic_class]);
    route[4..20].copy_from_slice(&gid.octets());
    route
}

/// Which header a file uses. Its first registration decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// With a P_Key index, after `REGISTER_AGENT2`.
    Long,
    /// Without, after `REGISTER_AGENT`.
    Short,
}

impl Form {
    pub const fn header_size(self) -> usize {
        match self {
            Self::Long => size_of::<Header>(),
            Self::Short => std::mem::offset_of!(Header, p_key_index),
        }
    }
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Registration {
    agent: u32,
    method_mask: [u32; 4],
    queue_pair: u8,
    class: u8,
    class_version: u8,
    oui: [u8; 3],
    rmpp_version: u8,
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Registration2 {
    agent: u32,
    queue_pair: u32,
    class: u8,
    class_version: u8,
    reserved: u16,
    flags: u32,
    method_mask: [u64; 2],
    oui: u32,
    rmpp_version: u8,
    reserved_too: [u8; 3],
}

mod ioctl {
    const MAGIC: u8 = 0x1B;

    nix::ioctl_readwrite!(register_agent, MAGIC, 1, super::Registration);
    nix::ioctl_readwrite!(register_agent2, MAGIC, 4, super::Registration2);
}

/// Registers for the replies of `class`, and for the requests of one method or none. Returns the agent's id.
pub fn register(
    file: BorrowedFd<'_>,
    form: Form,
    (class, oui): (Class, u32),
    requests: Option<Method>,
) -> nix::Result<u32> {
    // With this, the kernel puts the segments of a table together.
    let rmpp_version = u8::from(class == Class::ADMINISTRATION);
    let methods = requests.map_or(0, |method| 1u32.checked_shl(method.0.into()).unwrap_or(0));
    let (queue_pair, class_version) = (u8::from(!class.is_subnet()), class.version());
    let class = class.0;
    match form {
        Form::Long => {
            let queue_pair = queue_pair.into();
            let method_mask = [methods.into(), 0];
            let mut request = Registration2 {
                queue_pair,
                class,
                class_version,
                method_mask,
                oui,
                rmpp_version,
                ..Default::default()
            };
            // SAFETY: the ioctl reads and writes one `Registration2`, which outlives the call.
            unsafe { ioctl::register_agent2(file.as_raw_fd(), &raw mut request) }?;
            Ok(request.agent)
        }
        Form::Short => {
            let (method_mask, [_, oui @ ..]) = ([methods, 0, 0, 0], oui.to_be_bytes());
            let mut request = Registration {
                agent: 0,
                queue_pair,
                class,
                class_version,
                method_mask,
                oui,
                rmpp_version,
            };
            // SAFETY: the ioctl reads and writes one `Registration`, which outlives the call.
            unsafe { ioctl::register_agent(file.as_raw_fd(), &raw mut request) }?;
            Ok(request.agent)
        }
    }
}
