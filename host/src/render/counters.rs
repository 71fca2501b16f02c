//! `counters`: totals, or with `--interval` how fast they grow.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use comfy_table::Cell;
use madcap_core::wire::{Counter, PortState};
use madcap_model::text::{bytes, count, grouped};
use madcap_model::{
    CounterChange, Counters, Gap, Gaps, Node, NodeRef, Port, PortId, Reading, Snapshot, Tagged,
    Topic,
};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::lanes::lanes;
use super::out::{Column, Out, Tone, cell, gap_cell, unread};
use super::{Labels, Scene, Streamed, View};

pub struct CounterReport {
    /// With `--interval`, the first of the two samples.
    pub earlier: Option<FxHashMap<PortId, Reading<Box<Counters>>>>,
    pub only_errors: bool,
}

/// One port's sample, and the one before it if there are two.
#[derive(Clone, Copy)]
struct Samples<'a> {
    now: &'a Counters,
    earlier: Option<&'a Counters>,
}

impl Samples<'_> {
    fn change(self, counter: Counter) -> Option<Reading<CounterChange>> {
        Some(self.now.change_since(self.earlier?, counter))
    }

    /// The errors to report: all that are not zero, or over an interval all that may have moved.
    fn errors(self) -> String {
        if self.earlier.is_none() {
            return error_list(self.now);
        }
        let errors = self.now.read().iter().filter(|counter| counter.is_error());
        let moved = errors.filter_map(|counter| match self.change(counter)? {
            Ok(CounterChange::Grew { by: 0, .. }) => None,
            Ok(CounterChange::Grew { by, .. }) => {
                Some(format!("{counter} +{}{}", grouped(by), own_drops(self.now, counter)))
            }
            Ok(CounterChange::Saturated) => Some(format!("{counter} saturated")),
            Ok(CounterChange::Reset) => Some(format!("{counter} reset")),
            Err(_) => Some(format!("{counter} unknown")),
        });
        moved.chain(implausible(self.now)).collect::<Vec<_>>().join(", ")
    }

    /// Higher for a port that needs a look sooner. A saturated counter may hide any number.
    fn badness(self) -> (u64, bool) {
        let amount = |(counter, total): (Counter, u64)| match self.change(counter) {
            _ if self.now.saturated().contains(counter) => total,
            Some(Ok(CounterChange::Grew { by, .. })) => by,
            Some(_) => 0,
            None => total,
        };
        let sum = self.now.errors().map(amount).fold(0, u64::saturating_add);
        (sum, !self.now.implausible().is_empty())
    }

    /// The values that a row would otherwise round or leave out.
    fn totals(self) -> String {
        let counters = self.now.read().iter().filter(|it| !it.is_error());
        let values =
            counters.filter_map(|it| Some((it, self.now.get(it).ok().filter(|&it| it > 0)?)));
        values
            .map(|(counter, value)| format!("{counter} {}", grouped(value)))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn gap(self) -> Option<Gap> {
        self.now.gap().or(self.earlier.and_then(Counters::gap))
    }

    /// Ticks of waiting and units of data, each a second.
    fn congestion(self) -> [u64; 2] {
        [Counter::XmitWait, Counter::XmitData].map(|counter| match self.change(counter) {
            Some(Ok(CounterChange::Grew { per_second, .. })) => per_second as u64,
            _ => 0,
        })
    }

    fn waiting(self) -> Cell {
        match self.change(Counter::XmitWait) {
            Some(Ok(CounterChange::Grew { .. })) => cell(grouped(self.congestion()[0])),
            Some(Ok(CounterChange::Saturated)) => Tone::Warning.cell("saturated"),
            Some(Ok(CounterChange::Reset)) => Tone::Warning.cell("reset"),
            Some(Err(gap)) => unread(gap),
            None => cell(""),
        }
    }

    fn data(self, counter: Counter) -> Cell {
        let in_bytes = |units: f64| bytes(units * self.now.data_unit() as f64);
        match (self.change(counter), self.now.get(counter)) {
            (Some(Err(gap)), _) | (_, Err(gap)) => unread(gap),
            _ if self.now.saturated().contains(counter) => Tone::Warning.cell("saturated"),
            (Some(Ok(CounterChange::Grew { per_second, .. })), _) => {
                cell(format!("{}/s", in_bytes(per_second)))
            }
            (Some(Ok(_)), _) => Tone::Warning.cell("reset"),
            (None, Ok(units)) => cell(in_bytes(units as f64)),
        }
    }
}

