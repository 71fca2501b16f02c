//! From the command line to an exit status. The comments on the commands are the help text.
//!
//! Each command has a file of its own, with its `Args` and its `run`. The commands share `options`,
//! `judge` and `exit`, and none of them uses another.

mod adapter;
mod cables;
mod caps;
mod cc;
mod check;
mod completions;
mod conform;
mod counters;
mod decode;
mod diff;
mod drain;
mod exit;
mod export;
mod exporter;
mod groups;
mod install_links;
mod inventory;
mod judge;
mod links;
mod manual;
mod options;
mod partitions;
mod pci;
mod port;
mod probe;
mod query;
mod routes;
mod scan;
mod selftest;
mod sim;
mod top;
mod trace;
mod watch;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use exit::Exit;
use madcap_collect::interrupt;

use crate::compat;
use crate::error::Error;
use crate::message::tell;
use crate::render::brief::Nagios;
use crate::source::{Global, Site};

const AFTER_HELP: &str = "\
These take the flags of infiniband-diags, as `madcap NAME` or through a link of that name:
  ibnetdiscover, ibhosts, ibswitches, ibrouters, ibnodes, iblinkinfo, ibroute, dump_fts, dump_lfts,
  dump_mfts, ibtracert, ibaddr, ibping, saquery, sminfo, smpquery, smpdump, vendstat, ibportstate,
  perfquery, ibqueryerrors, ibccquery, ibccconfig, ibstat, ibstatus, vstat

Exit status: 0 complete and fine; 1 findings, differences or a failed test; 2 bad usage or input,
or no port; 3 something did not answer.

Without an adapter, start with: madcap --sim demo scan";

/// Finds what is in an InfiniBand or Omni-Path fabric, what each device supports, and what could not be read
#[derive(Parser)]
#[command(name = "madcap", version, after_help = AFTER_HELP, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    /// Find all nodes and links, read their capabilities and counters, and print an overview
    Scan(scan::Args),
    /// List links, with their rate beside what both ends can do
    Links(links::Args),
    /// List cables, worst first, with their serial numbers, light and bit errors
    Cables(cables::Args),
    /// List models, firmware, serial numbers, temperatures, fans and PCIe links
    Inventory(inventory::Args),
    /// Show port counters, or their rates, or clear them
    Counters(counters::Args),
    /// Show the busiest links as they change, and the likely cause of a slow job
    Top(top::Args),
    /// Print a line for each change, as it happens
    Watch(watch::Args),
    /// Show forwarding tables
    Routes(routes::Args),
    /// Follow a packet hop by hop, with each link's rate, errors and cable
    Trace(trace::Args),
    /// Say what taking switches or links out would do. It changes nothing
    Drain(drain::Args),
    /// Disable, enable or reset a port
    Port(port::Args),
    /// List partitions, with their full and limited members
    Partitions(partitions::Args),
    /// List multicast groups, with their members
    Groups(groups::Args),
    /// Show or change congestion control settings
    Cc(cc::Args),
    /// Show each capability gate, its decision and the field that decided it
    Caps(caps::Args),
    /// Show any subnet or performance attribute, field by field
    Query(query::Args),
    /// Say what is wrong, where, and what to do
    Check(check::Args),
    /// Compare two saved fabrics, or one with the fabric as it is now
    Diff(diff::Args),
    /// Write the fabric for a browser, Graphviz, a spreadsheet, Slurm or Prometheus
    Export(export::Args),
    /// Serve metrics to Prometheus, from sweeps in the background
    Exporter(exporter::Args),
    /// Print the MADs in a capture or a hex dump, field by field
    Decode(decode::Args),
    /// List this host's adapters, and whether their PCI paths can carry their ports
    Adapter(adapter::Args),
    /// Show PCI functions, with each link beside what both its ends can do
    Pci(pci::Args),
    /// Run RDMA and atomic operations in loopback, each only if the adapter supports it
    Selftest(selftest::Args),
    /// Test whether one device's agents keep the rules. This is not IBTA certification
    Conform(conform::Args),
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
    Probe(probe::Args),
    /// Run the simulator for other programs
    #[command(subcommand)]
    Sim(sim::Args),
}

pub fn main() -> ExitCode {
    if let Some(status) = compat::run_if_named() {
        interrupt::end_if_deferred();
        return status;
    }
    // To Nagios, the status of bad input would say that the fabric is broken.
    let is_plugin = std::env::args_os().any(|it| it == "--nagios");
    let unknown = |text: &str| {
        let _ = writeln!(io::stdout(), "{}", Nagios::Unknown.line(text));
        ExitCode::from(Exit::from(Nagios::Unknown) as u8)
    };
    let Cli { command, mut global } = match Cli::try_parse() {
        Err(error) if is_plugin && error.use_stderr() => {
            return unknown(error.to_string().lines().next().unwrap_or_default());
        }
        parsed => parsed.unwrap_or_else(|error| error.exit()),
    };
    // The server ends in its own way. Should watching fail, a signal ends the program without a word.
    if !matches!(command, Command::Sim(_)) {
        let _ = interrupt::watch(tell);
    }
    let outcome = Site::load(global.config.as_deref()).map_err(Error::from).and_then(|site| {
        global.site = site;
        run(&command, global)
    });
    let exit = match outcome {
        Ok(exit) => exit,
        Err(error) if is_plugin => return unknown(&error.to_string()),
        Err(error) => {
            tell(&error.to_string());
            if error.is_incomplete() { Exit::Incomplete } else { Exit::BadInput }
        }
    };
    interrupt::end_if_deferred();
    ExitCode::from(exit as u8)
}

fn run(command: &Command, global: Global) -> Result<Exit, Error> {
    match command {
        Command::Scan(args) => scan::run(&global, args),
        Command::Links(args) => links::run(&global, args),
        Command::Cables(args) => cables::run(&global, args),
        Command::Inventory(args) => inventory::run(&global, args),
        Command::Counters(args) => counters::run(&global, args),
        Command::Top(args) => top::run(&global, args),
        Command::Watch(args) => watch::run(&global, args),
        Command::Routes(args) => routes::run(&global, args),
        Command::Trace(args) => trace::run(&global, args),
        Command::Drain(args) => drain::run(&global, args),
        Command::Port(args) => port::run(&global, args),
        Command::Partitions(args) => partitions::run(&global, args),
        Command::Groups(args) => groups::run(&global, args),
        Command::Cc(args) => cc::run(&global, args),
        Command::Caps(args) => caps::run(&global, args),
        Command::Query(args) => query::run(&global, args),
        Command::Check(args) => check::run(&global, args),
        Command::Diff(args) => diff::run(&global, args),
        Command::Export(args) => export::run(&global, args),
        Command::Exporter(args) => exporter::run(&global, args),
        Command::Decode(args) => decode::run(&global, args),
        Command::Pci(args) => pci::run(&global, args),
        Command::Selftest(args) => selftest::run(&global, args),
        Command::Conform(args) => conform::run(&global, args),
        Command::Probe(args) => probe::run(&global, args),
        Command::Sim(args) => sim::run(&global, args),
        Command::Adapter(args) => adapter::run(&global, args),
        Command::InstallLinks { folder } => install_links::run(folder),
        Command::Completions { shell } => completions::run(Cli::command(), *shell),
        Command::Manual { folder } => manual::run(Cli::command(), folder),
    }
}
