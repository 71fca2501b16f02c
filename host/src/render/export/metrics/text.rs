//! Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use madcap_analysis::history::History;
use madcap_core::wire::Guid;
use madcap_model::text::safe;
use madcap_model::{Node, PortId, Snapshot};

/// `text` must have been made safe, so that it has no line break.
pub fn label(name: &str, text: impl ToString) -> String {
    format!("{name}=\"{}\"", text.to_string().replace('\\', "\\\\").replace('"', "\\\""))
}

/// What series are labelled by. A history lets them keep their labels while a link is down.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub snapshot: &'a Snapshot,
    pub history: Option<&'a History>,
}

impl Names<'_> {
    /// A node's name is its own, so a series keeps its labels when a namesake appears.
    fn labels(self, prefix: &str, guid: Guid) -> String {
        let name = match self.history.and_then(|it| it.node(guid)) {
            Some(known) => known.name.clone(),
            None => self.snapshot.find(guid).and_then(Node::name).map(safe).unwrap_or_default(),
        };
        format!("{prefix}{},{prefix}guid=\"{guid}\"", label("node", name))
    }

    pub fn node(self, guid: Guid) -> String {
        self.labels("", guid)
    }

    pub fn port(self, at: PortId) -> String {
        format!("{},port=\"{}\"", self.node(at.guid), at.port)
    }

    /// What a port is cabled to, or last was.
    pub fn peer(self, at: PortId) -> Option<PortId> {
        let known = || Some(self.history?.link(at)?.other_end(at));
        self.snapshot.port(at).and_then(|port| port.peer.ok()).or_else(known)
    }

    /// A port's labels, and those of its peer.
    pub fn ends(self, at: PortId) -> String {
        match self.peer(at) {
            Some(far) => {
                format!(
                    "{},{},peer_port=\"{}\"",
                    self.port(at),
                    self.labels("peer_", far.guid),
                    far.port
                )
            }
            None => self.port(at),
        }
    }
}

pub fn family<L: Display, V: Display>(
    out: &mut dyn Write,
    name: &str,
    help: &str,
    series: impl IntoIterator<Item = (L, V)>,
) -> io::Result<()> {
    let mut series = series.into_iter().peekable();
    if series.peek().is_some() {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        writeln!(out, "# HELP madcap_{name} {help}\n# TYPE madcap_{name} {kind}")?;
    }
    series.try_for_each(|(labels, value)| writeln!(out, "madcap_{name}{{{labels}}} {value}"))
}

pub fn tally(keys: impl Iterator<Item = (String, usize)>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    keys.for_each(|(key, count)| *counts.entry(key).or_default() += count);
    counts
}

/// The word for a value in JSON, under `key` if it is an object there.
pub fn word(value: impl serde::Serialize, key: &str) -> String {
    let value = serde_json::to_value(value).unwrap_or_default();
    value.get(key).unwrap_or(&value).as_str().unwrap_or_default().to_owned()
}
