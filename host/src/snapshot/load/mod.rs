//! Reading saved files, and folders of them, into one snapshot.

mod failed_blocks;
mod json;
mod port_list;
mod tables;
mod topology;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anstream::adapter::strip_bytes;
use bstr::ByteSlice;
use madcap_topology::{FileError, numbered_lines, read_file};
use walkdir::WalkDir;

use super::{Matching, Snapshot, Source, SourceKind};
use crate::capture;

/// How deep a folder is searched. netloc puts each subnet's tables one level down.
const DEPTH: usize = 3;

/// Reads one fabric, and any forwarding tables of its switches.
pub fn load(paths: &[impl AsRef<Path>]) -> Result<Snapshot, FileError> {
    read_all(paths, false)
}

/// The same for the cabling that is expected, which may be written by hand and without GUIDs.
pub fn load_plan(path: &Path) -> Result<Snapshot, FileError> {
    read_all(&[path], true)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Format {
    /// These three describe a fabric, from the most telling to the least.
    Json,
    Topology,
    PortList,
    Tables,
}

impl Format {
    fn of(text: &[u8]) -> Option<Self> {
        numbered_lines(text).find_map(|(line, _)| match &words(&uncoloured(line), 4)[..] {
            _ if json::is_start(line) => Some(Self::Json),
            [kind, count, id, ..]
                if ["switch", "ca", "hca", "rt"].contains(&&**kind)
                    && count.parse::<u8>().is_ok()
                    && id.starts_with('"') =>
            {
                Some(Self::Topology)
            }
            words if port_list::is_record(words) => Some(Self::PortList),
            words => tables::is_heading(words).then_some(Self::Tables),
        })
    }
}

/// Up to `count` words of a line in small letters, after any quoting by a mail client.
fn words(line: &[u8], count: usize) -> Vec<String> {
    let words =
        line.trim_start_with(|c| c == '>' || c.is_whitespace()).fields_with(char::is_whitespace);
    words.take(count).map(|word| word.to_str_lossy().to_ascii_lowercase()).collect()
}

/// Without the colours of a terminal's log. The stock tools print no escapes of their own.
fn uncoloured(text: &[u8]) -> Cow<'_, [u8]> {
    if text.contains(&0x1B) { strip_bytes(text).into_vec().into() } else { text.into() }
}

fn blank(path: &Path) -> Snapshot {
    Snapshot::new(Source {
        kind: SourceKind::TopologyFile,
        name: path.display().to_string(),
        time: None,
    })
}

fn read_all(paths: &[impl AsRef<Path>], is_plan: bool) -> Result<Snapshot, FileError> {
    let mut files: Vec<(Format, PathBuf, Vec<u8>)> = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        if !path.is_dir() {
            if capture::is_capture(path) {
                return Err(FileError::new(
                    path,
                    "a capture cannot stand here; replay it with `madcap scan --from FILE -o SNAPSHOT` first",
                ));
            }
            let text = read_file(path)?;
            // The reader of topologies says best what is wrong with a file that is none.
            files.push((Format::of(&text).unwrap_or(Format::Topology), path.into(), text));
            continue;
        }
        for entry in WalkDir::new(path).max_depth(DEPTH).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| FileError::new(path, error))?;
            if entry.file_type().is_file() {
                let text = read_file(entry.path())?;
                let format = Format::of(&text).filter(|&format| format != Format::Json);
                files.extend(format.map(|format| (format, entry.into_path(), text)));
            }
        }
    }
    files.sort_by_key(|file| file.0);
    let mut fabric: Option<(Snapshot, &Path)> = None;
    for (format, path, text) in &files {
        let found = match (format, &mut fabric) {
            (Format::Json, _) => json::read(path, text)?,
            (Format::Topology, _) => topology::read(path, text, is_plan)?,
            (Format::PortList, _) => port_list::read(path, &uncoloured(text))?,
            (Format::Tables, None) => break,
            (Format::Tables, Some((snapshot, _))) => {
                tables::add(snapshot, path, &uncoloured(text))?;
                continue;
            }
        };
        match &fabric {
            None => fabric = Some((found, path)),
            Some((first, _)) if has_same_cables(&found, first) => {}
            Some((_, first)) => {
                let cause = format!(
                    "this and {} describe different fabrics, which are never merged; give --from one of them, and again for its tables",
                    first.display()
                );
                return Err(FileError::new(path, cause));
            }
        }
    }
    let missing = "no output of `ibnetdiscover` is here; forwarding tables need it, in the same folder or by a second --from";
    let (mut snapshot, _) = fabric.ok_or_else(|| FileError::new(paths[0].as_ref(), missing))?;
    snapshot.sort();
    Ok(snapshot)
}

fn has_same_cables(one: &Snapshot, other: &Snapshot) -> bool {
    let matching = Matching::by_guid(one, other);
    let is_there = |[near, far]: [_; 2]| {
        matching.port(far).is_some_and(|far| matching.peer(near) == Ok(Some(far)))
    };
    one.links().count() == other.links().count() && one.links().all(|link| is_there(link.ids()))
}
