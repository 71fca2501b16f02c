//! Showing a write in two steps: what it will destroy, and then what became of it.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};

use madcap_core::wire::{AttributeId, Class};
use serde::Serialize;

use super::out::{Column, Out, Tone, cell};
use super::{Labels, Scene, View, gaps};
use crate::snapshot::{Cause, Envelope, Failure, Gap, Gaps, Outcome, PortId, Topic};
use crate::text::{count, ranges, tell};

/// A view whose `text` has the old values, and can be written before any Set.
pub trait WriteView: View {
    /// What its outcomes are filed under, among the gaps.
    const TOPIC: Topic;
    /// What stands for its Sets in a failure that names no other attribute.
    const ATTRIBUTE: (Class, AttributeId);

    /// The old values, for the key `before`.
    fn before<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize;

    /// What became of each change, and that in words.
    fn outcomes(&self) -> impl Iterator<Item = (PortId, Outcome, String)>;

    /// One sentence on what was done.
    fn summary(&self) -> String;

    fn add_outcomes(&self, gaps: &mut Gaps) {
        for (at, outcome, _) in self.outcomes() {
            let gap = match outcome {
                Outcome::Done | Outcome::DRY_RUN => continue,
                // The agent now declines what it answered before.
                Outcome::Unknown(Gap::Skipped(_)) => {
                    Failure { attribute: Self::ATTRIBUTE, cause: Cause::Nonsense }.into()
                }
                Outcome::NotDone(gap) | Outcome::Unknown(gap) => gap,
            };
            gaps.add(at.guid, Some(at.port), Self::TOPIC, gap);
        }
    }
}

/// Writes the old values. They are on the disk, or with the reader of a pipe, when it returns.
pub fn show_before(view: &impl WriteView, scene: &Scene<'_>, as_json: bool) -> io::Result<()> {
    let mut out = Out::new();
    if as_json {
        out.begin_json(&BTreeMap::from([("before", view.before(scene))]))?;
    } else {
        view.text(&mut out, scene, &Labels::new(scene.snapshot))?;
    }
    out.sync()
}

/// Writes the rest. What the user must know also goes to standard error if it may not be seen.
pub fn show_after<V: WriteView>(view: &V, scene: &Scene<'_>, as_json: bool) -> io::Result<()> {
    let labels = Labels::new(scene.snapshot);
    let was_stopped =
        view.outcomes().any(|it| it.1.gap().and_then(Gap::cause) == Some(Cause::Stopped));
    let (mut out, summary) = (Out::new(), summary(view));
    let mut write = || {
        if as_json {
            out.end_json(&Envelope::new(scene.snapshot, scene.gaps, view.json(scene)))?;
        } else {
            gaps::write_skipped(&mut out, scene.gaps)?;
            gaps::write_failed(&mut out, scene.gaps, &labels, Some(V::TOPIC))?;
            for (outcome, text, places) in groups(view, &labels, was_stopped) {
                writeln!(out)?;
                out.line(outcome.gap().map_or(Tone::Heading, |_| Tone::Failed), text)?;
                out.table(&[Column::Short(""), Column::Text("")], [vec![cell(""), cell(places)]])?;
            }
            writeln!(out)?;
            out.line(Tone::Plain, &summary)?;
        }
        out.flush()
    };
    let written = write();
    if written.is_err() {
        let groups =
            groups(view, &labels, true).map(|(_, text, places)| format!("\n{text}\n  {places}"));
        tell(&(summary + &groups.collect::<String>()));
    } else if was_stopped && !io::stdout().is_terminal() {
        tell(&format!("{summary} The output lists the ports."));
    }
    written
}

fn summary(view: &impl WriteView) -> String {
    let mut summary = view.summary();
    let not_done = view.outcomes().filter(|it| matches!(it.1, Outcome::NotDone(Gap::Failed(_))));
    let unknown = view.outcomes().filter(|it| matches!(it.1, Outcome::Unknown(_)));
    for (title, ports) in [("Not done", not_done.count()), ("Unknown", unknown.count())] {
        if ports > 0 {
            summary += &format!(" {title}: {}.", count(ports, "port"));
        }
    }
    summary
}

/// Each outcome that needs a look, with every port that has it. Skips are listed elsewhere.
fn groups(
    view: &impl WriteView,
    labels: &Labels<'_>,
    with_done: bool,
) -> impl Iterator<Item = (Outcome, String, String)> {
    let mut groups: BTreeMap<String, (Outcome, Vec<PortId>)> = BTreeMap::new();
    for (at, outcome, text) in view.outcomes() {
        let is_listed = match outcome {
            Outcome::Done => with_done,
            Outcome::NotDone(Gap::Skipped(_)) => false,
            _ => true,
        };
        if is_listed {
            groups.entry(text).or_insert((outcome, Vec::new())).1.push(at);
        }
    }
    groups.into_iter().map(|(mut text, (outcome, mut places))| {
        places.sort_unstable();
        let of_node = |places: &[PortId]| {
            let ports: Vec<_> = places.iter().map(|at| at.port).collect();
            let noun = if ports.len() == 1 { "port" } else { "ports" };
            format!("{} {noun} {}", labels.node(places[0].guid), ranges(&ports))
        };
        let mut nodes: Vec<String> =
            places.chunk_by(|a, b| a.guid == b.guid).map(of_node).collect();
        nodes.sort_by(|a, b| natord::compare(a, b));
        text[..1].make_ascii_uppercase();
        (outcome, text, nodes.join("; "))
    })
}
