//! The registers, tables and counters of one simulated chip, in a switch or an adapter.

use std::time::Duration;

use madcap_core::wire::{
    Block, ClassPortInfo, Counter, ExtendedSpeeds, FecMode, Guid, GuidBlock, Lid, LinearBlock,
    PKey, PKeyBlock, PortInfo, PortInfoExtended, PortNumber, SwitchInfo, VendorPortInfo,
    VlArbitrationBlock, VlWeight,
};
use madcap_switch::Chip;
use madcap_topology::End;
use rustc_hash::FxHashMap;
use zerocopy::transmute;

#[derive(Default)]
pub struct Hardware {
    /// Set before each request, so that counters can grow with time.
    pub now: Duration,
    pub switch_info: SwitchInfo,
    pub performance: Option<ClassPortInfo>,
    /// By port number. An adapter's entry 0 is unused.
    pub ports: Vec<Port>,
    /// The output port for each LID, as far as any has been set.
    pub linear: Vec<u8>,
    /// The blocks of all other tables that differ from their defaults.
    pub blocks: FxHashMap<Block, [u8; 64]>,
}

#[derive(Clone, Default)]
pub struct Port {
    pub guid: Guid,
    pub info: PortInfo,
    pub vendor_info: VendorPortInfo,
    pub peer: Option<End>,
    /// The counters that are not stuck at zero.
    pub counters: Vec<Tally>,
}

/// A counter that starts at some value and grows steadily.
#[derive(Clone, Copy)]
pub struct Tally {
    pub counter: Counter,
    pub start: u64,
    pub per_second: u64,
    /// When it is cleared, or was. This may lie in the future, to stand for another tool's Set.
    pub cleared_at: Option<Duration>,
}

impl Tally {
    fn at(&self, now: Duration) -> u64 {
        let (start, elapsed) = match self.cleared_at.and_then(|cleared| now.checked_sub(cleared)) {
            Some(elapsed) => (0, elapsed),
            None => (self.start, now),
        };
        let growth = u128::from(self.per_second).saturating_mul(elapsed.as_nanos()) / 1_000_000_000;
        start.saturating_add(growth.try_into().unwrap_or(u64::MAX))
    }
}

impl Port {
    pub fn tally(&mut self, counter: Counter) -> &mut Tally {
        let index = self.counters.iter().position(|tally| tally.counter == counter);
        let index = index.unwrap_or_else(|| {
            self.counters.push(Tally { counter, start: 0, per_second: 0, cleared_at: None });
            self.counters.len() - 1
        });
        &mut self.counters[index]
    }
}

impl Hardware {
    pub fn port(&self, port: PortNumber) -> &Port {
        &self.ports[usize::from(port.0)]
    }

    pub fn port_mut(&mut self, port: PortNumber) -> &mut Port {
        &mut self.ports[usize::from(port.0)]
    }

    /// The port that the forwarding table sends `lid` out of.
    pub fn route(&self, lid: Lid) -> Option<PortNumber> {
        let port = *self.linear.get(usize::from(lid.0))?;
        let is_valid =
            lid <= self.switch_info.linear_fdb_top() && usize::from(port) < self.ports.len();
        is_valid.then_some(PortNumber(port))
    }

    fn default_block(&self, block: Block) -> [u8; 64] {
        match block {
            Block::Guids { port, index: 0 } => {
                let mut guids = GuidBlock::default();
                guids.set(0, self.port(port).guid);
                transmute!(guids)
            }
            Block::PKeys { index: 0, .. } => {
                let mut keys = PKeyBlock::default();
                keys.set(0, PKey::DEFAULT_FULL);
                transmute!(keys)
            }
            Block::VlArbitration { part: 1, .. } => {
                let mut turns = VlArbitrationBlock::default();
                turns.set(0, VlWeight { lane: 0, weight: 64 });
                transmute!(turns)
            }
            _ => [0; 64],
        }
    }
}

impl Chip for Hardware {
    fn switch_info(&self) -> SwitchInfo {
        self.switch_info
    }

    fn port_info(&self, port: PortNumber) -> PortInfo {
        self.port(port).info
    }

    fn set_port_info(&mut self, port: PortNumber, info: &PortInfo) {
        self.port_mut(port).info = *info;
    }

    fn port_info_extended(&self, port: PortNumber) -> Option<PortInfoExtended> {
        let mut extended = PortInfoExtended::default();
        extended.set_capability_mask(1);
        extended.set_fec_mode_active(match self.port(port).info.speed_ext_active() {
            ExtendedSpeeds::EDR => FecMode::REED_SOLOMON,
            ExtendedSpeeds::HDR | ExtendedSpeeds::NDR => FecMode::REED_SOLOMON_544,
            _ => FecMode::NONE,
        });
        Some(extended)
    }

    fn vendor_port_info(&self, port: PortNumber) -> Option<VendorPortInfo> {
        Some(self.port(port).vendor_info)
    }

    fn block(&self, block: Block) -> [u8; 64] {
        if let Block::Linear { index } = block {
            let first = usize::from(index) * LinearBlock::LEN;
            let entry = |offset| self.linear.get(first + offset).copied();
            return std::array::from_fn(|offset| entry(offset).unwrap_or(PortNumber::NO_ROUTE.0));
        }
        self.blocks.get(&block).copied().unwrap_or_else(|| self.default_block(block))
    }

    fn performance_info(&self) -> Option<ClassPortInfo> {
        self.performance
    }

    fn counter(&self, port: PortNumber, counter: Counter) -> u64 {
        let mut tallies = self.port(port).counters.iter();
        tallies.find(|tally| tally.counter == counter).map_or(0, |tally| tally.at(self.now))
    }

    fn clear_counter(&mut self, port: PortNumber, counter: Counter) {
        let now = self.now;
        let tallies = self.port_mut(port).counters.iter_mut();
        tallies
            .filter(|tally| tally.counter == counter)
            .for_each(|tally| tally.cleared_at = Some(now));
    }
}
