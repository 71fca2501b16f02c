//! `adapter`: each adapter with its ports, and whether its PCI path can carry them.

use std::io::{self, Write};

use madcap_core::policy::pcie::Verdict;
use madcap_core::wire::Counter;
use madcap_local::adapter::{Adapter, Port};
use madcap_local::card::{Bandwidth, Cards};
use madcap_local::pci::{Hop, Tree, Uplink};
use madcap_local::{HostGap, HostReading};
use madcap_model::text::{bytes, few, grouped};
use madcap_model::{Reason, Tagged};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{LocalView, Notes, Sheet, gbps, pci_json, uplink};
use crate::render::out::{Out, Tone};

pub struct Adapters<'a> {
    pub adapters: &'a [Adapter],
    pub tree: &'a Tree,
    /// Whether `-C` or `-P` left out ports that may share a link with these.
    pub is_partial: bool,
}

/// Whether the path can carry the ports that are up.
struct BandwidthVerdict {
    verdict: &'static str,
    needed: u32,
    capacity: Option<u32>,
    text: String,
}

impl<'a> Adapters<'a> {
    fn cards(&self) -> Cards<'a> {
        Cards { adapters: self.adapters, tree: self.tree }
    }

    fn uplink(&self, adapter: &Adapter) -> HostReading<Uplink<'a>> {
        self.cards().uplink(adapter)
    }

    fn fit(&self, adapter: &Adapter, uplink: &Uplink<'a>) -> Option<BandwidthVerdict> {
        let Bandwidth { fastest, needed, sharing, halves, capacity, may_be_half } =
            self.cards().bandwidth(adapter, uplink)?;
        let with: String = sharing.iter().map(|other| format!(", with {}", other.name)).collect();
        let ports = format!("the ports' {}{with}", gbps(needed));
        let at = uplink
            .narrowest()
            .filter(|_| uplink.path.len() > 1 && halves.is_empty())
            .map(|hop| format!(" at {}", hop.device.address))
            .unwrap_or_default();
        let (verdict, mut text) = match capacity {
            Some((limit, _)) if may_be_half => (
                "unknown",
                format!(
                    "the path's {} cannot carry {ports} alone; run without -C to see whether the card has a second slot",
                    gbps(limit)
                ),
            ),
            Some((limit, _)) if limit < fastest => (
                "no",
                format!("the path cannot carry {ports}: it is limited to {}{at}", gbps(limit)),
            ),
            Some((limit, _)) if limit < needed => (
                "one_port",
                format!("the path's {}{at} can carry any one port, but not {ports}", gbps(limit)),
            ),
            Some((limit, true)) => ("yes", format!("the path's {} can carry {ports}", gbps(limit))),
            Some((limit, false)) => (
                "unknown",
                format!(
                    "only part of the path is visible; that part carries {}, enough for {ports}",
                    gbps(limit)
                ),
            ),
            None => ("unknown", format!("it is unknown whether the path can carry {ports}")),
        };
        if !halves.is_empty() {
            let names = few(&Vec::from_iter(halves.iter().map(|it| &it.name)));
            text = format!("together with {names}, which is the same card in another slot, {text}");
        }
        let may_be_idle =
            |hop: &Hop<'_>| matches!(hop.verdict, Verdict::Degraded { may_be_idle: true, .. });
        match verdict {
            "no" | "one_port" if uplink.narrowest().is_some_and(may_be_idle) => {
                text += ", unless that link speeds up under load"
            }
            "yes" if self.is_partial => text += "; ports that -C or -P left out are not counted",
            _ => {}
        }
        Some(BandwidthVerdict { verdict, needed, capacity: capacity.map(|it| it.0), text })
    }

    fn sheet(&self, adapter: &Adapter) -> Sheet {
        let mut sheet = Sheet::default();
        let guids = [("node", adapter.node_guid), ("system", adapter.system_guid)];
        let guids: Vec<_> = guids
            .iter()
            .filter_map(|(which, guid)| Some(format!("{which} {}", (*guid)?)))
            .collect();
        let role = match adapter.is_subfunction {
            true => Some("a subfunction, which shares its parent's port"),
            false => self
                .cards()
                .is_smi_device(adapter)
                .then_some("an SMI device, which sends SMPs on the planes of its parent's port"),
        };
        let lines = [
            ("Role", role.map(Into::into)),
            ("Description", adapter.description.clone()),
            ("Firmware", adapter.firmware.clone()),
            ("GUIDs", Some(guids.join(", "))),
        ];
        for (label, text) in lines
            .into_iter()
            .filter_map(|(label, text)| Some((label, text.filter(|it| !it.is_empty())?)))
        {
            sheet.add(label, Tone::Plain, text);
        }
        match &adapter.ports {
            Ok(ports) => ports.iter().for_each(|port| describe_port(&mut sheet, port)),
            Err(unread) => sheet.add_unread("Ports", unread),
        }
        match self.uplink(adapter) {
            Ok(uplink) => {
                uplink::describe(&mut sheet, self.tree, &uplink);
                if let Some(fit) = self.fit(adapter, &uplink) {
                    let tone = match fit.verdict {
                        "no" => Tone::Warning,
                        "unknown" => Tone::Skipped,
                        _ => Tone::Plain,
                    };
                    sheet.add("Bandwidth", tone, fit.text);
                }
            }
            Err(unread) => sheet.add_unread("Uplink", &unread),
        }
        sheet
    }
}

