//! `counters --clear`: every value that it destroys, and what became of each port.

use std::io;

use madcap_core::wire::{AttributeId, Class};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::out::Out;
use super::write::WriteView;
use super::{CounterReport, Labels, Scene, Streamed, View};
use crate::snapshot::stored::{Stored, Tagged};
use crate::snapshot::{Cleared, Counters, Gap, Mention, Outcome, OutcomeForm, PortId, Topic};
use crate::text::count;

pub struct Clearing {
    pub report: CounterReport,
    pub is_dry_run: bool,
    /// Empty until the Sets have been sent.
    pub ports: FxHashMap<PortId, Cleared>,
}

impl Clearing {
    /// How many ports were cleared, or would be.
    pub fn done(&self) -> usize {
        self.ports
            .values()
            .filter(|it| matches!(it.outcome, Outcome::Done | Outcome::DRY_RUN))
            .count()
    }
}

impl View for Clearing {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        self.report.write(out, scene, labels, true)
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<P> {
            dry_run: bool,
            ports: P,
        }
        #[derive(Serialize)]
        struct More {
            cleared: bool,
            #[serde(flatten)]
            outcome: OutcomeForm,
        }
        let more = move |at: PortId| {
            let unread = || {
                let gap = scene.snapshot.port(at).and_then(|port| port.sample().err());
                Cleared::alike(
                    Outcome::NotDone(gap.unwrap_or(Gap::NOT_REQUESTED)),
                    Default::default(),
                )
            };
            let cleared = self.ports.get(&at).copied().unwrap_or_else(unread);
            More {
                cleared: cleared.outcome == Outcome::Done,
                outcome: OutcomeForm::new(cleared.outcome, cleared),
            }
        };
        Form { dry_run: self.is_dry_run, ports: self.report.entries(scene, more) }
    }
}

impl WriteView for Clearing {
    const TOPIC: Topic = Topic::Clearing;
    const ATTRIBUTE: (Class, AttributeId) = (Class::PERFORMANCE, AttributeId::PORT_COUNTERS);

    fn before<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Entry<'a> {
            #[serde(flatten)]
            node: Mention<'a>,
            port: u8,
            counters: Tagged<<Counters as Stored>::Form>,
        }
        Streamed(move || {
            scene.ports().filter(|it| it.1.counters.is_ok()).map(|(node, port)| Entry {
                node: node.mention(),
                port: port.number.0,
                counters: port.counters.store(),
            })
        })
    }

    fn outcomes(&self) -> impl Iterator<Item = (PortId, Outcome, String)> {
        let mut ports: Vec<_> = self.ports.iter().collect();
        ports.sort_unstable_by_key(|it| it.0);
        ports.into_iter().map(|(&at, cleared)| (at, cleared.outcome, cleared.to_string()))
    }

    fn summary(&self) -> String {
        let done = count(self.done(), "port");
        let is_certain =
            |it: &Cleared| it.cleared.is_empty() && !matches!(it.outcome, Outcome::Unknown(_));
        if self.is_dry_run {
            format!("Would clear the counters of {done}. Nothing was changed.")
        } else if self.done() > 0 {
            format!("Cleared the counters of {done}. The values above are from just before.")
        } else if self.ports.values().all(is_certain) {
            "No counter was cleared.".into()
        } else {
            "No port is known to be fully cleared. The values above are from just before.".into()
        }
    }
}
