//! Forwarding tables. One MAD carries as many blocks as its modifier says.

use core::ops::{Range, RangeInclusive};

use super::{Error, Lid, Mad};
use crate::wire::{AttributeId, PortNumber};

const LIDS_PER_LINEAR_BLOCK: usize = 64;
const LINEAR_BLOCK_MASK: u32 = 0x3_FFFF;
const LIDS_PER_MULTICAST_BLOCK: usize = 8;
const MULTICAST_BLOCK_MASK: u32 = 0xF_FFFF;
const POSITION_SHIFT: u32 = 22;

/// Neighbouring blocks of a forwarding table, which one MAD carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Blocks {
    first: u32,
    count: u8,
    /// Which 64 ports a multicast table's masks stand for. A linear table has none.
    position: Option<u8>,
}

impl Blocks {
    /// Each has 64 bytes, and a directed SMP has room for 1,872.
    const PER_MAD: u32 = 29;

    /// The fewest requests that cover the unicast `lids`.
    pub fn linear(lids: RangeInclusive<Lid>) -> impl Iterator<Item = Self> {
        let block = |lid: &Lid| lid.0 >> LIDS_PER_LINEAR_BLOCK.ilog2();
        Self::runs(block(lids.start()), block(lids.end()).min(LINEAR_BLOCK_MASK))
    }

    /// The fewest requests that cover the multicast `lids` on a switch with `port_count` ports.
    pub fn multicast(lids: RangeInclusive<Lid>, port_count: u8) -> impl Iterator<Item = Self> {
        let block = |lid: &Lid| {
            lid.0.saturating_sub(Lid::FIRST_MULTICAST.0) >> LIDS_PER_MULTICAST_BLOCK.ilog2()
        };
        Self::runs(block(lids.start()), block(lids.end()).min(MULTICAST_BLOCK_MASK)).flat_map(
            move |run| {
                (0..=port_count / 64).map(move |position| Self { position: Some(position), ..run })
            },
        )
    }

    fn runs(first: u32, last: u32) -> impl Iterator<Item = Self> {
        (first..=last).step_by(Self::PER_MAD as usize).map(move |first| Self {
            first,
            count: last.wrapping_sub(first).saturating_add(1).min(Self::PER_MAD) as u8,
            position: None,
        })
    }

    /// The blocks that a request names, or `None` if it is about no forwarding table.
    pub fn requested(attribute: AttributeId, modifier: u32) -> Option<Self> {
        let [count, ..] = modifier.to_be_bytes();
        match attribute {
            AttributeId::LINEAR_FORWARDING_TABLE => {
                Some(Self { first: modifier & LINEAR_BLOCK_MASK, count, position: None })
            }
            AttributeId::MULTICAST_FORWARDING_TABLE => Some(Self {
                first: modifier & MULTICAST_BLOCK_MASK,
                count,
                position: Some((modifier >> POSITION_SHIFT & 3) as u8),
            }),
            _ => None,
        }
    }

    /// The attribute that carries them.
    pub const fn attribute(self) -> AttributeId {
        match self.position {
            None => AttributeId::LINEAR_FORWARDING_TABLE,
            Some(_) => AttributeId::MULTICAST_FORWARDING_TABLE,
        }
    }

    /// The attribute modifier that asks for them.
    pub fn modifier(self) -> u32 {
        u32::from(self.count) << 24
            | u32::from(self.position.unwrap_or(0)) << POSITION_SHIFT
            | self.first
    }

    /// The LIDs that they hold.
    pub fn lids(self) -> Range<u32> {
        let (base, size) = match self.position {
            None => (0, LIDS_PER_LINEAR_BLOCK as u32),
            Some(_) => (Lid::FIRST_MULTICAST.0, LIDS_PER_MULTICAST_BLOCK as u32),
        };
        let start = |block: u32| base.wrapping_add(block.wrapping_mul(size));
        start(self.first)..start(self.first.wrapping_add(self.count.into()))
    }

    /// The port that the lowest bit of a multicast mask stands for.
    pub fn first_port(self) -> PortNumber {
        PortNumber(self.position.unwrap_or(0) << 6)
    }
}

/// The members of a multicast group among 64 ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct MulticastEntry {
    /// The group.
    pub lid: Lid,
    /// The port that the lowest bit stands for.
    pub first_port: PortNumber,
    /// One bit for each port.
    pub mask: u64,
}

impl MulticastEntry {
    /// The members, in order.
    pub fn ports(self) -> impl Iterator<Item = PortNumber> {
        let members = (0..64).filter(move |&bit| self.mask.wrapping_shr(bit) & 1 != 0);
        members.map(move |bit| PortNumber(self.first_port.0 | bit as u8))
    }
}

impl Mad {
    /// The entries of a linear forwarding table.
    pub fn linear_entries(&self) -> Result<impl Iterator<Item = (Lid, PortNumber)>, Error> {
        let (blocks, ports) = self.blocks(AttributeId::LINEAR_FORWARDING_TABLE)?;
        Ok(blocks.lids().map(Lid).zip(ports.iter().copied().map(PortNumber)))
    }

    /// The entries of a multicast forwarding table, at the modifier's position.
    pub fn multicast_entries(&self) -> Result<impl Iterator<Item = MulticastEntry>, Error> {
        let (blocks, masks) = self.blocks(AttributeId::MULTICAST_FORWARDING_TABLE)?;
        Ok(blocks.lids().zip(masks.as_chunks().0).map(move |(lid, &mask)| MulticastEntry {
            lid: Lid(lid),
            first_port: blocks.first_port(),
            mask: u64::from_be_bytes(mask),
        }))
    }

    fn blocks(&self, table: AttributeId) -> Result<(Blocks, &[u8]), Error> {
        let bytes = self.payload().get(..usize::from(self.count()) << 6);
        Blocks::requested(table, self.header().modifier()).zip(bytes).ok_or(Error::TooShort)
    }
}
