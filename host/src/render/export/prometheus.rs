//! Prometheus's text format. A value that was not read has no line.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use madcap_analysis::check::{Code, Report};
use madcap_core::wire::{Counter, PortState};
use madcap_model::text::safe;
use madcap_model::{Counters, Labels, NamedPlace, Node, Port, Selection};

use crate::render::Scene;

/// Each traffic counter that has a metric, with its name and help.
const TRAFFIC: [(Counter, &str, &str); 8] = [
    (Counter::XmitData, "port_transmit_bytes_total", "Data that the port sent."),
    (Counter::RcvData, "port_receive_bytes_total", "Data that the port received."),
    (Counter::XmitPackets, "port_transmit_packets_total", "Packets that the port sent."),
    (Counter::RcvPackets, "port_receive_packets_total", "Packets that the port received."),
    (
        Counter::MulticastXmitPackets,
        "port_transmit_multicast_packets_total",
        "Multicast packets that the port sent.",
    ),
    (
        Counter::MulticastRcvPackets,
        "port_receive_multicast_packets_total",
        "Multicast packets that the port received.",
    ),
    (
        Counter::XmitWait,
        "port_transmit_wait_ticks_total",
        "Ticks in which the port had data, and could not send it.",
    ),
    (
        Counter::CongestionDiscards,
        "port_congestion_discards_total",
        "Packets that an Omni-Path switch dropped for congestion.",
    ),
];

/// `text` must have been made safe, so that it has no line break.
pub(super) fn label(name: &str, text: impl ToString) -> String {
    format!("{name}=\"{}\"", text.to_string().replace('\\', "\\\\").replace('"', "\\\""))
}

/// The labels of an end. Its name is its own, so a series keeps its labels when a namesake appears.
pub(super) fn end_labels(prefix: &str, node: &Node, port: &Port) -> String {
    let name = node.name().map(safe).unwrap_or_default();
    [
        label(&format!("{prefix}node"), name),
        label(&format!("{prefix}guid"), node.guid),
        label(&format!("{prefix}port"), port.number),
    ]
    .join(",")
}

/// A counter at its maximum would show no growth, and so pass for a quiet one.
fn moving(sample: &Counters, counter: Counter) -> Option<u128> {
    let unit = if matches!(counter, Counter::XmitData | Counter::RcvData) {
        sample.data_unit()
    } else {
        1
    };
    let value = sample.get(counter).ok().filter(|_| !sample.saturated().contains(counter))?;
    Some(u128::from(value) * u128::from(unit))
}

pub(super) fn family<L: Display, V: Display>(
    out: &mut dyn Write,
    name: &str,
    help: &str,
    series: impl IntoIterator<Item = (L, V)>,
) -> io::Result<()> {
    let mut series = series.into_iter().peekable();
    if series.peek().is_some() {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        writeln!(out, "# HELP madcap_{name} {help}\n# TYPE madcap_{name} {kind}")?;
    }
    series.try_for_each(|(labels, value)| writeln!(out, "madcap_{name}{{{labels}}} {value}"))
}

fn tally(keys: impl Iterator<Item = (String, usize)>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    keys.for_each(|(key, count)| *counts.entry(key).or_default() += count);
    counts
}

/// The word for a value in JSON, under `key` if it is an object there.
pub(super) fn word(value: impl serde::Serialize, key: &str) -> String {
    let value = serde_json::to_value(value).unwrap_or_default();
    value.get(key).unwrap_or(&value).as_str().unwrap_or_default().to_owned()
}

pub fn prometheus(out: &mut dyn Write, scene: &Scene<'_>, report: &Report) -> io::Result<()> {
    let Scene { snapshot, gaps, .. } = scene;
    family(
        out,
        "nodes",
        "Nodes that answered.",
        tally(snapshot.nodes().iter().map(|node| (label("kind", node.kind.name()), 1))),
    )?;
    let skipped = gaps.skipped().map(|it| {
        (
            [label("what", word(it.topic, "")), label("reason", it.why.code())].join(","),
            it.places.len(),
        )
    });
    family(out, "skipped_values", "Values that were not asked for.", tally(skipped))?;
    let failed = gaps.failed().map(|it| {
        (
            [label("what", word(it.topic, "")), label("cause", word(it.why.cause, "cause"))]
                .join(","),
            it.places.len(),
        )
    });
    family(out, "failed_values", "Values that were asked for, and did not come.", tally(failed))?;
    family(
        out,
        "complete",
        "Whether all that was asked for came.",
        [("", u8::from(gaps.is_complete()))],
    )?;
    findings(out, report)?;
    ports(out, scene)?;
    super::equipment_metrics::write(out, snapshot)
}

