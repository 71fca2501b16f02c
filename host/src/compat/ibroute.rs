//! `ibroute` and `dump_fts`.

use std::io::{self, Write};

use madcap_collect::{Tables, Wants};
use madcap_core::policy::multicast::{Extent, Top};
use madcap_core::wire::{Guid, Lid, MulticastBlock, PortNumber, SwitchInfo};
use madcap_model::{AnyLid, Gap, Node, Reading, Reason, Selection, Snapshot, Unknown};
use rustc_hash::FxHashMap;

use super::discovery::WANTS;
use super::flag::{Flag, Spec};
use super::kinds::words;
use super::options::{Call, NAME_MAP, argument};
use super::order::Order;
use super::port_text::{guid, lid, name};
use super::remote::{Backend, Destination};
use super::{FAILED, OrFail, Outcome, Stop, Tool, fields, warn};

const FLAGS: &[Spec] = &[
    Flag::All.switch('a', "list LIDs without a route too, and read past MulticastFDBTop"),
    Flag::NoDests.switch('n', "do not name the destinations"),
    Flag::Multicast.switch('M', "show the multicast table"),
    NAME_MAP,
];

pub const IBROUTE: Tool = Tool {
    name: "ibroute",
    arguments: "SWITCH [FIRST_LID [LAST_LID]]",
    flags: FLAGS,
    lacks: "K",
    run: ibroute,
};
pub const DUMP_FTS: Tool = Tool {
    name: "dump_fts",
    arguments: "[FIRST_LID [LAST_LID]]",
    flags: FLAGS,
    lacks: "KGDLs",
    run: |call, out| dump_fts(call, out, call.has(Flag::Multicast)),
};
pub const DUMP_LFTS: Tool = Tool {
    name: "dump_lfts",
    run: |call, out| by_older_name(call, out, call.has(Flag::Multicast), "dump_fts"),
    ..DUMP_FTS
};
pub const DUMP_MFTS: Tool = Tool {
    name: "dump_mfts",
    run: |call, out| by_older_name(call, out, true, "dump_fts -M"),
    ..DUMP_FTS
};

struct Dump<'a> {
    call: &'a Call,
    first: u32,
    /// 0 stands for the table's end.
    last: u32,
    all: bool,
    is_brief: bool,
    is_multicast: bool,
}

