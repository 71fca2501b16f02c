//! One sweep, as `top` ranks it. It needs no snapshot, so that the screen can keep it.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use madcap_analysis::history::{KnownLink, Presence};
use madcap_analysis::traffic::{Load, Role, Root, RootKind, Traffic};
use madcap_collect::Round;
use madcap_core::policy::Rate;
use madcap_core::wire::PortState;
use madcap_model::text::{count, grouped};
use madcap_model::{Kind, NamedPlace, PortId, Tiers};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Order {
    /// What most likely slows traffic
    Cause,
    /// Data, as a share of the link's rate
    Use,
    /// PortXmitWait
    Wait,
    /// New errors
    Errors,
}

pub struct Board {
    pub source: String,
    pub rows: Vec<Row>,
    pub tiers: Vec<TierTotals>,
    pub has_target: bool,
    /// The hosts of the target that the fabric lacks.
    pub missing: BTreeSet<String>,
    /// Routes of the target that could not be followed to their end.
    pub broken_routes: usize,
    /// The mean time between a port's two samples.
    pub seconds: Option<f64>,
}

/// A link. Its first end is the sender in the direction that matters more.
pub struct Row {
    pub ids: [PortId; 2],
    pub ends: [NamedPlace; 2],
    pub loads: [Load; 2],
    pub rate: Option<Rate>,
    pub status: Status,
    /// The rate that it should have, if it is slow.
    pub best_rate: Option<Rate>,
    pub root: Option<Root>,
    /// The root that it waits for.
    pub behind: Option<NamedPlace>,
    pub leads_to_host: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Up(Option<PortState>),
    Down,
    /// An end does not answer, or cannot be reached.
    Unknown,
}

/// The links between two tiers.
pub struct TierTotals {
    pub name: String,
    pub links: usize,
    pub up: Totals,
    pub down: Totals,
    pub new_errors: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    shares: f64,
    measured: usize,
    pub highest_use: Option<f64>,
    pub waiting_ports: Option<usize>,
}

impl Totals {
    fn add(&mut self, load: &Load) {
        if let Some(share) = load.share {
            (self.shares, self.measured) = (self.shares + share, self.measured + 1);
            self.highest_use = larger(self.highest_use, load.share);
        }
        if load.wait_ticks_per_second.is_some() {
            *self.waiting_ports.get_or_insert(0) += usize::from(load.is_waiting());
        }
    }

    pub fn mean_use(&self) -> Option<f64> {
        (self.measured > 0).then(|| self.shares / self.measured as f64)
    }
}

fn larger(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    if b > a { b } else { a }
}

fn sum(values: [Option<u64>; 2]) -> Option<u64> {
    values.into_iter().flatten().reduce(u64::saturating_add)
}

/// A class of links, and two values that order those within it. Higher comes first.
type Rank = (u8, Option<f64>, Option<f64>);

fn by_rank((rank, row): (Rank, &Row), (other_rank, other): (Rank, &Row)) -> Ordering {
    let by_name =
        || natord::compare(row.ends[0].name(), other.ends[0].name()).then(row.ids.cmp(&other.ids));
    other_rank.partial_cmp(&rank).unwrap_or(Ordering::Equal).then_with(by_name)
}

impl Board {
    /// `tick` is in seconds.
    pub fn of(round: &Round<'_>, tick: Option<f64>) -> Self {
        let Round { snapshot, history, watched, .. } = round;
        let is_shown = |link: &&KnownLink| {
            watched.is_none_or(|it| {
                it.is_in_use(link.ends)
                    || (link.down_since.is_some() && it.is_sampled(link.ends[0]))
            })
        };
        let (mut rows, mut totals) = (Vec::new(), BTreeMap::new());
        round.with_tiers(|tiers| {
            let traffic = Traffic::since(snapshot, round.earlier, tiers, tick);
            for known in history.links().iter().filter(is_shown) {
                rows.push(Row::of(round, known, &traffic));
                // The link to an aggregation node is inside its switch.
                let outside =
                    |at: PortId| snapshot.find(at.guid).filter(|it| it.kind != Kind::Aggregation);
                let ends = known.ends.map(|at| Some((tiers.of_node(outside(at)?), at)));
                if let ([Some(a), Some(b)], None) = (ends, known.down_since) {
                    let [low, high] = [a.min(b), a.max(b)];
                    let tier = totals
                        .entry((low.0, high.0))
                        .or_insert_with(|| TierTotals::between(low.0, high.0));
                    tier.add([low, high].map(|end| traffic.load(end.1)));
                }
            }
        });
        let intervals = snapshot.ports().filter_map(|(node, port)| {
            let before = round.earlier.get(&node.id(port.number))?;
            Some(port.sample().ok()?.taken_at.checked_sub(before.taken_at)?.as_secs_f64())
        });
        let (seconds, ports) =
            intervals.fold((0.0, 0.0), |(sum, ports), it| (sum + it, ports + 1.0));
        Self {
            source: madcap_model::text::safe(snapshot.source.name.as_bytes()),
            rows,
            tiers: totals.into_values().collect(),
            has_target: watched.is_some(),
            missing: watched.iter().flat_map(|it| &it.unmatched).cloned().collect(),
            broken_routes: watched.map_or(0, |it| it.broken_routes()),
            seconds: (ports > 0.0).then(|| seconds / ports),
        }
    }

