//! Putting attributes together again from their columns. Those of keys are never read.

use madcap_core::policy::{Rate, Speed, Width};
use madcap_core::wire::for_macros::Span;
use madcap_core::wire::{
    BaseSpeeds, Counter, CounterFields, CounterSet, ExtendedSpeeds, ExtendedSpeeds2, Layout,
    NodeInfo, PortCounters, PortCountersExtended, PortInfo, SmInfo, SwitchInfo, VendorPortInfo,
};
use madcap_model::Counters;

use super::sections::Row;

// Each word is a field's name, with its column's title after `=` where that differs.
const NODE_INFO: &str = "BaseVersion ClassVersion NodeType NumPorts SystemImageGUID NodeGUID PortGUID \
    PartitionCap DeviceID Revision LocalPortNum VendorID";
const SWITCH_INFO: &str = "LinearFDBCap RandomFDBCap MulticastFDBCap=MCastFDBCap LinearFDBTop \
    DefaultPort=DefPort DefaultMulticastPrimaryPort=DefMCastPriPort DefaultMulticastNotPrimaryPort=DefMCastNotPriPort \
    LifeTimeValue PortStateChange OptimizedSLtoVLMappingProgramming=OptimizedSLVLMapping LIDsPerPort \
    PartitionEnforcementCap=PartEnfCap InboundEnforcementCap=InbEnfCap OutboundEnforcementCap=OutbEnfCap \
    FilterRawInboundCap=FilterRawInbCap FilterRawOutboundCap=FilterRawOutbCap EnhancedPort0=ENP0 MulticastFDBTop=MCastFDBTop";
const PORT_INFO: &str = "GIDPrefix=GIDPrfx LID MasterSMLID=MSMLID CapabilityMask=CapMsk DiagCode M_KeyLeasePeriod \
    LocalPortNum LinkWidthEnabled=LinkWidthEn LinkWidthSupported=LinkWidthSup LinkWidthActive=LinkWidthActv PortState \
    PortPhysicalState=PortPhyState LinkDownDefaultState=LinkDownDefState M_KeyProtectBits=MKeyProtBits LMC NeighborMTU=NMTU \
    MasterSMSL=MSMSL VLCap InitType VLHighLimit VLArbitrationHighCap=VLArbHighCap VLArbitrationLowCap=VLArbLowCap \
    InitTypeReply MTUCap VLStallCount=VLStallCnt HOQLife OperationalVLs=OpVLs PartitionEnforcementInbound=PartEnfInb \
    PartitionEnforcementOutbound=PartEnfOutb FilterRawInbound=FilterRawInb FilterRawOutbound=FilterRawOutb \
    M_KeyViolations=MKeyViolations P_KeyViolations=PKeyViolations Q_KeyViolations=QKeyViolations GUIDCap ClientReregister \
    MulticastPKeyTrapSuppressionEnabled SubnetTimeOut=SubnTmo RespTimeValue LocalPhyErrors=LocalPhyError \
    OverrunErrors=OverrunErrs MaxCreditHint LinkRoundTripLatency";
const VENDOR_PORT_INFO: &str =
    "StateChangeEnable LinkSpeedSupported LinkSpeedEnabled LinkSpeedActive";
const SM_INFO: &str = "GUID ActCount Priority SMState";

/// `None` unless the row has every field, since one that it lacks would read as 0.
fn attribute<A: Layout>(row: &Row<'_>, fields: &str) -> Option<A> {
    let mut attribute = A::new_zeroed();
    for word in fields.split_whitespace() {
        let (name, title) = word.split_once('=').unwrap_or((word, word));
        let field = A::FIELDS.iter().find(|field| field.name() == name)?;
        let span = Span { offset: field.bit_offset(), width: field.bit_width() };
        span.write(
            attribute.as_mut_bytes(),
            row.number(title).filter(|&value| value <= span.max())?,
        );
    }
    Some(attribute)
}

pub fn node_info(row: &Row<'_>) -> Option<NodeInfo> {
    attribute(row, NODE_INFO)
}

pub fn switch_info(row: &Row<'_>) -> Option<SwitchInfo> {
    attribute(row, SWITCH_INFO)
}

pub fn vendor_port_info(row: &Row<'_>) -> Option<VendorPortInfo> {
    attribute(row, VENDOR_PORT_INFO)
}

