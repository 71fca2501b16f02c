//! Files of MADs: pcap for Wireshark, and the hex dumps that people paste.

mod erf;
mod hex_dump;
mod note;
mod packet;
mod read;
mod revision;
mod write;

use std::time::Duration;

pub use note::{Note, Opening, Port};
pub use packet::{End, Envelope};
pub use read::{Capture, is_capture, starts_a_capture};
pub use revision::{Addition, Revision};
pub use write::Writer;

pub struct Record {
    /// Its place in the file, from 1, as Wireshark counts.
    pub number: usize,
    /// Since 1970. A hex dump has none.
    pub time: Option<Duration>,
    pub content: Content,
}

pub enum Content {
    /// At least a header, and as much of the rest as the file has.
    Mad(Option<Envelope>, Vec<u8>),
    Note(Note),
}
