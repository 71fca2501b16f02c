//! Reading a saved snapshot.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;
use madcap_core::policy::{Decision, Speed, omni_path};
use madcap_model::{
    Kind, MulticastTable, Node, PassedOver, PerFabric, Port, PortId, SCHEMA, Snapshot, Source,
    Stats, counting_unknown,
};
use madcap_topology::{FileError, numbered_lines};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::unquoted;

pub fn is_start(line: &[u8]) -> bool {
    let rest = unquoted(line).trim_ascii_end().strip_prefix(b"{").map(<[u8]>::trim_ascii_start);
    matches!(rest, Some([] | [b'"' | b'}', ..]))
}

#[derive(Deserialize)]
struct Saved {
    schema: u32,
    source: Source,
    local: Option<PortId>,
    nodes: Vec<Node>,
    stats: Stats,
}

/// Reads a snapshot as madcap saved it, without holding its text, which may be a gigabyte.
/// `None` for anything else, of which [`read`] makes what it can, or says what is wrong.
pub fn stream(path: &Path, text: impl Read) -> Option<Result<Snapshot, FileError>> {
    let (saved, passed_over) = counting_unknown(|| node_by_node(text));
    Some(match saved? {
        Ok(saved) => assemble(path, Some(saved).filter(|it| it.schema == SCHEMA)?, passed_over),
        Err(too_large) => Err(FileError::new(path, too_large)),
    })
}

/// The library parses a slice several times as fast as a stream, so each node is given to it as one.
fn node_by_node(mut file: impl Read) -> Option<Result<Saved, &'static str>> {
    /// No node of InfiniBand is half as long.
    const AHEAD: usize = 1 << 20;
    const NODES: &str = "\"nodes\":[";
    let (mut text, mut nodes) = (Vec::new(), Vec::new());
    let mut read_more =
        |text: &mut Vec<u8>| file.by_ref().take(4 * AHEAD as u64).read_to_end(text).ok();
    read_more(&mut text)?;
    let mut at = text.find(NODES)? + NODES.len();
    let mut others = text[..at].to_vec();
    loop {
        if text.len() - at < AHEAD {
            text.drain(..std::mem::take(&mut at));
            read_more(&mut text)?;
        }
        let mut next = serde_json::Deserializer::from_slice(&text[at..]).into_iter::<Node>();
        nodes.push(next.next()?.ok()?);
        if let Err(too_large) = madcap_topology::check_size(nodes.len(), 0) {
            return Some(Err(too_large));
        }
        at += next.byte_offset();
        match text.get(at)? {
            b',' => at += 1,
            _ => break,
        }
    }
    others.extend(&text[at..]);
    file.read_to_end(&mut others).ok()?;
    let saved: Saved = serde_json::from_slice(&others).ok()?;
    saved.nodes.is_empty().then_some(Ok(Saved { nodes, ..saved }))
}

pub fn read(path: &Path, text: &[u8]) -> Result<Snapshot, FileError> {
    #[derive(Deserialize)]
    struct Version {
        schema: u32,
    }
    let (text, above) = from_start(text);
    let (saved, passed_over) = counting_unknown(|| parse::<Saved>(path, &text, above));
    // A later schema may not parse as this one, and is still refused by name.
    let schema = match &saved {
        Ok(saved) => saved.schema,
        Err(_) => parse::<Version>(path, &text, above)?.schema,
    };
    if schema != SCHEMA {
        let cause =
            format!("this is a schema {schema} snapshot, and this madcap reads schema {SCHEMA}");
        return Err(FileError::new(path, cause));
    }
    assemble(path, saved?, passed_over)
}

fn assemble(
    path: &Path,
    saved: Saved,
    passed_over: Vec<PassedOver>,
) -> Result<Snapshot, FileError> {
    let mut snapshot = Snapshot::new(saved.source);
    (snapshot.local, snapshot.stats) = (saved.local, saved.stats);
    snapshot.passed_over = passed_over;
    for mut node in saved.nodes {
        if !snapshot.passed_over.is_empty() {
            classify(&mut node);
        }
        node.ports.iter_mut().for_each(name_speed);
        let guid = node.guid;
        if !snapshot.add(node) {
            return Err(FileError::new(path, format!("node {guid} is listed twice")));
        }
    }
    check(&snapshot).map_err(|cause| FileError::new(path, cause))?;
    Ok(snapshot)
}

