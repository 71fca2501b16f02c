//! Putting a device of one's own in the place of a simulated node.

use std::any::Any;
use std::io;
use std::path::{Path, PathBuf};

use madcap_core::agent;
use madcap_core::wire::{NodeInfo, PortInfo, PortNumber};

use crate::Fabric;
use crate::attached::{Attached, Firmware, InProcess, Socket};
use crate::device::Device;
use crate::scenario::names;

/// Why a device cannot take a node's place, or be found there.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AttachError {
    /// The name is not that of one node.
    #[error("{0}")]
    Name(String),
    /// The device and the node differ in kind, or in their number of ports.
    #[error("the device is {device}, but the topology has {node} in that place")]
    #[non_exhaustive]
    Mismatch {
        /// Such as "a switch with NumPorts 8".
        device: String,
        /// The same of the node.
        node: String,
    },
    /// The device failed when it was first read, for this reason.
    #[error("the device cannot be read: {0}")]
    Unreadable(String),
    /// Nothing listens on the socket.
    #[error(
        "cannot connect to {path:?}: {cause}. Start the device first, so that it listens there"
    )]
    #[non_exhaustive]
    Connect {
        /// The socket.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The node is an attached device already, or runs a firmware image.
    #[error("something else has taken the place of {0:?} already")]
    Taken(String),
    /// Only InfiniBand devices can be attached.
    #[error("a device cannot be attached to an Omni-Path fabric")]
    OmniPath,
    /// Nothing is attached there, or a device of another type is.
    #[error("no device of that type is attached as {0:?}")]
    NotAttached(String),
}

impl Fabric {
    /// Lets `device` answer, through the core's agents, in place of the node called `name`.
    ///
    /// It keeps its own GUIDs, name, capabilities and counters, and takes over the node's cables. The
    /// simulator tells it of their state through `set_port_info`, and forwards by the tables that it has
    /// accepted. Unless the fabric is cold, it gets the node's LIDs and routes too.
    pub fn attach(
        &mut self,
        name: &str,
        device: impl agent::Device + Any + Send,
    ) -> Result<(), AttachError> {
        self.replace(self.free_node(name)?, Box::new(InProcess::new(device)))
    }

    /// The same for a device in another process, which listens on the Unix socket `path`. If that
    /// process ends, the node falls silent, and [`take_log`](Self::take_log) says so.
    pub fn attach_socket(&mut self, name: &str, path: &Path) -> Result<(), AttachError> {
        let node = self.free_node(name)?;
        let socket = Socket::connect(path)
            .map_err(|cause| AttachError::Connect { path: path.into(), cause })?;
        self.replace(node, Box::new(socket))
    }

    fn free_node(&self, name: &str) -> Result<usize, AttachError> {
        let node = self.node_called(name)?;
        match self.devices[node] {
            _ if self.is_omni_path() => Err(AttachError::OmniPath),
            Device::Switch(_) | Device::Adapter(_) => Ok(node),
            _ => Err(AttachError::Taken(name.into())),
        }
    }

    fn replace(&mut self, node: usize, mut firmware: Box<dyn Firmware>) -> Result<(), AttachError> {
        let hardware = self.devices[node].hardware();
        let port = hardware.node.governing_port(PortNumber(1));
        let shape = |info: NodeInfo| {
            let kind = if info.is_switch() { "a switch" } else { "an adapter" };
            format!("{kind} with NumPorts {}", info.port_count())
        };
        let own = firmware.get::<NodeInfo>(port).map(shape);
        if let Some(device) = own.clone().filter(|own| *own != shape(hardware.node)) {
            return Err(AttachError::Mismatch { device, node: shape(hardware.node) });
        }
        if own.and_then(|_| firmware.get::<PortInfo>(port)).is_none() {
            let cause = firmware.take_news().unwrap_or_else(|| {
                "it reports a fault, or refuses job 8, for its NodeInfo or PortInfo".into()
            });
            return Err(AttachError::Unreadable(cause));
        }
        self.devices[node] = Device::Attached(Box::new(Attached::new(firmware, hardware.clone())));
        self.attached.push(node);
        self.watch(node);
        Ok(())
    }

    /// Lends the device that is attached as `name`, to look at it or to make something happen to it.
    /// A notice that it queues is sent by the next [`poll`](Self::poll).
    pub fn with_device<D: agent::Device + Any, T>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut D) -> T,
    ) -> Result<T, AttachError> {
        let node = self.node_called(name)?;
        let result = match &mut self.devices[node] {
            Device::Attached(attached) => attached.change(|firmware| {
                Some(work((firmware as &mut dyn Any).downcast_mut::<InProcess<D>>()?.lend()))
            }),
            _ => None,
        };
        self.watch(node);
        result.ok_or_else(|| AttachError::NotAttached(name.into()))
    }

    fn node_called(&self, name: &str) -> Result<usize, AttachError> {
        Ok(names::one_port(&self.scenario.topology, name).map_err(AttachError::Name)?.node)
    }
}
