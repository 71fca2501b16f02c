//! The command line. The comments here are the help text.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use madcap_core::policy::congestion::BlockSize;
use madcap_core::policy::performance::{self, Scope};
use madcap_core::wire::PortNumber;

use super::check::Check;
use super::congestion::Cc;
use super::decode::Decode;
use super::diff::Diff;
use super::export::Export;
use super::exporter::Exporter;
use super::local::Pci;
use super::probe::Probe;
use super::selftest::SelftestArgs;
use crate::number;
use crate::snapshot::{AnyLid, Node, Subject, Target};
use crate::source::{Global, port, time};

const AFTER_HELP: &str = "\
These take the flags of infiniband-diags, as `madcap NAME` or through a link of that name:
  ibnetdiscover, iblinkinfo, ibroute, dump_fts, smpquery, perfquery, ibqueryerrors, ibccquery,
  ibccconfig, ibstat, vstat

Exit status: 0 complete and fine; 1 findings, differences or a failed test; 2 bad usage or input,
or no port; 3 something did not answer.

Without an adapter, start with: madcap --sim demo scan";

/// Finds what is in an InfiniBand or Omni-Path fabric, what each device supports, and what could not be read
#[derive(Parser)]
#[command(name = "madcap", version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find all nodes and links, read their capabilities and counters, and print an overview
    Scan(Scan),
    /// List links, with their rate beside what both ends can do
    Links(Links),
    /// Show port counters, or their rates, or clear them
    Counters(Counters),
    /// Show forwarding tables
    Routes(Routes),
    /// Show or change congestion control settings
    Cc(Cc),
    /// Show each capability gate, its decision and the field that decided it
    Caps(Caps),
    /// Show any subnet or performance attribute, field by field
    Query(Query),
    /// Say what is wrong, where, and what to do
    Check(Check),
    /// Compare two saved fabrics, or one with the fabric as it is now
    Diff(Diff),
    /// Write the fabric for a browser, Graphviz, a spreadsheet, Slurm or Prometheus
    Export(Export),
    /// Serve metrics to Prometheus, from sweeps in the background
    Exporter(Exporter),
    /// Print the MADs in a capture or a hex dump, field by field
    Decode(Decode),
    /// List this host's adapters, and whether their PCI paths can carry their ports
    Adapter,
    /// Show PCI functions, with each link beside what both its ends can do
    Pci(Pci),
    /// Run RDMA and atomic operations in loopback, each only if the adapter supports it
    Selftest(SelftestArgs),
    /// Link madcap into a folder under the names of the infiniband-diags tools
    InstallLinks {
        /// Where to put the links. It is made if need be, and nothing in it is overwritten
        folder: PathBuf,
    },
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    Manual { folder: PathBuf },
    #[command(hide = true)]
    Probe(Probe),
    /// Run the simulator for other programs
    #[command(subcommand)]
    Sim(Sim),
}

#[derive(Args)]
pub struct Aim {
    /// A LID, a GUID, a directed route such as 0,1,5, or a node's name [default: the whole fabric]
    pub target: Option<Target>,
    /// One port of the target
    #[arg(value_parser = port)]
    pub port: Option<PortNumber>,
}

#[derive(Args)]
pub struct Agents {
    /// Send nothing to the adapters' performance and congestion agents
    #[arg(long)]
    no_adapters: bool,
}

impl Agents {
    pub fn scope(&self) -> Scope {
        if self.no_adapters { Scope::NoAdapters } else { Scope::Everything }
    }

    pub fn include(&self, node: &Node) -> bool {
        node.info.is_ok_and(|info| performance::node_agent(info.node_type(), self.scope()).is_run())
    }
}

#[derive(Args)]
pub struct Scan {
    /// Save a snapshot, which --from can read
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Read the forwarding tables too
    #[arg(long)]
    pub routes: bool,
    /// Read multicast tables past MulticastFDBTop, where stale entries lie
    #[arg(long, requires = "routes")]
    pub all_multicast: bool,
    /// Read the congestion control settings too
    #[arg(long)]
    pub cc: bool,
    /// How many ports a block of those settings holds: 32 or 48 [default: 48]
    #[arg(long, value_name = "PORTS", value_parser = block_size, requires = "cc")]
    pub cc_block: Option<BlockSize>,
    #[command(flatten)]
    pub agents: Agents,
}

