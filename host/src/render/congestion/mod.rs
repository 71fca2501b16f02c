//! `cc`: congestion settings, with nodes and ports that agree on one line.

mod changes;
mod fields;
mod json;

use std::io::{self, Write};

pub use changes::CongestionChanges;
use fields::Fields;
use madcap_core::policy::congestion::BlockSize;
use madcap_core::wire::PortNumber;
use madcap_model::text::{count, ranges, some_of};
use madcap_model::{Congestion, Log, Node, Port};
use serde::Serialize;

use super::out::{Column, Out, Tone, cell};
use super::{Labels, Scene, View};

/// How many nodes one line names.
const NAMED: usize = 3;

pub struct CongestionReport;

/// One agent that has answered.
struct Agent<'a> {
    label: String,
    congestion: &'a Congestion,
}

fn agent_label(labels: &Labels<'_>, node: &Node, port: PortNumber) -> String {
    if node.is_switch() || node.port_count == 1 {
        labels.node(node.guid).into()
    } else {
        labels.port(node.guid, port)
    }
}

fn agents<'a>(scene: &Scene<'a>, labels: &Labels<'a>) -> Vec<Agent<'a>> {
    let of_node = |node: &'a Node| {
        let serves = move |port: &&Port| node.is_switch() || scene.selection.has_port(port.number);
        node.lid_ports().filter(serves).filter_map(move |port| {
            Some(Agent {
                label: agent_label(labels, node, port.number),
                congestion: port.congestion.get().ok()?,
            })
        })
    };
    labels.in_order(scene.selection).into_iter().flat_map(of_node).collect()
}

