//! Ending on Ctrl-C with a word, and with no half-written file left behind.

use std::thread;

use nix::sys::signal::{SigHandler, SigSet, Signal, raise, signal};

use crate::save::abandon_saving;
use crate::text::tell;

pub fn watch() -> nix::Result<()> {
    let signals = SigSet::from_iter(
        [Signal::SIGINT, Signal::SIGTERM].into_iter().filter(|&it| !is_ignored(it)),
    );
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

/// A shell has its background jobs ignore Ctrl-C, and that must stay so.
#[allow(unsafe_code)]
fn is_ignored(kind: Signal) -> bool {
    // SAFETY: this sets no handler of its own, and puts back what was there.
    let before = unsafe {
        signal(kind, SigHandler::SigIgn).and_then(|before| signal(kind, before).map(|_| before))
    };
    matches!(before, Ok(SigHandler::SigIgn))
}
