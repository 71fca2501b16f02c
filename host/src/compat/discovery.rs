//! Discovering the fabric, or a part of it, for the front ends.

use std::cell::Ref;
use std::ops::Deref;

use madcap_collect::{Result, Survey, Wants};
use madcap_core::wire::Guid;
use madcap_model::{Gaps, Selection, Snapshot, Target, Topic};

use super::flag::Flag;
use super::options::{Addressing, Call};
use super::remote::{Asked, Backend, Destination};
use super::warn;

pub const WANTS: Wants = Wants { switch_info: true, ..Wants::LINKS };

/// What is known so far.
pub enum Known<'a> {
    Live(Ref<'a, Snapshot>),
    File(&'a Snapshot),
}

impl Deref for Known<'_> {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        match self {
            Self::Live(snapshot) => snapshot,
            Self::File(snapshot) => snapshot,
        }
    }
}

impl Backend<'_> {
    pub fn known(&self) -> Known<'_> {
        match self {
            Self::Live(survey) => Known::Live(survey.snapshot()),
            Self::File(snapshot) => Known::File(snapshot),
        }
    }

    /// Finds the whole fabric, and names on standard error what did not answer.
    pub fn discover(&self, wants: Wants) -> Asked<()> {
        self.discover_by(async |survey| survey.walk(wants).await)
    }

    /// The same, by a `walk` that gives something more. A file gives nothing.
    pub fn discover_by<T: Default>(
        &self,
        walk: impl AsyncFnOnce(&Survey<'_>) -> Result<T>,
    ) -> Asked<T> {
        let more = match self {
            Self::Live(survey) => self.wait(walk(survey))?.map_err(|error| error.to_string())?,
            Self::File(_) => T::default(),
        };
        report_failures(&self.known(), Selection::FABRIC);
        Ok(more)
    }

    /// Finds one node.
    fn examine(&self, target: &Target, wants: Wants) -> Asked<Guid> {
        let selection = match self {
            Self::Live(survey) => {
                self.wait(survey.examine(target, wants))?.map_err(|error| error.to_string())?
            }
            Self::File(_) => Selection::of(self.find(target)?.0.guid, None),
        };
        report_failures(&self.known(), selection);
        selection.node().ok_or(format!("nothing has {target}"))
    }

    /// The same for a destination. If that was named by GUID, no other node will do.
    pub fn examine_at(&self, to: Destination, wants: Wants) -> Asked<Guid> {
        let (found, known) = (self.examine(&to.target(), wants)?, self.known());
        let ports = &known.node(found).ports;
        match to.guid() {
            Some(meant) if meant != found && ports.iter().all(|port| port.guid != Some(meant)) => {
                Err(format!("the LID of {meant} leads to another node, {found}"))
            }
            _ => Ok(found),
        }
    }

    /// The node that `-D ROUTE`, `-G GUID` or `-S GUID` names, if one of them was given.
    pub fn named_node(&self, call: &Call) -> Option<Asked<Guid>> {
        let guid = call.named_guid();
        let (addressing, text) = call
            .value(Flag::Direct)
            .map(|route| (Addressing::Route, route))
            .or(guid.map(|it| (Addressing::Guid, it)))?;
        let found = self.resolve(call, addressing, text).and_then(|to| self.examine_at(to, WANTS));
        Some(found.map_err(|cause| format!("Failed to find {text}: {cause}")))
    }
}

fn report_failures(snapshot: &Snapshot, selection: Selection) {
    for group in Gaps::of(snapshot, selection, &[Topic::Fdr10]).failed() {
        for place in group.places {
            let name = super::port_text::name(snapshot.node(place.guid));
            let port = place.port.map(|port| format!(" port {port}")).unwrap_or_default();
            let side = if group.topic == Topic::Neighbour { "behind" } else { "at" };
            warn(format!("{side} \"{name}\" {}{port}: {}", place.guid, group.why));
        }
    }
}
