//! Which agents can be reached by LID, and whether that LID must be confirmed first.

use madcap_core::wire::Lid;
use madcap_model::{Gap, Port, PortId, Reading, Reason, Selection, Snapshot};
use rustc_hash::FxHashSet;

use super::Survey;
use super::agent::Path;

impl<'s> Survey<'s> {
    /// The LID ports of the selection.
    pub(super) fn agents(&self, selection: Selection) -> Vec<PortId> {
        let snapshot = self.snapshot();
        let all = selection.agents(&snapshot).map(|(node, port)| node.id(port.number));
        all.filter(|at| self.watched.is_none_or(|it| it.samples_node(at.guid))).collect()
    }

    /// The LID at which a LID port says that its agents are.
    pub(super) fn own_lid(&self, at: PortId) -> Reading<Lid> {
        self.look(at, |node| node.port_attribute(at.port)?.agent_lid(node.info?.node_type()))
    }

    pub(super) fn agent_lids(&self) -> Lids<'_, 's> {
        let snapshot = self.snapshot();
        let is_whole = self.is_whole_fabric.get();
        // A port that did not answer may have any LID.
        let is_hidden = |port: &Port| {
            [port.peer.err(), port.attribute().err()]
                .iter()
                .flatten()
                .any(|it| it.failure().is_some())
        };
        let doubt = match is_whole {
            true if !snapshot.ports().any(|it| is_hidden(it.1)) => SharedLidRisk::None,
            true => SharedLidRisk::PartHidden,
            false => SharedLidRisk::RestUnknown,
        };
        Lids {
            survey: self,
            // The administrator may hide the links that lead to a port.
            reachable: (is_whole && self.session.view.is_none()).then(|| Reached::all(&snapshot)),
            shared: snapshot.lid_clashes().into_iter().flatten().collect(),
            doubt,
        }
    }

    /// For a walk that is still going on. What is read by these must be checked after it.
    pub(super) fn claimed_lids(&self) -> Lids<'_, 's> {
        Lids {
            survey: self,
            reachable: None,
            shared: FxHashSet::default(),
            doubt: SharedLidRisk::None,
        }
    }
}

/// The LIDs at which agents may be asked.
pub(super) struct Lids<'a, 's> {
    survey: &'a Survey<'s>,
    reachable: Option<Reached>,
    shared: FxHashSet<PortId>,
    doubt: SharedLidRisk,
}

/// Why a LID might lead to a port other than the one that is known to have it.
#[derive(Clone, Copy, PartialEq)]
enum SharedLidRisk {
    None,
    PartHidden,
    RestUnknown,
}

impl Lids<'_, '_> {
    /// For a caller that confirms every LID itself, once it has read from it.
    pub fn confirmed_later(self) -> Self {
        Self { doubt: SharedLidRisk::None, ..self }
    }

    /// The LID of a LID port, or the reason why nothing but SMPs can get there.
    pub fn of(&self, at: PortId) -> Reading<Lid> {
        let lid = self.survey.own_lid(at)?;
        if self.shared.contains(&at) {
            return Err(Gap::Skipped(Reason::SharedLid));
        }
        if self.survey.cut_off.borrow().contains(&at) {
            return Err(super::cut_off::gap());
        }
        let is_active = self.survey.session.port().is_active;
        let is_reachable = self.reachable.as_ref().map_or(is_active, |all| all.contains(at));
        is_reachable.then_some(lid).ok_or(Gap::Skipped(Reason::NoActivePath))
    }

    /// Puts the first question to an agent, and gives its answer only if it comes from `at`.
    pub async fn ask_first<T>(
        &self,
        at: PortId,
        ask: impl AsyncFnOnce(Lid) -> Reading<T>,
    ) -> Reading<T> {
        let lid = self.of(at)?;
        if self.doubt == SharedLidRisk::RestUnknown {
            self.confirm(at).await?;
        }
        let answer = ask(lid).await;
        // Across a fabric, asking first spares a slow SMP for each agent behind a dead switch.
        if self.doubt == SharedLidRisk::PartHidden
            && answer.as_ref().err().is_none_or(|gap| gap.is_refusal())
        {
            self.confirm(at).await?;
        }
        answer
    }

    pub async fn confirm(&self, at: PortId) -> Reading<()> {
        let to = self.survey.addressee(at)?;
        let is_known = self.doubt == SharedLidRisk::None
            || self.survey.way_to(at).0 == Path::Lid(to.lid)
            || self.survey.confirmed.borrow().contains(&at);
        if !is_known {
            // Boxed, since most runs over a whole fabric never need it.
            Box::pin(self.survey.confirm(to)).await?;
            self.survey.confirmed.borrow_mut().insert(at);
        }
        Ok(())
    }
}

/// The ports at the other end of the Active links that a packet can take from `at`.
fn onward(snapshot: &Snapshot, at: PortId) -> impl Iterator<Item = PortId> {
    let node = snapshot.node(at.guid);
    let exits = node.ports.iter().filter(move |port| node.is_switch() || port.number == at.port);
    let far_ends = exits.filter_map(|port| Some(snapshot.active_link(node, port)?.ends[1]));
    far_ends.map(|(node, port)| node.id(node.lid_port(port.number)))
}

/// LID ports that packets other than SMPs can reach.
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
    snapshot.local.map(|at| PortId { port: snapshot.node(at.guid).lid_port(at.port), ..at })
}
