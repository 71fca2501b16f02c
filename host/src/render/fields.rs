//! An attribute's bytes as named values.

use std::fmt::Display;

use madcap_core::catalogue::{Entry, Format};
use madcap_core::policy::Skip;
use madcap_core::wire::omni_path::Blocks;
use madcap_core::wire::{
    Attribute, AttributeId, Block, Class, Counter, CounterGroup, CounterSet, Field, FieldKind,
    GuidBlock, Layout, Lid, LinearBlock, Method, MulticastBlock, NodeDescription, PKeyBlock,
    PerformanceMask, PerformanceMask2, PortNumber, SlToVlTable, VlArbitrationBlock,
};
use madcap_model::text::{ranges, safe};
use madcap_model::{Answer, AttributeRef, Gap, Node, Reading, Technology};
use serde::Serialize;

#[derive(Serialize)]
pub struct Value {
    /// For a field of up to 64 bits that is not a GUID or a key.
    pub number: Option<u64>,
    pub text: String,
}

impl Value {
    pub fn text(text: impl Display) -> Self {
        Self { number: None, text: text.to_string() }
    }

    /// An entry of a linear forwarding table.
    pub fn route(port: PortNumber) -> Self {
        match port {
            PortNumber::NO_ROUTE => Self::both(port.0, "no route"),
            _ => Self::both(port.0, format!("port {port}")),
        }
    }

    /// An entry of a multicast forwarding table.
    pub fn members(mask: u64, ports: impl Iterator<Item = PortNumber>) -> Self {
        match mask {
            0 => Self::both(mask, "none"),
            _ => Self::both(mask, format!("ports {}", ranges(&ports.collect::<Vec<_>>()))),
        }
    }

    pub fn both(number: impl Into<u64>, text: impl Display) -> Self {
        Self { number: Some(number.into()), text: text.to_string() }
    }
}

pub type Fields = Vec<(String, Reading<Value>)>;

/// An object in wire order. A counter that the device lacks has no key.
pub struct ByName(pub Fields);

impl Serialize for ByName {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.0
                .iter()
                .filter_map(|(name, value)| Some::<(_, &Value)>((name, value.as_ref().ok()?))),
        )
    }
}

/// What the bytes of an attribute do not say themselves. The fields are those of an [`Answer`].
#[derive(Clone, Copy)]
pub struct Context {
    pub modifier: u32,
    pub entries: (u32, usize),
    pub counters: CounterSet,
}

/// The data of an InfiniBand attribute. `None` if it is a list, or is too short to be read.
pub fn decode(entry: &Entry, context: Context, data: &[u8], show_keys: bool) -> Option<Fields> {
    let layout = match entry.format {
        Format::Fields(layout) => layout,
        Format::Text => return description(data),
        Format::Block => return table(entry.id, context, data),
        Format::Counters(group) => return counters(group, data),
        _ => return None,
    };
    let has_performance_masks =
        (entry.class, entry.id) == (Class::PERFORMANCE, AttributeId::CLASS_PORT_INFO);
    let named = layout.iter().map(|field| {
        let is_absent = Counter::from_name(field.name())
            .is_some_and(|counter| !context.counters.contains(counter));
        let value = if is_absent {
            Err(Skip::NotAdvertised.into())
        } else {
            // Data is cut short only where it did not arrive whole.
            value(field, data, show_keys, has_performance_masks).ok_or(Gap::GARBLED)
        };
        (field.name().to_owned(), value)
    });
    Some(named.collect())
}

pub fn description(data: &[u8]) -> Option<Fields> {
    let text = safe(read::<NodeDescription>(data)?.text());
    Some(vec![("NodeString".into(), Ok(Value::text(text)))])
}

fn counters(group: CounterGroup, data: &[u8]) -> Option<Fields> {
    let mut mad = group.request(Method::GET_RESPONSE, PortNumber(0), 0);
    let payload = mad.payload_mut();
    // No group reaches into the last 32 bytes, which `ibsim-run` garbles.
    let intact = payload.len() - 32;
    payload[..intact].copy_from_slice(data.get(..intact)?);
    let (port, select) = group.selection(&mad);
    let head = [("PortSelect".into(), u64::from(port.0)), ("CounterSelect".into(), select)];
    let counters = group.counters(&mad).map(|counter| {
        let index = counter.index.map(|index| index.to_string()).unwrap_or_default();
        (format!("{}{index}", counter.name), counter.value)
    });
    let named = |(name, number)| (name, Ok(Value::both(number, number)));
    Some(head.into_iter().chain(counters).map(named).collect())
}

