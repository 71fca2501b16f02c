//! `smpquery`.

use std::io::Write;

use madcap_core::policy::Capabilities;
use madcap_core::wire::{
    Attribute, Block, GuidBlock, NodeDescription, NodeInfo, PKeyBlock, PortInfo, PortInfoExtended,
    PortNumber, SlToVlTable, SwitchInfo, VendorPortInfo, VlArbitrationBlock,
};
use madcap_model::text::safe;

use super::fields::dump;
use super::flag::Flag;
use super::operation::{operation, within};
use super::options::{Addressing, Call, NAME_MAP, argument};
use super::port_text::cleaned;
use super::remote::{Backend, Destination};
use super::{OrFail, Outcome, Stop, Tool};

pub const TOOL: Tool = Tool {
    name: "smpquery",
    arguments: "OPERATION DESTINATION [PORT]\n\nOperations: NodeInfo (NI), NodeDesc (ND), PortInfo (PI), PortInfoExtended (PIE), SwitchInfo (SI),
  PKeyTable (PKeys), SL2VLTable (SL2VL), VLArbitration (VLArb), GUIDInfo (GI), MlnxExtPortInfo (MEPI)",
    flags: &[
        Flag::Combined.switch('c', "the destination is a LID and then a directed route"),
        NAME_MAP,
        Flag::Extended.switch('x', "say that extended speeds are understood"),
    ],
    lacks: "",
    run,
};

const NODE_INFO: &str = "BaseVersion=BaseVers ClassVersion=ClassVers NodeType:type NumPorts SystemImageGUID=SystemGuid:x
    NodeGUID=Guid:x PortGUID=PortGuid:x PartitionCap=PartCap DeviceID=DevId:x Revision:x LocalPortNum=LocalPort
    VendorID=VendorId:x";
const SWITCH_INFO: &str = "LinearFDBCap=LinearFdbCap RandomFDBCap=RandomFdbCap MulticastFDBCap=McastFdbCap
    LinearFDBTop=LinearFdbTop DefaultPort=DefPort DefaultMulticastPrimaryPort=DefMcastPrimPort
    DefaultMulticastNotPrimaryPort=DefMcastNotPrimPort LifeTimeValue=LifeTime PortStateChange=StateChange
    OptimizedSLtoVLMappingProgramming=OptSLtoVLMapping LIDsPerPort=LidsPerPort PartitionEnforcementCap=PartEnforceCap
    InboundEnforcementCap=InboundPartEnf OutboundEnforcementCap=OutboundPartEnf FilterRawInboundCap=FilterRawInbound
    FilterRawOutboundCap=FilterRawOutbound EnhancedPort0 MulticastFDBTop:x";
const PORT_INFO: &str = "GIDPrefix=GidPrefix:x LID=Lid MasterSMLID=SMLid CapabilityMask=CapMask:mask DiagCode:x
    M_KeyLeasePeriod=MkeyLeasePeriod LocalPortNum=LocalPort LinkWidthEnabled:widths LinkWidthSupported:widths+
    LinkWidthActive:width LinkSpeedSupported:speeds PortState=LinkState:state PortPhysicalState=PhysLinkState:physical
    LinkDownDefaultState=LinkDownDefState:default M_KeyProtectBits=ProtectBits LMC LinkSpeedActive:speed
    LinkSpeedEnabled:speeds NeighborMTU:mtu MasterSMSL=SMSL VLCap:lanes InitType:x VLHighLimit
    VLArbitrationHighCap=VLArbHighCap VLArbitrationLowCap=VLArbLowCap InitTypeReply=InitReply:x MTUCap=MtuCap:mtu
    VLStallCount HOQLife=HoqLife OperationalVLs=OperVLs:lanes0 PartitionEnforcementInbound=PartEnforceInb
    PartitionEnforcementOutbound=PartEnforceOutb FilterRawInbound=FilterRawInb FilterRawOutbound=FilterRawOutb
    M_KeyViolations=MkeyViolations P_KeyViolations=PkeyViolations Q_KeyViolations=QkeyViolations GUIDCap=GuidCap
    ClientReregister MulticastPKeyTrapSuppressionEnabled=McastPkeyTrapSuppressionEnabled SubnetTimeOut=SubnetTimeout
    RespTimeValue=RespTimeVal LocalPhyErrors=LocalPhysErr OverrunErrors=OverrunErr MaxCreditHint
    LinkRoundTripLatency=RoundTrip CapabilityMask2:mask2 LinkSpeedExtActive:fast LinkSpeedExtSupported:fasts
    LinkSpeedExtEnabled:fasts";
const XDR: &str =
    "LinkSpeedExtActive2:faster LinkSpeedExtSupported2:fasters LinkSpeedExtEnabled2:fasters";
const PORT_INFO_EXTENDED: &str = "CapabilityMask=CapMask:x FECModeActive FDRFECModeSupported:x FDRFECModeEnabled:x
    EDRFECModeSupported:x EDRFECModeEnabled:x HDRFECModeSupported:x HDRFECModeEnabled:x NDRFECModeSupported:x
    NDRFECModeEnabled:x";
