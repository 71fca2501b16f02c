//! The agents as a subnet manager meets them, on the virtual clock.

use std::time::Duration;

use madcap_core::wire::*;
use madcap_fabric::{Fabric, Packet, Scenario};
use madcap_tests::Scratch;
use zerocopy::{FromBytes, IntoBytes};

use crate::{net, tree};

mod ports;

/// A manager on host-1, which is cabled to port 1 of leaf-1.
struct Manager {
    fabric: Fabric,
    now: Duration,
    key: Key,
    /// To the agent that is asked.
    route: &'static str,
}

impl Manager {
    fn new(rest: &str) -> Self {
        Self::of(&tree(rest))
    }

    fn of(scenario: &Scratch) -> Self {
        let mut fabric =
            Fabric::new(Scenario::load(&scenario.path().join("scenario.toml")).unwrap()).unwrap();
        fabric.set_manager(fabric.attachment(), true);
        Self { fabric, now: Duration::ZERO, key: Key::NONE, route: "0,1" }
    }

    fn send(&mut self, lid: Lid, mut mad: Mad) -> Option<Mad> {
        mad.smp_mut().subnet.set_m_key(self.key);
        Some(
            self.fabric
                .send(self.now, self.fabric.attachment(), Packet::new(lid, 0, mad))?
                .packet
                .mad,
        )
    }

    fn ask(
        &mut self,
        method: Method,
        attribute: AttributeId,
        modifier: u32,
        data: [u8; 64],
    ) -> Option<Mad> {
        let mut mad = Mad::directed(&self.route.parse().unwrap(), method, attribute, modifier);
        mad.smp_mut().data = data;
        self.send(Lid::PERMISSIVE, mad)
    }

    fn get<A: Attribute>(&mut self, modifier: u32) -> Option<A> {
        Some(self.ask(Method::GET, A::ID, modifier, [0; 64])?.data())
    }

    /// Writes back what it reads, with a change, and returns the status.
    fn change<A: Attribute>(
        &mut self,
        modifier: u32,
        change: impl FnOnce(&mut A),
    ) -> Option<Status> {
        let mut value = self.get::<A>(modifier).unwrap();
        change(&mut value);
        let mut data = [0; 64];
        value.write_to_prefix(&mut data).unwrap();
        Some(Status(self.ask(Method::SET, A::ID, modifier, data)?.header.status().0 & 0x7FFF))
    }

    fn set_state(
        &mut self,
        port: u32,
        state: PortState,
        physical: PhysicalState,
    ) -> Option<Status> {
        self.change(port, |info: &mut PortInfo| {
            info.set_state(state);
            info.set_physical_state(physical);
        })
    }

    fn set_lids(&mut self, port: u32, [own, manager]: [u16; 2]) -> Option<Status> {
        self.change(port, |info: &mut PortInfo| {
            info.set_state(PortState::NO_CHANGE);
            info.set_physical_state(PhysicalState::NO_CHANGE);
            info.set_lid(Lid(own));
            info.set_master_sm_lid(Lid(manager));
        })
    }

    fn traps_after(&mut self, seconds: f64) -> Vec<Packet> {
        self.now += Duration::from_secs_f64(seconds);
        self.fabric.poll(self.now).into_iter().map(|delivery| delivery.packet).collect()
    }

    fn repress(&mut self, trap: &Packet) {
        let mut mad = trap.mad.clone();
        mad.header.set_method(Method::TRAP_REPRESS);
        assert!(self.send(trap.source, mad).is_none());
    }

    fn command(&mut self, line: &str) -> String {
        self.fabric.command(self.now, line).unwrap()
    }

    /// A manager whose own arrival has been reported to it.
    fn settled(rest: &str) -> Self {
        let mut manager = Self::new(rest);
        manager.traps_after(0.0).iter().for_each(|trap| manager.repress(trap));
        manager
    }
}

#[test]
fn a_port_goes_through_its_states_in_order() {
    use PortState as State;
    let mut manager = Manager::new("cold = true");
    let steps = [
        (State::ACTIVE, Status::BAD_VALUE, State::INIT),
        (State::INIT, Status::BAD_VALUE, State::INIT),
        (State::ARMED, Status::OK, State::ARMED),
        (State::NO_CHANGE, Status::OK, State::ARMED),
        (State::ACTIVE, Status::OK, State::ACTIVE),
        (State::ARMED, Status::BAD_VALUE, State::ACTIVE),
        (State::DOWN, Status::OK, State::INIT),
    ];
    for (wanted, status, then) in steps {
        assert_eq!(
            manager.set_state(2, wanted, PhysicalState::NO_CHANGE),
            Some(status),
            "{wanted}"
        );
        assert_eq!(manager.get::<PortInfo>(2).unwrap().state(), then, "{wanted}");
    }
    assert_eq!(
        manager.set_state(2, State::ARMED, PhysicalState::DISABLED),
        Some(Status::BAD_VALUE)
    );
    assert_eq!(
        manager.set_state(37, State::ARMED, PhysicalState::NO_CHANGE),
        Some(Status::BAD_VALUE)
    );
}

