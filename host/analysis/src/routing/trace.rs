//! Following one LID through the tables, from every switch at once.
//!
//! A table goes by destination alone, so paths that meet stay together. Each switch is therefore
//! visited once for each LID, however many adapters send through it.

use madcap_core::wire::PortSet;
use madcap_model::AnyLid;

use super::endpoints::Endpoint;
use super::graph::{Channel, Graph, NextHop, Turns};
use super::hops::{Entry, Hops};
use super::memo::Memo;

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
    Done(Fate),
}

/// What the routes between adapters add up to.
pub struct Usage {
    /// Each turn from one channel on to another, with a LID that takes it.
    pub turns: Vec<(Channel, Channel, AnyLid)>,
    /// By switch and port, the LIDs that adapters send out of it.
    pub loads: Vec<Vec<u32>>,
}

pub struct Tracer<'a> {
    graph: &'a Graph<'a>,
    /// Of the current LID.
    pub faults: Vec<BadEntry>,
    pub usage: Usage,
    /// The turns again as a quick test: for each channel, a bit for each port that may follow. They are
    /// packed to fit the processor's cache.
    turned: Vec<u64>,
    most_ports: usize,
    hops: Hops<'a>,
    /// By switch, as is the next.
    tiers: Vec<u32>,
    visits: Vec<Visit>,
    path: Vec<u32>,
    /// To the switches of some destination. Only a fault needs them.
    distances: Memo<u32>,
}

#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub lid: AnyLid,
    pub endpoint: &'a Endpoint,
}

