//! `ibtracert`. It asks only the nodes on the way, each by a directed route.

mod multicast;
mod unicast;

use std::io::Write;

use bstr::ByteSlice;
use madcap_collect::Path;
use madcap_core::wire::{
    DirectedRoute, Lid, NodeDescription, NodeInfo, NodeType, PortInfo, PortNumber,
};
use madcap_model::text::safe;
use madcap_topology::read_file;
use unicast::Goal;

use super::flag::Flag;
use super::options::{Call, NAME_MAP};
use super::port_text::cleaned;
use super::remote::{Asked, Backend, Destination};
use super::{OrFail, Outcome, Stop, Tool, warn};

pub const TOOL: Tool = Tool {
    name: "ibtracert",
    arguments: "SOURCE DESTINATION",
    flags: &[
        Flag::Force.switch('f', "go on although the destination does not answer"),
        Flag::NoInfo.switch('n', "show only GUIDs and ports"),
        Flag::Mlid.switch('m', "follow this multicast group").taking("MLID"),
        NAME_MAP,
        Flag::PortsFile.switch(' ', "trace each pair in this file").taking("FILE"),
    ],
    lacks: "DK",
    run,
};

/// A node on the way.
#[derive(Clone)]
struct Station {
    route: DirectedRoute,
    node: NodeInfo,
    /// That of its LID port.
    info: PortInfo,
    name: String,
    /// The port that the traced packet comes in by.
    entry: PortNumber,
}

impl Station {
    fn kind(&self) -> &'static str {
        match self.node.node_type() {
            NodeType::ADAPTER => "ca",
            NodeType::SWITCH => "switch",
            NodeType::ROUTER => "router",
            _ => "???",
        }
    }

    fn lids_and_name(&self) -> String {
        let first = u32::from(self.info.lid().0);
        format!("lid {first}-{} \"{}\"", first + (1 << self.info.lmc()) - 1, self.name)
    }
}

struct Tracer<'a> {
    call: &'a Call,
    backend: &'a Backend<'a>,
    group: Option<Lid>,
}

fn at(route: DirectedRoute) -> Destination {
    Destination::new(Path::Directed(route))
}

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let file = call.value(Flag::PortsFile);
    if file.is_none() && call.arguments.len() < 2 {
        return Err(Stop::Usage(String::new()));
    }
    let (group, opened) = (call.number(Flag::Mlid)?.map(Lid), call.open(false)?);
    let tracer = Tracer { call, backend: &Backend::new(&opened, call), group };
    let failure = "Failed to get route information";
    let Some(path) = file else {
        return tracer.print(out, &call.arguments[0], &call.arguments[1], failure).map(|()| 0);
    };
    let text = read_file(path.as_ref()).or_fail(format!("cannot open ports-file {path}"))?;
    let mut pairs = 0;
    for (line, number) in text.to_str_lossy().lines().zip(1..) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [first, ..] if first.starts_with('#') => {}
            [from, to, ..] => {
                tracer.print(out, from, to, &format!("{failure} at line {number}"))?;
                pairs += 1;
            }
            _ => {
                return Err(Stop::Failed(format!(
                    "ports-file, {path}, at line {number} contains bad data"
                )));
            }
        }
    }
    writeln!(out, "{pairs} lid/guid pairs processed from {}", safe(path.as_bytes()))?;
    Ok(0)
}

impl Tracer<'_> {
    /// Prints the way as far as it goes.
    fn print(&self, out: &mut dyn Write, from: &str, to: &str, failure: &str) -> Outcome<()> {
        let mut lines = Vec::new();
        let traced = self.trace(from, to, &mut lines);
        lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        traced.or_fail(failure)
    }

    fn trace(&self, from: &str, to: &str, lines: &mut Vec<String>) -> Asked<()> {
        self.backend.survey()?;
        let resolve = |text| self.backend.resolve(self.call, self.call.addressing, text);
        let (from, to) = (resolve(from)?, resolve(to)?);
        let source = self
            .goal(from)
            .and_then(|goal| self.follow(self.station(DirectedRoute::LOCAL)?, goal, |_, _| ()))
            .map_err(|cause| format!("the source is out of reach: {cause}"))?;
        match self.group {
            Some(group) => self.multicast(source, self.goal(to)?, group, lines),
            None => self.unicast(source, self.goal(to)?, lines),
        }
    }

    fn goal(&self, to: Destination) -> Asked<Goal> {
        let guid = match self.backend.get::<NodeInfo>(to, 0) {
            Ok(node) => Some(node.port_guid()),
            Err(cause) if self.call.has(Flag::Force) => {
                warn(cause);
                None
            }
            Err(cause) => return Err(cause),
        };
        Ok(Goal { lid: to.lid(), guid })
    }

    fn station(&self, route: DirectedRoute) -> Asked<Station> {
        let node: NodeInfo = self.backend.get(at(route), 0)?;
        let name = match self.call.names.of(node.node_guid()) {
            Some(alias) => safe(alias.as_bytes()),
            None => cleaned(self.backend.get::<NodeDescription>(at(route), 0)?.text()),
        };
        Ok(Station {
            route,
            node,
            info: self.backend.get(at(route), 0)?,
            name,
            entry: node.local_port(),
        })
    }

    /// The node behind a port.
    fn next(&self, from: &Station, exit: PortNumber) -> Asked<Station> {
        match from.route.split_last().filter(|_| !from.node.is_switch()) {
            // An SMP cannot pass through a remote adapter, whose neighbour is the node before it.
            Some((route, entry)) => Ok(Station { entry, ..self.station(route)? }),
            None => self.station(from.route.then(exit).ok_or("the way has more than 63 hops")?),
        }
    }
}
