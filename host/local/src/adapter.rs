//! All that sysfs tells of an adapter. Any file may be missing, and then its value is `None`.

use std::fs;
use std::path::Path;

use madcap_core::policy::{Rate, Skip};
use madcap_core::wire::{
    Counter, CounterFields, Guid, Lid, PhysicalState, PortCounters, PortNumber, PortState,
};
use madcap_model::{Reason, number};

use super::pci::{Address, Tree};
use super::sysfs::{list, port_guid, read, state_code, try_read};
use super::{HostGap, HostReading};
use crate::reading::{failed, unreadable};

/// Each counter's file in `counters`, and its wider one in `counters_ext` of old kernels.
const COUNTER_FILES: [(Counter, &str, Option<&str>); 21] = [
    (Counter::SymbolErrors, "symbol_error", None),
    (Counter::LinkRecoveries, "link_error_recovery", None),
    (Counter::LinkDowned, "link_downed", None),
    (Counter::RcvErrors, "port_rcv_errors", None),
    (Counter::RcvRemoteErrors, "port_rcv_remote_physical_errors", None),
    (Counter::RcvRelayErrors, "port_rcv_switch_relay_errors", None),
    (Counter::XmitDiscards, "port_xmit_discards", None),
    (Counter::XmitConstraintErrors, "port_xmit_constraint_errors", None),
    (Counter::RcvConstraintErrors, "port_rcv_constraint_errors", None),
    (Counter::IntegrityErrors, "local_link_integrity_errors", None),
    (Counter::BufferOverruns, "excessive_buffer_overrun_errors", None),
    (Counter::Vl15Dropped, "VL15_dropped", None),
    (Counter::XmitWait, "port_xmit_wait", None),
    (Counter::XmitData, "port_xmit_data", Some("port_xmit_data_64")),
    (Counter::RcvData, "port_rcv_data", Some("port_rcv_data_64")),
    (Counter::XmitPackets, "port_xmit_packets", Some("port_xmit_packets_64")),
    (Counter::RcvPackets, "port_rcv_packets", Some("port_rcv_packets_64")),
    (Counter::UnicastXmitPackets, "unicast_xmit_packets", Some("port_unicast_xmit_packets")),
    (Counter::UnicastRcvPackets, "unicast_rcv_packets", Some("port_unicast_rcv_packets")),
    (Counter::MulticastXmitPackets, "multicast_xmit_packets", Some("port_multicast_xmit_packets")),
    (Counter::MulticastRcvPackets, "multicast_rcv_packets", Some("port_multicast_rcv_packets")),
];

pub const OMNI_PATH: &str = "Omni-Path";

pub struct Adapter {
    pub name: String,
    pub model: Option<String>,
    pub cache: Option<String>,
    pub firmware: Option<String>,
    pub description: Option<String>,
    pub node_guid: Option<Guid>,
    pub system_guid: Option<Guid>,
    pub node_type: Option<u8>,
    pub revision: Option<String>,
    pub ports: HostReading<Vec<Port>>,
    pub pci: HostReading<Address>,
    /// Whether it is carved out of the PCI function at `pci`, whose port it shows as its own.
    pub is_subfunction: bool,
}

pub struct Port {
    pub number: PortNumber,
    pub link_layer: Option<String>,
    pub state: HostReading<PortState>,
    pub physical_state: Option<PhysicalState>,
    pub rate: HostReading<PortRate>,
    pub guid: Option<Guid>,
    pub lid: Option<Lid>,
    /// For the front ends, which print them even when they mean nothing.
    pub registers: Registers,
    pub counters: HostReading<Vec<(Counter, HostReading<u64>)>>,
}

#[derive(Default)]
pub struct Registers {
    pub rate: Option<String>,
    pub link_layer: Option<String>,
    pub lid: Option<u32>,
    pub lmc: Option<u8>,
    pub manager: Option<u32>,
    pub capability_mask: Option<u32>,
    pub guid: Option<Guid>,
}

/// What to read of an adapter. Each counter costs its firmware a request.
#[derive(Clone, Copy)]
pub struct Scope {
    pub only_port: Option<PortNumber>,
    pub counters: bool,
}

#[derive(Clone)]
pub struct PortRate {
    pub text: String,
    /// After coding.
    pub mbps: u32,
}

impl Adapter {
    /// Reads the adapter in `folder` and nothing of any other, and adds its way to the root to `tree`.
    pub fn read(folder: &Path, scope: Scope, tree: &mut Tree) -> Self {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let text = |file: &str| read(&folder.join(file)).filter(|text| !text.is_empty());
        let guid = |file| number::parse_bare_guid(&text(file)?).filter(|guid| guid.0 != 0);
        // Its driver says InfiniBand, and calls its rate EDR.
        let is_omni_path = super::sysfs::is_omni_path(folder);
        let ports = fs::read_dir(folder.join("ports")).map_err(|error| match folder.exists() {
            true => unreadable(error),
            false => failed("its sysfs entry is a broken symbolic link; copy the folder that it points to as well"),
        });
        let ports = ports.map(|_| {
            let numbers = list(&folder.join("ports"))
                .into_iter()
                .filter_map(|name| name.parse().ok())
                .map(PortNumber);
            let wanted =
                numbers.filter(|&number| scope.only_port.is_none_or(|only| only == number));
            wanted
                .map(|number| {
                    Port::read(&folder.join(format!("ports/{number}")), number, is_omni_path, scope)
                })
                .collect()
        });
        Self {
            model: text("hca_type"),
            node_type: text("node_type").and_then(|text| state_code(&text)),
            revision: text("hw_rev"),
            cache: text("board_id"),
            firmware: text("fw_ver"),
            description: text("node_desc"),
            node_guid: guid("node_guid"),
            system_guid: guid("sys_image_guid"),
            ports,
            pci: tree
                .add_folder(&folder.join("device"))
                .ok_or(HostGap::Skipped(Reason::NoPciDevice)),
            is_subfunction: text("device/sfnum").is_some(),
            name,
        }
    }

