//! Discovering the fabric by directed routes, which works before any subnet manager has run.

use std::future::ready;

use futures_util::{StreamExt, stream};
use madcap_core::wire::Key;
use madcap_formats::capture::Addition;
use madcap_model::{Gap, Node, PortId, Reading, Reason, Snapshot};

use super::agent::Path;
use super::visit::is_open;
use super::{NODES_AT_ONCE, READINGS, Survey, Wants};
use crate::error::{Error, Result, Unreachable};

/// How often nodes with lost requests are visited again, as long as that helps.
const REVISITS: usize = 3;

impl Survey<'_> {
    /// Finds every node and link. If a link changes meanwhile, it starts again.
    pub async fn walk(&self, wants: Wants) -> Result<()> {
        let mut changed = Vec::new();
        for reading in 1..=READINGS {
            self.walk_telling(wants, drop).await?;
            let before = std::mem::replace(&mut changed, self.changed_links());
            if changed.is_empty()
                || changed == before
                || reading == READINGS
                || self.session.may_ask(Addition::SecondLook).is_err()
            {
                break;
            }
            self.forget();
        }
        self.mark_changed_links(changed);
        Ok(())
    }

    /// Walks once, and `visited` hears of each LID port as soon as it has been read.
    pub(super) async fn walk_telling(&self, wants: Wants, visited: impl Fn(PortId)) -> Result<()> {
        self.is_whole_fabric.set(self.watched.is_none());
        self.walk_outward(wants, |_| false, visited).await
    }

    pub(super) async fn walk_until(
        &self,
        wants: Wants,
        is_done: impl Fn(&Snapshot) -> bool,
    ) -> Result<()> {
        self.walk_outward(wants, is_done, drop).await
    }

    pub(super) async fn start(&self) -> Result<PortId> {
        self.reach_local().await.map_err(|gap| match self.session.view {
            Some(_) => Unreachable::Administrator(gap).into(),
            None => Unreachable::LocalNode(gap).into(),
        })
    }

    /// Walks outward, one distance at a time. That gives shortest routes, and since a cable is
    /// probed from its nearer end before its far node is visited, it is probed only once.
    async fn walk_outward(
        &self,
        wants: Wants,
        is_done: impl Fn(&Snapshot) -> bool,
        visited: impl Fn(PortId),
    ) -> Result<()> {
        self.start().await?;
        let wants = Wants { neighbours: true, ..wants };
        let mut blame = Default::default();
        let mut before = None;
        for round in 0..=REVISITS {
            while !self.unvisited.borrow().is_empty() {
                let level = stream::iter(self.unvisited.take()).take_while(|_| {
                    ready(
                        !is_done(&self.snapshot())
                            && madcap_formats::check_size(&self.snapshot()).is_ok(),
                    )
                });
                let each = async |at| {
                    let watched = self.watched.filter(|_| self.look(at, Node::is_switch));
                    let only = watched.map(|it| it.walked_ports(at.guid));
                    self.visit(at, only.as_deref(), wants).await;
                    visited(at);
                };
                level.for_each_concurrent(NODES_AT_ONCE, each).await;
                madcap_formats::check_size(&self.snapshot()).map_err(Error::TooLarge)?;
            }
            if !is_done(&self.snapshot()) {
                self.add_strays(wants, &visited).await;
            }
            let again = self.worth_another_visit();
            let progress =
                Some((self.snapshot().nodes().len(), again.iter().map(|it| it.1).sum::<usize>()));
            if again.is_empty()
                || progress == before
                || round == REVISITS
                || is_done(&self.snapshot())
            {
                break;
            }
            before = progress;
            let again: Vec<PortId> = again.into_iter().map(|it| it.0).collect();
            self.take_detours(&again, &mut blame);
            self.unvisited.replace(again);
        }
        self.snapshot.borrow_mut().mark_local_port_down();
        Ok(())
    }

    /// The administrator may show ports in our partitions, and hide the switches that lead to them.
    async fn add_strays(&self, wants: Wants, visited: impl Fn(PortId)) {
        let (Some(view), None) = (&self.session.view, self.watched) else { return };
        for lid in view.lids(self.session).await {
            let _ = self.reach(Path::Lid(lid), Key::NONE).await;
            for at in self.unvisited.take() {
                self.visit(at, None, wants).await;
                self.note(at, |node| {
                    let ports =
                        node.ports.iter_mut().filter(|it| it.peer == Err(Gap::NOT_REQUESTED));
                    ports.for_each(|port| port.peer = Err(Reason::NoRecord.into()));
                });
                visited(at);
            }
        }
    }

    /// The LID ports behind which requests went unanswered, each with how many.
    ///
    /// A silent neighbour counts only where the path is known to lose packets. Otherwise it is
    /// dead, and asking again would only double the wait.
    fn worth_another_visit(&self) -> Vec<(PortId, usize)> {
        fn lost<T>(reading: &Reading<T>) -> usize {
            usize::from(is_open(reading) && matches!(reading, Err(Gap::Failed(_))))
        }
        let losses = |node: &Node, at: PortId| {
            let is_lossy = self.lossy.borrow().contains(&at);
            let ports = node.ports.iter().filter(|port| node.lid_port(port.number) == at.port);
            let of_ports = ports.map(|port| {
                lost(&port.info)
                    + lost(&port.vendor_info.get())
                    + lost(&port.subnet_manager.get())
                    + lost(&port.peer) * usize::from(is_lossy)
            });
            lost(&node.description) + lost(&node.switch_info()) + of_ports.sum::<usize>()
        };
        let snapshot = self.snapshot();
        let all = snapshot.nodes().iter().flat_map(|node| {
            node.lid_ports().map(|port| (node.id(port.number), losses(node, node.id(port.number))))
        });
        all.filter(|it| it.1 > 0).collect()
    }
}
