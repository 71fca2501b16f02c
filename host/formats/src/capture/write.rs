//! Writing a pcap file.

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::time::Duration;

use madcap_core::catalogue::blank_keys;
use madcap_core::wire::administration::segments;
use madcap_core::wire::{Class, Header, Mad, Method, omni_path};
use madcap_topology::FileError;
use pcap_file::DataLink;
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapTsResolution, PcapWriter};

use super::packet::VARIANT_CRC_SIZE;
use super::read::root_cause;
use super::{Envelope, Note, erf};

/// Each record reaches the file at once and whole, so a run that is killed leaves a good file.
pub struct Writer {
    path: PathBuf,
    file: PcapWriter<BufWriter<File>>,
}

impl Writer {
    pub fn create(path: &Path) -> Result<Self, FileError> {
        let header = PcapHeader {
            datalink: DataLink::ERF,
            ts_resolution: PcapTsResolution::NanoSecond,
            ..PcapHeader::default()
        };
        let start = || -> Result<_, Box<dyn Error>> {
            let mut file = PcapWriter::with_header(BufWriter::new(File::create(path)?), header)?;
            file.flush()?;
            Ok(file)
        };
        Ok(Self { file: start().map_err(|error| failure(path, &*error))?, path: path.into() })
    }

    pub fn mad(
        &mut self,
        time: Duration,
        envelope: Envelope,
        mut mad: Vec<u8>,
    ) -> Result<(), FileError> {
        blank_keys(&mut mad);
        // A table is written as it crossed the wire, since no packet can hold it.
        if let [Header::BASE_VERSION, class, _, method, ..] = mad[..]
            && Class(class) == Class::ADMINISTRATION
        {
            if Method(method) == Method::GET_TABLE_RESPONSE {
                let mut packets = segments(&mad).map(|segment| envelope.wrap(segment.as_ref()));
                return packets.try_for_each(|packet| self.record(erf::INFINIBAND, time, &packet));
            }
            mad.resize(Mad::SIZE, 0);
        }
        let packet = envelope.wrap(&mad);
        match mad.first() {
            // Omni-Path's packets have no variant CRC.
            Some(&omni_path::Mad::VERSION) => {
                self.record(erf::OMNI_PATH, time, &packet[..packet.len() - VARIANT_CRC_SIZE])
            }
            _ => self.record(erf::INFINIBAND, time, &packet),
        }
    }

    pub fn note(&mut self, time: Duration, note: &Note) -> Result<(), FileError> {
        let text = serde_json::to_vec(note).map_err(|error| failure(&self.path, &error))?;
        self.record(erf::PROVENANCE, time, &erf::comment(&text))
    }

    fn record(&mut self, kind: u8, time: Duration, body: &[u8]) -> Result<(), FileError> {
        let record = erf::wrap(kind, time, body);
        let mut write = || -> Result<(), Box<dyn Error>> {
            self.file.write_packet(&PcapPacket::new(time, record.len() as u32, &record[..])?)?;
            Ok(self.file.flush()?)
        };
        write().map_err(|error| failure(&self.path, &*error))
    }
}

fn failure(path: &Path, error: &(dyn Error + 'static)) -> FileError {
    FileError::new(path, format!("cannot write the capture: {}", root_cause(error)))
}
