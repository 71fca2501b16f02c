//! A port's speed and width, and how a link compares with what both ends can do.
//!
//! Speeds are spread over three [`PortInfo`] fields and a vendor attribute. A field counts only
//! when the [`Capabilities`] open it, and on a switch those are port 0's.

use super::{Capabilities, Decision, Rate, Rates, Skip, Speed, Width};
use crate::wire::{
    BaseSpeeds, CapabilityMask, CapabilityMask2, ExtendedSpeeds, ExtendedSpeeds2, NodeInfo,
    PhysicalState, PortInfo, PortState, VendorPortInfo, VendorSpeeds, Widths,
};

/// The field that a speed's bit is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tier {
    Base,
    Vendor,
    Extended,
    Extended2,
}

const ALWAYS: CapabilityMask2 = CapabilityMask2(0);

/// Each speed's field, its bit there, and the capability that announces support for it.
const SPEED_BITS: [(Speed, Tier, u8, CapabilityMask2); 9] = [
    (Speed::Sdr, Tier::Base, BaseSpeeds::SDR.0, ALWAYS),
    (Speed::Ddr, Tier::Base, BaseSpeeds::DDR.0, ALWAYS),
    (Speed::Qdr, Tier::Base, BaseSpeeds::QDR.0, ALWAYS),
    (Speed::Fdr10, Tier::Vendor, VendorSpeeds::FDR10.0, ALWAYS),
    (Speed::Fdr, Tier::Extended, ExtendedSpeeds::FDR.0, ALWAYS),
    (Speed::Edr, Tier::Extended, ExtendedSpeeds::EDR.0, ALWAYS),
    (Speed::Hdr, Tier::Extended, ExtendedSpeeds::HDR.0, CapabilityMask2::HDR),
    (Speed::Ndr, Tier::Extended, ExtendedSpeeds::NDR.0, CapabilityMask2::NDR),
    (Speed::Xdr, Tier::Extended2, ExtendedSpeeds2::XDR.0, CapabilityMask2::XDR),
];

const WIDTH_BITS: [(Width, Widths, CapabilityMask2); 5] = [
    (Width::X1, Widths::X1, ALWAYS),
    (Width::X2, Widths::X2, CapabilityMask2::WIDTH_2X),
    (Width::X4, Widths::X4, ALWAYS),
    (Width::X8, Widths::X8, ALWAYS),
    (Width::X12, Widths::X12, ALWAYS),
];

/// One column of a port's rate fields: the active, the supported or the enabled values.
#[derive(Clone, Copy, Default)]
struct Fields {
    widths: Widths,
    base: u8,
    vendor: u8,
    extended: u8,
    extended2: u8,
}

impl Fields {
    fn tier(&mut self, tier: Tier) -> &mut u8 {
        match tier {
            Tier::Base => &mut self.base,
            Tier::Vendor => &mut self.vendor,
            Tier::Extended => &mut self.extended,
            Tier::Extended2 => &mut self.extended2,
        }
    }

    /// Drops the fields that the masks leave reserved.
    fn opened_by(mut self, capabilities: Capabilities) -> Self {
        if !extended_speeds(capabilities).is_run() {
            self.extended = 0;
        }
        if !extended_speeds2(capabilities).is_run() {
            self.extended2 = 0;
        }
        self
    }

    fn decode(self, capabilities: Capabilities) -> Rates {
        let mut fields = self.opened_by(capabilities);
        let widths = WIDTH_BITS.into_iter().filter_map(|(width, bit, needs)| {
            (self.widths.contains(bit) && capabilities.has2(needs)).then_some(width)
        });
        let speeds = SPEED_BITS.into_iter().filter_map(|(speed, tier, bit, needs)| {
            (*fields.tier(tier) & bit != 0 && capabilities.has2(needs)).then_some(speed)
        });
        Rates::new(widths, speeds)
    }

    fn encode(rates: Rates) -> Self {
        let mut fields = Self::default();
        for (width, bit, _) in WIDTH_BITS {
            fields.widths = fields.widths.with(bit, rates.widths().any(|other| other == width));
        }
        for (speed, tier, bit, _) in SPEED_BITS {
            if rates.speeds().any(|other| other == speed) {
                *fields.tier(tier) |= bit;
            }
        }
        fields
    }
}

/// Whether the fields for FDR to NDR are valid.
pub const fn extended_speeds(capabilities: Capabilities) -> Decision {
    Decision::run_if(capabilities.has(CapabilityMask::EXTENDED_SPEEDS), Skip::NotAdvertised)
}

