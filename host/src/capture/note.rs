//! What a replay must know that is not a MAD. Each note is a comment in the capture, as JSON.

use madcap_core::wire::{Guid, Lid, PortNumber};
use serde::{Deserialize, Serialize};

use crate::local::Addresses;
use crate::snapshot::{Source, Technology};
use crate::transport::LocalPort;

#[derive(Serialize, Deserialize)]
#[serde(tag = "madcap", rename_all = "snake_case")]
pub enum Note {
    Opened(Opening),
    /// A deadline passed, with nothing to read.
    Waited,
    /// The kernel gave up on the request with this transaction id.
    Unanswered {
        id: u32,
    },
    Closed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Opening {
    pub source: Source,
    pub port: Port,
    pub timeout_nanoseconds: u64,
    pub retries: u8,
    /// Whether an M_Key was given, which makes silence "perhaps key-protected".
    pub has_keys: bool,
}

/// The stored form of a [`LocalPort`].
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Port {
    number: u8,
    #[serde(default)]
    fabric: Technology,
    guid: Option<u64>,
    is_active: bool,
    lid: u16,
    manager_lid: u16,
    prefix: u64,
    pub intact_bytes: u16,
}

impl From<LocalPort> for Port {
    fn from(port: LocalPort) -> Self {
        Self {
            number: port.number.0,
            fabric: port.technology,
            guid: port.guid.map(|guid| guid.0),
            is_active: port.is_active,
            lid: port.addresses.lid.0,
            manager_lid: port.addresses.manager.0,
            prefix: port.addresses.prefix,
            intact_bytes: port.intact_bytes as u16,
        }
    }
}

impl From<Port> for LocalPort {
    fn from(port: Port) -> Self {
        Self {
            number: PortNumber(port.number),
            technology: port.fabric,
            guid: port.guid.map(Guid),
            is_active: port.is_active,
            addresses: Addresses {
                lid: Lid(port.lid),
                manager: Lid(port.manager_lid),
                prefix: port.prefix,
                ..Addresses::default()
            },
            intact_bytes: port.intact_bytes.clamp(128, 256).into(),
        }
    }
}
