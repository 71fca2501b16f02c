//! `counters --clear`: every value that it destroys, and what became of each port.

use std::io;

use madcap_core::wire::{AttributeId, Class, CounterSet};
use madcap_model::text::count;
use madcap_model::{
    AttributeRef, Cleared, Counters, Gap, NodeRef, Outcome, OutcomeForm, PortId, Tagged, Topic,
};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::out::Out;
use super::write::WriteView;
use super::{CounterReport, Labels, Scene, Streamed, View};

pub struct Clearing {
    pub report: CounterReport,
    pub is_dry_run: bool,
    /// Empty until the Sets have been sent.
    pub ports: FxHashMap<PortId, Cleared>,
    /// The selected ports whose counters were not read, and so are left alone.
    unread: FxHashMap<PortId, Gap>,
}

impl Clearing {
    pub fn new(report: CounterReport, scene: &Scene<'_>, is_dry_run: bool) -> Self {
        let unread = scene
            .ports()
            .filter_map(|(node, port)| Some((node.id(port.number), port.sample().err()?)));
        Self { report, is_dry_run, ports: FxHashMap::default(), unread: unread.collect() }
    }

    fn of(&self, at: PortId) -> Cleared {
        let gap = self.unread.get(&at).copied().unwrap_or(Gap::NOT_REQUESTED);
        self.ports
            .get(&at)
            .copied()
            .unwrap_or(Cleared::alike(Outcome::NotDone(gap), CounterSet::EMPTY))
    }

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
            let cleared = self.of(at);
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
    const ATTRIBUTE: AttributeRef =
        AttributeRef::new(Class::PERFORMANCE, AttributeId::PORT_COUNTERS);

    fn before<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Entry<'a> {
            #[serde(flatten)]
            node: NodeRef<'a>,
            port: u8,
            counters: Tagged<&'a Counters>,
        }
        Streamed(move || {
            scene.ports().filter(|it| it.1.counters.is_ok()).map(|(node, port)| Entry {
                node: node.node_ref(),
                port: port.number.0,
                counters: port.sample().into(),
            })
        })
    }

    fn outcomes(&self) -> impl Iterator<Item = (PortId, Outcome, String)> {
        let mut ports: Vec<_> = self.ports.keys().chain(self.unread.keys()).copied().collect();
        ports.sort_unstable();
        ports.into_iter().map(|at| (at, self.of(at).outcome, self.of(at).to_string()))
    }

    fn was_unread(&self, at: PortId) -> bool {
        self.unread.contains_key(&at)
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
