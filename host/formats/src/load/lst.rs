//! Reading ibdiagnet's `.lst` and OpenSM's `opensm-subnet.lst`, which have a line for each link.

use std::path::Path;

use bstr::ByteSlice;
use madcap_core::wire::{Guid, Lid, NodeType};
use madcap_model::{Kind, PortId, Snapshot};
use madcap_topology::{FileError, numbered_lines};

use super::records::{self, End, Record};
use super::{unquoted, words};

fn node_type(word: &str) -> Option<NodeType> {
    match word.trim_end_matches("-sm") {
        "sw" => Some(NodeType::SWITCH),
        "ca" => Some(NodeType::ADAPTER),
        "rt" | "rtr" => Some(NodeType::ROUTER),
        _ => None,
    }
}

pub fn is_record(words: &[String]) -> bool {
    matches!(words, [brace, kind, ports, ..] if brace == "{" && node_type(kind).is_some() && ports.starts_with("ports:"))
}

fn value<'a>(words: &'a [String], key: &str) -> Option<&'a str> {
    words.iter().find_map(|word| word.strip_prefix(key))
}

/// One end, and what follows it. A description may hold braces itself.
fn end(text: &[u8]) -> Option<(End, &[u8])> {
    let (before, rest) = unquoted(text).strip_prefix(b"{")?.split_once_str("{")?;
    let is_close =
        |&at: &usize| words(&rest[at + 1..], 1).first().is_some_and(|it| it.starts_with("lid:"));
    let (description, rest) = rest.split_at(rest.find_iter("}").find(is_close)?);
    let (after, rest) = rest[1..].split_once_str("}")?;
    let words = [words(before, 12), words(after, 4)].concat();
    let hex = |key| u64::from_str_radix(value(&words, key)?, 16).ok();
    let at = PortId {
        guid: Guid(hex("nodeguid:")?),
        port: records::port_number(hex("pn:")?.try_into().ok()?)?,
    };
    // Some versions of OpenSM print four zeros after it.
    let device_id =
        hex("devid:").and_then(|id| if id > 0xFFFF { id >> 16 } else { id }.try_into().ok());
    let kind = Kind::new(node_type(words.first()?)?, device_id)?;
    let end = End {
        port_guid: hex("portguid:").map(Guid),
        port_count: records::port_number(hex("ports:")?.try_into().ok()?)?.0,
        system_guid: hex("systemguid:").filter(|&guid| guid != 0).map(Guid),
        vendor_id: hex("venid:").and_then(|id| id.try_into().ok()),
        device_id,
        ..End::new(kind, at, description, Lid(hex("lid:")?.try_into().ok()?))
    };
    Some((end, rest))
}

fn record(text: &[u8], line: usize) -> Option<Record> {
    let (near, rest) = end(text)?;
    let (far, rest) = end(rest)?;
    let words = words(rest, 4);
    let rate = records::rate(value(&words, "phy=")?, value(&words, "spd=")?);
    Some(Record {
        line,
        near,
        far: Some(far),
        rate,
        state: records::state(value(&words, "log=")?),
        mtu: None,
    })
}

pub fn read(path: &Path, text: &[u8]) -> Result<Snapshot, FileError> {
    let expected = "expected both ends of a link, and then PHY=, LOG= and SPD=; the file may be cut short or wrapped";
    let lines = numbered_lines(text).filter(|(line, _)| unquoted(line).starts_with(b"{"));
    let records = lines.map(|(text, line)| {
        record(text, line).ok_or_else(|| FileError::on_line(path, line, expected))
    });
    let records = records.collect::<Result<Vec<_>, _>>()?;
    let snapshot = records::assemble(path, &records)?;
    // OpenSM lists each link from both ends, and ibdiagnet from one.
    let is_from_both = records.len() > snapshot.links().count();
    records::check_both_ways(path, &records, |_| is_from_both)?;
    Ok(snapshot)
}
