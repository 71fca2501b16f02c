//! Reading the output of `ibnetdiscover -p`, which has one line for each port.
//!
//! It gives port GUIDs only, so each port of an adapter becomes a node with that GUID.

use std::path::Path;

use bstr::ByteSlice;
use madcap_core::policy::Rate;
use madcap_core::wire::{Guid, Lid, PortNumber};
use madcap_model::{Gap, Kind, Node, PortId, Snapshot, number};
use madcap_topology::{FileError, numbered_lines};

use super::words;

struct End {
    kind: Kind,
    lid: Lid,
    at: PortId,
}

struct Record<'a> {
    line: usize,
    near: End,
    far: Option<PortId>,
    rate: Option<Rate>,
    name: &'a [u8],
}

pub fn is_record(words: &[String]) -> bool {
    matches!(words, [kind, lid, rest @ ..] if kind_of(kind).is_some()
        && lid.parse::<u16>().is_ok()
        && rest.iter().any(|word| word.starts_with("0x")))
}

fn kind_of(word: &str) -> Option<Kind> {
    [("sw", Kind::Switch), ("ca", Kind::Adapter), ("rt", Kind::Router)]
        .into_iter()
        .find(|it| it.0 == word)
        .map(|it| it.1)
}

fn end(words: &[String]) -> Option<End> {
    let [kind, lid, port, guid, ..] = words else { return None };
    let port = number::parse(port).filter(|port| (1..=254).contains(port)).map(PortNumber)?;
    Some(End {
        kind: kind_of(kind)?,
        lid: Lid(lid.parse().ok()?),
        at: PortId { guid: Guid(number::parse(guid)?), port },
    })
}

fn record(text: &[u8], line: usize) -> Option<Record<'_>> {
    let (facts, names) = text.split_once_str("'")?;
    let (names, _) = names.rsplit_once_str("'")?;
    let words = words(facts, 12);
    let dash = words.iter().position(|word| word == "-");
    let (far, name) = match dash {
        Some(dash) => (Some(end(&words[dash + 1..])?.at), own_name(names)?),
        None => (None, names),
    };
    let rate = words.get(4..6).and_then(|words| words.concat().parse().ok());
    Some(Record { line, near: end(&words)?, far, rate, name })
}

/// What stands before the first `' - '`, however that is spaced.
fn own_name(names: &[u8]) -> Option<&[u8]> {
    let is_separator = |rest: &[u8]| {
        let rest = rest.trim_start_with(char::is_whitespace).strip_prefix(b"-");
        rest.is_some_and(|rest| rest.trim_start_with(char::is_whitespace).starts_with(b"'"))
    };
    names.find_iter("'").find(|&at| is_separator(&names[at + 1..])).map(|at| &names[..at])
}

pub fn read(path: &Path, text: &[u8]) -> Result<Snapshot, FileError> {
    let expected =
        "expected a whole line of `ibnetdiscover -p`; the file may be cut short or wrapped";
    // A word processor curls quotes and lengthens dashes. Descriptions are printed in ASCII.
    let text = text.replace("\u{2018}", "'").replace("\u{2019}", "'");
    let text = text.replace("\u{2013}", "-").replace("\u{2014}", "-");
    let lines = numbered_lines(&text).filter(|(line, _)| is_record(&words(line, 4)));
    let records = lines.map(|(text, line)| {
        record(text, line).ok_or_else(|| FileError::on_line(path, line, expected))
    });
    let mut records = records.collect::<Result<Vec<_>, _>>()?;
    // A node is made from its highest port, which is all that is known of their number.
    records.sort_by_key(|record| std::cmp::Reverse(record.near.at.port));
    let mut snapshot = super::blank(path);
    for Record { line, near: End { kind, lid, at }, far, rate, name } in &records {
        if snapshot.find(at.guid).is_none() {
            let mut node = Node::new(at.guid, *kind, at.port.0, Gap::NOT_IN_FILE);
            node.description = Ok(name.to_vec());
            snapshot.add(node);
            super::check_size(&snapshot).map_err(|cause| FileError::new(path, cause))?;
        }
        let node = snapshot.node_mut(at.guid);
        if node.kind != *kind
            || node.port(at.port).is_some_and(|port| port.peer.is_ok_and(|peer| Some(peer) != *far))
        {
            return Err(FileError::on_line(
                path,
                *line,
                format!("this line contradicts another line about port {} of {}", at.port, at.guid),
            ));
        }
        let port = node.port_mut(at.port);
        (port.info, port.counters) = (Err(Gap::NOT_IN_FILE), Err(Gap::NOT_IN_FILE));
        port.peer = far.ok_or(Gap::NOT_IN_FILE);
        port.rate = rate.filter(|_| far.is_some()).ok_or(Gap::NOT_IN_FILE);
        let lid_port = node.port_mut(node.lid_port(at.port));
        (lid_port.guid, lid_port.lid) = (Some(at.guid), lid.is_unicast().then(|| (*lid).into()));
    }
    for record in &records {
        if let Some(far) = record
            .far
            .filter(|&far| snapshot.port(far).map(|port| port.peer) != Some(Ok(record.near.at)))
        {
            let cause = format!(
                "port {} of {} has no line that leads back here: the file is cut short, or lost a line",
                far.port, far.guid
            );
            return Err(FileError::on_line(path, record.line, cause));
        }
    }
    Ok(snapshot)
}
