//! The work order: each cable that someone should touch, once, with all that is wrong with it.

use madcap_analysis::check::{Area, Code, Facts, Finding, Report};
use madcap_analysis::traffic::is_of_signal;
use madcap_model::NamedPlace;
use rustc_hash::FxHashMap;

use super::catalog::Catalog;
use super::tables::{Cell, Column, Table};

/// States and MTUs are the subnet manager's doing, and most counters are about traffic.
fn needs_hands(finding: &Finding) -> bool {
    match &finding.facts {
        Facts::Errors { counters } => counters.iter().any(|it| is_of_signal(it.counter)),
        Facts::TrafficSaturated { .. } => false,
        _ if matches!(finding.code, Code::WrongRail | Code::LinkGone) => true,
        _ => finding.code.is_about_cables() && finding.code.area() != Area::States,
    }
}

struct Job<'a> {
    ends: &'a [NamedPlace],
    faults: Vec<String>,
    /// That of its gravest finding.
    step: &'a str,
}

pub fn order(catalog: &Catalog<'_>, report: &Report) -> Table {
    let (mut jobs, mut by_cable) = (Vec::new(), FxHashMap::default());
    for finding in report.findings.iter().chain(&report.notices).filter(|it| needs_hands(it)) {
        for (index, ends) in finding.places.iter().enumerate() {
            if ends.iter().all(|end| end.panel_name().is_empty()) {
                continue;
            }
            // A finding at one port is about its whole cable.
            let peer = ends[0].id().and_then(|at| catalog.snapshot.port(at)?.peer.ok());
            let peer = peer.filter(|_| ends.len() == 1).map(|at| catalog.labels.name_port(at));
            let mut cable = Vec::from_iter(ends.iter().chain(&peer).map(ToString::to_string));
            cable.sort();
            let job = *by_cable.entry(cable).or_insert_with(|| {
                let step = finding.advice.as_deref().unwrap_or(finding.next_step);
                jobs.push((Job { ends, faults: Vec::new(), step }, peer));
                jobs.len() - 1
            });
            // The evidence is that of the first place, unless it says that it is the same at all.
            let is_shared =
                finding.alike.is_some() && !matches!(finding.facts, Facts::Errors { .. });
            jobs[job].0.faults.push(match index == 0 || is_shared {
                true => format!("{}: {}.", finding.title, finding.what_was_seen()),
                false => format!("{}.", finding.title),
            });
        }
    }
    let row = |(job, peer): (Job<'_>, Option<NamedPlace>)| {
        let far = job.ends.get(1).or(peer.as_ref());
        let end = |end: &NamedPlace| Cell::Places(vec![catalog.place(end)]);
        let text = |text: String| Cell::Text(catalog.text(text));
        vec![
            end(&job.ends[0]),
            far.map_or_else(|| text("no known peer".into()), end),
            text(identity(catalog, report, [Some(&job.ends[0]), far])),
            text(job.faults.join(" ")),
            text(job.step.into()),
        ]
    };
    let serials = match catalog.snapshot.has_cables() {
        true => "",
        false => " Serial numbers were not read: `madcap export html --cables` adds them.",
    };
    Table {
        id: "work",
        title: "Work order",
        note: format!(
            "Each cable to touch, the gravest first. Where a front panel calls a port by another name than its number, that is in brackets.{serials}"
        ),
        empty: "No cable needs touching.",
        columns: ["One end", "Other end", "Cable", "Fault", "What to do"].map(Column::text).into(),
        rows: jobs.into_iter().map(row).collect(),
    }
}

/// What is printed on the modules in these ports, and what the plan has for them.
fn identity(catalog: &Catalog<'_>, report: &Report, ends: [Option<&NamedPlace>; 2]) -> String {
    let ports = || ends.into_iter().flatten().filter_map(NamedPlace::id);
    let modules = ports().filter_map(|at| catalog.snapshot.port(at)?.module().ok());
    let rows = ports().filter_map(|at| report.plan_rows.get(&at));
    let mut parts = Vec::from_iter(
        modules.map(|it| it.label().to_string()).chain(rows.map(|row| format!("plan: {row}"))),
    );
    parts.dedup();
    parts.join("; ")
}
