//! Omni-Path's MADs. They start with the same [`Header`](super::Header) as InfiniBand's, and share
//! its classes and [`NodeDescription`](super::NodeDescription). All else has a layout of its own.
//!
//! A [`Mad`] has no fixed size, so each length and count that comes from the wire is checked.

mod codes;
mod counters;
mod mad;
mod node;
mod port;
mod records;
mod tables;

pub use codes::{Lid, LinkQuality, PhysicalState, Speeds, Widths};
pub use counters::{
    ClassPortInfo, ClearPortStatus, CounterSelect, DataCounters, ErrorCounters, LaneDataCounters,
    LaneErrorCounters, LaneStatus, PortSelection, PortStatus,
};
pub use mad::{DirectedHeader, Error, Mad};
pub use node::{NodeInfo, SwitchInfo};
pub use port::PortInfo;
pub use records::PortRecord;
pub use tables::MulticastEntry;

use super::{Attribute, AttributeId};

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
    ClassPortInfo = AttributeId::CLASS_PORT_INFO;
    PortStatus = AttributeId(0x40);
    ClearPortStatus = AttributeId(0x41);
    DataCounters = AttributeId(0x42);
    ErrorCounters = AttributeId(0x43);
}
