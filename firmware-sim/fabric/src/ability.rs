//! The rates that a simulated port supports, and has enabled.

use madcap_core::policy::link::Ability;
use madcap_core::policy::{Rate, Rates, Speed, Width};
use madcap_topology::End;

use crate::Scenario;

/// What ibsim gives a link whose rate the file leaves out.
pub const DEFAULT_RATE: Rate = Rate { width: Width::X4, speed: Speed::Sdr };

/// What a port can do. Unless the scenario says more, that is just the rate in the topology, so
/// that a link from a real file is never made to look degraded.
pub fn ability(scenario: &Scenario, end: End, uncabled: Rate) -> Ability {
    let port =
        scenario.topology.nodes()[end.node].port(end.port).filter(|port| port.peer.is_some());
    let mut supported = port.map_or(uncabled, |port| port.rate.unwrap_or(DEFAULT_RATE));
    supported = scenario.model_of(end.node).and_then(|it| it.supported).unwrap_or(supported);
    if scenario.is_omni_path {
        supported = nearest_omni_path_rate(supported);
    }
    let mut enabled = None;
    for rule in scenario.rules_of(end) {
        supported = rule.supported.map_or(supported, |rate| rate.0);
        enabled = rule.enabled.map(|rate| rate.0).or(enabled);
    }
    // Links of two lanes came with HDR.
    let has_2x = supported.speed >= Speed::Hdr
        || [Some(supported), enabled].iter().flatten().any(|it| it.width == Width::X2);
    let all = Rates::up_to(supported);
    let supported =
        Rates::new(all.widths().filter(|&width| has_2x || width != Width::X2), all.speeds());
    Ability {
        supported,
        enabled: enabled.map_or(supported, |best| Rates::up_to(best).shared_with(supported)),
    }
}

/// What stands for a topology's rate, which may be one of InfiniBand's.
fn nearest_omni_path_rate(rate: Rate) -> Rate {
    let speed = if rate.speed.is_omni_path() { rate.speed } else { Speed::OmniPath25 };
    Rate { width: rate.width.min(Width::X4), speed }
}
