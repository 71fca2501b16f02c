//! A device of one's own in the simulator, from Rust and over a socket.

use std::io::{Read, Write};
use std::os::unix::net::UnixListener;
use std::thread;
use std::time::Duration;

use madcap_core::agent::*;
use madcap_core::wire::*;
use madcap_fabric::{Fabric, Packet, Scenario};
use madcap_tests::Scratch;

#[derive(Default)]
struct Card {
    port: PortInfo,
    notice: Option<Notice>,
    fault: Option<Fault>,
}

impl SubnetAgent for Card {
    fn node_info(&self, _: PortNumber) -> NodeInfo {
        let mut node = NodeInfo::default();
        node.set_node_type(NodeType::ADAPTER);
        node.set_port_count(1);
        node
    }

    fn node_description(&self) -> NodeDescription {
        NodeDescription::new(b"mine")
    }

    fn port_info(&self, _: PortNumber) -> PortInfo {
        self.port
    }

    fn set_port_info(&mut self, _: PortNumber, info: &PortInfo) {
        self.port = *info;
    }

    fn take_notice(&mut self, _: PortNumber) -> Option<Notice> {
        self.notice.take()
    }

    fn fault(&self) -> Option<Fault> {
        self.fault
    }
}

impl PerformanceAgent for Card {}
impl CongestionAgent for Card {}

fn fabric() -> Fabric {
    Fabric::new(Scenario::load("fat-tree:4".as_ref()).unwrap()).unwrap()
}

#[test]
fn an_attached_device_answers_at_the_nodes_lid_and_its_trap_reaches_the_manager() {
    let mut fabric = fabric();
    fabric.attach("host-3", Card::default()).unwrap();
    let lid = fabric.with_device("host-3", |card: &mut Card| card.port.lid()).unwrap();
    let name = |fabric: &mut Fabric| {
        let request = Mad::request(Class::SUBNET, Method::GET, NodeDescription::ID, 0);
        let reply = fabric
            .send(Duration::ZERO, fabric.attachment(), Packet::new(lid, 0, request))
            .unwrap()
            .packet
            .mad;
        (reply.header.status(), reply.data::<NodeDescription>().text().to_vec())
    };
    assert_eq!(name(&mut fabric), (Status::OK, b"mine".into()));
    for (fault, status) in [(Some(Fault::Busy), Status::BUSY), (None, Status::OK)] {
        fabric.with_device("host-3", |card: &mut Card| card.fault = fault).unwrap();
        assert_eq!(name(&mut fabric).0, status);
    }

    fabric.set_manager(fabric.attachment(), true);
    let notice =
        Notice::generic(TrapNumber::BUFFER_OVERRUN, NoticeDetails::new(&PortErrorTrap::default()));
    fabric.with_device("host-3", |card: &mut Card| card.notice = Some(notice)).unwrap();
    let traps = fabric.poll(Duration::from_secs(1));
    let own = traps.iter().find(|trap| trap.packet.source == lid).unwrap();
    assert_eq!(own.packet.mad.data::<Notice>().trap_number(), TrapNumber::BUFFER_OVERRUN);
}

#[test]
fn a_device_that_does_not_fit_is_refused_with_the_cause() {
    let mut fabric = fabric();
    let mut error = |name, card| fabric.attach(name, card).map_err(|error| error.to_string());
    assert!(
        error("leaf-1", Card::default())
            .unwrap_err()
            .contains("an adapter with NumPorts 1, but the topology has a switch with NumPorts 36")
    );
    assert!(
        error("host-2", Card { fault: Some(Fault::Failed), ..Card::default() })
            .unwrap_err()
            .contains("reports a fault")
    );
    assert_eq!(error("host-2", Card::default()), Ok(()));
    assert!(error("host-2", Card::default()).unwrap_err().contains("already"));
}

#[test]
fn a_socket_that_is_missing_or_speaks_another_protocol_is_named() {
    let scratch = Scratch::default();
    let serve =
        || scratch.madcap("sim serve fat-tree:4 --attach leaf-1=device.sock").exits(2).stderr;
    assert!(serve().contains("Start the device first"));

    let listener = UnixListener::bind(scratch.path().join("device.sock")).unwrap();
    let cases =
        [(&[9, 1][..], "version 9"), (&[1, 77], "the action 77"), (&[], "closed its socket")];
    let device = thread::spawn(move || {
        for (start, _) in cases {
            let (mut stream, mut message) = (listener.accept().unwrap().0, [0; 272]);
            stream.read_exact(&mut message).unwrap();
            message[..start.len()].copy_from_slice(start);
            stream.write_all(&message[..if start.is_empty() { 5 } else { 272 }]).unwrap();
        }
    });
    for (_, cause) in cases {
        let error = serve();
        assert!(error.contains(cause), "{error}");
    }
    device.join().unwrap();
}
