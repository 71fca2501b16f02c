//! What only a driver is served: an adapter's port of its own, and that port's counters.

use std::time::Duration;

use bstr::ByteSlice;
use madcap_core::agent::{Action, Arrival};
use madcap_core::wire::{Class, Lid, Mad, NodeInfo, NodeType, PortNumber};
use madcap_topology::End;
use zerocopy::{FromBytes, IntoBytes};

use super::Server;
use super::protocol::{ConnectDriver, Envelope};
use super::traffic::Sender;
use crate::scenario::names;

impl Server {
    pub(super) fn connect_driver(&mut self, request: &mut ConnectDriver) -> Result<(), String> {
        self.reap();
        let name = request.node.split_str("\0").next().unwrap_or_default().to_str_lossy();
        let mut port = match &*name {
            "" => self.default_adapter()?,
            name => names::one_port(&self.fabric.scenario.topology, name)?,
        };
        let (hardware, name) =
            (self.fabric.devices[port.node].hardware(), self.fabric.name(port.node));
        if hardware.is_switch() {
            return Err(format!("{name} is a switch; attach at an adapter"));
        }
        if request.port != 0 {
            let number = u8::try_from(request.port).ok().map(PortNumber);
            port.port = number
                .filter(|&number| hardware.has_port(number))
                .ok_or_else(|| format!("{name} has no port {}", request.port))?;
        }
        if self.fabric.kernels.contains(&port) {
            return Err(format!("{name} is attached already"));
        }
        request.id = self.admit(request.id, port, true)? as u32;
        self.fabric.kernels.push(port);
        Ok(())
    }

    /// The scenario's attachment. Topology files begin with a switch as a rule, and a kernel sends
    /// no directed route from one, so then it is the first host.
    fn default_adapter(&self) -> Result<End, String> {
        let nodes = self.fabric.scenario.topology.nodes();
        if !nodes[self.fabric.attachment().node].is_switch() {
            return Ok(self.fabric.attachment());
        }
        let first_cabled = |node: usize| {
            let port = nodes[node].ports.iter().find(|port| port.peer.is_some())?;
            Some(End { node, port: port.number })
        };
        (0..nodes.len())
            .filter(|&node| is_host(&self.fabric.devices[node].hardware().node))
            .find_map(first_cabled)
            .ok_or_else(|| "the fabric has no adapter with a cable to attach at".into())
    }

    /// Asks the port's performance agent, as a driver asks its firmware: with no LID and no link.
    /// Omni-Path's driver too gives InfiniBand's counters this way. Returns whether it answers.
    pub(super) fn answer_locally(
        &mut self,
        now: Duration,
        Sender { port, tag, .. }: Sender,
        envelope: Envelope,
        request: &[u8],
    ) -> bool {
        let request = Mad::read_from_bytes(request).ok();
        let Some(mut mad) = request.filter(|mad| mad.header.class() == Class::PERFORMANCE) else {
            return false;
        };
        let arrival = Arrival::new(port.port, Lid::PERMISSIVE, now);
        let is_answered =
            self.fabric.devices[port.node].receive(arrival, &mut mad) == Action::Reply;
        if is_answered {
            self.hand_over(tag, envelope.turned_back().around(mad.as_bytes()));
        }
        is_answered
    }
}

/// An aggregation node is an adapter too, but inside a switch.
fn is_host(node: &NodeInfo) -> bool {
    const AGGREGATION_NODE: u16 = 0xCF09;
    node.node_type() == NodeType::ADAPTER && node.device_id() != AGGREGATION_NODE
}
