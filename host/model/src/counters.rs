//! One sample of one port's counters.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use madcap_core::policy::Skip;
use madcap_core::policy::performance::is_plausible;
use madcap_core::wire::omni_path::{FLIT_BYTES, LinkQuality, PortStatus};
use madcap_core::wire::{Counter, CounterFields, CounterSet};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::stored::counter_set;
use super::{Failure, Gap, PortId, Reading, Reason, Snapshot, unknown};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Form", into = "Form")]
pub struct Counters {
    values: [u64; Counter::ALL.len()],
    read: CounterSet,
    saturated: CounterSet,
    /// The counters of an attribute that the agent refused, though every agent should have it.
    pub refused: CounterSet,
    /// The counters of an attribute that failed while the other was read.
    failed: Option<Partial>,
    /// The 64-bit values that cannot be true. Such a counter has its narrow value, or none.
    implausible: Vec<(Counter, u64)>,
    /// Of a counter whose two widths differ and are not 0, the lower value. It is not saved.
    outranked: Vec<(Counter, u64)>,
    /// The most of VL15Dropped that may be the SMPs of this very run.
    pub own_vl15_drops: u64,
    /// When the sample was taken, on the transport's clock.
    pub taken_at: Duration,
    pub omni_path: Option<OmniPathSample>,
}

/// What only an Omni-Path port tells.
#[derive(Clone, Serialize, Deserialize)]
pub struct OmniPathSample {
    pub link_quality: LinkQuality,
    pub error_summary: u64,
    /// By virtual lane, if they were asked for.
    #[serde(default, rename = "vls", skip_serializing_if = "Vec::is_empty")]
    pub lanes: Vec<Lane>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Lane {
    pub vl: u8,
    pub counters: Counters,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Partial {
    #[serde(with = "counter_set")]
    counters: CounterSet,
    #[serde(flatten)]
    failure: Failure,
}

/// How a counter moved between two samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CounterChange {
    Grew {
        by: u64,
        per_second: f64,
    },
    /// It stands at its maximum, so any growth is hidden.
    Saturated,
    /// It went down, so something cleared it.
    Reset,
}

/// The counters of each port at some earlier time.
pub type Samples = FxHashMap<PortId, Counters>;

impl Snapshot {
    pub fn samples(&self) -> Samples {
        self.ports()
            .filter_map(|(node, port)| Some((node.id(port.number), port.sample().ok()?.clone())))
            .collect()
    }
}

impl Counters {
    /// Takes the counters in `valid` from `attribute`.
    pub fn take<A: CounterFields>(&mut self, attribute: &A, valid: CounterSet) {
        for (counter, value) in valid.iter().filter_map(|it| Some((it, attribute.counter(it)?))) {
            self.put(counter, value, Some(value) == A::limit(counter));
        }
    }

    /// Takes those of them that have no value yet, or a lower one.
    pub fn take_larger<A: CounterFields>(&mut self, attribute: &A, valid: CounterSet) {
        for counter in valid.iter() {
            let both = attribute.counter(counter).zip(self.get(counter).ok());
            let lower = both.filter(|(a, b)| a != b).map(|(a, b)| a.min(b)).filter(|&it| it > 0);
            self.outranked.extend(lower.map(|value| (counter, value)));
        }
        let is_larger = |&counter: &Counter| attribute.counter(counter) > self.get(counter).ok();
        self.take(attribute, valid.iter().filter(is_larger).collect());
    }

    fn put(&mut self, counter: Counter, value: u64, is_saturated: bool) {
        let only = CounterSet::of(&[counter]);
        if !is_plausible(value) {
            return self.implausible.push((counter, value));
        }
        self.values[counter as usize] = value;
        self.read = self.read | only;
        if is_saturated {
            self.saturated = self.saturated | only;
        }
    }

    pub fn implausible(&self) -> &[(Counter, u64)] {
        &self.implausible
    }

    fn is_implausible(&self, counter: Counter) -> bool {
        self.implausible.iter().any(|it| it.0 == counter)
    }