fn describe_port(sheet: &mut Sheet, port: &Port) {
    let rate = port.rate.as_ref().ok().map(|rate| match rate.text.ends_with("Gb/s") {
        true => rate.text.clone(),
        false => format!("{} ({})", rate.text, gbps(rate.mbps)),
    });
    let parts = [
        port.link_layer.clone(),
        port.state.as_ref().ok().map(ToString::to_string),
        port.physical_state.filter(|_| port.rate.is_err()).map(|state| state.to_string()),
        rate,
        port.lid.map(|lid| format!("LID {lid}")),
        port.guid.map(|guid| format!("GUID {guid}")),
    ];
    sheet.add(
        format!("Port {}", port.number),
        Tone::Plain,
        parts.into_iter().flatten().collect::<Vec<_>>().join(", "),
    );
    let counters = match &port.counters {
        Ok(counters) => counters,
        Err(unread) => return sheet.add_unread("  counters", unread),
    };
    let shown = |counter, text: HostReading<String>| match text {
        _ if port.is_saturated(counter) => "saturated".into(),
        Ok(text) => text,
        Err(HostGap::Skipped(_)) => "-".into(),
        Err(HostGap::Failed(_)) => "?".into(),
    };
    let data = |counter| shown(counter, port.bytes(counter).map(|amount| bytes(amount as f64)));
    let count = |counter| shown(counter, port.counter(counter).map(grouped));
    let traffic = format!(
        "sent {} (packets: {}), received {} (packets: {}); wait: {}",
        data(Counter::XmitData),
        count(Counter::XmitPackets),
        data(Counter::RcvData),
        count(Counter::RcvPackets),
        count(Counter::XmitWait)
    );
    sheet.add("  traffic", Tone::Plain, traffic);
    let errors: Vec<_> = counters.iter().filter(|it| it.0.is_error()).collect();
    let notable: Vec<_> = errors
        .iter()
        .filter(|it| it.1 != Ok(0))
        .map(|it| format!("{} {}", it.0.name(), count(it.0)))
        .collect();
    match (errors.len(), notable.is_empty()) {
        (0, _) => sheet.add_unread("  errors", &HostGap::Skipped(Reason::NoFile)),
        (read, true) => sheet.add("  errors", Tone::Plain, format!("none in {read} counters")),
        (_, false) => sheet.add("  errors", Tone::Warning, notable.join(", ")),
    }
}

