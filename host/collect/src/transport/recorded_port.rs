//! The local port, to and from the form that a capture keeps.

use madcap_core::wire::{Guid, Lid, PortNumber};
use madcap_formats::capture::Port;
use madcap_local::Addresses;

use super::LocalPort;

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
            lacks_smps: !port.has_smi,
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
            has_smi: !port.lacks_smps,
        }
    }
}
