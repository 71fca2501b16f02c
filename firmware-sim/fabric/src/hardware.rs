//! The registers, tables and counters of one simulated chip, in a switch or an adapter.

use std::time::Duration;

use madcap_core::agent::CongestionSupport;
use madcap_core::policy::{Rate, Speed};
use madcap_core::wire::mellanox::DownReason;
use madcap_core::wire::{
    AdapterCongestionLog, AdapterCongestionSetting, Block, ClassPortInfo, CongestionKeyInfo,
    ControlTableBlock, Counter, Guid, Lid, MulticastBlock, NodeDescription, NodeInfo,
    PhysicalState, PortCongestion, PortInfo, PortNumber, SwitchCongestionLog,
    SwitchCongestionSetting, SwitchInfo, VendorPortInfo,
};
use madcap_topology::End;
use rustc_hash::FxHashMap;

use crate::scenario::equipment::Board;
use crate::vendor::CableEnd;

#[derive(Clone, Default)]
pub struct Hardware {
    /// Set before each request, so that counters can grow with time.
    pub now: Duration,
    /// When it was last switched off and on, if ever.
    pub reset_at: Option<Duration>,
    /// Its place in the topology, from which its serial numbers are made.
    pub index: usize,
    pub board: Option<Box<Board>>,
    pub node: NodeInfo,
    pub description: NodeDescription,
    pub switch_info: SwitchInfo,
    pub performance: Option<ClassPortInfo>,
    pub congestion_support: Option<CongestionSupport>,
    /// By port number. An adapter's entry 0 is unused.
    pub ports: Vec<Port>,
    /// The output port for each LID, as far as any has been set.
    pub linear: Vec<u8>,
    /// The blocks of all other tables that differ from their defaults.
    pub blocks: FxHashMap<Block, [u8; 64]>,
    /// By LID port, for those that differ from the default.
    pub congestion: FxHashMap<PortNumber, Box<Congestion>>,
    /// What each total stood at when the error detail that follows it was last cleared.
    pub details_cleared_at: FxHashMap<(PortNumber, Counter), u64>,
    /// Links that a Set has told to restart. They do once its reply has left.
    pub restarts: Vec<(PortNumber, PhysicalState)>,
}

#[derive(Clone, Default)]
pub struct Port {
    pub guid: Guid,
    pub info: PortInfo,
    pub vendor_info: VendorPortInfo,
    pub peer: Option<End>,
    pub congestion: PortCongestion,
    /// Whether the cable is out. It is the same at both ends.
    pub is_pulled: bool,
    /// The rate that the link trains at whatever its ends could do.
    pub forced_rate: Option<Rate>,
    /// The best speed that both ends support, which their cable is made for.
    pub cable_speed: Option<Speed>,
    /// Whether its cable is, unless the scenario names a kind.
    pub is_optical: bool,
    pub cable: Option<Box<CableEnd>>,
    pub last_down: Option<DownReason>,
    /// The counters that are not stuck at zero.
    pub counters: Vec<GrowingCounter>,
}

pub const CONTROL_TABLE_BLOCKS: usize = 2;

/// What lies behind one congestion agent.
#[derive(Clone, Default)]
pub struct Congestion {
    pub key: CongestionKeyInfo,
    pub switch: SwitchCongestionSetting,
    pub switch_log: SwitchCongestionLog,
    pub adapter: AdapterCongestionSetting,
    pub adapter_log: AdapterCongestionLog,
    pub table: [ControlTableBlock; CONTROL_TABLE_BLOCKS],
}

/// A counter that starts at some value and grows steadily.
#[derive(Clone, Copy)]
pub struct GrowingCounter {
    pub counter: Counter,
    pub start: u64,
    /// When it had that value.
    pub since: Duration,
    pub per_second: u64,
    /// What flows add to that each second.
    pub traffic: u64,
    /// When it is cleared, or was. This may lie in the future, to stand for another tool's Set.
    pub cleared_at: Option<Duration>,
}

