//! Sweeping a fabric again and again, with a full discovery only when something may have changed.

use std::thread;
use std::time::{Duration, Instant};

use madcap_analysis::check::{self, Area, Criteria, Policy, Report, Severity};
use madcap_core::wire::Counter;
use madcap_model::{CablePlan, Cause, Gaps, NameMap, Samples, Selection, Snapshot, ThisHost};

use crate::{CounterDetail, Error, Live, Survey, Sweep, Wants, sweep_settled};

/// A link that comes up leaves no trace in the counters, so only a discovery finds it.
const REDISCOVER_WITHIN: Duration = Duration::from_secs(15 * 60);

pub struct Monitor<'a> {
    interval: Duration,
    sweep: Sweep,
    policy: Policy,
    plan: Option<CablePlan>,
    /// It is called for each round, since a PCIe link can slow down at any time.
    this_host: &'a dyn Fn() -> Option<ThisHost>,
    /// Of the last round.
    samples: Option<Samples>,
}

/// The result of one sweep.
pub struct Round<'a> {
    pub snapshot: &'a Snapshot,
    pub gaps: Gaps,
    pub report: Report,
    pub started: Instant,
    /// False if only the counters were read again.
    pub is_discovery: bool,
}

impl Round<'_> {
    /// Whether something is wrong that may mend at any moment, by itself or by a subnet manager.
    fn may_mend(&self) -> bool {
        let managed = [Area::States, Area::Lids, Area::Managers, Area::Unicast, Area::Multicast];
        let mut errors = self.report.findings.iter().filter(|it| it.severity == Severity::Error);
        self.gaps.has_cause(Cause::LocalPortDown)
            || self.gaps.has_cause(Cause::Changed)
            || errors.any(|it| managed.contains(&it.code.area()))
    }
}

impl<'a> Monitor<'a> {
    pub fn new(
        interval: Duration,
        sweep: Sweep,
        policy: Policy,
        plan: Option<CablePlan>,
        this_host: &'a dyn Fn() -> Option<ThisHost>,
    ) -> Self {
        Self { interval, sweep, policy, plan, this_host, samples: None }
    }

    /// Sweeps until the port fails, or `publish` does.
    pub fn watch<E: From<Error>>(
        &mut self,
        live: &Live,
        names: &NameMap,
        publish: impl Fn(&Round<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let opened = Instant::now();
        let mut known: Option<(Survey<'_>, Instant)> = None;
        loop {
            let (session, started) = (live.session(), Instant::now());
            // This moves a simulator's clock on. A real one has got there by itself.
            session.wait_until(opened.elapsed())?;
            let timeouts = session.stats().timeouts;
            known.take_if(|(_, discovered)| {
                discovered.elapsed() + self.interval > REDISCOVER_WITHIN
            });
            if let Some((survey, _)) = &known {
                session.run(survey.read_counters(Selection::FABRIC, CounterDetail::Ports))?;
                session.run(survey.sweep_cables(self.sweep))?;
            }
            let has_changed = known
                .take_if(|(survey, _)| {
                    session.stats().timeouts > timeouts || self.has_lost_links(&survey.snapshot())
                })
                .is_some();
            let (is_discovery, timeouts) = (known.is_none(), session.stats().timeouts);
            let (survey, discovered) = match known.take() {
                Some(known) => known,
                None => {
                    let survey = live.survey(names);
                    session.run(survey.walk(Wants::EVERYTHING))??;
                    sweep_settled(&survey, self.sweep)?;
                    (survey, started)
                }
            };
            let may_mend = {
                let snapshot = survey.snapshot();
                let round = self.judge(&snapshot, started, is_discovery);
                publish(&round)?;
                round.may_mend()
            };
            // What was silent may be back by the next sweep, and a manager may have mended the rest.
            let is_settled = session.stats().timeouts == timeouts && !has_changed && !may_mend;
            known = is_settled.then_some((survey, discovered));
            thread::sleep(self.interval.saturating_sub(started.elapsed()));
        }
    }

    fn has_lost_links(&self, snapshot: &Snapshot) -> bool {
        snapshot.ports().any(|(node, port)| {
            let before = self.samples.as_ref().and_then(|all| all.get(&node.id(port.number)));
            let counts =
                [before, port.sample().ok()].map(|sample| sample?.get(Counter::LinkDowned).ok());
            matches!(counts, [Some(before), Some(now)] if before != now)
        })
    }

    /// Judges `snapshot` as the next round, so that errors count as rising since the last.
    pub fn judge<'s>(
        &mut self,
        snapshot: &'s Snapshot,
        started: Instant,
        is_discovery: bool,
    ) -> Round<'s> {
        let (host, earlier) = ((self.this_host)(), self.samples.replace(snapshot.samples()));
        let criteria = Criteria {
            policy: &self.policy,
            earlier: earlier.as_ref(),
            since: None,
            selection: Selection::FABRIC,
            plan: self.plan.as_ref(),
            host: host.as_ref(),
        };
        let report = check::check(snapshot, criteria);
        Round { snapshot, gaps: self.sweep.gaps(snapshot), report, started, is_discovery }
    }
}
