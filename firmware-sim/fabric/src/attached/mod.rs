//! A node that is someone's own device.
//!
//! The simulator routes by what it keeps in [`Hardware`]. So before the device does anything, it is
//! told what the simulator has changed there, and afterwards its own changes are copied back.

mod in_process;
mod socket;

use std::any::Any;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

pub use in_process::InProcess;
use madcap_core::agent::{Action, Arrival, Change, SubnetAgent};
use madcap_core::policy::multicast::{self, Extent};
use madcap_core::policy::unicast;
use madcap_core::wire::{
    Attribute, AttributeId, Block, Class, Key, Lid, LinearBlock, Mad, Method, NodeDescription,
    NodeInfo, PhysicalState, PortInfo, PortNumber, PortState, Status, SwitchInfo,
};
pub use socket::Socket;

use crate::hardware::Hardware;

/// A device with its agents, wherever it runs.
pub trait Firmware: Any + Send {
    fn respond(&mut self, arrival: Arrival, mad: &mut Mad) -> Action;
    fn originate(&mut self, port: PortNumber, now: Duration, mad: &mut Mad) -> Action;
    fn report(&mut self, port: PortNumber, change: Change);
    fn poll(&mut self, now: Duration, mad: &mut Mad) -> Option<(PortNumber, Lid)>;
    fn next_deadline(&self) -> Option<Duration>;

    /// NodeInfo, NodeDescription, PortInfo or SwitchInfo, with no key check. `None` if the device fails.
    fn read(&mut self, id: AttributeId, port: PortNumber) -> Option<[u8; 64]>;

    /// PortInfo, SwitchInfo or a block of a forwarding table, with no check at all.
    fn write(&mut self, id: AttributeId, modifier: u32, data: &[u8; 64]) -> Option<()>;

    /// Why it has stopped for good, the first time that this is asked.
    fn take_news(&mut self) -> Option<String> {
        None
    }
}

impl dyn Firmware {
    pub fn get<A: Attribute>(&mut self, port: PortNumber) -> Option<A> {
        Some(A::read_from_prefix(&self.read(A::ID, port)?).ok()?.0)
    }

    /// Changes the bits in which `after` differs from `before`, and leaves the device its others.
    fn update<A: Attribute>(&mut self, port: PortNumber, before: &A, after: &A) -> Option<()> {
        if before.as_bytes() == after.as_bytes() {
            return Some(());
        }
        let mut data = self.read(A::ID, port)?;
        for ((own, before), after) in data.iter_mut().zip(before.as_bytes()).zip(after.as_bytes()) {
            *own ^= (*own ^ after) & (before ^ after);
        }
        self.write(A::ID, port.0.into(), &data)
    }
}

pub struct Attached {
    pub hardware: Hardware,
    /// `hardware` as it was when it last agreed with the device.
    agreed: Hardware,
    /// The lock is never taken. It keeps a fabric `Sync`, which a device with a `Cell` is not.
    firmware: Mutex<Box<dyn Firmware>>,
    pub deadline: Option<Duration>,
    /// Each is told once. Those from `told` on are still to be.
    mistakes: Vec<&'static str>,
    told: usize,
    has_ended: bool,
}

impl Attached {
    /// The device must be of the same kind as `hardware`, with as many ports.
    pub fn new(firmware: Box<dyn Firmware>, hardware: Hardware) -> Self {
        let mut attached = Self {
            hardware: Hardware::default(),
            agreed: Hardware::default(),
            firmware: Mutex::new(firmware),
            deadline: None,
            mistakes: Vec::new(),
            told: 0,
            has_ended: false,
        };
        attached.take_place_of(hardware);
        attached
    }

    /// The device keeps its identity and abilities, and gets the links, LIDs and routes of `old`.
    pub fn take_place_of(&mut self, old: Hardware) {
        let routes =
            (std::mem::take(&mut self.agreed.linear), std::mem::take(&mut self.agreed.blocks));
        (self.agreed, self.hardware) = (old.clone(), old.clone());
        self.copy_back();
        (self.agreed.linear, self.agreed.blocks) = routes;
        for port in ports(&old) {
            copy_link_and_addresses(&old.port(port).info, &mut self.hardware.port_mut(port).info);
        }
        self.hardware.switch_info.set_linear_fdb_top(old.switch_info.linear_fdb_top());
        self.hardware.switch_info.set_multicast_fdb_top(old.switch_info.multicast_fdb_top());
        self.change(|_| ());
    }

