//! The metrics of one sweep, for Prometheus. A value that was not read has no line.

mod equipment;
mod history;
mod ports;
mod text;
mod topology;
mod verdict;

use std::borrow::Borrow;
use std::io::{self, BufWriter, Write};
use std::{panic, thread};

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
    texts: [Vec<u8>; 2],
}

fn packed(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Vec<u8>> {
    let mut out =
        BufWriter::with_capacity(1 << 16, DeflateEncoder::new(Vec::new(), Compression::fast()));
    write(&mut out)?;
    out.into_inner()?.finish()
}

impl Metrics {
    /// Also gives back the report of `judge`.
    pub fn of<R: Borrow<Report>>(
        scene: &Scene<'_>,
        judge: impl FnOnce() -> R,
        history: Option<&History>,
        is_compact: bool,
    ) -> io::Result<(Self, R)> {
        let names = Names { snapshot: scene.snapshot, history };
        let nodes = Labels::new(scene.snapshot).in_order(Selection::FABRIC);
        let of_sweep = || -> io::Result<_> {
            let ports = Ports::of(names, &nodes, is_compact);
            let rest = packed(|out| {
                history.map_or(Ok(()), |it| history::write(out, names, it, is_compact))?;
                if is_compact { Ok(()) } else { equipment::write(out, names, &nodes) }
            })?;
            Ok((ports, rest))
        };
        // Judging takes about as long as all that needs no verdict.
        thread::scope(|scope| {
            let (of_sweep, report) = (scope.spawn(of_sweep), judge());
            let verdict = packed(|out| {
                topology::write(out, names, &nodes, report.borrow())?;
                verdict::gaps(out, scene.gaps)?;
                verdict::findings(out, names, report.borrow())
            })?;
            let (ports, rest) = of_sweep.join().unwrap_or_else(|it| panic::resume_unwind(it))?;
            Ok((Self { ports, texts: [verdict, rest] }, report))
        })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for text in &self.texts {
            io::copy(&mut DeflateDecoder::new(&text[..]), out)?;
        }
        self.ports.write(out)
    }
}
