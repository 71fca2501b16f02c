//! The two forms of a MAD in a vendor's own class.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::{Class, Header, Mad};

/// A MAD of a class from 0x09 to 0x0F. Any vendor may use these, so only the device tells whose it is.
#[derive(Clone, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct VendorMad {
    /// The common header.
    pub header: Header,
    /// All else. Some vendors keep a key in the first 8 bytes.
    pub data: [u8; 232],
}

/// A MAD of a class from 0x30 to 0x4F, which names its vendor.
#[derive(Clone, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct OuiMad {
    /// The common header.
    pub header: Header,
    /// The header of RMPP, which spreads long data over several MADs. All zero where that is not used.
    pub rmpp: [u8; 12],
    reserved: u8,
    oui: [u8; 3],
    /// The attribute.
    pub data: [u8; 216],
}

impl OuiMad {
    /// The vendor's organizationally unique identifier, of 24 bits.
    pub const fn oui(&self) -> u32 {
        let [high, middle, low] = self.oui;
        u32::from_be_bytes([0, high, middle, low])
    }

    /// Sets the [`oui`](Self::oui).
    pub const fn set_oui(&mut self, oui: u32) {
        let [_, high, middle, low] = oui.to_be_bytes();
        self.oui = [high, middle, low];
    }
}

impl Class {
    /// Whether its MADs are [`VendorMad`]s.
    pub const fn is_vendor(self) -> bool {
        matches!(self.0, 0x09..=0x0F)
    }

    /// Whether its MADs are [`OuiMad`]s.
    pub const fn has_oui(self) -> bool {
        matches!(self.0, 0x30..=0x4F)
    }
}

impl Mad {
    /// The same bytes, if the class is from 0x09 to 0x0F.
    pub fn vendor(&self) -> Option<&VendorMad> {
        self.header.class().is_vendor().then_some(zerocopy::transmute_ref!(self))
    }

    /// The same, to change them.
    pub fn vendor_mut(&mut self) -> Option<&mut VendorMad> {
        self.header.class().is_vendor().then_some(zerocopy::transmute_mut!(self))
    }

    /// The same bytes, if the class is from 0x30 to 0x4F.
    pub fn with_oui(&self) -> Option<&OuiMad> {
        self.header.class().has_oui().then_some(zerocopy::transmute_ref!(self))
    }

    /// The same, to change them.
    pub fn with_oui_mut(&mut self) -> Option<&mut OuiMad> {
        self.header.class().has_oui().then_some(zerocopy::transmute_mut!(self))
    }
}
