//! The PCIe paths of this host's adapters.

use madcap_model::text::safe;
use madcap_model::{PcieConcern, PcieVerdict, Spot, ThisHost};

use super::{Area, Code, Judge};

impl Judge<'_> {
    pub(super) fn host(&mut self, host: Option<&ThisHost>) {
        let verdicts = match host {
            Some(Ok(verdicts)) => verdicts,
            Some(Err(why)) => return self.cannot_judge(Area::Host, why),
            None => return self.cannot_judge(Area::Host, "only a live run can see it"),
        };
        for PcieVerdict { adapter, guid, concern } in verdicts {
            let (code, evidence) = match concern {
                PcieConcern::Degraded { address, running, expected, may_be_idle } => {
                    let idle = if *may_be_idle { "; it may have slowed to save power" } else { "" };
                    (
                        Code::PcieDegraded,
                        format!(
                            "the link of {address} runs at {running}, and both ends can do {expected}{idle}"
                        ),
                    )
                }
                PcieConcern::TooSlow { slots, path_mbps, port_mbps } => {
                    let path = match slots {
                        1 => "the path carries".into(),
                        _ => format!("the paths of its {slots} slots carry"),
                    };
                    (
                        Code::PcieTooSlow,
                        format!(
                            "{path} {} Gb/s, and the port {}",
                            path_mbps / 1000,
                            port_mbps / 1000
                        ),
                    )
                }
                PcieConcern::Unjudged(why) => {
                    self.cannot_judge_some(Area::Host, 1, "adapter", why);
                    continue;
                }
            };
            let label = format!("this host's {}", safe(adapter.as_bytes()));
            let adapter =
                Spot { guid: *guid, description: Some(adapter.clone()), label, port: None };
            self.raise(code, vec![vec![adapter]], evidence);
        }
    }
}
