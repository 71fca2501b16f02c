//! What each port sent between two samples, and where congestion starts.

mod trees;

use std::time::Duration;

use madcap_core::policy::Rate;
use madcap_core::policy::link::Verdict;
use madcap_core::wire::Counter;
use madcap_core::wire::omni_path::FLIT_BYTES;
use madcap_model::{CounterChange, Counters, Link, PortId, Samples, Snapshot, Tiers};
use rustc_hash::FxHashMap;
use serde::Serialize;
use trees::Exit;
pub use trees::{Role, Root, RootKind};

/// Headers, credits and gaps keep a link from reaching its rate.
const FULL: f64 = 0.9;
/// Every busy port waits a little.
const WAITING_SHARE: f64 = 0.02;
/// The same, with ticks of 4 ns.
const WAITING_TICKS_PER_SECOND: f64 = 5e6;

/// What one port did. A value that could not be measured is `None`.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Load {
    pub bytes_per_second: Option<f64>,
    /// Of the link's data rate.
    #[serde(rename = "use")]
    pub share: Option<f64>,
    pub wait_ticks_per_second: Option<f64>,
    /// Of the time, where the length of a tick is known.
    pub wait_share: Option<f64>,
    /// PortXmitWait stands at its maximum.
    pub wait_saturated: bool,
    pub new_errors: Option<u64>,
    /// Those of them that point to the cable.
    #[serde(skip)]
    pub link_errors: u64,
    /// Those of them that are packets which it could not send.
    #[serde(skip)]
    pub discards: u64,
    /// An error counter stands at its maximum, and so hides new errors.
    pub errors_saturated: bool,
}

pub struct Traffic {
    loads: FxHashMap<PortId, Load>,
    roles: FxHashMap<PortId, Role>,
    /// How many links are degraded to each rate, and how many there are in all.
    degraded: Vec<(Rate, usize)>,
    links: usize,
}

impl Load {
    pub fn is_waiting(&self) -> bool {
        match self.wait_share {
            Some(share) => share >= WAITING_SHARE,
            None => self.wait_ticks_per_second >= Some(WAITING_TICKS_PER_SECOND),
        }
    }

    pub fn is_full(&self) -> bool {
        self.share >= Some(FULL)
    }
}

/// Whether an error counter points to the cable.
pub fn is_of_signal(counter: Counter) -> bool {
    use Counter::*;
    matches!(counter, SymbolErrors | LinkRecoveries | RcvErrors | UncorrectableErrors)
}

/// Two samples of one port. Those from a file have no time, and so give no rate.
#[derive(Clone, Copy)]
struct Interval<'a> {
    before: &'a Counters,
    now: &'a Counters,
}

impl Interval<'_> {
    fn growth(self, counter: Counter) -> Option<(u64, f64)> {
        let has_times =
            (Duration::from_nanos(1)..self.now.taken_at).contains(&self.before.taken_at);
        match self.now.change_since(self.before, counter) {
            Ok(CounterChange::Grew { by, per_second }) if has_times => Some((by, per_second)),
            _ => None,
        }
    }

    fn bytes_per_second(self, counter: Counter) -> Option<f64> {
        Some(self.growth(counter)?.1 * self.now.data_unit() as f64)
    }

    fn errors(self, counts: impl Fn(Counter) -> bool) -> Option<u64> {
        let counters = self.now.read().iter().filter(|&it| it.is_error() && counts(it));
        counters.filter_map(|it| Some(self.growth(it)?.0)).reduce(u64::saturating_add)
    }
}