pub fn error_list(sample: &Counters) -> String {
    let errors =
        sample.errors().map(|(counter, value)| match sample.saturated().contains(counter) {
            true => format!("{counter} saturated at {}", grouped(value)),
            false => format!("{counter} {}{}", grouped(value), own_drops(sample, counter)),
        });
    errors.chain(implausible(sample)).collect::<Vec<_>>().join(", ")
}

fn implausible(sample: &Counters) -> impl Iterator<Item = String> {
    sample.implausible().iter().map(|&(counter, value)| format!("{counter} {}", implausibly(value)))
}

fn implausibly(value: u64) -> String {
    format!("implausible at 2^64 - {}", grouped(value.wrapping_neg()))
}

fn own_drops(sample: &Counters, counter: Counter) -> String {
    match sample.own_vl15_drops {
        0 => String::new(),
        _ if counter != Counter::Vl15Dropped => String::new(),
        own if sample.get(counter) == Ok(own) => " (may have been caused by this run)".into(),
        own => format!(" ({} may have been caused by this run)", grouped(own)),
    }
}

/// A port's errors in a few words, or why they are not known.
pub fn error_remark(port: &Port) -> String {
    let [.., remark] = row(port.sample().map(|now| Samples { now, earlier: None }));
    remark.content()
}

fn data_bytes(sample: &Counters, counter: Counter) -> Option<u128> {
    let is_data = matches!(counter, Counter::XmitData | Counter::RcvData);
    let units =
        sample.get(counter).ok().filter(|_| is_data && !sample.saturated().contains(counter))?;
    Some(u128::from(units) * u128::from(sample.data_unit()))
}

impl CounterReport {
    /// Adds the failures that the snapshot does not hold: those of the first sample.
    pub fn add_gaps(&self, snapshot: &Snapshot, gaps: &mut Gaps) {
        let failure = |sample: &Reading<Box<Counters>>| {
            sample.as_ref().map_or_else(|gap| gap.failure(), |it| it.failure())
        };
        for (node, port) in snapshot.ports() {
            let id = node.id(port.number);
            let first = self.earlier.as_ref().and_then(|earlier| failure(earlier.get(&id)?));
            if let (Some(first), None) = (first, failure(&port.counters)) {
                gaps.add(id.guid, Some(id.port), Topic::Counters, first.into());
            }
        }
    }

    fn samples<'a>(&'a self, node: &Node, port: &'a Port) -> Reading<Samples<'a>> {
        let now = port.counters.as_deref().map_err(|&gap| gap)?;
        let earlier = self.earlier.as_ref().and_then(|earlier| earlier.get(&node.id(port.number)));
        Ok(Samples {
            now,
            earlier: earlier.map(|it| it.as_deref().map_err(|&gap| gap)).transpose()?,
        })
    }

    /// With `--errors`, a port that could not be read stays in, since it may have some.
    fn is_listed(&self, samples: Reading<Samples<'_>>) -> bool {
        !self.only_errors
            || samples.map_or_else(
                |gap| gap.failure().is_some(),
                |it| !it.errors().is_empty() || it.gap().is_some(),
            )
    }

