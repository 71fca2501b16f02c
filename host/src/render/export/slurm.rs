//! Slurm's `topology.conf`, for its tree plugin.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use bstr::ByteSlice;
use madcap_core::wire::Guid;
use madcap_model::text::count;
use madcap_model::{Kind, Labels, Node, Selection, Tiers, host_name};

use crate::render::Scene;

/// What an adapter calls itself until its host has named it.
const FACTORY_NAMES: [&str; 4] =
    ["Mellanox Technologies", "QLogic Infiniband", "Intel Infiniband", "localhost"];

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
}

/// The name of the adapter's host, without its domain, if it has one that Slurm could know.
fn host(adapter: &Node) -> Option<String> {
    let name =
        adapter.name().filter(|name| !FACTORY_NAMES.iter().any(|it| name.contains_str(it)))?;
    let host = host_name(name.trim_ascii()).split_str(".").next()?;
    let is_device = ["HCA-", "mlx4_", "mlx5_", "hfi1_"].iter().any(|it| {
        host.strip_prefix(it.as_bytes()).is_some_and(|rest| rest.iter().all(u8::is_ascii_digit))
    });
    let is_usable =
        !is_device && host.first()?.is_ascii_alphanumeric() && host.iter().copied().all(is_plain);
    is_usable.then(|| host.to_str_lossy().into_owned())
}

/// Names as Slurm abbreviates them: `node[01-04,09]`.
fn ranges(names: &BTreeSet<String>) -> String {
    let mut by_stem: BTreeMap<&str, Vec<(usize, u32, &str)>> = BTreeMap::new();
    let mut parts = Vec::new();
    for name in names {
        let (stem, digits) =
            name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        match digits.parse() {
            Ok(number) => by_stem.entry(stem).or_default().push((digits.len(), number, digits)),
            Err(_) => parts.push(name.clone()),
        }
    }
    for (stem, mut numbers) in by_stem {
        numbers.sort_unstable();
        // A range pads to the width of its first number, so 9 may go on to 10, but not to 010.
        let runs = numbers.chunk_by(|a, b| {
            b.1.checked_sub(a.1) == Some(1)
                && (a.0 == b.0 || !(a.2.starts_with('0') || b.2.starts_with('0')))
        });
        let runs: Vec<String> = runs
            .map(|run| match run {
                [first, .., last] => format!("{}-{}", first.2, last.2),
                _ => run[0].2.into(),
            })
            .collect();
        parts.push(if numbers.len() == 1 {
            format!("{stem}{}", runs[0])
        } else {
            format!("{stem}[{}]", runs.join(","))
        });
    }
    parts.join(",")
}

#[derive(Default)]
struct Names(BTreeSet<String>);

impl Names {
    /// `wanted`, or if that is taken, the same with a number.
    fn unique(&mut self, wanted: &str) -> String {
        let mut candidates = std::iter::once(wanted.to_owned())
            .chain((2..).map(|number| format!("{wanted}_{number}")));
        candidates.find(|name| self.0.insert(name.clone())).unwrap_or_default()
    }
}

pub fn slurm(out: &mut dyn Write, scene: &Scene<'_>) -> io::Result<()> {
    let (snapshot, labels, tiers) =
        (scene.snapshot, Labels::new(scene.snapshot), Tiers::of(scene.snapshot));
    let mut switches: Vec<&Node> =
        labels.in_order(Selection::FABRIC).into_iter().filter(|node| node.is_switch()).collect();
    switches.sort_by_key(|node| tiers.get(node.guid));
    let mut bearers: BTreeMap<&[u8], usize> = BTreeMap::new();
    switches
        .iter()
        .filter_map(|node| node.name())
        .for_each(|name| *bearers.entry(host_name(name)).or_default() += 1);
    writeln!(out, "# Made by madcap, for TopologyPlugin=topology/tree.")?;
    if !scene.gaps.is_complete() {
        writeln!(out, "# Incomplete: something did not answer, so hosts may be missing.")?;
    }
    let mut names = Names::default();
    // The switches that have hosts below them, each with its name and the leaves that it covers.
    let mut written: BTreeMap<Guid, (String, BTreeSet<Guid>)> = BTreeMap::new();
    let mut tops = BTreeSet::new();
    for switch in switches {
        let hosts: BTreeSet<String> =
            snapshot.neighbours(switch, Kind::Adapter).filter_map(host).collect();
        let below = snapshot
            .neighbours(switch, Kind::Switch)
            .filter(|it| tiers.get(it.guid) < tiers.get(switch.guid));
        let below: Vec<_> = below.filter_map(|it| written.get(&it.guid)).collect();
        if hosts.is_empty() && below.is_empty() {
            continue;
        }
        let own = switch.name().map(host_name).filter(|name| {
            bearers[name] == 1
                && name.first().is_some_and(u8::is_ascii_alphabetic)
                && name.iter().copied().all(is_plain)
        });
        let name = names.unique(&own.map_or_else(
            || format!("{:016x}-switch", switch.guid.0),
            |name| name.to_str_lossy().into_owned(),
        ));
        let mut children: BTreeSet<String> = below.iter().map(|it| it.0.clone()).collect();
        let leaves = below
            .iter()
            .flat_map(|it| it.1.iter().copied())
            .chain((!hosts.is_empty()).then_some(switch.guid))
            .collect();
        if !hosts.is_empty() {
            // Slurm allows a switch hosts or switches, so a spine's own hosts get a leaf of their own.
            let leaf = if children.is_empty() {
                name.clone()
            } else {
                names.unique(&format!("{name}-hosts"))
            };
            writeln!(out, "SwitchName={leaf} Nodes={}", ranges(&hosts))?;
            children.extend((leaf != name).then_some(leaf));
        }
        if !children.is_empty() {
            writeln!(out, "SwitchName={name} Switches={}", ranges(&children))?;
        }
        tops.retain(|top| !children.contains(top));
        tops.insert(name.clone());
        written.insert(switch.guid, (name, leaves));
    }
    let all: BTreeSet<&Guid> = written.values().flat_map(|it| &it.1).collect();
    if !written.is_empty() && written.values().all(|it| it.1.len() < all.len()) {
        writeln!(out, "# No switch is above all hosts. Without this one, no job could span them.")?;
        writeln!(out, "SwitchName={} Switches={}", names.unique("top"), ranges(&tops))?;
    }
    let unnamed = snapshot
        .nodes()
        .iter()
        .filter(|node| node.kind == Kind::Adapter && host(node).is_none())
        .count();
    if unnamed > 0 {
        writeln!(
            out,
            "# Left out: {} without a host name. --node-name-map can name them.",
            count(unnamed, "adapter")
        )?;
    }
    Ok(())
}
