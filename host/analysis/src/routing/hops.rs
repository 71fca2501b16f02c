//! Where every switch sends one LID.
//!
//! The tables of a large fabric are far larger than the processor's caches. So each is read a block
//! at a time, and a LID's hops are gathered in one pass before any path is followed.

use madcap_core::wire::PortNumber;
use madcap_model::AnyLid;

use super::graph::{Channel, Graph, NextHop, Vertex};

const BLOCK: usize = 64;
const NO_SWITCH: u32 = u32::MAX;

/// A port, or one of the two constants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry(u16);

impl Entry {
    pub const NO_ROUTE: Self = Self(0xFF);
    pub const UNKNOWN: Self = Self(0x1FF);
}

pub struct Hops<'a> {
    graph: &'a Graph<'a>,
    /// The switch behind each port of each switch, whose ports begin at its index in `firsts`.
    neighbours: Vec<u32>,
    firsts: Vec<u32>,
    /// Which block `entries` has, by LID and then by switch.
    block: Option<u32>,
    entries: Vec<Entry>,
    /// Where those of the current LID begin.
    row: usize,
    /// By switch, for the current LID.
    next: Vec<u32>,
}

impl<'a> Hops<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        let (mut neighbours, mut firsts) = (Vec::new(), Vec::new());
        for vertex in &graph.switches {
            firsts.push(neighbours.len() as u32);
            neighbours.extend(vertex.exits.iter().map(|exit| match exit {
                NextHop::Switch(next) => next.switch,
                _ => NO_SWITCH,
            }));
        }
        let (entries, next) =
            (vec![Entry::UNKNOWN; BLOCK * firsts.len()], vec![NO_SWITCH; firsts.len()]);
        Self { graph, neighbours, firsts, block: None, entries, row: 0, next }
    }

    pub fn turn_to(&mut self, lid: AnyLid) {
        let (block, switches) = (lid.0 / BLOCK as u32, self.firsts.len());
        if self.block.replace(block) != Some(block) {
            for (switch, vertex) in self.graph.switches.iter().enumerate() {
                let column = self.entries[switch..].iter_mut().step_by(switches);
                column
                    .zip(block_of(vertex, block * BLOCK as u32))
                    .for_each(|(to, entry)| *to = entry);
            }
        }
        self.row = lid.0 as usize % BLOCK * switches;
        let entries = self.entries[self.row..].iter().zip(&self.firsts);
        for (next, (entry, first)) in self.next.iter_mut().zip(entries) {
            *next = match entry.0 < Entry::NO_ROUTE.0 {
                true => self.neighbours[*first as usize + usize::from(entry.0)],
                false => NO_SWITCH,
            };
        }
    }

    #[inline]
    pub fn entry(&self, switch: u32) -> Entry {
        self.entries[self.row + switch as usize]
    }

    #[inline]
    pub fn channel(&self, switch: u32) -> Channel {
        Channel { switch, port: PortNumber(self.entry(switch).0 as u8) }
    }

    /// Counts the ports of all switches.
    #[inline]
    pub fn number(&self, channel: Channel) -> usize {
        self.firsts[channel.switch as usize] as usize + usize::from(channel.port.0)
    }

    /// The switch that `switch` sends it on to, if there is one.
    #[inline]
    pub fn next(&self, switch: u32) -> Option<u32> {
        Some(self.next[switch as usize]).filter(|&it| it != NO_SWITCH)
    }
}

fn block_of(vertex: &Vertex<'_>, first: u32) -> [Entry; BLOCK] {
    let (table, port_count) = (&vertex.tables.unicast, vertex.node.port_count);
    let whole = table.as_ref().ok().filter(|it| it.unknown.is_empty()).and_then(|table| {
        table.ports.get(first.checked_sub(table.first.0)? as usize..)?.first_chunk::<BLOCK>()
    });
    if let Some(ports) = whole {
        return ports
            .map(|port| if port <= port_count { Entry(port.into()) } else { Entry::NO_ROUTE });
    }
    std::array::from_fn(|index| {
        let lid = AnyLid(first + index as u32);
        match table.as_ref().map_err(|&gap| gap).and_then(|table| table.route(lid, port_count)) {
            Ok(port) => port.map_or(Entry::NO_ROUTE, |it| Entry(it.0.into())),
            Err(gap) if gap.says_table_is_empty() => Entry::NO_ROUTE,
            Err(_) => Entry::UNKNOWN,
        }
    })
}
