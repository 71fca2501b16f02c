//! `drain`: who would be cut off, and who would be slower.

use std::collections::BTreeMap;
use std::io::{self, Write};

use madcap_analysis::drain::{Capacity, Drain, Manager, Outage};
use madcap_core::wire::{Guid, PortNumber, SmState};
use madcap_model::text::{count, grouped};
use madcap_model::{Kind, NodeRef, PortId, Snapshot};
use serde::Serialize;

use super::out::{Column, Out, Tone, cell};
use super::{Labels, Scene, View};

pub struct DrainReport {
    pub outage: Outage,
    pub drain: Drain,
}

fn gbps(capacity: Capacity) -> Option<f64> {
    capacity.mbps.map(|mbps| mbps as f64 / 1000.0)
}

impl DrainReport {
    fn write_cut_off(
        &self,
        out: &mut Out,
        scene: &Scene<'_>,
        labels: &Labels<'_>,
    ) -> io::Result<()> {
        let Drain { cut_off, ports_lost, .. } = &self.drain;
        // An aggregation node is a part of its switch.
        let is_inside = |guid: &Guid| scene.snapshot.node(*guid).kind == Kind::Aggregation;
        let cut_off = Vec::from_iter(cut_off.iter().copied().filter(|it| !is_inside(it)));
        if cut_off.is_empty() {
            out.line(Tone::Heading, "Nobody is cut off.")?;
        }
        let mut by_kind: BTreeMap<Kind, Vec<Guid>> = BTreeMap::new();
        for guid in cut_off {
            by_kind.entry(scene.snapshot.node(guid).kind).or_default().push(guid);
        }
        for (kind, nodes) in by_kind {
            out.line(Tone::Failed, format!("Cut off: {}", count(nodes.len(), kind.name())))?;
            out.line(Tone::Plain, labels.list_nodes(&nodes))?;
        }
        if !ports_lost.is_empty() {
            let ports = count(ports_lost.len(), "port");
            out.line(Tone::Warning, format!("Cut off, on adapters that keep another: {ports}"))?;
            out.line(Tone::Plain, labels.list(ports_lost))?;
        }
        Ok(())
    }

    /// Switches that lose alike share a row, and the worst come first.
    fn write_uplinks(&self, out: &mut Out, labels: &Labels<'_>) -> io::Result<()> {
        let mut alike: BTreeMap<_, Vec<Guid>> = BTreeMap::new();
        for it in &self.drain.uplinks {
            let share = match (it.after.mbps, it.before.mbps) {
                (Some(after), Some(before @ 1..)) => (100 * after).div_ceil(before),
                _ => (100 * it.after.links).div_ceil(it.before.links) as u64,
            };
            let key = (share, [it.before, it.after].map(|it| (it.links, it.mbps)));
            alike.entry(key).or_default().push(it.switch);
        }
        if alike.is_empty() {
            return out.line(Tone::Plain, "No switch that stays loses an uplink.");
        }
        let rows = alike.into_iter().map(|((share, [before, after]), switches)| {
            let rate = |mbps: Option<u64>| mbps.map_or("-".into(), |it| grouped(it / 1000));
            vec![
                cell(format!("{} of {}", after.0, before.0)),
                cell(format!("{} of {}", rate(after.1), rate(before.1))),
                cell(format!("{}%", 100 - share)),
                cell(labels.list_nodes(&switches)),
            ]
        });
        use Column::{Number, Text};
        out.table(
            &[Number("Uplinks left"), Number("Gb/s left"), Number("Lost"), Text("Switches")],
            rows,
        )
    }

    fn managers_text(&self, labels: &Labels<'_>) -> (Tone, String) {
        let (lost, kept): (Vec<_>, Vec<_>) = self.drain.managers.iter().partition(|it| it.is_lost);
        let names = |managers: &[&Manager]| {
            let name = |it: &&Manager| match it.state {
                Some(state) => format!("{} ({state})", labels.node(it.at.guid)),
                None => labels.node(it.at.guid).to_owned(),
            };
            Vec::from_iter(managers.iter().map(name)).join(", ")
        };
        let goes = format!("The subnet manager on {} goes", names(&lost));
        match (&lost[..], &kept[..]) {
            ([], []) => (Tone::Skipped, "Where the subnet managers run is not known.".into()),
            ([], _) => (Tone::Plain, format!("Every subnet manager stays: {}.", names(&kept))),
            (_, []) => (
                Tone::Failed,
                format!(
                    "{goes}, and none is left to route round the gap. Start one elsewhere first."
                ),
            ),
            _ => (Tone::Warning, format!("{goes}. Left: {}.", names(&kept))),
        }
    }
}

impl View for DrainReport {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let nodes = Vec::from_iter(self.outage.nodes.iter().copied());
        let links = self.outage.ports.iter().map(|&at| {
            let ends = Vec::from_iter(labels.ends(at).iter().map(ToString::to_string));
            format!("the link from {}", ends.join(" to "))
        });
        let nodes = (!nodes.is_empty()).then(|| labels.list_nodes(&nodes));
        let taken = Vec::from_iter(nodes.into_iter().chain(links)).join("; ");
        out.line(Tone::Plain, format!("Without {taken}:"))?;
        writeln!(out)?;
        self.write_cut_off(out, scene, labels)?;
        writeln!(out)?;
        self.write_uplinks(out, labels)?;
        writeln!(out)?;
        let (tone, text) = self.managers_text(labels);
        out.line(tone, text)
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<'a> {
            drained: Vec<Place<'a>>,
            cut_off: Vec<Place<'a>>,
            ports_cut_off: Vec<Place<'a>>,
            switches: Vec<Switch<'a>>,
            managers: Vec<ManagerForm<'a>>,
        }
        #[derive(Serialize)]
        struct Switch<'a> {
            #[serde(flatten)]
            node: NodeRef<'a>,
            uplinks_before: usize,
            uplinks_after: usize,
            gbps_before: Option<f64>,
            gbps_after: Option<f64>,
        }
        #[derive(Serialize)]
        struct ManagerForm<'a> {
            #[serde(flatten)]
            place: Place<'a>,
            master: Option<bool>,
            lost: bool,
        }
        let (snapshot, Self { outage, drain }) = (scene.snapshot, self);
        let node = |&guid: &Guid| Place::new(snapshot, guid, None);
        let port = |at: &PortId| Place::new(snapshot, at.guid, Some(at.port));
        let switches = drain.uplinks.iter().map(|it| Switch {
            node: snapshot.node(it.switch).node_ref(),
            uplinks_before: it.before.links,
            uplinks_after: it.after.links,
            gbps_before: gbps(it.before),
            gbps_after: gbps(it.after),
        });
        let managers = drain.managers.iter().map(|it| ManagerForm {
            place: port(&it.at),
            master: it.state.map(|state| state == SmState::MASTER),
            lost: it.is_lost,
        });
        Form {
            drained: outage.nodes.iter().map(node).chain(outage.ports.iter().map(port)).collect(),
            cut_off: drain.cut_off.iter().map(node).collect(),
            ports_cut_off: drain.ports_lost.iter().map(port).collect(),
            switches: switches.collect(),
            managers: managers.collect(),
        }
    }
}

#[derive(Serialize)]
struct Place<'a> {
    #[serde(flatten)]
    node: NodeRef<'a>,
    kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    port: Option<PortNumber>,
}

impl<'a> Place<'a> {
    fn new(snapshot: &'a Snapshot, guid: Guid, port: Option<PortNumber>) -> Self {
        Self { node: snapshot.node(guid).node_ref(), kind: snapshot.node(guid).kind, port }
    }
}
