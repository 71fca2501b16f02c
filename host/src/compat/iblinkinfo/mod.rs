//! `iblinkinfo`.

mod diff;

use std::io::{self, Write};

use diff::Diff;
use madcap_core::wire::{PortInfo, PortNumber, PortState};
use madcap_model::{Kind, Node, Port, Snapshot, SourceKind};

use super::cache::{Cached, Check};
use super::discovery::WANTS;
use super::flag::Flag;
use super::kinds::{ADAPTER, SWITCH, words};
use super::options::{Call, DIFF, DIFF_CHECK, LOAD_CACHE, NAME_MAP, WINDOW};
use super::order::Order;
use super::port_text::{NO_FAR_END, far_end, guid, lid, link_state, name, numbers};
use super::remote::Backend;
use super::{OrFail, Outcome, Stop, Tool, warn};
use crate::source::record_nothing;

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
        Flag::Filterdownports
            .switch(' ', "leave out ports that are down in this cache too")
            .taking("FILE"),
        WINDOW,
        Flag::SwitchesOnly.switch(' ', "only switches"),
        Flag::CasOnly.switch(' ', "only adapters"),
    ],
    lacks: "DdGKL",
    run,
};

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let checks = Check::chosen(call, &[Check::Cables, Check::States])?;
    let earlier = Cached::for_diff(call)?;
    let filter = Cached::load(call, Flag::Filterdownports)
        .or_fail("loading cached fabric for filterdownports failed\n")?;
    let only = call
        .last_of(&[Flag::SwitchesOnly, Flag::CasOnly])
        .map(|it| if it.0 == Flag::CasOnly { &ADAPTER } else { &SWITCH });
    let is_wanted = |node: &Node| only.is_none_or(|kind| words(node) == kind);
    let mut show = |snapshot: &Snapshot, order: &Order, one: Option<&Node>| {
        let new = Lines { call, snapshot, order, filter: filter.as_ref().map(|it| &it.snapshot) };
        let diff = earlier.as_ref().map(|Cached { snapshot, order }| Diff {
            checks: &checks,
            old: Lines { snapshot, order, ..new },
            new,
        });
        match (one, diff) {
            (Some(node), _) if !is_wanted(node) => Ok(()),
            (Some(node), Some(diff)) => diff.print_one(out, node),
            (Some(node), None) => new.node(out, node, ""),
            (None, Some(diff)) => diff.print(out, is_wanted),
            (None, None) => order
                .nodes(snapshot)
                .filter(|node| is_wanted(node))
                .try_for_each(|node| new.node(out, node, "")),
        }
    };
    match Cached::in_place_of_discovery(call, 1)? {
        Some(cached) => {
            record_nothing(&call.global)?;
            let one = cached.named_node(call).filter(|_| !call.has(Flag::All)).transpose();
            show(&cached.snapshot, &cached.order, one.map_err(|cause| Stop::Quit(0, cause))?)?;
        }
        None => discover(call, show)?,
    }
    Ok(0)
}

/// Hands `show` the fabric, and the one node of it that is to be shown, if the options name one.
fn discover(
    call: &Call,
    show: impl FnOnce(&Snapshot, &Order, Option<&Node>) -> io::Result<()>,
) -> Outcome<()> {
    let opened = call.open(false).map_err(|stop| match stop {
        Stop::Failed(message) => Stop::Quit(1, message),
        other => other,
    })?;
    let backend = Backend::new(&opened, call);
    if backend.known().source.kind == SourceKind::TopologyFile {
        return Err(Stop::Quit(1, "a topology file has no port states; use a snapshot".into()));
    }
    let start = match backend.named_node(call) {
        Some(Ok(guid)) if !call.has(Flag::All) => {
            let snapshot = backend.known();
            return Ok(show(&snapshot, &Order::default(), Some(snapshot.node(guid)))?);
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
    Ok(show(&snapshot, &Order::of(&snapshot, start, hops, false), None)?)
}

/// Prints the part of a fabric that `order` covers. Each line starts with a `mark`.
#[derive(Clone, Copy)]
struct Lines<'a> {
    call: &'a Call,
    snapshot: &'a Snapshot,
    order: &'a Order,
    /// A port that is down is left out if it is down here too.
    filter: Option<&'a Snapshot>,
}

impl<'a> Lines<'a> {
    /// This fabric's own record of a node of another.
    fn find(&self, node: &Node) -> Option<&'a Node> {
        self.snapshot.find(node.guid).filter(|node| self.order.has_node(node))
    }

    fn read(&self, node: &'a Node, number: PortNumber) -> Option<(&'a Port, PortInfo)> {
        let port = node.port(number).filter(|_| self.order.has_port(node.id(number)))?;
        Some((port, port.infiniband().ok()?))
    }

    fn peer(&self, node: &'a Node, port: &'a Port) -> Option<(&'a Node, &'a Port)> {
        let link = self.snapshot.link(node, port)?;
        self.order.has_link(node.id(port.number)).then_some(link.ends[1])
    }

    fn node(&self, out: &mut dyn Write, node: &Node, mark: &str) -> io::Result<()> {
        let only_down = self.call.has(Flag::Down);
        let numbers = (1..=node.port_count).map(PortNumber).filter(|&number| {
            self.read(node, number).is_some_and(|it| !only_down || it.1.state() == PortState::DOWN)
        });
        for (index, number) in numbers.enumerate() {
            if index == 0 {
                self.title(out, node, mark)?;
            }
            self.port(out, node, number, mark)?;
        }
        Ok(())
    }

    fn title(&self, out: &mut dyn Write, node: &Node, mark: &str) -> io::Result<()> {
        match (node.kind, node.ports.first()) {
            _ if self.call.has(Flag::Line) => Ok(()),
            (Kind::Switch, Some(port)) => {
                writeln!(out, "{mark}Switch: {:#018x} {}:", guid(node, port), name(node))
            }
            (Kind::Router, _) => writeln!(out, "{mark}Router: {}:", name(node)),
            _ => writeln!(out, "{mark}CA: {}:", name(node)),
        }
    }

    fn port(
        &self,
        out: &mut dyn Write,
        node: &Node,
        number: PortNumber,
        mark: &str,
    ) -> io::Result<()> {
        let Some((port, info)) = self.read(node, number) else { return Ok(()) };
        let (call, is_down) = (self.call, info.state() == PortState::DOWN);
        let filtered = self.filter.and_then(|it| it.port(node.id(number))?.infiniband().ok());
        if is_down && filtered.is_some_and(|it| it.state() == PortState::DOWN) {
            return Ok(());
        }
        let (own, is_line) = (guid(node, port), call.has(Flag::Line));
        match (is_line, node.is_switch()) {
            (true, _) => write!(out, "{mark}{own:#018x} \"{:>30}\" ", name(node))?,
            (false, true) => write!(out, "{mark}      ")?,
            (false, false) => write!(out, "{mark}      {own:#018x} ")?,
        }
        let state = link_state(call, node, port, &info);
        write!(out, "{:6} {} =={state}", lid(node, port).0, numbers(node, port))?;
        if call.has(Flag::Additional) && !is_down {
            write!(out, " (HOQ:{} VL_Stall:{})", info.hoq_life(), info.vl_stall_count())?;
        }
        let far =
            self.peer(node, port).and_then(|_| far_end(call, self.snapshot, node, port, is_line));
        let none = if is_down { NO_FAR_END } else { "    \"Port not available\"" };
        writeln!(out, "==>  {}", far.as_deref().unwrap_or(none))
    }
}