pub const VENDOR_PORT_INFO: &str =
    "StateChangeEnable:x LinkSpeedSupported:x LinkSpeedEnabled:x LinkSpeedActive:x";

type Operation = fn(&Query<'_>, &mut dyn Write) -> Outcome<()>;

const OPERATIONS: [(&str, &str, Operation); 10] = [
    ("NodeInfo", "NI", node_info),
    ("NodeDesc", "ND", description),
    ("PortInfo", "PI", port_info),
    ("PortInfoExtended", "PIE", port_info_extended),
    ("SwitchInfo", "SI", switch_info),
    ("PKeyTable", "PKeys", p_keys),
    ("SL2VLTable", "SL2VL", sl_to_vl),
    ("VLArbitration", "VLArb", arbitration),
    ("GUIDInfo", "GI", guids),
    ("MlnxExtPortInfo", "MEPI", vendor_port_info),
];

struct Query<'a> {
    call: &'a Call,
    backend: &'a Backend<'a>,
    to: Destination,
    port: PortNumber,
}

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let (operation, word) = operation(call, &OPERATIONS)?;
    let opened = call.open(false)?;
    let backend = Backend::new(&opened, call);
    let length = if call.addressing == Addressing::Combined { 2 } else { 1 };
    let (address, rest) =
        call.arguments[1..].split_at_checked(length).ok_or(Stop::Usage(String::new()))?;
    let to = backend.destination(call, &address.join(" "), "destination port")?;
    let port =
        PortNumber(within(word, rest.first().map_or(Ok(0), |text| argument(text, "a port")))?);
    within(word, operation(&Query { call, backend: &backend, to, port }, out)).map(|()| 0)
}

impl Query<'_> {
    fn get<A: Attribute>(&self, modifier: u32, what: &str) -> Outcome<A> {
        self.backend.get(self.to, modifier).or_fail(format!("{what} query failed"))
    }

    fn block<A: Attribute>(&self, block: Block, what: &str) -> Outcome<A> {
        self.get(block.modifier(), what)
    }

    fn node(&self) -> Outcome<NodeInfo> {
        self.get(0, "node info")
    }

    fn node_with_port(&self) -> Outcome<NodeInfo> {
        Some(self.node()?)
            .filter(|node| self.port.0 <= node.port_count())
            .ok_or(Stop::Failed("invalid port number".into()))
    }
}

fn node_info(query: &Query<'_>, out: &mut dyn Write) -> Outcome<()> {
    let node = query.node()?;
    writeln!(out, "# Node info: {}", query.to)?;
    Ok(dump(out, &node, NODE_INFO)?)
}

fn description(query: &Query<'_>, out: &mut dyn Write) -> Outcome<()> {
    let (node, text) = (query.node()?, query.get::<NodeDescription>(0, "node desc")?);
    let name = query
        .call
        .names
        .of(node.node_guid())
        .map_or_else(|| cleaned(text.text()), |name| safe(name.as_bytes()));
    Ok(writeln!(
        out,
        "Node Description:{}{name}",
        ".".repeat(32_usize.saturating_sub(name.len()).max(1))
    )?)
}

fn switch_info(query: &Query<'_>, out: &mut dyn Write) -> Outcome<()> {
    let info: SwitchInfo = query.get(0, "switch info")?;
    writeln!(out, "# Switch info: {}", query.to)?;
    Ok(dump(out, &info, SWITCH_INFO)?)
}

fn port_info(query: &Query<'_>, out: &mut dyn Write) -> Outcome<()> {
    let info: PortInfo = query.get(
        u32::from(query.port.0) | u32::from(query.call.has(Flag::Extended)) << 31,
        "port info",
    )?;
    writeln!(out, "# Port info: {} port {}", query.to, query.port)?;
    let shows_key = query.call.has(Flag::ShowKeys) && query.call.global.from().is_none();
    Ok(dump_port_info(out, &info, shows_key)?)
}

pub fn dump_port_info(
    out: &mut dyn Write,
    info: &PortInfo,
    shows_key: bool,
) -> std::io::Result<()> {
    dump(out, info, if shows_key { "M_Key=Mkey:x" } else { "M_Key=Mkey:hidden" })?;
    dump(out, info, PORT_INFO)?;
    dump(out, info, if info.speed_ext2_supported().0 == 0 { "" } else { XDR })
}

fn port_info_extended(query: &Query<'_>, out: &mut dyn Write) -> Outcome<()> {
    let lid_port = if query.node()?.is_switch() { 0 } else { query.port.0 };
    let capabilities = Capabilities::of(&query.get(lid_port.into(), "port info")?);
    capabilities.port_info_extended().into_result().or_fail("port info extended not supported")?;
    let info: PortInfoExtended = query.get(query.port.0.into(), "port info extended")?;
    writeln!(out, "# Port info Extended: {} port {}", query.to, query.port)?;
    Ok(dump(out, &info, PORT_INFO_EXTENDED)?)
}

