//! Searching a multicast group's tree for the way between two ports.

use madcap_core::policy::link;
use madcap_core::wire::{Block, Lid, MulticastBlock, PortInfo, PortNumber, SwitchInfo};
use rustc_hash::FxHashSet;

use super::unicast::Goal;
use super::{Station, Tracer, at};
use crate::compat::flag::Flag;
use crate::compat::remote::Asked;
use crate::compat::warn;

/// A node that was reached, with the index of the one before it and the port that was left by.
struct Branch {
    station: Station,
    parent: Option<(usize, PortNumber)>,
}

impl Tracer<'_> {
    pub fn multicast(
        &self,
        source: Station,
        goal: Goal,
        group: Lid,
        lines: &mut Vec<String>,
    ) -> Asked<()> {
        let tree = self.search(source, goal, group)?;
        let end = |word, it: &Station| {
            let guid = it.node.node_guid().0;
            format!("{word} {} {guid:#x} port {} {}", it.kind(), it.entry, it.lids_and_name())
        };
        let way: Vec<&Branch> =
            std::iter::successors(tree.last(), |it| Some(&tree[it.parent?.0])).collect();
        for Branch { station: it, parent } in way.iter().rev() {
            let (kind, guid, entry) = (it.kind(), it.node.node_guid(), it.entry);
            lines.push(match parent {
                None => end("From", it),
                Some((_, exit)) if self.call.has(Flag::NoInfo) => {
                    format!("[{exit}] -> {kind} {{{guid}}}[{entry}]")
                }
                Some((_, exit)) => {
                    let lid = it.info.lid().0;
                    format!("[{exit}] -> {kind} {:#x}[{entry}] lid {lid} \"{}\"", guid.0, it.name)
                }
            });
        }
        lines.push(end("To", &way[0].station));
        Ok(())
    }

    /// Goes breadth first. The goal is the last of what it returns.
    fn search(&self, source: Station, goal: Goal, group: Lid) -> Asked<Vec<Branch>> {
        let no_way = || format!("group {:#x} does not lead to LID {}", group.0, goal.lid.0);
        let index = group.0.checked_sub(Lid::FIRST_MULTICAST.0);
        let index = index.ok_or(format!("{:#x} is not a multicast LID", group.0))?;
        let mut seen = FxHashSet::from_iter([source.node.port_guid()]);
        let mut tree = vec![Branch { station: source, parent: None }];
        for place in 0.. {
            let Some(here) = tree.get(place).map(|it| it.station.clone()) else { break };
            let exits = match (here.node.is_switch(), place) {
                (true, _) => self.members(&here, index).map_err(warn).unwrap_or_default(),
                (false, 0) => vec![here.entry],
                (false, _) => continue,
            };
            if goal.is(&here) {
                return exits.contains(&PortNumber::MANAGEMENT).then_some(tree).ok_or_else(no_way);
            }
            let is_onward = |&port: &PortNumber| {
                port != PortNumber::MANAGEMENT && (place == 0 || port != here.entry)
            };
            for exit in exits.into_iter().filter(is_onward) {
                let Ok(Some(station)) = self.behind(&here, exit).map_err(warn) else { continue };
                if !seen.insert(station.node.port_guid()) {
                    warn(format!("group {:#x} has a loop at \"{}\"", group.0, station.name));
                    continue;
                }
                let is_goal = goal.is(&station);
                tree.push(Branch { station, parent: Some((place, exit)) });
                if is_goal {
                    return Ok(tree);
                }
            }
        }
        Err(no_way())
    }

    /// `None` if the link is down.
    fn behind(&self, station: &Station, exit: PortNumber) -> Asked<Option<Station>> {
        let info: PortInfo = self.backend.get(at(station.route), exit.0.into())?;
        link::is_up(&info).is_run().then(|| self.next(station, exit)).transpose()
    }

    /// The ports of a switch that are in the group with this index.
    fn members(&self, switch: &Station, index: u16) -> Asked<Vec<PortNumber>> {
        let (to, size, mut ports) = (at(switch.route), MulticastBlock::LEN as u16, Vec::new());
        if index >= self.backend.get::<SwitchInfo>(to, 0)?.multicast_fdb_cap() {
            return Ok(ports);
        }
        for position in 0..=MulticastBlock::locate(PortNumber(switch.node.port_count())).0 {
            let modifier = Block::Multicast { index: index / size, position }.modifier();
            let block: MulticastBlock = self.backend.get(to, modifier)?;
            let mask = block.entries().nth((index % size).into()).unwrap_or(0);
            ports.extend(
                MulticastBlock::ports(position, mask).filter(|&it| switch.node.has_port(it)),
            );
        }
        Ok(ports)
    }
}