fn load(link: &Link<'_>, earlier: &Samples, tick: Option<f64>) -> Load {
    use Counter::*;
    let [near, far] = link.ends.map(|(node, port)| {
        Some(Interval { before: earlier.get(&node.id(port.number))?, now: port.sample().ok()? })
    });
    let capacity = link.sending_rate().ok().and_then(|it| it.data_mbps());
    let capacity = capacity.map(|it| f64::from(it) * 125e3);
    // What one end has sent, the other has received.
    let bytes_per_second = (near.and_then(|it| it.bytes_per_second(XmitData)))
        .or_else(|| far?.bytes_per_second(RcvData));
    let wait = near.and_then(|it| Some(it.growth(XmitWait)?.1));
    // An Omni-Path host counts in the time of one flit. A switch counts its own cycles, of which
    // only those at 100 Gb/s are known. An InfiniBand device has a tick of its own.
    let flit_seconds = capacity.map(|it| FLIT_BYTES as f64 / it);
    let tick_seconds =
        match (near.is_some_and(|it| it.now.omni_path.is_some()), link.ends[0].0.is_switch()) {
            (true, false) => flit_seconds,
            (true, true) if capacity == Some(12.5e9) => flit_seconds.map(|it| 2.0 * it),
            _ => tick,
        };
    Load {
        bytes_per_second,
        share: bytes_per_second.zip(capacity).map(|(sent, capacity)| sent / capacity),
        wait_ticks_per_second: wait,
        wait_share: wait.zip(tick_seconds).map(|(ticks, tick)| ticks * tick),
        wait_saturated: link.ends[0].1.sample().is_ok_and(|it| it.saturated().contains(XmitWait)),
        new_errors: near.and_then(|it| it.errors(|_| true)),
        discards: near.and_then(|it| it.errors(|it| it == XmitDiscards)).unwrap_or(0),
        errors_saturated: (link.ends[0].1.sample())
            .is_ok_and(|it| it.saturated().iter().any(Counter::is_error)),
        link_errors: near
            .and_then(|it| it.errors(|it| it == LinkDowned || is_of_signal(it)))
            .unwrap_or(0),
    }
}

impl Traffic {
    /// `tick` is the unit of PortXmitWait on InfiniBand in seconds, if it is known.
    pub fn since(snapshot: &Snapshot, earlier: &Samples, tiers: &Tiers, tick: Option<f64>) -> Self {
        let mut traffic = Self {
            loads: Default::default(),
            roles: Default::default(),
            degraded: vec![],
            links: 0,
        };
        let mut exits = Vec::new();
        for link in snapshot.ports().filter_map(|(node, port)| snapshot.link(node, port)) {
            let ([at, far], load) = (link.ids(), load(&link, earlier, tick));
            traffic.loads.insert(at, load);
            if load.is_waiting() || load.is_full() {
                let [near_tier, far_tier] = link.ends.map(|end| tiers.of_node(end.0));
                let slope = far_tier.cmp(&near_tier);
                let (to_switch, is_degraded) = (far_tier.is_some(), degraded_rate(&link).is_some());
                exits.push(Exit { at, far, load, slope, to_switch, is_degraded });
            }
            if link.is_from_first_end() {
                traffic.count(&link);
            }
        }
        traffic.roles = trees::roles(&exits);
        traffic
    }

    fn count(&mut self, link: &Link<'_>) {
        self.links += 1;
        if let Some(rate) = degraded_rate(link) {
            match self.degraded.iter_mut().find(|it| it.0 == rate) {
                Some(known) => known.1 += 1,
                None => self.degraded.push((rate, 1)),
            }
        }
    }

    pub fn load(&self, at: PortId) -> Load {
        self.loads.get(&at).copied().unwrap_or_default()
    }

    pub fn role(&self, at: PortId) -> Option<Role> {
        self.roles.get(&at).copied()
    }

    /// In no order.
    pub fn roots(&self) -> impl Iterator<Item = Root> {
        self.roles.values().filter_map(|role| match role {
            Role::Root(root) => Some(*root),
            Role::Behind(_) => None,
        })
    }

    /// Whether a link is degraded. Many fabrics are built of cards or cables for half the rate.
    pub fn is_slow(&self, link: &Link<'_>) -> bool {
        let is_usual = |rate| self.degraded.iter().any(|it| it.0 == rate && 4 * it.1 > self.links);
        degraded_rate(link).is_some_and(|rate| link.likely_limit().is_none() || !is_usual(rate))
    }
}

fn degraded_rate(link: &Link<'_>) -> Option<Rate> {
    link.rate().ok().filter(|_| matches!(link.verdict(), Ok(Verdict::Degraded { .. })))
}