    pub fn receive(&mut self, arrival: Arrival, mad: &mut Mad) -> Action {
        let request = mad.clone();
        let action = self.work(|firmware| firmware.respond(arrival, mad));
        let is_directed = request.header.class() == Class::SUBNET_DIRECTED;
        let governing_port = self.hardware.node.governing_port(arrival.port);
        match action {
            Action::Reply if is_directed && request.header.hop_count() > 0 => self.note(
                "it answered a directed SMP with the action \"reply\"; forward it out of the port that it came in by",
            ),
            Action::Forward(port) if port.0 == 0 || !self.hardware.has_port(port) => {
                self.note("it forwarded a MAD out of port 0, or a port that it does not have")
            }
            Action::Done | Action::Discard(_)
                if request.header.attribute_id() == AttributeId::NODE_INFO
                    && request.header.hop_pointer() == request.header.hop_count()
                    && self.hardware.port(governing_port).info.m_key() == Key::NONE =>
            {
                self.note("it dropped a request for its NodeInfo; its agents must be those of port 0 on a switch, and of the port of arrival on an adapter")
            }
            _ => {}
        }
        // Only a Set that was for this node can have changed what the simulator routes by.
        if request.header.method() == Method::SET && mad.header.method().is_response() {
            self.copy_back();
            if request.header.class().is_subnet() && mad.header.status() == Status::OK {
                self.note_set(arrival.port, &request, mad);
            }
        }
        action
    }

    pub fn originate(&mut self, port: PortNumber, now: Duration, mad: &mut Mad) -> Action {
        self.work(|firmware| firmware.originate(port, now, mad))
    }

    pub fn poll(&mut self, now: Duration, mad: &mut Mad) -> Option<(PortNumber, Lid)> {
        let (port, manager) = self.change(|firmware| firmware.poll(now, mad))?;
        if !self.hardware.has_port(port) {
            self.note(
                "it sent a trap from a port that it does not have; an adapter's ports start at 1",
            );
            return None;
        }
        Some((self.hardware.node.governing_port(port), manager))
    }

    fn note(&mut self, mistake: &'static str) {
        if !self.mistakes.contains(&mistake) {
            self.mistakes.push(mistake);
        }
    }

    pub fn take_news(&mut self) -> Vec<String> {
        let told = std::mem::replace(&mut self.told, self.mistakes.len());
        match self.firmware().take_news() {
            Some(cause) => {
                // All that it does from now on would count as a mistake.
                self.has_ended = true;
                vec![format!("the device is silent from now on: {cause}")]
            }
            None if self.has_ended => Vec::new(),
            None => self.mistakes[told..].iter().map(ToString::to_string).collect(),
        }
    }

    /// Follows a Set that changes a table, or restarts a link. The reply says what the device took.
    fn note_set(&mut self, arrival: PortNumber, request: &Mad, reply: &Mad) {
        let (id, modifier) = (request.header.attribute_id(), request.header.modifier());
        let wanted: PortInfo = request.data();
        if let Some(block) = Block::requested(id, modifier, None).filter(is_forwarding) {
            for hardware in [&mut self.hardware, &mut self.agreed] {
                hardware.set_block(block, &reply.smp().data);
            }
        } else if id == AttributeId::PORT_INFO
            && (wanted.state() == PortState::DOWN || wanted.physical_state() != PhysicalState(0))
            && reply.data::<PortInfo>().state() == PortState::DOWN
        {
            let port = if self.hardware.is_switch() { PortNumber(modifier as u8) } else { arrival };
            let restart = (port, reply.data::<PortInfo>().physical_state());
            self.hardware.restarts.extend(self.hardware.has_port(port).then_some(restart));
        }
    }

    pub fn work<T>(&mut self, work: impl FnOnce(&mut dyn Firmware) -> T) -> T {
        if self.pass_on().is_none() {
            self.note("it refused to read or write a register for the simulator (job 8 or 9), so it may not know of its links");
        }
        let result = work(self.firmware());
        self.deadline = self.firmware().next_deadline();
        result
    }

