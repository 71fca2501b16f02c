//! A node whose firmware runs under QEMU, while the simulator stays its chip.

mod image;
mod memory;
mod qemu;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, mem};

use image::Image;
use madcap_board::{Mailbox, job};
use madcap_core::agent::{Action, Arrival, Change, Discard};
use madcap_core::wire::{Block, Class, Lid, Mad, Method, PortNumber};
use memory::Memory;
use qemu::{Part, Qemu};
use zerocopy::FromZeros;

use crate::hardware::Hardware;
use crate::parts::ConfigSpace;

/// How soon an idle node notices that QEMU has died.
const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// Why a firmware image cannot take a node's place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FirmwareError {
    /// The name is not that of one node, or not of one that the image can be.
    #[error("{0}")]
    Node(String),
    /// The image or the EEPROM file cannot be used.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// QEMU is missing, or the firmware did not boot under it.
    #[error("{0}")]
    Qemu(String),
}

impl FirmwareError {
    fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.into(), cause: cause.to_string() }
    }
}

pub struct Emulated {
    /// The chip's true state. The firmware works on a copy, which is taken back after each job.
    pub hardware: Hardware,
    image: Image,
    memory: Memory,
    /// Or why it has stopped.
    qemu: Result<Qemu, String>,
    /// As the firmware last left it.
    mailbox: Mailbox,
    log: Vec<String>,
    last_request_instructions: u32,
    next_check: Duration,
}

impl Emulated {
    pub fn boot(
        hardware: Hardware,
        path: &Path,
        eeprom: Option<&Path>,
    ) -> Result<Self, FirmwareError> {
        let image = Image::load(path)?;
        image.check_fits(&hardware.node).map_err(|cause| FirmwareError::file(path, cause))?;
        let unusable = |error: io::Error| FirmwareError::Qemu(cause(error));
        let (memory, memory_path) = Memory::create().map_err(unusable)?;
        memory
            .write_registers(&hardware)
            .and_then(|()| memory.write_tables(&hardware))
            .map_err(unusable)?;
        let part = match hardware.is_switch() {
            true => Part::Eeprom(eeprom),
            false => Part::ConfigSpace(ConfigSpace::of(&hardware)),
        };
        let qemu = Ok(Qemu::start(path, &memory_path, part)?);
        let mut switch = Self {
            hardware,
            image,
            memory,
            qemu,
            mailbox: Mailbox::new_zeroed(),
            log: Vec::new(),
            last_request_instructions: 0,
            next_check: Duration::ZERO,
        };
        switch.read_mailbox().map_err(FirmwareError::Qemu)?;
        switch.memory.read_registers(&mut switch.hardware).map_err(unusable)?;
        Ok(switch)
    }

    pub fn receive(&mut self, arrival: Arrival, mad: &mut Mad) -> Action {
        (self.mailbox.port, self.mailbox.source) = (arrival.port.0, arrival.source.0.into());
        let action = self.work(job::RECEIVE, mad);
        self.last_request_instructions = self.mailbox.instructions.get();
        action
    }

    pub fn originate(&mut self, port: PortNumber, mad: &mut Mad) -> Action {
        self.mailbox.port = port.0;
        self.work(job::ORIGINATE, mad)
    }

    pub fn report(&mut self, port: PortNumber, change: Change) {
        self.mailbox.port = port.0;
        let mut mad = Mad::new_zeroed();
        let job = match change {
            Change::Manager(true) => job::MANAGER_STARTED,
            Change::Manager(false) => job::MANAGER_STOPPED,
            Change::Description(description) => {
                mad.set_data(&description);
                job::RENAME
            }
            _ => job::LINK_CHANGED,
        };
        let _ = self.work(job, &mut mad);
    }

    pub fn poll(&mut self, mad: &mut Mad) -> Option<(PortNumber, Lid)> {
        self.next_check = self.hardware.now + CHECK_INTERVAL;
        match self.work(job::POLL, mad) {
            Action::Route(lid) => {
                Some((self.hardware.node.governing_port(PortNumber(self.mailbox.port)), lid))
            }
            _ => None,
        }
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.qemu
            .is_ok()
            .then(|| Duration::from_nanos(self.mailbox.deadline.get()).min(self.next_check))
    }

