//! The attribute of any MAD as named values, with nothing known about the device.

use madcap_core::catalogue::{self, Entry, Format, Technology};
use madcap_core::wire::administration::{DATA_OFFSET, RmppType, SaHeader};
use madcap_core::wire::mellanox::{AccessHeader, PageSelect, RegisterId};
use madcap_core::wire::{
    AdapterCongestionLog, AdapterCongestionSetting, AttributeId, Block, Class, ClassPortInfo,
    CongestionHeader, ControlTableBlock, CounterSet, Field, Header, Layout, Lid, LogType, Mad,
    Method, PortCongestionBlock, SmpHeader, Status, SwitchCongestionLog,
};

use super::fields::{self, Context, Fields, of_layout};
use super::omni_path_fields;

/// A congestion log starts in the room that other attributes leave free.
const LOG: usize = 32;
/// Within a Notice.
const TRAP_DETAILS: usize = 10;

/// The fields that mean something in this MAD. `None` if it can only be listed as bytes.
pub fn of_mad(header: &Header, mad: &[u8], show_keys: bool) -> Option<Fields> {
    let entry = catalogue::of_header(header).filter(|entry| entry.has_layout())?;
    if entry.technology == Technology::OmniPath {
        return omni_path_fields::of_mad(entry, mad, show_keys);
    }
    let class = header.class();
    let class_header = match class {
        Class::SUBNET => &SmpHeader::FIELDS[..1],
        Class::SUBNET_DIRECTED => SmpHeader::FIELDS,
        Class::CONGESTION => CongestionHeader::FIELDS,
        _ => &[],
    };
    let mut fields = of_layout(class_header, &mad[size_of::<Header>()..], show_keys);
    if let Format::Record { fields: own, holds } = entry.format {
        let size = entry.size?;
        return records(header, mad, size, |bytes| record(own, holds, bytes, show_keys));
    }
    match (header.method(), header.status()) {
        (Method::GET_RESPONSE, status) if status.is_redirect() && !class.is_subnet() => {
            fields.extend(of_layout(
                ClassPortInfo::FIELDS,
                mad.get(catalogue::data_offset(header)?..)?,
                show_keys,
            ));
        }
        (Method::GET | Method::GET_RESPONSE, Status::OK)
            if matches!(entry.format, Format::Register) =>
        {
            fields.extend(register(header, mad, show_keys)?)
        }
        // A refusal only echoes the request, and a Get only selects.
        (Method::GET_RESPONSE, status) if status != Status::OK => {}
        (Method::GET, _) if class != Class::ADMINISTRATION => {
            let all = attribute(entry, header, mad, show_keys).into_iter().flatten();
            fields.extend(all.filter(|field| field.0 == "PortSelect"));
        }
        _ => fields.extend(attribute(entry, header, mad, show_keys)?),
    }
    Some(fields)
}

/// A table that takes several MADs is listed as bytes, since its records lie across them.
fn records(
    header: &Header,
    mad: &[u8],
    size: usize,
    each: impl Fn(&[u8]) -> Fields,
) -> Option<Fields> {
    let (own, data) = (SaHeader::of(mad), mad.get(DATA_OFFSET..)?);
    let mut fields = of_layout(SaHeader::FIELDS, &mad[size_of::<Header>()..], false);
    fields.retain(|it| own.is_active() || ["AttributeOffset", "ComponentMask"].contains(&&*it.0));
    let is_ack = own.is_active() && own.rmpp_type() > RmppType::DATA;
    if header.status() != Status::OK || is_ack {
        return Some(fields);
    } else if header.method() != Method::GET_TABLE_RESPONSE {
        fields.extend(each(data));
        return Some(fields);
    }
    let data = match own.data_segment() {
        Some(1) if own.is_last() => data.get(..own.data_length())?,
        _ if mad.len() < Mad::SIZE => data,
        _ => return None,
    };
    let stride = size.max(usize::from(own.record_stride()) * 8);
    for (bytes, number) in data.chunks_exact(stride).zip(1..) {
        fields.extend(each(bytes).into_iter().map(|it| (format!("{} {number}", it.0), it.1)));
    }
    Some(fields)
}

