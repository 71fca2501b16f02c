//! What a device lends to its agents: one trait for each class.
//!
//! Every `port` is one that [`SubnetAgent::node_info`] says the node has. A setter is only called
//! for something that the matching getter has, with a value that has been checked.

use super::{CustomAnswer, CustomRequest, Fault};
use crate::policy::congestion::BlockSize;
use crate::wire::{
    AdapterCongestionLog, AdapterCongestionSetting, Block, ClassPortInfo, CongestionInfo,
    CongestionKeyInfo, ControlTableBlock, Counter, CounterGroup, NodeDescription, NodeInfo, Notice,
    PhysicalState, PortCongestion, PortInfo, PortInfoExtended, PortNumber, SwitchCongestionLog,
    SwitchCongestionSetting, SwitchInfo, VendorPortInfo,
};

/// A device with all three agents. The last two may be empty `impl`s.
pub trait Device: SubnetAgent + PerformanceAgent + CongestionAgent {}

impl<T: SubnetAgent + PerformanceAgent + CongestionAgent> Device for T {}

/// A node's identity, ports and tables. A getter that returns `None` makes the agent answer
/// "unsupported".
pub trait SubnetAgent {
    /// The node's identity, with the GUID of the LID port of `arrival`. The agent fills in
    /// `LocalPortNum`. This is how the agents learn which ports exist, so here alone `arrival`
    /// may be one that does not.
    fn node_info(&self, arrival: PortNumber) -> NodeInfo;

    /// The node's name.
    fn node_description(&self) -> NodeDescription;

    /// Renames the node. A Set gets here only if the capability mask invites it.
    fn set_node_description(&mut self, _description: &NodeDescription) {}

    /// One port's state and settings, M_Key included.
    fn port_info(&self, port: PortNumber) -> PortInfo;

    /// Stores one port's state and settings.
    fn set_port_info(&mut self, port: PortNumber, info: &PortInfo);

    /// Takes a link down, and leaves it in Sleep, Polling or Disabled. From Polling it should
    /// train again by itself, and come back in Init. Let the reply leave first, if you can.
    fn restart_link(&mut self, _port: PortNumber, _next: PhysicalState) {}

    /// A switch's capacities and settings.
    fn switch_info(&self) -> Option<SwitchInfo> {
        None
    }

    /// Stores a switch's settings.
    fn set_switch_info(&mut self, _info: &SwitchInfo) {}

    /// One port's error correction.
    fn port_info_extended(&self, _port: PortNumber) -> Option<PortInfoExtended> {
        None
    }

    /// One port's FDR10 fields.
    fn vendor_port_info(&self, _port: PortNumber) -> Option<VendorPortInfo> {
        None
    }

    /// Stores one port's FDR10 fields.
    fn set_vendor_port_info(&mut self, _port: PortNumber, _info: &VendorPortInfo) {}

    /// One block of a table, as on the wire.
    fn block(&self, _block: Block) -> Option<[u8; 64]> {
        None
    }

    /// Stores one block of a table.
    fn set_block(&mut self, _block: Block, _data: &[u8; 64]) {}

    /// Answers a request that the agents would refuse as an unsupported attribute, or whose class
    /// they do not serve.
    ///
    /// An SMP gets here only once it has passed the M_Key check. As for any attribute, a Get passes
    /// without the key if the protection level lets it. The CC_Key is checked only on a device that has
    /// a congestion agent. Other classes have no key that the agents know of.
    fn answer_custom(&mut self, _request: &mut CustomRequest<'_>) -> CustomAnswer {
        CustomAnswer::Unclaimed
    }

    /// Hands over the next notice that the agents behind `port` are to send as a trap.
    ///
    /// They ask after each MAD and in each [`poll`](super::Agents::poll), so call that once you have
    /// queued one. They take one at a time, fill in who sends it, and repeat it until the subnet manager
    /// represses it.
    fn take_notice(&mut self, _port: PortNumber) -> Option<Notice> {
        None
    }