    /// The counters that the device gave a value for, plausible or not.
    pub fn seen(&self) -> CounterSet {
        self.read | self.implausible.iter().map(|it| it.0).collect()
    }

    /// The counters that the device lacks, or refused to show.
    pub fn unsupported(&self) -> CounterSet {
        let failed = self.failed.map(|it| it.counters).unwrap_or_default();
        self.of_its_fabric().without(self.seen() | failed)
    }

    /// The highest value that the device gave for a counter, plausible or not.
    pub fn as_read(&self, counter: Counter) -> Reading<u64> {
        let implausible = self.implausible.iter().find(|it| it.0 == counter);
        implausible.map_or_else(|| self.get(counter), |it| Ok(it.1))
    }

    /// The lowest value other than 0 that the device gave for a counter, if it gave one.
    pub fn lowest(&self, counter: Counter) -> u64 {
        let others = self.outranked.iter().chain(&self.implausible).filter(|it| it.0 == counter);
        let values = others.map(|it| it.1).chain(self.get(counter));
        values.filter(|&value| value > 0).min().unwrap_or(0)
    }

    /// Takes over the error counters of an earlier sample, which are known not to have moved.
    pub fn keep_errors(&mut self, earlier: &Self) {
        let errors: CounterSet = earlier.read.iter().filter(|counter| counter.is_error()).collect();
        errors.iter().for_each(|it| self.values[it as usize] = earlier.values[it as usize]);
        self.read = self.read | errors;
        self.saturated = self.saturated | (earlier.saturated & errors);
        self.implausible.extend(earlier.implausible.iter().filter(|it| it.0.is_error()));
    }

    /// Every counter that a port of its fabric can have.
    pub fn of_its_fabric(&self) -> CounterSet {
        if self.omni_path.is_some() {
            PortStatus::COUNTERS
        } else {
            CounterSet::of(Counter::INFINIBAND)
        }
    }

    /// The bytes in one unit of its data counters.
    pub fn data_unit(&self) -> u64 {
        if self.omni_path.is_some() { FLIT_BYTES } else { Counter::DATA_UNIT }
    }

    pub fn link_quality(&self) -> Reading<LinkQuality> {
        Ok(self.omni_path.as_ref().ok_or(Skip::OnlyOnOmniPath)?.link_quality)
    }

    pub fn lanes(&self) -> &[Lane] {
        self.omni_path.as_ref().map_or(&[], |it| &it.lanes)
    }

    pub fn mark_failed(&mut self, counters: CounterSet, failure: Failure) {
        self.read = self.read.without(counters);
        self.failed = Some(Partial { counters, failure });
    }

    pub fn read(&self) -> CounterSet {
        self.read
    }

    pub fn saturated(&self) -> CounterSet {
        self.saturated
    }

    pub fn failure(&self) -> Option<Failure> {
        self.failed.map(|partial| partial.failure)
    }

    /// Why some of the counters that the agent advertises are missing.
    pub fn gap(&self) -> Option<Gap> {
        let refusal = (!self.refused.is_empty()).then_some(Gap::Skipped(Reason::Refused));
        self.failure().map(Gap::Failed).or(refusal)
    }

    pub fn get(&self, counter: Counter) -> Reading<u64> {
        match self.failed {
            _ if self.read.contains(counter) => Ok(self.values[counter as usize]),
            Some(partial) if partial.counters.contains(counter) => {
                Err(Gap::Failed(partial.failure))
            }
            _ if self.refused.contains(counter) => Err(Gap::Skipped(Reason::Refused)),
            _ if self.is_implausible(counter) => Err(Gap::Skipped(Reason::Implausible)),
            _ => Err(Skip::NotAdvertised.into()),
        }
    }

    /// The error counters that are not zero.
    pub fn errors(&self) -> impl Iterator<Item = (Counter, u64)> {
        let errors = self.read.iter().filter(|counter| counter.is_error());
        errors.map(|counter| (counter, self.values[counter as usize])).filter(|error| error.1 > 0)
    }