impl GrowingCounter {
    fn at(&self, now: Duration) -> u64 {
        let (start, elapsed) = match self.cleared_at.and_then(|cleared| now.checked_sub(cleared)) {
            Some(elapsed) => (0, elapsed),
            None => (self.start, now.saturating_sub(self.since)),
        };
        let pace = self.per_second.saturating_add(self.traffic);
        let growth = u128::from(pace).saturating_mul(elapsed.as_nanos()) / 1_000_000_000;
        start.saturating_add(growth.try_into().unwrap_or(u64::MAX))
    }

    /// A clearing that is still to come stays. One that is past must not hide the new value.
    pub fn set(&mut self, value: u64, now: Duration) {
        (self.start, self.since) = (value, now);
        self.cleared_at = self.cleared_at.filter(|&time| time > now);
    }

    /// Changes its pace, without a jump in its value.
    pub fn set_traffic(&mut self, per_second: u64, now: Duration) {
        if per_second != self.traffic {
            let now = now.max(self.since);
            self.set(self.at(now), now);
            self.traffic = per_second;
        }
    }
}

impl Port {
    pub fn tally(&mut self, counter: Counter) -> &mut GrowingCounter {
        let index = self.counters.iter().position(|tally| tally.counter == counter);
        let index = index.unwrap_or_else(|| {
            self.counters.push(GrowingCounter {
                counter,
                start: 0,
                since: Duration::ZERO,
                per_second: 0,
                traffic: 0,
                cleared_at: None,
            });
            self.counters.len() - 1
        });
        &mut self.counters[index]
    }

    pub fn counter(&self, counter: Counter, now: Duration) -> u64 {
        self.counters.iter().find(|tally| tally.counter == counter).map_or(0, |tally| tally.at(now))
    }

    /// Gives a counter a value, from which it grows on as before.
    pub fn set_counter(&mut self, counter: Counter, value: u64, now: Duration) {
        self.tally(counter).set(value, now);
    }
}

impl Hardware {
    pub fn is_switch(&self) -> bool {
        self.node.is_switch()
    }

    pub fn has_port(&self, port: PortNumber) -> bool {
        self.node.has_port(port)
    }

    pub fn port(&self, port: PortNumber) -> &Port {
        &self.ports[usize::from(port.0)]
    }

    pub fn port_mut(&mut self, port: PortNumber) -> &mut Port {
        &mut self.ports[usize::from(port.0)]
    }

    /// Replaces one entry of the unicast or the multicast table.
    pub fn set_route(&mut self, lid: Lid, ports: &[PortNumber]) {
        let Some(offset) = lid.0.checked_sub(Lid::FIRST_MULTICAST.0) else {
            let index = usize::from(lid.0);
            self.linear.resize(self.linear.len().max(index + 1), PortNumber::NO_ROUTE.0);
            self.linear[index] = ports.first().unwrap_or(&PortNumber::NO_ROUTE).0;
            return;
        };
        let per_block = MulticastBlock::LEN as u16;
        for position in 0..=MulticastBlock::locate(PortNumber(self.node.port_count())).0 {
            let bits = ports
                .iter()
                .map(|&port| MulticastBlock::locate(port))
                .filter(|it| it.0 == position);
            let block = self
                .blocks
                .entry(Block::Multicast { index: offset / per_block, position })
                .or_insert([0; 64]);
            let masks: &mut MulticastBlock = zerocopy::transmute_mut!(block);
            masks.set((offset % per_block).into(), bits.fold(0, |mask, it| mask | it.1));
        }
    }

    /// The port that the forwarding table sends `lid` out of.
    pub fn route(&self, lid: Lid) -> Option<PortNumber> {
        let port = *self.linear.get(usize::from(lid.0))?;
        let is_valid =
            lid <= self.switch_info.linear_fdb_top() && usize::from(port) < self.ports.len();
        is_valid.then_some(PortNumber(port))
    }
}
