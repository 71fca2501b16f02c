//! What a Set of `PortInfo` may change, and the port state machine.
//!
//! A manager sends back all that it read, so a field that is read-only, or unused on this kind of
//! port, is ignored and never refused.

use super::valid;
use crate::policy::{Capabilities, link};
use crate::wire::{
    BaseSpeeds, ExtendedSpeeds, ExtendedSpeeds2, Lid, Mtu, PhysicalState, PortInfo, PortState,
    Status, SwitchInfo, VirtualLanes, Widths,
};

pub(super) struct Context {
    /// Whether the port has a LID and a key: an adapter's port, or a switch's port 0.
    pub is_lid_port: bool,
    pub switch: Option<SwitchInfo>,
    pub capabilities: Capabilities,
    /// An older manager leaves the extended speeds as it found them, without meaning them.
    pub knows_extended_speeds: bool,
}

/// The port's new registers, and the state in which its link is to restart, if it is.
pub(super) fn merge(
    mut info: PortInfo,
    wanted: &PortInfo,
    context: &Context,
) -> Result<(PortInfo, Option<PhysicalState>), Status> {
    let port0 = context.switch.filter(|_| context.is_lid_port);
    if context.is_lid_port {
        addresses_and_keys(&mut info, wanted)?;
    }
    if port0.is_some_and(|switch| !switch.enhanced_port0()) {
        // No manager activates a base port 0. It serves as soon as it has a LID.
        if info.lid().is_unicast() {
            info.set_state(PortState::ACTIVE);
        }
        return Ok((info, None));
    }
    if context.is_lid_port {
        info.set_lmc(wanted.lmc());
    }
    enabled_rates(&mut info, wanted, context)?;
    link_settings(&mut info, wanted, context)?;
    let restart = next_state(&mut info, wanted)?;
    // A port 0 that could be switched off would take the switch's management with it.
    valid(port0.is_none() || restart.is_none_or(|next| next == PhysicalState::POLLING))?;
    Ok((info, restart))
}

fn addresses_and_keys(info: &mut PortInfo, wanted: &PortInfo) -> Result<(), Status> {
    valid(wanted.lid().max(wanted.master_sm_lid()) <= Lid::LAST_UNICAST)?;
    // LID 0 only repeats that there is none yet. It cannot take one away.
    valid(wanted.lid().is_unicast() || wanted.lid() == info.lid())?;
    valid(wanted.master_sm_lid().is_unicast() || wanted.master_sm_lid() == info.master_sm_lid())?;
    info.set_lid(wanted.lid());
    info.set_gid_prefix(wanted.gid_prefix());
    info.set_master_sm_lid(wanted.master_sm_lid());
    info.set_master_sm_sl(wanted.master_sm_sl());
    info.set_subnet_timeout(wanted.subnet_timeout());
    info.set_m_key(wanted.m_key());
    info.set_m_key_protect_bits(wanted.m_key_protect_bits());
    info.set_m_key_lease_period(wanted.m_key_lease_period());
    // A count of violations can only be reset.
    let count = |now: u16, wanted: u16| if wanted == 0 { 0 } else { now };
    info.set_m_key_violations(count(info.m_key_violations(), wanted.m_key_violations()));
    info.set_p_key_violations(count(info.p_key_violations(), wanted.p_key_violations()));
    info.set_q_key_violations(count(info.q_key_violations(), wanted.q_key_violations()));
    Ok(())
}

/// The new value of an "enabled" field, in which 0 changes nothing and `all` means all supported.
fn enabled(now: u8, wanted: u8, supported: u8, all: u8) -> Result<u8, Status> {
    match wanted {
        _ if wanted == 0 || wanted == now => Ok(now),
        _ if wanted == all => Ok(supported),
        _ => valid(wanted & !supported == 0).map(|()| wanted),
    }
}

