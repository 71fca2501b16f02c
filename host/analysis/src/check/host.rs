//! The PCIe paths of this host's adapters.

use madcap_model::text::safe;
use madcap_model::{NamedPlace, PcieConcern, PcieVerdict, ThisHost};

use super::facts::PcieLink;
use super::{Area, Code, Facts, Judge};

impl Judge<'_> {
    pub(super) fn host(&mut self, host: Option<&ThisHost>) {
        let verdicts = match host {
            Some(Ok(verdicts)) => verdicts,
            Some(Err(why)) => return self.cannot_judge(Area::Host, why),
            None => return self.not_asked(Area::Host, "only a live run can see it", "a live run"),
        };
        for PcieVerdict { adapter, guid, concern } in verdicts {
            let (code, facts) = match *concern {
                PcieConcern::Degraded { ref address, running, expected, may_be_idle } => {
                    let [running, best] = [running, expected]
                        .map(|link| PcieLink { speed: link.speed.to_string(), lanes: link.width });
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
