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

impl Live {
    pub fn new(session: Session, keys: Keys, source: Source) -> Self {
        Self { session, keys, source }
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Lets `time` pass, on a simulator's clock and on the wall's.
    pub fn rest(&self, time: Duration) -> Result<()> {
        let began = Instant::now();
        self.session.wait_until(self.session.now() + time)?;
        thread::sleep(time.saturating_sub(began.elapsed()));
        Ok(())
    }

    pub fn survey<'a>(&'a self, names: &'a NameMap) -> Survey<'a> {
        self.session.view.iter().for_each(View::forget);
        Survey::new(&self.session, &self.keys, names, self.source.clone())
    }
}
