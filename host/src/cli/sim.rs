//! `madcap sim serve`.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use madcap_fabric::{Fabric, Server};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;

use super::exit::Exit;
use crate::error::{Result, Usage};
use crate::source::{Global, simulated, time};

const LOG_LINES: usize = 1024;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Serve a simulated fabric to programs under ibsim-run; type `help` for the console
    Serve(Serve),
}

#[derive(clap::Args)]
pub struct Serve {
    /// demo, busy, fat-tree:HOSTS, pod:HOSTS, a .toml scenario, or anything that --from reads
    spec: PathBuf,
    /// Start with no LIDs and no Active port, for a real subnet manager
    #[arg(long)]
    cold: bool,
    /// Run this image under QEMU in place of that node
    #[arg(long, value_name = "NODE=IMAGE", value_parser = |text: &str| node_and_path(text).ok_or("expected a switch or an adapter and a file, as in spine-1=madcap-board"))]
    firmware: Vec<(String, PathBuf)>,
    /// Let the process that listens on this Unix socket be that node
    #[arg(long, value_name = "NODE=SOCKET", value_parser = |text: &str| node_and_path(text).ok_or("expected a node and a socket, as in spine-1=switch.sock"))]
    attach: Vec<(String, PathBuf)>,
    /// Keep the EEPROMs of those switches in this folder, from one run to the next
    #[arg(long, value_name = "FOLDER", requires = "firmware")]
    eeprom_dir: Option<PathBuf>,
    /// Tell a client of a lost request only after this time; a bare number is in milliseconds
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, "ms"))]
    drop_delay: Option<Duration>,
    /// The name by which clients find this simulator
    #[arg(long, value_name = "NAME", env = "IBSIM_SOCKNAME", default_value = "sim")]
    socket_name: String,
}

fn node_and_path(text: &str) -> Option<(String, PathBuf)> {
    let parts = text.split_once('=').filter(|(node, image)| !node.is_empty() && !image.is_empty());
    parts.map(|(node, image)| (node.into(), image.into()))
}

pub fn run(global: &Global, Args::Serve(args): &Args) -> Result<Exit> {
    if global.names_a_source() {
        return Err(Usage::TakesNoSource("`sim serve`").into());
    }
    if global.record.is_some() {
        return Err(Usage::NothingToRecord("`sim serve`").into());
    }
    let scenario = simulated::scenario(global, &args.spec)?;
    let fabric = Fabric::new(if args.cold { scenario.cold() } else { scenario })?;
    let mut fabric = with_firmware(fabric, args)?;
    for (node, socket) in &args.attach {
        fabric.attach_socket(node, socket)?;
    }
    let mut server = Server::bind(fabric, &args.socket_name)?;
    server.set_drop_delay(args.drop_delay.unwrap_or_default());
    let stop = stop_signals().map_err(io::Error::from)?;
    let _ = writeln!(io::stdout(), "ready");
    // A thread writes the log, so that a pipe that nobody reads costs lines and not the server.
    let (log, lines) = mpsc::sync_channel::<String>(LOG_LINES);
    thread::spawn(move || lines.iter().try_for_each(|line| writeln!(io::stderr(), "{line}")));
    server.run(io::stdin().as_fd(), stop.as_fd(), io::stdout(), |line| drop(log.try_send(line)))?;
    Ok(Exit::Complete)
}

#[cfg(feature = "qemu")]
fn with_firmware(mut fabric: Fabric, args: &Serve) -> Result<Fabric> {
    for (node, image) in &args.firmware {
        fabric.run_firmware(node, image, args.eeprom_dir.as_deref())?;
    }
    Ok(fabric)
}

#[cfg(not(feature = "qemu"))]
fn with_firmware(fabric: Fabric, args: &Serve) -> Result<Fabric> {
    if args.firmware.is_empty() { Ok(fabric) } else { Err(Usage::BuiltWithoutQemu.into()) }
}

fn stop_signals() -> nix::Result<SignalFd> {
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    // A server in a shell's background would be suspended when someone types.
    (signals | Signal::SIGTTIN).thread_block()?;
    SignalFd::new(&signals)
}
