//! Finding the ends of a table's cables, which are as an installer wrote them.

use madcap_core::wire::{Guid, PortNumber};
use madcap_model::text::{few, safe};
use madcap_model::{
    Kind, NamedPlace, Node, PlanTable, PlannedEnd, PortId, PortName, Row, Snapshot, host_name,
};
use madcap_names::{device_key, spellings};
use rustc_hash::{FxHashMap, FxHashSet};

use super::expected::{AbsentNode, End, Expected, ExpectedCable};
use crate::check::{Area, Code, Facts, Judge};

const NAMESAKES: &str = "several nodes or ports fit the name";
const NO_LABELS: &str = "madcap knows no front-panel labels for that switch; give port numbers";
const NO_PORT: &str = "a switch's port is neither a number nor a label such as 3/1";
const NO_RATE: &str = "the rate is not one such as 4xNDR, NDR or 400G";

/// Where the fabric has an end.
enum Lookup {
    At(PortId),
    /// Neither a node nor a host has its name.
    Nowhere,
    /// Its switch or host is there, but has nothing that is called this.
    Lacks(String),
    Unclear(&'static str),
}

struct Directory<'a> {
    snapshot: &'a Snapshot,
    by_name: FxHashMap<String, Vec<&'a Node>>,
    /// The number of a host's first adapter. The vendor's workbooks count from 1.
    first_adapter: u8,
}

impl<'a> Directory<'a> {
    fn of(snapshot: &'a Snapshot, table: &PlanTable) -> Self {
        let mut by_name: FxHashMap<String, Vec<&Node>> = FxHashMap::default();
        for node in snapshot.nodes() {
            let names: FxHashSet<String> = node.names().flat_map(spellings).collect();
            names.into_iter().for_each(|name| by_name.entry(name).or_default().push(node));
        }
        let is_host =
            |name: &str| by_name.get(&name.to_lowercase()).is_some_and(|it| !it[0].is_switch());
        let mut ends = table.cables.iter().flat_map(|it| &it.ends);
        let first_adapter = u8::from(!ends.any(|end| end.port == "0" && is_host(&end.name)));
        Self { snapshot, by_name, first_adapter }
    }

    fn find(&self, end: &PlannedEnd) -> Lookup {
        let (name, port) = (end.name.to_lowercase(), end.port.to_lowercase());
        let by_guid = end.guid.or_else(|| madcap_model::number::parse_guid(&name));
        let by_guid = by_guid.and_then(|guid| self.snapshot.find(guid));
        let named = || {
            let without_domain = || self.by_name.get(name.split('.').next()?);
            self.by_name.get(&name).or_else(without_domain).map(Vec::as_slice)
        };
        match by_guid.as_ref().map(std::slice::from_ref).or_else(named) {
            None => Lookup::Nowhere,
            Some(nodes) if nodes[0].is_switch() => on_switch(nodes, &port, &end.name),
            Some(nodes) => on_host(nodes, &port, end, self.first_adapter),
        }
    }
}

/// Without the word that says that it is a port.
fn bare(port: &str) -> &str {
    let rest = ["port", "ib", "p"].iter().find_map(|word| port.strip_prefix(word));
    rest.map(|rest| rest.trim_start_matches([' ', '_', '-']))
        .filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        .unwrap_or(port)
}

fn on_switch(chips: &[&Node], port: &str, name: &str) -> Lookup {
    // In a director, `Blade 16_Port 2/20` is port 20 of the chip `L16/U2`.
    let in_blade = || {
        let (blade, rest) = port.strip_prefix("blade")?.split_once('_')?;
        let (chip, port) = bare(rest.trim()).split_once('/')?;
        Some((format!("/L{:02}/U{}", blade.trim().parse::<u8>().ok()?, chip.trim()), port))
    };
    let (chip, port) = match (in_blade(), chips) {
        (Some((slot, port)), _) => {
            let is_it = |chip: &&&Node| {
                chip.description.as_ref().is_ok_and(|it| it.ends_with(slot.as_bytes()))
            };
            match chips.iter().find(is_it) {
                Some(chip) => (chip, port),
                None => return Lookup::Lacks(format!("{name}{slot}")),
            }
        }
        (None, [only]) => (only, bare(port)),
        (None, _) => return Lookup::Unclear(NAMESAKES),
    };
    match port.parse().map(|port: PortName| chip.port_called(&port)) {
        Ok(Some(port)) => Lookup::At(chip.id(port)),
        Ok(None) if chip.port_label(PortNumber(1)).is_none() => Lookup::Unclear(NO_LABELS),
        Ok(None) => Lookup::Lacks(format!("{name} port {port}")),
        Err(_) => Lookup::Unclear(NO_PORT),
    }
}

