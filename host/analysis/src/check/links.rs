//! Rates, states, MTUs and virtual lanes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use madcap_core::policy::link::Verdict;
use madcap_core::wire::omni_path::LinkQuality;
use madcap_core::wire::{Guid, PortState};
use madcap_model::{Gap, Link, PortId, Technology};

use super::{Alike, Area, Code, Facts, Judge, Severity, UNCONFIGURED};

/// With this many links of one node wrong in the same way, the cause is the node.
const ALIKE_AT_ONE_NODE: usize = 4;

const ONLY_STATES: &str = "the file shows them Active, but lacks the MTUs and VLs of both ends";

const HALF_RATE: &str = "A link runs at about half the rate of its ports";
const HALF_RATE_NEXT_STEP: &str = "Look up the card's and the cable's part numbers. If either is made for this rate, nothing is broken: accept this finding in a policy. If both are made for the full rate, or the link has errors too, reseat the cable, then replace it.";

/// What is wrong with a link. Links with equal ones may have one cause.
#[derive(PartialEq)]
struct LinkFault {
    code: Code,
    facts: Facts,
    weight: u64,
}

impl LinkFault {
    fn new(code: Code, facts: Facts) -> Self {
        Self { code, facts, weight: 0 }
    }
}

impl Judge<'_> {
    pub(super) fn links(&mut self) {
        let is_configured = !self.is_unconfigured();
        // Even a large fabric has few different ones.
        let mut faults: Vec<(LinkFault, Vec<[PortId; 2]>)> = Vec::new();
        for link in self.links_in_scope() {
            let mut found = Vec::from_iter(self.rate(&link).into_iter().chain(self.quality(&link)));
            if is_configured {
                found.extend(self.settings(&link));
            }
            for fault in found {
                match faults.iter_mut().find(|it| it.0 == fault) {
                    Some((_, links)) => links.push(link.ids()),
                    None => faults.push((fault, vec![link.ids()])),
                }
            }
        }
        if !is_configured {
            self.cannot_judge(Area::States, UNCONFIGURED);
        }
        let ports = self.selection.nodes(self.snapshot).flat_map(|node| &node.ports);
        for gap in ports.filter_map(|port| port.peer.err()).filter(|gap| gap.is_failure()) {
            self.cannot_judge_unread(Area::Rates, "link", gap);
        }
        let all = self.snapshot.links().count();
        for (fault, links) in faults {
            for (alike, links) in self.by_cause(links, all) {
                let places = links.iter().map(|link| self.labels.ends(link[0])).collect();
                let finding = self.raise(fault.code, places, fault.facts.clone());
                (finding.weight, finding.alike) = (fault.weight, alike);
                if let Facts::SlowLink { likely_limit: Some(_), .. } = fault.facts {
                    finding.severity = Severity::Warning;
                    (finding.title, finding.next_step) = (HALF_RATE, HALF_RATE_NEXT_STEP);
                }
            }
        }
    }

    /// Puts together the links that are wrong alike across most of the fabric, or at one node.
    /// They keep their order.
    pub(super) fn by_cause(
        &self,
        links: Vec<[PortId; 2]>,
        all: usize,
    ) -> Vec<(Option<Alike>, Vec<[PortId; 2]>)> {
        if links.len() >= ALIKE_AT_ONE_NODE && 2 * links.len() > all {
            return vec![(Some(Alike { links: links.len(), of: all, at: None }), links)];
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
            1 => (None, links),
            many => {
                (Some(Alike { links: many, of: all, at: Some(self.labels.name_node(hub)) }), links)
            }
        };
        causes.into_iter().map(describe).collect()
    }

    fn rate(&mut self, link: &Link<'_>) -> Option<LinkFault> {
        match link.verdict().and_then(|verdict| Ok((verdict, link.rate()?))) {
            Ok((Verdict::Degraded { expected }, rate)) => {
                let slow = Facts::SlowLink {
                    rate,
                    best_rate: expected,
                    likely_limit: link.likely_limit(),
                    cable_rating: link.limiting_rating().map(|it| it.to_string()),
                };
                let facts = link.downgrade().map_or(slow, Facts::LostLanes);
                return Some(LinkFault {
                    weight: link.shortfall(),
                    ..LinkFault::new(Code::LinkDegraded, facts)
                });
            }
            Ok((Verdict::Unknown, _)) => self.cannot_judge_some(
                Area::Rates,
                1,
                "link",
                "a speed or width has no known meaning",
            ),
            Ok(_) => {}
            Err(Gap::NOT_IN_FILE) if link.rate().is_ok() => self.cannot_judge_some(
                Area::Rates,
                1,
                "link",
                "the file does not tell the best that each port can do",
            ),
            Err(gap) => self.cannot_judge_unread(Area::Rates, "link", gap),
        }
        None
    }

    fn quality(&mut self, link: &Link<'_>) -> Option<LinkFault> {
        if self.snapshot.technology() == Technology::OmniPath {
            link.qualities()
                .into_iter()
                .filter_map(Result::err)
                .for_each(|gap| self.cannot_judge_unread(Area::Quality, "port", gap));
        }
        link.poor_quality().map(|quality| LinkFault {
            weight: (LinkQuality::EXCELLENT.0 - quality.0).into(),
            ..LinkFault::new(
                Code::LinkQualityPoor,
                Facts::PoorQuality { quality, score: quality.0 },
            )
        })
    }

    fn settings(&mut self, link: &Link<'_>) -> Vec<LinkFault> {
        // The manager sets MTUs and lanes on the way to Active, so until then they may differ.
        if let Some(state) = link.state().ok().filter(|&state| state != PortState::ACTIVE) {
            return vec![LinkFault::new(
                Code::LinkNotActive,
                Facts::NotActive { state: state.to_string() },
            )];
        }
        let (near, far) = match link.ends.map(|end| end.1.attribute()) {
            [Ok(near), Ok(far)] => (near, far),
            [Err(gap), _] | [_, Err(gap)] => {
                let why = link.state().map_or(gap.why(), |_| ONLY_STATES.into());
                self.cannot_judge_some(Area::States, 1, "link", why);
                return Vec::new();
            }
        };
        // An Omni-Path host shows the VLs that it has buffers for, and its switch port all it may use.
        let compares_vls = self.snapshot.technology() == Technology::InfiniBand
            || link.ends.iter().all(|end| end.0.is_switch());
        let (bytes, data_vls) = ([near.mtu(), far.mtu()], [near.data_lanes(), far.data_lanes()]);
        let mtu = (bytes[0] != bytes[1])
            .then(|| LinkFault::new(Code::MtuMismatch, Facts::MtuMismatch { bytes }));
        let vls = (compares_vls && data_vls[0] != data_vls[1])
            .then(|| LinkFault::new(Code::VlMismatch, Facts::VlMismatch { data_vls }));
        mtu.into_iter().chain(vls).collect()
    }
}
