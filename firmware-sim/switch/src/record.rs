//! What a switch keeps across resets, as it lies in the EEPROM. `docs/firmware.md` has the format.

use crc::{CRC_32_ISO_HDLC, Crc, NoTable};
use madcap_core::wire::{Guid, Key, NodeDescription, PortNumber};
use zerocopy::big_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

use crate::{Boot, Chip, Guids};

const MAGIC: [u8; 4] = *b"MCAP";
const VERSION: u16 = 1;
const PORT: PortNumber = PortNumber::MANAGEMENT;

/// It holds keys, so it has no way of being printed.
#[derive(Clone, Copy, PartialEq, Eq, FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub struct Settings {
    node_guid: U64,
    port_guid: U64,
    system_guid: U64,
    description: NodeDescription,
    m_key: U64,
    cc_key: U64,
    m_key_lease: U16,
    cc_key_lease: U16,
    m_key_level: u8,
    cc_key_is_protected: u8,
}

/// Every version keeps this size, the first three fields and the last.
#[derive(FromBytes, IntoBytes, Immutable, Unaligned)]
#[repr(C)]
pub struct Record {
    magic: [u8; 4],
    version: U16,
    sequence: U32,
    pub settings: Settings,
    reserved: [u8; 4],
    checksum: U32,
}

const _: () = assert!(size_of::<Record>() == 128);

impl Settings {
    pub fn of(chip: &impl Chip) -> Self {
        let (node, port) = (chip.node_info(PORT), chip.port_info(PORT));
        let cc_key = chip.cc_key(PORT).unwrap_or_default();
        Self {
            node_guid: node.node_guid().0.into(),
            port_guid: node.port_guid().0.into(),
            system_guid: node.system_image_guid().0.into(),
            description: chip.node_description(),
            m_key: port.m_key().0.into(),
            cc_key: cc_key.cc_key().0.into(),
            m_key_lease: port.m_key_lease_period().into(),
            cc_key_lease: cc_key.lease_period().into(),
            m_key_level: port.m_key_protect_bits(),
            cc_key_is_protected: cc_key.is_protected().into(),
        }
    }

    pub fn apply(&self, chip: &mut impl Chip) {
        chip.set_guids(Guids {
            node: Guid(self.node_guid.get()),
            port: Guid(self.port_guid.get()),
            system: Guid(self.system_guid.get()),
        });
        chip.set_node_description(&self.description);
        let mut port = chip.port_info(PORT);
        port.set_m_key(Key(self.m_key.get()));
        port.set_m_key_lease_period(self.m_key_lease.get());
        port.set_m_key_protect_bits(self.m_key_level);
        chip.set_port_info(PORT, &port);
        if let Some(mut key) = chip.cc_key(PORT) {
            key.set_cc_key(Key(self.cc_key.get()));
            key.set_lease_period(self.cc_key_lease.get());
            key.set_is_protected(self.cc_key_is_protected != 0);
            chip.set_cc_key(PORT, &key);
        }
    }
}

impl Record {
    pub fn new(settings: Settings, sequence: u32) -> Self {
        let mut record = Self {
            magic: MAGIC,
            version: VERSION.into(),
            sequence: sequence.into(),
            settings,
            reserved: [0; 4],
            checksum: U32::ZERO,
        };
        record.checksum = record.right_checksum().into();
        record
    }

    fn right_checksum(&self) -> u32 {
        let covered = self.as_bytes().split_last_chunk::<4>().map_or(&[][..], |parts| parts.0);
        Crc::<u32, NoTable>::new(&CRC_32_ISO_HDLC).checksum(covered)
    }

    /// Its place in the order of writes, if it is whole, whatever its version.
    pub fn sequence(&self) -> Option<u32> {
        let is_whole = self.magic == MAGIC && self.checksum.get() == self.right_checksum();
        is_whole.then_some(self.sequence.get())
    }

    /// What booting from this record alone would mean.
    pub fn condition(&self) -> Boot {
        let is_all = |value: u8| self.as_bytes().iter().all(|&byte| byte == value);
        match self.sequence() {
            Some(_) if self.version.get() == VERSION => Boot::FromRecord,
            Some(_) => Boot::UnknownVersion,
            None if is_all(0xFF) || is_all(0) => Boot::Blank,
            None => Boot::Corrupt,
        }
    }
}
