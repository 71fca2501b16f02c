//! Reading ibdiagnet's `.db_csv`, which has all that it read but the forwarding tables.

mod attributes;
mod sections;

use std::path::Path;

use madcap_core::policy::{Skip, mellanox};
use madcap_core::wire::mellanox::{Fec, SmpCapabilities, SmpMask};
use madcap_core::wire::{Guid, Lid, NodeType, PortNumber, PortState};
use madcap_model::{Gap, Inventory, Kind, Node, PerFabric, Port, PortId, Snapshot};
use madcap_topology::FileError;
pub use sections::section_start;
use sections::{Row, Sections};

pub fn read(path: &Path, text: &[u8]) -> Result<Snapshot, FileError> {
    let (sections, mut snapshot) = (Sections::split(path, text)?, super::blank(path));
    if let Some(name) = ["NODES", "LINKS"].into_iter().find(|name| !sections.has(name)) {
        return Err(FileError::new(
            path,
            format!(
                "there is no section START_{name}: the file is cut short, or is not ibdiagnet's .db_csv"
            ),
        ));
    }
    sections.each("RUN_INFO", |row| {
        snapshot.source.time = row.text("Date").and_then(rfc_3339);
        Ok(())
    })?;
    sections.each("NODES", |row| add_node(&mut snapshot, row))?;
    if snapshot.nodes().is_empty() {
        return Err(FileError::new(path, "the section NODES has no rows"));
    }
    sections.each("LINKS", |row| add_link(&mut snapshot, row))?;
    read_ports(&sections, &mut snapshot)?;
    read_nodes(&sections, &mut snapshot)?;
    Ok(snapshot)
}

/// From `2025-01-02 03:04:18 UTC +0000`.
fn rfc_3339(date: &str) -> Option<String> {
    let [day, time, _, offset] = Vec::from_iter(date.split_whitespace())[..] else { return None };
    let (hours, minutes) = offset.split_at_checked(3)?;
    Some(format!(
        "{day}T{time}{}",
        if offset == "+0000" { "Z".into() } else { format!("{hours}:{minutes}") }
    ))
}

fn add_node(snapshot: &mut Snapshot, row: &Row<'_>) -> Result<(), String> {
    let (guid, device_id) = (row.node()?, row.number("DeviceID"));
    let kind = Kind::new(NodeType(row.required("NodeType")?), device_id)
        .ok_or("NodeType is not 1, 2 or 3")?;
    let port_count = super::records::port_number(row.required("NumPorts")?)
        .ok_or("NumPorts is not from 1 to 254")?;
    let mut node = Node::new(guid, kind, port_count.0, Gap::NOT_IN_FILE);
    node.description = row.bytes("NodeDesc").map(Vec::from).ok_or(Gap::NOT_IN_FILE);
    node.info =
        attributes::node_info(row).filter(|info| info.base_version() == 1).ok_or(Gap::NOT_IN_FILE);
    (node.device_id, node.vendor_id) = (device_id, row.number("VendorID"));
    node.system_guid = row.number("SystemImageGUID").filter(|&guid| guid != 0).map(Guid);
    if !snapshot.add(node) {
        return Err(format!("node {guid} is listed twice"));
    }
    Ok(super::check_size(snapshot)?)
}

fn node(snapshot: &mut Snapshot, guid: Guid) -> Result<&mut Node, String> {
    snapshot.find(guid).ok_or_else(|| format!("node {guid} has no row in NODES"))?;
    Ok(snapshot.node_mut(guid))
}

fn port(snapshot: &mut Snapshot, at: PortId) -> Result<&mut Port, String> {
    let node = node(snapshot, at.guid)?;
    if at.port.0 > node.port_count || (at.port == PortNumber::MANAGEMENT && !node.is_switch()) {
        return Err(format!("node {} has no port {}", at.guid, at.port));
    }
    if node.port(at.port).is_none() {
        *node.port_mut(at.port) = Port::new(at.port, Gap::NOT_IN_FILE);
    }
    Ok(node.port_mut(at.port))
}

fn add_link(snapshot: &mut Snapshot, row: &Row<'_>) -> Result<(), String> {
    let end = |guid, port| {
        Ok::<_, String>(PortId {
            guid: Guid(row.required(guid)?),
            port: PortNumber(row.required(port)?),
        })
    };
    let (a, b) = (end("NodeGuid1", "PortNum1")?, end("NodeGuid2", "PortNum2")?);
    for (near, far) in [(a, b), (b, a)] {
        let peer = &mut port(snapshot, near)?.peer;
        if near == far
            || near.port == PortNumber::MANAGEMENT
            || peer.is_ok_and(|known| known != far)
        {
            return Err(format!(
                "port {} of {} cannot have this link, or has another",
                near.port, near.guid
            ));
        }
        *peer = Ok(far);
    }
    Ok(())
}

