//! The two kinds of fabric.

use core::fmt;

use crate::wire::{Header, NodeInfo, omni_path};

/// A kind of fabric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Technology {
    /// Its MADs have base version 1.
    #[default]
    #[cfg_attr(feature = "serde", serde(rename = "infiniband"))]
    InfiniBand,
    /// Its MADs have base version 0x80.
    #[cfg_attr(feature = "serde", serde(rename = "omni_path"))]
    OmniPath,
}

impl Technology {
    /// The fabric that a node is on.
    pub fn of(node: &NodeInfo) -> Self {
        if node.base_version() == omni_path::Mad::VERSION {
            Self::OmniPath
        } else {
            Self::InfiniBand
        }
    }

    /// The fabric that a MAD is from. `None` if its base version is neither's.
    pub fn of_header(header: &Header) -> Option<Self> {
        match header.base_version() {
            Header::BASE_VERSION => Some(Self::InfiniBand),
            omni_path::Mad::VERSION => Some(Self::OmniPath),
            _ => None,
        }
    }
}

impl fmt::Display for Technology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::InfiniBand => "InfiniBand",
            Self::OmniPath => "Omni-Path",
        })
    }
}
