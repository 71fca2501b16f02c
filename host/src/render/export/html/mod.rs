//! A report in one file. The modules of `../report` draw it from the data that is made here.

mod catalog;
mod findings;
mod heading;
mod nodes;
mod tables;
mod work;

use std::io::{self, Write};

use html_escape::encode_text;
use madcap_analysis::check::Report;
use madcap_model::text::inert_json;
use madcap_model::{Labels, Snapshot, Target};
use serde::Serialize;

use self::catalog::Catalog;
use crate::render::Scene;
use crate::render::check::{sentence, verdict};

/// Each comes after those that it imports.
const MODULES: [&str; 16] = [
    include_str!("../report/words.js"),
    include_str!("../report/fabric.js"),
    include_str!("../report/address.js"),
    include_str!("../report/search.js"),
    include_str!("../report/groups.js"),
    include_str!("../report/layout.js"),
    include_str!("../report/dom.js"),
    include_str!("../report/findings.js"),
    include_str!("../report/table.js"),
    include_str!("../report/ports.js"),
    include_str!("../report/details.js"),
    include_str!("../report/search-box.js"),
    include_str!("../report/drawing.js"),
    include_str!("../report/gestures.js"),
    include_str!("../report/picture.js"),
    include_str!("../report/page.js"),
];

/// What a report says besides its scene.
pub struct Subject<'a> {
    pub report: &'a Report,
    /// What the user calls the fabric.
    pub name: Option<&'a str>,
    pub since: Option<&'a Snapshot>,
    /// The nodes that were judged, if not all were.
    pub target: Option<&'a Target>,
}

/// `../report/types.d.ts` has the same shape.
#[derive(Serialize)]
struct Data<'a> {
    nodes: Vec<nodes::NodeData<'a>>,
    #[serde(flatten)]
    verdicts: findings::Verdicts,
    tables: Vec<tables::Table>,
    texts: Vec<String>,
}

pub fn html(out: &mut dyn Write, scene: &Scene<'_>, subject: &Subject<'_>) -> io::Result<()> {
    let Subject { report, name, since, target } = *subject;
    let (labels, earlier_labels) = (Labels::new(scene.snapshot), since.map(Labels::new));
    let catalog = Catalog::new(scene.snapshot, &labels, since.zip(earlier_labels.as_ref()));
    let tables = [
        Some(work::order(&catalog, report, target.is_some())),
        since.map(|since| tables::changes(&catalog, since)),
        Some(tables::hosts(&catalog)),
        Some(tables::cables(&catalog)),
        Some(tables::inventory(&catalog)),
    ];
    let data = Data {
        nodes: nodes::all(&catalog, report),
        verdicts: findings::verdicts(&catalog, scene, report),
        tables: tables.into_iter().flatten().collect(),
        texts: catalog.take_texts(),
    };
    let heading = heading::Heading::of(scene.snapshot, &labels, name, target);
    let is_complete = scene.gaps.is_complete();
    // For a mail program's preview, which runs no script.
    let plain = report.findings.iter().map(|it| {
        let text = format!("{}: {}. {}", it.severity.name(), it.title, sentence(it));
        format!("<li>{}</li>", encode_text(&text))
    });
    write!(
        out,
        include_str!("../report/page.html"),
        name = encode_text(&heading.name),
        origin = encode_text(&heading.origin),
        badges = heading::badges(report, is_complete),
        verdict = verdict(report, is_complete),
        plain_findings = plain.collect::<String>(),
        style = include_str!("../report/style.css"),
        // Without a `<`, nothing in the data can end the element that holds it.
        data = inert_json(&serde_json::to_string(&data)?).replace('<', "\\u003c"),
        script = script(),
    )
}

/// The modules as one. They then share a scope, and so need no imports.
fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    lines.filter(|line| !line.starts_with("import ")).collect()
}
