//! Tracing flows through the forwarding tables, to find the links that they use.

use madcap_core::policy::{Capabilities, Decision, link, omni_path};
use madcap_core::wire::PortState;
use madcap_topology::End;
use rustc_hash::FxHashMap;

use super::Flow;
use super::sharing::Demand;
use crate::Fabric;
use crate::ability::DEFAULT_RATE;

/// Only a forwarding loop gets this far.
const MAX_HOPS: usize = 64;

/// Something that carries only so much.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Link {
    /// One direction of a cable, by the port that sends.
    Cable(End),
    /// The way from this port into the memory of a host that drains slowly.
    Host(End),
}

#[derive(Default)]
pub struct Network {
    pub links: Vec<Link>,
    /// By link, in bytes a second.
    pub capacities: Vec<f64>,
    /// Of the flows that arrive. The others send nothing, as their connections would fail.
    pub demands: Vec<Demand>,
    places: FxHashMap<Link, usize>,
}

impl Network {
    pub fn of(fabric: &Fabric) -> Self {
        let (mut network, mut hops) = (Self::default(), Vec::new());
        for flow in &fabric.scenario.flows {
            let Some(arrival) = fabric.trace(flow, &mut hops) else { continue };
            let mut path = Vec::with_capacity(hops.len() + 1);
            for &end in &hops {
                path.push(network.place(Link::Cable(end), || fabric.bytes_per_second(end)));
            }
            let profiles = fabric.scenario.profiles_of(arrival.node);
            if let Some(limit) = profiles.filter_map(|profile| profile.receive_limit).last() {
                let capacity = || limit * fabric.bytes_per_second(arrival);
                path.push(network.place(Link::Host(arrival), capacity));
            }
            network.demands.push(Demand { rate: flow.load * network.capacities[path[0]], path });
        }
        network
    }

    fn place(&mut self, link: Link, capacity: impl FnOnce() -> f64) -> usize {
        *self.places.entry(link).or_insert_with(|| {
            self.links.push(link);
            self.capacities.push(capacity());
            self.links.len() - 1
        })
    }
}

impl Fabric {
    /// Lists the ports that send the flow on in `hops`, and returns the one at which it arrives.
    fn trace(&self, flow: &Flow, hops: &mut Vec<End>) -> Option<End> {
        let lid = Some(self.info(flow.to).lid()).filter(|lid| lid.is_unicast())?;
        let mut near = flow.from;
        hops.clear();
        while hops.len() < MAX_HOPS {
            let far = self.port(near).peer?;
            if self.info(near).state() != PortState::ACTIVE
                || self.info(far).state() < PortState::ARMED
            {
                return None;
            }
            hops.push(near);
            let hardware = self.devices[far.node].hardware();
            if !hardware.is_switch() {
                return (far.node == flow.to.node && self.info(far).lid() == lid).then_some(far);
            }
            near = End { node: far.node, port: hardware.route(lid)? };
        }
        None
    }

    /// The data rate that the port's registers show.
    fn bytes_per_second(&self, end: End) -> f64 {
        let rate = if self.is_omni_path() {
            omni_path::active_rate(&self.omni_path_port(end))
        } else {
            let capabilities = Capabilities::of(self.info(self.lid_port(end)));
            link::active_rate(capabilities, self.info(end), Some(&self.port(end).vendor_info))
        };
        let megabits = match rate {
            Decision::Run(rate) => rate.data_mbps(),
            Decision::Skip(_) => None,
        };
        f64::from(megabits.or(DEFAULT_RATE.data_mbps()).unwrap_or(0)) * 1e6 / 8.0
    }
}
