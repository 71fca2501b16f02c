//! One cable in full, with a column for each end.

use std::io::{self, Write};

use comfy_table::Cell;
use madcap_model::text::{error_rate, grouped, period, safe};
use madcap_model::{
    BerStage, Bin, Cable, Gap, Labels, Measured, Module, Node, Port, Quantity, Reading,
};

use super::optional;
use crate::render::out::{Column, Out, Tone, cell, unread};

type ModuleField = (&'static str, fn(&Module) -> String);

const IDENTITY: [ModuleField; 9] = [
    ("Vendor", |it| optional(it.vendor.as_ref())),
    ("Part", |it| optional(it.part.as_ref())),
    ("Revision", |it| optional(it.revision.as_ref())),
    ("Serial", |it| optional(it.serial.as_ref())),
    ("Kind", Module::medium),
    ("Form", |it| optional(it.form.as_ref())),
    ("Rated for", |it| optional(it.rating.as_ref())),
    ("Wavelength", |it| it.wavelength_nm.map(|it| format!("{it} nm")).unwrap_or_default()),
    ("Firmware", |it| optional(it.firmware.as_ref())),
];

const READINGS: [(&str, Quantity); 5] = [
    ("Temperature", Quantity::Temperature),
    ("Voltage", Quantity::Voltage),
    ("Light received", Quantity::RxPower),
    ("Light sent", Quantity::TxPower),
    ("Laser bias", Quantity::Bias),
];

struct Page<'a> {
    ends: Vec<&'a Port>,
    rows: Vec<Vec<Cell>>,
}

impl Page<'_> {
    /// Adds a row, unless no end has anything to say in it.
    fn add(&mut self, title: &str, value: impl Fn(&Port) -> Reading<Cell>) {
        let cells = Vec::from_iter(self.ends.iter().map(|port| value(port)));
        let says_something = |it: &Reading<Cell>| {
            it.as_ref().map_or_else(Gap::is_failure, |it| !it.content().is_empty())
        };
        if cells.iter().any(says_something) {
            self.rows.push(
                [cell(title)]
                    .into_iter()
                    .chain(cells.into_iter().map(|it| it.unwrap_or_else(unread)))
                    .collect(),
            );
        }
    }
}

/// All lanes, with a mark on each that is outside the limits, and those limits.
fn reading(module: &Module, quantity: Quantity) -> Cell {
    let values = Vec::from_iter(module.measured(quantity));
    let Some(first) = values.first() else { return cell("") };
    let number = |it: &Measured| {
        quantity.number(it.value) + if it.broken_limit().is_some() { "!" } else { "" }
    };
    let numbers = match module.lanes(quantity) {
        Some(lanes) => {
            let lane = |(lane, _)| {
                values.iter().find(|it| it.lane == Some(lane)).map_or("-".into(), number)
            };
            Vec::from_iter((1..=u8::MAX).zip(&lanes.value).map(lane)).join(" ")
        }
        None => number(first),
    };
    let limits = first
        .limits
        .map(|[low, high]| format!(" ({} to {})", quantity.number(low), quantity.number(high)));
    let tone = if numbers.contains('!') { Tone::Warning } else { Tone::Plain };
    tone.cell(format!("{numbers} {}{}", quantity.unit(), limits.unwrap_or_default()))
}

fn add_signal(page: &mut Page<'_>) {
    page.add("FEC", |port| Ok(cell(safe(port.of_cable(|it| &it.fec)?.as_bytes()))));
    for (title, stage) in [
        ("Raw BER", BerStage::Raw),
        ("Effective BER", BerStage::Effective),
        ("Symbol BER", BerStage::Symbol),
    ] {
        page.add(title, |port| {
            Ok(cell(port.of_cable(|it| &it.ber)?.rate(stage).map(error_rate).unwrap_or_default()))
        });
    }
    page.add("Symbol errors", |port| {
        Ok(cell(port.of_cable(|it| &it.ber)?.symbol_errors.map(grouped).unwrap_or_default()))
    });
    page.add("Measured over", |port| Ok(cell(period(port.of_cable(|it| &it.ber)?.seconds))));
    page.add("Last down", |port| {
        Ok(cell(port.of_cable(|it| &it.last_down)?.as_ref().map_or(
            "not since the device started".into(),
            |it| {
                let blame = it.blame.as_ref().map(|side| format!(", seen by the {side} receiver"));
                safe(format!("{}{}", it.reason, blame.unwrap_or_default()).as_bytes())
            },
        )))
    });
    page.add("Firmware's advice", |port| port.of_cable(|it| &it.advice).map(cell));
}

