//! Making a snapshot from a file that has a line for each port or link.

use std::path::Path;

use bstr::ByteSlice;
use madcap_core::policy::{Rate, Speed};
use madcap_core::wire::{Guid, Lid, PortNumber, PortState};
use madcap_model::{Gap, Kind, Node, PortId, Snapshot};
use madcap_topology::FileError;
use rustc_hash::FxHashMap;

/// What a line says of one end. Where a file has only port GUIDs, one stands for its node.
#[derive(Clone)]
pub struct End {
    pub kind: Kind,
    pub at: PortId,
    pub description: Vec<u8>,
    pub lid: Lid,
    pub port_guid: Option<Guid>,
    pub port_count: u8,
    pub system_guid: Option<Guid>,
    pub vendor_id: Option<u32>,
    pub device_id: Option<u16>,
    pub label: Option<String>,
}

impl End {
    pub fn new(kind: Kind, at: PortId, description: &[u8], lid: Lid) -> Self {
        let is_aggregation = kind == Kind::Adapter && description.contains_str("Aggregation Node");
        Self {
            kind: if is_aggregation { Kind::Aggregation } else { kind },
            at,
            description: description.into(),
            lid,
            port_guid: Some(at.guid),
            port_count: at.port.0,
            system_guid: None,
            vendor_id: None,
            device_id: None,
            label: None,
        }
    }
}

pub struct Record {
    pub line: usize,
    pub near: End,
    pub far: Option<End>,
    pub rate: Option<Rate>,
    pub state: Option<PortState>,
    pub mtu: Option<u32>,
}

pub fn port_number(number: u8) -> Option<PortNumber> {
    (1..=254).contains(&number).then_some(PortNumber(number))
}

/// From a width such as `4x`, and the speed of a lane in Gb/s as any of these tools rounds it.
pub fn rate(width: &str, lane: &str) -> Option<Rate> {
    let speed = match lane.split('.').next()? {
        _ if lane.to_ascii_lowercase().contains("fdr10") => Speed::Fdr10,
        "2" => Speed::Sdr,
        "5" => Speed::Ddr,
        "10" => Speed::Qdr,
        "14" => Speed::Fdr,
        "25" => Speed::Edr,
        "50" | "53" => Speed::Hdr,
        "100" | "106" => Speed::Ndr,
        "200" | "212" => Speed::Xdr,
        _ => return None,
    };
    Some(Rate { width: width.parse().ok()?, speed })
}

pub fn state(word: &str) -> Option<PortState> {
    match word.to_ascii_lowercase().get(..3)? {
        "dow" | "dwn" => Some(PortState::DOWN),
        "ini" => Some(PortState::INIT),
        "arm" => Some(PortState::ARMED),
        "act" => Some(PortState::ACTIVE),
        _ => None,
    }
}

pub fn assemble(path: &Path, records: &[Record]) -> Result<Snapshot, FileError> {
    let mut port_counts: FxHashMap<Guid, u8> = FxHashMap::default();
    for end in records.iter().flat_map(|it| it.far.iter().chain([&it.near])) {
        let count = port_counts.entry(end.at.guid).or_default();
        *count = end.port_count.max(end.at.port.0).max(*count);
    }
    let mut snapshot = super::blank(path);
    // What a line says of its near end wins over what another says of it as the far one.
    for (record, is_near) in
        [false, true].into_iter().flat_map(|side| records.iter().map(move |it| (it, side)))
    {
        let (own, other) = if is_near {
            (Some(&record.near), record.far.as_ref())
        } else {
            (record.far.as_ref(), Some(&record.near))
        };
        let Some(end) = own else { continue };
        let (at, peer) = (end.at, other.map(|it| it.at));
        if snapshot.find(at.guid).is_none() {
            let mut node = Node::new(at.guid, end.kind, port_counts[&at.guid], Gap::NOT_IN_FILE);
            node.description = Ok(end.description.clone());
            (node.system_guid, node.vendor_id, node.device_id) =
                (end.system_guid, end.vendor_id, end.device_id);
            snapshot.add(node);
            super::check_size(&snapshot).map_err(|cause| FileError::new(path, cause))?;
        }
        let node = snapshot.node_mut(at.guid);
        let known = node.port(at.port).and_then(|port| port.peer.ok());
        if node.is_switch() != (end.kind == Kind::Switch)
            || peer == Some(at)
            || (known.is_some() && known != peer)
        {
            let cause =
                format!("this line contradicts another line about port {} of {}", at.port, at.guid);
            return Err(FileError::on_line(path, record.line, cause));
        }
        let port = node.port_mut(at.port);
        (port.info, port.counters) = (Err(Gap::NOT_IN_FILE), Err(Gap::NOT_IN_FILE));
        port.peer = peer.ok_or(Gap::NOT_IN_FILE);
        port.rate = record.rate.filter(|_| peer.is_some()).ok_or(Gap::NOT_IN_FILE);
        let listed = port.listed_mut();
        listed.state_code = record.state.map(|it| it.0);
        listed.mtu = record.mtu.filter(|_| is_near);
        listed.label = end.label.clone().or(listed.label.take());
        let lid_port = node.port_mut(node.lid_port(at.port));
        (lid_port.guid, lid_port.lid) =
            (end.port_guid, end.lid.is_unicast().then(|| end.lid.into()));
    }
    Ok(snapshot)
}

/// Refuses a file that should have each link from both ends, where `is_listed` says so of a far end.
pub fn check_both_ways(
    path: &Path,
    records: &[Record],
    is_listed: impl Fn(&End) -> bool,
) -> Result<(), FileError> {
    let near: rustc_hash::FxHashSet<PortId> = records.iter().map(|it| it.near.at).collect();
    let lone = |record: &Record| {
        let far = record.far.as_ref().filter(|far| is_listed(far) && !near.contains(&far.at))?;
        let cause = format!(
            "port {} of {} has no line that leads back here: the file is cut short, or lost a line",
            far.at.port, far.at.guid
        );
        Some(FileError::on_line(path, record.line, cause))
    };
    records.iter().find_map(lone).map_or(Ok(()), Err)
}

/// A word processor curls quotes. Descriptions are printed in ASCII.
pub fn straightened(text: &[u8]) -> Vec<u8> {
    text.replace("\u{201c}", "\"").replace("\u{201d}", "\"").replace("\u{a0}", " ")
}
