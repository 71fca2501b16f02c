//! Why something about this host is not known.

use std::{fmt, io};

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

/// A value that was read, or why it was not.
pub type Known<T> = Result<T, Unread>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unread {
    /// A code that stays the same from release to release, and its text.
    Skipped(&'static str, &'static str),
    /// It should have been readable. This makes a result incomplete.
    Failed(String),
}

impl Unread {
    pub const NO_FILE: Self = Self::Skipped("no_file", "sysfs has no such file");
    pub const NO_AGENT: Self = Self::Skipped("no_pma", "the device has no performance agent");
    pub const LINK_DOWN: Self = Self::Skipped("link_down", "the link is down");
    pub const NO_DEVICE: Self =
        Self::Skipped("no_pci_device", "sysfs shows no PCI device behind it");
    pub const NEEDS_ROOT: Self = Self::Skipped(
        "needs_root",
        "only root can read past the first 64 bytes of configuration space",
    );
    pub const SHORT_DUMP: Self = Self::Skipped(
        "not_in_file",
        "the file has only the first 64 bytes; save `lspci -xxxx` as root",
    );
    pub const NO_EXTENDED_SPACE: Self = Self::Skipped(
        "no_extended_space",
        "only the first 256 bytes can be read; a dump needs `lspci -xxxx`",
    );
    pub const NO_CAPABILITY: Self =
        Self::Skipped("not_advertised", "the device does not advertise it");
}

impl From<io::Error> for Unread {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::NO_FILE,
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skipped(_, text) => write!(f, "skipped: {text}"),
            Self::Failed(text) => write!(f, "failed: {text}"),
        }
    }
}

/// Serializes like a fabric's readings: as `read`, `skipped` or `failed`.
pub struct Tagged<T>(pub Known<T>);

impl<T: Serialize> Serialize for Tagged<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(1))?;
        match &self.0 {
            Ok(value) => map.serialize_entry("read", value)?,
            Err(Unread::Skipped(code, _)) => map.serialize_entry("skipped", code)?,
            Err(Unread::Failed(text)) => {
                map.serialize_entry("failed", &serde_json::json!({ "text": text }))?
            }
        }
        map.end()
    }
}
