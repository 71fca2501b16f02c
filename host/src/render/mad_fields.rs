//! The attribute of any MAD as named values, with nothing known about the device.

use madcap_core::wire::{
    AdapterCongestionLog, AdapterCongestionSetting, AttributeId, Block, Class, ClassPortInfo,
    CongestionHeader, CongestionInfo, CongestionKeyInfo, ControlTableBlock, CounterGroup,
    CounterSet, Header, Layout, Lid, LogType, Mad, Method, Notice, PathRecord, PortCongestionBlock,
    SamplesControl, SmpHeader, Status, SwitchCongestionLog, SwitchCongestionSetting, Timestamp,
    omni_path,
};
use madcap_formats::capture::harmless_trap;
use madcap_model::Subject;
use zerocopy::FromBytes;

use super::fields::{self, Context, Fields, Value, of_layout};
use super::omni_path_fields;

const DATA: usize = 64;
const LOG: usize = 32;
const RECORD: usize = 56;
const TRAP_DETAILS: usize = 74;

pub fn attribute_name(header: &Header) -> Option<&'static str> {
    if header.base_version() == omni_path::Mad::VERSION {
        return omni_path_fields::attribute_name(header);
    }
    let id = header.attribute_id();
    let name = id.name(header.class()).or_else(|| Some(group(header)?.name()));
    name.filter(|_| {
        header.base_version() == Header::BASE_VERSION && header.class().name().is_some()
    })
}

fn group(header: &Header) -> Option<CounterGroup> {
    CounterGroup::with_id(header.attribute_id()).filter(|_| header.class() == Class::PERFORMANCE)
}

/// The fields that mean something in this MAD. `None` if it can only be listed as bytes.
pub fn of_mad(header: &Header, mad: &[u8], show_keys: bool) -> Option<Fields> {
    if header.base_version() == omni_path::Mad::VERSION {
        return omni_path_fields::of_mad(mad, show_keys);
    }
    attribute_name(header)?;
    let class = header.class();
    let class_header = match class {
        Class::SUBNET => &SmpHeader::FIELDS[..1],
        Class::SUBNET_DIRECTED => SmpHeader::FIELDS,
        Class::CONGESTION => CongestionHeader::FIELDS,
        _ => &[],
    };
    let mut fields = of_layout(class_header, &mad[size_of::<Header>()..], show_keys);
    match (header.method(), header.status()) {
        (Method::GET_RESPONSE, status) if status.is_redirect() && !class.is_subnet() => {
            fields.extend(of_layout(ClassPortInfo::FIELDS, mad.get(DATA..)?, show_keys));
        }
        // A refusal only echoes the request, and a Get only selects.
        (Method::GET_RESPONSE, status) if status != Status::OK => {}
        (Method::GET, _) if class != Class::ADMINISTRATION => {
            let all = attribute(header, mad, show_keys).into_iter().flatten();
            fields.extend(all.filter(|field| field.0 == "PortSelect"));
        }
        _ => fields.extend(attribute(header, mad, show_keys)?),
    }
    Some(fields)
}

fn attribute(header: &Header, mad: &[u8], show_keys: bool) -> Option<Fields> {
    let from = |offset: usize| mad.get(offset..).unwrap_or_default();
    let (class, id) = (header.class(), header.attribute_id());
    let (layout, offset) = match (class, id) {
        (Class::ADMINISTRATION, AttributeId::PATH_RECORD)
            if matches!(header.method(), Method::GET | Method::GET_RESPONSE) =>
        {
            (PathRecord::FIELDS, RECORD)
        }
        (Class::ADMINISTRATION, AttributeId::CLASS_PORT_INFO) => (ClassPortInfo::FIELDS, RECORD),
        (Class::ADMINISTRATION, _) => return None,
        (Class::PERFORMANCE, AttributeId::SAMPLES_CONTROL) => (SamplesControl::FIELDS, DATA),
        (Class::PERFORMANCE, _) if group(header).is_some() => return counters(group(header)?, mad),
        (_, AttributeId::NOTICE) => {
            let mut fields = of_layout(Notice::FIELDS, from(DATA), show_keys);
            if let Some(details) = harmless_trap(mad).filter(|_| class.is_subnet()) {
                fields.pop();
                fields.extend(of_layout(details, from(TRAP_DETAILS), false));
            }
            return Some(fields);
        }
        (Class::PERFORMANCE, _) => return queried(header, from(DATA), show_keys),
        (_, AttributeId::CLASS_PORT_INFO) => (ClassPortInfo::FIELDS, DATA),
        (Class::CONGESTION, _) => return congestion(id, mad, show_keys),
        _ => return queried(header, mad.get(DATA..DATA + 64).unwrap_or(from(DATA)), show_keys),
    };
    Some(of_layout(layout, from(offset), show_keys))
}

