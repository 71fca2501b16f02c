//! The one way to change a device.
//!
//! 1. What the change will destroy is written out first. If that fails, nothing is sent.
//! 2. Just before a node's Sets, its LID is confirmed to lead to it.
//! 3. Each Set is followed by a read, which alone decides what is reported.
//! 4. Every change gets a report, also when the run is interrupted or the port fails.

use std::cell::{Cell, OnceCell};
use std::io;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use madcap_core::wire::{Guid, Lid};
use madcap_model::{AttributeRef, Cause, Failure, Gap, Outcome, PortId, Reading, Reason};

use super::{NODES_AT_ONCE, REQUESTS_PER_NODE, Survey};
use crate::error::{Error, Result};
use crate::interrupt;

/// What it takes to send a Set. Only this module can make one.
pub struct Permit {
    is_used: Cell<bool>,
}

impl Permit {
    pub(super) fn note_use(&self) {
        self.is_used.set(true);
    }
}

/// How the Sets of one change went.
#[derive(Clone, Copy)]
pub struct Sent {
    /// A Set that got no answer may still have been applied, and one that did may not have been.
    pub answer: Reading<()>,
    pub at: Duration,
}

impl Sent {
    /// The outcome of a single Set that the device turned down.
    pub(super) fn refused(self) -> Option<Outcome> {
        self.answer.err().filter(|gap| gap.is_refusal()).map(Outcome::NotDone)
    }

    /// For a replay that has no reading back.
    pub(super) fn taken_at_its_word(self) -> Outcome {
        self.answer.map_or_else(Outcome::Unknown, |()| Outcome::Done)
    }

    /// For a change that reads back as it was before.
    pub(super) fn had_no_effect(self, attribute: AttributeRef) -> Outcome {
        Outcome::NotDone(
            self.answer.err().unwrap_or(Failure { attribute, cause: Cause::NotKept }.into()),
        )
    }
}

#[allow(async_fn_in_trait, reason = "queries run on one thread, so none need be `Send`")]
pub trait Change {
    type Report;

    /// What it sets, to name in a failure.
    fn attribute(&self) -> AttributeRef;

    async fn send(&self, permit: &Permit) -> Reading<()>;

    async fn read_back(&self, sent: Sent) -> Self::Report;

    /// The report of a change that never came to be read back.
    fn report(&self, outcome: Outcome) -> Self::Report;
}

/// A LID, and whom the user means by it.
#[derive(Clone, Copy)]
pub struct Addressee {
    pub lid: Lid,
    pub owner: Owner,
}

#[derive(Clone, Copy)]
pub enum Owner {
    /// A LID port of the snapshot.
    Port(PortId),
    /// The node or port with this GUID.
    Guid(Guid),
    /// The same, where there is good reason already: the subnet administrator gave the LID, or the
    /// node has answered at the LID that the user gave. Only another node's answer counts against
    /// it, since a front end needs neither SMPs nor M_Keys for its own work.
    Presumed(Guid),
    /// The user gave the LID itself.
    Whoever,
}

/// The changes for one agent.
pub struct Batch<C> {
    pub to: Addressee,
    pub changes: Vec<C>,
}

pub struct Written<Report> {
    /// One for each change, in order.
    pub reports: Vec<Report>,
    /// Whether every change was answered as accepted, whatever reading back then showed.
    pub are_accepted: bool,
    /// What ended the run early, unless it was a signal. Pass it on after the reports.
    pub error: Option<Error>,
}

impl Survey<'_> {
    /// Makes the changes, once `write_out` has put what they destroy in a safe place. It fails only
    /// if that does. A dry run stops short of the Sets.
    pub fn write<C: Change>(
        &self,
        batches: &[Batch<C>],
        is_dry_run: bool,
        write_out: impl FnOnce() -> io::Result<()>,
    ) -> Result<Written<C::Report>> {
        self.sort();
        write_out().map_err(Error::NotWrittenOut)?;
        if !is_dry_run {
            interrupt::defer();
        }
        let entry = |change| Entry {
            change,
            permit: Permit { is_used: false.into() },
            is_accepted: false.into(),
            report: OnceCell::new(),
        };
        let ledger: Vec<Vec<Entry<'_, C>>> =
            batches.iter().map(|batch| batch.changes.iter().map(entry).collect()).collect();
        // Writing out may have taken long, so nothing that was learnt of the routes still counts.
        let witness = self.scratch();
        let each = async |(batch, entries): (&Batch<C>, &Vec<Entry<'_, C>>)| {
            if entries.is_empty() || interrupt::is_deferred() {
                return;
            }
            let confirmed = self.confirm_by(&witness, batch.to).await;
            let dry_run = if is_dry_run { Err(Gap::Skipped(Reason::DryRun)) } else { Ok(()) };
            stream::iter(entries)
                .for_each_concurrent(REQUESTS_PER_NODE, |entry| {
                    self.carry_out(entry, confirmed.and(dry_run))
                })
                .await;
        };
        let all = stream::iter(batches.iter().zip(&ledger));
        let error = self.session.run(all.for_each_concurrent(NODES_AT_ONCE, each)).err();
        let are_accepted = ledger.iter().flatten().all(|entry| entry.is_accepted.get());
        let reports = ledger.into_iter().flatten().map(Entry::finish).collect();
        Ok(Written { reports, are_accepted, error })
    }

    async fn carry_out<C: Change>(&self, entry: &Entry<'_, C>, may_go_on: Reading<()>) {
        let Entry { change, permit, is_accepted, report } = entry;
        let made = match may_go_on {
            Err(gap) => change.report(Outcome::NotDone(gap)),
            Ok(()) if interrupt::is_deferred() => return,
            Ok(()) => {
                let at = self.session.now();
                match change.send(permit).await {
                    // A Set that a capture lacks went nowhere.
                    Err(gap)
                        if !permit.is_used.get() || gap.cause() == Some(Cause::NotRecorded) =>
                    {
                        change.report(Outcome::NotDone(gap))
                    }
                    answer => {
                        is_accepted.set(answer.is_ok());
                        change.read_back(Sent { answer, at }).await
                    }
                }
            }
        };
        report.get_or_init(|| made);
    }
}

/// It outlives the queries, so that a run that is cut off still knows what it has sent.
struct Entry<'a, C: Change> {
    change: &'a C,
    permit: Permit,
    is_accepted: Cell<bool>,
    report: OnceCell<C::Report>,
}

impl<C: Change> Entry<'_, C> {
    fn finish(self) -> C::Report {
        let Self { change, permit, report, .. } = self;
        let stopped = Failure { attribute: change.attribute(), cause: Cause::Stopped }.into();
        report.into_inner().unwrap_or_else(|| match permit.is_used.get() {
            true => change.report(Outcome::Unknown(stopped)),
            false => change.report(Outcome::NotDone(stopped)),
        })
    }
}
