//! Checking a scenario file, and matching its names against the topology.

use std::cell::Cell;
use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;
use madcap_core::policy::Width;
use madcap_core::wire::omni_path::{Mtu, PortStatus};
use madcap_core::wire::{Class, Counter, CounterFields, Lid, PKey, PortNumber, Status};
use madcap_names::PortName;
use madcap_topology::{End, FileError, Topology};
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::document::{
    CongestionSetting, Document, FaultRule, FlowRule, Pattern, PortRule, Profile, Route,
    Technology, Version,
};
use super::equipment::Board;
use super::value::Named;
use super::{Reader, Scenario, ScenarioError, first_port, flows, load_topology, names};
use crate::fault::{Effect, Fault, Filter, ReplyFault};
use crate::model::Model;

const VERSION: u32 = 1;
const THRESHOLD_RANGE: &str = "a congestion threshold lies from 0 to 15";

struct Source<'a> {
    path: &'a Path,
    text: &'a str,
    /// How many nodes and ports its entries have named so far.
    matched: Cell<usize>,
}

pub fn scenario(path: &Path, text: &str, reader: Reader<'_>) -> Result<Scenario, ScenarioError> {
    let source = Source { path, text, matched: 0.into() };
    let version = source.parse::<Version>()?.version;
    if let Some(version) = version.filter(|version| *version.get_ref() != VERSION) {
        let cause = format!(
            "this is a version {version} scenario, and this madcap reads version {VERSION}"
        );
        return Err(source.error(version.span(), cause).into());
    }
    let document: Document = source.parse()?;
    let folder = path.parent().unwrap_or(path);
    let mut scenario = load_topology(folder, document.topology.get_ref().as_ref(), reader)
        .map_err(|error| source.error(document.topology.span(), error))?;
    source.fill(&mut scenario, &document)?;
    Ok(if document.real_devices { scenario.with_real_devices() } else { scenario })
}

