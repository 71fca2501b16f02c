//! The tests of tables: all that is advertised is there, and no more.

use madcap_core::policy::multicast::{self, Extent, Top};
use madcap_core::policy::tables::{self, Owner, Table};
use madcap_core::policy::unicast;
use madcap_core::wire::{
    Block, CapabilityMask, Class, GuidBlock, Lid, LinearBlock, Mad, MulticastBlock, PortInfo,
    PortNumber, VirtualLanes,
};
use madcap_model::{AttributeRef, Reading};

use super::rules::{self, Rule};
use super::verdict::{Refusal, answered, applies, as_advertised, holds, refused};
use super::{Shortfall, Subject, Verdict};

const NO_END: &str = "the table has every block that a modifier can name";

fn name(block: Block) -> String {
    format!(
        "{} with the modifier {:#x}",
        AttributeRef::new(Class::SUBNET, block.attribute()),
        block.modifier()
    )
}

impl Subject<'_, '_> {
    pub(super) async fn test_tables(&self) -> Vec<(&'static Rule, Verdict)> {
        vec![
            (&rules::GUID_TABLE, self.guids().await),
            (&rules::GUID_TABLE_PAST_END, self.past_own_end(Table::Guids).await),
            (&rules::P_KEY_TABLE, self.p_keys().await),
            (&rules::P_KEY_TABLE_PAST_END, self.past_own_end(Table::PKeys).await),
            (&rules::SL_TO_VL, self.sl_to_vl().await),
            (&rules::VL_ARBITRATION, self.whole(Table::VlArbitration, self.cabled_port()).await),
            (&rules::VL_ARBITRATION_PAST_END, self.past_own_end(Table::VlArbitration).await),
            (&rules::LINEAR_TOP, self.linear_top()),
            (&rules::LINEAR_TABLE, self.linear_table().await),
            (&rules::LINEAR_TABLE_PAST_END, self.past_linear_end().await),
            (&rules::MULTICAST_TOP, self.multicast_top()),
            (&rules::MULTICAST_TABLE, self.multicast_table().await),
            (&rules::MULTICAST_TABLE_PAST_END, self.past_multicast_end().await),
        ]
    }

    fn cabled_port(&self) -> PortNumber {
        self.ports().next().unwrap_or_default()
    }

    async fn ask(&self, block: Block) -> Reading<Mad> {
        self.sma.get_with_keys(block.attribute(), block.modifier()).await
    }

    async fn has_all(&self, blocks: impl IntoIterator<Item = Block>) -> Verdict {
        for block in blocks {
            answered(name(block), self.ask(block).await)?;
        }
        Ok(())
    }

    async fn lacks(&self, block: Block) -> Verdict {
        refused(name(block), self.ask(block).await, Refusal::BadValue)
    }

    async fn plan(&self, table: Table, port: PortNumber) -> Verdict<tables::Plan> {
        // A port that does not answer has failed a test of its own.
        let info: PortInfo =
            self.sma.get(port.0.into()).await.map_err(|_| {
                Shortfall::skipped(format!("PortInfo of port {port} cannot be read"))
            })?;
        if table == Table::VlArbitration && info.vl_cap() == VirtualLanes::VL0 {
            return Err(Shortfall::skipped("the port has one VL, so nothing to arbitrate"));
        }
        applies(tables::plan(
            table,
            &Owner::new(&self.node, self.switch.as_ref(), self.capabilities(), port, &info),
        ))
    }

    async fn whole(&self, table: Table, port: PortNumber) -> Verdict {
        self.has_all(self.plan(table, port).await?.blocks().map(|(block, _)| block)).await
    }

    async fn past_own_end(&self, table: Table) -> Verdict {
        let port = if table == Table::VlArbitration { self.cabled_port() } else { self.at.port };
        let count = self.plan(table, port).await?.blocks().count();
        self.lacks(match table {
            Table::Guids => Block::Guids { port, index: count as u8 },
            Table::PKeys => Block::PKeys { port, index: count as u16 },
            _ => Block::VlArbitration { port, part: 5 },
        })
        .await
    }

