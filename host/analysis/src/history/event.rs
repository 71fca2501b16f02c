//! One change of a fabric. The names here are keys of `watch --json`, so they must not change.

use std::fmt;

use madcap_core::policy::Rate;
use madcap_core::wire::Counter;
use madcap_model::text::{count, few, grouped, period, safe, some_of};
use madcap_model::{AnyLid, NamedPlace};
use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct Event {
    #[serde(flatten)]
    pub change: Change,
    /// Both ends of each link that it is about, or else its ports.
    pub ends: Vec<NamedPlace>,
    /// The nodes that have come or gone with it. The first is the one that it is named after.
    pub nodes: Vec<NamedPlace>,
    /// Set if those are all adapters of one host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

#[derive(Clone, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Change {
    LinkDown {
        /// It is this host's own link, so nothing else can be seen.
        is_local: bool,
    },
    LinkUp {
        #[serde(flatten)]
        training: Training,
        /// `None` for a link that has not been seen before.
        down_seconds: Option<f64>,
        /// Whether a device at one of its ends has restarted.
        restarted: bool,
    },
    /// It has gone down and come up between two sweeps.
    LinkRetrained {
        #[serde(flatten)]
        training: Training,
        times: u64,
    },
    LinkState {
        state: String,
        earlier_state: String,
    },
    NodeGone,
    /// Its links are up, and it does not answer.
    NodeSilent,
    NodeBack {
        away_seconds: f64,
    },
    NodeNew,
    NodeRestarted,
    NodeRenamed {
        earlier_name: String,
    },
    /// With an entry for each end.
    LidChanged {
        lids: Vec<LidChange>,
    },
    ErrorsRising {
        counters: Vec<Growth>,
    },
    ManagerChanged {
        masters: Vec<NamedPlace>,
        standbys: Vec<NamedPlace>,
        earlier_masters: Vec<NamedPlace>,
    },
}

/// How a link has come up.
#[derive(Clone, Serialize)]
pub struct Training {
    pub rate: Option<Rate>,
    pub earlier_rate: Option<Rate>,
    pub state: Option<String>,
    pub flaps_in_last_hour: usize,
}

#[derive(Clone, Copy, Serialize)]
pub struct LidChange {
    pub lid: AnyLid,
    pub earlier_lid: AnyLid,
}

#[derive(Clone, Copy, Serialize)]
pub struct Growth {
    /// 0 or 1: which of the ends has it.
    pub end: usize,
    pub counter: Counter,
    pub growth: u64,
}

impl Event {
    pub(super) fn at(ends: Vec<NamedPlace>, change: Change) -> Self {
        Self { change, ends, nodes: Vec::new(), host: None }
    }

    fn link(&self) -> String {
        Vec::from_iter(self.ends.iter().map(NamedPlace::to_string)).join(" - ")
    }

    /// The host or the node, with how much else it stands for.
    fn subject(&self) -> String {
        let links = count(self.ends.len() / 2, "link");
        match (&self.host, &self.nodes[..]) {
            (Some(host), all) => format!("{host} ({})", count(all.len(), "adapter")),
            (None, [only]) => format!("{only} ({links})"),
            (None, all) => {
                format!("{} ({links}, {} behind it)", all[0], count(all.len() - 1, "node"))
            }
        }
    }
}

impl fmt::Display for Training {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.rate, self.earlier_rate) {
            (Some(rate), Some(earlier)) if rate != earlier => {
                write!(f, " at {rate} (was {earlier})")
            }
            (Some(rate), _) => write!(f, " at {rate}"),
            (None, _) => Ok(()),
        }?;
        if let Some(state) = self.state.as_ref().filter(|it| *it != "Active") {
            write!(f, ", in {state}")?;
        }
        match self.flaps_in_last_hour {
            0 | 1 => Ok(()),
            flaps => write!(f, "; it has flapped {flaps} times in the last hour"),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let link = self.link();
        let names = |places: &[NamedPlace]| few(&Vec::from_iter(places.iter().map(|it| it.name())));
        match &self.change {
            Change::LinkDown { is_local: true } => {
                write!(f, "link down: {link}; it is this host's own, so nothing else can be seen")
            }
            Change::LinkDown { .. } if self.nodes.is_empty() => write!(f, "link down: {link}"),
            Change::LinkDown { .. } => {
                write!(f, "link down: {link}; {} is off or cut off", names(&self.nodes))
            }
            Change::LinkUp { training, down_seconds: None, .. } => {
                write!(f, "new link: {link}{training}")
            }
            Change::LinkUp { training, down_seconds: Some(seconds), restarted } => {
                let restart = if *restarted { " and a restart" } else { "" };
                write!(f, "link up after {}{restart}: {link}{training}", period(*seconds))
            }
            Change::LinkRetrained { training, times: 1 } => {
                write!(f, "link retrained: {link}{training}")
            }
            Change::LinkRetrained { training, times } => {
                write!(f, "link retrained {times} times: {link}{training}")
            }
            Change::LinkState { state, earlier_state } => {
                write!(f, "link {state}: {link} (was {earlier_state})")
            }
            Change::NodeGone => write!(f, "gone: {}", self.subject()),
            Change::NodeSilent => {
                write!(f, "silent: {}; the link is up, and nothing answers", self.subject())
            }
            Change::NodeBack { away_seconds } => {
                write!(f, "back after {}: {}", period(*away_seconds), self.subject())
            }
            Change::NodeNew => write!(f, "new: {}", self.subject()),
            Change::NodeRestarted => write!(f, "restarted: {}", self.subject()),
            Change::NodeRenamed { earlier_name } => {
                write!(f, "renamed: {} (was {})", names(&self.nodes), safe(earlier_name.as_bytes()))
            }
            Change::LidChanged { lids } => {
                let each =
                    self.ends.iter().zip(lids).map(|(end, LidChange { lid, earlier_lid })| {
                        format!("{} has {lid} (was {earlier_lid})", end.name())
                    });
                write!(f, "LID changed: {}", some_of(each, 4))
            }
            Change::ErrorsRising { counters } => {
                let each = counters.iter().map(|Growth { end, counter, growth }| {
                    format!("{counter} +{} at {}", grouped(growth), self.ends[*end].name())
                });
                write!(f, "errors rising: {link}; {}", some_of(each, 4))
            }
            Change::ManagerChanged { masters, standbys, earlier_masters } => {
                let or_none =
                    |all: &[NamedPlace]| if all.is_empty() { "none".into() } else { names(all) };
                let was = (masters != earlier_masters)
                    .then(|| format!(" (was {})", or_none(earlier_masters)));
                let alarm = match masters.len() {
                    0 => ". No change is routed until one is master",
                    1 => "",
                    _ => ". Only one may be master",
                };
                let [masters, standbys] = [masters, standbys].map(|it| or_none(it));
                write!(
                    f,
                    "managers changed: master {masters}{}; standby {standbys}{alarm}",
                    was.unwrap_or_default()
                )
            }
        }
    }
}
