//! `partitions`: each with its full and limited members.

use std::collections::BTreeMap;
use std::io;

use madcap_core::wire::{Guid, PKey, PortNumber};
use madcap_model::text::{count, grouped};
use madcap_model::{NodeRef, Partition, PortId};
use serde::Serialize;

use super::out::{Column, Out, Tone, cell};
use super::{Labels, Scene, View};

pub struct Partitions;

impl View for Partitions {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let snapshot = scene.snapshot;
        let mut rows = Vec::new();
        for Partition { number, members } in snapshot.partitions(scene.selection) {
            let is_default = number == PKey::DEFAULT_FULL.partition();
            let mut name = format!("{number:#06x}{}", if is_default { " (default)" } else { "" });
            for (kind, is_full) in [("full", true), ("limited", false)] {
                let ports = members.iter().filter(|it| *it.1 == is_full).map(|it| *it.0);
                let (switches, hosts): (Vec<PortId>, Vec<_>) =
                    ports.partition(|at| snapshot.node(at.guid).is_switch());
                let names = [
                    (!hosts.is_empty()).then(|| labels.list(&hosts)),
                    (!switches.is_empty()).then(|| count(switches.len(), "switch")),
                ];
                let Some(names) = names.into_iter().flatten().reduce(|a, b| format!("{a}; {b}"))
                else {
                    continue;
                };
                let ports = grouped(hosts.len() + switches.len());
                rows.push(vec![
                    cell(std::mem::take(&mut name)),
                    cell(kind),
                    cell(ports),
                    cell(names),
                ]);
            }
        }
        if rows.is_empty() {
            return out.line(Tone::Failed, "No port's partitions are known.");
        }
        use Column::{Number, Short, Text};
        out.table(&[Short("P_Key"), Short("Membership"), Number("Ports"), Text("Members")], rows)
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<'a> {
            pkey: u16,
            members: Vec<Member<'a>>,
        }
        #[derive(Serialize)]
        struct Member<'a> {
            #[serde(flatten)]
            node: NodeRef<'a>,
            port: PortNumber,
            port_guid: Option<Guid>,
            full: bool,
        }
        let snapshot = scene.snapshot;
        let member = |(at, full): (PortId, bool)| Member {
            node: snapshot.node(at.guid).node_ref(),
            port: at.port,
            port_guid: snapshot.port(at).and_then(|port| port.guid),
            full,
        };
        let form = |it: Partition| Form {
            pkey: it.number,
            members: it.members.into_iter().map(member).collect(),
        };
        BTreeMap::from([(
            "partitions",
            Vec::from_iter(snapshot.partitions(scene.selection).into_iter().map(form)),
        )])
    }
}
