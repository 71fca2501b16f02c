//! All that is read of a whole fabric once it has been discovered.

use madcap_core::policy::congestion::BlockSize;
use madcap_core::policy::multicast::Extent;
use madcap_core::policy::performance::{Scope, node_agent};
use madcap_model::{AnyLid, Gaps, Node, PortId, Selection, Snapshot, Topic};

use super::{CongestionDetail, CounterDetail, Equipment, Survey, Tables};

#[derive(Clone, Copy, Default)]
pub struct Sweep {
    pub scope: Scope,
    /// How far to read multicast tables. With `None`, no table is read.
    pub tables: Option<Extent>,
    pub congestion: bool,
    pub block_size: Option<BlockSize>,
    /// Each device's cables and inventory.
    pub cables: bool,
    pub partitions: Option<PartitionDetail>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PartitionDetail {
    /// As much as it takes to find a port that can talk to nobody.
    Isolation,
    Whole,
}

impl Sweep {
    /// The gaps in what it asks for, and in whatever else a saved snapshot has.
    pub fn gaps(self, snapshot: &Snapshot) -> Gaps {
        self.gaps_of(snapshot, Selection::FABRIC, std::iter::empty())
    }

    /// The same for some nodes, with the failures at `other` ports.
    pub fn gaps_of(
        self,
        snapshot: &Snapshot,
        selection: Selection,
        other: impl Iterator<Item = PortId>,
    ) -> Gaps {
        let mut topics = vec![Topic::Fdr10, Topic::SubnetManager, Topic::Counters];
        if self.tables.is_some() || snapshot.has_routes() {
            topics.extend([Topic::UnicastTable, Topic::MulticastTable]);
        }
        let mut gaps = Gaps::of(snapshot, selection, &topics);
        gaps.add_failures_at(snapshot, other, &topics);
        // A host that was not found may be behind any port that did not answer.
        if !snapshot.chosen.unmatched.is_empty() {
            let silent = snapshot.ports().filter(|it| it.1.peer.is_err_and(|gap| gap.is_failure()));
            gaps.add_failures_at(snapshot, silent.map(|(node, port)| node.id(port.number)), &[]);
        }
        if self.congestion || snapshot.has_congestion() {
            gaps.add_congestion(snapshot, selection);
        }
        if self.partitions == Some(PartitionDetail::Whole) {
            gaps.add_partitions(snapshot, selection);
        }
        if snapshot.has_cables() {
            gaps.add_cables(snapshot, selection);
        }
        if self.cables || snapshot.has_inventory() {
            gaps.add_inventory(snapshot, selection);
        }
        gaps
    }
}

impl Survey<'_> {
    /// The part of a sweep that `--cables` adds.
    pub async fn sweep_cables(&self, sweep: Sweep) {
        if sweep.cables {
            let wanted = Equipment { boards: true, cables: true, histograms: false };
            self.read_equipment(Selection::FABRIC, sweep.scope, wanted).await;
        }
    }

    pub async fn sweep(&self, sweep: Sweep) {
        let all = Selection::FABRIC;
        self.read_performance_agents(all, sweep.scope).await;
        self.read_counters(all, CounterDetail::Ports).await;
        if sweep.tables.is_some() {
            self.read_routes(
                all,
                &Tables { unicast: true, multicast: sweep.tables, lids: AnyLid::ALL },
            )
            .await;
        }
        if sweep.cables {
            self.read_adaptive_routing(all).await;
        }
        self.sweep_cables(sweep).await;
        match sweep.partitions {
            Some(PartitionDetail::Isolation) => self.look_for_isolated_ports().await,
            Some(PartitionDetail::Whole) => self.read_partitions(all).await,
            None => {}
        }
        if sweep.congestion {
            let is_asked = |node: &Node| {
                node.info.is_ok_and(|info| node_agent(info.node_type(), sweep.scope).is_run())
            };
            self.read_congestion(
                all,
                is_asked,
                CongestionDetail::Settings { block_size: sweep.block_size, log: false },
            )
            .await;
        }
    }
}
