//! The keys of a scenario file. `docs/simulator.md` describes each.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use madcap_core::policy::congestion::BlockSize;
use madcap_core::policy::{Rate, Width};
use madcap_core::wire::omni_path::{LinkQuality, Mtu};
use madcap_core::wire::{AttributeId, Class, Counter, PortState, SmState, VirtualLanes};
use madcap_names::PortName;
use serde::Deserialize;
use toml::Spanned;

use super::equipment::{Board, ModuleRule, Signal};
use super::value::{BigNumber, Capability, Named};

/// A GUID, a name or a host list. In the last two, `*` stands for any text.
pub type Pattern = Spanned<String>;

/// Read first and alone, since a later version may have keys that this one would refuse.
#[derive(Deserialize)]
pub struct Version {
    pub version: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Document {
    #[serde(rename = "version")]
    _version: Option<u32>,
    pub topology: Spanned<String>,
    #[serde(default)]
    pub fabric: Technology,
    pub attach: Option<Pattern>,
    pub subnet_manager: Option<Pattern>,
    #[serde(default)]
    pub cold: bool,
    #[serde(default)]
    pub real_devices: bool,
    pub latency: Option<Named<Duration>>,
    #[serde(default)]
    pub seed: u64,
    #[serde(default)]
    pub profiles: BTreeMap<String, Spanned<Profile>>,
    #[serde(default)]
    pub nodes: Vec<Spanned<Profile>>,
    #[serde(default)]
    pub ports: Vec<Spanned<PortRule>>,
    #[serde(default)]
    pub multicast: Vec<Spanned<Group>>,
    #[serde(default)]
    pub partitions: Vec<Spanned<Partition>>,
    #[serde(default)]
    pub routes: Vec<Spanned<Route>>,
    #[serde(default)]
    pub faults: Vec<Spanned<FaultRule>>,
    #[serde(default)]
    pub flows: Vec<Spanned<FlowRule>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum Technology {
    #[default]
    #[serde(rename = "infiniband", alias = "InfiniBand")]
    InfiniBand,
    #[serde(rename = "omni-path", alias = "Omni-Path", alias = "omni_path")]
    OmniPath,
}

/// An entry of `profiles` or of `nodes`. Only the latter has the first two keys.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub node: Option<Pattern>,
    pub profile: Option<Spanned<String>>,
    pub description: Option<String>,
    pub guid: Option<BigNumber>,
    pub vendor_id: Option<u32>,
    pub device_id: Option<u16>,
    #[serde(default)]
    pub advertise: Vec<Named<Capability>>,
    #[serde(default)]
    pub withhold: Vec<Named<Capability>>,
    pub performance_agent: Option<bool>,
    pub smp_queue: Option<NonZeroU32>,
    pub smp_service_time: Option<Named<Duration>>,
    pub sm_state: Option<Named<SmState>>,
    pub enhanced_port0: Option<bool>,
    pub linear_fdb_cap: Option<u16>,
    pub linear_fdb_top: Option<u16>,
    pub multicast_fdb_cap: Option<u16>,
    pub multicast_fdb_top: Option<u16>,
    pub m_key: Option<BigNumber>,
    pub m_key_protection: Option<u8>,
    pub m_key_lease: Option<u16>,
    pub congestion_agent: Option<bool>,
    pub cc_block: Option<Named<BlockSize>>,
    pub cc_key: Option<BigNumber>,
    pub board: Option<Board>,
    pub receive_limit: Option<f64>,
    pub congestion: Option<CongestionSetting>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PortRule {
    pub node: Pattern,
    pub port: Option<Named<PortName>>,
    pub supported: Option<Named<Rate>>,
    pub enabled: Option<Named<Rate>>,
    pub rate: Option<Named<Rate>>,
    pub state: Option<Named<PortState>>,
    pub mtu: Option<Named<Mtu>>,
    pub vls: Option<Named<VirtualLanes>>,
    pub lid: Option<u16>,
    pub lmc: Option<u8>,
    #[serde(default)]
    pub counters: BTreeMap<Named<Counter>, BigNumber>,
    #[serde(default)]
    pub per_second: BTreeMap<Named<Counter>, BigNumber>,
    pub cleared_at: Option<Named<Duration>>,
    #[serde(default)]
    pub outages: Vec<[Named<Duration>; 2]>,
    pub congestion: Option<CongestionSetting>,
    #[serde(default)]
    pub congested_flows: Vec<CongestedFlow>,
    pub downgraded_to: Option<Named<Width>>,
    pub link_quality: Option<Named<LinkQuality>>,
    /// For both ends, while `module` is for this one.
    pub cable: Option<ModuleRule>,
    pub module: Option<ModuleRule>,
    pub signal: Option<Signal>,
}

/// When a switch or one of its ports marks packets as congested.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CongestionSetting {
    pub threshold: u8,
    pub packet_size: u8,
    pub marking_rate: u16,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CongestedFlow {
    pub source: u16,
    pub destination: u16,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FlowRule {
    pub from: Pattern,
    pub to: Option<Pattern>,
    pub load: Option<Spanned<f64>>,
    #[serde(default)]
    pub pattern: FlowPattern,
}

/// Which sender sends to which receiver.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FlowPattern {
    #[default]
    AllToAll,
    Ring,
    Pairs,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub lid: u32,
    pub members: Vec<Pattern>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Partition {
    pub pkey: u32,
    #[serde(default)]
    pub full: Vec<Pattern>,
    #[serde(default)]
    pub limited: Vec<Pattern>,
}

/// An entry of a forwarding table, in place of what the subnet manager wrote.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub node: Pattern,
    pub lid: u32,
    pub ports: Vec<u8>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FaultRule {
    pub node: Pattern,
    pub class: Option<Named<Class>>,
    pub attribute: Option<Named<(Class, AttributeId)>>,
    pub modifier: Option<u32>,
    pub port: Option<Named<PortName>>,
    pub times: Option<u32>,
    #[serde(default)]
    pub silent: bool,
    pub loss: Option<f64>,
    pub delay: Option<Named<Duration>>,
    pub jitter: Option<Named<Duration>>,
    #[serde(default)]
    pub duplicate: bool,
    pub truncate: Option<usize>,
    #[serde(default)]
    pub mismatch: bool,
    pub chance: Option<f64>,
    pub status: Option<u16>,
    pub reply: Option<String>,
    pub redirect_qp: Option<u32>,
    pub redirect_lid: Option<u16>,
}
