//! The fabric as a whole: its devices, its timers and its subnet manager.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use madcap_core::agent::{Arrival, Change, omni_path};
use madcap_core::wire::{
    CapabilityMask, Guid, Layout, Lid, Mad, Method, PortInfo, PortNumber, SmInfo, SmState,
};
use madcap_topology::End;
use rustc_hash::FxHashMap;
use zerocopy::FromZeros;

use crate::device::Device;
use crate::fault::{Fault, ReplyFault};
use crate::flows::Traffic;
use crate::{Scenario, ScenarioError, manager, power_on, profile};

/// A MAD with the addresses of its packet headers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Packet {
    /// The port that sent it. Permissive on a directed route.
    pub source: Lid,
    /// The port that it is for. Permissive on a directed route.
    pub destination: Lid,
    /// The queue pair that the request was sent to.
    pub queue_pair: u32,
    /// The datagram.
    pub mad: Mad,
}

impl Packet {
    /// A packet for `queue_pair` at `destination`. The fabric fills in its source.
    pub fn new(destination: Lid, queue_pair: u32, mad: Mad) -> Self {
        Self { source: Lid::PERMISSIVE, destination, queue_pair, mad }
    }
}

/// A packet that has reached the software at some port.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivery {
    /// The port: on a switch, port 0.
    pub port: End,
    /// How long after the sending it arrives.
    pub delay: Duration,
    /// What arrives.
    pub packet: Packet,
    pub(crate) reply_fault: Option<ReplyFault>,
    /// A table from the stand-in administrator, of which `packet` has only the start.
    pub(crate) table: Option<Vec<u8>>,
}

/// Devices, the cables between them, and their faults.
pub struct Fabric {
    pub(crate) scenario: Scenario,
    pub(crate) devices: Vec<Device>,
    pub(crate) faults: FxHashMap<usize, Vec<Fault>>,
    pub(crate) random: fastrand::Rng,
    /// Whether the simulator stands in for a subnet manager. It stops when a real one starts.
    pub(crate) manages_itself: bool,
    /// By node, the managers that the console has started or stopped, each with its port.
    pub(crate) shown_managers: BTreeMap<usize, (PortNumber, Option<SmState>)>,
    /// The ports on which a real subnet manager runs.
    pub(crate) managers: Vec<End>,
    /// The ports behind which a real kernel runs. It gets all that the agents leave, but SMPs.
    pub(crate) kernels: Vec<End>,
    /// The ports at which a program has asked a real manager for its Reports.
    pub(crate) subscribers: Vec<End>,
    /// The nodes that may have a deadline, so that no others need be asked.
    waiting: BTreeSet<usize>,
    /// The nodes that have links to restart.
    pub(crate) restarting: Vec<usize>,
    /// The nodes that are devices of someone's own.
    pub(crate) attached: Vec<usize>,
    /// The nodes that run under QEMU.
    #[cfg(feature = "qemu")]
    pub(crate) emulated: Vec<usize>,
    /// By LID port, those that have had a MAD.
    pub(crate) omni_path_agents: FxHashMap<End, omni_path::Agents>,
    /// When each switch that takes time over SMPs will have served those that it holds.
    pub(crate) busy_until: FxHashMap<usize, Duration>,
    pub(crate) traffic: Traffic,
}

impl Fabric {
    /// Builds the scenario's fabric, with LIDs and routes unless it is to start cold.
    pub fn new(scenario: Scenario) -> Result<Self, ScenarioError> {
        let nodes = 0..scenario.topology.nodes().len();
        let mut fabric = Self {
            devices: nodes.map(|node| Device::new(power_on::hardware(&scenario, node))).collect(),
            faults: scenario.faults.clone(),
            random: fastrand::Rng::with_seed(scenario.seed),
            manages_itself: !scenario.cold,
            shown_managers: BTreeMap::new(),
            managers: Vec::new(),
            kernels: Vec::new(),
            subscribers: Vec::new(),
            waiting: BTreeSet::new(),
            restarting: Vec::new(),
            #[cfg(feature = "qemu")]
            emulated: Vec::new(),
            omni_path_agents: FxHashMap::default(),
            attached: Vec::new(),
            busy_until: FxHashMap::default(),
            traffic: Traffic::default(),
            scenario,
        };
        fabric.configure()?;
        fabric.disturb_flows(Duration::ZERO);
        Ok(fabric)
    }

    /// The port that a program sends from, unless it chooses another.
    pub fn attachment(&self) -> End {
        self.scenario.attachment
    }

