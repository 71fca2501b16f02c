//! Why a value was skipped.

use std::fmt;

use madcap_core::policy::Skip;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::unknown;

/// Why nothing was asked, or why what came does not count. None of these is a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Policy(Skip),
    Refused,
    NoActivePath,
    SharedLid,
    /// For a class that no bit advertises, when all that is asked is whether a device has it.
    Unanswered,
    NotRequested,
    Garbled,
    NotInFile,
    OlderCapture,
    Implausible,
    OtherWidth,
    DryRun,
    AdaptersLeftOut,
    Blank,
    UnknownModule,
    AlreadySo,
    NoRecord,
    OnlyBySmp,
    NeedsSaKey,
    /// The file gives a reason or a value that only a later release knows.
    Unknown,
    // The rest are about this host.
    NoFile,
    NoLocalAgent,
    NoPciDevice,
    NeedsRoot,
    ShortDump,
    NoExtendedSpace,
}

/// Each with its code, which stays the same from release to release, and its text.
const OWN_REASONS: &[(Reason, &str, &str)] = &[
    (
        Reason::SharedLid,
        "shared_lid",
        "another port has the same LID, and might answer in its place",
    ),
    (Reason::Refused, "refused", "the device answers that it does not support it"),
    (Reason::NoActivePath, "no_active_path", "no path of Active links leads there"),
    (Reason::Unanswered, "unanswered", "no agent answers for this class"),
    (Reason::NotRequested, "not_requested", "not asked for"),
    (Reason::Garbled, "garbled", "this value is at the end of the MAD, which ibsim-run garbles"),
    (Reason::NotInFile, "not_in_file", "the file does not have it"),
    (
        Reason::OlderCapture,
        "older_capture",
        "the release that made this capture did not ask for it",
    ),
    (
        Reason::Implausible,
        "implausible",
        "the device gives an implausible value, just short of 2^64",
    ),
    (Reason::OtherWidth, "other_width", "the two samples come from counters of different widths"),
    (Reason::AdaptersLeftOut, "adapters_left_out", "--no-adapters leaves it out"),
    (Reason::Blank, "blank", "the device leaves the field blank"),
    (
        Reason::UnknownModule,
        "unknown_module",
        "the module's memory follows neither SFF-8636 nor CMIS",
    ),
    (Reason::DryRun, "dry_run", "this is a dry run"),
    (Reason::NoRecord, "no_record", "the subnet administrator shows this port no record of it"),
    (Reason::OnlyBySmp, "only_by_smp", "it takes an SMP, and --via sa sends none"),
    (
        Reason::NeedsSaKey,
        "needs_sa_key",
        "the subnet administrator tells this only to those who have its key; give that in MADCAP_SA_KEY",
    ),
    (Reason::AlreadySo, "already_so", "the port is in that state already"),
    (
        Reason::Unknown,
        "unknown",
        "the file has a reason or a value here that this version of madcap does not know",
    ),
    (Reason::NoFile, "no_file", "sysfs has no such file"),
    (Reason::NoLocalAgent, "no_pma", "the device has no performance agent"),
    (Reason::NoPciDevice, "no_pci_device", "sysfs shows no PCI device behind it"),
    (
        Reason::NeedsRoot,
        "needs_root",
        "only root can read past the first 64 bytes of configuration space",
    ),
    (
        Reason::ShortDump,
        "not_in_file",
        "the file has only the first 64 bytes; save `lspci -xxxx` as root",
    ),
    (
        Reason::NoExtendedSpace,
        "no_extended_space",
        "only the first 256 bytes can be read; a dump needs `lspci -xxxx`",
    ),
];

impl Reason {
    pub fn code(self) -> &'static str {
        match self {
            Self::Policy(skip) => skip.code(),
            own => OWN_REASONS.iter().find(|row| row.0 == own).map_or("", |row| row.1),
        }
    }

    fn from_code(code: &str) -> Option<Self> {
        let own = OWN_REASONS.iter().find(|row| row.1 == code).map(|row| row.0);
        own.or_else(|| Skip::from_code(code).map(Self::Policy))
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Policy(skip) => skip.fmt(f),
            own => f.write_str(OWN_REASONS.iter().find(|row| row.0 == own).map_or("", |row| row.2)),
        }
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.code())
    }
}

impl<'de> Deserialize<'de> for Reason {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let code = String::deserialize(deserializer)?;
        Ok(unknown::known("skip_reason", &code, Self::from_code(&code)).unwrap_or(Self::Unknown))
    }
}
