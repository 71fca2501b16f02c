//! Commands that change a running fabric.

use std::fmt::Write;
use std::time::Duration;

use bstr::ByteSlice;
use madcap_core::agent::{Change, Discard};
use madcap_core::wire::{Counter, Lid, NodeDescription, PortNumber, SmState};
use madcap_topology::End;

use crate::Fabric;
use crate::device::Device;
use crate::fault::{Effect, Fault, Filter};
use crate::scenario::{FromName, names};

/// Each command, its arguments, and what it does.
const COMMANDS: &[(&str, &str, &str)] = &[
    ("down", "NODE [PORT]", "pull a cable, or all of the node's"),
    ("up", "NODE [PORT]", "plug it in again"),
    ("counter", "NODE PORT NAME VALUE", "set a counter"),
    ("loss", "NODE SHARE", "lose this share of what enters the node, such as 5% or 0.05"),
    ("latency", "NODE TIME", "delay what enters the node, such as by 200us"),
    ("silence", "NODE", "lose all that enters the node"),
    ("heal", "NODE", "end the node's faults"),
    ("describe", "NODE TEXT", "rename the node"),
    ("reset", "NODE", "switch the node off and on"),
    ("swap-lids", "NODE NODE", "give each node the other's LID, and route again"),
    ("manager", "NODE master|standby|off", "change the subnet manager that the node shows"),
    ("congest", "NODE PORT SOURCE DESTINATION", "log congestion of the flow between two LIDs"),
    ("multicast", "NODE MLID", "list who gets a packet that the node sends to a group"),
    ("status", "NODE", "show the node's LID, and the MADs that it dropped"),
    ("help", "", "show this"),
    ("quit", "", "stop the server"),
];

/// Why a command was refused. It has changed nothing.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CommandError(String);

impl Fabric {
    /// Carries out one console line, and returns what it has to say. `help` lists the commands.
    pub fn command(&mut self, now: Duration, line: &str) -> Result<String, CommandError> {
        let words = shlex::split(line.trim())
            .ok_or_else(|| CommandError("a quote is not closed".into()))?;
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let Some((verb, arguments)) = words.split_first() else { return Ok(String::new()) };
        self.pass_time(now);
        self.settle_flows();
        self.carry_out(now, &verb.to_ascii_lowercase(), arguments).map_err(CommandError)
    }

    fn carry_out(
        &mut self,
        now: Duration,
        verb: &str,
        arguments: &[&str],
    ) -> Result<String, String> {
        match (verb, arguments) {
            ("down" | "up", [name, port @ ..]) if port.len() <= 1 => {
                for end in self.cables(name, port.first().copied())? {
                    self.set_pulled(now, end, verb == "down");
                }
                self.sweep(now);
            }
            ("counter", [name, port, counter, value]) => {
                let (counter, value) =
                    (named::<Counter>(counter)?, number(value, "a counter's value")?);
                for end in self.ports(name, port)? {
                    self.port_mut(end).set_counter(counter, value, now);
                }
            }
            ("loss", [name, text]) => self.afflict(name, Effect::Loss, share(text)?)?,
            ("latency", [name, time]) => self.afflict(name, Effect::Delay(named(time)?), 1.0)?,
            ("silence", [name]) => self.afflict(name, Effect::Loss, 1.0)?,
            ("heal", [name]) => {
                for node in self.named(name)? {
                    self.faults.remove(&node);
                }
            }
            ("describe", [name, text]) => {
                if text.len() > size_of::<NodeDescription>() {
                    return Err("a description has at most 64 bytes".into());
                }
                let port = names::one_port(&self.scenario.topology, name)?;
                self.report(port, Change::Description(NodeDescription::new(text.as_bytes())));
            }
            ("reset", [name]) => {
                let nodes = self.named(name)?;
                #[cfg(feature = "qemu")]
                if let Some(&node) = nodes.iter().find(
                    |&&node| matches!(&self.devices[node], Device::Emulated(it) if it.is_dead()),
                ) {
                    return Err(format!(
                        "the QEMU of {} has ended; start the server again",
                        self.name(node)
                    ));
                }
                self.reset(now, &nodes);
                self.sweep(now);
            }
            ("swap-lids", [first, second]) => {
                let port = |name| names::one_port(&self.scenario.topology, name);
                self.swap_lids(now, [port(first)?, port(second)?])?;
            }
            ("manager", [name, state]) => {
                let state = match &*state.to_ascii_lowercase() {
                    "master" => Some(SmState::MASTER),
                    "standby" => Some(SmState::STANDBY),
                    "off" => None,
                    _ => return Err(format!("{state:?} is not one of master, standby and off")),
                };
                self.show_manager(now, names::one_port(&self.scenario.topology, name)?, state)?;
            }
            ("congest", [name, port, source, destination]) => {
                let (source, destination) =
                    (number(source, "a LID")?, number(destination, "a LID")?);
                for end in self.ports(name, port)? {
                    let hardware = self.devices[end.node].hardware_mut();
                    hardware.now = now;
                    hardware.log_congestion(end.port, Lid(source), Lid(destination));
                }
            }
            ("multicast", [name, group]) => {
                let lid = number(group, "").map(Lid).ok().filter(|lid| lid.is_multicast());
                let lid =
                    lid.ok_or(format!("{group:?} is not a multicast LID, from 0xc000 to 0xfffe"))?;
                let receivers =
                    self.multicast_receivers(names::one_port(&self.scenario.topology, name)?, lid);
                let lines = receivers
                    .iter()
                    .map(|end| format!("{} port {}\n", self.name(end.node), end.port));
                return Ok(lines.chain([format!("{} reached\n", receivers.len())]).collect());
            }
            ("status", [name]) => {
                return Ok(self.named(name)?.into_iter().map(|node| self.status(node)).collect());
            }
            ("help", []) => {
                let line = |(verb, arguments, what): &(_, _, _)| {
                    format!("{:40}{what}\n", format!("{verb} {arguments}"))
                };
                return Ok(COMMANDS.iter().map(line).collect());
            }
            _ => {
                return Err(match COMMANDS.iter().find(|command| command.0 == verb) {
                    Some((verb, arguments, _)) => format!("usage: {verb} {arguments}"),
                    None => format!("{verb:?} is not a command; `help` lists them"),
                });
            }
        }
        Ok(String::new())
    }

