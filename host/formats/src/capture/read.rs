//! Reading pcap and pcapng files, a record at a time.

use std::collections::VecDeque;
use std::error::Error;
use std::fs::File;
use std::io::{self, Read};
use std::iter;
use std::path::Path;
use std::time::Duration;

use madcap_core::wire::{Header, Mad};
use madcap_topology::{FileError, decode_text};
use pcap_file::DataLink;
use pcap_file::pcap::{PcapParseError, PcapParser};
use pcap_file::pcapng::{Block, PcapNgParseError, PcapNgParser};

use super::{Content, Envelope, Record, erf, hex_dump};

const PCAP: [u32; 2] = [0xA1B2_C3D4, 0xA1B2_3C4D];
const PCAPNG: u32 = 0x0A0D_0D0A;
/// Far above any packet. A record that claims more has a damaged length.
const LARGEST_RECORD: usize = 16 << 20;
/// A hex dump is read whole.
const LARGEST_DUMP: u64 = 256 << 20;

/// The records of a file. `passed_over` and `cut` tell of those that have been taken so far.
#[derive(Default)]
pub struct Capture {
    /// How many packets were not MADs.
    pub passed_over: usize,
    /// Where and why the file ends early, if it does.
    pub cut: Option<String>,
    pub(super) ready: VecDeque<Record>,
    packets: usize,
    /// `None` once there is no more to read.
    file: Option<Packets>,
}

/// Whether `path` is a pcap or pcapng file. A pipe never is, since looking would eat its start.
pub fn is_capture(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && starts_a_capture(&start)
}

pub fn starts_a_capture(bytes: &[u8]) -> bool {
    magic(bytes).is_some()
}

fn magic(bytes: &[u8]) -> Option<u32> {
    let word = u32::from_be_bytes(*bytes.first_chunk()?);
    [word, word.swap_bytes()].into_iter().find(|word| PCAP.contains(word) || *word == PCAPNG)
}

pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

/// Why a parser could not go on.
enum Stop {
    CutShort,
    Damaged(String),
    Unreadable(io::Error),
}

impl From<PcapParseError> for Stop {
    fn from(error: PcapParseError) -> Self {
        match error {
            PcapParseError::IncompleteBuffer(..) => Self::CutShort,
            other => Self::Damaged(root_cause(&other)),
        }
    }
}

impl From<PcapNgParseError> for Stop {
    fn from(error: PcapNgParseError) -> Self {
        match error {
            PcapNgParseError::IncompleteBuffer(..) => Self::CutShort,
            other => Self::Damaged(root_cause(&other)),
        }
    }
}

/// Its time, and what it holds if that is a MAD or a note.
type Packet = (Option<Duration>, Option<Content>);

enum Parser {
    AtStart,
    Pcap(PcapParser),
    PcapNg(PcapNgParser),
}

impl Parser {
    /// Takes the file's header or one record off the front of `bytes`.
    fn take<'a>(&mut self, bytes: &'a [u8]) -> Result<(&'a [u8], Option<Packet>), Stop> {
        match self {
            Self::AtStart if magic(bytes) == Some(PCAPNG) => {
                let (rest, parser) = PcapNgParser::new(bytes)?;
                *self = Self::PcapNg(parser);
                Ok((rest, None))
            }
            Self::AtStart => {
                let (rest, parser) = PcapParser::new(bytes)?;
                *self = Self::Pcap(parser);
                Ok((rest, None))
            }
            Self::Pcap(parser) => {
                // The checked form refuses a packet that is longer than its original or the snap length.
                let (header, (rest, mut packet)) =
                    (parser.header(), parser.next_raw_packet(bytes)?);
                packet.orig_len = packet.incl_len;
                let packet = packet.try_into_pcap_packet(header.ts_resolution, u32::MAX);
                let packet = packet.map_err(|error| Stop::Damaged(root_cause(&error)))?;
                Ok((
                    rest,
                    Some((Some(packet.timestamp()), content(header.datalink, packet.data()))),
                ))
            }
            Self::PcapNg(parser) => {
                let (rest, block) = parser.next_block(bytes)?;
                let (interface, time, data) = match &block {
                    Block::EnhancedPacket(packet) => {
                        (packet.interface_id, Some(packet.timestamp), &packet.data)
                    }
                    Block::SimplePacket(packet) => (0, None, &packet.data),
                    _ => return Ok((rest, None)),
                };
                let interface = parser.interfaces().get(interface as usize);
                let interface =
                    interface.ok_or(Stop::Damaged("a packet has no interface".into()))?;
                Ok((rest, Some((time, content(interface.linktype, data)))))
            }
        }
    }
}

