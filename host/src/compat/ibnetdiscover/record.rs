//! The record that a topology file has for each node.

use std::io::{self, Write};

use madcap_core::policy::{Speed, Width};
use madcap_core::wire::{Guid, PortNumber};
use madcap_model::{Node, Port, Snapshot};
use rustc_hash::FxHashSet;

use crate::compat::chassis::{Board, Chassis, Slot, panel_number};
use crate::compat::flag::Flag;
use crate::compat::kinds::{ADAPTER, ROUTER, SWITCH, words};
use crate::compat::options::Call;
use crate::compat::order::Order;
use crate::compat::port_text::{self, description, guid, lid, name};

#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub call: &'a Call,
    pub snapshot: &'a Snapshot,
    pub is_grouped: bool,
    /// What each line starts with.
    pub mark: &'a str,
}

/// The number of a node's chassis, and its slot there.
type Place<'a> = (usize, Option<&'a Slot>);

fn id(node: &Node) -> String {
    format!("\"{}-{:016x}\"", words(node).letter, node.guid.0)
}

pub fn rate(call: &Call, node: &Node, port: &Port) -> (String, String) {
    let rate = port_text::rate(call, node, port);
    let width = rate.map(|it| it.width).filter(|it| !matches!(it, Width::Unknown(_)));
    let speed = rate.map(|it| it.speed).filter(|it| !matches!(it, Speed::Unknown(_)));
    (
        width.map_or("??".into(), |it| it.to_string()),
        speed.map_or("???".into(), |it| it.to_string()),
    )
}

/// The comment that ends the line which says what a node is.
pub fn summary(node: &Node) -> String {
    let Some(port) = node.port(PortNumber::MANAGEMENT).filter(|_| node.is_switch()) else {
        return format!("\"{}\"", description(node));
    };
    let (lid, lmc) = lid(node, port);
    let is_enhanced =
        node.switch_info().ok().flatten().map(|it| it.enhanced_port0()).or(node.has_enhanced_port0);
    let port0 = if is_enhanced == Some(true) { "enhanced" } else { "base" };
    format!("\"{}\" {port0} port 0 lid {lid} lmc {lmc}", name(node))
}

impl Records<'_> {
    pub fn all(&self, out: &mut dyn Write, order: &Order) -> io::Result<()> {
        let listed = if self.is_grouped { self.chassis(out, order)? } else { FxHashSet::default() };
        for kind in [&SWITCH, &ADAPTER, &ROUTER] {
            order
                .nodes(self.snapshot)
                .filter(|node| words(node) == kind && !listed.contains(&node.guid))
                .try_for_each(|node| self.record(out, node, None))?;
        }
        Ok(())
    }

    /// Returns the nodes that it has printed.
    fn chassis(&self, out: &mut dyn Write, order: &Order) -> io::Result<FxHashSet<Guid>> {
        let mut listed = FxHashSet::default();
        for (chassis, number) in Chassis::all(order.nodes(self.snapshot)).iter().zip(1..) {
            writeln!(out, "\nChassis {number} (guid {:#x})", chassis.guid.0)?;
            for (title, board) in [("Spine", Board::Spine), ("Line", Board::Line)] {
                write!(out, "\n# {title} Nodes")?;
                for (node, slot) in chassis.slots.iter().filter(|it| it.1.board == board) {
                    self.record(out, node, Some((number, Some(slot))))?;
                    listed.insert(node.guid);
                }
            }
            for (title, kind) in [("Switches", &SWITCH), ("CAs", &ADAPTER)] {
                write!(out, "\n# Chassis {title}")?;
                for node in chassis.others.iter().filter(|node| words(node) == kind) {
                    self.record(out, node, Some((number, None)))?;
                    listed.insert(node.guid);
                }
            }
        }
        writeln!(out, "\nNon-Chassis Nodes")?;
        Ok(listed)
    }

    pub fn record(
        &self,
        out: &mut dyn Write,
        node: &Node,
        place: Option<Place<'_>>,
    ) -> io::Result<()> {
        self.ids(out, node, place)?;
        self.title(out, node)?;
        node.ports.iter().try_for_each(|port| self.cable(out, node, port))
    }

    pub fn ids(
        &self,
        out: &mut dyn Write,
        node: &Node,
        place: Option<Place<'_>>,
    ) -> io::Result<()> {
        let mark = self.mark;
        writeln!(out)?;
        let chassis = place.map(|it| format!("\t\t# Chassis {}", it.0)).unwrap_or_default();
        let ids = [
            ("vendid", node.vendor_id.map(u64::from), ""),
            ("devid", node.device_id.map(u64::from), ""),
            ("sysimgguid", node.system_guid.map(|it| it.0), &chassis),
        ];
        ids.iter().try_for_each(|(key, value, comment)| {
            value.map_or(Ok(()), |value| writeln!(out, "{mark}{key}={value:#x}{comment}"))
        })?;
        write!(out, "{mark}{}guid={:#x}", words(node).guid_key, node.guid.0)?;
        if let Some(port) = node.port(PortNumber::MANAGEMENT).filter(|_| node.is_switch()) {
            write!(out, "({:x}){}", guid(node, port), if self.is_grouped { "\t# " } else { "" })?;
        }
        if let Some((_, Some(Slot { model, board, number, chip }))) = place {
            let board = if *board == Board::Spine { "Spine" } else { "Line" };
            let space = if model.is_empty() { "" } else { " " };
            write!(out, "{model}{space}{board} {number} Chip {chip}")?;
        }
        writeln!(out)
    }

    pub fn title(&self, out: &mut dyn Write, node: &Node) -> io::Result<()> {
        let (mark, kind) = (self.mark, words(node).record);
        writeln!(out, "{mark}{kind}\t{} {}\t\t# {}", node.port_count, id(node), summary(node))
    }

    fn number(&self, node: &Node, port: &Port) -> String {
        match self.is_grouped.then(|| panel_number(node, port.number)).flatten() {
            Some(outside) => format!("[{}][ext {outside}]", port.number),
            None => format!("[{}]", port.number),
        }
    }

    /// Prints nothing for a port without a neighbour.
    pub fn cable(&self, out: &mut dyn Write, node: &Node, port: &Port) -> io::Result<()> {
        let Some(link) = self.snapshot.link(node, port) else { return Ok(()) };
        let (far, far_port) = link.ends[1];
        write!(out, "{}{}", self.mark, self.number(node, port))?;
        if !node.is_switch() {
            write!(out, "({:x}) ", guid(node, port))?;
        }
        write!(out, "\t{}{}", id(far), self.number(far, far_port))?;
        if !far.is_switch() {
            write!(out, "{}({:x}) ", if node.is_switch() { "" } else { " " }, guid(far, far_port))?;
        }
        write!(out, "\t\t#")?;
        if !node.is_switch() {
            let (lid, lmc) = lid(node, port);
            write!(out, " lid {lid} lmc {lmc}")?;
        }
        let (width, speed) = rate(self.call, node, port);
        write!(out, " \"{}\" lid {} {width}{speed}", name(far), lid(far, far_port).0)?;
        if let Some(info) = port.infiniband().ok().filter(|_| self.call.has(Flag::Full)) {
            let (speed, width) = (info.speed_active().0, info.width_active().0);
            write!(out, " s={speed} w={width} v={}", info.vl_cap().0)?;
        }
        writeln!(out)
    }
}
