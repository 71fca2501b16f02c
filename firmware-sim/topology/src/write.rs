//! Writing a topology in the format of `ibnetdiscover`, which ibsim also loads.

use std::io::{self, Write};

use madcap_core::wire::{Lid, NodeType, PortNumber};

use crate::line::EXACT_DESCRIPTION;
use crate::{Node, Port, Topology};

impl Topology {
    /// Writes the topology so that [`parse`](Self::parse) gives the same nodes back.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        for node in &self.nodes {
            write_node(&mut out, node)?;
            for port in &node.ports {
                self.write_port(&mut out, node, port)?;
            }
            writeln!(out)?;
        }
        out.flush()
    }

    fn write_port(&self, out: &mut impl Write, node: &Node, port: &Port) -> io::Result<()> {
        let Some(end) = port.peer else { return Ok(()) };
        let peer = &self.nodes[end.node];
        write!(out, "[{}]", port.number)?;
        write_port_guid(out, node, port.number)?;
        write!(out, "\t\"{}\"[{}]", id(peer), end.port)?;
        write_port_guid(out, peer, end.port)?;
        write!(out, "\t\t# ")?;
        if !node.is_switch() {
            let (lid, lmc) = lid(node, port.number);
            write!(out, "lid {lid} lmc {lmc} ")?;
        }
        write!(out, "\"{}\" lid {}", printable(peer), lid(peer, end.port).0)?;
        match port.rate {
            Some(rate) => writeln!(out, " {}{}", rate.width, rate.speed),
            None => writeln!(out),
        }
    }
}

fn write_node(out: &mut impl Write, node: &Node) -> io::Result<()> {
    if let Some(id) = node.vendor_id {
        writeln!(out, "vendid={id:#x}")?;
    }
    if let Some(id) = node.device_id {
        writeln!(out, "devid={id:#x}")?;
    }
    if let Some(guid) = node.system_guid {
        writeln!(out, "sysimgguid={:#x}", guid.0)?;
    }
    let [keyword, guid_keyword, _] = spelling(node.node_type);
    write!(out, "{guid_keyword}={:#x}", node.guid.0)?;
    if let Some(guid) = node.port(PortNumber::MANAGEMENT).and_then(|port| port.guid) {
        write!(out, "({:x})", guid.0)?;
    }
    writeln!(out)?;
    let description = printable(node);
    if description.as_bytes() != node.description {
        writeln!(out, "{EXACT_DESCRIPTION} {}", hex::encode(&node.description))?;
    }
    write!(out, "{keyword}\t{} \"{}\"\t\t# \"{description}\"", node.port_count, id(node))?;
    if let Some(enhanced) = node.enhanced_port0 {
        write!(out, " {} port 0", if enhanced { "enhanced" } else { "base" })?;
    }
    if node.is_switch() {
        let (lid, lmc) = lid(node, PortNumber::MANAGEMENT);
        write!(out, " lid {lid} lmc {lmc}")?;
    }
    writeln!(out)
}

fn write_port_guid(out: &mut impl Write, node: &Node, port: PortNumber) -> io::Result<()> {
    node.port(port).and_then(|port| port.guid).map_or(Ok(()), |guid| write!(out, "({:x}) ", guid.0))
}

/// The record's keyword, its GUID line's keyword, and the first letter of its id.
fn spelling(node_type: NodeType) -> [&'static str; 3] {
    match node_type {
        NodeType::SWITCH => ["Switch", "switchguid", "S"],
        NodeType::ROUTER => ["Rt", "rtguid", "R"],
        _ => ["Ca", "caguid", "H"],
    }
}

fn id(node: &Node) -> String {
    format!("{}-{:016x}", spelling(node.node_type)[2], node.guid.0)
}

fn lid(node: &Node, port: PortNumber) -> (Lid, u8) {
    let port = if node.is_switch() { PortNumber::MANAGEMENT } else { port };
    node.port(port).and_then(|port| port.lid).unwrap_or_default()
}

/// The description with a space for each byte that a terminal or ibsim would misread.
fn printable(node: &Node) -> String {
    let is_safe = |byte: u8| byte.is_ascii_graphic() && byte != b'"';
    node.description
        .iter()
        .map(|&byte| if is_safe(byte) { char::from(byte) } else { ' ' })
        .collect()
}
