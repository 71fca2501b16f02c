//! Snapshots as tables and as JSON.

pub mod brief;
mod cables;
mod caps;
mod check;
mod clearing;
mod conform;
mod congestion;
mod counters;
mod decode;
mod details;
mod diff;
mod drain;
pub mod events;
pub mod export;
mod fields;
mod gaps;
mod groups;
mod inventory;
mod lanes;
mod links;
pub mod local;
mod mad_fields;
mod omni_path_fields;
mod out;
mod overview;
mod partitions;
mod port;
mod port_tables;
mod query;
mod routes;
pub mod top;
mod trace;
mod write;

use std::io;

pub use cables::Cables;
pub use caps::Caps;
pub use clearing::Clearing;
pub use conform::ConformReport;
pub use congestion::{CongestionChanges, CongestionReport};
pub use counters::CounterReport;
pub use decode::Decoded;
pub use details::DetailedCounters;
pub use drain::DrainReport;
pub use groups::Groups;
pub use inventory::InventoryReport;
pub use links::Links;
use madcap_model::{Envelope, Gaps, Labels, Node, Port, Selection, Snapshot};
pub use out::{Out, sync_stdout};
pub use overview::Overview;
pub use partitions::Partitions;
pub use port::PortControl;
pub use query::Query;
pub use routes::Routes;
pub use trace::{Trace, TracedPath};
pub use write::{WriteView, show_after, show_before};

/// What every view is drawn from.
pub struct Scene<'a> {
    pub snapshot: &'a Snapshot,
    pub selection: Selection,
    pub gaps: &'a Gaps,
}

impl<'a> Scene<'a> {
    /// The selected ports, in order of GUID.
    fn ports(&self) -> impl Iterator<Item = (&'a Node, &'a Port)> + use<'a> {
        let selection = self.selection;
        let nodes = selection.nodes(self.snapshot);
        nodes.flat_map(move |node| selection.ports(node).map(move |port| (node, port)))
    }
}

/// One command's way of showing a [`Scene`].
pub trait View {
    /// False for a view that says in its own words what it had to leave out.
    const LISTS_SKIPS: bool = true;

    /// Writes the text. The skips and failures are added after it.
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()>;

    /// The command's own keys. The common ones are added around them.
    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl serde::Serialize;

    /// Writes a last line, after the skips and failures.
    fn closing(&self, _out: &mut Out, _scene: &Scene<'_>) -> io::Result<()> {
        Ok(())
    }
}

pub fn show<V: View>(view: &V, scene: &Scene<'_>, as_json: bool) -> io::Result<()> {
    let mut out = Out::new();
    if as_json {
        out.json(&Envelope::new(scene.snapshot, scene.gaps, view.json(scene)))?;
    } else {
        let labels = Labels::new(scene.snapshot);
        view.text(&mut out, scene, &labels)?;
        if V::LISTS_SKIPS {
            gaps::write_skipped(&mut out, scene.gaps)?;
        }
        gaps::write_failed(&mut out, scene.gaps, &labels, None)?;
        view.closing(&mut out, scene)?;
    }
    io::Write::flush(&mut out)
}

/// Serializes as a list whatever the closure yields, without collecting it first.
struct Streamed<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: serde::Serialize>> serde::Serialize for Streamed<F> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}
