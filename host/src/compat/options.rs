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

use super::{OrFail, Outcome, Stop, Tool, warn};
use crate::source::{self, Global, Opened};

const CONFIG_FILE: &str = "/etc/infiniband-diags/ibdiag.conf";
const NAME_MAP_FILE: &str = "/etc/rdma/ib-node-name-map";
const STOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// A long name, a letter or a space, the name of its value if it takes one, and its help.
pub struct Flag(pub &'static str, pub char, pub &'static str, pub &'static str);

pub const NOT_SUPPORTED: &str = "not supported";
pub const NAME_MAP: Flag = Flag("node-name-map", ' ', "FILE", "name nodes by this file");
pub const WINDOW: Flag =
    Flag("outstanding_smps", 'o', "N", "keep at most this many SMPs in flight");
pub const LOAD_CACHE: Flag = Flag("load-cache", ' ', "FILE", NOT_SUPPORTED);
pub const DIFF: Flag = Flag("diff", ' ', "FILE", NOT_SUPPORTED);
pub const DIFF_CHECK: Flag = Flag("diffcheck", ' ', "KEYS", NOT_SUPPORTED);

const COMMON: &[Flag] = &[
    Flag("config", 'z', "FILE", "read this configuration file too"),
    Flag("Ca", 'C', "DEVICE", "send from this adapter"),
    Flag("Port", 'P', "PORT", "send from this port"),
    Flag("Direct", 'D', "", "the destination is a directed route"),
    Flag("Lid", 'L', "", "the destination is a LID"),
    Flag("Guid", 'G', "", "the destination is a port GUID"),
    Flag("timeout", 't', "MS", "wait this long for each reply"),
    Flag("sm_port", 's', "LID", "where the subnet manager is"),
    Flag("show_keys", 'K', "", "print keys"),
    Flag("m_key", 'y', "KEY", "the M_Key; anything but a number asks for it"),
    Flag("errors", 'e', "", "show send and receive errors, as is always done"),
    Flag("verbose", 'v', "", "say more"),
    Flag("debug", 'd', "", "list each MAD on standard error"),
    Flag("help", 'h', "", "show this"),
    Flag("version", 'V', "", "show the version"),
];

/// These are never abbreviated, so that they make no stock abbreviation ambiguous.
const OWN: &[Flag] = &[
    Flag("sim", ' ', "SPEC", "use a simulated fabric"),
    Flag("real-devices", ' ', "", "make simulated nodes behave as real devices do"),
    Flag("from", ' ', "PATH", "read a saved file, and send nothing"),
    Flag("record", ' ', "FILE", "save each MAD in a pcap file"),
    Flag("trace", ' ', "", "list each MAD on standard error"),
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
    /// Each option by its long name, in order.
    given: Vec<(&'static str, String)>,
}

fn flags(tool: &Tool) -> impl Iterator<Item = &'static Flag> + Clone {
    tool.flags.iter().chain(COMMON.iter().filter(|flag| !tool.lacks.contains(flag.1)))
}

pub fn help(tool: &Tool) -> String {
    let line = |Flag(name, letter, value, help): &Flag| {
        let letter = if *letter == ' ' { String::new() } else { format!(", -{letter}") };
        format!("  {:34} {help}\n", format!("--{name}{letter} {value}"))
    };
    let lines: String = flags(tool).chain(OWN).map(line).collect();
    format!("\nUsage: {} [options] {}\n\nOptions:\n{lines}\n", tool.name, tool.arguments)
}

fn long_flag(tool: &Tool, name: &str) -> Result<&'static Flag, String> {
    let fitting: Vec<_> = flags(tool).filter(|flag| flag.0.starts_with(name)).collect();
    match (flags(tool).chain(OWN).find(|flag| flag.0 == name), &fitting[..]) {
        (Some(flag), _) | (None, &[flag]) => Ok(flag),
        (None, []) => Err(format!("there is no option --{name}")),
        (None, several) => Err(format!(
            "--{name} is ambiguous: {}",
            several.iter().map(|it| it.0).collect::<Vec<_>>().join(", ")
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
            let flag = match word {
                Arg::Value(value) => {
                    call.arguments.push(value.to_string_lossy().into());
                    continue;
                }
                Arg::Short(letter) => flags(tool)
                    .find(|flag| flag.1 == letter && letter != ' ')
                    .ok_or(format!("there is no option -{letter}")),
                Arg::Long(name) => long_flag(tool, name),
            }
            .map_err(Stop::Usage)?;
            if flag.3 == NOT_SUPPORTED {
                return Err(Stop::Quit(2, format!("--{} is not supported by madcap", flag.0)));
            }
            let value =
                if flag.2.is_empty() { OsString::new() } else { parser.value().map_err(usage)? };
            call.given.push((flag.0, value.to_string_lossy().into()));
        }
        // What came before the tool's name counts as its first options.
        let early = [
            ("Ca", call.global.device.clone()),
            ("Port", call.global.device_port.map(|it| it.to_string())),
            ("m_key", call.global.m_key.clone()),
            ("timeout", call.global.timeout.map(|it| it.as_millis().to_string())),
        ];
        let has_port = !call.has("sim")
            && !call.has("from")
            && call.global.sim.is_none()
            && call.global.from().is_none();
        if has_port && Path::new(CONFIG_FILE).exists() {
            call.configure(CONFIG_FILE)?;
        }
        let early = early
            .into_iter()
            .filter_map(|(name, value)| Some((name, value.filter(|it| !it.is_empty())?)));
        for (name, value) in early.chain(call.given.clone()) {
            call.apply(name, &value)?;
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
                "CA" => self.apply("Ca", &value)?,
                "Port" => self.apply("Port", &value)?,
                "timeout" if value != "0" => self.apply("timeout", &value)?,
                "m_key" => {
                    self.global.m_key = Some(
                        number::<u64>(&value)
                            .ok_or("the m_key of the configuration file is not a number")
                            .or_fail("Bad M_Key")?
                            .to_string(),
                    )
                }
                "MLX_EPI" => self.knows_fdr10 = value.eq_ignore_ascii_case("true"),
                _ => {}
            }
        }
        Ok(())
    }

    fn apply(&mut self, name: &str, value: &str) -> Outcome<()> {
        if name == "cc-block" {
            return self.block_size().map(drop);
        }
        let global = &mut self.global;
        match name {
            "help" => return Err(Stop::Usage(String::new())),
            "version" => {
                return Err(Stop::Quit(0, format!("madcap {}", env!("CARGO_PKG_VERSION"))));
            }
            "config" => self.configure(value)?,
            "Ca" => global.device = Some(value.into()),
            "Port" => {
                global.device_port =
                    Some(PortNumber(argument(value, "a port")?)).filter(|port| port.0 != 0)
            }
            "Direct" => self.addressing = Addressing::Route,
            "Lid" => self.addressing = Addressing::Lid,
            "Guid" => self.addressing = Addressing::Guid,
            "combined" => self.addressing = Addressing::Combined,
            "timeout" => {
                let milliseconds = number::<i32>(value).filter(|&it| it > 0).ok_or_else(|| Stop::Failed(format!("Invalid timeout \"{value}\".  Timeout requires a positive integer value < {}.", i32::MAX)))?;
                global.timeout = Some(Duration::from_millis(milliseconds as u64));
            }
            "sm_port" => {
                let lid = number(value).map(Lid).filter(|lid| lid.is_unicast());
                self.manager = Some(lid.ok_or_else(|| {
                    Stop::Failed(format!("cannot resolve SM destination port {value}"))
                })?);
            }
            "m_key" => {
                let key = number::<u64>(value)
                    .or_else(|| number(&rpassword::prompt_password("M_Key: ").ok()?));
                global.m_key = Some(key.ok_or(Stop::Failed("Bad M_Key".into()))?.to_string());
            }
            "cckey" => {
                global.cc_key =
                    Some(number::<u64>(value).ok_or(Stop::Failed("Bad CC_Key".into()))?.to_string())
            }

            "debug" | "trace" => global.trace = true,
            "sim" => global.sim = Some(value.into()),
            "real-devices" => global.real_devices = true,
            "from" => global.files.push(value.into()),
            "record" => global.record = Some(value.into()),
            "node-name-map" => global.node_name_map = Some(value.into()),
            _ => {}
        }
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.last_of(&[name]).map(|it| it.1)
    }

    /// Of options that exclude one another, the one that was given last.
    pub fn last_of(&self, names: &[&str]) -> Option<(&'static str, &str)> {
        self.all().filter(|it| names.contains(&it.0)).last()
    }

    pub fn all(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.given.iter().map(|(name, value)| (*name, &**value))
    }

    pub fn number<T: TryFrom<u64>>(&self, name: &str) -> Outcome<Option<T>> {
        self.value(name).map(|text| argument(text, "a number that fits")).transpose()
    }

    pub fn block_size(&self) -> Outcome<Option<BlockSize>> {
        let size = |ports| {
            BlockSize::from_ports(ports).ok_or(Stop::Usage("--cc-block is 32 or 48".into()))
        };
        self.number("cc-block")?.map(size).transpose()
    }

    pub fn open(&self, writes: bool) -> Outcome<Opened> {
        if writes {
            // Should this fail, a signal ends the program without a word, as it does a stock tool.
            let _ = madcap_collect::interrupt::watch(crate::message::tell);
        }
        let window: Option<u8> =
            self.number::<u64>(WINDOW.0)?.filter(|&it| it > 0).map(|it| it.min(16) as u8);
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
