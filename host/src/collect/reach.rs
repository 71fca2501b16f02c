//! Which agents can be reached by LID, decided without a packet.

use madcap_core::wire::Lid;
use rustc_hash::FxHashSet;

use super::Survey;
use crate::snapshot::{Gap, PortId, Reading, Reason, Selection, Snapshot};

impl Survey<'_> {
    /// The governing ports of the selection.
    pub(super) fn agents(&self, selection: Selection) -> Vec<PortId> {
        selection.agents(&self.snapshot()).map(|(node, port)| node.id(port.number)).collect()
    }

    /// The LID at which a governing port says that its agents are.
    pub(super) fn own_lid(&self, at: PortId) -> Reading<Lid> {
        self.look(at, |node| node.port_attribute(at.port)?.agent_lid(node.info?.node_type()))
    }

    /// Gives the LID of a governing port, or the reason why nothing but SMPs can get there.
    pub(super) fn agent_lids(&self) -> impl Fn(PortId) -> Reading<Lid> {
        let reachable = self.is_whole_fabric.get().then(|| Reached::all(&self.snapshot()));
        let shared: FxHashSet<PortId> =
            self.snapshot().lid_clashes().into_iter().flatten().collect();
        move |at| {
            let lid = self.own_lid(at)?;
            if shared.contains(&at) {
                return Err(Gap::Skipped(Reason::SharedLid));
            }
            let is_reachable =
                reachable.as_ref().map_or(self.session.port().is_active, |all| all.contains(at));
            is_reachable.then_some(lid).ok_or(Gap::Skipped(Reason::NoActivePath))
        }
    }
}

/// The ports at the other end of the Active links that a packet can take from `at`.
fn onward(snapshot: &Snapshot, at: PortId) -> impl Iterator<Item = PortId> {
    let node = snapshot.node(at.guid);
    let exits = node.ports.iter().filter(move |port| node.is_switch() || port.number == at.port);
    let far_ends = exits.filter_map(|port| Some(snapshot.active_link(node, port)?.ends[1]));
    far_ends.map(|(node, port)| node.id(node.governing(port.number)))
}

/// Governing ports that packets other than SMPs can reach.
#[derive(Default)]
pub(super) struct Reached(FxHashSet<PortId>);

impl Reached {
    fn all(snapshot: &Snapshot) -> Self {
        let (mut reached, mut frontier) = (FxHashSet::default(), Vec::from_iter(local(snapshot)));
        while let Some(at) = frontier.pop() {
            if reached.insert(at) {
                frontier.extend(onward(snapshot, at));
            }
        }
        Self(reached)
    }

    /// Adds a port that a walk has just visited, if an Active link joins it to those before it.
    pub fn extend_to(&mut self, snapshot: &Snapshot, at: PortId) {
        if local(snapshot) == Some(at) || onward(snapshot, at).any(|far| self.contains(far)) {
            self.0.insert(at);
        }
    }

    pub fn contains(&self, at: PortId) -> bool {
        self.0.contains(&at)
    }
}

fn local(snapshot: &Snapshot) -> Option<PortId> {
    snapshot.local.map(|at| PortId { port: snapshot.node(at.guid).governing(at.port), ..at })
}
