//! ERF records, the only wrapping in which Wireshark reads InfiniBand from a pcap file.

use std::time::Duration;

use zerocopy::byteorder::{BE, LE, U16, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub const INFINIBAND: u8 = 21;
pub const PROVENANCE: u8 = 27;
pub const OMNI_PATH: u8 = 29;

/// In a type byte: an extension header follows.
const MORE: u8 = 0x80;
const VARYING_LENGTH: u8 = 0x04;
const COMMENT_TAG: u16 = 1;

#[derive(FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Header {
    /// Seconds, with 32 bits after the point.
    time: U64<LE>,
    kind: u8,
    flags: u8,
    record_length: U16<BE>,
    losses: U16<BE>,
    wire_length: U16<BE>,
}

pub fn wrap(kind: u8, time: Duration, body: &[u8]) -> Vec<u8> {
    let fraction = (u64::from(time.subsec_nanos()) << 32).div_ceil(1_000_000_000);
    let header = Header {
        time: (time.as_secs() << 32 | fraction).into(),
        kind,
        flags: VARYING_LENGTH,
        record_length: ((size_of::<Header>() + body.len()) as u16).into(),
        losses: 0.into(),
        wire_length: (body.len() as u16).into(),
    };
    [header.as_bytes(), body].concat()
}

/// The record's type, and its body without padding.
pub fn unwrap(record: &[u8]) -> Option<(u8, &[u8])> {
    let (header, mut body) = Header::ref_from_prefix(record).ok()?;
    let mut kind = header.kind;
    while kind & MORE != 0 {
        let extension;
        (extension, body) = body.split_first_chunk::<8>()?;
        kind = extension[0];
    }
    Some((header.kind & !MORE, body.get(..header.wire_length.get().into()).unwrap_or(body)))
}

/// The body of a provenance record that holds one comment.
pub fn comment(text: &[u8]) -> Vec<u8> {
    let mut body = [&COMMENT_TAG.to_be_bytes(), &(text.len() as u16).to_be_bytes(), text].concat();
    body.resize(body.len().next_multiple_of(8), 0);
    body
}

pub fn comment_in(body: &[u8]) -> Option<&[u8]> {
    let ([tag, length], text) = <[U16<BE>; 2]>::read_from_prefix(body).ok()?;
    text.get(..length.get().into()).filter(|_| tag == COMMENT_TAG)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_comes_back_without_its_padding() {
        let record = wrap(27, Duration::ZERO, &comment(b"hello"));
        let (kind, body) = unwrap(&record).unwrap();
        assert_eq!((kind, record.len() % 8, comment_in(body)), (27, 0, Some(&b"hello"[..])));
    }

    #[test]
    fn extension_headers_are_passed_over() {
        let mut record = wrap(21 | MORE, Duration::ZERO, b"body");
        record.splice(16..16, [[MORE; 8], [0; 8]].concat());
        assert_eq!(unwrap(&record), Some((21, &b"body"[..])));
        assert_eq!(unwrap(&record[..27]), None);
    }
}
