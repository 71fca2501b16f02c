//! The sentence that says what was seen, made from a finding's facts.

use madcap_model::NamedPlace;
use madcap_model::text::{count, few, grouped};

use super::facts::{
    Alike, CounterFacts, CutOff, Facts, PcieLink, RouteFault, SettingFacts, TreeFault,
};
use super::{ASSUMPTION, Finding, UNCONFIGURED};

impl Finding {
    /// It is shown after the finding's first place, and "this" refers to that.
    pub fn evidence(&self) -> String {
        let alike = self.alike.as_ref().map(|Alike { links, of, at }| match at {
            Some(node) => format!("{} of {node}", count(*links, "link")),
            None => format!("{} of {}", grouped(links), count(*of, "link")),
        });
        let seen = self.what_was_seen();
        match (&self.facts, alike) {
            (Facts::Errors { .. }, Some(links)) => {
                format!("{seen}; the same counters are wrong on {links}")
            }
            (_, Some(links)) => format!("{seen}; the same on {links}"),
            (_, None) => seen,
        }
    }

    fn what_was_seen(&self) -> String {
        let lids = few(&self.lids);
        match &self.facts {
            Facts::SlowLink { rate, best_rate, likely_limit } => {
                let limit = likely_limit.map(|it| format!("; {it} is the likely limit"));
                format!("runs at {rate}, but both ends allow {best_rate}{}", limit.unwrap_or_default())
            }
            Facts::LostLanes(lanes) => lanes.to_string(),
            Facts::PoorQuality { quality, score } => format!("its quality is {quality}, {score} of 5"),
            Facts::NotActive { state } => format!("stays in {state}"),
            Facts::MtuMismatch { bytes } => format!("the MTU is {}", self.at_each_end(bytes)),
            Facts::VlMismatch { data_vls } => format!("the number of data VLs is {}", self.at_each_end(data_vls)),

            Facts::GuidClaimed { guid, owner } => format!("the node behind this port claims {guid}, which is the GUID of {owner}"),
            Facts::PortGuidShared { guid, ports } => format!("{} have the port GUID {guid}", count(*ports, "port")),
            Facts::LidsMissing { ports } => format!("no LID on {}, though other ports have one", count(*ports, "port")),
            Facts::LidsShared { ports, ranges } => {
                let ranges = ranges.iter().map(|[first, last]| match first == last {
                    true => format!("LID {first}"),
                    false => format!("LIDs {first} to {last}"),
                });
                format!("{} have {}", count(*ports, "port"), Vec::from_iter(ranges).join(", and "))
            }
            Facts::SeveralMasters { masters } => format!("{} say that they are master", count(*masters, "manager")),
            Facts::NoMaster { state: Some(state), .. } => format!("the manager here is {state}"),
            Facts::NoMaster { was_configured: false, .. } => UNCONFIGURED.into(),
            Facts::NoMaster { .. } => "no port runs a subnet manager; the fabric still has the routes of one that has stopped".into(),

            Facts::Errors { counters } => errors(counters),
            Facts::TrafficSaturated { counters, ports } => format!("{} stopped at the maximum value on {}", few(counters), count(*ports, "port")),

            Facts::BadRoutes { fault, owner, cut_off, .. } => {
                let lids = owner.as_ref().map_or(format!("LIDs {lids}"), |owner| format!("LID {lids} ({owner})"));
                bad_routes(*fault, &lids, *cut_off)
            }
            Facts::UnevenUplinks { most_lids, mean_lids, switches } => format!(
                "this uplink carries the routes to {}, but the uplinks of its switch average {mean_lids:.1}; the uplinks are uneven on {}",
                count(*most_lids as usize, "LID"),
                count(*switches, "switch")
            ),
            Facts::CreditLoop { links, loops } => {
                let others = (*loops > 1).then(|| format!(" (the shortest of {})", count(*loops, "loop")));
                format!(
                    "{} form a loop in which each can wait for credits from the next{}; the routes to LIDs {lids} create it. This assumes {ASSUMPTION}",
                    count(*links, "link"),
                    others.unwrap_or_default()
                )
            }
            Facts::BadTree { fault, groups } => {
                let groups = format!("{} {lids}", if *groups == 1 { "group" } else { "groups" });
                match fault {
                    TreeFault::Loop => format!("packets of {groups} come back to this link"),
                    TreeFault::Split => format!("some members of {groups} do not hear the others; the tree breaks off here"),
                    TreeFault::DeadBranch => format!("the far switch does not forward {groups}, so any members behind it hear nothing"),
                }
            }
            Facts::IllegalTop { top } => format!("MulticastFDBTop is {top:#06x}, but must be 0, 0xbfff or a multicast LID"),
            Facts::AboveTop { switches, .. } => format!("stale entries for {lids}, on {}", count(*switches, "switch")),

            Facts::CongestionDiffers { settings, peers } => {
                let each = |SettingFacts { name, value, usual }: &SettingFacts| format!("{name} is {value}, not {usual}");
                format!("compared with {}, {}", count(*peers, "peer"), few(&Vec::from_iter(settings.iter().map(each))))
            }
            Facts::CapabilityMissing { capability, nodes, decided_by } => format!("{capability} is missing on {}: {decided_by}", count(*nodes, "node")),
            Facts::PcieDegraded { address, running, best, may_be_idle } => {
                let [running, best] = [running, best].map(|PcieLink { speed, lanes }| format!("{speed} x{lanes}"));
                let idle = if *may_be_idle { "; it may have slowed to save power" } else { "" };
                format!("the link of {address} runs at {running}, but both ends can do {best}{idle}")
            }
            Facts::PcieTooSlow { slots, path_mbps, port_mbps } => {
                let path = match slots {
                    1 => "its PCIe path carries".into(),
                    _ => format!("the PCIe paths of its {slots} slots carry"),
                };
                format!("{path} {} Gb/s, but its port runs at {} Gb/s", path_mbps / 1000, port_mbps / 1000)
            }

            Facts::CableMissing => "the plan has a cable between these ports, but there is none".into(),
            Facts::CableExtra => "the plan has no cable between these ports".into(),
            Facts::CablesSwapped { planned } => {
                few(&Vec::from_iter(planned.iter().map(|[port, meant]| format!("{port} should lead to {meant}"))))
            }
            Facts::NodesMissing { nodes, cables } => format!("the plan has {}, but the fabric does not", with_cables(nodes, *cables)),
            Facts::NodesExtra { nodes, cables } => format!("the fabric has {}, but the plan does not", with_cables(nodes, *cables)),
        }
    }

