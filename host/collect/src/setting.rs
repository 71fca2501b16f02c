//! Writing one attribute of a congestion agent, and reading it back.

use std::rc::Rc;

use madcap_core::wire::{Attribute, Class, CongestionKeyInfo, Key, Mad, Method};
use madcap_formats::capture::Addition;
use madcap_model::{AttributeRef, Cause, Outcome, Reading};

use super::agent::Cca;
use super::congestion::failure;
use super::write::{Change, Permit, Sent};

/// Whether a reply to a Get has what a Set asked for.
#[derive(Clone, Copy, PartialEq)]
pub enum HasValues {
    Yes,
    No,
    /// No, but some devices would look like this after taking the values.
    NotYet,
}

impl From<bool> for HasValues {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

pub struct Setting<'s> {
    cca: Rc<Cca<'s>>,
    set: Mad,
    holds: Box<dyn Fn(&Mad) -> HasValues>,
}

impl<'s> Setting<'s> {
    pub fn new<A: Attribute>(
        cca: Rc<Cca<'s>>,
        modifier: u32,
        value: &A,
        holds: impl Fn(&A) -> HasValues + 'static,
    ) -> Self {
        let mut set = Mad::request(Class::CONGESTION, Method::SET, A::ID, modifier);
        set.set_data(value);
        Self { cca, set, holds: Box::new(move |reply| holds(&reply.data())) }
    }

    pub fn request(&self) -> &Mad {
        &self.set
    }

    async fn read(&self) -> Reading<Mad> {
        let (id, modifier) = (self.set.header.attribute_id(), self.set.header.modifier());
        if id != CongestionKeyInfo::ID {
            return self.cca.get_with_keys(id, modifier).await;
        }
        // If the Set was applied, only its key opens the agent.
        let key = self.set.data::<CongestionKeyInfo>().cc_key();
        self.cca.with_key(key).get_with_keys(id, modifier).await
    }

    /// Whether the agent has a key. It then drops a Set that lacks it, and may still answer a Get.
    async fn has_key(&self) -> bool {
        let reply = self.cca.get_with_keys(CongestionKeyInfo::ID, 0).await;
        reply.map(|reply| reply.data::<CongestionKeyInfo>()).is_ok_and(|info| {
            info.cc_key() != Key::NONE && !self.cca.has_key() || info.violations() > 0
        })
    }
}

/// An outcome, with the reply that was read back.
pub struct ReadBack(pub Outcome, pub Option<Mad>);

impl From<ReadBack> for Outcome {
    fn from(read_back: ReadBack) -> Self {
        read_back.0
    }
}

impl Change for Setting<'_> {
    type Report = ReadBack;

    fn attribute(&self) -> AttributeRef {
        AttributeRef::new(Class::CONGESTION, self.set.header.attribute_id())
    }

    async fn send(&self, permit: &Permit) -> Reading<()> {
        self.cca.set(permit, self.set.clone()).await
    }

    async fn read_back(&self, sent: Sent) -> Self::Report {
        if let Some(refused) = sent.refused() {
            return ReadBack(refused, None);
        }
        let is_older_capture = self.cca.session().may_ask(Addition::ReadBack).is_err();
        let after = match self.read().await {
            Ok(after) => after,
            // Such a capture has the reading back of some Sets only.
            Err(gap) if is_older_capture && gap.cause() == Some(Cause::NotRecorded) => {
                return ReadBack(sent.taken_at_its_word(), None);
            }
            Err(gap) => return ReadBack(Outcome::Unknown(gap), None),
        };
        let holds = (self.holds)(&after);
        let outcome = if holds == HasValues::Yes {
            Outcome::Done
        } else if holds == HasValues::NotYet && sent.answer.is_ok() {
            Outcome::Unknown(failure(self.attribute().id, Cause::NotKept))
        } else if sent.answer.is_err_and(|gap| gap.is_silence()) && self.has_key().await {
            Outcome::NotDone(failure(self.attribute().id, Cause::PerhapsProtected))
        } else {
            sent.had_no_effect(self.attribute())
        };
        ReadBack(outcome, Some(after))
    }

    fn report(&self, outcome: Outcome) -> Self::Report {
        ReadBack(outcome, None)
    }
}
