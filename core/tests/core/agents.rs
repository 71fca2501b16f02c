//! What a device can add to its agents: attributes, faults and notices.

use std::cell::Cell;
use std::time::Duration;

use madcap_core::agent::*;
use madcap_core::wire::*;

const KEY: Key = Key(0x1234);
const OWN: AttributeId = AttributeId(0xFF40);
const FROM: Arrival = Arrival::new(PortNumber(1), Lid(9), Duration::ZERO);

#[derive(Default)]
struct Card {
    port: PortInfo,
    asked: Vec<Class>,
    notices: Vec<Notice>,
    /// What each read of the port meets.
    trouble: Option<Fault>,
    fault: Cell<Option<Fault>>,
}

fn card(protect_bits: u8) -> Card {
    let mut port = PortInfo::default();
    port.set_m_key(KEY);
    port.set_m_key_protect_bits(protect_bits);
    port.set_state(PortState::ACTIVE);
    port.set_lid(Lid(5));
    port.set_master_sm_lid(Lid(1));
    port.set_master_sm_sl(3);
    Card { port, ..Card::default() }
}

impl SubnetAgent for Card {
    fn node_info(&self, _: PortNumber) -> NodeInfo {
        let mut node = NodeInfo::default();
        node.set_node_type(NodeType::ADAPTER);
        node.set_port_count(1);
        node
    }

    fn node_description(&self) -> NodeDescription {
        NodeDescription::new(b"card")
    }

    fn port_info(&self, _: PortNumber) -> PortInfo {
        self.fault.set(self.trouble);
        // A failed read shows no key, which must not open the door.
        self.trouble.map_or(self.port, |_| PortInfo::default())
    }

    fn set_port_info(&mut self, _: PortNumber, info: &PortInfo) {
        self.port = *info;
    }

    fn answer_custom(&mut self, request: &mut CustomRequest<'_>) -> CustomAnswer {
        if request.header().attribute_id() != OWN {
            return CustomAnswer::Unclaimed;
        }
        self.asked.push(request.header().class());
        request.bytes().fill(0xAB);
        CustomAnswer::Reply(Status::OK)
    }

    fn take_notice(&mut self, _: PortNumber) -> Option<Notice> {
        self.notices.pop()
    }

    fn fault(&self) -> Option<Fault> {
        self.fault.get()
    }

    fn clear_fault(&mut self) {
        self.fault.set(None);
    }
}

impl PerformanceAgent for Card {}
impl CongestionAgent for Card {}

fn smp(method: Method, id: AttributeId, key: Key) -> Mad {
    let mut mad = Mad::request(Class::SUBNET, method, id, 0);
    mad.smp_mut().subnet.set_m_key(key);
    mad
}

fn ask(device: &mut dyn Device, mut mad: Mad) -> (Action, Mad) {
    const AGENTS: Agents = Agents::new(PortNumber(1));
    ({ AGENTS }.respond(device, FROM, &mut mad), mad)
}

#[test]
fn a_wrong_key_never_reaches_the_hook() {
    for (method, level) in
        [(Method::SET, 0), (Method::SET, 1), (Method::SET, 2), (Method::GET, 2), (Method::SEND, 0)]
    {
        let mut card = card(level);
        assert_eq!(ask(&mut card, smp(method, OWN, Key(1))).0, Action::Discard(Discard::BadKey));
        assert_eq!(card.asked, []);
    }
    let (action, reply) = ask(&mut card(2), smp(Method::SET, OWN, KEY));
    assert_eq!(
        (action, reply.header.status(), reply.smp().data),
        (Action::Reply, Status::OK, [0xAB; 64])
    );
}