fn record(
    own: &[Field],
    holds: Option<(AttributeId, usize)>,
    bytes: &[u8],
    show_keys: bool,
) -> Fields {
    let mut fields = of_layout(own, bytes, show_keys);
    let held = holds.and_then(|(id, offset)| {
        let entry = catalogue::find(Technology::InfiniBand, Class::SUBNET, id)?;
        let context = Context { modifier: 0, entries: (0, usize::MAX), counters: CounterSet::ALL };
        fields::decode(entry, context, bytes.get(offset..)?, show_keys)
    });
    let held = held.unwrap_or_default();
    fields.retain(|field| held.iter().all(|it| it.0 != field.0));
    fields.extend(held);
    fields
}

/// A request has only indexes, and leaves all else at zero.
fn register(header: &Header, mad: &[u8], show_keys: bool) -> Option<Fields> {
    let (own, start) = catalogue::register_fields(mad)?;
    let (id, whole) = (RegisterId(header.modifier() as u16), mad.get(AccessHeader::BLOCK_START..)?);
    let has_port = [RegisterId::PLIB, RegisterId::PMLP, RegisterId::PPHCR].contains(&id);
    let select = match start > AccessHeader::BLOCK_START {
        true => PageSelect::FIELDS,
        false => &PageSelect::FIELDS[..if has_port { 3 } else { 0 }],
    };
    let mut fields = vec![("Register".into(), Ok(fields::Value::both(id.0, id)))];
    fields.extend(of_layout(select, whole, show_keys));
    let is_shown = |field: &&Field| {
        header.method().is_response() || field.number(&mad[start..]).is_some_and(|it| it != 0)
    };
    fields.extend(of_layout(
        &Vec::from_iter(own.iter().filter(is_shown).copied()),
        &mad[start..],
        show_keys,
    ));
    Some(fields)
}

fn attribute(entry: &Entry, header: &Header, mad: &[u8], show_keys: bool) -> Option<Fields> {
    let data = mad.get(catalogue::data_offset(header)?..).unwrap_or_default();
    // The administrator's other methods carry a table of records, or a part of one.
    if (entry.class, entry.id) == (Class::ADMINISTRATION, AttributeId::PATH_RECORD)
        && !matches!(header.method(), Method::GET | Method::GET_RESPONSE)
    {
        return None;
    }
    if let Format::List = entry.format {
        return congestion_list(entry.id, mad, data);
    }
    let modifier = header.modifier();
    let first = match Block::requested(entry.id, modifier, None) {
        Some(Block::Guids { index, .. }) => u32::from(index) * 8,
        Some(Block::PKeys { index, .. }) => u32::from(index) * 32,
        Some(Block::Linear { index }) => u32::from(index) * 64,
        Some(Block::Multicast { index, .. }) => {
            u32::from(Lid::FIRST_MULTICAST.0) + u32::from(index) * 32
        }
        _ => 0,
    };
    let context = Context { modifier, entries: (first, usize::MAX), counters: CounterSet::ALL };
    let mut fields = fields::decode(entry, context, data, show_keys)?;
    if let Some(details) = catalogue::keyless_trap(mad) {
        fields.pop();
        fields.extend(of_layout(details, &data[TRAP_DETAILS..], false));
    }
    Some(fields)
}

fn congestion_list(id: AttributeId, mad: &[u8], data: &[u8]) -> Option<Fields> {
    match id {
        AttributeId::PORT_CONGESTION_SETTING => {
            listed(data, |it: &PortCongestionBlock| it.entries().collect())
        }
        AttributeId::ADAPTER_CONGESTION_SETTING => {
            listed(data, |it: &AdapterCongestionSetting| it.entries().collect())
        }
        AttributeId::CONGESTION_CONTROL_TABLE => {
            listed(data, |it: &ControlTableBlock| it.entries().collect())
        }
        AttributeId::CONGESTION_LOG if LogType(*mad.get(LOG)?) == LogType::SWITCH => {
            listed(&mad[LOG..], |it: &SwitchCongestionLog| it.entries().collect())
        }
        AttributeId::CONGESTION_LOG => {
            listed(&mad[LOG..], |it: &AdapterCongestionLog| it.entries().collect())
        }
        _ => None,
    }
}

/// A structure's own fields, and then those of each of its entries.
fn listed<A: Layout, Item: Layout>(
    data: &[u8],
    entries: impl Fn(&A) -> Vec<Item>,
) -> Option<Fields> {
    let (whole, _) = A::read_from_prefix(data).ok()?;
    let mut fields = of_layout(A::FIELDS, data, false);
    for (index, entry) in entries(&whole).iter().enumerate() {
        let named = of_layout(Item::FIELDS, entry.as_bytes(), false).into_iter();
        fields.extend(named.map(|(name, value)| (format!("{name} {index}"), value)));
    }
    Some(fields)
}
