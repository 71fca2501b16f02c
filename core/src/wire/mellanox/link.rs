//! The registers of one port's link: its state, its bit errors, and why it went down.

use core::num::NonZeroU8;

use zerocopy::IntoBytes;

use super::{LocalPort, RegisterId};

layout! {
    /// The first bytes of PDDR and PPCNT. Every other port register names its port in the same bits.
    pub struct PageSelect[8] as "PageSelect" {
        port_low, set_port_low: u8 = 8, 8, "LocalPort";
        /// 1 says that the port's number is InfiniBand's, and not a local one.
        numbering, set_numbering: u8 = 16, 2, "PortNumbering";
        port_high, set_port_high: u8 = 18, 2, "LocalPortMsb";
        /// PPCNT's page.
        group, set_group: u8 = 26, 6, "Group" hex;
        /// In PPCNT this clears the counters, even in a Get.
        clears, set_clears: bool = 32, 1, "Clear";
        /// 1 asks for light in microwatts.
        power_unit, set_power_unit: u8 = 33, 2, "ModuleInfoExt";
        /// PDDR's page.
        page, set_page: u8 = 56, 8, "Page";
    }
}

impl PageSelect {
    /// The port, from both its fields.
    pub fn local_port(&self) -> LocalPort {
        LocalPort(u16::from_be_bytes([self.port_high(), self.port_low()]))
    }

    /// Sets both those fields.
    pub fn set_local_port(&mut self, port: LocalPort) {
        let [high, low] = port.0.to_be_bytes();
        self.set_port_high(high);
        self.set_port_low(low);
    }

    /// The plane of its port that it selects. `None` stands for all together.
    pub fn plane_of(&self, register: RegisterId) -> Option<NonZeroU8> {
        let (byte, shift) = plane_place(register)?;
        NonZeroU8::new(self.as_bytes().get(byte)?.wrapping_shr(shift) & 0xF)
    }

    pub(super) fn set_plane(&mut self, register: RegisterId, plane: Option<NonZeroU8>) {
        if let (Some((byte, shift)), Some(plane)) = (plane_place(register), plane)
            && let Some(byte) = self.as_mut_bytes().get_mut(byte)
        {
            *byte |= (plane.get() & 0xF).wrapping_shl(shift);
        }
    }

    /// The page that it selects, if `register` has pages.
    pub fn page_of(&self, register: RegisterId) -> Option<u8> {
        match register {
            RegisterId::PDDR => Some(self.page()),
            RegisterId::PPCNT => Some(self.group()),
            _ => None,
        }
    }
}

/// The byte and the shift of the four bits that select a plane, which differ by register.
fn plane_place(register: RegisterId) -> Option<(usize, u32)> {
    match register {
        RegisterId::PDDR | RegisterId::PMLP => Some((2, 0)),
        RegisterId::PPHCR => Some((3, 4)),
        RegisterId::PPCNT => Some((6, 0)),
        _ => None,
    }
}

layout! {
    /// InfiniBand's number for a local port of a switch.
    pub struct PortNumbering[16] as "PLIB" {
        /// 0 for a local port that is not in use.
        port, set_port: u16 = 22, 10, "IBPort";
    }
}

code! {
    /// A link's forward error correction. PLR repeats what that cannot mend.
    pub struct Fec(u16) {
        NONE = 0, "none";
        FIRE_CODE = 1, "fire code";
        RS_528 = 2, "RS(528,514)";
        RS_271 = 3, "RS(271,257)";
        RS_544_QUAD = 4, "quad RS(544,514)";
        RS_546_QUAD_PLR = 5, "quad RS(546,516) with PLR";
        RS_544_INTERLEAVED = 6, "interleaved RS(544,514)";
        RS_544 = 7, "RS(544,514)";
        RS_546_OCTET_PLR = 8, "octet RS(546,516) with PLR";
        RS_272 = 9, "RS(272,258)";
        RS_272_INTERLEAVED = 10, "interleaved RS(272,258)";
        RS_544_INTERLEAVED_PLR = 11, "interleaved RS(544,514) with PLR";
        RS_544_PLR = 12, "RS(544,514) with PLR";
        RS_271_PLR = 13, "RS(271,257) with PLR";
        RS_272_PLR = 14, "RS(272,258) with PLR";
        RS_272_INTERLEAVED_PLR = 15, "interleaved RS(272,258) with PLR";
    }
}