    pub fn change_since(&self, earlier: &Self, counter: Counter) -> Reading<CounterChange> {
        let (before, now) = (earlier.get(counter)?, self.get(counter)?);
        let seconds = self.taken_at.saturating_sub(earlier.taken_at).as_secs_f64();
        Ok(match now.checked_sub(before) {
            _ if self.saturated.contains(counter) => CounterChange::Saturated,
            _ if self.is_implausible(counter) != earlier.is_implausible(counter) => {
                return Err(Gap::Skipped(Reason::OtherWidth));
            }
            None => CounterChange::Reset,
            Some(_) if earlier.saturated.contains(counter) => {
                return Err(Gap::Skipped(Reason::OtherWidth));
            }
            Some(by) => CounterChange::Grew { by, per_second: by as f64 / seconds },
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Form {
    /// A counter that the device lacks has no key.
    values: BTreeMap<Cow<'static, str>, u64>,
    #[serde(with = "counter_set")]
    saturated: CounterSet,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failed: Option<Partial>,
    #[serde(with = "counter_set", default, skip_serializing_if = "is_empty")]
    refused: CounterSet,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    omni_path: Option<OmniPathSample>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    implausible: BTreeMap<Cow<'static, str>, u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    own_vl15_drops: Option<u64>,
}

fn is_empty(counters: &CounterSet) -> bool {
    counters.is_empty()
}

impl From<Counters> for Form {
    fn from(sample: Counters) -> Self {
        let values = sample.read.iter().map(|it| (it.name().into(), sample.values[it as usize]));
        Self {
            values: values.collect(),
            saturated: sample.saturated,
            failed: sample.failed,
            refused: sample.refused,
            omni_path: sample.omni_path,
            implausible: sample.implausible.iter().map(|it| (it.0.name().into(), it.1)).collect(),
            own_vl15_drops: Some(sample.own_vl15_drops).filter(|&drops| drops > 0),
        }
    }
}

impl From<Form> for Counters {
    fn from(form: Form) -> Self {
        let mut sample = Self {
            saturated: form.saturated,
            failed: form.failed,
            refused: form.refused,
            omni_path: form.omni_path,
            own_vl15_drops: form.own_vl15_drops.unwrap_or(0),
            ..Self::default()
        };
        for (name, value) in form.values.into_iter().chain(form.implausible) {
            if let Some(counter) = unknown::known("counter", &name, Counter::from_name(&name)) {
                sample.put(counter, value, false);
            }
        }
        sample
    }
}

#[cfg(test)]
mod tests {
    use madcap_core::wire::PortCounters;

    use super::*;

    const SYMBOLS: Counter = Counter::SymbolErrors;

    fn sample(symbol_errors: u64, seconds: u64) -> Counters {
        let (mut sample, mut attribute) = (Counters::default(), PortCounters::default());
        attribute.set_counter(SYMBOLS, symbol_errors);
        sample.take(&attribute, CounterSet::of(&[SYMBOLS]));
        Counters { taken_at: Duration::from_secs(seconds), ..sample }
    }

    #[test]
    fn a_counter_grows_is_reset_or_saturates() {
        let since_10 = |now| sample(now, 2).change_since(&sample(10, 0), SYMBOLS);
        assert_eq!(since_10(16), Ok(CounterChange::Grew { by: 6, per_second: 3.0 }));
        assert_eq!(since_10(3), Ok(CounterChange::Reset));
        assert_eq!(since_10(0xFFFF), Ok(CounterChange::Saturated));
    }

    #[test]
    fn a_counter_that_was_not_read_stays_so_when_saved() {
        let json = serde_json::to_string(&sample(0xFFFF, 0)).unwrap();
        assert_eq!(
            json,
            r#"{"values":{"SymbolErrorCounter":65535},"saturated":["SymbolErrorCounter"]}"#
        );
        let read: Counters = serde_json::from_str(&json).unwrap();
        assert_eq!((read.get(SYMBOLS), read.saturated().contains(SYMBOLS)), (Ok(0xFFFF), true));
        assert_eq!(read.get(Counter::RcvErrors), Err(Skip::NotAdvertised.into()));
    }
}
