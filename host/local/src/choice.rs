//! Choosing the port to send from.

use std::cmp::Reverse;
use std::fmt;
use std::path::PathBuf;

use madcap_core::wire::{Guid, PKey, PhysicalState, PortNumber, PortState};

use super::sysfs::Port;
use super::{Host, PortError};

const UMAD_VERSION: u32 = 5;

/// What the user has said about the port.
#[derive(Clone, Copy, Default)]
pub struct PortRequest<'a> {
    pub device: Option<&'a str>,
    pub port: Option<PortNumber>,
    /// A write must not go to whichever fabric happens to come first.
    pub is_for_writing: bool,
}

#[derive(Debug)]
pub struct Choice {
    /// Where SMPs go.
    pub smi: Endpoint,
    /// Where the other classes go. It differs only on a multi-plane adapter.
    pub gsi: Endpoint,
    pub guid: Option<Guid>,
    pub is_active: bool,
    pub is_ibsim: bool,
    pub is_omni_path: bool,
    pub addresses: super::Addresses,
    pub p_keys: PKeyTable,
    /// The ports that would have done as well.
    pub alternatives: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    name: String,
    pub number: PortNumber,
    pub node: PathBuf,
    pub has_smi: bool,
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[derive(Debug)]
pub struct PKeyTable(Vec<(u16, PKey)>);

impl PKeyTable {
    pub fn has(&self, key: PKey) -> bool {
        self.0.iter().any(|entry| entry.1 == key)
    }

    /// The index of `partition`, in either membership, or else that of the management partition.
    pub fn index_for(&self, partition: Option<PKey>) -> u16 {
        let memberships =
            partition.into_iter().flat_map(|key| [PKey(key.0 | 0x8000), PKey(key.0 & 0x7FFF)]);
        let mut wanted = memberships.chain([PKey::DEFAULT_FULL, PKey::DEFAULT_LIMITED]);
        wanted.find_map(|key| self.0.iter().find(|entry| entry.1 == key)).map_or(0, |entry| entry.0)
    }
}

/// One port on the fabric, as the one or two sysfs ports that make it up.
struct Candidate<'a> {
    smi: &'a Port,
    gsi: &'a Port,
}

impl Candidate<'_> {
    fn is_up(&self) -> bool {
        self.gsi.physical_state == Some(PhysicalState::LINK_UP) || self.is_active()
    }

    fn is_active(&self) -> bool {
        self.gsi.state == Some(PortState::ACTIVE)
    }

    fn fits(&self, request: PortRequest<'_>) -> bool {
        [self.smi, self.gsi].iter().any(|port| {
            request.device.is_none_or(|device| device == port.device)
                && request.port.is_none_or(|number| number == port.number)
        })
    }
}

/// Picks the first InfiniBand port that fits: an Active one, or else one whose link is up.
pub fn choose(host: &Host, request: PortRequest<'_>) -> Result<Choice, PortError> {
    let ports = relevant_ports(host, request)?;
    if !ports.iter().any(|port| port.is_infiniband) {
        return Err(if ports.is_empty() {
            PortError::NoDevice
        } else {
            PortError::OnlyEthernet(names(&ports))
        });
    }
    let mut candidates = pair_up(&ports);
    candidates.retain(|candidate| candidate.fits(request));
    candidates.sort_by_key(|it| {
        Reverse((
            it.is_up(),
            it.smi.has_smi,
            it.is_active(),
            it.smi.physical_state == Some(PhysicalState::LINK_UP),
        ))
    });
    let infiniband = || names(ports.iter().filter(|port| port.is_infiniband));
    let (chosen, others) =
        candidates.split_first().ok_or_else(|| PortError::NoSuchPort(infiniband()))?;

    // The planes of one adapter are one port.
    let is_other_port =
        |other: &&Candidate<'_>| other.is_up() && !std::ptr::eq(other.gsi, chosen.gsi);
    let mut alternatives: Vec<String> =
        others.iter().filter(is_other_port).map(|it| it.gsi.to_string()).collect();
    alternatives.dedup();
    if request.is_for_writing && !alternatives.is_empty() {
        return Err(PortError::Ambiguous(format!("{}, {}", chosen.gsi, alternatives.join(", "))));
    }
    if let Some(version) = host.umad_version().filter(|&version| version != UMAD_VERSION) {
        return Err(PortError::UmadVersion(version));
    }
    Ok(Choice { alternatives, ..choice(host, chosen)? })
}

/// The first port of `device`, even if it is an Ethernet one.
pub fn choose_any_link_layer(host: &Host, device: &str) -> Result<Choice, PortError> {
    let port = &host.ports(device).into_iter().next().ok_or(PortError::NoDevice)?;
    choice(host, &Candidate { smi: port, gsi: port })
}

fn choice(host: &Host, chosen: &Candidate<'_>) -> Result<Choice, PortError> {
    let endpoint = |port: &Port| match host.umad_node(port) {
        Some(node) => Ok(Endpoint {
            name: port.to_string(),
            number: port.number,
            node,
            has_smi: port.has_smi,
        }),
        None => Err(PortError::NoUmad(port.to_string())),
    };
    Ok(Choice {
        smi: endpoint(chosen.smi)?,
        gsi: endpoint(chosen.gsi)?,
        guid: chosen.gsi.guid,
        is_active: chosen.is_active(),
        addresses: host.addresses(chosen.gsi),
        is_ibsim: host.is_ibsim(&chosen.gsi.device),
        is_omni_path: host.is_omni_path(&chosen.gsi.device),
        p_keys: PKeyTable(host.p_keys(chosen.gsi)),
        alternatives: Vec::new(),
    })
}

/// Every port, or with `-C` only that adapter's: reading a device that has hung can hang too.
fn relevant_ports(host: &Host, request: PortRequest<'_>) -> Result<Vec<Port>, PortError> {
    let mut devices = host.devices();
    let Some(wanted) = request.device.filter(|_| !devices.is_empty()) else {
        return Ok(devices.iter().flat_map(|device| host.ports(device)).collect());
    };
    let Some(index) = devices.iter().position(|device| device == wanted) else {
        return Err(PortError::NoSuchDevice {
            wanted: wanted.to_owned(),
            present: devices.join(", "),
        });
    };
    devices.remove(index);
    let mut ports = host.ports(wanted);
    let needs_smi = ports.iter().any(|port| port.is_infiniband && !port.has_smi);
    let guid = host.node_guid(wanted);
    let may_be_its_other_half =
        |device: &&String| needs_smi || (guid.is_some() && host.node_guid(device) == guid);
    ports
        .extend(devices.iter().filter(may_be_its_other_half).flat_map(|device| host.ports(device)));
    Ok(ports)
}

/// Joins each SMI device's ports to the port with the same GUID that cannot send SMPs itself.
fn pair_up(ports: &[Port]) -> Vec<Candidate<'_>> {
    let infiniband = || ports.iter().filter(|port| port.is_infiniband);
    let other_half = |port: &Port| {
        infiniband().find(|other| {
            other.has_smi != port.has_smi && other.guid.is_some() && other.guid == port.guid
        })
    };
    let candidate = |port| match other_half(port) {
        Some(gsi) if port.has_smi => Some(Candidate { smi: port, gsi }),
        Some(_) => None,
        None => Some(Candidate { smi: port, gsi: port }),
    };
    infiniband().filter_map(candidate).collect()
}

fn names<'a>(ports: impl IntoIterator<Item = &'a Port>) -> String {
    ports.into_iter().map(Port::to_string).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests;
