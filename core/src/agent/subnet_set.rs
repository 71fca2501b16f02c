//! The Sets of the subnet management agent.

use zerocopy::{transmute, transmute_mut};

use super::fault::sound;
use super::port_info::{self, Context};
use super::subnet::Request;
use super::{SubnetAgent, allowed, supported, valid};
use crate::policy::multicast::Top;
use crate::policy::{link, unicast};
use crate::wire::{
    AttributeId, Block, CapabilityMask, CapabilityMask2, GuidBlock, Lid, Mad, MulticastBlock,
    PortInfo, PortNumber, PortState, Status, SwitchInfo, VendorPortInfo,
};

impl Request {
    /// Carries out a Set, and answers with what the device now holds.
    pub fn set(
        &self,
        device: &mut (impl SubnetAgent + ?Sized),
        mad: &mut Mad,
    ) -> Result<(), Status> {
        let modifier = mad.header.modifier();
        let capabilities = self.capabilities(device, self.arrival);
        match mad.header.attribute_id() {
            AttributeId::PORT_INFO => return self.set_port_info(device, mad),
            AttributeId::NODE_DESCRIPTION
                if capabilities.has2(CapabilityMask2::SET_NODE_DESCRIPTION) =>
            {
                sound(device)?.set_node_description(&mad.data());
            }
            AttributeId::SWITCH_INFO => {
                let has_top = capabilities.has(CapabilityMask::MULTICAST_FDB_TOP);
                let info = switch_info(supported(device.switch_info())?, &mad.data(), has_top)?;
                sound(device)?.set_switch_info(&info);
            }
            AttributeId::VENDOR_PORT_INFO => {
                allowed(link::vendor_port_info(&self.node))?;
                let (port, wanted) = (self.port(modifier)?, mad.data::<VendorPortInfo>());
                let mut info = supported(device.vendor_port_info(port))?;
                valid(info.speed_supported().contains(wanted.speed_enabled()))?;
                info.set_state_change_enable(wanted.state_change_enable());
                info.set_speed_enabled(wanted.speed_enabled());
                sound(device)?.set_vendor_port_info(port, &info);
            }
            attribute => {
                let (block, entries) = self.block(device, attribute, modifier)?;
                // Other bits ask for several ports at once, which is not advertised.
                valid(!self.node.is_switch() || block.modifier() == modifier)?;
                let old = supported(device.block(block))?;
                sound(device)?
                    .set_block(block, &self.writable(block, entries, old, mad.smp().data));
            }
        }
        self.get(device, mad)
    }

    fn set_port_info(
        &self,
        device: &mut (impl SubnetAgent + ?Sized),
        mad: &mut Mad,
    ) -> Result<(), Status> {
        let modifier = mad.header.modifier();
        let port = self.port(modifier)?;
        // The other ports of an adapter may be in other subnets, so they are only shown.
        if !self.node.is_switch() && port != self.arrival {
            return self.get(device, mad);
        }
        let context = Context {
            is_lid_port: self.node.governing_port(port) == port,
            switch: device.switch_info(),
            capabilities: self.capabilities(device, port),
            knows_extended_speeds: modifier >> 31 == 1,
        };
        let merged = port_info::merge(device.port_info(port), &mad.data(), &context);
        if let Ok((info, restart)) = &merged {
            sound(device)?.set_port_info(port, info);
            if let Some(next) = *restart {
                sound(device)?.restart_link(port, next);
            }
        }
        // A refusal too shows what the port holds.
        self.get(device, mad)?;
        if let Some(next) = merged?.1 {
            // The device may hold the link until this reply has left.
            let mut reply: PortInfo = mad.data();
            reply.set_state(PortState::DOWN);
            reply.set_physical_state(next);
            mad.set_data(&reply);
        }
        Ok(())
    }

    /// The new block, without the entries and ports that do not exist or cannot change.
    fn writable(&self, block: Block, entries: usize, old: [u8; 64], mut new: [u8; 64]) -> [u8; 64] {
        let bytes = match block {
            Block::Guids { .. } => entries.saturating_mul(8),
            Block::SlToVl { .. } => entries / 2,
            _ => entries.saturating_mul(2),
        };
        new.iter_mut().skip(bytes).for_each(|byte| *byte = 0);
        match block {
            Block::Guids { index: 0, .. } => {
                let (old, guids): (GuidBlock, &mut GuidBlock) =
                    (transmute!(old), transmute_mut!(&mut new));
                guids.set(0, old.get(0).unwrap_or_default());
            }
            Block::Multicast { position, .. } => {
                let (last_position, last_bit) =
                    MulticastBlock::locate(PortNumber(self.node.port_count()));
                let existing = if position < last_position {
                    u16::MAX
                } else {
                    last_bit | last_bit.wrapping_sub(1)
                };
                let masks: &mut MulticastBlock = transmute_mut!(&mut new);
                for index in 0..MulticastBlock::LEN {
                    masks.set(index, masks.get(index).unwrap_or(0) & existing);
                }
            }
            _ => {}
        }
        new
    }
}

fn switch_info(
    mut info: SwitchInfo,
    wanted: &SwitchInfo,
    has_top: bool,
) -> Result<SwitchInfo, Status> {
    let capacity_end = unicast::capacity_end(&info).into_result().unwrap_or(Lid(0));
    valid(wanted.linear_fdb_top() <= capacity_end.max(info.linear_fdb_top()))?;
    if has_top && wanted.multicast_fdb_top() != info.multicast_fdb_top() {
        // A manager rounds Top up to the end of a block, so it may lie past the capacity.
        valid(!matches!(Top::of(wanted), Top::Illegal(_)))?;
        info.set_multicast_fdb_top(wanted.multicast_fdb_top());
    }
    info.set_linear_fdb_top(wanted.linear_fdb_top());
    info.set_default_port(wanted.default_port());
    info.set_default_multicast_primary_port(wanted.default_multicast_primary_port());
    info.set_default_multicast_not_primary_port(wanted.default_multicast_not_primary_port());
    info.set_life_time_value(wanted.life_time_value());
    info.set_port_state_change(info.port_state_change() && !wanted.port_state_change());
    Ok(info)
}
