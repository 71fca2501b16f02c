//! The core through its public interface.

mod arbitrary;
mod catalogue;
mod omni_path;
mod policy;
mod requester;
mod wire;
