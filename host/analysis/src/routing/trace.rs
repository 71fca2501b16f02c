//! Following one LID through the tables, from every switch at once.
//!
//! A table goes by destination alone, so paths that meet stay together. Each switch is therefore
//! visited once for each LID, however many adapters send through it.

use madcap_core::wire::{PortNumber, PortSet};
use madcap_model::AnyLid;

use super::endpoints::Endpoint;
use super::graph::{Channel, Graph, NextHop, Turns, Vertex};

/// An entry that does not do what it should.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BadEntry {
    NoEntry {
        switch: u32,
    },
    NoLink(Channel),
    WrongDelivery(Channel),
    /// It starts with the hop that leads away from the destination.
    Loop(Vec<Channel>),
    Detour(Channel),
}

impl BadEntry {
    pub fn is_no_entry(&self) -> bool {
        matches!(self, Self::NoEntry { .. })
    }
}

/// What becomes of a packet. Later ones are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Delivered,
    /// Its sender has more planes than its destination, and the others have no route.
    OnSomePlanes,
    Unknown,
    /// By the fault with this index.
    Lost(usize),
}

#[derive(Clone, Copy)]
enum Visit {
    Not,
    Underway,
    /// With the way on to another switch, if it goes on.
    Done(Fate, Option<Channel>),
}

#[derive(Clone, Copy)]
enum Entry {
    Known(Option<PortNumber>),
    Unknown,
}

pub struct Tracer<'a> {
    graph: &'a Graph<'a>,
    /// Of the current LID.
    pub faults: Vec<BadEntry>,
    /// Of the routes between adapters, each with a LID that takes it.
    pub turns: Turns<AnyLid>,
    /// By switch and port, the LIDs that adapters send out of it.
    pub loads: Vec<Vec<u32>>,
    /// The same turns as a quick test, by switch and port.
    turned: Vec<Vec<PortSet>>,
    /// By switch, its entry for the current LID.
    entries: Vec<Entry>,
    visits: Vec<Visit>,
    path: Vec<Channel>,
    /// To the switches of some destination. Only a fault needs them.
    distances: Option<(Vec<u32>, Vec<u32>)>,
}

#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub lid: AnyLid,
    pub endpoint: &'a Endpoint,
}

