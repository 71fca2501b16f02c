//! Calls into libibverbs and librdmacm, which are loaded at run time.
//!
//! This is all the `unsafe` of the self-test. Each handle comes from the library, is checked for
//! null, and lives until its owner is dropped, which frees the handles in reverse order.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::os::fd::BorrowedFd;
use std::ptr::null_mut;
use std::sync::atomic::AtomicU64;
use std::time::Duration;
use std::{io, slice};

use libloading::Library;
use madcap_core::wire::PKey;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{SockaddrLike, SockaddrStorage};
use zerocopy::FromZeros;

use super::abi::*;
use crate::selftest::Obstacle;

type Result<T> = std::result::Result<T, String>;

/// Calls a function by name, with the signature of the C header. Gives the name and the result.
macro_rules! call {
    ($owner:expr, $name:ident($($argument:expr => $ty:ty),*) -> $result:ty) => {
        // SAFETY: see the top of this file. Other pointers are to live values of the right layout.
        (stringify!($name), unsafe {
            let function = $owner.library.get::<unsafe extern "C" fn($($ty),*) -> $result>(stringify!($name));
            function.map_err(|error| error.to_string())?($($argument),*)
        })
    };
}

/// A loaded library, and what it has given out.
struct Owner {
    library: &'static Library,
    /// Each handle, with the function that frees it.
    handles: Vec<(&'static str, Handle)>,
}

impl Owner {
    fn load(name: &str) -> Result<Self> {
        // SAFETY: these libraries' initialisers only set up their own state.
        let library = unsafe { Library::new(name) }
            .map_err(|_| format!("{name} cannot be loaded; install rdma-core"))?;
        // Its drivers stay loaded, and point into it.
        Ok(Self { library: Box::leak(Box::new(library)), handles: Vec::new() })
    }

    fn keep<T>(&mut self, (name, handle): (&str, *mut T), free: &'static str) -> Result<*mut T> {
        if handle.is_null() {
            return Err(format!("{name}: {}", io::Error::last_os_error()));
        }
        self.handles.push((free, handle.cast()));
        Ok(handle)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        for &(free, handle) in self.handles.iter().rev() {
            // SAFETY: each of these functions takes just the handle, and its result is not needed.
            let _ = unsafe {
                self.library.get::<unsafe extern "C" fn(Handle)>(free).map(|free| free(handle))
            };
        }
    }
}

/// Some functions return the error number, and others -1 with it in `errno`.
fn checked((name, result): (&str, c_int)) -> Result<()> {
    match result {
        0 => Ok(()),
        1.. => Err(format!("{name}: {}", io::Error::from_raw_os_error(result))),
        _ => Err(format!("{name}: {}", io::Error::last_os_error())),
    }
}

/// An open adapter.
pub struct Verbs {
    owner: Owner,
    context: *mut Context,
    pub is_iwarp: bool,
}

/// Two queue pairs, and two words that both may use.
pub struct Pair {
    verbs: Verbs,
    queue: Handle,
    pairs: [*mut QueuePair; 2],
    pub numbers: [u32; 2],
    pub local_key: u32,
    pub remote_key: u32,
    /// It is never freed, since a request that timed out may still write to it.
    pub words: &'static [AtomicU64; 2],
}

impl Verbs {
    /// The outer error is a missing library, and the inner one a device that cannot be opened.
    pub fn open(name: &str) -> Result<Result<Self>> {
        Owner::load("libibverbs.so.1").map(|owner| Self::open_with(owner, name))
    }

    fn open_with(mut owner: Owner, name: &str) -> Result<Self> {
        let mut count = 0;
        let list =
            call!(owner, ibv_get_device_list(&mut count => *mut c_int) -> *mut *const Device);
        let list = owner.keep(list, "ibv_free_device_list")?;
        // SAFETY: the list has that many devices, which live as long as it does.
        let mut devices =
            unsafe { slice::from_raw_parts(list, count as usize).iter().map(|&device| &*device) };
        let is_named = |device: &&Device| {
            device
                .name
                .map(|c| c.to_ne_bytes()[0])
                .into_iter()
                .take_while(|&c| c != 0)
                .eq(name.bytes())
        };
        let device = devices.find(is_named).ok_or(
            "libibverbs does not list it; load ib_uverbs, and install the adapter's provider",
        )?;
        let context = call!(owner, ibv_open_device(device => &Device) -> *mut Context);
        Ok(Self {
            context: owner.keep(context, "ibv_close_device")?,
            is_iwarp: device.transport_type == TRANSPORT_IWARP,
            owner,
        })
    }