impl Source<'_> {
    fn error(&self, span: Range<usize>, cause: impl ToString) -> FileError {
        FileError::at_offset(self.path, self.text.as_bytes(), span.start, cause)
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        // Only the message is kept: the full error quotes the line, which may hold a key.
        toml::from_str(self.text)
            .map_err(|error| self.error(error.span().unwrap_or_default(), error.message()))
    }

    fn fill(&self, scenario: &mut Scenario, document: &Document) -> Result<(), FileError> {
        let topology = &scenario.topology;
        scenario.cold = document.cold;
        if scenario.is_omni_path && document.fabric != Technology::OmniPath {
            return Err(self.error(
                document.topology.span(),
                "this was saved on Omni-Path; add fabric = \"omni-path\"",
            ));
        }
        scenario.is_omni_path = document.fabric == Technology::OmniPath;
        let has_own_manager = scenario.subnet_manager != scenario.attachment;
        scenario.seed = document.seed;
        scenario.latency = document.latency.map_or(scenario.latency, |latency| latency.0);
        if let Some(pattern) = &document.attach {
            scenario.attachment = self.one_port(topology, pattern)?;
        }
        scenario.subnet_manager = match &document.subnet_manager {
            Some(pattern) => self.one_port(topology, pattern)?,
            None if has_own_manager => scenario.subnet_manager,
            None => scenario.attachment,
        };
        for profile in document.profiles.values() {
            if profile.get_ref().node.is_some() || profile.get_ref().profile.is_some() {
                return Err(self.error(profile.span(), "`node` and `profile` belong in [[nodes]]"));
            }
        }
        for entry in &document.nodes {
            let pattern = entry.get_ref().node.as_ref();
            let pattern =
                pattern.ok_or_else(|| self.error(entry.span(), "missing field `node`"))?;
            let nodes = self.nodes(topology, pattern)?;
            let name = entry.get_ref().profile.as_ref();
            let named = name.and_then(|name| document.profiles.get(name.get_ref()));
            if let (Some(name), None) = (name, named) {
                let (model, nodes) = self.built_in(name, &nodes, scenario)?;
                scenario.named_models.extend(nodes.into_iter().map(|node| (node, model)));
            }
            for profile in named.into_iter().chain([entry]) {
                scenario.profiles.add(self.checked(profile)?, nodes.iter().copied());
            }
        }
        for rule in &document.ports {
            if let Some(CongestionSetting { threshold: 16.., .. }) = rule.get_ref().congestion {
                return Err(self.error(rule.span(), THRESHOLD_RANGE));
            }
            if rule.get_ref().lid > Some(Lid::LAST_UNICAST.0) || rule.get_ref().lmc > Some(7) {
                return Err(
                    self.error(rule.span(), "a LID lies from 0 to 49151, and an LMC from 0 to 7")
                );
            }
            let signal = rule.get_ref().signal.iter();
            let mut rates = signal.flat_map(|it| [it.raw_ber, it.effective_ber, it.symbol_ber]);
            if rates.any(|rate| rate.is_some_and(|rate| !(0.0..=0.5).contains(&rate))) {
                return Err(
                    self.error(rule.span(), "a bit error rate lies from 0 to 0.5, as in 1e-12")
                );
            }
            if let Some(cause) = misfit(rule.get_ref(), document.fabric) {
                return Err(self.error(rule.span(), cause));
            }
            let ports = self.ports(topology, rule)?;
            for [from, until] in &rule.get_ref().outages {
                scenario.outages.extend(
                    ports.iter().flat_map(|&end| [(from.0, end, true), (until.0, end, false)]),
                );
            }
            scenario.port_rules.add(rule.get_ref().clone(), ports);
        }
        scenario.outages.sort_by_key(|&(time, end, is_pulled)| Reverse((time, end, !is_pulled)));
        for group in &document.multicast {
            let lid = multicast_lid(group.get_ref().lid, document.fabric)
                .map_err(|cause| self.error(group.span(), cause))?;
            let mut members = Vec::new();
            for pattern in &group.get_ref().members {
                let nodes = self.nodes(topology, pattern)?;
                members.extend(nodes.into_iter().map(|node| first_port(topology, node)));
            }
            scenario.groups.push((lid, members));
        }
        for entry in &document.partitions {
            let partition = entry.get_ref();
            let key = u16::try_from(partition.pkey).map(PKey).ok().filter(|key| key.is_valid());
            let key =
                key.ok_or_else(|| self.error(entry.span(), "a pkey lies from 1 to 0x7fff"))?;
            scenario.limits_default_partition |= key.talks_to(PKey::DEFAULT_FULL);
            for (patterns, bit) in [(&partition.full, 0x8000), (&partition.limited, 0)] {
                for pattern in patterns {
                    let ports = self.nodes(topology, pattern)?.into_iter();
                    let member = |node| (first_port(topology, node), PKey(key.partition() | bit));
                    scenario.memberships.extend(ports.map(member));
                }
            }
        }
        for entry in &document.routes {
            let Route { node, lid, ports } = entry.get_ref();
            let lid = match u16::try_from(*lid).map(Lid) {
                Ok(lid) if lid.is_unicast() => Some(lid)
                    .filter(|_| ports.len() <= 1)
                    .ok_or("a unicast LID has one port, or none"),
                _ => multicast_lid(*lid, document.fabric),
            };
            let lid = lid.map_err(|cause| self.error(entry.span(), cause))?;
            let switches = self
                .nodes(topology, node)?
                .into_iter()
                .filter(|&node| topology.nodes()[node].is_switch());
            scenario.routes.extend(
                switches
                    .map(|switch| (switch, lid, ports.iter().copied().map(PortNumber).collect())),
            );
        }
        for rule in &document.faults {
            let fault = fault(rule.get_ref(), document.fabric)
                .map_err(|cause| self.error(rule.span(), cause))?;
            for node in self.nodes(topology, &rule.get_ref().node)? {
                let mut fault = fault.clone();
                fault.filter.port = self.port(topology, node, &rule.get_ref().port, rule.span())?;
                scenario.faults.entry(node).or_default().push(fault);
            }
        }
        document.flows.iter().try_for_each(|entry| self.add_flows(scenario, entry))
    }

    fn add_flows(
        &self,
        scenario: &mut Scenario,
        entry: &Spanned<FlowRule>,
    ) -> Result<(), FileError> {
        let (FlowRule { from, to, load, pattern }, topology) =
            (entry.get_ref(), &scenario.topology);
        if let Some(load) = load.as_ref().filter(|load| !(0.0..=1.0).contains(load.get_ref())) {
            return Err(self.error(load.span(), "a load is a share from 0 to 1, so 80% is 0.8"));
        }
        let load = load.as_ref().map_or(1.0, |load| *load.get_ref());
        let hosts = |name: &Pattern| {
            flows::hosts(topology, name.get_ref()).map_err(|cause| self.error(name.span(), cause))
        };
        let (senders, receivers) = (hosts(from)?, hosts(to.as_ref().unwrap_or(from))?);
        flows::add(&mut scenario.flows, topology, [&senders, &receivers], *pattern, load)
            .map_err(|cause| self.error(entry.span(), cause))
    }

    /// The built-in profile with this name, and those of `nodes` that can be such a device.
    fn built_in(
        &self,
        name: &Spanned<String>,
        nodes: &[usize],
        scenario: &Scenario,
    ) -> Result<(&'static Model, Vec<usize>), FileError> {
        let model = Model::named(name.get_ref()).ok_or_else(|| {
            let built_in = Model::names();
            let cause =
                format!("there is no [profiles.{name}], and the built-in ones are {built_in}");
            self.error(name.span(), cause)
        })?;
        let fits =
            |&node: &usize| model.fits(&scenario.topology.nodes()[node], scenario.is_omni_path);
        let nodes: Vec<usize> = nodes.iter().copied().filter(fits).collect();
        if nodes.is_empty() {
            let cause = format!(
                "the profile {name} is for another kind of node, or for the other kind of fabric"
            );
            return Err(self.error(name.span(), cause));
        }
        Ok((model, nodes))
    }

    fn checked(&self, profile: &Spanned<Profile>) -> Result<Profile, FileError> {
        let cause = match profile.get_ref() {
            Profile { m_key_protection: Some(4..), .. } => {
                "m_key_protection is a level from 0 to 3"
            }
            Profile { congestion: Some(CongestionSetting { threshold: 16.., .. }), .. } => {
                THRESHOLD_RANGE
            }
            Profile { board: Some(Board { pcie_lanes: Some(lanes), .. }), .. }
                if ![1, 2, 4, 8, 16].contains(lanes) =>
            {
                "pcie_lanes is 1, 2, 4, 8 or 16"
            }
            Profile { receive_limit: Some(limit), .. } if !(0.0..=1.0).contains(limit) => {
                "receive_limit is a share from 0 to 1, so 20% is 0.2"
            }
            Profile { vendor_id: Some(0x100_0000..), .. } => "vendor_id has 24 bits",
            Profile { description: Some(text), .. } if text.len() > 64 => {
                "a description has at most 64 bytes"
            }
            profile => return Ok(profile.clone()),
        };
        Err(self.error(profile.span(), cause))
    }

    fn nodes(&self, topology: &Topology, pattern: &Pattern) -> Result<Vec<usize>, FileError> {
        let nodes = names::nodes(topology, pattern.get_ref());
        self.counted(nodes.map_err(|cause| self.error(pattern.span(), cause))?, pattern)
    }

    fn counted<T>(&self, matches: Vec<T>, pattern: &Pattern) -> Result<Vec<T>, FileError> {
        self.matched.update(|it| it + matches.len());
        let cause = "the entries up to here name more than the limit of 4,000,000 nodes and ports";
        match self.matched.get() {
            ..=4_000_000 => Ok(matches),
            _ => Err(self.error(pattern.span(), cause)),
        }
    }

    fn one_port(&self, topology: &Topology, pattern: &Pattern) -> Result<End, FileError> {
        names::one_port(topology, pattern.get_ref())
            .map_err(|cause| self.error(pattern.span(), cause))
    }

    fn port(
        &self,
        topology: &Topology,
        node: usize,
        name: &Option<Named<PortName>>,
        span: Range<usize>,
    ) -> Result<Option<PortNumber>, FileError> {
        let port = name.as_ref().map(|name| names::port(topology, node, &name.0));
        port.transpose().map_err(|cause| self.error(span, cause))
    }

    /// The named port of each matching node, or else all its cabled ports.
    fn ports(&self, topology: &Topology, rule: &Spanned<PortRule>) -> Result<Vec<End>, FileError> {
        let mut ends = Vec::new();
        for index in self.nodes(topology, &rule.get_ref().node)? {
            let node = &topology.nodes()[index];
            let end = |port| End { node: index, port };
            match self.port(topology, index, &rule.get_ref().port, rule.span())?.map(|it| it.0) {
                Some(port) if port > node.port_count || (port == 0 && !node.is_switch()) => {
                    let cause = format!("{:?} has no port {port}", node.description.as_bstr());
                    return Err(self.error(rule.span(), cause));
                }
                Some(port) => ends.push(end(PortNumber(port))),
                None => ends.extend(
                    node.ports.iter().filter(|it| it.peer.is_some()).map(|it| end(it.number)),
                ),
            }
        }
        self.counted(ends, &rule.get_ref().node)
    }
}

