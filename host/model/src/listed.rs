//! What another tool's file says of a node or a port, where madcap has no attribute's bytes for it.

use madcap_core::wire::{PortNumber, PortState};
use madcap_names::{Panel, PortName};
use serde::{Deserialize, Serialize};

use super::{Node, Port};

/// A key of the snapshot format is left out for a value that the file lacks.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listed {
    /// As in PortInfo.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_code: Option<u8>,
    /// In bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mtu: Option<u32>,
    /// As the file has it, such as `1/17/2`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The name of its forward error correction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fec: Option<String>,
    /// With their membership bits.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub p_keys: Vec<u16>,
}

impl Listed {
    /// Takes from `other` what it lacks.
    pub fn complete(&mut self, other: &Self) {
        self.state_code = self.state_code.or(other.state_code);
        self.mtu = self.mtu.or(other.mtu);
        self.label = self.label.take().or_else(|| other.label.clone());
        self.fec = self.fec.take().or_else(|| other.fec.clone());
        if self.p_keys.is_empty() {
            self.p_keys.clone_from(&other.p_keys);
        }
    }
}

impl Port {
    pub fn listed_mut(&mut self) -> &mut Listed {
        self.listed.get_or_insert_default()
    }

    pub fn state(&self) -> Option<PortState> {
        let listed = || self.listed.as_ref()?.state_code.map(PortState);
        self.attribute().ok().map(|info| info.state()).or_else(listed)
    }

    /// In bytes.
    pub fn mtu(&self) -> Option<u32> {
        self.attribute().map_or_else(|_| self.listed.as_ref()?.mtu, |info| info.mtu())
    }

    fn listed_label(&self) -> Option<&str> {
        self.listed.as_ref()?.label.as_deref()
    }
}

impl Node {
    fn panel(&self) -> Option<Panel> {
        Panel::of(self.device_id, self.description.as_deref().unwrap_or_default(), self.port_count)
    }

    /// What a switch's front panel calls `port`, if that is known and is not its number.
    pub fn port_label(&self, port: PortNumber) -> Option<String> {
        let listed = || {
            let label = self.port(port)?.listed_label().filter(|it| *it != port.to_string())?;
            // The chip is the same on all ports.
            let of_chip = label.strip_prefix("1/").filter(|rest| rest.contains('/'));
            Some(of_chip.unwrap_or(label).to_owned())
        };
        self.is_switch().then(|| self.panel().map_or_else(listed, |it| it.label(port)))?
    }

    /// `None` for a label that it does not have. A number is not checked.
    pub fn port_called(&self, name: &PortName) -> Option<PortNumber> {
        let label = match name {
            PortName::Number(number) => return Some(*number),
            PortName::Label(label) => label,
        };
        let is_it = |port: &&Port| {
            let labels = [port.listed_label().map(String::from), self.port_label(port.number)];
            labels.iter().flatten().any(|it| it.eq_ignore_ascii_case(label))
        };
        let listed = || self.ports.iter().find(is_it).map(|port| port.number);
        self.panel().map_or_else(listed, |panel| panel.port(label))
    }
}
