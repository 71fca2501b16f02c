//! Files for other programs. In each, text from a device can only ever be text.

mod csv;
mod dot;
mod html;
mod metrics;
mod slurm;

pub use csv::csv;
pub use dot::dot;
pub use html::{Subject, html};
use madcap_model::{Labels, Link, Reading, Selection, Snapshot};
pub use metrics::Metrics;
pub use slurm::{SlurmOptions, slurm};

/// Each link of the selection once, in the order of its first end's name.
fn links_in_order<'a>(
    snapshot: &'a Snapshot,
    selection: Selection,
    labels: &Labels<'a>,
) -> impl Iterator<Item = Link<'a>> {
    let ends = labels
        .in_order(Selection::FABRIC)
        .into_iter()
        .flat_map(|node| node.ports.iter().map(move |port| (node, port)));
    ends.filter_map(|(node, port)| snapshot.link(node, port)).filter(move |link| {
        link.is_from_first_end()
            && link.ids().iter().any(|at| selection.has_node(snapshot, at.guid))
    })
}

/// A value, or why it was not read.
fn or_gap<T: ToString>(reading: Reading<T>) -> String {
    reading.map_or_else(|gap| gap.to_string(), |value| value.to_string())
}