fn findings(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let kind = |code: Code, severity: &str| {
        [label("code", code.name()), label("severity", severity)].join(",")
    };
    // A zero claims a pass.
    let is_judged = |code: &&Code| report.unjudged.iter().all(|it| it.area != code.area());
    let zeros = Code::ALL
        .iter()
        .filter(is_judged)
        .flat_map(|&code| code.severities().map(move |it| (kind(code, it.name()), 0)));
    let found = report.findings.iter().map(|it| (kind(it.code, it.severity.name()), 1));
    family(
        out,
        "findings",
        "Findings of the checks that could be made.",
        tally(zeros.chain(found)),
    )?;
    let end = |(prefix, end): (&str, &NamedPlace)| {
        let port = end.port.map(|port| port.to_string()).unwrap_or_default();
        format!(
            ",{},{},{}",
            label(&format!("{prefix}node"), &end.label),
            label(
                &format!("{prefix}guid"),
                end.guid.map(|guid| guid.to_string()).unwrap_or_default()
            ),
            label(&format!("{prefix}port"), port)
        )
    };
    let each = report.findings.iter().map(|it| {
        let ends: String = ["", "peer_"]
            .into_iter()
            .zip(it.places.first().into_iter().flatten())
            .map(end)
            .collect();
        (kind(it.code, it.severity.name()) + &ends, 1)
    });
    family(out, "finding", "Findings by the place to look at.", tally(each))?;
    let unjudged = report
        .unjudged
        .iter()
        .map(|it| (label("area", it.area.name()), it.extent.map_or(1, |extent| extent.0)));
    family(
        out,
        "not_judged",
        "Things that could not be judged, or 1 for a whole area.",
        tally(unjudged),
    )?;
    let pairs = report.routing.iter().flat_map(|it| {
        [("reachable", it.reachable), ("broken", it.broken), ("unknown", it.unknown)]
    });
    family(
        out,
        "route_pairs",
        "Ordered pairs of adapter ports, by what the tables do with them.",
        pairs.map(|(fate, pairs)| (label("fate", fate), pairs)),
    )
}

fn ports(out: &mut dyn Write, scene: &Scene<'_>) -> io::Result<()> {
    let snapshot = scene.snapshot;
    let mut listed: Vec<(String, &Port)> = Vec::new();
    for node in Labels::new(snapshot).in_order(Selection::FABRIC) {
        for port in &node.ports {
            let link = snapshot.link(node, port);
            let has_counted = port
                .sample()
                .is_ok_and(|it| it.read().iter().any(|counter| it.get(counter) != Ok(0)));
            // Most ports without a cable have never had one.
            if link.is_some() || has_counted || port.peer.is_err_and(|gap| gap.failure().is_some())
            {
                let peer = link.map(|link| {
                    format!(",{}", end_labels("peer_", link.ends[1].0, link.ends[1].1))
                });
                listed.push((end_labels("", node, port) + &peer.unwrap_or_default(), port));
            }
        }
    }
    let of_ports = |value: fn(&Port) -> Option<u64>| {
        listed.iter().filter_map(move |(labels, port)| Some((labels, value(port)?)))
    };
    family(
        out,
        "port_active",
        "Whether the port is Active.",
        of_ports(|port| Some((port.state()? == PortState::ACTIVE).into())),
    )?;
    let rate = |port: &Port| Some(u64::from(port.rate.ok()?.data_mbps()?) * 125_000);
    family(
        out,
        "port_rate_bytes_per_second",
        "The data rate of the port's link, after coding.",
        of_ports(rate),
    )?;
    let quality = |port: &Port| Some(port.sample().ok()?.link_quality().ok()?.0.into());
    family(
        out,
        "port_link_quality",
        "An Omni-Path port's judgement of its signal, from 0 for down to 5 for excellent.",
        of_ports(quality),
    )?;
    let samples = || listed.iter().filter_map(|(labels, port)| Some((labels, port.sample().ok()?)));
    for (counter, name, help) in TRAFFIC {
        family(
            out,
            name,
            help,
            samples().filter_map(|(labels, sample)| Some((labels, moving(sample, counter)?))),
        )?;
    }
    let named = |labels, counter: Counter| {
        std::fmt::from_fn(move |f| write!(f, "{labels},counter=\"{counter}\""))
    };
    let errors = samples().flat_map(|(labels, sample)| {
        sample
            .read()
            .iter()
            .filter(|it| it.is_error())
            .filter_map(move |counter| Some((named(labels, counter), moving(sample, counter)?)))
    });
    family(out, "port_errors_total", "Errors, by the name of their counter.", errors)?;
    let saturated = samples().flat_map(|(labels, sample)| {
        sample.saturated().iter().map(move |counter| (named(labels, counter), 1))
    });
    family(
        out,
        "port_saturated",
        "A counter that stands at its maximum, and so is left out.",
        saturated,
    )
}
