//! Traps, which are sent again and again until the subnet manager represses them.

use core::time::Duration;

use super::fault::sound;
use super::{Arrival, SubnetAgent};
use crate::wire::{
    AttributeId, BadKeyTrap, CapabilityMask, Class, Layout, Lid, LinkStateTrap, LocalChangeTrap,
    Mad, Method, NodeDescription, Notice, NoticeDetails, PortInfo, PortNumber, Smp, Status,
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
    /// Whether the device queued it, and not the agents.
    is_custom: bool,
    /// The lowest is sent next. Nothing moves in the queue, which spares a small device much code.
    turn: i32,
}

impl Pending {
    fn is_own(&self, number: TrapNumber) -> bool {
        !self.is_custom && self.notice.trap_number() == number
    }
}

#[derive(Debug)]
pub(super) struct Traps<const N: usize> {
    queue: [Option<Pending>; N],
    /// Whether one of them is the device's.
    has_custom: bool,
    last_id: u32,
    quiet_until: Duration,
}

impl<const N: usize> Traps<N> {
    pub const fn new() -> Self {
        Self {
            queue: [const { None }; N],
            has_custom: false,
            last_id: 0,
            quiet_until: Duration::ZERO,
        }
    }

    /// Takes the device's next notice once the one before is done with. One at a time leaves room
    /// for the agents' own, and lets the device decide what to drop in a flood.
    pub fn collect(&mut self, device: &mut (impl SubnetAgent + ?Sized), port: PortNumber) {
        // Only two of the agents' own traps do not give way to it.
        if !self.has_custom
            && (N > 2 || self.queue.iter().any(Option::is_none))
            && device.fault().is_none()
            && let Some(mut notice) = device.take_notice(port)
            && device.fault().is_none()
        {
            if notice.is_generic() {
                notice.set_producer_type(device.node_info(port).node_type().0.into());
            }
            self.add(notice, true);
            self.has_custom = true;
        }
    }

    pub fn report(
        &mut self,
        device: &mut (impl SubnetAgent + ?Sized),
        port: PortNumber,
        change: Change,
    ) -> Result<(), Status> {
        let mut info = device.port_info(port);
        let mask = info.capability_mask();
        // One trap 144 stands for all changes since the last, so it keeps their flags.
        let earlier = self.waiting().find(|it| it.is_own(TrapNumber::LOCAL_CHANGE));
        let mut local: LocalChangeTrap =
            earlier.map(|it| it.notice.details().decode()).unwrap_or_default();
        let announcing_bit = match change {
            Change::Link => {
                let Some(mut switch) = device.switch_info() else { return Ok(()) };
                switch.set_port_state_change(true);
                sound(device)?.set_switch_info(&switch);
                let mut trap = LinkStateTrap::default();
                trap.set_switch_lid(info.lid());
                self.raise(device, port, &info, TrapNumber::LINK_STATE, &trap);
                return Ok(());
            }
            Change::Manager(runs) if runs == mask.contains(CapabilityMask::IS_SM) => return Ok(()),
            Change::Manager(runs) => {
                info.set_capability_mask(mask.with(CapabilityMask::IS_SM, runs));
                sound(device)?.set_port_info(port, &info);
                CapabilityMask::CAPABILITY_MASK_NOTICE
            }
            Change::Description(description) => {
                sound(device)?.set_node_description(&description);
                local.set_other_local_changes(true);
                local.set_description_changed(true);
                CapabilityMask::OTHER_LOCAL_CHANGES_NOTICE
            }
        };
        if mask.contains(announcing_bit) {
            local.set_lid(info.lid());
            local.set_capability_mask(info.capability_mask());
            local.set_capability_mask2(info.capability_mask2());
            self.raise(device, port, &info, TrapNumber::LOCAL_CHANGE, &local);
        }
        Ok(())
    }

    pub fn report_bad_key(
        &mut self,
        device: &(impl SubnetAgent + ?Sized),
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
        self.raise(device, port, &device.port_info(port), TrapNumber::BAD_M_KEY, &trap);
    }

