//! Command lines as `getopt_long` reads them, and the options that the stock tools share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use lexopt::Arg;
use madcap_core::policy::congestion::BlockSize;
use madcap_core::wire::{Lid, PortNumber};
use madcap_model::{NameMap, Technology};
use madcap_topology::{numbered_lines, read_file};

use super::flag::{Flag, Spec};
use super::{OrFail, Outcome, Stop, Tool, refusal, warn};
use crate::source::{self, Global, Opened};

const CONFIG_FILE: &str = "/etc/infiniband-diags/ibdiag.conf";
const NAME_MAP_FILE: &str = "/etc/rdma/ib-node-name-map";
const STOCK_TIMEOUT: Duration = Duration::from_secs(1);

pub const NAME_MAP: Spec = Flag::NodeNameMap.switch(' ', "name nodes by this file").taking("FILE");
pub const WINDOW: Spec =
    Flag::OutstandingSmps.switch('o', "keep at most this many SMPs in flight").taking("N");
pub const LOAD_CACHE: Spec =
    Flag::LoadCache.switch(' ', "take the fabric from this cache file").taking("FILE");
pub const DIFF: Spec =
    Flag::Diff.switch(' ', "show what differs from this cache file").taking("FILE");
pub const DIFF_CHECK: Spec = Flag::Diffcheck.switch(' ', "what --diff compares").taking("KEY,...");

const COMMON: &[Spec] = &[
    Flag::Config.switch('z', "read this configuration file too").taking("FILE"),
    Flag::Device.switch('C', "send from this adapter").taking("DEVICE"),
    Flag::DevicePort.switch('P', "send from this port").taking("PORT"),
    Flag::Direct.switch('D', "the destination is a directed route"),
    Flag::Lid.switch('L', "the destination is a LID"),
    Flag::Guid.switch('G', "the destination is a port GUID"),
    Flag::Timeout.switch('t', "wait this long for each reply").taking("MS"),
    Flag::SmPort.switch('s', "where the subnet manager is").taking("LID"),
    Flag::ShowKeys.switch('K', "print keys"),
    Flag::MKey.switch('y', "the M_Key; anything but a number asks for it").taking("KEY"),
    Flag::Errors.switch('e', "show send and receive errors, as is always done"),
    Flag::Verbose.switch('v', "say more"),
    Flag::Debug.switch('d', "list each MAD on standard error"),
    Flag::Help.switch('h', "show this"),
    Flag::Version.switch('V', "show the version"),
];

/// These are never abbreviated, so that they make no stock abbreviation ambiguous.
const OWN: &[Spec] = &[
    Flag::PkeyIndex.switch('Y', "send with this entry of the port's P_Key table").taking("INDEX"),
    Flag::Sim.switch(' ', "use a simulated fabric").taking("SPEC"),
    Flag::RealDevices.switch(' ', "make simulated nodes behave as real devices do"),
    Flag::From.switch(' ', "read a saved file, and send nothing").taking("PATH"),
    Flag::Record.switch(' ', "save each MAD in a pcap file").taking("FILE"),
    Flag::Trace.switch(' ', "list each MAD on standard error"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Addressing {
    Lid,
    Route,
    Guid,
    Combined,
}

/// One run of a tool.
pub struct Call {
    pub global: Global,
    pub arguments: Vec<String>,
    pub addressing: Addressing,
    pub manager: Option<Lid>,
    pub names: NameMap,
    /// Whether the vendor attribute that tells FDR10 from QDR counts.
    pub knows_fdr10: bool,
    /// Each option with its value, in order.
    given: Vec<(Flag, String)>,
}

fn specs(tool: &Tool) -> impl Iterator<Item = &'static Spec> + Clone {
    let has = |spec: &&Spec| spec.letter.is_none_or(|letter| !tool.lacks.contains(letter));
    tool.flags.iter().chain(COMMON.iter().filter(has))
}

pub fn help(tool: &Tool) -> String {
    let line = |Spec { flag, letter, value, help }: &Spec| {
        let letter = letter.map(|letter| format!(", -{letter}")).unwrap_or_default();
        let option = format!("--{}{letter} {}", flag.name(), value.unwrap_or_default());
        format!("  {option:34} {}\n", help.unwrap_or("not supported"))
    };
    let lines: String = specs(tool).chain(OWN).map(line).collect();
    format!("\nUsage: {} [options] {}\n\nOptions:\n{lines}\n", tool.name, tool.arguments)
}

fn long_option(tool: &Tool, name: &str) -> Result<&'static Spec, String> {
    let fitting: Vec<_> = specs(tool).filter(|spec| spec.flag.name().starts_with(name)).collect();
    match (specs(tool).chain(OWN).find(|spec| spec.flag.name() == name), &fitting[..]) {
        (Some(spec), _) | (None, &[spec]) => Ok(spec),
        (None, []) => Err(format!("there is no option --{name}")),
        (None, several) => Err(format!(
            "--{name} is ambiguous: {}",
            several.iter().map(|it| it.flag.name()).collect::<Vec<_>>().join(", ")
        )),
    }
}

