//! The gates for Omni-Path's attributes.
//!
//! Whether to ask a node's performance agent at all is decided for both fabrics by
//! [`performance::node_agent`].

use core::ops::RangeInclusive;

use super::link::Ability;
use super::multicast::Extent;
use super::{Decision, Rate, Rates, Skip, Speed, Width, performance};
use crate::wire::omni_path::{Lid, PhysicalState, PortInfo, Speeds, SwitchInfo, Widths};
use crate::wire::{self, NodeInfo, NodeType, PortNumber, PortState};

/// The virtual lanes that every port has: VL0 to VL7, and VL15.
pub const COMMON_LANES: u32 = 0x80FF;

const SPEED_BITS: [(Speed, Speeds); 4] = [
    (Speed::OmniPath12, Speeds::GBPS_12_5),
    (Speed::OmniPath25, Speeds::GBPS_25),
    (Speed::OmniPath50, Speeds::GBPS_50),
    (Speed::OmniPath100, Speeds::GBPS_100),
];
const WIDTH_BITS: [(Width, Widths); 4] = [
    (Width::X1, Widths::X1),
    (Width::X2, Widths::X2),
    (Width::X3, Widths::X3),
    (Width::X4, Widths::X4),
];

/// A table's modifier has room for unicast LIDs of 24 bits, and for half as many groups.
const LAST_IN_LINEAR_TABLE: u32 = 0xFF_FFFF;
const LAST_MULTICAST_OFFSET: u32 = 0x7F_FFFF;

/// Whether SMPs can cross the port's link.
pub fn is_up(port: &PortInfo) -> Decision {
    let trained =
        matches!(port.physical_state(), PhysicalState::LINK_UP | PhysicalState::ERROR_RECOVERY);
    Decision::run_if(trained && port.state() != PortState::DOWN, Skip::LinkDown)
}

/// A link that trained at one width, and has lost lanes since without going down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Downgrade {
    /// The width at which it came up.
    pub trained: Width,
    /// The lanes that the port still sends on.
    pub sending: Width,
    /// The lanes that it still receives on.
    pub receiving: Width,
}

fn width(code: Widths) -> Width {
    let unknown = Width::Unknown(code.0.try_into().unwrap_or(u8::MAX));
    WIDTH_BITS.iter().find(|row| row.1 == code).map_or(unknown, |row| row.0)
}

/// The downgrade of a port that is up, if it has one. A width of 0 is a port without the feature.
pub fn downgrade(port: &PortInfo) -> Option<Downgrade> {
    let in_use = |code: Widths| width(if code.0 == 0 { port.width_active() } else { code });
    let (sending, receiving) =
        (in_use(port.downgrade_tx_active()), in_use(port.downgrade_rx_active()));
    let trained = width(port.width_active());
    (is_up(port).is_run()
        && sending.min(receiving) < trained
        && !matches!(trained, Width::Unknown(_)))
    .then_some(Downgrade { trained, sending, receiving })
}

/// The rate that the port runs at. After a [`downgrade`], that is of the narrower direction.
pub fn active_rate(port: &PortInfo) -> Decision<Rate> {
    let code = port.speed_active();
    let unknown = Speed::Unknown(code.0.try_into().unwrap_or(u8::MAX));
    is_up(port).and_then(|()| {
        Decision::Run(Rate {
            width: downgrade(port)
                .map_or(width(port.width_active()), |it| it.sending.min(it.receiving)),
            speed: SPEED_BITS.iter().find(|row| row.1 == code).map_or(unknown, |row| row.0),
        })
    })
}

/// What a port supports, and has enabled.
pub fn ability(port: &PortInfo) -> Ability {
    let rates = |widths: Widths, speeds: Speeds| {
        Rates::new(
            WIDTH_BITS.iter().filter(|row| widths.contains(row.1)).map(|row| row.0),
            SPEED_BITS.iter().filter(|row| speeds.contains(row.1)).map(|row| row.0),
        )
    };
    let supported = rates(port.width_supported(), port.speed_supported());
    Ability {
        supported,
        enabled: rates(port.width_enabled(), port.speed_enabled()).shared_with(supported),
    }
}

