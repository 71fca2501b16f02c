//! The kernel's umad interface, used directly.
//!
//! ibsim stands in for the kernel by replacing `open`, `close`, `read`, `write`, `ioctl` and
//! `poll`. Keeping to those calls is all that it takes to work there too.

mod abi;
mod file;

use std::net::Ipv6Addr;
use std::time::{Duration, Instant};

use file::{BUFFER_SIZE, UmadFile};
use madcap_core::requester::Address;
use madcap_core::wire::{Class, Header, Mad};
use madcap_local::{Choice, PKeyTable};
use madcap_model::Technology;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use zerocopy::FromBytes;

use super::{LocalPort, Received, Service, Transport, header_of};
use crate::error::Result;

pub struct Umad {
    /// One file, or one for SMPs and one for the rest.
    files: Vec<UmadFile>,
    port: LocalPort,
    p_keys: PKeyTable,
    /// The entry of that table to send with, in place of the management partition's.
    pub p_key_index: Option<u16>,
    opened: Instant,
    buffer: Vec<u8>,
    /// The kernel owes one message for each request, until that request's time is up.
    owed: usize,
    is_ibsim: bool,
    owed_until: Duration,
}

impl Umad {
    pub fn open(choice: Choice) -> Result<Self> {
        let mut files = vec![UmadFile::open(&choice.smi, choice.addresses.prefix)?];
        if choice.smi != choice.gsi {
            files.push(UmadFile::open(&choice.gsi, choice.addresses.prefix)?);
        }
        Ok(Self::over(files, choice))
    }

    /// A transport that sends every MAD to one GID, from the GID with `index`. It has no SMPs.
    pub fn open_to_gid(choice: Choice, gid: Ipv6Addr, index: u8) -> Result<Self> {
        let mut file = UmadFile::open(&choice.gsi, choice.addresses.prefix)?;
        file.global_route = abi::global_route(gid, index);
        Ok(Self::over(vec![file], choice))
    }

    fn over(files: Vec<UmadFile>, choice: Choice) -> Self {
        Self {
            files,
            port: LocalPort {
                number: choice.smi.number,
                technology: if choice.is_omni_path {
                    Technology::OmniPath
                } else {
                    Technology::InfiniBand
                },
                guid: choice.guid,
                is_active: choice.is_active,
                addresses: choice.addresses,
                has_smi: choice.smi.has_smi,
                intact_bytes: if choice.is_ibsim { 224 } else { Mad::SIZE },
            },
            p_keys: choice.p_keys,
            p_key_index: None,
            opened: Instant::now(),
            buffer: vec![0; BUFFER_SIZE],
            owed: 0,
            is_ibsim: choice.is_ibsim,
            owed_until: Duration::ZERO,
        }
    }

    fn file_for(&mut self, class: Class) -> &mut UmadFile {
        let index = if class.is_subnet() { 0 } else { self.files.len() - 1 };
        &mut self.files[index]
    }

    /// The index of a file that has something to read, if one does within `patience`.
    fn readable(&self, patience: Duration) -> Option<usize> {
        let watch = |index: usize| {
            PollFd::new(self.files[index % self.files.len()].descriptor.borrow(), PollFlags::POLLIN)
        };
        let watched = &mut [watch(0), watch(1)][..self.files.len()];
        let millis = u16::try_from(patience.as_micros().div_ceil(1000)).unwrap_or(u16::MAX);
        // An interrupted wait is as good as a short one, since the caller watches the clock.
        poll(watched, PollTimeout::from(millis)).ok()?;
        watched.iter().position(|file| file.any() == Some(true))
    }
}

impl Transport for Umad {
    fn port(&self) -> LocalPort {
        self.port
    }

    fn now(&self) -> Duration {
        self.opened.elapsed()
    }

    fn send(&mut self, address: Address, mad: &[u8], lifetime: Duration) -> Result<()> {
        let (class, version) = (header_of(mad).class(), header_of(mad).base_version());
        let oui =
            Mad::ref_from_prefix(mad).ok().and_then(|it| it.0.with_oui()).map_or(0, |it| it.oui());
        // Omni-Path checks the P_Key of SMPs too.
        let p_key_index = if class.is_subnet() && version == Header::BASE_VERSION {
            0
        } else {
            self.p_key_index.unwrap_or_else(|| self.p_keys.index_for(address.p_key))
        };
        let file = self.file_for(class);
        let agent = file.agent((class, oui), None)?;
        file.write(agent, address, p_key_index, mad, lifetime)?;
        self.owed += usize::from(!header_of(mad).method().is_response());
        self.owed_until = self.owed_until.max(self.now().saturating_add(lifetime));
        Ok(())
    }

    fn listen(&mut self, Service { class, oui, method }: Service) -> Result<()> {
        Ok(self.file_for(class).agent((class, oui), Some(method)).map(drop)?)
    }

    fn receive(&mut self, deadline: Duration) -> Result<Option<Received<'_>>> {
        loop {
            let patience = deadline.saturating_sub(self.now());
            if let Some(index) = self.readable(patience) {
                let file = &self.files[index];
                let length = file.read(&mut self.buffer)?;
                if length > 0 {
                    self.owed = self.owed.saturating_sub(1);
                    return Ok(Some(file.decode(&self.buffer[..length])));
                }
            }
            if patience.is_zero() {
                return Ok(None);
            }
        }
    }
}

impl Drop for Umad {
    /// ibsim's library crashes on a reply that arrives after the file is closed.
    fn drop(&mut self) {
        while self.is_ibsim && self.owed > 0 && matches!(self.receive(self.owed_until), Ok(Some(_)))
        {
        }
    }
}
