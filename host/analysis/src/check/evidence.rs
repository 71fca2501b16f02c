//! The sentence that says what was seen, made from a finding's facts.

use std::fmt::Display;

use madcap_model::text::{count, error_rate, few, grouped, period, safe, some_of};
use madcap_model::{Measured, NamedPlace};
use madcap_names::host_list;

use super::facts::{
    Alike, CounterFacts, CutOff, Facts, PcieLink, RouteFault, SettingFacts, TreeFault,
};
use super::{Finding, UNCONFIGURED, assumption};
use crate::traffic::RootKind;

impl Finding {
    /// It is shown after the finding's first place, and "this" refers to that.
    pub fn evidence(&self) -> String {
        let alike = self.alike.as_ref().map(|Alike { links, of, at }| match at {
            Some(node) => format!("{} of {node}", count(*links, "link")),
            None => format!("{} of {}", grouped(links), count(*of, "link")),
        });
        let rows = (!self.rows.is_empty()).then(|| format!(" ({})", few(&self.rows)));
        let seen = self.what_was_seen() + &rows.unwrap_or_default();
        let cable = match &self.cable[..] {
            [] => String::new(),
            [cable] => format!(". The cable is {cable}"),
            [near, far, ..] => format!(". The module here is {near}; the other is {far}"),
        };
        let seen = match (&self.facts, alike) {
            (Facts::Errors { .. }, Some(links)) => {
                format!("{seen}; the same counters are wrong on {links}")
            }
            (_, Some(links)) => format!("{seen}; the same on {links}"),
            (_, None) => seen,
        };
        seen + &cable
    }

