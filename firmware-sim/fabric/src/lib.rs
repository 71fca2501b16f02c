//! A simulated fabric of switches and adapters that answer through the core's agents.
//!
//! A [`Scenario`] describes it and a [`Fabric`] runs it. The fabric does no I/O and has no clock:
//! the caller says what time it is, and learns how long each packet took.

mod device;
mod fabric;
mod fault;
mod hardware;
mod manager;
mod power_on;
mod scenario;

pub use fabric::{Delivery, Fabric, Packet};
pub use scenario::{Scenario, ScenarioError};
