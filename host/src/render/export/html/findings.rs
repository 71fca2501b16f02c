//! What was found, and what could not be read or judged.

use madcap_analysis::check::{Area, Code, Facts, Finding, Report, Severity};
use madcap_model::text::safe;
use madcap_model::{NamedPlace, Topic};
use serde::Serialize;

use super::catalog::{Catalog, Place};
use crate::render::Scene;
use crate::render::check::{summary, unjudged_subject};

#[derive(Serialize)]
pub struct Verdicts {
    summary: Vec<(&'static str, String)>,
    /// Errors, warnings, notices, and then those that a policy accepts.
    findings: Vec<FindingData>,
    failures: Vec<FailureData>,
    skipped: Vec<(String, String)>,
    unjudged: Vec<(String, String)>,
}

#[derive(Serialize)]
struct FindingData {
    code: &'static str,
    severity: Severity,
    title: &'static str,
    evidence: String,
    next_step: &'static str,
    advice: Option<String>,
    places: Vec<Vec<Place>>,
    hops: Vec<Vec<Place>>,
    /// The nodes that its evidence may name only some of.
    named: Vec<Place>,
    breaks_routes: bool,
    /// The policy's reason.
    accepted: Option<String>,
}

#[derive(Serialize)]
struct FailureData {
    subject: String,
    why: String,
    /// Whether it is the ports' neighbours that did not answer, and not their own nodes.
    of_neighbour: bool,
    places: Vec<Place>,
}

pub fn verdicts(catalog: &Catalog<'_>, scene: &Scene<'_>, report: &Report) -> Verdicts {
    let standing = report.findings.iter().chain(&report.notices).map(|it| (it, None));
    let accepted = report.accepted.iter().map(|it| (&it.0, Some(safe(it.1.as_bytes()))));
    let failures = scene.gaps.failed().map(|group| FailureData {
        subject: group.topic.at(group.places.len()),
        why: group.why.to_string(),
        of_neighbour: group.topic == Topic::Neighbour,
        places: group.places.iter().map(|it| Place::At(catalog.index(it.guid), it.port)).collect(),
    });
    let unjudged = report.unjudged.iter().map(|it| (unjudged_subject(it), safe(it.why.as_bytes())));
    Verdicts {
        summary: summary(report, scene, catalog.labels),
        findings: standing.chain(accepted).map(|it| finding_data(catalog, it.0, it.1)).collect(),
        failures: failures.collect(),
        skipped: Vec::from_iter(
            scene.gaps.skipped().map(|it| (it.topic.at(it.places.len()), it.why.to_string())),
        ),
        unjudged: unjudged.collect(),
    }
}

fn finding_data(catalog: &Catalog<'_>, finding: &Finding, accepted: Option<String>) -> FindingData {
    let named: &[NamedPlace] = match &finding.facts {
        Facts::NodesMissing { nodes, .. } | Facts::NodesExtra { nodes, .. } => nodes,
        Facts::SwitchesGone { switches, .. } => switches,
        Facts::FewerUplinks { short_of, .. } | Facts::LopsidedUplinks { short_of, .. } => short_of,
        Facts::FewerAdapters { leaves, .. } => leaves,
        _ => &[],
    };
    FindingData {
        code: finding.code.name(),
        severity: finding.severity,
        title: finding.title,
        evidence: finding.evidence(),
        next_step: finding.next_step,
        advice: finding.advice.clone(),
        places: finding.places.iter().map(|ends| catalog.places(ends)).collect(),
        hops: finding.hops.iter().map(|ends| catalog.places(ends)).collect(),
        named: catalog.places(named),
        breaks_routes: finding.severity == Severity::Error
            && (matches!(finding.code.area(), Area::Unicast | Area::Lids)
                || finding.code == Code::LinkNotActive),
        accepted,
    }
}