/// The registers keep Omni-Path's groups where InfiniBand has them.
fn multicast_lid(lid: u32, fabric: Technology) -> Result<Lid, &'static str> {
    let (shift, range) = match fabric {
        Technology::InfiniBand => (0, "a multicast LID lies from 0xc000 to 0xfffe"),
        Technology::OmniPath => {
            (0xF000_0000 - 0xC000, "a multicast LID lies from 0xf0000000 to 0xf0003ffe")
        }
    };
    u16::try_from(lid.wrapping_sub(shift))
        .ok()
        .map(Lid)
        .filter(|lid| lid.is_multicast())
        .ok_or(range)
}

/// Why a rule belongs to the other kind of fabric, if it does.
fn misfit(rule: &PortRule, fabric: Technology) -> Option<&'static str> {
    let mut rates = [rule.supported, rule.enabled, rule.rate].into_iter().flatten().map(|it| it.0);
    let mut counters = rule.counters.keys().chain(rule.per_second.keys()).map(|it| it.0);
    if fabric == Technology::OmniPath {
        let is_foreign = rates.any(|rate| {
            rate.data_mbps().is_some() && (!rate.speed.is_omni_path() || rate.width > Width::X4)
        }) || counters.any(|counter| !PortStatus::COUNTERS.contains(counter))
            || rule.congestion.is_some();
        is_foreign.then_some(
            "Omni-Path has no such rate, counter or setting; its best rate is \"4x100G\"",
        )
    } else {
        let is_foreign = rates.any(|rate| rate.speed.is_omni_path() || rate.width == Width::X3)
            || counters.any(|counter| !Counter::INFINIBAND.contains(&counter))
            || rule.mtu.is_some_and(|mtu| mtu.0 > Mtu::BYTES_4096)
            || rule.downgraded_to.is_some()
            || rule.link_quality.is_some();
        is_foreign.then_some(
            "only Omni-Path has this rate, MTU, counter or key; add fabric = \"omni-path\"",
        )
    }
}

