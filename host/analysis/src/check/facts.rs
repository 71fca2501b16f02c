//! The numbers behind each finding. They are keys of the JSON, so they must not change.
//!
//! `evidence.rs` makes each finding's sentence from them.

use madcap_core::policy::{Rate, pcie};
use madcap_core::wire::omni_path::LinkQuality;
use madcap_core::wire::{Counter, Guid};
use madcap_model::{AnyLid, BerStage, Fan, Limit, LostLanes, Measured, NamedPlace};
use serde::Serialize;

use crate::traffic::RootKind;

/// Where a finding has several places, these are the facts of the first, or of all together.
#[derive(Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Facts {
    SlowLink {
        rate: Rate,
        best_rate: Rate,
        likely_limit: Option<Limit>,
        /// The speed that its cable is made for, if that is what holds it back.
        #[serde(skip_serializing_if = "Option::is_none")]
        cable_rating: Option<String>,
    },
    LostLanes(LostLanes),
    PoorQuality {
        quality: LinkQuality,
        score: u8,
    },
    NotActive {
        state: String,
    },
    /// One value for each end, or `None` for a reserved code.
    MtuMismatch {
        bytes: [Option<u32>; 2],
    },
    VlMismatch {
        data_vls: [Option<u32>; 2],
    },

    /// Discovery met a second node with the GUID of `owner`.
    GuidClaimed {
        guid: Guid,
        owner: NamedPlace,
    },
    PortGuidShared {
        guid: Guid,
        ports: usize,
    },
    LidsMissing {
        ports: usize,
    },
    /// Each range is a first and a last LID.
    LidsShared {
        ports: usize,
        ranges: Vec<[AnyLid; 2]>,
    },
    SeveralMasters {
        masters: usize,
    },
    /// `state` is that of a manager that runs, and is not master.
    NoMaster {
        state: Option<String>,
        was_configured: bool,
    },

    Errors {
        counters: Vec<CounterFacts>,
    },
    /// `usual` is the middle count of the other links of its switches.
    Flapping {
        downs: u64,
        usual: u64,
    },
    Restarted {
        host: String,
        links: usize,
    },
    Congested {
        why: RootKind,
        #[serde(rename = "use")]
        share: Option<f64>,
        wait_ticks_per_second: Option<f64>,
        ports_behind: usize,
    },
    TrafficSaturated {
        counters: Vec<Counter>,
        ports: usize,
    },

    /// `owner` is the node that has the LID, if there is just one LID.
    BadRoutes {
        fault: RouteFault,
        lid_count: usize,
        owner: Option<NamedPlace>,
        cut_off: CutOff,
    },
    UnevenUplinks {
        most_lids: u32,
        mean_lids: f64,
        switches: usize,
    },
    /// `links` are those of the shortest loop.
    CreditLoop {
        links: usize,
        loops: usize,
        /// Whether it holds on the VLs that the routes really take.
        real_lanes: bool,
        /// Why those are not known, if they were asked for.
        #[serde(skip_serializing_if = "Option::is_none")]
        lanes_unknown: Option<String>,
    },
    Isolated {
        ports: usize,
        names: String,
    },
    NoStandby,
    BadTree {
        fault: TreeFault,
        groups: usize,
    },
    IllegalTop {
        top: u16,
    },
    AboveTop {
        groups: usize,
        switches: usize,
    },

    CongestionDiffers {
        settings: Vec<SettingFacts>,
        peers: usize,
    },
    CapabilityMissing {
        capability: &'static str,
        nodes: usize,
        decided_by: String,
    },
    PcieDegraded {
        address: String,
        running: PcieLink,
        best: PcieLink,
        may_be_idle: bool,
    },
    PcieTooSlow {
        slots: usize,
        path_mbps: u32,
        port_mbps: u32,
    },

    /// `best` has the adapter's own width, since it cannot tell that of its slot.
    PcieReported {
        running: PcieLink,
        best: PcieLink,
        may_be_idle: bool,
    },
    FansFailed {
        failed: Vec<Fan>,
        fans: usize,
    },
    TooHot {
        celsius: i16,
        limit: i16,
    },
    BitErrors {
        stage: BerStage,
        rate: f64,
        limit: f64,
        seconds: f64,
    },
    OutsideLimits {
        readings: Vec<Measured>,
    },
    /// `usual` is the middle one of the other lanes.
    WeakLane {
        reading: Measured,
        usual: f64,
    },

    CableMissing,
    CableExtra,
    /// Each pair is a port, and the one that the plan joins it to.
    CablesSwapped {
        planned: Vec<[NamedPlace; 2]>,
    },
    NodesMissing {
        nodes: Vec<NamedPlace>,
        cables: usize,
    },
    NodesExtra {
        nodes: Vec<NamedPlace>,
        cables: usize,
    },
    BelowPlan {
        rate: Rate,
        planned: String,
    },
    /// `names` is a host list.
    TargetMissing {
        names: String,
    },

    SwitchesGone {
        switches: Vec<NamedPlace>,
        adapters: usize,
        links: usize,
    },
    LinksGone {
        links: usize,
    },

    /// `peers` is how many hosts have `expected`, or `None` if a policy says so. The same goes below.
    /// `leaves` are those that the `missing` devices belong on.
    FewerAdapters {
        hosts: Vec<String>,
        adapters: usize,
        expected: usize,
        peers: Option<usize>,
        missing: Vec<String>,
        leaves: Vec<NamedPlace>,
    },
    WrongRail {
        adapters: Vec<Stray>,
    },
    /// `short_of` are the switches above to which it has fewer links than its peers.
    FewerUplinks {
        uplinks: usize,
        expected: usize,
        peers: Option<usize>,
        short_of: Vec<NamedPlace>,
        empty_ports: Vec<NamedPlace>,
        switches: usize,
    },
    /// A spread has the number of links to each switch above, in order.
    LopsidedUplinks {
        spread: Vec<usize>,
        usual: Vec<usize>,
        peers: usize,
        short_of: Vec<NamedPlace>,
    },
    SlowerLink {
        rate: Rate,
        expected: String,
        peers: Option<usize>,
    },
    SmallerMtu {
        bytes: u32,
        usual: u32,
        peers: usize,
    },
    FirmwareDiffers {
        firmware: String,
        usual: String,
        peers: usize,
        nodes: usize,
    },
    FactoryNames {
        adapters: usize,
    },
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Stray {
    pub adapter: NamedPlace,
    pub leaf: NamedPlace,
    pub usual_leaf: NamedPlace,
}

