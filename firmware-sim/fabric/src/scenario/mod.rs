//! What to simulate: a topology, and how its nodes differ from plain healthy ones.

mod document;
pub(crate) mod equipment;
mod flows;
pub(crate) mod names;
mod replica;
mod resolve;
mod value;

use std::path::Path;
use std::time::Duration;

pub(crate) use document::{PortRule, Profile};
use madcap_core::wire::{Lid, PKey, PortNumber};
use madcap_topology::{End, FatTreeError, FileError, PodError, Topology, fat_tree, pod, read_text};
pub use replica::{Replica, ReplicaPort};
use rustc_hash::FxHashMap;
pub(crate) use value::{Capability, FromName};

use crate::fault::Fault;
use crate::flows::Flow;
use crate::model::{Model, Quirk};

const BUSY_SCENARIO: &str = include_str!("../../demo/busy.toml");
const DEMO_SCENARIO: &str = include_str!("../../demo/demo.toml");
const DEMO_TOPOLOGY: &str = include_str!("../../demo/demo.net");
const OPA_DEMO_SCENARIO: &str = include_str!("../../demo/opa-demo.toml");
const OPA_DEMO_TOPOLOGY: &str = include_str!("../../demo/opa-demo.net");

/// Why a fabric cannot be simulated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScenarioError {
    /// A scenario or topology file is unreadable or wrong.
    #[error(transparent)]
    File(#[from] FileError),
    /// A fat tree is too small or too large.
    #[error(transparent)]
    FatTree(#[from] FatTreeError),
    /// What follows `fat-tree:` is not a number.
    #[error("fat-tree: needs a number of hosts, as in fat-tree:648, not {0:?}")]
    HostCount(String),
    /// A pod is too small or too large.
    #[error(transparent)]
    Pod(#[from] PodError),
    /// What follows `pod:` is not a number.
    #[error("pod: needs a number of hosts, as in pod:64, not {0:?}")]
    PodSize(String),
    /// The topology has more ports than a subnet has LIDs.
    #[error("the topology needs more than the {} LIDs of one subnet", Lid::LAST_UNICAST)]
    OutOfLids,
}

/// Reads a file that is no plain topology file, or gives `None` for one that is.
type Reader<'a> = &'a dyn Fn(&Path) -> Result<Option<Replica>, FileError>;

/// A topology with its profiles, counters, multicast groups and faults.
pub struct Scenario {
    pub(crate) topology: Topology,
    pub(crate) is_omni_path: bool,
    pub(crate) attachment: End,
    pub(crate) subnet_manager: End,
    pub(crate) cold: bool,
    pub(crate) latency: Duration,
    pub(crate) seed: u64,
    pub(crate) groups: Vec<(Lid, Vec<End>)>,
    /// Each LID port with each key that it is given.
    pub(crate) memberships: Vec<(End, PKey)>,
    /// Whether the default partition has only the full members that are named.
    pub(crate) limits_default_partition: bool,
    /// When a cable is pulled, or plugged in again. The next is the last.
    pub(crate) outages: Vec<(Duration, End, bool)>,
    /// Entries that replace those of the subnet manager, each with its switch.
    pub(crate) routes: Vec<(usize, Lid, Vec<PortNumber>)>,
    /// The tables of a saved fabric, which come between those two.
    pub(crate) unicast: Vec<(usize, Vec<(Lid, PortNumber)>)>,
    pub(crate) multicast: Vec<(usize, Lid, Vec<PortNumber>)>,
    /// The LID and LMC that the console has given a port, in place of any that a file names.
    pub(crate) moved_lids: FxHashMap<End, (Lid, u8)>,
    pub(crate) faults: FxHashMap<usize, Vec<Fault>>,
    pub(crate) flows: Vec<Flow>,
    /// The real devices that the scenario names, by node.
    named_models: FxHashMap<usize, &'static Model>,
    /// The real devices that the topology tells of, where those were asked for.
    implied_models: FxHashMap<usize, &'static Model>,
    profiles: Rules<usize, Profile>,
    port_rules: Rules<End, PortRule>,
}

/// Rules that are each stored once, and apply in order to the nodes or ports that they match.
struct Rules<Subject, Rule> {
    rules: Vec<Rule>,
    matches: FxHashMap<Subject, Vec<usize>>,
}

impl<Subject: Eq + std::hash::Hash, Rule> Rules<Subject, Rule> {
    fn new() -> Self {
        Self { rules: Vec::new(), matches: FxHashMap::default() }
    }

    fn add(&mut self, rule: Rule, subjects: impl IntoIterator<Item = Subject>) {
        for subject in subjects {
            self.matches.entry(subject).or_default().push(self.rules.len());
        }
        self.rules.push(rule);
    }

    fn of(&self, subject: Subject) -> impl Iterator<Item = &Rule> {
        self.matches.get(&subject).into_iter().flatten().map(|&index| &self.rules[index])
    }
}

impl Scenario {
    /// Loads `demo`, `opa-demo`, `busy`, `fat-tree:HOSTS`, `pod:HOSTS`, a scenario file (one that
    /// ends in `.toml`) or a topology file.
    pub fn load(spec: &Path) -> Result<Self, ScenarioError> {
        Self::load_with(spec, &|_| Ok(None))
    }

    #[doc(hidden)]
    pub fn load_with(spec: &Path, reader: Reader<'_>) -> Result<Self, ScenarioError> {
        if spec == Path::new("demo") {
            resolve::scenario(spec, DEMO_SCENARIO, reader)
        } else if spec == Path::new("opa-demo") {
            resolve::scenario(spec, OPA_DEMO_SCENARIO, reader)
        } else if spec == Path::new("busy") {
            resolve::scenario(spec, BUSY_SCENARIO, reader)
        } else if spec.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            resolve::scenario(spec, &read_text(spec)?, reader)
        } else if !spec.exists() && !spec.to_string_lossy().contains(['/', '.', ':']) {
            let cause = "no such file; the built-in fabrics are busy, demo, opa-demo, fat-tree:HOSTS and pod:HOSTS";
            Err(FileError::new(spec, cause).into())
        } else {
            load_topology(Path::new(""), spec, reader)
        }
    }

    /// A healthy fabric, seen from its first node.
    pub fn new(topology: Topology) -> Self {
        let first = first_port(&topology, 0);
        Self {
            topology,
            is_omni_path: false,
            attachment: first,
            subnet_manager: first,
            cold: false,
            latency: Duration::from_micros(10),
            seed: 0,
            groups: Vec::new(),
            memberships: Vec::new(),
            limits_default_partition: false,
            outages: Vec::new(),
            routes: Vec::new(),
            unicast: Vec::new(),
            multicast: Vec::new(),
            moved_lids: FxHashMap::default(),
            faults: FxHashMap::default(),
            flows: Vec::new(),
            named_models: FxHashMap::default(),
            implied_models: FxHashMap::default(),
            profiles: Rules::new(),
            port_rules: Rules::new(),
        }
    }

    /// Makes the fabric start with no LIDs and no Active port, for a real subnet manager.
    #[must_use]
    pub fn cold(self) -> Self {
        Self { cold: true, ..self }
    }

    /// Makes each node behave as the real device does that its device id or link rate tells of.
    /// Links keep the rates that the topology gives them.
    #[must_use]
    pub fn with_real_devices(mut self) -> Self {
        let nodes = self.topology.nodes().iter().enumerate();
        self.implied_models = nodes
            .filter_map(|(index, node)| Some((index, Model::of(node, self.is_omni_path)?)))
            .collect();
        self
    }

    pub(crate) fn model_of(&self, node: usize) -> Option<&'static Model> {
        self.named_models.get(&node).or(self.implied_models.get(&node)).copied()
    }

    pub(crate) fn has_quirk(&self, node: usize, quirk: Quirk) -> bool {
        self.model_of(node).is_some_and(|model| model.has(quirk))
    }

    /// Whether the node is a real device only because the topology tells of one.
    pub(crate) fn has_implied_model(&self, node: usize) -> bool {
        self.implied_models.contains_key(&node) && !self.named_models.contains_key(&node)
    }

    pub(crate) fn profiles_of(&self, node: usize) -> impl Iterator<Item = &Profile> {
        self.profiles.of(node)
    }

    /// The ports that some rule is about.
    pub(crate) fn ruled_ports(&self) -> impl Iterator<Item = End> {
        self.port_rules.matches.keys().copied()
    }

    pub(crate) fn rules_of(&self, port: End) -> impl Iterator<Item = &PortRule> {
        self.port_rules.of(port)
    }
}

