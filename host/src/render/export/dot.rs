//! A graph for Graphviz, with the hosts at the bottom.

use std::collections::BTreeMap;
use std::io::{self, Write};

use madcap_analysis::check::Severity;
use madcap_model::{Labels, Selection, Tiers};

use super::links_in_order;
use crate::render::Scene;
use crate::render::links::concern;

/// Graphviz expands both backslashes and HTML's entities in a label.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}

pub fn dot(out: &mut dyn Write, scene: &Scene<'_>) -> io::Result<()> {
    let (snapshot, labels, tiers) =
        (scene.snapshot, Labels::new(scene.snapshot), Tiers::of(scene.snapshot));
    writeln!(
        out,
        "graph fabric {{\n  ranksep=1.5;\n  node [fontname=\"sans-serif\"];\n  edge [fontname=\"sans-serif\", fontsize=10, color=gray50];"
    )?;
    let rank = |guid| if snapshot.node(guid).is_switch() { tiers.get(guid) + 1 } else { 0 };
    let mut ranks: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    let is_shown = |guid| scene.selection.has_node(snapshot, guid);
    labels
        .in_order(Selection::FABRIC)
        .into_iter()
        .filter(|node| {
            is_shown(node.guid)
                || node.ports.iter().any(|it| it.peer.is_ok_and(|far| is_shown(far.guid)))
        })
        .for_each(|node| ranks.entry(rank(node.guid)).or_default().push(node));
    for nodes in ranks.values().rev() {
        writeln!(out, "  {{\n    rank=same;")?;
        for node in nodes {
            let shape = if node.is_switch() { "box" } else { "ellipse" };
            writeln!(
                out,
                "    \"{}\" [label={}, shape={shape}];",
                node.guid,
                quoted(labels.node(node.guid))
            )?;
        }
        writeln!(out, "  }}")?;
    }
    let is_configured = snapshot.is_configured();
    for link in links_in_order(snapshot, scene.selection, &labels) {
        let mut ends = link.ids();
        ends.sort_by_key(|end| std::cmp::Reverse(rank(end.guid)));
        let [upper, lower] = ends;
        let rate = link.rate().map(|rate| format!(", {rate}")).unwrap_or_default();
        let mark = concern(&link, is_configured).map(|it| {
            let color = if it.severity == Severity::Error { "red" } else { "darkorange" };
            format!(", color={color}, fontcolor={color}, penwidth=3, label={}", quoted(&it.text))
        });
        let tooltip = quoted(&format!("port {} to port {}{rate}", upper.port, lower.port));
        writeln!(
            out,
            "  \"{}\" -- \"{}\" [tooltip={tooltip}{}];",
            upper.guid,
            lower.guid,
            mark.unwrap_or_default()
        )?;
    }
    writeln!(out, "}}")
}
