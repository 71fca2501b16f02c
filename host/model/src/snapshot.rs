//! Nodes and ports. The field names are keys of the snapshot format, so they must not change.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use madcap_core::policy::link::Ability;
use madcap_core::policy::{Capabilities, Decision, Rate, Skip, omni_path, performance};
use madcap_core::wire::{
    AttributeId, ClassPortInfo, DirectedRoute, Guid, NodeInfo, NodeType, PortInfo, PortNumber,
    SwitchInfo, VendorPortInfo,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::reading::OptionalReading;
use super::{
    AgentAttribute, AnyLid, CableEnd, Cause, Chosen, Congestion, Counters, Failure, Gap, Inventory,
    Listed, ManagerAttribute, MulticastTable, PKeys, PassedOver, PerFabric, PortAttribute, Reading,
    ServiceLevels, Source, SwitchAttribute, Technology, Topic, UnicastTable, decided, stored,
    unknown,
};

#[derive(Clone)]
pub struct Snapshot {
    pub source: Source,
    /// The port that the scan was made from.
    pub local: Option<PortId>,
    pub stats: Stats,
    /// What would have been asked besides, had the release that made a capture done so.
    pub not_asked: BTreeSet<(Topic, PortId)>,
    /// What a saved file has that only a later release knows.
    pub passed_over: Vec<PassedOver>,
    /// What a user should know of the files that it was read from. It is not yet safe to print.
    pub notes: Vec<String>,
    pub chosen: Chosen,
    pub service_levels: Reading<ServiceLevels>,
    nodes: Vec<Node>,
    by_guid: FxHashMap<Guid, usize>,
    port_count: usize,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Stats {
    pub mads_sent: u64,
    pub timeouts: u64,
    /// On the transport's clock, which for the simulator is not the wall's.
    pub microseconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PortId {
    /// That of the node.
    pub guid: Guid,
    pub port: PortNumber,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Switch,
    Adapter,
    Router,
    /// The engine for collectives inside a switch. It poses as an adapter, but is no host.
    Aggregation,
}

impl Kind {
    pub const AGGREGATION_DEVICE: u16 = 0xCF09;
    pub fn name(self) -> &'static str {
        match self {
            Self::Switch => "switch",
            Self::Adapter => "adapter",
            Self::Router => "router",
            Self::Aggregation => "aggregation",
        }
    }

    pub fn new(node_type: NodeType, device_id: Option<u16>) -> Option<Self> {
        match node_type {
            NodeType::SWITCH => Some(Self::Switch),
            NodeType::ADAPTER if device_id == Some(Self::AGGREGATION_DEVICE) => {
                Some(Self::Aggregation)
            }
            NodeType::ADAPTER => Some(Self::Adapter),
            NodeType::ROUTER => Some(Self::Router),
            _ => None,
        }
    }
}

/// A later release may tell more kinds apart. Loading then goes by NodeInfo, as a scan would.
fn kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Kind, D::Error> {
    Ok(unknown::variant(deserializer, "node_kind")?.unwrap_or(Kind::Adapter))
}

/// The ids stand apart from `info` because a topology file has them without the attribute.
#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    pub guid: Guid,
    #[serde(deserialize_with = "kind")]
    pub kind: Kind,
    pub port_count: u8,
    pub vendor_id: Option<u32>,
    pub device_id: Option<u16>,
    pub system_guid: Option<Guid>,
    #[serde(with = "stored::bytes", rename = "description_bytes")]
    pub description: Reading<Vec<u8>>,
    /// The name that `--node-name-map` gives it.
    #[serde(skip)]
    pub alias: Option<String>,
    /// What a topology file says, which has no SwitchInfo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub has_enhanced_port0: Option<bool>,
    /// Whether its GUID only tells it from the others of a plan that gives none.
    #[serde(skip)]
    pub has_made_up_guid: bool,
    /// Such as `31.2012.1024`.
    #[serde(default, skip_serializing_if = "OptionalReading::is_not_requested")]
    pub firmware: OptionalReading<String>,
    /// The id of its board's configuration.
    #[serde(default, skip_serializing_if = "OptionalReading::is_not_requested")]
    pub psid: OptionalReading<String>,
    /// In degrees Celsius.
    #[serde(default, skip_serializing_if = "OptionalReading::is_not_requested")]
    pub temperature: OptionalReading<i16>,
    #[serde(default, skip_serializing_if = "OptionalReading::is_not_requested")]
    pub inventory: OptionalReading<Inventory>,
    /// Whether a switch says that it can route adaptively.
    #[serde(default, skip_serializing_if = "OptionalReading::is_not_requested")]
    pub adaptive_routing: OptionalReading<bool>,
    pub route: Option<DirectedRoute>,
    /// Omni-Path's has the same fields, so this layout serves both. `BaseVersion` tells them apart.
    #[serde(with = "stored::node_info")]
    pub info: Reading<NodeInfo>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub switch: Option<Box<Switch>>,
    /// In order. Of an adapter's ports, only those that were reached.
    #[serde(serialize_with = "ports_with_state")]
    pub ports: Vec<Port>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Switch {
    #[serde(with = "stored::tagged")]
    pub info: Reading<SwitchAttribute>,
    #[serde(with = "stored::tagged")]
    pub unicast: Reading<UnicastTable>,
    #[serde(with = "stored::tagged")]
    pub multicast: Reading<MulticastTable>,
}

/// A switch's GUID, LID and agents belong to its port 0. Keys are blanked in all attributes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Port {
    pub number: PortNumber,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guid: Option<Guid>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lid: Option<AnyLid>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lmc: Option<u8>,
    #[serde(with = "stored::rate")]
    pub rate: Reading<Rate>,
    #[serde(with = "stored::tagged")]
    pub peer: Reading<PortId>,
    #[serde(with = "stored::tagged")]
    pub info: Reading<PortAttribute>,
    #[serde(default, skip_serializing_if = "OptionalReading::is_not_requested")]
    pub vendor_info: OptionalReading<VendorPortInfo>,
    #[serde(default, skip_serializing_if = "OptionalReading::is_not_requested")]
    pub subnet_manager: OptionalReading<ManagerAttribute>,
    #[serde(default, skip_serializing_if = "OptionalReading::is_not_requested")]
    pub performance_agent: OptionalReading<AgentAttribute>,
    #[serde(default, skip_serializing_if = "OptionalReading::is_not_requested")]
    pub congestion: OptionalReading<Congestion>,
    #[serde(default, skip_serializing_if = "OptionalReading::is_not_requested")]
    pub cable: OptionalReading<CableEnd>,
    #[serde(default, skip_serializing_if = "OptionalReading::is_not_requested")]
    pub partitions: OptionalReading<PKeys>,
    #[serde(with = "stored::tagged")]
    pub counters: Reading<Box<Counters>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listed: Option<Box<Listed>>,
}

impl Snapshot {
    pub fn new(source: Source) -> Self {
        Self {
            source,
            local: None,
            stats: Stats::default(),
            not_asked: BTreeSet::new(),
            passed_over: Vec::new(),
            notes: Vec::new(),
            chosen: Chosen::default(),
            service_levels: Err(Gap::NOT_REQUESTED),
            nodes: Vec::new(),
            by_guid: FxHashMap::default(),
            port_count: 0,
        }
    }

    /// Adds a node. Returns false, and drops it, if its GUID is taken.
    pub fn add(&mut self, node: Node) -> bool {
        let is_new = *self.by_guid.entry(node.guid).or_insert(self.nodes.len()) == self.nodes.len();
        if is_new {
            self.port_count += usize::from(node.port_count);
            self.nodes.push(node);
        }
        is_new
    }

    /// All ports of all nodes, reached or not.
    pub fn port_count(&self) -> usize {
        self.port_count
    }

    /// Puts the nodes in order of GUID, so that the order of replies leaves no trace.
    pub fn sort(&mut self) {
        self.nodes.sort_unstable_by_key(|node| node.guid);
        self.by_guid.extend(self.nodes.iter().enumerate().map(|(index, node)| (node.guid, index)));
    }

    pub fn technology(&self) -> Technology {
        self.nodes.first().map(Node::technology).unwrap_or_default()
    }

    pub fn ports(&self) -> impl Iterator<Item = (&Node, &Port)> + Clone {
        self.nodes.iter().flat_map(|node| node.ports.iter().map(move |port| (node, port)))
    }

    /// Whether some port shows that a subnet manager has run.
    pub fn is_configured(&self) -> bool {
        self.ports().any(|(_, port)| match port.attribute() {
            Ok(info) => info.manager_lid().is_some(),
            Err(_) => port.state() == Some(madcap_core::wire::PortState::ACTIVE),
        })
    }

    /// Whether the local port's link was down, so that nothing beyond it could be seen.
    pub fn is_cut_off(&self) -> bool {
        let port = self.local.filter(|at| at.port != PortNumber::MANAGEMENT);
        port.and_then(|at| self.port(at)?.attribute().ok()).is_some_and(|it| it.is_up().is_err())
    }

    /// Any other port that is down just has no neighbour. The local one hides the whole fabric.
    pub fn mark_local_port_down(&mut self) {
        if let Some(local) = self.local.filter(|_| self.is_cut_off()) {
            let failure = Failure::of_smp(AttributeId::PORT_INFO, Cause::LocalPortDown);
            let peer = &mut self.port_mut(local).peer;
            *peer = peer.or(Err(failure.into()));
        }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn nodes_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        self.nodes.iter_mut()
    }

    pub fn find(&self, guid: Guid) -> Option<&Node> {
        self.by_guid.get(&guid).map(|&index| &self.nodes[index])
    }

    /// A node that the snapshot itself has named. Loading checks that all of those exist.
    pub fn node(&self, guid: Guid) -> &Node {
        &self.nodes[self.by_guid[&guid]]
    }

    pub fn node_mut(&mut self, guid: Guid) -> &mut Node {
        &mut self.nodes[self.by_guid[&guid]]
    }

    pub fn port(&self, id: PortId) -> Option<&Port> {
        self.find(id.guid)?.port(id.port)
    }

    /// The port, which is added if it is not listed yet.
    pub fn port_mut(&mut self, id: PortId) -> &mut Port {
        self.node_mut(id.guid).port_mut(id.port)
    }
}

impl Node {
    /// A node of which nothing is known but its identity, for the reason `gap`.
    pub fn new(guid: Guid, kind: Kind, port_count: u8, gap: Gap) -> Self {
        let switch = Switch { info: Err(gap), unicast: Err(gap), multicast: Err(gap) };
        let numbers = (0..=port_count).filter(|_| kind == Kind::Switch);
        let mut ports =
            Vec::with_capacity(if kind == Kind::Switch { usize::from(port_count) + 1 } else { 1 });
        ports.extend(numbers.map(|number| Port::new(PortNumber(number), gap)));
        Self {
            guid,
            kind,
            port_count,
            vendor_id: None,
            device_id: None,
            system_guid: None,
            description: Err(gap),
            alias: None,
            has_enhanced_port0: None,
            has_made_up_guid: false,
            firmware: OptionalReading::default(),
            psid: OptionalReading::default(),
            temperature: OptionalReading::default(),
            inventory: OptionalReading::default(),
            adaptive_routing: OptionalReading::default(),
            route: None,
            info: Err(gap),
            switch: (kind == Kind::Switch).then(|| Box::new(switch)),
            ports,
        }
    }

    pub fn technology(&self) -> Technology {
        self.info.as_ref().map(Technology::of).unwrap_or_default()
    }

    pub fn is_switch(&self) -> bool {
        self.kind == Kind::Switch
    }

    /// The mapped name, or else the description. It is not yet safe to print.
    pub fn name(&self) -> Option<&[u8]> {
        let name = self.alias.as_ref().map(String::as_bytes).or(self.description.as_deref().ok());
        name.filter(|name| !name.trim_ascii().is_empty())
    }

    /// Both of those, where it has them.
    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.alias.iter().map(String::as_bytes).chain(self.description.as_deref().ok())
    }

    pub fn description_text(&self) -> Option<Cow<'_, str>> {
        self.description.as_deref().ok().map(String::from_utf8_lossy)
    }

    pub fn id(&self, port: PortNumber) -> PortId {
        PortId { guid: self.guid, port }
    }

    pub fn port(&self, number: PortNumber) -> Option<&Port> {
        self.position(number).ok().map(|index| &self.ports[index])
    }

    pub fn port_mut(&mut self, number: PortNumber) -> &mut Port {
        let index = self.position(number).unwrap_or_else(|index| {
            self.ports.insert(index, Port::new(number, Gap::NOT_REQUESTED));
            index
        });
        &mut self.ports[index]
    }

    fn position(&self, number: PortNumber) -> Result<usize, usize> {
        match self.ports.get(usize::from(number.0)) {
            Some(port) if port.number == number => Ok(number.0.into()),
            _ => self.ports.binary_search_by_key(&number, |port| port.number),
        }
    }

    /// The port whose LID, masks and agents serve `port`: on a switch, port 0.
    pub fn lid_port(&self, port: PortNumber) -> PortNumber {
        if self.is_switch() { PortNumber::MANAGEMENT } else { port }
    }

    /// The ports that have a LID and agents of their own.
    pub fn lid_ports(&self) -> impl Iterator<Item = &Port> {
        self.ports.iter().filter(|port| self.lid_port(port.number) == port.number)
    }

    pub fn lid(&self, port: PortNumber) -> Option<AnyLid> {
        self.port(self.lid_port(port))?.lid
    }

    pub fn port_attribute(&self, port: PortNumber) -> Reading<&PortAttribute> {
        self.port(port).ok_or(Gap::NOT_REQUESTED)?.attribute()
    }

    /// InfiniBand's form, as are `capabilities` and `switch_info`. On Omni-Path they are skipped.
    pub fn port_info(&self, port: PortNumber) -> Reading<PortInfo> {
        self.port(port).ok_or(Gap::NOT_REQUESTED)?.infiniband()
    }

    /// How long the agents behind `port` say that they may take over an answer.
    pub fn patience(&self, port: PortNumber) -> Duration {
        self.port_attribute(self.lid_port(port)).map(PortAttribute::patience).unwrap_or_default()
    }

    pub fn capabilities(&self, port: PortNumber) -> Reading<Capabilities> {
        self.port_info(self.lid_port(port)).map(|info| Capabilities::of(&info))
    }

    /// `None` for a node that is not a switch.
    pub fn switch_info(&self) -> Reading<Option<SwitchInfo>> {
        self.switch_attribute()?.map(|info| info.infiniband().copied()).transpose()
    }

    pub fn switch_attribute(&self) -> Reading<Option<SwitchAttribute>> {
        self.switch.as_ref().map(|switch| switch.info).transpose()
    }

    /// Whether `port` has counters, given that its node's agent is asked at all.
    pub fn has_counters(&self, port: PortNumber) -> Reading<()> {
        if self.technology() == Technology::OmniPath {
            return decided(omni_path::port_agent(Decision::Run(()), &self.info?, port));
        }
        // Only port 0 depends on SwitchInfo, which may not have been read.
        let switch = if port == PortNumber::MANAGEMENT { self.switch_info()? } else { None };
        decided(performance::port_agent(Decision::Run(()), &self.info?, switch.as_ref(), port))
    }

    pub fn ability(&self, port: &Port) -> Reading<Ability> {
        Ok(match port.attribute()? {
            PerFabric::InfiniBand(info) => {
                Ability::of(self.capabilities(port.number)?, info, port.vendor_info.get().ok())
            }
            PerFabric::OmniPath(info) => omni_path::ability(info),
        })
    }
}

