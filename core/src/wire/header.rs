//! The header that every MAD starts with.

use core::fmt;

use bitfield::bitfield;

code! {
    /// A management class.
    pub struct Class(u8) {
        SUBNET = 0x01, "Subn";
        ADMINISTRATION = 0x03, "SubnAdm";
        PERFORMANCE = 0x04, "Perf";
        CONNECTION = 0x07, "ComMgt";
        MELLANOX = 0x0A, "Vendor0A";
        CONGESTION = 0x21, "CongestionControl";
        SUBNET_DIRECTED = 0x81, "SubnDirected";
    }
}

impl Class {
    /// Whether MADs of this class are SMPs, which use queue pair 0 and have no flow control.
    pub const fn is_subnet(self) -> bool {
        matches!(self, Self::SUBNET | Self::SUBNET_DIRECTED)
    }

    /// The class version that this crate speaks.
    pub const fn version(self) -> u8 {
        match self {
            Self::ADMINISTRATION | Self::CONGESTION | Self::CONNECTION => 2,
            _ => 1,
        }
    }
}

code! {
    /// What a MAD asks for, or answers.
    pub struct Method(u8) {
        GET = 0x01, "Get";
        SET = 0x02, "Set";
        SEND = 0x03, "Send";
        TRAP = 0x05, "Trap";
        REPORT = 0x06, "Report";
        TRAP_REPRESS = 0x07, "TrapRepress";
        GET_TABLE = 0x12, "GetTable";
        DELETE = 0x15, "Delete";
        GET_RESPONSE = 0x81, "GetResp";
        REPORT_RESPONSE = 0x86, "ReportResp";
        GET_TABLE_RESPONSE = 0x92, "GetTableResp";
        DELETE_RESPONSE = 0x95, "DeleteResp";
    }
}

impl Method {
    /// Whether this answers an earlier MAD, and so must not be answered itself.
    pub const fn is_response(self) -> bool {
        self.0 & 0x80 != 0 || matches!(self, Self::TRAP_REPRESS)
    }

    /// The method that answers it.
    #[must_use]
    pub const fn response(self) -> Self {
        match self {
            Self::SET => Self::GET_RESPONSE,
            Self::TRAP => Self::TRAP_REPRESS,
            other => Self(other.0 | 0x80),
        }
    }
}

scalar! {
    /// Names an attribute. The same number means different things in different classes.
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    pub struct AttributeId(u16) as Code;
}

macro_rules! attribute_ids {
    ($($constant:ident = $id:literal, $ty:ident;)*) => {
        impl AttributeId {$(
            #[doc = concat!("[`", stringify!($ty), "`](super::", stringify!($ty), ")")]
            pub const $constant: Self = Self($id);
        )*}
    };
}

attribute_ids! {
    // In every class
    CLASS_PORT_INFO = 0x0001, ClassPortInfo;
    NOTICE = 0x0002, Notice;

    // Subnet management
    NODE_DESCRIPTION = 0x0010, NodeDescription;
    NODE_INFO = 0x0011, NodeInfo;
    SWITCH_INFO = 0x0012, SwitchInfo;
    GUID_INFO = 0x0014, GuidBlock;
    PORT_INFO = 0x0015, PortInfo;
    P_KEY_TABLE = 0x0016, PKeyBlock;
    SL_TO_VL_TABLE = 0x0017, SlToVlTable;
    VL_ARBITRATION_TABLE = 0x0018, VlArbitrationBlock;
    LINEAR_FORWARDING_TABLE = 0x0019, LinearBlock;
    MULTICAST_FORWARDING_TABLE = 0x001B, MulticastBlock;
    SM_INFO = 0x0020, SmInfo;
    PORT_INFO_EXTENDED = 0x0033, PortInfoExtended;
    VENDOR_PORT_INFO = 0xFF90, VendorPortInfo;

    // Subnet administration
    PATH_RECORD = 0x0035, PathRecord;

    // Performance
    SAMPLES_CONTROL = 0x0010, SamplesControl;
    PORT_COUNTERS = 0x0012, PortCounters;
    PORT_COUNTERS_EXTENDED = 0x001D, PortCountersExtended;

    // Congestion control
    CONGESTION_INFO = 0x0011, CongestionInfo;
    CONGESTION_KEY_INFO = 0x0012, CongestionKeyInfo;
    CONGESTION_LOG = 0x0013, SwitchCongestionLog;
    SWITCH_CONGESTION_SETTING = 0x0014, SwitchCongestionSetting;
    PORT_CONGESTION_SETTING = 0x0015, PortCongestionBlock;
    ADAPTER_CONGESTION_SETTING = 0x0016, AdapterCongestionSetting;
    CONGESTION_CONTROL_TABLE = 0x0017, ControlTableBlock;
    TIMESTAMP = 0x0018, Timestamp;
}

