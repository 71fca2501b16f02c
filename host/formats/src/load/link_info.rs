//! Reading the output of `iblinkinfo`, with or without `--line`.

use std::path::Path;

use bstr::ByteSlice;
use madcap_core::wire::{Guid, Lid, PortNumber};
use madcap_model::{Kind, PortId, Snapshot, number};
use madcap_topology::{FileError, numbered_lines};
use rustc_hash::FxHashMap;

use super::records::{self, End, Record};
use super::{unquoted, words};

/// The node whose ports follow.
#[derive(Clone)]
struct Heading {
    kind: Kind,
    guid: Option<Guid>,
    name: Vec<u8>,
}

/// One side of a line. Without `--line`, the far side has no GUID.
struct Side {
    guid: Option<Guid>,
    lid: Lid,
    port: PortNumber,
    name: Option<Vec<u8>>,
}

pub fn is_record(line: &[u8]) -> bool {
    line.contains_str("==(") && line.contains_str(")==>")
}

fn heading(line: &[u8]) -> Option<Heading> {
    let (word, rest) = line.trim_ascii_end().strip_suffix(b":")?.split_once_str(" ")?;
    let kind = match word.to_ascii_lowercase().trim_end_with(|c| c == ':') {
        b"switch" => Kind::Switch,
        b"ca" => Kind::Adapter,
        b"router" => Kind::Router,
        _ => return None,
    };
    let (guid, name) = match (kind, rest.trim_ascii_start()) {
        (Kind::Switch, rest) => {
            let (guid, name) = rest.split_once_str(" ").unwrap_or((rest, b""));
            (Some(Guid(number::parse(guid.to_str().ok()?)?)), name)
        }
        (_, name) => (None, name),
    };
    Some(Heading { kind, guid, name: name.trim_ascii().into() })
}

fn side(text: &[u8]) -> Option<Side> {
    let (numbers, name) = match (text.find("\""), text.rfind("\"")) {
        (Some(open), Some(close)) if open < close => (
            [&text[..open], &text[close + 1..]].join(&b' '),
            Some(text[open + 1..close].trim_ascii().into()),
        ),
        _ => (text.to_vec(), None),
    };
    let words = words(numbers.split_once_str("[")?.0, 4);
    let [guid @ .., lid, port] = &words[..] else { return None };
    let guid = guid.first().map(|guid| number::parse(guid).map(Guid).ok_or(())).transpose().ok()?;
    Some(Side {
        guid,
        lid: Lid(lid.parse().ok()?),
        port: records::port_number(port.parse().ok()?)?,
        name,
    })
}

fn record(text: &[u8], line: usize, heading: Option<&Heading>) -> Option<(Record, Option<Side>)> {
    let (near, rest) = text.split_once_str("==(")?;
    let (link, far) = rest.split_once_str("==>")?;
    let (near, link) = (side(near)?, words(link.split_once_str("/")?.0, 6));
    let (state, rate) = link.split_last()?;
    let state = records::state(state)?;
    let far = match far.rsplit_once_str("\"")?.0.split_once_str("[") {
        Some((numbers, _)) if !numbers.trim_ascii().is_empty() => Some(side(far)?),
        _ => None,
    };
    // With `--line`, no heading says what kind of node it is.
    let heading = heading.filter(|_| near.name.is_none());
    let at = PortId { guid: near.guid.or_else(|| heading?.guid)?, port: near.port };
    let name = near.name.as_ref().or(heading.map(|it| &it.name))?;
    let near = End::new(heading.map_or(Kind::Adapter, |it| it.kind), at, name, near.lid);
    let rate = rate
        .split_first()
        .and_then(|(width, lane)| records::rate(width, &lane.join(" ").replace(" gbps", ".")));
    Some((Record { line, near, far: None, rate, state: Some(state), mtu: None }, far))
}

pub fn read(path: &Path, text: &[u8]) -> Result<Snapshot, FileError> {
    let text = records::straightened(text);
    let (mut current, mut lines) = (None, Vec::new());
    for (text, line) in numbered_lines(&text).map(|(text, line)| (unquoted(text), line)) {
        if text.contains_str("==(") {
            let expected = "expected a whole line of `iblinkinfo`, under its node's heading; the file may be cut short or wrapped";
            lines.push(
                record(text, line, current.as_ref())
                    .ok_or_else(|| FileError::on_line(path, line, expected))?,
            );
        } else {
            current = heading(text).or(current);
        }
    }
    if current.is_none() {
        // A switch's ports share its GUID. So do an XDR adapter's planes, but it has no more than four.
        let mut highest: FxHashMap<Guid, u8> = FxHashMap::default();
        for near in lines.iter().map(|it| it.0.near.at) {
            highest
                .entry(near.guid)
                .and_modify(|it| *it = near.port.0.max(*it))
                .or_insert(near.port.0);
        }
        lines
            .iter_mut()
            .map(|it| &mut it.0.near)
            .filter(|it| highest[&it.at.guid] > 4)
            .for_each(|it| it.kind = Kind::Switch);
    }
    // Where a line leads back to tells apart the adapters that have neither a LID nor a name yet.
    let mut ends: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (Record { near, .. }, far) in &lines {
        // A line gives its far end by GUID, or else by name.
        for identity in [Ok(near.at.guid), Err(Some(near.description.clone()))] {
            let key = (identity, near.lid, near.at.port, far.as_ref().map(|it| it.port));
            ends.entry(key)
                .or_default()
                .push((near.clone(), far.as_ref().and_then(|it| it.name.clone())));
        }
    }
    let mut records = Vec::new();
    for (mut record, far) in lines {
        if let Some(far) = far {
            let key = |back| (far.guid.ok_or_else(|| far.name.clone()), far.lid, far.port, back);
            let with = |back| ends.get(&key(back)).into_iter().flatten();
            let mut all = Vec::from_iter(with(Some(record.near.at.port)).chain(with(None)));
            if all.len() > 1 {
                all.retain(|it| it.1.as_ref().is_none_or(|name| *name == record.near.description));
            }
            let mut found = all.into_iter().map(|it| &it.0);
            let cause = match (
                found.next(),
                found.find(|it| far.guid.is_none() && it.at != record.near.at),
            ) {
                (Some(only), None) => Ok(only.clone()),
                (None, _) => Err(
                    "the other end has no line of its own; the file is cut short, or lists only a part of the fabric, as with --switches-only",
                ),
                _ => Err(
                    "several ports have the LID and the name of the other end; save `iblinkinfo --line`, which gives GUIDs",
                ),
            };
            record.far = Some(cause.map_err(|cause| FileError::on_line(path, record.line, cause))?);
        }
        records.push(record);
    }
    records::assemble(path, &records)
}
