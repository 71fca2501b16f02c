//! The codes and masks of a port's attributes.

code! {
    /// A port's logical state.
    pub struct PortState(u8) {
        NO_CHANGE = 0, "NoChange";
        DOWN = 1, "Down";
        INIT = 2, "Init";
        ARMED = 3, "Armed";
        ACTIVE = 4, "Active";
    }
}

code! {
    /// A port's physical state.
    pub struct PhysicalState(u8) {
        NO_CHANGE = 0, "NoChange";
        SLEEP = 1, "Sleep";
        POLLING = 2, "Polling";
        DISABLED = 3, "Disabled";
        TRAINING = 4, "Training";
        LINK_UP = 5, "LinkUp";
        ERROR_RECOVERY = 6, "LinkErrorRecovery";
        PHY_TEST = 7, "PhyTest";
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
    }
}

code! {
    /// The data virtual lanes that a port has or uses.
    pub struct VirtualLanes(u8) {
        VL0 = 1, "VL0";
        VL0_1 = 2, "VL0-1";
        VL0_3 = 3, "VL0-3";
        VL0_7 = 4, "VL0-7";
        VL0_14 = 5, "VL0-14";
    }
}

code! {
    /// A forward error correction scheme.
    pub struct FecMode(u16) {
        NONE = 0, "none";
        FIRE_CODE = 1, "Fire-Code";
        REED_SOLOMON = 2, "RS(528,514)";
        LOW_LATENCY_REED_SOLOMON = 3, "low-latency RS(271,257)";
        REED_SOLOMON_544 = 4, "RS(544,514)";
    }
}

mask! {
    /// Link widths. The bits are not in order of width, since 2x came last.
    pub struct Widths(u8) {
        X1 = 1, "1x";
        X4 = 2, "4x";
        X8 = 4, "8x";
        X12 = 8, "12x";
        X2 = 16, "2x";
    }
}

mask! {
    /// The first three lane speeds.
    pub struct BaseSpeeds(u8) {
        SDR = 1, "SDR";
        DDR = 2, "DDR";
        QDR = 4, "QDR";
    }
}

mask! {
    /// Lane speeds behind [`CapabilityMask::EXTENDED_SPEEDS`].
    pub struct ExtendedSpeeds(u8) {
        FDR = 1, "FDR";
        EDR = 2, "EDR";
        HDR = 4, "HDR";
        NDR = 8, "NDR";
    }
}

impl ExtendedSpeeds {
    /// In the enabled field, no extended speed at all. It is a code, not a set of bits.
    pub const DISABLED: Self = Self(30);
}

mask! {
    /// Lane speeds behind [`CapabilityMask2::EXTENDED_SPEEDS_2`].
    pub struct ExtendedSpeeds2(u8) {
        XDR = 1, "XDR";
    }
}

mask! {
    /// Lane speeds that only [`VendorPortInfo`](super::VendorPortInfo) shows.
    pub struct VendorSpeeds(u8) {
        FDR10 = 1, "FDR10";
    }
}

mask! {
    /// What a port supports. On a switch, only port 0's mask counts.
    pub struct CapabilityMask(u32) {
        IS_SM = 1 << 1, "IsSM";
        NOTICE = 1 << 2, "IsNoticeSupported";
        TRAP = 1 << 3, "IsTrapSupported";
        OPTIONAL_IPD = 1 << 4, "IsOptionalIPDSupported";
        AUTOMATIC_MIGRATION = 1 << 5, "IsAutomaticMigrationSupported";
        SL_MAPPING = 1 << 6, "IsSLMappingSupported";
        M_KEY_NVRAM = 1 << 7, "IsMKeyNVRAM";
        P_KEY_NVRAM = 1 << 8, "IsPKeyNVRAM";
        LED_INFO = 1 << 9, "IsLEDInfoSupported";
        SM_DISABLED = 1 << 10, "IsSMdisabled";
        SYSTEM_IMAGE_GUID = 1 << 11, "IsSystemImageGUIDSupported";
        P_KEY_SWITCH_EXTERNAL_PORT_TRAP = 1 << 12, "IsPKeySwitchExternalPortTrapSupported";
        CABLE_INFO = 1 << 13, "IsCableInfoSupported";
        EXTENDED_SPEEDS = 1 << 14, "IsExtendedSpeedsSupported";
        CAPABILITY_MASK_2 = 1 << 15, "IsCapabilityMask2Supported";
        COMMUNICATION_MANAGEMENT = 1 << 16, "IsCommunicationManagementSupported";
        SNMP_TUNNELING = 1 << 17, "IsSNMPTunnelingSupported";
        REINIT = 1 << 18, "IsReinitSupported";
        DEVICE_MANAGEMENT = 1 << 19, "IsDeviceManagementSupported";
        VENDOR_CLASS = 1 << 20, "IsVendorClassSupported";
        DR_NOTICE = 1 << 21, "IsDRNoticeSupported";
        CAPABILITY_MASK_NOTICE = 1 << 22, "IsCapabilityMaskNoticeSupported";
        BOOT_MANAGEMENT = 1 << 23, "IsBootManagementSupported";
        LINK_ROUND_TRIP_LATENCY = 1 << 24, "IsLinkRoundTripLatencySupported";
        CLIENT_REREGISTRATION = 1 << 25, "IsClientReregistrationSupported";
        OTHER_LOCAL_CHANGES_NOTICE = 1 << 26, "IsOtherLocalChangesNoticeSupported";
        SPEED_WIDTH_PAIRS_TABLE = 1 << 27, "IsLinkSpeedWidthPairsTableSupported";
        VENDOR_MADS_TABLE = 1 << 28, "IsVendorSpecificMadsTableSupported";
        MULTICAST_P_KEY_TRAP_SUPPRESSION = 1 << 29, "IsMulticastPKeyTrapSuppressionSupported";
        MULTICAST_FDB_TOP = 1 << 30, "IsMulticastFDBTopSupported";
        HIERARCHY_INFO = 1 << 31, "IsHierarchyInfoSupported";
    }
}

mask! {
    /// More of what a port supports, behind [`CapabilityMask::CAPABILITY_MASK_2`].
    pub struct CapabilityMask2(u16) {
        SET_NODE_DESCRIPTION = 1 << 0, "IsSetNodeDescriptionSupported";
        PORT_INFO_EXTENDED = 1 << 1, "IsPortInfoExtendedSupported";
        VIRTUALIZATION = 1 << 2, "IsVirtualizationSupported";
        SWITCH_PORT_STATE_TABLE = 1 << 3, "IsSwitchPortStateTableSupported";
        WIDTH_2X = 1 << 4, "IsLinkWidth2xSupported";
        HDR = 1 << 5, "IsLinkSpeedHDRSupported";
        NDR = 1 << 10, "IsLinkSpeedNDRSupported";
        EXTENDED_SPEEDS_2 = 1 << 11, "IsExtendedSpeeds2Supported";
        XDR = 1 << 12, "IsLinkSpeedXDRSupported";
    }
}
