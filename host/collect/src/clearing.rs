//! Clearing counters, and telling from a second reading whether that worked.

use std::rc::Rc;
use std::time::Duration;

use madcap_core::policy::performance::Plan;
use madcap_core::wire::{
    Attribute, Class, CounterAttribute, CounterSet, Mad, Method, PortCounters,
    PortCountersExtended, PortNumber, omni_path,
};
use madcap_formats::capture::Addition;
use madcap_model::{
    AttributeRef, Cause, Cleared, Counters, Failure, Gap, Outcome, PortId, Reading, Selection,
    Technology, Topic, decided,
};

use super::Survey;
use super::agent::{Pma, performance_request};
use super::counters::sample;
use super::omni_path_counters::read_back;
use super::write::{Batch, Change, Permit, Sent};

/// More than any counter gains in a second. At 800 Gb/s, the data counters gain a fifth of it.
const FASTEST_PER_SECOND: f64 = 1.25e11;

/// Where narrow counters stop.
const LIMITS: [u64; 5] = [0x3, 0xF, 0xFF, 0xFFFF, 0xFFFF_FFFF];

/// One counter's value before it is cleared.
#[derive(Clone, Copy)]
pub struct Count {
    pub value: u64,
    pub is_error: bool,
}

/// What a second reading shows of a counter. Later ones are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum AfterClear {
    Cleared,
    Kept,
    /// It has grown, from its old value or from 0.
    Unclear,
}

impl Count {
    fn judge(self, after: u64, sent: Sent, now: Duration) -> AfterClear {
        let most = now.saturating_sub(sent.at).as_secs_f64() * FASTEST_PER_SECOND;
        if self.value == 0 || after < self.value {
            AfterClear::Cleared
        } else if LIMITS.contains(&after) && sent.answer.is_ok() {
            // A narrow counter can fill again at once.
            AfterClear::Unclear
        } else if after == self.value || after as f64 > most {
            AfterClear::Kept
        } else if sent.answer.is_ok() && !self.is_error {
            // On an idle port, our own MADs soon outnumber what was there.
            AfterClear::Cleared
        } else {
            AfterClear::Unclear
        }
    }
}

impl AfterClear {
    fn outcome(self, sent: Sent, attribute: AttributeRef) -> Outcome {
        match self {
            Self::Cleared => Outcome::Done,
            Self::Unclear => Outcome::Unknown(Failure { attribute, cause: Cause::NoLower }.into()),
            Self::Kept => sent.had_no_effect(attribute),
        }
    }
}

/// The clearing of one port, or on Omni-Path of several at once.
pub struct Clear<'s> {
    pma: Rc<Pma<'s>>,
    /// `None` on Omni-Path.
    plan: Option<Plan>,
    ports: Vec<(PortId, Counters)>,
    /// What the Sets select. It leaves out what could not be read, so that no value is lost unseen.
    selected: CounterSet,
    /// What the user wants cleared.
    wanted: CounterSet,
    /// Sets of optional attributes, which may be refused.
    pub extras: Vec<Mad>,
}

impl<'s> Clear<'s> {
    /// To clear those of the `wanted` counters that `before` has.
    pub fn new(
        pma: Rc<Pma<'s>>,
        plan: Plan,
        at: PortId,
        before: &Counters,
        wanted: CounterSet,
    ) -> Self {
        // A device may keep both widths in one register, so clearing one would lose the other.
        let half_read = before.failure().map_or(CounterSet::EMPTY, |_| plan.in_both_widths());
        Self {
            pma,
            plan: Some(plan),
            ports: vec![(at, before.clone())],
            selected: before.seen().without(half_read) & wanted,
            wanted: plan.counters().without(before.unsupported()) & wanted,
            extras: Vec::new(),
        }
    }

    pub(super) fn select_nothing(&mut self) {
        self.selected = CounterSet::EMPTY;
    }

    async fn send_infiniband(&self, permit: &Permit, plan: Plan) -> Reading<()> {
        let (port, before) = (self.ports[0].0.port, &self.ports[0].1);
        let narrow = plan.narrow() & self.selected;
        let wide = decided(plan.wide()).unwrap_or_default() & self.selected;
        let mut answers = Vec::new();
        // If the narrow attribute could not be read, it is left alone.
        let was_read = before.gap().is_none() || !narrow.without(wide).is_empty();
        if was_read && !narrow.is_empty() {
            answers.push(self.pma.set(permit, set::<PortCounters>(port, narrow).as_ref()).await);
        }
        if !wide.is_empty() {
            let request = set::<PortCountersExtended>(port, wide);
            let answer = self.pma.set(permit, request.as_ref()).await;
            // An agent that refused to show this attribute has nothing in it to clear.
            let has_nothing_to_do = wide.without(narrow).is_empty()
                && answer.is_err_and(|gap| gap.unless_refused() != gap);
            answers.extend((!has_nothing_to_do).then_some(answer));
        }
        for extra in &self.extras {
            let _ = self.pma.set(permit, extra.as_ref()).await;
        }
        answers.into_iter().collect()
    }

