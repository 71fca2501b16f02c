//! `counters --details`: the causes of a port's receive errors and discards.

use std::collections::BTreeMap;
use std::io::{self, Write};

use madcap_core::wire::{Class, CounterGroup, Mad, Method};
use madcap_model::text::grouped;
use madcap_model::{Answer, AttributeRef, Gaps, Labels, PortId, Reading, Tagged, Topic};
use serde::Serialize;

use super::out::{Column, Out, Tone, cell};
use super::{CounterReport, Scene, View};

/// The attributes that hold details, each with what its absence leaves unknown.
const GROUPS: [(CounterGroup, Topic); 2] = [
    (CounterGroup::RCV_ERROR_DETAILS, Topic::RcvErrorDetails),
    (CounterGroup::XMIT_DISCARD_DETAILS, Topic::XmitDiscardDetails),
];

/// Each detail has 16 bits, and stops here.
const SATURATED: u64 = 0xFFFF;

type Details = Reading<Vec<(&'static str, u64)>>;

pub struct DetailedCounters {
    pub report: CounterReport,
    /// In the order of [`GROUPS`].
    ports: BTreeMap<PortId, Vec<Details>>,
}

impl DetailedCounters {
    /// `ask` gets the answers for one attribute, one for each port.
    pub fn new<E>(
        report: CounterReport,
        mut ask: impl FnMut(AttributeRef) -> Result<Vec<Answer>, E>,
    ) -> Result<Self, E> {
        let mut ports = BTreeMap::<_, Vec<_>>::new();
        for (group, _) in GROUPS {
            for Answer { node, port, data, .. } in
                ask(AttributeRef::new(Class::PERFORMANCE, group.id()))?
            {
                let details = data.map(|data| counters(group, &data));
                ports
                    .entry(PortId { guid: node, port: port.unwrap_or_default() })
                    .or_default()
                    .push(details);
            }
        }
        Ok(Self { report, ports })
    }

    pub fn add_gaps(&self, gaps: &mut Gaps) {
        for (at, groups) in &self.ports {
            for (details, (_, topic)) in groups.iter().zip(GROUPS) {
                if let Err(gap) = *details {
                    gaps.add(at.guid, Some(at.port), topic, gap);
                }
            }
        }
    }
}

fn counters(group: CounterGroup, data: &[u8]) -> Vec<(&'static str, u64)> {
    let mut reply = Mad::request(Class::PERFORMANCE, Method::GET_RESPONSE, group.id(), 0);
    reply.payload_mut()[..data.len()].copy_from_slice(data);
    group.counters(&reply).map(|counter| (counter.name, counter.value)).collect()
}

impl View for DetailedCounters {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        self.report.text(out, scene, labels)?;
        // As with the totals, a single port shows its zeros too.
        let shows_zeros = scene.ports().nth(1).is_none();
        let mut rows = Vec::new();
        for node in labels.in_order(scene.selection) {
            for port in scene.selection.ports(node) {
                let groups = self.ports.get(&node.id(port.number)).into_iter().flatten();
                let details = groups.flatten().flatten().filter(|it| it.1 > 0 || shows_zeros);
                rows.extend(details.map(|(name, value)| {
                    let remark =
                        Tone::Warning.cell(if *value == SATURATED { "saturated" } else { "" });
                    vec![
                        cell(labels.node(node.guid)),
                        cell(labels.port_number(node.guid, port.number)),
                        cell(name),
                        cell(grouped(value)),
                        remark,
                    ]
                }));
            }
        }
        if self.ports.values().flatten().all(Result::is_err) {
            return Ok(());
        }
        writeln!(out)?;
        if rows.is_empty() {
            return out.line(Tone::Plain, "Every error detail that was read is at 0.");
        }
        let columns = [
            Column::Text("Node"),
            Column::Number("Port"),
            Column::Short("Error detail"),
            Column::Number("Count"),
            Column::Short(""),
        ];
        out.table(&columns, rows)
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        let details = |at: PortId| {
            let groups = self.ports.get(&at).map(|groups| {
                let by_name =
                    |details: &Details| Tagged::from(details.clone().map(BTreeMap::from_iter));
                BTreeMap::from_iter(
                    GROUPS.iter().map(|it| it.0.name()).zip(groups.iter().map(by_name)),
                )
            });
            BTreeMap::from([("details", groups)])
        };
        BTreeMap::from([("ports", self.report.entries(scene, details))])
    }
}
