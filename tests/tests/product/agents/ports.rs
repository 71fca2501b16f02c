//! Agents that a firmware has put on the wrong port.

use std::time::Duration;

use madcap_core::agent::*;
use madcap_core::wire::*;

const KEY: Key = Key(7);
const REFUSED: Action = Action::Discard(Discard::NoSuchPort);

/// A node with two ports. Asking it for a port that it lacks fails the test.
struct Registers {
    node: NodeInfo,
    ports: [PortInfo; 3],
    writes: usize,
}

impl Registers {
    fn with_key_on(node_type: NodeType, keyed: usize) -> Self {
        let (mut node, mut ports) = (NodeInfo::default(), [PortInfo::default(); 3]);
        node.set_node_type(node_type);
        node.set_port_count(2);
        ports[keyed].set_m_key(KEY);
        Self { node, ports, writes: 0 }
    }
}

impl SubnetAgent for Registers {
    fn node_info(&self, _: PortNumber) -> NodeInfo {
        self.node
    }
    fn node_description(&self) -> NodeDescription {
        NodeDescription::default()
    }
    fn port_info(&self, port: PortNumber) -> PortInfo {
        assert!(self.node.has_port(port), "asked for port {port}");
        self.ports[usize::from(port.0)]
    }
    fn set_port_info(&mut self, port: PortNumber, info: &PortInfo) {
        self.ports[usize::from(port.0)] = *info;
        self.writes += 1;
    }
}

impl PerformanceAgent for Registers {}
impl CongestionAgent for Registers {}

fn set_lid(key: Key) -> Mad {
    let mut info = PortInfo::default();
    info.set_lid(Lid(9));
    let mut mad = Mad::request(Class::SUBNET, Method::SET, AttributeId::PORT_INFO, 0);
    mad.set_data(&info);
    mad.smp_mut().subnet.set_m_key(key);
    mad
}

fn by(port: u8) -> Arrival {
    Arrival::new(PortNumber(port), Lid(1), Duration::ZERO)
}

#[test]
fn agents_refuse_everything_unless_they_hold_the_key_of_the_arrival_port() {
    // The node, the port with the key, the agents' port, and the port that requests come in by.
    for (node_type, keyed, own, arrival) in [
        (NodeType::ADAPTER, 1, 0, 1),
        (NodeType::ROUTER, 1, 0, 1),
        (NodeType::ADAPTER, 1, 0, 0),
        (NodeType::ADAPTER, 1, 3, 3),
        (NodeType::ADAPTER, 2, 1, 2),
        (NodeType::SWITCH, 0, 1, 1),
        (NodeType::SWITCH, 0, 0, 3),
    ] {
        let mut device = Registers::with_key_on(node_type, keyed);
        let mut agents: Agents = Agents::new(PortNumber(own));
        let gets = [Class::SUBNET, Class::PERFORMANCE, Class::CONGESTION]
            .map(|class| Mad::request(class, Method::GET, AttributeId::CLASS_PORT_INFO, 0));
        for mut mad in [set_lid(Key::NONE), set_lid(KEY)].into_iter().chain(gets) {
            let action = agents.respond(&mut device, by(arrival), &mut mad);
            assert_eq!((action, device.writes), (REFUSED, 0), "{node_type} {own} {arrival}");
        }
    }
}

#[test]
fn agents_on_a_port_that_the_node_lacks_send_nothing() {
    let mut device = Registers::with_key_on(NodeType::ADAPTER, 1);
    let mut agents: Agents = Agents::new(PortNumber::MANAGEMENT);
    for route in ["0", "0,1"] {
        let mut mad = Mad::directed(&route.parse().unwrap(), Method::GET, PortInfo::ID, 0);
        assert_eq!(agents.originate(&mut device, Duration::ZERO, &mut mad), REFUSED);
    }
    agents.report(&mut device, Change::Manager(true));
    assert_eq!(agents.poll(&mut device, Duration::ZERO, &mut set_lid(KEY)), None);
    assert_eq!(device.writes, 0);
}

#[test]
fn agents_on_the_right_port_ask_for_its_key() {
    for (node_type, own) in [(NodeType::ADAPTER, 1), (NodeType::SWITCH, 0)] {
        let mut device = Registers::with_key_on(node_type, own.into());
        let mut agents: Agents = Agents::new(PortNumber(own));
        let actions =
            [Key::NONE, KEY].map(|key| agents.respond(&mut device, by(1), &mut set_lid(key)));
        assert_eq!(actions, [Action::Discard(Discard::BadKey), Action::Reply]);
    }
}
