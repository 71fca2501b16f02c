//! `routes`: each switch's forwarding table.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use madcap_core::policy::Skip;
use madcap_core::policy::multicast::{Extent, Top};
use madcap_core::wire::PortNumber;
use madcap_model::text::{count, ranges};
use madcap_model::{
    AnyLid, Gap, MulticastTable, Node, NodeRef, Reading, Snapshot, Switch, Tagged, UnicastTable,
    Unknown,
};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::out::{Out, Tone};
use super::{Labels, Scene, Streamed, View};

pub struct Routes {
    pub multicast: bool,
    /// Whether LIDs without a route are listed too.
    pub all: bool,
    pub lids: RangeInclusive<AnyLid>,
}

/// The part of a table that is shown.
#[derive(Serialize)]
struct Coverage {
    first: u32,
    last: u32,
    unknown: Vec<Unknown>,
}

impl Routes {
    fn coverage(&self, switch: &Switch, multicast: bool) -> Reading<Coverage> {
        let (first, last, unknown) = match (multicast, &switch.unicast, &switch.multicast) {
            _ if multicast != self.multicast => return Err(Gap::NOT_REQUESTED),
            (false, Ok(table), _) => (table.first, table.last(), &table.unknown),
            (true, _, Ok(table)) => (table.first, table.last, &table.unknown),
            (false, Err(gap), _) | (true, _, Err(gap)) => return Err(*gap),
        };
        let (first, last) = (first.max(*self.lids.start()).0, last.min(*self.lids.end()).0);
        if first > last {
            return Err(Skip::OutsideTable.into());
        }
        Ok(Coverage {
            first,
            last,
            unknown: unknown.iter().filter_map(|range| range.within(&self.lids)).collect(),
        })
    }

    fn unicast<'a>(
        &'a self,
        node: &'a Node,
        switch: &'a Switch,
    ) -> impl Iterator<Item = (AnyLid, Option<PortNumber>)> {
        let table: Option<&UnicastTable> = switch.unicast.as_ref().ok().filter(|_| !self.multicast);
        let entries = table.into_iter().flat_map(|table| table.entries(node.port_count));
        entries.filter(|(lid, port)| self.lids.contains(lid) && (self.all || port.is_some()))
    }

    fn multicast<'a>(
        &'a self,
        switch: &'a Switch,
    ) -> impl Iterator<Item = (AnyLid, &'a [PortNumber])> {
        let table: Option<&MulticastTable> =
            switch.multicast.as_ref().ok().filter(|_| self.multicast);
        let entries = table.into_iter().flat_map(MulticastTable::entries);
        entries.filter(|(lid, ports)| self.lids.contains(lid) && (self.all || !ports.is_empty()))
    }

    fn warnings(&self, switch: &Switch) -> Vec<String> {
        let Some(info) = switch.info.ok().filter(|_| self.multicast) else { return Vec::new() };
        let mut warnings = Vec::new();
        if let Ok(Top::Illegal(top)) = info.infiniband().map(Top::of) {
            warnings.push(format!(
                "MulticastFDBTop is {:#06x}, which is illegal, so it was ignored",
                top.0
            ));
        }
        if let (true, Ok(table), Ok(all)) =
            (self.all, &switch.multicast, info.table_lids(Some(Extent::All), &self.lids))
            && table.last < *all.end()
        {
            warnings.push(format!(
                "the saved scan stopped at {}, so later entries are not known",
                table.last
            ));
        }
        warnings
    }

    /// Written line by line, since a large fabric has millions of entries.
    fn write_table(
        &self,
        out: &mut Out,
        node: &Node,
        switch: &Switch,
        owners: &FxHashMap<AnyLid, &str>,
    ) -> io::Result<usize> {
        let mut listed = 0;
        if self.multicast {
            for (lid, ports) in self.multicast(switch) {
                let heading = if listed == 0 {
                    format!("{:>1$}  Ports\n", "LID", lid.to_string().len())
                } else {
                    String::new()
                };
                writeln!(
                    out,
                    "{heading}{lid}  {}",
                    if ports.is_empty() { "none".into() } else { ranges(ports) }
                )?;
                listed += 1;
            }
        }
        for (lid, port) in self.unicast(node, switch) {
            if listed == 0 {
                writeln!(
                    out,
                    "   LID  Port{}",
                    if owners.is_empty() { "" } else { "  Destination" }
                )?;
            }
            match port {
                Some(port) => write!(out, "{lid:>6}  {port:>4}")?,
                None => write!(out, "{lid:>6}  none")?,
            }
            match owners.get(&lid) {
                Some(owner) => writeln!(out, "  {owner}")?,
                None => writeln!(out)?,
            }
            listed += 1;
        }
        Ok(listed)
    }
}

