//! Many cables, with a row for each end.

use std::io::{self, Write};

use comfy_table::Cell;
use madcap_core::policy::Skip;
use madcap_model::text::{error_rate, period, safe};
use madcap_model::{BerStage, Cable, Labels, Module, Node, Port, Quantity};

use super::optional;
use crate::render::out::{Column, Out, Tone, cell, unread};

const OF_A_MODULE: [Column; 6] = [
    Column::Text("Vendor"),
    Column::Short("Part"),
    Column::Short("Serial"),
    Column::Text("Kind"),
    Column::Number("°C"),
    Column::Number("Rx dBm"),
];

fn least(module: &Module, quantity: Quantity) -> Cell {
    let is_outside = module.measured(quantity).any(|it| it.broken_limit().is_some());
    let tone = if is_outside { Tone::Warning } else { Tone::Plain };
    tone.cell(module.least(quantity).map(|it| quantity.number(it)).unwrap_or_default())
}

fn module_cells(port: &Port) -> [Cell; 6] {
    match port.module() {
        Ok(module) => [
            cell(optional(module.vendor.as_ref())),
            cell(optional(module.part.as_ref())),
            cell(optional(module.serial.as_ref())),
            cell(module.medium()),
            least(module, Quantity::Temperature),
            least(module, Quantity::RxPower),
        ],
        Err(gap) => std::array::from_fn(|column| match column {
            3 if gap == Skip::NoModule.into() => Tone::Skipped.cell("empty"),
            ..3 if gap != Skip::NoModule.into() => unread(gap),
            _ => cell(""),
        }),
    }
}

fn last_down(port: &Port) -> Cell {
    let reason = port.of_cable(|it| &it.last_down);
    reason.map_or_else(unread, |it| {
        cell(it.as_ref().map(|it| safe(it.reason.as_bytes())).unwrap_or_default())
    })
}

fn ber_cells(port: &Port) -> [Cell; 4] {
    let ber = port.of_cable(|it| &it.ber);
    let rate = |stage| {
        ber.map_or_else(unread, |it| cell(it.rate(stage).map(error_rate).unwrap_or_default()))
    };
    let time = ber.map_or_else(unread, |it| cell(period(it.seconds)));
    [rate(BerStage::Raw), rate(BerStage::Effective), rate(BerStage::Symbol), time]
}

/// Leaves out each column in which no row says anything.
fn write(out: &mut Out, columns: Vec<Column>, mut rows: Vec<Vec<Cell>>) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let says_something = |index| {
        rows.iter().any(|row: &Vec<Cell>| !["", "-"].contains(&&*Cell::content(&row[index])))
    };
    let is_kept = Vec::from_iter((0..columns.len()).map(says_something));
    fn keep<T>(items: Vec<T>, is_kept: &[bool]) -> Vec<T> {
        items.into_iter().zip(is_kept).filter(|it| *it.1).map(|it| it.0).collect()
    }
    writeln!(out)?;
    out.table(&keep(columns, &is_kept), rows.drain(..).map(|row| keep(row, &is_kept)))
}

pub fn write_links(out: &mut Out, links: &[Cable<'_>], labels: &Labels<'_>) -> io::Result<()> {
    let row = |((node, port), indent): ((&Node, &Port), &str)| {
        let name = cell(format!("{indent}{}", labels.port(node.guid, port.number)));
        [name]
            .into_iter()
            .chain(module_cells(port))
            .chain(ber_cells(port))
            .chain([last_down(port)])
            .collect()
    };
    let of_signal = ["Raw BER", "Effective", "Symbol", "Over"].map(Column::Number);
    let columns =
        [&[Column::Short("Link")][..], &OF_A_MODULE, &of_signal, &[Column::Text("Last down")]]
            .concat();
    write(
        out,
        columns,
        links.iter().flat_map(|cable| cable.ends().zip(["", "  "]).map(row)).collect(),
    )
}

pub fn write_unlinked(out: &mut Out, ports: &[Cable<'_>], labels: &Labels<'_>) -> io::Result<()> {
    let row = |&Cable { near: (node, port), .. }: &Cable<'_>| {
        let advice = port.of_cable(|it| &it.advice).map_or_else(unread, cell);
        let name = cell(labels.port(node.guid, port.number));
        [name].into_iter().chain(module_cells(port)).chain([last_down(port), advice]).collect()
    };
    let columns = [
        &[Column::Short("Without a link")][..],
        &OF_A_MODULE,
        &["Last down", "Firmware's advice"].map(Column::Text),
    ]
    .concat();
    write(out, columns, ports.iter().map(row).collect())
}
