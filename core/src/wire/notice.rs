//! What a node reports on its own: the notices that traps carry.

use core::fmt;

use super::field::{FieldType, Span};
use super::{FieldKind, Key, Layout, Lid};

const DETAILS_SIZE: usize = 54;

code! {
    /// How serious a notice is.
    pub struct NoticeType(u8) {
        FATAL = 0, "fatal";
        URGENT = 1, "urgent";
        SECURITY = 2, "security";
        SUBNET_MANAGEMENT = 3, "subnet management";
        INFORMATIONAL = 4, "informational";
        EMPTY = 0x7F, "empty";
    }
}

code! {
    /// The event behind a generic notice.
    pub struct TrapNumber(u16) {
        LINK_STATE = 128, "link state changed";
        LINK_INTEGRITY = 129, "link integrity threshold reached";
        BUFFER_OVERRUN = 130, "buffer overrun threshold reached";
        FLOW_CONTROL_WATCHDOG = 131, "flow control watchdog expired";
        LOCAL_CHANGE = 144, "local change";
        SYSTEM_IMAGE_GUID = 145, "system image GUID changed";
        BAD_M_KEY = 256, "bad M_Key";
        BAD_P_KEY = 257, "bad P_Key";
        BAD_Q_KEY = 258, "bad Q_Key";
        BAD_P_KEY_AT_SWITCH = 259, "bad P_Key at a switch port";
    }
}

/// The details of a [`Notice`]. They count as a secret, since some traps quote a key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NoticeDetails(pub [u8; DETAILS_SIZE]);

impl NoticeDetails {
    /// The bytes of one of the trap layouts, such as [`LinkStateTrap`](super::LinkStateTrap). One of
    /// your own may have up to 54 bytes.
    pub fn new<T: Layout>(trap: &T) -> Self {
        let mut details = [0; DETAILS_SIZE];
        let _ = trap.write_to_prefix(&mut details);
        Self(details)
    }

    /// The bytes, read as one of the trap layouts.
    pub fn decode<T: Layout>(&self) -> T {
        T::read_from_prefix(&self.0).map_or_else(|_| T::new_zeroed(), |(trap, _)| trap)
    }
}

impl FieldType for NoticeDetails {
    const KIND: FieldKind = FieldKind::Key;
    const BITS: usize = DETAILS_SIZE * 8;

    fn read(bytes: &[u8], span: Span) -> Self {
        Self(FieldType::read(bytes, span))
    }

    fn write(self, bytes: &mut [u8], span: Span) {
        self.0.write(bytes, span);
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Key::NONE.show(f)
    }
}

layout! {
    /// An event, as an SMP carries it.
    pub struct Notice[64] as "Notice" = NOTICE {
        /// When clear, the next fields hold a vendor id and a device id instead.
        is_generic, set_is_generic: bool = 0, 1, "IsGeneric";
        notice_type, set_notice_type: NoticeType = 1, 7, "Type";
        /// The issuer's node type, or 4 for a class manager.
        producer_type, set_producer_type: u32 = 8, 24, "ProducerType";
        trap_number, set_trap_number: TrapNumber = 32, 16, "TrapNumber";
        issuer_lid, set_issuer_lid: Lid = 48, 16, "IssuerLID";
        toggle, set_toggle: bool = 64, 1, "NoticeToggle";
        count, set_count: u16 = 65, 15, "NoticeCount";
        details, set_details: NoticeDetails = 80, 432, "DataDetails";
    }
}

impl Notice {
    /// One of the specification's notices, with the type that goes with its number. The agents fill in
    /// who sends it.
    pub fn generic(number: TrapNumber, details: NoticeDetails) -> Self {
        let mut notice = Self::default();
        notice.set_is_generic(true);
        notice.set_notice_type(match number.0 {
            64..=67 => NoticeType::SUBNET_MANAGEMENT,
            128..=131 => NoticeType::URGENT,
            256..=259 => NoticeType::SECURITY,
            _ => NoticeType::INFORMATIONAL,
        });
        notice.set_trap_number(number);
        notice.set_details(details);
        notice
    }

    /// A vendor's own notice. The two ids say whose it is, and so what its details mean.
    pub fn vendor(
        kind: NoticeType,
        vendor_id: u32,
        device_id: u16,
        details: NoticeDetails,
    ) -> Self {
        let mut notice = Self::default();
        notice.set_notice_type(kind);
        notice.set_producer_type(vendor_id);
        notice.set_trap_number(TrapNumber(device_id));
        notice.set_details(details);
        notice
    }
}
