//! Whether each adapter reaches each other one, and how evenly the uplinks share that work.

use std::collections::{BTreeMap, BTreeSet};

use madcap_core::wire::PortNumber;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::graph::{Channel, Exit, Graph};
use super::trace::{Destination, Fate, Fault, Tracer};
use super::{Area, Code, Judge, Severity, Site, UNCONFIGURED, why};
use crate::snapshot::{AnyLid, Gap, Kind, Port, PortId};
use crate::text::{count, few};

/// Ordered pairs of adapter ports. Each is reachable, broken or unknown.
#[derive(Default, Serialize)]
pub struct Routing {
    pub pairs: u64,
    pub reachable: u64,
    pub broken: u64,
    pub unknown: u64,
    pub uplinks: Option<Uplinks>,
    pub credit_loops: Option<usize>,
}

/// The LIDs that an uplink carries, at the switch where they differ most.
#[derive(Clone, Copy, Serialize)]
pub struct Uplinks {
    pub least: u32,
    pub most: u32,
    pub mean: f64,
}

/// One cause of lost packets.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// The subnet manager has left these LIDs out altogether.
    Unrouted,
    /// It has not routed around links that went down.
    Stale,
    /// Its routing engine does not keep to shortest paths.
    Detours,
    Entry(Fault),
}

#[derive(Default)]
struct Damage {
    lids: Vec<AnyLid>,
    pairs: u64,
    ports: BTreeSet<PortId>,
    /// The senders already counted for the latest destination, which may have several LIDs.
    counted: (Option<PortId>, FxHashSet<u32>),
}

