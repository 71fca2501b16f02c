//! `check`: the findings by kind, and then what could not be judged.

use std::io::{self, Write};

use madcap_analysis::check::{
    Alike, Ends, Facts, Finding, PlanTally, Report, Routing, Severity, Unjudged, Uplinks,
    assumption,
};
use madcap_model::text::{count, grouped, safe, some_of};
use madcap_model::{AnyLid, ModuleLabel, NamedPlace, Row, Selection};
use serde::Serialize;

use super::gaps::{section, write_key_hint};
use super::out::{Column, Out, Tone, cell};
use super::{Labels, Scene, View, overview};

/// How many findings of one kind are printed. The JSON has them all.
const LISTED: usize = 25;

pub fn ends_text(ends: &[NamedPlace]) -> String {
    ends.iter().map(NamedPlace::to_string).collect::<Vec<_>>().join(" to ")
}

/// Where a finding is, and what was seen there.
pub fn sentence(finding: &Finding) -> String {
    let names_its_places =
        matches!(finding.facts, Facts::WrongRail { .. } | Facts::FactoryNames { .. });
    let place = finding
        .places
        .first()
        .filter(|_| !names_its_places)
        .map(|first| format!("{}: ", ends_text(first)));
    place.unwrap_or_default() + &finding.evidence()
}

pub fn unjudged_subject(unjudged: &Unjudged) -> String {
    let extent = unjudged.extent.map(|(number, noun)| format!(" ({})", count(number, noun)));
    format!("{}{}", unjudged.area.title(), extent.unwrap_or_default())
}

/// One line for the checks that were merely not asked for, each with what it needs.
fn not_asked(report: &Report) -> Option<String> {
    let checks = report.unjudged.iter().filter_map(|it| Some((it.area.title(), it.needs?)));
    let groups = Vec::from_iter(checks);
    let groups = groups.chunk_by(|a, b| a.1 == b.1).map(|alike| {
        format!("{} ({})", Vec::from_iter(alike.iter().map(|it| it.0)).join(", "), alike[0].1)
    });
    let line = Vec::from_iter(groups).join("; ");
    (!line.is_empty()).then(|| format!("Not asked for: {line}."))
}

/// Titled lines about the fabric and its routes.
pub fn summary(
    report: &Report,
    scene: &Scene<'_>,
    labels: &Labels<'_>,
) -> Vec<(&'static str, String)> {
    let mut lines = vec![
        ("Fabric", overview::source(scene.snapshot, labels)),
        ("Nodes", overview::nodes(scene.snapshot)),
        ("Links", overview::links(scene.snapshot)),
    ];
    if !scene.selection.is_fabric() {
        let nodes = count(scene.selection.nodes(scene.snapshot).count(), "node");
        lines.push((
            "Judged",
            format!("only the target's {nodes}, its links, and the routes within it"),
        ));
    }
    if let Some(PlanTally { cables, in_place, rows }) = report.plan {
        let rows = (rows > cables).then(|| format!(", from {}", count(rows, "row")));
        lines.push((
            "Plan",
            format!(
                "{} of {} in place{}",
                grouped(in_place),
                count(cables, "cable"),
                rows.unwrap_or_default()
            ),
        ));
    }
    if let Some(Routing {
        pairs,
        reachable,
        broken,
        unknown,
        uplinks,
        credit_loops,
        has_real_lanes,
        wanted: _,
    }) = report.routing
    {
        let others = [(broken, "broken"), (unknown, "unknown")].into_iter().filter(|it| it.0 > 0);
        let others: String =
            others.map(|(pairs, what)| format!(", {} {what}", grouped(pairs))).collect();
        lines.extend((pairs > 0).then(|| {
            let tally = format!("{} of {}", grouped(reachable), grouped(pairs));
            ("Routes", format!("{tally} adapter pairs reachable{others}"))
        }));
        lines.extend(
            scene.snapshot.adaptive_routing_note(Selection::FABRIC).map(|it| ("Adaptive", it)),
        );
        lines.extend(uplinks.map(|Uplinks { least, most, .. }| {
            let spread = match least == most {
                true => "even: none carries more than its share of the routes".into(),
                false => format!(
                    "on the most uneven switch, one uplink carries the routes to {} and another to {}",
                    count(most as usize, "LID"),
                    grouped(least)
                ),
            };
            ("Uplinks", spread)
        }));
        lines.extend((credit_loops == Some(0) && pairs > 0).then(|| {
            ("Deadlock", format!("no credit loop, assuming {}", assumption(has_real_lanes)))
        }));
    }
    lines
}