    fn raise(
        &mut self,
        device: &(impl SubnetAgent + ?Sized),
        port: PortNumber,
        info: &PortInfo,
        number: TrapNumber,
        details: &impl Layout,
    ) {
        // A manager that has yet to find this port will read all about it then.
        if !info.capability_mask().contains(CapabilityMask::TRAP)
            || !info.master_sm_lid().is_unicast()
            || device.fault().is_some()
        {
            return;
        }
        let mut notice = Notice::generic(number, NoticeDetails::new(details));
        notice.set_producer_type(device.node_info(port).node_type().0.into());
        notice.set_issuer_lid(info.lid());
        // The new trap has a new id, so a repress that crosses it cannot hide the new event.
        if number != TrapNumber::BAD_M_KEY {
            self.remove(|it| it.is_own(number));
        }
        self.add(notice, false);
    }

    fn waiting(&self) -> impl Iterator<Item = &Pending> {
        self.queue.iter().flatten()
    }

    /// A turn before all others, and one after. It takes years of repeats to use them up.
    fn turns(&self) -> (i32, i32) {
        let (first, last) = self
            .waiting()
            .fold((0, 0), |(first, last), it| (it.turn.min(first), it.turn.max(last)));
        (first.saturating_sub(1), last.saturating_add(1))
    }

    fn add(&mut self, notice: Notice, is_custom: bool) {
        self.last_id = self.last_id.wrapping_add(1);
        let (first, last) = self.turns();
        let mut pending = Pending { id: self.last_id, notice, is_custom, turn: last };
        // A flood of wrong keys must not hold up other news, and is counted in PortInfo anyway.
        if !pending.is_own(TrapNumber::BAD_M_KEY) {
            pending.turn = first;
            if self.queue.iter().all(Option::is_some) {
                self.remove(|it| it.is_own(TrapNumber::BAD_M_KEY));
            }
        }
        if let Some(place) = self.queue.iter_mut().find(|place| place.is_none()) {
            *place = Some(pending);
        }
    }

    /// Removes one trap that is `wanted`, and says whether there was one.
    fn remove(&mut self, wanted: impl Fn(&Pending) -> bool) -> bool {
        let removed = self
            .queue
            .iter_mut()
            .find_map(|place| place.take_if(|it| wanted(it)).map(|it| it.is_custom));
        self.has_custom &= removed != Some(true);
        removed.is_some()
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
        self.waiting().next().map(|_| self.quiet_until)
    }

    /// Puts off the next trap, whose address cannot be read now.
    pub fn postpone(&mut self, now: Duration) {
        self.quiet_until = self.quiet_until.max(now.saturating_add(pause(0)));
    }

    pub fn poll(&mut self, info: &PortInfo, now: Duration, mad: &mut Mad) -> Option<Lid> {
        self.next_deadline().filter(|&due| due <= now)?;
        let last = self.turns().1;
        let pending = self.queue.iter_mut().flatten().min_by_key(|it| it.turn)?;
        pending.turn = last;
        // A device may queue a notice before its port has a LID.
        if pending.is_custom {
            pending.notice.set_issuer_lid(info.lid());
        }
        *mad = Mad::request(Class::SUBNET, Method::TRAP, AttributeId::NOTICE, 0);
        mad.header.set_transaction_id(pending.id.into());
        mad.set_data(&pending.notice);
        self.quiet_until = now.saturating_add(pause(info.subnet_timeout()));
        Some(info.master_sm_lid()).filter(|lid| lid.is_unicast())
    }
}

/// The time that a SubnetTimeOut stands for. Doubling spares a small processor the code for a division.
fn pause(timeout: u8) -> Duration {
    let shortest = const { Duration::from_nanos(4096 << SHORTEST_TIMEOUT) };
    (SHORTEST_TIMEOUT..timeout).fold(shortest, |time, _| time.saturating_add(time))
}
