//! `scan`: the fabric on one screen.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::time::Duration;

use madcap_core::policy::multicast::Top;
use madcap_core::policy::performance::Plan;
use madcap_core::wire::{CapabilityMask, Counter, PortNumber};
use madcap_model::text::{count, grouped, safe, some_of};
use madcap_model::{
    AgentTally, Cause, Document, Gaps, Kind, PortAttribute, Selection, Snapshot, SourceKind,
    Technology, Topic,
};
use serde::Serialize;

use super::counters::error_list;
use super::links::concern;
use super::out::{Column, Out, Tone, cell};
use super::{Labels, Scene, View};

/// How many links, and how many ports with errors, are named. `links` and `counters` have all.
const NAMED: usize = 4;

pub struct Overview;

impl View for Overview {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let snapshot = scene.snapshot;
        let rows = [
            ("Fabric", Some(source(snapshot, labels))),
            ("Nodes", Some(nodes(snapshot))),
            ("Hosts", hosts(snapshot)),
            ("Links", Some(links(snapshot))),
            ("Manager", managers(snapshot, labels)),
            ("Agents", agents(snapshot)),
            ("Counters", counters(snapshot)),
            ("Routes", routes(snapshot)),
            ("Support", support(snapshot)),
            ("Firmware", firmware(snapshot)),
            ("Hottest", hottest(snapshot, labels)),
            ("P_Keys", partitions(snapshot)),
        ];
        let rows = rows
            .into_iter()
            .filter_map(|(title, text)| Some(vec![Tone::Heading.cell(title), cell(text?)]));
        out.table(&[Column::Short(""), Column::Text("")], rows)?;

        let concerns = concerns(snapshot, labels);
        if !concerns.is_empty() {
            writeln!(out)?;
            out.line(Tone::Heading, "Worth a look")?;
            let rows = concerns
                .into_iter()
                .map(|(place, what)| vec![cell(""), cell(place), Tone::Warning.cell(what)]);
            out.table(&[Column::Short(""), Column::Text(""), Column::Text("")], rows)?;
        }
        Ok(())
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        Document::new(scene.snapshot)
    }

    fn closing(&self, out: &mut Out, scene: &Scene<'_>) -> io::Result<()> {
        super::congestion::note_assumption(out, scene)?;
        let Snapshot { source, stats, .. } = scene.snapshot;
        let time = Duration::from_micros(stats.microseconds);
        let clock = if source.kind == SourceKind::Simulator { " of simulated time" } else { "" };
        let timeouts = Some(stats.timeouts)
            .filter(|&it| it > 0)
            .map(|it| format!(", {} unanswered,", grouped(it)));
        let work = format!(
            "{} MADs{} in {time:.1?}{clock}",
            grouped(stats.mads_sent),
            timeouts.unwrap_or_default()
        );
        if source.kind == SourceKind::TopologyFile {
            return Ok(());
        }
        writeln!(out)?;
        match scene.gaps.is_complete() {
            true => out.line(Tone::Plain, format!("Complete: {work}.")),
            false => out.line(Tone::Failed, format!("Incomplete: {work}.")),
        }
    }
}

pub fn source(snapshot: &Snapshot, labels: &Labels<'_>) -> String {
    let name = safe(snapshot.source.name.as_bytes());
    let local = snapshot
        .local
        .map_or_else(String::new, |at| format!(", seen from {}", labels.node(at.guid)));
    let time = snapshot
        .source
        .time
        .as_ref()
        .map_or_else(String::new, |time| format!(" at {}", safe(time.as_bytes())));
    let name = match snapshot.technology() {
        Technology::InfiniBand => name,
        other => format!("{name}, {other}"),
    };
    match snapshot.source.kind {
        SourceKind::Port => format!("on {name}{local}{time}"),
        SourceKind::Simulator => format!("{name} (simulated){local}"),
        SourceKind::Unknown => format!("{name}{local}{time}"),
        SourceKind::TopologyFile => format!("{name} (a topology file){time}"),
    }
}

pub fn nodes(snapshot: &Snapshot) -> String {
    let kinds = [
        (Kind::Switch, "switch"),
        (Kind::Adapter, "adapter"),
        (Kind::Router, "router"),
        (Kind::Aggregation, "aggregation node"),
    ];
    let counts = kinds.map(|(kind, noun)| {
        (snapshot.nodes().iter().filter(|node| node.kind == kind).count(), noun)
    });
    counts.iter().filter(|it| it.0 > 0).map(|it| count(it.0, it.1)).collect::<Vec<_>>().join(", ")
}

/// Left out where each adapter is a host, since the line above has said so then.
fn hosts(snapshot: &Snapshot) -> Option<String> {
    let (hosts, mut by_size) = (snapshot.hosts(), BTreeMap::new());
    hosts.iter().find(|host| host.adapters.len() > 1)?;
    hosts.iter().for_each(|host| *by_size.entry(Reverse(host.adapters.len())).or_insert(0) += 1);
    let parts = by_size
        .iter()
        .map(|(size, hosts)| format!("{} with {}", grouped(hosts), count(size.0, "adapter")));
    Some(format!("{}: {}", grouped(hosts.len()), some_of(parts, NAMED)))
}

