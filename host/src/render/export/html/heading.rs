//! What a report is of, and its state at a glance.

use std::path::Path;

use jiff::Timestamp;
use madcap_analysis::check::{Code, Report, Severity};
use madcap_model::text::safe;
use madcap_model::{Labels, Snapshot, Source, SourceKind, Target};

pub struct Heading {
    pub name: String,
    /// When it was scanned, and from where.
    pub origin: String,
}

/// Readers may be anywhere.
fn in_utc(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

pub fn scan_time(source: &Source) -> Option<String> {
    let time = source.time.as_ref().or(source.local_time.as_ref())?;
    Some(time.parse().map_or_else(|_| safe(time.as_bytes()), in_utc))
}

impl Heading {
    pub fn of(
        snapshot: &Snapshot,
        labels: &Labels<'_>,
        name: Option<&str>,
        target: Option<&Target>,
    ) -> Self {
        let source = &snapshot.source;
        let file = Path::new(&source.name).file_name().unwrap_or_default().to_string_lossy();
        let name = match (name, source.kind) {
            (Some(name), _) => name.to_owned(),
            (None, SourceKind::Simulator | SourceKind::TopologyFile) => file.into(),
            (None, _) => format!("{} fabric on {}", snapshot.technology(), source.name),
        };
        let name = name
            + &target.map_or(String::new(), |target| match target {
                Target::Name(list) => format!(", judged only for {list}"),
                other => format!(", judged only for {other}"),
            });
        let of_local_node = || {
            let node = snapshot.node(snapshot.local?.guid);
            Some(node.adapter_name().map_or(labels.node(node.guid), |it| it.host))
        };
        let host = source.host.as_deref().or_else(of_local_node);
        let from = host.map(|it| format!(" from {}", safe(it.as_bytes()))).unwrap_or_default();
        let now = in_utc(Timestamp::now());
        let origin = match (scan_time(source), source.kind) {
            (Some(time), _) => format!("Scanned {time}{from}"),
            (None, SourceKind::Simulator) => format!("Simulated, as seen{from}. Report of {now}"),
            (None, _) => format!("Scanned{from} at a time that is not known. Report of {now}"),
        };
        Self { name: safe(name.as_bytes()), origin }
    }
}

/// The style sheet gives each class a sign and a border of its own.
pub fn badges(report: &Report, is_complete: bool) -> String {
    let found = match report.findings.first().map(|it| it.severity) {
        Some(Severity::Error) => Some(("error", "Faulty")),
        Some(_) => Some(("warning", "Needs a look")),
        None if report
            .notices
            .iter()
            .any(|it| matches!(it.code, Code::SwitchGone | Code::LinkGone)) =>
        {
            Some(("warning", "Something has gone"))
        }
        None => is_complete.then_some(("healthy", "No faults found")),
    };
    let badges = found.into_iter().chain((!is_complete).then_some(("silent", "Incomplete")));
    badges
        .map(|(class, word)| format!("<strong class=\"badge {class}\">{word}</strong> "))
        .collect()
}
