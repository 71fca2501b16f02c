//! Cables, seen from both ends at once.

use std::fmt;

use madcap_core::policy::link::{self, Ability, Verdict};
use madcap_core::policy::omni_path::Downgrade;
use madcap_core::policy::{Rate, Speed, Width};
use madcap_core::wire::PortState;
use madcap_core::wire::omni_path::LinkQuality;
use serde::Serialize;

use super::{Node, Port, PortAttribute, PortId, Reading, Snapshot};

#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub ends: [(&'a Node, &'a Port); 2],
}

/// The widths of an Omni-Path link that has lost lanes without going down.
#[derive(Clone, PartialEq, Serialize)]
pub struct LostLanes {
    trained: String,
    sending: String,
    receiving: String,
}

impl From<Downgrade> for LostLanes {
    fn from(Downgrade { trained, sending, receiving }: Downgrade) -> Self {
        let [trained, sending, receiving] = [trained, sending, receiving].map(|it| it.to_string());
        Self { trained, sending, receiving }
    }
}

impl fmt::Display for LostLanes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { trained, sending, receiving } = self;
        write!(f, "downgraded from {trained}: sends on {sending}, receives on {receiving}")
    }
}

/// The part that holds a link back.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Cable,
    CardOrCable,
    /// The cable is known to be made for more.
    Card,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cable => "the cable",
            Self::CardOrCable => "the card or cable",
            Self::Card => "the card",
        })
    }
}

impl Snapshot {
    /// The link at `port`, with that end first.
    pub fn link<'a>(&'a self, node: &'a Node, port: &'a Port) -> Option<Link<'a>> {
        let peer = port.peer.ok()?;
        let far = self.find(peer.guid)?;
        Some(Link { ends: [(node, port), (far, far.port(peer.port)?)] })
    }

    /// The same, if more than SMPs can cross it. An end whose state is not known counts as Active.
    pub fn active_link<'a>(&'a self, node: &'a Node, port: &'a Port) -> Option<Link<'a>> {
        let is_active =
            |end: &(&Node, &Port)| end.1.state().is_none_or(|it| it == PortState::ACTIVE);
        self.link(node, port).filter(|link| link.ends.iter().all(is_active))
    }

    /// Each link once, with a switch's end before an adapter's.
    pub fn links(&self) -> impl Iterator<Item = Link<'_>> {
        self.ports()
            .filter_map(|(node, port)| self.link(node, port))
            .filter(Link::is_from_first_end)
    }
}

