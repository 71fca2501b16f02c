//! Who is cabled to whom: topologies read from files, written to files, or generated.
//!
//! The file format is that of `ibnetdiscover`. The net files of ibsim are a subset of it.

mod assemble;
mod fat_tree;
mod file;
mod line;
mod model;
mod pod;
mod unwrap;
mod write;

pub use fat_tree::{FatTreeError, fat_tree};
pub use file::FileError;
pub use model::{End, Node, Port, Topology};
pub use pod::{PodError, pod};
// For madcap's own crates, which pin this one's version. These may change in any release.
#[doc(hidden)]
pub use {
    file::{decode_text, numbered_lines, read_bytes, read_file, read_text},
    model::{check_size, check_switches},
};
