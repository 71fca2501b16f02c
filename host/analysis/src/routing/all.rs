//! Tracing the routes to all endpoints, on all the machine's cores.

use std::collections::BTreeMap;
use std::thread;

use madcap_model::Kind;

use super::{Endpoint, Endpoints, Fate, Graph, LossCause, LossDetails, Losses, Usage};

/// Fewer table entries than this are not worth a thread.
const ENTRIES_PER_THREAD: usize = 1 << 20;
/// Each takes some 50 bytes for each port of a switch.
const MOST_THREADS: usize = 16;

pub struct Traced {
    pub causes: BTreeMap<LossCause, LossDetails>,
    pub usage: Usage,
    /// How many have each fate, other than being lost: for adapters ordered pairs, and otherwise destinations.
    pub fates: BTreeMap<(Kind, Fate), u64>,
}

impl Traced {
    pub fn of(graph: &Graph<'_>, endpoints: &Endpoints) -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let entries = endpoints.usable.len() * graph.switches.len();
        Self::in_parts(graph, endpoints, cores.min(1 + entries / ENTRIES_PER_THREAD))
    }

    /// The result is the same for any number of parts.
    pub(super) fn in_parts(graph: &Graph<'_>, endpoints: &Endpoints, parts: usize) -> Self {
        let all = &endpoints.usable;
        let mut parts = all.chunks(all.len().div_ceil(parts).max(1));
        let first = parts.next().unwrap_or_default();
        thread::scope(|scope| {
            let others =
                Vec::from_iter(parts.map(|it| scope.spawn(|| Self::part(graph, endpoints, it))));
            let mut traced = Self::part(graph, endpoints, first);
            for other in others {
                traced.add(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            traced
        })
    }

    fn part(graph: &Graph<'_>, endpoints: &Endpoints, destinations: &[Endpoint]) -> Self {
        let (mut losses, mut tally) = (Losses::new(graph, &endpoints.senders), BTreeMap::new());
        for to in destinations {
            let fates = losses.trace(to);
            for fate in [Fate::Delivered, Fate::OnSomePlanes, Fate::Unknown] {
                let senders = fates.iter().zip(&endpoints.senders).filter(|it| *it.0 == fate);
                let adapters = senders.map(|it| it.1).filter(|from| from.kind == Kind::Adapter);
                *tally.entry((to.kind, fate)).or_default() += match to.kind {
                    Kind::Adapter => adapters.map(|from| from.sending_to(to)).sum(),
                    _ => u64::from(fates.contains(&fate)),
                };
            }
        }
        Self { causes: losses.causes, usage: losses.tracer.usage, fates: tally }
    }

    fn add(&mut self, later: Self) {
        self.usage.add(later.usage);
        add_counts(&mut self.fates, later.fates);
        for (cause, more) in later.causes {
            let details = self.causes.entry(cause).or_default();
            details.lids.extend(more.lids);
            add_counts(&mut details.pairs, more.pairs);
            add_counts(&mut details.ports, more.ports);
        }
    }

    pub fn count(&self, kind: Kind, fate: Fate) -> u64 {
        self.fates.get(&(kind, fate)).copied().unwrap_or(0)
    }
}

fn add_counts<Key: Ord>(counts: &mut BTreeMap<Key, u64>, more: BTreeMap<Key, u64>) {
    more.into_iter().for_each(|(key, count)| *counts.entry(key).or_default() += count);
}
