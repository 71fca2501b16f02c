//! `madcap sim serve`.

use std::io::{self, Write};
use std::os::fd::AsFd;

use madcap_fabric::{Fabric, Scenario, Server};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;

use super::Exit;
use super::args::Serve;
use crate::error::{Error, Result};

pub fn serve(args: &Serve) -> Result<Exit> {
    let scenario = Scenario::load(&args.spec)?;
    let mut fabric = Fabric::new(if args.cold { scenario.cold() } else { scenario })?;
    for (node, image) in &args.firmware {
        let started = fabric.run_firmware(node, image, args.eeprom_dir.as_deref());
        started.map_err(|error| Error::Usage(format!("--firmware: {error}")))?;
    }
    let mut server = Server::bind(fabric, &args.socket_name)?;
    server.set_drop_delay(args.drop_delay.unwrap_or_default());
    let stop = stop_signals().map_err(io::Error::from)?;
    let _ = writeln!(io::stdout(), "ready");
    server.run(io::stdin().as_fd(), stop.as_fd(), io::stdout(), io::stderr())?;
    Ok(Exit::Complete)
}

fn stop_signals() -> nix::Result<SignalFd> {
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    // A server in a shell's background would be suspended when someone types.
    (signals | Signal::SIGTTIN).thread_block()?;
    SignalFd::new(&signals)
}
