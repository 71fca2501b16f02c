//! A function's address.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub domain: u32,
    /// The bus, then 5 bits of device and 3 of function.
    pub routing_id: u16,
}

impl Address {
    pub fn bus(self) -> u8 {
        self.routing_id.to_be_bytes()[0]
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let hex = |digits: &str, most| {
            u32::from_str_radix(digits, 16)
                .ok()
                .filter(|&number| number <= most && !digits.starts_with('+'))
        };
        let parse = || {
            let (rest, function) = text.split_once('.')?;
            let mut parts = rest.rsplitn(3, ':');
            let (device, bus) = (hex(parts.next()?, 0x1F)?, hex(parts.next()?, 0xFF)?);
            let domain = parts.next().map_or(Some(0), |domain| hex(domain, u32::MAX))?;
            Some(Self { domain, routing_id: (bus << 8 | device << 3 | hex(function, 7)?) as u16 })
        };
        parse().ok_or("expected a PCI address, such as 03:00.0 or 0000:03:00.0")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [bus, low] = self.routing_id.to_be_bytes();
        write!(f, "{:04x}:{bus:02x}:{:02x}.{}", self.domain, low >> 3, low & 7)
    }
}