fn add_port(snapshot: &mut Snapshot, row: &Row<'_>) -> Result<(), String> {
    let at = row.port("PortNum")?;
    let has_lid = node(snapshot, at.guid)?.lid_port(at.port) == at.port;
    let (port, state) = (port(snapshot, at)?, row.number("PortState").map(PortState));
    if has_lid {
        port.guid = row.number("PortGuid").map(Guid);
        port.lid = row.number("LID").map(Lid).filter(|lid| lid.is_unicast()).map(Into::into);
        port.lmc = row.number("LMC").filter(|&lmc: &u8| lmc <= 7 && port.lid.is_some());
    }
    match state {
        _ if at.port == PortNumber::MANAGEMENT => {}
        Some(PortState::DOWN) if port.peer.is_err() => {
            (port.rate, port.peer) = (Err(Skip::LinkDown.into()), Err(Skip::LinkDown.into()))
        }
        _ => port.rate = attributes::rate(row).ok_or(Gap::NOT_IN_FILE),
    }
    if let Some(fec) = row.number("FECActv").and_then(fec).filter(|_| port.peer.is_ok()) {
        port.listed_mut().fec = Some(fec.to_string());
    }
    match attributes::port_info(row) {
        Some(info) => port.info = Ok(PerFabric::InfiniBand(info)),
        None => {
            let mtu = row
                .number::<u32>("NMTU")
                .filter(|code| (1..=5).contains(code))
                .map(|code| 128 << code);
            (port.listed_mut().state_code, port.listed_mut().mtu) = (state.map(|it| it.0), mtu);
        }
    }
    Ok(())
}

/// ibdiagnet's codes are not those of the firmware's register.
fn fec(code: u8) -> Option<Fec> {
    Some(match code {
        0..=3 => Fec(code.into()),
        4 => Fec::RS_544,
        13 => Fec::RS_544_PLR,
        14 => Fec::RS_271_PLR,
        _ => return None,
    })
}

fn read_ports(sections: &Sections<'_>, snapshot: &mut Snapshot) -> Result<(), FileError> {
    sections.each("PORTS", |row| add_port(snapshot, row))?;
    let mut of_ports = |name, title, take: fn(&Row<'_>, &mut Port)| {
        sections.each(name, |row| {
            // These also have rows for ports that PORTS leaves out.
            let at = row.port(title)?;
            if snapshot.port(at).is_some() {
                take(row, snapshot.port_mut(at));
            }
            Ok(())
        })
    };
    of_ports("EXTENDED_PORT_INFO", "PortNum", |row, port| {
        // Only FDR10 is read from it, so a live scan too keeps it just for links that show QDR.
        if let Some(info) =
            attributes::vendor_port_info(row).filter(|it| it.speed_supported().0 != 0)
        {
            port.vendor_info = Ok(info).into();
        }
    })?;
    of_ports("SM_INFO", "PortNumber", |row, port| {
        port.subnet_manager =
            attributes::sm_info(row).map(PerFabric::InfiniBand).ok_or(Gap::NOT_IN_FILE).into();
    })?;
    of_ports("PM_INFO", "PortNumber", |row, port| {
        port.counters = attributes::counters(row).map(Box::new).ok_or(Gap::NOT_IN_FILE);
    })?;
    of_ports("PORT_HIERARCHY_INFO", "PortNum", |row, port| {
        port.listed_mut().label = row.text("Label").map(Into::into)
    })?;
    of_ports("PKEY", "LocalPortNum", |row, port| {
        let key = row.number::<u16>("PKey").zip(row.number::<u16>("Membership"));
        port.listed_mut().p_keys.extend(
            key.filter(|it| it.0 & 0x7FFF != 0).map(|(key, full)| key & 0x7FFF | full.min(1) << 15),
        );
    })
}

fn read_nodes(sections: &Sections<'_>, snapshot: &mut Snapshot) -> Result<(), FileError> {
    let mut of_nodes = |name, take: fn(&Row<'_>, &mut Node)| {
        sections.each(name, |row| node(snapshot, row.node()?).map(|node| take(row, node)))
    };
    of_nodes("SWITCHES", |row, node| {
        if let Some(switch) = &mut node.switch {
            switch.info =
                attributes::switch_info(row).map(PerFabric::InfiniBand).ok_or(Gap::NOT_IN_FILE);
            node.has_enhanced_port0 = row.number::<u8>("ENP0").map(|it| it != 0);
        }
    })?;
    of_nodes("GENERAL_INFO_SMP", |row, node| {
        firmware(row, node);
        if let Some(mask) = row.number("CapabilityMask_0").filter(|_| node.is_switch()) {
            let mut info = SmpCapabilities::default();
            info.set_capabilities(SmpMask(mask));
            node.adaptive_routing = Ok(mellanox::has_adaptive_routing(&info)).into();
        }
    })?;
    of_nodes("NODES_INFO", |row, node| {
        firmware(row, node);
        if let Some(uptime) = row.number("HWInfo_UpTime").filter(|&it| it != 0) {
            node.inventory = Ok(Inventory::new(Some(uptime), None, Gap::NOT_IN_FILE)).into();
        }
    })?;
    of_nodes("TEMP_SENSING", |row, node| {
        node.temperature = row
            .text("CurrentTemperature")
            .and_then(|it| it.parse().ok())
            .ok_or(Gap::NOT_IN_FILE)
            .into();
    })
}

/// Older devices have only the narrow fields, and newer ones only the extended.
fn firmware(row: &Row<'_>, node: &mut Node) {
    let version = |prefix: &str| {
        let [major, minor, patch] = ["Major", "Minor", "SubMinor"]
            .map(|part| row.number::<u32>(&format!("{prefix}{part}")));
        Some(format!("{}.{}.{:04}", major.filter(|&it| it != 0)?, minor?, patch?))
    };
    if let Some(version) = version("FWInfo_Extended_").or_else(|| version("FWInfo_")) {
        node.firmware = Ok(version).into();
    }
    if let Some(psid) = row.text("FWInfo_PSID").filter(|&it| it != "UNKNOWN") {
        node.psid = Ok(psid.to_owned()).into();
    }
}
