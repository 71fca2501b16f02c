//! What a node reports on its own: notices, and the details of the traps that carry them.

use core::fmt;

use zerocopy::FromBytes;

use super::field::{FieldType, Span};
use super::{AttributeId, CapabilityMask, CapabilityMask2, FieldKind, Key, Layout, Lid, Method};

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
        LOCAL_CHANGE = 144, "local change";
        BAD_M_KEY = 256, "bad M_Key";
    }
}

/// The details of a [`Notice`]. They count as a secret, since some traps quote a key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NoticeDetails(pub [u8; DETAILS_SIZE]);

impl NoticeDetails {
    /// The bytes of one of the trap layouts, such as [`LinkStateTrap`].
    pub fn new<T: Layout>(trap: &T) -> Self {
        Self(FromBytes::read_from_bytes(trap.as_bytes()).unwrap_or([0; DETAILS_SIZE]))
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

layout! {
    /// The details of trap 128. It does not say which port changed.
    pub struct LinkStateTrap[54] as "Trap128" {
        switch_lid, set_switch_lid: Lid = 0, 16, "LIDADDR";
    }
}

layout! {
    /// The details of trap 144.
    pub struct LocalChangeTrap[54] as "Trap144" {
        lid, set_lid: Lid = 16, 16, "LIDADDR";
        /// Whether the change flags are valid.
        other_local_changes, set_other_local_changes: bool = 47, 1, "OtherLocalChanges";
        capability_mask, set_capability_mask: CapabilityMask = 48, 32, "CapabilityMask";
        speed_enabled_changed, set_speed_enabled_changed: bool = 93, 1, "LinkSpeedEnabledChange";
        width_enabled_changed, set_width_enabled_changed: bool = 94, 1, "LinkWidthEnabledChange";
        description_changed, set_description_changed: bool = 95, 1, "NodeDescriptionChange";
        capability_mask2, set_capability_mask2: CapabilityMask2 = 96, 16, "CapabilityMask2";
    }
}

layout! {
    /// The details of trap 256, which describe the request that had the wrong key.
    pub struct BadKeyTrap[54] as "Trap256" {
        source_lid, set_source_lid: Lid = 16, 16, "LIDADDR";
        dr_slid, set_dr_slid: Lid = 32, 16, "DRSLID";
        method, set_method: Method = 48, 8, "Method";
        attribute_id, set_attribute_id: AttributeId = 64, 16, "AttributeID";
        modifier, set_modifier: u32 = 80, 32, "AttributeModifier" hex;
        m_key, set_m_key: Key = 112, 64, "M_Key";
        /// Whether the request came by a directed route, which the next fields give.
        is_directed, set_is_directed: bool = 184, 1, "DRNotice";
        path_truncated, set_path_truncated: bool = 185, 1, "DRPathTruncated";
        hop_count, set_hop_count: u8 = 186, 6, "DRHopCount";
        return_path, set_return_path: [u8; 30] = 192, 240, "DRNoticeReturnPath";
    }
}
