//! What each port tells of its cable and its signal. The field names are keys of the snapshot format.

use std::fmt;

use madcap_core::policy::link::Verdict;
use madcap_core::policy::{Skip, Speed, Width};
use madcap_core::wire::PortNumber;
use madcap_core::wire::mellanox::{self, Ber, DownReason, LinkStatistics};
use serde::{Deserialize, Serialize};

use crate::{
    Gap, Gaps, Kind, Link, Module, ModuleLabel, Node, Port, PortId, Reading, Selection, Snapshot,
    Topic, stored,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct CableEnd {
    #[serde(with = "stored::tagged")]
    pub module: Reading<Module>,
    /// The forward error correction, such as `RS(544,514)`.
    #[serde(with = "stored::tagged")]
    pub fec: Reading<String>,
    #[serde(with = "stored::tagged")]
    pub ber: Reading<BitErrors>,
    /// `None` if the link has not gone down since the device started.
    #[serde(with = "stored::tagged")]
    pub last_down: Reading<Option<LastDown>>,
    #[serde(with = "stored::tagged")]
    pub advice: Reading<Advice>,
    #[serde(with = "stored::tagged")]
    pub histogram: Reading<Vec<Bin>>,
}

impl CableEnd {
    pub fn unread(gap: Gap) -> Self {
        Self {
            module: Err(gap),
            fec: Err(gap),
            ber: Err(gap),
            last_down: Err(gap),
            advice: Err(gap),
            histogram: Err(gap),
        }
    }
}

/// What a port has received wrongly. A rate of 0 says that no error was seen, and `None` that the
/// device does not measure it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct BitErrors {
    pub raw: Option<f64>,
    pub effective: Option<f64>,
    pub symbol: Option<f64>,
    /// The time that the rates cover.
    pub seconds: f64,
    pub symbol_errors: Option<u64>,
}

impl From<LinkStatistics> for BitErrors {
    fn from(page: LinkStatistics) -> Self {
        // By way of text, 3e-12 comes out as exactly that.
        let rate = |ber: Option<Ber>| match ber? {
            Ber::NO_ERRORS => Some(0.0),
            Ber { coefficient, magnitude } => format!("{coefficient}e-{magnitude}").parse().ok(),
        };
        Self {
            raw: rate(page.raw_ber()),
            effective: rate(page.effective_ber()),
            symbol: rate(page.symbol_ber()),
            seconds: page.milliseconds() as f64 / 1000.0,
            symbol_errors: page.symbol_ber().map(|_| page.symbol_errors()),
        }
    }
}

/// Where on its way a bit error is counted.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BerStage {
    Symbol,
    Effective,
    Raw,
}

impl BerStage {
    /// The one that does the most harm comes first.
    pub const ALL: [Self; 3] = [Self::Symbol, Self::Effective, Self::Raw];

    pub fn name(self) -> &'static str {
        match self {
            Self::Symbol => "symbol",
            Self::Effective => "effective",
            Self::Raw => "raw",
        }
    }
}

impl BitErrors {
    pub fn rate(&self, stage: BerStage) -> Option<f64> {
        match stage {
            BerStage::Symbol => self.symbol,
            BerStage::Effective => self.effective,
            BerStage::Raw => self.raw,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LastDown {
    /// `local` or `remote`: whose receiver took it down.
    pub blame: Option<String>,
    pub code: u8,
    pub reason: String,
}

impl LastDown {
    /// This end's reason, or else the one that the other end sent.
    pub fn new(page: mellanox::LinkDown) -> Option<Self> {
        let reasons = [page.local_reason(), page.remote_reason()];
        let is_telling = |it: &&DownReason| **it > DownReason::UNKNOWN;
        let reason = *reasons
            .iter()
            .find(is_telling)
            .or(reasons.iter().find(|it| **it != DownReason::NONE))?;
        let text = reason.name().map_or_else(|| format!("reason {}", reason.0), Into::into);
        let told = if reason == page.local_reason() { "" } else { "at the other end, " };
        Some(Self {
            blame: page.blame().name().map(Into::into),
            code: reason.0,
            reason: format!("{told}{text}"),
        })
    }
}

/// What the firmware thinks is wrong. The text is its own, and not yet safe to print.
#[derive(Clone, Serialize, Deserialize)]
pub struct Advice {
    pub code: u16,
    pub text: String,
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (code {})", crate::text::safe(self.text.as_bytes()), self.code)
    }
}

/// How many blocks of error correction came with this many errors.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Bin {
    /// The fewest and the most.
    pub errors: [u8; 2],
    pub blocks: u64,
}

impl Port {
    /// One part of what it tells of its cable.
    pub fn of_cable<T>(&self, part: impl FnOnce(&CableEnd) -> &Reading<T>) -> Reading<&T> {
        part(self.cable.get()?).as_ref().map_err(|&gap| gap)
    }

    pub fn module(&self) -> Reading<&Module> {
        self.of_cable(|it| &it.module)
    }
}

/// A link, or a port without one.
#[derive(Clone, Copy)]
pub struct Cable<'a> {
    pub near: (&'a Node, &'a Port),
    pub far: Option<(&'a Node, &'a Port)>,
}

