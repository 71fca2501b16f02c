//! PCI configuration space: its capability lists, and the registers that describe a link.
//!
//! [`Function::read`] gathers all of it from a byte slice, or from any [`ConfigSpace`]. Each
//! register wraps its own bits, so those that have no name here survive a round trip.
//!
//! ```
//! use madcap_core::pci::{Express, Function, LinkSpeed};
//!
//! let mut space = [0; 256];
//! space[0x06] = 0x10; // there is a capability list,
//! space[0x34] = 0x40; // and it starts here
//! let mut express = Express::default();
//! express.link_status.set_speed(LinkSpeed::GT_16);
//! express.encode(&mut space[0x40..]).unwrap();
//!
//! let function = Function::read(&space[..]).unwrap();
//! assert_eq!(function.express.unwrap().link_status.speed(), LinkSpeed::GT_16);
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
pub use space::{ConfigSpace, Error};
pub use walk::{Capability, capabilities, extended_capabilities};
