//! Driving the agents. The caller owns their memory, and that of each MAD.

use core::time::Duration;

use madcap_core::agent::{Action, Agents, Arrival, Change, SubnetAgent};
use madcap_core::requester::Address;
use madcap_core::wire::{Lid, Mad, NodeDescription, PKey, PortNumber};

use crate::device::{Registers, madcap_device};

/// The agents behind one LID: of a switch, or of one port of an adapter. Its contents are private.
#[derive(Debug)]
#[repr(C)]
pub struct madcap_agents {
    opaque: [u64; 64],
}

const _: () = assert!(
    size_of::<Agents>() <= size_of::<madcap_agents>()
        && align_of::<Agents>() <= align_of::<madcap_agents>()
);

/// How and when a MAD came in. The last three fields may be left at 0.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct madcap_arrival {
    /// The time since any fixed moment.
    pub microseconds: u64,
    /// The source LID of its packet.
    pub source: u16,
    /// The port that it came in by. On a switch, 0 stands for the software on the switch itself.
    pub port: u8,
    /// The service level of its packet.
    pub service_level: u8,
    /// The partition of its packet; 0 for the management one.
    pub p_key: u16,
    /// The queue pair that sent it; 0 for the well-known one of its class.
    pub source_queue_pair: u32,
}

/// Nothing is to be sent.
pub const MADCAP_DONE: u8 = 0;
/// Send the MAD to the address. It is a reply.
pub const MADCAP_REPLY: u8 = 1;
/// Send it out of `port`. It is on a directed route.
pub const MADCAP_FORWARD: u8 = 2;
/// Send it to the address. It is a trap, or the directed part of its route is over.
pub const MADCAP_ROUTE: u8 = 3;
/// Give it to the software on this node, or drop it.
pub const MADCAP_DELIVER: u8 = 4;
/// Drop it: its key or its route is wrong.
pub const MADCAP_DISCARD: u8 = 5;

/// What to do with the MAD that a call has left in your buffer, and the address to send it to.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct madcap_action {
    /// MADCAP_DONE, or one of the five after it.
    pub kind: u8,
    /// For MADCAP_FORWARD, the way out. From `madcap_poll`, the port of the agents that send the trap.
    pub port: u8,
    /// The destination.
    pub lid: u16,
    /// The service level to send on.
    pub service_level: u8,
    /// The partition to send in; 0 for the management one.
    pub p_key: u16,
    /// The destination's queue pair.
    pub queue_pair: u32,
    /// Its Q_Key.
    pub q_key: u32,
}

impl madcap_action {
    fn new(action: Action, address: Option<Address>) -> Self {
        let (kind, port) = match action {
            Action::Done => (MADCAP_DONE, 0),
            Action::Reply => (MADCAP_REPLY, 0),
            Action::Forward(port) => (MADCAP_FORWARD, port.0),
            Action::Route(_) => (MADCAP_ROUTE, 0),
            Action::Deliver => (MADCAP_DELIVER, 0),
            Action::Discard(_) => (MADCAP_DISCARD, 0),
        };
        let Some(Address { lid, service_level, p_key, queue_pair, q_key, .. }) = address else {
            return Self { kind, ..Self::default() };
        };
        Self {
            kind,
            port,
            lid: lid.0,
            service_level,
            p_key: p_key.map_or(0, |it| it.0),
            queue_pair,
            q_key,
        }
    }
}

/// Sets up the agents behind `port`: 0 on a switch, and from 1 on an adapter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madcap_agents_init(agents: *mut madcap_agents, port: u8) {
    // SAFETY: the caller lends the memory, which is large enough and aligned.
    unsafe { agents.cast::<Agents>().write(Agents::new(PortNumber(port))) }
}

