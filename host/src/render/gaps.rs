//! The sections that say what was skipped and what failed.

use std::io::{self, Write};

use madcap_analysis::check::Unjudged;
use madcap_core::wire::mellanox::GeneralInfo;
use madcap_core::wire::{Attribute, Class};
use madcap_model::text::some_of;
use madcap_model::{AttributeRef, Gaps, Group, Topic};

use super::Labels;
use super::out::{Column, Out, Tone, cell};

/// How many nodes one failure names. The JSON has them all.
const NAMED: usize = 6;

pub fn write_skipped(out: &mut Out, gaps: &Gaps) -> io::Result<()> {
    let skipped =
        gaps.skipped().map(|group| vec![cell(subject(&group)), Tone::Skipped.cell(group.why)]);
    section(out, "Skipped", skipped.collect())
}

pub fn write_failed(
    out: &mut Out,
    gaps: &Gaps,
    labels: &Labels<'_>,
    except: Option<Topic>,
) -> io::Result<()> {
    let failures =
        gaps.failed().zip(failures(gaps, labels)).filter(|it| Some(it.0.topic) != except);
    let rows = failures.map(|(_, (subject, text))| vec![cell(subject), Tone::Failed.cell(text)]);
    section(out, "Failed", rows.collect())
}

/// What each kind of failure left unknown, and its cause and places.
pub fn failures(gaps: &Gaps, labels: &Labels<'_>) -> impl Iterator<Item = (String, String)> {
    gaps.failed().map(|group| {
        let by_node = group.places.chunk_by(|a, b| a.guid == b.guid).map(|places| {
            let ports: Vec<_> = places.iter().filter_map(|place| place.port).collect();
            labels.ports(places[0].guid, &ports)
        });
        let places = some_of(by_node.collect::<Vec<_>>().into_iter(), NAMED);
        (subject(&group), format!("{}: {places}", group.why))
    })
}

/// A device drops a request with the wrong VS_Key without a word.
pub fn write_key_hint(out: &mut Out, gaps: &Gaps) -> io::Result<()> {
    let first_request = AttributeRef::new(Class::MELLANOX, GeneralInfo::ID);
    if gaps.failed().any(|it| it.why.attribute == first_request && it.why.is_silence()) {
        writeln!(out)?;
        out.line(Tone::Warning, "A device is silent on GeneralInfo if its VS_Key is missing or wrong. Give the right one with MADCAP_VS_KEY or --vs-key-file.")?;
    }
    Ok(())
}

/// Whether the lists of skips and failures leave out why this was not judged.
pub fn is_unexplained(unjudged: &Unjudged, gaps: &Gaps) -> bool {
    let reasons = gaps.skipped().map(|it| it.why.to_string());
    reasons.chain(gaps.failed().map(|it| it.why.to_string())).all(|why| why != unjudged.why)
}

pub fn section(out: &mut Out, title: &str, rows: Vec<Vec<comfy_table::Cell>>) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    out.line(Tone::Heading, title)?;
    out.table(&[Column::Short(""), Column::Text("")], rows)
}

fn subject<Why>(group: &Group<'_, Why>) -> String {
    format!("  {}", group.topic.at(group.places.len()))
}