/// A number as C writes it: decimal, octal after 0, or hexadecimal after 0x.
pub fn number<T: TryFrom<u64>>(text: &str) -> Option<T> {
    match text.trim().trim_start_matches('+') {
        octal if octal.starts_with('0') && !octal.contains(['x', 'X']) => {
            u64::from_str_radix(octal, 8).ok()?.try_into().ok()
        }
        other => madcap_model::number::parse(other),
    }
}

/// The `name=value` lines of a configuration or threshold file.
pub fn settings(path: &Path) -> Result<Vec<(String, String)>, String> {
    let text = read_file(path).map_err(|error| error.to_string())?;
    let lines = numbered_lines(&text).map(|(line, _)| line.to_str_lossy());
    let pair = |line: &str| {
        line.split('#').next()?.split_once('=').map(|(name, value)| {
            (name.trim().into(), value.trim().trim_matches(['"', '\'']).into())
        })
    };
    Ok(lines.filter_map(|line| pair(&line)).collect())
}

impl Call {
    pub fn parse(tool: &Tool, global: Global, arguments: &[OsString]) -> Outcome<Self> {
        let mut call = Self {
            global,
            arguments: Vec::new(),
            addressing: Addressing::Lid,
            manager: None,
            names: NameMap::default(),
            knows_fdr10: true,
            given: Vec::new(),
        };
        if call.global.json {
            return Err(Stop::Usage("--json is for madcap's own commands".into()));
        }
        let usage = |error: lexopt::Error| Stop::Usage(error.to_string());
        let mut parser = lexopt::Parser::from_args(arguments);
        while let Some(word) = parser.next().map_err(usage)? {
            let spec = match word {
                Arg::Value(value) => {
                    call.arguments.push(value.to_string_lossy().into());
                    continue;
                }
                Arg::Short(letter) => specs(tool)
                    .chain(OWN)
                    .find(|spec| spec.letter == Some(letter))
                    .ok_or(format!("there is no option -{letter}")),
                Arg::Long(name) => long_option(tool, name),
            }
            .map_err(Stop::Usage)?;
            if spec.help.is_none() {
                return Err(refusal(&format!("--{}", spec.flag.name())));
            }
            let value = if spec.value.is_none() {
                OsString::new()
            } else {
                parser.value().map_err(usage)?
            };
            call.given.push((spec.flag, value.to_string_lossy().into()));
        }
        // What came before the tool's name counts as its first options.
        let early = [
            (Flag::Device, call.global.device.clone()),
            (Flag::DevicePort, call.global.device_port.map(|it| it.to_string())),
            (Flag::MKey, call.global.m_key.clone()),
            (Flag::Timeout, call.global.timeout.map(|it| it.as_millis().to_string())),
        ];
        let has_port = !call.has(Flag::Sim)
            && !call.has(Flag::From)
            && call.global.sim.is_none()
            && call.global.from().is_none();
        if has_port && Path::new(CONFIG_FILE).exists() {
            call.configure(CONFIG_FILE)?;
        }
        let early = early
            .into_iter()
            .filter_map(|(flag, value)| Some((flag, value.filter(|it| !it.is_empty())?)));
        for (flag, value) in early.chain(call.given.clone()) {
            call.apply(flag, &value)?;
        }
        call.global.timeout.get_or_insert(STOCK_TIMEOUT);
        let usual = Some(NAME_MAP_FILE.into()).filter(|path: &PathBuf| path.exists());
        if let Some(path) = call.global.node_name_map.clone().or(usual) {
            call.names = madcap_formats::load_name_map(&path).map_err(warn).unwrap_or_default();
        }
        Ok(call)
    }

    fn configure(&mut self, path: &str) -> Outcome<()> {
        for (name, value) in settings(path.as_ref()).map_err(warn).unwrap_or_default() {
            match &*name {
                "CA" => self.apply(Flag::Device, &value)?,
                "Port" => self.apply(Flag::DevicePort, &value)?,
                "timeout" if value != "0" => self.apply(Flag::Timeout, &value)?,
                "m_key" => {
                    self.global.m_key = Some(
                        number::<u64>(&value)
                            .ok_or("the m_key of the configuration file is not a number")
                            .or_fail("Bad M_Key")?
                            .to_string(),
                    )
                }
                "sa_key" if self.global.sa_key.is_none() => self.apply(Flag::SaKey, &value)?,
                "MLX_EPI" => self.knows_fdr10 = value.eq_ignore_ascii_case("true"),
                _ => {}
            }
        }
        Ok(())
    }

