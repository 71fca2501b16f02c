//! Judging the PCIe path of each adapter, for `madcap check`.

use std::collections::BTreeSet;

use madcap_core::policy::pcie::Verdict;
use madcap_model::{PcieConcern, PcieVerdict};

use crate::card::{Bandwidth, Cards, bottleneck};

const MAY_BE_HALF: &str =
    "it may be half of a card in two slots; `madcap adapter` without -C shows both";

impl Cards<'_> {
    pub fn verdicts(self) -> Vec<PcieVerdict> {
        // The functions of one card, and the cards behind one PCIe switch, share links.
        let (mut degraded, mut slow) = (BTreeSet::new(), BTreeSet::new());
        let mut verdicts = Vec::new();
        for adapter in self.adapters.iter().filter(|it| !self.is_smi_device(it)) {
            let guid = adapter.node_guid.unwrap_or_default();
            let mut add = |concern| {
                verdicts.push(PcieVerdict { adapter: adapter.name.clone(), guid, concern })
            };
            let uplink = match self.uplink(adapter) {
                Ok(uplink) => uplink,
                Err(unread) => {
                    add(PcieConcern::Unjudged(unread.why()));
                    continue;
                }
            };
            let (mut is_degraded, mut is_known) = (false, uplink.reaches_root);
            for hop in &uplink.path {
                is_known &= hop.verdict != Verdict::Unknown;
                let Verdict::Degraded { expected, may_be_idle } = hop.verdict else { continue };
                is_degraded = true;
                if degraded.insert(hop.other.map_or(hop.device.address, |other| other.0.address)) {
                    let (address, running) = (hop.device.address.to_string(), hop.end.running);
                    add(PcieConcern::Degraded { address, running, expected, may_be_idle });
                }
            }
            let bandwidth = self.bandwidth(adapter, &uplink);
            let halves = bandwidth.iter().flat_map(|it| &it.halves);
            let halves = Vec::from_iter(halves.filter_map(|half| self.uplink(half).ok()));
            let mut hops = halves.iter().flat_map(|half| &half.path);
            is_degraded |= hops.any(|hop| matches!(hop.verdict, Verdict::Degraded { .. }));
            let narrowest = halves.iter().chain([&uplink]).map(bottleneck).min();
            match bandwidth {
                Some(Bandwidth { may_be_half: true, .. }) => {
                    add(PcieConcern::Unjudged(MAY_BE_HALF.into()))
                }
                Some(Bandwidth { fastest: port_mbps, capacity: Some((path_mbps, _)), .. })
                    if path_mbps < port_mbps && !is_degraded && slow.insert(narrowest) =>
                {
                    add(PcieConcern::TooSlow { slots: halves.len() + 1, path_mbps, port_mbps })
                }
                _ if !is_known => {
                    add(PcieConcern::Unjudged("not all of its path to the root is visible".into()))
                }
                _ => {}
            }
        }
        verdicts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapter::{Adapter, PortRate};
    use crate::demo;

    /// The demo's first two devices, each on a path of 252 Gb/s, and here with ports at `rate`.
    fn two_devices(rate: &str) -> Vec<Adapter> {
        let mut adapters = demo::adapters();
        adapters.truncate(2);
        for port in adapters.iter_mut().flat_map(|it| it.ports.iter_mut().flatten()) {
            port.rate = Ok(PortRate::parse(rate, true).unwrap());
        }
        adapters
    }

    fn as_one_card(mut adapters: Vec<Adapter>) -> Vec<Adapter> {
        adapters[1].system_guid = adapters[0].system_guid;
        adapters[1].ports.as_mut().unwrap()[0].lid = adapters[0].ports.as_ref().unwrap()[0].lid;
        adapters
    }

    fn concerns(adapters: &[Adapter], is_partial: bool) -> Vec<PcieConcern> {
        let mut tree = demo::tree();
        tree.is_partial = is_partial;
        Cards { adapters, tree: &tree }.verdicts().into_iter().map(|it| it.concern).collect()
    }

    fn too_slow(slots: usize, port_mbps: u32) -> PcieConcern {
        PcieConcern::TooSlow { slots, path_mbps: PATH_MBPS * slots as u32, port_mbps }
    }

    const NDR: &str = "400 Gb/sec (4X NDR)";
    const PATH_MBPS: u32 = 252_061;

    #[test]
    fn the_halves_of_a_card_are_judged_together_and_once() {
        assert_eq!(concerns(&two_devices(NDR), false), vec![too_slow(1, 400_000); 2]);
        assert_eq!(concerns(&as_one_card(two_devices(NDR)), false), []);
        let xdr = as_one_card(two_devices("800 Gb/sec (4X XDR)"));
        assert_eq!(concerns(&xdr, false), [too_slow(2, 800_000)]);
    }

    #[test]
    fn what_may_be_half_a_card_is_not_judged_alone() {
        let only = |index| concerns(&two_devices(NDR)[index..=index], true);
        assert_eq!(only(0), [PcieConcern::Unjudged(MAY_BE_HALF.into())]);
        // This one could do more in a faster slot.
        assert_eq!(only(1), [too_slow(1, 400_000)]);
    }
}
