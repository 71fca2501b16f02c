//! Reading the forwarding tables that `ibroute` and `dump_fts` print, and OpenSM's `opensm-lfts.dump`.

use std::ops::RangeInclusive;
use std::path::Path;

use bstr::ByteSlice;
use madcap_core::wire::{AttributeId, Guid, PortNumber};
use madcap_model::{
    AnyLid, Cause, Failure, MulticastGroup, MulticastTable, Snapshot, Switch, UnicastTable,
    Unknown, number,
};
use madcap_topology::{FileError, numbered_lines};
use rustc_hash::{FxHashMap, FxHashSet};

use super::failed_blocks::{FailedBlock, take_failed_blocks};
use super::words;

/// Where the first port's mark stands in a row of a multicast table, counted from its LID.
const FIRST_MARK: usize = 12;

/// One switch's table, as far as its lines have been read.
pub struct Dump {
    pub line: usize,
    pub switch: Guid,
    pub is_multicast: bool,
    pub lids: RangeInclusive<u16>,
    /// Each LID with its ports and its line.
    pub entries: Vec<(u16, Vec<PortNumber>, usize)>,
    /// Whether its end came.
    pub is_whole: bool,
    /// Whether OpenSM or ibdiagnet wrote it, and not `ibroute`.
    pub is_managers: bool,
}

/// The switches, by the GUIDs of their nodes and of their ports 0.
pub struct Switches(FxHashMap<Guid, Guid>);

impl Switches {
    pub fn of(snapshot: &Snapshot) -> Self {
        let switches = || snapshot.nodes().iter().filter(|node| node.is_switch());
        let by_port = switches().filter_map(|node| Some((node.ports.first()?.guid?, node.guid)));
        Self(by_port.chain(switches().map(|node| (node.guid, node.guid))).collect())
    }

    pub fn find<'a>(&self, snapshot: &'a Snapshot, guid: Guid) -> Option<&'a Switch> {
        snapshot.node(*self.0.get(&guid)?).switch.as_deref()
    }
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
        // OpenSM writes the range in decimal.
        is_managers: !words[2].contains("0x"),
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
    let mut dumps = Vec::<Dump>::new();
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
                dump.entries.push((lid.map_err(error)?, ports.map_err(error)?, line));
            }
            ([count, .., last], Some(dump))
                if last == "dumped" && count.parse::<usize>().is_ok() =>
            {
                let lids = || FxHashSet::from_iter(dump.entries.iter().map(|it| it.0)).len();
                // OpenSM gives the top LID here, and writes a range without `0x`.
                let is_right = |count: usize| match dump.is_managers {
                    true => count == usize::from(*dump.lids.end()),
                    false => count == dump.entries.len() || count == lids(),
                };
                if !count.parse().is_ok_and(is_right) {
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
    let switches = Switches::of(snapshot);
    dumps.into_iter().try_for_each(|dump| dump.add_to(snapshot, &switches, path, &failed))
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
            true if !self.is_managers && !self.is_multicast && end % 64 == 0 => after.max(end),
            true => return Vec::new(),
        };
        let failure = Failure::of_smp(attribute, Cause::NotListed);
        Vec::from_iter((first <= end).then_some(Unknown {
            first: AnyLid(first),
            last: AnyLid(end),
            failure,
        }))
    }

    /// Takes out the LIDs that have two rows with different ports, and returns each with those lines.
    fn take_contradictions(&mut self) -> Vec<(u16, [usize; 2])> {
        self.entries.sort();
        self.entries.dedup_by(|a, b| (a.0, &a.1) == (b.0, &b.1));
        let each = self.entries.chunk_by(|a, b| a.0 == b.0).filter(|rows| rows.len() > 1);
        let found = Vec::from_iter(
            each.map(|rows| (rows[0].0, [rows[0].2.min(rows[1].2), rows[0].2.max(rows[1].2)])),
        );
        self.entries.retain(|entry| found.binary_search_by_key(&entry.0, |it| it.0).is_err());
        found
    }

    pub fn add_to(
        mut self,
        snapshot: &mut Snapshot,
        switches: &Switches,
        path: &Path,
        failed: &[FailedBlock],
    ) -> Result<(), FileError> {
        let error = |cause| FileError::on_line(path, self.line, cause);
        let guid = *switches.0.get(&self.switch).ok_or_else(|| {
            error(format!("switch {} is not in the topology, so these tables are of another subnet or another day; name just the files that belong together", self.switch))
        })?;
        let twice =
            Err(error(format!("switch {} already has another table; give only one", self.switch)));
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
        for (index, (lid, [earlier, line])) in self.take_contradictions().into_iter().enumerate() {
            let (lid, failure) = (AnyLid(lid.into()), Failure::of_smp(attribute, Cause::Nonsense));
            unknown.push(Unknown { first: lid, last: lid, failure });
            let cause =
                format!("line {earlier} gives LID {lid} another way out, so its route is unknown");
            snapshot
                .notes
                .extend((index < 3).then(|| FileError::on_line(path, line, cause).to_string()));
        }
        unknown.sort_by_key(|range| range.first);

        let switch = snapshot.node_mut(guid).switch.as_mut().expect("it was found as a switch");
        let (first, last) =
            (AnyLid((*self.lids.start()).max(1).into()), AnyLid((*self.lids.end()).into()));
        if self.is_multicast {
            self.entries.retain(|entry| !entry.1.is_empty());
            let groups = self.entries.iter().map(|(lid, ports, _)| MulticastGroup {
                lid: AnyLid((*lid).into()),
                ports: ports.clone(),
            });
            let table = MulticastTable { first, last, groups: groups.collect(), unknown };
            if switch.multicast.as_ref().is_ok_and(|known| known.groups != table.groups) {
                return twice;
            }
            switch.multicast = Ok(table);
        } else {
            let mut ports =
                vec![PortNumber::NO_ROUTE.0; (last.0 + 1).saturating_sub(first.0) as usize];
            for (lid, port, _) in self.entries.iter().filter(|entry| entry.0 > 0) {
                ports[usize::from(*lid) - first.0 as usize] = port[0].0;
            }
            if switch.unicast.as_ref().is_ok_and(|known| known.ports != ports) {
                return twice;
            }
            switch.unicast = Ok(UnicastTable { first, ports, unknown, lid_zero: None });
        }
        Ok(())
    }
}
