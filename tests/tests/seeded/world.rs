//! A made-up fabric: the truth, and the files that describe it to the simulator.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use madcap_core::requester::Address;
use madcap_core::wire::{AttributeId, DirectedRoute, Mad, Method, PortNumber};
use madcap_fabric::{Fabric, Packet, Scenario};
use madcap_topology::{End, Topology};

/// A node's index, and its port.
pub type Port = (usize, u8);

/// Each port has its own values of these, so that one port's shown for another would be seen.
pub const COUNTERS: [&str; 3] = ["PortRcvErrors", "PortXmitData", "PortRcvPkts"];

pub struct Node {
    pub is_switch: bool,
    pub ports: u8,
}

/// Node 0 is the adapter that scans.
pub struct World {
    pub is_omni_path: bool,
    pub nodes: Vec<Node>,
    /// From each end, the other end and the rate.
    pub cables: BTreeMap<Port, (Port, &'static str)>,
}

impl World {
    pub fn new(random: &mut Rng) -> Self {
        let mut world =
            Self { is_omni_path: random.bool(), nodes: Vec::new(), cables: BTreeMap::new() };
        let (hosts, switches) = (random.usize(1..7), random.usize(1..6));
        world.nodes.extend((0..hosts).map(|_| Node { is_switch: false, ports: random.u8(1..=2) }));
        world.nodes.extend((0..switches).map(|_| Node {
            is_switch: true,
            ports: if random.u8(..10) == 0 { 40 } else { random.u8(4..9) },
        }));
        let all = hosts..hosts + switches;
        for switch in all.clone().skip(1) {
            world.connect(switch, random.usize(hosts..switch), random);
        }
        for host in (0..hosts).chain([random.usize(..hosts)]) {
            world.connect(host, random.usize(all.clone()), random);
        }
        // Rings, parallel cables, and cables from a switch to itself.
        for _ in 0..random.usize(..2 * switches) {
            world.connect(random.usize(all.clone()), random.usize(all.clone()), random);
        }
        world
    }

    fn connect(&mut self, a: usize, b: usize, random: &mut Rng) {
        let mut free = |node: usize| {
            let ports = (1..=self.nodes[node].ports)
                .map(|port| (node, port))
                .filter(|port| !self.cables.contains_key(port));
            random.choice(Vec::from_iter(ports))
        };
        let (Some(a), Some(b)) = (free(a), free(b)) else { return };
        let rates: &[_] = if self.is_omni_path {
            &["4x 25G", "3x 25G", "2x 12.5G"]
        } else {
            &["4x EDR", "1x SDR", "4x QDR", "4x FDR10", "2x HDR", "4x XDR"]
        };
        let rate = rates[random.usize(..rates.len())];
        if a != b {
            self.cables.extend([(a, (b, rate)), (b, (a, rate))]);
        }
    }

    pub fn guid(node: usize) -> u64 {
        0x1000 + 0x10 * node as u64
    }

    pub fn lid(&self, (node, port): Port) -> u64 {
        10 * node as u64 + 3 + u64::from(port) * u64::from(!self.nodes[node].is_switch)
    }

    pub fn counter((node, port): Port, index: usize) -> u64 {
        (1000 * node + 10 * usize::from(port) + index + 1) as u64
    }

    /// The port that the scan is made from.
    pub fn local(&self) -> Port {
        self.cables.keys().next().copied().filter(|port| port.0 == 0).unwrap_or((0, 1))
    }

    /// Whether a packet that has come in by `entry` can leave by `exit`.
    pub fn forwards(&self, entry: Port, exit: Port) -> bool {
        entry.0 == exit.0
            && (self.nodes[entry.0].is_switch || exit == self.local() && entry == exit)
    }

    /// The cable ends that can be reached from the local port.
    pub fn reachable(&self) -> BTreeSet<Port> {
        let (mut reached, mut entries) = (BTreeSet::new(), vec![self.local()]);
        while let Some(entry) = entries.pop() {
            for (&near, &(far, _)) in
                self.cables.iter().filter(|cable| self.forwards(entry, *cable.0))
            {
                if reached.insert(near) | reached.insert(far) {
                    entries.push(far);
                }
            }
        }
        reached
    }

    pub fn net_file(&self) -> String {
        let mut text = String::new();
        for (index, node) in self.nodes.iter().enumerate() {
            let (key, record) = if node.is_switch { ("switch", "Switch") } else { ("ca", "Ca") };
            let own = format!("enhanced port 0 lid {} lmc 0", self.lid((index, 0)));
            let own = if node.is_switch { &own } else { "" };
            writeln!(
                text,
                "{key}guid={:#x}\n{record} {} \"n{index}\" # \"n{index}\" {own}",
                Self::guid(index),
                node.ports
            )
            .unwrap();
            for (&near, &(far, rate)) in self.cables.range((index, 0)..(index + 1, 0)) {
                let lid = self.lid(near);
                writeln!(
                    text,
                    "[{}] \"n{}\"[{}] # lid {lid} lmc 0 \"\" {}",
                    near.1,
                    far.0,
                    far.1,
                    rate.replace(' ', "")
                )
                .unwrap();
            }
        }
        text
    }

    pub fn scenario(&self) -> String {
        let mut text = format!(
            "topology = 'fabric.net'\nfabric = '{}'\n",
            if self.is_omni_path { "omni-path" } else { "infiniband" }
        );
        for &port in self.cables.keys() {
            let values = COUNTERS
                .iter()
                .enumerate()
                .map(|(index, name)| format!("{name} = {}", Self::counter(port, index)));
            writeln!(
                text,
                "[[ports]]\nnode = 'n{}'\nport = {}\ncounters = {{ {} }}",
                port.0,
                port.1,
                Vec::from_iter(values).join(", ")
            )
            .unwrap();
        }
        text
    }

    /// By node, the first 128 entries of its table in a simulator that has no faults, but for a
    /// cable that is out.
    pub fn tables(&self, pulled: Option<Port>) -> Vec<Vec<u8>> {
        let net = self.net_file().replace("25G", "EDR").replace("12.5G", "EDR").replace("3x", "4x");
        let mut fabric =
            Fabric::new(Scenario::new(Topology::parse(Path::new("net"), net.as_bytes()).unwrap()))
                .unwrap();
        if let Some((node, port)) = pulled {
            fabric.command(Duration::ZERO, &format!("down n{node} {port}")).unwrap();
        }
        let mut block = |node, index| {
            let request = Mad::directed(
                &DirectedRoute::LOCAL,
                Method::GET,
                AttributeId::LINEAR_FORWARDING_TABLE,
                index,
            );
            let reply = fabric.send(
                Duration::ZERO,
                End { node, port: PortNumber(0) },
                Packet::new(Address::DIRECTED.lid, 0, request),
            );
            reply.unwrap().packet.mad.smp().data
        };
        (0..self.nodes.len())
            .map(|node| {
                if self.nodes[node].is_switch {
                    [block(node, 0), block(node, 1)].concat()
                } else {
                    Vec::new()
                }
            })
            .collect()
    }
}
