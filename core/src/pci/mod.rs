//! PCI configuration space: its capability lists, and the registers that describe a link.
//!
//! [`Function::read`] gathers all of it from a byte slice, or from any [`ConfigSpace`]. Each
//! register wraps its own bits, so those that have no name here survive a round trip.
//!
//! A link has two ends, and only both together say whether it is at fault. Here a card with 16 lanes
//! runs on 8:
//!
//! ```
//! use madcap_core::pci::{Express, Function, LinkSpeed};
//! use madcap_core::policy::pcie::{End, Verdict, judge};
//!
//! // This stands for reading a function's configuration space.
//! fn space(lanes: u8) -> [u8; 256] {
//!     let mut space = [0; 256];
//!     space[0x06] = 0x10; // there is a capability list,
//!     space[0x34] = 0x40; // and it starts here
//!     let mut express = Express::default();
//!     express.link_capabilities.set_max_speed(LinkSpeed::GT_16);
//!     express.link_capabilities.set_max_width(lanes);
//!     express.link_status.set_speed(LinkSpeed::GT_16);
//!     express.link_status.set_width(8);
//!     express.encode(&mut space[0x40..]).unwrap();
//!     space
//! }
//! let end = |lanes| End::of(&Function::read(&space(lanes)[..]).ok()?.express?);
//!
//! let card = end(16).unwrap();
//! assert_eq!(card.running.to_string(), "16 GT/s x8");
//! assert_eq!(judge(&card, end(8).as_ref()), Verdict::Limited); // the slot has no more
//! assert!(matches!(judge(&card, end(16).as_ref()), Verdict::Degraded { .. }));
//! ```

#[macro_use]
mod register;

mod aer;
mod express;
mod function;
mod pcix;
mod space;
mod walk;

pub use aer::{Aer, CorrectableErrors, UncorrectableErrors};
pub use express::{
    AtomicSizes, DeviceCapabilities, DeviceCapabilities2, DeviceControl, DeviceControl2,
    DeviceErrors, DeviceStatus, Express, Express2, ExpressFlags, LinkCapabilities,
    LinkCapabilities2, LinkControl, LinkControl2, LinkSpeed, LinkStatus, LinkStatus2, PortType,
};
pub use function::{Function, Header, VirtualFunctions};
pub use pcix::{BusMode, Pcix, PcixCommand, PcixSecondaryStatus, PcixStatus};
pub use space::{ConfigSpace, Error, over_bus};
pub use walk::{Capability, capabilities, extended_capabilities};
