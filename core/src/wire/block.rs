//! How an attribute modifier names one block of a table.

use bitfield::bitfield;

use super::{AttributeId, PortNumber};

/// One block of one of a node's tables.
///
/// An adapter ignores the ports in a modifier, and uses the port that the request came in by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Block {
    /// A [`GuidBlock`](super::GuidBlock).
    Guids {
        /// The owner. It is not in the modifier, being port 0 on every switch.
        port: PortNumber,
        /// The block, from 0.
        index: u8,
    },
    /// A [`PKeyBlock`](super::PKeyBlock).
    PKeys {
        /// The owner.
        port: PortNumber,
        /// The block, from 0.
        index: u16,
    },
    /// A [`SlToVlTable`](super::SlToVlTable).
    SlToVl {
        /// The port that packets come in by.
        input: PortNumber,
        /// The port that they leave by.
        output: PortNumber,
    },
    /// A [`VlArbitrationBlock`](super::VlArbitrationBlock).
    VlArbitration {
        /// The owner.
        port: PortNumber,
        /// 1 and 2 are the halves of the low priority table; 3 and 4 those of the high.
        part: u8,
    },
    /// A [`LinearBlock`](super::LinearBlock).
    Linear {
        /// The first LID, divided by 64.
        index: u16,
    },
    /// A [`MulticastBlock`](super::MulticastBlock).
    Multicast {
        /// The first LID less 0xC000, divided by 32.
        index: u16,
        /// The first port, divided by 16.
        position: u8,
    },
}

bitfield! {
    struct Modifier(u32);
    u16, high_half, set_high_half: 31, 16;
    u16, low_half, set_low_half: 15, 0;
    u8, input_port, set_input_port: 15, 8;
    u8, output_port, set_output_port: 7, 0;
    u8, position, set_position: 31, 28;
    u16, multicast_index, set_multicast_index: 8, 0;
}

impl Block {
    /// The attribute that carries this block.
    pub const fn attribute(self) -> AttributeId {
        match self {
            Self::Guids { .. } => AttributeId::GUID_INFO,
            Self::PKeys { .. } => AttributeId::P_KEY_TABLE,
            Self::SlToVl { .. } => AttributeId::SL_TO_VL_TABLE,
            Self::VlArbitration { .. } => AttributeId::VL_ARBITRATION_TABLE,
            Self::Linear { .. } => AttributeId::LINEAR_FORWARDING_TABLE,
            Self::Multicast { .. } => AttributeId::MULTICAST_FORWARDING_TABLE,
        }
    }

    /// The attribute modifier that asks for this block.
    pub fn modifier(self) -> u32 {
        let mut modifier = Modifier(0);
        match self {
            Self::Guids { index, .. } => modifier.set_low_half(index.into()),
            Self::PKeys { port, index } => {
                modifier.set_high_half(port.0.into());
                modifier.set_low_half(index);
            }
            Self::SlToVl { input, output } => {
                modifier.set_input_port(input.0);
                modifier.set_output_port(output.0);
            }
            Self::VlArbitration { port, part } => {
                modifier.set_high_half(part.into());
                modifier.set_low_half(port.0.into());
            }
            Self::Linear { index } => modifier.set_low_half(index),
            Self::Multicast { index, position } => {
                modifier.set_position(position);
                modifier.set_multicast_index(index);
            }
        }
        modifier.0
    }

    /// The block that a request names, or `None` if it can name none.
    ///
    /// `adapter_port` is the port of arrival on an adapter or router, and `None` on a switch.
    pub fn requested(
        attribute: AttributeId,
        modifier: u32,
        adapter_port: Option<PortNumber>,
    ) -> Option<Self> {
        let bits = Modifier(modifier);
        let port = |number: u16| adapter_port.or(u8::try_from(number).ok().map(PortNumber));
        Some(match attribute {
            AttributeId::GUID_INFO => {
                Self::Guids { port: port(0)?, index: modifier.try_into().ok()? }
            }
            AttributeId::P_KEY_TABLE => {
                Self::PKeys { port: port(bits.high_half())?, index: bits.low_half() }
            }
            AttributeId::SL_TO_VL_TABLE => Self::SlToVl {
                input: port(bits.input_port().into())?,
                output: port(bits.output_port().into())?,
            },
            AttributeId::VL_ARBITRATION_TABLE => Self::VlArbitration {
                port: port(bits.low_half())?,
                part: bits.high_half().try_into().ok()?,
            },
            AttributeId::LINEAR_FORWARDING_TABLE => {
                Self::Linear { index: modifier.try_into().ok()? }
            }
            AttributeId::MULTICAST_FORWARDING_TABLE => {
                Self::Multicast { index: bits.multicast_index(), position: bits.position() }
            }
            _ => return None,
        })
    }
}