pub fn verdict(report: &Report, is_complete: bool) -> String {
    let errors = report.findings.iter().filter(|it| it.severity == Severity::Error).count();
    let found = match report.findings.len() {
        0 => "No findings in what was judged".into(),
        all => format!("{} and {}", count(errors, "error"), count(all - errors, "warning")),
    };
    let found = match report.notices.len() {
        0 => found,
        notices => format!("{found}; {}", count(notices, "notice")),
    };
    format!("{found}.{}", if is_complete { "" } else { " Incomplete: something did not answer." })
}

fn one_kind(out: &mut Out, findings: &[Finding]) -> io::Result<()> {
    let Finding { code, severity, title, next_step, .. } = findings[0];
    writeln!(out)?;
    out.line(
        if severity == Severity::Error { Tone::Failed } else { Tone::Warning },
        format!("{}: {title} [{}]", severity.name(), code.name()),
    )?;
    let mut lines = Vec::new();
    for finding in findings.iter().take(LISTED) {
        lines.push(cell(sentence(finding)));
        lines.extend(
            finding
                .hops
                .iter()
                .zip(1..)
                .map(|(hop, number)| cell(format!("  {number}. {}", ends_text(hop)))),
        );
        if let [_, others @ ..] = &finding.places[..]
            && !others.is_empty()
            && !matches!(
                finding.facts,
                Facts::FewerAdapters { .. } | Facts::WrongRail { .. } | Facts::FactoryNames { .. }
            )
        {
            // A node's name is short, and each is a place to go to.
            let limit =
                if others.iter().all(|it| it.len() == 1 && it[0].port.is_none()) { 16 } else { 4 };
            lines.push(cell(format!(
                "  also at {}",
                some_of(others.iter().map(|it| ends_text(it)), limit)
            )));
        }
        lines.extend(finding.advice.iter().map(|advice| Tone::Heading.cell(format!("  {advice}"))));
    }
    lines.extend((findings.len() > LISTED).then(|| {
        cell(format!("and {} more; --json has them all", grouped(findings.len() - LISTED)))
    }));
    if findings.iter().any(|it| it.advice.is_none()) {
        lines.push(Tone::Heading.cell(format!("Next: {next_step}")));
    }
    out.table(
        &[Column::Short(""), Column::Text("")],
        lines.into_iter().map(|line| vec![cell(""), line]),
    )
}

pub fn write_findings(out: &mut Out, report: &Report) -> io::Result<()> {
    [&report.findings, &report.notices]
        .into_iter()
        .flat_map(|all| {
            all.chunk_by(|a, b| (a.code, a.severity, a.title) == (b.code, b.severity, b.title))
        })
        .try_for_each(|alike| one_kind(out, alike))
}

/// Lists those of `unjudged` that something stood in the way of.
pub fn write_unjudged<'a>(
    out: &mut Out,
    unjudged: impl Iterator<Item = &'a Unjudged>,
) -> io::Result<()> {
    let rows = unjudged.filter(|it| it.needs.is_none()).map(|it| {
        vec![
            cell(format!("  {}", unjudged_subject(it))),
            Tone::Skipped.cell(safe(it.why.as_bytes())),
        ]
    });
    section(out, "Not judged", rows.collect())
}