    pub fn device(&self) -> Result<DeviceAttributes> {
        let mut device = DeviceAttributes::new_zeroed();
        checked(
            call!(self.owner, ibv_query_device(self.context => *mut Context, &mut device => &mut DeviceAttributes) -> c_int),
        )?;
        Ok(device)
    }

    pub fn port(&self, number: u8) -> Result<PortAttributes> {
        let mut port = PortAttributes::new_zeroed();
        checked(
            call!(self.owner, ibv_query_port(self.context => *mut Context, number => u8, &mut port => &mut PortAttributes) -> c_int),
        )?;
        Ok(port)
    }

    pub fn gid(&self, port: u8, index: u8) -> Result<[u64; 2]> {
        let mut gid = [0; 2];
        checked(
            call!(self.owner, ibv_query_gid(self.context => *mut Context, port => u8, index.into() => c_int, &mut gid => &mut [u64; 2]) -> c_int),
        )?;
        Ok(gid)
    }

    pub fn p_key(&self, port: u8, index: u16) -> Result<PKey> {
        let mut key = 0;
        checked(
            call!(self.owner, ibv_query_pkey(self.context => *mut Context, port => u8, index.into() => c_int, &mut key => &mut u16) -> c_int),
        )?;
        Ok(PKey(u16::from_be(key)))
    }

    pub fn into_pair(mut self, access: c_int) -> std::result::Result<Pair, Obstacle> {
        let (owner, context) = (&mut self.owner, self.context);
        let words: &[AtomicU64; 2] = Box::leak(Box::default());
        let domain = owner.keep(
            call!(owner, ibv_alloc_pd(context => *mut Context) -> Handle),
            "ibv_dealloc_pd",
        )?;
        let region = call!(owner, ibv_reg_mr(domain => Handle, words => &[AtomicU64; 2], size_of_val(words) => usize, access => c_int) -> *mut MemoryRegion);
        let region = owner.keep(region, "ibv_dereg_mr")?;
        let queue = call!(owner, ibv_create_cq(context => *mut Context, 8 => c_int, null_mut() => Handle, null_mut() => Handle, 0 => c_int) -> Handle);
        let queue = owner.keep(queue, "ibv_destroy_cq")?;
        let mut create = || {
            let mut request = QueuePairInit::new_zeroed();
            (request.send_cq, request.recv_cq, request.cap, request.qp_type) =
                (queue, queue, [2, 1, 1, 1, 0], QPT_RC);
            let made = call!(owner, ibv_create_qp(domain => Handle, &mut request => &mut QueuePairInit) -> *mut QueuePair);
            if made.1.is_null() && Errno::last() == Errno::EOPNOTSUPP {
                return Err(Obstacle::Unsupported(
                    "no_reliable_connections",
                    "it has no reliable connections".into(),
                ));
            }
            Ok(owner.keep(made, "ibv_destroy_qp")?)
        };
        let pairs = [create()?, create()?];
        // SAFETY: these are live handles.
        let (numbers, local_key, remote_key) =
            unsafe { (pairs.map(|pair| (*pair).qp_num), (*region).lkey, (*region).rkey) };
        Ok(Pair { verbs: self, queue, pairs, numbers, local_key, remote_key, words })
    }
}

impl Pair {
    pub fn modify(
        &self,
        index: usize,
        attributes: &mut QueuePairAttributes,
        mask: c_int,
    ) -> Result<()> {
        checked(
            call!(self.verbs.owner, ibv_modify_qp(self.pairs[index] => *mut QueuePair, attributes => &mut QueuePairAttributes, mask => c_int) -> c_int),
        )
    }

    /// Posts on the first queue pair. The keys keep the adapter within `words`.
    pub fn post(&self, mut request: SendRequest) -> Result<()> {
        let part = Part { addr: self.words[0].as_ptr() as u64, length: 8, lkey: self.local_key };
        (request.sg_list, request.num_sge) = (&part, 1);
        // SAFETY: the handles are live, and the request is copied before this returns.
        checked(("ibv_post_send", unsafe {
            ((*self.verbs.context).post_send)(self.pairs[0], &mut request, &mut null_mut())
        }))
    }

