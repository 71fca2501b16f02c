//! The cache files of libibnetdisc, as `ibnetdiscover --cache` writes them.
//!
//! A header is followed by all nodes and then all ports. Numbers are little-endian, and attributes
//! are as on the wire. A port is named by its GUID and number.

use std::io::{self, Write};
use std::path::Path;

use madcap_core::wire::{
    Guid, Layout, NodeDescription, NodeInfo, NodeType, PortInfo, PortNumber, SwitchInfo,
};
use madcap_model::{
    Gap, Kind, Node, PerFabric, Port, PortId, Snapshot, Source, SourceKind, Technology,
};
use madcap_topology::{FileError, read_bytes};
use rustc_hash::FxHashMap;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

const MAGIC: u32 = 0x8FE7_832B;
const VERSION: u32 = 1;

type Data = [u8; 64];

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Header {
    magic: U32,
    version: U32,
    nodes: U32,
    ports: U32,
    local_node: U64,
    max_hops: U32,
}

/// The keys of its ports follow it.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct NodeRecord {
    switch_lid: U16,
    switch_lmc: u8,
    has_enhanced_port0: u8,
    switch_info: Data,
    guid: U64,
    node_type: u8,
    port_count: u8,
    info: Data,
    description: Data,
    keys: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct PortKey {
    guid: U64,
    number: u8,
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct PortRecord {
    key: PortKey,
    panel_number: u8,
    lid: U16,
    lmc: u8,
    info: Data,
    node: U64,
    has_peer: u8,
    peer: PortKey,
}

pub struct Cache {
    /// Its nodes are in the order of the file. It has no keys, even if the file does.
    pub snapshot: Snapshot,
    /// The length of the longest route that discovery took.
    pub max_hops: u32,
}

impl Cache {
    pub fn load(path: &Path) -> Result<Self, FileError> {
        let name = path.display().to_string();
        let source = Source::new(SourceKind::Unknown, name);
        parse(&read_bytes(path)?, Snapshot::new(source)).map_err(|why| FileError::new(path, why))
    }
}

fn take<T: FromBytes>(bytes: &mut &[u8]) -> Result<T, String> {
    let (value, rest) = T::read_from_prefix(bytes).map_err(|_| "the cache is cut short")?;
    *bytes = rest;
    Ok(value)
}

fn attribute<A: Layout>(data: &Data) -> A {
    let mut attribute = A::new_zeroed();
    attribute.as_mut_bytes().iter_mut().zip(data).for_each(|(to, from)| *to = *from);
    attribute
}

fn data(attribute: &impl Layout) -> Data {
    std::array::from_fn(|index| attribute.as_bytes().get(index).copied().unwrap_or(0))
}

fn damaged(why: impl std::fmt::Display) -> String {
    format!("the cache is damaged: {why}")
}

fn parse(mut bytes: &[u8], mut snapshot: Snapshot) -> Result<Cache, String> {
    if !bytes.starts_with(&MAGIC.to_le_bytes()) {
        return Err("this is not a file of `ibnetdiscover --cache`".into());
    }
    let header: Header = take(&mut bytes)?;
    if header.version != VERSION {
        return Err(format!(
            "the cache has version {}, and madcap reads {VERSION}",
            header.version
        ));
    }
    for _ in 0..header.nodes.get() {
        let record: NodeRecord = take(&mut bytes)?;
        // Each port's own record names its node, so these add nothing.
        (0..record.keys).try_for_each(|_| take::<PortKey>(&mut bytes).map(drop))?;
        if !snapshot.add(read_node(&record)?) {
            return Err(damaged(format!("it has node {} twice", Guid(record.guid.get()))));
        }
        crate::check_size(&snapshot)?;
    }
    let (mut ports, mut cables) = (FxHashMap::default(), Vec::new());
    for _ in 0..header.ports.get() {
        let record: PortRecord = take(&mut bytes)?;
        let at = read_port(&mut snapshot, &record)?;
        // Should two ports share a key, no cable can be said to lead to either.
        ports.entry(record.key).and_modify(|owner| *owner = None).or_insert(Some(at));
        cables.extend((record.has_peer != 0).then_some((at, record.peer)));
    }
    for (at, peer) in cables {
        // The stock library names ports that did not answer, and has no record of them.
        let Some(&Some(peer)) = ports.get(&peer) else { continue };
        if at == peer || [at.port, peer.port].contains(&PortNumber::MANAGEMENT) {
            return Err(damaged(format!(
                "port {} of {} has an impossible cable",
                at.port, at.guid
            )));
        }
        snapshot.port_mut(at).peer = Ok(peer);
    }
    let local = Guid(header.local_node.get());
    let node =
        snapshot.find(local).ok_or_else(|| damaged(format!("it lacks its first node, {local}")))?;
    let port = node.info.ok().and_then(|info| node.port(info.local_port()));
    snapshot.local = port.map(|port| node.id(port.number));
    Ok(Cache { snapshot, max_hops: header.max_hops.get() })
}

fn read_node(record: &NodeRecord) -> Result<Node, String> {
    let (guid, info) = (Guid(record.guid.get()), attribute::<NodeInfo>(&record.info));
    let kind = Kind::new(NodeType(record.node_type), Some(info.device_id()));
    let is_sound = (1..=254).contains(&record.port_count)
        && (info.node_type().0, info.port_count()) == (record.node_type, record.port_count)
        && Technology::of(&info) == Technology::InfiniBand;
    let kind = kind.filter(|_| is_sound);
    let kind = kind
        .ok_or_else(|| damaged(format!("node {guid} has an impossible type or number of ports")))?;
    let mut node = Node::new(guid, kind, record.port_count, Gap::NOT_IN_FILE);
    node.info = Ok(info);
    node.vendor_id = Some(info.vendor_id());
    node.device_id = Some(info.device_id());
    node.system_guid = Some(info.system_image_guid()).filter(|guid| guid.0 != 0);
    node.description = Ok(NodeDescription::new(&record.description).text().to_vec());
    if let Some(switch) = &mut node.switch {
        // Zeros stand for a SwitchInfo that did not come.
        if record.switch_info != [0; 64] {
            switch.info = Ok(PerFabric::InfiniBand(attribute::<SwitchInfo>(&record.switch_info)));
        }
        node.port_mut(PortNumber::MANAGEMENT).guid = Some(info.port_guid());
    }
    Ok(node)
}

fn read_port(snapshot: &mut Snapshot, record: &PortRecord) -> Result<PortId, String> {
    let at = PortId { guid: Guid(record.node.get()), port: PortNumber(record.key.number) };
    let place = || format!("port {} of {}", at.port, at.guid);
    let node = snapshot.find(at.guid).filter(|node| node.info.is_ok_and(|it| it.has_port(at.port)));
    let node =
        node.ok_or_else(|| damaged(format!("it has {}, which none of its nodes has", place())))?;
    if node.port_info(at.port).is_ok() {
        return Err(damaged(format!("it has {} twice", place())));
    }
    let is_lid_port = node.lid_port(at.port) == at.port;
    let info = PerFabric::InfiniBand(attribute::<PortInfo>(&record.info).without_keys());
    let port = snapshot.port_mut(at);
    *port = Port::new(at.port, Gap::NOT_IN_FILE);
    if is_lid_port {
        port.guid = Some(Guid(record.key.guid.get()));
        (port.lid, port.lmc) = info.lids().unzip();
    }
    port.info = Ok(info);
    Ok(at)
}

/// A port is in a cache only if its GUID and its PortInfo are known.
fn key(node: &Node, port: &Port) -> Option<PortKey> {
    let guid = node.port(node.lid_port(port.number))?.guid.filter(|_| port.infiniband().is_ok())?;
    Some(PortKey { guid: guid.0.into(), number: port.number.0 })
}

fn lids(node: &Node, port: PortNumber) -> (U16, u8) {
    node.port_info(node.lid_port(port)).map_or((U16::ZERO, 0), |it| (it.lid().0.into(), it.lmc()))
}

/// Writes `nodes` in their order, without keys. `panel_number` gives the number that a port has on
/// its chassis.
pub fn write(
    out: &mut dyn Write,
    snapshot: &Snapshot,
    nodes: &[&Node],
    max_hops: u32,
    panel_number: impl Fn(&Node, PortNumber) -> Option<u8>,
) -> io::Result<()> {
    let lacks = |what| io::Error::other(format!("a cache needs {what}, which the source lacks"));
    let local = snapshot.local.ok_or_else(|| lacks("the port that discovery began at"))?;
    let ports = nodes.iter().flat_map(|&node| {
        node.ports.iter().filter_map(move |port| Some((node, port, key(node, port)?)))
    });
    let header = Header {
        magic: MAGIC.into(),
        version: VERSION.into(),
        nodes: (nodes.len() as u32).into(),
        ports: (ports.clone().count() as u32).into(),
        local_node: local.guid.0.into(),
        max_hops: max_hops.into(),
    };
    out.write_all(header.as_bytes())?;
    for node in nodes {
        let info = node.info.map_err(|_| lacks("each node's NodeInfo"))?;
        let keys: Vec<PortKey> = node.ports.iter().filter_map(|port| key(node, port)).collect();
        let switch = node.switch_info().ok().flatten();
        let (switch_lid, switch_lmc) = lids(node, PortNumber::MANAGEMENT);
        let record = NodeRecord {
            switch_lid,
            switch_lmc,
            has_enhanced_port0: switch.is_some_and(|it| it.enhanced_port0()).into(),
            switch_info: switch.map_or([0; 64], |it| data(&it)),
            guid: node.guid.0.into(),
            node_type: info.node_type().0,
            port_count: node.port_count,
            info: data(&info),
            description: data(&NodeDescription::new(
                node.description.as_deref().unwrap_or_default(),
            )),
            keys: keys.len() as u8,
        };
        out.write_all(record.as_bytes())?;
        out.write_all(keys.as_bytes())?;
    }
    for (node, port, own_key) in ports {
        let (lid, lmc) = lids(node, port.number);
        let peer = snapshot.link(node, port).and_then(|link| key(link.ends[1].0, link.ends[1].1));
        let record = PortRecord {
            key: own_key,
            panel_number: panel_number(node, port.number).unwrap_or(0),
            lid,
            lmc,
            info: port.infiniband().map_or([0; 64], |it| data(&it.without_keys())),
            node: node.guid.0.into(),
            has_peer: peer.is_some().into(),
            peer: peer.unwrap_or_else(PortKey::new_zeroed),
        };
        out.write_all(record.as_bytes())?;
    }
    Ok(())
}
