//! Tracing each endpoint, and gathering the packets that are lost by their cause.

use std::collections::BTreeMap;

use madcap_model::{AnyLid, Kind, PortId};
use rustc_hash::FxHashSet;

use super::endpoints::{Endpoint, Senders};
use super::graph::Graph;
use super::memo::Memo;
use super::trace::{BadEntry, Destination, Fate, Tracer};

/// One cause of lost packets.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum LossCause {
    /// The subnet manager has left these LIDs out altogether.
    Unrouted,
    /// It has not routed around links that went down.
    Stale,
    /// Its routing engine does not keep to shortest paths.
    Detours,
    Entry(BadEntry),
}

#[derive(Default)]
pub struct LossDetails {
    /// Each LID, with the port that has it.
    pub lids: BTreeMap<AnyLid, PortId>,
    /// Ordered pairs that are cut off. One end is an adapter, and the key is the other's kind.
    pub pairs: BTreeMap<Kind, u64>,
    /// Where the cause shows, each with the pairs that it cuts off there.
    pub ports: BTreeMap<PortId, u64>,
    /// The senders already counted for the latest destination, which may have several LIDs.
    counted: (Option<PortId>, FxHashSet<usize>),
}

pub struct Losses<'a> {
    graph: &'a Graph<'a>,
    senders: &'a [Senders],
    most_planes: usize,
    /// For the switches of some destination. Only a missing entry needs it.
    up_then_down: Memo<bool>,
    pub tracer: Tracer<'a>,
    pub causes: BTreeMap<LossCause, LossDetails>,
}

impl<'a> Losses<'a> {
    pub fn new(graph: &'a Graph<'a>, senders: &'a [Senders]) -> Self {
        let most_planes = senders.iter().map(|it| it.switches.len()).max().unwrap_or(1);
        Self {
            graph,
            senders,
            most_planes,
            up_then_down: Memo::default(),
            tracer: Tracer::new(graph),
            causes: BTreeMap::new(),
        }
    }

    /// Notes what is wrong with the routes to `endpoint`, and returns its fate from each sender.
    /// With several LIDs, that is the worst of theirs.
    pub fn trace(&mut self, endpoint: &Endpoint) -> Vec<Fate> {
        let mut worst = vec![Fate::Delivered; self.senders.len()];
        for lid in AnyLid::each(endpoint.lids.clone()) {
            let to = Destination { lid, endpoint };
            self.tracer.restart(lid);
            let fates: Vec<Fate> = self.senders.iter().map(|from| self.follow(from, to)).collect();
            let met_by_senders = self.tracer.faults.len();
            for from in 0..self.graph.switches.len() as u32 {
                self.tracer.follow(from, to, false);
            }
            if !self.tracer.faults.is_empty() {
                self.blame(to, &fates, met_by_senders);
            }
            worst.iter_mut().zip(fates).for_each(|(worst, fate)| *worst = fate.max(*worst));
        }
        worst
    }

    /// Follows each of the senders' planes by itself. They fare as the worst of those does.
    fn follow(&mut self, from: &Senders, to: Destination<'_>) -> Fate {
        let carries = (from.kind, to.endpoint.kind) == (Kind::Adapter, Kind::Adapter);
        let (mut worst, mut unrouted, mut delivered) = (Fate::Delivered, None, 0);
        for &switch in &from.switches {
            match self.tracer.follow(switch, to, carries) {
                Fate::Delivered => delivered += 1,
                fate @ Fate::Lost(fault) if self.tracer.faults[fault].is_no_entry() => {
                    unrouted = Some(fate)
                }
                fate => worst = worst.max(fate),
            }
        }
        // A plane that the destination is not on may have no route to it.
        let on_other_planes = delivered >= to.endpoint.ports.len();
        unrouted.map_or(worst, |fate| {
            worst.max(if on_other_planes { Fate::OnSomePlanes } else { fate })
        })
    }