impl<'a> Tracer<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        let ports = || graph.switches.iter().map(|it| it.exits.len());
        let most_ports = ports().max().unwrap_or(0);
        Self {
            graph,
            faults: Vec::new(),
            usage: Usage { turns: Vec::new(), loads: ports().map(|it| vec![0; it]).collect() },
            turned: vec![0; (ports().sum::<usize>() * most_ports).div_ceil(64)],
            most_ports,
            hops: Hops::new(graph),
            tiers: graph.switches.iter().map(|it| it.tier as u32).collect(),
            visits: vec![Visit::Not; graph.switches.len()],
            path: Vec::new(),
            distances: Memo::default(),
        }
    }

    /// Goes on to another LID. That is quickest in their order.
    pub fn restart(&mut self, lid: AnyLid) {
        self.hops.turn_to(lid);
        self.visits.fill(Visit::Not);
        self.faults.clear();
    }

    /// Follows the way from a switch. Those that `carry` adapters' traffic must come first.
    #[inline]
    pub fn follow(&mut self, from: u32, to: Destination<'_>, carries: bool) -> Fate {
        match self.visits[from as usize] {
            Visit::Done(fate) => fate,
            _ => self.explore(from, to, carries),
        }
    }

    fn explore(&mut self, from: u32, to: Destination<'_>, carries: bool) -> Fate {
        let mut switch = from;
        let fate = loop {
            match (self.visits[switch as usize], self.hops.next(switch)) {
                (Visit::Done(fate), _) => break fate,
                (Visit::Underway, _) => break self.lose_in_loop(switch, to),
                (Visit::Not, Some(next)) => {
                    self.visits[switch as usize] = Visit::Underway;
                    self.path.push(switch);
                    switch = next;
                }
                (Visit::Not, None) => {
                    self.visits[switch as usize] = Visit::Done(self.end(switch, to))
                }
            }
        };
        // A forwarding loop is a finding of its own, and would only show again as a credit loop.
        let is_loop =
            matches!(fate, Fate::Lost(index) if matches!(self.faults[index], BadEntry::Loop(_)));
        // Engines keep to short routes only for data.
        let should_be_short = fate == Fate::Delivered && !to.endpoint.is_in_a_switch();
        while let Some(before) = self.path.pop() {
            self.visits[before as usize] = Visit::Done(fate);
            if carries && !is_loop {
                self.record(before, switch, to.lid);
            }
            if should_be_short && self.is_detour(before, switch, to) {
                self.faults.push(BadEntry::Detour(self.hops.channel(before)));
            }
            switch = before;
        }
        fate
    }

    /// How the packet's journey ends, at a switch that sends it on to no other.
    #[cold]
    fn end(&mut self, switch: u32, to: Destination<'_>) -> Fate {
        let channel = self.hops.channel(switch);
        let fault = match (self.hops.entry(switch), self.graph.exit(channel)) {
            (Entry::UNKNOWN, _) => return Fate::Unknown,
            (Entry::NO_ROUTE, _) => BadEntry::NoEntry { switch },
            (_, NextHop::End(port)) if to.endpoint.ports.contains(&port) => return Fate::Delivered,
            (_, NextHop::End(_)) => BadEntry::WrongDelivery(channel),
            (_, NextHop::Nowhere) => BadEntry::NoLink(channel),
            (_, NextHop::Unknown | NextHop::Switch(_)) => return Fate::Unknown,
        };
        self.lose(fault)
    }

    fn lose(&mut self, fault: BadEntry) -> Fate {
        self.faults.push(fault);
        Fate::Lost(self.faults.len() - 1)
    }

    fn lose_in_loop(&mut self, switch: u32, to: Destination<'_>) -> Fate {
        let looped = self.path.iter().skip_while(|&&it| it != switch);
        let mut hops = Vec::from_iter(looped.map(|&it| self.hops.channel(it)));
        // The hop from the nearest switch cannot lead any nearer, so it is the wrong one.
        let distances = self.distances(to);
        let nearest = (0..hops.len())
            .min_by_key(|&index| (distances[hops[index].switch as usize], hops[index]));
        hops.rotate_left(nearest.unwrap_or(0));
        self.lose(BadEntry::Loop(hops))
    }

    fn record(&mut self, switch: u32, next: u32, lid: AnyLid) {
        let (channel, onward) = (self.hops.channel(switch), self.hops.channel(next));
        self.usage.loads[switch as usize][usize::from(channel.port.0)] += 1;
        if self.hops.next(next).is_some() {
            let turn = self.hops.number(channel) * self.most_ports + usize::from(onward.port.0);
            let (word, bit) = (&mut self.turned[turn / 64], 1 << (turn % 64));
            if *word & bit == 0 {
                *word |= bit;
                self.usage.turns.push((channel, onward, lid));
            }
        }
    }

    /// Whether the way from `switch` leads down and no nearer, only to lead up again from `next`.
    #[inline]
    fn is_detour(&mut self, switch: u32, next: u32, to: Destination<'_>) -> bool {
        let is_above_next = |switch: u32| self.tiers[switch as usize] > self.tiers[next as usize];
        is_above_next(switch) && self.hops.next(next).is_some_and(is_above_next) && {
            let distances = self.distances(to);
            distances[next as usize] >= distances[switch as usize]
        }
    }

    fn distances(&mut self, to: Destination<'_>) -> &[u32] {
        let targets = &to.endpoint.switches;
        self.distances.get(targets, || self.graph.distances(targets))
    }
}

impl Usage {
    /// Adds that of later LIDs.
    pub fn add(&mut self, later: Self) {
        self.turns.extend(later.turns);
        let loads = self.loads.iter_mut().flatten().zip(later.loads.iter().flatten());
        loads.for_each(|(load, more)| *load += more);
    }

    /// Drops turns that cannot be part of a cycle, for as long as that is quick. Of a tree none remain.
    fn drop_open_ends(&mut self) {
        loop {
            let before = self.turns.len();
            let mut entered = vec![PortSet::default(); self.loads.len()];
            let mut left = entered.clone();
            for (from, to, _) in &self.turns {
                left[from.switch as usize].insert(from.port);
                entered[to.switch as usize].insert(to.port);
            }
            self.turns.retain(|(from, to, _)| {
                entered[from.switch as usize].contains(from.port)
                    && left[to.switch as usize].contains(to.port)
            });
            if self.turns.len() >= before - before / 8 {
                return;
            }
        }
    }

    /// The turns that may be part of a cycle, each with the first LID that takes it.
    pub fn into_turn_graph(mut self) -> Turns<AnyLid> {
        self.drop_open_ends();
        let mut turns = Turns::default();
        for (from, to, lid) in self.turns {
            if let Some(first) = turns.add_edge(from, to, lid) {
                turns.add_edge(from, to, first);
            }
        }
        turns
    }
}
