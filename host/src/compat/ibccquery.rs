//! `ibccquery`.

use std::io::Write;
use std::rc::Rc;

use madcap_collect::Cca;
use madcap_core::policy::congestion;
use madcap_core::wire::{
    AdapterCongestionLog, AdapterCongestionSetting, Attribute, ClassPortInfo, CongestionInfo,
    CongestionKeyInfo, ControlTableBlock, Layout, LogType, Mad, NodeInfo, PortCongestion,
    PortCongestionBlock, PortNumber, SwitchCongestionLog, SwitchCongestionSetting, SwitchInfo,
    Timestamp,
};
use madcap_model::{Gap, Reading};

use super::fields::{dump, line};
use super::flag::{Flag, Spec};
use super::operation::{operation, within};
use super::options::{Call, argument};
use super::remote::{Asked, Backend, Destination, holding};
use super::{OrFail, Outcome, Stop, Tool, warn};

pub const FLAGS: &[Spec] = &[
    Flag::Cckey.switch('c', "the CC_Key").taking("KEY"),
    Flag::CcBlock
        .switch(' ', "how many ports a block of port settings holds: 32 or 48")
        .taking("PORTS"),
];

pub const TOOL: Tool = Tool {
    name: "ibccquery",
    arguments: "OPERATION DESTINATION [PORT]\n\nOperations: ClassPortInfo (CP), CongestionInfo (CI), CongestionKeyInfo (CK), CongestionLog (CL),
  SwitchCongestionSetting (SS), SwitchPortCongestionSetting (SP), CACongestionSetting (CS),
  CongestionControlTable (CT), Timestamp (TI)",
    flags: FLAGS,
    lacks: "DK",
    run,
};

const CLASS_PORT_INFO: &str = "BaseVersion ClassVersion CapabilityMask:x CapabilityMask2:x
    RespTimeValue=RespTimeVal RedirectGID:bytes RedirectTC:x RedirectSL RedirectFL:x RedirectLID RedirectP_Key=RedirectPKey:x RedirectQP:x RedirectQ_Key=RedirectQKey:x TrapGID:bytes
    TrapTC:x TrapSL TrapFL:x TrapLID TrapP_Key=TrapPKey:x TrapHL TrapQP:x TrapQ_Key=TrapQKey:x";
const SWITCH_SETTING: &str =
    "Control_Map:x Victim_Mask:bytes Credit_Mask:bytes Threshold:x Packet_Size CS_Threshold:x
    CS_ReturnDelay:x Marking_Rate";
const ELEMENT: &str = "Valid Control_Type Threshold:x Packet_Size Cong_Parm=Cong_Parm_Marking_Rate";
const UNREAD_ELEMENT: &str = "Valid:unread Control_Type:unread Threshold:unread Packet_Size:unread
    Cong_Parm=Cong_Parm_Marking_Rate:unread";
const ADAPTER_EVENT: &str =
    "Local_QP_CN_Entry SL_CN_Entry Service_Type_CN_Entry:x Remote_QP_Number_CN_Entry Local_LID_CN
    Remote_LID_CN_Entry Timestamp_CN_Entry";

type Operation = fn(&Agent<'_>, &mut dyn Write) -> Outcome<()>;

const OPERATIONS: [(&str, &str, Operation); 9] = [
    ("ClassPortInfo", "CP", |it, out| {
        it.plain::<ClassPortInfo>(out, "class port info", CLASS_PORT_INFO).map(drop)
    }),
    ("CongestionInfo", "CI", |it, out| {
        it.plain::<CongestionInfo>(out, "congestion info", "CongestionInfo:x ControlTableCap")
            .map(drop)
    }),
    ("CongestionKeyInfo", "CK", key_info),
    ("CongestionLog", "CL", log),
    ("SwitchCongestionSetting", "SS", |it, out| {
        it.plain::<SwitchCongestionSetting>(out, "switch congestion setting", SWITCH_SETTING)
            .map(drop)
    }),
    ("SwitchPortCongestionSetting", "SP", port_settings),
    ("CACongestionSetting", "CS", adapter_setting),
    ("CongestionControlTable", "CT", control_table),
    ("Timestamp", "TI", |it, out| it.plain::<Timestamp>(out, "timestamp", "Timestamp").map(drop)),
];

/// A congestion agent, or the reason to doubt that there is one.
pub struct Agent<'a> {
    pub call: &'a Call,
    pub backend: &'a Backend<'a>,
    pub to: Destination,
    pub found: Asked<(Rc<Cca<'a>>, ClassPortInfo)>,
}

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let (operation, word) = operation(call, &OPERATIONS)?;
    let opened = call.open(false)?;
    let backend = Backend::new(&opened, call);
    within(word, operation(&Agent::new(call, &backend)?, out)).map(|()| 0)
}