/// The ports by their LIDs, and what to say of a LID that none has.
struct Owners(FxHashMap<Lid, Owner>, &'static str);

#[derive(Clone)]
struct Owner {
    /// Its first LID, the number of its LIDs, and its GUID.
    span: (u16, u16, u64),
    /// Made once, since every switch's table repeats it.
    text: String,
}

fn ibroute(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let (text, range) = call.arguments.split_first().ok_or(Stop::Usage(String::new()))?;
    let (dump, opened) = (Dump::new(call, range)?, call.open(false)?);
    let backend = Backend::new(&opened, call);
    let to = backend.destination(call, text, "destination port")?;
    let wants = Wants { switch_info: true, ..Wants::NAME };
    let switch =
        backend.examine_at(to, wants).or_fail("dump tables: node info failed: valid addr?")?;
    let info = backend
        .known()
        .node(switch)
        .switch_info()
        .or_fail("dump tables: switch info failed: is a switch node?")?;
    info.ok_or(Stop::Failed("dump tables: not a switch".into()))?;
    dump.read(&backend, Some(switch))?;
    if let (Ok(survey), false) = (backend.survey(), dump.is_brief) {
        let routed = |node: &Node| {
            let entries = node
                .switch
                .iter()
                .flat_map(|it| &it.unicast)
                .flat_map(|table| table.entries(node.port_count));
            entries.filter_map(|(lid, port)| port.map(|_| lid.clamped())).collect()
        };
        let lids = routed(backend.known().node(switch));
        survey.session().run(survey.identify(lids))?;
    }
    let snapshot = backend.known();
    let is_whole = dump.print(
        out,
        snapshot.node(switch),
        to,
        &Owners::of(&snapshot, "unknown node and type"),
    )?;
    Ok(if is_whole { 0 } else { FAILED })
}

fn by_older_name(call: &Call, out: &mut dyn Write, is_multicast: bool, newer: &str) -> Outcome<u8> {
    let status = dump_fts(call, out, is_multicast)?;
    writeln!(out, "\n*** WARNING ***: this command has been replaced by {newer}\n\n")?;
    Ok(status)
}

fn dump_fts(call: &Call, out: &mut dyn Write, is_multicast: bool) -> Outcome<u8> {
    let dump = Dump { is_multicast, ..Dump::new(call, &call.arguments)? };
    let failed = || Stop::Quit(FAILED, "Failed to discover fabric".into());
    let opened = call.open(false).map_err(|_| failed())?;
    let backend = Backend::new(&opened, call);
    backend.discover(Wants { one_end: true, ..WANTS }).map_err(warn).map_err(|()| failed())?;
    dump.read(&backend, None)?;
    let snapshot = backend.known();
    let (owners, mut is_whole) =
        (Owners::of(&snapshot, "node info not available fabric scan"), true);
    for (guid, route) in Order::of(&snapshot, None, None, false).nodes {
        if snapshot.node(guid).is_switch() {
            is_whole &=
                dump.print(out, snapshot.node(guid), Destination::discovered(route), &owners)?;
        }
    }
    Ok(if is_whole { 0 } else { FAILED })
}

/// As in `0x002f 029 `. With `write!`, these take a tenth of the time of a large dump.
fn row_start(lid: Lid, PortNumber(port): PortNumber) -> [u8; 11] {
    let mut row = *b"0x.... ... ";
    let _ = hex::encode_to_slice(lid.0.to_be_bytes(), &mut row[2..6]);
    row[7..10].copy_from_slice(&[port / 100, port / 10 % 10, port % 10].map(|digit| b'0' + digit));
    row
}

impl Owners {
    fn of(snapshot: &Snapshot, otherwise: &'static str) -> Self {
        let ports = Selection::FABRIC
            .agents(snapshot)
            .filter(|(node, port)| port.lid.is_some() && node.description.is_ok());
        let lids = ports.flat_map(|(node, port)| {
            let (base, lmc) = lid(node, port);
            let (kind, guid) = (fields::styled("type", words(node).code), guid(node, port));
            let owner = Owner {
                span: (base, 1 << lmc, guid),
                text: format!(": ({kind} portguid {guid:#018x}: '{}')", name(node)),
            };
            (base..=u16::MAX).take(1 << lmc).map(move |lid| (Lid(lid), owner.clone()))
        });
        Self(lids.collect(), otherwise)
    }
}

impl<'a> Dump<'a> {
    fn new(call: &'a Call, range: &[String]) -> Outcome<Self> {
        let bound = |index: usize| range.get(index).map_or(Ok(0), |text| argument(text, "a LID"));
        let (all, is_brief, is_multicast) =
            (call.has(Flag::All), call.has(Flag::NoDests), call.has(Flag::Multicast));
        Ok(Self { call, first: bound(0)?, last: bound(1)?, all, is_brief, is_multicast })
    }

    fn read(&self, backend: &Backend<'_>, node: Option<Guid>) -> Outcome<()> {
        let Ok(survey) = backend.survey() else { return Ok(()) };
        let tables = Tables {
            unicast: !self.is_multicast,
            multicast: self.is_multicast.then_some(if self.all {
                Extent::All
            } else {
                Extent::UpToTop
            }),
            lids: AnyLid(self.first)..=AnyLid(if self.last == 0 { u32::MAX } else { self.last }),
        };
        Ok(survey.session().run(survey.read_routes(
            node.map_or(Selection::FABRIC, |node| Selection::of(node, None)),
            &tables,
        ))?)
    }

    fn last_within(&self, end: u32) -> u32 {
        if self.last == 0 { end } else { self.last.min(end) }
    }

    /// Returns whether all of the table that was asked for could be read.
    fn print(
        &self,
        out: &mut dyn Write,
        node: &Node,
        at: Destination,
        owners: &Owners,
    ) -> io::Result<bool> {
        let place = format!("switch {at} guid {} ({})", node.guid, name(node));
        let Some(switch) = &node.switch else { return Ok(true) };
        let unknown = match switch.info.and_then(|info| info.infiniband().copied()) {
            Err(gap) => Err(gap),
            Ok(info) if self.is_multicast => self.multicast(out, node, &info, &place)?,
            Ok(info) => self.unicast(out, node, &info, &place, owners)?,
        };
        match unknown {
            Ok(ranges) => ranges.iter().for_each(|it| {
                warn(format!(
                    "LIDs {:#x} to {:#x} of {place} were not read: {}",
                    it.first.0, it.last.0, it.failure
                ))
            }),
            Err(Gap::Skipped(Reason::Policy(_))) => return Ok(true),
            Err(gap) => warn(format!("the table of {place} {gap}")),
        }
        Ok(unknown.is_ok_and(<[_]>::is_empty))
    }

    fn footer(&self, out: &mut dyn Write, count: usize, what: &str) -> io::Result<()> {
        writeln!(out, "{count} {}{what} dumped ", if self.all { "" } else { "valid " })
    }

    fn unicast<'n>(
        &self,
        out: &mut dyn Write,
        node: &'n Node,
        info: &SwitchInfo,
        place: &str,
        owners: &Owners,
    ) -> io::Result<Reading<&'n [Unknown]>> {
        let last = self.last_within(info.linear_fdb_top().0.into()).min(Lid::LAST_UNICAST.0.into());
        writeln!(
            out,
            "Unicast lids [{:#x}-{last:#x}] of {place}:\n  Lid  Out   Destination\n       Port     Info ",
            self.first
        )?;
        let table = node
            .switch
            .as_ref()
            .map_or(Err(Gap::NOT_REQUESTED), |it| it.unicast.as_ref().map_err(|&gap| gap));
        let entries = table.iter().flat_map(|table| {
            let raw = |lid: AnyLid| PortNumber(table.ports[(lid.0 - table.first.0) as usize]);
            table.lid_zero.map(|port| (Lid(0), port)).into_iter().chain(
                table.entries(node.port_count).map(move |(lid, _)| (lid.clamped(), raw(lid))),
            )
        });
        // The first LID of the latest port that has several, their number, and its GUID.
        let (mut count, mut span) = (0, (0_u16, 1_u16, 0));
        for (at, port) in entries.filter(|it| (self.first..=last).contains(&it.0.0.into())) {
            let is_valid = port.0 <= node.port_count;
            if !is_valid && !self.all {
                continue;
            }
            count += 1;
            out.write_all(&row_start(at, port))?;
            match (
                at.0.checked_sub(span.0).filter(|&path| path < span.1),
                is_valid,
                owners.0.get(&at),
            ) {
                _ if self.is_brief => Ok(()),
                (Some(path), false, _) => write!(out, ": (path #{path} - illegal port)"),
                (Some(path), true, _) if span.2 == 0 => {
                    write!(out, ": (path #{} out of {})", path + 1, span.1)
                }
                (Some(path), true, _) => write!(
                    out,
                    ": (path #{} out of {}: portguid {:#018x})",
                    path + 1,
                    span.1,
                    span.2
                ),
                (None, false, _) => write!(out, ": (illegal port)"),
                (None, true, None) => write!(out, ": ({})", owners.1),
                (None, true, Some(owner)) => {
                    span = owner.span;
                    out.write_all(owner.text.as_bytes())
                }
            }?;
            out.write_all(b"\n")?;
        }
        self.footer(out, count, "lids")?;
        Ok(table.map(|table| &table.unknown[..]))
    }

    fn multicast<'n>(
        &self,
        out: &mut dyn Write,
        node: &'n Node,
        info: &SwitchInfo,
        place: &str,
    ) -> io::Result<Reading<&'n [Unknown]>> {
        let (lowest, top) = (u32::from(Lid::FIRST_MULTICAST.0), info.multicast_fdb_top().0);
        let end = self.last_within(lowest + u32::from(info.multicast_fdb_cap()) - 1).min(0xFFFE);
        let last = match Top::of(info) {
            _ if self.all => end,
            Top::Unused => end,
            Top::Illegal(_) => {
                warn(format!("illegal top mlid {top:x}"));
                end
            }
            _ => end.min(top.into()),
        };
        if (1..lowest).contains(&self.first) {
            warn(format!("illegal start mlid {:x}, set to {lowest:x}", self.first));
        }
        let (first, ports) = (self.first.max(lowest), 0..=node.port_count);
        writeln!(out, "Multicast mlids [{first:#x}-{last:#x}] of {place}:")?;
        if self.is_brief {
            writeln!(out, " MLid       Port Mask")?;
        } else {
            if node.port_count > 9 {
                let tens: String = ports
                    .clone()
                    .map(|port| {
                        format!(
                            "{} ",
                            if port % 10 == 0 { char::from(b'0' + port / 10) } else { ' ' }
                        )
                    })
                    .collect();
                writeln!(out, "{:12}{tens}", "")?;
            }
            writeln!(
                out,
                "     Ports: {}\n MLid",
                ports.clone().map(|port| format!("{} ", port % 10)).collect::<String>()
            )?;
        }
        if self.call.has(Flag::Verbose) {
            writeln!(
                out,
                "Switch multicast mlid capability is {} top is {top:#x}",
                info.multicast_fdb_cap()
            )?;
        }
        let table = node
            .switch
            .as_ref()
            .map_or(Err(Gap::NOT_REQUESTED), |it| it.multicast.as_ref().map_err(|&gap| gap));
        let entries = table.iter().flat_map(|table| table.entries());
        let mut count = 0;
        for (lid, members) in entries.filter(|(lid, members)| {
            (first..=last).contains(&lid.0) && (self.all || !members.is_empty())
        }) {
            let text: String = if self.is_brief {
                let mask = |position| {
                    members
                        .iter()
                        .map(|&port| MulticastBlock::locate(port))
                        .filter(|it| it.0 == position)
                        .fold(0, |mask, it| mask | it.1)
                };
                (0..=node.port_count / 16)
                    .map(|position| format!("{:04x}", mask(position)))
                    .collect()
            } else {
                ports
                    .clone()
                    .map(|port| if members.contains(&PortNumber(port)) { "x " } else { "  " })
                    .collect()
            };
            writeln!(out, "{:#06x}      {text}", lid.0)?;
            count += 1;
        }
        self.footer(out, count, "mlids")?;
        Ok(table.map(|table| &table.unknown[..]))
    }
}
