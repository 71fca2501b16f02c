//! One open umad device, with the agents registered on it.

use std::cell::Cell;
use std::time::Duration;

use madcap_core::requester::Address;
use madcap_core::wire::{Class, Lid, Method, omni_path};
use madcap_local::{Descriptor, Endpoint, PortError};
use nix::errno::Errno;
use nix::fcntl::OFlag;
use zerocopy::IntoBytes;

use super::abi::{self, Form, Header};
use crate::transport::{Received, header_of};

/// The well-known one, which leads to it wherever it runs.
const ADMINISTRATOR_GUID: u128 = 0x0200_0000_0000_0002;
/// Ten times the records of all ports of the largest subnet.
const LARGEST_TABLE: usize = 256 << 20;
/// Room for the largest MAD of any fabric. A table may need more.
pub const BUFFER_SIZE: usize = size_of::<Header>() + omni_path::Mad::MAX_SIZE;

pub struct UmadFile {
    pub descriptor: Descriptor,
    /// All zeros for MADs that go by LID.
    pub global_route: [u8; 24],
    administrator_route: [u8; 24],
    needs_global_route: Cell<bool>,
    endpoint: Endpoint,
    form: Form,
    /// By class and vendor.
    agents: Vec<((Class, u32), u32)>,
}

impl UmadFile {
    /// `prefix` is the subnet's.
    pub fn open(endpoint: &Endpoint, prefix: u64) -> Result<Self, PortError> {
        let administrator = u128::from(prefix) << 64 | ADMINISTRATOR_GUID;
        let path = endpoint.node.clone();
        let descriptor = Descriptor::open(&path, OFlag::O_RDWR | OFlag::O_NONBLOCK).map_err(
            |errno| match errno {
                Errno::EACCES | Errno::EPERM => PortError::NoPermission(path.clone()),
                Errno::ENOENT => PortError::NoDeviceNode(path.clone()),
                errno => PortError::Failed { action: "open", path: path.clone(), errno },
            },
        )?;
        Ok(Self {
            descriptor,
            global_route: [0; 24],
            administrator_route: abi::global_route(administrator.into(), 0),
            needs_global_route: false.into(),
            endpoint: endpoint.clone(),
            form: Form::Long,
            agents: Vec::new(),
        })
    }

    /// The agent for a class and vendor, which is registered when first needed. One that is to get
    /// `requests` is always new.
    pub fn agent(
        &mut self,
        kind: (Class, u32),
        requests: Option<Method>,
    ) -> Result<u32, PortError> {
        if let Some(known) = self.agents.iter().find(|it| it.0 == kind && requests.is_none()) {
            return Ok(known.1);
        }
        let agent = self.register(kind, requests).map_err(|errno| match errno {
            Errno::EPROTONOSUPPORT if kind.0.is_subnet() => {
                PortError::NoSmi(self.endpoint.to_string())
            }
            Errno::EACCES | Errno::EPERM => PortError::NoPermission(self.endpoint.node.clone()),
            Errno::EINVAL if requests.is_some() => PortError::Taken(self.endpoint.to_string()),
            errno => self.failed("register with", errno),
        })?;
        self.agents.push((kind, agent));
        Ok(agent)
    }

    fn register(&mut self, kind: (Class, u32), requests: Option<Method>) -> nix::Result<u32> {
        match abi::register(self.descriptor.borrow(), self.form, kind, requests) {
            // Old kernels and ibsim know only the first ioctl.
            Err(Errno::EINVAL | Errno::ENOTTY)
                if self.agents.is_empty() && self.form == Form::Long =>
            {
                self.form = Form::Short;
                self.register(kind, requests)
            }
            result => result,
        }
    }

