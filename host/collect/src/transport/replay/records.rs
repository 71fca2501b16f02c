//! The counters of each Omni-Path port in a capture, whichever ports were asked for with it.

use std::collections::VecDeque;

use madcap_core::wire::omni_path::{DataCounters, ErrorCounters, Mad, PortSelection};
use madcap_core::wire::{Attribute, AttributeId, Class, PortNumber, Status};
use madcap_formats::capture::End;
use rustc_hash::FxHashMap;

use super::events::Question;
use super::{Attempt, Fate};

/// An agent, an attribute, a mask of virtual lanes and a port.
type Key = (End, AttributeId, u32, PortNumber);

/// Each record is kept with the index of the event that brought it.
#[derive(Default)]
pub struct Records(FxHashMap<Key, VecDeque<(usize, Vec<u8>)>>);

impl Records {
    pub fn of<'a>(attempts: impl Iterator<Item = Attempt<'a>>) -> Self {
        let mut records = Self::default();
        attempts.for_each(|attempt| _ = records.add(attempt));
        records
    }

    fn add(&mut self, Attempt { question, fate, reply }: Attempt<'_>) -> Option<()> {
        let (Fate::Answered(index), (request, keys)) = (fate, keys(question)?) else { return None };
        let reply = Mad::from_bytes(reply?).ok().filter(|it| it.header().status() == Status::OK)?;
        let (selection, all) = reply.payload().split_at_checked(size_of::<PortSelection>())?;
        let size = all.len().checked_div(keys.len()).filter(|&size| size > 0)?;
        (request.payload().get(..selection.len()) == Some(selection)).then_some(())?;
        for (key, record) in keys.into_iter().zip(all.chunks_exact(size)) {
            self.0.entry(key).or_default().push_back((index, record.to_vec()));
        }
        Some(())
    }

    /// The fate of a request for ports that all have records, and its reply. Each record is given
    /// once, so that no rate is made up.
    pub fn take(&mut self, question: &Question) -> Option<(Fate, Vec<u8>)> {
        let (request, keys) = keys(question)?;
        keys.iter().all(|key| self.0.contains_key(key)).then_some(())?;
        let (mut reply, mut last) = (request.reply(Status::OK), 0);
        reply.append(request.payload().get(..size_of::<PortSelection>())?).ok()?;
        for key in &keys {
            let Some((index, record)) = self.0.get_mut(key)?.pop_front() else {
                return Some((Fate::NotRecorded, Vec::new()));
            };
            reply.append(&record).ok()?;
            last = last.max(index);
        }
        Some((Fate::Answered(last), reply.as_ref().to_vec()))
    }
}

fn keys(question: &Question) -> Option<(Mad, Vec<Key>)> {
    let request = Mad::from_bytes(&question.mad()).ok()?;
    let (class, id) = (request.header().class(), request.header().attribute_id());
    (class == Class::PERFORMANCE && [DataCounters::ID, ErrorCounters::ID].contains(&id))
        .then_some(())?;
    let selection: PortSelection = request.data().ok()?;
    let keys =
        selection.ports().iter().map(|port| (question.to, id, selection.lanes(), port)).collect();
    Some((request, keys))
}
