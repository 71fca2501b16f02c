//! The rows of a link's page: a title, and a cell for each end in the order that is asked for.

use madcap_collect::Round;
use madcap_core::wire::Counter;
use madcap_model::text::{bytes, grouped};
use madcap_model::{CounterChange, Counters, PortId, Snapshot};

use super::words::brief;
use crate::render::cables;

pub type PageRows = Vec<[String; 3]>;
/// Or why there are none.
pub type CablePage = Result<PageRows, String>;

fn counter_cell(counter: Counter, now: &Counters, before: Option<&Counters>) -> String {
    let is_data = matches!(counter, Counter::XmitData | Counter::RcvData);
    let unit = now.data_unit() as f64;
    let total = match now.get(counter) {
        Ok(total) if is_data => bytes(total as f64 * unit),
        Ok(total) if counter.is_error() => grouped(total),
        Ok(total) => brief(Some(total as f64)),
        Err(_) => return "-".into(),
    };
    match before.map(|before| now.change_since(before, counter)) {
        _ if now.saturated().contains(counter) => format!("{total}, saturated"),
        Some(Ok(CounterChange::Grew { by: 1.., per_second })) if is_data => {
            format!("{total}, {}/s", bytes(per_second * unit))
        }
        Some(Ok(CounterChange::Grew { by: by @ 1.., .. })) if counter.is_error() => {
            format!("{total}, +{}", grouped(by))
        }
        Some(Ok(CounterChange::Grew { by: 1.., per_second })) => {
            format!("{total}, {}/s", brief(Some(per_second)))
        }
        Some(Ok(CounterChange::Reset)) => format!("{total}, reset"),
        _ => total,
    }
}

/// Data and waiting, and each other counter that is not 0.
pub fn counter_page(round: &Round<'_>, ends: [PortId; 2]) -> PageRows {
    let samples = ends.map(|at| round.snapshot.port(at).map(|port| port.sample()));
    let row = |title: &str, [a, b]: [String; 2]| [title.into(), a, b];
    let is_shown = |&&counter: &&Counter| {
        let mut values = samples.iter().flatten().flatten().filter_map(|it| it.get(counter).ok());
        values.any(|value| {
            value > 0 || matches!(counter, Counter::XmitData | Counter::RcvData | Counter::XmitWait)
        })
    };
    let cells = |counter| {
        [0, 1].map(|end| match samples[end] {
            Some(Ok(now)) => counter_cell(counter, now, round.earlier.get(&ends[end])),
            _ => "-".into(),
        })
    };
    let gaps = samples.map(|sample| match sample {
        Some(sample) => {
            sample.map_or_else(Some, Counters::gap).map(|gap| gap.why()).unwrap_or_default()
        }
        None => "it was not reached".into(),
    });
    let unread = gaps.iter().any(|it| !it.is_empty()).then(|| row("Not read", gaps));
    unread
        .into_iter()
        .chain(Counter::ALL.iter().filter(is_shown).map(|&it| row(it.name(), cells(it))))
        .collect()
}

pub fn cable_page(snapshot: &Snapshot, ends: [PortId; 2]) -> CablePage {
    let cable =
        ends.iter().find_map(|&at| snapshot.cable_at(at)).ok_or("no cable was found there")?;
    let columns = ends.map(|end| cable.ids().position(|at| at == end));
    let rows = cables::page::rows(cable).into_iter().map(|cells| {
        let [a, b] =
            columns.map(|it| it.map(|index| cells[index + 1].content()).unwrap_or_default());
        [cells[0].content(), a, b]
    });
    Ok(rows.collect())
}