fn vendor_port_info(query: &Query<'_>, out: &mut dyn Write) -> Outcome<()> {
    let info: VendorPortInfo = query.get(query.port.0.into(), "Mellanox ext port info")?;
    writeln!(out, "# MLNX ext Port info: {} port {}", query.to, query.port)?;
    Ok(dump(out, &info, VENDOR_PORT_INFO)?)
}

/// Prints the rows of one block that hold any of the table's `capacity` entries.
fn rows(
    out: &mut dyn Write,
    entries: &[String],
    first: usize,
    per_row: usize,
    capacity: usize,
) -> Outcome<()> {
    let rows = entries.chunks(per_row).zip((first..capacity).step_by(per_row));
    Ok(rows
        .into_iter()
        .try_for_each(|(row, index)| writeln!(out, "{index:4}: {}", row.join(" ")))?)
}

fn p_keys(query: &Query<'_>, out: &mut dyn Write) -> Outcome<()> {
    let (node, port) = (query.node_with_port()?, query.port);
    let capacity = match node.is_switch() && port != PortNumber::MANAGEMENT {
        true => query
            .backend
            .get::<SwitchInfo>(query.to, 0)
            .or_fail("switch info failed")?
            .partition_enforcement_cap(),
        false => node.partition_cap(),
    };
    for index in 0..capacity.div_ceil(PKeyBlock::LEN as u16) {
        let block: PKeyBlock = query.block(Block::PKeys { port, index }, "pkey table")?;
        let entries: Vec<_> = block.entries().map(|key| format!("{:#06x}", key.0)).collect();
        rows(out, &entries, usize::from(index) * PKeyBlock::LEN, 8, capacity.into())?;
    }
    Ok(writeln!(out, "{capacity} pkeys capacity for this port")?)
}

fn guids(query: &Query<'_>, out: &mut dyn Write) -> Outcome<()> {
    let capacity =
        query.backend.get::<PortInfo>(query.to, 0).or_fail("port info failed")?.guid_cap();
    for index in 0..capacity.div_ceil(GuidBlock::LEN as u8) {
        let block: GuidBlock =
            query.block(Block::Guids { port: PortNumber(0), index }, "guid info")?;
        let entries: Vec<_> = block.entries().map(|guid| guid.to_string()).collect();
        rows(out, &entries, usize::from(index) * GuidBlock::LEN, 2, capacity.into())?;
    }
    Ok(writeln!(out, "{capacity} guids capacity for this port")?)
}

fn sl_to_vl(query: &Query<'_>, out: &mut dyn Write) -> Outcome<()> {
    let node = query.node_with_port()?;
    let row = |numbers: &mut dyn Iterator<Item = u8>| {
        numbers.map(|number| format!("{number:2}|")).collect::<String>()
    };
    writeln!(out, "# SL2VL table: {}\n#                 SL: |{}", query.to, row(&mut (0..16)))?;
    let (last, output) =
        if node.is_switch() { (node.port_count(), query.port) } else { (0, PortNumber(0)) };
    for input in (0..=last).map(PortNumber) {
        let table: SlToVlTable = query.block(Block::SlToVl { input, output }, "slvl")?;
        writeln!(
            out,
            "ports: in {:2}, out {:2}: |{}",
            input.0,
            output.0,
            row(&mut table.entries())
        )?;
    }
    Ok(())
}

fn arbitration(query: &Query<'_>, out: &mut dyn Write) -> Outcome<()> {
    let (to, port) = (query.to, query.port);
    if port == PortNumber::MANAGEMENT
        && query.node()?.is_switch()
        && !query.get::<SwitchInfo>(0, "switch info")?.enhanced_port0()
    {
        return Ok(writeln!(out, "# No VLArbitration tables (BSP0): {to} port 0")?);
    }
    let info: PortInfo = query.get(port.0.into(), "port info")?;
    let (low, high) = (info.vl_arbitration_low_cap(), info.vl_arbitration_high_cap());
    writeln!(out, "# VLArbitration tables: {to} port {port} LowCap {low} HighCap {high}")?;
    for (name, first_part, capacity) in
        [("Low", 1, low), ("High", 3, high)].into_iter().filter(|table| table.2 > 0)
    {
        write!(out, "# {name} priority VL Arbitration Table:")?;
        for (part, skipped) in (first_part..).zip([0, 32]).filter(|part| part.1 < capacity) {
            let block: VlArbitrationBlock =
                query.block(Block::VlArbitration { port, part }, "vl arb")?;
            let entries = block.entries().take((capacity - skipped).into());
            let (lanes, weights): (String, String) = entries
                .map(|it| (format!("0x{:<2X}|", it.lane), format!("0x{:<2X}|", it.weight)))
                .unzip();
            writeln!(out, "\nVL    : |{lanes}\nWEIGHT: |{weights}")?;
        }
    }
    Ok(())
}
