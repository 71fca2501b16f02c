//! The attribute of an Omni-Path MAD as named values.

use madcap_core::catalogue::{Entry, Format, Scope};
use madcap_core::wire::omni_path::{
    ClearPortStatus, DataCounters, DirectedHeader, ErrorCounters, Mad, PortRecord, PortSelection,
    PortStatus,
};
use madcap_core::wire::{Attribute, AttributeId, Class, Header, Layout, Method, PortSet, Status};
use madcap_model::Answer;
use madcap_model::text::ranges;

use super::fields::{Fields, Value, description, of_layout};

/// The fields of the data that came in answer to `query`, up to the last entry in use of a table.
pub fn of_answer(entry: &Entry, answer: &Answer, data: &[u8], show_keys: bool) -> Option<Fields> {
    let mut mad = Mad::request(entry.class, Method::GET_RESPONSE, entry.id, answer.modifier);
    mad.append(data).ok()?;
    let mut fields = attribute(entry, &mad, show_keys)?;
    if answer.entries.1 > 0 {
        fields.truncate(answer.entries.1);
    }
    Some(fields)
}

/// The fields that mean something in this MAD. `None` if it can only be listed as bytes, as when its
/// counts do not match its length.
pub fn of_mad(entry: &Entry, bytes: &[u8], show_keys: bool) -> Option<Fields> {
    let mad = Mad::from_bytes(bytes).ok()?;
    let header = mad.header();
    let class_header = match header.class() {
        Class::SUBNET => &DirectedHeader::FIELDS[..1],
        Class::SUBNET_DIRECTED => DirectedHeader::FIELDS,
        _ => &[],
    };
    let mut fields = of_layout(class_header, &bytes[size_of::<Header>()..], show_keys);
    fields.extend(match (header.method(), entry.id) {
        (Method::GET_RESPONSE, _) if header.status() != Status::OK => Vec::new(),
        (Method::GET, PortStatus::ID) => of_layout(&PortStatus::FIELDS[..2], mad.payload(), false),
        (Method::GET, DataCounters::ID | ErrorCounters::ID) => selection(&mad)?,
        (Method::GET, _) => Vec::new(),
        _ => attribute(entry, &mad, show_keys)?,
    });
    Some(fields)
}

fn named<A: Layout>(value: &A, suffix: &str) -> Fields {
    with_suffix(of_layout(A::FIELDS, value.as_bytes(), false), suffix)
}

fn with_suffix(fields: Fields, suffix: &str) -> Fields {
    fields.into_iter().map(|(name, value)| (name + suffix, value)).collect()
}

fn selection(mad: &Mad) -> Option<Fields> {
    let selection: PortSelection = mad.data().ok()?;
    Some(with_ports(named(&selection, ""), selection.ports()))
}

/// Lists the ports of the mask that `fields` start with.
fn with_ports(mut fields: Fields, ports: PortSet) -> Fields {
    fields[0].1 = Ok(Value::text(ranges(&ports.iter().collect::<Vec<_>>())));
    fields
}

fn attribute(entry: &Entry, mad: &Mad, show_keys: bool) -> Option<Fields> {
    match (entry.format, entry.size) {
        (Format::Text, _) => description(mad.payload()),
        (Format::Fields(layout), Some(size)) if entry.scope == Scope::Port => {
            let ports = mad.payload().chunks(size.next_multiple_of(8));
            let numbers = u32::from(mad.header().modifier() as u8)..;
            let each = |(bytes, port)| {
                let suffix = if mad.count() > 1 { format!(" port {port}") } else { String::new() };
                with_suffix(of_layout(layout, bytes, show_keys), &suffix)
            };
            Some(ports.zip(numbers).take(mad.count().max(1).into()).flat_map(each).collect())
        }
        (Format::Fields(layout), Some(size)) => {
            Some(of_layout(layout, mad.payload().get(..size)?, show_keys))
        }
        (Format::Block, _) => table(mad, entry.id),
        (Format::List, _) => list(mad, entry.id),
        _ => None,
    }
}

fn table(mad: &Mad, id: AttributeId) -> Option<Fields> {
    Some(match id {
        AttributeId::LINEAR_FORWARDING_TABLE => {
            let entries = mad.linear_entries().ok()?;
            entries.map(|(lid, port)| (format!("LID {lid}"), Ok(Value::route(port)))).collect()
        }
        AttributeId::MULTICAST_FORWARDING_TABLE => {
            let entries = mad.multicast_entries().ok()?.map(|entry| {
                (format!("LID {}", entry.lid), Ok(Value::members(entry.mask, entry.ports())))
            });
            entries.collect()
        }
        _ => return None,
    })
}

fn list(mad: &Mad, id: AttributeId) -> Option<Fields> {
    Some(match id {
        ClearPortStatus::ID => {
            let clear: ClearPortStatus = mad.data().ok()?;
            with_ports(named(&clear, ""), clear.ports())
        }
        PortStatus::ID => {
            let (status, lanes) = mad.port_status().ok()?;
            let lanes = lanes.flat_map(|(lane, counters)| named(&counters, &format!(" VL{lane}")));
            named(&status, "").into_iter().chain(lanes).collect()
        }
        DataCounters::ID => ports::<DataCounters>(mad)?,
        ErrorCounters::ID => ports::<ErrorCounters>(mad)?,
        _ => return None,
    })
}

fn ports<P: PortRecord>(mad: &Mad) -> Option<Fields> {
    let mut fields = selection(mad)?;
    for (counters, lanes) in mad.port_records::<P>().ok()? {
        let port = format!(" port {}", counters.number());
        fields.extend(named(&counters, &port));
        fields.extend(
            lanes.flat_map(|(lane, counters)| named(&counters, &format!("{port} VL{lane}"))),
        );
    }
    Some(fields)
}