#[test]
fn both_vendor_classes_are_answered_in_their_own_data() {
    let (action, reply) = ask(&mut card(0), Mad::request(Class(0x0A), Method::GET, OWN, 0));
    assert_eq!((action, reply.vendor().unwrap().data), (Action::Reply, [0xAB; 232]));
    assert!(reply.with_oui().is_none());

    let mut request = Mad::request(Class(0x30), Method::GET, OWN, 0);
    request.with_oui_mut().unwrap().set_oui(0x00_1405);
    let reply = ask(&mut card(0), request).1;
    assert_eq!(reply.as_ref()[36..41], [0, 0x00, 0x14, 0x05, 0xAB]);
    assert_eq!(reply.header.method(), Method::GET_RESPONSE);
}

#[test]
fn what_the_device_declines_goes_on_as_before() {
    let other = AttributeId(0xFF41);
    assert_eq!(
        ask(&mut card(0), smp(Method::GET, other, KEY)).1.header.status(),
        Status::UNSUPPORTED_ATTRIBUTE
    );
    assert_eq!(
        ask(&mut card(0), Mad::request(Class(0x0A), Method::GET, other, 0)).0,
        Action::Deliver
    );
}

#[test]
fn a_fault_gives_its_status_no_data_and_no_change() {
    for (fault, status) in [(Fault::Busy, Status::BUSY), (Fault::Failed, Status::BAD_VALUE)] {
        for (method, id) in
            [(Method::GET, PortInfo::ID), (Method::SET, PortInfo::ID), (Method::SET, OWN)]
        {
            let (mut failing, mut request) =
                (Card { trouble: Some(fault), ..card(2) }, smp(method, id, Key(1)));
            request.smp_mut().data.fill(1);
            let (action, reply) = ask(&mut failing, request);
            assert_eq!(
                (action, reply.header.status(), reply.smp().data),
                (Action::Reply, status, [0; 64])
            );
            assert!(failing.port == card(2).port && failing.asked.is_empty());

            failing.trouble = None;
            assert_eq!(
                ask(&mut failing, smp(Method::GET, PortInfo::ID, KEY)).1.header.status(),
                Status::OK
            );
        }
    }
}

#[test]
fn each_notice_is_repeated_until_it_is_repressed() {
    let details = NoticeDetails::new(&PortErrorTrap::default());
    let vendor = Notice::vendor(NoticeType::FATAL, 0x1405, 129, details);
    let mut card = Card {
        notices: vec![vendor, Notice::generic(TrapNumber::LINK_INTEGRITY, details)],
        ..card(0)
    };
    let (mut agents, mut trap) = (<Agents>::new(PortNumber(1)), smp(Method::GET, OWN, KEY));
    let mut seconds = (0..).map(Duration::from_secs);
    for expected in [(true, NoticeType::URGENT, 1), (false, NoticeType::FATAL, 0x1405)] {
        for now in seconds.by_ref().take(2) {
            let to = agents.poll_addressed(&mut card, now, &mut trap).unwrap();
            assert_eq!((to.lid, to.service_level, to.queue_pair), (Lid(1), 3, 0));
            let notice: Notice = trap.data();
            assert_eq!(
                (notice.is_generic(), notice.notice_type(), notice.producer_type()),
                expected
            );
            assert_eq!(notice.issuer_lid(), Lid(5));
        }
        trap.header.set_method(Method::TRAP_REPRESS);
        trap.smp_mut().subnet.set_m_key(KEY);
        assert_eq!(agents.respond(&mut card, FROM, &mut trap), Action::Done);
    }
    assert_eq!(agents.next_deadline(), None);
}

#[test]
fn a_reply_goes_back_to_the_whole_address_of_its_request() {
    let mut from = FROM;
    (from.source_queue_pair, from.service_level, from.p_key) = (Some(77), 4, Some(PKey(0x8002)));
    let (action, reply) = ask(&mut card(0), Mad::request(Class(0x0A), Method::GET, OWN, 0));
    let to = action.address(&from, &reply).unwrap();
    assert_eq!((to.lid, to.queue_pair, to.service_level, to.p_key), (Lid(9), 77, 4, from.p_key));
}
