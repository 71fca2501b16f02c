//! The complaints of `dump_fts` about blocks that it could not read.
//!
//! It then prints the block before once more, under the LIDs of the one that failed.

use std::ops::RangeInclusive;

use bstr::ByteSlice;
use madcap_core::wire::{Guid, Lid};
use madcap_model::number;

pub struct FailedBlock {
    pub switch: Guid,
    pub is_multicast: bool,
    pub lids: RangeInclusive<u16>,
}

/// The text without the complaints. They come on standard error, so they may stand within a row.
pub fn take_failed_blocks(text: &[u8]) -> (Vec<u8>, Vec<FailedBlock>) {
    let (mut rest, mut blocks) = (Vec::with_capacity(text.len()), Vec::new());
    for line in text.lines_with_terminator() {
        let complaint = line.find("SubnGet(").and_then(|at| Some((at, failed_block(&line[at..])?)));
        rest.extend_from_slice(complaint.as_ref().map_or(line, |it| &line[..it.0]));
        blocks.extend(complaint.map(|it| it.1));
    }
    (rest, blocks)
}

fn failed_block(complaint: &[u8]) -> Option<FailedBlock> {
    let after = |label: &str| {
        complaint
            .rsplit_once_str(label)?
            .1
            .fields_with(|c| c.is_ascii_whitespace())
            .next()?
            .to_str()
            .ok()
    };
    let is_multicast = complaint.starts_with(b"SubnGet(MFT)");
    let block = number::parse::<u32>(after(" AM ")?)? as u16;
    let (base, size) = if is_multicast { (Lid::FIRST_MULTICAST.0, 32) } else { (0, 64) };
    let first = block.checked_mul(size)?.checked_add(base)?;
    Some(FailedBlock {
        switch: Guid(number::parse(after(" Node GUID ")?)?),
        is_multicast,
        lids: first..=first + (size - 1),
    })
}
