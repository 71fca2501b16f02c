//! Which counters `ibqueryerrors` reports, and from what value.

use std::path::Path;

use madcap_core::wire::{Counter, CounterSet, Layout, PortCounters};
use madcap_model::Counters;

use crate::compat::flag::Flag;
use crate::compat::options::{Call, argument, settings};
use crate::compat::{Outcome, warn};

const THRESHOLD_FILE: &str = "/etc/infiniband-diags/error_thresholds";

/// What counts as an error.
pub struct Rules {
    /// In the file's order. `None` without a file.
    pub thresholds: Option<Vec<(Counter, u64)>>,
    pub suppressed: Vec<&'static str>,
}

pub fn errors() -> CounterSet {
    let counters = Counter::INFINIBAND.iter().copied();
    counters
        .filter(|&it| (it.is_error() && it != Counter::Qp1Dropped) || it == Counter::XmitWait)
        .collect()
}

pub fn traffic() -> CounterSet {
    Counter::INFINIBAND
        .iter()
        .copied()
        .filter(|&it| !it.is_error() && it != Counter::XmitWait)
        .collect()
}

impl Rules {
    pub fn new(call: &Call) -> Outcome<Self> {
        let path = call
            .value(Flag::ThresholdFile)
            .or(Some(THRESHOLD_FILE).filter(|path| Path::new(path).exists()));
        let lines = path.and_then(|path| settings(path.as_ref()).map_err(warn).ok());
        let known = |(name, value): (String, String)| {
            let counter = errors().iter().find(|counter| counter.name() == name).or_else(|| {
                warn(format!("{name:?} in the threshold file is not an error counter"));
                None
            })?;
            Some(argument(&value, "a threshold").map(|value| (counter, value)))
        };
        let thresholds =
            lines.map(|lines| lines.into_iter().filter_map(known).collect()).transpose()?;
        let names = call.all().filter_map(|(flag, value)| match flag {
            Flag::Suppress => Some(value),
            Flag::SuppressCommon => Some(Counter::RcvRelayErrors.name()),
            _ => None,
        });
        let field = |name| {
            PortCounters::FIELDS
                .iter()
                .map(|field| field.name())
                .find(|&it| it == name && it != "QP1Dropped")
        };
        Ok(Self {
            thresholds,
            suppressed: names.flat_map(|list| list.split(',')).filter_map(field).collect(),
        })
    }

    pub fn notable(&self, counters: &Counters) -> CounterSet {
        let threshold = |counter| {
            self.thresholds.iter().flatten().rfind(|it| it.0 == counter).map_or(0, |it| it.1)
        };
        let is_over = |&it: &Counter| {
            !self.suppressed.contains(&it.name())
                && counters.get(it).is_ok_and(|value| value > threshold(it))
        };
        errors().iter().filter(is_over).collect()
    }
}