/// Whether the fields for XDR are valid.
pub fn extended_speeds2(capabilities: Capabilities) -> Decision {
    let announced = capabilities.has2(CapabilityMask2::EXTENDED_SPEEDS_2);
    extended_speeds(capabilities).and_then(|()| Decision::run_if(announced, Skip::NotAdvertised))
}

/// Whether SMPs can cross the port's link. They can before any subnet manager has run.
pub fn is_up(port: &PortInfo) -> Decision {
    let trained =
        matches!(port.physical_state(), PhysicalState::LINK_UP | PhysicalState::ERROR_RECOVERY);
    Decision::run_if(trained && port.state() != PortState::DOWN, Skip::LinkDown)
}

/// The rate that the port runs at. A port that is down has none, whatever its fields still show.
///
/// Without `vendor`, an FDR10 link reads as QDR; [`fdr10_query`] says when to fetch it.
pub fn active_rate(
    capabilities: Capabilities,
    port: &PortInfo,
    vendor: Option<&VendorPortInfo>,
) -> Decision<Rate> {
    let fields = Fields {
        widths: port.width_active(),
        base: port.speed_active().0,
        vendor: vendor.map_or(0, |vendor| vendor.speed_active().0 & VendorSpeeds::FDR10.0),
        extended: port.speed_ext_active().0,
        extended2: port.speed_ext2_active().0,
    };
    // The per-speed capability bits are not consulted: a running speed needs no announcement,
    // and falling back to an older field would show a speed that is too low.
    let (tier, code) = match fields.opened_by(capabilities) {
        Fields { extended2: code @ 1.., .. } => (Tier::Extended2, code),
        Fields { extended: code @ 1.., .. } => (Tier::Extended, code),
        Fields { vendor: code @ 1.., base, .. } if base == BaseSpeeds::QDR.0 => {
            (Tier::Vendor, code)
        }
        Fields { base: code, .. } => (Tier::Base, code),
    };
    let speed = SPEED_BITS.iter().find(|row| row.1 == tier && row.2 == code);
    let width = WIDTH_BITS.iter().find(|row| row.1 == fields.widths);
    is_up(port).and_then(|()| {
        Decision::Run(Rate {
            width: width.map_or(Width::Unknown(fields.widths.0), |row| row.0),
            speed: speed.map_or(Speed::Unknown(code), |row| row.0),
        })
    })
}

/// Whether the device has [`VendorPortInfo`]. No bit announces it, so this goes by device id.
pub fn vendor_port_info(node: &NodeInfo) -> Decision {
    const BULL: u32 = 0x119F;
    let listed = match node.device_id() {
        0x1003..=0x101B | 0xA2D2 => true,
        0xC738..=0xC73B | 0xC839 | 0xCB20 | 0xCF08 | 0xCF09 | 0xD2F0 => true,
        0x1B02 | 0x1B50 | 0x1BA0 | 0x1BD0..=0x1BD5 | 0x1BF0 => node.vendor_id() == BULL,
        0x1B33 | 0x1B40 | 0x1B41 | 0x1B60 | 0x1B61 | 0x1B73 => node.vendor_id() == BULL,
        0x1B83 | 0x1B93 | 0x1B94 | 0x1BB4 | 0x1BB5 | 0x1BC4..=0x1BC6 => node.vendor_id() == BULL,
        _ => false,
    };
    Decision::run_if(listed, Skip::DeviceNotListed)
}

/// Whether [`VendorPortInfo`] must be read to know the port's speed.
pub fn fdr10_query(node: &NodeInfo, capabilities: Capabilities, port: &PortInfo) -> Decision {
    active_rate(capabilities, port, None)
        .and_then(|rate| Decision::run_if(rate.speed == Speed::Qdr, Skip::NotAtQdr))
        .and_then(|()| vendor_port_info(node))
}

/// What one end of a link can do, and what it is allowed to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Ability {
    /// What the hardware supports.
    pub supported: Rates,
    /// What an administrator has left enabled.
    pub enabled: Rates,
}

impl Ability {
    /// Reads a port's ability. FDR10 is part of it only if `vendor` is given.
    pub fn of(
        capabilities: Capabilities,
        port: &PortInfo,
        vendor: Option<&VendorPortInfo>,
    ) -> Self {
        let supported = Fields {
            widths: port.width_supported(),
            base: port.speed_supported().0,
            vendor: vendor.map_or(0, |vendor| vendor.speed_supported().0),
            extended: port.speed_ext_supported().0,
            extended2: port.speed_ext2_supported().0,
        };
        let enabled = Fields {
            widths: port.width_enabled(),
            base: port.speed_enabled().0,
            vendor: vendor.map_or(0, |vendor| vendor.speed_enabled().0),
            extended: match port.speed_ext_enabled() {
                ExtendedSpeeds::DISABLED => 0,
                speeds => speeds.0,
            },
            extended2: port.speed_ext2_enabled().0,
        };
        let supported = supported.decode(capabilities);
        Self { supported, enabled: enabled.decode(capabilities).shared_with(supported) }
    }