impl<'a> Agent<'a> {
    pub fn new(call: &'a Call, backend: &'a Backend<'a>) -> Outcome<Self> {
        let to = backend.destination(call, &call.arguments[1], "destination")?;
        let found = backend.survey().and_then(|survey| {
            backend.wait(survey.congestion_agent(to.lid()))?.map_err(|gap| format!("{to} {gap}"))
        });
        Ok(Self { call, backend, to, found: found.map(|(cca, info)| (Rc::new(cca), info)) })
    }

    fn reply<A: Attribute>(&self, modifier: u32, what: &str) -> Outcome<Mad> {
        let reply = match self.backend {
            Backend::File(_) => self.saved::<A>(modifier),
            Backend::Live(_) => self
                .found
                .as_ref()
                .map_err(Clone::clone)
                .and_then(|(cca, _)| self.backend.wait(cca.get_with_keys(A::ID, modifier))),
        };
        reply
            .and_then(|reply| reply.map_err(|gap| format!("{} {gap}", self.to)))
            .or_fail(format!("{what} query failed"))
    }

    fn saved<A: Attribute>(&self, modifier: u32) -> Asked<Reading<Mad>> {
        let saved = self.backend.find(&self.to.target())?.1.congestion.get();
        Ok(saved.and_then(|it| match A::ID {
            ClassPortInfo::ID => Ok(holding(&it.agent)),
            CongestionInfo::ID => Ok(holding(&it.info?)),
            SwitchCongestionSetting::ID => Ok(holding(&it.switch?)),
            AdapterCongestionSetting::ID => Ok(holding(&it.adapter?)),
            ControlTableBlock::ID => {
                it.table.clone()?.0.get(modifier as usize).map(holding).ok_or(Gap::NOT_IN_FILE)
            }
            _ => Err(Gap::NOT_IN_FILE),
        }))
    }

    fn plain<A: Attribute>(&self, out: &mut dyn Write, what: &str, spec: &str) -> Outcome<A> {
        let value: A = self.reply::<A>(0, what)?.data();
        writeln!(out, "# {}: {}", A::NAME, self.to)?;
        dump(out, &value, spec)?;
        Ok(value)
    }

    pub fn switch(&self, failure: &str) -> Outcome<NodeInfo> {
        let node: NodeInfo = self.backend.get(self.to, 0).or_fail(failure)?;
        congestion::switch_setting(&node)
            .into_result()
            .or_fail("destination not a switch")
            .map(|()| node)
    }
}

fn key_info(agent: &Agent<'_>, out: &mut dyn Write) -> Outcome<()> {
    if agent.call.global.from().is_some() {
        return Err("keys are never saved in a file").or_fail("congestion key info query failed");
    }
    agent
        .plain::<CongestionKeyInfo>(
            out,
            "congestion key info",
            "CC_Key:x CC_KeyProtectBit CC_KeyLeasePeriod CC_KeyViolations",
        )
        .map(drop)
}

/// Prints each entry with an empty line after it, and after a line with its number if there is a `label`.
fn entries<A: Layout>(
    out: &mut dyn Write,
    label: Option<&str>,
    entries: impl Iterator<Item = A>,
    spec: &str,
) -> Outcome<()> {
    for (index, entry) in entries.enumerate() {
        label.map_or(Ok(()), |label| line(out, label, index))?;
        dump(out, &entry, spec)?;
        writeln!(out)?;
    }
    Ok(())
}

fn log(agent: &Agent<'_>, out: &mut dyn Write) -> Outcome<()> {
    let reply = agent.reply::<SwitchCongestionLog>(0, "congestion log")?;
    let (switch, adapter): (SwitchCongestionLog, AdapterCongestionLog) = (reply.log(), reply.log());
    switch.log_type().name().ok_or(Stop::Failed("unrecognized log type".into()))?;
    writeln!(out, "# CongestionLog: {}", agent.to)?;
    // `ibsim-run` garbles the oldest entries.
    let is_whole = agent.backend.intact_data() >= size_of::<PortCongestionBlock>();
    if switch.log_type() == LogType::SWITCH {
        entries(
            out,
            None,
            [switch].into_iter(),
            "LogType CongestionFlags:x LogEventsCounter CurrentTimeStamp PortMap:bytes",
        )?;
        let events = switch
            .entries()
            .take(if is_whole { usize::MAX } else { 12 })
            .filter(|it| *it != Default::default());
        entries(out, None, events, "SLID DLID SL Timestamp")
    } else {
        entries(
            out,
            None,
            [adapter].into_iter(),
            "LogType CongestionFlags:x ThresholdEventCounter ThresholdCongestionEventMap:x CurrentTimeStamp",
        )?;
        let events = adapter
            .entries()
            .take(if is_whole { usize::MAX } else { 11 })
            .filter(|it| *it != Default::default());
        entries(out, None, events, ADAPTER_EVENT)
    }
}

