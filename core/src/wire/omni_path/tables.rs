//! Forwarding tables. One MAD carries as many blocks as its modifier says.

use super::{Error, Lid, Mad};
use crate::wire::PortNumber;

const LIDS_PER_LINEAR_BLOCK: usize = 64;
const LINEAR_BLOCK_MASK: u32 = 0x3_FFFF;
const LIDS_PER_MULTICAST_BLOCK: usize = 8;
const MULTICAST_BLOCK_MASK: u32 = 0xF_FFFF;
const POSITION_SHIFT: u32 = 22;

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
        let first = (self.header().modifier() & LINEAR_BLOCK_MASK)
            .wrapping_mul(LIDS_PER_LINEAR_BLOCK as u32);
        let ports = self.blocks(LIDS_PER_LINEAR_BLOCK)?.iter();
        Ok((first..).map(Lid).zip(ports.copied().map(PortNumber)))
    }

    /// The entries of a multicast forwarding table, at the modifier's position.
    pub fn multicast_entries(&self) -> Result<impl Iterator<Item = MulticastEntry>, Error> {
        let modifier = self.header().modifier();
        let first = (modifier & MULTICAST_BLOCK_MASK).wrapping_mul(LIDS_PER_MULTICAST_BLOCK as u32);
        let first_port = PortNumber(((modifier >> POSITION_SHIFT & 3) << 6) as u8);
        let (masks, _) = self.blocks(const { LIDS_PER_MULTICAST_BLOCK * 8 })?.as_chunks();
        Ok((Lid::FIRST_MULTICAST.0 | first..).zip(masks).map(move |(lid, &mask)| MulticastEntry {
            lid: Lid(lid),
            first_port,
            mask: u64::from_be_bytes(mask),
        }))
    }

    fn blocks(&self, size: usize) -> Result<&[u8], Error> {
        self.payload().get(..size.saturating_mul(self.count().into())).ok_or(Error::TooShort)
    }
}
