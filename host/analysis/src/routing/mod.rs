//! Following packets through the switches' forwarding tables.
//!
//! 1. A [`Graph`] numbers the switches, and says where each of their ports leads.
//! 2. [`Endpoints`] lists the ports that routes should lead to.
//! 3. A [`Tracer`] follows one LID from any switch, and gives the packet's [`Fate`].
//! 4. [`Losses`] does that for all senders, and gathers what is lost by its cause.

mod endpoints;
mod graph;
mod losses;
mod trace;

pub use endpoints::{Endpoint, Endpoints, Senders};
pub use graph::{Channel, Exit, Graph, Turns, Vertex, cycles};
pub use losses::{Cause, Damage, Losses};
pub use trace::{Destination, Fate, Fault, Tracer};
