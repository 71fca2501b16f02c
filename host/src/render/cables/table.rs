//! Many cables, with a row for each end.

use std::io::{self, Write};

use comfy_table::Cell;
use madcap_core::policy::Skip;
use madcap_model::text::{error_rate, period, safe};
use madcap_model::{BerStage, Cable, Labels, Module, Node, Port, Quantity};

use super::optional;
use crate::render::out::{Column, Out, Tone, cell, unread};

const OF_A_MODULE: [Column; 6] = [
    Column::Short("Vendor"),
    Column::Short("Part"),
    Column::Short("Serial"),
    Column::Short("Kind"),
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

/// In a narrow terminal these columns go, in this order.
const DISPENSABLE: [&str; 9] =
    ["Vendor", "Effective", "Over", "Kind", "Part", "Last down", "°C", "Raw BER", "Rx dBm"];
/// The room that a column of text is given before it wraps.
const WRAPS_AT: usize = 30;

/// Leaves out each column in which no row says anything, and those that there is no room for.
fn write(out: &mut Out, columns: Vec<Column>, rows: Vec<Vec<Cell>>) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let needs = |(index, column): (usize, &Column)| {
        let texts =
            rows.iter().map(|row| row[index].content()).filter(|it| !["", "-"].contains(&&**it));
        let widest = texts.map(|it| it.chars().count()).max()?.max(column.title().chars().count());
        Some(2 + if matches!(column, Column::Text(_)) { widest.min(WRAPS_AT) } else { widest })
    };
    let mut widths = Vec::from_iter(columns.iter().enumerate().map(needs));
    let mut dropped = Vec::new();
    for title in DISPENSABLE {
        let is_too_wide =
            out.width().is_some_and(|room| widths.iter().flatten().sum::<usize>() > room + 2);
        if let Some(index) =
            columns.iter().position(|it| it.title() == title).filter(|_| is_too_wide)
        {
            dropped.extend(widths[index].take().map(|_| title));
        }
    }
    fn keep<T>(items: Vec<T>, widths: &[Option<usize>]) -> Vec<T> {
        items.into_iter().zip(widths).filter(|it| it.1.is_some()).map(|it| it.0).collect()
    }
    writeln!(out)?;
    out.table(&keep(columns, &widths), rows.into_iter().map(|row| keep(row, &widths)))?;
    match dropped.is_empty() {
        true => Ok(()),
        false => out.line(
            Tone::Skipped,
            format!("A wider terminal, or --details, also shows: {}.", dropped.join(", ")),
        ),
    }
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
        &[Column::Short("No known link")][..],
        &OF_A_MODULE,
        &["Last down", "Firmware's advice"].map(Column::Text),
    ]
    .concat();
    write(out, columns, ports.iter().map(row).collect())
}

/// One row for each node's empty cages, unless its firmware has different advice for them.
pub fn write_empty(out: &mut Out, ports: &[Cable<'_>], labels: &Labels<'_>) -> io::Result<()> {
    let advice = |cable: &Cable<'_>| {
        cable.near.1.of_cable(|it| &it.advice).map(ToString::to_string).unwrap_or_default()
    };
    let empty = Vec::from_iter(
        ports.iter().filter(|it| it.near.1.module().err() == Some(Skip::NoModule.into())),
    );
    let rows = empty.chunk_by(|a, b| a.near.0.guid == b.near.0.guid && advice(a) == advice(b)).map(
        |alike| {
            let numbers = Vec::from_iter(alike.iter().map(|it| it.near.1.number));
            vec![cell(labels.ports(alike[0].near.0.guid, &numbers)), cell(advice(alike[0]))]
        },
    );
    write(out, ["Empty", "Firmware's advice"].map(Column::Text).into(), rows.collect())
}
