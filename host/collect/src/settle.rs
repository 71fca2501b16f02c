//! Sweeping a fabric that may be changing.
//!
//! Tables that are read while the subnet manager rewrites them show faults that never were.

use madcap_analysis::check::{self, Area, Criteria, Policy, Report};
use madcap_model::Snapshot;

use crate::error::Result;
use crate::{READINGS, Survey, Suspects, Sweep, Wants};

/// One changed entry is enough to start again, so a few faults stand for all.
const FAULTS_TO_READ_AGAIN: usize = 8;

/// Sweeps a fabric that has been walked. If its routes look wrong and it has changed meanwhile,
/// all is read again.
pub fn sweep_settled(survey: &Survey<'_>, sweep: Sweep) -> Result<()> {
    let policy = Policy::default();
    let criteria = Criteria::of(&policy, madcap_model::Selection::FABRIC);
    settle(survey, sweep, |snapshot| check::check(snapshot, criteria)).map(drop)
}

/// The same with the caller's `judge`. Returns its report, if there is one of what was read last.
pub fn sweep_and_judge(
    survey: &Survey<'_>,
    sweep: Sweep,
    judge: impl Fn(&Snapshot) -> Report,
) -> Result<Option<Report>> {
    let report = settle(survey, sweep, &judge)?;
    // Lanes are read only where links form a cycle, since they take a request for each route.
    let Some(wanted) = report.as_ref().and_then(|it| it.routing.as_ref()?.wanted.as_ref()) else {
        return Ok(report);
    };
    survey.session().run(survey.read_service_levels(wanted))?;
    Ok(Some(judge(&survey.snapshot())))
}

fn settle(
    survey: &Survey<'_>,
    sweep: Sweep,
    judge: impl Fn(&Snapshot) -> Report,
) -> Result<Option<Report>> {
    let session = survey.session();
    for reading in 1..=READINGS {
        if reading > 1 {
            survey.forget();
            session.run(survey.walk(Wants::EVERYTHING))??;
        }
        session.run(survey.sweep(sweep))?;
        if sweep.tables.is_none() {
            return Ok(None);
        }
        survey.sort();
        let report = judge(&survey.snapshot());
        match suspects(&report) {
            Some(suspects) if session.run(survey.has_changed(&suspects))? => {}
            _ => return Ok(Some(report)),
        }
    }
    survey.mark_changed_routes();
    Ok(None)
}

/// `None` if the routes look right.
fn suspects(report: &Report) -> Option<Suspects> {
    let areas = [Area::Unicast, Area::CreditLoops, Area::Multicast];
    let faults =
        Vec::from_iter(report.findings.iter().filter(|it| areas.contains(&it.code.area())));
    let mut suspects = Suspects::default();
    for fault in faults.iter().take(FAULTS_TO_READ_AGAIN) {
        match fault.lids.first() {
            Some(&lid) => suspects.lids.push(lid),
            None => suspects
                .switches
                .extend(fault.places.iter().flatten().take(1).filter_map(|it| it.guid)),
        }
    }
    suspects.lids.sort_unstable();
    suspects.lids.dedup();
    (!faults.is_empty()).then_some(suspects)
}
