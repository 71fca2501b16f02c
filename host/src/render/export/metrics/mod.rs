//! The metrics of one sweep, for Prometheus. A value that was not read has no line.

mod equipment;
mod history;
mod ports;
mod text;
mod topology;
mod verdict;

use std::io::{self, BufWriter, Write};

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use madcap_analysis::check::Report;
use madcap_analysis::history::History;
use madcap_model::{Labels, Selection};
use ports::Ports;
use text::Names;

use crate::render::Scene;

/// It needs no snapshot, and takes a small part of the room that its text would.
pub struct Metrics {
    ports: Ports,
    /// The text of all the others, compressed.
    rest: Vec<u8>,
}

impl Metrics {
    pub fn of(
        scene: &Scene<'_>,
        report: &Report,
        history: Option<&History>,
        is_compact: bool,
    ) -> io::Result<Self> {
        let names = Names { snapshot: scene.snapshot, history };
        let nodes = Labels::new(scene.snapshot).in_order(Selection::FABRIC);
        let mut out =
            BufWriter::with_capacity(1 << 16, DeflateEncoder::new(Vec::new(), Compression::fast()));
        topology::write(&mut out, names, &nodes, report)?;
        verdict::gaps(&mut out, scene.gaps)?;
        verdict::findings(&mut out, names, report)?;
        if let Some(history) = history {
            history::write(&mut out, names, history, is_compact)?;
        }
        if !is_compact {
            equipment::write(&mut out, names, &nodes)?;
        }
        Ok(Self { ports: Ports::of(names, &nodes, is_compact), rest: out.into_inner()?.finish()? })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        io::copy(&mut DeflateDecoder::new(&self.rest[..]), out)?;
        self.ports.write(out)
    }
}
