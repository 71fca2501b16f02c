//! `ibnetdiscover`.

mod diff;
pub mod record;

use std::io::{self, Write};

use madcap_collect::Wants;
use madcap_core::wire::PortNumber;
use madcap_formats::save::{check_writable, save_with};
use madcap_model::{Node, Port, Snapshot};
use record::{Records, rate};

use super::cache::{self, Cached, Check};
use super::discovery::WANTS;
use super::flag::Flag;
use super::kinds::{ADAPTER, KindNames, ROUTER, SWITCH, words};
use super::options::{Call, DIFF, DIFF_CHECK, LOAD_CACHE, NAME_MAP, WINDOW};
use super::order::Order;
use super::port_text::{description, guid, lid, name};
use super::remote::{Backend, Destination};
use super::{OrFail, Outcome, Stop, Tool, fields};
use crate::source::record_nothing;

pub const TOOL: Tool = Tool {
    name: "ibnetdiscover",
    arguments: "[FILE to write]",
    flags: &[
        Flag::Full.switch('f', "add each port's speed, width and VL codes"),
        Flag::Show.switch('s', "list each node as it is met"),
        Flag::List.switch('l', "list all nodes"),
        Flag::Grouping.switch('g', "group the nodes by chassis"),
        Flag::HcaList.switch('H', "list the adapters"),
        Flag::SwitchList.switch('S', "list the switches"),
        Flag::RouterList.switch('R', "list the routers"),
        NAME_MAP,
        Flag::Cache.switch(' ', "save the fabric in a cache file too").taking("FILE"),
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

/// Discovers the fabric, and hands it to `show` with the number of MADs that were sent.
pub fn with_fabric<T>(
    call: &Call,
    show: impl FnOnce(&Snapshot, &Order, u64) -> Outcome<T>,
) -> Outcome<T> {
    let opened = call.open(false).map_err(|_| Stop::Failed("discover failed\n".into()))?;
    let backend = Backend::new(&opened, call);
    let one_end = !call.has(Flag::Full) && !call.has(Flag::Cache);
    backend.discover(Wants { one_end, ..WANTS }).or_fail("discover failed\n")?;
    let snapshot = &*backend.known();
    let sent = backend.survey().map_or(snapshot.stats, |survey| survey.session().stats()).mads_sent;
    show(snapshot, &Order::of(snapshot, None, None, call.has(Flag::Show)), sent)
}

fn run(call: &Call, stdout: &mut dyn Write) -> Outcome<u8> {
    let usual = [Check::Switches, Check::Adapters, Check::Routers, Check::Cables];
    let checks = Check::chosen(call, &usual)?;
    let file = call.arguments.first();
    if let Some(path) = file {
        check_writable(path.as_ref()).or_fail(format!("can't open file {path} for writing"))?;
    }
    let earlier = Cached::for_diff(call)?;
    let mut show = |snapshot: &Snapshot, order: &Order, sent| {
        sightings(stdout, snapshot, order)?;
        let write = |out: &mut dyn Write| {
            match (listed_kinds(call), &earlier) {
                (Some(kinds), _) => list(out, snapshot, order, kinds)?,
                (None, Some(earlier)) => {
                    diff::print(out, call, &checks, earlier, (snapshot, order))?
                }
                (None, None) => {
                    heading(
                        out,
                        snapshot,
                        call.has(Flag::MaxHops).then_some((order.farthest, sent)),
                    )?;
                    let is_grouped = call.has(Flag::Grouping);
                    Records { call, snapshot, is_grouped, mark: "" }.all(out, order)?;
                }
            }
            out.flush()
        };
        match file {
            // As with the stock tool, this list never goes to the file.
            _ if call.has(Flag::Ports) => {
                order
                    .nodes(snapshot)
                    .try_for_each(|node| port_report(stdout, call, snapshot, node))?;
            }
            Some(path) => {
                save_with(path.as_ref(), write).map_err(|it| Stop::Failed(it.to_string()))?
            }
            None => write(stdout)?,
        }
        call.value(Flag::Cache).map_or(Ok(()), |path| cache::save(path, snapshot, order))?;
        Ok(0)
    };
    match Cached::load(call, Flag::LoadCache).or_fail("loading cached fabric failed\n")? {
        Some(cached) => {
            record_nothing(&call.global)?;
            show(&cached.snapshot, &cached.order, 0)
        }
        None => with_fabric(call, show),
    }
}

fn listed_kinds(call: &Call) -> Option<&'static [&'static KindNames]> {
    let lists = [Flag::List, Flag::HcaList, Flag::SwitchList, Flag::RouterList];
    Some(match call.last_of(&lists)?.0 {
        Flag::List => &[&ADAPTER, &SWITCH, &ROUTER],
        Flag::HcaList => &[&ADAPTER],
        Flag::SwitchList => &[&SWITCH],
        _ => &[&ROUTER],
    })
}

fn list(
    out: &mut dyn Write,
    snapshot: &Snapshot,
    order: &Order,
    kinds: &[&KindNames],
) -> io::Result<()> {
    for node in
        kinds.iter().flat_map(|&kind| order.nodes(snapshot).filter(move |it| words(it) == kind))
    {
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
    Ok(())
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
