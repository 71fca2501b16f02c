//! `conform`: each test, passed, failed or skipped.

use std::io::{self, Write};

use madcap_collect::conform::{Shortfall, Test};
use serde::Serialize;
use serde_json::json;

use super::out::{Column, Out, Tone, cell};
use super::{Labels, Scene, View};

pub struct ConformReport {
    pub tests: Vec<Test>,
    pub with_rules: bool,
}

fn parts(test: &Test) -> (&'static str, Tone, Option<&str>) {
    match &test.verdict {
        Ok(()) => ("passed", Tone::Plain, None),
        Err(Shortfall::Failed(text)) => ("failed", Tone::Failed, Some(text)),
        Err(Shortfall::Skipped(text)) => ("skipped", Tone::Skipped, Some(text)),
    }
}

impl View for ConformReport {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        for node in scene.selection.nodes(scene.snapshot) {
            out.line(Tone::Heading, labels.title(node))?;
        }
        let rows = self.tests.iter().map(|test| {
            let (result, tone, why) = parts(test);
            let mut text = why.map_or(result.into(), |why| format!("{result}: {why}"));
            if self.with_rules || result == "failed" {
                text += &format!("\nRule: {}\nFrom: {}", test.rule.text, test.rule.source);
            }
            vec![cell(format!("  {}", test.rule.name)), tone.cell(text)]
        });
        out.table(&[Column::Short(""), Column::Text("")], rows)?;
        let count = |result| {
            format!("{} {result}", self.tests.iter().filter(|it| parts(it).0 == result).count())
        };
        writeln!(out, "\n{}.", ["passed", "failed", "skipped"].map(count).join(", "))?;
        out.line(
            Tone::Plain,
            "Most of these rules come from open source code. This is not IBTA certification.",
        )
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        let tests = self.tests.iter().map(|test| {
            let (result, _, text) = parts(test);
            json!({ "name": test.rule.name, "result": result, "text": text, "rule": test.rule.text, "rule_source": test.rule.source })
        });
        let node = scene.selection.nodes(scene.snapshot).next().map(|node| node.node_ref());
        json!({ "node": node, "tests": tests.collect::<Vec<_>>() })
    }
}