pub fn sm_info(row: &Row<'_>) -> Option<SmInfo> {
    attribute(row, SM_INFO)
}

/// A column of speeds has a byte for each field: the base speeds, the extended ones, FDR10 and XDR.
fn speeds(row: &Row<'_>, title: &str) -> Option<(BaseSpeeds, ExtendedSpeeds, ExtendedSpeeds2)> {
    let [base, extended, _, second] = row.number::<u32>(title)?.to_le_bytes();
    Some((BaseSpeeds(base), ExtendedSpeeds(extended), ExtendedSpeeds2(second)))
}

pub fn port_info(row: &Row<'_>) -> Option<PortInfo> {
    let mut info: PortInfo = attribute(row, PORT_INFO)?;
    let (active, supported, enabled) =
        (speeds(row, "LinkSpeedActv")?, speeds(row, "LinkSpeedSup")?, speeds(row, "LinkSpeedEn")?);
    info.set_speed_active(active.0);
    info.set_speed_ext_active(active.1);
    info.set_speed_ext2_active(active.2);
    info.set_speed_supported(supported.0);
    info.set_speed_ext_supported(supported.1);
    info.set_speed_ext2_supported(supported.2);
    info.set_speed_enabled(enabled.0);
    info.set_speed_ext_enabled(enabled.1);
    info.set_speed_ext2_enabled(enabled.2);
    // It is reserved on a port that does not advertise it, and the file then says N/A.
    let has_second_mask =
        info.capability_mask().contains(madcap_core::wire::CapabilityMask::CAPABILITY_MASK_2);
    let second_mask = row.number("CapMsk2").or((!has_second_mask).then_some(0))?;
    info.set_capability_mask2(madcap_core::wire::CapabilityMask2(second_mask));
    Some(info)
}

/// The field of a later generation wins, since the earlier ones may show stale bits.
pub fn rate(row: &Row<'_>) -> Option<Rate> {
    let width = match row.number::<u8>("LinkWidthActv")? {
        1 => Width::X1,
        2 => Width::X4,
        4 => Width::X8,
        8 => Width::X12,
        16 => Width::X2,
        code => Width::Unknown(code),
    };
    let speed = match row.number::<u32>("LinkSpeedActv")?.to_le_bytes() {
        [.., 1] => Speed::Xdr,
        [.., code @ 2..=255] => Speed::Unknown(code),
        [_, 1, ..] => Speed::Fdr,
        [_, 2, ..] => Speed::Edr,
        [_, 4, ..] => Speed::Hdr,
        [_, 8, ..] => Speed::Ndr,
        [_, code @ 1..=255, ..] => Speed::Unknown(code),
        [_, _, 1, _] => Speed::Fdr10,
        [1, ..] => Speed::Sdr,
        [2, ..] => Speed::Ddr,
        [4, ..] => Speed::Qdr,
        [code, ..] => Speed::Unknown(code),
    };
    Some(Rate { width, speed })
}

fn columns<A: CounterFields>(row: &Row<'_>, suffixes: &[&str]) -> (A, CounterSet) {
    let mut attribute = A::default();
    let value = |counter: Counter| {
        suffixes.iter().find_map(|suffix| row.number::<u64>(&format!("{counter}{suffix}")))
    };
    let found = A::COUNTERS
        .iter()
        .filter(|&counter| value(counter).map(|it| attribute.set_counter(counter, it)).is_some());
    let found = found.collect();
    (attribute, found)
}

/// As on a live fabric, an error counter has the larger of its two widths' values.
pub fn counters(row: &Row<'_>) -> Option<Counters> {
    let (narrow, in_narrow) = columns::<PortCounters>(row, &[""]);
    let (wide, in_wide) = columns::<PortCountersExtended>(row, &["Ext", "Extended"]);
    let (only_wide, in_only_wide) = columns::<PortCountersExtended>(row, &[""]);
    let mut counters = Counters::default();
    counters.take(&only_wide, in_only_wide.without(PortCounters::COUNTERS));
    counters.take(&wide, in_wide);
    counters.take_larger(
        &narrow,
        in_narrow.iter().filter(|it| it.is_error() || !counters.read().contains(*it)).collect(),
    );
    (!counters.seen().is_empty()).then_some(counters)
}