fn on_host(adapters: &[&Node], port: &str, end: &PlannedEnd, first_adapter: u8) -> Lookup {
    // NDT files give the adapter's whole description as its port.
    let device = port
        .split_once(' ')
        .filter(|it| it.0.eq_ignore_ascii_case(&end.name))
        .map_or(port, |it| it.1);
    let with_port = device
        .rsplit_once(['/', ':', ' '])
        .and_then(|(device, port)| Some((device, bare(port).parse().ok()?)));
    // Linux counts its interfaces from `ib0`.
    let first = if device.starts_with("ib") { 0 } else { first_adapter };
    let index = bare(device).parse::<u8>().map(|number| number.saturating_sub(first));
    let (device, number) = match (index, adapters) {
        (Ok(index), [only]) if index < only.port_count => {
            return Lookup::At(only.id(PortNumber(index + 1)));
        }
        (Ok(index), _) => (format!("mlx5_{index}"), None),
        (_, [only]) if device.is_empty() => return Lookup::At(only.id(first_port(only))),
        _ if device.is_empty() => return Lookup::Unclear(NAMESAKES),
        _ => with_port.map_or((device.into(), None), |(device, port)| {
            (device.trim_end_matches(" port").into(), Some(port))
        }),
    };
    let key = device_key(device.trim());
    let own_key = |node: &Node| node.adapter_name().map(|it| device_key(it.device));
    let is_it = |node: &&&Node| {
        own_key(node).is_some_and(|own| own == key || (own.is_empty() && adapters.len() == 1))
    };
    match Vec::from_iter(adapters.iter().filter(is_it))[..] {
        [] => Lookup::Lacks(format!("{} {device}", end.name)),
        [only] => Lookup::At(only.id(number.map_or(first_port(only), PortNumber))),
        _ => Lookup::Unclear(NAMESAKES),
    }
}

fn first_port(adapter: &Node) -> PortNumber {
    adapter.ports.iter().find(|port| port.peer.is_ok()).map_or(PortNumber(1), |port| port.number)
}

