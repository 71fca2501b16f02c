//! Headers and attributes, as they are on the wire.
//!
//! Each type wraps its own bytes, so decoding is a copy and reserved bits survive a round trip.
//! A getter reads one big-endian field; a setter keeps the low bits that fit the field. Codes are
//! newtypes with constants, so a value that has no name yet is kept, and prints as `unknown(n)`.
//! [`Layout::FIELDS`] describes the same fields for programs that print them.

#[macro_use]
mod code;
#[macro_use]
mod layout;

pub mod administration;
mod block;
mod class_port_info;
#[macro_use]
mod congestion;
mod congestion_log;
mod counter;
mod counter_groups;
mod counters;
#[allow(missing_docs)]
mod field;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod for_macros;
mod header;
mod id;
mod mad;
pub mod mellanox;
mod node;
mod notice;
pub mod omni_path;
mod path_record;
mod port;
mod port_codes;
mod port_set;
mod route;
mod sm_info;
mod switch;
mod tables;
mod traps;
mod vendor;

pub use block::Block;
pub use class_port_info::{ClassPortInfo, PerformanceMask, PerformanceMask2};
pub use congestion::{
    AdapterCongestionSetting, CongestionHeader, CongestionInfo, CongestionKeyInfo, CongestionMask,
    ControlTableBlock, InjectionDelay, PortCongestion, PortCongestionBlock, ServiceLevelCongestion,
    SwitchCongestionSetting, SwitchControlMap, Timestamp,
};
pub use congestion_log::{
    AdapterCongestionEvent, AdapterCongestionLog, LogType, SwitchCongestionEvent,
    SwitchCongestionLog,
};
pub use counter::{Counter, CounterSet};
pub use counter_groups::{CounterGroup, GroupCounter, SamplesControl};
pub use counters::{CounterAttribute, CounterFields, PortCounters, PortCountersExtended};
pub(crate) use field::Scalar;
pub use field::{Field, FieldKind};
pub use header::{AttributeId, Class, Header, Method, Status};
pub use id::{Gid, Guid, Key, Lid, PKey, PortNumber};
pub use layout::{Attribute, Layout};
pub use mad::{Mad, Smp, SmpHeader};
pub use node::{NodeDescription, NodeInfo, NodeType};
pub use notice::{Notice, NoticeDetails, NoticeType, TrapNumber};
pub use path_record::PathRecord;
pub use port::{PortInfo, PortInfoExtended, VendorPortInfo};
pub use port_codes::{
    BaseSpeeds, CapabilityMask, CapabilityMask2, ExtendedSpeeds, ExtendedSpeeds2, FecMode, Mtu,
    PhysicalState, PortState, VendorSpeeds, VirtualLanes, Widths,
};
pub use port_set::PortSet;
pub use route::{DirectedRoute, ParseRouteError};
pub use sm_info::{SmInfo, SmState};
pub use switch::SwitchInfo;
pub use tables::{
    GuidBlock, LinearBlock, MulticastBlock, PKeyBlock, SlToVlTable, VlArbitrationBlock, VlWeight,
};
pub use traps::{
    BadKeyTrap, BadPacketKeyTrap, LinkStateTrap, LocalChangeTrap, PortErrorTrap, SwitchPKeyTrap,
    SystemGuidTrap,
};
pub use vendor::{OuiMad, VendorMad};
