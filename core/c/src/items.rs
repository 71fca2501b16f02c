//! The names by which the agents ask a device for its registers.

use madcap_core::wire::{Block, PortNumber};

/// One register, table block or counter of a device. A field that its kind does not use is 0.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madcap_item {
    /// One of MADCAP_ITEM_*. Later releases may add kinds: answer those with MADCAP_ABSENT.
    pub kind: u8,
    /// A port that your NodeInfo says you have.
    pub port: u8,
    /// Which block or counter.
    pub index: u16,
    /// Which part of that.
    pub part: u16,
}

/// Required, and must never fail: NodeInfo, with the GUID of the LID port of `port`. Here alone,
/// `port` may be one that does not exist.
pub const MADCAP_ITEM_NODE_INFO: u8 = 1;
/// Required: the name, in 64 bytes.
pub const MADCAP_ITEM_NODE_DESCRIPTION: u8 = 2;
/// Required: the PortInfo of `port`, with its M_Key.
pub const MADCAP_ITEM_PORT_INFO: u8 = 3;
/// Only written, as one byte: take the link of `port` down, and leave it in this physical state.
pub const MADCAP_ITEM_LINK_RESTART: u8 = 4;
/// SwitchInfo.
pub const MADCAP_ITEM_SWITCH_INFO: u8 = 5;
/// Only read: the PortInfoExtended of `port`.
pub const MADCAP_ITEM_PORT_INFO_EXTENDED: u8 = 6;
/// The MlnxExtPortInfo of `port`.
pub const MADCAP_ITEM_VENDOR_PORT_INFO: u8 = 7;
/// Block `index` of the unicast table. Each block of any table has 64 bytes, as on the wire.
pub const MADCAP_ITEM_LINEAR_BLOCK: u8 = 8;
/// Block `index` of the multicast table, for the 16 ports from 16 * `part`.
pub const MADCAP_ITEM_MULTICAST_BLOCK: u8 = 9;
/// Block `index` of the GUIDs of `port`.
pub const MADCAP_ITEM_GUID_BLOCK: u8 = 10;
/// Block `index` of the P_Keys of `port`.
pub const MADCAP_ITEM_P_KEY_BLOCK: u8 = 11;
/// The lanes of packets that come in by the port `part`, and leave by `port`.
pub const MADCAP_ITEM_SL_TO_VL: u8 = 12;
/// Block `index`, from 1 to 4, of the arbitration table of `port`.
pub const MADCAP_ITEM_VL_ARBITRATION: u8 = 13;
/// Only read, which takes it from your queue: the next Notice to send as a trap from `port`.
pub const MADCAP_ITEM_NOTICE: u8 = 14;
/// Only read: the ClassPortInfo of the performance agent. Without it there is no such agent.
pub const MADCAP_ITEM_PERFORMANCE_INFO: u8 = 15;
/// The counter `index` of `port`, as 8 big-endian bytes. `index` is one of MADCAP_COUNTER_*. It is
/// only ever written to zero.
pub const MADCAP_ITEM_COUNTER: u8 = 16;
/// The same for counter `part` of the optional attribute whose id is `index`. The agent serves the
/// attribute if port 1 has its counter 0.
pub const MADCAP_ITEM_GROUP_COUNTER: u8 = 17;
/// Only read: the ClassPortInfo of the congestion agent. Without it there is no such agent.
pub const MADCAP_ITEM_CONGESTION_CLASS_INFO: u8 = 18;
/// Only read: CongestionInfo.
pub const MADCAP_ITEM_CONGESTION_INFO: u8 = 19;
/// Only read, as one byte: the ports in a block of congestion settings, 32 or by default 48.
pub const MADCAP_ITEM_CONGESTION_BLOCK_PORTS: u8 = 20;
/// The CongestionKeyInfo of the LID port `port`.
pub const MADCAP_ITEM_CC_KEY: u8 = 21;
/// SwitchCongestionSetting.
pub const MADCAP_ITEM_SWITCH_CONGESTION: u8 = 22;
/// The SwitchPortCongestionSettingElement of `port`.
pub const MADCAP_ITEM_PORT_CONGESTION: u8 = 23;
/// The CACongestionSetting of `port`.
pub const MADCAP_ITEM_ADAPTER_CONGESTION: u8 = 24;
/// Block `index` of the CongestionControlTable of `port`.
pub const MADCAP_ITEM_CONTROL_TABLE: u8 = 25;
/// Only read, which resets its count: a switch's CongestionLog.
pub const MADCAP_ITEM_SWITCH_LOG: u8 = 26;
/// The same for an adapter's `port`.
pub const MADCAP_ITEM_ADAPTER_LOG: u8 = 27;

impl madcap_item {
    pub(crate) const fn of_node(kind: u8) -> Self {
        Self::of_port(kind, PortNumber(0))
    }

    pub(crate) const fn of_port(kind: u8, port: PortNumber) -> Self {
        Self::new(kind, port, 0, 0)
    }

    pub(crate) const fn new(kind: u8, port: PortNumber, index: u16, part: u16) -> Self {
        Self { kind, port: port.0, index, part }
    }

    pub(crate) fn of_block(block: Block) -> Self {
        match block {
            Block::Linear { index } => Self::new(MADCAP_ITEM_LINEAR_BLOCK, PortNumber(0), index, 0),
            Block::Multicast { index, position } => {
                Self::new(MADCAP_ITEM_MULTICAST_BLOCK, PortNumber(0), index, position.into())
            }
            Block::Guids { port, index } => {
                Self::new(MADCAP_ITEM_GUID_BLOCK, port, index.into(), 0)
            }
            Block::PKeys { port, index } => Self::new(MADCAP_ITEM_P_KEY_BLOCK, port, index, 0),
            Block::SlToVl { input, output } => {
                Self::new(MADCAP_ITEM_SL_TO_VL, output, 0, input.0.into())
            }
            Block::VlArbitration { port, part } => {
                Self::new(MADCAP_ITEM_VL_ARBITRATION, port, part.into(), 0)
            }
            // No device knows kind 0.
            _ => Self::of_node(0),
        }
    }
}
