//! What Omni-Path's agents do that the simulator never asks of them: leases, hooks and faults.

use std::time::Duration;

use madcap_core::agent::omni_path::{Agents, Device};
use madcap_core::agent::{Action, Arrival, Discard, Fault};
use madcap_core::wire::omni_path::{Mad, NodeInfo, PortInfo};
use madcap_core::wire::{
    AttributeId, Class, Key, Lid, Method, NodeDescription, NodeType, PortNumber, Status,
};

const KEY: Key = Key(0x1234);
const OWN: AttributeId = AttributeId(0xFF40);

struct Card {
    port: PortInfo,
    asked: usize,
    fault: Option<Fault>,
}

impl Device for Card {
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
        self.fault.map_or(self.port, |_| PortInfo::default())
    }

    fn set_key_state(&mut self, _: PortNumber, protect_bits: u8, violations: u16) {
        self.port.set_m_key_protect_bits(protect_bits);
        self.port.set_m_key_violations(violations);
    }

    fn answer_custom(&mut self, _: Arrival, request: &Mad) -> Option<Mad> {
        self.asked += 1;
        let mut reply = request.reply(Status::OK);
        reply.append(b"own data").unwrap();
        (request.header().attribute_id() == OWN).then_some(reply)
    }

    fn fault(&self) -> Option<Fault> {
        self.fault
    }
}

fn protected() -> (Agents, Card) {
    let mut port = PortInfo::default();
    port.set_m_key(KEY);
    port.set_m_key_protect_bits(2);
    port.set_m_key_lease_period(10);
    (Agents::new(PortNumber(1)), Card { port, asked: 0, fault: None })
}

fn get((agents, card): &mut (Agents, Card), id: AttributeId, key: Key, second: u64) -> Option<Mad> {
    let mut mad = Mad::request(Class::SUBNET, Method::GET, id, 0);
    mad.set_m_key(key);
    let arrival = Arrival::new(PortNumber(1), Lid(9), Duration::from_secs(second));
    match agents.respond(card, arrival, &mut mad) {
        Action::Reply => Some(mad),
        action => {
            assert_eq!(action, Action::Discard(Discard::BadKey));
            None
        }
    }
}

#[test]
fn only_the_right_key_reaches_the_hook() {
    let mut node = protected();
    assert!(get(&mut node, OWN, Key(1), 0).is_none());
    assert_eq!((node.1.asked, node.1.port.m_key_violations()), (0, 1));
    assert_eq!(get(&mut node, OWN, KEY, 0).unwrap().payload(), b"own data");
    let declined = get(&mut node, AttributeId(0xFF41), KEY, 0).unwrap();
    assert_eq!(declined.header().status(), Status::UNSUPPORTED_ATTRIBUTE);
}

#[test]
fn protection_ends_with_the_lease() {
    let mut node = protected();
    let answered =
        [0, 9, 11].map(|at| get(&mut node, AttributeId::NODE_INFO, Key(1), at).is_some());
    assert_eq!((answered, node.1.port.m_key_protect_bits()), ([false, false, true], 0));
}

#[test]
fn a_fault_gives_its_status_and_opens_no_door() {
    let mut node = protected();
    node.1.fault = Some(Fault::Busy);
    for id in [OWN, AttributeId::NODE_DESCRIPTION] {
        let reply = get(&mut node, id, Key(1), 0).unwrap();
        assert_eq!((reply.header().status(), reply.payload()), (Status::BUSY, &[0; 8][..]));
    }
    assert_eq!(node.1.asked, 0);
}