fn fault(rule: &FaultRule, fabric: Technology) -> Result<Fault, &'static str> {
    let room = if fabric == Technology::OmniPath { 1872 } else { 192 };
    let reply = rule.reply.as_ref().map(|text| {
        hex::decode(text.split_whitespace().collect::<String>())
            .ok()
            .filter(|data| data.len() <= room)
            .ok_or("reply is up to 192 bytes in hexadecimal, or 1872 on Omni-Path")
    });
    let effects = [
        reply.transpose()?.map(Effect::Reply),
        rule.silent.then_some(Effect::Loss),
        rule.loss.map(|_| Effect::Loss),
        rule.jitter.map(|most| Effect::Jitter(most.0)),
        rule.duplicate.then_some(Effect::ReplyFault(ReplyFault::Duplicate)),
        rule.truncate.map(|length| Effect::ReplyFault(ReplyFault::Truncate(length))),
        rule.mismatch.then_some(Effect::ReplyFault(ReplyFault::Mismatch)),
        rule.delay.map(|delay| Effect::Delay(delay.0)),
        rule.status.map(|status| Effect::Status(Status(status))),
        rule.redirect_qp
            .map(|queue_pair| Effect::Redirect { queue_pair, lid: rule.redirect_lid.map(Lid) }),
    ];
    let mut effects = effects.into_iter().flatten();
    let (Some(effect), None) = (effects.next(), effects.next()) else {
        return Err(
            "a fault needs exactly one of silent, loss, delay, jitter, duplicate, truncate, mismatch, status, reply and redirect_qp",
        );
    };
    if [rule.loss, rule.chance].iter().flatten().any(|share| !(0.0..=1.0).contains(share)) {
        return Err("a chance or a loss is a share from 0 to 1, so 5% is 0.05");
    }
    if rule.redirect_lid.is_some() && rule.redirect_qp.is_none() {
        return Err("redirect_lid needs redirect_qp");
    }
    let implied = rule.attribute.map(|it| it.0.0).or(rule.redirect_qp.map(|_| Class::PERFORMANCE));
    let filter = Filter {
        class: rule.class.map(|class| class.0).or(implied),
        attribute: rule.attribute.map(|it| it.0.1),
        modifier: rule.modifier,
        port: None,
    };
    Ok(Fault {
        filter,
        effect,
        chance: rule.loss.unwrap_or(1.0) * rule.chance.unwrap_or(1.0),
        remaining: rule.times,
    })
}