    /// Writes this ability into a port's attributes, as a device does.
    pub fn advertise(self, port: &mut PortInfo, vendor: &mut VendorPortInfo) {
        let (supported, enabled) = (Fields::encode(self.supported), Fields::encode(self.enabled));
        port.set_width_supported(supported.widths);
        port.set_speed_supported(BaseSpeeds(supported.base));
        port.set_speed_ext_supported(ExtendedSpeeds(supported.extended));
        port.set_speed_ext2_supported(ExtendedSpeeds2(supported.extended2));
        vendor.set_speed_supported(VendorSpeeds(supported.vendor));
        port.set_width_enabled(enabled.widths);
        port.set_speed_enabled(BaseSpeeds(enabled.base));
        port.set_speed_ext_enabled(ExtendedSpeeds(enabled.extended));
        port.set_speed_ext2_enabled(ExtendedSpeeds2(enabled.extended2));
        vendor.set_speed_enabled(VendorSpeeds(enabled.vendor));
    }
}

/// Adds to a LID port's masks the bits that announce `rates`, as a device does.
pub fn announce(rates: Rates, lid_port: &mut PortInfo) {
    let fields = Fields::encode(rates);
    let speeds = SPEED_BITS.iter().filter(|row| rates.speeds().any(|speed| speed == row.0));
    let mut mask2 = speeds.fold(lid_port.capability_mask2(), |mask2, row| mask2 | row.3);
    let mut mask = lid_port.capability_mask();
    if fields.widths.contains(Widths::X2) {
        mask2 = mask2 | CapabilityMask2::WIDTH_2X;
    }
    if fields.extended2 != 0 {
        mask2 = mask2 | CapabilityMask2::EXTENDED_SPEEDS_2;
    }
    if fields.extended | fields.extended2 != 0 {
        mask = mask | CapabilityMask::EXTENDED_SPEEDS;
    }
    if mask2.0 != 0 {
        mask = mask | CapabilityMask::CAPABILITY_MASK_2;
    }
    lid_port.set_capability_mask(mask);
    lid_port.set_capability_mask2(mask2);
}

/// Writes the running rate into a port's attributes, as a device does.
///
/// The older fields show the fastest speed that they can name, for tools that know no better.
/// An unknown speed goes into the field for FDR to NDR.
pub fn show_active(rate: Rate, port: &mut PortInfo, vendor: &mut VendorPortInfo) {
    let mut fields = Fields::encode(Rates::new([rate.width], [rate.speed]));
    if let Width::Unknown(code) = rate.width {
        fields.widths = Widths(code);
    }
    if let Speed::Unknown(code) = rate.speed {
        fields.extended = code;
    }
    if fields.extended2 != 0 {
        fields.extended = ExtendedSpeeds::NDR.0;
    }
    if fields.base == 0 {
        fields.base = BaseSpeeds::QDR.0;
    }
    port.set_width_active(fields.widths);
    port.set_speed_active(BaseSpeeds(fields.base));
    port.set_speed_ext_active(ExtendedSpeeds(fields.extended));
    port.set_speed_ext2_active(ExtendedSpeeds2(fields.extended2));
    vendor.set_speed_active(VendorSpeeds(fields.vendor));
}

/// How a running link compares with what its ends can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Verdict {
    /// It runs at the best rate that both ends support.
    Full,
    /// It runs at the best rate that both ends have enabled, and they support more.
    Configured,
    /// It is narrower or slower than both ends allow.
    Degraded {
        /// The best rate that both ends have enabled.
        expected: Rate,
    },
    /// A code has no known meaning, or the ends claim to have nothing in common.
    Unknown,
}

/// The best rate that both ends support.
pub fn best_rate(ends: [Ability; 2]) -> Option<Rate> {
    let [a, b] = ends;
    a.supported.shared_with(b.supported).best()
}

/// Judges a link that runs at `active`.
pub fn judge(active: Rate, ends: [Ability; 2]) -> Verdict {
    let [a, b] = ends;
    match (a.enabled.shared_with(b.enabled).best(), best_rate(ends)) {
        (Some(expected), _) if active.falls_short_of(expected) => Verdict::Degraded { expected },
        _ if active.data_mbps().is_none() => Verdict::Unknown,
        (Some(_), Some(best)) if active.falls_short_of(best) => Verdict::Configured,
        (Some(_), Some(_)) => Verdict::Full,
        _ => Verdict::Unknown,
    }
}
