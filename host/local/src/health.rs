//! Whether this host is fit for a job, from what sysfs tells any user.

use std::collections::{BTreeMap, BTreeSet};

use madcap_core::wire::{PhysicalState, PortNumber, PortState};
use madcap_model::text::count;
use madcap_model::{ExpectedRate, PcieConcern};
use serde::Serialize;

use crate::adapter::{Adapter, Port};
use crate::card::Cards;

#[derive(Default)]
pub struct Expected {
    /// How many ports must be Active, and at the rate. With `None`, all must.
    pub ports: Option<usize>,
    pub rate: Option<ExpectedRate>,
}

#[derive(Serialize)]
pub struct Fault {
    /// Stays the same from release to release.
    pub code: &'static str,
    pub adapter: Option<String>,
    pub port: Option<PortNumber>,
    /// It names the adapter too. It is not yet safe to print.
    pub evidence: String,
}

pub struct Health<'a> {
    pub faults: Vec<Fault>,
    /// The ports that were judged. Ethernet ports are not, nor those that only mirror another.
    pub ports: Vec<(&'a Adapter, &'a Port)>,
    /// How many adapters' PCIe paths could not be judged.
    pub unjudged_paths: usize,
}

fn of_port(code: &'static str, (adapter, port): (&Adapter, &Port), what: String) -> Fault {
    let evidence = format!("{} port {} {what}", adapter.name, port.number);
    Fault { code, adapter: Some(adapter.name.clone()), port: Some(port.number), evidence }
}

impl<'a> Cards<'a> {
    pub fn health(self, expected: &Expected) -> Health<'a> {
        let is_virtual = |it: &Adapter| {
            it.is_subfunction || self.uplink(it).is_ok_and(|it| it.physical.is_some())
        };
        // A virtual machine has only virtual functions.
        let has_own = self.adapters.iter().any(|it| !is_virtual(it));
        let adapters = self
            .adapters
            .iter()
            .filter(|it| !(self.is_smi_device(it) || has_own && is_virtual(it)));
        let ports = adapters.flat_map(|it| it.ports.iter().flatten().map(move |port| (it, port)));
        let ports =
            Vec::from_iter(ports.filter(|it| it.1.link_layer.as_deref() != Some("Ethernet")));
        let mut health = Health { faults: port_faults(&ports, expected), ports, unjudged_paths: 0 };
        self.add_pcie(&mut health);
        health.faults.extend(mixed_firmware(&health.ports));
        health
    }

    fn add_pcie(self, health: &mut Health<'_>) {
        for verdict in self
            .verdicts()
            .into_iter()
            .filter(|it| health.ports.iter().any(|own| own.0.name == it.adapter))
        {
            let (code, what) = match verdict.concern {
                PcieConcern::Degraded { address, running, expected, .. } => (
                    "pcie_degraded",
                    format!("has the PCIe link of {address} at {running}, not {expected}"),
                ),
                PcieConcern::TooSlow { path_mbps, port_mbps, .. } => (
                    "pcie_too_slow",
                    format!(
                        "has a PCIe path of {} Gb/s for a port of {} Gb/s",
                        path_mbps / 1000,
                        port_mbps / 1000
                    ),
                ),
                PcieConcern::Unjudged(_) => {
                    health.unjudged_paths += 1;
                    continue;
                }
            };
            let evidence = format!("{} {what}", verdict.adapter);
            health.faults.push(Fault {
                code,
                adapter: Some(verdict.adapter),
                port: None,
                evidence,
            });
        }
    }
}

fn port_faults(ports: &[(&Adapter, &Port)], expected: &Expected) -> Vec<Fault> {
    let mut faults = Vec::new();
    for &(adapter, port) in ports {
        let alike = ports
            .iter()
            .filter(|it| (&it.0.model, &it.0.cache) == (&adapter.model, &adapter.cache));
        let fastest = alike
            .filter(|it| it.1.state == Ok(PortState::ACTIVE))
            .filter_map(|it| it.1.rate.as_ref().ok())
            .max_by_key(|it| it.mbps);
        let fault = match (&port.state, &port.rate, &expected.rate) {
            (Ok(state), ..) if *state != PortState::ACTIVE => {
                let physical = port.physical_state.filter(|&it| it != PhysicalState::LINK_UP);
                Some((
                    "port_not_active",
                    format!(
                        "is {state}{}",
                        physical.map(|it| format!(" ({it})")).unwrap_or_default()
                    ),
                ))
            }
            (_, Ok(rate), Some(least)) => (!least.is_met_by(rate.mbps))
                .then(|| ("rate_differs", format!("runs at {}, not {least}", rate.text))),
            (_, Ok(rate), None) => fastest.filter(|it| it.mbps > rate.mbps).map(|it| {
                ("rate_differs", format!("runs at {}, but a like port at {}", rate.text, it.text))
            }),
            _ => None,
        };
        faults.extend(fault.map(|(code, what)| of_port(code, (adapter, port), what)));
    }
    let (needed, sound) = (expected.ports.unwrap_or(1), ports.len() - faults.len());
    if expected.ports.is_some() && sound >= needed {
        // The others are spare, or serve something else.
        faults.clear();
    } else if ports.len() < needed {
        let evidence = match expected.ports {
            Some(_) => format!("this host has {}, not {needed}", count(ports.len(), "port")),
            None => "this host has no InfiniBand or Omni-Path port; is the driver loaded?".into(),
        };
        faults.insert(0, Fault { code: "ports_missing", adapter: None, port: None, evidence });
    }
    faults
}

fn mixed_firmware(ports: &[(&Adapter, &Port)]) -> Vec<Fault> {
    let mut by_model: BTreeMap<&str, BTreeMap<&str, BTreeSet<&str>>> = BTreeMap::new();
    for (adapter, _) in ports {
        if let (Some(model), Some(version)) = (&adapter.model, &adapter.firmware) {
            by_model.entry(model).or_default().entry(version).or_default().insert(&adapter.name);
        }
    }
    let mut faults = Vec::new();
    for versions in by_model.values() {
        let usual = versions.iter().max_by_key(|it| it.1.len()).map_or("", |it| it.0);
        for (version, adapters) in versions.iter().filter(|it| *it.0 != usual) {
            faults.extend(adapters.iter().map(|&name| Fault {
                code: "firmware_differs",
                adapter: Some(name.into()),
                port: None,
                evidence: format!("{name} has firmware {version}, but a like adapter {usual}"),
            }));
        }
    }
    faults
}