/// How many links are wrong in the same way, and so make one finding.
#[derive(Clone, PartialEq, Serialize)]
pub struct Alike {
    pub links: usize,
    /// How many links the fabric has.
    pub of: usize,
    /// The node that they all end at. `None` if they are most of the fabric.
    pub at: Option<NamedPlace>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct CounterFacts {
    /// 0 or 1: which of the finding's ends has it.
    pub end: usize,
    pub counter: Counter,
    pub value: u64,
    /// The threshold that it is above, if that is what is wrong with it.
    pub limit: Option<u64>,
    /// Since the earlier sample, if that is what is wrong with it. With `saturated`, the least.
    pub growth: Option<u64>,
    pub saturated: bool,
    /// How much of it the SMPs of this very run may have caused.
    pub own_vl15_drops: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RouteFault {
    Unrouted,
    NoEntry,
    NoLink,
    WrongDelivery,
    Loop,
    Detour,
}

/// Ordered pairs that cannot reach each other. One of each is an adapter, and the field names the other.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct CutOff {
    pub adapters: u64,
    pub routers: u64,
    pub switches: u64,
    pub aggregation_nodes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TreeFault {
    Loop,
    Split,
    /// A branch leads to a switch without the group. Either is stale, and the tables do not say which.
    DeadBranch,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct SettingFacts {
    pub name: String,
    pub value: u64,
    pub usual: u64,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct PcieLink {
    /// Such as `16 GT/s`.
    pub speed: String,
    pub lanes: u8,
}

impl From<pcie::Link> for PcieLink {
    fn from(link: pcie::Link) -> Self {
        Self { speed: link.speed.to_string(), lanes: link.width }
    }
}
