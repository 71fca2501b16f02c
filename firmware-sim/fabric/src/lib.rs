//! A simulated fabric of switches and adapters that answer through the core's agents.
//!
//! A [`Scenario`] describes it and a [`Fabric`] runs it. The fabric has no clock: the caller says
//! what time it is, and learns how long each packet took. A [`Server`] puts it on the real clock,
//! behind ibsim's sockets.
//!
//! The default feature `qemu` lets a switch run as a firmware image. Without it, the simulator
//! needs far fewer crates.

mod ability;
mod administrator;
mod attach;
mod attached;
mod congestion;
mod console;
mod device;
#[cfg(feature = "qemu")]
mod emulated;
mod fabric;
mod fault;
mod firmware;
mod flows;
mod hardware;
mod links;
mod manager;
mod model;
mod multicast;
mod omni_path;
mod parts;
mod power_on;
mod profile;
mod queue;
mod registers;
mod scenario;
mod server;
mod stand_in;
mod trip;
mod vendor;

pub use attach::AttachError;
pub use console::CommandError;
#[cfg(feature = "qemu")]
pub use emulated::FirmwareError;
pub use fabric::{Delivery, Fabric, Packet};
#[doc(hidden)]
pub use scenario::{Replica, ReplicaPort};
pub use scenario::{Scenario, ScenarioError};
pub use server::Server;
