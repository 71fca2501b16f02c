//! The work order: each cable that someone should touch, once, with all that is wrong with it.

use madcap_analysis::check::{Area, Code, Ends, Facts, Finding, Report};
use madcap_analysis::traffic::is_of_signal;
use madcap_core::wire::Counter;
use madcap_model::text::{count, few};
use madcap_model::{NamedPlace, PortId, Snapshot};
use rustc_hash::FxHashMap;

use super::catalog::Catalog;
use super::tables::{Cell, Column, Table};

const FOR_ERRORS: &str =
    "Clean and reseat the cable at both ends. If errors keep coming, replace it.";

/// States and MTUs are the subnet manager's doing, and most counters are about traffic.
fn needs_hands(finding: &Finding) -> bool {
    let is_of_cable =
        |it| is_of_signal(it) || matches!(it, Counter::LinkDowned | Counter::IntegrityErrors);
    match &finding.facts {
        Facts::Errors { counters } => counters.iter().any(|it| is_of_cable(it.counter)),
        Facts::TrafficSaturated { .. } => false,
        _ if finding.code == Code::WrongRail || is_of_absence(finding) => true,
        _ => finding.code.is_about_cables() && finding.code.area() != Area::States,
    }
}

fn is_of_absence(finding: &Finding) -> bool {
    matches!(finding.code, Code::CableMissing | Code::LinkGone | Code::SwitchGone)
}

/// Whether one action mends all its cables, so that doing it for each would undo it.
fn is_one_move(finding: &Finding) -> bool {
    matches!(finding.code, Code::CableSwapped | Code::WrongRail)
}

/// What is wrong at one of a finding's places.
fn fault(finding: &Finding, place: usize) -> String {
    let (severity, title, seen) = (finding.severity.name(), finding.title, finding.what_was_seen());
    let has_counters = matches!(finding.facts, Facts::Errors { .. });
    // The evidence is that of the first place, unless it covers them all.
    let covers_all = is_one_move(finding) || (finding.alike.is_some() && !has_counters);
    let is_of_one_end =
        has_counters || matches!(finding.code.area(), Area::BitErrors | Area::Modules);
    match place == 0 || covers_all {
        true if is_of_one_end => {
            format!("{title} ({severity}): at {}, {seen}.", finding.places[place][0])
        }
        true => format!("{title} ({severity}): {seen}."),
        false => format!("{title} ({severity})."),
    }
}

fn step(finding: &Finding) -> &str {
    match finding.facts {
        Facts::Errors { .. } => FOR_ERRORS,
        // Its advice is about one of its cables.
        Facts::NodesMissing { .. } => finding.next_step,
        Facts::SwitchesGone { .. } => {
            "Check that the switch has power. If it has, check this cable."
        }
        _ => finding.advice.as_deref().unwrap_or(finding.next_step),
    }
}

/// A cable, or all those of a switch or a host that is missing.
struct Job {
    near: Vec<NamedPlace>,
    far: Vec<NamedPlace>,
    faults: Vec<String>,
    steps: Vec<String>,
}

struct Jobs<'a> {
    catalog: &'a Catalog<'a>,
    all: Vec<Job>,
    /// The cable that a port lacks is another than the one that it has.
    by_port: FxHashMap<(PortId, bool), usize>,
}

