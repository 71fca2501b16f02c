//! Error counters: their totals, their growth, and those that can grow no more.

use std::collections::{BTreeMap, BTreeSet};

use madcap_core::policy::Skip;
use madcap_core::wire::Counter;

use super::{Area, Code, Judge};
use crate::snapshot::{Change, Counters, Gap, PortId, Samples};
use crate::text::{count, few, grouped};

struct Symptom {
    code: Code,
    at: PortId,
    counter: Counter,
    text: String,
}

impl Judge<'_> {
    pub(super) fn counters(&mut self, earlier: Option<&Samples>) {
        if earlier.is_none() {
            self.cannot_judge(Area::Growth, "there is one sample; give --interval or --since");
        }
        // By the first end of each link, since errors at its two ends have one cause.
        let mut by_link: BTreeMap<PortId, Vec<Symptom>> = BTreeMap::new();
        let (mut stopped_ports, mut stopped_counters) = (Vec::new(), BTreeSet::new());
        for (node, port) in self.snapshot.ports() {
            let at = node.id(port.number);
            let sample = match port.sample() {
                Ok(sample) => sample,
                Err(gap) if gap == Skip::BasePort0.into() => continue,
                Err(gap) => {
                    self.lacks(Area::Counters, "port", gap);
                    continue;
                }
            };
            sample.gap().into_iter().for_each(|gap| self.lacks(Area::Counters, "port", gap));
            let before = earlier.and_then(|all| all.get(&at));
            if earlier.is_some() && before.is_none() {
                self.cannot_judge_some(Area::Growth, 1, "port", "the earlier sample lacks it");
            }
            for symptom in self.errors(at, sample, before) {
                by_link.entry(port.peer.map_or(at, |peer| peer.min(at))).or_default().push(symptom);
            }
            let stopped: Vec<Counter> =
                sample.saturated().iter().filter(|it| !it.is_error()).collect();
            stopped_ports.extend((!stopped.is_empty()).then(|| self.labels.ends(at)));
            stopped_counters.extend(stopped);
        }
        self.raise_by_cause(by_link.into_values());
        if !stopped_ports.is_empty() {
            let evidence = format!(
                "{} on {}",
                few(&Vec::from_iter(stopped_counters)),
                count(stopped_ports.len(), "port")
            );
            self.raise(Code::CounterSaturated, stopped_ports, evidence);
        }
    }

    fn errors(&mut self, at: PortId, sample: &Counters, before: Option<&Counters>) -> Vec<Symptom> {
        let mut found = Vec::new();
        for counter in sample.read().iter().filter(|counter| counter.is_error()) {
            let Ok(value) = sample.get(counter) else { continue };
            let limits = self.policy.limits(counter, self.snapshot.technology());
            let change = before.map(|before| sample.change_since(before, counter));
            match change {
                Some(Ok(Change::Reset)) => self.cannot_judge_some(
                    Area::Growth,
                    1,
                    "counter",
                    "it was reset between the samples",
                ),
                Some(Err(gap)) if gap != Gap::from(Skip::NotAdvertised) => {
                    self.lacks(Area::Growth, "counter", gap)
                }
                _ => {}
            }
            let total = || format!("{counter} {}", grouped(value));
            let least_growth =
                before.and_then(|before| value.checked_sub(before.get(counter).ok()?));
            let verdict = match change {
                Some(Ok(Change::Saturated)) if let Some(by @ 1..) = least_growth => Some((
                    Code::ErrorsRising,
                    format!("{} (saturated; up by at least {})", total(), grouped(by)),
                )),
                _ if sample.saturated().contains(counter) => {
                    Some((Code::CounterSaturated, format!("{} (saturated)", total())))
                }
                Some(Ok(Change::Grew { by, .. })) if by > limits.growth => {
                    Some((Code::ErrorsRising, format!("{} (up by {})", total(), grouped(by))))
                }
                _ => (value > limits.total).then(|| {
                    (
                        Code::ErrorsAboveThreshold,
                        format!("{} (limit {})", total(), grouped(limits.total)),
                    )
                }),
            };
            found.extend(verdict.map(|(code, text)| Symptom { code, at, counter, text }));
        }
        found
    }

    /// Links with the same counters wrong may have one cause, as when a switch restarts.
    fn raise_by_cause(&mut self, links: impl Iterator<Item = Vec<Symptom>>) {
        let mut alike: BTreeMap<_, BTreeMap<[PortId; 2], String>> = BTreeMap::new();
        for symptoms in links {
            let Some((code, at, evidence)) = gravest(&symptoms) else { continue };
            let peer = self.snapshot.port(at).and_then(|port| port.peer.ok()).unwrap_or(at);
            let counters = BTreeSet::from_iter(symptoms.iter().map(|it| it.counter));
            alike.entry((code, counters)).or_default().insert([at, peer], evidence);
        }
        let all = self.snapshot.links().count();
        for ((code, _), evidence) in alike {
            for (cause, links) in self.by_cause(evidence.keys().copied().collect(), all) {
                let sites = links.iter().map(|link| self.labels.ends(link[0])).collect();
                let alike = if cause.is_empty() { "" } else { "; alike" };
                self.raise(
                    code,
                    sites,
                    format!("{}{alike}{}", evidence[&links[0]], cause.trim_start_matches(',')),
                );
            }
        }
    }
}

/// The gravest of a link's symptoms, with all of them as evidence.
fn gravest(symptoms: &[Symptom]) -> Option<(Code, PortId, String)> {
    let by_gravity = [Code::ErrorsRising, Code::CounterSaturated, Code::ErrorsAboveThreshold];
    let first = by_gravity.iter().find_map(|&code| symptoms.iter().find(|it| it.code == code))?;
    let of_end = |is_first: bool| {
        let texts =
            symptoms.iter().filter(|it| (it.at == first.at) == is_first).map(|it| &*it.text);
        texts.collect::<Vec<_>>().join(", ")
    };
    let evidence = match (of_end(true), of_end(false)) {
        (near, far) if far.is_empty() => near,
        (near, far) => format!("{near}; at the other end, {far}"),
    };
    Some((first.code, first.at, evidence))
}
