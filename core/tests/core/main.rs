//! The core through its public interface.

mod arbitrary;
mod policy;
mod requester;
mod wire;
