//! `trace`: each link of a route, with its rate, errors and cable.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use comfy_table::Cell;
use madcap_analysis::routing::{Break, Route};
use madcap_core::wire::{Guid, PortNumber};
use madcap_model::text::{count, grouped, ranges};
use madcap_model::{AnyLid, Gap, Link, ModuleLabel, NodeRef, PortId, Snapshot, Tagged};
use serde::Serialize;

use super::links::concern;
use super::out::{Column, Out, Tone, cell, unread};
use super::{Labels, Scene, View};

pub struct Trace {
    /// The multicast LID, if it is of a group.
    pub group: Option<AnyLid>,
    pub paths: Vec<TracedPath>,
    /// What `check --cables` says of the links on the way.
    pub findings: BTreeSet<String>,
}

pub struct TracedPath {
    /// `None` for a branch of a group that ends at no port.
    pub to: Option<PortId>,
    pub there: Route,
    pub back: Option<Route>,
}

impl Trace {
    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        self.paths.iter().flat_map(|path| [&path.there].into_iter().chain(&path.back))
    }
}

fn cable_labels(snapshot: &Snapshot, exit: PortId) -> Vec<ModuleLabel> {
    snapshot.cable_at(exit).map(|cable| cable.labels()).unwrap_or_default()
}

fn explain(why: Break, lid: AnyLid, labels: &Labels<'_>) -> String {
    let port = |at: PortId| labels.port(at.guid, at.port);
    match why {
        Break::NoEntry(switch) => format!(
            "{} has no route for LID {lid}, and drops the packet. Check the subnet manager's log",
            labels.node(switch)
        ),
        Break::NoLink(at) => format!(
            "{} has no link. Check its cable, and why the subnet manager has not routed round it",
            port(at)
        ),
        Break::NotActive(at, state) => format!(
            "the link at {} is in {state}, not Active. Check that a subnet manager runs",
            port(at)
        ),
        Break::WrongDelivery(at) => format!(
            "the packet is delivered to {} instead. `madcap check` shows whether the LID is shared or the table is stale",
            port(at)
        ),
        Break::Loop(switch) => format!(
            "the packet comes back to {}, so the tables loop. Check the subnet manager's log",
            labels.node(switch)
        ),
        Break::TableUnread(switch, gap) => {
            format!("the table of {}: {}", labels.node(switch), gap.why())
        }
        Break::PeerUnread(at, gap) => format!("the other end of {}: {}", port(at), gap.why()),
    }
}

fn write_break(out: &mut Out, route: &Route, labels: &Labels<'_>) -> io::Result<()> {
    let Err(why) = route.end else { return Ok(()) };
    let title = if why.is_fault() { "Broken" } else { "Not known from here" };
    out.line(Tone::Failed, format!("{title}: {}.", explain(why, route.lid, labels)))
}

/// How many errors both ends have counted. With one end unread, there may be more.
fn errors(link: &Link<'_>) -> Cell {
    let [near, far] = link.ends.map(|end| {
        end.1.sample().map(|it| it.errors().fold(0, |sum: u64, it| sum.saturating_add(it.1)))
    });
    let (sum, more) = match (near, far) {
        (Ok(near), Ok(far)) => (near.saturating_add(far), ""),
        (Ok(one), _) | (_, Ok(one)) => (one, "+"),
        (Err(gap), _) => return unread(gap),
    };
    if sum > 0 { Tone::Warning } else { Tone::Plain }.cell(grouped(sum) + more)
}

/// A line for each end that has errors.
fn remarks(link: &Link<'_>, labels: &Labels<'_>) -> Vec<String> {
    let name = |end: usize| labels.port(link.ids()[end].guid, link.ids()[end].port);
    let errors = (0..2).filter_map(|end| {
        let errors = link.ends[end].1.sample().ok()?.errors();
        let errors = Vec::from_iter(errors.map(|it| format!("{} {}", it.0.name(), grouped(it.1))));
        (!errors.is_empty()).then(|| format!("{}: {}", name(end), errors.join(", ")))
    });
    errors.collect()
}

