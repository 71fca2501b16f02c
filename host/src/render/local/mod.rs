//! What the commands about this host have in common.

mod adapter;
mod health;
mod pci;
mod pci_json;
mod selftest;
mod uplink;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

pub use adapter::Adapters;
use madcap_local::{HostGap, HostReading, ReadError};
use madcap_model::text::{safe, some_of};
use madcap_model::{Gap, SCHEMA};
pub use pci::Functions;
pub use selftest::{Selftest, Tested};
use serde::Serialize;

use super::out::{Column, Out, Tone, cell};

#[derive(Serialize)]
pub struct Origin {
    /// `host`, `file` or `simulator`.
    pub kind: &'static str,
    pub name: String,
}

/// What was not read: by reason and subject, the places. A skip's code gives the order.
#[derive(Default)]
pub struct Notes(BTreeMap<(&'static str, HostGap, &'static str), BTreeSet<String>>);

impl Notes {
    fn add<T>(&mut self, what: &'static str, place: impl ToString, value: &HostReading<T>) {
        if let Err(unread) = value {
            let code = if let Gap::Skipped(reason) = unread { reason.code() } else { "" };
            self.0.entry((code, unread.clone(), what)).or_default().insert(place.to_string());
        }
    }

    pub fn is_complete(&self) -> bool {
        !self.0.keys().any(|key| key.1.is_failure())
    }

    fn write(&self, out: &mut Out) -> io::Result<()> {
        for (title, tone, is_failure) in
            [("Skipped", Tone::Skipped, false), ("Failed", Tone::Failed, true)]
        {
            let groups = self.0.iter().filter(|group| group.0.1.is_failure() == is_failure);
            let rows: Vec<_> = groups
                .map(|((_, unread, what), places)| {
                    let places = some_of(
                        places.iter().map(|place| plain(place)),
                        if is_failure { 6 } else { 2 },
                    );
                    vec![cell(format!("  {what} of {places}")), tone.cell(plain(&unread.why()))]
                })
                .collect();
            if !rows.is_empty() {
                writeln!(out)?;
                out.line(Tone::Heading, title)?;
                out.table(&[Column::Text(""), Column::Text("")], rows)?;
            }
        }
        Ok(())
    }
}

pub trait LocalView {
    /// True for a view whose text must have nothing around it.
    const IS_ONE_LINE: bool = false;
    fn notes(&self) -> Notes;
    fn text(&self, out: &mut Out) -> io::Result<()>;
    /// The command's own keys, as an object.
    fn json(&self) -> impl Serialize;
}

pub fn show<V: LocalView>(
    view: &V,
    notes: &Notes,
    source: &Origin,
    as_json: bool,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Envelope<'a, Body> {
        schema: u32,
        complete: bool,
        source: &'a Origin,
        simulated: bool,
        #[serde(flatten)]
        body: Body,
        skipped: Vec<serde_json::Value>,
        failed: Vec<serde_json::Value>,
    }
    let (mut out, simulated) = (Out::new(), source.kind == "simulator");
    if as_json {
        let (mut skipped, mut failed) = (Vec::new(), Vec::new());
        for ((_, unread, what), at) in &notes.0 {
            let what = what.replace(',', "").replace(' ', "_");
            match unread {
                HostGap::Skipped(reason) => skipped.push(serde_json::json!({ "what": what, "reason": reason, "text": unread.why(), "count": at.len() })),
                HostGap::Failed(ReadError { text }) => failed.push(serde_json::json!({ "what": what, "text": text, "at": at })),
            }
        }
        out.json(&Envelope {
            schema: SCHEMA,
            complete: notes.is_complete(),
            source,
            simulated,
            body: view.json(),
            skipped,
            failed,
        })?;
    } else if V::IS_ONE_LINE {
        view.text(&mut out)?;
    } else {
        if simulated {
            out.line(Tone::Warning, "These devices are simulated.")?;
            writeln!(out)?;
        }
        view.text(&mut out)?;
        notes.write(&mut out)?;
    }
    out.flush()
}

/// Text from a file, made safe.
fn plain(text: &str) -> String {
    safe(text.as_bytes())
}

fn gbps(mbps: u32) -> String {
    format!("{} Gb/s", (f64::from(mbps) / 100.0).round() / 10.0)
}

/// Labelled lines under a heading.
#[derive(Default)]
struct Sheet(Vec<Vec<comfy_table::Cell>>);

impl Sheet {
    fn add(&mut self, label: impl ToString, tone: Tone, text: impl AsRef<str>) {
        self.0
            .push(vec![cell(format!("  {}", label.to_string())), tone.cell(plain(text.as_ref()))]);
    }

    fn add_unread(&mut self, label: impl ToString, unread: &HostGap) {
        self.add(label, Tone::of(unread.clone()), unread.to_string());
    }

    fn write(self, out: &mut Out, heading: &str) -> io::Result<()> {
        out.line(Tone::Heading, plain(heading))?;
        out.table(&[Column::Short(""), Column::Text("")], self.0)
    }
}