    /// `with_totals` leaves out no value that was read.
    pub(super) fn write(
        &self,
        out: &mut Out,
        scene: &Scene<'_>,
        labels: &Labels<'_>,
        with_totals: bool,
    ) -> io::Result<()> {
        let mut ports = scene.ports();
        match (ports.next(), ports.next()) {
            (Some((node, port)), None) if !self.only_errors => {
                out.line(Tone::Heading, format!("{} port {}", labels.title(node), port.number))?;
                match self.samples(node, port) {
                    Ok(samples) => in_full(out, samples),
                    Err(gap) => out.line(Tone::of(gap), gap),
                }
            }
            _ => self.table(out, scene, labels, with_totals),
        }?;
        lanes(out, scene, labels)
    }

    fn table(
        &self,
        out: &mut Out,
        scene: &Scene<'_>,
        labels: &Labels<'_>,
        with_totals: bool,
    ) -> io::Result<()> {
        if scene.ports().all(|it| it.1.sample().is_err_and(|gap| gap == Gap::NOT_IN_FILE)) {
            return out.line(Tone::Skipped, "The file has no counters.");
        }
        let mut listed = Vec::new();
        let mut unused = 0;
        for node in labels.in_order(scene.selection) {
            for port in scene.selection.ports(node) {
                let samples = self.samples(node, port);
                let is_blank = |it: Samples<'_>| {
                    it.gap().is_none()
                        && it.now.seen().iter().all(|counter| it.now.as_read(counter) == Ok(0))
                };
                if port.state() == Some(PortState::DOWN) && samples.is_ok_and(is_blank) {
                    unused += usize::from(!self.only_errors);
                } else if self.is_listed(samples) {
                    listed.push((node, port, samples));
                }
            }
        }
        if self.only_errors {
            listed.sort_by_cached_key(|it| Reverse(it.2.ok().map(Samples::badness)));
        } else if self.earlier.is_some() {
            listed.sort_by_cached_key(|it| Reverse(it.2.map_or([0; 2], Samples::congestion)));
        }
        // One cause for all the ports of a switch takes one row.
        let alike =
            listed.chunk_by(|a, b| a.0.guid == b.0.guid && a.2.is_err() && a.2.err() == b.2.err());
        let rows = alike.map(|alike| {
            let ((node, _, samples), ports) =
                (alike[0], Vec::from_iter(alike.iter().map(|it| it.1.number)));
            let totals =
                with_totals.then(|| cell(samples.map(Samples::totals).unwrap_or_default()));
            let place =
                [cell(labels.node(node.guid)), cell(labels.port_numbers(node.guid, &ports))];
            let [sent, received, remark] = row(samples);
            let waiting =
                self.earlier.as_ref().map(|_| samples.map_or_else(unread, Samples::waiting));
            place
                .into_iter()
                .chain([sent, received])
                .chain(waiting)
                .chain([remark])
                .chain(totals)
                .collect()
        });
        let rows: Vec<Vec<Cell>> = rows.collect();
        if rows.is_empty() && self.only_errors {
            return out.line(
                Tone::Plain,
                match scene.ports().any(|it| it.1.counters.is_ok()) {
                    true => "No port that was read shows errors.",
                    false => "No port could be read.",
                },
            );
        }
        let errors = if self.earlier.is_some() { "New errors" } else { "Errors" };
        let columns = [
            Some(Column::Text("Node")),
            Some(Column::Number("Port")),
            Some(Column::Number("Sent")),
            Some(Column::Number("Received")),
            self.earlier.as_ref().map(|_| Column::Number("Wait ticks/s")),
            Some(Column::Text(errors)),
            with_totals.then_some(Column::Text("Exact totals")),
        ];
        out.table(&Vec::from_iter(columns.into_iter().flatten()), rows)?;
        if unused > 0 {
            out.line(
                Tone::Skipped,
                format!("Not listed: {} down, with every counter at 0.", count(unused, "port")),
            )?;
        }
        Ok(())
    }
}

fn row(samples: Reading<Samples<'_>>) -> [Cell; 3] {
    let samples = match samples {
        Ok(samples) => samples,
        Err(gap) => return [unread(gap), unread(gap), gap_cell(gap)],
    };
    let remark = match (samples.errors(), samples.gap()) {
        (errors, Some(gap)) if errors.is_empty() => gap_cell(gap),
        (errors, Some(gap)) => Tone::of(gap).cell(format!("{errors}; {gap}")),
        (errors, None) if errors.is_empty() => cell("none"),
        (errors, None) => Tone::Warning.cell(errors),
    };
    [samples.data(Counter::XmitData), samples.data(Counter::RcvData), remark]
}

