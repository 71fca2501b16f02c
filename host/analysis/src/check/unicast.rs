//! Whether each adapter reaches each other one, and each router, switch and aggregation node.

use std::cmp::Reverse;

use madcap_model::text::{count, few};
use madcap_model::{Gap, Kind};
use serde::Serialize;

use super::uplinks::Uplinks;
use super::{Area, Code, Judge, Severity, Site, UNCONFIGURED, why};
use crate::routing::{Cause, Damage, Endpoints, Exit, Fate, Fault, Graph, Losses};

const NOT_KNOWN: &str = "a table, LID or link on the way is not known";
const SOME_PLANES: &str =
    "only some planes lead there, and the tables do not say which one a packet takes";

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
        let endpoints = Endpoints::of(self.snapshot, graph);
        let mut losses = Losses::new(graph, &endpoints.senders);
        let (mut routing, is_known) = self.trace_pairs(&endpoints, &mut losses);
        self.trace_others(&endpoints, &mut losses);
        losses.causes.into_iter().for_each(|(cause, damage)| self.report(graph, cause, damage));
        routing.uplinks = self.uplinks(graph, &losses.tracer.loads);
        let is_whole =
            is_known && graph.switches.iter().all(|it| !it.exits.contains(&Exit::Unknown));
        routing.credit_loops = self.credit_loops(graph, &losses.tracer.turns, is_whole);
        Some(routing)
    }

    /// Traces the routes to adapters, and says too whether all between them are known.
    fn trace_pairs(&mut self, endpoints: &Endpoints, losses: &mut Losses<'_>) -> (Routing, bool) {
        let adapters = || endpoints.usable.iter().filter(|it| it.kind == Kind::Adapter);
        let pairs_among = |ports: u64| ports * ports.saturating_sub(1);
        let usable = adapters().count() as u64;
        let mut unknown = pairs_among(usable + endpoints.unknown) - pairs_among(usable);
        let (mut reachable, mut on_some_planes) = (endpoints.back_to_back / 2 * 2, 0);
        for to in adapters() {
            let fates = losses.trace(to).into_iter().zip(&endpoints.senders);
            for (fate, from) in fates.filter(|it| it.1.kind == Kind::Adapter) {
                match fate {
                    Fate::Delivered => reachable += from.sending_to(to),
                    Fate::OnSomePlanes => on_some_planes += from.sending_to(to),
                    Fate::Unknown => unknown += from.sending_to(to),
                    Fate::Lost(_) => {}
                }
            }
        }
        self.cannot_judge_some(Area::Unicast, unknown as usize, "pair", NOT_KNOWN);
        self.cannot_judge_some(Area::Unicast, on_some_planes as usize, "pair", SOME_PLANES);
        let pairs = pairs_among(endpoints.adapters);
        let routing = Routing {
            pairs,
            reachable,
            broken: pairs - reachable - unknown - on_some_planes,
            unknown: unknown + on_some_planes,
            ..Routing::default()
        };
        (routing, unknown == 0)
    }

    /// Traces the routes to all that is no adapter, and so in no pair.
    fn trace_others(&mut self, endpoints: &Endpoints, losses: &mut Losses<'_>) {
        for to in endpoints.usable.iter().filter(|it| it.kind != Kind::Adapter) {
            let fates = losses.trace(to);
            let noun = match to.kind {
                Kind::Switch => "switch",
                Kind::Router => "router port",
                _ => "aggregation node",
            };
            for (fate, why) in [(Fate::Unknown, NOT_KNOWN), (Fate::OnSomePlanes, SOME_PLANES)] {
                self.cannot_judge_some(Area::Unicast, fates.contains(&fate).into(), noun, why);
            }
        }
    }

    fn report(&mut self, graph: &Graph<'_>, cause: Cause, damage: Damage) {
        let all_lids = Vec::from_iter(damage.lids.keys().copied());
        let lids = match Vec::from_iter(&damage.lids)[..] {
            [(lid, owner)] => format!("LID {lid} ({})", self.labels.node(owner.guid)),
            _ => format!("LIDs {}", few(&all_lids)),
        };
        let site = |channel| self.labels.ends(graph.id(channel));
        let mut ports = Vec::from_iter(&damage.ports);
        ports.sort_by_key(|&(_, pairs)| Reverse(pairs));
        let mut sites: Vec<Site> = ports.iter().map(|it| self.labels.ends(*it.0)).collect();
        let mut hops = Vec::new();
        let is_missing = matches!(cause, Cause::Unrouted | Cause::Entry(Fault::NoEntry { .. }));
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
        let effect = if code == Code::Detour { String::new() } else { effect(&damage) };
        let finding = self.raise(code, sites, what + &effect);
        (finding.hops, finding.lids) = (hops, all_lids);
        finding.weight = damage.pairs.values().sum();
        // Without a route to a switch, its management suffers, and no job's data is lost.
        let is_grave = |kind: &Kind| matches!(kind, Kind::Adapter | Kind::Router) || !is_missing;
        if !damage.pairs.keys().any(is_grave) {
            finding.severity = Severity::Warning;
        }
    }
}

fn effect(damage: &Damage) -> String {
    let others = [
        (Kind::Router, "routers"),
        (Kind::Switch, "switches"),
        (Kind::Aggregation, "aggregation nodes"),
    ];
    let of = |kind, noun| Some(count(*damage.pairs.get(&kind)? as usize, noun));
    let others = others.into_iter().filter_map(|(kind, name)| {
        Some(format!("{} between adapters and {name}", of(kind, "route")?))
    });
    match Vec::from_iter(of(Kind::Adapter, "pair").into_iter().chain(others)) {
        lost if lost.is_empty() => "; only the switches' own packets go that way".into(),
        lost => format!("; that cuts off {}", lost.join(", and ")),
    }
}
