//! Data traffic. No packet is simulated: flows only set the pace at which counters grow.

mod network;
mod sharing;

use std::mem;
use std::time::Duration;

use madcap_core::wire::{Counter, Header, Method};
use madcap_topology::End;
use network::{Link, Network};
use sharing::Usage;

use crate::Fabric;

/// The counters that flows add to.
pub const COUNTERS: [Counter; 7] = [
    Counter::XmitData,
    Counter::XmitPackets,
    Counter::UnicastXmitPackets,
    Counter::XmitWait,
    Counter::RcvData,
    Counter::RcvPackets,
    Counter::UnicastRcvPackets,
];

const PACKET_BYTES: f64 = 4096.0;
const FLIT_BYTES: f64 = 8.0;
/// An Omni-Path switch counts waiting in cycles, each as long as two flits at 100 Gb/s.
const SWITCH_CYCLES_PER_SECOND: f64 = 12.5e9 / FLIT_BYTES / 2.0;
/// InfiniBand leaves the tick of PortXmitWait to the device. Here it is 4 ns.
const TICKS_PER_SECOND: f64 = 250e6;
/// A manager's Sets come in thousands, so those within this time count as one change.
const BURST: Duration = Duration::from_millis(100);

/// Steady traffic from one adapter to another.
pub struct Flow {
    pub from: End,
    pub to: End,
    /// The share of its link's rate that the sender offers.
    pub load: f64,
}

/// What has been made of the flows so far.
#[derive(Default)]
pub struct Traffic {
    /// When the first change came that the counters do not follow yet.
    changed_at: Option<Duration>,
    /// The ports that send.
    senders: Vec<End>,
}

impl Fabric {
    /// Notes that links, routes or LIDs may have changed.
    pub(crate) fn disturb_flows(&mut self, now: Duration) {
        if !self.scenario.flows.is_empty() {
            self.traffic.changed_at.get_or_insert(now);
        }
    }

    /// Comes before each MAD. No SMP reads a counter, but a Set may change anything.
    pub(crate) fn prepare_flows_for(&mut self, now: Duration, header: &Header) {
        let is_smp = header.class().is_subnet();
        let is_set = is_smp && header.method() == Method::SET;
        let is_due = |since| !is_smp || (is_set && now.saturating_sub(since) >= BURST);
        if self.traffic.changed_at.is_some_and(is_due) {
            self.settle_flows();
        }
        if is_set {
            self.disturb_flows(now);
        }
    }

    /// Gives the counters their new pace, from the time of the change. Nothing has read them since.
    pub(crate) fn settle_flows(&mut self) {
        let Some(since) = self.traffic.changed_at.take() else { return };
        for end in mem::take(&mut self.traffic.senders) {
            self.count(since, end, Usage::default(), 0.0);
        }
        let network = Network::of(self);
        let usage = sharing::share(&network.capacities, &network.demands);
        for ((link, usage), capacity) in network.links.iter().zip(usage).zip(network.capacities) {
            if let Link::Cable(end) = *link {
                self.count(since, end, usage, capacity);
                self.traffic.senders.push(end);
            }
        }
    }

    /// Has `sender` and its peer count one direction of their cable.
    fn count(&mut self, since: Duration, sender: End, usage: Usage, capacity: f64) {
        let Some(receiver) = self.port(sender).peer else { return };
        let packets = usage.carried / PACKET_BYTES;
        let (data, unicast, ticks) = match self.is_omni_path() {
            true if self.devices[sender.node].is_switch() => {
                (usage.carried / FLIT_BYTES, 0.0, SWITCH_CYCLES_PER_SECOND)
            }
            true => (usage.carried / FLIT_BYTES, 0.0, capacity / FLIT_BYTES),
            false => (usage.carried / Counter::DATA_UNIT as f64, packets, TICKS_PER_SECOND),
        };
        for (end, counter, per_second) in [
            (sender, Counter::XmitData, data),
            (sender, Counter::XmitPackets, packets),
            (sender, Counter::UnicastXmitPackets, unicast),
            (sender, Counter::XmitWait, usage.waiting * ticks),
            (receiver, Counter::RcvData, data),
            (receiver, Counter::RcvPackets, packets),
            (receiver, Counter::UnicastRcvPackets, unicast),
        ] {
            self.port_mut(end).tally(counter).set_traffic(per_second.round() as u64, since);
        }
    }
}
