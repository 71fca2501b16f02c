//! Finding the nodes of one snapshot in another.

use madcap_core::wire::Guid;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Gap, Node, PortId, Reading, Snapshot, host_name};

pub struct Matching<'a> {
    from: &'a Snapshot,
    to: &'a Snapshot,
    counterparts: FxHashMap<Guid, Guid>,
    /// The node of each port GUID in `to`.
    owners: FxHashMap<Guid, &'a Node>,
}

/// Nodes that are cabled to each other, and that the other snapshot lacks.
pub struct Absence<'a> {
    /// Switches first.
    pub nodes: Vec<&'a Node>,
    /// Why the other snapshot cannot say whether they are there, if it cannot.
    pub doubt: Option<Gap>,
}

impl<'a> Matching<'a> {
    /// Nodes are the same if they share a node GUID or a port GUID, since some files have only one.
    pub fn by_guid(from: &'a Snapshot, to: &'a Snapshot) -> Self {
        let guids =
            |node: &'a Node| node.ports.iter().filter_map(|port| port.guid).chain([node.guid]);
        let owners: FxHashMap<Guid, &Node> =
            to.nodes().iter().flat_map(|node| guids(node).map(move |guid| (guid, node))).collect();
        let counterpart = |node: &'a Node| {
            let by_port = || guids(node).find_map(|guid| owners.get(&guid).copied());
            let other = to.find(node.guid).or_else(by_port).filter(|other| {
                other.is_switch() == node.is_switch()
                    && !node.has_made_up_guid
                    && !other.has_made_up_guid
            })?;
            Some((node.guid, other.guid))
        };
        Self {
            from,
            to,
            counterparts: from.nodes().iter().filter_map(counterpart).collect(),
            owners,
        }
    }

    /// For a plan, whose GUIDs may be made up, or be those of parts that were since replaced. A node
    /// that no GUID finds is the one with its name, or with that as its host name, if just one has.
    pub fn by_guid_or_name(from: &'a Snapshot, to: &'a Snapshot) -> Self {
        let mut matching = Self::by_guid(from, to);
        let mut taken: FxHashSet<Guid> = matching.counterparts.values().copied().collect();
        let mut bearers: FxHashMap<&[u8], Vec<Guid>> = FxHashMap::default();
        for node in to.nodes().iter().filter(|node| !taken.contains(&node.guid)) {
            let names = [node.name(), node.description.as_deref().ok()].into_iter().flatten();
            let names: FxHashSet<&[u8]> = names.flat_map(|name| [name, host_name(name)]).collect();
            names.into_iter().for_each(|name| bearers.entry(name).or_default().push(node.guid));
        }
        for node in from.nodes() {
            if let Some(&[only]) = node.name().and_then(|name| bearers.get(name)).map(Vec::as_slice)
                && !matching.counterparts.contains_key(&node.guid)
                && to.node(only).is_switch() == node.is_switch()
                && taken.insert(only)
            {
                matching.counterparts.insert(node.guid, only);
            }
        }
        // Where names cannot tell, a plan may still be numbered as the simulator numbers that file.
        for node in from.nodes().iter().filter(|node| node.has_made_up_guid) {
            if to.find(node.guid).is_some_and(|other| other.description == node.description)
                && !matching.counterparts.contains_key(&node.guid)
                && taken.insert(node.guid)
            {
                matching.counterparts.insert(node.guid, node.guid);
            }
        }
        matching
    }

    /// Takes each adapter that still has its factory name for the one that a plan without GUIDs has
    /// in its place. Returns how many.
    pub fn adopt_unnamed(&mut self) -> usize {
        let mut taken: FxHashSet<Guid> = self.counterparts.values().copied().collect();
        let mut count = 0;
        for node in self.from.nodes().iter().filter(|it| it.has_made_up_guid && !it.is_switch()) {
            let there = node.ports.iter().find_map(|port| self.peer(port.peer.ok()?).ok()?);
            if let Some(there) = there.filter(|at| self.to.node(at.guid).has_factory_name())
                && self.node(node.guid).is_none()
                && taken.insert(there.guid)
            {
                self.counterparts.insert(node.guid, there.guid);
                count += 1;
            }
        }
        count
    }

    pub fn reversed(&self) -> Self {
        let mut reversed = Self::by_guid(self.to, self.from);
        reversed.counterparts.extend(self.counterparts.iter().map(|(&from, &to)| (to, from)));
        reversed
    }

    pub fn node(&self, guid: Guid) -> Option<&'a Node> {
        self.counterparts.get(&guid).map(|&other| self.to.node(other))
    }

    /// `ibnetdiscover -p` has no node GUIDs, so there each port of an adapter is a node of its own.
    pub fn port(&self, at: PortId) -> Option<PortId> {
        let node = self.node(at.guid)?;
        // If the node has the port, it is that one, though another may bear its GUID by mistake.
        let is_elsewhere = |guid: &Guid| node.port(at.port).is_none_or(|it| it.guid != Some(*guid));
        let owner = self
            .from
            .port(at)
            .filter(|_| !self.from.node(at.guid).has_made_up_guid)
            .and_then(|port| self.owners.get(&port.guid.filter(is_elsewhere)?))
            .filter(|it| !it.is_switch() && !node.is_switch());
        Some(owner.unwrap_or(&node).id(at.port))
    }

    /// What the other snapshot has at the far end of this port's cable, if it has the port.
    pub fn peer(&self, at: PortId) -> Reading<Option<PortId>> {
        match self.port(at).and_then(|at| self.to.port(at)).map(|port| port.peer) {
            Some(Err(gap)) if gap.failure().is_some() => Err(gap),
            peer => Ok(peer.and_then(Result::ok)),
        }
    }

    pub fn absences(&self) -> Vec<Absence<'a>> {
        let mut seen = FxHashSet::default();
        let mut is_new_absence = |guid| !self.counterparts.contains_key(&guid) && seen.insert(guid);
        let mut absences = Vec::new();
        for first in self.from.nodes() {
            if !is_new_absence(first.guid) {
                continue;
            }
            let (mut absence, mut next) = (Absence { nodes: vec![first], doubt: None }, 0);
            while let Some(&node) = absence.nodes.get(next) {
                for peer in node.ports.iter().filter_map(|port| port.peer.ok()) {
                    absence.doubt = absence.doubt.or(self.peer(peer).err());
                    absence
                        .nodes
                        .extend(is_new_absence(peer.guid).then(|| self.from.node(peer.guid)));
                }
                next += 1;
            }
            absence.nodes.sort_by_key(|node| (node.kind, node.guid));
            absences.push(absence);
        }
        absences
    }
}