/// Takes the 256 bytes of a MAD that has come in, and turns them into whatever goes out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madcap_respond(
    agents: *mut madcap_agents,
    device: &madcap_device,
    arrival: &madcap_arrival,
    mad: *mut u8,
) -> madcap_action {
    // SAFETY: the caller lends agents that are set up, and a whole MAD.
    let (agents, mad) = unsafe { (&mut *agents.cast::<Agents>(), &mut *mad.cast::<Mad>()) };
    let mut from = Arrival::new(
        PortNumber(arrival.port),
        Lid(arrival.source),
        Duration::from_micros(arrival.microseconds),
    );
    from.service_level = arrival.service_level;
    from.p_key = Some(PKey(arrival.p_key)).filter(|key| key.0 != 0);
    from.source_queue_pair = Some(arrival.source_queue_pair).filter(|&number| number != 0);
    let action = agents.respond(&mut Registers::of(device), from, mad);
    madcap_action::new(action, action.address(&from, mad))
}

/// Takes a directed SMP from the software on this node, and makes its first hop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madcap_originate(
    agents: *mut madcap_agents,
    device: &madcap_device,
    microseconds: u64,
    mad: *mut u8,
) -> madcap_action {
    // SAFETY: as above.
    let (agents, mad) = unsafe { (&mut *agents.cast::<Agents>(), &mut *mad.cast::<Mad>()) };
    let from = Arrival::new(PortNumber(0), Lid::PERMISSIVE, Duration::from_micros(microseconds));
    let action = agents.originate(&mut Registers::of(device), from.time, mad);
    madcap_action::new(action, action.address(&from, mad))
}

/// Ends the keys' leases that have run out. If a trap is due, it puts that in `mad`, and returns
/// MADCAP_ROUTE. Call it once the next deadline has come, and once you have queued a notice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madcap_poll(
    agents: *mut madcap_agents,
    device: &madcap_device,
    microseconds: u64,
    mad: *mut u8,
) -> madcap_action {
    // SAFETY: as above.
    let (agents, mad) = unsafe { (&mut *agents.cast::<Agents>(), &mut *mad.cast::<Mad>()) };
    let manager =
        agents.poll_addressed(&mut Registers::of(device), Duration::from_micros(microseconds), mad);
    let action = manager.map_or(Action::Done, |it| Action::Route(it.lid));
    madcap_action { port: agents.port().0, ..madcap_action::new(action, manager) }
}

/// When `madcap_poll` next has something to do, in microseconds. UINT64_MAX for never.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madcap_next_deadline(agents: *const madcap_agents) -> u64 {
    // SAFETY: the caller lends agents that are set up.
    let deadline = unsafe { &*agents.cast::<Agents>() }.next_deadline();
    // Rounded up, so that it has come when the caller's clock says so.
    deadline.map_or(u64::MAX, |time| {
        time.as_secs()
            .saturating_mul(1_000_000)
            .saturating_add(time.subsec_nanos().div_ceil(1000).into())
    })
}

unsafe fn report(agents: *mut madcap_agents, device: &madcap_device, change: Change) -> bool {
    let mut registers = Registers::of(device);
    // SAFETY: the caller lends agents that are set up.
    unsafe { &mut *agents.cast::<Agents>() }.report(&mut registers, change);
    registers.fault().is_none()
}

/// Says that a link has gone down, or come up in Init, for which a switch sends trap 128. This and the
/// next two return false if the device was busy or failed: then call again later.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madcap_report_link(
    agents: *mut madcap_agents,
    device: &madcap_device,
) -> bool {
    // SAFETY: passed on.
    unsafe { report(agents, device, Change::Link) }
}

/// Says that a subnet manager has started or stopped on this port. It writes IsSM, and sends trap 144.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madcap_report_manager(
    agents: *mut madcap_agents,
    device: &madcap_device,
    runs: bool,
) -> bool {
    // SAFETY: passed on.
    unsafe { report(agents, device, Change::Manager(runs)) }
}

/// Writes the 64 bytes of `name` as the node's description, and sends trap 144 if CapabilityMask has
/// the bits 3 and 26.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn madcap_report_name(
    agents: *mut madcap_agents,
    device: &madcap_device,
    name: *const u8,
) -> bool {
    // SAFETY: the caller lends 64 bytes, and any are a description.
    unsafe { report(agents, device, Change::Description(name.cast::<NodeDescription>().read())) }
}
