//! `cc set`: each value that changed, before and after.

use std::io;

use serde::Serialize;

use super::fields::{self, Fields, Value};
use super::{NAMED, agent_label, grouped_by};
use crate::render::out::{Column, Out, Tone, cell};
use crate::render::{Labels, Scene, View};
use crate::snapshot::stored::Tagged;
use crate::snapshot::{Gaps, Mention, PortId, Reading, Rewritten, Topic};
use crate::text::{count, some_of};

pub struct CongestionChanges {
    pub outcomes: Vec<(PortId, Reading<Rewritten>)>,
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

impl CongestionChanges {
    pub fn add_gaps(&self, gaps: &mut Gaps) {
        for (at, outcome) in &self.outcomes {
            if let Err(gap) = outcome {
                gaps.add(at.guid, Some(at.port), Topic::PortCongestion, *gap);
            }
        }
    }

    pub fn written(&self) -> impl Iterator<Item = (PortId, &Rewritten)> {
        self.outcomes.iter().filter_map(|(at, outcome)| Some((*at, outcome.as_ref().ok()?)))
    }
}

impl View for CongestionChanges {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let lines = self.written().flat_map(|(at, rewritten)| {
            let label = match rewritten {
                Rewritten::Port(_) => labels.port(at.guid, at.port),
                _ => agent_label(labels, scene.snapshot.node(at.guid), at.port),
            };
            differences(rewritten).into_iter().map(move |difference| (difference, label.clone()))
        });
        let lines = grouped_by(lines);
        if !lines.is_empty() {
            let rows = lines.into_iter().map(|(it, names)| {
                let field =
                    it.sl.map_or(it.title.into(), |level| format!("{} of SL {level}", it.title));
                vec![
                    cell(some_of(names.into_iter(), NAMED)),
                    cell(field),
                    cell(it.before),
                    cell(it.after),
                ]
            });
            let after = if self.is_dry_run { "Would be" } else { "Read back" };
            out.table(&["Where", "Field", "Was", after].map(Column::Text), rows)?;
        }
        let settings = count(self.written().count(), "setting");
        let same = self.written().filter(|it| differences(it.1).is_empty()).count();
        let already =
            if same > 0 { format!("; {same} had these values already") } else { String::new() };
        out.line(
            Tone::Plain,
            match self.is_dry_run {
                true => format!("Dry run: would write {settings}{already}. Nothing was changed."),
                false => format!("Wrote and read back {settings}{already}."),
            },
        )
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<'a> {
            dry_run: bool,
            writes: Vec<Write<'a>>,
        }
        #[derive(Serialize)]
        struct Write<'a> {
            #[serde(flatten)]
            node: Mention<'a>,
            port: u8,
            changes: Tagged<Vec<Difference>>,
        }
        let write = |(at, outcome): &(PortId, Reading<Rewritten>)| Write {
            node: scene.snapshot.node(at.guid).mention(),
            port: at.port.0,
            changes: outcome.as_ref().map(differences).map_err(|&gap| gap).into(),
        };
        Form { dry_run: self.is_dry_run, writes: self.outcomes.iter().map(write).collect() }
    }
}