    /// The GUID of a port, as the host's own driver would know it.
    pub fn port_guid(&self, port: End) -> Guid {
        let device = &self.devices[port.node];
        device.hardware().port(device.lid_port(port.port)).guid
    }

    /// The addresses and masks of a port, as the host's own driver would know them.
    pub fn port_info(&self, port: End) -> PortInfo {
        self.info(self.lid_port(port)).without_keys()
    }

    /// When [`poll`](Self::poll) next has something to do. It may be in the past.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.waiting.iter().filter_map(|&node| self.devices[node].next_deadline()).min()
    }

    /// Ends the leases that have run out and sends the traps that are due. Returns those that
    /// reach a real subnet manager.
    pub fn poll(&mut self, now: Duration) -> Vec<Delivery> {
        let devices = &self.devices;
        self.waiting.retain(|&node| devices[node].next_deadline().is_some());
        let is_due = |&node: &usize| devices[node].next_deadline().is_some_and(|time| time <= now);
        let due: Vec<usize> = self.waiting.iter().copied().filter(is_due).collect();
        due.into_iter().filter_map(|node| self.send_trap(now, node)).collect()
    }

    fn send_trap(&mut self, now: Duration, node: usize) -> Option<Delivery> {
        let mut mad = Mad::new_zeroed();
        let (port, manager) = self.devices[node].poll(now, &mut mad)?;
        let from = End { node, port };
        if !self.manages_itself {
            return self.send(now, from, Packet::new(manager, 0, mad));
        }
        // The stand-in has swept already, and knows every key.
        mad.header.set_method(Method::TRAP_REPRESS);
        mad.smp_mut().subnet.set_m_key(self.info(from).m_key());
        let _ = self.devices[node].receive(Arrival::new(port, manager, now), &mut mad);
        None
    }

    /// Says that a real subnet manager has started or stopped on `port`. Requests for a manager
    /// and traps that arrive there are delivered while it runs.
    pub fn set_manager(&mut self, port: End, runs: bool) {
        let stand_in = self.scenario.subnet_manager;
        if runs && std::mem::take(&mut self.manages_itself) && stand_in != port {
            let info = &mut self.devices[stand_in.node].hardware_mut().port_mut(stand_in.port).info;
            info.set_capability_mask(info.capability_mask().with(CapabilityMask::IS_SM, false));
        }
        if runs {
            self.mark_shown_managers();
            self.shown_managers.clear();
        }
        self.managers.retain(|&other| other != port);
        self.managers.extend(runs.then_some(port));
        if !self.manages_itself {
            self.report(port, Change::Manager(runs));
        }
    }

    pub(crate) fn report(&mut self, port: End, change: Change) {
        self.devices[port.node].report(port.port, change);
        self.watch(port.node);
    }

    /// Notes what a device has been left to do by the last thing that it was given.
    pub(crate) fn watch(&mut self, node: usize) {
        let device = &self.devices[node];
        if device.next_deadline().is_some() {
            self.waiting.insert(node);
        }
        if !device.hardware().restarts.is_empty() {
            self.restarting.push(node);
        }
    }

    /// Has the stand-in for a subnet manager, if there is one, deal with a change.
    pub(crate) fn sweep(&mut self, now: Duration) {
        self.disturb_flows(now);
        // As with a real manager, a port for which no LID is left stays without one.
        if self.manages_itself {
            let _ = self.configure();
        }
    }

    fn configure(&mut self) -> Result<(), ScenarioError> {
        let mut hardware: Vec<_> = self.devices.iter_mut().map(Device::hardware_mut).collect();
        if self.manages_itself {
            manager::configure(&self.scenario, &mut hardware)?;
        }
        profile::apply_overrides(&self.scenario, &mut hardware);
        self.mark_shown_managers();
        #[cfg(feature = "qemu")]
        for &node in &self.emulated {
            if let Device::Emulated(switch) = &mut self.devices[node] {
                switch.write_tables();
            }
        }
        Ok(())
    }

    pub(crate) fn manager_info(&self, now: Duration, port: End) -> SmInfo {
        let mut manager = SmInfo::default();
        manager.set_guid(self.port_guid(port));
        manager.set_activity_count(now.as_secs() as u32);
        manager.set_state(self.manager_state(port.node));
        manager
    }

    pub(crate) fn lid_port(&self, port: End) -> End {
        End { node: port.node, port: self.devices[port.node].lid_port(port.port) }
    }

    pub(crate) fn info(&self, port: End) -> &PortInfo {
        &self.devices[port.node].hardware().port(port.port).info
    }
}
