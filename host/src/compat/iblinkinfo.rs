//! `iblinkinfo`.

use std::io::{self, Write};

use madcap_core::wire::{PortNumber, PortState};
use madcap_model::{Kind, Node, Snapshot, SourceKind};

use super::discovery::WANTS;
use super::flag::Flag;
use super::kinds::{ADAPTER, SWITCH, words};
use super::options::{Call, DIFF, DIFF_CHECK, LOAD_CACHE, NAME_MAP, WINDOW};
use super::order::Order;
use super::port_text::{NO_FAR_END, far_end, guid, lid, link_state, name};
use super::remote::Backend;
use super::{Outcome, Stop, Tool, warn};

pub const TOOL: Tool = Tool {
    name: "iblinkinfo",
    arguments: "",
    flags: &[
        NAME_MAP,
        Flag::Switch.switch('S', "only the node with this port GUID").taking("GUID"),
        Flag::PortGuid.switch('G', "the same").taking("GUID"),
        Flag::Direct.switch('D', "only the node at the end of this route").taking("ROUTE"),
        Flag::All.switch('a', "that node's surroundings too"),
        Flag::Hops.switch('n', "go no further than this").taking("N"),
        Flag::Down.switch('d', "only ports that are down"),
        Flag::Line.switch('l', "all about a link on one line"),
        Flag::Additional.switch('p', "add HOQLife and VLStallCount"),
        LOAD_CACHE,
        DIFF,
        DIFF_CHECK,
        Flag::Filterdownports.refused(' ').taking("FILE"),
        WINDOW,
        Flag::SwitchesOnly.switch(' ', "only switches"),
        Flag::CasOnly.switch(' ', "only adapters"),
    ],
    lacks: "DdGKL",
    run,
};

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let opened = call.open(false).map_err(|stop| match stop {
        Stop::Failed(message) => Stop::Quit(1, message),
        other => other,
    })?;
    let backend = Backend::new(&opened, call);
    if backend.known().source.kind == SourceKind::TopologyFile {
        return Err(Stop::Quit(1, "a topology file has no port states; use a snapshot".into()));
    }
    let only = call
        .last_of(&[Flag::SwitchesOnly, Flag::CasOnly])
        .map(|it| if it.0 == Flag::CasOnly { &ADAPTER } else { &SWITCH });
    let is_wanted = |node: &&Node| only.is_none_or(|kind| words(node) == kind);
    let start = match backend.named_node(call) {
        Some(Ok(guid)) if !call.has(Flag::All) => {
            let snapshot = backend.known();
            Some(snapshot.node(guid))
                .filter(is_wanted)
                .map_or(Ok(()), |node| print(out, call, &snapshot, &Order::default(), node))?;
            return Ok(0);
        }
        Some(Err(cause)) if !call.has(Flag::All) => {
            return Err(Stop::Quit(call.has(Flag::Direct).into(), cause));
        }
        start => start.and_then(|found| found.map_err(warn).ok()),
    };
    // What was examined on the way to `start` may have been reached by LID, so this starts anew.
    let backend = Backend::new(&opened, call);
    backend.discover(WANTS).map_err(|cause| Stop::Quit(1, format!("discover failed: {cause}")))?;
    let snapshot = backend.known();
    let start = start
        .and_then(|guid| snapshot.find(guid))
        .and_then(|node| Some(node.id(node.ports.first()?.number)));
    let hops = call
        .number::<u64>(Flag::Hops)?
        .filter(|&hops| hops > 0)
        .map(|hops| hops.min(63) as u8)
        .or(start.map(|_| 1));
    let order = Order::of(&snapshot, start, hops, false);
    order
        .nodes(&snapshot)
        .filter(is_wanted)
        .try_for_each(|node| print(out, call, &snapshot, &order, node))?;
    Ok(0)
}

fn print(
    out: &mut dyn Write,
    call: &Call,
    snapshot: &Snapshot,
    order: &Order,
    node: &Node,
) -> io::Result<()> {
    let (is_line, only_down, has_settings) =
        (call.has(Flag::Line), call.has(Flag::Down), call.has(Flag::Additional));
    let ports = node.ports.iter().filter(|port| {
        port.number != PortNumber::MANAGEMENT && order.has_port(node.id(port.number))
    });
    let ports = ports
        .filter_map(|port| Some((port, port.infiniband().ok()?)))
        .filter(|(_, info)| !only_down || info.state() == PortState::DOWN);
    for (index, (port, info)) in ports.enumerate() {
        let own = guid(node, port);
        match node.kind {
            _ if is_line || index > 0 => {}
            Kind::Switch => writeln!(out, "Switch: {own:#018x} {}:", name(node))?,
            Kind::Router => writeln!(out, "Router: {}:", name(node))?,
            _ => writeln!(out, "CA: {}:", name(node))?,
        }
        match (is_line, node.is_switch()) {
            (true, _) => write!(out, "{own:#018x} \"{:>30}\" ", name(node))?,
            (false, true) => write!(out, "      ")?,
            (false, false) => write!(out, "      {own:#018x} ")?,
        }
        let is_down = info.state() == PortState::DOWN;
        write!(
            out,
            "{:6} {:4}[  ] =={}",
            lid(node, port).0,
            port.number.0,
            link_state(call, node, port, &info)
        )?;
        if has_settings && !is_down {
            write!(out, " (HOQ:{} VL_Stall:{})", info.hoq_life(), info.vl_stall_count())?;
        }
        let far = far_end(call, snapshot, node, port, is_line)
            .filter(|_| order.has_link(node.id(port.number)));
        writeln!(
            out,
            "==>  {}",
            far.as_deref().unwrap_or(if is_down {
                NO_FAR_END
            } else {
                "    \"Port not available\""
            })
        )?;
    }
    Ok(())
}