impl Jobs<'_> {
    fn is_here(&self, end: &NamedPlace) -> bool {
        end.guid.is_some_and(|guid| self.catalog.snapshot.find(guid).is_some())
    }

    /// The index of the job for these ends, which is added if none of them has one yet.
    fn job(&mut self, finding: &Finding, near: Vec<NamedPlace>, far: Vec<NamedPlace>) -> usize {
        let ports = near.iter().chain(&far).filter_map(NamedPlace::id);
        let keys = Vec::from_iter(ports.map(|at| (at, is_of_absence(finding))));
        let known = keys.iter().find_map(|key| self.by_port.get(key).copied());
        let index = known.unwrap_or_else(|| {
            self.all.push(Job { near, far, faults: Vec::new(), steps: Vec::new() });
            self.all.len() - 1
        });
        self.by_port.extend(keys.into_iter().map(|key| (key, index)));
        index
    }

    fn note(&mut self, job: usize, fault: String, step: String) {
        let Job { faults, steps, .. } = &mut self.all[job];
        for (all, text) in [(faults, fault), (steps, step)] {
            if !all.contains(&text) {
                all.push(text);
            }
        }
    }

    fn add(&mut self, finding: &Finding) {
        let is_cable = |ends: &&Ends| ends.iter().any(|end| !end.panel_name().is_empty());
        let cables = Vec::from_iter(finding.places.iter().filter(is_cable));
        let has_lost_a_node = cables.iter().all(|ends| !ends.iter().all(|end| self.is_here(end)));
        if is_of_absence(finding) && has_lost_a_node && cables.len() > 1 {
            return self.add_missing_node(finding, &cables);
        }
        let mut first = None;
        for (place, ends) in finding.places.iter().enumerate().filter(|it| is_cable(&it.1)) {
            // A finding at one port is about its whole cable.
            let peer = ends[0].id().and_then(|at| self.catalog.snapshot.port(at)?.peer.ok());
            let far = ends.get(1).cloned().or(peer.map(|at| self.catalog.labels.name_port(at)));
            let job = self.job(finding, vec![ends[0].clone()], far.into_iter().collect());
            let step = match *first.get_or_insert(job) {
                first if first != job && is_one_move(finding) => {
                    format!("Job {} moves this cable too. Only check where it ends.", first + 1)
                }
                // The plan's finding has said the same.
                _ if finding.code == Code::LinkGone && !self.all[job].steps.is_empty() => continue,
                _ => step(finding).into(),
            };
            self.note(job, fault(finding, place), step);
        }
    }

    /// So many cables are not all loose, so this is one job: the device, and the ports that led to it.
    fn add_missing_node(&mut self, finding: &Finding, cables: &[&Ends]) {
        let ends = || cables.iter().copied().flatten();
        let far = Vec::from_iter(ends().filter(|end| self.is_here(end)).cloned());
        let border = cables.iter().filter(|ends| ends.iter().any(|end| self.is_here(end)));
        let lost = border.copied().flatten().chain(ends()).find(|end| !self.is_here(end));
        let near = lost.map(|end| NamedPlace { port: None, port_label: None, ..end.clone() });
        let step = format!(
            "Check that this switch or host has power, and is running. Only then check the {} that led to it.",
            count(far.len(), "cable")
        );
        let job = self.job(finding, near.into_iter().collect(), far);
        self.note(job, fault(finding, 0), step);
    }
}

pub fn order(catalog: &Catalog<'_>, report: &Report, has_target: bool) -> Table {
    let mut jobs = Jobs { catalog, all: Vec::new(), by_port: FxHashMap::default() };
    let findings = report.findings.iter().chain(&report.notices);
    findings.filter(|it| needs_hands(it)).for_each(|finding| jobs.add(finding));
    let text = |text: String| Cell::Text(catalog.text(text));
    let row = |(job, number): (Job, usize)| {
        vec![
            text(number.to_string()),
            Cell::Places(catalog.places(&job.near)),
            Cell::Places(catalog.places(&job.far)),
            text(identity(catalog.snapshot, report, &job)),
            text(job.faults.join(" ")),
            text(job.steps.join(" ")),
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
            "Each cable to touch, the gravest first. Its ends are as they were found, or for a missing cable as they should be. In brackets is a port's label on the front panel, where that is not its number.{serials}"
        ),
        empty: match has_target {
            true => "No cable of these nodes needs touching. The others were not judged.",
            false => "No cable needs touching, in what was judged.",
        },
        columns: ["Job", "One end", "Other end", "Cable", "Fault", "What to do"]
            .map(Column::text)
            .into(),
        rows: jobs.all.into_iter().zip(1..).map(row).collect(),
    }
}

/// What is printed on the modules in a job's ports, and what the plan has for them.
fn identity(snapshot: &Snapshot, report: &Report, job: &Job) -> String {
    let ends = || job.near.iter().chain(&job.far).filter_map(|end| Some((end, end.id()?)));
    let planned =
        Vec::from_iter(ends().filter_map(|(end, at)| Some((end, report.plan_rows.get(&at)?))));
    if job.far.len() > 1 {
        return few(&Vec::from_iter(planned.iter().map(|it| it.1)));
    }
    let modules = ends().filter_map(|(_, at)| snapshot.port(at)?.module().ok());
    let rows = planned.iter().map(|(end, row)| match planned.iter().all(|it| it.1 == *row) {
        true => format!("plan: {row}"),
        false => format!("plan for {end}: {row}"),
    });
    let mut parts =
        Vec::from_iter(modules.map(|it| format!("{}, {}", it.medium(), it.label())).chain(rows));
    parts.dedup();
    parts.join("; ")
}
