//! The PCIe paths of this host's adapters.

use madcap_core::wire::Guid;
use madcap_model::text::safe;
use madcap_model::{NamedPlace, PcieConcern, PcieVerdict, ThisHost};

use super::facts::PcieLink;
use super::{Area, Code, Facts, Judge, Severity};

impl Judge<'_> {
    fn forget_reported_pcie(&mut self, guid: Guid) {
        self.findings.retain_mut(|finding| {
            let is_reported = matches!(finding.facts, Facts::PcieReported { .. })
                || (finding.code, finding.severity) == (Code::PcieTooSlow, Severity::Notice);
            finding.places.retain(|place| !is_reported || place[0].guid != Some(guid));
            !is_reported || !finding.places.is_empty()
        });
    }

    pub(super) fn host(&mut self, host: Option<&ThisHost>) {
        let verdicts = match host {
            Some(Ok(verdicts)) => verdicts,
            Some(Err(why)) => return self.cannot_judge(Area::Host, why),
            None => return self.not_asked(Area::Host, "only a live run can see it", "a live run"),
        };
        for PcieVerdict { adapter, guid, concern } in verdicts {
            let (code, facts) = match *concern {
                PcieConcern::Degraded { ref address, running, expected, may_be_idle } => {
                    // This host knows its slot too, which the adapter's own report lacks.
                    self.forget_reported_pcie(*guid);
                    let [running, best] = [running, expected].map(PcieLink::from);
                    (
                        Code::PcieDegraded,
                        Facts::PcieDegraded {
                            address: address.clone(),
                            running,
                            best,
                            may_be_idle,
                        },
                    )
                }
                PcieConcern::TooSlow { slots, path_mbps, port_mbps } => {
                    self.forget_reported_pcie(*guid);
                    (Code::PcieTooSlow, Facts::PcieTooSlow { slots, path_mbps, port_mbps })
                }
                PcieConcern::Unjudged(ref why) => {
                    self.cannot_judge_some(Area::Host, 1, "adapter", why);
                    continue;
                }
            };
            let label = format!("this host's {}", safe(adapter.as_bytes()));
            let adapter = NamedPlace { guid: Some(*guid), label, ..NamedPlace::called(adapter) };
            self.raise(code, vec![vec![adapter]], facts);
        }
    }
}
