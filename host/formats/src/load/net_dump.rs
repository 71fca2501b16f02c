//! Reading ibdiagnet's `.net_dump`, which has a table of ports for each switch.

use std::path::Path;

use bstr::ByteSlice;
use madcap_core::wire::{Guid, Lid, PortNumber};
use madcap_model::{Kind, PortId, Snapshot, number};
use madcap_topology::{FileError, numbered_lines};
use rustc_hash::{FxHashMap, FxHashSet};

use super::records::{self, End, Record};
use super::{unquoted, words};

const CUT_SHORT: &str = "the file may be cut short or wrapped";

/// How a switch's description starts, unless its site has named it.
const SWITCH_NAMES: [&str; 5] = ["MF0;", "Quantum", "SwitchIB", "SwitchX", "Infiniscale"];
const MOST_ADAPTER_PORTS: u8 = 4;

/// A switch, by its port 0.
fn heading(line: &[u8]) -> Option<End> {
    let (description, rest) = unquoted(line).strip_prefix(b"\"")?.rsplit_once_str("\"")?;
    let words = words(&rest.strip_prefix(b",")?.replace(",", " "), 8);
    let [.., guid, word, lid] = &words[..] else { return None };
    let at = PortId {
        guid: Guid(number::parse(guid).filter(|_| word == "lid")?),
        port: PortNumber::MANAGEMENT,
    };
    // Each of its rows gets a copy. A real one has 64 bytes at most, and a name from a map few more.
    let description = &description[..description.len().min(1024)];
    Some(End::new(Kind::Switch, at, description, Lid(number::parse(lid)?)))
}

pub fn is_heading(line: &[u8]) -> bool {
    heading(&records::straightened(line)).is_some()
}

/// The cells before the description, in small letters, and then that.
fn cells(line: &[u8]) -> (Vec<String>, Option<&[u8]>) {
    let (cells, description) =
        line.split_once_str("\"").map_or((line, None), |it| (it.0, Some(it.1)));
    let cells = cells.split_str(":").map(|cell| cell.to_str_lossy().trim().to_ascii_lowercase());
    (cells.collect(), description.and_then(|it| Some(it.rsplit_once_str("\"")?.0)))
}

/// The far end's port is not known yet, since the row has only its label.
fn record(switch: &End, titles: &[String], text: &[u8], line: usize) -> Option<Record> {
    let (cells, description) = cells(text);
    let cell =
        |title: &str| cells.get(titles.iter().position(|it| it == title)?).map(String::as_str);
    let at = PortId { port: records::port_number(cell("ib#")?.parse().ok()?)?, ..switch.at };
    let far = match cell("neighbor guid")? {
        "" => None,
        guid => {
            let at = PortId { guid: Guid(number::parse(guid)?), port: PortNumber::MANAGEMENT };
            let lid = Lid(cell("nlid").and_then(number::parse).unwrap_or(0));
            Some(End {
                label: Some(cell("n#")?.to_uppercase()),
                ..End::new(Kind::Adapter, at, description?, lid)
            })
        }
    };
    Some(Record {
        line,
        near: End { at, label: cell("#").map(str::to_uppercase), ..switch.clone() },
        far,
        rate: cell("lwa").zip(cell("lsa")).and_then(|(width, lane)| records::rate(width, lane)),
        state: cell("sta").and_then(records::state),
        mtu: cell("mtu")
            .and_then(number::parse::<u32>)
            .filter(|code| (1..=5).contains(code))
            .map(|code| 128 << code),
    })
    .filter(|_| cells.len() >= titles.len())
}

pub fn read(path: &Path, text: &[u8]) -> Result<Snapshot, FileError> {
    let text = records::straightened(text);
    let (mut switch, mut titles, mut records) = (None, Vec::new(), Vec::new());
    for (text, line) in numbered_lines(&text).map(|(text, line)| (unquoted(text), line)) {
        let first = words(text, 2);
        match (heading(text), &switch) {
            (Some(found), _) => switch = Some(found),
            _ if first == ["#", ":"] => titles = cells(text).0,
            (None, Some(switch))
                if !text.starts_with(b"#") && first.get(1).is_some_and(|it| it == ":") =>
            {
                let expected = || {
                    FileError::on_line(
                        path,
                        line,
                        format!("expected a whole row of a port; {CUT_SHORT}"),
                    )
                };
                records.push(record(switch, &titles, text, line).ok_or_else(expected)?);
            }
            _ => {}
        }
    }
    let ports: FxHashMap<_, PortNumber> = records
        .iter()
        .map(|it| ((it.near.at.guid, it.near.label.clone()), it.near.at.port))
        .collect();
    let switches: FxHashSet<Guid> = ports.keys().map(|it| it.0).collect();
    for Record { line, far, .. } in &mut records {
        let Some(far) = far else { continue };
        let is_switch = switches.contains(&far.at.guid)
            || (far.kind != Kind::Aggregation
                && SWITCH_NAMES.iter().any(|it| far.description.starts_with(it.as_bytes())));
        // An adapter's label ends in its port number.
        let port = match is_switch {
            true => ports.get(&(far.at.guid, far.label.clone())).copied(),
            false => far
                .label
                .as_ref()
                .and_then(|label| records::port_number(label.rsplit('/').next()?.parse().ok()?))
                .filter(|port| port.0 <= MOST_ADAPTER_PORTS),
        };
        let lost = || {
            FileError::on_line(
                path,
                *line,
                format!("the port at the other end has no row of its own; {CUT_SHORT}"),
            )
        };
        far.at.port = port.ok_or_else(lost)?;
        far.kind = if is_switch { Kind::Switch } else { far.kind };
    }
    if records.is_empty() {
        return Err(FileError::new(path, format!("no switch has a row; {CUT_SHORT}")));
    }
    records::assemble(path, &records)
}