impl<'a> Tracer<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        Self {
            graph,
            faults: Vec::new(),
            turns: Turns::default(),
            loads: graph.switches.iter().map(|it| vec![0; it.exits.len()]).collect(),
            turned: graph
                .switches
                .iter()
                .map(|it| vec![PortSet::default(); it.exits.len()])
                .collect(),
            entries: Vec::new(),
            visits: vec![Visit::Not; graph.switches.len()],
            path: Vec::new(),
            distances: None,
        }
    }

    /// Goes on to another LID.
    pub fn restart(&mut self, lid: AnyLid) {
        // In one pass, the processor fetches from many tables at once. Along a path, it would wait for each.
        let entry = |vertex: &Vertex<'_>| {
            let table = vertex.tables.unicast.as_ref().map_err(|&gap| gap);
            match table.and_then(|table| table.route(lid, vertex.node.port_count)) {
                Ok(port) => Entry::Known(port),
                Err(gap) if gap.says_table_is_empty() => Entry::Known(None),
                Err(_) => Entry::Unknown,
            }
        };
        self.entries.clear();
        self.entries.extend(self.graph.switches.iter().map(entry));
        self.visits.fill(Visit::Not);
        self.faults.clear();
    }

    /// Follows the way from a switch. Those that `carry` adapters' traffic must come first.
    #[inline]
    pub fn follow(&mut self, from: u32, to: Destination<'_>, carries: bool) -> Fate {
        match self.visits[from as usize] {
            Visit::Done(fate, _) => fate,
            _ => self.explore(from, to, carries),
        }
    }

    fn explore(&mut self, from: u32, to: Destination<'_>, carries: bool) -> Fate {
        let mut switch = from;
        let (fate, mut onward) = loop {
            match self.visits[switch as usize] {
                Visit::Done(fate, onward) => break (fate, onward),
                Visit::Underway => break (self.lose_in_loop(switch, to), None),
                Visit::Not => {}
            }
            match self.step(switch, to) {
                Ok((channel, next)) => {
                    self.visits[switch as usize] = Visit::Underway;
                    self.path.push(channel);
                    switch = next;
                }
                Err(fate) => self.visits[switch as usize] = Visit::Done(fate, None),
            }
        };
        // A forwarding loop is a finding of its own, and would only show again as a credit loop.
        let is_loop =
            matches!(fate, Fate::Lost(index) if matches!(self.faults[index], BadEntry::Loop(_)));
        while let Some(channel) = self.path.pop() {
            self.visits[channel.switch as usize] = Visit::Done(fate, Some(channel));
            if carries && !is_loop {
                self.record(channel, onward, to.lid);
            }
            // Engines keep to short routes only for data.
            if fate == Fate::Delivered
                && !to.endpoint.is_in_a_switch()
                && onward.is_some_and(|next| self.is_detour(channel, next, to))
            {
                self.faults.push(BadEntry::Detour(channel));
            }
            onward = Some(channel);
        }
        fate
    }

    /// The way to the next switch, or how the packet's journey ends here.
    fn step(&mut self, switch: u32, to: Destination<'_>) -> Result<(Channel, u32), Fate> {
        let Entry::Known(port) = self.entries[switch as usize] else { return Err(Fate::Unknown) };
        let channel = Channel { switch, port: port.unwrap_or(PortNumber::NO_ROUTE) };
        let fault = match port.map(|_| self.graph.exit(channel)) {
            Some(NextHop::Switch(next)) => return Ok((channel, next.switch)),
            Some(NextHop::End(port)) if to.endpoint.ports.contains(&port) => {
                return Err(Fate::Delivered);
            }
            Some(NextHop::Unknown) => return Err(Fate::Unknown),
            Some(NextHop::End(_)) => BadEntry::WrongDelivery(channel),
            Some(NextHop::Nowhere) => BadEntry::NoLink(channel),
            None => BadEntry::NoEntry { switch },
        };
        Err(self.lose(fault))
    }

    fn lose(&mut self, fault: BadEntry) -> Fate {
        self.faults.push(fault);
        Fate::Lost(self.faults.len() - 1)
    }

    fn lose_in_loop(&mut self, switch: u32, to: Destination<'_>) -> Fate {
        let mut hops: Vec<Channel> =
            self.path.iter().copied().skip_while(|hop| hop.switch != switch).collect();
        // The hop from the nearest switch cannot lead any nearer, so it is the wrong one.
        let distances = self.distances(to);
        let nearest = (0..hops.len())
            .min_by_key(|&index| (distances[hops[index].switch as usize], hops[index]));
        hops.rotate_left(nearest.unwrap_or(0));
        self.lose(BadEntry::Loop(hops))
    }

    fn record(&mut self, channel: Channel, onward: Option<Channel>, lid: AnyLid) {
        let (switch, port) = (channel.switch as usize, usize::from(channel.port.0));
        self.loads[switch][port] += 1;
        if let Some(next) = onward.filter(|next| !self.turned[switch][port].contains(next.port)) {
            self.turned[switch][port].insert(next.port);
            self.turns.add_edge(channel, next, lid);
        }
    }

    /// Whether `channel` leads down and no nearer, only for `next` to lead up again.
    fn is_detour(&mut self, channel: Channel, next: Channel, to: Destination<'_>) -> bool {
        let graph = self.graph;
        let tier = |switch| graph.vertex(switch).tier;
        tier(channel.switch) > tier(next.switch)
            && matches!(graph.exit(next), NextHop::Switch(after) if tier(after.switch) > tier(next.switch))
            && {
                let distances = self.distances(to);
                distances[next.switch as usize] >= distances[channel.switch as usize]
            }
    }

    fn distances(&mut self, to: Destination<'_>) -> &[u32] {
        let targets = &to.endpoint.switches;
        self.distances.take_if(|known| known.0 != *targets);
        &self.distances.get_or_insert_with(|| (targets.clone(), self.graph.distances(targets))).1
    }
}
