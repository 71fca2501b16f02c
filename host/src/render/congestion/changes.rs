//! `cc set`: each value that changed, before and after.

use std::io;

use madcap_core::wire::{AttributeId, Class};
use madcap_model::text::{count, some_of};
use madcap_model::{
    AttributeRef, Edited, NodeRef, Outcome, OutcomeForm, PortId, Rewritten, Tagged, Topic,
};
use serde::Serialize;

use super::fields::{self, Fields, Value};
use super::{NAMED, agent_label, grouped_by};
use crate::render::out::{Column, Out, Tone, cell};
use crate::render::{Labels, Scene, View, WriteView};

pub struct CongestionChanges<'e> {
    pub edits: &'e [Edited],
    pub is_dry_run: bool,
}

#[derive(PartialEq, Serialize)]
struct Difference {
    field: &'static str,
    #[serde(skip)]
    title: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    sl: Option<u8>,
    before: Value,
    after: Value,
}

fn compare<T>(
    [before, after]: &[T; 2],
    fields: fn(&T) -> Fields,
    sl: Option<u8>,
) -> Vec<Difference> {
    let pairs = fields(before).0.into_iter().zip(fields(after).0);
    let changed = pairs.filter(|(before, after)| before.value != after.value);
    changed
        .map(|(before, after)| Difference {
            field: before.key,
            title: before.title,
            sl,
            before: before.value,
            after: after.value,
        })
        .collect()
}

fn differences(rewritten: &Rewritten) -> Vec<Difference> {
    match rewritten {
        Rewritten::Switch(both) => compare(both, fields::switch, None),
        Rewritten::Port(both) => compare(both, fields::port, None),
        Rewritten::Adapter(both) => {
            let levels = both[0].entries().zip(both[1].entries()).zip(0..);
            let of_levels = levels
                .flat_map(|(entries, level)| compare(&entries.into(), fields::level, Some(level)));
            compare(both, fields::adapter, None).into_iter().chain(of_levels).collect()
        }
    }
}

impl CongestionChanges<'_> {
    /// The settings that were written, or would be.
    pub fn written(&self) -> impl Iterator<Item = &Rewritten> {
        let done =
            self.edits.iter().filter(|it| matches!(it.outcome, Outcome::Done | Outcome::DRY_RUN));
        done.filter_map(|it| it.values.as_ref())
    }
}

#[derive(Serialize)]
struct Entry<'a, Changes, More> {
    #[serde(flatten)]
    node: NodeRef<'a>,
    port: u8,
    changes: Changes,
    #[serde(flatten)]
    more: More,
}

impl<'a, Changes, More> Entry<'a, Changes, More> {
    fn new(scene: &Scene<'a>, at: PortId, changes: Changes, more: More) -> Self {
        Self { node: scene.snapshot.node(at.guid).node_ref(), port: at.port.0, changes, more }
    }
}

impl View for CongestionChanges<'_> {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let read = self.edits.iter().filter_map(|it| Some((it.at, it.values.as_ref()?)));
        let lines = read.flat_map(|(at, rewritten)| {
            let label = match rewritten {
                Rewritten::Port(_) => labels.port(at.guid, at.port),
                _ => agent_label(labels, scene.snapshot.node(at.guid), at.port),
            };
            differences(rewritten).into_iter().map(move |difference| (difference, label.clone()))
        });
        let lines = grouped_by(lines);
        if lines.is_empty() {
            let was_read = self.edits.iter().any(|it| it.values.is_some());
            return out.line(
                Tone::Plain,
                if was_read { "No value differs." } else { "No setting was read." },
            );
        }
        let rows = lines.iter().map(|(it, names)| {
            let field =
                it.sl.map_or(it.title.into(), |level| format!("{} of SL {level}", it.title));
            // Where old values differ, every name is needed to put them back.
            let is_alike =
                |other: &&(Difference, _)| (other.0.field, other.0.sl) == (it.field, it.sl);
            let named = if lines.iter().filter(is_alike).count() > 1 { usize::MAX } else { NAMED };
            vec![
                cell(some_of(names.iter().cloned(), named)),
                cell(field),
                cell(&it.before),
                cell(&it.after),
            ]
        });
        let after = if self.is_dry_run { "Would be" } else { "To be" };
        out.table(&["Where", "Field", "Was", after].map(Column::Text), rows)
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<'a> {
            dry_run: bool,
            writes: Vec<Entry<'a, Tagged<Vec<Difference>>, OutcomeForm>>,
        }
        let write = |Edited { at, outcome, values }: &Edited| {
            let changes = match outcome.gap().filter(|_| *outcome != Outcome::DRY_RUN) {
                Some(gap) => Err(gap),
                None => Ok(values.iter().flat_map(differences).collect()),
            };
            Entry::new(scene, *at, changes.into(), OutcomeForm::new(*outcome, outcome))
        };
        Form { dry_run: self.is_dry_run, writes: self.edits.iter().map(write).collect() }
    }
}

impl WriteView for CongestionChanges<'_> {
    const TOPIC: Topic = Topic::PortCongestion;
    const ATTRIBUTE: AttributeRef =
        AttributeRef::new(Class::CONGESTION, AttributeId::CLASS_PORT_INFO);

    fn before<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        let entry =
            |it: &Edited| Some(Entry::new(scene, it.at, differences(it.values.as_ref()?), ()));
        self.edits.iter().filter_map(entry).collect::<Vec<_>>()
    }

    fn outcomes(&self) -> impl Iterator<Item = (PortId, Outcome, String)> {
        self.edits.iter().map(|it| (it.at, it.outcome, it.outcome.to_string()))
    }

    fn summary(&self) -> String {
        let (written, same) = (
            self.written().count(),
            self.written().filter(|it| differences(it).is_empty()).count(),
        );
        let settings = count(written, "setting");
        let already =
            if same > 0 { format!("; {same} had these values already") } else { String::new() };
        if self.is_dry_run {
            format!("Dry run: would write {settings}{already}. Nothing was changed.")
        } else if written > 0 {
            format!("Wrote and read back {settings}{already}.")
        } else if self.edits.iter().any(|it| matches!(it.outcome, Outcome::Unknown(_))) {
            "A setting may have been changed; `madcap cc` shows what it is now.".into()
        } else {
            "No setting took the new values.".into()
        }
    }
}
