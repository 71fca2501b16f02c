//! Following the unicast tables.

use madcap_core::wire::{Block, Guid, Lid, LinearBlock, PortNumber, PortState, SwitchInfo};
use rustc_hash::FxHashSet;

use super::{Station, Tracer, at};
use crate::compat::flag::Flag;
use crate::compat::remote::Asked;

#[derive(Clone, Copy)]
pub struct Goal {
    pub lid: Lid,
    /// That of the port, if it answered.
    pub guid: Option<Guid>,
}

impl Goal {
    pub fn is(self, station: &Station) -> bool {
        self.guid.map_or(station.info.lid() == self.lid, |guid| guid == station.node.port_guid())
    }
}

impl Tracer<'_> {
    pub fn unicast(&self, source: Station, goal: Goal, lines: &mut Vec<String>) -> Asked<()> {
        let is_brief = self.call.has(Flag::NoInfo);
        let end = |word, it: &Station| {
            let (guid, port) = (it.node.node_guid(), it.node.governing_port(it.entry));
            match is_brief {
                true => format!("{word} {{{guid}}}[{port}]"),
                false => {
                    format!("{word} {} {{{guid}}} portnum {port} {}", it.kind(), it.lids_and_name())
                }
            }
        };
        lines.push(end("From", &source));
        let last = self.follow(source, goal, |exit, it| {
            let port = format!("{{{}}}[{}]", it.node.port_guid(), it.entry);
            lines.push(match is_brief {
                true => format!("[{exit}] -> {port}"),
                false => format!("[{exit}] -> {} port {port} {}", it.kind(), it.lids_and_name()),
            });
        })?;
        lines.push(end("To", &last));
        Ok(())
    }

    /// Tells `hop` of each port that is left by, and of the node behind it. Returns the last node.
    pub fn follow(
        &self,
        mut here: Station,
        goal: Goal,
        mut hop: impl FnMut(PortNumber, &Station),
    ) -> Asked<Station> {
        let (mut exit, mut passed) = (self.exit(&here, goal.lid)?, FxHashSet::default());
        while !goal.is(&here) {
            let (name, lid) = (&here.name, goal.lid.0);
            if exit == PortNumber::MANAGEMENT || !(here.node.is_switch() || passed.is_empty()) {
                return Err(format!(
                    "the way to LID {lid} ends at \"{name}\", which is another node"
                ));
            }
            if !passed.insert(here.node.port_guid()) {
                return Err(format!("the way to LID {lid} comes back to \"{name}\""));
            }
            here = self.next(&here, exit)?;
            let left_by = std::mem::replace(&mut exit, self.exit(&here, goal.lid)?);
            hop(left_by, &here);
        }
        Ok(here)
    }

    /// The port by which a packet for `lid` leaves. It fails if the node cannot pass data.
    fn exit(&self, station: &Station, lid: Lid) -> Asked<PortNumber> {
        let (to, name, state) = (at(station.route), &station.name, station.info.state());
        let switch: Option<SwitchInfo> =
            station.node.is_switch().then(|| self.backend.get(to, 0)).transpose()?;
        if state != PortState::ACTIVE && switch.is_none_or(|it| it.enhanced_port0()) {
            let port = station.node.governing_port(station.entry);
            return Err(format!("port {port} of \"{name}\" is {state}"));
        }
        let Some(switch) = switch else { return Ok(station.entry) };
        let no_route = || format!("\"{name}\" has no route to LID {}", lid.0);
        // A switch drops what lies above its top, whatever the table still holds there.
        if lid > switch.linear_fdb_top() {
            return Err(no_route());
        }
        let size = LinearBlock::LEN as u16;
        let block: LinearBlock =
            self.backend.get(to, Block::Linear { index: lid.0 / size }.modifier())?;
        let exit = block.entries().nth((lid.0 % size).into());
        exit.filter(|&port| station.node.has_port(port)).ok_or_else(no_route)
    }
}
