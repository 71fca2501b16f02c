//! Sweeping a fabric that may be changing.
//!
//! Tables that are read while the subnet manager rewrites them show faults that never were.

use crate::check::{self, Area, Criteria, Policy};
use crate::collect::{READINGS, Survey, Suspects, Sweep, Wants};
use crate::error::Result;
use crate::snapshot::Snapshot;

/// One changed entry is enough to start again, so a few faults stand for all.
const FAULTS_TO_READ_AGAIN: usize = 8;

/// Sweeps a fabric that has been walked. If its routes look wrong and it has changed meanwhile,
/// all is read again.
pub fn sweep_settled(survey: &Survey<'_>, sweep: Sweep) -> Result<()> {
    let session = survey.session();
    for reading in 1..=READINGS {
        if reading > 1 {
            survey.forget();
            session.run(survey.walk(Wants::EVERYTHING))??;
        }
        session.run(survey.sweep(sweep))?;
        let suspects = sweep.tables.and_then(|_| suspects(&survey.snapshot()));
        let Some(suspects) = suspects else { return Ok(()) };
        if !session.run(survey.has_changed(&suspects))? {
            return Ok(());
        }
    }
    survey.mark_changed_routes();
    Ok(())
}

/// `None` if the routes look right.
fn suspects(snapshot: &Snapshot) -> Option<Suspects> {
    let criteria = Criteria { policy: &Policy::default(), earlier: None, plan: None, host: None };
    let mut faults = check::check(snapshot, criteria).findings;
    faults
        .retain(|it| matches!(it.code.area(), Area::Unicast | Area::CreditLoops | Area::Multicast));
    let mut suspects = Suspects::default();
    for fault in faults.iter().take(FAULTS_TO_READ_AGAIN) {
        match fault.lids.first() {
            Some(&lid) => suspects.lids.push(lid),
            None => {
                suspects.switches.extend(fault.sites.iter().flatten().take(1).map(|it| it.guid))
            }
        }
    }
    suspects.lids.sort_unstable();
    suspects.lids.dedup();
    (!faults.is_empty()).then_some(suspects)
}
