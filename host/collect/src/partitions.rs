//! Reading the end ports' tables of partition keys.

use futures_util::{StreamExt, stream};
use madcap_core::policy::tables::{self, Owner, Table};
use madcap_core::wire::{PKeyBlock, PortState};
use madcap_formats::capture::Addition;
use madcap_model::{Node, PKeys, PortId, Reading, Selection, Technology, decided};

use super::{NODES_AT_ONCE, Survey};

impl Survey<'_> {
    /// Reads whole tables. The ports' PortInfo must have been asked for.
    pub async fn read_partitions(&self, selection: Selection) {
        self.read_p_keys(self.agents(selection), usize::MAX).await;
    }

    /// Reads as much as it takes to tell that no port is isolated. As a rule that is one block of each.
    pub(super) async fn look_for_isolated_ports(&self) {
        if self.session.may_ask(Addition::Partitions).is_err()
            || self.session.technology() != Technology::InfiniBand
        {
            return;
        }
        let mut ports = self.agents(Selection::FABRIC);
        ports.retain(|&at| {
            let state = |node: &Node| node.port_attribute(at.port).map(|info| info.state());
            self.look(at, |node| !node.is_switch() && state(node) == Ok(PortState::ACTIVE))
        });
        self.read_p_keys(ports.clone(), 1).await;
        if !self.snapshot().isolated_ports().is_empty() {
            self.read_p_keys(ports, usize::MAX).await;
        }
    }

    async fn read_p_keys(&self, ports: Vec<PortId>, most_blocks: usize) {
        let each = async |at: PortId| {
            let keys = self.p_keys(at, most_blocks).await.map_err(|gap| gap.unless_refused());
            self.note(at, |node| node.port_mut(at.port).partitions = keys.into());
        };
        stream::iter(ports).for_each_concurrent(NODES_AT_ONCE, each).await;
    }

    async fn p_keys(&self, at: PortId, most_blocks: usize) -> Reading<PKeys> {
        let plan = self.look(at, |node| {
            let (info, port) = (node.info?, node.port_info(at.port)?);
            let owner = Owner::new(&info, None, node.capabilities(at.port)?, at.port, &port);
            decided(tables::plan(Table::PKeys, &owner))
        })?;
        let (sma, mut keys) = (self.sma(at), Vec::new());
        for (block, entries) in plan.blocks().take(most_blocks) {
            let block: PKeyBlock = sma.block(block).await?;
            keys.extend(block.entries().take(entries).filter(|it| it.is_valid()).map(|it| it.0));
        }
        Ok(PKeys { keys, is_whole: plan.blocks().count() <= most_blocks })
    }
}
