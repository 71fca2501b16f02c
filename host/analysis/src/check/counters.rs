//! Error counters: their totals, their growth, and those that can grow no more.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use madcap_core::policy::Skip;
use madcap_core::wire::Counter;
use madcap_model::{CounterChange, Counters, Gap, PortId, Samples};

use super::facts::CounterFacts;
use super::{Area, Code, Facts, Judge};

/// One counter that is wrong.
struct Symptom {
    code: Code,
    at: PortId,
    facts: CounterFacts,
    /// The errors that it stands for: new ones if they rise, and otherwise all.
    weight: u64,
}

/// The symptoms at both ends of a link, taken together.
struct LinkErrors {
    /// The end with the worst symptom comes first.
    ends: [PortId; 2],
    counters: Vec<CounterFacts>,
    weight: u64,
}

/// A finding shows the counts of its worst link only, so the others must be within this factor.
const ALIKE_WITHIN: u64 = 10;

impl Judge<'_> {
    pub(super) fn counters(&mut self, earlier: Option<&Samples>) {
        if earlier.is_none() {
            self.not_asked(
                Area::Growth,
                "there is one sample; give --interval or --since",
                "--interval",
            );
        }
        let restarted = earlier.map(|it| self.restarted_hosts(it)).unwrap_or_default();
        earlier.into_iter().for_each(|it| self.congestion_roots(it));
        // By the first end of each link, since errors at its two ends have one cause.
        let mut by_link: BTreeMap<PortId, Vec<Symptom>> = BTreeMap::new();
        let (mut stopped_ports, mut stopped_counters) = (Vec::new(), BTreeSet::new());
        for (node, port) in self.snapshot.ports() {
            let at = node.id(port.number);
            let sample = match port.sample() {
                _ if !self.covers(at) => continue,
                Ok(sample) => sample,
                Err(gap) if gap == Skip::BasePort0.into() => continue,
                Err(gap) => {
                    self.cannot_judge_unread(Area::Counters, "port", gap);
                    continue;
                }
            };
            sample
                .gap()
                .into_iter()
                .for_each(|gap| self.cannot_judge_unread(Area::Counters, "port", gap));
            for (counter, _) in sample.implausible() {
                let why = format!("the 64-bit {counter} is implausible, just short of 2^64");
                self.cannot_judge_some(Area::Counters, 1, "port", why);
            }
            let before = earlier.and_then(|all| all.get(&at));
            if earlier.is_some() && before.is_none() {
                self.cannot_judge_some(Area::Growth, 1, "port", "the earlier sample lacks it");
            }
            for symptom in self.errors(at, sample, before.filter(|_| !restarted.contains(&at))) {
                by_link.entry(port.peer.map_or(at, |peer| peer.min(at))).or_default().push(symptom);
            }
            let stopped: Vec<Counter> =
                sample.saturated().iter().filter(|it| !it.is_error()).collect();
            stopped_ports.extend((!stopped.is_empty()).then(|| self.labels.ends(at)));
            stopped_counters.extend(stopped);
        }
        self.flapping_links(|at| by_link.contains_key(&at));
        self.raise_by_cause(by_link.into_values());
        if !stopped_ports.is_empty() {
            let facts = Facts::TrafficSaturated {
                counters: Vec::from_iter(stopped_counters),
                ports: stopped_ports.len(),
            };
            self.raise(Code::CounterSaturated, stopped_ports, facts);
        }
    }

    fn errors(&mut self, at: PortId, sample: &Counters, before: Option<&Counters>) -> Vec<Symptom> {
        let mut found = Vec::new();
        for counter in sample.read().iter().filter(|counter| counter.is_error()) {
            let Ok(value) = sample.get(counter) else { continue };
            let limits = self.policy.limits(counter, self.snapshot.technology());
            let change = before.map(|before| sample.change_since(before, counter));
            match change {
                Some(Ok(CounterChange::Reset)) => self.cannot_judge_some(
                    Area::Growth,
                    1,
                    "counter",
                    "it was reset between the samples",
                ),
                Some(Err(gap)) if gap != Gap::from(Skip::NotAdvertised) => {
                    self.cannot_judge_unread(Area::Growth, "counter", gap)
                }
                _ => {}
            }
            // SMPs of this run that a full queue may have dropped are no fault of the fabric's.
            let own = if counter == Counter::Vl15Dropped { sample.own_vl15_drops } else { 0 };
            let new_own = own.saturating_sub(before.map_or(0, |it| it.own_vl15_drops));
            let least_growth =
                before.and_then(|before| value.checked_sub(before.get(counter).ok()?));
            let saturated = sample.saturated().contains(counter);
            let (code, growth, limit) = match change {
                Some(Ok(CounterChange::Saturated)) if least_growth > Some(0) => {
                    (Code::ErrorsRising, least_growth, None)
                }
                _ if saturated => (Code::CounterSaturated, None, None),
                Some(Ok(CounterChange::Grew { by, .. }))
                    if by.saturating_sub(new_own) > limits.growth =>
                {
                    (Code::ErrorsRising, Some(by), None)
                }
                _ if value.saturating_sub(own) > limits.total => {
                    (Code::ErrorsAboveThreshold, None, Some(limits.total))
                }
                _ => continue,
            };
            let facts = CounterFacts {
                end: 0,
                counter,
                value,
                limit,
                growth,
                saturated,
                own_vl15_drops: own,
            };
            found.push(Symptom { code, at, facts, weight: growth.unwrap_or(value) });
        }
        found
    }

    /// Links with the same counters wrong may have one cause, as when a switch restarts.
    fn raise_by_cause(&mut self, links: impl Iterator<Item = Vec<Symptom>>) {
        let mut alike: BTreeMap<_, Vec<LinkErrors>> = BTreeMap::new();
        for symptoms in links {
            let counters = BTreeSet::from_iter(symptoms.iter().map(|it| it.facts.counter));
            if let Some((code, link)) = self.gravest(symptoms) {
                alike.entry((code, counters)).or_default().push(link);
            }
        }
        let all = self.snapshot.links().count();
        for ((code, _), mut links) in alike {
            links.sort_by_key(|link| (Reverse(link.weight), link.ends));
            let mut rest = &links[..];
            while let Some(worst) = rest.first() {
                let is_near =
                    |link: &LinkErrors| link.weight.saturating_mul(ALIKE_WITHIN) >= worst.weight;
                let near;
                (near, rest) = rest.split_at(rest.partition_point(is_near));
                self.raise_alike(code, near, all);
            }
        }
    }

    /// `links` are in order, from the worst.
    fn raise_alike(&mut self, code: Code, links: &[LinkErrors], all: usize) {
        let by_ends = BTreeMap::from_iter(links.iter().map(|link| (link.ends, link)));
        for (alike, group) in self.by_cause(links.iter().map(|link| link.ends).collect(), all) {
            let worst = by_ends[&group[0]];
            let places = group.iter().map(|ends| self.labels.ends(ends[0])).collect();
            let finding =
                self.raise(code, places, Facts::Errors { counters: worst.counters.clone() });
            (finding.weight, finding.alike) = (worst.weight, alike);
        }
    }

    /// The gravest of a link's symptoms, with all of them as evidence.
    fn gravest(&self, mut symptoms: Vec<Symptom>) -> Option<(Code, LinkErrors)> {
        let by_gravity = [Code::ErrorsRising, Code::CounterSaturated, Code::ErrorsAboveThreshold];
        symptoms.sort_by_key(|it| {
            (by_gravity.iter().position(|&code| code == it.code), Reverse(it.weight))
        });
        let Symptom { code, at, .. } = *symptoms.first()?;
        let counters = symptoms
            .iter()
            .map(|it| CounterFacts { end: usize::from(it.at != at), ..it.facts.clone() });
        let counters = counters.collect();
        // A narrow counter saturates early, so a wide one beside it may say more. Old errors say
        // nothing of how fast new ones come.
        let telling = symptoms.iter().filter(|it| code != Code::ErrorsRising || it.code == code);
        let weight = telling.map(|it| it.weight).max()?;
        let peer = self.snapshot.port(at).and_then(|port| port.peer.ok()).unwrap_or(at);
        Some((code, LinkErrors { ends: [at, peer], counters, weight }))
    }
}