    fn judge(&self, before: &Counters, after: Reading<Counters>, sent: Sent) -> Cleared {
        let after = match after {
            Ok(after) => after,
            Err(gap) => return Cleared::alike(Outcome::Unknown(gap), self.wanted),
        };
        let (mut cleared, mut worst, mut unread) = (CounterSet::EMPTY, AfterClear::Cleared, None);
        for counter in self.selected.iter() {
            let count = Count {
                // Only a value below those of both widths shows that both were cleared.
                value: before.lowest(counter),
                is_error: counter.is_error(),
            };
            // With one width missing, the other does not show that both are clear.
            let is_half = self.plan.is_some_and(|it| it.in_both_widths().contains(counter));
            let doubt = after.failure().filter(|_| is_half).map_or(Ok(()), |it| Err(it.into()));
            match doubt.and(after.as_read(counter)) {
                Ok(value) => {
                    let after_clear = match count.judge(value, sent, self.pma.session().now()) {
                        AfterClear::Unclear
                            if value > count.value && before.as_read(counter) == Ok(value) =>
                        {
                            AfterClear::Kept
                        }
                        after_clear => after_clear,
                    };
                    if after_clear == AfterClear::Cleared {
                        cleared = cleared | CounterSet::of(&[counter]);
                    }
                    worst = worst.max(after_clear);
                }
                Err(gap) => unread = Some(gap),
            }
        }
        // "Not done" says which counters are left, so it needs certainty about each.
        let outcome = match (unread, before.failure()) {
            (Some(gap), _) => Outcome::Unknown(gap),
            (_, Some(failure)) if self.selected != self.wanted && worst != AfterClear::Unclear => {
                Outcome::NotDone(failure.into())
            }
            _ => worst.outcome(sent, self.attribute()),
        };
        Cleared { outcome, cleared, left: self.wanted.without(cleared) }
    }
}

fn set<A: CounterAttribute>(port: PortNumber, counters: CounterSet) -> Mad {
    performance_request(Method::SET, &A::request(port, counters))
}

impl Change for Clear<'_> {
    type Report = Vec<(PortId, Cleared)>;

    fn attribute(&self) -> AttributeRef {
        let id = self.plan.map_or(omni_path::ClearPortStatus::ID, |_| PortCounters::ID);
        AttributeRef::new(Class::PERFORMANCE, id)
    }

    async fn send(&self, permit: &Permit) -> Reading<()> {
        match (self.plan, self.ports[0].1.failure()) {
            (_, Some(failure)) if self.selected.is_empty() => Err(failure.into()),
            (Some(plan), _) => self.send_infiniband(permit, plan).await,
            (None, _) => {
                let ports = self.ports.iter().map(|it| it.0.port).collect();
                let mut request = omni_path::Mad::clear_request(ports, self.selected);
                request.pad();
                self.pma.set(permit, request.as_ref()).await
            }
        }
    }

    async fn read_back(&self, sent: Sent) -> Self::Report {
        if self.pma.session().may_ask(Addition::ReadBack).is_err() {
            let unread = self.ports[0].1.failure().map(|it| Outcome::NotDone(it.into()));
            return self.report(unread.unwrap_or(sent.taken_at_its_word()));
        }
        let ports: Vec<PortId> = self.ports.iter().map(|it| it.0).collect();
        let after = match self.plan {
            Some(plan) => vec![sample(&self.pma, plan, ports[0].port).await],
            None => read_back(&self.pma, &ports).await,
        };
        let both = self.ports.iter().zip(after);
        both.map(|((at, before), after)| (*at, self.judge(before, after, sent))).collect()
    }

    fn report(&self, outcome: Outcome) -> Self::Report {
        self.ports.iter().map(|it| (it.0, Cleared::alike(outcome, self.wanted))).collect()
    }
}

