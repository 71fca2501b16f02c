//! Ending on Ctrl-C with a word, and with no half-written file left behind.

use std::thread;

use nix::sys::signal::{SigSet, Signal, raise};

use super::tell;
use crate::snapshot::abandon_saving;

pub fn watch() -> nix::Result<()> {
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    // With SIGXFSZ held back, a write past the file size limit fails like one to a full disk.
    (signals | Signal::SIGXFSZ).thread_block()?;
    thread::spawn(move || {
        let signal = signals.wait()?;
        let _no_more_saving = abandon_saving();
        tell("interrupted");
        // Ending by the signal itself tells a shell to stop its loop too.
        signals.thread_unblock()?;
        raise(signal)
    });
    Ok(())
}
