//! The status registers of Advanced Error Reporting. A bit stays set until software clears it.

use super::space::{dword, put};
use super::{ConfigSpace, Error};

mask! {
    /// Errors that cost a transaction, by the names that `lspci` uses.
    pub struct UncorrectableErrors(u32) {
        DATA_LINK_PROTOCOL = 1 << 4, "DLP";
        SURPRISE_DOWN = 1 << 5, "SDES";
        POISONED = 1 << 12, "TLP";
        FLOW_CONTROL = 1 << 13, "FCP";
        COMPLETION_TIMEOUT = 1 << 14, "CmpltTO";
        COMPLETER_ABORT = 1 << 15, "CmpltAbrt";
        UNEXPECTED_COMPLETION = 1 << 16, "UnxCmplt";
        RECEIVER_OVERFLOW = 1 << 17, "RxOF";
        MALFORMED = 1 << 18, "MalfTLP";
        END_TO_END_CRC = 1 << 19, "ECRC";
        UNSUPPORTED_REQUEST = 1 << 20, "UnsupReq";
        ACCESS_CONTROL = 1 << 21, "ACSViol";
        INTERNAL = 1 << 22, "UncorrIntErr";
        MULTICAST_BLOCKED = 1 << 23, "BlockedTLP";
        ATOMIC_BLOCKED = 1 << 24, "AtomicOpBlocked";
    }
}

mask! {
    /// Errors that the hardware has put right, by the names that `lspci` uses.
    pub struct CorrectableErrors(u32) {
        RECEIVER = 1 << 0, "RxErr";
        BAD_TLP = 1 << 6, "BadTLP";
        BAD_DLLP = 1 << 7, "BadDLLP";
        REPLAY_ROLLOVER = 1 << 8, "Rollover";
        REPLAY_TIMEOUT = 1 << 12, "Timeout";
        ADVISORY = 1 << 13, "AdvNonFatalErr";
        INTERNAL = 1 << 14, "CorrIntErr";
        HEADER_LOG_OVERFLOW = 1 << 15, "HeaderOF";
    }
}

/// The errors that a function has recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Aer {
    /// `UESta`.
    pub uncorrectable: UncorrectableErrors,
    /// `CESta`.
    pub correctable: CorrectableErrors,
}

impl Aer {
    /// Its id in the extended list.
    pub const ID: u16 = 0x0001;

    /// Reads the capability that starts at `offset`.
    pub(crate) fn read(space: &(impl ConfigSpace + ?Sized), offset: u16) -> Result<Self, Error> {
        Ok(Self {
            uncorrectable: UncorrectableErrors(dword(space, offset, 0x04)?),
            correctable: CorrectableErrors(dword(space, offset, 0x10)?),
        })
    }

    /// Writes the id and the two registers to the start of `bytes`. The version, the pointer and
    /// the masks stay as they are.
    pub fn encode(self, bytes: &mut [u8]) -> Result<(), Error> {
        put(
            bytes,
            &[
                (0x00, &Self::ID.to_le_bytes()),
                (0x04, &self.uncorrectable.0.to_le_bytes()),
                (0x10, &self.correctable.0.to_le_bytes()),
            ],
        )
    }
}
