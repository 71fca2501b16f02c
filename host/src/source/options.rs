//! The options that every command takes. The comments here are the help text.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use madcap_core::wire::PortNumber;
use madcap_formats::capture;
use madcap_model::number;

use super::Site;

#[derive(Args, Clone, Default)]
pub struct Global {
    /// Send from this adapter [default: the first with an Active port that the command can use]
    #[arg(short = 'C', long = "ca", value_name = "DEVICE", global = true, help_heading = "Source")]
    pub device: Option<String>,
    /// Send from this port of the adapter
    #[arg(short = 'P', long = "ca-port", value_name = "PORT", value_parser = port, global = true, help_heading = "Source")]
    pub device_port: Option<PortNumber>,
    /// Use a simulated fabric: demo, opa-demo, busy, fat-tree:HOSTS, pod:HOSTS, a .toml scenario, or a copy of anything that --from reads
    #[arg(long, value_name = "SPEC", global = true, help_heading = "Source")]
    pub sim: Option<PathBuf>,
    /// Make simulated nodes behave as the real devices that their device ids and link rates tell of
    #[arg(long, global = true, help_heading = "Source")]
    pub real_devices: bool,
    /// Read a snapshot, a capture, or the files of ibnetdiscover, ibroute, iblinkinfo, ibdiagnet or OpenSM: alone, in a folder or in a tarball. For adapter and pci, a copy of /sys or lspci's output
    #[arg(long = "from", value_name = "PATH", global = true, help_heading = "Source")]
    pub files: Vec<PathBuf>,
    /// Ask the devices themselves, or the subnet administrator, which takes no SMP [default: smp]
    #[arg(long, value_name = "WAY", global = true, help_heading = "Source")]
    pub via: Option<Via>,
    /// Take defaults from this file [default: ~/.config/madcap/config.toml, or /etc/madcap/config.toml]
    #[arg(
        long,
        value_name = "FILE",
        env = "MADCAP_CONFIG",
        hide_env_values = true,
        global = true,
        help_heading = "Source"
    )]
    pub config: Option<PathBuf>,
    #[arg(skip)]
    pub site: Site,
    /// What the front ends' `--pkey-idx` gives.
    #[arg(skip)]
    pub p_key_index: Option<u16>,

    /// Print JSON
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
    /// Name nodes by this file, with lines of: 0xGUID "name"
    #[arg(long, value_name = "FILE", global = true, help_heading = "Output")]
    pub node_name_map: Option<PathBuf>,
    /// List each MAD on standard error
    #[arg(long, global = true, help_heading = "Output")]
    pub trace: bool,
    /// Save each MAD in a pcap file, without keys, for Wireshark or for --from
    #[arg(long, value_name = "FILE", global = true, help_heading = "Output")]
    pub record: Option<PathBuf>,

    /// Wait this long for each reply; a bare number is in milliseconds [default: 200ms; 5s in selftest]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, "ms"), global = true, help_heading = "Requests")]
    pub timeout: Option<Duration>,
    /// Try again this often after a timeout [default: 3]
    #[arg(long, value_name = "N", global = true, help_heading = "Requests")]
    pub retries: Option<u8>,
    // This is parsed later, because clap repeats a bad value in its error.
    /// The subnet's M_Key. Other users can see a command line, so prefer the variable
    #[arg(
        long,
        value_name = "KEY",
        env = "MADCAP_M_KEY",
        hide_env_values = true,
        allow_hyphen_values = true,
        global = true,
        help_heading = "Requests"
    )]
    pub m_key: Option<String>,
    /// OpenSM's key file, usually /var/cache/opensm/guid2mkey
    #[arg(long, value_name = "FILE", global = true, help_heading = "Requests")]
    pub m_key_file: Option<PathBuf>,
    /// The key of the congestion agents. Here too, prefer the variable
    #[arg(
        long,
        value_name = "KEY",
        env = "MADCAP_CC_KEY",
        hide_env_values = true,
        allow_hyphen_values = true,
        global = true,
        help_heading = "Requests"
    )]
    pub cc_key: Option<String>,
    /// The key of the vendor's agents, which tell of cables and firmware. Here too, prefer the variable
    #[arg(
        long,
        value_name = "KEY",
        env = "MADCAP_VS_KEY",
        hide_env_values = true,
        allow_hyphen_values = true,
        global = true,
        help_heading = "Requests"
    )]
    pub vs_key: Option<String>,
    /// The subnet manager's file of those keys, usually /var/cache/opensm/guid2vskey
    #[arg(long, value_name = "FILE", global = true, help_heading = "Requests")]
    pub vs_key_file: Option<PathBuf>,
    /// The subnet administrator's key, OpenSM's sa_key. Here too, prefer the variable
    #[arg(
        long,
        value_name = "KEY",
        env = "MADCAP_SA_KEY",
        hide_env_values = true,
        allow_hyphen_values = true,
        global = true,
        help_heading = "Requests"
    )]
    pub sa_key: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Via {
    Smp,
    Sa,
}

impl Global {
    pub fn names_a_port(&self) -> bool {
        self.device.is_some() || self.device_port.is_some()
    }

    pub fn names_a_source(&self) -> bool {
        self.names_a_port() || self.sim.is_some() || self.from().is_some()
    }

    /// The site's port, keys and times are those of its own fabric, and not of a file or a simulation.
    pub fn with_site_defaults(&self) -> Self {
        let (mut global, site) = (self.clone(), self.site.clone());
        if self.sim.is_none() && self.from().is_none() {
            if !self.names_a_port() {
                (global.device, global.device_port) = (site.ca, site.ca_port.map(PortNumber));
            }
            global.m_key_file =
                global.m_key_file.or(site.m_key_file.filter(|_| self.m_key.is_none()));
            global.vs_key_file =
                global.vs_key_file.or(site.vs_key_file.filter(|_| self.vs_key.is_none()));
            (global.timeout, global.retries) =
                (self.timeout.or(site.timeout), self.retries.or(site.retries));
        }
        global
    }

    /// The first path of `--from`.
    pub fn from(&self) -> Option<&PathBuf> {
        self.files.first()
    }

    /// Whether `--from` names files that cannot be asked for more, as a capture can.
    pub fn reads_a_snapshot(&self) -> bool {
        self.files.len() > 1 || self.from().is_some_and(|path| !capture::is_capture(path))
    }
}

pub fn port(text: &str) -> Result<PortNumber, &'static str> {
    number::parse(text)
        .filter(|&port| port < 255)
        .map(PortNumber)
        .ok_or("a port is a number from 0 to 254")
}

pub fn time(text: &str, bare_unit: &str) -> Result<Duration, &'static str> {
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    let unit = if text.ends_with(|c: char| c.is_ascii_digit()) { bare_unit } else { "" };
    let time = humantime::parse_duration(&format!("{text}{unit}")).ok();
    time.filter(|time| (Duration::from_millis(1)..=DAY).contains(time))
        .ok_or("expected a time from 1ms to 24h, such as 500ms or 10s")
}