/// The bits that stand for `rates`, for a device to show.
pub fn encode(rates: Rates) -> (Widths, Speeds) {
    let widths = WIDTH_BITS.iter().filter(|row| rates.widths().any(|it| it == row.0));
    let speeds = SPEED_BITS.iter().filter(|row| rates.speeds().any(|it| it == row.0));
    (widths.fold(Widths(0), |all, row| all | row.1), speeds.fold(Speeds(0), |all, row| all | row.1))
}

/// [`performance::port_agent`] for a node of this fabric, where a base port 0 has counters too.
pub fn port_agent(node_decision: Decision, node: &NodeInfo, port: PortNumber) -> Decision {
    performance::of_port(node_decision, node, true, port)
}

/// [`performance::agent_lid`] for a port of this fabric.
pub fn agent_lid(node_type: NodeType, lid_port: &PortInfo) -> Decision<wire::Lid> {
    let is_routed = lid_port.lid().is_unicast() && lid_port.master_sm_lid().is_unicast();
    performance::is_reachable(node_type, is_routed, lid_port.state()).and_then(|()| {
        lid_port.lid().narrow().map_or(Decision::Skip(Skip::ExtendedLid), Decision::Run)
    })
}

/// Whether to read a port's error counters, given its error summary when they were last read.
pub fn error_counters(earlier_summary: Option<u64>, summary: u64) -> Decision {
    Decision::run_if(earlier_summary != Some(summary), Skip::ErrorSummaryUnchanged)
}

/// Which of the `wanted` LIDs to read from the linear table.
pub fn unicast_table(
    switch: &SwitchInfo,
    wanted: RangeInclusive<Lid>,
) -> Decision<RangeInclusive<Lid>> {
    let Some(capacity_end) = switch.linear_fdb_cap().checked_sub(1) else {
        return Decision::Skip(Skip::NoUnicastTable);
    };
    let top = switch.linear_fdb_top().0.min(capacity_end).min(LAST_IN_LINEAR_TABLE);
    Decision::run_if(top > 0, Skip::UnicastTableEmpty)
        .and_then(|()| within(Lid(1)..=Lid(top), wanted))
}

/// Which of the `wanted` LIDs to read from the multicast table. Unlike InfiniBand's, any Top below
/// the multicast range says that the table is empty.
pub fn multicast_table(
    switch: &SwitchInfo,
    extent: Extent,
    wanted: RangeInclusive<Lid>,
) -> Decision<RangeInclusive<Lid>> {
    let Some(offset) = switch.multicast_fdb_cap().checked_sub(1) else {
        return Decision::Skip(Skip::NoMulticastTable);
    };
    let capacity_end = Lid(Lid::FIRST_MULTICAST.0 | offset.min(LAST_MULTICAST_OFFSET));
    let end = match extent {
        Extent::All => capacity_end,
        Extent::UpToTop => switch.multicast_fdb_top().min(capacity_end),
    };
    Decision::run_if(end >= Lid::FIRST_MULTICAST, Skip::NoMulticastEntries)
        .and_then(|()| within(Lid::FIRST_MULTICAST..=end, wanted))
}

fn within(
    table: RangeInclusive<Lid>,
    wanted: RangeInclusive<Lid>,
) -> Decision<RangeInclusive<Lid>> {
    let lids = *table.start().max(wanted.start())..=*table.end().min(wanted.end());
    Decision::run_if(!lids.is_empty(), Skip::OutsideTable).and_then(|()| Decision::Run(lids))
}

/// Whether the port has a module whose memory can be read.
pub fn cable_info(port: &PortInfo) -> Decision {
    const STANDARD_PORT: u8 = 4;
    const NO_MEDIA: u8 = 2;
    Decision::run_if(port.port_type() == STANDARD_PORT, Skip::NoCage)
        .and_then(|()| Decision::run_if(port.offline_disabled_reason() != NO_MEDIA, Skip::NoModule))
}