    /// The same, for work that may change the device's registers.
    pub fn change<T>(&mut self, work: impl FnOnce(&mut dyn Firmware) -> T) -> T {
        let result = self.work(work);
        self.copy_back();
        result
    }

    pub fn firmware(&mut self) -> &mut dyn Firmware {
        unlocked(&mut self.firmware)
    }

    /// Tells the device what the simulator has changed: links, and the stand-in manager's work. What a
    /// failing device misses stays a difference, and is passed on the next time.
    fn pass_on(&mut self) -> Option<()> {
        let (firmware, now, before) =
            (unlocked(&mut self.firmware), &self.hardware, &mut self.agreed);
        for port in ports(now) {
            firmware.update(port, &before.port(port).info, &now.port(port).info)?;
            before.port_mut(port).info = now.port(port).info;
        }
        if now.is_switch() {
            firmware.update(PortNumber::MANAGEMENT, &before.switch_info, &now.switch_info)?;
            before.switch_info = now.switch_info;
        }
        if now.is_switch() && (now.linear != before.linear || now.blocks != before.blocks) {
            for block in forwarding_blocks(now).chain(forwarding_blocks(before)) {
                firmware.write(block.attribute(), block.modifier(), &now.block(block)?)?;
            }
            (before.linear, before.blocks) = (now.linear.clone(), now.blocks.clone());
        }
        Some(())
    }

    fn copy_back(&mut self) -> Option<()> {
        let (firmware, mut read) = (unlocked(&mut self.firmware), self.hardware.clone());
        for port in ports(&self.hardware) {
            if read.node.governing_port(port) == port {
                let node: NodeInfo = firmware.get(port)?;
                read.node.set_node_guid(node.node_guid());
                read.port_mut(port).guid = node.port_guid();
            }
            read.port_mut(port).info = firmware.get::<PortInfo>(port)?;
        }
        read.description = firmware.get::<NodeDescription>(PortNumber::MANAGEMENT)?;
        if read.is_switch() {
            read.switch_info = firmware.get::<SwitchInfo>(PortNumber::MANAGEMENT)?;
        }
        (self.agreed, self.hardware) = (read.clone(), read);
        Some(())
    }
}

fn unlocked(firmware: &mut Mutex<Box<dyn Firmware>>) -> &mut dyn Firmware {
    &mut **firmware.get_mut().unwrap_or_else(PoisonError::into_inner)
}

fn ports(hardware: &Hardware) -> impl Iterator<Item = PortNumber> + use<> {
    (u8::from(!hardware.is_switch())..=hardware.node.port_count()).map(PortNumber)
}

fn is_forwarding(block: &Block) -> bool {
    matches!(block, Block::Linear { .. } | Block::Multicast { .. })
}

/// The blocks that hold routes, as far as the switch has room for them.
fn forwarding_blocks(hardware: &Hardware) -> impl Iterator<Item = Block> {
    let (info, port_count) = (&hardware.switch_info, hardware.node.port_count());
    let room = unicast::capacity_end(info).into_result().map_or(0, |end| usize::from(end.0) + 1);
    let linear = 0..hardware.linear.len().min(room).div_ceil(LinearBlock::LEN) as u16;
    let groups = multicast::plan(info, port_count, Extent::All, Lid::ALL).into_result();
    let groups = groups.into_iter().flat_map(multicast::Plan::blocks).map(|(block, _)| block);
    linear
        .map(|index| Block::Linear { index })
        .chain(groups.filter(|block| hardware.blocks.contains_key(block)))
}

/// What a cable and a subnet manager have given a port.
fn copy_link_and_addresses(from: &PortInfo, to: &mut PortInfo) {
    to.set_state(from.state());
    to.set_physical_state(from.physical_state());
    to.set_width_active(from.width_active());
    to.set_speed_active(from.speed_active());
    to.set_speed_ext_active(from.speed_ext_active());
    to.set_speed_ext2_active(from.speed_ext2_active());
    to.set_neighbor_mtu(from.neighbor_mtu());
    to.set_operational_vls(from.operational_vls());
    to.set_gid_prefix(from.gid_prefix());
    to.set_lid(from.lid());
    to.set_lmc(from.lmc());
    to.set_master_sm_lid(from.master_sm_lid());
    to.set_subnet_timeout(from.subnet_timeout());
}
