//! One row for each link, for a spreadsheet.

use std::io::{self, Write};

use madcap_model::text::{error_rate, safe};
use madcap_model::{BerStage, Labels, Node, Port, Quantity};

use super::{links_in_order, or_gap};
use crate::render::Scene;
use crate::render::counters::error_remark;

const OF_AN_END: [&str; 6] = ["name", "guid", "kind", "port", "lid", "errors"];
const OF_THE_LINK: [&str; 5] = ["rate", "data_gbps", "best_rate", "state", "verdict"];
/// These follow, if the cables were read. What a port does not have, or did not give, is empty.
const OF_A_CABLE_END: [&str; 16] = [
    "node_firmware",
    "module_vendor",
    "module_part",
    "module_serial",
    "module_kind",
    "length_m",
    "module_firmware",
    "temperature_c",
    "least_rx_mw",
    "least_tx_mw",
    "fec",
    "raw_ber",
    "effective_ber",
    "symbol_ber",
    "ber_seconds",
    "last_down",
];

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

fn cable_end(node: &Node, port: &Port) -> [String; 16] {
    let text =
        |text: Option<&String>| text.map(|it| as_text(safe(it.as_bytes()))).unwrap_or_default();
    let number = |value: Option<f64>| value.map(|it| it.to_string()).unwrap_or_default();
    let (module, ber) = (port.module().ok(), port.of_cable(|it| &it.ber).ok());
    let least = |quantity| number(module.and_then(|it| it.least(quantity)));
    let rate = |stage| ber.and_then(|it| it.rate(stage)).map(error_rate).unwrap_or_default();
    [
        text(node.firmware.get().ok()),
        text(module.and_then(|it| it.vendor.as_ref())),
        text(module.and_then(|it| it.part.as_ref())),
        text(module.and_then(|it| it.serial.as_ref())),
        module.map(|it| it.kind.to_string()).unwrap_or_default(),
        number(module.and_then(|it| it.length_m)),
        text(module.and_then(|it| it.firmware.as_ref())),
        least(Quantity::Temperature),
        least(Quantity::RxPower),
        least(Quantity::TxPower),
        text(port.of_cable(|it| &it.fec).ok()),
        rate(BerStage::Raw),
        rate(BerStage::Effective),
        rate(BerStage::Symbol),
        number(ber.map(|it| it.seconds)),
        text(port.of_cable(|it| &it.last_down).ok().and_then(|it| Some(&it.as_ref()?.reason))),
    ]
}

pub fn csv(out: &mut dyn Write, scene: &Scene<'_>) -> io::Result<()> {
    // Where a semicolon separates cells, an unquoted one would start a cell, and perhaps a formula.
    let mut table =
        ::csv::WriterBuilder::new().quote_style(::csv::QuoteStyle::NonNumeric).from_writer(out);
    let ends =
        ["a", "b"].into_iter().flat_map(|end| OF_AN_END.map(|column| format!("{end}_{column}")));
    let of_cable = if scene.snapshot.has_cables() { &OF_A_CABLE_END[..] } else { &[] };
    let cable = ["a", "b"]
        .into_iter()
        .flat_map(|end| of_cable.iter().map(move |column| format!("{end}_{column}")));
    table
        .write_record(ends.chain(OF_THE_LINK.map(String::from)).chain(cable))
        .map_err(unwrapped)?;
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
        let ends = link.ends.into_iter().flat_map(|(node, port)| end(node, port));
        let cable = link
            .ends
            .into_iter()
            .filter(|_| !of_cable.is_empty())
            .flat_map(|(node, port)| cable_end(node, port));
        table.write_record(ends.chain(own).chain(cable)).map_err(unwrapped)?;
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
