//! The JSON of `cc`.

use madcap_core::wire::CongestionMask;
use madcap_model::{Congestion, Log, Node, NodeRef, Port, Reading, Selection, Tagged};
use serde::Serialize;

use super::events;
use super::fields::{self, Fields, Value};
use crate::render::{Scene, Streamed};

#[derive(Serialize)]
struct Report<A> {
    agents: A,
}

#[derive(Serialize)]
struct Agent<'a> {
    #[serde(flatten)]
    node: NodeRef<'a>,
    port: u8,
    congestion: Tagged<Settings>,
}

#[derive(Serialize)]
struct Settings {
    enhanced_port0_cc: bool,
    control_table_cap: Tagged<u8>,
    key: Tagged<Fields>,
    switch: Tagged<Fields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block_size: Option<u8>,
    ports: Vec<Element>,
    adapter: Tagged<Adapter>,
    control_table: Tagged<Vec<Delay>>,
    log: Tagged<Events>,
}

#[derive(Serialize)]
struct Element {
    port: u8,
    block_size_assumed: bool,
    setting: Tagged<Fields>,
}

#[derive(Serialize)]
struct Adapter {
    #[serde(flatten)]
    fields: Fields,
    service_levels: Vec<Fields>,
}

#[derive(Serialize)]
struct Delay {
    shift: u8,
    multiplier: u16,
}

#[derive(Serialize)]
struct Events {
    count: u16,
    timestamp: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    ports: Option<Value>,
    events: Vec<Fields>,
}

pub fn report<'a>(scene: &'a Scene<'a>) -> impl Serialize {
    let agent = move |(node, port): (&'a Node, &'a Port)| Agent {
        node: node.node_ref(),
        port: port.number.0,
        congestion: tagged(&port.congestion.get(), |it| settings(it, scene.selection)),
    };
    Report { agents: Streamed(move || scene.selection.agents(scene.snapshot).map(agent)) }
}

fn tagged<T, Form>(reading: &Reading<T>, form: impl FnOnce(&T) -> Form) -> Tagged<Form> {
    reading.as_ref().map(form).map_err(|&gap| gap).into()
}

fn settings(it: &Congestion, selection: Selection) -> Settings {
    let ports =
        it.ports.iter().filter(|element| selection.has_port(element.port)).map(|element| Element {
            port: element.port.0,
            block_size_assumed: it.rests_on_assumption(element.port),
            setting: tagged(&element.setting, fields::port),
        });
    Settings {
        enhanced_port0_cc: CongestionMask(it.agent.capability_mask())
            .contains(CongestionMask::ENHANCED_PORT0),
        control_table_cap: tagged(&it.info, |info| info.control_table_cap()),
        key: tagged(&it.key, fields::key),
        switch: tagged(&it.switch, fields::switch),
        block_size: (!it.ports.is_empty()).then(|| it.block_size.unwrap_or_default().ports()),
        ports: ports.collect(),
        adapter: tagged(&it.adapter, |setting| Adapter {
            fields: fields::adapter(setting),
            service_levels: setting.entries().map(|entry| fields::level(&entry)).collect(),
        }),
        control_table: tagged(&it.table, |table| {
            table
                .entries()
                .map(|entry| Delay { shift: entry.shift(), multiplier: entry.multiplier() })
                .collect()
        }),
        log: tagged(&it.log, |log| {
            let (count, events) = events(log);
            match log {
                Log::Switch(log) => Events {
                    count,
                    events,
                    timestamp: log.timestamp(),
                    ports: Some(fields::ports(log.port_map())),
                },
                Log::Adapter(log) => {
                    Events { count, events, timestamp: log.timestamp(), ports: None }
                }
            }
        }),
    }
}
