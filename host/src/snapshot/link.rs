//! Cables, seen from both ends at once.

use madcap_core::policy::link::{self, Ability, Verdict};
use madcap_core::policy::{Rate, Speed};
use madcap_core::wire::PortState;

use super::{Node, Port, PortAttribute, Reading, Snapshot};

#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub ends: [(&'a Node, &'a Port); 2],
}

impl Snapshot {
    /// The link at `port`, with that end first.
    pub fn link<'a>(&'a self, node: &'a Node, port: &'a Port) -> Option<Link<'a>> {
        let peer = port.peer.ok()?;
        let far = self.find(peer.guid)?;
        Some(Link { ends: [(node, port), (far, far.port(peer.port)?)] })
    }

    /// Each link once, with a switch's end before an adapter's.
    pub fn links(&self) -> impl Iterator<Item = Link<'_>> {
        self.ports().filter_map(|(node, port)| self.link(node, port)).filter(|link| {
            let [near, far] = link.ends.map(|(node, port)| (node.kind, node.id(port.number)));
            near < far
        })
    }
}

impl Link<'_> {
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
        let [near, far] = self.ends.map(|end| end.1.attribute().map(PortAttribute::state));
        Ok(near?.min(far?))
    }

    fn abilities(&self) -> Reading<[Ability; 2]> {
        let [near, far] = self.ends.map(|(node, port)| node.ability(port));
        Ok([near?, far?])
    }

    /// The best rate that both ends support.
    pub fn best_rate(&self) -> Option<Rate> {
        link::best_rate(self.abilities().ok()?)
    }

    pub fn verdict(&self) -> Reading<Verdict> {
        Ok(link::judge(self.rate()?, self.abilities()?))
    }
}