fn links<'a>(snapshot: &'a Snapshot, route: &Route) -> impl Iterator<Item = Link<'a>> {
    route.exits().filter_map(|exit| snapshot.link(snapshot.node(exit.guid), snapshot.port(exit)?))
}

fn write_route(
    out: &mut Out,
    snapshot: &Snapshot,
    route: &Route,
    labels: &Labels<'_>,
) -> io::Result<()> {
    let has_errors = links(snapshot, route)
        .flat_map(|it| it.ends)
        .any(|end| !matches!(end.1.sample(), Err(Gap::NOT_REQUESTED | Gap::NOT_IN_FILE)));
    let has_cables = route.exits().any(|exit| !cable_labels(snapshot, exit).is_empty());
    let row = |link: Link<'_>| {
        let tone = if concern(&link, true).is_some() { Tone::Warning } else { Tone::Plain };
        let cable = cable_labels(snapshot, link.ids()[0]);
        let cable = Vec::from_iter(cable.iter().map(ToString::to_string));
        let mut row = Vec::from(link.ids().map(|at| cell(labels.port(at.guid, at.port))));
        row.push(link.rate().map_or_else(unread, |rate| tone.cell(rate)));
        row.extend(has_errors.then(|| errors(&link)));
        row.extend(has_cables.then(|| cell(cable.join("; "))));
        row
    };
    let mut columns = vec![Column::Text("From"), Column::Text("To"), Column::Short("Rate")];
    columns.extend(has_errors.then_some(Column::Number("Errors")));
    columns.extend(has_cables.then_some(Column::Text("Cable")));
    if links(snapshot, route).next().is_some() {
        out.table(&columns, links(snapshot, route).map(row))?;
    }
    write_break(out, route, labels)
}

impl Trace {
    fn write_group(&self, out: &mut Out, lid: AnyLid, labels: &Labels<'_>) -> io::Result<()> {
        let senders = self.paths.chunk_by(|a, b| a.there.from == b.there.from);
        for (index, paths) in senders.enumerate() {
            let (from, receivers) = (paths[0].there.from, paths.iter().filter_map(|it| it.to));
            let receivers = Vec::from_iter(receivers);
            out.write_all(if index > 0 { b"\n" } else { b"" })?;
            let (sender, reach) =
                (labels.port(from.guid, from.port), count(receivers.len(), "port"));
            out.line(Tone::Heading, format!("{sender} to group {:#x} reaches {reach}", lid.0))?;
            let mut switches: BTreeMap<(usize, Guid, PortNumber), BTreeSet<PortNumber>> =
                BTreeMap::new();
            for (depth, hop) in paths.iter().flat_map(|it| it.there.hops.iter().enumerate()) {
                switches.entry((depth, hop.switch, hop.in_port)).or_default().extend(hop.out_port);
            }
            let rows = switches.into_iter().map(|((depth, switch, in_port), exits)| {
                let (name, exits) = (labels.node(switch), ranges(&Vec::from_iter(exits)));
                vec![cell(depth + 1), cell(name), cell(in_port), cell(exits)]
            });
            use Column::{Number, Text};
            out.table(&[Number("Hop"), Text("Switch"), Number("In"), Text("Out")], rows)?;
            if !receivers.is_empty() {
                out.line(Tone::Plain, format!("Receivers: {}", labels.list(&receivers)))?;
            }
            paths.iter().try_for_each(|path| write_break(out, &path.there, labels))?;
        }
        Ok(())
    }
}