#[derive(Args)]
pub struct Links {
    #[command(flatten)]
    pub aim: Aim,
    #[command(flatten)]
    pub agents: Agents,
}

#[derive(Args)]
pub struct Counters {
    #[command(flatten)]
    pub aim: Aim,
    #[command(flatten)]
    pub agents: Agents,
    /// List only ports that have errors, worst first, or could not be read. Not with --clear
    #[arg(long, conflicts_with = "clear")]
    pub errors: bool,
    /// Read the counters of each virtual lane too; Omni-Path only
    #[arg(long)]
    pub vls: bool,
    /// Take two samples this far apart, and show rates; a bare number is in seconds
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, "s"), conflicts_with = "clear")]
    pub interval: Option<Duration>,
    /// Show the counters, then set them to zero. Needs a target or --all-nodes
    #[arg(long)]
    pub clear: bool,
    /// Let --clear cover the whole fabric
    #[arg(long, requires = "clear", conflicts_with = "target")]
    pub all_nodes: bool,
    /// Say what --clear would do, and change nothing
    #[arg(long, requires = "clear")]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Routes {
    /// A switch, by LID, GUID, directed route or name [default: every switch]
    pub target: Option<Target>,
    /// Show the multicast table, up to MulticastFDBTop
    #[arg(long)]
    pub multicast: bool,
    /// List LIDs without a route too; with --multicast, read past MulticastFDBTop
    #[arg(long)]
    pub all: bool,
    /// Only these LIDs, as in 7, 1-64 or 0xc000-0xc01f
    #[arg(long, value_name = "RANGE", value_parser = lids)]
    pub lids: Option<RangeInclusive<AnyLid>>,
}

#[derive(Args)]
pub struct Caps {
    #[command(flatten)]
    pub aim: Aim,
    #[command(flatten)]
    pub agents: Agents,
}

#[derive(Args)]
pub struct Query {
    #[arg(help = format!("The id of a subnet attribute, or one of {}", Subject::NAMES))]
    pub attribute: Subject,
    #[command(flatten)]
    pub aim: Aim,
    /// The attribute modifier, for an id that madcap has no name for
    #[arg(long, value_name = "N", value_parser = |text: &str| number::parse::<u32>(text).ok_or("expected a 32-bit number"))]
    pub modifier: Option<u32>,
    /// Print keys, which are otherwise hidden
    #[arg(long)]
    pub show_keys: bool,
}

#[derive(Subcommand)]
pub enum Sim {
    /// Serve a simulated fabric to programs under ibsim-run; type `help` for the console
    Serve(Serve),
}

#[derive(Args)]
pub struct Serve {
    /// demo, fat-tree:HOSTS, a topology file or a .toml scenario
    pub spec: PathBuf,
    /// Start with no LIDs and no Active port, for a real subnet manager
    #[arg(long)]
    pub cold: bool,
    /// Run this image under QEMU in place of that switch
    #[arg(long, value_name = "NODE=IMAGE", value_parser = firmware)]
    pub firmware: Vec<(String, PathBuf)>,
    /// Keep the EEPROMs of those switches in this folder, from one run to the next
    #[arg(long, value_name = "FOLDER", requires = "firmware")]
    pub eeprom_dir: Option<PathBuf>,
    /// Tell a client of a lost request only after this time; a bare number is in milliseconds
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, "ms"))]
    pub drop_delay: Option<Duration>,
    /// The name by which clients find this simulator
    #[arg(long, value_name = "NAME", env = "IBSIM_SOCKNAME", default_value = "sim")]
    pub socket_name: String,
}

fn firmware(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(node, image)| !node.is_empty() && !image.is_empty());
    parts
        .map(|(node, image)| (node.into(), image.into()))
        .ok_or("expected a switch and a file, as in spine-1=madcap-board")
}

pub fn block_size(text: &str) -> Result<BlockSize, &'static str> {
    number::parse(text).and_then(BlockSize::from_ports).ok_or("expected 32 or 48")
}

fn lids(text: &str) -> Result<RangeInclusive<AnyLid>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match [first, last].map(|lid| number::parse(lid.trim()).map(AnyLid)) {
        [Some(first), Some(last)] if first <= last => Ok(first..=last),
        [Some(_), Some(_)] => Err("the first LID is above the last"),
        _ => Err("expected a LID or FIRST-LAST, each of at most 32 bits"),
    }
}