    /// The index of each row.
    pub fn in_order(&self, order: Order) -> Vec<usize> {
        let mut rows = Vec::from_iter(
            self.rows.iter().zip(0..).map(|(row, index)| (row.rank(order), row, index)),
        );
        rows.sort_by(|a, b| by_rank((a.0, a.1), (b.0, b.1)));
        rows.into_iter().map(|it| it.2).collect()
    }

    /// The links that may slow traffic, the likeliest first.
    pub fn causes(&self) -> Vec<&Row> {
        let mut rows = Vec::from_iter(self.rows.iter().filter(|row| row.is_suspect()));
        rows.sort_by(|a, b| by_rank((a.rank(Order::Cause), a), (b.rank(Order::Cause), b)));
        rows
    }

    /// Whether each port that counts waiting has a tick of known length.
    pub fn knows_tick(&self) -> bool {
        let mut loads = self.rows.iter().flat_map(|row| &row.loads);
        loads.clone().any(|it| it.wait_share.is_some())
            && loads.all(|it| it.wait_share.is_some() || it.wait_ticks_per_second.is_none())
    }
}

impl TierTotals {
    fn between(low: Option<usize>, high: Option<usize>) -> Self {
        let name = format!("{}-{}", Tiers::name(low), Tiers::name(high));
        Self { name, links: 0, up: Totals::default(), down: Totals::default(), new_errors: None }
    }

    fn add(&mut self, [up, down]: [Load; 2]) {
        self.links += 1;
        self.up.add(&up);
        self.down.add(&down);
        self.new_errors = sum([self.new_errors, sum([up.new_errors, down.new_errors])]);
    }
}

impl Row {
    fn of(round: &Round<'_>, known: &KnownLink, traffic: &Traffic) -> Self {
        let (snapshot, mut ids) = (round.snapshot, known.ends);
        let weight = |at| {
            let (load, role) = (traffic.load(at), traffic.role(at));
            let tree =
                if let Some(Role::Root(root)) = role { Some(root.ticks_per_second) } else { None };
            (tree, role.is_some(), load.share)
        };
        if weight(ids[1]) > weight(ids[0]) {
            ids.reverse();
        }
        let link = snapshot
            .find(ids[0].guid)
            .and_then(|node| snapshot.link(node, node.port(ids[0].port)?));
        let is_gone = |at: &PortId| {
            round.history.node(at.guid).is_some_and(|it| it.presence == Presence::Gone)
        };
        let role = traffic.role(ids[0]);
        Self {
            ids,
            ends: ids.map(|at| round.history.name_port(at)),
            loads: ids.map(|at| traffic.load(at)),
            rate: link.and_then(|it| it.rate().ok()),
            status: match link {
                Some(link) => Status::Up(link.state().ok()),
                None if known.down_since.is_some() || ids.iter().any(is_gone) => Status::Down,
                None => Status::Unknown,
            },
            best_rate: link.filter(|it| traffic.is_slow(it)).and_then(|it| it.best_rate()),
            root: if let Some(Role::Root(root)) = role { Some(root) } else { None },
            behind: if let Some(Role::Behind(root)) = role {
                Some(round.history.name_port(root))
            } else {
                None
            },
            leads_to_host: snapshot.find(ids[1].guid).is_some_and(|it| !it.is_switch()),
        }
    }

    /// The same whichever end is first.
    pub fn key(&self) -> [PortId; 2] {
        [self.ids[0].min(self.ids[1]), self.ids[0].max(self.ids[1])]
    }

    pub fn highest_use(&self) -> Option<f64> {
        larger(self.loads[0].share, self.loads[1].share)
    }

    /// That of the end that waits more.
    pub fn waiting(&self) -> Load {
        let wait = |load: &Load| (load.wait_saturated, load.wait_ticks_per_second);
        self.loads[usize::from(wait(&self.loads[1]) > wait(&self.loads[0]))]
    }

