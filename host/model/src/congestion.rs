//! What a congestion agent has told. The field names are keys of the snapshot format.

use madcap_core::policy::congestion::BlockSize;
use madcap_core::wire::{
    AdapterCongestionLog, AdapterCongestionSetting, ClassPortInfo, CongestionInfo,
    CongestionKeyInfo, ControlTableBlock, InjectionDelay, PortCongestion, PortNumber,
    SwitchCongestionLog, SwitchCongestionSetting,
};
use serde::{Deserialize, Serialize};

use super::{Gap, Outcome, PortId, Reading, Snapshot, stored};

#[derive(Clone, Serialize, Deserialize)]
pub struct Congestion {
    pub agent: ClassPortInfo,
    #[serde(with = "stored::tagged")]
    pub info: Reading<CongestionInfo>,
    #[serde(with = "stored::tagged")]
    pub key: Reading<CongestionKeyInfo>,
    #[serde(with = "stored::tagged")]
    pub switch: Reading<SwitchCongestionSetting>,
    /// What `--cc-block` said. Without it, the default was assumed.
    pub block_size: Option<BlockSize>,
    /// Of a switch, from port 0 up.
    pub ports: Vec<PortSetting>,
    #[serde(with = "stored::tagged")]
    pub adapter: Reading<AdapterCongestionSetting>,
    #[serde(with = "stored::tagged")]
    pub table: Reading<ControlTable>,
    #[serde(skip, default = "not_requested")]
    pub log: Reading<Log>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PortSetting {
    pub port: PortNumber,
    #[serde(with = "stored::tagged")]
    pub setting: Reading<PortCongestion>,
}

/// The blocks of a control table, as far as its limit.
#[derive(Clone, Serialize, Deserialize)]
pub struct ControlTable(pub Vec<ControlTableBlock>);

#[derive(Clone)]
pub enum Log {
    Switch(SwitchCongestionLog),
    Adapter(AdapterCongestionLog),
}

fn not_requested<T>() -> Reading<T> {
    Err(Gap::NOT_REQUESTED)
}

impl Congestion {
    /// An agent that has only been found to exist.
    pub fn new(agent: ClassPortInfo) -> Self {
        Self {
            agent,
            info: not_requested(),
            key: not_requested(),
            switch: not_requested(),
            block_size: None,
            ports: Vec::new(),
            adapter: not_requested(),
            table: not_requested(),
            log: not_requested(),
        }
    }

    /// Whether the setting shown for `port` rests on a block size that nobody has confirmed.
    pub fn rests_on_assumption(&self, port: PortNumber) -> bool {
        self.block_size.is_none() && BlockSize::matters_for(port)
    }
}

impl ControlTable {
    /// The index of the last entry in use.
    pub fn limit(&self) -> u16 {
        self.0.first().map_or(0, ControlTableBlock::limit)
    }

    pub fn entries(&self) -> impl Iterator<Item = InjectionDelay> {
        self.0.iter().flat_map(ControlTableBlock::entries).take(usize::from(self.limit()) + 1)
    }
}

impl Snapshot {
    pub fn has_congestion(&self) -> bool {
        self.nodes()
            .iter()
            .flat_map(|node| &node.ports)
            .any(|port| !port.congestion.is_not_requested())
    }
}

/// What became of changing one setting.
pub struct Edited {
    pub at: PortId,
    pub outcome: Outcome,
    /// `None` if it was not even read.
    pub values: Option<Rewritten>,
}

impl From<Edited> for Outcome {
    fn from(edited: Edited) -> Self {
        edited.outcome
    }
}

/// A setting as it was, and as it was read back. Until it has been, as it is to be written.
pub enum Rewritten {
    Switch([SwitchCongestionSetting; 2]),
    Port([PortCongestion; 2]),
    Adapter([AdapterCongestionSetting; 2]),
}