    fn apply(&mut self, flag: Flag, value: &str) -> Outcome<()> {
        if flag == Flag::CcBlock {
            return self.block_size().map(drop);
        }
        let global = &mut self.global;
        match flag {
            Flag::Help => return Err(Stop::Usage(String::new())),
            Flag::Version => {
                return Err(Stop::Quit(0, format!("madcap {}", env!("CARGO_PKG_VERSION"))));
            }
            Flag::Config => self.configure(value)?,
            Flag::Device => global.device = Some(value.into()),
            Flag::DevicePort => {
                global.device_port =
                    Some(PortNumber(argument(value, "a port")?)).filter(|port| port.0 != 0)
            }
            Flag::Direct => self.addressing = Addressing::Route,
            Flag::Lid => self.addressing = Addressing::Lid,
            Flag::Guid => self.addressing = Addressing::Guid,
            Flag::Combined => self.addressing = Addressing::Combined,
            Flag::Timeout => {
                let milliseconds = number::<i32>(value).filter(|&it| it > 0).ok_or_else(|| Stop::Failed(format!("Invalid timeout \"{value}\".  Timeout requires a positive integer value < {}.", i32::MAX)))?;
                global.timeout = Some(Duration::from_millis(milliseconds as u64));
            }
            Flag::SmPort => {
                let lid = number(value).map(Lid).filter(|lid| lid.is_unicast());
                self.manager = Some(lid.ok_or_else(|| {
                    Stop::Failed(format!("cannot resolve SM destination port {value}"))
                })?);
            }
            Flag::MKey => {
                let key = number::<u64>(value)
                    .or_else(|| number(&rpassword::prompt_password("M_Key: ").ok()?));
                global.m_key = Some(key.ok_or(Stop::Failed("Bad M_Key".into()))?.to_string());
            }
            Flag::SaKey => {
                let key = number::<u64>(value)
                    .or_else(|| number(&rpassword::prompt_password("SM_Key: ").ok()?));
                global.sa_key =
                    Some(key.ok_or(Stop::Usage("cannot get SM_Key".into()))?.to_string());
            }
            Flag::PkeyIndex => global.p_key_index = Some(argument(value, "an index")?),
            Flag::Cckey => {
                global.cc_key =
                    Some(number::<u64>(value).ok_or(Stop::Failed("Bad CC_Key".into()))?.to_string())
            }

            Flag::Debug | Flag::Trace => global.trace = true,
            Flag::Sim => global.sim = Some(value.into()),
            Flag::RealDevices => global.real_devices = true,
            Flag::From => global.files.push(value.into()),
            Flag::Record => global.record = Some(value.into()),
            Flag::NodeNameMap => global.node_name_map = Some(value.into()),
            _ => {}
        }
        Ok(())
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.value(flag).is_some()
    }

    pub fn value(&self, flag: Flag) -> Option<&str> {
        self.last_of(&[flag]).map(|it| it.1)
    }

    /// Of options that exclude one another, the one that was given last.
    pub fn last_of(&self, flags: &[Flag]) -> Option<(Flag, &str)> {
        self.all().filter(|it| flags.contains(&it.0)).last()
    }

    /// The value of `-G GUID` or `-S GUID`.
    pub fn named_guid(&self) -> Option<&str> {
        let last = self.last_of(&[Flag::PortGuid, Flag::Switch, Flag::NodeGuid]);
        last.map(|it| it.1).filter(|text| !text.is_empty())
    }

    pub fn all(&self) -> impl Iterator<Item = (Flag, &str)> {
        self.given.iter().map(|(flag, value)| (*flag, &**value))
    }

    pub fn number<T: TryFrom<u64>>(&self, flag: Flag) -> Outcome<Option<T>> {
        self.value(flag).map(|text| argument(text, "a number that fits")).transpose()
    }

    pub fn block_size(&self) -> Outcome<Option<BlockSize>> {
        let size = |ports| {
            BlockSize::from_ports(ports).ok_or(Stop::Usage("--cc-block is 32 or 48".into()))
        };
        self.number(Flag::CcBlock)?.map(size).transpose()
    }

    pub fn open(&self, writes: bool) -> Outcome<Opened> {
        if writes {
            // Should this fail, a signal ends the program without a word, as it does a stock tool.
            let _ = madcap_collect::interrupt::watch(crate::message::tell);
        }
        let window: Option<u8> =
            self.number::<u64>(WINDOW.flag)?.filter(|&it| it > 0).map(|it| it.min(16) as u8);
        let opened = source::open(&self.global, &self.names, writes, |config| {
            if let Some(window) = window {
                config.subnet.maximum = window;
                config.subnet.initial = config.subnet.initial.min(window);
            }
        });
        if opened.as_ref().is_ok_and(|it| it.technology() == Technology::OmniPath) {
            // Some tools put a message of their own in place of the error's.
            warn("this does not apply to Omni-Path; `madcap --help` lists the commands that do");
            return Err(Stop::Failed("not an InfiniBand fabric".into()));
        }
        if let Some(path) = self.global.from().or(self.global.sim.as_ref()) {
            return opened.or_fail(format!("Failed to open '{}'", path.display()));
        }
        let device = self.global.device.as_deref().unwrap_or("(null)");
        opened.or_fail(format!(
            "Failed to open '{device}' port '{}'",
            self.global.device_port.unwrap_or_default()
        ))
    }
}

/// Where the stock tools would take any other text for 0, this refuses it.
pub fn argument<T: TryFrom<u64>>(text: &str, what: &str) -> Outcome<T> {
    number(text).ok_or_else(|| Stop::Failed(format!("'{text}' is not {what}")))
}
