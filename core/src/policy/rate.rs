//! Link speeds and widths, apart from the several fields that encode them.

use core::fmt;
use core::str::FromStr;

/// The speed of one lane. The known speeds of one fabric compare from slowest to fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Speed {
    /// 2.5 Gb/s signalling.
    Sdr,
    /// 5 Gb/s signalling.
    Ddr,
    /// 10 Gb/s signalling.
    Qdr,
    /// 10.3125 Gb/s signalling.
    Fdr10,
    /// 14.0625 Gb/s signalling.
    Fdr,
    /// 25.78125 Gb/s signalling.
    Edr,
    /// 53.125 Gb/s signalling.
    Hdr,
    /// 106.25 Gb/s signalling.
    Ndr,
    /// 212.5 Gb/s signalling.
    Xdr,
    /// Omni-Path's 12.5 Gb/s.
    OmniPath12,
    /// Omni-Path's 25.78125 Gb/s signalling.
    OmniPath25,
    /// Omni-Path's 53.125 Gb/s signalling.
    OmniPath50,
    /// Omni-Path's 106.25 Gb/s signalling, as on CN5000.
    OmniPath100,
    /// A code with no known meaning, as it stood in the field that decides the speed.
    Unknown(u8),
}

/// Each speed's name and data rate after coding, in Mb/s, from slowest to fastest.
const SPEEDS: [(Speed, &str, u32); 13] = [
    (Speed::Sdr, "SDR", 2_000),
    (Speed::Ddr, "DDR", 4_000),
    (Speed::Qdr, "QDR", 8_000),
    (Speed::Fdr10, "FDR10", 10_000),
    (Speed::Fdr, "FDR", 13_636),
    (Speed::Edr, "EDR", 25_000),
    (Speed::Hdr, "HDR", 50_000),
    (Speed::Ndr, "NDR", 100_000),
    (Speed::Xdr, "XDR", 200_000),
    (Speed::OmniPath12, "12.5G", 12_500),
    (Speed::OmniPath25, "25G", 25_000),
    (Speed::OmniPath50, "50G", 50_000),
    (Speed::OmniPath100, "100G", 100_000),
];

/// The number of lanes. Known widths compare from narrowest to widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Width {
    /// One lane.
    X1,
    /// Two lanes.
    X2,
    /// Three lanes, on Omni-Path only.
    X3,
    /// Four lanes.
    X4,
    /// Eight lanes.
    X8,
    /// Twelve lanes.
    X12,
    /// A code with no known meaning.
    Unknown(u8),
}

/// Each width's name and lanes, from narrowest to widest.
const WIDTHS: [(Width, &str, u32); 6] = [
    (Width::X1, "1x", 1),
    (Width::X2, "2x", 2),
    (Width::X3, "3x", 3),
    (Width::X4, "4x", 4),
    (Width::X8, "8x", 8),
    (Width::X12, "12x", 12),
];

macro_rules! listed_in {
    ($ty:ident, $table:ident) => {
        impl $ty {
            fn row(self) -> Option<(Self, &'static str, u32)> {
                $table.into_iter().find(|row| row.0 == self)
            }

            /// Its bit in a [`Rates`] set; none for an unknown code.
            fn bit(self) -> u16 {
                $table.iter().position(|row| row.0 == self).map_or(0, |index| 1 << index)
            }

            fn members(bits: u16) -> impl DoubleEndedIterator<Item = Self> {
                $table.into_iter().map(|row| row.0).filter(move |value| value.bit() & bits != 0)
            }
        }

        impl fmt::Display for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    Self::Unknown(code) => write!(f, "unknown({code})"),
                    known => f.write_str(known.row().map_or("", |row| row.1)),
                }
            }
        }

        impl FromStr for $ty {
            type Err = ParseRateError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let known = $table.into_iter().find(|row| row.1.eq_ignore_ascii_case(text));
                let code = || text.strip_prefix("unknown(")?.strip_suffix(')')?.parse().ok();
                known.map(|row| row.0).or_else(|| code().map(Self::Unknown)).ok_or(ParseRateError)
            }
        }
    };
}

listed_in!(Speed, SPEEDS);
listed_in!(Width, WIDTHS);

impl Speed {
    /// Whether it is one of Omni-Path's.
    pub const fn is_omni_path(self) -> bool {
        matches!(self, Self::OmniPath12 | Self::OmniPath25 | Self::OmniPath50 | Self::OmniPath100)
    }
}

/// How fast a link runs. It is written `4x HDR`, and read with or without the space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Rate {
    /// The number of lanes.
    pub width: Width,
    /// The speed of each.
    pub speed: Speed,
}

impl Rate {
    /// The data rate after coding, in Mb/s. `None` if the speed or width is unknown.
    pub fn data_mbps(self) -> Option<u32> {
        self.speed.row()?.2.checked_mul(self.width.row()?.2)
    }

    /// Whether this is narrower or slower than `other`. An unknown code is never called lower.
    pub(crate) fn falls_short_of(self, other: Self) -> bool {
        // `Unknown` sorts last, so only the other side needs a test.
        (self.width < other.width && other.width.row().is_some())
            || (self.speed < other.speed && other.speed.row().is_some())
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.width, self.speed)
    }
}

impl FromStr for Rate {
    type Err = ParseRateError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let width_end = text.find(['x', 'X', ')']).and_then(|at| at.checked_add(1));
        let (width, speed) =
            width_end.and_then(|end| text.split_at_checked(end)).ok_or(ParseRateError)?;
        Ok(Self { width: width.trim().parse()?, speed: speed.trim().parse()? })
    }
}

/// A text that is not a speed, width or rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct ParseRateError;

impl fmt::Display for ParseRateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "a rate is a width (1x to 12x) and a speed (SDR to XDR, or 12.5G to 100G), as in 4xHDR",
        )
    }
}

impl core::error::Error for ParseRateError {}

/// The speeds and widths that a port supports, or has enabled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Rates {
    widths: u16,
    speeds: u16,
}

impl Rates {
    /// The set of these widths and speeds. Unknown ones are left out.
    pub fn new(
        widths: impl IntoIterator<Item = Width>,
        speeds: impl IntoIterator<Item = Speed>,
    ) -> Self {
        Self {
            widths: widths.into_iter().fold(0, |bits, width| bits | width.bit()),
            speeds: speeds.into_iter().fold(0, |bits, speed| bits | speed.bit()),
        }
    }

    /// Every width and speed of its fabric up to those of `best`.
    pub fn up_to(best: Rate) -> Self {
        let is_omni_path = best.speed.is_omni_path();
        Self::new(
            Width::members(u16::MAX)
                .filter(|&width| width <= best.width && (is_omni_path || width != Width::X3)),
            Speed::members(u16::MAX)
                .filter(|&speed| speed <= best.speed && speed.is_omni_path() == is_omni_path),
        )
    }

    /// The widths, from narrowest to widest.
    pub fn widths(self) -> impl DoubleEndedIterator<Item = Width> {
        Width::members(self.widths)
    }

    /// The speeds, from slowest to fastest.
    pub fn speeds(self) -> impl DoubleEndedIterator<Item = Speed> {
        Speed::members(self.speeds)
    }

    /// What both sets have.
    #[must_use]
    pub const fn shared_with(self, other: Self) -> Self {
        Self { widths: self.widths & other.widths, speeds: self.speeds & other.speeds }
    }

    /// The greatest width with the greatest speed. `None` if either is missing.
    pub fn best(self) -> Option<Rate> {
        Some(Rate { width: self.widths().next_back()?, speed: self.speeds().next_back()? })
    }
}
