//! MADs as text: from `xxd`, `hexdump -C`, `od`, Wireshark, a debug log, or as bare digits.

use bstr::ByteSlice;
use madcap_core::wire::{Header, Mad, Method, omni_path};
use madcap_topology::numbered_lines;

use super::{Capture, Content, Envelope};

/// libibmad's debug log repeats a reply's attribute, without a header, under this title.
const DATA_ONLY: &str = "mad data";
/// Under this title, it puts the 64 bytes of the umad header before the MAD.
const WITH_UMAD_HEADER: (&str, usize) = ("send buf", 64);

/// Lines of digits that belong together.
#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    last_line: usize,
    last_row: Vec<u8>,
    has_offsets: bool,
    /// Whether a `*` has left out rows that equal the last.
    repeats: bool,
    follows_a_gap: bool,
    title: String,
}

pub fn parse(text: &[u8]) -> Result<Capture, String> {
    let mut capture = Capture::default();
    // A `*` may stand for 2 kB.
    const MOST_BYTES: usize = 128 << 20;
    let (mut block, mut size) = (Block::default(), 0);
    for (line, number) in numbered_lines(text) {
        let line = line.to_str_lossy();
        match (line.trim(), row(&line, block.has_offsets)) {
            ("", _) => block.follows_a_gap = true,
            ("*", _) if block.has_offsets => block.repeats = true,
            ("*", _) => {
                return Err(format!(
                    "line {number} leaves out rows, and no offset says how many; use `od -v`"
                ));
            }
            (title, None) => {
                block.finish(&mut capture);
                block.title = title.into();
            }
            (_, Some((offset, bytes))) => {
                let is_start =
                    offset.map_or(block.follows_a_gap && starts_a_mad(&bytes), |at| at == 0);
                if is_start && !block.bytes.is_empty() {
                    block.finish(&mut capture);
                }
                let before = block.bytes.len();
                block.add(number, offset, bytes)?;
                size += block.bytes.len() - before;
                if size > MOST_BYTES {
                    return Err(format!(
                        "it stands for more than the limit of {} MiB of MADs",
                        MOST_BYTES >> 20
                    ));
                }
            }
        }
    }
    block.finish(&mut capture);
    if capture.ready.is_empty() {
        return Err(capture.cut.unwrap_or_else(|| {
            "neither a pcap or pcapng file, nor a hex dump that starts with a MAD's header".into()
        }));
    }
    Ok(capture)
}

fn starts_a_mad(row: &[u8]) -> bool {
    matches!(row, [Header::BASE_VERSION, 1..=0xFF, 1 | 2, method, ..] if Method(*method).name().is_some())
}

/// A line's offset, if it has one, and its bytes. `None` for a line of words.
fn row(line: &str, expects_offset: bool) -> Option<(Option<usize>, Vec<u8>)> {
    let words = line.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty());
    let words: Vec<_> = words.map(|word| word.trim_start_matches("0x")).collect();
    let (first, second) = (*words.first()?, words.get(1));
    let is_offset = first.ends_with(':')
        || second.map_or(expects_offset, |second| second.len() == 2 && first.len() > 2)
        || second.is_some_and(|second| second.len() == 4 && first.len() > 4 && first.len() != 8);
    if !is_offset {
        return Some((None, hex::decode(words.concat().replace(':', "")).ok()?));
    }
    let offset = usize::from_str_radix(first.trim_end_matches(':'), 16).ok()?;
    // The column of characters on the right stands apart, or starts with a word that is no number.
    let digits = line.split_once(first)?.1.trim_start();
    let columns = digits.split("  ");
    let mut bytes = Vec::new();
    'columns: for column in columns {
        for word in column.split([' ', '\t', ',']).filter(|word| !word.is_empty()) {
            match hex::decode(word.trim_start_matches("0x")) {
                Ok(more) => bytes.extend(more),
                Err(_) => break 'columns,
            }
        }
        if bytes.len() != 8 || column.is_empty() {
            break;
        }
    }
    (second.is_none() || !bytes.is_empty()).then_some((Some(offset), bytes))
}

impl Block {
    fn add(&mut self, line: usize, offset: Option<usize>, bytes: Vec<u8>) -> Result<(), String> {
        if let Some(offset) = offset {
            let missing = offset.checked_sub(self.bytes.len());
            match missing
                .filter(|&count| count == 0 || (self.repeats && count <= omni_path::Mad::MAX_SIZE))
            {
                Some(count) => self.bytes.extend(self.last_row.iter().cycle().take(count)),
                None => {
                    let had = self.bytes.len();
                    return Err(format!(
                        "line {line} has offset {offset:#x}, but {had:#x} bytes come before it"
                    ));
                }
            }
        }
        self.bytes.extend(&bytes);
        (self.last_line, self.last_row) = (line, bytes);
        (self.has_offsets, self.repeats, self.follows_a_gap) = (offset.is_some(), false, false);
        Ok(())
    }

    fn finish(&mut self, capture: &mut Capture) {
        let Self { mut bytes, last_line, title, .. } = std::mem::take(self);
        if title == WITH_UMAD_HEADER.0 && bytes.len() > Mad::SIZE {
            bytes.drain(..WITH_UMAD_HEADER.1);
        }
        match bytes.first() {
            None => {}
            _ if title == DATA_ONLY => capture.add(None, None),
            Some(&omni_path::Mad::VERSION) if bytes.len() >= size_of::<Header>() => {
                capture.add(None, Some(Content::Mad(None, bytes)));
            }
            Some(&Header::BASE_VERSION) => {
                for mad in bytes.chunks(Mad::SIZE) {
                    if mad.len() < Mad::SIZE {
                        let size = mad.len();
                        let cut = format!(
                            "the MAD that ends on line {last_line} has {size} of its 256 bytes"
                        );
                        capture.cut.get_or_insert(cut);
                    }
                    let is_mad = mad.len() >= size_of::<Header>() && mad[0] == Header::BASE_VERSION;
                    capture.add(None, is_mad.then(|| Content::Mad(None, mad.into())));
                }
            }
            Some(_) => {
                let mut rest = &bytes[..];
                while !rest.is_empty() {
                    let packet = Envelope::unwrap(rest);
                    let size = packet.and(Envelope::packet_size(rest)).unwrap_or(rest.len());
                    capture.add(
                        None,
                        packet.map(|(envelope, mad)| Content::Mad(Some(envelope), mad.into())),
                    );
                    rest = rest.get(size..).unwrap_or_default();
                }
            }
        }
    }
}