fn read<A: Layout>(data: &[u8]) -> Option<A> {
    A::read_from_prefix(data).ok().map(|(value, _)| value)
}

pub fn as_bytes(data: &[u8]) -> Fields {
    let rows = data.chunks(16).zip((0..).step_by(16));
    rows.map(|(row, offset)| (format!("byte {offset}"), Ok(Value::text(hex::encode(row)))))
        .collect()
}

/// Each field of `layout`. Those that `data` is too short for are gaps.
pub fn of_layout(layout: &[Field], data: &[u8], show_keys: bool) -> Fields {
    let named = |field: &Field| {
        (field.name().into(), value(field, data, show_keys, false).ok_or(Gap::NOT_IN_FILE))
    };
    layout.iter().map(named).collect()
}

fn value(field: &Field, data: &[u8], show_keys: bool, is_performance_mask: bool) -> Option<Value> {
    let (text, number) = (field.text(data)?, field.number(data));

    Some(match (field.kind(), number, field.name()) {
        (FieldKind::Key, ..) if show_keys => {
            let bytes = data.get(field.bit_offset() / 8..)?.get(..field.bit_width() / 8)?;
            Value::text(format!("0x{}", hex::encode(bytes)))
        }
        (_, Some(bits), "CapabilityMask") if is_performance_mask => {
            Value::both(bits, PerformanceMask(bits as u16))
        }
        (_, Some(bits), "CapabilityMask2") if is_performance_mask => {
            Value::both(bits, PerformanceMask2(bits as u32))
        }
        (FieldKind::Number | FieldKind::Code, Some(number), _) => Value::both(number, text),
        _ => Value::text(text),
    })
}

fn table(id: AttributeId, context: Context, data: &[u8]) -> Option<Fields> {
    let block = Block::requested(id, context.modifier, None)?;
    let (first, count) = context.entries;
    let (label, values): (&str, Vec<Value>) = match block {
        Block::Guids { .. } => {
            ("GUID", read::<GuidBlock>(data)?.entries().map(Value::text).collect())
        }
        Block::PKeys { .. } => (
            "P_Key",
            read::<PKeyBlock>(data)?.entries().map(|key| Value::both(key.0, key)).collect(),
        ),
        Block::SlToVl { .. } => (
            "SL",
            read::<SlToVlTable>(data)?
                .entries()
                .map(|lane| Value::both(lane, format!("VL{lane}")))
                .collect(),
        ),
        Block::VlArbitration { .. } => {
            ("Entry", read::<VlArbitrationBlock>(data)?.entries().map(Value::text).collect())
        }
        Block::Linear { .. } => {
            ("LID", read::<LinearBlock>(data)?.entries().map(Value::route).collect())
        }
        Block::Multicast { position, .. } => {
            let ports =
                |mask: u16| Value::members(mask.into(), MulticastBlock::ports(position, mask));
            ("LID", read::<MulticastBlock>(data)?.entries().map(ports).collect())
        }
        _ => return None,
    };
    let name = |index: u32| match label {
        "LID" => format!("LID {}", Lid(index as u16)),
        _ => format!("{label} {index}"),
    };
    Some((first..).zip(values).take(count).map(|(index, value)| (name(index), Ok(value))).collect())
}

/// Which part of a table an answer holds, where its entries' names do not say.
pub fn part(subject: AttributeRef, answer: &Answer, node: &Node) -> Option<String> {
    if node.technology() == Technology::OmniPath {
        let blocks = Blocks::requested(subject.id, answer.modifier)
            .filter(|_| node.port_count >= 64 && subject.id == MulticastBlock::ID)?;
        return Some(format!("from port {}", blocks.first_port()));
    }
    match Block::requested(subject.id, answer.modifier, None).filter(|_| answer.entries.1 > 0)? {
        Block::SlToVl { input, .. } if node.is_switch() => Some(format!("from port {input}")),
        Block::VlArbitration { part, .. } => {
            let half = if part % 2 == 0 { ", second block" } else { "" };
            Some(format!("{} priority{half}", if part <= 2 { "low" } else { "high" }))
        }
        Block::Multicast { position, .. } => Some(format!("position {position}")),
        _ => None,
    }
}