fn write_histogram(out: &mut Out, cable: Cable<'_>, heading: Vec<Cell>) -> io::Result<()> {
    let ends = Vec::from_iter(cable.ends().map(|end| end.1.of_cable(|it| &it.histogram)));
    let mut ranges =
        Vec::from_iter(ends.iter().flatten().flat_map(|bins| bins.iter().map(|bin| bin.errors)));
    ranges.sort_unstable();
    ranges.dedup();
    if ranges.is_empty() {
        return Ok(());
    }
    // The counts span many powers of ten, so a bar has one mark for each digit.
    let bar = |bin: &Bin| "#".repeat(bin.blocks.checked_ilog10().map_or(0, |it| it as usize + 1));
    let row = |errors: [u8; 2]| {
        let name = if errors[0] == errors[1] {
            errors[0].to_string()
        } else {
            format!("{}-{}", errors[0], errors[1])
        };
        let bins = ends
            .iter()
            .map(move |bins| bins.map(|bins| bins.iter().find(|bin| bin.errors == errors)));
        let cells = bins.flat_map(|bin| match bin {
            Ok(Some(bin)) => [cell(grouped(bin.blocks)), cell(bar(bin))],
            Ok(None) => [cell(""), cell("")],
            Err(gap) => [unread(gap), cell("")],
        });
        [cell(name)].into_iter().chain(cells).collect()
    };
    writeln!(out)?;
    out.line(Tone::Heading, "FEC blocks, by how many errors each came with")?;
    let heading =
        [cell("")].into_iter().chain(heading.into_iter().flat_map(|name| [name, cell("")]));
    let of_end = [Column::Number(""), Column::Short("")];
    let columns = [&[Column::Number("")][..], &of_end, &of_end].concat();
    out.table(&columns, [heading.collect()].into_iter().chain(ranges.into_iter().map(row)))
}

/// Each has a title, and a cell for each end.
pub fn rows(cable: Cable<'_>) -> Vec<Vec<Cell>> {
    let mut page = Page { ends: cable.ends().map(|end| end.1).collect(), rows: Vec::new() };
    page.add("State", |port| Ok(cell(port.state().map(|it| it.to_string()).unwrap_or_default())));
    page.add("Rate", |port| port.rate.map(cell));
    add_readings(&mut page);
    page.rows
}

/// The title and the value of each reading at one end.
pub fn of_end(port: &Port) -> Vec<[String; 2]> {
    let mut page = Page { ends: vec![port], rows: Vec::new() };
    add_readings(&mut page);
    page.rows.iter().map(|row| [row[0].content(), row[1].content()]).collect()
}

fn add_readings(page: &mut Page<'_>) {
    page.add("Module", |port| {
        Ok(port.module().err().map_or(cell(""), |gap| Tone::of(gap).cell(gap.why())))
    });
    for (title, field) in IDENTITY {
        page.add(title, |port| Ok(cell(port.module().map(field).unwrap_or_default())));
    }
    for (title, quantity) in READINGS {
        page.add(title, |port| {
            Ok(port.module().map_or(cell(""), |module| reading(module, quantity)))
        });
    }
    add_signal(page);
}

pub fn write(out: &mut Out, cable: Cable<'_>, labels: &Labels<'_>) -> io::Result<()> {
    let name =
        |(node, port): (&Node, &Port)| Tone::Heading.cell(labels.port(node.guid, port.number));
    let names = Vec::from_iter(cable.ends().map(name));
    let heading = [vec![cell("")], names.clone()].concat();
    writeln!(out)?;
    let columns = [Column::Short(""), Column::Text(""), Column::Text("")];
    out.table(&columns, [heading].into_iter().chain(rows(cable)))?;
    write_histogram(out, cable, names)
}
