//! Tables that are read and written one block at a time. [`Block`](super::Block) addresses them.

use core::fmt;

use super::field::Scalar;
use super::{FieldKind, Guid, PKey, PortNumber};

table! {
    /// Eight of a port's GUIDs. The first of block 0 is the port GUID.
    pub struct GuidBlock[64] as "GUIDInfo" = GUID_INFO: 8 x Guid, 64;
}

table! {
    /// 32 of a port's partition keys.
    pub struct PKeyBlock[64] as "P_KeyTable" = P_KEY_TABLE: 32 x PKey, 16;
}

table! {
    /// The virtual lane for each of the 16 service levels.
    pub struct SlToVlTable[8] as "SLtoVLMappingTable" = SL_TO_VL_TABLE: 16 x u8, 4;
}

table! {
    /// 32 turns of a port's low or high priority arbiter.
    pub struct VlArbitrationBlock[64] as "VLArbitrationTable" = VL_ARBITRATION_TABLE:
        32 x VlWeight, 16;
}

table! {
    /// The output port for each of 64 unicast LIDs.
    pub struct LinearBlock[64] as "LinearForwardingTable" = LINEAR_FORWARDING_TABLE:
        64 x PortNumber, 8;
}

table! {
    /// For each of 32 multicast LIDs, a mask of 16 output ports. Bit 0 is the lowest port.
    pub struct MulticastBlock[64] as "MulticastForwardingTable" = MULTICAST_FORWARDING_TABLE:
        32 x u16, 16;
}

impl MulticastBlock {
    /// The position whose masks hold `port`, and its bit in them. Port 0 counts.
    pub const fn locate(port: PortNumber) -> (u8, u16) {
        (port.0 / 16, 1 << (port.0 % 16))
    }

    /// The ports that `mask` names at `position`.
    pub fn ports(position: u8, mask: u16) -> impl Iterator<Item = PortNumber> {
        let bits = (0..16).filter(move |bit| mask >> bit & 1 != 0);
        bits.map(move |bit| PortNumber(position << 4 | bit))
    }
}

/// One turn of an arbiter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct VlWeight {
    /// The virtual lane that may send.
    pub lane: u8,
    /// How much it may send, in units of 64 bytes.
    pub weight: u8,
}

impl Scalar for VlWeight {
    const KIND: FieldKind = FieldKind::Code;
    const BITS: usize = 16;

    fn from_bits(bits: u64) -> Self {
        let [.., lane, weight] = bits.to_be_bytes();
        Self { lane: lane & 0x0F, weight }
    }

    fn into_bits(self) -> u64 {
        u16::from_be_bytes([self.lane & 0x0F, self.weight]).into()
    }
}

impl fmt::Display for VlWeight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VL{} weight {}", self.lane, self.weight)
    }
}