    /// The data rates of the ports that are up, in Mb/s.
    pub fn port_rates(&self) -> impl Iterator<Item = u32> {
        self.ports.iter().flatten().filter_map(|port| Some(port.rate.as_ref().ok()?.mbps))
    }
}

impl Port {
    fn read(folder: &Path, number: PortNumber, is_omni_path: bool, scope: Scope) -> Self {
        let file = |name: &str| try_read(&folder.join(name)).map_err(unreadable);
        let number_in = |name| number::parse(&file(name).ok()?);
        let link_layer =
            if is_omni_path { Some(OMNI_PATH.into()) } else { file("link_layer").ok() };
        let state = file("state")
            .and_then(|text| state_code(&text).map(PortState).ok_or_else(|| nonsense(&text)));
        let is_ethernet = link_layer.as_deref() == Some("Ethernet");
        // A port that is down still shows some rate.
        let rate = if state == Ok(PortState::DOWN) {
            Err(HostGap::Skipped(Reason::Policy(Skip::LinkDown)))
        } else {
            file("rate")
        };
        Self {
            number,
            physical_state: file("phys_state")
                .ok()
                .and_then(|text| state_code(&text))
                .map(PhysicalState),
            rate: rate.and_then(|text| {
                PortRate::parse(&text, !is_ethernet && !is_omni_path).ok_or_else(|| nonsense(&text))
            }),
            guid: port_guid(folder).filter(|_| !is_ethernet),
            lid: number_in("lid")
                .and_then(|lid: u32| lid.try_into().ok())
                .map(Lid)
                .filter(|lid| lid.is_unicast()),
            counters: if scope.counters { counters(folder) } else { Ok(Vec::new()) },
            registers: Registers {
                rate: file("rate").ok(),
                link_layer: file("link_layer").ok(),
                lid: number_in("lid"),
                lmc: number_in("lid_mask_count").map(|lmc: u32| lmc as u8),
                manager: number_in("sm_lid"),
                capability_mask: number_in("cap_mask"),
                guid: read(&folder.join("gids/0")).map(|_| port_guid(folder).unwrap_or_default()),
            },
            link_layer,
            state,
        }
    }

    pub fn counter(&self, counter: Counter) -> HostReading<u64> {
        let counters = self.counters.as_ref().map_err(Clone::clone)?;
        counters
            .iter()
            .find(|it| it.0 == counter)
            .map_or(Err(HostGap::Skipped(Reason::NoFile)), |it| it.1.clone())
    }

    /// sysfs does not tell a counter's width, so a value at the narrow limit is taken to be stuck.
    pub fn is_saturated(&self, counter: Counter) -> bool {
        self.counter(counter)
            .is_ok_and(|value| Some(value) == PortCounters::limit(counter) || value == u64::MAX)
    }

    /// A data counter in bytes.
    pub fn bytes(&self, counter: Counter) -> HostReading<u128> {
        let unit = if self.link_layer.as_deref() == Some(OMNI_PATH) { 8 } else { 4 };
        Ok(u128::from(self.counter(counter)?) * unit)
    }
}

impl PortRate {
    /// Reads `56 Gb/sec (4X FDR)`. The first number is before coding, and SDR has no name.
    pub fn parse(text: &str, is_infiniband: bool) -> Option<Self> {
        let gbps: f64 = text.split(' ').next()?.parse().ok()?;
        let lanes =
            text.split_once('(').and_then(|it| it.1.strip_suffix(')')).filter(|_| is_infiniband);
        let rate = lanes.and_then(|lanes| {
            lanes.parse().or_else(|_| format!("{lanes} SDR").parse::<Rate>()).ok()
        });
        Some(match rate.and_then(|rate| Some((rate, rate.data_mbps()?))) {
            Some((rate, mbps)) => Self { text: rate.to_string(), mbps },
            None => Self { text: format!("{gbps} Gb/s"), mbps: (gbps * 1000.0) as u32 },
        })
    }
}

fn nonsense(text: &str) -> HostGap {
    failed(format!("its file holds {text:?}"))
}

/// If no counter can be read, the reason is given once for all.
fn counters(port: &Path) -> HostReading<Vec<(Counter, HostReading<u64>)>> {
    let value = |file: String| match try_read(&port.join(file)).map_err(unreadable)? {
        text if text.starts_with("N/A") => Err(HostGap::Skipped(Reason::NoLocalAgent)),
        text => text.parse().map_err(|_| nonsense(&text)),
    };
    let all = COUNTER_FILES.iter().map(|&(counter, narrow, wide)| {
        let wide = wide.and_then(|file| value(format!("counters_ext/{file}")).ok());
        (counter, wide.map_or_else(|| value(format!("counters/{narrow}")), Ok))
    });
    let present: Vec<_> = all.filter(|it| it.1 != Err(HostGap::Skipped(Reason::NoFile))).collect();
    match present.iter().map(|it| it.1.clone().err()).collect::<Option<Vec<_>>>() {
        Some(reasons) => Err(reasons.into_iter().max().unwrap_or(HostGap::Skipped(Reason::NoFile))),
        None => Ok(present),
    }
}
