//! The core through its public interface.

mod agents;
mod arbitrary;
mod catalogue;
mod omni_path;
mod omni_path_agents;
mod policy;
mod requester;
mod wire;
