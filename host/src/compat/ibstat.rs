//! `ibstat`. A line whose file is missing is left out.

use std::fmt::Display;
use std::io::{self, Write};

use madcap_core::wire::PortNumber;
use madcap_local::PortError;
use madcap_local::adapter::{Adapter, Port};
use madcap_local::pci::Tree;
use madcap_model::text::safe;

use super::flag::Flag;
use super::options::{Call, argument};
use super::{FAILED, Outcome, Stop, Tool, fields};
use crate::error::Error;
use crate::source::host::Source;
use crate::source::{Global, record_nothing};

pub const TOOL: Tool = Tool {
    name: "ibstat",
    arguments: "[DEVICE [PORT]]",
    flags: &[
        Flag::ListOfCas.switch('l', "list the devices"),
        Flag::Short.switch('s', "leave the ports out"),
        Flag::PortList.switch('p', "list the port GUIDs"),
    ],
    lacks: "CDeGKLPsty",
    run,
};

/// All adapters, or the one with `name`, in the order of the stock tools.
pub fn read(call: &Call, name: Option<&String>) -> Outcome<(Vec<Adapter>, Tree)> {
    let global = Global { device: name.cloned(), device_port: None, ..call.global.clone() };
    record_nothing(&global)?;
    let (mut adapters, tree) = match Source::of(&global)?.adapters(&global, false) {
        Err(Error::Port(PortError::NoDevice)) if name.is_none() => Default::default(),
        found => found?,
    };
    adapters.sort_by(|a, b| a.name.cmp(&b.name));
    Ok((adapters, tree))
}

/// Prints a line if its value is known.
pub fn known(out: &mut dyn Write, start: &str, value: Option<impl Display>) -> io::Result<()> {
    value.map_or(Ok(()), |value| writeln!(out, "{start}{}", safe(value.to_string().as_bytes())))
}

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let only =
        call.arguments.get(1).map(|text| argument(text, "a port").map(PortNumber)).transpose()?;
    // An iWARP device has no subnet to manage, so libibumad leaves it out.
    for adapter in read(call, call.arguments.first().or(call.global.device.as_ref()))?
        .0
        .iter()
        .filter(|it| it.node_type.is_none_or(|code| code <= 3))
    {
        let (name, ports) =
            (safe(adapter.name.as_bytes()), adapter.ports.as_deref().unwrap_or_default());
        let kind = match adapter.node_type {
            Some(2) => "Switch",
            Some(3) => "Router",
            _ => "CA",
        };
        if call.has(Flag::PortList) {
            ports.iter().try_for_each(|port| {
                known(out, "", port.registers.guid.filter(|guid| guid.0 != 0))
            })?;
        } else if call.has(Flag::ListOfCas) {
            writeln!(out, "{name}")?;
        } else if let Some(number) = only.filter(|_| !call.has(Flag::Short)) {
            let port = ports.iter().find(|port| port.number == number);
            let port = port.ok_or_else(|| {
                Stop::Quit(FAILED, format!("'{name}' has no port number {number}"))
            })?;
            writeln!(out, "{kind}: '{name}'")?;
            print_port(out, port, ["", ""])?;
        } else {
            writeln!(out, "{kind} '{name}'")?;
            known(
                out,
                &format!("\t{kind} type: "),
                Some(adapter.model.as_deref().unwrap_or_default()),
            )?;
            known(out, "\tNumber of ports: ", ports.last().map(|port| port.number))?;
            known(
                out,
                "\tFirmware version: ",
                Some(adapter.firmware.as_deref().unwrap_or_default()),
            )?;
            known(
                out,
                "\tHardware version: ",
                Some(adapter.revision.as_deref().unwrap_or_default()),
            )?;
            known(out, "\tNode GUID: ", adapter.node_guid)?;
            known(out, "\tSystem image GUID: ", adapter.system_guid)?;
            ports
                .iter()
                .filter(|_| !call.has(Flag::Short))
                .try_for_each(|port| print_port(out, port, ["\t", "\t\t"]))?;
        }
    }
    Ok(0)
}

fn print_port(out: &mut dyn Write, port: &Port, [outer, inner]: [&str; 2]) -> io::Result<()> {
    let it = &port.registers;
    let state = |code: u8| {
        ["???", "Down", "Initializing", "Armed", "Active"]
            .get(usize::from(code))
            .unwrap_or(&"???")
            .to_string()
    };
    let physical = |code: u8| match code {
        0 => "No state change".into(),
        1..=7 => fields::styled("physical", code.into()),
        _ => "???".into(),
    };
    let rate = |text: &String| match text.split(['.', ' ']).next().unwrap_or_default() {
        whole if text.contains("FDR10") => format!("{whole} (FDR10)"),
        "2" => "2.5".into(),
        whole => whole.into(),
    };
    writeln!(out, "{outer}Port {}:", port.number)?;
    let lines = [
        ("State", port.state.as_ref().ok().map(|it| state(it.0))),
        ("Physical state", port.physical_state.map(|it| physical(it.0))),
        ("Rate", it.rate.as_ref().map(rate)),
        ("Base lid", it.lid.map(|lid| lid.to_string())),
        ("LMC", it.lmc.map(|lmc| lmc.to_string())),
        ("SM lid", it.manager.map(|lid| lid.to_string())),
        ("Capability mask", it.capability_mask.map(|mask| format!("{mask:#010x}"))),
        ("Port GUID", it.guid.map(|guid| guid.to_string())),
        ("Link layer", Some(it.link_layer.clone().unwrap_or("IB".into()))),
    ];
    lines.into_iter().try_for_each(|(label, value)| known(out, &format!("{inner}{label}: "), value))
}