impl Judge<'_> {
    pub(super) fn unicast(&mut self, graph: &Graph<'_>) -> Option<Routing> {
        let mut gaps = graph.switches.iter().map(|it| it.tables.unicast.as_ref().err().copied());
        let obstacle = match gaps.clone().next().flatten() {
            _ if self.is_unconfigured() => Some(UNCONFIGURED.into()),
            Some(gap)
                if gaps.all(|it| matches!(it, Some(Gap::NOT_REQUESTED | Gap::NOT_IN_FILE))) =>
            {
                Some(format!("no tables: {}", why(gap)))
            }
            _ if self.snapshot.ports().all(|it| it.1.lid.is_none()) => {
                Some("no port has a LID".into())
            }
            _ => None,
        };
        if let Some(why) = obstacle {
            self.cannot_judge(Area::Unicast, &why);
            self.cannot_judge(Area::CreditLoops, why);
            return None;
        }
        let mut tracer = Tracer::new(graph);
        let (mut routing, causes) = self.trace_pairs(graph, &mut tracer);
        causes.into_iter().for_each(|(cause, damage)| self.report(graph, cause, damage));
        self.cannot_judge_some(
            Area::Unicast,
            routing.unknown as usize,
            "pair",
            "a table, LID or link on the way is not known",
        );
        routing.uplinks = self.uplinks(graph, &tracer.loads);
        let is_whole = routing.unknown == 0
            && graph.switches.iter().all(|it| !it.exits.contains(&Exit::Unknown));
        routing.credit_loops = self.credit_loops(graph, &tracer.turns, is_whole);
        Some(routing)
    }

    fn trace_pairs(
        &self,
        graph: &Graph<'_>,
        tracer: &mut Tracer<'_>,
    ) -> (Routing, BTreeMap<Cause, Damage>) {
        let clashing: FxHashSet<PortId> =
            self.snapshot.lid_clashes().into_iter().flatten().collect();
        let (mut all, mut unknown, mut back_to_back) = (0_u64, 0_u64, 0_u64);
        // Ports without a working link or a LID of their own have their findings already.
        let mut usable: Vec<(u32, PortId, &Port)> = Vec::new();
        for (node, port) in
            self.snapshot.ports().filter(|it| it.0.kind == Kind::Adapter && it.1.peer.is_ok())
        {
            let at = node.id(port.number);
            all += 1;
            if port.lid.is_none() && port.attribute().is_err_and(|gap| gap.failure().is_some()) {
                unknown += 1;
            } else if port.lid.is_some()
                && !clashing.contains(&at)
                && self.snapshot.active_link(node, port).is_some()
            {
                match port.peer.ok().and_then(|peer| graph.index(peer.guid)) {
                    Some(switch) => usable.push((switch, at, port)),
                    None => back_to_back += 1,
                }
            }
        }
        usable.sort_unstable_by_key(|it| (it.0, it.2.lid));
        let senders: Vec<(u32, u64)> = usable
            .chunk_by(|a, b| a.0 == b.0)
            .map(|ports| (ports[0].0, ports.len() as u64))
            .collect();
        let pairs_among = |ports: u64| ports * ports.saturating_sub(1);
        let mut routing = Routing {
            pairs: pairs_among(all),
            reachable: back_to_back / 2 * 2,
            unknown: pairs_among(usable.len() as u64 + unknown) - pairs_among(usable.len() as u64),
            ..Routing::default()
        };
        let mut causes = BTreeMap::new();
        for &(switch, at, port) in &usable {
            let senders: Vec<(u32, u64)> = senders
                .iter()
                .map(|&(from, ports)| (from, ports - u64::from(from == switch)))
                .collect();
            // With several LIDs, a pair fares as the worst of them does.
            let mut worst = vec![Fate::Delivered; senders.len()];
            for lid in port.lids().into_iter().flat_map(AnyLid::each) {
                let fates = trace_lid(
                    graph,
                    tracer,
                    Destination { lid, port: at, switch },
                    &senders,
                    &mut causes,
                );
                worst.iter_mut().zip(fates).for_each(|(worst, fate)| *worst = fate.max(*worst));
            }
            for (fate, (_, ports)) in worst.into_iter().zip(senders) {
                routing.reachable += ports * u64::from(fate == Fate::Delivered);
                routing.unknown += ports * u64::from(fate == Fate::Unknown);
            }
        }
        routing.broken = routing.pairs - routing.reachable - routing.unknown;
        (routing, causes)
    }

    fn report(&mut self, graph: &Graph<'_>, cause: Cause, mut damage: Damage) {
        damage.lids.sort_unstable();
        let lids =
            format!("LID{} {}", if damage.lids.len() == 1 { "" } else { "s" }, few(&damage.lids));
        let site = |channel| self.labels.ends(graph.id(channel));
        let mut sites: Vec<Site> = damage.ports.iter().map(|&at| self.labels.ends(at)).collect();
        let mut hops = Vec::new();
        let (code, what) = match cause {
            Cause::Unrouted => {
                (Code::DeadEnd, format!("no switch on the way has an entry for {lids}"))
            }
            Cause::Stale | Cause::Entry(Fault::NoLink(_)) => (
                Code::DeadEnd,
                format!("the table sends {lids} out of a port without an Active link"),
            ),
            Cause::Entry(Fault::NoEntry { switch }) => {
                sites.push(vec![self.labels.node_spot(graph.vertex(switch).node.guid)]);
                (Code::DeadEnd, format!("the table has no entry for {lids}"))
            }
            Cause::Entry(Fault::WrongDelivery(channel)) => {
                sites.push(site(channel));
                (
                    Code::WrongDelivery,
                    format!("the table sends {lids} here, and another port has that"),
                )
            }
            Cause::Entry(Fault::Loop(channels)) => {
                hops = channels.into_iter().map(site).collect();
                sites.extend(hops.first().cloned());
                (Code::RouteLoop, format!("the table sends {lids} here, and it comes back"))
            }
            Cause::Detours | Cause::Entry(Fault::Detour(_)) => {
                (Code::Detour, format!("the table sends {lids} down here, and away from its port"))
            }
        };
        let effect = match damage.pairs {
            _ if code == Code::Detour => String::new(),
            0 => "; only the switches' own packets go that way".into(),
            pairs => format!("; that cuts off {}", count(pairs as usize, "pair")),
        };
        let finding = self.raise(code, sites, what + &effect);
        (finding.hops, finding.lids) = (hops, damage.lids);
        if damage.pairs == 0 {
            finding.severity = Severity::Warning;
        }
    }

    fn uplinks(&mut self, graph: &Graph<'_>, loads: &[Vec<u32>]) -> Option<Uplinks> {
        let mut spreads: Vec<(Uplinks, Channel)> = Vec::new();
        for ((vertex, loads), switch) in graph.switches.iter().zip(loads).zip(0..) {
            let leads_up = |exit: &Exit| matches!(exit, Exit::Switch(next) if graph.vertex(next.switch).tier > vertex.tier);
            let up: Vec<(u32, u8)> = (vertex.exits.iter().zip(loads).zip(0..))
                .filter(|it| leads_up(it.0.0))
                .map(|it| (*it.0.1, it.1))
                .collect();
            if let (2.., Some(&(least, _)), Some(&(most @ 1.., port))) =
                (up.len(), up.iter().min(), up.iter().max())
            {
                let mean = up.iter().map(|it| f64::from(it.0)).sum::<f64>() / up.len() as f64;
                spreads.push((
                    Uplinks { least, most, mean },
                    Channel { switch, port: PortNumber(port) },
                ));
            }
        }
        // A route or two more than the mean is what whole numbers come to.
        let excess = |it: &Uplinks| (f64::from(it.most) - 1.0) / it.mean.ceil();
        spreads.sort_by(|a, b| excess(&b.0).total_cmp(&excess(&a.0)));
        let worst = spreads.first()?.0;
        let uneven = spreads.iter().take_while(|it| excess(&it.0) > self.policy.uplink_imbalance);
        let sites: Vec<Site> = uneven.map(|it| self.labels.ends(graph.id(it.1))).collect();
        if !sites.is_empty() {
            let evidence = format!(
                "this uplink carries {}, and those of its switch {:.1} on average; uneven on {}",
                count(worst.most as usize, "LID"),
                worst.mean,
                count(sites.len(), "switch")
            );
            self.raise(Code::UplinksUneven, sites, evidence);
        }
        Some(worst)
    }
}

