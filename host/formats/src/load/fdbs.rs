//! Reading the `.fdbs` and `.mcfdbs` of OpenSM and ibdiagnet: the tables of all switches, one after the other.

use std::path::Path;

use madcap_core::wire::{Guid, Lid, PortNumber};
use madcap_model::{Snapshot, number};
use madcap_topology::{FileError, numbered_lines};

use super::tables::{Dump, Switches};
use super::words;

pub fn is_unicast_heading(words: &[String]) -> bool {
    words.first().is_some_and(|word| word.ends_with("dump_ucast_routes:"))
}

pub fn is_multicast_heading(words: &[String]) -> bool {
    words == ["lid", ":", "out", "port(s)"]
}

/// `ports` reads what follows a row's LID.
fn dumps(
    path: &Path,
    text: &[u8],
    is_multicast: bool,
    ports: fn(&[String]) -> Option<Vec<PortNumber>>,
) -> Result<Vec<Dump>, FileError> {
    let (mut dumps, mut plane) = (Vec::<Dump>::new(), 0);
    let is_finished = text.ends_with(b"\n") || text.ends_with(b"\r");
    let last_line = numbered_lines(text).count();
    // A multicast port is written as in `0x001`, and more follows a unicast one.
    let is_cut = |rest: &[String]| match is_multicast {
        true => rest.last().is_none_or(|port| port.len() < 5),
        false => rest.len() < 2,
    };
    for (text, line) in numbered_lines(text) {
        let words = words(text, 260);
        let error = |cause| FileError::on_line(path, line, cause);
        match &words[..] {
            [.., word, guid] if word == "switch" => {
                let switch =
                    Guid(number::parse(guid).ok_or_else(|| error("expected the switch's GUID"))?);
                plane = 0;
                dumps.push(Dump {
                    line,
                    switch,
                    is_multicast,
                    lids: 0..=0,
                    entries: Vec::new(),
                    is_whole: true,
                    is_managers: true,
                });
            }
            [word, number] if word == "plft_num:" => plane = number.parse().unwrap_or(0),
            [lid, colon, rest @ ..] if colon == ":" && lid.starts_with("0x") && plane == 0 => {
                let dump = dumps
                    .last_mut()
                    .ok_or_else(|| error("this row has no switch's heading above it"))?;
                let lid = number::parse(lid)
                    .filter(|&lid| Lid(lid).is_multicast() == is_multicast && lid < 0xFFFF);
                match lid.zip(ports(rest)) {
                    _ if line == last_line && !is_finished && is_cut(rest) => dump.is_whole = false,
                    Some((lid, ports)) => dump.entries.push((lid, ports, line)),
                    None => {
                        return Err(error("expected a LID of this kind of table, and its ports"));
                    }
                }
            }
            _ => {}
        }
    }
    Ok(dumps)
}

pub fn add_unicast(snapshot: &mut Snapshot, path: &Path, text: &[u8]) -> Result<(), FileError> {
    let port = |words: &[String]| match words.first()?.as_str() {
        "unreachable" => Some(vec![PortNumber::NO_ROUTE]),
        port => Some(vec![PortNumber(port.parse().ok()?)]),
    };
    let mut dumps = dumps(path, text, false, port)?;
    let highest = |dump: &Dump| dump.entries.iter().map(|it| it.0).max().unwrap_or(0);
    // No line ends a table, so the last may have been cut anywhere.
    let lids = snapshot
        .ports()
        .filter_map(|it| Some(it.1.lids()?.end().clamped()))
        .filter(|lid| lid.is_unicast());
    let top = dumps.iter().map(highest).chain(lids.map(|lid| lid.0)).max().unwrap_or(0);
    dumps.last_mut().into_iter().for_each(|last| last.is_whole = highest(last) == top);
    let switches = Switches::of(snapshot);
    for mut dump in dumps {
        dump.lids = 0..=if dump.is_whole { highest(&dump) } else { top };
        // This file shows what the manager meant to write. Any other has what the switch holds.
        if switches.find(snapshot, dump.switch).is_none_or(|it| it.unicast.is_err()) {
            dump.add_to(snapshot, &switches, path, &[])?;
        }
    }
    Ok(())
}

pub fn add_multicast(snapshot: &mut Snapshot, path: &Path, text: &[u8]) -> Result<(), FileError> {
    let ports =
        |words: &[String]| words.iter().map(|port| number::parse(port).map(PortNumber)).collect();
    let mut dumps = dumps(path, text, true, ports)?;
    // A switch without any group is left out.
    let switches = Switches::of(snapshot);
    if dumps.iter().all(|dump| dump.is_whole) {
        let each = snapshot.nodes().iter().filter(|node| node.is_switch());
        dumps.extend(each.map(|node| Dump {
            line: 1,
            switch: node.guid,
            is_multicast: true,
            lids: 0..=0,
            entries: Vec::new(),
            is_whole: true,
            is_managers: true,
        }));
    }
    let top = dumps
        .iter()
        .flat_map(|dump| &dump.entries)
        .map(|it| it.0)
        .max()
        .unwrap_or(Lid::FIRST_MULTICAST.0);
    for mut dump in dumps {
        dump.lids = Lid::FIRST_MULTICAST.0..=top;
        if switches.find(snapshot, dump.switch).is_none_or(|it| it.multicast.is_err()) {
            dump.add_to(snapshot, &switches, path, &[])?;
        }
    }
    Ok(())
}