fn content(link: DataLink, data: &[u8]) -> Option<Content> {
    let (kind, body) = match link {
        DataLink::ERF => erf::unwrap(data)?,
        DataLink::INFINIBAND => (erf::INFINIBAND, data),
        _ => return None,
    };
    match kind {
        erf::INFINIBAND | erf::OMNI_PATH => {
            Envelope::unwrap(body).map(|(envelope, mad)| Content::Mad(Some(envelope), mad.into()))
        }
        erf::PROVENANCE => serde_json::from_slice(erf::comment_in(body)?).ok().map(Content::Note),
        _ => None,
    }
}

/// The library's own readers cannot say where a file breaks off, so its parsers are fed here.
struct Packets {
    file: File,
    parser: Parser,
    buffer: Vec<u8>,
    /// How much has been parsed of the buffer, and of the file.
    used: usize,
    offset: u64,
}

impl Packets {
    fn next(&mut self) -> Result<Option<Packet>, Stop> {
        loop {
            let waiting = self.buffer.len() - self.used;
            let taken = self.parser.take(&self.buffer[self.used..]);
            match taken.map(|(rest, packet)| (waiting - rest.len(), packet)) {
                Ok((size, packet)) => {
                    (self.used, self.offset) = (self.used + size, self.offset + size as u64);
                    if packet.is_some() {
                        return Ok(packet);
                    }
                }
                Err(Stop::CutShort) if waiting > LARGEST_RECORD => {
                    return Err(Stop::Damaged("a record is longer than any can be".into()));
                }
                Err(Stop::CutShort) if self.read_more().map_err(Stop::Unreadable)? => {}
                Err(Stop::CutShort) if waiting == 0 => return Ok(None),
                Err(stop) => return Err(stop),
            }
        }
    }

    fn read_more(&mut self) -> io::Result<bool> {
        self.buffer.drain(..std::mem::take(&mut self.used));
        Ok((&self.file).take(1 << 16).read_to_end(&mut self.buffer)? > 0)
    }
}

impl Capture {
    /// Opens a pcap file, a pcapng file or a hex dump.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let failed = |error: io::Error| FileError::new(path, error);
        let (file, mut buffer) = (File::open(path).map_err(failed)?, Vec::new());
        (&file).take(4).read_to_end(&mut buffer).map_err(failed)?;
        if starts_a_capture(&buffer) {
            let packets = Packets { file, parser: Parser::AtStart, buffer, used: 0, offset: 0 };
            return Ok(Self { file: Some(packets), ..Self::default() });
        }
        if file.take(LARGEST_DUMP).read_to_end(&mut buffer).map_err(failed)? as u64 == LARGEST_DUMP
        {
            let cause = format!(
                "this is no pcap file, and is larger than the limit of {} MiB for a hex dump",
                LARGEST_DUMP >> 20
            );
            return Err(FileError::new(path, cause));
        }
        hex_dump::parse(&decode_text(&buffer).map_err(failed)?)
            .map_err(|it| FileError::new(path, it))
    }

    /// The record that comes next.
    pub fn peek(&mut self) -> Option<&Record> {
        while let (None, Some(file)) = (self.ready.front(), &mut self.file) {
            let stop = match file.next() {
                Ok(Some((time, content))) => {
                    self.add(time, content);
                    continue;
                }
                Ok(None) => None,
                Err(stop) => Some(stop),
            };
            let place = format!("at byte {}, after packet {}", file.offset, self.packets);
            let cut = stop.map(|stop| match stop {
                Stop::CutShort => format!("the file is cut short in the record {place}"),
                Stop::Damaged(cause) => format!("the file is damaged {place}: {cause}"),
                Stop::Unreadable(error) => format!("the file cannot be read {place}: {error}"),
            });
            (self.cut, self.file) = (cut.or(self.cut.take()), None);
        }
        self.ready.front()
    }

    pub(super) fn add(&mut self, time: Option<Duration>, content: Option<Content>) {
        self.packets += 1;
        let number = self.packets;
        if let Some(Content::Mad(_, mad)) = &content
            && mad[0] == Header::BASE_VERSION
            && mad.len() < Mad::SIZE
        {
            self.cut.get_or_insert_with(|| {
                format!("the MAD in packet {number} has {} of its 256 bytes", mad.len())
            });
        }
        match content {
            Some(content) => self.ready.push_back(Record { number, time, content }),
            None => self.passed_over += 1,
        }
    }
}

impl Iterator for Capture {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        self.peek()?;
        self.ready.pop_front()
    }
}
