//! The vendor class of Mellanox and NVIDIA devices, which tells of firmware, sensors and cables.
//!
//! [`GeneralInfo`] says what a device is, and whether it has *registers*: structures of its firmware,
//! each with a 16-bit id. A [`Query`] reads one with a Get. Its first bytes are *indexes*, which say
//! which port, page or sensor is meant, and the reply fills in the rest.
//!
//! ```
//! use madcap_core::wire::mellanox::{LinkStatistics, LocalPort, Query};
//! use madcap_core::wire::{Key, Method, Status};
//!
//! let query = Query::<LinkStatistics>::of_port(LocalPort(3));
//! let mut mad = query.request(Key::NONE, 0);
//! assert_eq!(mad.header.method(), Method::GET);
//!
//! // This stands for the device.
//! mad.header.answer(Status::OK);
//!
//! let mut statistics = LinkStatistics::default();
//! query.take(&mad, &mut statistics).unwrap();
//! assert_eq!(statistics.raw_ber(), None);
//! ```

mod access;
mod board;
mod general;
mod link;
mod module;

pub(crate) use access::fields_of;
pub use access::{AccessHeader, LocalPort, PortRegister, Query, Register, RegisterId};
pub use board::{FanFaults, FanSpeed, Fans, PcieInfo, Sensor, SystemInfo};
pub use general::{GeneralInfo, SmpCapabilities, SmpMask, VendorMask, Version};
pub use link::{
    Advice, Ber, Blame, DownReason, Fec, Histogram, HistogramBins, LinkDown, LinkOperation,
    LinkStatistics, PageSelect, PortNumbering,
};
pub use module::{LaneMap, ModuleAccess, ModuleInfo};

/// The vendor id in the `NodeInfo` of such a device.
pub const VENDOR_ID: u32 = 0x2C9;
