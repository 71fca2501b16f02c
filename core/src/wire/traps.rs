//! The details of the traps, which lie in [`Notice::details`](super::Notice::details).

use super::{
    AttributeId, CapabilityMask, CapabilityMask2, Gid, Guid, Key, Lid, Method, PKey, PortNumber,
};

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

layout! {
    /// The details of traps 129, 130 and 131: the port that has too many errors.
    pub struct PortErrorTrap[54] as "Trap129" {
        lid, set_lid: Lid = 16, 16, "LIDADDR";
        port, set_port: PortNumber = 32, 8, "PortNo";
    }
}

layout! {
    /// The details of trap 145.
    pub struct SystemGuidTrap[54] as "Trap145" {
        lid, set_lid: Lid = 16, 16, "LIDADDR";
        system_image_guid, set_system_image_guid: Guid = 48, 64, "SystemImageGUID";
    }
}

layout! {
    /// The details of traps 257 and 258, which describe the packet that had the wrong P_Key or Q_Key.
    pub struct BadPacketKeyTrap[54] as "Trap257" {
        source_lid, set_source_lid: Lid = 16, 16, "LIDADDR1";
        destination_lid, set_destination_lid: Lid = 32, 16, "LIDADDR2";
        /// A P_Key lies in the low 16 bits.
        key, set_key: u32 = 48, 32, "Key" hex;
        service_level, set_service_level: u8 = 80, 4, "SL";
        source_queue_pair, set_source_queue_pair: u32 = 88, 24, "QP1";
        destination_queue_pair, set_destination_queue_pair: u32 = 120, 24, "QP2";
        source_gid, set_source_gid: Gid = 144, 128, "GIDADDR1";
        destination_gid, set_destination_gid: Gid = 272, 128, "GIDADDR2";
    }
}

layout! {
    /// The details of trap 259, which describe the packet that a switch port stopped for its P_Key.
    pub struct SwitchPKeyTrap[54] as "Trap259" {
        /// One bit for each of the next fields that is filled in.
        valid, set_valid: u16 = 0, 16, "DataValid" hex;
        source_lid, set_source_lid: Lid = 16, 16, "LIDADDR1";
        destination_lid, set_destination_lid: Lid = 32, 16, "LIDADDR2";
        p_key, set_p_key: PKey = 48, 16, "P_Key";
        service_level, set_service_level: u8 = 64, 4, "SL";
        source_queue_pair, set_source_queue_pair: u32 = 72, 24, "QP1";
        destination_queue_pair, set_destination_queue_pair: u32 = 104, 24, "QP2";
        source_gid, set_source_gid: Gid = 128, 128, "GIDADDR1";
        destination_gid, set_destination_gid: Gid = 256, 128, "GIDADDR2";
        switch_lid, set_switch_lid: Lid = 384, 16, "SWLIDADDR";
        port, set_port: PortNumber = 400, 8, "PortNo";
    }
}
