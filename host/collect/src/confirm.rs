//! Making sure that a LID leads to the node that is meant.
//!
//! A port only says which LID it has. Another may have the same, and be the one that packets reach.

use madcap_core::wire::{AttributeId, Key};
use madcap_formats::capture::Addition;
use madcap_model::{Cause, Failure, Gap, PortId, Reading, Topic};

use super::Survey;
use super::agent::{Path, Sma};
use super::write::{Addressee, Owner};

impl Survey<'_> {
    pub(super) fn addressee(&self, at: PortId) -> Reading<Addressee> {
        let lid = self.own_lid(at)?;
        let owner = match self.way_to(at) {
            (path, Some(guid)) if path == Path::Lid(lid) => Owner::Presumed(guid),
            _ => Owner::Port(at),
        };
        Ok(Addressee { lid, owner })
    }

    pub async fn confirm(&self, addressee: Addressee) -> Reading<()> {
        self.confirm_by(self, addressee).await
    }

    /// The same, with only what `witness` knows of the routes.
    pub(super) async fn confirm_by(&self, witness: &Self, to: Addressee) -> Reading<()> {
        let (node, port) = match to.owner {
            Owner::Whoever => return Ok(()),
            Owner::Presumed(_) if !self.session.port().has_smi => return Ok(()),
            Owner::Port(at) => (Some(at.guid), self.snapshot().port(at).and_then(|it| it.guid)),
            Owner::Guid(guid) | Owner::Presumed(guid) => (None, Some(guid)),
        };
        if self.session.may_ask(Addition::LidCheck).is_err() {
            if let Owner::Port(at) = to.owner {
                self.note_not_asked(at, Topic::LidOwner);
            }
            return Ok(());
        }
        let ask = async |path: Path, key: Key| Sma::new(self.session, path, key).node_info().await;
        let failed = |cause| Gap::from(Failure::of_smp(AttributeId::NODE_INFO, cause));
        let is_presumed = matches!(to.owner, Owner::Presumed(_));
        let found = if is_presumed && !self.keys.differ_by_port() {
            // The user may lack the M_Key. Each try would then count as a violation, and the local
            // port would refuse to start a directed route.
            Sma::new(self.session, Path::Lid(to.lid), self.keys.of(None))
                .asked_once()
                .node_info()
                .await
        } else {
            witness.ask_at_lid(to.lid, ask).await.map_err(|it| it.gap)
        };
        let found = match found {
            Ok(found) => found,
            Err(_) if is_presumed => return Ok(()),
            Err(Gap::Failed(failure)) if failure.is_silence() => {
                return Err(failed(Cause::LidUnconfirmed));
            }
            Err(gap) => return Err(gap.failure().map_or(failed(Cause::LidUnconfirmed), Gap::from)),
        };
        let is_meant = match node {
            Some(node) => {
                node == found.node_guid() && port.is_none_or(|it| it == found.port_guid())
            }
            None => [found.node_guid(), found.port_guid()].map(Some).contains(&port),
        };
        // Of two ports of one adapter, it is the port that is another.
        let other =
            if Some(found.node_guid()) == node { found.port_guid() } else { found.node_guid() };
        is_meant.then_some(()).ok_or(failed(Cause::LidLeadsElsewhere { guid: other.into() }))
    }
}
