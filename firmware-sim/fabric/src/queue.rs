//! A switch's management processor, which serves one SMP at a time and can hold only a few.

use std::time::Duration;

use madcap_core::wire::Counter;
use madcap_topology::End;

use crate::Fabric;

impl Fabric {
    /// How long an SMP that comes in by `at` takes to be served. `None` if it finds the queue full.
    pub(crate) fn queue_smp(&mut self, now: Duration, at: End) -> Option<Duration> {
        let profiles = || self.scenario.profiles_of(at.node);
        let Some(service) = profiles().filter_map(|it| it.smp_service_time).last() else {
            return Some(Duration::ZERO);
        };
        let room = profiles().filter_map(|it| it.smp_queue).last().map_or(u32::MAX, |it| it.get());
        let busy_until = self.busy_until.entry(at.node).or_default();
        let wait = busy_until.saturating_sub(now);
        if wait > service.0.saturating_mul(room - 1) {
            let port = self.port_mut(at);
            port.set_counter(
                Counter::Vl15Dropped,
                port.counter(Counter::Vl15Dropped, now).saturating_add(1),
                now,
            );
            return None;
        }
        *busy_until = now.saturating_add(wait).saturating_add(service.0);
        Some(*busy_until - now)
    }
}
