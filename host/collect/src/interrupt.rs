//! Ending on Ctrl-C with a word, with no half-written file, and with no Set unaccounted for.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use madcap_formats::save::abandon_saving;
use nix::sys::signal::{SigHandler, SigSet, Signal, raise, signal};

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// A signal ends the program at once.
    Immediate,
    /// The same, for a write that has sent no Set yet.
    BeforeWrite,
    Deferring,
    /// The same, for a program that runs until it is stopped, and has only to tidy up.
    DeferringQuietly,
    Deferred(Signal),
}

static STATE: Mutex<State> = Mutex::new(State::Immediate);

static LAST_ACT: OnceLock<fn()> = OnceLock::new();

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Call this before any other thread is started, or a signal may go to that one.
/// `tell` passes a message on to the user.
pub fn watch(tell: fn(&str)) -> nix::Result<()> {
    let signals = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP];
    let signals = SigSet::from_iter(signals.into_iter().filter(|&it| !is_ignored(it)));
    // With SIGXFSZ held back, a write past the file size limit fails like one to a full disk.
    (signals | Signal::SIGXFSZ).thread_block()?;
    thread::spawn(move || -> nix::Result<()> {
        loop {
            let signal = signals.wait()?;
            // While this is held, no write can begin.
            let mut state = state();
            if *state == State::DeferringQuietly {
                *state = State::Deferred(signal);
                continue;
            } else if *state != State::Deferring {
                let _no_more_saving = abandon_saving();
                LAST_ACT.get().into_iter().for_each(|act| act());
                tell(match *state {
                    State::BeforeWrite => "interrupted; nothing was changed",
                    State::Deferred(_) => "interrupted again; some Sets may have been applied",
                    _ => "interrupted",
                });
                return end_by(signal);
            }
            *state = State::Deferred(signal);
            tell(
                "interrupted; waiting for the Sets already sent, so as to report them. Interrupt again to stop without a report",
            );
        }
    });
    Ok(())
}

pub fn expect_write() {
    *state() = State::BeforeWrite;
}

/// From now on, the first signal only asks the program to stop.
pub fn defer() {
    let mut state = state();
    if !matches!(*state, State::Deferred(_) | State::DeferringQuietly) {
        *state = State::Deferring;
    }
}

/// The same, with nothing said.
pub fn defer_quietly() {
    *state() = State::DeferringQuietly;
}

/// Lets `work` make a write that tidies up, though the program has been asked to stop.
pub fn despite_signal<T>(work: impl FnOnce() -> T) -> T {
    let before = std::mem::replace(&mut *state(), State::DeferringQuietly);
    let result = work();
    let mut state = state();
    if !matches!(*state, State::Deferred(_)) {
        *state = before;
    }
    result
}

/// Has `act` called before a signal ends the program.
pub fn before_ending(act: fn()) {
    LAST_ACT.get_or_init(|| act);
}

pub fn is_deferred() -> bool {
    matches!(*state(), State::Deferred(_))
}

pub fn end_if_deferred() {
    let state = *state();
    if let State::Deferred(signal) = state {
        let _ = end_by(signal);
    }
}

/// Ending by the signal itself tells a shell to stop its loop too.
fn end_by(signal: Signal) -> nix::Result<()> {
    SigSet::from(signal).thread_unblock()?;
    raise(signal)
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
