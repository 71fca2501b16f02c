//! Reading the forwarding tables that `ibroute` and `dump_fts` print.

use std::ops::RangeInclusive;
use std::path::Path;

use bstr::ByteSlice;
use madcap_core::wire::{AttributeId, Guid, PortNumber};
use madcap_model::{
    AnyLid, Cause, Failure, MulticastGroup, MulticastTable, Node, Snapshot, UnicastTable, Unknown,
    number,
};
use madcap_topology::{FileError, numbered_lines};

use super::failed_blocks::{FailedBlock, take_failed_blocks};
use super::words;

/// Where the first port's mark stands in a row of a multicast table, counted from its LID.
const FIRST_MARK: usize = 12;

/// One switch's table, as far as its lines have been read.
struct Dump {
    line: usize,
    switch: Guid,
    is_multicast: bool,
    lids: RangeInclusive<u16>,
    entries: Vec<(u16, Vec<PortNumber>)>,
    /// Whether the closing count came.
    is_whole: bool,
}

pub fn is_heading(words: &[String]) -> bool {
    matches!(words, [kind, noun, range, ..] if [("unicast", "lids"), ("multicast", "mlids")].contains(&(kind, noun)) && range.starts_with('['))
}

fn heading(words: &[String], line: usize) -> Option<Dump> {
    let (first, last) = words[2].trim_matches(['[', ']']).split_once('-')?;
    let guid = words.iter().skip_while(|word| *word != "guid").nth(1)?;
    Some(Dump {
        line,
        switch: Guid(number::parse(guid)?),
        is_multicast: words[0] == "multicast",
        lids: number::parse(first)?..=number::parse(last)?,
        entries: Vec::new(),
        is_whole: false,
    })
}

/// The ports of a multicast row: a mask of 16 ports at a time, or an `x` in each member's column.
fn members(line: &[u8], rest: &[String]) -> Option<Vec<PortNumber>> {
    if let [masks] = rest
        && masks != "x"
    {
        let masks = hex::decode(masks).ok()?;
        let has = |port: &u8| {
            masks.get(usize::from((port / 8) ^ 1)).is_some_and(|byte| byte >> (port % 8) & 1 != 0)
        };
        return Some((0..=254).filter(has).map(PortNumber).collect());
    }
    let row = &line[line.find_byte(b'0')?..];
    let marks =
        row.iter().enumerate().skip("0xc000".len()).filter(|it| !it.1.is_ascii_whitespace());
    let port = |column: usize| {
        column.checked_sub(FIRST_MARK).filter(|offset| offset % 2 == 0 && !row.contains(&b'\t'))
    };
    marks.map(|(column, _)| u8::try_from(port(column)? / 2).ok().map(PortNumber)).collect()
}

pub fn add(snapshot: &mut Snapshot, path: &Path, text: &[u8]) -> Result<(), FileError> {
    let (text, failed) = take_failed_blocks(text);
    let text = &text[..];
    let mut dumps: Vec<Dump> = Vec::new();
    let unfinished_line = numbered_lines(text)
        .last()
        .map(|last| last.1)
        .filter(|_| !text.ends_with(b"\n") && !text.ends_with(b"\r"));
    for (text, line) in numbered_lines(text) {
        let error = |cause| FileError::on_line(path, line, cause);
        let first = words(text, 4);
        match (&first[..], dumps.last_mut()) {
            ([lid, _, ..], None | Some(Dump { is_whole: true, .. }))
                if lid.starts_with("0x") && number::parse::<u16>(lid).is_some() =>
            {
                return Err(error(
                    "this row has no heading above it that starts with \"Unicast lids\" or \"Multicast mlids\"",
                ));
            }
            ([lid, rest @ ..], Some(dump))
                if lid.starts_with("0x") && Some(line) != unfinished_line =>
            {
                let ports = match dump.is_multicast {
                    true => members(text, rest)
                        .ok_or("the columns of this row are out of line, so madcap cannot tell which ports it marks; use a copy with the original spacing"),
                    false => rest
                        .first()
                        .and_then(|port| Some(vec![PortNumber(port.parse().ok()?)]))
                        .ok_or("expected a LID and a port"),
                };
                let lid = number::parse(lid)
                    .filter(|lid| dump.lids.contains(lid))
                    .ok_or("this LID lies outside the range of its table's heading");
                dump.entries.push((lid.map_err(error)?, ports.map_err(error)?));
            }
            ([count, .., last], Some(dump))
                if last == "dumped" && count.parse::<usize>().is_ok() =>
            {
                if count.parse().is_ok_and(|count: usize| count != dump.entries.len()) {
                    return Err(error(
                        "the count on this line does not match the number of rows in the table above; some rows were lost or repeated",
                    ));
                }
                dump.is_whole = true;
            }
            _ if is_heading(&first) => {
                let expected = "expected a range of LIDs and the switch's GUID in this heading";
                dumps.push(heading(&words(text, 20), line).ok_or_else(|| error(expected))?);
            }
            _ => {}
        }
    }
    dumps.into_iter().try_for_each(|dump| {
        let line = dump.line;
        dump.add_to(snapshot, &failed).map_err(|cause| FileError::on_line(path, line, cause))
    })
}

