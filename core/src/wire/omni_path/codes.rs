//! Omni-Path's addresses, speeds, widths and states.

use core::fmt;

scalar! {
    /// A local identifier, of 32 bits.
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    pub struct Lid(u32) as Number;
}

impl Lid {
    /// The start of the multicast range.
    pub const FIRST_MULTICAST: Self = Self(0xF000_0000);
    /// Whichever port receives the packet.
    pub const PERMISSIVE: Self = Self(u32::MAX);

    /// Whether a port can have this LID. LID 0 is what a port shows before it is given one.
    pub const fn is_unicast(self) -> bool {
        self.0 != 0 && self.0 < Self::FIRST_MULTICAST.0
    }

    /// The same unicast LID in 16 bits, which is all that an
    /// [`Address`](crate::requester::Address) carries.
    pub fn narrow(self) -> Option<crate::wire::Lid> {
        self.0.try_into().ok().map(crate::wire::Lid).filter(|lid| lid.is_unicast())
    }
}

impl fmt::Display for Lid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self < Self::FIRST_MULTICAST { self.0.fmt(f) } else { write!(f, "{:#x}", self.0) }
    }
}

mask! {
    /// The speeds of one lane.
    pub struct Speeds(u16) {
        GBPS_12_5 = 1 << 0, "12.5G";
        GBPS_25 = 1 << 1, "25G";
        GBPS_50 = 1 << 2, "50G";
        GBPS_100 = 1 << 3, "100G";
    }
}

mask! {
    /// Numbers of lanes. A link that loses a lane may go on with the others.
    pub struct Widths(u16) {
        X1 = 1 << 0, "1x";
        X2 = 1 << 1, "2x";
        X3 = 1 << 2, "3x";
        X4 = 1 << 3, "4x";
    }
}

code! {
    /// A port's physical state.
    pub struct PhysicalState(u8) {
        NO_CHANGE = 0, "NoChange";
        POLLING = 2, "Polling";
        DISABLED = 3, "Disabled";
        TRAINING = 4, "Training";
        LINK_UP = 5, "LinkUp";
        ERROR_RECOVERY = 6, "LinkErrorRecovery";
        OFFLINE = 9, "Offline";
        TEST = 11, "Test";
    }
}

code! {
    /// A port's own judgement of its signal.
    pub struct LinkQuality(u8) {
        DOWN = 0, "down";
        BAD = 1, "bad";
        POOR = 2, "poor";
        GOOD = 3, "good";
        VERY_GOOD = 4, "very good";
        EXCELLENT = 5, "excellent";
    }
}

code! {
    /// The largest payload of a packet, in bytes.
    pub struct Mtu(u8) {
        BYTES_256 = 1, "256";
        BYTES_512 = 2, "512";
        BYTES_1024 = 3, "1024";
        BYTES_2048 = 4, "2048";
        BYTES_4096 = 5, "4096";
        BYTES_8192 = 6, "8192";
        BYTES_10240 = 7, "10240";
    }
}
