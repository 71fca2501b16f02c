//! The fields of each congestion setting, as JSON keys and as columns.

use madcap_core::wire::{
    AdapterCongestionEvent, AdapterCongestionSetting, CongestionKeyInfo, PortCongestion,
    PortNumber, PortSet, ServiceLevelCongestion, SwitchCongestionEvent, SwitchCongestionSetting,
};
use madcap_model::text::ranges;
use serde::{Serialize, Serializer};

#[derive(Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    Number(u32),
    Flag(bool),
    Word(&'static str),
    Ports(Vec<u8>),
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Flag(flag) => f.write_str(if *flag { "yes" } else { "no" }),
            Self::Word(word) => f.write_str(word),
            Self::Ports(ports) if ports.is_empty() => f.write_str("none"),
            Self::Ports(ports) => {
                f.write_str(&ranges(&ports.iter().copied().map(PortNumber).collect::<Vec<_>>()))
            }
        }
    }
}

pub struct Field {
    pub key: &'static str,
    pub title: &'static str,
    pub value: Value,
}

/// Serializes as an object.
pub struct Fields(pub Vec<Field>);

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|field| (field.key, &field.value)))
    }
}

fn fields<const N: usize>(list: [(&'static str, &'static str, Value); N]) -> Fields {
    Fields(list.into_iter().map(|(key, title, value)| Field { key, title, value }).collect())
}

fn number(number: impl Into<u32>) -> Value {
    Value::Number(number.into())
}

pub fn ports(set: PortSet) -> Value {
    Value::Ports(set.iter().map(|port| port.0).collect())
}

pub fn key(info: &CongestionKeyInfo) -> Fields {
    fields([
        ("protected", "Protected", Value::Flag(info.is_protected())),
        ("lease_seconds", "Lease (s)", number(info.lease_period())),
        ("violations", "Violations", number(info.violations())),
    ])
}

pub fn switch(setting: &SwitchCongestionSetting) -> Fields {
    fields([
        ("threshold", "Threshold", number(setting.threshold())),
        ("packet_size", "Packet size", number(setting.packet_size())),
        ("marking_rate", "Marking rate", number(setting.marking_rate())),
        ("cs_threshold", "CS threshold", number(setting.starvation_threshold())),
        ("cs_return_delay", "CS delay", number(setting.return_delay())),
        ("victim_mask", "Victim ports", ports(setting.victim_mask())),
        ("credit_mask", "Credit ports", ports(setting.credit_mask())),
        ("control_map", "Control map", number(setting.control_map().0)),
    ])
}

pub fn port(element: &PortCongestion) -> Fields {
    let kind = if element.is_starvation() { "starvation" } else { "congestion" };
    fields([
        ("valid", "Valid", Value::Flag(element.is_valid())),
        ("control_type", "Control type", Value::Word(kind)),
        ("threshold", "Threshold", number(element.threshold())),
        ("packet_size", "Packet size", number(element.packet_size())),
        ("marking_rate", "Marking rate", number(element.parameter())),
    ])
}

pub fn adapter(setting: &AdapterCongestionSetting) -> Fields {
    fields([
        ("port_control", "Port control", number(setting.port_control())),
        ("control_map", "Control map", number(setting.control_map())),
    ])
}

pub fn level(entry: &ServiceLevelCongestion) -> Fields {
    fields([
        ("ccti_timer", "CCTI timer", number(entry.ccti_timer())),
        ("ccti_increase", "CCTI increase", number(entry.ccti_increase())),
        ("trigger_threshold", "Trigger threshold", number(entry.trigger_threshold())),
        ("ccti_min", "CCTI min", number(entry.ccti_min())),
    ])
}

pub fn switch_event(event: &SwitchCongestionEvent) -> Fields {
    fields([
        ("source_lid", "Source LID", number(event.source().0)),
        ("destination_lid", "Destination LID", number(event.destination().0)),
        ("sl", "SL", number(event.service_level())),
        ("timestamp", "Timestamp", number(event.timestamp())),
    ])
}

pub fn adapter_event(event: &AdapterCongestionEvent) -> Fields {
    fields([
        ("local_lid", "Local LID", number(event.local_lid().0)),
        ("local_qp", "Local QP", number(event.local_queue_pair())),
        ("remote_lid", "Remote LID", number(event.remote_lid().0)),
        ("remote_qp", "Remote QP", number(event.remote_queue_pair())),
        ("sl", "SL", number(event.service_level())),
        ("service_type", "Service type", number(event.service_type())),
        ("timestamp", "Timestamp", number(event.timestamp())),
    ])
}