impl Link<'_> {
    /// True for just one of the two ways to see a link.
    pub fn is_from_first_end(&self) -> bool {
        let [near, far] = self.ends.map(|(node, port)| (node.kind, node.id(port.number)));
        near < far
    }

    /// Both ends run at one rate, so either will do, unless only one can tell FDR10 from QDR.
    pub fn rate(&self) -> Reading<Rate> {
        match self.ends.map(|end| end.1.rate) {
            [_, Ok(far)] if far.speed == Speed::Fdr10 => Ok(far),
            [Err(_), Ok(far)] => Ok(far),
            // Each end of an Omni-Path link reports a downgrade for itself.
            [Ok(near), Ok(far)] if far.speed.is_omni_path() && far.width < near.width => Ok(far),
            [near, _] => near,
        }
    }

    /// The state of the end that is further from Active.
    pub fn state(&self) -> Reading<PortState> {
        let state = |port: &Port| {
            port.state().map_or_else(|| port.attribute().map(PortAttribute::state), Ok)
        };
        let [near, far] = self.ends.map(|end| state(end.1));
        Ok(near?.min(far?))
    }

    pub fn ids(&self) -> [PortId; 2] {
        self.ends.map(|(node, port)| node.id(port.number))
    }

    /// The lanes that an Omni-Path link has lost, as its first end sees them.
    pub fn downgrade(&self) -> Option<LostLanes> {
        self.downgrade_at_near_end().map(LostLanes::from)
    }

    fn downgrade_at_near_end(&self) -> Option<Downgrade> {
        let mirrored =
            |it: Downgrade| Downgrade { sending: it.receiving, receiving: it.sending, ..it };
        self.ends[0].1.downgrade().or(self.ends[1].1.downgrade().map(mirrored))
    }

    /// From its first end to its second. Omni-Path may lose lanes in one direction alone.
    pub fn sending_rate(&self) -> Reading<Rate> {
        let mut rate = self.rate()?;
        rate.width = self.downgrade_at_near_end().map_or(rate.width, |it| it.sending);
        Ok(rate)
    }

    pub fn qualities(&self) -> [Reading<LinkQuality>; 2] {
        self.ends.map(|end| end.1.sample()?.link_quality())
    }

    /// The worse quality of its ends, if that calls for action.
    pub fn poor_quality(&self) -> Option<LinkQuality> {
        self.qualities().into_iter().flatten().min().filter(|&it| it <= LinkQuality::POOR)
    }

    fn abilities(&self) -> Reading<[Ability; 2]> {
        let [near, far] = self.ends.map(|(node, port)| node.ability(port));
        Ok([near?, far?])
    }

    /// The best rate that both ends support.
    pub fn best_rate(&self) -> Option<Rate> {
        link::best_rate(self.abilities().ok()?)
    }

    /// What most likely holds back a degraded link, if it runs in a normal mode at about half the
    /// rate. PortInfo does not tell of a cable's limit, and a 100 Gb/s card claims all of HDR.
    pub fn likely_limit(&self) -> Option<Limit> {
        let (Ok(Verdict::Degraded { expected }), Ok(rate)) = (self.verdict(), self.rate()) else {
            return None;
        };
        let has_card = self.ends.iter().any(|end| !end.0.is_switch());
        match self.rating() {
            _ if self.limiting_rating().is_some() => Some(Limit::Cable),
            _ if !is_half_rate_mode(rate, expected) || self.downgrade().is_some() => None,
            // A splitter has the full speed, on half the lanes.
            Some(rating) if rating >= expected.speed && rate.width == expected.width => {
                has_card.then_some(Limit::Card)
            }
            _ => Some(if has_card { Limit::CardOrCable } else { Limit::Cable }),
        }
    }

    /// The cable's rating, if a degraded link runs as fast as that allows.
    pub fn limiting_rating(&self) -> Option<Speed> {
        let (Ok(Verdict::Degraded { expected }), Ok(rate)) = (self.verdict(), self.rate()) else {
            return None;
        };
        self.rating().filter(|&rating| rating <= rate.speed && rate.width == expected.width)
    }

    /// The share of its rate that a degraded link has lost, in thousandths.
    pub fn shortfall(&self) -> u64 {
        let (Ok(Verdict::Degraded { expected }), Ok(rate)) = (self.verdict(), self.rate()) else {
            return 0;
        };
        let rates = rate.data_mbps().zip(expected.data_mbps());
        rates.map_or(0, |(rate, all)| u64::from(all.saturating_sub(rate)) * 1000 / u64::from(all))
    }

    pub fn verdict_name(&self) -> Reading<&'static str> {
        Ok(match self.verdict()? {
            Verdict::Full => "full",
            Verdict::Configured => "configured",
            Verdict::Degraded { .. } => "degraded",
            _ => "unknown",
        })
    }

    pub fn verdict(&self) -> Reading<Verdict> {
        Ok(link::judge(self.rate()?, self.abilities()?))
    }
}

/// Whether cards or cables are sold that run at `rate` in a port that could run at `expected`.
fn is_half_rate_mode(rate: Rate, expected: Rate) -> bool {
    let has_half = rate.data_mbps().zip(expected.data_mbps()).is_some_and(|it| 2 * it.0 >= it.1);
    has_half
        && match (rate.width, rate.speed) {
            // A link that fails to train falls back to its fabric's lowest speed.
            (_, Speed::Sdr | Speed::OmniPath12) => false,
            (width, _) if width == expected.width => true,
            // HDR100, NDR200 and XDR400. Earlier speeds have two lanes only by losing two.
            (Width::X2, Speed::Hdr | Speed::Ndr | Speed::Xdr) => true,
            _ => false,
        }
}
