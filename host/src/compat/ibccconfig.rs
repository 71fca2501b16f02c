//! `ibccconfig`.

use std::io::{self, Write};
use std::rc::Rc;

use madcap_collect::{Edit, HasValues, PortDetail, Setting, SwitchEdit, Wants};
use madcap_core::policy::congestion::BlockSize;
use madcap_core::wire::{
    AdapterCongestionSetting, Attribute, CongestionKeyInfo, ControlTableBlock, InjectionDelay, Key,
    PortNumber, PortSet, ServiceLevelCongestion, SwitchCongestionSetting, SwitchControlMap,
};
use madcap_model::Selection;

use super::ibccquery::{Agent, FLAGS};
use super::operation::{operation, within};
use super::options::{Call, number};
use super::remote::Backend;
use super::write::conclude;
use super::{OrFail, Outcome, Stop, Tool};

pub const TOOL: Tool = Tool {
    name: "ibccconfig",
    arguments: "OPERATION DESTINATION VALUE...\n\nOperations, and their values:
  CongestionKeyInfo (CK)            KEY PROTECT_BIT LEASE VIOLATIONS
  SwitchCongestionSetting (SS)      CONTROL_MAP VICTIM_MASK CREDIT_MASK THRESHOLD PACKET_SIZE
                                    CS_THRESHOLD SHIFT:MULTIPLIER MARKING_RATE
  SwitchPortCongestionSetting (SP)  PORT VALID CONTROL_TYPE THRESHOLD PACKET_SIZE MARKING_RATE
  CACongestionSetting (CS)          PORT_CONTROL CONTROL_MAP TIMER INCREASE TRIGGER_THRESHOLD MIN
  CongestionControlTable (CT)       LIMIT BLOCK SHIFT:MULTIPLIER...",
    flags: FLAGS,
    lacks: "DK",
    run,
};

type Operation = fn(&Agent<'_>, &[String]) -> Outcome<()>;

const OPERATIONS: [(&str, &str, Operation); 5] = [
    ("CongestionKeyInfo", "CK", key_info),
    ("SwitchCongestionSetting", "SS", switch_setting),
    ("SwitchPortCongestionSetting", "SP", port_setting),
    ("CACongestionSetting", "CS", adapter_setting),
    ("CongestionControlTable", "CT", control_table),
];

fn run(call: &Call, _: &mut dyn Write) -> Outcome<u8> {
    let (operation, word) = operation(call, &OPERATIONS)?;
    let opened = call.open(true)?;
    let backend = Backend::new(&opened, call);
    within(word, operation(&Agent::new(call, &backend)?, &call.arguments[2..])).map(|()| 0)
}

fn failed(message: &str) -> Stop {
    Stop::Failed(message.into())
}

fn exactly<'a, const N: usize>(values: &'a [String], what: &str) -> Outcome<&'a [String; N]> {
    values.try_into().map_err(|_| Stop::Failed(format!("invalid number of parameters for {what}")))
}

/// A value that fits `bits`. The stock tool would cut one that does not.
fn value<T: TryFrom<u64>>(text: &str, bits: u32) -> Outcome<T> {
    let wide = number::<u64>(text).ok_or(failed("invalid integer input"))?;
    Some(wide)
        .filter(|wide| wide.checked_shr(bits).unwrap_or(0) == 0)
        .and_then(|wide| wide.try_into().ok())
        .ok_or(failed("value out of range"))
}

fn delay(text: &str) -> Outcome<InjectionDelay> {
    let (shift, multiplier) =
        text.split_once(':').ok_or(failed("ccts are formatted shift:multiplier"))?;
    let mut delay = InjectionDelay::default();
    delay.set_shift(value(shift, 2)?);
    delay.set_multiplier(value(multiplier, 14)?);
    Ok(delay)
}

fn mask(text: &str) -> Outcome<PortSet> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    let nibbles: Vec<u32> = digits
        .chars()
        .rev()
        .map(|c| c.to_digit(16))
        .collect::<Option<_>>()
        .ok_or(failed("invalid hex digit read"))?;
    if nibbles.len() > 64 {
        return Err(failed("hex code too long"));
    }
    let is_set = |&port: &u8| {
        nibbles.get(usize::from(port / 4)).is_some_and(|nibble| nibble >> (port % 4) & 1 != 0)
    };
    Ok((0..=u8::MAX).filter(is_set).map(PortNumber).collect())
}

