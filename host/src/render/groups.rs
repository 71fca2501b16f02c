//! `groups`: each multicast group with its members.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use madcap_core::wire::PortNumber;
use madcap_core::wire::administration::rate_gbps;
use madcap_model::text::grouped;
use madcap_model::{AnyLid, Membership, NodeRef, PortId};
use serde::Serialize;

use super::out::{Column, Out, Tone, cell};
use super::{Labels, Scene, View};

pub struct Groups(pub Vec<Membership>);

impl View for Groups {
    fn text(&self, out: &mut Out, _: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        if self.0.is_empty() {
            return out.line(Tone::Plain, "No multicast group was found.");
        }
        let has_records = self.0.iter().any(|group| group.record.is_some());
        let list = |ports: &BTreeSet<PortId>| labels.list(&Vec::from_iter(ports.iter().copied()));
        let row = |group: &Membership| {
            let told = group.record.map_or([(); 4].map(|()| "-".into()), |it| {
                let rate = rate_gbps(it.rate()).map_or("-".into(), |it| it.to_string());
                [
                    it.group().to_string(),
                    format!("{:#06x}", it.p_key().partition()),
                    it.mtu().to_string(),
                    rate,
                ]
            });
            let mut members = list(&group.receivers);
            if !group.senders.is_empty() {
                members += &format!(" (only sending: {})", list(&group.senders));
            }
            let mut row = vec![cell(format!("{:#x}", group.lid.0))];
            row.extend(told.into_iter().filter(|_| has_records).map(cell));
            let ports = [grouped(group.receivers.len() + group.senders.len()), members];
            row.extend(ports.map(|text| cell(if group.is_known { &text } else { "-" })));
            row
        };
        use Column::{Number, Short, Text};
        let told = [Short("MGID"), Short("P_Key"), Number("MTU"), Number("Gb/s")];
        let told = told.into_iter().filter(|_| has_records);
        let columns =
            [Short("MLID")].into_iter().chain(told).chain([Number("Ports"), Text("Members")]);
        out.table(&Vec::from_iter(columns), self.0.iter().map(row))
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<'a> {
            mlid: AnyLid,
            mgid: Option<String>,
            pkey: Option<u16>,
            mtu: Option<u32>,
            gbps: Option<f32>,
            sl: Option<u8>,
            members: Option<Vec<Member<'a>>>,
        }
        #[derive(Serialize)]
        struct Member<'a> {
            #[serde(flatten)]
            node: NodeRef<'a>,
            port: PortNumber,
            receives: bool,
        }
        let form = |group: &'a Membership| {
            let member = |at: &PortId| Member {
                node: scene.snapshot.node(at.guid).node_ref(),
                port: at.port,
                receives: group.receivers.contains(at),
            };
            Form {
                mlid: group.lid,
                mgid: group.record.map(|it| it.group().to_string()),
                pkey: group.record.map(|it| it.p_key().partition()),
                mtu: group.record.and_then(|it| it.mtu().name()?.parse().ok()),
                gbps: group.record.and_then(|it| rate_gbps(it.rate())),
                sl: group.record.map(|it| it.service_level()),
                members: group
                    .is_known
                    .then(|| group.receivers.union(&group.senders).map(member).collect()),
            }
        };
        BTreeMap::from([("groups", Vec::from_iter(self.0.iter().map(form)))])
    }
}