fn owners<'a>(snapshot: &Snapshot, labels: &'a Labels<'_>) -> FxHashMap<AnyLid, &'a str> {
    let mut owners = FxHashMap::default();
    for node in snapshot.nodes() {
        for lids in node.ports.iter().filter_map(|port| port.lids().map(AnyLid::each)) {
            owners.extend(lids.map(|lid| (lid, labels.node(node.guid))));
        }
    }
    owners
}

impl View for Routes {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let owners = owners(scene.snapshot, labels);
        let nodes = labels.in_order(scene.selection);
        let switches = nodes.iter().filter_map(|&node| Some((node, node.switch.as_deref()?)));
        if switches.clone().next().is_none() {
            return out.line(Tone::Plain, "The fabric has no switch.");
        }
        for (index, (node, switch)) in switches.enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            out.line(Tone::Heading, labels.title(node))?;
            for warning in self.warnings(switch) {
                out.line(Tone::Warning, format!("warning: {warning}"))?;
            }
            match self.coverage(switch, self.multicast) {
                Ok(Coverage { first, last, unknown }) => {
                    let listed = self.write_table(out, node, switch, &owners)?;
                    for Unknown { first, last, failure } in unknown {
                        out.line(
                            Tone::Failed,
                            format!("LIDs {first} to {last} are unknown: {failure}"),
                        )?;
                    }
                    out.line(
                        Tone::Skipped,
                        format!(
                            "{} listed, from {} to {}",
                            count(listed, "LID"),
                            AnyLid(first),
                            AnyLid(last)
                        ),
                    )?;
                }
                Err(gap) => out.line(Tone::of(gap), gap)?,
            }
        }
        Ok(())
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<S> {
            switches: S,
        }
        #[derive(Serialize)]
        struct Entry<'a, U, M> {
            #[serde(flatten)]
            node: NodeRef<'a>,
            unicast: U,
            unicast_table: Tagged<Coverage>,
            multicast: M,
            multicast_table: Tagged<Coverage>,
            warnings: Vec<String>,
        }
        #[derive(Serialize)]
        struct Unicast {
            lid: u32,
            port: Option<u8>,
        }
        #[derive(Serialize)]
        struct Multicast {
            lid: u32,
            ports: Vec<u8>,
        }
        let entry = move |node: &'a Node| {
            let switch = node.switch.as_deref()?;
            let unicast = move || {
                self.unicast(node, switch)
                    .map(|(lid, port)| Unicast { lid: lid.0, port: port.map(|it| it.0) })
            };
            let multicast = move || {
                self.multicast(switch).map(|(lid, ports)| Multicast {
                    lid: lid.0,
                    ports: ports.iter().map(|it| it.0).collect(),
                })
            };
            Some(Entry {
                node: node.node_ref(),
                unicast: Streamed(unicast),
                unicast_table: self.coverage(switch, false).into(),
                multicast: Streamed(multicast),
                multicast_table: self.coverage(switch, true).into(),
                warnings: self.warnings(switch),
            })
        };
        Form { switches: Streamed(move || scene.selection.nodes(scene.snapshot).filter_map(entry)) }
    }
}