impl<'s> Survey<'s> {
    /// What it takes to clear the counters that the last sample of the selection holds.
    pub fn plan_clearing(&self, selection: Selection) -> Vec<Batch<Clear<'s>>> {
        let batch = |at: PortId| {
            let sample = |port| Some((port, self.snapshot().port(port)?.sample().ok()?.clone()));
            let ports: Vec<(PortId, Counters)> =
                self.served_by(at, selection).into_iter().filter_map(sample).collect();
            if self.session.may_ask(Addition::ReadBack).is_err() {
                ports.iter().for_each(|it| self.note_not_asked(it.0, Topic::ReadBack));
            }
            let pma = Rc::new(self.answering_pma(at).ok()?);
            let changes = if self.session.technology() == Technology::OmniPath {
                let together = |ports: &[(PortId, Counters)]| Clear {
                    pma: Rc::clone(&pma),
                    plan: None,
                    ports: ports.to_vec(),
                    selected: ports[0].1.seen(),
                    wanted: ports[0].1.of_its_fabric().without(ports[0].1.unsupported()),
                    extras: Vec::new(),
                };
                ports.chunk_by(|a, b| a.1.seen() == b.1.seen()).map(together).collect()
            } else {
                let plan = self.pma(at).ok()?.1;
                let alone = |(port, before): &(PortId, Counters)| {
                    Clear::new(Rc::clone(&pma), plan, *port, before, CounterSet::ALL)
                };
                ports.iter().map(alone).collect()
            };
            Some(Batch { to: self.addressee(at).ok()?, changes })
        };
        self.agents(selection).into_iter().filter_map(batch).collect()
    }
}

/// Takes the counters that a Set selects from a reply to a Get.
type Counts<'a> = dyn Fn(&Mad) -> Vec<Count> + 'a;

/// The reset of one attribute, by a Set that the caller has made.
pub struct Reset<'a> {
    pma: &'a Pma<'a>,
    set: Mad,
    get: Mad,
    counts: Box<Counts<'a>>,
    before: Reading<Vec<Count>>,
}

impl<'a> Reset<'a> {
    /// Reads the counters once, to have something to hold the second reading against.
    pub async fn new(
        pma: &'a Pma<'a>,
        set: Mad,
        get: Mad,
        counts: impl Fn(&Mad) -> Vec<Count> + 'a,
    ) -> Self {
        let before = async {
            pma.session().may_ask(Addition::ReadBack)?;
            Ok::<_, Gap>(counts(&pma.send(get.clone()).await?))
        };
        let before = before.await;
        Self { pma, set, get, counts: Box::new(counts), before }
    }
}

impl Change for Reset<'_> {
    type Report = Outcome;

    fn attribute(&self) -> AttributeRef {
        AttributeRef::new(Class::PERFORMANCE, self.set.header.attribute_id())
    }

    async fn send(&self, permit: &Permit) -> Reading<()> {
        self.pma.set(permit, self.set.as_ref()).await
    }

    async fn read_back(&self, sent: Sent) -> Outcome {
        if let Some(refused) = sent.refused() {
            return refused;
        }
        if self.pma.session().may_ask(Addition::ReadBack).is_err() {
            return sent.taken_at_its_word();
        }
        let after = match self.pma.send(self.get.clone()).await {
            Ok(reply) => (self.counts)(&reply),
            Err(gap) => return Outcome::Unknown(gap),
        };
        let now = self.pma.session().now();
        match &self.before {
            Ok(before) if !before.is_empty() => {
                let each =
                    before.iter().zip(after).map(|(it, after)| it.judge(after.value, sent, now));
                each.max().unwrap_or(AfterClear::Cleared).outcome(sent, self.attribute())
            }
            _ if !after.is_empty() && after.iter().all(|it| it.value == 0) => Outcome::Done,
            _ => sent.taken_at_its_word(),
        }
    }

    fn report(&self, outcome: Outcome) -> Outcome {
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What reading `after`, 1 ms after the Set, shows of a counter that stood at `before`.
    fn after_clear(before: u64, after: u64, is_error: bool, is_answered: bool) -> AfterClear {
        let lost = Failure::of_smp(PortCounters::ID, Cause::Timeout).into();
        let sent =
            Sent { answer: if is_answered { Ok(()) } else { Err(lost) }, at: Duration::ZERO };
        Count { value: before, is_error }.judge(after, sent, Duration::from_millis(1))
    }

    #[test]
    fn a_lower_value_shows_a_clear_even_without_a_reply() {
        assert_eq!(after_clear(500, 2, true, false), AfterClear::Cleared);
        assert_eq!(after_clear(500, 500, true, true), AfterClear::Kept);
    }

    #[test]
    fn a_higher_value_shows_a_clear_only_for_traffic_after_a_reply() {
        assert_eq!(after_clear(500, 900, false, true), AfterClear::Cleared);
        assert_eq!(after_clear(500, 900, false, false), AfterClear::Unclear);
        assert_eq!(after_clear(500, 900, true, true), AfterClear::Unclear);
        // No link carries this much in the time.
        assert_eq!(after_clear(500, 1 << 40, false, true), AfterClear::Kept);
    }

    #[test]
    fn a_narrow_counter_may_have_filled_again() {
        assert_eq!(after_clear(0xFFFF, 0xFFFF, true, true), AfterClear::Unclear);
    }
}