#[test]
fn read_only_fields_stay_as_they_are() {
    let mut manager = Manager::new("");
    let before = (manager.get::<PortInfo>(0), manager.get::<SwitchInfo>(0));
    let status = manager.change(0, |info: &mut PortInfo| {
        info.set_state(PortState::NO_CHANGE);
        info.set_physical_state(PhysicalState::NO_CHANGE);
        info.set_capability_mask(CapabilityMask(0));
        info.set_mtu_cap(Mtu::BYTES_256);
        info.set_width_supported(Widths::X1);
    });
    assert_eq!(status, Some(Status::OK));
    assert_eq!(
        manager.change(0, |info: &mut SwitchInfo| info.set_linear_fdb_cap(1)),
        Some(Status::OK)
    );
    assert_eq!((manager.get(0), manager.get(0)), before);
    assert_eq!(manager.change(0, |_: &mut NodeInfo| ()), Some(Status::UNSUPPORTED_ATTRIBUTE));
}

#[test]
fn lid_0_may_be_repeated_but_takes_no_lid_away() {
    let mut manager = Manager::new("cold = true");
    let steps = [
        ([0, 0], Status::OK),
        ([7, 1], Status::OK),
        ([0, 1], Status::BAD_VALUE),
        ([7, 0], Status::BAD_VALUE),
    ];
    for (lids, status) in steps {
        assert_eq!(manager.set_lids(0, lids), Some(status), "{lids:?}");
    }
}

#[test]
fn an_adapter_takes_a_set_only_for_the_port_that_it_came_in_by() {
    let cables =
        "Ca 1 \"a\"\n[1] \"s\"[1]\nSwitch 4 \"s\"\nCa 2 \"b\"\n[1] \"s\"[2]\n[2] \"s\"[3]\n";
    let mut manager = Manager { route: "0,1,2", ..Manager::of(&net(cables, "cold = true")) };
    for (port, lid) in [(2, Lid(0)), (1, Lid(9))] {
        assert_eq!(manager.set_lids(port, [9, 1]), Some(Status::OK));
        assert_eq!(manager.get::<PortInfo>(port).unwrap().lid(), lid);
    }
}

#[test]
fn an_adapter_s_trap_waits_until_its_port_is_active() {
    let mut manager = Manager { route: "0,1,2", ..Manager::settled("") };
    let is_reported =
        |manager: &mut Manager| manager.traps_after(2.0).iter().any(|trap| trap.source == Lid(2));
    manager.set_state(1, PortState::DOWN, PhysicalState::NO_CHANGE);
    manager.command("describe host-2 new");
    assert!(!is_reported(&mut manager));
    for state in [PortState::ARMED, PortState::ACTIVE] {
        for (route, port) in [("0,1", 2), ("0,1,2", 1)] {
            manager.route = route;
            assert_eq!(manager.set_state(port, state, PhysicalState::NO_CHANGE), Some(Status::OK));
        }
    }
    assert!(is_reported(&mut manager));
}

#[test]
fn a_refused_set_changes_nothing() {
    let (mut manager, mut random, mut refused) = (Manager::new(""), fastrand::Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let (attribute, modifier) =
            random.choice([(PortInfo::ID, 5), (PortInfo::ID, 6), (SwitchInfo::ID, 0)]).unwrap();
        let read = |manager: &mut Manager| {
            manager.ask(Method::GET, attribute, modifier, [0; 64]).unwrap().smp().data
        };
        let before = read(&mut manager);
        let mut wanted = before;
        (0..8).for_each(|_| wanted[random.usize(..64)] = random.u8(..));
        if manager.ask(Method::SET, attribute, modifier, wanted).unwrap().header.status().0 & 0x1C
            != 0
        {
            refused += 1;
            assert_eq!(read(&mut manager), before);
        }
    }
    assert!((500..2900).contains(&refused), "{refused}");
}

#[test]
fn each_level_of_m_key_guards_what_it_should() {
    for (level, shown) in [(0, Some(7)), (1, Some(0)), (2, None), (3, None)] {
        let mut manager = Manager::new(&format!(
            "nodes = [{{ node = 'leaf-1', m_key = 7, m_key_protection = {level} }}]"
        ));
        assert_eq!(manager.get::<PortInfo>(0).map(|info| info.m_key().0), shown);
        assert!(manager.ask(Method::SET, SwitchInfo::ID, 0, [0; 64]).is_none());
        manager.key = Key(7);
        let info = manager.get::<PortInfo>(0).unwrap();
        assert_eq!((info.m_key().0, info.m_key_violations()), (7, if level < 2 { 1 } else { 2 }));
    }
}

#[test]
fn a_lease_runs_out_unless_the_key_is_shown_in_time() {
    let mut manager = Manager::new(
        "nodes = [{ node = 'leaf-1', m_key = 7, m_key_protection = 2, m_key_lease = 10 }]",
    );
    let mut ask_at = |seconds, key| {
        (manager.now, manager.key) = (Duration::from_secs(seconds), Key(key));
        manager.get::<PortInfo>(0).map(|info| (info.m_key().0, info.m_key_protect_bits()))
    };
    assert_eq!(
        [ask_at(0, 0), ask_at(9, 7), ask_at(11, 0), ask_at(20, 0)],
        [None, Some((7, 2)), None, None]
    );
    assert_eq!(ask_at(21, 0), Some((7, 0)));
}