impl View for Report {
    const LISTS_SKIPS: bool = false;

    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let rows = summary(self, scene, labels)
            .into_iter()
            .map(|(title, text)| vec![Tone::Heading.cell(title), cell(text)]);
        out.table(&[Column::Short(""), Column::Text("")], rows)?;
        write_findings(out, self)?;
        let accepted =
            self.accepted.chunk_by(|a, b| (a.0.code, &a.1) == (b.0.code, &b.1)).map(|alike| {
                let places = some_of(
                    alike.iter().map(|it| {
                        it.0.places.first().map_or("the fabric".into(), |it| ends_text(it))
                    }),
                    3,
                );
                let reason = Some(&alike[0].1)
                    .filter(|it| !it.is_empty())
                    .map(|it| format!(": {}", safe(it.as_bytes())));
                vec![
                    cell(format!("  {}", alike[0].0.code.name())),
                    Tone::Skipped.cell(places + &reason.unwrap_or_default()),
                ]
            });
        section(out, "Accepted", accepted.collect())?;
        write_unjudged(out, self.unjudged.iter())?;
        not_asked(self)
            .map_or(Ok(()), |line| writeln!(out).and_then(|()| out.line(Tone::Skipped, line)))
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<'a> {
            #[serde(flatten)]
            verdicts: Verdicts<'a>,
            #[serde(skip_serializing_if = "Option::is_none")]
            plan: Option<PlanTally>,
            #[serde(skip_serializing_if = "Option::is_none")]
            routing: Option<RoutingForm<'a>>,
        }
        #[derive(Serialize)]
        struct RoutingForm<'a> {
            #[serde(flatten)]
            counts: &'a Routing,
            credit_loops_assume: &'static str,
            #[serde(skip_serializing_if = "Option::is_none")]
            adaptive_routing: Option<String>,
        }
        Form {
            verdicts: self.into(),
            plan: self.plan,
            routing: self.routing.as_ref().map(|counts| RoutingForm {
                counts,
                credit_loops_assume: assumption(counts.has_real_lanes),
                adaptive_routing: scene.snapshot.adaptive_routing_note(Selection::FABRIC),
            }),
        }
    }

    fn closing(&self, out: &mut Out, scene: &Scene<'_>) -> io::Result<()> {
        write_key_hint(out, scene.gaps)?;
        writeln!(out)?;
        out.line(Tone::Heading, verdict(self, scene.gaps.is_complete()))
    }
}

/// What a report says, as keys of the JSON.
#[derive(Serialize)]
pub struct Verdicts<'a> {
    findings: Vec<FindingForm<'a>>,
    notices: Vec<FindingForm<'a>>,
    accepted: Vec<FindingForm<'a>>,
    not_judged: Vec<UnjudgedForm<'a>>,
}

#[derive(Serialize)]
struct UnjudgedForm<'a> {
    area: &'static str,
    count: Option<usize>,
    of: Option<&'static str>,
    text: &'a str,
    needs: Option<&'static str>,
}

impl<'a> From<&'a Report> for Verdicts<'a> {
    fn from(report: &'a Report) -> Self {
        let unjudged = |it: &'a Unjudged| UnjudgedForm {
            area: it.area.name(),
            count: it.extent.map(|it| it.0),
            of: it.extent.map(|it| it.1),
            text: &it.why,
            needs: it.needs,
        };
        Self {
            findings: report.findings.iter().map(FindingForm::from).collect(),
            notices: report.notices.iter().map(FindingForm::from).collect(),
            accepted: report
                .accepted
                .iter()
                .map(|(finding, reason)| FindingForm { reason: Some(reason), ..finding.into() })
                .collect(),
            not_judged: report.unjudged.iter().map(unjudged).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct FindingForm<'a> {
    code: &'static str,
    severity: Severity,
    title: &'static str,
    ends: &'a [NamedPlace],
    also_at: &'a [Ends],
    evidence: String,
    facts: FactsForm<'a>,
    next_step: &'a str,
    lids: &'a [AnyLid],
    hops: &'a [Ends],
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

#[derive(Serialize)]
struct FactsForm<'a> {
    #[serde(flatten)]
    facts: &'a Facts,
    #[serde(skip_serializing_if = "Option::is_none")]
    alike: Option<&'a Alike>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    rows: &'a [Row],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    cable: &'a [ModuleLabel],
}

impl<'a> From<&'a Finding> for FindingForm<'a> {
    fn from(finding: &'a Finding) -> Self {
        let (ends, also_at) =
            finding.places.split_first().map_or((&[][..], &[][..]), |(first, rest)| (first, rest));
        let Finding { code, severity, facts, alike, lids, hops, .. } = finding;
        Self {
            code: code.name(),
            severity: *severity,
            title: finding.title,
            ends,
            also_at,
            evidence: finding.evidence(),
            facts: FactsForm {
                facts,
                alike: alike.as_ref(),
                rows: &finding.rows,
                cable: &finding.cable,
            },
            next_step: finding.advice.as_deref().unwrap_or(finding.next_step),
            lids,
            hops,
            reason: None,
        }
    }
}
