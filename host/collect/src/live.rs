//! An open way into a fabric.

use std::thread;
use std::time::{Duration, Instant};

use madcap_model::{NameMap, Source};

use crate::administrator::View;
use crate::{Keys, Result, Session, Survey};

/// A way into a fabric, real or simulated.
pub struct Live {
    session: Session,
    keys: Keys,
    source: Source,
}

/// A simulator has a clock of its own, which moves only when it is waited for.
#[derive(Clone, Copy)]
pub struct Moment {
    pub wall: Instant,
    session: Duration,
}

impl Live {
    pub fn new(session: Session, keys: Keys, source: Source) -> Self {
        Self { session, keys, source }
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn now(&self) -> Moment {
        Moment { wall: Instant::now(), session: self.session.now() }
    }

    /// Waits until `time` has passed `since` then, on both clocks.
    pub fn rest(&self, since: Moment, time: Duration) -> Result<()> {
        self.session.wait_until(since.session + time)?;
        thread::sleep(time.saturating_sub(since.wall.elapsed()));
        Ok(())
    }

    pub fn survey<'a>(&'a self, names: &'a NameMap) -> Survey<'a> {
        self.session.view.iter().for_each(View::forget);
        Survey::new(&self.session, &self.keys, names, self.source.clone())
    }
}