    /// Whether any routing engine would give `switch` a route to `endpoint`. Those that avoid
    /// credit loops, such as updn and ftree, leave out what would go down and up again.
    fn expects_route(&mut self, switch: u32, endpoint: &Endpoint) -> bool {
        let targets = &endpoint.switches;
        self.up_then_down.get(targets, || self.graph.reach_up_then_down(targets))[switch as usize]
    }

    /// For each of the tracer's faults, the senders that lose packets to it.
    fn losers(&mut self, to: Destination<'_>, fates: &[Fate]) -> Vec<Vec<usize>> {
        let mut losers = vec![Vec::new(); self.tracer.faults.len()];
        for (index, from) in self.senders.iter().enumerate() {
            if !matches!(fates[index], Fate::Lost(_)) || from.sending_to(to.endpoint) == 0 {
                continue;
            }
            for &switch in &from.switches {
                let Fate::Lost(fault) = self.tracer.follow(switch, to, false) else { continue };
                let is_left_out = self.tracer.faults[fault].is_no_entry()
                    && to.endpoint.is_in_a_switch()
                    && !self.expects_route(switch, to.endpoint);
                losers[fault].extend((!is_left_out).then_some(index));
            }
        }
        losers
    }

    /// Whether a switch needs a route to `endpoint` for its own packets alone. It sends replies to
    /// the adapters on its plane, and its traps must reach the manager.
    fn needs_own_route(&mut self, switch: u32, endpoint: &Endpoint) -> bool {
        endpoint.kind == Kind::Adapter
            && endpoint.ports.len() >= self.most_planes
            && (endpoint.has_manager || self.expects_route(switch, endpoint))
    }

    fn blame(&mut self, to: Destination<'_>, fates: &[Fate], met_by_senders: usize) {
        let (losers, endpoint) = (self.losers(to, fates), to.endpoint);
        let is_adapter = endpoint.kind == Kind::Adapter;
        let is_wrong = |&index: &usize| match self.tracer.faults[index] {
            BadEntry::Detour(_) => is_adapter || index < met_by_senders,
            BadEntry::NoEntry { switch } if losers[index].is_empty() => {
                self.needs_own_route(switch, endpoint)
            }
            _ => true,
        };
        let wrong = Vec::from_iter((0..losers.len()).filter(is_wrong));
        let faults = || wrong.iter().map(|&index| (index, &self.tracer.faults[index]));
        let is_reached = fates
            .iter()
            .zip(self.senders)
            .any(|(&fate, from)| fate <= Fate::OnSomePlanes && from.switches != endpoint.switches);
        let is_unrouted = !is_reached && faults().filter(|it| it.1.is_no_entry()).count() > 1;
        let owner = endpoint.ports[0];
        for (index, fault) in faults() {
            let (cause, port) = match *fault {
                BadEntry::NoEntry { .. } if is_unrouted => (LossCause::Unrouted, Some(owner)),
                BadEntry::NoLink(channel) => (LossCause::Stale, Some(self.graph.id(channel))),
                BadEntry::Detour(channel) => (LossCause::Detours, Some(self.graph.id(channel))),
                _ => (LossCause::Entry(fault.clone()), None),
            };
            let damage = self.causes.entry(cause).or_default();
            damage.lids.insert(to.lid, owner);
            if damage.counted.0.replace(owner) != Some(owner) {
                damage.counted.1.clear();
            }
            let mut here = 0;
            for &loser in losers[index].iter().filter(|&&it| damage.counted.1.insert(it)) {
                let from = &self.senders[loser];
                let pairs = from.sending_to(endpoint);
                *damage
                    .pairs
                    .entry(if is_adapter { from.kind } else { endpoint.kind })
                    .or_default() += pairs;
                here += pairs;
            }
            port.into_iter().for_each(|port| *damage.ports.entry(port).or_default() += here);
        }
    }
}
