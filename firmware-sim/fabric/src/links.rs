//! Links that go down and train again.

use std::mem;
use std::time::Duration;

use madcap_core::agent::Change;
use madcap_core::policy::Capabilities;
use madcap_core::policy::link::{self, Ability};
use madcap_core::wire::mellanox::DownReason;
use madcap_core::wire::{Counter, PhysicalState, PortNumber, PortState};
use madcap_topology::End;

use crate::hardware::Port;
use crate::{Fabric, power_on};

impl Fabric {
    pub(crate) fn port(&self, end: End) -> &Port {
        self.devices[end.node].hardware().port(end.port)
    }

    pub(crate) fn port_mut(&mut self, end: End) -> &mut Port {
        self.devices[end.node].hardware_mut().port_mut(end.port)
    }

    fn ends(&self, end: End) -> impl Iterator<Item = End> + use<> {
        [Some(end), self.port(end).peer].into_iter().flatten()
    }

    /// Pulls the cable of `end`, or plugs it in again.
    pub(crate) fn set_pulled(&mut self, now: Duration, end: End, is_pulled: bool) {
        self.ends(end).for_each(|end| self.port_mut(end).is_pulled = is_pulled);
        if is_pulled {
            self.take_down(now, end, [DownReason::UNPLUGGED; 2])
        } else {
            self.train(end)
        }
    }

    /// Pulls and plugs the cables whose time the scenario says has come.
    pub(crate) fn pass_time(&mut self, now: Duration) {
        while let Some((time, end, is_pulled)) = self.scenario.outages.pop_if(|next| next.0 <= now)
        {
            self.settle_flows();
            self.set_pulled(time, end, is_pulled);
            self.sweep(time);
        }
    }

    /// Carries out the restarts that Sets have asked for.
    pub(crate) fn restart_links(&mut self, now: Duration) {
        if self.restarting.is_empty() {
            return;
        }
        for node in mem::take(&mut self.restarting) {
            for (port, next) in mem::take(&mut self.devices[node].hardware_mut().restarts) {
                let end = End { node, port };
                if port == PortNumber::MANAGEMENT {
                    self.port_mut(end).info.set_state(PortState::INIT);
                } else {
                    self.take_down(now, end, [DownReason::FABRIC_COMMAND, DownReason::PEER_FORCED]);
                    self.port_mut(end).info.set_physical_state(next);
                    self.train(end);
                }
            }
        }
        self.sweep(now);
    }

    /// Switches nodes off and on. Their cables stay as they are.
    pub(crate) fn reset(&mut self, now: Duration, nodes: &[usize]) {
        let ends_of = |fabric: &Self, node: usize| {
            let numbers = 1..=fabric.devices[node].hardware().node.port_count();
            numbers.map(move |port| End { node, port: PortNumber(port) })
        };
        let ends = Vec::from_iter(nodes.iter().flat_map(|&node| ends_of(self, node)));
        // All go off before any is back, or one would count its neighbour's restart.
        for &end in &ends {
            self.take_down(now, end, [DownReason::NONE, DownReason::PEER_RESET]);
        }
        for &node in nodes {
            let mut fresh = power_on::hardware(&self.scenario, node);
            (fresh.now, fresh.reset_at) = (now, Some(now));
            for end in ends_of(self, node) {
                let port = fresh.port_mut(end.port);
                port.is_pulled = self.port(end).is_pulled;
                port.info.set_state(PortState::DOWN);
                port.info.set_physical_state(PhysicalState::POLLING);
            }
            let counters = fresh.ports.iter_mut().flat_map(|port| &mut port.counters);
            counters.for_each(|tally| tally.set(0, now));
            self.devices[node].reset(fresh);
            self.omni_path_agents.retain(|port, _| port.node != node);
        }
        ends.into_iter().for_each(|end| self.train(end));
        for port in self.managers.clone().into_iter().filter(|port| nodes.contains(&port.node)) {
            self.report(port, Change::Manager(true));
        }
    }

    /// `reasons` are those that this end and the other will give.
    fn take_down(&mut self, now: Duration, end: End, reasons: [DownReason; 2]) {
        for (end, reason) in self.ends(end).zip(reasons) {
            let port = self.port_mut(end);
            if link::is_up(&port.info).is_run() {
                port.info.set_state(PortState::DOWN);
                port.info.set_physical_state(port.info.link_down_default_state());
                port.last_down = Some(reason);
                let count = port.counter(Counter::LinkDowned, now).saturating_add(1);
                port.set_counter(Counter::LinkDowned, count, now);
                self.report(end, Change::Link);
            }
        }
    }

    /// Brings a link up if one end polls, the other can hear it, and they have a rate in common.
    fn train(&mut self, end: End) {
        let port = self.port(end);
        let Some(peer) = port.peer.filter(|_| !port.is_pulled) else { return };
        let states = [end, peer].map(|end| self.info(end).physical_state());
        let listens = |state| [PhysicalState::POLLING, PhysicalState::SLEEP].contains(state);
        if !states.contains(&PhysicalState::POLLING) || !states.iter().all(listens) {
            return;
        }
        let [near, far] = [end, peer].map(|end| {
            let capabilities = Capabilities::of(self.info(self.lid_port(end)));
            Ability::of(capabilities, self.info(end), Some(&self.port(end).vendor_info)).enabled
        });
        let Some(rate) = port.forced_rate.or(near.shared_with(far).best()) else { return };
        for end in [end, peer] {
            let port = self.port_mut(end);
            link::show_active(rate, &mut port.info, &mut port.vendor_info);
            port.info.set_state(PortState::INIT);
            port.info.set_physical_state(PhysicalState::LINK_UP);
            self.report(end, Change::Link);
        }
    }
}