    pub fn take_log(&mut self) -> Vec<String> {
        mem::take(&mut self.log)
    }

    pub fn is_dead(&self) -> bool {
        self.qemu.is_err()
    }

    pub fn drops(&self, reason: Discard) -> u32 {
        self.mailbox.drops[reason as usize].get()
    }

    pub fn reset(&mut self, fresh: Hardware) {
        self.hardware = fresh;
        self.write_tables();
        let _ = self.work(job::RESET, &mut Mad::new_zeroed());
    }

    /// Shows the firmware tables that have changed behind its back.
    pub fn write_tables(&mut self) {
        if let Err(error) = self.memory.write_tables(&self.hardware) {
            self.fall_silent(cause(error));
        }
    }

    pub fn status(&mut self) -> String {
        let _ = self.work(job::MEASURE_STACK, &mut Mad::new_zeroed());
        match &self.qemu {
            Ok(_) => format!(
                "under QEMU, {} bytes of stack at most, {} instructions for the last MAD",
                self.mailbox.stack_bytes, self.last_request_instructions
            ),
            Err(cause) => format!("silent: {cause}"),
        }
    }

    fn work(&mut self, job: u8, mad: &mut Mad) -> Action {
        if self.qemu.is_err() {
            return Action::Done;
        }
        self.exchange(job, mad).unwrap_or_else(|cause| {
            self.fall_silent(cause);
            Action::Done
        })
    }

    fn fall_silent(&mut self, cause: String) {
        let kind = if self.hardware.is_switch() { "switch" } else { "adapter" };
        self.log.push(format!("the {kind} is silent from now on: {cause}"));
        self.qemu = Err(cause);
    }

    fn exchange(&mut self, job: u8, mad: &mut Mad) -> Result<Action, String> {
        let header = mad.header;
        self.mailbox.job = job;
        self.mailbox.now = (self.hardware.now.as_nanos() as u64).into();
        self.mailbox.mad = mad.clone();
        // Most jobs only pass a directed SMP on, which involves no register.
        let only_passes = job == job::RECEIVE
            && header.class() == Class::SUBNET_DIRECTED
            && if header.is_returning() {
                header.hop_pointer() > 1
            } else {
                header.hop_pointer() < header.hop_count()
            };
        self.memory.write_mailbox(&self.mailbox).map_err(cause)?;
        if !only_passes {
            self.memory.write_registers(&self.hardware).map_err(cause)?;
        }
        self.qemu.as_mut().map_err(|cause| cause.clone())?.take_turn()?;
        self.read_mailbox()?;
        if !only_passes {
            self.memory.read_registers(&mut self.hardware).map_err(cause)?;
            let adapter_port =
                (!self.hardware.is_switch()).then_some(PortNumber(self.mailbox.port));
            let block = Block::requested(header.attribute_id(), header.modifier(), adapter_port);
            if let Some(block) =
                block.filter(|_| header.method() == Method::SET && header.class().is_subnet())
            {
                self.memory.read_block(block, &mut self.hardware).map_err(cause)?;
            }
        }
        *mad = self.mailbox.mad.clone();
        Ok(self.mailbox.action())
    }

    fn read_mailbox(&mut self) -> Result<(), String> {
        self.mailbox = self.memory.read_mailbox().map_err(cause)?;
        let length = usize::from(mem::take(&mut self.mailbox.log_length).get());
        if length > 0 {
            self.log
                .extend(self.image.decode(&self.mailbox.log[..length.min(self.mailbox.log.len())]));
        }
        if self.mailbox.job == job::FAULTED {
            Err("the firmware has faulted".into())
        } else {
            Ok(())
        }
    }
}

fn cause(error: io::Error) -> String {
    format!("the board's memory cannot be used: {error}")
}
