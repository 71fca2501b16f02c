//! The link and transport headers around a MAD.

use madcap_core::requester::Address;
use madcap_core::wire::{Class, Header, Lid, Mad, PKey};
use zerocopy::byteorder::{BE, U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

const MANAGEMENT_LANE: u8 = 15;
const NEXT_IS_TRANSPORT: u8 = 2;
const NEXT_IS_GLOBAL_ROUTE: u8 = 3;
const GLOBAL_ROUTE_SIZE: usize = 40;
const UNRELIABLE_DATAGRAM: u8 = 0x64;
const INVARIANT_CRC_SIZE: usize = 4;
pub const VARIANT_CRC_SIZE: usize = 2;
const QUEUE_PAIR_MASK: u32 = 0xFF_FFFF;

#[derive(FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
struct LocalRoute {
    lane_and_version: u8,
    level_and_next: u8,
    destination: U16<BE>,
    /// The length without the variant CRC, in the low 11 bits.
    words: U16<BE>,
    source: U16<BE>,
}

/// The base transport header, and the datagram header that follows it.
#[derive(FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Datagram {
    opcode: u8,
    flags: u8,
    p_key: U16<BE>,
    destination: U32<BE>,
    sequence: U32<BE>,
    q_key: U32<BE>,
    source: U32<BE>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct End {
    pub lid: Lid,
    pub queue_pair: u32,
}

/// Who sent a MAD to whom.
#[derive(Clone, Copy)]
pub struct Envelope {
    pub source: End,
    pub destination: End,
    service_level: u8,
    p_key: PKey,
    q_key: u32,
}

impl Envelope {
    pub fn of_request(own_lid: Lid, to: Address) -> Self {
        let lid = if to.lid == Lid::PERMISSIVE { to.lid } else { own_lid };
        Self {
            source: End { lid, queue_pair: to.queue_pair.min(1) },
            destination: End { lid: to.lid, queue_pair: to.queue_pair },
            service_level: to.service_level,
            p_key: to.p_key.unwrap_or(PKey::DEFAULT_FULL),
            q_key: to.q_key,
        }
    }

    pub fn reversed(self) -> Self {
        Self { source: self.destination, destination: self.source, ..self }
    }

    /// The packet that carries `mad`. Its CRCs are zero, since only the adapter sees them.
    pub fn wrap(self, mad: &[u8]) -> Vec<u8> {
        let size = size_of::<LocalRoute>() + size_of::<Datagram>() + mad.len() + INVARIANT_CRC_SIZE;
        let lane = if self.destination.queue_pair == 0 { MANAGEMENT_LANE } else { 0 };
        let route = LocalRoute {
            lane_and_version: lane << 4,
            level_and_next: self.service_level << 4 | NEXT_IS_TRANSPORT,
            destination: self.destination.lid.0.into(),
            words: (size.div_ceil(4) as u16).into(),
            source: self.source.lid.0.into(),
        };
        let datagram = Datagram {
            opcode: UNRELIABLE_DATAGRAM,
            flags: 0,
            p_key: self.p_key.0.into(),
            destination: self.destination.queue_pair.into(),
            sequence: 0.into(),
            q_key: self.q_key.into(),
            source: self.source.queue_pair.into(),
        };
        let mut packet = [route.as_bytes(), datagram.as_bytes(), mad].concat();
        packet.resize(size + VARIANT_CRC_SIZE, 0);
        packet
    }

    /// The size that a packet claims to have, with both CRCs.
    pub fn packet_size(packet: &[u8]) -> Option<usize> {
        let (route, _) = LocalRoute::ref_from_prefix(packet).ok()?;
        Some(usize::from(route.words.get() & 0x7FF) * 4 + VARIANT_CRC_SIZE)
    }

    /// `None` if the packet carries something else.
    pub fn unwrap(packet: &[u8]) -> Option<(Self, &[u8])> {
        let (route, rest) = LocalRoute::ref_from_prefix(packet).ok()?;
        let rest = match route.level_and_next & 3 {
            NEXT_IS_TRANSPORT => rest,
            NEXT_IS_GLOBAL_ROUTE => rest.get(GLOBAL_ROUTE_SIZE..)?,
            _ => return None,
        };
        let (datagram, rest) = Datagram::ref_from_prefix(rest).ok()?;
        let end = |lid: U16<BE>, queue_pair: U32<BE>| End {
            lid: Lid(lid.get()),
            queue_pair: queue_pair.get() & QUEUE_PAIR_MASK,
        };
        let envelope = Self {
            source: end(route.source, datagram.source),
            destination: end(route.destination, datagram.destination),
            service_level: route.level_and_next >> 4,
            p_key: PKey(datagram.p_key.get()),
            q_key: datagram.q_key.get(),
        };
        let size = Self::packet_size(packet)?
            .checked_sub(packet.len() - rest.len() + INVARIANT_CRC_SIZE + VARIANT_CRC_SIZE)?;
        let (header, _) = Header::ref_from_prefix(rest.get(..size).unwrap_or(rest)).ok()?;
        let size =
            if header.base_version() == Header::BASE_VERSION { size.min(Mad::SIZE) } else { size };
        // After a redirect, only one end has a management queue pair.
        let is_management = envelope.source.queue_pair.min(envelope.destination.queue_pair) <= 1;
        (datagram.opcode == UNRELIABLE_DATAGRAM && is_management && header.class() != Class(0))
            .then(|| (envelope, rest.get(..size).unwrap_or(rest)))
    }
}
