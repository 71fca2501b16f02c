//! How long a key stays protected once someone has asked without it.

use core::time::Duration;

#[derive(Debug)]
pub(super) struct Lease {
    end: Option<Duration>,
}

impl Lease {
    pub const fn new() -> Self {
        Self { end: None }
    }

    /// A wrong key starts the lease, unless it is running. A period of 0 never ends.
    pub fn start(&mut self, now: Duration, seconds: u16) {
        if self.end.is_none() && seconds > 0 {
            self.end = Some(now.saturating_add(Duration::from_secs(seconds.into())));
        }
    }

    /// The right key shows that its owner is still there.
    pub fn stop(&mut self) {
        self.end = None;
    }

    pub fn end(&self) -> Option<Duration> {
        self.end
    }

    /// True once, when the end has come.
    pub fn has_run_out(&mut self, now: Duration) -> bool {
        self.end.take_if(|end| *end <= now).is_some()
    }
}
