//! RMPP, the protocol that spreads a table over several MADs.

use zerocopy::{FromBytes, FromZeros, IntoBytes};

use super::DATA_OFFSET;
use crate::wire::{Header, Key, Mad};

code! {
    /// What an RMPP packet is for.
    pub struct RmppType(u8) {
        DATA = 1, "Data";
        ACK = 2, "Ack";
        STOP = 3, "Stop";
        ABORT = 4, "Abort";
    }
}

layout! {
    /// What follows the common header in the administration class.
    pub struct SaHeader[32] as "SAHeader" {
        rmpp_version, set_rmpp_version: u8 = 0, 8, "RMPPVersion";
        rmpp_type, set_rmpp_type: RmppType = 8, 8, "RMPPType";
        response_time, set_response_time: u8 = 16, 5, "RRespTime";
        is_last, set_is_last: bool = 21, 1, "RMPPLast";
        is_first, set_is_first: bool = 22, 1, "RMPPFirst";
        is_active, set_is_active: bool = 23, 1, "RMPPActive";
        rmpp_status, set_rmpp_status: u8 = 24, 8, "RMPPStatus";
        /// From 1. In an ack, the highest that has come in order.
        segment, set_segment: u32 = 32, 32, "SegmentNumber";
        /// From the key on: of all segments in the first, and its own in the last. In an ack, the
        /// last segment that may be sent.
        length, set_length: u32 = 64, 32, "PayloadLength";
        sm_key, set_sm_key: Key = 96, 64, "SM_Key";
        /// From one record to the next, in units of 8 bytes.
        record_stride, set_record_stride: u16 = 160, 16, "AttributeOffset";
        component_mask, set_component_mask: u64 = 192, 64, "ComponentMask" hex;
    }
}

impl SaHeader {
    /// The bytes of records in each segment.
    pub const SEGMENT_DATA: usize = Mad::SIZE - DATA_OFFSET;
    /// The bytes of this header that [`length`](Self::length) counts.
    const COUNTED: usize = 20;

    /// That of a MAD. All zero if it is cut short.
    pub fn of(mad: &[u8]) -> Self {
        let rest = mad.get(size_of::<Header>()..).unwrap_or_default();
        Self::read_from_prefix(rest).map(|it| it.0).unwrap_or_default()
    }

    /// Replaces that of a MAD, unless it is cut short.
    pub fn put(&self, mad: &mut [u8]) {
        let _ = self.write_to_prefix(mad.get_mut(size_of::<Header>()..).unwrap_or_default());
    }

    /// The number of the segment, if this is a part of a table.
    pub fn data_segment(&self) -> Option<u32> {
        (self.is_active() && self.rmpp_type() == RmppType::DATA).then(|| self.segment())
    }

    /// How many bytes of records this segment has.
    pub fn data_length(&self) -> usize {
        match self.is_last() {
            true => (self.length() as usize).saturating_sub(Self::COUNTED).min(Self::SEGMENT_DATA),
            false => Self::SEGMENT_DATA,
        }
    }
}

/// The MADs that carry `table`: the two headers, followed by any number of records.
pub fn segments(table: &[u8]) -> impl ExactSizeIterator<Item = Mad> + Clone {
    const NO_TIME_GIVEN: u8 = 0x1F;
    let (headers, data) = table.split_at_checked(DATA_OFFSET).unwrap_or((table, &[]));
    let count = data.len().div_ceil(SaHeader::SEGMENT_DATA).max(1);
    (0..count).map(move |index| {
        let part = data.chunks(SaHeader::SEGMENT_DATA).nth(index).unwrap_or_default();
        let mut mad = Mad::new_zeroed();
        let bytes = headers.iter().chain(part);
        mad.as_mut_bytes().iter_mut().zip(bytes).for_each(|(place, byte)| *place = *byte);
        let (mut header, number) = (SaHeader::of(table), index.saturating_add(1));
        header.set_rmpp_version(1);
        header.set_rmpp_type(RmppType::DATA);
        header.set_response_time(NO_TIME_GIVEN);
        header.set_is_active(true);
        header.set_is_first(number == 1);
        header.set_is_last(number == count);
        header.set_segment(number as u32);
        header.set_length(match number {
            _ if number == count => part.len().saturating_add(SaHeader::COUNTED),
            1 => data.len().saturating_add(count.saturating_mul(SaHeader::COUNTED)),
            _ => 0,
        } as u32);
        header.put(mad.as_mut_bytes());
        mad
    })
}