/// Each value with how many have it, the most common first.
fn tally(values: impl Iterator<Item = String>, noun: &str) -> Option<String> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|it| Reverse(it.1));
    counts.first()?;
    Some(some_of(
        counts.iter().map(|(value, times)| format!("{value} on {}", count(*times, noun))),
        NAMED,
    ))
}

fn firmware(snapshot: &Snapshot) -> Option<String> {
    tally(
        snapshot.nodes().iter().filter_map(|node| Some(safe(node.firmware.get().ok()?.as_bytes()))),
        "node",
    )
}

fn partitions(snapshot: &Snapshot) -> Option<String> {
    let ports = snapshot
        .nodes()
        .iter()
        .filter(|node| node.kind == Kind::Adapter)
        .flat_map(|node| &node.ports);
    let keys = ports.flat_map(|port| BTreeSet::from_iter(port.p_keys().map(|key| key.0 & 0x7FFF)));
    tally(keys.map(|key| format!("{key:#06x}")), "adapter port")
}

fn hottest(snapshot: &Snapshot, labels: &Labels<'_>) -> Option<String> {
    let (celsius, guid) = snapshot
        .nodes()
        .iter()
        .filter_map(|node| Some((node.temperature.get().ok()?, node.guid)))
        .max()?;
    Some(format!("{} at {celsius} °C", labels.node(guid)))
}

pub fn links(snapshot: &Snapshot) -> String {
    let mut by_rate = BTreeMap::new();
    for rate in snapshot.links().map(|link| link.rate().ok()) {
        let key = Reverse(rate.map(|rate| (rate.data_mbps(), rate.speed, rate.width)));
        by_rate.entry(key).or_insert((0, rate)).0 += 1;
    }
    let total: usize = by_rate.values().map(|it| it.0).sum();
    let parts = by_rate.into_values().map(|(links, rate)| match rate {
        Some(rate) => format!("{} at {rate}", grouped(links)),
        None => format!("{} whose rate was not read", grouped(links)),
    });
    if total == 0 {
        "none".into()
    } else {
        format!("{}: {}", grouped(total), parts.collect::<Vec<_>>().join(", "))
    }
}

fn managers(snapshot: &Snapshot, labels: &Labels<'_>) -> Option<String> {
    snapshot.ports().find(|it| it.1.info.is_ok())?;
    let lid_port =
        snapshot.nodes().iter().flat_map(|node| node.lid_ports().map(move |port| (node, port)));
    let hosts = lid_port.filter(|(node, port)| {
        node.port_attribute(port.number).is_ok_and(PortAttribute::has_manager)
            && node.is_first_plane(port)
    });
    let managers: Vec<String> = hosts
        .map(|(node, port)| match port.subnet_manager.get() {
            Ok(info) => format!(
                "{} on {} (priority {})",
                info.state(),
                labels.node(node.guid),
                info.priority()
            ),
            Err(_) => format!("one on {} that did not give its state", labels.node(node.guid)),
        })
        .collect();
    Some(if managers.is_empty() && snapshot.is_cut_off() {
        "unknown, since the local port is down".into()
    } else if managers.is_empty() {
        "none found".into()
    } else {
        some_of(managers.into_iter(), NAMED)
    })
}

/// The nodes whose performance agents gave nothing, if there are any.
fn agents(snapshot: &Snapshot) -> Option<String> {
    let AgentTally { answered, avoided, refused, unresponsive, cut_off } = AgentTally::of(snapshot);
    let avoided =
        avoided.into_iter().map(|(reason, nodes)| format!("{} avoided ({reason})", grouped(nodes)));
    let mut parts: Vec<String> = avoided.collect();
    parts
        .extend((refused > 0).then(|| format!("{} without a performance agent", grouped(refused))));
    parts.extend((cut_off > 0).then(|| format!("{} behind a silent switch", grouped(cut_off))));
    (!parts.is_empty() || unresponsive > 0).then(|| {
        let gaps = || Gaps::of(snapshot, Selection::FABRIC, &[Topic::Counters]);
        let state = match (unresponsive > 0).then(gaps) {
            Some(gaps) if gaps.has_cause(Cause::LocalPortDown) => {
                "not reached, since the local port went down"
            }
            Some(gaps) if gaps.has_cause(Cause::NotRecorded) => "with no answer in the capture",
            _ => "unresponsive",
        };
        parts.push(format!("{} {state}", grouped(unresponsive)));
        format!("{} answered, {}", count(answered, "node"), parts.join(", "))
    })
}

fn counters(snapshot: &Snapshot) -> Option<String> {
    let samples = || snapshot.ports().filter_map(|it| it.1.counters.as_deref().ok());
    samples().next()?;
    let with_errors = samples().filter(|sample| sample.errors().next().is_some()).count();
    let saturated = samples().filter(|sample| !sample.saturated().is_empty()).count();
    let read = count(samples().count(), "port");
    Some(format!(
        "read on {read}: {} with errors, {} saturated",
        grouped(with_errors),
        grouped(saturated)
    ))
}