/// Follows one LID, adds what is wrong to `causes`, and returns its fate from each of the `senders`.
fn trace_lid(
    graph: &Graph<'_>,
    tracer: &mut Tracer<'_>,
    to: Destination,
    senders: &[(u32, u64)],
    causes: &mut BTreeMap<Cause, Damage>,
) -> Vec<Fate> {
    tracer.restart();
    let fates: Vec<Fate> = senders.iter().map(|&(from, _)| tracer.follow(from, to, true)).collect();
    (0..graph.switches.len() as u32).for_each(|from| _ = tracer.follow(from, to, false));
    let mut losers = vec![Vec::new(); tracer.faults.len()];
    for (fate, &sender) in fates.iter().zip(senders) {
        if let Fate::Lost(index) = fate {
            losers[*index].push(sender);
        }
    }
    let is_absent = |fault: &&Fault| matches!(fault, Fault::NoEntry { .. });
    let is_reached = fates
        .iter()
        .zip(senders)
        .any(|(&fate, from)| fate == Fate::Delivered && from.0 != to.switch);
    let is_unrouted = !is_reached && tracer.faults.iter().filter(is_absent).count() > 1;
    for (fault, losers) in tracer.faults.iter().zip(losers) {
        let (cause, port) = match *fault {
            Fault::NoEntry { .. } if is_unrouted => (Cause::Unrouted, Some(to.port)),
            Fault::NoLink(channel) => (Cause::Stale, Some(graph.id(channel))),
            Fault::Detour(channel) => (Cause::Detours, Some(graph.id(channel))),
            _ => (Cause::Entry(fault.clone()), None),
        };
        let damage = causes.entry(cause).or_default();
        damage.lids.extend(Some(to.lid).filter(|lid| damage.lids.last() != Some(lid)));
        if damage.counted.0.replace(to.port) != Some(to.port) {
            damage.counted.1.clear();
        }
        damage.pairs +=
            losers.iter().filter(|it| damage.counted.1.insert(it.0)).map(|it| it.1).sum::<u64>();
        damage.ports.extend(port);
    }
    fates
}