    /// As in `4096 on leaf-1, but 2048 on node01`.
    fn at_each_end(&self, values: &[Option<u32>; 2]) -> String {
        let each =
            values.iter().zip(self.places.first().into_iter().flatten()).map(|(value, end)| {
                format!(
                    "{} on {}",
                    value.map_or("undefined".into(), |it| it.to_string()),
                    end.label
                )
            });
        Vec::from_iter(each).join(", but ")
    }
}

fn with_cables(nodes: &[NamedPlace], cables: usize) -> String {
    format!(
        "{} and {} {}",
        few(nodes),
        if nodes.len() == 1 { "its" } else { "their" },
        count(cables, "cable")
    )
}

fn errors(counters: &[CounterFacts]) -> String {
    let at_end =
        |end| Vec::from_iter(counters.iter().filter(|it| it.end == end).map(error)).join(", ");
    match (at_end(0), at_end(1)) {
        (near, far) if far.is_empty() => near,
        (near, far) => format!("{near}; at the other end, {far}"),
    }
}

fn error(facts: &CounterFacts) -> String {
    let own = (facts.own_vl15_drops > 0)
        .then(|| format!(", of which this run may have caused {}", facts.own_vl15_drops));
    let remark = match (facts.saturated, facts.growth) {
        (true, Some(by)) => format!("saturated; up by at least {}", grouped(by)),
        (true, None) => "saturated".into(),
        (false, Some(by)) => format!("up by {}", grouped(by)),
        (false, None) => format!("limit {}", grouped(facts.limit.unwrap_or(0))),
    };
    format!("{} {}{} ({remark})", facts.counter, grouped(facts.value), own.unwrap_or_default())
}

fn bad_routes(fault: RouteFault, lids: &str, cut_off: CutOff) -> String {
    let seen = match fault {
        RouteFault::Unrouted => format!("no switch on the way has an entry for {lids}"),
        RouteFault::NoEntry => format!("the table has no entry for {lids}"),
        RouteFault::NoLink => {
            format!("the table sends {lids} out of a port without an Active link")
        }
        RouteFault::WrongDelivery => {
            format!("the table sends {lids} to this port, which does not have that LID")
        }
        RouteFault::Loop => {
            format!("the table sends {lids} out of this port, and the packets come back")
        }
        RouteFault::Detour => {
            return format!(
                "the table sends {lids} down this link, from where the packets must go up again"
            );
        }
    };
    let others = [
        (cut_off.routers, "routers"),
        (cut_off.switches, "switches"),
        (cut_off.aggregation_nodes, "aggregation nodes"),
    ];
    let others = others.into_iter().filter(|it| it.0 > 0).map(|(routes, kind)| {
        format!("{} between adapters and {kind}", count(routes as usize, "route"))
    });
    let pairs = (cut_off.adapters > 0).then(|| count(cut_off.adapters as usize, "adapter pair"));
    match Vec::from_iter(pairs.into_iter().chain(others)) {
        lost if lost.is_empty() => format!("{seen}; only the switches' own packets go that way"),
        lost => format!("{seen}; that cuts off {}", lost.join(", and ")),
    }
}