    async fn guids(&self) -> Verdict {
        self.whole(Table::Guids, self.at.port).await?;
        let block = Block::Guids { port: self.at.port, index: 0 };
        let first = answered(name(block), self.ask(block).await)?
            .data::<GuidBlock>()
            .get(0)
            .unwrap_or_default();
        holds(first == self.node.port_guid(), || {
            format!("the first entry is {first}, and PortGUID is {}", self.node.port_guid())
        })
    }

    async fn p_keys(&self) -> Verdict {
        self.whole(Table::PKeys, self.at.port).await?;
        if self.switch.is_some_and(|switch| switch.partition_enforcement_cap() > 0) {
            for port in [self.cabled_port(), PortNumber(self.node.port_count())] {
                self.whole(Table::PKeys, port).await?;
            }
        }
        Ok(())
    }

    async fn sl_to_vl(&self) -> Verdict {
        let port = self.cabled_port();
        if self.capabilities().has(CapabilityMask::SL_MAPPING) {
            return self.whole(Table::SlToVl, port).await;
        }
        let block = Block::SlToVl { input: port, output: port };
        as_advertised("SLtoVLMappingTable", self.ask(block).await, false)
    }

    pub(super) fn linear_end(&self) -> Verdict<Lid> {
        applies(unicast::capacity_end(&self.switch()?))
    }

    fn linear_top(&self) -> Verdict {
        let (top, end) = (self.switch()?.linear_fdb_top(), self.linear_end()?);
        holds(top <= end, || format!("LinearFDBTop is {top}, and the table ends at LID {end}"))
    }

    async fn linear_table(&self) -> Verdict {
        let end = self.linear_end()?;
        let lids = [Lid(0), self.switch()?.linear_fdb_top().min(end), end];
        self.has_all(lids.map(|lid| Block::Linear { index: lid.0 / LinearBlock::LEN as u16 })).await
    }

    async fn past_linear_end(&self) -> Verdict {
        self.lacks(Block::Linear { index: self.linear_end()?.0 / LinearBlock::LEN as u16 + 1 })
            .await
    }

    fn multicast_top(&self) -> Verdict {
        let switch = self.switch()?;
        holds(!matches!(Top::of(&switch), Top::Illegal(_)), || {
            format!("MulticastFDBTop is {:#x}", switch.multicast_fdb_top().0)
        })
    }

    /// The blocks that hold the entries of one LID.
    fn multicast_blocks(&self, lid: Lid) -> Verdict<impl Iterator<Item = Block>> {
        let plan = multicast::plan(&self.switch()?, self.node.port_count(), Extent::All, lid..=lid);
        Ok(applies(plan)?.blocks().map(|(block, _)| block))
    }

    async fn multicast_table(&self) -> Verdict {
        let end = applies(multicast::capacity_end(&self.switch()?))?;
        self.has_all(
            self.multicast_blocks(Lid::FIRST_MULTICAST)?.chain(self.multicast_blocks(end)?),
        )
        .await
    }

    async fn past_multicast_end(&self) -> Verdict {
        let end = applies(multicast::capacity_end(&self.switch()?))?;
        let index = (end.0 - Lid::FIRST_MULTICAST.0) / MulticastBlock::LEN as u16 + 1;
        let position = MulticastBlock::locate(PortNumber(self.node.port_count())).0 + 1;
        let outside = [
            (index < 512).then_some(Block::Multicast { index, position: 0 }),
            (position < 16).then_some(Block::Multicast { index: 0, position }),
        ];
        let mut verdict = Err(Shortfall::skipped(NO_END));
        for block in outside.into_iter().flatten() {
            self.lacks(block).await?;
            verdict = Ok(());
        }
        verdict
    }
}