impl Port {
    pub fn new(number: PortNumber, gap: Gap) -> Self {
        let of_link =
            if number == PortNumber::MANAGEMENT { Skip::Port0HasNoLink.into() } else { gap };
        Self {
            number,
            guid: None,
            lid: None,
            lmc: None,
            rate: Err(of_link),
            peer: Err(of_link),
            info: Err(gap),
            vendor_info: OptionalReading::default(),
            subnet_manager: OptionalReading::default(),
            performance_agent: OptionalReading::default(),
            congestion: OptionalReading::default(),
            cable: OptionalReading::default(),
            partitions: OptionalReading::default(),
            counters: Err(gap),
            listed: None,
        }
    }

    pub fn attribute(&self) -> Reading<&PortAttribute> {
        self.info.as_ref().map_err(|&gap| gap)
    }

    pub fn infiniband(&self) -> Reading<PortInfo> {
        self.attribute()?.infiniband().copied()
    }

    /// The performance agent of an InfiniBand port.
    pub fn infiniband_agent(&self) -> Reading<&ClassPortInfo> {
        self.performance_agent.get()?.infiniband()
    }

    pub fn sample(&self) -> Reading<&Counters> {
        self.counters.as_deref().map_err(|&gap| gap)
    }

    pub fn downgrade(&self) -> Option<omni_path::Downgrade> {
        omni_path::downgrade(self.attribute().ok()?.omni_path().ok()?)
    }

    /// The LIDs that it answers to.
    pub fn lids(&self) -> Option<RangeInclusive<AnyLid>> {
        Some(self.lid?.block(self.lmc.unwrap_or(0)))
    }

    pub fn has_lid(&self, lid: impl Into<AnyLid>) -> bool {
        self.lids().is_some_and(|lids| lids.contains(&lid.into()))
    }
}

/// Adds each port's state, for the reader's convenience.
fn ports_with_state<S: Serializer>(ports: &[Port], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Form<'a> {
        #[serde(flatten)]
        port: &'a Port,
        state: Option<String>,
    }
    let form = |port| Form { port, state: port.state().map(|state| state.to_string()) };
    serializer.collect_seq(ports.iter().map(form))
}