impl View for Trace {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        if let Some(lid) = self.group {
            return self.write_group(out, lid, labels);
        }
        for (index, TracedPath { to, there, back }) in self.paths.iter().enumerate() {
            let (Some(to), Some(back)) = (to, back) else { continue };
            out.write_all(if index > 0 { b"\n" } else { b"" })?;
            let (from, to) = (labels.node(there.from.guid), labels.node(to.guid));
            let length = match there.end {
                Ok(_) => format!(", through {}", count(there.hops.len(), "switch")),
                Err(_) => String::new(),
            };
            let title = format!("{from} (LID {}) to {to} (LID {}){length}", back.lid, there.lid);
            out.line(Tone::Heading, title)?;
            write_route(out, scene.snapshot, there, labels)?;
            if back.retraces(there) {
                out.line(Tone::Skipped, "The way back is the same.")?;
            } else {
                out.line(Tone::Heading, "The way back")?;
                write_route(out, scene.snapshot, back, labels)?;
            }
        }
        let links = self.routes().flat_map(|route| links(scene.snapshot, route));
        let mut remarks = BTreeSet::from_iter(links.flat_map(|link| remarks(&link, labels)));
        remarks.extend(self.findings.iter().cloned());
        if !remarks.is_empty() {
            writeln!(out)?;
            out.line(Tone::Heading, "Worth a look")?;
            out.table(
                &[Column::Short(""), Column::Text("")],
                remarks.iter().map(|it| vec![cell(" "), cell(it)]),
            )?;
        }
        Ok(())
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Path<'a> {
            from: End<'a>,
            to: Option<End<'a>>,
            #[serde(flatten)]
            there: RouteForm<'a>,
            /// `None` where it is the same, and for a group.
            back: Option<RouteForm<'a>>,
        }
        let (snapshot, labels) = (scene.snapshot, Labels::new(scene.snapshot));
        let path = |path: &TracedPath| Path {
            from: End::new(snapshot, path.there.from),
            to: path.to.map(|to| End::new(snapshot, to)),
            there: RouteForm::new(snapshot, &path.there, &labels),
            back: (path.back.iter().filter(|back| !back.retraces(&path.there)))
                .map(|back| RouteForm::new(snapshot, back, &labels))
                .next(),
        };
        BTreeMap::from([("paths", Vec::from_iter(self.paths.iter().map(path)))])
    }
}

#[derive(Serialize)]
struct End<'a> {
    #[serde(flatten)]
    node: NodeRef<'a>,
    port: PortNumber,
    lid: Option<AnyLid>,
}

impl<'a> End<'a> {
    fn new(snapshot: &'a Snapshot, at: PortId) -> Self {
        let node = snapshot.node(at.guid);
        Self { node: node.node_ref(), port: at.port, lid: node.lid(at.port) }
    }
}

#[derive(Serialize)]
struct RouteForm<'a> {
    lid: AnyLid,
    result: &'static str,
    result_text: Option<String>,
    hops: Vec<HopForm<'a>>,
    links: Vec<LinkForm<'a>>,
}

#[derive(Serialize)]
struct HopForm<'a> {
    #[serde(flatten)]
    switch: NodeRef<'a>,
    in_port: PortNumber,
    out_port: Option<PortNumber>,
}

#[derive(Serialize)]
struct LinkForm<'a> {
    #[serde(flatten)]
    link: Link<'a>,
    errors_a: Tagged<BTreeMap<&'static str, u64>>,
    errors_b: Tagged<BTreeMap<&'static str, u64>>,
    modules: Vec<ModuleLabel>,
}

impl<'a> RouteForm<'a> {
    fn new(snapshot: &'a Snapshot, route: &Route, labels: &Labels<'_>) -> Self {
        let result = match route.end {
            Ok(_) => "delivered",
            Err(Break::NoEntry(_)) => "no_route",
            Err(Break::NoLink(_)) => "no_link",
            Err(Break::NotActive(..)) => "not_active",
            Err(Break::WrongDelivery(_)) => "wrong_delivery",
            Err(Break::Loop(_)) => "loop",
            Err(Break::TableUnread(..) | Break::PeerUnread(..)) => "unknown",
        };
        let hops = route.hops.iter().map(|hop| HopForm {
            switch: snapshot.node(hop.switch).node_ref(),
            in_port: hop.in_port,
            out_port: hop.out_port,
        });
        let links = links(snapshot, route).map(|link| {
            let [errors_a, errors_b] = link.ends.map(|end| {
                end.1.sample().map(|it| it.errors().map(|it| (it.0.name(), it.1)).collect()).into()
            });
            LinkForm { link, errors_a, errors_b, modules: cable_labels(snapshot, link.ids()[0]) }
        });
        Self {
            lid: route.lid,
            result,
            result_text: route.end.err().map(|why| explain(why, route.lid, labels)),
            hops: hops.collect(),
            links: links.collect(),
        }
    }
}
