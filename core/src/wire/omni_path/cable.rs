//! The memory of the module in a port.

use crate::module::Span;
use crate::wire::PortNumber;

layout! {
    /// Up to 64 bytes of a module's memory. The modifier says which.
    pub struct CableInfo[64] as "CableInfo" = 0x0032 {
        data, set_data: [u8; 64] = 0, 512, "Data";
    }
}

impl CableInfo {
    /// The modifier that asks for `span`. `None` if that is too long, or beyond page 0.
    pub fn modifier(port: PortNumber, span: Span) -> Option<u32> {
        let last = span.length().checked_sub(1).filter(|&last| last < 64 && span.page() == 0)?;
        Some(u32::from(span.address()) << 19 | u32::from(last) << 13 | u32::from(port.0))
    }

    /// What `modifier` asks for.
    pub fn requested(modifier: u32) -> Option<(PortNumber, Span)> {
        let (address, last) = (modifier >> 19 & 0xFFF, (modifier >> 13 & 0x3F) as u8);
        let span = Span::new(0, address.try_into().ok()?, last.saturating_add(1))?;
        Some((PortNumber(modifier as u8), span))
    }
}
