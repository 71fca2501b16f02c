//! What each device tells of itself: its fans, temperature, PCIe link and firmware.

use std::collections::BTreeMap;

use madcap_core::policy::pcie::Verdict;
use madcap_core::wire::Guid;
use madcap_model::{Kind, Node, Selection};

use super::facts::PcieLink;
use super::{Area, Code, Facts, Judge, NEEDS_CABLES};

const PCIE_TITLE: &str = "An adapter's PCIe link runs below what it can do";
const PCIE_NEXT_STEP: &str = "Run `madcap adapter` on the host, which sees the slot too. If the slot can do more, reseat the card and its riser.";

impl Judge<'_> {
    pub(super) fn boards(&mut self) {
        if !self.snapshot.has_inventory() {
            return self.not_asked(Area::Boards, "they were not read", NEEDS_CABLES);
        }
        // Hosts that were built alike have the same slots, which is one cause.
        let mut slow: Vec<(Facts, Vec<Guid>)> = Vec::new();
        for node in self.labels.in_order(self.selection) {
            match node.kind {
                Kind::Switch => self.fans(node),
                Kind::Adapter => match self.pcie(node) {
                    Some(facts) if let Some(alike) = slow.iter_mut().find(|it| it.0 == facts) => {
                        alike.1.push(node.guid)
                    }
                    facts => slow.extend(facts.map(|facts| (facts, vec![node.guid]))),
                },
                Kind::Router | Kind::Aggregation => {}
            }
            let limit = node.inventory.get().ok().and_then(|it| it.temperature_limit);
            if let (Ok(&celsius), Some(limit)) = (node.temperature.get(), limit)
                && celsius > limit
            {
                let places = vec![vec![self.labels.name_node(node.guid)]];
                self.raise(Code::DeviceTooHot, places, Facts::TooHot { celsius, limit });
            }
        }
        for (facts, nodes) in slow {
            let places = nodes.iter().map(|&guid| vec![self.labels.name_node(guid)]).collect();
            let finding = self.raise(Code::PcieDegraded, places, facts);
            (finding.title, finding.next_step) = (PCIE_TITLE, PCIE_NEXT_STEP);
        }
    }

    fn fans(&mut self, node: &Node) {
        match node.fans() {
            Ok(fans) if fans.iter().any(|it| it.failed) => {
                let failed = Vec::from_iter(fans.iter().copied().filter(|it| it.failed));
                let (places, weight) =
                    (vec![vec![self.labels.name_node(node.guid)]], failed.len() as u64);
                self.raise(
                    Code::FanFailed,
                    places,
                    Facts::FansFailed { failed, fans: fans.len() },
                )
                .weight = weight;
            }
            Ok(_) => {}
            Err(gap) => self.cannot_judge_unread(Area::Boards, "switch", gap),
        }
    }

    fn pcie(&mut self, node: &Node) -> Option<Facts> {
        let pcie = node
            .pcie()
            .inspect_err(|&gap| self.cannot_judge_unread(Area::Boards, "adapter", gap))
            .ok()?;
        match pcie.verdict {
            Verdict::Degraded { expected, may_be_idle } => {
                let [running, best] = [pcie.end.running, expected].map(PcieLink::from);
                return Some(Facts::PcieReported { running, best, may_be_idle });
            }
            Verdict::Unknown => {
                let why = "it tells too little of its PCIe link; run `madcap adapter` on its host";
                self.cannot_judge_some(Area::Boards, 1, "adapter", why);
            }
            _ => {}
        }
        None
    }

    /// A PSID names a board's configuration, and each has releases of its own.
    pub(super) fn odd_firmware(&mut self) {
        let mut by_model: BTreeMap<_, Vec<(&String, Guid)>> = BTreeMap::new();
        for node in self.labels.in_order(Selection::FABRIC) {
            if let (Some(model), Ok(version)) = (node.device_id, node.firmware.get()) {
                by_model
                    .entry((model, node.psid.get().ok()))
                    .or_default()
                    .push((version, node.guid));
            }
        }
        for mut nodes in by_model.into_values() {
            nodes.sort_by(|a, b| natord::compare(a.0, b.0));
            let versions = || nodes.chunk_by(|a, b| a.0 == b.0);
            // Of two that are as common, this takes the later.
            let Some(usual) = versions().max_by_key(|alike| alike.len()) else { continue };
            for odd in versions().filter(|it| it[0].0 != usual[0].0) {
                let facts = Facts::FirmwareDiffers {
                    firmware: odd[0].0.clone(),
                    usual: usual[0].0.clone(),
                    peers: usual.len(),
                    nodes: odd.len(),
                };
                let places = odd.iter().map(|it| vec![self.labels.name_node(it.1)]).collect();
                self.raise(Code::FirmwareDiffers, places, facts);
            }
        }
    }
}