layout! {
    /// How a link runs.
    pub struct LinkOperation[32] as "PDDR operation" {
        /// 1 is InfiniBand.
        protocol, set_protocol: u8 = 8, 4, "Protocol";
        /// 0 is disabled, 2 polling and 3 active.
        state, set_state: u8 = 32, 8, "State";
        /// With the bits of `LinkWidthActive`, except that 2 is two lanes and 4 is four.
        width, set_width: u16 = 160, 16, "Width";
        /// One bit for each speed from SDR up, FDR10 included.
        speed, set_speed: u16 = 176, 16, "Speed" hex;
        fec, set_fec: Fec = 224, 16, "FEC";
    }
}

layout! {
    /// What the firmware thinks is wrong with a link.
    pub struct Advice[248] as "PDDR advice" {
        /// 0 says that nothing is.
        code, set_code: u16 = 48, 16, "StatusOpcode";
        text, set_text: [u8; 236] = 96, 1888, "StatusMessage";
    }
}

code! {
    /// Whose receiver took a link down.
    pub struct Blame(u8) {
        LOCAL = 1, "local";
        REMOTE = 2, "remote";
    }
}

code! {
    /// Why a link went down.
    pub struct DownReason(u8) {
        NONE = 0, "none";
        UNKNOWN = 1, "no known reason";
        HIGH_BER = 2, "too many bit errors";
        BLOCK_LOCK = 3, "lost block lock";
        ALIGNMENT = 4, "lost lane alignment";
        FEC_SYNC = 5, "lost FEC sync";
        PLL_LOCK = 6, "lost PLL lock";
        FIFO_OVERFLOW = 7, "a FIFO overflowed";
        MINOR_ERRORS = 9, "too many minor errors";
        RETRY_TIMEOUT = 10, "a retry timed out";
        HEARTBEAT = 11, "heartbeat errors";
        CREDIT_WATCHDOG = 12, "no credits came";
        INTEGRITY = 13, "too many link integrity errors";
        BUFFER_OVERRUN = 14, "a buffer overran";
        LOCAL_COMMAND = 15, "a local command";
        LOCAL_COMMAND_HIGH_BER = 16, "a local command, with many bit errors";
        FABRIC_COMMAND = 17, "a command over the fabric";
        FABRIC_COMMAND_HIGH_BER = 18, "a command over the fabric, with many bit errors";
        REMOTE_FAULT = 20, "the peer reported a fault";
        PEER_RETRAINED = 21, "the peer began to train again";
        MANAGEMENT = 22, "a management command";
        UNPLUGGED = 23, "the cable was unplugged";
        MODULE_ACCESS = 24, "the module did not answer";
        MODULE_HOT = 25, "the module was too hot";
        MODULE_CURRENT = 26, "the module drew too much current";
        POWER_BUDGET = 27, "too little power for the module";
        RAW_BER = 28, "the raw bit error rate was too high";
        EFFECTIVE_BER = 29, "the effective bit error rate was too high";
        SYMBOL_BER = 30, "the symbol bit error rate was too high";
        PEER_SLEPT = 32, "the peer went to sleep";
        PEER_DISABLED = 33, "the peer was disabled";
        PEER_LOCKED = 34, "the peer was disabled and locked";
        PEER_HOT = 35, "the peer was too hot";
        PEER_FORCED = 36, "the peer was forced down";
        PEER_RESET = 37, "the peer was reset";
    }
}

layout! {
    /// Why a link last went down.
    pub struct LinkDown[12] as "PDDR link down" {
        blame, set_blame: Blame = 28, 4, "DownBlame";
        local_reason, set_local_reason: DownReason = 56, 8, "LocalReason";
        remote_reason, set_remote_reason: DownReason = 88, 8, "RemoteReason";
    }
}

/// A bit error rate: `coefficient` times ten to the power of minus `magnitude`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Ber {
    /// From 0 to 15.
    pub coefficient: u8,
    /// The power of ten, without its sign.
    pub magnitude: u8,
}

impl Ber {
    /// What a device gives if it has seen no error.
    pub const NO_ERRORS: Self = Self { coefficient: 15, magnitude: 255 };

    /// A device leaves both at 0 for a rate that it does not measure.
    fn measured(coefficient: u8, magnitude: u8) -> Option<Self> {
        ((coefficient, magnitude) != (0, 0)).then_some(Self { coefficient, magnitude })
    }
}

