//! Whether each adapter reaches each other one, and each router, switch and aggregation node.

use std::cmp::Reverse;

use madcap_model::{Gap, Kind, Reason, WantedLevels};
use serde::Serialize;

use super::facts::{CutOff, RouteFault};
use super::uplinks::Uplinks;
use super::{Area, Code, Ends, Facts, Judge, NEEDS_TABLES, Severity, UNCONFIGURED};
use crate::routing::{BadEntry, Endpoints, Fate, Graph, LossCause, LossDetails, NextHop, Traced};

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
    #[serde(skip)]
    pub has_real_lanes: bool,
    /// If links form a cycle and their lanes have not been asked for, what to ask.
    #[serde(skip)]
    pub wanted: Option<WantedLevels>,
}

impl Judge<'_> {
    pub(super) fn unicast(&mut self, graph: &Graph<'_>) -> Option<Routing> {
        let mut gaps = graph.switches.iter().map(|it| it.tables.unicast.as_ref().err().copied());
        let hidden = Gap::from(Reason::NoRecord);
        let obstacle = match gaps.clone().next().flatten() {
            _ if self.is_unconfigured() => Some(UNCONFIGURED.into()),
            None if graph.switches.is_empty()
                && self.snapshot.ports().any(|it| it.1.peer == Err(hidden)) =>
            {
                Some("the subnet administrator hides the switches from this port".into())
            }
            Some(gap)
                if gaps.all(|it| matches!(it, Some(Gap::NOT_REQUESTED | Gap::NOT_IN_FILE))) =>
            {
                let why = format!("no tables: {}", gap.why());
                if gap == Gap::NOT_REQUESTED {
                    self.mark_not_asked(Area::Unicast, &why, NEEDS_TABLES);
                    self.mark_not_asked(Area::CreditLoops, &why, NEEDS_TABLES);
                }
                Some(why)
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
        let endpoints = Endpoints::of(self.snapshot, graph, self.selection);
        let traced = Traced::of(graph, &endpoints);
        let (mut routing, is_known) = self.count_pairs(&endpoints, &traced);
        self.count_others(&traced);
        let Traced { causes, usage, .. } = traced;
        causes.into_iter().for_each(|(cause, damage)| self.report(graph, cause, damage));
        // The routes between a few hosts are never even.
        match self.selection.is_fabric() {
            true => routing.uplinks = self.uplinks(graph, &usage.loads),
            false => self.cover_routes(graph, &usage.loads),
        }
        let is_whole =
            is_known && graph.switches.iter().all(|it| !it.exits.contains(&NextHop::Unknown));
        self.credit_loops((graph, &endpoints), &usage.into_turn_graph(), is_whole, &mut routing);
        Some(routing)
    }

    /// Counts the routes between adapters, and says too whether all are known.
    fn count_pairs(&mut self, endpoints: &Endpoints, traced: &Traced) -> (Routing, bool) {
        let adapters = || endpoints.usable.iter().filter(|it| it.kind == Kind::Adapter);
        let pairs_among = |ports: u64| ports * ports.saturating_sub(1);
        let usable = adapters().count() as u64;
        let [delivered, on_some_planes, unknown] =
            [Fate::Delivered, Fate::OnSomePlanes, Fate::Unknown]
                .map(|it| traced.count(Kind::Adapter, it));
        let unknown = unknown + pairs_among(usable + endpoints.unknown) - pairs_among(usable);
        let reachable = delivered + endpoints.back_to_back / 2 * 2;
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

    /// The same for all that is no adapter, and so in no pair.
    fn count_others(&mut self, traced: &Traced) {
        let nouns = [
            (Kind::Switch, "switch"),
            (Kind::Router, "router port"),
            (Kind::Aggregation, "aggregation node"),
        ];
        for (kind, noun) in nouns {
            for (fate, why) in [(Fate::Unknown, NOT_KNOWN), (Fate::OnSomePlanes, SOME_PLANES)] {
                self.cannot_judge_some(Area::Unicast, traced.count(kind, fate) as usize, noun, why);
            }
        }
    }

    fn report(&mut self, graph: &Graph<'_>, cause: LossCause, damage: LossDetails) {
        let all_lids = Vec::from_iter(damage.lids.keys().copied());
        let owner = damage
            .lids
            .values()
            .next()
            .filter(|_| all_lids.len() == 1)
            .map(|owner| self.labels.name_node(owner.guid));
        let place = |channel| self.labels.ends(graph.id(channel));
        let mut ports = Vec::from_iter(&damage.ports);
        ports.sort_by_key(|&(_, pairs)| Reverse(pairs));
        let mut places: Vec<Ends> = ports.iter().map(|it| self.labels.ends(*it.0)).collect();
        let mut hops = Vec::new();
        let is_missing =
            matches!(cause, LossCause::Unrouted | LossCause::Entry(BadEntry::NoEntry { .. }));
        let (code, fault) = match cause {
            LossCause::Unrouted => (Code::DeadEnd, RouteFault::Unrouted),
            LossCause::Stale | LossCause::Entry(BadEntry::NoLink(_)) => {
                (Code::DeadEnd, RouteFault::NoLink)
            }
            LossCause::Entry(BadEntry::NoEntry { switch }) => {
                places.push(vec![self.labels.name_node(graph.vertex(switch).node.guid)]);
                (Code::DeadEnd, RouteFault::NoEntry)
            }
            LossCause::Entry(BadEntry::WrongDelivery(channel)) => {
                places.push(place(channel));
                (Code::WrongDelivery, RouteFault::WrongDelivery)
            }
            LossCause::Entry(BadEntry::Loop(channels)) => {
                hops = channels.into_iter().map(place).collect();
                places.extend(hops.first().cloned());
                (Code::RouteLoop, RouteFault::Loop)
            }
            LossCause::Detours | LossCause::Entry(BadEntry::Detour(_)) => {
                (Code::Detour, RouteFault::Detour)
            }
        };
        let pairs = |kind| damage.pairs.get(&kind).copied().unwrap_or(0);
        let cut_off = CutOff {
            adapters: pairs(Kind::Adapter),
            routers: pairs(Kind::Router),
            switches: pairs(Kind::Switch),
            aggregation_nodes: pairs(Kind::Aggregation),
        };
        let finding = self.raise(
            code,
            places,
            Facts::BadRoutes { fault, lid_count: all_lids.len(), owner, cut_off },
        );
        (finding.hops, finding.lids) = (hops, all_lids);
        finding.weight = damage.pairs.values().sum();
        // Without a route to a switch, its management suffers, and no job's data is lost.
        let is_grave = |kind: &Kind| matches!(kind, Kind::Adapter | Kind::Router) || !is_missing;
        if !damage.pairs.keys().any(is_grave) {
            finding.severity = Severity::Warning;
        }
    }
}