/// `holds` says whether what is read back has the values.
fn write<A: Attribute>(
    agent: &Agent<'_>,
    modifier: u32,
    value: &A,
    holds: impl Fn(&A) -> HasValues + 'static,
    what: &str,
) -> Outcome<()> {
    let failure = format!("{what} config failed");
    let (cca, _) = agent.found.as_ref().or_fail(&failure)?;
    let setting = Setting::new(Rc::clone(cca), modifier, value, holds);
    let changes = vec![(format!("the {what} of {}", agent.to), setting)];
    agent.backend.write(&mut io::sink(), agent.to, changes, &failure)
}

fn key_info(agent: &Agent<'_>, values: &[String]) -> Outcome<()> {
    let [key, protect, lease, violations] = exactly(values, "CongestionKeyInfo")?;
    let named = |text, bits, name| {
        value::<u64>(text, 64)?;
        value::<u16>(text, bits).map_err(|_| Stop::Failed(format!("invalid {name} value")))
    };
    let mut info = CongestionKeyInfo::default();
    info.set_cc_key(Key(value(key, 64)?));
    info.set_is_protected(named(protect, 1, "cc_keyprotectbit")? == 1);
    info.set_lease_period(named(lease, 16, "cc_keyleaseperiod")?);
    info.set_violations(named(violations, 16, "cc_keyviolations")?);
    // A capture has no keys. The count of violations can only be reset, and may rise again.
    let has_keys = agent.call.global.from().is_none();
    let kept = move |it: &CongestionKeyInfo| {
        (has_keys.then(|| it.cc_key()), it.is_protected(), it.lease_period())
    };
    write(agent, 0, &info, move |now| (kept(now) == kept(&info)).into(), "congestion key info")
}

fn switch_setting(agent: &Agent<'_>, values: &[String]) -> Outcome<()> {
    let [map, victims, credits, threshold, size, starvation, return_delay, rate] =
        exactly(values, "SwitchCongestionSetting")?;
    let mut setting = SwitchCongestionSetting::default();
    setting.set_control_map(SwitchControlMap(value(map, 32)?));
    setting.set_victim_mask(mask(victims)?);
    setting.set_credit_mask(mask(credits)?);
    setting.set_threshold(value(threshold, 4)?);
    setting.set_packet_size(value(size, 8)?);
    setting.set_starvation_threshold(value(starvation, 4)?);
    setting.set_return_delay(
        delay(return_delay).map(|it| u16::from(it.shift()) << 14 | it.multiplier())?,
    );
    setting.set_marking_rate(value(rate, 16)?);
    let holds = move |now: &SwitchCongestionSetting| has_switch_values(now, &setting).into();
    write(agent, 0, &setting, holds, "switch congestion setting")
}

/// Whether `now` has the values that the control map of `wanted` names.
fn has_switch_values(now: &SwitchCongestionSetting, wanted: &SwitchCongestionSetting) -> bool {
    // A switch need not keep the bits of ports that it lacks, which lie past the last that it kept.
    let has_mask = |now: PortSet, wanted: PortSet| {
        let last = now.iter().last().unwrap_or(PortNumber(1));
        now.iter().eq(wanted.iter().filter(|&port| port <= last))
    };
    let marking = |it: &SwitchCongestionSetting| (it.threshold(), it.packet_size());
    let starvation = |it: &SwitchCongestionSetting| (it.starvation_threshold(), it.return_delay());
    let parts = [
        (SwitchControlMap::VICTIM_MASK, has_mask(now.victim_mask(), wanted.victim_mask())),
        (SwitchControlMap::CREDIT_MASK, has_mask(now.credit_mask(), wanted.credit_mask())),
        (SwitchControlMap::THRESHOLD_AND_SIZE, marking(now) == marking(wanted)),
        (SwitchControlMap::STARVATION, starvation(now) == starvation(wanted)),
        (SwitchControlMap::MARKING_RATE, now.marking_rate() == wanted.marking_rate()),
    ];
    parts.into_iter().all(|(part, is_same)| is_same || !wanted.control_map().contains(part))
}