layout! {
    /// A receiver's bit errors since its counters were cleared.
    pub struct LinkStatistics[132] as "PPCNT statistics" {
        milliseconds, set_milliseconds: u64 = 0, 64, "TimeSinceLastClear";
        /// A device without a symbol rate counts its effective errors here.
        symbol_errors, set_symbol_errors: u64 = 128, 64, "SymbolErrors";
        raw_magnitude, set_raw_magnitude: u8 = 784, 8, "RawBerMagnitude";
        raw_coefficient, set_raw_coefficient: u8 = 796, 4, "RawBerCoef";
        effective_magnitude, set_effective_magnitude: u8 = 816, 8, "EffectiveBerMagnitude";
        effective_coefficient, set_effective_coefficient: u8 = 828, 4, "EffectiveBerCoef";
        symbol_magnitude, set_symbol_magnitude: u8 = 848, 8, "SymbolBerMagnitude";
        symbol_coefficient, set_symbol_coefficient: u8 = 860, 4, "SymbolBerCoef";
        effective_errors, set_effective_errors: u64 = 992, 64, "EffectiveErrors";
    }
}

impl LinkStatistics {
    /// Before error correction.
    pub fn raw_ber(&self) -> Option<Ber> {
        Ber::measured(self.raw_coefficient(), self.raw_magnitude())
    }

    /// After it.
    pub fn effective_ber(&self) -> Option<Ber> {
        Ber::measured(self.effective_coefficient(), self.effective_magnitude())
    }

    /// After retries too. These errors lose packets.
    pub fn symbol_ber(&self) -> Option<Ber> {
        Ber::measured(self.symbol_coefficient(), self.symbol_magnitude())
    }

    /// Sets the raw, effective and symbol rates.
    pub fn set_rates(&mut self, [raw, effective, symbol]: [Ber; 3]) {
        self.set_raw_coefficient(raw.coefficient);
        self.set_raw_magnitude(raw.magnitude);
        self.set_effective_coefficient(effective.coefficient);
        self.set_effective_magnitude(effective.magnitude);
        self.set_symbol_coefficient(symbol.coefficient);
        self.set_symbol_magnitude(symbol.magnitude);
    }
}

layout! {
    /// What each bin of a [`Histogram`] counts.
    pub struct HistogramBins[92] as "PPHCR" {
        /// 1 for RS(544,514), 2 for the low-latency codes and 3 for RS(528,514). With 0 there is no histogram.
        kind, set_kind: u8 = 0, 4, "ActiveHistType";
        count, set_count: u8 = 40, 8, "NumOfBins";
        table, set_table: [u8; 76] = 128, 608, "BinRange";
    }
}

impl HistogramBins {
    /// For each bin, the fewest and the most errors in a block that it counts.
    pub fn ranges(&self) -> impl Iterator<Item = [u8; 2]> {
        let rows = self.0.as_chunks().0.iter().skip(4).take(if self.kind() == 0 {
            0
        } else {
            self.count().into()
        });
        rows.map(|&[_, most, _, fewest]| [fewest & 0x3F, most & 0x3F])
    }

    /// Sets those, and their count.
    pub fn set_ranges(&mut self, ranges: impl IntoIterator<Item = [u8; 2]>) {
        let rows = self.0.as_chunks_mut().0.iter_mut().skip(4).zip(ranges);
        let count = rows.fold(0, |count: u8, (row, [fewest, most])| {
            *row = [0, most, 0, fewest];
            count.saturating_add(1)
        });
        self.set_count(count);
    }
}

layout! {
    /// How many blocks of error correction came with how many errors.
    pub struct Histogram[168] as "PPCNT histogram" {
        table, set_table: [u8; 168] = 0, 1344, "Bins";
    }
}

impl Histogram {
    /// The blocks in each bin. [`HistogramBins`] says how many are in use.
    pub fn counts(&self) -> impl Iterator<Item = u64> {
        self.0.as_chunks().0.iter().map(|&bytes| u64::from_be_bytes(bytes))
    }

    /// Sets those.
    pub fn set_counts(&mut self, counts: impl IntoIterator<Item = u64>) {
        let bins = self.0.as_chunks_mut().0.iter_mut();
        bins.zip(counts).for_each(|(bin, count)| *bin = count.to_be_bytes());
    }
}
