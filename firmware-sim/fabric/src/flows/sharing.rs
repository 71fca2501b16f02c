//! Sharing links max-min fairly, and the waiting that follows on a lossless fabric.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Rates that differ by less than this share count as equal.
const TOLERANCE: f64 = 1e-9;

/// What one flow would send, in bytes a second, and the links that it takes, in order.
pub struct Demand {
    pub rate: f64,
    pub path: Vec<usize>,
}

/// What goes on at the sending end of a link.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// In bytes a second.
    pub carried: f64,
    /// The share of time in which it has data, but no credit.
    pub waiting: f64,
}

/// The usage of each link, given what each can carry.
pub fn share(capacities: &[f64], demands: &[Demand]) -> Vec<Usage> {
    let rates = fair_rates(capacities, demands);
    let mut usage = vec![Usage::default(); capacities.len()];
    let mut fastest = vec![0.0; capacities.len()];
    for (demand, &rate) in demands.iter().zip(&rates) {
        for &link in &demand.path {
            usage[link].carried += rate;
            fastest[link] = rate.max(fastest[link]);
        }
    }
    let reaches = |value: f64, limit: f64| value >= limit * (1.0 - TOLERANCE);
    for (demand, &rate) in demands.iter().zip(&rates).filter(|it| !reaches(*it.1, it.0.rate)) {
        // Of several bottlenecks the first is the root, since what has passed it fits the others.
        let root = demand.path.iter().position(|&link| {
            reaches(usage[link].carried, capacities[link]) && reaches(rate, fastest[link])
        });
        for &link in &demand.path[..root.unwrap_or(0)] {
            usage[link].waiting += (demand.rate - rate) / capacities[link];
        }
    }
    // A port cannot wait while it sends.
    for (usage, capacity) in usage.iter_mut().zip(capacities).filter(|it| it.0.waiting > 0.0) {
        usage.waiting = usage.waiting.min(1.0 - usage.carried / capacity).max(0.0);
    }
    usage
}

/// Raises all rates together. Each stops at its demand, or when one of its links is full.
fn fair_rates(capacities: &[f64], demands: &[Demand]) -> Vec<f64> {
    let mut users = vec![Vec::new(); capacities.len()];
    for (flow, demand) in demands.iter().enumerate() {
        demand.path.iter().for_each(|&link| users[link].push(flow));
    }
    let mut filling = Filling {
        demands,
        rates: vec![None; demands.len()],
        spare: capacities.to_vec(),
        rising: users.iter().map(Vec::len).collect(),
    };
    let mut by_demand = Vec::from_iter(0..demands.len());
    by_demand.sort_by(|&a, &b| demands[b].rate.total_cmp(&demands[a].rate));
    // The bits of floats that are not negative sort as their values do.
    let entry = |level: f64, link: usize| Reverse((level.to_bits(), link));
    let mut links: BinaryHeap<_> =
        (0..capacities.len()).filter_map(|link| Some(entry(filling.level(link)?, link))).collect();
    // A link's level only rises, so an entry is brought up to date when its turn comes.
    while let Some(Reverse((bits, link))) = links.pop() {
        let noted = f64::from_bits(bits);
        while let Some(flow) = by_demand.pop_if(|flow| demands[*flow].rate <= noted) {
            filling.stop(flow, demands[flow].rate);
        }
        match filling.level(link) {
            Some(level) if level > noted => links.push(entry(level, link)),
            Some(level) => users[link].iter().for_each(|&flow| filling.stop(flow, level)),
            None => {}
        }
    }
    filling.rates.into_iter().map(|rate| rate.unwrap_or(0.0)).collect()
}

struct Filling<'a> {
    demands: &'a [Demand],
    /// By flow, once it has stopped rising.
    rates: Vec<Option<f64>>,
    /// By link, what the flows that have stopped leave over, and how many others there are.
    spare: Vec<f64>,
    rising: Vec<usize>,
}

impl Filling<'_> {
    /// The rate at which the flows that still rise would fill this link.
    fn level(&self, link: usize) -> Option<f64> {
        let spare = if self.spare[link] > 0.0 { self.spare[link] } else { 0.0 };
        (self.rising[link] > 0).then(|| spare / self.rising[link] as f64)
    }

    fn stop(&mut self, flow: usize, rate: f64) {
        if self.rates[flow].is_none() {
            self.rates[flow] = Some(rate);
            for &link in &self.demands[flow].path {
                self.spare[link] -= rate;
                self.rising[link] -= 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An allocation is max-min fair if each flow has its demand, or is the fastest on a full link.
    #[test]
    fn random_networks_are_shared_max_min_fairly() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let capacities = Vec::from_iter((0..8).map(|_| f64::from(random.u8(1..5))));
            let demands = Vec::from_iter((0..random.usize(1..20)).map(|_| {
                let mut path = Vec::from_iter(0..capacities.len());
                random.shuffle(&mut path);
                path.truncate(random.usize(1..5));
                Demand { rate: f64::from(random.u8(0..9)) / 4.0, path }
            }));
            let (rates, usage) = (fair_rates(&capacities, &demands), share(&capacities, &demands));
            for (usage, capacity) in usage.iter().zip(&capacities) {
                assert!(usage.carried / capacity + usage.waiting < 1.0 + 1e-9);
            }
            for (demand, &rate) in demands.iter().zip(&rates) {
                let is_bottleneck = |link: &usize| {
                    let mut users =
                        demands.iter().zip(&rates).filter(|it| it.0.path.contains(link));
                    usage[*link].carried > capacities[*link] - 1e-9
                        && users.all(|it| *it.1 < rate + 1e-9)
                };
                assert!(rate < demand.rate + 1e-9);
                assert!(rate > demand.rate - 1e-9 || demand.path.iter().any(is_bottleneck));
            }
        }
    }
}