    /// The name that the topology has for a node, quoted so that it stays text.
    pub(crate) fn name(&self, node: usize) -> String {
        format!("{:?}", self.scenario.topology.nodes()[node].description.as_bstr())
    }

    fn named(&self, name: &str) -> Result<Vec<usize>, String> {
        names::nodes(&self.scenario.topology, name)
    }

    fn ports(&self, name: &str, port: &str) -> Result<Vec<End>, String> {
        let wanted = named(port)?;
        let end = |node: usize| match (
            self.devices[node].hardware(),
            names::port(&self.scenario.topology, node, &wanted)?,
        ) {
            (it, port)
                if it.has_port(port) && (it.is_switch() || port != PortNumber::MANAGEMENT) =>
            {
                Ok(End { node, port })
            }
            (_, port) => Err(format!("{} has no port {port}", self.name(node))),
        };
        self.named(name)?.into_iter().map(end).collect()
    }

    fn cables(&self, name: &str, port: Option<&str>) -> Result<Vec<End>, String> {
        let Some(port) = port else {
            let nodes = self.named(name)?.into_iter();
            let ports = |node: usize| {
                self.scenario.topology.nodes()[node].ports.iter().filter(|port| port.peer.is_some())
            };
            return Ok(nodes
                .flat_map(|node| ports(node).map(move |port| End { node, port: port.number }))
                .collect());
        };
        let ends = self.ports(name, port)?;
        match ends.iter().find(|&&end| self.port(end).peer.is_none()) {
            Some(end) => Err(format!("port {} of {} has no cable", end.port, self.name(end.node))),
            None => Ok(ends),
        }
    }

    /// Gives nodes a fault of all their traffic, in place of any of the same kind.
    fn afflict(&mut self, name: &str, effect: Effect, chance: f64) -> Result<(), String> {
        for node in self.named(name)? {
            let faults = self.faults.entry(node).or_default();
            let kind = std::mem::discriminant(&effect);
            faults.retain(|fault| {
                !fault.hits_all_traffic() || std::mem::discriminant(&fault.effect) != kind
            });
            faults.push(Fault {
                filter: Filter::default(),
                effect: effect.clone(),
                chance,
                remaining: None,
            });
        }
        Ok(())
    }

    fn status(&mut self, node: usize) -> String {
        let mut line = format!("{}:", self.name(node));
        let device = &mut self.devices[node];
        let lids = device.hardware().ports.iter().map(|port| port.info.lid());
        let lids: Vec<String> =
            lids.filter(|lid| lid.is_unicast()).map(|lid| lid.to_string()).collect();
        line += &if lids.is_empty() {
            " no LID".into()
        } else {
            format!(" LID {}", lids.join(" and "))
        };
        for (reason, count) in Discard::ALL.iter().map(|&reason| (reason, device.drops(reason))) {
            if count > 0 {
                let _ = write!(line, ", {count} dropped as {reason:?}");
            }
        }
        if let Device::Adapter(adapter) = device
            && let Ok(uplink) = adapter.read_uplink()
        {
            let _ = write!(line, ", PCIe at {}", uplink.end.running);
        }
        #[cfg(feature = "qemu")]
        if let Device::Emulated(switch) = device {
            line += &format!(", {}", switch.status());
        }
        line + "\n"
    }
}

fn named<T: FromName>(text: &str) -> Result<T, String> {
    T::from_name(text).ok_or_else(|| format!("{text:?} is not {}", T::EXPECTED))
}

fn number<T: TryFrom<u64>>(text: &str, what: &str) -> Result<T, String> {
    let wide = match text.to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    wide.ok().and_then(|wide| wide.try_into().ok()).ok_or_else(|| format!("{text:?} is not {what}"))
}

fn share(text: &str) -> Result<f64, String> {
    let share = match text.strip_suffix('%') {
        Some(percent) => percent.parse().map(|percent: f64| percent / 100.0),
        None => text.parse(),
    };
    let share = share.ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or_else(|| format!("{text:?} is not a share, such as 5% or 0.05"))
}
