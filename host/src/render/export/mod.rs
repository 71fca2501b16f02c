//! Files for other programs. In each, text from a device can only ever be text.

mod csv;
mod dot;
mod html;
mod prometheus;
mod slurm;

pub use csv::csv;
pub use dot::dot;
pub use html::html;
use madcap_model::{Labels, Link, Reading, Selection, Snapshot};
pub use prometheus::prometheus;
pub use slurm::slurm;

/// Each link once, in the order of its first end's name.
fn links_in_order<'a>(
    snapshot: &'a Snapshot,
    labels: &Labels<'a>,
) -> impl Iterator<Item = Link<'a>> {
    let ends = labels
        .in_order(Selection::FABRIC)
        .into_iter()
        .flat_map(|node| node.ports.iter().map(move |port| (node, port)));
    ends.filter_map(|(node, port)| snapshot.link(node, port)).filter(Link::is_from_first_end)
}

/// A value, or why it was not read.
fn or_gap<T: ToString>(reading: Reading<T>) -> String {
    reading.map_or_else(|gap| gap.to_string(), |value| value.to_string())
}
