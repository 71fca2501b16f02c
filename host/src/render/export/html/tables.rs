//! The tables that a reader can sort and filter.

use std::collections::BTreeSet;

use madcap_analysis::diff;
use madcap_model::text::{error_rate, safe};
use madcap_model::{BerStage, Host, Kind, Link, Quantity, Selection, Snapshot, Tiers};
use serde::Serialize;

use super::catalog::{Catalog, Entry, Place, Presence, Text};
use super::heading::scan_time;
use super::nodes::unless_skipped;
use crate::render::counters::error_list;
use crate::render::diff::words;
use crate::render::export::links_in_order;
use crate::render::inventory::{DETAILS, details, model_name};

/// The page leaves out a column in which no row says anything.
#[derive(Serialize)]
pub struct Table {
    pub id: &'static str,
    pub title: &'static str,
    pub note: String,
    /// What to say in place of no rows.
    pub empty: &'static str,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Serialize)]
pub struct Column {
    title: &'static str,
    is_number: bool,
}

impl Column {
    pub fn text(title: &'static str) -> Self {
        Self { title, is_number: false }
    }

    fn number(title: &'static str) -> Self {
        Self { title, is_number: true }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Cell {
    Text(Text),
    Places(Vec<Place>),
}

fn joined(texts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(BTreeSet::from_iter(texts.filter(|it| !it.is_empty()))).join(", ")
}

pub fn changes(catalog: &Catalog<'_>, since: &Snapshot) -> Table {
    let comparison = diff::compare(since, catalog.snapshot);
    let text = |text: &str| Cell::Text(catalog.text(text));
    let rows = comparison.differences.iter().chain(&comparison.unknown).map(|it| {
        let [way, subject] = words(it);
        vec![Cell::Places(catalog.places(&it.ends)), text(subject), text(way), text(&it.text)]
    });
    let when = scan_time(&since.source).map(|time| format!(" of {time}")).unwrap_or_default();
    let rest = match comparison.not_compared.is_empty() {
        true => "",
        false => " What only one of them has read is not compared: `madcap diff` lists that.",
    };
    Table {
        id: "changes",
        title: "Changes",
        note: format!("Since the earlier scan{when}.{rest}"),
        empty: "No differences in what was compared.",
        columns: ["Where", "What", "Change", "Details"].map(Column::text).into(),
        rows: rows.collect(),
    }
}

pub fn hosts(catalog: &Catalog<'_>) -> Table {
    let text = |text: &str| catalog.text(safe(text.as_bytes()));
    let row = |Host { name, adapters }: Host<'_>| {
        let ports = || adapters.iter().flat_map(|node| &node.ports);
        let devices = adapters.iter().map(|node| {
            match node.adapter_name().map(|it| it.device).filter(|it| !it.is_empty()) {
                Some(device) => Place::Called(catalog.index(node.guid), None, text(device)),
                None => catalog.node(node),
            }
        });
        vec![
            Cell::Text(text(name)),
            Cell::Text(text(&adapters.len().to_string())),
            Cell::Places(devices.collect()),
            Cell::Places(ports().filter_map(|it| Some(catalog.port(it.peer.ok()?))).collect()),
            Cell::Text(text(&joined(ports().map(|port| unless_skipped(port.rate))))),
        ]
    };
    let columns = ["Host", "Count", "Adapters", "Cabled to", "Rate"];
    Table {
        id: "hosts",
        title: "Hosts",
        note: "A host is known by the name that it gives its adapters. Those that it has not named are in the inventory.".into(),
        empty: "No adapter has a host's name.",
        columns: columns.map(|title| Column { title, is_number: title == "Count" }).into(),
        rows: catalog.snapshot.hosts().into_iter().map(row).collect(),
    }
}

pub fn cables(catalog: &Catalog<'_>) -> Table {
    let row = |link: Link<'_>| {
        let ports = || link.ends.into_iter().map(|end| end.1);
        let modules = || ports().filter_map(|port| port.module().ok());
        let label = |field: &Option<String>| safe(field.as_deref().unwrap_or_default().as_bytes());
        let worst = |quantity: Quantity, worse: fn(f64, f64) -> f64| {
            let values = modules().flat_map(|it| it.measured(quantity)).map(|it| it.value);
            values.reduce(worse).map(|it| quantity.number(it)).unwrap_or_default()
        };
        let ber = |stage| {
            let rates = ports().filter_map(|port| port.of_cable(|it| &it.ber).ok()?.rate(stage));
            rates.reduce(f64::max).map(error_rate).unwrap_or_default()
        };
        let texts = [
            unless_skipped(link.rate()),
            unless_skipped(link.state()),
            joined(ports().map(|port| unless_skipped(port.sample().map(error_list)))),
            joined(modules().map(|it| it.medium())),
            joined(modules().map(|it| label(&it.part))),
            joined(modules().map(|it| label(&it.serial))),
            worst(Quantity::Temperature, f64::max),
            worst(Quantity::RxPower, f64::min),
            ber(BerStage::Raw),
            ber(BerStage::Symbol),
        ];
        let ends = link.ids().map(|at| Cell::Places(vec![catalog.port(at)]));
        ends.into_iter().chain(texts.map(|it| Cell::Text(catalog.text(it)))).collect()
    };
    let texts = ["One end", "Other end", "Rate", "State", "Errors", "Kind", "Part", "Serial"];
    let numbers = ["°C", "Light, dBm", "Raw BER", "Symbol BER"];
    let note = match catalog.snapshot.has_cables() {
        true => {
            "Each number is the worst of the ends and lanes that were read. BER is the bit error rate. Select an end for all its readings."
        }
        false => {
            "Modules, light and bit errors were not read: `madcap export html --cables` adds them."
        }
    };
    Table {
        id: "cables",
        title: "Cables",
        note: note.into(),
        empty: "No link was found.",
        columns: texts.map(Column::text).into_iter().chain(numbers.map(Column::number)).collect(),
        rows: links_in_order(catalog.snapshot, Selection::FABRIC, catalog.labels)
            .map(row)
            .collect(),
    }
}

pub fn inventory(catalog: &Catalog<'_>) -> Table {
    let is_device = |it: &&Entry<'_>| {
        matches!(it.presence, Presence::Here) && it.node.kind != Kind::Aggregation
    };
    let row = |&Entry { node, tier, .. }: &Entry<'_>| {
        let role = if tier.is_some() { Tiers::name(tier) } else { node.kind.name().into() };
        let read = details(node).map(|it| unless_skipped(it.1));
        let texts = [role, model_name(node)].into_iter().chain(read);
        let name = Cell::Places(vec![catalog.node(node)]);
        [name].into_iter().chain(texts.map(|it| Cell::Text(catalog.text(it)))).collect()
    };
    let note = match catalog.snapshot.has_inventory() {
        true => "An empty cell was skipped: the last section says why.",
        false => {
            "Serial numbers and sensors were not read: `madcap export html --cables` adds them."
        }
    };
    Table {
        id: "inventory",
        title: "Inventory",
        note: note.into(),
        empty: "No device was found.",
        columns: ["Node", "Role", "Model"].into_iter().chain(DETAILS).map(Column::text).collect(),
        rows: catalog.entries.iter().filter(is_device).map(row).collect(),
    }
}
