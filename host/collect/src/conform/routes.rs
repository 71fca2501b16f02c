//! The tests of how SMPs reach the node, and pass through it.

use madcap_core::wire::{AttributeId, DirectedRoute, Lid, NodeInfo, PortNumber};
use madcap_model::Cause;

use super::rules::{self, Rule};
use super::verdict::{answered, holds};
use super::{Shortfall, Subject, Verdict};
use crate::agent::{Path, Sma};

impl<'s> Subject<'_, 's> {
    pub(super) async fn test_routes(&self, lid: &Verdict<Lid>) -> Vec<(&'static Rule, Verdict)> {
        vec![
            (&rules::DIRECTED_REPLY, self.directed_reply().await),
            (&rules::DIRECTED_ONWARD, self.onward().await),
            (&rules::DIRECTED_DEAD_END, self.dead_end().await),
            (&rules::LID_ROUTED, self.by_lid(lid).await),
        ]
    }

    pub(super) fn sma_by(&self, path: Path) -> Sma<'s> {
        Sma::new(self.survey.session, path, self.survey.keys.of(Some(self.node.port_guid())))
    }

    pub(super) fn route(&self) -> Verdict<DirectedRoute> {
        let route = self.sma.path().route().ok_or(Shortfall::skipped(
            "the node was reached by LID; give its name or a directed route",
        ))?;
        Some(route)
            .filter(|route| route.hop_count() > 0)
            .ok_or(Shortfall::skipped("the node is this host's own, so no route leads to it"))
    }

    fn route_out_of(&self, port: PortNumber) -> Verdict<Path> {
        self.route()?
            .then(port)
            .map(Path::Directed)
            .ok_or(Shortfall::skipped("no route can be longer"))
    }

    async fn directed_reply(&self) -> Verdict {
        let hops = usize::from(self.route()?.hop_count());
        let reply = answered("NodeInfo", self.sma.get_with_keys(AttributeId::NODE_INFO, 0).await)?;
        holds(reply.header.is_returning(), || "the reply lacks the direction bit".into())?;
        let (noted, arrival) = (reply.smp().return_path[hops], self.node.local_port());
        holds(noted == arrival.0, || {
            format!(
                "the return path has port {noted} for the last hop, and LocalPortNum is {arrival}"
            )
        })
    }

    /// Out by the port of arrival, since the node there is known to answer.
    async fn onward(&self) -> Verdict {
        self.switch()?;
        let port = self.node.local_port();
        let (path, back) = (
            self.route_out_of(port)?,
            self.route()?.split_last().map_or(DirectedRoute::LOCAL, |it| it.0),
        );
        let (session, keys) = (self.survey.session, self.survey.keys);
        let key = keys.behind(Some(self.node.port_guid()), port);
        let before = Sma::new(session, Path::Directed(back), key).get::<NodeInfo>(0).await;
        let before = before
            .map_err(|_| Shortfall::skipped("the node before it does not answer"))?
            .node_guid();
        let found: NodeInfo = answered(
            format!("NodeInfo out of port {port}"),
            Sma::new(session, path, key).get(0).await,
        )?;
        holds(found.node_guid() == before, || {
            format!("out of port {port}, {} answered, and not {before}", found.node_guid())
        })
    }

    async fn dead_end(&self) -> Verdict {
        let port = if self.node.is_switch() { self.port_past_the_last()? } else { self.at.port };
        match self.sma_by(self.route_out_of(port)?).asked_once().get::<NodeInfo>(0).await {
            Ok(found) => Err(Shortfall::Failed(format!(
                "out of port {port}, {} answered",
                found.node_guid()
            ))),
            Err(gap) if gap.cause() == Some(Cause::Timeout) || gap.is_refusal() => Ok(()),
            Err(gap) => answered("NodeInfo", Err(gap)),
        }
    }

    async fn by_lid(&self, lid: &Verdict<Lid>) -> Verdict {
        let lid = lid.clone()?;
        let found: NodeInfo =
            answered(format!("NodeInfo at LID {lid}"), self.sma_by(Path::Lid(lid)).get(0).await)?;
        holds(found.node_guid() == self.node.node_guid(), || {
            format!("at LID {lid}, {} answered", found.node_guid())
        })
    }
}