fn port_setting(agent: &Agent<'_>, values: &[String]) -> Outcome<()> {
    const FAILURE: &str = "switch port congestion setting config failed";
    let [port, valid, kind, threshold, size, rate] = exactly(values, "SwitchPortCongestion")?;
    let (port, flag) =
        (value::<u32>(port, 32)?, |text| value::<u8>(text, 1).map(|bit| Some(bit == 1)));
    let switch = SwitchEdit {
        is_valid: flag(valid)?,
        is_starvation: flag(kind)?,
        threshold: Some(value(threshold, 4)?),
        packet_size: Some(value(size, 8)?),
        marking_rate: Some(value(rate, 16)?),
        ..SwitchEdit::default()
    };
    let node = agent.switch("node info config failed")?;
    let port = port
        .try_into()
        .ok()
        .map(PortNumber)
        .filter(|&port| node.has_port(port))
        .ok_or(failed("invalid port number specified"))?;
    let block_size = agent.call.block_size()?;
    if block_size.is_none() && BlockSize::matters_for(port) {
        return Err(Stop::Quit(
            2,
            "a write to a port above 31 needs --cc-block 32 or --cc-block 48".into(),
        ));
    }
    agent.found.as_ref().or_fail("switch port congestion setting query failed")?;
    let (backend, wants) =
        (agent.backend, Wants { switch_info: true, ports: PortDetail::LidPorts, ..Wants::NAME });
    let selection =
        Selection::of(backend.examine_at(agent.to, wants).or_fail(FAILURE)?, Some(port));
    let edit =
        Edit { switch: Some(switch), adapter: None, block_size: block_size.unwrap_or_default() };
    let survey = backend.survey().or_fail(FAILURE)?;
    let written = survey.edit_congestion(selection, &edit, false, |_| Ok(())).or_fail(FAILURE)?;
    conclude(vec![format!("the setting of {} port {port}", agent.to)], written, FAILURE)
}

fn adapter_setting(agent: &Agent<'_>, values: &[String]) -> Outcome<()> {
    let [control, map, timer, increase, trigger, least] = exactly(values, "CACongestionSetting")?;
    let (mut setting, mut entry) =
        (AdapterCongestionSetting::default(), ServiceLevelCongestion::default());
    setting.set_port_control(value(control, 16)?);
    setting.set_control_map(value(map, 16)?);
    entry.set_ccti_timer(value(timer, 16)?);
    entry.set_ccti_increase(value(increase, 8)?);
    entry.set_trigger_threshold(value(trigger, 8)?);
    entry.set_ccti_min(value(least, 8)?);
    let levels = setting.control_map();
    (0..AdapterCongestionSetting::LEN)
        .filter(|level| levels >> level & 1 != 0)
        .for_each(|level| setting.set(level, entry));
    let holds = move |now: &AdapterCongestionSetting| {
        let mut named = now.entries().enumerate().filter(|it| levels >> it.0 & 1 != 0);
        let is_same = now.port_control() == setting.port_control() && named.all(|it| it.1 == entry);
        // qib shows the new values only once a control table has been written too.
        if is_same { HasValues::Yes } else { HasValues::NotYet }
    };
    write(agent, 0, &setting, holds, "ca congestion setting")
}

fn control_table(agent: &Agent<'_>, values: &[String]) -> Outcome<()> {
    let split = values.split_first_chunk().filter(|it| it.1.len() <= ControlTableBlock::LEN);
    let ([limit, index], entries) =
        split.ok_or(failed("invalid number of parameters for CongestionControlTable"))?;
    let (limit, index): (u16, u16) = (value(limit, 16)?, value(index, 16)?);
    if limit != 0
        && usize::from(limit) + 1 != usize::from(index) * ControlTableBlock::LEN + entries.len()
    {
        return Err(failed("invalid number of cct entries input given ccti_limit and index"));
    }
    let mut block = ControlTableBlock::default();
    block.set_limit(limit);
    for (place, text) in entries.iter().enumerate() {
        block.set(place, delay(text)?);
    }
    let given = entries.len();
    let holds = move |now: &ControlTableBlock| {
        let has_entries = now.entries().take(given).eq(block.entries().take(given));
        // With entries, a limit of 0 is the stock tool's way to give none. qib always shows the
        // block's last index.
        let has_limit = now.limit() == limit || (limit == 0 && given > 0);
        let is_last_index =
            (usize::from(now.limit()) + 1) == (usize::from(index) + 1) * ControlTableBlock::LEN;
        match (has_entries, has_limit) {
            (true, false) if is_last_index => HasValues::NotYet,
            _ => (has_entries && has_limit).into(),
        }
    };
    write(agent, index.into(), &block, holds, "congestion control table")
}
