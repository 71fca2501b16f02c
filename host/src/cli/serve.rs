//! `madcap sim serve`.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::mpsc;
use std::thread;

use madcap_fabric::{Fabric, Server};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;

use super::Exit;
use super::args::Serve;
use crate::error::{Error, Result};
use crate::source::Global;

const LOG_LINES: usize = 1024;

pub fn serve(global: &Global, args: &Serve) -> Result<Exit> {
    if global.names_a_source() {
        return Err(Error::Usage(
            "`sim serve` takes its fabric as SPEC, and no other source".into(),
        ));
    }
    if global.record.is_some() {
        return Err(Error::Usage(
            "--record saves what madcap itself asks; give it to a client of `sim serve`".into(),
        ));
    }
    let scenario = global.scenario(&args.spec)?;
    let mut fabric = Fabric::new(if args.cold { scenario.cold() } else { scenario })?;
    for (node, image) in &args.firmware {
        let started = fabric.run_firmware(node, image, args.eeprom_dir.as_deref());
        started.map_err(|error| Error::Usage(format!("--firmware: {error}")))?;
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

fn stop_signals() -> nix::Result<SignalFd> {
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    // A server in a shell's background would be suspended when someone types.
    (signals | Signal::SIGTTIN).thread_block()?;
    SignalFd::new(&signals)
}
