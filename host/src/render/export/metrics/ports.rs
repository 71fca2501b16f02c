//! The metrics of each port. They are nearly all of a scrape, so their text is never kept.

use std::io::{self, Write};

use madcap_core::wire::{Counter, CounterSet, PortState};
use madcap_model::{Counters, Node};

use super::text::{Names, family};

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

/// A port's counters in little room, since most are 0.
struct Sample {
    read: CounterSet,
    saturated: CounterSet,
    above_zero: Box<[(Counter, u64)]>,
    data_unit: u64,
    link_quality: Option<u8>,
}

impl Sample {
    fn of(counters: &Counters) -> Self {
        let values = counters.read().iter().filter_map(|it| Some((it, counters.get(it).ok()?)));
        Self {
            read: counters.read(),
            saturated: counters.saturated(),
            above_zero: values.filter(|it| it.1 > 0).collect(),
            data_unit: counters.data_unit(),
            link_quality: counters.link_quality().ok().map(|it| it.0),
        }
    }
}

/// A counter at its maximum would show no growth, and so pass for a quiet one.
fn moving(sample: &Sample, counter: Counter) -> Option<u128> {
    let is_data = matches!(counter, Counter::XmitData | Counter::RcvData);
    let value = sample.above_zero.iter().find(|it| it.0 == counter).map_or(0, |it| it.1);
    (sample.read.without(sample.saturated).contains(counter))
        .then(|| u128::from(value) * u128::from(if is_data { sample.data_unit } else { 1 }))
}

struct PortValues {
    labels: Box<str>,
    is_active: Option<bool>,
    data_mbps: Option<u32>,
    sample: Option<Sample>,
}

pub struct Ports {
    listed: Vec<PortValues>,
    is_compact: bool,
}

impl Ports {
    pub fn of(names: Names<'_>, nodes: &[&Node], is_compact: bool) -> Self {
        let ports = nodes
            .iter()
            .flat_map(|node| node.ports.iter().map(|port| (node.id(port.number), port)));
        let listed = ports.filter_map(|(at, port)| {
            let has_counted =
                |it: &Counters| it.read().iter().any(|counter| it.get(counter) != Ok(0));
            // Most ports without a cable have never had one.
            let is_listed = names.peer(at).is_some()
                || port.sample().is_ok_and(has_counted)
                || port.peer.is_err_and(|gap| gap.is_failure());
            is_listed.then(|| PortValues {
                labels: if is_compact { names.port(at) } else { names.ends(at) }.into(),
                is_active: port.state().map(|it| it == PortState::ACTIVE),
                data_mbps: port.rate.ok().and_then(|it| it.data_mbps()),
                sample: port.sample().ok().map(Sample::of),
            })
        });
        Self { listed: listed.collect(), is_compact }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let samples =
            || self.listed.iter().filter_map(|it| Some((&it.labels, it.sample.as_ref()?)));
        // What one end receives, the other has sent.
        let is_wanted =
            |counter| !self.is_compact || matches!(counter, Counter::XmitData | Counter::XmitWait);
        for (counter, name, help) in TRAFFIC.into_iter().filter(|it| is_wanted(it.0)) {
            let series =
                samples().filter_map(|(labels, sample)| Some((labels, moving(sample, counter)?)));
            family(out, name, help, series)?;
        }
        let named = |labels, counter: Counter| {
            std::fmt::from_fn(move |f| write!(f, "{labels},counter=\"{counter}\""))
        };
        let saturated = samples().flat_map(|(labels, sample)| {
            let counters = sample.saturated.iter().filter(|it| !self.is_compact || it.is_error());
            counters.map(move |counter| (named(labels, counter), 1))
        });
        family(
            out,
            "port_saturated",
            "A counter that stands at its maximum, and so is left out.",
            saturated,
        )?;
        if self.is_compact {
            return Ok(());
        }
        let errors = samples().flat_map(|(labels, sample)| {
            let counters = sample.read.iter().filter(|it| it.is_error());
            counters
                .filter_map(move |counter| Some((named(labels, counter), moving(sample, counter)?)))
        });
        family(out, "port_errors_total", "Errors, by the name of their counter.", errors)?;
        let mut of_ports = |name, help, value: fn(&PortValues) -> Option<u64>| {
            family(
                out,
                name,
                help,
                self.listed.iter().filter_map(|it| Some((&it.labels, value(it)?))),
            )
        };
        of_ports("port_active", "Whether the port is Active.", |it| it.is_active.map(Into::into))?;
        of_ports(
            "port_rate_bytes_per_second",
            "The data rate of the port's link, after coding.",
            |it| Some(u64::from(it.data_mbps?) * 125_000),
        )?;
        of_ports(
            "port_link_quality",
            "An Omni-Path port's judgement of its signal, from 0 for down to 5 for excellent.",
            |it| Some(it.sample.as_ref()?.link_quality?.into()),
        )
    }
}
