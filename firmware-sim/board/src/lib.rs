//! The memory that the firmware image shares with the simulator, which stands for the chip.
//!
//! The simulator fills in the [`Mailbox`] and sends one byte to the board's first UART. The
//! firmware does the job and sends one byte back. Each side touches the memory only in its turn.
//!
//! This is no interface for other programs: an image and a simulator must agree on [`SYMBOL`].

#![no_std]
#![doc(hidden)]
#![allow(missing_docs)]

use core::ops::Range;

use madcap_core::agent::{Action, Discard};
use madcap_core::wire::{
    AdapterCongestionLog, AdapterCongestionSetting, Block, ClassPortInfo, CongestionInfo,
    CongestionKeyInfo, ControlTableBlock, Counter, Lid, Mad, NodeDescription, NodeInfo,
    PortCongestion, PortInfo, PortInfoExtended, PortNumber, SwitchCongestionLog,
    SwitchCongestionSetting, SwitchInfo, VendorPortInfo,
};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

/// Defined in `memory.x`. Its number changes when anything in this file moves.
pub const SYMBOL: &str = "MADCAP_BOARD_INTERFACE_1";
/// Defined in `build.rs`, for the adapter's image alone.
pub const ADAPTER_SYMBOL: &str = "MADCAP_BOARD_ADAPTER";
/// What an image says when it is run on a host.
pub const HOW_TO_BUILD: &str = "This is firmware. Build it with: cargo build --release -p madcap-board --target thumbv7em-none-eabi";
/// Where the board sees the memory, and how large QEMU needs it to be.
pub const BASE: usize = 0x2100_0000;
pub const SIZE: usize = 16 << 20;

/// What the firmware is asked to do.
pub mod job {
    pub const RECEIVE: u8 = 1;
    pub const ORIGINATE: u8 = 2;
    pub const POLL: u8 = 3;
    pub const LINK_CHANGED: u8 = 4;
    pub const MANAGER_STARTED: u8 = 5;
    pub const MANAGER_STOPPED: u8 = 6;
    /// The new name is the MAD's data.
    pub const RENAME: u8 = 7;
    pub const RESET: u8 = 8;
    pub const MEASURE_STACK: u8 = 9;
    /// Written by the firmware, when the processor has faulted.
    pub const FAULTED: u8 = 0xFF;
}

#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Shared {
    pub mailbox: Mailbox,
    pub chip: ChipRegisters,
    pub ports: [PortRegisters; 255],
    /// See [`table_place`] and [`adapter_table_place`].
    pub tables: [u8; 2 << 20],
    pub adapter_ports: [AdapterPort; 2],
}

#[derive(FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub struct Mailbox {
    pub job: u8,
    pub port: u8,
    pub source: U16,
    /// The chip's clock, in nanoseconds.
    pub now: U64,
    pub mad: Mad,
    action: u8,
    argument: U16,
    /// When the firmware wants to be polled. All ones for never.
    pub deadline: U64,
    pub drops: [U32; Discard::ALL.len()],
    /// What the last job took.
    pub instructions: U32,
    pub stack_bytes: U32,
    /// defmt frames, which the simulator takes out after each job.
    pub log_length: U16,
    pub log: [u8; 256],
}

impl Mailbox {
    pub fn set_action(&mut self, action: Action) {
        let (code, argument) = match action {
            Action::Done => (0, 0),
            Action::Reply => (1, 0),
            Action::Forward(port) => (2, port.0.into()),
            Action::Route(lid) => (3, lid.0),
            Action::Deliver => (4, 0),
            Action::Discard(reason) => (5, reason as u16),
        };
        (self.action, self.argument) = (code, argument.into());
    }

    pub fn action(&self) -> Action {
        let argument = self.argument.get();
        match self.action {
            1 => Action::Reply,
            2 => Action::Forward(PortNumber(argument as u8)),
            3 => Action::Route(Lid(argument)),
            4 => Action::Deliver,
            5 => Discard::ALL
                .get(usize::from(argument))
                .map_or(Action::Done, |&it| Action::Discard(it)),
            _ => Action::Done,
        }
    }
}

#[derive(FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub struct ChipRegisters {
    pub node: NodeInfo,
    pub description: NodeDescription,
    pub switch: SwitchInfo,
    /// For this class and the next, a base version of 0 means that there is no agent.
    pub performance: ClassPortInfo,
    pub congestion: ClassPortInfo,
    pub congestion_info: CongestionInfo,
    pub ports_per_block: u8,
    pub cc_key: CongestionKeyInfo,
    pub switch_congestion: SwitchCongestionSetting,
    pub port0_congestion: AdapterCongestionSetting,
    pub control_table: [ControlTableBlock; 2],
    pub log: SwitchCongestionLog,
}

#[derive(FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub struct PortRegisters {
    pub info: PortInfo,
    pub extended: PortInfoExtended,
    pub vendor: VendorPortInfo,
    pub congestion: PortCongestion,
    pub counters: [U64; Counter::INFINIBAND.len()],
    /// Strobes, which the chip acts on and resets: one bit for each counter to clear, and the
    /// physical state to restart the link in.
    pub clear: U32,
    pub restart: u8,
}

/// What each port of an adapter has, and a switch has only once.
#[derive(FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub struct AdapterPort {
    pub guid: U64,
    pub cc_key: CongestionKeyInfo,
    pub congestion: AdapterCongestionSetting,
    pub control_table: [ControlTableBlock; 2],
    pub log: AdapterCongestionLog,
}

/// Where `block` lies in [`Shared::tables`], on an adapter.
pub fn adapter_table_place(block: Block) -> Option<Range<usize>> {
    let (port, index) = match block {
        Block::Guids { port, index: index @ 0..32 } => (port, index.into()),
        Block::PKeys { port, index: index @ 0..64 } => (port, 32 + usize::from(index)),
        Block::SlToVl { output, .. } => (output, 96),
        Block::VlArbitration { port, part: part @ 1..=4 } => (port, 96 + usize::from(part)),
        _ => return None,
    };
    let start = 64 * (128 * usize::from(port.0) + index);
    Some(start..start + 64)
}

/// Where `block` lies in [`Shared::tables`], on a switch with `port_count` cabled ports.
pub fn table_place(block: Block, port_count: u8) -> Option<Range<usize>> {
    const LINEAR_BLOCKS: usize = 768;
    let ports = usize::from(port_count) + 1;
    let number = |port: PortNumber| usize::from(port.0);
    let guids = LINEAR_BLOCKS;
    let p_keys = guids + 1;
    let arbitration = p_keys + ports;
    let lanes = arbitration + 4 * ports;
    let multicast = lanes + (ports * ports).div_ceil(8);
    let index = match block {
        Block::Linear { index } if usize::from(index) < LINEAR_BLOCKS => index.into(),
        Block::Guids { index: 0, .. } => guids,
        Block::PKeys { port, index: 0 } => p_keys + number(port),
        Block::VlArbitration { port, part: part @ 1..=4 } => {
            arbitration + 4 * number(port) + usize::from(part - 1)
        }
        Block::SlToVl { input, output } => {
            let start = 64 * lanes + 8 * (number(output) * ports + number(input));
            return Some(start..start + 8);
        }
        Block::Multicast { index, position } => {
            multicast + usize::from(index) * ports.div_ceil(16) + usize::from(position)
        }
        _ => return None,
    };
    Some(64 * index..64 * (index + 1))
}
