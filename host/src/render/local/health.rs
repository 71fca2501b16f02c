//! `adapter --check`: this host's verdict, in one line.

use std::collections::BTreeSet;
use std::io::{self, Write};

use madcap_core::wire::PortState;
use madcap_local::health::Health;
use madcap_model::text::count;
use serde::Serialize;
use serde_json::json;

use super::{LocalView, Notes, Out, plain};

impl LocalView for Health<'_> {
    const IS_ONE_LINE: bool = true;

    fn notes(&self) -> Notes {
        let mut notes = Notes::default();
        for (adapter, port) in &self.ports {
            let place = format!("{} port {}", adapter.name, port.number);
            notes.add("state", &place, &port.state);
            if port.state == Ok(PortState::ACTIVE) {
                notes.add("rate", &place, &port.rate);
            }
        }
        notes
    }

    fn text(&self, out: &mut Out) -> io::Result<()> {
        let active =
            Vec::from_iter(self.ports.iter().filter(|it| it.1.state == Ok(PortState::ACTIVE)));
        let rates = BTreeSet::from_iter(
            active.iter().filter_map(|it| Some(&*it.1.rate.as_ref().ok()?.text)),
        );
        let rates =
            (!rates.is_empty()).then(|| format!(" at {}", Vec::from_iter(rates).join(" and ")));
        let unjudged = (self.unjudged_paths > 0)
            .then(|| format!("; PCIe not judged for {}", count(self.unjudged_paths, "adapter")));
        let line = match (&self.faults[..], self.notes().is_complete()) {
            ([], true) => format!(
                "OK: {} Active{}{}",
                count(active.len(), "port"),
                rates.unwrap_or_default(),
                unjudged.unwrap_or_default()
            ),
            ([], false) => {
                "UNKNOWN: the state or rate of a port cannot be read; `madcap adapter` says why"
                    .into()
            }
            (faults, _) => format!(
                "FAILED: {}",
                Vec::from_iter(faults.iter().map(|it| &*it.evidence)).join("; ")
            ),
        };
        writeln!(out, "{}", plain(&line))
    }

    fn json(&self) -> impl Serialize {
        json!({ "findings": self.faults, "ports_judged": self.ports.len(), "pcie_paths_not_judged": self.unjudged_paths })
    }
}
