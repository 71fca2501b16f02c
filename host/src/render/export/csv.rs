//! One row for each link, for a spreadsheet.

use std::io::{self, Write};

use madcap_model::text::safe;
use madcap_model::{Labels, Node, Port};

use super::{links_in_order, or_gap};
use crate::render::Scene;
use crate::render::counters::error_remark;

const OF_AN_END: [&str; 6] = ["name", "guid", "kind", "port", "lid", "errors"];
const OF_THE_LINK: [&str; 5] = ["rate", "data_gbps", "best_rate", "state", "verdict"];

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn as_text(name: String) -> String {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name }
}

fn end(node: &Node, port: &Port) -> [String; 6] {
    [
        as_text(node.name().map(safe).unwrap_or_default()),
        node.guid.to_string(),
        node.kind.name().into(),
        port.number.to_string(),
        node.lid(port.number).map(|lid| lid.to_string()).unwrap_or_default(),
        error_remark(port),
    ]
}

pub fn csv(out: &mut dyn Write, scene: &Scene<'_>) -> io::Result<()> {
    // Where a semicolon separates cells, an unquoted one would start a cell, and perhaps a formula.
    let mut table =
        ::csv::WriterBuilder::new().quote_style(::csv::QuoteStyle::NonNumeric).from_writer(out);
    let ends =
        ["a", "b"].into_iter().flat_map(|end| OF_AN_END.map(|column| format!("{end}_{column}")));
    table.write_record(ends.chain(OF_THE_LINK.map(String::from))).map_err(unwrapped)?;
    for link in links_in_order(scene.snapshot, scene.selection, &Labels::new(scene.snapshot)) {
        let gbps = link
            .rate()
            .ok()
            .and_then(|rate| rate.data_mbps())
            .map(|mbps| (f64::from(mbps) / 1000.0).to_string());
        let best = link.best_rate().map(|rate| rate.to_string());
        let own = [
            or_gap(link.rate()),
            gbps.unwrap_or_default(),
            best.unwrap_or_default(),
            or_gap(link.state()),
            or_gap(link.verdict_name()),
        ];
        table
            .write_record(link.ends.into_iter().flat_map(|(node, port)| end(node, port)).chain(own))
            .map_err(unwrapped)?;
    }
    table.flush()
}

/// Keeps the kind of a write error, by which a closed pipe is told from a full disk.
fn unwrapped(error: ::csv::Error) -> io::Error {
    match error.kind() {
        ::csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
