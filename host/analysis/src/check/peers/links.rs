//! Links that are slower, or have a smaller MTU, than those that do the same job.

use std::collections::BTreeMap;

use madcap_core::wire::PortState;
use madcap_model::{Kind, Link, Node, PortId};
use madcap_names::device_key;
use rustc_hash::FxHashSet;

use super::{name_pattern, usual};
use crate::check::{Code, Facts, Judge, Severity};

/// What one end of a link is there for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Switch {
        tier: usize,
    },
    /// A host's adapters may differ, as when some are for storage.
    Adapter {
        hosts: String,
        device: String,
    },
    Other,
}

impl Judge<'_> {
    fn role(&self, node: &Node) -> (Role, Option<u16>) {
        let role = match node.adapter_name() {
            Some(it) => {
                Role::Adapter { hosts: name_pattern(it.host), device: device_key(it.device) }
            }
            None if node.is_switch() => Role::Switch { tier: self.tiers.get(node.guid) },
            None => Role::Other,
        };
        (role, node.device_id)
    }

    fn ports_with(&self, codes: &[Code]) -> FxHashSet<PortId> {
        let findings = self.findings.iter().filter(|it| codes.contains(&it.code));
        findings.flat_map(|it| it.places.iter().flatten()).filter_map(|end| end.id()).collect()
    }

    pub(super) fn odd_links(&mut self) {
        let mut groups: BTreeMap<_, Vec<Link<'_>>> = BTreeMap::new();
        for link in self.snapshot.links().filter(|link| link.ends[1].0.kind != Kind::Aggregation) {
            let mut roles = link.ends.map(|end| self.role(end.0));
            roles.sort();
            groups.entry(roles).or_default().push(link);
        }
        let slow = self.ports_with(&[Code::LinkDegraded, Code::RateBelowPlan]);
        let mismatched = self.ports_with(&[Code::MtuMismatch]);
        let mut odd: Vec<(Code, Facts, Vec<[PortId; 2]>)> = Vec::new();
        let mut add = |code, facts, link: &Link<'_>| match odd.iter_mut().find(|it| it.1 == facts) {
            Some(known) => known.2.push(link.ids()),
            None => odd.push((code, facts, vec![link.ids()])),
        };
        let mbps = |link: &Link<'_>| link.rate().ok()?.data_mbps();
        let mtu = |link: &Link<'_>| {
            link.ends[0]
                .1
                .mtu()
                .or(link.ends[1].1.mtu())
                .filter(|_| link.state() == Ok(PortState::ACTIVE))
        };
        for links in groups.values() {
            let (usual_rate, usual_mtu) = (clearly_usual(links, mbps), clearly_usual(links, mtu));
            let example = usual_rate
                .and_then(|it| links.iter().find(|link| mbps(link) == Some(it.0))?.rate().ok());
            for link in links.iter().filter(|link| self.covers(link.ids()[0])) {
                let by_policy =
                    self.policy.expected(&link.ends.map(|end| end.0), |it| it.rate.as_ref());
                let (expected, peers) = match (by_policy, mbps(link), usual_rate) {
                    (Some(expected), Some(own), _) => {
                        ((!expected.is_met_by(own)).then(|| expected.to_string()), None)
                    }
                    (None, Some(own), Some((common, peers)))
                        if own < common && !slow.contains(&link.ids()[0]) =>
                    {
                        (example.map(|it| it.to_string()), Some(peers))
                    }
                    _ => (None, None),
                };
                if let (Some(expected), Ok(rate)) = (expected, link.rate()) {
                    add(Code::RateDiffers, Facts::SlowerLink { rate, expected, peers }, link);
                }
                if let (Some(bytes), Some((usual, peers))) = (mtu(link), usual_mtu)
                    && bytes < usual
                    && !mismatched.contains(&link.ids()[0])
                {
                    add(Code::MtuDiffers, Facts::SmallerMtu { bytes, usual, peers }, link);
                }
            }
        }
        let all = self.snapshot.links().count();
        for (code, facts, links) in odd {
            for (alike, links) in self.by_cause(links, all) {
                let places = links.iter().map(|link| self.labels.ends(link[0])).collect();
                let finding = self.raise(code, places, facts.clone());
                finding.alike = alike;
                if matches!(facts, Facts::SlowerLink { peers: None, .. }) {
                    finding.severity = Severity::Error;
                }
            }
        }
    }
}

/// The value of at least three in four of the links that have one, and of at least three.
fn clearly_usual(
    links: &[Link<'_>],
    value: impl Fn(&Link<'_>) -> Option<u32>,
) -> Option<(u32, usize)> {
    let values = Vec::from_iter(links.iter().filter_map(value));
    usual(values.iter().copied()).filter(|it| it.1 >= 3 && 4 * it.1 >= 3 * values.len())
}
