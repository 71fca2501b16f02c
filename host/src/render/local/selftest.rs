//! `selftest`: each test, passed, failed or skipped.

use std::io;

use madcap_core::wire::PortNumber;
use madcap_local::selftest::Outcome;
use serde::Serialize;
use serde_json::json;

use super::{LocalView, Notes, Sheet};
use crate::render::out::{Out, Tone};

pub struct Tested {
    pub device: String,
    pub port: PortNumber,
    pub outcomes: Vec<(&'static str, Outcome)>,
}

pub struct Selftest(pub Vec<Tested>);

impl Selftest {
    /// How many tests passed, failed and were skipped.
    pub fn totals(&self) -> [usize; 3] {
        let count = |result| {
            self.0.iter().flat_map(|it| &it.outcomes).filter(|it| parts(&it.1).0 == result).count()
        };
        ["passed", "failed", "skipped"].map(count)
    }
}

/// The result, the code of a skip's reason, and the text.
fn parts(outcome: &Outcome) -> (&'static str, Option<&'static str>, Option<&str>) {
    match outcome {
        Outcome::Passed => ("passed", None, None),
        Outcome::Failed(text) => ("failed", None, Some(text)),
        Outcome::Skipped(code, text) => ("skipped", Some(code), Some(text)),
    }
}

impl LocalView for Selftest {
    fn notes(&self) -> Notes {
        Notes::default()
    }

    fn text(&self, out: &mut Out) -> io::Result<()> {
        for tested in &self.0 {
            let mut sheet = Sheet::default();
            for (name, outcome) in &tested.outcomes {
                let name = name.replace("_mismatch", ", no match").replace('_', "-");
                match outcome {
                    Outcome::Passed => sheet.add(name, Tone::Plain, "passed"),
                    Outcome::Failed(text) => {
                        sheet.add(name, Tone::Failed, format!("failed: {text}"))
                    }
                    Outcome::Skipped(_, text) => {
                        sheet.add(name, Tone::Skipped, format!("skipped: {text}"))
                    }
                }
            }
            sheet.write(out, &format!("{} port {}", tested.device, tested.port))?;
        }
        let totals = self
            .totals()
            .into_iter()
            .zip(["passed", "failed", "skipped"])
            .filter(|total| total.0 > 0);
        out.line(
            Tone::Plain,
            totals
                .map(|(count, result)| format!("{count} {result}"))
                .collect::<Vec<_>>()
                .join(", "),
        )
    }

    fn json(&self) -> impl Serialize {
        let tests = self.0.iter().flat_map(|tested| {
            tested.outcomes.iter().map(move |(name, outcome)| {
                let (result, reason, text) = parts(outcome);
                json!({ "device": tested.device, "port": tested.port.0, "name": name, "result": result, "reason": reason, "text": text })
            })
        });
        json!({ "tests": tests.collect::<Vec<_>>() })
    }
}
