//! Rates, states, MTUs and virtual lanes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use madcap_core::policy::link::Verdict;
use madcap_core::wire::{Guid, PortState};

use super::{Area, Code, Judge, UNCONFIGURED};
use crate::snapshot::{Link, PortId, Technology};
use crate::text::count;

/// With this many links of one node wrong in the same way, the cause is the node.
const ALIKE_AT_ONE_NODE: usize = 4;

impl Judge<'_> {
    pub(super) fn links(&mut self) {
        let is_configured = !self.is_unconfigured();
        let mut faults: BTreeMap<(Code, String), Vec<[PortId; 2]>> = BTreeMap::new();
        for link in self.snapshot.links() {
            let mut found = Vec::from_iter(self.rate(&link).into_iter().chain(self.quality(&link)));
            if is_configured {
                found.extend(self.settings(&link));
            }
            found.into_iter().for_each(|fault| faults.entry(fault).or_default().push(link.ids()));
        }
        if !is_configured {
            self.cannot_judge(Area::States, UNCONFIGURED);
        }
        for gap in self
            .snapshot
            .ports()
            .filter_map(|it| it.1.peer.err())
            .filter(|gap| gap.failure().is_some())
        {
            self.lacks(Area::Rates, "link", gap);
        }
        let all = self.snapshot.links().count();
        for ((code, evidence), links) in faults {
            for (cause, links) in self.by_cause(links, all) {
                let sites = links.iter().map(|link| self.labels.ends(link[0])).collect();
                self.raise(code, sites, format!("{evidence}{cause}"));
            }
        }
    }

    /// Puts together the links that are wrong alike across most of the fabric, or at one node.
    pub(super) fn by_cause(
        &self,
        links: Vec<[PortId; 2]>,
        all: usize,
    ) -> Vec<(String, Vec<[PortId; 2]>)> {
        if links.len() >= ALIKE_AT_ONE_NODE && 2 * links.len() > all {
            return vec![(format!(", on {} of {}", links.len(), count(all, "link")), links)];
        }
        let mut at_node: BTreeMap<Guid, usize> = BTreeMap::new();
        for [near, far] in &links {
            *at_node.entry(near.guid).or_default() += 1;
            *at_node.entry(far.guid).or_default() += usize::from(far.guid != near.guid);
        }
        let mut causes: BTreeMap<(Guid, Option<PortId>), Vec<_>> = BTreeMap::new();
        for link in links {
            let hub = link
                .iter()
                .map(|end| end.guid)
                .min_by_key(|guid| (Reverse(at_node[guid]), *guid))
                .unwrap_or_default();
            causes
                .entry((hub, (at_node[&hub] < ALIKE_AT_ONE_NODE).then_some(link[0])))
                .or_default()
                .push(link);
        }
        let describe = |((hub, _), links): (_, Vec<_>)| match links.len() {
            1 => (String::new(), links),
            many => (format!(", on {} of {}", count(many, "link"), self.labels.node(hub)), links),
        };
        causes.into_iter().map(describe).collect()
    }

    fn rate(&mut self, link: &Link<'_>) -> Option<(Code, String)> {
        match link.verdict().and_then(|verdict| Ok((verdict, link.rate()?))) {
            Ok((Verdict::Degraded { expected }, rate)) => {
                let slow = || format!("runs at {rate}, and both ends allow {expected}");
                return Some((Code::LinkDegraded, link.downgrade().unwrap_or_else(slow)));
            }
            Ok((Verdict::Unknown, _)) => self.cannot_judge_some(
                Area::Rates,
                1,
                "link",
                "a speed or width has no known meaning",
            ),
            Ok(_) => {}
            Err(gap) => self.lacks(Area::Rates, "link", gap),
        }
        None
    }

    fn quality(&mut self, link: &Link<'_>) -> Option<(Code, String)> {
        if self.snapshot.technology() == Technology::OmniPath {
            link.qualities()
                .into_iter()
                .filter_map(Result::err)
                .for_each(|gap| self.lacks(Area::Quality, "port", gap));
        }
        link.poor_quality().map(|quality| {
            (Code::LinkQualityPoor, format!("its quality is {quality}, {} of 5", quality.0))
        })
    }

    fn settings(&mut self, link: &Link<'_>) -> Vec<(Code, String)> {
        let (near, far) = match link.ends.map(|end| end.1.attribute()) {
            [Ok(near), Ok(far)] => (near, far),
            [Err(gap), _] | [_, Err(gap)] => {
                self.lacks(Area::States, "link", gap);
                return Vec::new();
            }
        };
        let state = near.state().min(far.state());
        // The manager sets MTUs and lanes on the way to Active, so until then they may differ.
        if state != PortState::ACTIVE {
            return vec![(Code::LinkNotActive, format!("stays in {state}"))];
        }
        let settings = [Code::MtuMismatch, Code::VlMismatch]
            .into_iter()
            .zip(near.mtu_and_lanes())
            .zip(far.mtu_and_lanes());
        let differing = settings.filter(|((_, near), far)| near != far);
        differing
            .map(|((code, near), far)| {
                (code, format!("the first end has {near}, and the second {far}"))
            })
            .collect()
    }
}
