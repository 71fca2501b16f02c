//! Reading forwarding tables.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use futures_util::{Stream, StreamExt, stream};
use madcap_core::policy::multicast::{self, Extent};
use madcap_core::policy::unicast;
use madcap_core::wire::{Block, Layout, Lid, LinearBlock, MulticastBlock, PortNumber, SwitchInfo};

use super::agent::Sma;
use super::{NODES_AT_ONCE, REQUESTS_PER_NODE, Survey};
use crate::snapshot::{
    Gap, MulticastGroup, MulticastTable, PortId, Reading, Selection, UnicastTable, Unknown, decided,
};

/// Which tables to read, and how much of them.
#[derive(Clone)]
pub struct Tables {
    pub unicast: bool,
    pub multicast: Option<Extent>,
    pub lids: RangeInclusive<Lid>,
}

impl Survey<'_> {
    /// Reads the tables of the selected switches, whose SwitchInfo must have been asked for.
    pub async fn read_routes(&self, selection: Selection, tables: &Tables) {
        let switches: Vec<(PortId, u8, Reading<SwitchInfo>)> = (selection
            .nodes(&self.snapshot())
            .iter())
        .filter_map(|node| {
            Some((node.id(PortNumber::MANAGEMENT), node.port_count, node.switch.as_ref()?.info))
        })
        .collect();
        let each = async |(at, port_count, info): (PortId, u8, Reading<SwitchInfo>)| {
            let sma = self.sma(at);
            let (mut unicast, mut multicast) = (Err(Gap::NOT_REQUESTED), Err(Gap::NOT_REQUESTED));
            if tables.unicast {
                unicast = read_unicast(&sma, info, tables.lids.clone()).await;
            }
            if let Some(extent) = tables.multicast {
                multicast =
                    read_multicast(&sma, info, port_count, extent, tables.lids.clone()).await;
            }
            self.note(at, |node| {
                if let Some(switch) = &mut node.switch {
                    (switch.unicast, switch.multicast) = (unicast, multicast);
                }
            });
        };
        stream::iter(switches).for_each_concurrent(NODES_AT_ONCE, each).await;
    }
}

/// The blocks as they arrive, each with the LID of its first entry.
fn fetch<A: Layout>(
    sma: &Sma<'_>,
    blocks: impl Iterator<Item = (Block, Lid)>,
) -> impl Stream<Item = (Block, Lid, Reading<A>)> {
    let requests =
        stream::iter(blocks).map(async |(block, first)| (block, first, sma.block(block).await));
    requests.buffer_unordered(REQUESTS_PER_NODE)
}

/// The planned LIDs of a block that could not be read.
fn unknown(first: Lid, length: usize, gap: Gap, planned: &RangeInclusive<Lid>) -> Option<Unknown> {
    Unknown { first, last: Lid(first.0.saturating_add(length as u16 - 1)), failure: gap.failure()? }
        .within(planned)
}

async fn read_unicast(
    sma: &Sma<'_>,
    info: Reading<SwitchInfo>,
    wanted: RangeInclusive<Lid>,
) -> Reading<UnicastTable> {
    let plan = decided(unicast::plan(&info?, wanted))?;
    let lids = plan.lids();
    let ports = vec![PortNumber::NO_ROUTE.0; usize::from(lids.end().0 - lids.start().0) + 1];
    let mut table =
        UnicastTable { first: *lids.start(), ports, unknown: Vec::new(), lid_zero: None };
    let mut blocks = std::pin::pin!(fetch::<LinearBlock>(sma, plan.blocks()));
    while let Some((_, first, block)) = blocks.next().await {
        match block {
            Ok(block) => {
                table.lid_zero = table.lid_zero.or(block.get(0).filter(|_| first == Lid(0)));
                for (lid, port) in
                    (first.0..=u16::MAX).zip(block.entries()).filter(|it| lids.contains(&Lid(it.0)))
                {
                    table.ports[usize::from(lid - table.first.0)] = port.0;
                }
            }
            Err(gap) => table.unknown.extend(unknown(first, LinearBlock::LEN, gap, &lids)),
        }
    }
    Unknown::merge(&mut table.unknown);
    Ok(table)
}

async fn read_multicast(
    sma: &Sma<'_>,
    info: Reading<SwitchInfo>,
    port_count: u8,
    extent: Extent,
    wanted: RangeInclusive<Lid>,
) -> Reading<MulticastTable> {
    let plan = decided(multicast::plan(&info?, port_count, extent, wanted))?;
    let lids = plan.lids();
    let mut members: BTreeMap<Lid, Vec<PortNumber>> = BTreeMap::new();
    let mut gaps = Vec::new();
    let mut blocks = std::pin::pin!(fetch::<MulticastBlock>(sma, plan.blocks()));
    while let Some((block, first, masks)) = blocks.next().await {
        match (block, masks) {
            (Block::Multicast { position, .. }, Ok(masks)) => {
                for (lid, mask) in (first.0..=u16::MAX)
                    .map(Lid)
                    .zip(masks.entries())
                    .filter(|it| lids.contains(&it.0))
                {
                    for port in
                        MulticastBlock::ports(position, mask).filter(|port| port.0 <= port_count)
                    {
                        members.entry(lid).or_default().push(port);
                    }
                }
            }
            (_, masks) => gaps.extend(
                masks.err().and_then(|gap| unknown(first, MulticastBlock::LEN, gap, &lids)),
            ),
        }
    }
    Unknown::merge(&mut gaps);
    // With one position missing, a group's other ports would pass for all of them.
    members.retain(|&lid, _| !gaps.iter().any(|range| range.contains(lid)));
    let groups = members.into_iter().map(|(lid, mut ports)| {
        ports.sort_unstable();
        MulticastGroup { lid, ports }
    });
    Ok(MulticastTable {
        first: *lids.start(),
        last: *lids.end(),
        groups: groups.collect(),
        unknown: gaps,
    })
}
