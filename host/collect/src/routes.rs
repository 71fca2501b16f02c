//! Reading forwarding tables.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use futures_util::{StreamExt, stream};
use madcap_core::policy::multicast::{self, Extent};
use madcap_core::policy::unicast;
use madcap_core::wire::omni_path::{self, Blocks};
use madcap_core::wire::{AttributeId, Block, Lid, LinearBlock, MulticastBlock, PortNumber};
use madcap_model::{
    AnyLid, Gap, MulticastGroup, MulticastTable, PerFabric, PortId, Reading, Selection,
    SwitchAttribute, UnicastTable, Unknown, decided, omni_path_blocks,
};

use super::agent::Sma;
use super::{NODES_AT_ONCE, REQUESTS_PER_NODE, Survey};

/// Which tables to read, and how much of them.
#[derive(Clone)]
pub struct Tables {
    pub unicast: bool,
    pub multicast: Option<Extent>,
    pub lids: RangeInclusive<AnyLid>,
}

impl Survey<'_> {
    /// Reads the tables of the selected switches, whose SwitchInfo must have been asked for.
    pub async fn read_routes(&self, selection: Selection, tables: &Tables) {
        let switches: Vec<(PortId, u8, Reading<SwitchAttribute>)> = (selection
            .nodes(&self.snapshot()))
        .filter_map(|node| {
            Some((node.id(PortNumber::MANAGEMENT), node.port_count, node.switch.as_ref()?.info))
        })
        .collect();
        let each = async |(at, port_count, info): (PortId, u8, Reading<SwitchAttribute>)| {
            let read = async || {
                let sma = self.sma(at);
                let (mut unicast, mut multicast) =
                    (Err(Gap::NOT_REQUESTED), Err(Gap::NOT_REQUESTED));
                if tables.unicast {
                    unicast = read_unicast(&sma, info, &tables.lids).await;
                }
                if let Some(extent) = tables.multicast {
                    multicast = read_multicast(&sma, info, port_count, extent, &tables.lids).await;
                }
                (unicast, multicast)
            };
            let (mut unicast, mut multicast) = read().await;
            let mut unknown = unicast
                .iter()
                .flat_map(|it| &it.unknown)
                .chain(multicast.iter().flat_map(|it| &it.unknown));
            if unknown.any(|it| it.failure.is_silence()) && self.asks_for_more_time(at).await {
                (unicast, multicast) = read().await;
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

/// One request for a part of a table. An InfiniBand block comes with the LID of its first entry.
type TableRequest = PerFabric<(Block, Lid), Blocks>;

/// Asks for each of `parts`, and gives `take` each LID in them with each of its output ports.
/// Returns the `planned` LIDs that could not be read.
async fn fetch(
    sma: &Sma<'_>,
    parts: Vec<TableRequest>,
    planned: &RangeInclusive<AnyLid>,
    mut take: impl FnMut(AnyLid, PortNumber),
) -> Vec<Unknown> {
    let ask = async |part: TableRequest| match part {
        PerFabric::InfiniBand((block, first)) => {
            let length = if matches!(block, Block::Linear { .. }) {
                LinearBlock::LEN
            } else {
                MulticastBlock::LEN
            };
            let lids = u32::from(first.0)..u32::from(first.0) + length as u32;
            (lids.clone(), infiniband_entries(sma, block, lids).await)
        }
        PerFabric::OmniPath(run) => {
            (run.lids(), sma.omni_path(run.attribute(), run.modifier(), omni_path_entries).await)
        }
    };
    let mut replies =
        std::pin::pin!(stream::iter(parts).map(ask).buffer_unordered(REQUESTS_PER_NODE));
    let mut unknown = Vec::new();
    while let Some((lids, entries)) = replies.next().await {
        match entries {
            Ok(entries) => entries.into_iter().for_each(|(lid, port)| take(lid, port)),
            Err(gap) => unknown.extend(gap.failure().and_then(|failure| {
                Unknown { first: AnyLid(lids.start), last: AnyLid(lids.end - 1), failure }
                    .within(planned)
            })),
        }
    }
    Unknown::merge(&mut unknown);
    unknown
}

async fn infiniband_entries(
    sma: &Sma<'_>,
    block: Block,
    lids: Range<u32>,
) -> Reading<Vec<(AnyLid, PortNumber)>> {
    let lids = lids.map(AnyLid);
    Ok(match block {
        Block::Multicast { position, .. } => {
            let masks: MulticastBlock = sma.block(block).await?;
            let members =
                |(lid, mask)| MulticastBlock::ports(position, mask).map(move |port| (lid, port));
            lids.zip(masks.entries()).flat_map(members).collect()
        }
        _ => lids.zip(sma.block::<LinearBlock>(block).await?.entries()).collect(),
    })
}

fn omni_path_entries(reply: &omni_path::Mad) -> Option<Vec<(AnyLid, PortNumber)>> {
    Some(if reply.header().attribute_id() == AttributeId::LINEAR_FORWARDING_TABLE {
        reply.linear_entries().ok()?.map(|(lid, port)| (lid.into(), port)).collect()
    } else {
        let entries = reply.multicast_entries().ok()?;
        entries.flat_map(|entry| entry.ports().map(move |port| (entry.lid.into(), port))).collect()
    })
}

/// The requests for `lids`, which a gate has allowed: of the multicast table, if ports are given.
fn parts(
    info: &SwitchAttribute,
    lids: &RangeInclusive<AnyLid>,
    port_count: Option<u8>,
) -> Reading<Vec<TableRequest>> {
    let narrow = lids.start().clamped()..=lids.end().clamped();
    Ok(match (info, port_count) {
        (PerFabric::InfiniBand(info), None) => {
            decided(unicast::plan(info, narrow))?.blocks().map(PerFabric::InfiniBand).collect()
        }
        (PerFabric::InfiniBand(info), Some(ports)) => {
            decided(multicast::plan(info, ports, Extent::All, narrow))?
                .blocks()
                .map(PerFabric::InfiniBand)
                .collect()
        }
        (PerFabric::OmniPath(_), _) => {
            omni_path_blocks(lids, port_count).into_iter().map(PerFabric::OmniPath).collect()
        }
    })
}

pub(super) async fn read_unicast(
    sma: &Sma<'_>,
    info: Reading<SwitchAttribute>,
    wanted: &RangeInclusive<AnyLid>,
) -> Reading<UnicastTable> {
    let lids = info?.table_lids(None, wanted)?;
    let first = *lids.start();
    let (mut ports, mut lid_zero) =
        (vec![PortNumber::NO_ROUTE.0; (lids.end().0 - first.0) as usize + 1], None);
    let take = |lid: AnyLid, port: PortNumber| match lid {
        AnyLid(0) => lid_zero = Some(port),
        _ if lids.contains(&lid) => ports[(lid.0 - first.0) as usize] = port.0,
        _ => {}
    };
    let unknown = fetch(sma, parts(&info?, &lids, None)?, &lids, take).await;
    Ok(UnicastTable { first, ports, unknown, lid_zero })
}

pub(super) async fn read_multicast(
    sma: &Sma<'_>,
    info: Reading<SwitchAttribute>,
    port_count: u8,
    extent: Extent,
    wanted: &RangeInclusive<AnyLid>,
) -> Reading<MulticastTable> {
    let lids = info?.table_lids(Some(extent), wanted)?;
    let mut members: BTreeMap<AnyLid, Vec<PortNumber>> = BTreeMap::new();
    let take = |lid, port: PortNumber| {
        if lids.contains(&lid) && port.0 <= port_count {
            members.entry(lid).or_default().push(port);
        }
    };
    let unknown = fetch(sma, parts(&info?, &lids, Some(port_count))?, &lids, take).await;
    // With one position missing, a group's other ports would pass for all of them.
    members.retain(|&lid, _| !unknown.iter().any(|range| range.contains(lid)));
    let groups = members.into_iter().map(|(lid, mut ports)| {
        ports.sort_unstable();
        MulticastGroup { lid, ports }
    });
    Ok(MulticastTable {
        first: *lids.start(),
        last: *lids.end(),
        groups: groups.collect(),
        unknown,
    })
}
