//! Where data comes from. Transports, captures and snapshots all say so in these terms.

use serde::{Deserialize, Deserializer, Serialize};

use super::unknown;

/// Where the data first came from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    #[serde(deserialize_with = "kind")]
    pub kind: SourceKind,
    /// The device and port, the simulator's spec, or the file.
    pub name: String,
    /// In RFC 3339 form. Only a real fabric has one.
    pub time: Option<String>,
    /// The time that a file gives without a zone, in its own words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub local_time: Option<String>,
    /// The name of the host that scanned a real fabric.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

impl Source {
    /// One that has neither a time nor a host.
    pub fn new(kind: SourceKind, name: String) -> Self {
        Self { kind, name, time: None, local_time: None, host: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    Port,
    Simulator,
    TopologyFile,
    /// One that only a later release has.
    Unknown,
}

fn kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SourceKind, D::Error> {
    Ok(unknown::variant(deserializer, "source_kind")?.unwrap_or(SourceKind::Unknown))
}
