//! What the firmware image takes: flash, RAM, stack, and instructions for each kind of request.

use std::process::Command;
use std::time::Duration;

use madcap_core::wire::*;
use madcap_fabric::{Fabric, Packet, Scenario};
use madcap_tests::{firmware, run};

fn number_before(text: &str, words: &str) -> u32 {
    text.split_once(words)
        .and_then(|it| it.0.trim().rsplit(' ').next()?.parse().ok())
        .expect("a figure in the status")
}

fn main() {
    let sizes = run(Command::new("size").arg(firmware())).exits(0).stdout;
    let sizes: Vec<u32> = sizes.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    println!("flash: {} bytes\nstatic RAM: {} bytes", sizes[0] + sizes[1], sizes[1] + sizes[2]);

    let mut fabric = Fabric::new(Scenario::load("fat-tree:648".as_ref()).unwrap()).unwrap();
    fabric.run_firmware("leaf-1", firmware(), None).unwrap();
    let mut measure = |name: &str, lid: Lid, mad: Mad| {
        let packet = Packet::new(lid, u32::from(!mad.header.class().is_subnet()), mad);
        let reply =
            fabric.send(Duration::ZERO, fabric.attachment(), packet).expect("a reply").packet.mad;
        assert_eq!(reply.header.status().0 & 0x7FFF, 0, "{name}");
        let status = fabric.command(Duration::ZERO, "status leaf-1").unwrap();
        println!(
            "{name:48}{:>9} instructions, stack so far {}",
            number_before(&status, "instructions"),
            number_before(&status, "bytes of stack")
        );
        reply
    };
    let directed = |route: &str, method, attribute, modifier| {
        Mad::directed(&route.parse().unwrap(), method, attribute, modifier)
    };
    let smp = |method, attribute, modifier| directed("0,1", method, attribute, modifier);
    let set_port = |mut info: PortInfo, port| {
        let mut mad = smp(Method::SET, PortInfo::ID, port);
        info.set_state(PortState::NO_CHANGE);
        info.set_physical_state(PhysicalState::NO_CHANGE);
        mad.set_data(&info);
        mad
    };
    let any = Lid::PERMISSIVE;
    measure("pass on a directed SMP", any, directed("0,1,2", Method::GET, NodeInfo::ID, 0));
    measure("Get NodeInfo", any, smp(Method::GET, NodeInfo::ID, 0));
    let port: PortInfo = measure("Get PortInfo", any, smp(Method::GET, PortInfo::ID, 5)).data();
    measure("Set PortInfo", any, set_port(port, 5));
    measure("Set LinearForwardingTable", any, smp(Method::SET, LinearBlock::ID, 100));
    let mut port0: PortInfo =
        measure("Get PortInfo of port 0", any, smp(Method::GET, PortInfo::ID, 0)).data();
    for (name, port) in [("Get PortCounters", 5), ("Get PortCounters, summed over 36 ports", 255)] {
        let mut mad = Mad::request(Class::PERFORMANCE, Method::GET, PortCounters::ID, 0);
        mad.set_data(&PortCounters::request(PortNumber(port), CounterSet::EMPTY));
        measure(name, port0.lid(), mad);
    }
    measure(
        "Set SwitchPortCongestionSetting",
        port0.lid(),
        Mad::request(Class::CONGESTION, Method::SET, PortCongestionBlock::ID, 0),
    );
    port0.set_m_key(Key(1));
    measure("Set PortInfo with a new key, to the EEPROM", any, set_port(port0, 0));
}
