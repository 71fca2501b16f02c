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

    /// Gives the LID of a governing port, or the reason why nothing but SMPs can get there.
    pub(super) fn agent_lids(&self) -> impl Fn(PortId) -> Reading<Lid> {
        let reachable = self.is_whole_fabric.get().then(|| over_active_links(&self.snapshot()));
        let shared: FxHashSet<PortId> =
            self.snapshot().lid_clashes().into_iter().flatten().collect();
        move |at| {
            let lid = self
                .look(at, |node| node.port_attribute(at.port)?.agent_lid(node.info?.node_type()))?;
            if shared.contains(&at) {
                return Err(Gap::Skipped(Reason::SharedLid));
            }
            let is_reachable =
                reachable.as_ref().map_or(self.session.port().is_active, |all| all.contains(&at));
            is_reachable.then_some(lid).ok_or(Gap::Skipped(Reason::NoActivePath))
        }
    }
}

/// The governing ports that packets other than SMPs can reach. A port whose state could not be
/// read gets the benefit of the doubt.
fn over_active_links(snapshot: &Snapshot) -> FxHashSet<PortId> {
    let mut reached = FxHashSet::default();
    let mut frontier: Vec<PortId> = snapshot.local.into_iter().collect();
    while let Some(at) = frontier.pop() {
        let node = snapshot.node(at.guid);
        if reached.insert(node.id(node.governing(at.port))) {
            let exits = node.ports.iter().filter(|port| node.is_switch() || port.number == at.port);
            let active = exits.filter_map(|port| snapshot.active_link(node, port));
            frontier.extend(active.map(|link| link.ends[1].0.id(link.ends[1].1.number)));
        }
    }
    reached
}