    /// The evidence at its first place, without the cable's label and the plan's rows.
    pub fn what_was_seen(&self) -> String {
        let lids = few(&self.lids);
        match &self.facts {
            Facts::SlowLink { rate, best_rate, cable_rating: Some(rating), .. } => {
                format!("runs at {rate}, since its cable is rated for {rating}; both ends allow {best_rate}")
            }
            Facts::SlowLink { rate, best_rate, likely_limit, .. } => {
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
            Facts::Flapping { downs, usual } => format!("has gone down {downs} times, where the other links of its switch have a count of {usual}"),
            Facts::Restarted { host, links: 1 } => format!("the link of {} went down, and its counters began again", safe(host.as_bytes())),
            Facts::Restarted { host, links } => format!("all {links} links of {} went down, and came up again", safe(host.as_bytes())),
            Facts::Congested { why, share, wait_ticks_per_second, ports_behind } => {
                let wait = format!("waits {} ticks a second", grouped(wait_ticks_per_second.unwrap_or(0.0).round()));
                let own = match why {
                    RootKind::Full => format!("sends at {:.0}% of its rate", 100.0 * share.unwrap_or(0.0)),
                    RootKind::SlowReceiver => format!("{wait}, since the host does not take all that it is sent"),
                    RootKind::Unexplained => format!("{wait} for the switch at the other end"),
                };
                match ports_behind {
                    0 => own,
                    ports => format!("{own}, with {} waiting behind it", count(*ports, "port")),
                }
            }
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
            Facts::NoStandby => "this is the master, and the policy asks for a standby too".into(),
            Facts::Isolated { ports: 1, .. } => {
                "its partitions let it talk to no host but a subnet manager's".into()
            }
            Facts::Isolated { ports, names } => format!(
                "the partitions of {} let them talk to no host but a subnet manager's: {names}",
                count(*ports, "port")
            ),
            Facts::CreditLoop { links, loops, real_lanes, lanes_unknown } => {
                let why = lanes_unknown.as_ref().map(|why| format!("; the real SLs are not known: {why}"));
                let others = (*loops > 1).then(|| format!(" (the shortest of {})", count(*loops, "loop")));
                format!(
                    "{} form a loop in which each can wait for credits from the next{}; the routes to LIDs {lids} create it. This assumes {}{}",
                    count(*links, "link"),
                    others.unwrap_or_default(),
                    assumption(*real_lanes),
                    why.unwrap_or_default()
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

            Facts::PcieReported { running, best, may_be_idle } => {
                let doubt = match running.lanes < best.lanes {
                    true => "; the adapter cannot tell how many lanes its slot has",
                    false if *may_be_idle => "; it may have slowed to save power",
                    false => "",
                };
                format!("runs at {} x{}, not {} x{}{doubt}", running.speed, running.lanes, best.speed, best.lanes)
            }
            Facts::FansFailed { failed, fans } => {
                let each = failed.iter().map(|fan| format!("fan {} of {fans} turns at {} rpm", fan.number, grouped(fan.rpm)));
                few(&Vec::from_iter(each))
            }
            Facts::TooHot { celsius, limit } => format!("the chip is at {celsius} °C, and its limit is {limit} °C"),
            Facts::BitErrors { stage, rate, limit, seconds } => {
                format!("the {} bit error rate is {} over {}, and the limit is {}", stage.name(), error_rate(*rate), period(*seconds), error_rate(*limit))
            }
            Facts::OutsideLimits { readings } => Vec::from_iter(readings.chunk_by(|a, b| (a.quantity, a.broken_limit()) == (b.quantity, b.broken_limit())).map(outside_limit)).join("; "),
            Facts::WeakLane { reading: Measured { quantity, lane, value, .. }, usual } => {
                format!("the {} on lane {} is {}, and on the others about {}", quantity.name(), lane.unwrap_or(0), quantity.show(*value), quantity.show(*usual))
            }

            Facts::CableMissing => "the plan has a cable between these ports, but there is none".into(),
            Facts::CableExtra => "the plan has no cable between these ports".into(),
            Facts::CablesSwapped { planned } => {
                few(&Vec::from_iter(planned.iter().map(|[port, meant]| format!("{port} should lead to {meant}"))))
            }
            Facts::NodesMissing { nodes, cables } => format!("the plan has {}, but the fabric does not", with_cables(nodes, *cables)),
            Facts::NodesExtra { nodes, cables } => format!("the fabric has {}, but the plan does not", with_cables(nodes, *cables)),
            Facts::BelowPlan { rate, planned } => format!("runs at {rate}, but the plan has {planned}"),
            Facts::TargetMissing { names } => format!("no node is called {}", safe(names.as_bytes())),

            Facts::SwitchesGone { switches, adapters, links } => {
                let others = (switches.len() > 1).then(|| format!("{}, ", few(&switches[1..])));
                format!("was there before, as were {}{} and {}", others.unwrap_or_default(), count(*adapters, "adapter"), count(*links, "link"))
            }
            Facts::LinksGone { links: 1 } => "this link was there before".into(),
            Facts::LinksGone { links } => format!("this link and {} more were there before", links - 1),

            Facts::FewerAdapters { hosts, adapters, expected, peers, missing, leaves } => {
                let mut text = format!("has {}, but {}", count(*adapters, "adapter"), expectation(expected, *peers));
                text.extend((!missing.is_empty()).then(|| format!("; it lacks {}", few(missing))));
                text.extend((!leaves.is_empty()).then(|| format!(", which its peers have on {}", few(leaves))));
                let all = host_list::abbreviate(&hosts.iter().cloned().collect());
                text.extend((hosts.len() > 1).then(|| format!(". So do {} on the same leaves, so a leaf may be off: {all}", count(hosts.len() - 1, "more host"))));
                text
            }
            Facts::WrongRail { adapters } => {
                let each = adapters.iter().map(|it| format!("{} is on {}, and its peers on {}", it.adapter, it.leaf, it.usual_leaf));
                Vec::from_iter(each).join("; ")
            }
            Facts::FewerUplinks { uplinks, expected, peers, short_of, empty_ports, switches } => {
                let mut text = format!("has {}, but {}", count(*uplinks, "uplink"), expectation(expected, *peers));
                let ports = Vec::from_iter(empty_ports.iter().map(NamedPlace::panel_name));
                text.extend((!short_of.is_empty()).then(|| format!("; too few lead to {}", few(short_of))));
                text.extend((!ports.is_empty()).then(|| format!("; no link in port{} {}", if ports.len() == 1 { "" } else { "s" }, few(&ports))));
                text.extend((*switches > 1).then(|| format!(". The same holds for {}, so look at the tier above", count(switches - 1, "more switch"))));
                text
            }
            Facts::LopsidedUplinks { spread, usual, peers, short_of } => {
                let [own, usual] = [spread, usual].map(|counts| match &counts[..] {
                    [least, .., most] if least < most => format!("{least} to {most} links to each of {}", count(counts.len(), "switch")),
                    _ => format!("{} to each of {}", count(counts.first().copied().unwrap_or(0), "link"), count(counts.len(), "switch")),
                });
                let short = (!short_of.is_empty()).then(|| format!("; too few lead to {}", few(short_of)));
                format!("has {own}, but {}{}", expectation(usual, Some(*peers)), short.unwrap_or_default())
            }
            Facts::SlowerLink { rate, expected, peers } => format!("runs at {rate}, but {}", expectation(expected, *peers)),
            Facts::SmallerMtu { bytes, usual, peers } => format!("has an MTU of {bytes}, but {}", expectation(usual, Some(*peers))),
            Facts::FirmwareDiffers { firmware, usual, peers, .. } => {
                format!("has {}, but {}", safe(firmware.as_bytes()), expectation(safe(usual.as_bytes()), Some(*peers)))
            }
            Facts::FactoryNames { adapters } => {
                let ports = self.places.iter().map(|it| it[0].to_string());
                format!("no host's name is on {}, at {}", count(*adapters, "adapter"), some_of(ports, 2))
            }
        }
    }

    /// As in `4096 on leaf-1, but 2048 on node01`.
    fn at_each_end(&self, values: &[Option<u32>; 2]) -> String {
        let each =
            values.iter().zip(self.places.first().into_iter().flatten()).map(|(value, end)| {
                format!(
                    "{} on {}",
                    value.map_or("undefined".into(), |it| it.to_string()),
                    end.name()
                )
            });
        Vec::from_iter(each).join(", but ")
    }
}

/// For readings of one quantity that are beyond the same limit.
fn outside_limit(readings: &[Measured]) -> String {
    let (quantity, limit) = (readings[0].quantity, readings[0].broken_limit().unwrap_or_default());
    let each = readings.iter().map(|it| {
        quantity.show(it.value)
            + &it.lane.map(|lane| format!(" on lane {lane}")).unwrap_or_default()
    });
    let side = if readings[0].value < limit { "below" } else { "above" };
    format!(
        "the {} is {}, {side} the limit of {}",
        quantity.name(),
        few(&Vec::from_iter(each)),
        quantity.show(limit)
    )
}

fn expectation(value: impl Display, peers: Option<usize>) -> String {
    peers.map_or(format!("the policy expects {value}"), |peers| {
        format!("{} like it have {value}", grouped(peers))
    })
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
