//! Which blocks a port's own tables have.

use super::{Capabilities, Decision, Skip};
use crate::wire::{
    Block, CapabilityMask, GuidBlock, NodeInfo, PKeyBlock, PortInfo, PortNumber, SlToVlTable,
    SwitchInfo, VlArbitrationBlock,
};

/// A table that belongs to one port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Table {
    /// The port's GUIDs.
    Guids,
    /// The partitions that it belongs to, or lets through.
    PKeys,
    /// The lane for each service level of packets that leave by it.
    SlToVl,
    /// The order in which its lanes send.
    VlArbitration,
}

/// What is known about the port that owns a table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Owner<'a> {
    /// Its node.
    pub node: &'a NodeInfo,
    /// Its node's `SwitchInfo`, if that is a switch.
    pub switch: Option<&'a SwitchInfo>,
    /// The masks that hold for it.
    pub capabilities: Capabilities,
    /// Its number.
    pub port: PortNumber,
    /// Its own `PortInfo`.
    pub info: &'a PortInfo,
}

impl<'a> Owner<'a> {
    /// The owner that these describe.
    pub const fn new(
        node: &'a NodeInfo,
        switch: Option<&'a SwitchInfo>,
        capabilities: Capabilities,
        port: PortNumber,
        info: &'a PortInfo,
    ) -> Self {
        Self { node, switch, capabilities, port, info }
    }
}

/// The blocks of one table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Plan {
    port: PortNumber,
    size: Size,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
enum Size {
    Guids(u8),
    PKeys(u16),
    /// There is one block for each input port in this range.
    SlToVl(u8, u8),
    VlArbitration {
        low: u8,
        high: u8,
    },
}

impl Plan {
    /// Each block to read, with the number of its entries that exist.
    pub fn blocks(self) -> impl Iterator<Item = (Block, usize)> {
        let port = self.port;
        let indices = match self.size {
            Size::Guids(entries) => 0..u16::from(entries).div_ceil(GuidBlock::LEN as u16),
            Size::PKeys(entries) => 0..entries.div_ceil(PKeyBlock::LEN as u16),
            Size::SlToVl(first, last) => first.into()..u16::from(last).saturating_add(1),
            Size::VlArbitration { .. } => 1..5,
        };
        let blocks = indices.map(move |index| match self.size {
            Size::Guids(_) => Block::Guids { port, index: index as u8 },
            Size::PKeys(_) => Block::PKeys { port, index },
            Size::SlToVl(..) => Block::SlToVl { input: PortNumber(index as u8), output: port },
            Size::VlArbitration { .. } => Block::VlArbitration { port, part: index as u8 },
        });
        blocks.map(move |block| (block, self.entries_in(block))).filter(|block| block.1 > 0)
    }

    /// How many entries of `block` exist: none, if it is not part of this table.
    pub(crate) fn entries_in(self, block: Block) -> usize {
        let share = |entries: u16, index: u16, per_block: usize| {
            let before = usize::from(index).saturating_mul(per_block);
            usize::from(entries).saturating_sub(before).min(per_block)
        };
        match (self.size, block) {
            _ if owner_of(block).map(|owner| owner.1) != Some(self.port) => 0,
            (Size::Guids(entries), Block::Guids { index, .. }) => {
                share(entries.into(), index.into(), GuidBlock::LEN)
            }
            (Size::PKeys(entries), Block::PKeys { index, .. }) => {
                share(entries, index, PKeyBlock::LEN)
            }
            (Size::SlToVl(first, last), Block::SlToVl { input, .. })
                if (first..=last).contains(&input.0) =>
            {
                SlToVlTable::LEN
            }
            (
                Size::VlArbitration { low, high },
                Block::VlArbitration { part: part @ 1..=4, .. },
            ) => {
                let entries = if part <= 2 { low } else { high };
                share(entries.into(), (part % 2 == 0).into(), VlArbitrationBlock::LEN)
            }
            _ => 0,
        }
    }
}

/// The table and port that `block` belongs to. `None` for a forwarding table.
pub(crate) const fn owner_of(block: Block) -> Option<(Table, PortNumber)> {
    match block {
        Block::Guids { port, .. } => Some((Table::Guids, port)),
        Block::PKeys { port, .. } => Some((Table::PKeys, port)),
        Block::SlToVl { output, .. } => Some((Table::SlToVl, output)),
        Block::VlArbitration { port, .. } => Some((Table::VlArbitration, port)),
        Block::Linear { .. } | Block::Multicast { .. } => None,
    }
}

/// Plans to read one of a port's tables.
pub fn plan(table: Table, owner: &Owner<'_>) -> Decision<Plan> {
    let Owner { node, switch, capabilities, port, info } = *owner;
    let cabled_switch_port = switch.filter(|_| port != PortNumber::MANAGEMENT);
    let base_port0 = cabled_switch_port.is_none() && switch.is_some_and(|it| !it.enhanced_port0());
    let size = match table {
        _ if !node.has_port(port) => return Decision::Skip(Skip::NoSuchPort),
        Table::Guids if cabled_switch_port.is_some() => return Decision::Skip(Skip::OnlyOnPort0),
        Table::Guids => Size::Guids(info.guid_cap()),
        Table::PKeys => Size::PKeys(
            cabled_switch_port.map_or(node.partition_cap(), SwitchInfo::partition_enforcement_cap),
        ),
        Table::SlToVl | Table::VlArbitration if base_port0 => {
            return Decision::Skip(Skip::BasePort0);
        }
        Table::SlToVl if !capabilities.has(CapabilityMask::SL_MAPPING) => {
            return Decision::Skip(Skip::NotAdvertised);
        }
        Table::SlToVl if switch.is_some() => Size::SlToVl(0, node.port_count()),
        Table::SlToVl => Size::SlToVl(port.0, port.0),
        Table::VlArbitration => Size::VlArbitration {
            low: info.vl_arbitration_low_cap(),
            high: info.vl_arbitration_high_cap(),
        },
    };
    match size {
        Size::Guids(0) | Size::PKeys(0) | Size::VlArbitration { low: 0, high: 0 } => {
            Decision::Skip(Skip::NotAdvertised)
        }
        size => Decision::Run(Plan { port, size }),
    }
}