/// A kind of node that only a later release knows was read as an adapter. It may be none.
fn classify(node: &mut Node) {
    let by_info = node.info.ok().and_then(|info| Kind::new(info.node_type(), node.device_id));
    if node.kind == Kind::Adapter {
        node.kind = by_info.or(node.switch.as_ref().map(|_| Kind::Switch)).unwrap_or(node.kind);
    }
}

/// The release that saved an Omni-Path port may have had no name for its speed yet.
fn name_speed(port: &mut Port) {
    if let (Ok(rate), Ok(PerFabric::OmniPath(info))) = (&mut port.rate, &port.info)
        && matches!(rate.speed, Speed::Unknown(_))
        && let Decision::Run(decoded) = omni_path::active_rate(info)
    {
        rate.speed = decoded.speed;
    }
}

/// The text from the document's first line on, and the number of lines above that: madcap's own
/// warnings, say, or a prompt.
fn from_start(text: &[u8]) -> (Cow<'_, [u8]>, usize) {
    let Some((first, number)) = numbered_lines(text).find(|(line, _)| is_start(line)) else {
        return (Cow::default(), 0);
    };
    let rest = &text[first.as_ptr().addr() - text.as_ptr().addr()..];
    if first.trim_ascii_start().starts_with(b"{") {
        return (rest.into(), number - 1);
    }
    (bstr::join("\n", numbered_lines(rest).map(|(line, _)| unquoted(line))).into(), number - 1)
}

fn parse<T: DeserializeOwned>(path: &Path, text: &[u8], above: usize) -> Result<T, FileError> {
    let mut documents = serde_json::Deserializer::from_slice(text).into_iter();
    let document = documents.next().ok_or_else(|| {
        FileError::new(path, "no JSON was found; expected a snapshot from `madcap scan -o`")
    })?;
    let document = document.map_err(|error: serde_json::Error| {
        let prefix = if error.is_eof() {
            "the file is cut short"
        } else {
            "not a snapshot of `madcap scan`"
        };
        let (line, column) = (error.line(), error.column());
        let cause = error.to_string().replace(&format!(" at line {line} column {column}"), "");
        FileError::on_line(path, above + line, format!("{prefix}: {cause}, at column {column}"))
    })?;
    if numbered_lines(&text[documents.byte_offset()..]).any(|(line, _)| is_start(line)) {
        return Err(FileError::new(
            path,
            "it holds more than one snapshot; give each a file of its own",
        ));
    }
    Ok(document)
}

/// Checks what the rest of the program takes for granted.
fn check(snapshot: &Snapshot) -> Result<(), String> {
    super::check_size(snapshot)?;
    if snapshot.local.is_some_and(|local| snapshot.port(local).is_none()) {
        return Err("`local` names a port that is not in `nodes`".into());
    }
    let lmcs = snapshot.ports().filter_map(|it| it.1.lid.and(it.1.lmc));
    if lmcs.map(|lmc| 1_u64 << lmc.min(15)).sum::<u64>() > 1_000_000 {
        return Err("its ports have more than the limit of 1,000,000 LIDs".into());
    }
    for node in snapshot.nodes() {
        let guid = node.guid;
        let in_order = node.ports.is_sorted_by(|a, b| a.number < b.number);
        if !in_order || node.ports.last().is_some_and(|port| port.number.0 > node.port_count) {
            return Err(format!("the ports of node {guid} are out of order or out of range"));
        }
        let has_wild_lids =
            |table: &MulticastTable| table.last.0.saturating_sub(table.first.0) >= 1 << 23;
        if node.ports.iter().any(|port| port.lmc > Some(15))
            || node.switch.iter().flat_map(|it| &it.multicast).any(has_wild_lids)
        {
            return Err(format!(
                "node {guid} has an LMC or a multicast table that is out of range"
            ));
        }
        if node.is_switch() != node.switch.is_some() {
            return Err(format!("node {guid} must have a `switch` key exactly if it is a switch"));
        }
        for (port, peer) in
            node.ports.iter().filter_map(|port| Some((port.number, port.peer.ok()?)))
        {
            if snapshot.port(peer).map(|far| far.peer) != Some(Ok(node.id(port))) {
                return Err(format!(
                    "the peer of port {port} of node {guid} does not name it in return"
                ));
            }
        }
    }
    Ok(())
}
