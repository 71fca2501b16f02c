//! Reading pcap and pcapng files.

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::iter;
use std::path::Path;
use std::time::Duration;

use madcap_core::wire::{Header, Mad};
use madcap_topology::{FileError, decode_text, read_bytes};
use pcap_file::DataLink;
use pcap_file::pcap::{PcapParseError, PcapParser};
use pcap_file::pcapng::{Block, PcapNgParseError, PcapNgParser};

use super::{Content, Envelope, Record, erf, hex_dump};

const PCAP: [u32; 2] = [0xA1B2_C3D4, 0xA1B2_3C4D];
const PCAPNG: u32 = 0x0A0D_0D0A;

#[derive(Default)]
pub struct Capture {
    pub records: Vec<Record>,
    /// How many packets were not MADs.
    pub passed_over: usize,
    /// Where and why the file ends early, if it does.
    pub cut: Option<String>,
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

impl Capture {
    /// Reads a pcap file, a pcapng file or a hex dump.
    pub fn load(path: &Path) -> Result<Self, FileError> {
        let bytes = read_bytes(path)?;
        let (mut capture, mut rest) = (Self::default(), &bytes[..]);
        let read = match magic(&bytes) {
            Some(PCAPNG) => capture.read_pcapng(&mut rest),
            Some(_) => capture.read_pcap(&mut rest),
            None => {
                let text = decode_text(rest).map_err(|error| FileError::new(path, error))?;
                return hex_dump::parse(&text).map_err(|cause| FileError::new(path, cause));
            }
        };
        let place =
            format!("at byte {}, after packet {}", bytes.len() - rest.len(), capture.count());
        capture.cut = read
            .err()
            .map(|stop| match stop {
                Stop::CutShort => format!("the file is cut short in the record {place}"),
                Stop::Damaged(cause) => format!("the file is damaged {place}: {cause}"),
            })
            .or(capture.cut);
        Ok(capture)
    }

    fn read_pcap(&mut self, rest: &mut &[u8]) -> Result<(), Stop> {
        let parser;
        (*rest, parser) = PcapParser::new(rest)?;
        let header = parser.header();
        while !rest.is_empty() {
            // The checked form refuses a packet that is longer than its original or the snap length.
            let mut packet;
            (*rest, packet) = parser.next_raw_packet(rest)?;
            packet.orig_len = packet.incl_len;
            let packet = packet.try_into_pcap_packet(header.ts_resolution, u32::MAX);
            let packet = packet.map_err(|error| Stop::Damaged(root_cause(&error)))?;
            self.add_packet(header.datalink, Some(packet.timestamp()), packet.data());
        }
        Ok(())
    }

    fn read_pcapng(&mut self, rest: &mut &[u8]) -> Result<(), Stop> {
        let mut parser;
        (*rest, parser) = PcapNgParser::new(rest)?;
        while !rest.is_empty() {
            let block;
            (*rest, block) = parser.next_block(rest)?;
            let (interface, time, data) = match &block {
                Block::EnhancedPacket(packet) => {
                    (packet.interface_id, Some(packet.timestamp), &packet.data)
                }
                Block::SimplePacket(packet) => (0, None, &packet.data),
                _ => continue,
            };
            let interface = parser.interfaces().get(interface as usize);
            let interface = interface.ok_or(Stop::Damaged("a packet has no interface".into()))?;
            self.add_packet(interface.linktype, time, data);
        }
        Ok(())
    }

    fn add_packet(&mut self, link: DataLink, time: Option<Duration>, data: &[u8]) {
        let record = match link {
            DataLink::ERF => erf::unwrap(data),
            DataLink::INFINIBAND => Some((erf::INFINIBAND, data)),
            _ => None,
        };
        let content = record.and_then(|(kind, body)| match kind {
            erf::INFINIBAND | erf::OMNI_PATH => Envelope::unwrap(body)
                .map(|(envelope, mad)| Content::Mad(Some(envelope), mad.into())),
            erf::PROVENANCE => {
                serde_json::from_slice(erf::comment_in(body)?).ok().map(Content::Note)
            }
            _ => None,
        });
        self.add(time, content);
    }

    pub(super) fn add(&mut self, time: Option<Duration>, content: Option<Content>) {
        if let Some(Content::Mad(_, mad)) = &content
            && mad[0] == Header::BASE_VERSION
            && mad.len() < Mad::SIZE
        {
            let (number, size) = (self.count() + 1, mad.len());
            self.cut.get_or_insert_with(|| {
                format!("the MAD in packet {number} has {size} of its 256 bytes")
            });
        }
        match content {
            Some(content) => self.records.push(Record { number: self.count() + 1, time, content }),
            None => self.passed_over += 1,
        }
    }

    fn count(&self) -> usize {
        self.records.len() + self.passed_over
    }
}
