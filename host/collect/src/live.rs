//! An open way into a fabric.

use madcap_model::{NameMap, Source};

use crate::administrator::View;
use crate::{Keys, Session, Survey};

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

    pub fn survey<'a>(&'a self, names: &'a NameMap) -> Survey<'a> {
        self.session.view.iter().for_each(View::forget);
        Survey::new(&self.session, &self.keys, names, self.source.clone())
    }
}
