//! Omni-Path's MADs. They start with the same [`Header`](super::Header) as InfiniBand's, and share
//! its classes and [`NodeDescription`](super::NodeDescription). All else has a layout of its own.
//!
//! A [`Mad`] has no fixed size, so each length and count that comes from the wire is checked.

mod by_counter;
mod cable;
mod codes;
mod counters;
mod mad;
mod node;
mod port;
mod records;
mod tables;

pub use cable::CableInfo;
pub use codes::{Lid, LinkQuality, Mtu, PhysicalState, Speeds, Widths};
pub use counters::{
    ClassPortInfo, ClearPortStatus, CounterSelect, DataCounters, ErrorCounters, LaneDataCounters,
    LaneErrorCounters, LaneStatus, PortSelection, PortStatus,
};
pub use mad::{DirectedHeader, Error, Mad};
pub use node::{NodeInfo, SmInfo, SwitchInfo};
pub use port::PortInfo;
pub use records::PortRecord;
pub use tables::{Blocks, MulticastEntry};

use super::{Attribute, AttributeId};
pub use crate::catalogue::names::{attribute_name, performance_attribute};

/// The bytes in a flit, which is the unit of the data counters.
pub const FLIT_BYTES: u64 = 8;

macro_rules! attributes {
    ($($attribute:ty = $id:expr;)*) => {$(
        impl Attribute for $attribute {
            const ID: AttributeId = $id;
        }
    )*};
}

attributes! {
    NodeInfo = AttributeId::NODE_INFO;
    SwitchInfo = AttributeId::SWITCH_INFO;
    PortInfo = AttributeId::PORT_INFO;
    SmInfo = AttributeId::SM_INFO;
    ClassPortInfo = AttributeId::CLASS_PORT_INFO;
    PortStatus = AttributeId(0x40);
    ClearPortStatus = AttributeId(0x41);
    DataCounters = AttributeId(0x42);
    ErrorCounters = AttributeId(0x43);
}