impl Dump {
    /// The LIDs that may have been left out without being unrouted.
    fn unknown(&self, attribute: AttributeId) -> Vec<Unknown> {
        let (end, listed) = (
            u32::from(*self.lids.end()),
            self.entries.iter().map(|entry| u32::from(entry.0)).max(),
        );
        let after = listed.map_or((*self.lids.start()).into(), |lid| lid + 1).max(1);
        let first = match self.is_whole {
            false => after,
            // The stock tools do not read the last block when it holds just the last LID.
            true if !self.is_multicast && end % 64 == 0 => after.max(end),
            true => return Vec::new(),
        };
        let failure = Failure::of_smp(attribute, Cause::NotListed);
        Vec::from_iter((first <= end).then_some(Unknown {
            first: AnyLid(first),
            last: AnyLid(end),
            failure,
        }))
    }

    fn add_to(mut self, snapshot: &mut Snapshot, failed: &[FailedBlock]) -> Result<(), String> {
        let attribute = if self.is_multicast {
            AttributeId::MULTICAST_FORWARDING_TABLE
        } else {
            AttributeId::LINEAR_FORWARDING_TABLE
        };
        let mut unknown = self.unknown(attribute);
        for block in failed
            .iter()
            .filter(|it| it.switch == self.switch && it.is_multicast == self.is_multicast)
        {
            self.entries.retain(|entry| !block.lids.contains(&entry.0));
            let (first, last) = (
                *block.lids.start().max(self.lids.start()).max(&1),
                *block.lids.end().min(self.lids.end()),
            );
            let failure = Failure::of_smp(attribute, Cause::NotListed);
            unknown.extend((first <= last).then_some(Unknown {
                first: AnyLid(first.into()),
                last: AnyLid(last.into()),
                failure,
            }));
        }
        unknown.sort_by_key(|range| range.first);

        let is_it = |node: &&mut Node| {
            node.guid == self.switch
                || node.ports.first().is_some_and(|port| port.guid == Some(self.switch))
        };
        let switch = snapshot.nodes_mut().filter(is_it).find_map(|node| node.switch.as_mut());
        let switch = switch.ok_or_else(|| {
            format!("switch {} is not in the topology; tables of another subnet are never merged into it", self.switch)
        })?;
        let (first, last) =
            (AnyLid((*self.lids.start()).max(1).into()), AnyLid((*self.lids.end()).into()));
        let twice =
            || Err(format!("switch {} already has another table; give only one", self.switch));
        if self.is_multicast {
            self.entries.retain(|entry| !entry.1.is_empty());
            self.entries.sort();
            let groups = self.entries.iter().map(|(lid, ports)| MulticastGroup {
                lid: AnyLid((*lid).into()),
                ports: ports.clone(),
            });
            let table = MulticastTable { first, last, groups: groups.collect(), unknown };
            if switch.multicast.as_ref().is_ok_and(|known| known.groups != table.groups) {
                return twice();
            }
            switch.multicast = Ok(table);
        } else {
            let mut ports =
                vec![PortNumber::NO_ROUTE.0; (last.0 + 1).saturating_sub(first.0) as usize];
            for (lid, port) in self.entries.iter().filter(|entry| entry.0 > 0) {
                ports[usize::from(*lid) - first.0 as usize] = port[0].0;
            }
            if switch.unicast.as_ref().is_ok_and(|known| known.ports != ports) {
                return twice();
            }
            switch.unicast = Ok(UnicastTable { first, ports, unknown, lid_zero: None });
        }
        Ok(())
    }
}
