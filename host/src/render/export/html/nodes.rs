//! Each node with its ports, for the picture, the search and the panel of details.

use std::borrow::Cow;

use madcap_analysis::check::Report;
use madcap_core::wire::{Guid, PortNumber};
use madcap_model::text::safe;
use madcap_model::{AnyLid, Gap, Node, Port, Reading};
use serde::Serialize;

use super::catalog::{Catalog, Entry, Place, Presence, Text};
use crate::render::cables::page;
use crate::render::counters::error_remark;
use crate::render::export::or_gap;
use crate::render::inventory::{details, model_name};

#[derive(Serialize)]
pub struct NodeData<'a> {
    name: Cow<'a, str>,
    guid: Guid,
    kind: &'static str,
    tier: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    made_up_guid: bool,
    /// Only if that is not its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rail: Option<Text>,
    /// `gone`, `silent` or `replaced`, and a sentence that says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    absence: Option<(&'static str, Text)>,
    facts: Vec<[Text; 2]>,
    ports: Vec<PortData>,
}

/// The keys are short, since a large fabric has 100,000 ports.
#[derive(Serialize, Default)]
struct PortData {
    #[serde(rename = "n")]
    number: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    guid: Option<Guid>,
    /// The first and the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    lids: Option<[AnyLid; 2]>,
    #[serde(rename = "to", skip_serializing_if = "Option::is_none")]
    peer: Option<Place>,
    /// Why the peer is not known, if asking for it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    silence: Option<Text>,
    /// Its state, rate and errors, or for each the reason why it was not read.
    #[serde(rename = "is", skip_serializing_if = "Option::is_none")]
    values: Option<[Text; 3]>,
    /// Titled readings of its cable.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cable: Vec<[Text; 2]>,
}

pub fn all<'a>(catalog: &Catalog<'a>, report: &Report) -> Vec<NodeData<'a>> {
    let rails = catalog.snapshot.rails();
    let text = |text: &str| catalog.text(safe(text.as_bytes()));
    let data = |&Entry { node, name, tier, presence }: &Entry<'a>| {
        let absence = match presence {
            Presence::Here => None,
            Presence::Gone => Some(("gone", text("It has gone since the earlier scan."))),
            Presence::Replaced => {
                Some(("replaced", text("Another node has taken its place since the earlier scan.")))
            }
            Presence::Silent(gap) => Some((
                "silent",
                text(&format!(
                    "The earlier scan has it, and this one did not reach it: {}.",
                    gap.why()
                )),
            )),
        };
        let is_here = absence.is_none();
        NodeData {
            name: match presence {
                Presence::Replaced => format!("{name} (replaced)").into(),
                _ => name.into(),
            },
            guid: node.guid,
            kind: node.kind.name(),
            tier,
            made_up_guid: node.has_made_up_guid,
            description: node.description.as_deref().ok().map(safe).filter(|it| it != name),
            host: node.adapter_name().map(|it| text(it.host)),
            rail: rails.get(&node.guid).map(|it| text(it)),
            absence,
            facts: facts(catalog, node, is_here),
            ports: node
                .ports
                .iter()
                .map(|port| port_data(catalog, report, node, port, is_here))
                .collect(),
        }
    };
    catalog.entries.iter().map(data).collect()
}

fn facts(catalog: &Catalog<'_>, node: &Node, is_here: bool) -> Vec<[Text; 2]> {
    let details = details(node).into_iter().filter(|_| is_here);
    let read = details.map(|(title, value)| (title, unless_skipped(value)));
    let facts = [("Model", model_name(node))].into_iter().chain(read);
    facts.filter(|it| !it.1.is_empty()).map(|it| [catalog.text(it.0), catalog.text(it.1)]).collect()
}

/// A value, or why asking for it failed. The report lists skips apart.
pub fn unless_skipped(reading: Reading<impl ToString>) -> String {
    match reading {
        Ok(value) => value.to_string(),
        Err(Gap::Skipped(_)) => String::new(),
        Err(gap) => gap.to_string(),
    }
}

/// Of a node that is not here, only what tells which it was and where.
fn port_data(
    catalog: &Catalog<'_>,
    report: &Report,
    node: &Node,
    port: &Port,
    is_here: bool,
) -> PortData {
    let identity = PortData {
        number: port.number.0,
        label: node.port_label(port.number).map(|it| catalog.text(safe(it.as_bytes()))),
        guid: port.guid.filter(|&it| it != node.guid && !node.has_made_up_guid),
        peer: port.peer.ok().map(|at| catalog.port(at)),
        ..PortData::default()
    };
    if !is_here {
        return identity;
    }
    let state = port.state().map(|it| it.to_string());
    let state = state
        .unwrap_or_else(|| port.attribute().err().map(|it| it.to_string()).unwrap_or_default());
    let values = [state, or_gap(port.rate), error_remark(port)];
    let mut readings = match port.cable.is_not_requested() || port.number == PortNumber::MANAGEMENT
    {
        true => Vec::new(),
        false => page::of_end(port),
    };
    let planned = report.plan_rows.get(&node.id(port.number));
    readings.extend(planned.map(|row| ["Plan".into(), row.to_string()]));
    PortData {
        lids: port
            .lids()
            .filter(|_| port.lid.is_some_and(|it| it.0 != 0))
            .map(|it| [*it.start(), *it.end()]),
        silence: port.peer.err().filter(Gap::is_failure).map(|it| catalog.text(it.why())),
        values: Some(values.map(|it| catalog.text(it))),
        cable: readings.into_iter().map(|row| row.map(|it| catalog.text(it))).collect(),
        ..identity
    }
}