/// These take effect when the link next trains.
fn enabled_rates(info: &mut PortInfo, wanted: &PortInfo, context: &Context) -> Result<(), Status> {
    let widths =
        enabled(info.width_enabled().0, wanted.width_enabled().0, info.width_supported().0, 255)?;
    info.set_width_enabled(Widths(widths));
    let speeds =
        enabled(info.speed_enabled().0, wanted.speed_enabled().0, info.speed_supported().0, 15)?;
    info.set_speed_enabled(BaseSpeeds(speeds));
    if context.knows_extended_speeds && link::extended_speeds(context.capabilities).is_run() {
        let (now, supported) = (info.speed_ext_enabled().0, info.speed_ext_supported().0);
        info.set_speed_ext_enabled(match wanted.speed_ext_enabled() {
            ExtendedSpeeds::DISABLED => ExtendedSpeeds::DISABLED,
            speeds => ExtendedSpeeds(enabled(now, speeds.0, supported, 31)?),
        });
    }
    if context.knows_extended_speeds && link::extended_speeds2(context.capabilities).is_run() {
        let (now, supported) = (info.speed_ext2_enabled().0, info.speed_ext2_supported().0);
        info.set_speed_ext2_enabled(ExtendedSpeeds2(enabled(
            now,
            wanted.speed_ext2_enabled().0,
            supported,
            7,
        )?));
    }
    Ok(())
}

fn link_settings(info: &mut PortInfo, wanted: &PortInfo, context: &Context) -> Result<(), Status> {
    if wanted.neighbor_mtu() != info.neighbor_mtu() {
        valid((Mtu::BYTES_256..=info.mtu_cap()).contains(&wanted.neighbor_mtu()))?;
        info.set_neighbor_mtu(wanted.neighbor_mtu());
    }
    if ![VirtualLanes(0), info.operational_vls()].contains(&wanted.operational_vls()) {
        valid(wanted.operational_vls() <= info.vl_cap())?;
        info.set_operational_vls(wanted.operational_vls());
    }
    match wanted.link_down_default_state() {
        PhysicalState::NO_CHANGE => {}
        state @ (PhysicalState::SLEEP | PhysicalState::POLLING) => {
            info.set_link_down_default_state(state)
        }
        _ => return Err(Status::BAD_VALUE),
    }
    info.set_vl_high_limit(wanted.vl_high_limit());
    info.set_local_phy_errors(wanted.local_phy_errors());
    info.set_overrun_errors(wanted.overrun_errors());
    if let Some(switch) = context.switch.filter(|_| !context.is_lid_port) {
        info.set_vl_stall_count(wanted.vl_stall_count());
        info.set_hoq_life(wanted.hoq_life());
        info.set_partition_enforcement_inbound(
            wanted.partition_enforcement_inbound() && switch.inbound_enforcement_cap(),
        );
        info.set_partition_enforcement_outbound(
            wanted.partition_enforcement_outbound() && switch.outbound_enforcement_cap(),
        );
        info.set_filter_raw_inbound(wanted.filter_raw_inbound() && switch.filter_raw_inbound_cap());
        info.set_filter_raw_outbound(
            wanted.filter_raw_outbound() && switch.filter_raw_outbound_cap(),
        );
    }
    Ok(())
}

/// A port goes from Init to Armed to Active one step at a time, and down from anywhere.
fn next_state(info: &mut PortInfo, wanted: &PortInfo) -> Result<Option<PhysicalState>, Status> {
    use PhysicalState as Physical;
    match (wanted.state(), wanted.physical_state()) {
        (PortState::NO_CHANGE, Physical::NO_CHANGE) => Ok(None),
        (PortState::DOWN, Physical::NO_CHANGE) if info.physical_state() == Physical::DISABLED => {
            Ok(None)
        }
        (PortState::DOWN, Physical::NO_CHANGE) => Ok(Some(info.link_down_default_state())),
        (
            PortState::NO_CHANGE | PortState::DOWN,
            next @ (Physical::SLEEP | Physical::POLLING | Physical::DISABLED),
        ) => Ok(Some(next)),
        (next @ (PortState::ARMED | PortState::ACTIVE), Physical::NO_CHANGE) => {
            // A repeat is allowed, since the first reply may have been lost.
            valid(matches!(next.0.checked_sub(info.state().0), Some(0 | 1)))?;
            info.set_state(next);
            Ok(None)
        }
        _ => Err(Status::BAD_VALUE),
    }
}