    /// Whether any method of the three traits has failed since [`clear_fault`](Self::clear_fault),
    /// or the device is busy. A method that fails notes that, and returns anything.
    ///
    /// From then on the agents call no setter, and the request gets the fault's status and no data.
    /// Only [`node_info`](Self::node_info) must always be right, since replies are routed by it.
    fn fault(&self) -> Option<Fault> {
        None
    }

    /// Forgets a failure. The agents call this before each piece of work.
    fn clear_fault(&mut self) {}
}

/// The counters behind a node's performance agent. The defaults describe a node that has none.
///
/// The device keeps one 64-bit value for each counter. The agent stops it at the width of the
/// attribute that was asked for.
pub trait PerformanceAgent {
    /// The agent's capability masks, or `None` if there is no agent.
    fn performance_info(&self) -> Option<ClassPortInfo> {
        None
    }

    /// The value of one counter that the masks advertise.
    fn counter(&self, _port: PortNumber, _counter: Counter) -> u64 {
        0
    }

    /// Sets one counter that the masks advertise to zero.
    fn clear_counter(&mut self, _port: PortNumber, _counter: Counter) {}

    /// Whether the agent has this optional attribute, which no capability bit advertises. The groups
    /// that count by opcode or by FEC mode are always refused.
    fn has_counter_group(&self, _group: CounterGroup) -> bool {
        false
    }

    /// One counter of such an attribute, by its place in the order of [`CounterGroup::counters`].
    fn group_counter(&self, _port: PortNumber, _group: CounterGroup, _place: usize) -> u64 {
        0
    }

    /// Sets one counter of such an attribute to zero.
    fn clear_group_counter(&mut self, _port: PortNumber, _group: CounterGroup, _place: usize) {}
}

/// What a congestion agent advertises, and the one thing that it cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct CongestionSupport {
    /// The class's capability masks.
    pub class: ClassPortInfo,
    /// The size of the control table.
    pub info: CongestionInfo,
    /// How a switch divides its ports into blocks.
    pub block_size: BlockSize,
}

/// A node's congestion settings. The defaults describe a node that has none.
pub trait CongestionAgent {
    /// What the agent supports, or `None` if there is no agent.
    fn congestion_support(&self) -> Option<CongestionSupport> {
        None
    }

    /// The key of the agent behind `port`, which is 0 on a switch.
    fn cc_key(&self, _port: PortNumber) -> Option<CongestionKeyInfo> {
        None
    }

    /// Stores that key.
    fn set_cc_key(&mut self, _port: PortNumber, _key: &CongestionKeyInfo) {}

    /// A switch's setting for all its ports.
    fn switch_congestion(&self) -> Option<SwitchCongestionSetting> {
        None
    }

    /// Stores a switch's setting.
    fn set_switch_congestion(&mut self, _setting: &SwitchCongestionSetting) {}

    /// One switch port's own setting.
    fn port_congestion(&self, _port: PortNumber) -> Option<PortCongestion> {
        None
    }

    /// Stores one switch port's setting.
    fn set_port_congestion(&mut self, _port: PortNumber, _setting: PortCongestion) {}

    /// The setting of an adapter's port, or of a port 0 that advertises `EnhancedPort0CC`.
    fn adapter_congestion(&self, _port: PortNumber) -> Option<AdapterCongestionSetting> {
        None
    }

    /// Stores such a port's setting.
    fn set_adapter_congestion(&mut self, _port: PortNumber, _setting: &AdapterCongestionSetting) {}

    /// One block of such a port's control table. The limit in block 0 is the one that counts.
    fn control_table(&self, _port: PortNumber, _index: u8) -> Option<ControlTableBlock> {
        None
    }

    /// Stores one block of a control table.
    fn set_control_table(&mut self, _port: PortNumber, _index: u8, _block: &ControlTableBlock) {}

    /// A switch's log, whose count and port map start again with this call. The agent fills in
    /// the type and the current time.
    fn take_switch_log(&mut self) -> Option<SwitchCongestionLog> {
        None
    }

    /// The same for an adapter's port.
    fn take_adapter_log(&mut self, _port: PortNumber) -> Option<AdapterCongestionLog> {
        None
    }
}
