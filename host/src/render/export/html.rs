//! A report in one file. The page's script draws it from data, and puts text in only as text.

use std::io::{self, Write};

use madcap_analysis::check::Report;
use madcap_core::wire::Guid;
use madcap_model::text::{inert_json, safe};
use madcap_model::{Labels, Node, Port, Selection, Tiers};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::or_gap;
use crate::render::Scene;
use crate::render::check::{FindingForm, summary, unjudged_subject, verdict};
use crate::render::counters::error_remark;
use crate::render::gaps::failures;

const PAGE: &str = include_str!("report/page.html");
const STYLE: &str = include_str!("report/style.css");
const SCRIPTS: [&str; 3] = [
    include_str!("report/model.js"),
    include_str!("report/picture.js"),
    include_str!("report/page.js"),
];

#[derive(Serialize)]
struct Data<'a> {
    summary: Vec<(&'static str, String)>,
    verdict: String,
    findings: Vec<FindingForm<'a>>,
    accepted: Vec<(FindingForm<'a>, String)>,
    unjudged: Vec<(String, String)>,
    failed: Vec<(String, String)>,
    nodes: Vec<NodeData<'a>>,
    /// Tens of thousands of ports share a few texts, so each gives an index into these.
    texts: Vec<String>,
}

#[derive(Serialize)]
struct NodeData<'a> {
    name: &'a str,
    guid: String,
    kind: &'static str,
    tier: Option<usize>,
    model: Option<String>,
    ports: Vec<PortData>,
}

/// Its number and LID, the index of its peer and that one's port, and its state, rate and errors.
#[derive(Serialize)]
struct PortData(u8, Option<u32>, Option<usize>, Option<u8>, [usize; 3]);

pub fn html(out: &mut dyn Write, scene: &Scene<'_>, report: &Report) -> io::Result<()> {
    let (labels, tiers) = (Labels::new(scene.snapshot), Tiers::of(scene.snapshot));
    let nodes = labels.in_order(Selection::FABRIC);
    let indices: FxHashMap<Guid, usize> = nodes.iter().map(|node| node.guid).zip(0..).collect();
    let (mut texts, mut known) = (Vec::new(), FxHashMap::default());
    let mut port_data = |port: &Port| {
        let cells =
            [or_gap(port.attribute().map(|it| it.state())), or_gap(port.rate), error_remark(port)];
        let cells = cells.map(|text| {
            *known.entry(text).or_insert_with_key(|text: &String| {
                texts.push(text.clone());
                texts.len() - 1
            })
        });
        let peer = port.peer.ok();
        PortData(
            port.number.0,
            port.lid.map(|lid| lid.0),
            peer.map(|it| indices[&it.guid]),
            peer.map(|it| it.port.0),
            cells,
        )
    };
    let node_data = |node: &Node| NodeData {
        name: labels.node(node.guid),
        guid: node.guid.to_string(),
        kind: node.kind.name(),
        tier: node.is_switch().then(|| tiers.get(node.guid)),
        model: node
            .vendor_id
            .zip(node.device_id)
            .map(|(vendor, device)| format!("vendor {vendor:#x}, device {device:#x}")),
        ports: node.ports.iter().map(&mut port_data).collect(),
    };
    let data = Data {
        summary: summary(report, scene, &labels),
        verdict: verdict(report, scene.gaps.is_complete()),
        findings: report.findings.iter().map(FindingForm::from).collect(),
        accepted: report
            .accepted
            .iter()
            .map(|(finding, reason)| (finding.into(), safe(reason.as_bytes())))
            .collect(),
        unjudged: report
            .unjudged
            .iter()
            .map(|it| (unjudged_subject(it), safe(it.why.as_bytes())))
            .collect(),
        failed: failures(scene.gaps, &labels).collect(),
        nodes: nodes.into_iter().map(node_data).collect(),
        texts,
    };
    // Without a `<`, nothing in the data can end the element that holds it.
    let data = inert_json(&serde_json::to_string(&data)?).replace('<', "\\u003c");
    let (head, body) = PAGE.split_once("</head>").unwrap_or_default();
    writeln!(
        out,
        "{head}<style>\n{STYLE}</style>\n</head>{body}<script type=\"application/json\" id=\"data\">{data}</script>"
    )?;
    writeln!(out, "<script>\n{}</script>", SCRIPTS.join("\n"))
}
