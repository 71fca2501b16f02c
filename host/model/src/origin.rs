//! Where data comes from. Transports, captures and snapshots all say so in these terms.

use std::fmt;

use madcap_core::wire::{NodeInfo, omni_path};
use serde::{Deserialize, Serialize};

/// Where the data first came from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    pub kind: SourceKind,
    /// The device and port, the simulator's spec, or the file.
    pub name: String,
    /// In RFC 3339 form. Only a real fabric has one.
    pub time: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    Port,
    Simulator,
    TopologyFile,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Technology {
    #[default]
    #[serde(rename = "infiniband")]
    InfiniBand,
    #[serde(rename = "omni_path")]
    OmniPath,
}

impl Technology {
    pub fn of(node: &NodeInfo) -> Self {
        if node.base_version() == omni_path::Mad::VERSION {
            Self::OmniPath
        } else {
            Self::InfiniBand
        }
    }
}

impl fmt::Display for Technology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InfiniBand => "InfiniBand",
            Self::OmniPath => "Omni-Path",
        })
    }
}
