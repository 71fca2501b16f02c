//! The core through its public interface.

mod policy;
mod requester;
mod wire;