/// Every counter of one port.
fn in_full(out: &mut Out, samples: Samples<'_>) -> io::Result<()> {
    let rows = samples.now.of_its_fabric().iter().map(|counter| {
        let wide = samples.now.implausible().iter().find(|it| it.0 == counter);
        let own_drops = own_drops(samples.now, counter);
        let remark = match (samples.now.get(counter), samples.change(counter)) {
            _ if let Some(&(_, value)) = wide => {
                Tone::Warning.cell(format!("the 64-bit counter is {}", implausibly(value)))
            }
            (Err(gap), _) | (_, Some(Err(gap))) => gap_cell(gap),
            _ if samples.now.saturated().contains(counter) => Tone::Warning.cell("saturated"),
            (_, Some(Ok(CounterChange::Grew { by, per_second }))) => {
                match data_bytes(samples.now, counter) {
                    Some(_) => cell(format!(
                        "+{}, {}/s",
                        grouped(by),
                        bytes(per_second * samples.now.data_unit() as f64)
                    )),
                    None => cell(format!("+{}, {per_second:.1}/s{own_drops}", grouped(by))),
                }
            }
            (_, Some(Ok(_))) => Tone::Warning.cell("reset"),
            (_, None) => cell(
                data_bytes(samples.now, counter)
                    .map_or(own_drops.trim_start().into(), |it| format!("{} bytes", grouped(it))),
            ),
        };
        vec![
            cell(counter),
            samples.now.get(counter).map_or_else(unread, |value| cell(grouped(value))),
            remark,
        ]
    });
    let quality = samples
        .now
        .link_quality()
        .map(|it| vec![cell("LinkQualityIndicator"), cell(it.0), cell(it)]);
    out.table(&[Column::Short(""), Column::Number(""), Column::Text("")], rows.chain(quality))
}

impl View for CounterReport {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        self.write(out, scene, labels, false)
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        BTreeMap::from([("ports", self.entries(scene, drop))])
    }
}

impl CounterReport {
    /// The JSON of each port, with the keys that `more` gives for it.
    pub(super) fn entries<'a, More: Serialize>(
        &'a self,
        scene: &'a Scene<'a>,
        more: impl Fn(PortId) -> More + Copy,
    ) -> impl Serialize {
        #[derive(Serialize)]
        struct Entry<'a, More> {
            #[serde(flatten)]
            node: NodeRef<'a>,
            port: u8,
            counters: Tagged<&'a Counters>,
            xmit_bytes: Option<u128>,
            rcv_bytes: Option<u128>,
            #[serde(skip_serializing_if = "Option::is_none")]
            changes: Option<Tagged<BTreeMap<&'static str, CounterChange>>>,
            #[serde(flatten)]
            more: More,
        }
        let entry = move |(node, port): (&'a Node, &'a Port)| {
            let changes = |samples: Samples<'_>| {
                let changes = Counter::ALL
                    .iter()
                    .filter_map(|&it| Some((it.name(), samples.change(it)?.ok()?)));
                changes.collect()
            };
            let in_bytes = |counter| data_bytes(port.counters.as_deref().ok()?, counter);
            Entry {
                node: node.node_ref(),
                port: port.number.0,
                counters: port.sample().into(),
                xmit_bytes: in_bytes(Counter::XmitData),
                rcv_bytes: in_bytes(Counter::RcvData),
                changes: self
                    .earlier
                    .as_ref()
                    .map(|_| self.samples(node, port).map(changes).into()),
                more: more(node.id(port.number)),
            }
        };
        Streamed(move || {
            scene
                .ports()
                .filter(move |(node, port)| self.is_listed(self.samples(node, port)))
                .map(entry)
        })
    }
}
