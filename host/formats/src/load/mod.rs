//! Reading saved files, and folders of them, into one snapshot.

mod failed_blocks;
mod json;
mod port_list;
mod tables;
mod topology;

use std::borrow::Cow;
use std::fs::File;
use std::io::ErrorKind::NotFound;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anstream::adapter::strip_bytes;
use bstr::ByteSlice;
use madcap_model::{Matching, Snapshot, Source, SourceKind};
use madcap_topology::{FileError, decode_text, numbered_lines, read_file};
use walkdir::WalkDir;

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

/// Refuses a fabric that is larger than any real one, before it takes all memory.
pub fn check_size(snapshot: &Snapshot) -> Result<(), &'static str> {
    madcap_topology::check_size(snapshot.nodes().len(), snapshot.port_count())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Format {
    /// These three describe a fabric, from the most telling to the least.
    Json,
    Topology,
    PortList,
    Tables,
}

impl Format {
    fn of(text: &[u8]) -> Option<Self> {
        let mut lines = numbered_lines(text).map(|(line, _)| uncoloured(line));
        lines.find_map(|line| match &words(&line, 4)[..] {
            _ if json::is_start(&line) => Some(Self::Json),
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

/// Without the marks that a mail client puts before a line.
fn unquoted(line: &[u8]) -> &[u8] {
    line.trim_start_with(|c| c == '>' || c.is_whitespace())
}

/// Up to `count` words of a line in small letters.
fn words(line: &[u8], count: usize) -> Vec<String> {
    let words = unquoted(line).fields_with(char::is_whitespace);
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

/// The output of the stock tools in a folder. Other files may be huge, so only their start is read.
fn search(folder: &Path) -> Result<Vec<(Format, PathBuf)>, FileError> {
    let format_of = |path: &Path| {
        let mut start = Vec::new();
        File::open(path)?.take(1 << 20).read_to_end(&mut start)?;
        io::Result::Ok(Format::of(&decode_text(&start)?).filter(|&format| format != Format::Json))
    };
    let is_dead_link =
        |error: &walkdir::Error| error.io_error().is_some_and(|it| it.kind() == NotFound);
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).max_depth(DEPTH).follow_links(true).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let path = entry.into_path();
                let format = format_of(&path).map_err(|error| FileError::new(&path, error))?;
                found.extend(format.map(|format| (format, path)));
            }
            Err(error) if !is_dead_link(&error) => return Err(FileError::new(folder, error)),
            _ => {}
        }
    }
    Ok(found)
}

fn read_all(paths: &[impl AsRef<Path>], is_plan: bool) -> Result<Snapshot, FileError> {
    let mut files: Vec<(Format, PathBuf, Vec<u8>)> = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        if !path.is_dir() {
            if capture::is_capture(path) {
                return Err(FileError::new(
                    path,
                    "this is a capture of MADs, but a snapshot is needed here; make one with `madcap scan --from FILE -o SNAPSHOT`",
                ));
            }
            let text = read_file(path)?;
            if capture::starts_a_capture(&text) {
                return Err(FileError::new(
                    path,
                    "a capture cannot come from a pipe; save it first",
                ));
            }
            // The reader of topologies says best what is wrong with a file that is none.
            files.push((Format::of(&text).unwrap_or(Format::Topology), path.into(), text));
            continue;
        }
        for (format, path) in search(path)? {
            let text = read_file(&path)?;
            files.push((format, path, text));
        }
    }
    files.sort_by_key(|file| file.0);
    let mut fabric: Option<(Snapshot, &Path)> = None;
    for (format, path, text) in &files {
        let found = match (format, &mut fabric) {
            (Format::Json, _) => json::read(path, &uncoloured(text))?,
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
                    "this file and {} describe different fabrics; name just one of them with --from, and its forwarding tables with a second --from",
                    first.display()
                );
                return Err(FileError::new(path, cause));
            }
        }
    }
    let missing = "no output of `ibnetdiscover` was found, and forwarding tables cannot be read without it; give a folder that holds both, or add it with a second --from";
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_is_told_by_its_first_telling_line() {
        for (text, format) in [
            ("$ madcap scan --json\n{\"schema\":1}", Some(Format::Json)),
            ("# Topology file\n> Switch\t36 \"S-0002c90300001234\"", Some(Format::Topology)),
            ("SW 3 1 0x0002c90300001234 4x EDR", Some(Format::PortList)),
            ("\x1b[1mUnicast lids [0x0-0x9] of switch", Some(Format::Tables)),
            ("Switch on the lights", None),
        ] {
            assert_eq!(Format::of(text.as_bytes()), format, "{text}");
        }
    }
}
