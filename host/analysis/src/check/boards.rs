//! What each device tells of itself: its fans, temperature, PCIe link and firmware.

use std::collections::BTreeMap;

use madcap_core::policy::link;
use madcap_core::policy::pcie::Verdict;
use madcap_core::wire::Guid;
use madcap_model::{Kind, Node, Port, Selection};

use super::facts::PcieLink;
use super::{Area, Code, Ends, Facts, Judge, Severity};

const PCIE_TITLE: &str = "An adapter's PCIe link runs below what it can do";
const PCIE_NEXT_STEP: &str = "Run `madcap adapter` on the host, which sees the slot too. If the slot can do more, reseat the card and its riser.";
const TOO_SLOW_NEXT_STEP: &str = "Run `madcap adapter` on the host. Unless the card sits in a second slot too, move it to a faster one.";

impl Judge<'_> {
    pub(super) fn boards(&mut self) {
        if !self.snapshot.has_inventory() {
            return self.not_asked(Area::Boards, "they were not read", self.needs_cables());
        }
        // Hosts that were built alike have the same slots, which is one cause. But a policy may accept only some.
        let (policy, mut slow): (_, Vec<(_, Vec<Ends>)>) = (self.policy, Vec::new());
        for node in self.labels.in_order(self.selection) {
            if node.is_switch() {
                self.fans(node);
            } else if let Some((code, facts)) =
                (node.kind == Kind::Adapter).then(|| self.pcie(node)).flatten()
            {
                let place = vec![self.labels.name_node(node.guid)];
                let cause = (code, facts, policy.accepts(code, &place));
                match slow.iter_mut().find(|it| it.0 == cause) {
                    Some((_, places)) => places.push(place),
                    None => slow.push((cause, vec![place])),
                }
            }
            let limit = node.inventory.get().ok().and_then(|it| it.temperature_limit);
            if let (Ok(&celsius), Some(limit)) = (node.temperature.get(), limit)
                && celsius > limit
            {
                let places = vec![vec![self.labels.name_node(node.guid)]];
                self.raise(Code::DeviceTooHot, places, Facts::TooHot { celsius, limit });
            }
        }
        for ((code, facts, _), places) in slow {
            let finding = self.raise(code, places, facts);
            match code {
                Code::PcieDegraded => {
                    (finding.title, finding.next_step) = (PCIE_TITLE, PCIE_NEXT_STEP)
                }
                // A Socket Direct card has a second slot, which is not read.
                _ => (finding.severity, finding.next_step) = (Severity::Notice, TOO_SLOW_NEXT_STEP),
            }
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

    fn pcie(&mut self, node: &Node) -> Option<(Code, Facts)> {
        let pcie = node
            .pcie()
            .inspect_err(|&gap| self.cannot_judge_unread(Area::Boards, "adapter", gap))
            .ok()?;
        match pcie.verdict {
            Verdict::Degraded { expected, may_be_idle } => {
                let [running, best] = [pcie.end.running, expected].map(PcieLink::from);
                return Some((
                    Code::PcieDegraded,
                    Facts::PcieReported { running, best, may_be_idle },
                ));
            }
            Verdict::Unknown => {
                let why = "it tells too little of its PCIe link; run `madcap adapter` on its host";
                self.cannot_judge_some(Area::Boards, 1, "adapter", why);
            }
            _ => {}
        }
        let rate = |port: &Port| {
            link::active_rate(node.capabilities(port.number).ok()?, &port.infiniband().ok()?, None)
                .into_result()
                .ok()?
                .data_mbps()
        };
        let (path_mbps, port_mbps) =
            (pcie.end.running.usable_mbps()?, node.ports.iter().filter_map(rate).max()?);
        (path_mbps < port_mbps)
            .then_some((Code::PcieTooSlow, Facts::PcieTooSlow { slots: 1, path_mbps, port_mbps }))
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
