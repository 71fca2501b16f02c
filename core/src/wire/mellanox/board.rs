//! The registers of a whole device: its labels, sensors, fans and PCIe link.

use crate::pci::LinkSpeed;
use crate::policy::pcie::{End, Link};

layout! {
    /// What is on the device's label. Each field is text.
    pub struct SystemInfo[128] as "MSGI" {
        serial, set_serial: [u8; 24] = 0, 192, "SerialNumber";
        part, set_part: [u8; 20] = 256, 160, "PartNumber";
        revision, set_revision: [u8; 4] = 448, 32, "Revision";
        product, set_product: [u8; 64] = 512, 512, "ProductName";
    }
}

layout! {
    /// A temperature sensor. Its values are signed eighths of a degree Celsius.
    pub struct Sensor[32] as "MTMP" {
        /// 0 is the chip's own.
        index, set_index: u16 = 20, 12, "SensorIndex";
        now, set_now: u16 = 48, 16, "Temperature";
        limit, set_limit: u16 = 112, 16, "ThresholdHigh";
    }
}

layout! {
    /// Which fans there are. A fan may have two rotors, each with a tachometer.
    pub struct Fans[8] as "MFCR" {
        /// Bit `n` is tachometer `n`, from 1.
        present, set_present: u16 = 32, 16, "TachoActive" hex;
    }
}

impl Fans {
    /// The numbers of those that are present.
    pub fn tachometers(&self) -> impl Iterator<Item = u8> + use<> {
        let mask = self.present();
        (1..16).filter(move |&bit: &u8| mask.wrapping_shr(bit.into()) & 1 != 0)
    }
}

layout! {
    /// How fast one fan turns.
    pub struct FanSpeed[8] as "MFSM" {
        tachometer, set_tachometer: u8 = 0, 8, "Tacho";
        rpm, set_rpm: u16 = 48, 16, "RPM";
    }
}

layout! {
    /// The fans that are outside their limits, with the bits of [`Fans`].
    pub struct FanFaults[12] as "FORE" {
        too_slow, set_too_slow: u16 = 0, 16, "FanUnderLimit" hex;
        too_fast, set_too_fast: u16 = 32, 16, "FanOverLimit" hex;
    }
}

layout! {
    /// An adapter's PCI Express link. In a mask of speeds, bit 3 is not used.
    pub struct PcieInfo[48] as "MPEIN" {
        width_enabled, set_width_enabled: u8 = 72, 8, "LinkWidthEnabled";
        speeds_enabled, set_speeds_enabled: u16 = 80, 16, "LinkSpeedEnabled" hex;
        width_active, set_width_active: u8 = 104, 8, "LinkWidthActive";
        speed_active, set_speed_active: u16 = 112, 16, "LinkSpeedActive" hex;
        peer_speed, set_peer_speed: u16 = 224, 16, "LinkPeerMaxSpeed" hex;
    }
}

const SPEED_BITS: [(LinkSpeed, u16); 6] = [
    (LinkSpeed::GT_2_5, 1 << 0),
    (LinkSpeed::GT_5, 1 << 1),
    (LinkSpeed::GT_8, 1 << 2),
    (LinkSpeed::GT_16, 1 << 4),
    (LinkSpeed::GT_32, 1 << 5),
    (LinkSpeed::GT_64, 1 << 6),
];

/// A mask with a later generation has no known best.
fn fastest(mask: u16) -> Option<LinkSpeed> {
    SPEED_BITS.iter().rfind(|row| mask & row.1 != 0 && mask < 1 << 7).map(|row| row.0)
}

fn bit(speed: LinkSpeed) -> u16 {
    SPEED_BITS.iter().find(|row| row.0 == speed).map_or(0, |row| row.1)
}

impl PcieInfo {
    /// The register of an adapter with this end of a link, in a slot with this best speed.
    pub fn new(end: &End, slot_speed: Option<LinkSpeed>) -> Self {
        let mut info = Self::default();
        info.set_width_enabled(end.capable.width);
        info.set_speeds_enabled(bit(end.capable.speed));
        info.set_width_active(end.running.width);
        info.set_speed_active(bit(end.running.speed));
        info.set_peer_speed(slot_speed.map_or(0, bit));
        info
    }

    /// The adapter's end of the link.
    pub fn end(&self) -> End {
        let link = |speeds, width| Link { speed: fastest(speeds).unwrap_or_default(), width };
        End::new(
            link(self.speed_active(), self.width_active()),
            link(self.speeds_enabled(), self.width_enabled()),
        )
    }

    /// The best speed of the other end, if the adapter knows it.
    pub fn slot_speed(&self) -> Option<LinkSpeed> {
        fastest(self.peer_speed())
    }
}