fn adapter_setting(agent: &Agent<'_>, out: &mut dyn Write) -> Outcome<()> {
    let setting: AdapterCongestionSetting =
        agent.plain(out, "ca congestion setting", "Port_Control:x Control_Map:x")?;
    writeln!(out)?;
    entries(
        out,
        Some("SL"),
        setting.entries(),
        "CCTI_Timer CCTI_Increase Trigger_Threshold CCTI_Min",
    )
}

fn control_table(agent: &Agent<'_>, out: &mut dyn Write) -> Outcome<()> {
    const WHAT: &str = "congestion control table";
    let mut blocks: Vec<ControlTableBlock> = vec![agent.plain(out, WHAT, "CCTI_Limit")?];
    let limit = blocks[0].limit();
    writeln!(out)?;
    for index in 1..=limit / ControlTableBlock::LEN as u16 {
        blocks.push(agent.reply::<ControlTableBlock>(index.into(), WHAT)?.data());
    }
    let count = if limit == 0 { 0 } else { usize::from(limit) + 1 };
    entries(
        out,
        Some("Entry"),
        blocks.iter().flat_map(|block| block.entries()).take(count),
        "CCT_Shift CCT_Multiplier",
    )
}

fn port_settings(agent: &Agent<'_>, out: &mut dyn Write) -> Outcome<()> {
    const WHAT: &str = "switch port congestion setting";
    let only = agent
        .call
        .arguments
        .get(2)
        .map(|text| argument(text, "a port").map(PortNumber))
        .transpose()?;
    let (given, node) = (agent.call.block_size()?, agent.switch("node info query failed")?);
    writeln!(out, "# SwitchPortCongestionSetting: {}", agent.to)?;
    if only.is_some_and(|port| !node.has_port(port)) {
        return Err(Stop::Failed("invalid port number specified".into()));
    }
    let (size, class) = (given.unwrap_or_default(), agent.reply::<ClassPortInfo>(0, WHAT)?.data());
    let saved =
        agent.backend.find(&agent.to.target()).ok().and_then(|it| it.1.congestion.get().ok());
    if given.is_none()
        && congestion::BlockSize::matters_for(only.unwrap_or(PortNumber(node.port_count())))
    {
        warn(format!("assuming {} ports to a block; --cc-block says otherwise", size.ports()));
    }
    let mut held: Option<(u32, PortCongestionBlock)> = None;
    for port in
        (0..=node.port_count()).map(PortNumber).filter(|&port| only.is_none_or(|only| only == port))
    {
        let switch: Option<SwitchInfo> = (port.0 == 0)
            .then(|| agent.backend.get(agent.to, 0))
            .transpose()
            .or_fail("switch info query failed")?;
        let (modifier, index) = size.locate(port);
        let element: Reading<PortCongestion> = match (
            congestion::port_setting(&class, &node, switch.as_ref(), port).into_result(),
            saved,
        ) {
            (Err(reason), _) => Err(reason.into()),
            (_, Some(saved)) => saved
                .ports
                .iter()
                .find(|it| it.port == port)
                .map_or(Err(Gap::NOT_IN_FILE), |it| it.setting),
            _ => {
                if held.is_none_or(|it| it.0 != modifier) {
                    held = Some((
                        modifier,
                        agent.reply::<PortCongestionBlock>(modifier, WHAT)?.data(),
                    ));
                }
                let is_intact =
                    agent.backend.survey().map_or(Ok(()), |survey| survey.is_intact(index));
                is_intact.and(held.and_then(|it| it.1.get(index)).ok_or(Gap::NOT_REQUESTED))
            }
        };
        if only.is_none() {
            line(out, "Port", port)?;
        }
        match element {
            Ok(element) => dump(out, &element, ELEMENT)?,
            Err(gap) => {
                warn(format!("port {port} {gap}"));
                dump(out, &PortCongestion::default(), UNREAD_ELEMENT)?;
            }
        }
        if only.is_none() {
            writeln!(out)?;
        }
    }
    Ok(())
}
