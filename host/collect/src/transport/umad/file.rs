//! One open umad device, with the agents registered on it.

use std::time::Duration;

use madcap_core::requester::Address;
use madcap_core::wire::{Class, omni_path};
use madcap_local::{Descriptor, Endpoint, PortError};
use nix::errno::Errno;
use nix::fcntl::OFlag;
use zerocopy::IntoBytes;

use super::abi::{self, Form, Header};
use crate::transport::{Received, header_of};

/// Room for the largest MAD of any fabric, since the kernel refuses to return part of one.
pub const BUFFER_SIZE: usize = size_of::<Header>() + omni_path::Mad::MAX_SIZE;

pub struct UmadFile {
    pub descriptor: Descriptor,
    /// All zeros for MADs that go by LID.
    pub global_route: [u8; 24],
    endpoint: Endpoint,
    form: Form,
    agents: Vec<(Class, u32)>,
}

impl UmadFile {
    pub fn open(endpoint: &Endpoint, classes: &[Class]) -> Result<Self, PortError> {
        let path = endpoint.node.clone();
        let descriptor = Descriptor::open(&path, OFlag::O_RDWR | OFlag::O_NONBLOCK).map_err(
            |errno| match errno {
                Errno::EACCES | Errno::EPERM => PortError::NoPermission(path.clone()),
                Errno::ENOENT => PortError::NoDeviceNode(path.clone()),
                errno => PortError::Failed { action: "open", path: path.clone(), errno },
            },
        )?;
        let mut file = Self {
            descriptor,
            global_route: [0; 24],
            endpoint: endpoint.clone(),
            form: Form::Long,
            agents: Vec::new(),
        };
        for &class in classes {
            let agent = file.register(class).map_err(|errno| match errno {
                Errno::EPROTONOSUPPORT if class.is_subnet() => {
                    PortError::NoSmi(endpoint.to_string())
                }
                Errno::EACCES | Errno::EPERM => PortError::NoPermission(path.clone()),
                errno => file.failed("register with", errno),
            })?;
            file.agents.push((class, agent));
        }
        Ok(file)
    }

    fn register(&mut self, class: Class) -> nix::Result<u32> {
        match abi::register(self.descriptor.borrow(), self.form, class) {
            // Old kernels and ibsim know only the first ioctl.
            Err(Errno::EINVAL | Errno::ENOTTY)
                if self.agents.is_empty() && self.form == Form::Long =>
            {
                self.form = Form::Short;
                self.register(class)
            }
            result => result,
        }
    }

    pub fn agent(&self, class: Class) -> Option<u32> {
        self.agents.iter().find(|agent| agent.0 == class).map(|agent| agent.1)
    }

    pub fn write(
        &self,
        agent: u32,
        address: Address,
        p_key_index: u16,
        mad: &[u8],
        timeout: Duration,
    ) -> Result<(), PortError> {
        let header = Header {
            agent,
            // With no timeout, the kernel would drop the reply as unexpected.
            timeout_ms: timeout.as_millis().clamp(1, i32::MAX as u128) as u32,
            queue_pair: address.queue_pair.into(),
            q_key: address.q_key.into(),
            lid: address.lid.0.into(),
            service_level: address.service_level,
            p_key_index,
            global_route: self.global_route,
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
            Err(errno) => Err(self.failed("write to", errno)),
        }
    }

    /// Reads one message, which `poll` must have announced. Returns its length.
    pub fn read(&self, buffer: &mut [u8; BUFFER_SIZE]) -> Result<usize, PortError> {
        match nix::unistd::read(self.descriptor.borrow(), buffer) {
            Ok(length) if length <= buffer.len() => Ok(length),
            Ok(_) | Err(Errno::EAGAIN | Errno::EINTR) => Ok(0),
            Err(errno) => Err(self.failed("read from", errno)),
        }
    }

    /// Splits off the header. Its `length` field is not used: it is wrong for a timeout.
    pub fn decode<'a>(&self, message: &'a [u8]) -> Received<'a> {
        let (head, mad) = message.split_at(self.form.header_size().min(message.len()));
        let mut header = Header::default();
        header.as_mut_bytes()[..head.len()].copy_from_slice(head);
        if header.status == 0 { Received::Reply(mad) } else { Received::Unanswered(mad) }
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
