//! The metrics of what is wrong, and of what is missing.

use std::io::{self, Write};

use madcap_analysis::check::{Code, Finding, Report};
use madcap_model::{Gaps, NamedPlace};

use super::text::{Names, family, label, tally, word};

pub fn gaps(out: &mut dyn Write, gaps: &Gaps) -> io::Result<()> {
    let skipped = gaps.skipped().map(|it| {
        (
            [label("what", word(it.topic, "")), label("reason", it.why.code())].join(","),
            it.places.len(),
        )
    });
    family(out, "skipped_values", "Values that were not asked for.", tally(skipped))?;
    let failed = gaps.failed().map(|it| {
        (
            [label("what", word(it.topic, "")), label("cause", word(it.why.cause, "cause"))]
                .join(","),
            it.places.len(),
        )
    });
    family(out, "failed_values", "Values that were asked for, and did not come.", tally(failed))?;
    family(
        out,
        "complete",
        "Whether all that was asked for came.",
        [("", u8::from(gaps.is_complete()))],
    )
}

pub fn findings(out: &mut dyn Write, names: Names<'_>, report: &Report) -> io::Result<()> {
    let kind = |code: Code, severity: &str| {
        [label("code", code.name()), label("severity", severity)].join(",")
    };
    // A zero claims a pass.
    let is_judged = |code: &&Code| report.unjudged.iter().all(|it| it.area != code.area());
    let zeros = Code::ALL
        .iter()
        .filter(is_judged)
        .flat_map(|&code| code.severities().map(move |it| (kind(code, it.name()), 0)));
    let found = report.findings.iter().map(|it| (kind(it.code, it.severity.name()), 1));
    family(
        out,
        "findings",
        "Findings of the checks that could be made.",
        tally(zeros.chain(found)),
    )?;
    let end = |(prefix, end): (&str, &NamedPlace)| {
        let port = end.port.map(|port| port.to_string()).unwrap_or_default();
        format!(
            ",{},{},{}",
            label(&format!("{prefix}node"), &end.label),
            label(
                &format!("{prefix}guid"),
                end.guid.map(|guid| guid.to_string()).unwrap_or_default()
            ),
            label(&format!("{prefix}port"), port)
        )
    };
    let ends = |finding: &Finding| {
        let mut place = finding.places.first().cloned().unwrap_or_default();
        if let ([near], Some(history)) = (&place[..], names.history) {
            place.extend(near.id().and_then(|at| names.peer(at)).map(|far| history.name_port(far)));
        }
        String::from_iter(["", "peer_"].into_iter().zip(&place).map(end))
    };
    let each = report.findings.iter().map(|it| (kind(it.code, it.severity.name()) + &ends(it), 1));
    family(out, "finding", "Findings by the place to look at.", tally(each))?;
    let each = report.notices.iter().map(|it| (label("code", it.code.name()) + &ends(it), 1));
    family(out, "notice", "Notices by the place to look at.", tally(each))?;
    let unjudged = report
        .unjudged
        .iter()
        .map(|it| (label("area", it.area.name()), it.extent.map_or(1, |extent| extent.0)));
    family(
        out,
        "not_judged",
        "Things that could not be judged, or 1 for a whole area.",
        tally(unjudged),
    )?;
    let pairs = report.routing.iter().flat_map(|it| {
        [("reachable", it.reachable), ("broken", it.broken), ("unknown", it.unknown)]
    });
    family(
        out,
        "route_pairs",
        "Ordered pairs of adapter ports, by what the tables do with them.",
        pairs.map(|(fate, pairs)| (label("fate", fate), pairs)),
    )
}