/// An attribute that `query` shows too.
fn queried(header: &Header, data: &[u8], show_keys: bool) -> Option<Fields> {
    let (id, modifier) = (header.attribute_id(), header.modifier());
    let class = if header.class().is_subnet() { Class::SUBNET } else { header.class() };
    let block = Block::requested(id, modifier, None).filter(|_| class == Class::SUBNET);
    let first = match block {
        _ if data.len() < 64 && (block.is_some() || id == AttributeId::NODE_DESCRIPTION) => {
            return None;
        }
        Some(Block::Guids { index, .. }) => u32::from(index) * 8,
        Some(Block::PKeys { index, .. }) => u32::from(index) * 32,
        Some(Block::Linear { index }) => u32::from(index) * 64,
        Some(Block::Multicast { index, .. }) => {
            u32::from(Lid::FIRST_MULTICAST.0) + u32::from(index) * 32
        }
        _ => 0,
    };
    let context = Context { modifier, entries: (first, usize::MAX), counters: CounterSet::ALL };
    Some(fields::decode(Subject { class, id }, context, data, show_keys))
}

fn counters(group: CounterGroup, mad: &[u8]) -> Option<Fields> {
    let intact = mad.len();
    // No group reaches into the last 32 bytes, which `ibsim-run` garbles.
    let padded = [mad, &[0; 32]].concat();
    let (mad, _) = Mad::ref_from_prefix(&padded).ok().filter(|_| intact >= Mad::SIZE - 32)?;
    let (port, select) = group.selection(mad);
    let head = [("PortSelect".into(), u64::from(port.0)), ("CounterSelect".into(), select)];
    let counters = group.counters(mad).map(|counter| {
        let index = counter.index.map(|index| index.to_string()).unwrap_or_default();
        (format!("{}{index}", counter.name), counter.value)
    });
    Some(
        head.into_iter()
            .chain(counters)
            .map(|(name, number)| (name, Ok(Value::both(number, number))))
            .collect(),
    )
}

fn congestion(id: AttributeId, mad: &[u8], show_keys: bool) -> Option<Fields> {
    let data = mad.get(DATA..)?;
    let plain = |layout| Some(of_layout(layout, data, show_keys));
    match id {
        AttributeId::CONGESTION_INFO => plain(CongestionInfo::FIELDS),
        AttributeId::CONGESTION_KEY_INFO => plain(CongestionKeyInfo::FIELDS),
        AttributeId::SWITCH_CONGESTION_SETTING => plain(SwitchCongestionSetting::FIELDS),
        AttributeId::TIMESTAMP => plain(Timestamp::FIELDS),
        AttributeId::PORT_CONGESTION_SETTING => {
            listed(data, |it: &PortCongestionBlock| it.entries().collect())
        }
        AttributeId::ADAPTER_CONGESTION_SETTING => {
            listed(data, |it: &AdapterCongestionSetting| it.entries().collect())
        }
        AttributeId::CONGESTION_CONTROL_TABLE => {
            listed(data, |it: &ControlTableBlock| it.entries().collect())
        }
        AttributeId::CONGESTION_LOG if LogType(mad[LOG]) == LogType::SWITCH => {
            listed(&mad[LOG..], |it: &SwitchCongestionLog| it.entries().collect())
        }
        AttributeId::CONGESTION_LOG => {
            listed(&mad[LOG..], |it: &AdapterCongestionLog| it.entries().collect())
        }
        _ => None,
    }
}

/// A structure's own fields, and then those of each of its entries.
fn listed<A: Layout, Entry: Layout>(
    data: &[u8],
    entries: impl Fn(&A) -> Vec<Entry>,
) -> Option<Fields> {
    let (whole, _) = A::read_from_prefix(data).ok()?;
    let mut fields = of_layout(A::FIELDS, data, false);
    for (index, entry) in entries(&whole).iter().enumerate() {
        let named = of_layout(Entry::FIELDS, entry.as_bytes(), false).into_iter();
        fields.extend(named.map(|(name, value)| (format!("{name} {index}"), value)));
    }
    Some(fields)
}