fn routes(snapshot: &Snapshot) -> Option<String> {
    let switches =
        || snapshot.nodes().iter().filter_map(|node| Some((node, node.switch.as_ref()?)));
    let unicast =
        || switches().filter_map(|(node, switch)| Some((node, switch.unicast.as_ref().ok()?)));
    unicast().next()?;
    let entries = unicast()
        .flat_map(|(node, table)| table.entries(node.port_count))
        .filter(|entry| entry.1.is_some());
    let multicast = switches().filter_map(|(_, switch)| switch.multicast.as_ref().ok());
    let mut groups: Vec<_> =
        multicast.flat_map(|table| &table.groups).map(|group| group.lid).collect();
    groups.sort_unstable();
    groups.dedup();
    let (entries, switches) =
        (count(entries.count(), "unicast route"), count(unicast().count(), "switch"));
    Some(format!("{entries} on {switches}, {}", count(groups.len(), "multicast group")))
}

fn support(snapshot: &Snapshot) -> Option<String> {
    fn share(what: &str, among: &str, answers: impl Iterator<Item = bool>) -> Option<String> {
        let (yes, all) = answers.fold((0, 0), |(yes, all), has| (yes + usize::from(has), all + 1));
        (all > 0).then(|| format!("{what} on {} of {}", grouped(yes), count(all, among)))
    }
    let switches = || snapshot.nodes().iter().filter(|node| node.is_switch());
    let masks = switches().filter_map(|node| node.capabilities(PortNumber::MANAGEMENT).ok());
    let plans = || snapshot.ports().filter_map(|it| it.1.infiniband_agent().ok()).map(Plan::new);
    let shares = [
        share(
            "MulticastFDBTop",
            "switch",
            masks.map(|it| it.has(CapabilityMask::MULTICAST_FDB_TOP)),
        ),
        share("64-bit counters", "agent", plans().map(|plan| plan.wide().is_run())),
        share(
            "PortXmitWait",
            "agent",
            plans().map(|plan| plan.counters().contains(Counter::XmitWait)),
        ),
    ];
    Some(shares.into_iter().flatten().collect::<Vec<_>>().join(", "))
        .filter(|text| !text.is_empty())
}

/// What the scan came across in passing, each as a place and a remark. The worst of each kind
/// come first, since the rest are only counted.
fn concerns(snapshot: &Snapshot, labels: &Labels<'_>) -> Vec<(String, String)> {
    // Before any subnet manager has run, every link is in Init, and that is no news.
    let is_configured = snapshot.is_configured();
    let mut links: Vec<_> = snapshot
        .links()
        .filter_map(|link| Some((concern(&link, is_configured)?, link.ids())))
        .collect();
    links.sort();
    let links = links.into_iter().map(|(concern, [near, far])| {
        (
            format!("{} to {}", labels.port(near.guid, near.port), labels.node(far.guid)),
            concern.text,
        )
    });
    let mut with_errors: Vec<_> = snapshot
        .ports()
        .filter_map(|(node, port)| Some((node, port, port.counters.as_deref().ok()?)))
        .filter(|it| it.2.errors().next().is_some())
        .collect();
    with_errors.sort_by_key(|it| Reverse(it.2.errors().map(|error| error.1).max()));
    let errors = with_errors
        .iter()
        .map(|(node, port, sample)| (labels.port(node.guid, port.number), error_list(sample)));
    let illegal_tops =
        snapshot.nodes().iter().filter_map(|node| match Top::of(&node.switch_info().ok()??) {
            Top::Illegal(top) => Some((
                labels.node(node.guid).to_owned(),
                format!("MulticastFDBTop is {:#06x}, which is illegal", top.0),
            )),
            _ => None,
        });

    let saturated = snapshot.ports().filter_map(|(node, port)| {
        let stuck = port.counters.as_ref().ok()?.saturated().iter().filter(|it| !it.is_error());
        let names = stuck.map(Counter::name).collect::<Vec<_>>().join(", ");
        (!names.is_empty())
            .then(|| (labels.port(node.guid, port.number), format!("{names} saturated")))
    });

    let mut concerns = Vec::new();
    let kinds: [(Vec<_>, &str, &str); 4] = [
        (links.collect(), "link", "links"),
        (errors.collect(), "port", "counters --errors"),
        (saturated.collect(), "port", "counters"),
        (illegal_tops.collect(), "switch", "caps"),
    ];
    for (mut found, noun, command) in kinds {
        let more = found.drain(NAMED.min(found.len())..).count();
        concerns.extend(found);
        concerns.extend((more > 0).then(|| {
            (
                format!("and {}", count(more, &format!("more {noun}"))),
                format!("see `madcap {command}`"),
            )
        }));
    }
    concerns
}