/// The port that software on `node` uses: a switch's port 0, or an adapter's first with a cable.
fn first_port(topology: &Topology, node: usize) -> End {
    let ports = &topology.nodes()[node].ports;
    End { node, port: ports.first().map_or(PortNumber(1), |port| port.number) }
}

/// Loads a built-in topology, or a file whose path is relative to `folder`.
fn load_topology(
    folder: &Path,
    spec: &Path,
    reader: Reader<'_>,
) -> Result<Scenario, ScenarioError> {
    let name = spec.to_str().unwrap_or_default();
    let count =
        |hosts: &str| hosts.trim().replace([',', '_'], "").parse().map_err(|_| hosts.to_owned());
    let scenario = Scenario::new(if let Some(hosts) = name.strip_prefix("fat-tree:") {
        fat_tree(count(hosts).map_err(ScenarioError::HostCount)?)?
    } else if let Some(hosts) = name.strip_prefix("pod:") {
        pod(count(hosts).map_err(ScenarioError::PodSize)?)?
    } else if name == "demo" {
        Topology::parse(spec, DEMO_TOPOLOGY.as_bytes())?
    } else if name == "opa-demo" {
        Topology::parse(spec, OPA_DEMO_TOPOLOGY.as_bytes())?
    } else if let Some(replica) = reader(&folder.join(spec))? {
        return within_limit(replica.into_scenario(), spec);
    } else {
        Topology::load(&folder.join(spec))?
    });
    within_limit(scenario, spec)
}

fn within_limit(scenario: Scenario, spec: &Path) -> Result<Scenario, ScenarioError> {
    let switches = scenario.topology.nodes().iter().filter(|it| it.is_switch()).count();
    madcap_topology::check_switches(switches).map_err(|cause| FileError::new(spec, cause))?;
    Ok(scenario)
}