    pub fn write(
        &self,
        agent: u32,
        address: Address,
        p_key_index: u16,
        mad: &[u8],
        timeout: Duration,
    ) -> Result<(), PortError> {
        // With no timeout, the kernel would drop a request's reply as unexpected.
        let least = u128::from(!header_of(mad).method().is_response());
        let is_for_administrator = header_of(mad).class() == Class::ADMINISTRATION;
        let to_administrator = is_for_administrator && self.needs_global_route.get();
        let header = Header {
            agent,
            timeout_ms: timeout.as_millis().clamp(least, i32::MAX as u128) as u32,
            queue_pair: address.queue_pair.into(),
            q_key: address.q_key.into(),
            lid: address.lid.0.into(),
            service_level: address.service_level,
            p_key_index,
            global_route: if to_administrator {
                self.administrator_route
            } else {
                self.global_route
            },
            ..Header::default()
        };
        let message = [&header.as_bytes()[..self.form.header_size()], mad].concat();
        let sent = header_of(mad);
        match nix::unistd::write(self.descriptor.borrow(), &message) {
            Ok(_) => Ok(()),
            Err(Errno::EINVAL) if sent.class().is_subnet() && !self.endpoint.has_smi => {
                Err(PortError::VirtualFunction(self.endpoint.to_string()))
            }
            // The kernel hands this to the driver at once, and reports its refusal as a bad write.
            Err(Errno::EINVAL)
                if sent.class() == Class::SUBNET_DIRECTED && sent.hop_count() == 0 =>
            {
                Err(PortError::Refused(self.endpoint.to_string()))
            }
            // Some virtual functions send nothing without a global route header. Sysfs does not say which.
            Err(Errno::EINVAL)
                if is_for_administrator && !self.needs_global_route.replace(true) =>
            {
                self.write(agent, address, p_key_index, mad, timeout)
            }
            Err(Errno::EINVAL) if !is_for_administrator && self.needs_global_route.get() => {
                Err(PortError::OnlyByGid(self.endpoint.to_string()))
            }
            Err(errno) => Err(self.failed("write to", errno)),
        }
    }

    /// Reads one message, which `poll` must have announced. Returns its length.
    pub fn read(&self, buffer: &mut Vec<u8>) -> Result<usize, PortError> {
        match nix::unistd::read(self.descriptor.borrow(), buffer) {
            // The message stays first in line, and its header says how much room it needs.
            Err(Errno::ENOSPC) => {
                let needed = self.header(buffer).length as usize;
                if needed > LARGEST_TABLE {
                    return Err(PortError::TableTooLarge(needed));
                }
                buffer.resize(needed.max(buffer.len()), 0);
                Ok(0)
            }
            Ok(length) if length <= buffer.len() => Ok(length),
            Ok(_) | Err(Errno::EAGAIN | Errno::EINTR) => Ok(0),
            Err(errno) => Err(self.failed("read from", errno)),
        }
    }

    /// Splits off the header. Its `length` field is not used: it is wrong for a timeout.
    pub fn decode<'a>(&self, message: &'a [u8]) -> Received<'a> {
        let (header, mad) =
            (self.header(message), message.get(self.form.header_size()..).unwrap_or_default());
        if header.status != 0 {
            return Received::Unanswered(mad);
        } else if header_of(mad).method().is_response() {
            return Received::Reply(mad);
        }
        let mut from = Address::new(header_of(mad).class(), Lid(header.lid.get()));
        (from.queue_pair, from.service_level) = (header.queue_pair.get(), header.service_level);
        Received::Request(from, mad)
    }

    fn header(&self, message: &[u8]) -> Header {
        let head = &message[..self.form.header_size().min(message.len())];
        let mut header = Header::default();
        header.as_mut_bytes()[..head.len()].copy_from_slice(head);
        header
    }

    fn failed(&self, action: &'static str, errno: Errno) -> PortError {
        let path = self.endpoint.node.clone();
        match errno {
            // The kernel gives either once the device has been removed.
            Errno::ENODEV | Errno::EIO => PortError::Gone { port: self.endpoint.to_string(), path },
            errno => PortError::Failed { action, path, errno },
        }
    }
}