fn port_json(port: &Port) -> Value {
    let counters = port.counters.as_ref().map_err(Clone::clone).map(|all| {
        let values: Map<_, _> = all.iter().filter_map(|(counter, value)| Some((counter.name().into(), (*value.as_ref().ok()?).into()))).collect();
        let names = |wanted: &dyn Fn(Counter) -> bool| all.iter().filter(|it| wanted(it.0)).map(|it| it.0.name()).collect::<Vec<_>>();
        json!({ "values": values, "saturated": names(&|it| port.is_saturated(it)), "unread": names(&|it| port.counter(it).is_err()) })
    });
    let bytes = |counter| {
        port.bytes(counter)
            .ok()
            .filter(|_| !port.is_saturated(counter))
            .and_then(|it| u64::try_from(it).ok())
    };
    json!({
        "port": port.number.0,
        "link_layer": port.link_layer,
        "state": Tagged::from(port.state.clone().map(|state| state.to_string())),
        "physical_state": port.physical_state.map(|state| state.to_string()),
        "rate": Tagged::from(port.rate.clone().map(|rate| rate.text)),
        "data_gbps": port.rate.as_ref().ok().map(|rate| f64::from(rate.mbps) / 1000.0),
        "guid": port.guid.map(|guid| guid.to_string()),
        "lid": port.lid.map(|lid| lid.0),
        "counters": Tagged::from(counters),
        "xmit_bytes": bytes(Counter::XmitData),
        "rcv_bytes": bytes(Counter::RcvData),
    })
}

impl LocalView for Adapters<'_> {
    fn notes(&self) -> Notes {
        let mut notes = Notes::default();
        for adapter in self.adapters {
            notes.add("ports", &adapter.name, &adapter.ports);
            for port in adapter.ports.iter().flatten() {
                let place = format!("{} port {}", adapter.name, port.number);
                notes.add("state", &place, &port.state);
                notes.add("rate", &place, &port.rate);
                notes.add("counters", &place, &port.counters);
                port.counters
                    .iter()
                    .flatten()
                    .for_each(|counter| notes.add("some counters", &place, &counter.1));
            }
            let uplink = self.uplink(adapter);
            notes.add("uplink", &adapter.name, &uplink);
            uplink.iter().for_each(|it| uplink::note(&mut notes, self.tree, it));
        }
        notes
    }

    fn text(&self, out: &mut Out) -> io::Result<()> {
        for (index, adapter) in self.adapters.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            let parts = [
                Some(adapter.name.clone()),
                adapter.model.clone(),
                adapter.cache.clone().filter(|cache| Some(cache) != adapter.model.as_ref()),
                adapter.pci.as_ref().ok().map(|it| format!("at {it}")),
            ];
            self.sheet(adapter)
                .write(out, &parts.into_iter().flatten().collect::<Vec<_>>().join("  "))?;
        }
        Ok(())
    }

    fn json(&self) -> impl Serialize {
        let adapter = |it: &Adapter| {
            let uplink = self.uplink(it);
            let fit = uplink.as_ref().ok().and_then(|uplink| self.fit(it, uplink)).map(|fit| {
                json!({
                    "verdict": fit.verdict,
                    "needed_gbps": f64::from(fit.needed) / 1000.0,
                    "capacity_gbps": fit.capacity.map(|mbps| f64::from(mbps) / 1000.0),
                    "text": fit.text,
                })
            });
            json!({
                "name": it.name,
                "model": it.model,
                "board": it.cache,
                "firmware": it.firmware,
                "description": it.description,
                "node_guid": it.node_guid.map(|guid| guid.to_string()),
                "system_guid": it.system_guid.map(|guid| guid.to_string()),
                "ports": it.ports.iter().flatten().map(port_json).collect::<Vec<_>>(),
                "pci": Tagged::from(uplink.map(|uplink| pci_json::function(self.tree, &uplink))),
                "carries_ports": fit,
            })
        };
        json!({ "adapters": self.adapters.iter().map(adapter).collect::<Vec<_>>() })
    }
}