    pub fn new_errors(&self) -> Option<u64> {
        sum(self.loads.map(|it| it.new_errors))
    }

    fn link_errors(&self) -> u64 {
        self.loads[0].link_errors.saturating_add(self.loads[1].link_errors)
    }

    fn discards(&self) -> u64 {
        self.loads[0].discards.saturating_add(self.loads[1].discards)
    }

    pub fn hides_errors(&self) -> bool {
        self.loads.iter().any(|it| it.errors_saturated)
    }

    /// Whether it is only slow, and carries too little for that to matter.
    pub fn is_slow_and_idle(&self) -> bool {
        self.marks() == ["slow"] && self.highest_use().is_some_and(|it| it < 0.01)
    }

    fn stuck_state(&self) -> Option<PortState> {
        if let Status::Up(state) = self.status {
            state.filter(|&it| it != PortState::ACTIVE)
        } else {
            None
        }
    }

    fn is_faulty(&self) -> bool {
        self.best_rate.is_some()
            || self.link_errors() > 0
            || self.status == Status::Down
            || self.stuck_state().is_some()
    }

    pub fn is_suspect(&self) -> bool {
        self.is_faulty() || self.root.is_some() || self.discards() > 0
    }

    fn rank(&self, order: Order) -> Rank {
        let (wait, used) = (self.waiting().wait_ticks_per_second, self.highest_use());
        match (order, self.root) {
            (Order::Use, _) => (0, used.map(|it| (it * 1000.0).round()), wait),
            (Order::Wait, _) => (self.waiting().wait_saturated.into(), wait, used),
            (Order::Errors, _) => (0, self.new_errors().map(|it| it as f64), used),
            (Order::Cause, Some(root)) if self.is_faulty() => {
                (6, Some(root.ticks_per_second), used)
            }
            // It holds up whatever takes it, though no counter may show that.
            (Order::Cause, _) if self.best_rate.is_some() && used >= Some(0.5) => (5, used, wait),
            (Order::Cause, Some(root)) => (4, Some(root.ticks_per_second), used),
            (Order::Cause, None) if self.best_rate.is_some() => (3, used, wait),
            (Order::Cause, None) if self.is_suspect() => (2, Some(self.link_errors() as f64), used),
            (Order::Cause, None) if self.behind.is_some() || self.hides_errors() => (1, wait, used),
            (Order::Cause, None) => (0, used, wait),
        }
    }

    /// What is special about it, in words that are values of the JSON too.
    pub fn marks(&self) -> Vec<&'static str> {
        let marks = [
            (self.status == Status::Down, "down"),
            (self.status == Status::Unknown, "unknown"),
            (self.stuck_state().is_some(), "inactive"),
            (self.best_rate.is_some(), "slow"),
            (self.root.is_some(), "root"),
            (self.link_errors() > 0, "errors"),
            (self.discards() > 0, "discards"),
            (self.hides_errors(), "saturated"),
            (self.behind.is_some(), "behind"),
        ];
        marks.into_iter().filter(|it| it.0).map(|it| it.1).collect()
    }

    /// The same in full. It follows the link's name.
    pub fn explanation(&self) -> Option<String> {
        let [near, far] = &self.ends;
        let root = self.root.map(|root| {
            let own = match root.kind {
                RootKind::Full => "is full".into(),
                RootKind::SlowReceiver => {
                    format!("waits, since {} does not take all that it is sent", far.name())
                }
                RootKind::Unexplained => {
                    format!("waits for {}, of which no port in view is congested", far.name())
                }
            };
            match root.behind {
                0 => own,
                ports => format!("{own}, with {} waiting behind it", count(ports, "port")),
            }
        });
        let parts = [
            (self.status == Status::Down).then(|| "is down".into()),
            (self.status == Status::Unknown)
                .then(|| "cannot be read, since a device does not answer".into()),
            self.stuck_state().map(|state| format!("stays in {state}")),
            self.rate.zip(self.best_rate).map(|(rate, best)| format!("runs at {rate}, not {best}")),
            root,
            (self.link_errors() > 0)
                .then(|| format!("has new link errors ({})", grouped(self.link_errors()))),
            (self.discards() > 0)
                .then(|| format!("has dropped packets ({})", grouped(self.discards()))),
            self.hides_errors().then(|| "has an error counter at its maximum".into()),
            self.behind
                .as_ref()
                .map(|root| format!("waits at {} only because of {root}", near.name())),
        ];
        Some(Vec::from_iter(parts.into_iter().flatten()).join(", and ")).filter(|it| !it.is_empty())
    }
}