impl fmt::Display for AttributeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#06x}", self.0)
    }
}

scalar! {
    /// How an agent took a request.
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    pub struct Status(u16) as Code;
}

bitfield! {
    struct StatusBits(u16);
    busy, _: 0;
    redirect, _: 1;
    code, _: 4, 2;
    returning, set_returning: 15;
}

impl Status {
    /// Done.
    pub const OK: Self = Self(0);
    /// Not done; ask again later.
    pub const BUSY: Self = Self(0x01);
    /// Not done; ask at the address in the reply's [`ClassPortInfo`](super::ClassPortInfo).
    pub const REDIRECT: Self = Self(0x02);
    /// The base version, class or class version is not supported.
    pub const BAD_VERSION: Self = Self(0x04);
    /// The method is not supported.
    pub const UNSUPPORTED_METHOD: Self = Self(0x08);
    /// The attribute is not supported, at least with this method.
    pub const UNSUPPORTED_ATTRIBUTE: Self = Self(0x0C);
    /// The device does not have the [register](super::mellanox) that the modifier names.
    pub const UNKNOWN_REGISTER: Self = Self(0x14);
    /// The modifier or a field has a value that is not allowed.
    pub const BAD_VALUE: Self = Self(0x1C);

    /// Whether the busy bit is set.
    pub fn is_busy(self) -> bool {
        StatusBits(self.0).busy()
    }

    /// Whether the redirect bit is set.
    pub fn is_redirect(self) -> bool {
        StatusBits(self.0).redirect()
    }

    /// Whether the agent says that it lacks the version, method or attribute.
    pub fn is_unsupported(self) -> bool {
        matches!(StatusBits(self.0).code(), 1..=3)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let meaning = match StatusBits(self.0).code() {
            _ if *self == Self::OK => "ok",
            _ if self.is_busy() => "busy",
            _ if self.is_redirect() => "redirect",
            0 => "class-specific error",
            1 => "unsupported version",
            2 => "unsupported method",
            3 => "unsupported attribute",
            7 => "invalid value",
            _ => "unknown error",
        };
        write!(f, "{:#06x} ({meaning})", self.0)
    }
}

layout! {
    /// The first 24 bytes of a MAD.
    pub struct Header[24] as "MADHeader" {
        base_version, set_base_version: u8 = 0, 8, "BaseVersion";
        class, set_class: Class = 8, 8, "MgmtClass";
        class_version, set_class_version: u8 = 16, 8, "ClassVersion";
        method, set_method: Method = 24, 8, "Method";
        /// On a directed route this includes the direction bit; see [`status`](Self::status).
        status_word, set_status_word: u16 = 32, 16, "Status" hex;
        /// Directed routes only.
        hop_pointer, set_hop_pointer: u8 = 48, 8, "HopPointer";
        /// Directed routes only.
        hop_count, set_hop_count: u8 = 56, 8, "HopCount";
        transaction_id, set_transaction_id: u64 = 64, 64, "TransactionID" hex;
        attribute_id, set_attribute_id: AttributeId = 128, 16, "AttributeID";
        modifier, set_modifier: u32 = 160, 32, "AttributeModifier" hex;
    }
}

impl Header {
    /// The base version of InfiniBand MADs.
    pub const BASE_VERSION: u8 = 1;

    /// The status, without the direction bit of a directed route.
    pub fn status(&self) -> Status {
        let mut bits = StatusBits(self.status_word());
        if self.class() == Class::SUBNET_DIRECTED {
            bits.set_returning(false);
        }
        Status(bits.0)
    }

    /// Whether this is a directed SMP on its way back.
    pub fn is_returning(&self) -> bool {
        self.class() == Class::SUBNET_DIRECTED && StatusBits(self.status_word()).returning()
    }

    /// Turns a request's header into that of its reply. A directed SMP also turns round.
    pub fn answer(&mut self, status: Status) {
        let mut bits = StatusBits(status.0);
        if self.class() == Class::SUBNET_DIRECTED {
            bits.set_returning(true);
        }
        self.set_status_word(bits.0);
        self.set_method(Method::GET_RESPONSE);
    }
}