impl Judge<'_> {
    pub(super) fn expect_table(&mut self, table: &PlanTable) -> Expected<'static> {
        let (directory, mut expected) = (Directory::of(self.snapshot, table), Expected::default());
        let mut unclear: FxHashMap<(&str, &str), Vec<&Row>> = FxHashMap::default();
        unclear.insert(("row", "it lacks a device or a port"), table.incomplete.iter().collect());
        let (mut absent, mut listed) = (FxHashMap::default(), FxHashMap::default());
        for cable in &table.cables {
            let mut found = cable.ends.each_ref().map(|end| directory.find(end));
            if let Some(&Lookup::Unclear(why)) =
                found.iter().find(|it| matches!(it, Lookup::Unclear(_)))
            {
                unclear.entry(("row", why)).or_default().push(&cable.row);
                let known = found
                    .iter()
                    .filter_map(|it| if let Lookup::At(at) = it { Some(*at) } else { None });
                expected
                    .unjudged
                    .extend(known.flat_map(|at| [Some(at), self.actual(at)]).flatten());
                continue;
            }
            let is_unnamed = self.adopt_unnamed(&mut found);
            let ends = [0, 1].map(|side| {
                let end = &cable.ends[side];
                let whole = if end.port.starts_with(&end.name) {
                    end.port.clone()
                } else {
                    format!("{} {}", end.name, end.port)
                };
                let (name, place) = match &found[side] {
                    Lookup::At(at) => return End::Present(*at),
                    Lookup::Lacks(name) => (name, NamedPlace::called(name)),
                    // A number or a label is a switch's port, and all else a host's adapter.
                    _ if bare(&end.port.to_lowercase()).parse::<PortName>().is_ok() => {
                        let port_label = Some(safe(bare(&end.port.to_lowercase()).as_bytes()));
                        (&end.name, NamedPlace { port_label, ..NamedPlace::called(&end.name) })
                    }
                    _ => (&whole, NamedPlace::called(whole.trim())),
                };
                let node = *absent.entry(name.to_lowercase()).or_insert_with(|| {
                    let absent_host =
                        matches!(found[side], Lookup::Nowhere).then(|| end.name.to_lowercase());
                    expected
                        .absent
                        .push(AbsentNode { place: NamedPlace::called(name.trim()), absent_host });
                    expected.absent.len() - 1
                });
                End::Absent { node, place }
            });
            let rate = cable.rate.parse().ok();
            if rate.is_none() && !cable.rate.is_empty() {
                unclear.entry(("planned rate", NO_RATE)).or_default().push(&cable.row);
            }
            let mut key = ends.each_ref().map(|end| match end {
                End::Present(at) => Ok(*at),
                End::Absent { place, .. } => Err(place.to_string().to_lowercase()),
            });
            key.sort();
            let index = *listed.entry(key).or_insert(expected.cables.len());
            if index == expected.cables.len() {
                expected.unnamed += usize::from(is_unnamed);
                expected.cables.push(ExpectedCable { ends, rate, rows: Vec::new() });
            }
            expected.cables[index].rows.push(cable.row.clone());
        }
        for ((noun, why), rows) in unclear {
            self.cannot_judge_some(
                Area::Cabling,
                rows.len(),
                noun,
                format!("{why}: {}", few(&rows)),
            );
        }
        expected
    }

    /// Takes an adapter with a factory name for the one that the plan has in its place.
    fn adopt_unnamed(&self, found: &mut [Lookup; 2]) -> bool {
        let ([Lookup::At(at), other] | [other, Lookup::At(at)]) = found else { return false };
        let far = self.actual(*at).filter(|far| self.snapshot.node(far.guid).has_factory_name());
        let far = far.filter(|_| !matches!(other, Lookup::At(_)));
        far.map(|far| *other = Lookup::At(far)).is_some()
    }

    /// A cable counts as extra only between devices of the table, and only if that lists nearly all
    /// cables of its kind. Any other lies in a part of the fabric that the table does not cover.
    pub(super) fn beyond_the_table(
        &mut self,
        expected: &Expected<'_>,
        mut unlisted: Vec<[PortId; 2]>,
    ) {
        let node = |at: PortId| self.snapshot.node(at.guid);
        // All chips of a director, and all adapters of a host, are one device.
        let device = |at: PortId| -> Result<&[u8], Guid> {
            let name = node(at)
                .name()
                .filter(|it| it.starts_with(b"MF0;") || node(at).adapter_name().is_some());
            name.map(host_name).ok_or(at.guid)
        };
        let is_inside = |&[a, b]: &[PortId; 2]| {
            node(b).kind == Kind::Aggregation || (a.guid != b.guid && device(a) == device(b))
        };
        unlisted.retain(|ends| !is_inside(ends));
        let devices: FxHashSet<_> =
            expected.cables.iter().flat_map(ExpectedCable::present).map(device).collect();
        let joins_switches = |ends: &[PortId; 2]| ends.iter().all(|&at| node(at).is_switch());
        let mut outside = unlisted.len();
        for is_between_switches in [false, true] {
            let is_of_kind = |ends: &[PortId; 2]| joins_switches(ends) == is_between_switches;
            let listed =
                expected.cables.iter().filter_map(ExpectedCable::ports).filter(is_of_kind).count();
            let among = |ends: &&[PortId; 2]| {
                is_of_kind(ends) && ends.iter().all(|&at| devices.contains(&device(at)))
            };
            let extra = Vec::from_iter(unlisted.iter().filter(among));
            if extra.len() <= (listed / 50).max(2) && extra.len() < listed {
                outside -= extra.len();
                for ends in extra {
                    self.raise(
                        Code::CableExtra,
                        vec![self.labels.ends(ends[0])],
                        Facts::CableExtra,
                    );
                }
            }
        }
        self.cannot_judge_some(
            Area::Cabling,
            outside,
            "cable",
            "the plan does not cover that part of the fabric",
        );
    }
}
