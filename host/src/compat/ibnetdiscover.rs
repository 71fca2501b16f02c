//! `ibnetdiscover`.

use std::io::{self, Write};

use madcap_collect::Wants;
use madcap_core::policy::{Speed, Width};
use madcap_core::wire::PortNumber;
use madcap_formats::save::{check_writable, save_with};
use madcap_model::{Node, Port, Snapshot};

use super::discovery::WANTS;
use super::flag::Flag;
use super::kinds::{ADAPTER, KindNames, ROUTER, SWITCH, words};
use super::options::{Call, DIFF, DIFF_CHECK, LOAD_CACHE, NAME_MAP, WINDOW};
use super::order::Order;
use super::port_text::{self, description, guid, lid, name};
use super::remote::{Backend, Destination};
use super::{OrFail, Outcome, Stop, Tool, fields};

pub const TOOL: Tool = Tool {
    name: "ibnetdiscover",
    arguments: "[FILE to write]",
    flags: &[
        Flag::Full.switch('f', "add each port's speed, width and VL codes"),
        Flag::Show.switch('s', "list each node as it is met"),
        Flag::List.switch('l', "list all nodes"),
        Flag::Grouping.refused('g'),
        Flag::HcaList.switch('H', "list the adapters"),
        Flag::SwitchList.switch('S', "list the switches"),
        Flag::RouterList.switch('R', "list the routers"),
        NAME_MAP,
        Flag::Cache.refused(' ').taking("FILE"),
        LOAD_CACHE,
        DIFF,
        DIFF_CHECK,
        Flag::Ports.switch('p', "list every port"),
        Flag::MaxHops.switch('m', "report the longest route, and the MADs sent"),
        WINDOW,
    ],
    lacks: "DGKLs",
    run,
};

fn run(call: &Call, stdout: &mut dyn Write) -> Outcome<u8> {
    let opened = call.open(false).map_err(|_| Stop::Failed("discover failed\n".into()))?;
    let backend = Backend::new(&opened, call);
    backend
        .discover(Wants { one_end: !call.has(Flag::Full), ..WANTS })
        .or_fail("discover failed\n")?;
    let snapshot = &*backend.known();
    let order = Order::of(snapshot, None, None, call.has(Flag::Show));
    sightings(stdout, snapshot, &order)?;
    let sent = backend.survey().map_or(snapshot.stats, |survey| survey.session().stats()).mads_sent;
    let write = |out: &mut dyn Write| report(out, call, snapshot, &order, sent);
    let file = call.arguments.first();
    if let Some(path) = file {
        check_writable(path.as_ref()).or_fail(format!("can't open file {path} for writing"))?;
    }
    match file {
        // As with the stock tool, this list never goes to the file.
        _ if call.has(Flag::Ports) => {
            order.nodes(snapshot).try_for_each(|node| port_report(stdout, call, snapshot, node))?;
        }
        Some(path) => save_with(path.as_ref(), write).map_err(|it| Stop::Failed(it.to_string()))?,
        None => write(stdout)?,
    }
    Ok(0)
}

fn report(
    out: &mut dyn Write,
    call: &Call,
    snapshot: &Snapshot,
    order: &Order,
    sent: u64,
) -> io::Result<()> {
    let of_kind =
        |kind: &'static KindNames| order.nodes(snapshot).filter(move |node| words(node) == kind);
    let listed: &[&KindNames] = match call
        .last_of(&[Flag::List, Flag::HcaList, Flag::SwitchList, Flag::RouterList])
        .map(|it| it.0)
    {
        Some(Flag::List) => &[&ADAPTER, &SWITCH, &ROUTER],
        Some(Flag::HcaList) => &[&ADAPTER],
        Some(Flag::SwitchList) => &[&SWITCH],
        Some(_) => &[&ROUTER],
        None => &[],
    };
    for node in listed.iter().copied().flat_map(of_kind) {
        let (device, vendor) = (node.device_id.unwrap_or(0), node.vendor_id.unwrap_or(0));
        writeln!(
            out,
            "{}\t : {} ports {} devid {device:#x} vendid {vendor:#x} \"{}\"",
            words(node).listed,
            node.guid,
            node.port_count,
            name(node)
        )?;
    }
    if listed.is_empty() {
        heading(out, snapshot, call.has(Flag::MaxHops).then_some((order.farthest, sent)))?;
        [&SWITCH, &ADAPTER, &ROUTER]
            .into_iter()
            .flat_map(of_kind)
            .try_for_each(|node| record(out, call, snapshot, node))?;
    }
    out.flush()
}

fn sightings(out: &mut dyn Write, snapshot: &Snapshot, order: &Order) -> io::Result<()> {
    for it in &order.sightings {
        let node = snapshot.node(it.at.guid);
        let (lid, lmc) =
            node.port(it.at.port).filter(|_| it.has_lid).map_or((0, 0), |port| lid(node, port));
        writeln!(
            out,
            "{} -> {} {} {{{:016x}}} portnum {} lid {lid}-{} \"{}\"",
            Destination::discovered(it.route),
            if it.is_new { "new" } else { "known" },
            fields::styled("type", words(node).code),
            node.guid.0,
            node.lid_port(it.at.port),
            u32::from(lid) + (1 << lmc) - 1,
            if it.has_name { description(node) } else { String::new() }
        )?;
    }
    Ok(())
}

