//! Rates, states, MTUs and virtual lanes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use madcap_core::policy::link::Verdict;
use madcap_core::wire::omni_path::LinkQuality;
use madcap_core::wire::{Guid, PortState};
use madcap_model::text::count;
use madcap_model::{Link, PortId, Technology};

use super::{Area, Code, Judge, Severity, UNCONFIGURED};

/// With this many links of one node wrong in the same way, the cause is the node.
const ALIKE_AT_ONE_NODE: usize = 4;

const HALF_RATE: &str = "A link runs at about half the rate of its ports";
const HALF_RATE_NEXT_STEP: &str = "Look up the card's and the cable's part numbers. If either is made for this rate, nothing is broken: accept this finding in a policy. If both are made for the full rate, or the link has errors too, reseat the cable, then replace it.";

/// What is wrong with a link. Links with equal ones may have one cause.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fault {
    code: Code,
    evidence: String,
    weight: u64,
    /// What most likely limits a link that runs at half rate.
    limit: Option<&'static str>,
}

impl Fault {
    fn new(code: Code, evidence: String) -> Self {
        Self { code, evidence, weight: 0, limit: None }
    }
}

impl Judge<'_> {
    pub(super) fn links(&mut self) {
        let is_configured = !self.is_unconfigured();
        let mut faults: BTreeMap<Fault, Vec<[PortId; 2]>> = BTreeMap::new();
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
        for (fault, links) in faults {
            for (cause, links) in self.by_cause(links, all) {
                let sites = links.iter().map(|link| self.labels.ends(link[0])).collect();
                let finding = self.raise(fault.code, sites, format!("{}{cause}", fault.evidence));
                finding.weight = fault.weight;
                if let Some(limit) = fault.limit {
                    finding.evidence += &format!("; {limit} is the likely limit");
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

    fn rate(&mut self, link: &Link<'_>) -> Option<Fault> {
        match link.verdict().and_then(|verdict| Ok((verdict, link.rate()?))) {
            Ok((Verdict::Degraded { expected }, rate)) => {
                let slow = || format!("runs at {rate}, and both ends allow {expected}");
                return Some(Fault {
                    weight: link.shortfall(),
                    limit: link.likely_limit(),
                    ..Fault::new(Code::LinkDegraded, link.downgrade().unwrap_or_else(slow))
                });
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

    fn quality(&mut self, link: &Link<'_>) -> Option<Fault> {
        if self.snapshot.technology() == Technology::OmniPath {
            link.qualities()
                .into_iter()
                .filter_map(Result::err)
                .for_each(|gap| self.lacks(Area::Quality, "port", gap));
        }
        link.poor_quality().map(|quality| Fault {
            weight: (LinkQuality::EXCELLENT.0 - quality.0).into(),
            ..Fault::new(
                Code::LinkQualityPoor,
                format!("its quality is {quality}, {} of 5", quality.0),
            )
        })
    }

    fn settings(&mut self, link: &Link<'_>) -> Vec<Fault> {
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
            return vec![Fault::new(Code::LinkNotActive, format!("stays in {state}"))];
        }
        let settings = [Code::MtuMismatch, Code::VlMismatch]
            .into_iter()
            .zip(near.mtu_and_lanes())
            .zip(far.mtu_and_lanes());
        // An Omni-Path host shows the VLs that it has buffers for, and its switch port all it may use.
        let compares_vls = self.snapshot.technology() == Technology::InfiniBand
            || link.ends.iter().all(|end| end.0.is_switch());
        let differing = settings.filter(|((code, near), far)| {
            near != far && (compares_vls || *code != Code::VlMismatch)
        });
        differing
            .map(|((code, near), far)| {
                Fault::new(code, format!("the first end has {near}, and the second {far}"))
            })
            .collect()
    }
}