/// Collects the items that have the same key, in the order in which the keys first come.
fn grouped_by<Key: PartialEq, Item>(
    pairs: impl Iterator<Item = (Key, Item)>,
) -> Vec<(Key, Vec<Item>)> {
    let mut groups: Vec<(Key, Vec<Item>)> = Vec::new();
    for (key, item) in pairs {
        match groups.iter_mut().find(|group| group.0 == key) {
            Some(group) => group.1.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}

/// A table of one kind of setting. `rows` gives an agent's, each with its port or service level
/// if there are several, and `part` is the title of that column.
fn section(
    out: &mut Out,
    title: &'static str,
    part: Option<&'static str>,
    agents: &[Agent<'_>],
    rows: impl Fn(&Congestion) -> Vec<(PortNumber, Fields)>,
) -> io::Result<()> {
    let Some((_, sample)) =
        agents.iter().find_map(|agent| rows(agent.congestion).into_iter().next())
    else {
        return Ok(());
    };
    let lines = agents.iter().flat_map(|agent| {
        let values =
            |fields: Fields| fields.0.into_iter().map(|field| field.value).collect::<Vec<_>>();
        let rows =
            rows(agent.congestion).into_iter().map(|(number, fields)| (values(fields), number));
        grouped_by(rows).into_iter().map(|line| (line, agent.label.clone()))
    });
    let lines = grouped_by(lines).into_iter().map(|((values, numbers), names)| {
        let place = [Some(some_of(names.into_iter(), NAMED)), part.map(|_| ranges(&numbers))];
        place
            .into_iter()
            .flatten()
            .chain(values.iter().map(ToString::to_string))
            .map(cell)
            .collect()
    });
    let columns =
        [Some(title), part].into_iter().flatten().chain(sample.0.iter().map(|field| field.title));
    out.table(&columns.map(Column::Text).collect::<Vec<_>>(), lines)?;
    writeln!(out)
}

fn whole(fields: Option<Fields>) -> Vec<(PortNumber, Fields)> {
    fields.map(|fields| (PortNumber(0), fields)).into_iter().collect()
}

fn tables(out: &mut Out, agents: &[Agent<'_>]) -> io::Result<()> {
    let tables = agents.iter().filter_map(|agent| {
        let table = agent.congestion.table.as_ref().ok()?;
        let entries =
            table.entries().map(|entry| format!("{}:{}", entry.shift(), entry.multiplier()));
        Some(((table.limit(), entries.collect::<Vec<_>>().join(" ")), agent.label.clone()))
    });
    let groups = grouped_by(tables);
    if groups.is_empty() {
        return Ok(());
    }
    let rows = groups.into_iter().map(|((limit, entries), names)| {
        vec![cell(some_of(names.into_iter(), NAMED)), cell(limit), cell(entries)]
    });
    out.table(
        &[Column::Text("Control table"), Column::Short("Limit"), Column::Text("Shift:multiplier")],
        rows,
    )?;
    writeln!(out)
}

/// How many events there were since the last reading, and the entries that are in use.
fn events(log: &Log) -> (u16, Vec<Fields>) {
    match log {
        Log::Switch(log) => (
            log.event_count(),
            log.entries()
                .filter(|it| *it != Default::default())
                .map(|it| fields::switch_event(&it))
                .collect(),
        ),
        Log::Adapter(log) => (
            log.event_count(),
            log.entries()
                .filter(|it| *it != Default::default())
                .map(|it| fields::adapter_event(&it))
                .collect(),
        ),
    }
}

fn logs(out: &mut Out, agents: &[Agent<'_>]) -> io::Result<()> {
    let mut empty = 0;
    for (agent, log) in
        agents.iter().filter_map(|agent| Some((agent, agent.congestion.log.as_ref().ok()?)))
    {
        let (total, entries) = events(log);
        if total == 0 && entries.is_empty() {
            empty += 1;
            continue;
        }
        let place = match log {
            Log::Switch(log) if total > 0 => {
                format!(", at ports {}", fields::ports(log.port_map()))
            }
            _ => String::new(),
        };
        out.line(
            Tone::Heading,
            format!(
                "Log of {}: {} since it was last read{place}",
                agent.label,
                count(total.into(), "event")
            ),
        )?;
        let columns: Vec<_> = entries
            .iter()
            .take(1)
            .flat_map(|entry| &entry.0)
            .map(|field| Column::Number(field.title))
            .collect();
        out.table(
            &columns,
            entries.iter().map(|entry| entry.0.iter().map(|field| cell(&field.value)).collect()),
        )?;
        writeln!(out)?;
    }
    if empty > 0 {
        out.line(Tone::Plain, format!("Empty: {}.", count(empty, "congestion log")))?;
    }
    Ok(())
}

/// Says so if a port above 31 was read with the default block size.
pub fn note_assumption(out: &mut Out, scene: &Scene<'_>) -> io::Result<()> {
    let mut settings =
        scene.selection.agents(scene.snapshot).filter_map(|(_, port)| port.congestion.get().ok());
    let assumes = |it: &Congestion| {
        it.ports.iter().any(|element| {
            scene.selection.has_port(element.port) && it.rests_on_assumption(element.port)
        })
    };
    if settings.any(assumes) {
        let size = BlockSize::default().ports();
        out.line(Tone::Warning, format!("Ports above 31 were read assuming {size} ports to each block of settings, since a switch does not report its block size. Give --cc-block {size} if that is right, or --cc-block 32 if not."))?;
    }
    Ok(())
}

impl View for CongestionReport {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let agents = agents(scene, labels);
        section(out, "Switch", None, &agents, |it| {
            whole(it.switch.as_ref().ok().map(fields::switch))
        })?;
        section(out, "Switch ports", Some("Ports"), &agents, |it| {
            let selected = it.ports.iter().filter(|element| scene.selection.has_port(element.port));
            selected
                .filter_map(|element| Some((element.port, fields::port(&element.setting.ok()?))))
                .collect()
        })?;
        section(out, "End port", None, &agents, |it| {
            whole(it.adapter.as_ref().ok().map(fields::adapter))
        })?;
        section(out, "Service levels", Some("SLs"), &agents, |it| {
            let entries = it.adapter.iter().flat_map(|setting| setting.entries());
            entries
                .zip(0..)
                .map(|(entry, level)| (PortNumber(level), fields::level(&entry)))
                .collect()
        })?;
        tables(out, &agents)?;
        section(out, "CC_Key", None, &agents, |it| whole(it.key.as_ref().ok().map(fields::key)))?;
        logs(out, &agents)?;
        note_assumption(out, scene)?;
        let asked = scene.selection.agents(scene.snapshot).count();
        if !scene.snapshot.has_congestion() {
            return out
                .line(Tone::Plain, "No congestion settings were read; `scan --cc` saves them.");
        }
        out.line(
            Tone::Plain,
            format!(
                "Congestion control was found on {} of {}.",
                agents.len(),
                count(asked, "end port")
            ),
        )
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        json::report(scene)
    }
}
