//! How a command ends: its last output, and its exit status.

use std::io::{self, ErrorKind};

use madcap_model::{Gaps, Selection, Snapshot};

use crate::error::{Error, Result};
use crate::render::brief::Nagios;
use crate::render::local::{LocalView, Origin};
use crate::render::{self, Scene, View, WriteView};
use crate::source::Global;
use crate::source::host::Source;

/// The exit statuses.
#[derive(Clone, Copy)]
pub enum Exit {
    Complete = 0,
    Findings = 1,
    BadInput = 2,
    Incomplete = 3,
}

/// A plugin has the same four numbers, with meanings of its own.
impl From<Nagios> for Exit {
    fn from(state: Nagios) -> Self {
        match state {
            Nagios::Ok => Self::Complete,
            Nagios::Warning => Self::Findings,
            Nagios::Critical => Self::BadInput,
            Nagios::Unknown => Self::Incomplete,
        }
    }
}

impl Exit {
    /// The status once a result has been written.
    pub fn after(written: io::Result<()>, is_complete: bool) -> Result<Self> {
        match written {
            // A reader such as `head` has seen enough, which is no error.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ if is_complete => Ok(Self::Complete),
            _ => Ok(Self::Incomplete),
        }
    }

    /// Findings count for more than gaps.
    pub fn or_findings(self, has_findings: bool) -> Self {
        if has_findings { Self::Findings } else { self }
    }
}

pub fn show(
    global: &Global,
    view: &impl View,
    snapshot: &Snapshot,
    selection: Selection,
    gaps: &Gaps,
) -> Result<Exit> {
    let written = render::show(view, &Scene { snapshot, selection, gaps }, global.json);
    Exit::after(written, gaps.is_complete())
}

pub fn show_host(source: &Source<'_>, global: &Global, view: &impl LocalView) -> Result<Exit> {
    let (kind, name) = match source {
        Source::Host => ("host", "/sys".into()),
        Source::Copy(path) => ("file", path.display().to_string()),
        Source::Demo => ("simulator", "demo".into()),
    };
    let notes = view.notes();
    let written = render::local::show(view, &notes, &Origin { kind, name }, global.json);
    Exit::after(written, notes.is_complete())
}

/// Shows the end of a write, which `error` may have cut short.
pub fn conclude(
    global: &Global,
    view: &impl WriteView,
    scene: &Scene<'_>,
    error: Option<madcap_collect::Error>,
) -> Result<Exit> {
    let shown = render::show_after(view, scene, global.json);
    error
        .map_or(Ok(()), |error| Err(error.into()))
        .and_then(|()| Exit::after(shown, scene.gaps.is_complete()))
        .map_err(
            // The status of bad input would tell a script that nothing has changed.
            |error| if view.may_have_changed() { Error::AfterWrite(error.into()) } else { error },
        )
}
