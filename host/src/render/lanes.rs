//! `counters --vls`: the counters of Omni-Path's virtual lanes.

use std::io::{self, Write};

use madcap_core::wire::Counter;
use madcap_model::Lane;
use madcap_model::text::{bytes, grouped};

use super::out::{Column, Out, Tone, cell, unread};
use super::{Labels, Scene};

/// The totals of the virtual lanes that have counted anything, if lanes were read.
pub fn lanes(out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
    let mut rows = Vec::new();
    for node in labels.in_order(scene.selection) {
        for (port, sample) in
            scene.selection.ports(node).filter_map(|port| Some((port, port.sample().ok()?)))
        {
            for Lane { vl, counters } in sample.lanes() {
                let moved = counters
                    .read()
                    .iter()
                    .filter_map(|it| Some((it, counters.get(it).ok().filter(|&value| value > 0)?)));
                let (data, others): (Vec<_>, Vec<_>) =
                    moved.partition(|it| matches!(it.0, Counter::XmitData | Counter::RcvData));
                let flits = |counter| {
                    counters.get(counter).map_or_else(unread, |it| {
                        cell(bytes(it as f64 * sample.data_unit() as f64))
                    })
                };
                let others: Vec<String> = others
                    .iter()
                    .map(|(counter, value)| format!("{counter} {}", grouped(value)))
                    .collect();
                if !data.is_empty() || !others.is_empty() {
                    rows.push(vec![
                        cell(labels.node(node.guid)),
                        cell(labels.port_number(node.guid, port.number)),
                        cell(vl),
                        flits(Counter::XmitData),
                        flits(Counter::RcvData),
                        cell(others.join(", ")),
                    ]);
                }
            }
        }
    }
    if !scene
        .snapshot
        .ports()
        .any(|it| it.1.sample().is_ok_and(|sample| !sample.lanes().is_empty()))
    {
        return Ok(());
    }
    writeln!(out)?;
    let columns = [
        Column::Text("Node"),
        Column::Number("Port"),
        Column::Number("VL"),
        Column::Number("Sent"),
        Column::Number("Received"),
        Column::Text("Other totals"),
    ];
    if rows.is_empty() {
        return out.line(Tone::Plain, "Every counter of every virtual lane is at 0.");
    }
    out.table(&columns, rows)?;
    out.line(Tone::Skipped, "Not listed: virtual lanes with every counter at 0.")
}