impl<'a> Cable<'a> {
    pub fn ends(self) -> impl Iterator<Item = (&'a Node, &'a Port)> + Clone {
        [self.near].into_iter().chain(self.far)
    }

    pub fn ids(self) -> impl Iterator<Item = PortId> {
        self.ends().map(|(node, port)| node.id(port.number))
    }

    pub fn link(self) -> Option<Link<'a>> {
        Some(Link { ends: [self.near, self.far?] })
    }

    /// One for a cable with its plugs, and two for transceivers.
    pub fn labels(self) -> Vec<ModuleLabel> {
        let mut labels =
            Vec::from_iter(self.ends().filter_map(|end| Some(end.1.module().ok()?.label())));
        labels.retain(|it| it.part.is_some() || it.serial.is_some());
        labels.dedup();
        labels
    }

    /// Labels are hard to read in a rack, so a part of the number will do, in any letter case.
    pub fn has_serial(self, part: &str) -> bool {
        let part = part.trim().to_lowercase();
        self.labels()
            .iter()
            .filter_map(|it| it.serial.as_ref())
            .any(|it| it.to_lowercase().contains(&part))
    }
}

impl Link<'_> {
    /// How many of its ports' lanes are meant to carry light. A link may be narrow on purpose.
    pub fn lanes_in_use(&self) -> u8 {
        let width = match self.verdict() {
            Ok(Verdict::Degraded { expected }) if self.likely_limit().is_none() => {
                Some(expected.width)
            }
            _ => self.rate().ok().map(|rate| rate.width),
        };
        match width {
            Some(Width::X1) => 1,
            Some(Width::X2) => 2,
            _ => u8::MAX,
        }
    }

    /// The highest speed that both modules are made for. A rating below the running speed is not believed.
    pub fn rating(&self) -> Option<Speed> {
        let ratings = self.ends.iter().filter_map(|end| end.1.module().ok()?.rated_speed());
        // SFF-8636 has no bit for FDR10, which runs on cables for QDR.
        let running =
            self.rate().ok().map(|it| if it.speed == Speed::Fdr10 { Speed::Qdr } else { it.speed });
        ratings.min().filter(|&rating| Some(rating) >= running)
    }
}

impl Snapshot {
    pub fn has_cables(&self) -> bool {
        self.ports().any(|(_, port)| !port.cable.is_not_requested())
    }

    pub fn cable_at(&self, at: PortId) -> Option<Cable<'_>> {
        let near = (self.find(at.guid)?, self.port(at)?);
        Some(Cable { near, far: self.link(near.0, near.1).map(|link| link.ends[1]) })
    }

    /// Each link of the selection once, and its other ports. The link to an aggregation node lies
    /// within its switch, and so is left out.
    pub fn cables(&self, selection: Selection) -> impl Iterator<Item = Cable<'_>> {
        let ports = selection
            .nodes(self)
            .flat_map(move |node| selection.ports(node).map(|port| node.id(port.number)));
        let cables =
            ports.filter(|at| at.port != PortNumber::MANAGEMENT).filter_map(|at| self.cable_at(at));
        cables.filter(move |cable| {
            let is_selected = |(node, port): (&Node, &Port)| {
                selection.has_node(self, node.guid) && selection.has_port(port.number)
            };
            cable.ends().all(|end| end.0.kind != Kind::Aggregation)
                && cable.link().is_none_or(|it| it.is_from_first_end() || !is_selected(it.ends[1]))
        })
    }
}

impl Gaps {
    /// Adds the gaps at each end of the selection's cables. What a port cannot have is none.
    pub fn add_cables(&mut self, snapshot: &Snapshot, selection: Selection) {
        let mut ends = Vec::from_iter(snapshot.cables(selection).flat_map(Cable::ends));
        ends.sort_by_key(|(node, port)| node.id(port.number));
        for (node, port) in ends {
            let gaps = match port.cable.get() {
                Ok(CableEnd { module, fec, ber, last_down, advice, histogram }) => vec![
                    (Topic::Module, module.as_ref().err()),
                    (Topic::Fec, fec.as_ref().err()),
                    (Topic::BitErrors, ber.as_ref().err()),
                    (Topic::LastDown, last_down.as_ref().err()),
                    (Topic::Advice, advice.as_ref().err()),
                    (Topic::Histogram, histogram.as_ref().err()),
                ],
                Err(gap) => {
                    if port.peer.is_ok() || gap.is_failure() {
                        self.add(node.guid, Some(port.number), Topic::Cable, gap);
                    }
                    continue;
                }
            };
            let natural = [
                Skip::NoModule.into(),
                Skip::NoCage.into(),
                Skip::LinkDown.into(),
                Gap::NOT_REQUESTED,
            ];
            for (topic, &gap) in gaps.into_iter().filter_map(|it| Some((it.0, it.1?))) {
                // These two are asked for only now and then, so a file or a fabric need not have them.
                let is_extra = [Topic::Advice, Topic::Histogram].contains(&topic)
                    && [Gap::NOT_IN_FILE, Skip::NotOnOmniPath.into()].contains(&gap);
                let is_news = port.peer.is_ok() || gap.is_failure() || topic == Topic::Module;
                if !natural.contains(&gap) && !is_extra && is_news {
                    self.add(node.guid, Some(port.number), topic, gap);
                }
            }
        }
    }
}
