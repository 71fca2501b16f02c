//! Traps, which are sent again and again until the subnet manager represses them.

use core::time::Duration;

use super::{Arrival, SubnetAgent};
use crate::wire::{
    AttributeId, BadKeyTrap, CapabilityMask, Class, Layout, Lid, LinkStateTrap, LocalChangeTrap,
    Mad, Method, NodeDescription, Notice, NoticeDetails, NoticeType, PortInfo, PortNumber, Smp,
    TrapNumber,
};

/// A SubnetTimeOut below this, which is 67 ms, would let one trap flood the manager.
const SHORTEST_TIMEOUT: u8 = 14;

/// Something that happens to a node without a MAD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Change {
    /// A link went down, or came up in Init. A switch sets `PortStateChange` and sends trap 128.
    Link,
    /// A subnet manager started, or stopped, on this port. `IsSM` follows, with trap 144.
    Manager(bool),
    /// The node is renamed, with trap 144.
    Description(NodeDescription),
}

#[derive(Debug)]
struct Pending {
    id: u32,
    notice: Notice,
}

#[derive(Debug, Default)]
pub(super) struct Traps<const N: usize> {
    /// The next to be sent comes first.
    queue: heapless::Deque<Pending, N>,
    last_id: u32,
    quiet_until: Duration,
}

impl<const N: usize> Traps<N> {
    pub fn report(&mut self, device: &mut impl SubnetAgent, port: PortNumber, change: Change) {
        let mut info = device.port_info(port);
        let mask = info.capability_mask();
        // One trap 144 stands for all changes since the last, so it keeps their flags.
        let earlier =
            self.queue.iter().find(|it| it.notice.trap_number() == TrapNumber::LOCAL_CHANGE);
        let mut local: LocalChangeTrap =
            earlier.map(|it| it.notice.details().decode()).unwrap_or_default();
        let announcing_bit = match change {
            Change::Link => {
                let Some(mut switch) = device.switch_info() else { return };
                switch.set_port_state_change(true);
                device.set_switch_info(&switch);
                let mut trap = LinkStateTrap::default();
                trap.set_switch_lid(info.lid());
                return self.raise(device, port, TrapNumber::LINK_STATE, &trap);
            }
            Change::Manager(runs) if runs == mask.contains(CapabilityMask::IS_SM) => return,
            Change::Manager(runs) => {
                info.set_capability_mask(mask.with(CapabilityMask::IS_SM, runs));
                device.set_port_info(port, &info);
                CapabilityMask::CAPABILITY_MASK_NOTICE
            }
            Change::Description(description) => {
                device.set_node_description(&description);
                local.set_other_local_changes(true);
                local.set_description_changed(true);
                CapabilityMask::OTHER_LOCAL_CHANGES_NOTICE
            }
        };
        if mask.contains(announcing_bit) {
            local.set_lid(info.lid());
            local.set_capability_mask(info.capability_mask());
            local.set_capability_mask2(info.capability_mask2());
            self.raise(device, port, TrapNumber::LOCAL_CHANGE, &local);
        }
    }

    pub fn report_bad_key(
        &mut self,
        device: &impl SubnetAgent,
        port: PortNumber,
        arrival: Arrival,
        smp: &Smp,
    ) {
        let mut trap = BadKeyTrap::default();
        trap.set_source_lid(arrival.source);
        trap.set_method(smp.header.method());
        trap.set_attribute_id(smp.header.attribute_id());
        trap.set_modifier(smp.header.modifier());
        trap.set_m_key(smp.subnet.m_key());
        if smp.header.class() == Class::SUBNET_DIRECTED {
            // Index 0 of a path is unused, so 29 hops fit.
            let hops = smp.header.hop_count().min(29);
            let mut path = trap.return_path();
            let ports = path.iter_mut().zip(smp.return_path).skip(1).take(hops.into());
            ports.for_each(|(place, port)| *place = port);
            trap.set_is_directed(true);
            trap.set_dr_slid(smp.subnet.dr_slid());
            trap.set_path_truncated(hops < smp.header.hop_count());
            trap.set_hop_count(hops);
            trap.set_return_path(path);
        }
        self.raise(device, port, TrapNumber::BAD_M_KEY, &trap);
    }

    fn raise(
        &mut self,
        device: &impl SubnetAgent,
        port: PortNumber,
        number: TrapNumber,
        details: &impl Layout,
    ) {
        let info = device.port_info(port);
        // A manager that has yet to find this port will read all about it then.
        if !info.capability_mask().contains(CapabilityMask::TRAP)
            || !info.master_sm_lid().is_unicast()
        {
            return;
        }
        let mut notice = Notice::default();
        notice.set_is_generic(true);
        notice.set_notice_type(match number {
            TrapNumber::LINK_STATE => NoticeType::URGENT,
            TrapNumber::BAD_M_KEY => NoticeType::SECURITY,
            _ => NoticeType::INFORMATIONAL,
        });
        notice.set_producer_type(device.node_info(port).node_type().0.into());
        notice.set_trap_number(number);
        notice.set_issuer_lid(info.lid());
        notice.set_details(NoticeDetails::new(details));

        // The new trap has a new id, so a repress that crosses it cannot hide the new event.
        let is_bad_key = |it: &Pending| it.notice.trap_number() == TrapNumber::BAD_M_KEY;
        if number != TrapNumber::BAD_M_KEY {
            self.remove(|it| it.notice.trap_number() == number);
            if self.queue.is_full() {
                self.remove(is_bad_key);
            }
        }
        self.last_id = self.last_id.wrapping_add(1);
        let pending = Pending { id: self.last_id, notice };
        // A flood of wrong keys must not hold up other news, and is counted in PortInfo anyway.
        let _ = if is_bad_key(&pending) {
            self.queue.push_back(pending)
        } else {
            self.queue.push_front(pending)
        };
    }

    /// Removes the first trap that is `wanted`, and says whether there was one.
    fn remove(&mut self, wanted: impl Fn(&Pending) -> bool) -> bool {
        let mut found = false;
        for _ in 0..self.queue.len() {
            match self.queue.pop_front() {
                Some(pending) if !found && wanted(&pending) => found = true,
                Some(pending) => drop(self.queue.push_back(pending)),
                None => {}
            }
        }
        found
    }

    /// Ends the trap that `repress` answers, and says whether there was one.
    pub fn repress(&mut self, repress: &Mad) -> bool {
        // A kernel on the way may have written to the upper half.
        let id = repress.header.transaction_id() as u32;
        // Every node counts its ids from 1 after each restart, so the id alone names no trap.
        let identity = |it: &Notice| (it.is_generic(), it.trap_number(), it.issuer_lid());
        let repressed = identity(&repress.data());
        repress.header.attribute_id() == AttributeId::NOTICE
            && self.remove(|pending| pending.id == id && identity(&pending.notice) == repressed)
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        (!self.queue.is_empty()).then_some(self.quiet_until)
    }

    pub fn poll(&mut self, info: &PortInfo, now: Duration, mad: &mut Mad) -> Option<Lid> {
        self.next_deadline().filter(|&due| due <= now)?;
        let pending = self.queue.pop_front()?;
        *mad = Mad::request(Class::SUBNET, Method::TRAP, AttributeId::NOTICE, 0);
        mad.header.set_transaction_id(pending.id.into());
        mad.set_data(&pending.notice);
        let _ = self.queue.push_back(pending);
        let pause = Duration::from_nanos(4096 << info.subnet_timeout().max(SHORTEST_TIMEOUT));
        self.quiet_until = now.saturating_add(pause);
        Some(info.master_sm_lid()).filter(|lid| lid.is_unicast())
    }
}
