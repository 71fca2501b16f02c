//! This host's adapters, as sysfs shows them.

mod choice;
mod descriptor;
mod error;
mod sysfs;

pub use choice::{Choice, Endpoint, PKeyTable, Wish, choose};
pub use descriptor::Descriptor;
pub use error::PortError;
pub use sysfs::Host;
