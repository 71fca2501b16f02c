//! The PCIe paths of this host's adapters.

use std::collections::BTreeSet;

use madcap_core::policy::pcie::Verdict;

use super::{Area, Code, Judge};
use crate::local::adapter::Adapter;
use crate::local::card::{Bandwidth, Cards, bottleneck};
use crate::local::pci::Tree;
use crate::snapshot::Spot;
use crate::text::safe;

/// Its adapters and their way to the root, or why sysfs did not show them.
pub type ThisHost = Result<(Vec<Adapter>, Tree), String>;

impl Judge<'_> {
    pub(super) fn host(&mut self, host: Option<&ThisHost>) {
        let (adapters, tree) = match host {
            Some(Ok(host)) => host,
            Some(Err(why)) => return self.cannot_judge(Area::Host, why),
            None => return self.cannot_judge(Area::Host, "only a live run can see it"),
        };
        // The functions of one card, and the cards behind one PCIe switch, share links.
        let (mut degraded, mut slow) = (BTreeSet::new(), BTreeSet::new());
        let cards = Cards { adapters, tree };
        for adapter in adapters.iter().filter(|it| !cards.is_smi_device(it)) {
            let uplink = match cards.uplink(adapter) {
                Ok(uplink) => uplink,
                Err(unread) => {
                    self.cannot_judge_some(Area::Host, 1, "adapter", unread);
                    continue;
                }
            };
            let label = format!("this host's {}", safe(adapter.name.as_bytes()));
            let site = || {
                vec![vec![Spot {
                    guid: adapter.node_guid.unwrap_or_default(),
                    description: Some(adapter.name.clone()),
                    label: label.clone(),
                    port: None,
                }]]
            };
            let (mut is_degraded, mut is_known) = (false, uplink.reaches_root);
            for hop in &uplink.path {
                is_known &= hop.verdict != Verdict::Unknown;
                let Verdict::Degraded { expected, may_be_idle } = hop.verdict else { continue };
                is_degraded = true;
                if degraded.insert(hop.other.map_or(hop.device.address, |other| other.0.address)) {
                    let idle = if may_be_idle { "; it may have slowed to save power" } else { "" };
                    let evidence = format!(
                        "the link of {} runs at {}, and both ends can do {expected}{idle}",
                        hop.device.address, hop.end.running
                    );
                    self.raise(Code::PcieDegraded, site(), evidence);
                }
            }
            let bandwidth = cards.bandwidth(adapter, &uplink);
            let halves = bandwidth.iter().flat_map(|it| &it.halves);
            let halves = Vec::from_iter(halves.filter_map(|half| cards.uplink(half).ok()));
            let mut hops = halves.iter().flat_map(|half| &half.path);
            is_degraded |= hops.any(|hop| matches!(hop.verdict, Verdict::Degraded { .. }));
            let narrowest = halves.iter().chain([&uplink]).map(bottleneck).min();
            match bandwidth {
                Some(Bandwidth { may_be_half: true, .. }) => self.cannot_judge_some(
                    Area::Host,
                    1,
                    "adapter",
                    "it may be half of a card in two slots; `madcap adapter` without -C shows both",
                ),
                Some(Bandwidth { fastest, capacity: Some((limit, _)), .. })
                    if limit < fastest && !is_degraded && slow.insert(narrowest) =>
                {
                    let path = match halves.len() {
                        0 => "the path carries".into(),
                        others => format!("the paths of its {} slots carry", others + 1),
                    };
                    let evidence =
                        format!("{path} {} Gb/s, and the port {}", limit / 1000, fastest / 1000);
                    self.raise(Code::PcieTooSlow, site(), evidence);
                }
                _ if !is_known => self.cannot_judge_some(
                    Area::Host,
                    1,
                    "adapter",
                    "not all of its path to the root is visible",
                ),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests;
