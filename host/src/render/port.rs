//! `port`: a port before and after it is switched.

use std::collections::BTreeMap;
use std::io;

use madcap_collect::PortAction;
use madcap_core::policy::Rate;
use madcap_core::policy::link::Verdict;
use madcap_core::wire::{AttributeId, Class, PortNumber, PortState};
use madcap_model::{
    AttributeRef, Gap, NodeRef, Outcome, OutcomeForm, PortId, Reading, Reason, Snapshot, Tagged,
    Topic,
};
use serde::Serialize;

use super::out::{Out, Tone};
use super::{Labels, Scene, View, WriteView};

pub struct PortControl {
    at: PortId,
    name: String,
    action: PortAction,
    before: Reading<Condition>,
    after: Reading<Condition>,
    /// The state that a link reaches on this fabric.
    goal: PortState,
    pub outcome: Outcome,
}

#[derive(Clone, Serialize)]
struct Condition {
    #[serde(serialize_with = "as_text")]
    state: PortState,
    physical_state: String,
    rate: Option<Rate>,
    /// What both ends allow, if that is more.
    expected_rate: Option<Rate>,
}

fn as_text<S: serde::Serializer>(state: &PortState, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(state)
}

impl Condition {
    fn of(snapshot: &Snapshot, at: PortId) -> Reading<Self> {
        let port = snapshot.port(at).ok_or(Gap::NOT_REQUESTED)?;
        let (info, link) = (port.attribute()?, snapshot.link(snapshot.node(at.guid), port));
        let expected_rate = match link.filter(|_| port.rate.is_ok()).map(|it| it.verdict()) {
            Some(Ok(Verdict::Degraded { expected })) => Some(expected),
            _ => None,
        };
        let (state, physical_state) = (info.state(), info.physical_state());
        Ok(Self { state, physical_state, rate: port.rate.ok(), expected_rate })
    }

    fn text(&self) -> String {
        match (self.rate, self.expected_rate) {
            (Some(rate), Some(best)) => {
                format!("{} at {rate}, though both ends allow {best}", self.state)
            }
            (Some(rate), None) => format!("{} at {rate}", self.state),
            (None, _) => format!("{} ({})", self.state, self.physical_state),
        }
    }
}

impl PortControl {
    pub fn new(snapshot: &Snapshot, at: PortId, action: PortAction) -> Self {
        Self {
            at,
            name: Labels::new(snapshot).port(at.guid, at.port),
            action,
            before: Condition::of(snapshot, at),
            after: Err(Gap::NOT_REQUESTED),
            goal: PortState::ACTIVE,
            outcome: Outcome::DRY_RUN,
        }
    }

    pub fn note_result(&mut self, snapshot: &Snapshot, goal: PortState) {
        (self.after, self.goal) = (Condition::of(snapshot, self.at), goal);
    }

    pub fn has_failed_to_train(&self) -> bool {
        self.action != PortAction::Disable
            && self.after.as_ref().is_ok_and(|it| it.state < self.goal)
    }

    /// The verb, and its past.
    fn words(&self) -> (&'static str, &'static str) {
        match self.action {
            PortAction::Disable => ("disable", "disabled"),
            PortAction::Enable => ("enable", "enabled"),
            PortAction::Reset => ("reset", "reset"),
        }
    }
}

impl View for PortControl {
    fn text(&self, out: &mut Out, _: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let ends = Vec::from_iter(labels.ends(self.at).iter().map(ToString::to_string));
        let before = self.before.as_ref().map_or_else(ToString::to_string, Condition::text);
        out.line(Tone::Plain, format!("{}: {before}", ends.join(" to ")))
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Write<'a> {
            #[serde(flatten)]
            node: NodeRef<'a>,
            port: PortNumber,
            action: &'static str,
            #[serde(flatten)]
            outcome: OutcomeForm,
            after: Tagged<&'a Condition>,
        }
        let write = Write {
            node: scene.snapshot.node(self.at.guid).node_ref(),
            port: self.at.port,
            action: self.words().0,
            outcome: OutcomeForm::new(self.outcome, self.outcome),
            after: Tagged::of(&self.after),
        };
        BTreeMap::from([("writes", [write])])
    }
}

impl WriteView for PortControl {
    const TOPIC: Topic = Topic::PortControl;
    const ATTRIBUTE: AttributeRef = AttributeRef::new(Class::SUBNET, AttributeId::PORT_INFO);

    fn before<'a>(&'a self, _: &'a Scene<'a>) -> impl Serialize {
        Tagged::of(&self.before)
    }

    fn outcomes(&self) -> impl Iterator<Item = (PortId, Outcome, String)> {
        [(self.at, self.outcome, self.outcome.to_string())].into_iter()
    }

    fn summary(&self) -> String {
        let (name, (verb, past)) = (&self.name, self.words());
        match (self.outcome, &self.after) {
            (Outcome::DRY_RUN, _) => format!("This would {verb} {name}. Nothing was changed."),
            (Outcome::NotDone(Gap::Skipped(Reason::AlreadySo)), _) => {
                let is_down = self.before.as_ref().is_ok_and(|it| it.state == PortState::DOWN);
                let advice = match self.action {
                    PortAction::Enable if is_down => {
                        " Its link is down: check the cable, and whether the other end is disabled."
                    }
                    _ => "",
                };
                format!("{name} is {past} already. Nothing was changed.{advice}")
            }
            (Outcome::NotDone(_), _) => format!("{name} was not {past}."),
            (Outcome::Done, _) if self.action == PortAction::Disable => format!(
                "{name} was disabled. It stays so until `madcap port enable`, or until its device restarts."
            ),
            (outcome, after) => {
                let was = if outcome == Outcome::Done { "was" } else { "may have been" };
                let advice = match after {
                    _ if !self.has_failed_to_train() => "",
                    Ok(after) if after.state > PortState::DOWN => {
                        " Check that a subnet manager runs."
                    }
                    _ => {
                        " Check the cable and the other end; `madcap cables` has the firmware's advice."
                    }
                };
                let now = after
                    .as_ref()
                    .map_or("cannot be read".into(), |it| format!("is {}", it.text()));
                format!("{name} {was} {past}, and now {now}.{advice}")
            }
        }
    }
}
