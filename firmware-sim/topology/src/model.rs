//! Nodes, ports and cables. What a file does not say is `None`.

use madcap_core::policy::Rate;
use madcap_core::wire::{Guid, Lid, NodeType, PortNumber};
use rustc_hash::FxHashMap;

use crate::assemble::guid_in;

/// A set of nodes in which every cable is known at both its ends.
#[derive(Clone, Debug, Eq)]
pub struct Topology {
    pub(crate) nodes: Vec<Node>,
    pub(crate) has_invented_guids: bool,
    /// The ids of the records in the file that are not made from a GUID.
    pub(crate) ids: FxHashMap<Vec<u8>, usize>,
    /// The nodes whose GUIDs are invented, in order.
    pub(crate) invented: Vec<usize>,
    pub(crate) labels: FxHashMap<End, String>,
    pub(crate) notes: Vec<String>,
}

/// Ids only tie a file's records together, so they are no part of what is compared.
impl PartialEq for Topology {
    fn eq(&self, other: &Self) -> bool {
        (&self.nodes, self.has_invented_guids) == (&other.nodes, other.has_invented_guids)
    }
}

/// A switch, adapter or router.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// What kind of node it is.
    pub node_type: NodeType,
    /// Its GUID, which no other node of the topology has.
    pub guid: Guid,
    /// The GUID that it shares with the other nodes of its chassis.
    pub system_guid: Option<Guid>,
    /// Its maker.
    pub vendor_id: Option<u32>,
    /// Its model.
    pub device_id: Option<u16>,
    /// Its name, which may hold any bytes and need not be unique.
    pub description: Vec<u8>,
    /// How many ports it has, cabled or not. A switch's port 0 is not counted.
    pub port_count: u8,
    /// Whether a switch's port 0 is an enhanced one.
    pub enhanced_port0: Option<bool>,
    /// The cabled ports, and port 0 of a switch, in order.
    pub ports: Vec<Port>,
}

/// One port of a [`Node`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Port {
    /// Its number.
    pub number: PortNumber,
    /// Its GUID. A switch's cabled ports have none of their own.
    pub guid: Option<Guid>,
    /// Its base LID and LMC, if it has a usable LID.
    pub lid: Option<(Lid, u8)>,
    /// The other end of its cable.
    pub peer: Option<End>,
    /// The rate of its link.
    pub rate: Option<Rate>,
}

/// One end of a cable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct End {
    /// An index into [`Topology::nodes`].
    pub node: usize,
    /// The port of that node.
    pub port: PortNumber,
}

impl Topology {
    /// Not public, since a finished topology has at least one node.
    pub(crate) fn empty() -> Self {
        let (nodes, ids, invented, labels, notes) = Default::default();
        Self { nodes, has_invented_guids: false, ids, invented, labels, notes }
    }

    /// The nodes, in the order of the file.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The node whose record has this id, such as `S-0002c903007b78b0`. ibsim knows nodes by it.
    pub fn node_with_id(&self, id: &[u8]) -> Option<usize> {
        self.ids.get(id).copied().or_else(|| {
            let guid = guid_in(id)?;
            self.nodes.iter().position(|node| node.guid == guid)
        })
    }

    /// Whether the file left out GUIDs, so that they were numbered as ibsim would number them.
    pub fn has_invented_guids(&self) -> bool {
        self.has_invented_guids
    }

    /// Each cable once.
    pub fn links(&self) -> impl Iterator<Item = [End; 2]> {
        self.nodes.iter().enumerate().flat_map(|(node, it)| {
            it.ports.iter().filter_map(move |port| {
                let here = End { node, port: port.number };
                port.peer.filter(|&peer| here < peer).map(|peer| [here, peer])
            })
        })
    }
}

/// For madcap's own crates, which pin this one's version. These may change in any release.
#[doc(hidden)]
impl Topology {
    /// Each cable must be known at both its ends, and there must be a node.
    pub fn of_nodes(nodes: Vec<Node>) -> Self {
        Self { nodes, ..Self::empty() }
    }

    pub fn has_invented_guid(&self, node: usize) -> bool {
        self.invented.binary_search(&node).is_ok()
    }

    /// What ibdiagnet calls the port.
    pub fn label(&self, end: End) -> Option<&str> {
        self.labels.get(&end).map(String::as_str)
    }

    /// What a user should know of the file.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

impl Node {
    #[doc(hidden)]
    pub fn new(node_type: NodeType, guid: Guid, description: Vec<u8>, port_count: u8) -> Self {
        let mut node = Self {
            node_type,
            guid,
            system_guid: None,
            vendor_id: None,
            device_id: None,
            description,
            port_count,
            enhanced_port0: None,
            ports: Vec::new(),
        };
        if node.is_switch() {
            node.port_entry(PortNumber::MANAGEMENT);
        }
        node
    }

    /// Whether it is a switch.
    pub fn is_switch(&self) -> bool {
        self.node_type == NodeType::SWITCH
    }

    /// The port with this number, if it is listed.
    pub fn port(&self, number: PortNumber) -> Option<&Port> {
        self.search(number).ok().map(|index| &self.ports[index])
    }

    /// The GUID of `port`. Where the file gives none, it is the one that ibsim would use.
    pub fn port_guid(&self, port: PortNumber) -> Guid {
        let port = if self.is_switch() { PortNumber::MANAGEMENT } else { port };
        let listed = self.port(port).and_then(|port| port.guid);
        listed.unwrap_or(Guid(self.guid.0.wrapping_add(port.0.into())))
    }

    #[doc(hidden)]
    pub fn port_entry(&mut self, number: PortNumber) -> &mut Port {
        let index = self.search(number).unwrap_or_else(|index| {
            self.ports
                .insert(index, Port { number, guid: None, lid: None, peer: None, rate: None });
            index
        });
        &mut self.ports[index]
    }

    fn search(&self, number: PortNumber) -> Result<usize, usize> {
        self.ports.binary_search_by_key(&number, |port| port.number)
    }
}

/// Refuses more switches than there is room for tables of. A fat tree that uses all LIDs has 8,100.
pub fn check_switches(switches: usize) -> Result<(), &'static str> {
    match switches {
        20_001.. => Err("the fabric has more than the limit of 20,000 switches"),
        _ => Ok(()),
    }
}

/// Refuses a fabric that no real one comes near, before it can use up the memory. A subnet has
/// fewer than 49,152 LIDs, and a fat tree that uses them all has 330,000 ports.
pub fn check_size(nodes: usize, ports: usize) -> Result<(), &'static str> {
    match (nodes, ports) {
        (100_001.., _) => Err("the fabric has more than the limit of 100,000 nodes"),
        (_, 1_000_001..) => Err("the fabric has more than the limit of 1,000,000 ports"),
        _ => Ok(()),
    }
}
