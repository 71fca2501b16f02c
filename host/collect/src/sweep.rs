//! All that is read of a whole fabric once it has been discovered.

use madcap_core::policy::congestion::BlockSize;
use madcap_core::policy::multicast::Extent;
use madcap_core::policy::performance::{Scope, node_agent};
use madcap_model::{AnyLid, Gaps, Node, Selection, Snapshot, Topic};

use super::{CongestionDetail, CounterDetail, Survey, Tables};

#[derive(Clone, Copy, Default)]
pub struct Sweep {
    pub scope: Scope,
    /// How far to read multicast tables. With `None`, no table is read.
    pub tables: Option<Extent>,
    pub congestion: bool,
    pub block_size: Option<BlockSize>,
}

impl Sweep {
    /// The gaps in what it asks for, and in whatever else a saved snapshot has.
    pub fn gaps(self, snapshot: &Snapshot) -> Gaps {
        let mut topics = vec![Topic::Fdr10, Topic::SubnetManager, Topic::Counters];
        if self.tables.is_some() || snapshot.has_routes() {
            topics.extend([Topic::UnicastTable, Topic::MulticastTable]);
        }
        let mut gaps = Gaps::of(snapshot, Selection::FABRIC, &topics);
        if self.congestion || snapshot.has_congestion() {
            gaps.add_congestion(snapshot, Selection::FABRIC);
        }
        gaps
    }
}

impl Survey<'_> {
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