#[test]
fn traps_repeat_until_they_are_repressed() {
    for (cause, number) in [("down host-2", 128), ("describe leaf-1 new", 144), ("", 256)] {
        let mut manager = Manager::settled("nodes = [{ node = 'leaf-1', m_key = 7 }]");
        manager.command(cause);
        if number == 256 {
            manager.ask(Method::SET, SwitchInfo::ID, 0, [0; 64]);
        }
        let [trap] = &manager.traps_after(0.0)[..] else { panic!("one trap {number}") };
        assert_eq!(trap.mad.data::<Notice>().trap_number(), TrapNumber(number));
        assert!(manager.traps_after(1.0).is_empty(), "SubnetTimeout is 1.07 s");
        assert_eq!(manager.traps_after(0.1)[0].mad.as_bytes(), trap.mad.as_bytes());
        manager.key = Key(7);
        manager.repress(trap);
        assert!(manager.traps_after(60.0).is_empty());
    }
}

#[test]
fn a_repress_must_match_the_trap_as_well_as_its_id() {
    let others: [fn(&mut Header, &mut Notice); 5] = [
        |_, notice| notice.set_trap_number(TrapNumber::LOCAL_CHANGE),
        |_, notice| notice.set_issuer_lid(Lid(9)),
        |_, notice| notice.set_is_generic(false),
        |header, _| header.set_attribute_id(AttributeId::PORT_INFO),
        |header, _| header.set_transaction_id(header.transaction_id() + 1),
    ];
    let mut manager = Manager::settled("");
    manager.command("down host-2");
    let trap = manager.traps_after(0.0).remove(0);
    for (index, change) in others.into_iter().enumerate() {
        let (mut other, mut notice) = (trap.clone(), trap.mad.data());
        change(&mut other.mad.header, &mut notice);
        other.mad.set_data(&notice);
        manager.repress(&other);
        assert_eq!(manager.traps_after(2.0).len(), 1, "change {index}");
    }
    manager.repress(&trap);
    assert!(manager.traps_after(60.0).is_empty());
}

#[test]
fn port_state_change_is_cleared_by_writing_a_one() {
    let mut manager = Manager::new("");
    let is_set = |manager: &mut Manager| manager.get::<SwitchInfo>(0).unwrap().port_state_change();
    assert!(!is_set(&mut manager));
    manager.command("down host-2");
    manager.change(0, |info: &mut SwitchInfo| info.set_port_state_change(false));
    assert!(is_set(&mut manager));
    manager.change(0, |info: &mut SwitchInfo| info.set_port_state_change(true));
    assert!(!is_set(&mut manager));
}

#[test]
fn a_switch_forwards_no_group_above_its_top() {
    let mut manager =
        Manager::new("multicast = [{ lid = 0xC005, members = ['host-1', 'host-2'] }]");
    for (top, status, reached) in [
        (0xC005, Status::OK, 1),
        (0xC004, Status::OK, 0),
        (0, Status::OK, 1),
        (0x1234, Status::BAD_VALUE, 1),
        (0xBFFF, Status::OK, 0),
    ] {
        assert_eq!(
            manager.change(0, |info: &mut SwitchInfo| info.set_multicast_fdb_top(Lid(top))),
            Some(status)
        );
        assert!(
            manager.command("multicast host-1 0xc005").ends_with(&format!("{reached} reached\n")),
            "{top:#x}"
        );
    }
}

#[test]
fn no_packet_stops_the_fabric() {
    let (mut manager, mut random, mut replies) = (Manager::new(""), fastrand::Rng::with_seed(2), 0);
    for _ in 0..100_000 {
        // Small numbers are the ones that name real ports, hops and blocks.
        let mut bytes: [u8; 256] =
            std::array::from_fn(|_| random.choice([0, 0, 1, 2, random.clone().u8(..)]).unwrap());
        let class = random.choice([0x01, 0x81, 0x04, 0x21, 0x03]).unwrap();
        bytes[..3].copy_from_slice(&[1, class, Class(class).version()]);
        bytes[16..18].copy_from_slice(&[0, random.u8(..0x22)]);
        if random.bool() {
            bytes[4..7].fill(0);
            bytes[20..23].fill(0);
            bytes[32..36].fill(0xFF);
        }
        let lid = random.choice([Lid::PERMISSIVE, Lid(random.clone().u16(..42))]).unwrap();
        let packet = Packet::new(
            lid,
            u32::from(!Class(class).is_subnet()),
            Mad::read_from_bytes(&bytes).unwrap(),
        );
        replies += usize::from(
            manager.fabric.send(manager.now, manager.fabric.attachment(), packet).is_some(),
        );
        manager.traps_after(0.001);
        if random.u16(..500) == 0 {
            manager = Manager::new("");
        }
    }
    assert!(replies > 1000, "{replies}");
}
