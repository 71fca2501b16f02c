//! The device, which checks how it is used.

use std::cell::Cell;

use madcap_core::wire::{Key, Mad, Method, NodeInfo, PortInfo, PortNumber};
use zerocopy::{FromBytes, IntoBytes};

use crate::Step;

#[derive(FromBytes)]
#[repr(C)]
pub struct Registers {
    node: NodeInfo,
    port: PortInfo,
    /// What every other register, block and counter holds, as far as it reaches.
    other: [u8; 72],
}

pub struct Chip {
    pub node: NodeInfo,
    pub port: Cell<PortInfo>,
    other: [u8; 72],
    accesses_left: Cell<u8>,
    has_failed: Cell<bool>,
}

impl Chip {
    pub fn new(Registers { node, port, other }: Registers) -> Self {
        Self { node, port: port.into(), other, accesses_left: 0.into(), has_failed: false.into() }
    }

    pub fn begin(&self, step: &Step) {
        self.accesses_left.set(step.fails_at);
        self.has_failed.set(false);
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.get()
    }

    pub fn forget_failure(&self) {
        self.has_failed.set(false);
    }

    /// Whether the access works.
    pub fn access(&self, port: Option<PortNumber>) -> bool {
        assert!(port.is_none_or(|port| self.node.has_port(port)), "a port that does not exist");
        let left = self.accesses_left.replace(self.accesses_left.get().saturating_sub(1));
        self.has_failed.update(|failed| failed || left == 1);
        left != 1
    }

    pub fn write(&self, port: Option<PortNumber>) -> bool {
        assert!(!self.has_failed(), "a write after a fault");
        self.access(port)
    }

    pub fn fill(&self, data: &mut [u8]) {
        data.iter_mut().zip(self.other).for_each(|(place, byte)| *place = byte);
    }

    pub fn read<T: FromBytes + IntoBytes>(&self, port: Option<PortNumber>) -> T {
        let mut value = T::new_zeroed();
        self.access(port);
        self.fill(value.as_mut_bytes());
        value
    }

    pub fn check_key(&self, request: &Mad) {
        let own = self.port.get();
        let has_key = [Key::NONE, request.smp().subnet.m_key()].contains(&own.m_key());
        let is_open = request.header.method() == Method::GET && own.m_key_protect_bits() < 2;
        assert!(
            !request.header.class().is_subnet() || has_key || is_open,
            "a wrong key at the hook"
        );
    }
}
