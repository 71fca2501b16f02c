//! A simulated fabric of switches and adapters that answer through the core's agents.
//!
//! A [`Scenario`] describes it and a [`Fabric`] runs it. The fabric has no clock: the caller says
//! what time it is, and learns how long each packet took. A [`Server`] puts it on the real clock,
//! behind ibsim's sockets.

mod congestion;
mod console;
mod device;
mod emulated;
mod fabric;
mod fault;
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
mod trip;

pub use console::CommandError;
pub use emulated::FirmwareError;
pub use fabric::{Delivery, Fabric, Packet};
pub use scenario::{Scenario, ScenarioError};
pub use server::Server;
