//! The labels on a switch's front panel, where one cage holds several ports.

use std::fmt;
use std::str::FromStr;

use bstr::ByteSlice;
use madcap_core::wire::PortNumber;

/// How a model numbers its ports. Each cage holds two, and splitting halves each of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Panel {
    /// Quantum-2: `cage/port`.
    TwoInACage,
    /// Quantum-2 in split mode: `cage/port/split`.
    FourInACage,
    /// Quantum in split mode: `port/split`.
    Split,
}

impl Panel {
    /// `None` for a model whose labels are its port numbers, or are not known.
    pub fn of(device_id: Option<u16>, description: &[u8], port_count: u8) -> Option<Self> {
        let is = |id, model: &str| device_id.map_or(description.contains_str(model), |it| it == id);
        // The last port leads to the aggregation node, and some files leave it out.
        match port_count {
            64 | 65 if is(0xD2F2, ":MQM97") => Some(Self::TwoInACage),
            128 | 129 if is(0xD2F2, ":MQM97") => Some(Self::FourInACage),
            80 | 81 if is(0xD2F0, ":MQM87") => Some(Self::Split),
            _ => None,
        }
    }

    pub fn label(self, port: PortNumber) -> Option<String> {
        let index = port.0.checked_sub(1)?;
        match (self, index) {
            (Self::TwoInACage, ..64) | (Self::Split, ..80) => {
                Some(format!("{}/{}", index / 2 + 1, index % 2 + 1))
            }
            (Self::FourInACage, ..128) => {
                Some(format!("{}/{}/{}", index / 4 + 1, index / 2 % 2 + 1, index % 2 + 1))
            }
            _ => None,
        }
    }

    /// The vendor's tools put the chip first, which is always 1.
    pub fn port(self, label: &str) -> Option<PortNumber> {
        let parts: Vec<u8> =
            label.split('/').map(|it| it.trim().parse().ok()).collect::<Option<_>>()?;
        let (cage, within, cages, size) = match (self, &parts[..]) {
            (Self::TwoInACage, &([cage, port @ 1..=2] | [1, cage, port @ 1..=2])) => {
                (cage, port, 32, 2)
            }
            (Self::Split, &([cage, port @ 1..=2] | [1, cage, port @ 1..=2])) => (cage, port, 40, 2),
            (
                Self::FourInACage,
                &([cage, port @ 1..=2, split @ 1..=2] | [1, cage, port @ 1..=2, split @ 1..=2]),
            ) => (cage, 2 * (port - 1) + split, 32, 4),
            _ => return None,
        };
        (1..=cages).contains(&cage).then(|| PortNumber(size * (cage - 1) + within))
    }
}

/// A port as a user gives it. Only its node can say which port a label is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PortName {
    Number(PortNumber),
    Label(String),
}

impl FromStr for PortName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let number = text.strip_prefix("0x").map_or(text.parse(), |it| u8::from_str_radix(it, 16));
        match number {
            Ok(number @ ..=254) => Ok(Self::Number(PortNumber(number))),
            _ if text.contains('/') || text.starts_with("sw") => Ok(Self::Label(text)),
            _ => Err("a port is a number from 0 to 254, or a front-panel label such as 22/2"),
        }
    }
}

impl fmt::Display for PortName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Label(label) => write!(f, "{}", label.escape_debug()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_label_leads_back_to_its_port() {
        for (panel, count) in
            [(Panel::TwoInACage, 64), (Panel::FourInACage, 128), (Panel::Split, 80)]
        {
            for port in (1..=count).map(PortNumber) {
                let label = panel.label(port).unwrap();
                assert_eq!(
                    [panel.port(&label), panel.port(&format!("1/{label}"))],
                    [Some(port); 2]
                );
            }
            assert_eq!(panel.label(PortNumber(count + 1)), None);
        }
        assert_eq!(Panel::TwoInACage.port("1/17/2"), Some(PortNumber(34)));
        assert_eq!(Panel::TwoInACage.port("33/1"), None);
    }
}
