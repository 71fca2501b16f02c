//! The core through its public interface.

mod arbitrary;
mod omni_path;
mod policy;
mod requester;
mod wire;
