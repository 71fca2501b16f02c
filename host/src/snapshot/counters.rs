//! One sample of one port's counters.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use madcap_core::policy::Skip;
use madcap_core::wire::omni_path::{FLIT_BYTES, LinkQuality, PortStatus};
use madcap_core::wire::{Counter, CounterFields, CounterSet};
use serde::{Deserialize, Serialize};

use super::stored::{self, Stored};
use super::{Failure, Gap, PortId, Reading, Reason, Snapshot};
use rustc_hash::FxHashMap;

#[derive(Clone, Default)]
pub struct Counters {
    values: [u64; Counter::ALL.len()],
    read: CounterSet,
    saturated: CounterSet,
    /// The counters of an attribute that the agent refused, though every agent should have it.
    pub refused: CounterSet,
    /// The counters of an attribute that failed while the other was read.
    failed: Option<Partial>,
    /// When the sample was taken, on the transport's clock.
    pub taken_at: Duration,
    pub omni_path: Option<OmniPathSample>,
}

/// What only an Omni-Path port tells.
#[derive(Clone, Serialize, Deserialize)]
pub struct OmniPathSample {
    #[serde(with = "stored")]
    pub link_quality: LinkQuality,
    pub error_summary: u64,
    /// By virtual lane, if they were asked for.
    #[serde(default, rename = "vls", skip_serializing_if = "Vec::is_empty")]
    pub lanes: Vec<Lane>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Lane {
    pub vl: u8,
    #[serde(with = "stored")]
    pub counters: Counters,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Partial {
    #[serde(with = "stored")]
    counters: CounterSet,
    #[serde(flatten)]
    failure: Failure,
}

/// How a counter moved between two samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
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
            self.values[counter as usize] = value;
            self.read = self.read | CounterSet::of(&[counter]);
            if Some(value) == A::limit(counter) {
                self.saturated = self.saturated | CounterSet::of(&[counter]);
            }
        }
    }

    /// Takes over the error counters of an earlier sample, which are known not to have moved.
    pub fn keep_errors(&mut self, earlier: &Self) {
        let errors: CounterSet = earlier.read.iter().filter(|counter| counter.is_error()).collect();
        errors.iter().for_each(|it| self.values[it as usize] = earlier.values[it as usize]);
        self.read = self.read | errors;
        self.saturated = self.saturated | (earlier.saturated & errors);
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
            _ => Err(Skip::NotAdvertised.into()),
        }
    }

    /// The error counters that are not zero.
    pub fn errors(&self) -> impl Iterator<Item = (Counter, u64)> {
        let errors = self.read.iter().filter(|counter| counter.is_error());
        errors.map(|counter| (counter, self.values[counter as usize])).filter(|error| error.1 > 0)
    }

    pub fn change_since(&self, earlier: &Self, counter: Counter) -> Reading<Change> {
        let (before, now) = (earlier.get(counter)?, self.get(counter)?);
        let seconds = self.taken_at.saturating_sub(earlier.taken_at).as_secs_f64();
        Ok(match now.checked_sub(before) {
            _ if self.saturated.contains(counter) => Change::Saturated,
            None => Change::Reset,
            Some(by) => Change::Grew { by, per_second: by as f64 / seconds },
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Form {
    /// A counter that the device lacks has no key.
    values: BTreeMap<Cow<'static, str>, u64>,
    #[serde(with = "stored")]
    saturated: CounterSet,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failed: Option<Partial>,
    #[serde(with = "stored", default, skip_serializing_if = "Option::is_none")]
    refused: Option<CounterSet>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    omni_path: Option<OmniPathSample>,
}

impl Stored for Counters {
    type Form = Form;

    fn store(&self) -> Form {
        let values =
            self.read.iter().map(|counter| (counter.name().into(), self.values[counter as usize]));
        Form {
            values: values.collect(),
            saturated: self.saturated,
            failed: self.failed,
            refused: Some(self.refused).filter(|it| !it.is_empty()),
            omni_path: self.omni_path.clone(),
        }
    }

    fn restore(form: Form) -> Result<Self, String> {
        let mut counters = Self {
            saturated: form.saturated,
            failed: form.failed,
            refused: form.refused.unwrap_or_default(),
            omni_path: form.omni_path,
            ..Self::default()
        };
        for (name, value) in form.values {
            let counter =
                Counter::from_name(&name).ok_or_else(|| format!("{name:?} is not a counter"))?;
            counters.values[counter as usize] = value;
            counters.read = counters.read | CounterSet::of(&[counter]);
        }
        Ok(counters)
    }
}
