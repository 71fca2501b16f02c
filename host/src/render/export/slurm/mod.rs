//! Slurm's `topology.conf`, for its tree plugin or its block plugin.

mod rails;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use bstr::ByteSlice;
use madcap_core::wire::Guid;
use madcap_model::text::count;
use madcap_model::{Kind, Labels, Node, Selection, Tiers, host_name};
use madcap_names::host_list::abbreviate;
use madcap_names::{AdapterName, NamePattern};

use crate::render::Scene;

/// Which hosts to list, and in what form.
#[derive(Default)]
pub struct SlurmOptions {
    pub hosts: Option<NamePattern>,
    pub adapters: Option<NamePattern>,
    pub merges_rails: bool,
    pub as_blocks: bool,
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
}

/// The adapter's name, if its host is one that Slurm could know.
fn named(adapter: &Node) -> Option<AdapterName<'_>> {
    adapter.adapter_name().filter(|AdapterName { host, .. }| {
        !host.contains("localhost")
            && host.starts_with(|c: char| c.is_ascii_alphanumeric())
            && host.bytes().all(is_plain)
    })
}

impl SlurmOptions {
    fn hosts_on(&self, scene: &Scene<'_>, switch: &Node) -> BTreeSet<String> {
        let allows = |filter: &Option<NamePattern>, name: &str| {
            filter.as_ref().is_none_or(|it| it.matches(name.as_bytes()))
        };
        let adapters = scene
            .snapshot
            .neighbours(switch, Kind::Adapter)
            .filter(|it| scene.selection.has_node(scene.snapshot, it.guid));
        let wanted = adapters
            .filter_map(named)
            .filter(|it| allows(&self.hosts, it.host) && allows(&self.adapters, it.device));
        wanted.map(|it| it.host.into()).collect()
    }

    /// Whether they leave any host to list.
    pub fn keep_a_host(&self, scene: &Scene<'_>) -> bool {
        scene.snapshot.nodes().iter().any(|node| !self.hosts_on(scene, node).is_empty())
    }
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

pub fn slurm(out: &mut dyn Write, scene: &Scene<'_>, options: &SlurmOptions) -> io::Result<()> {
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
    let mut hosts_of =
        Vec::from_iter(switches.iter().map(|switch| options.hosts_on(scene, switch)));
    let heads = match options.merges_rails || options.as_blocks {
        true => rails::merge(&mut hosts_of, |index| tiers.get(switches[index].guid) == 0),
        false => (0..switches.len()).collect(),
    };
    let plugin = if options.as_blocks { "block" } else { "tree" };
    writeln!(out, "# Made by madcap, for TopologyPlugin=topology/{plugin}.")?;
    if !scene.gaps.is_complete() {
        writeln!(out, "# Incomplete: something did not answer, so hosts may be missing.")?;
    }
    let mut names = Names::default();
    // The switches that have hosts below them, each with its name and the leaves that it covers.
    let mut written: BTreeMap<Guid, (String, BTreeSet<Guid>)> = BTreeMap::new();
    let mut tops = BTreeSet::new();
    for ((switch, hosts), head) in switches.iter().zip(&hosts_of).zip(heads) {
        if let Some(merged) = written.get(&switches[head].guid).cloned() {
            written.insert(switch.guid, merged);
            continue;
        }
        let below = snapshot
            .neighbours(switch, Kind::Switch)
            .filter(|it| tiers.get(it.guid) < tiers.get(switch.guid));
        let below: Vec<_> = below.filter_map(|it| written.get(&it.guid)).collect();
        if hosts.is_empty() && (below.is_empty() || options.as_blocks) {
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
        if options.as_blocks {
            writeln!(out, "BlockName={name} Nodes={}", abbreviate(hosts))?;
            continue;
        }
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
            writeln!(out, "SwitchName={leaf} Nodes={}", abbreviate(hosts))?;
            children.extend((leaf != name).then_some(leaf));
        }
        if !children.is_empty() {
            writeln!(out, "SwitchName={name} Switches={}", abbreviate(&children))?;
        }
        tops.retain(|top| !children.contains(top));
        tops.insert(name.clone());
        written.insert(switch.guid, (name, leaves));
    }
    let all: BTreeSet<&Guid> = written.values().flat_map(|it| &it.1).collect();
    if !written.is_empty() && written.values().all(|it| it.1.len() < all.len()) {
        writeln!(out, "# No switch is above all hosts. Without this one, no job could span them.")?;
        writeln!(out, "SwitchName={} Switches={}", names.unique("top"), abbreviate(&tops))?;
    }
    // Slurm wants each block to have at least this many hosts.
    if let Some(size) =
        hosts_of.iter().map(BTreeSet::len).filter(|&size| size > 0 && options.as_blocks).min()
    {
        writeln!(
            out,
            "# Each block needs this many hosts that slurm.conf knows. --hosts can leave out the others."
        )?;
        writeln!(out, "BlockSizes={size}")?;
    }
    let unnamed = snapshot
        .nodes()
        .iter()
        .filter(|node| node.kind == Kind::Adapter && named(node).is_none())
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