fn heading(out: &mut dyn Write, snapshot: &Snapshot, work: Option<(u8, u64)>) -> io::Result<()> {
    writeln!(
        out,
        "#\n# Topology file: generated on {}\n#",
        jiff::Zoned::now().strftime("%a %b %e %H:%M:%S %Y")
    )?;
    if let Some((hops, mads)) = work {
        writeln!(out, "# Reported max hops discovered: {hops}\n# Total MADs used: {mads}")?;
    }
    let Some((node, port)) =
        snapshot.local.and_then(|at| Some((snapshot.node(at.guid), snapshot.port(at)?)))
    else {
        return Ok(());
    };
    writeln!(out, "# Initiated from node {:016x} port {:016x}", node.guid.0, guid(node, port))
}

fn id(node: &Node) -> String {
    format!("\"{}-{:016x}\"", words(node).letter, node.guid.0)
}

fn rate(call: &Call, node: &Node, port: &Port) -> (String, String) {
    let rate = port_text::rate(call, node, port);
    let width = rate.map(|it| it.width).filter(|it| !matches!(it, Width::Unknown(_)));
    let speed = rate.map(|it| it.speed).filter(|it| !matches!(it, Speed::Unknown(_)));
    (
        width.map_or("??".into(), |it| it.to_string()),
        speed.map_or("???".into(), |it| it.to_string()),
    )
}

fn record(out: &mut dyn Write, call: &Call, snapshot: &Snapshot, node: &Node) -> io::Result<()> {
    writeln!(out)?;
    let ids = [
        ("vendid", node.vendor_id.map(u64::from)),
        ("devid", node.device_id.map(u64::from)),
        ("sysimgguid", node.system_guid.map(|it| it.0)),
    ];
    ids.iter().try_for_each(|(key, value)| {
        value.map_or(Ok(()), |value| writeln!(out, "{key}={value:#x}"))
    })?;
    let KindNames { guid_key, record, .. } = words(node);
    write!(out, "{guid_key}guid={:#x}", node.guid.0)?;
    let start = format!("{record}\t{} {}\t\t#", node.port_count, id(node));
    match node.port(PortNumber::MANAGEMENT).filter(|_| node.is_switch()) {
        Some(port) => {
            write!(out, "({:x})\n{start} \"{}\"", guid(node, port), name(node))?;
            let ((lid, lmc), is_enhanced) = (
                lid(node, port),
                node.switch_info()
                    .ok()
                    .flatten()
                    .map(|it| it.enhanced_port0())
                    .or(node.has_enhanced_port0),
            );
            writeln!(
                out,
                " {} port 0 lid {lid} lmc {lmc}",
                if is_enhanced == Some(true) { "enhanced" } else { "base" }
            )?;
        }
        None => writeln!(out, "\n{start} \"{}\"", description(node))?,
    }
    for (port, link) in
        node.ports.iter().filter_map(|port| Some((port, snapshot.link(node, port)?)))
    {
        let (far, far_port) = link.ends[1];
        write!(out, "[{}]", port.number)?;
        if !node.is_switch() {
            write!(out, "({:x}) ", guid(node, port))?;
        }
        write!(out, "\t{}[{}]", id(far), far_port.number)?;
        if !far.is_switch() {
            write!(out, "{}({:x}) ", if node.is_switch() { "" } else { " " }, guid(far, far_port))?;
        }
        write!(out, "\t\t#")?;
        if !node.is_switch() {
            let (lid, lmc) = lid(node, port);
            write!(out, " lid {lid} lmc {lmc}")?;
        }
        let (width, speed) = rate(call, node, port);
        write!(out, " \"{}\" lid {} {width}{speed}", name(far), lid(far, far_port).0)?;
        if let Some(info) = port.infiniband().ok().filter(|_| call.has(Flag::Full)) {
            write!(
                out,
                " s={} w={} v={}",
                info.speed_active().0,
                info.width_active().0,
                info.vl_cap().0
            )?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn port_report(
    out: &mut dyn Write,
    call: &Call,
    snapshot: &Snapshot,
    node: &Node,
) -> io::Result<()> {
    let end = |node: &Node, port: &Port| {
        format!(
            "{} {:5} {:2} {:#018x}",
            words(node).short,
            lid(node, port).0,
            port.number.0,
            guid(node, port)
        )
    };
    let is_known = |port: &&Port| {
        port.number != PortNumber::MANAGEMENT && (port.info.is_ok() || port.peer.is_ok())
    };
    for port in node.ports.iter().rev().filter(is_known) {
        let (width, speed) = rate(call, node, port);
        write!(out, "{} {width} {speed}", end(node, port))?;
        match snapshot.link(node, port).map(|link| link.ends[1]) {
            Some((far, far_port)) => {
                writeln!(out, " - {} ( '{}' - '{}' )", end(far, far_port), name(node), name(far))?
            }
            None => writeln!(out, "{:36}'{}'", "", name(node))?,
        }
    }
    Ok(())
}