    /// Whether the request has completed. One that has failed is an error.
    pub fn is_complete(&self) -> Result<bool> {
        let mut completion = Completion::new_zeroed();
        // SAFETY: the handles are live, and there is room for the one completion that is asked for.
        match unsafe { ((*self.verbs.context).poll_cq)(self.queue, 1, &mut completion) } {
            ..0 => Err("ibv_poll_cq failed".into()),
            count if completion.status == 0 => Ok(count > 0),
            _ => {
                let (_, text) = call!(self.verbs.owner, ibv_wc_status_str(completion.status => c_int) -> *const c_char);
                // SAFETY: it returns a static string for any status.
                let text = unsafe { CStr::from_ptr(text) };
                Err(format!("it completed with: {}", text.to_string_lossy()))
            }
        }
    }
}

/// A connection made by the connection manager. It lasts until this is dropped.
pub struct Connection(#[expect(dead_code, reason = "kept for its handles")] Owner);

impl Connection {
    /// Connects two queue pairs over `address`, which is one of this host's with port 0.
    pub fn make(
        mut address: std::net::SocketAddr,
        numbers: [u32; 2],
        patience: Duration,
    ) -> Result<Self> {
        let mut owner = Owner::load("librdmacm.so.1")?;
        let channel = owner.keep(
            call!(owner, rdma_create_event_channel() -> *mut EventChannel),
            "rdma_destroy_event_channel",
        )?;
        let mut create = || {
            let mut id = null_mut();
            checked(
                call!(owner, rdma_create_id(channel => *mut EventChannel, &mut id => &mut Handle, null_mut() => Handle, PS_TCP => c_int) -> c_int),
            )?;
            owner.keep(("rdma_create_id", id), "rdma_destroy_id")
        };
        let (listener, caller) = (create()?, create()?);
        let milliseconds = c_int::try_from(patience.as_millis()).unwrap_or(c_int::MAX);
        let next = |owner: &mut Owner, wanted: c_int| {
            // SAFETY: the channel is live, and its descriptor with it.
            let descriptor = unsafe { BorrowedFd::borrow_raw((*channel).fd) };
            let mut waiting = [PollFd::new(descriptor, PollFlags::POLLIN)];
            if poll(&mut waiting, PollTimeout::try_from(milliseconds).unwrap_or(PollTimeout::MAX))
                != Ok(1)
            {
                return Err(format!("the connection manager did not answer within {patience:?}"));
            }
            let mut event = null_mut();
            checked(
                call!(owner, rdma_get_cm_event(channel => *mut EventChannel, &mut event => &mut *mut Event) -> c_int),
            )?;
            // SAFETY: the event is live until it is acknowledged.
            let (id, kind, status) = unsafe { ((*event).id, (*event).event, (*event).status) };
            checked(call!(owner, rdma_ack_cm_event(event => *mut Event) -> c_int))?;
            if kind == EVENT_CONNECT_REQUEST {
                owner.keep(("rdma_get_cm_event", id), "rdma_destroy_id")?;
            }
            if kind == wanted {
                Ok(id)
            } else {
                Err(format!("the connection manager gave event {kind} with status {status}"))
            }
        };
        let [mut calling, mut accepting] = numbers.map(|number| {
            let mut request = ConnectionParameters::new_zeroed();
            (request.responder_resources, request.initiator_depth, request.qp_num) = (1, 1, number);
            request
        });

        let source = SockaddrStorage::from(address);
        checked(
            call!(owner, rdma_bind_addr(listener => Handle, source.as_ptr().cast_mut().cast() => Handle) -> c_int),
        )?;
        checked(call!(owner, rdma_listen(listener => Handle, 1 => c_int) -> c_int))?;
        address
            .set_port(u16::from_be(call!(owner, rdma_get_src_port(listener => Handle) -> u16).1));
        let destination = SockaddrStorage::from(address);
        let [from, to]: [Handle; 2] =
            [&source, &destination].map(|it| it.as_ptr().cast_mut().cast());
        checked(
            call!(owner, rdma_resolve_addr(caller => Handle, from => Handle, to => Handle, milliseconds => c_int) -> c_int),
        )?;
        next(&mut owner, EVENT_ADDR_RESOLVED)?;
        checked(
            call!(owner, rdma_resolve_route(caller => Handle, milliseconds => c_int) -> c_int),
        )?;
        next(&mut owner, EVENT_ROUTE_RESOLVED)?;
        checked(
            call!(owner, rdma_connect(caller => Handle, &mut calling => &mut ConnectionParameters) -> c_int),
        )?;
        let callee = next(&mut owner, EVENT_CONNECT_REQUEST)?;
        checked(
            call!(owner, rdma_accept(callee => Handle, &mut accepting => &mut ConnectionParameters) -> c_int),
        )?;
        next(&mut owner, EVENT_ESTABLISHED)?;
        next(&mut owner, EVENT_ESTABLISHED)?;
        Ok(Self(owner))
    }
}
