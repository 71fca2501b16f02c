//! Showing a write in two steps: what it will destroy, and then what became of it.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};

use madcap_model::text::{count, grouped};
use madcap_model::{AttributeRef, Cause, Envelope, Failure, Gap, Gaps, Outcome, PortId, Topic};
use serde::Serialize;

use super::out::{Out, Tone};
use super::{Labels, Scene, View, gaps};
use crate::message::tell;

/// A view whose `text` has the old values, and can be written before any Set.
pub trait WriteView: View {
    /// What its outcomes are filed under, among the gaps.
    const TOPIC: Topic;
    /// What stands for its Sets in a failure that names no other attribute.
    const ATTRIBUTE: AttributeRef;

    /// The old values, for the key `before`.
    fn before<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize;

    /// What became of each change, and that in words.
    fn outcomes(&self) -> impl Iterator<Item = (PortId, Outcome, String)>;

    /// One sentence on what was done.
    fn summary(&self) -> String;

    /// Whether the gaps have this port's failure already, as that of a reading.
    fn was_unread(&self, _at: PortId) -> bool {
        false
    }

    /// Whether any Set was applied, or may have been.
    fn may_have_changed(&self) -> bool {
        self.outcomes().any(|it| matches!(it.1, Outcome::Done | Outcome::Unknown(_)))
    }

    fn add_outcomes(&self, gaps: &mut Gaps) {
        for (at, outcome, _) in self.outcomes().filter(|it| !self.was_unread(it.0)) {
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
    let was_stopped = view.outcomes().any(|it| is_stopped(it.1));
    let (mut out, summary) = (Out::new(), summary(view, scene.gaps, was_stopped));
    let mut write = || {
        if as_json {
            out.end_json(&Envelope::new(scene.snapshot, scene.gaps, view.json(scene)))?;
        } else {
            gaps::write_skipped(&mut out, scene.gaps)?;
            gaps::write_failed(&mut out, scene.gaps, &labels, Some(V::TOPIC))?;
            for (outcome, text, places) in groups(view, &labels, was_stopped) {
                writeln!(out)?;
                out.line(outcome.gap().map_or(Tone::Heading, |_| Tone::Failed), text)?;
                writeln!(out, "{places}")?;
            }
            writeln!(out)?;
            out.line(Tone::Plain, &summary)?;
        }
        out.flush()
    };
    let written = write();
    if written.is_err() {
        let groups =
            groups(view, &labels, true).map(|(_, text, places)| format!("{text}\n{places}\n"));
        tell(&format!(
            "cannot write to standard output, so the result of the changes is shown here instead\n{}{summary}",
            groups.collect::<String>()
        ));
    } else if was_stopped && !io::stdout().is_terminal() {
        tell(&summary);
    }
    written
}

fn is_stopped(outcome: Outcome) -> bool {
    outcome.gap().and_then(Gap::cause) == Some(Cause::Stopped)
}

fn is_left_undone(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::NotDone(_))
        && !outcome.has_nothing_to_do()
        && outcome != Outcome::DRY_RUN
}

fn summary<V: WriteView>(view: &V, gaps: &Gaps, was_stopped: bool) -> String {
    let mut summary = view.summary();
    let not_done = view.outcomes().filter(|it| is_left_undone(it.1));
    let unknown = view.outcomes().filter(|it| matches!(it.1, Outcome::Unknown(_)));
    for (title, ports) in [("Not done", not_done.count()), ("Unknown", unknown.count())] {
        if ports > 0 {
            summary += &format!(" {title}: {}.", count(ports, "port"));
        }
    }
    if gaps.failed().any(|it| matches!(it.topic, Topic::Neighbour | Topic::PortInfo)) {
        summary += "\nIncomplete: part of the fabric did not answer, so there may be more ports.";
    }
    if was_stopped {
        summary += "\nKeep this run's output before you run it again: it has the only copy of the old values.";
    }
    summary
}

/// Each outcome that needs a look, with every port that has it.
fn groups(
    view: &impl WriteView,
    labels: &Labels<'_>,
    with_done: bool,
) -> impl Iterator<Item = (Outcome, String, String)> {
    let mut groups: BTreeMap<String, (Outcome, Vec<PortId>)> = BTreeMap::new();
    for (at, outcome, text) in view.outcomes() {
        let is_listed = match outcome {
            Outcome::Done => with_done,
            Outcome::NotDone(_) => is_left_undone(outcome),
            Outcome::Unknown(_) => true,
        };
        if is_listed {
            groups.entry(text).or_insert((outcome, Vec::new())).1.push(at);
        }
    }
    groups.into_iter().map(|(mut text, (outcome, places))| {
        text[..1].make_ascii_uppercase();
        // All that were sent a Set are listed, which says enough about the thousands that were not.
        let places = match is_left_undone(outcome) && is_stopped(outcome) {
            true => format!("  every other port: {}", grouped(places.len())),
            false => list(labels, places),
        };
        (outcome, text, places)
    })
}

/// As many nodes to a line as fit, each with its ports.
fn list(labels: &Labels<'_>, mut places: Vec<PortId>) -> String {
    const WIDTH: usize = 78;
    places.sort_unstable();
    let of_node = |places: &[PortId]| {
        let ports: Vec<_> = places.iter().map(|at| at.port).collect();
        labels.ports(places[0].guid, &ports)
    };
    let mut nodes: Vec<String> = places.chunk_by(|a, b| a.guid == b.guid).map(of_node).collect();
    nodes.sort_by(|a, b| natord::compare(a, b));
    let mut lines: Vec<String> = Vec::new();
    for node in nodes {
        match lines.last_mut().filter(|line| line.len() + node.len() < WIDTH) {
            Some(line) => *line += &format!("; {node}"),
            None => lines.push(format!("  {node}")),
        }
    }
    lines.join("\n")
}
