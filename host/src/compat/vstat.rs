//! `vstat`, the adapter summary of the Windows OpenFabrics stack. What is not known is left out.

use std::io::{self, Write};

use madcap_core::pci::LinkSpeed;
use madcap_core::policy::{Rate, Speed, Width};
use madcap_core::wire::Guid;
use madcap_local::adapter::Port;
use madcap_local::pci::{Bus, Uplink};

use super::flag::Flag;
use super::ibstat::{known, read};
use super::options::Call;
use super::{Outcome, Stop, Tool, warn};

pub const TOOL: Tool = Tool {
    name: "vstat",
    arguments: "",
    flags: &[
        Flag::Verbose.refused('v'),
        Flag::Counters.refused('c'),
        Flag::More.refused('m'),
        Flag::Period.refused('p').taking("SECONDS"),
    ],
    lacks: "zDLGtsKyevdP",
    run,
};

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    if let Some(argument) = call.arguments.first() {
        return Err(Stop::Usage(format!("{argument:?} is not an option; -C names a device")));
    }
    let (adapters, tree) = read(call, call.global.device.as_ref())?;
    for (index, adapter) in adapters.iter().enumerate() {
        writeln!(out, "\n\thca_idx={index}")?;
        let device = adapter.pci.as_ref().ok().and_then(|&address| tree.get(address));
        let uplink = device.map(|device| tree.uplink(device));
        uplink
            .iter()
            .flat_map(Uplink::failures)
            .for_each(|(device, failure)| warn(format!("{} {failure}", device.address)));
        writeln!(
            out,
            "\tuplink={{BUS={}}}",
            uplink.as_ref().and_then(describe).unwrap_or("UNRECOGNIZED (0)".into())
        )?;
        // This is the maker's IEEE id, with which its GUIDs start.
        known(out, "\tvendor_id=", adapter.node_guid.map(|guid| format!("{:#06x}", guid.0 >> 40)))?;
        let header =
            device.and_then(|device| device.header()).filter(|header| header.vendor_id != u16::MAX);
        known(out, "\tvendor_part_id=", header.map(|header| header.device_id))?;
        known(
            out,
            "\thw_ver=0x",
            adapter.revision.as_deref().map(|text| text.trim_start_matches("0x")),
        )?;
        known(out, "\tfw_ver=", adapter.firmware.as_ref())?;
        known(out, "\tPSID=", adapter.cache.as_ref())?;
        known(out, "\tnode_guid=", adapter.node_guid.map(grouped))?;
        known(out, "\tnum_phys_ports=", adapter.ports.as_ref().ok().map(Vec::len))?;
        adapter.ports.iter().flatten().try_for_each(|port| print_port(out, port))?;
    }
    Ok(0)
}

/// "Gbps" is the wrong unit, but scripts look for it.
fn describe(uplink: &Uplink<'_>) -> Option<String> {
    let giga = |speed: LinkSpeed| speed.megatransfers().map(|mega| f64::from(mega) / 1000.0);
    Some(match uplink.bus.as_ref().ok()? {
        Bus::Conventional { max_mhz } => format!("PCI, CAPS={max_mhz} MHz"),
        Bus::Pcix { max_mhz, .. } => format!("PCI_X, CAPS={max_mhz} MHz"),
        Bus::Express => {
            let Some(end) = uplink.link.as_ref().map(|hop| hop.end) else {
                return Some("PCI_E".into());
            };
            let speed =
                giga(end.running.speed).map_or("unknown".into(), |giga| format!("{giga:.1} Gbps"));
            let best = giga(end.capable.speed).map_or("unknown".into(), |giga| giga.to_string());
            format!(
                "PCI_E, SPEED={speed}, WIDTH=x{}, CAPS={best}*x{}",
                end.running.width, end.capable.width
            )
        }
    })
}

fn grouped(guid: Guid) -> String {
    [48, 32, 16, 0].map(|shift| format!("{:04x}", (guid.0 >> shift) as u16)).join(":")
}

fn print_port(out: &mut dyn Write, port: &Port) -> io::Result<()> {
    let coded = |names: &str, code: u8| {
        format!("{} ({code})", names.split(' ').nth(code.into()).unwrap_or("UNKNOWN"))
    };
    let rate: Option<Rate> = port.rate.as_ref().ok().and_then(|rate| rate.text.parse().ok());
    let lane = rate.and_then(|rate| match rate.speed {
        Speed::Sdr => Some(2.5),
        Speed::Ddr => Some(5.0),
        Speed::Qdr | Speed::Fdr10 => Some(10.0),
        Speed::Fdr => Some(14.0625),
        Speed::Edr => Some(25.78125),
        Speed::Hdr => Some(53.125),
        Speed::Ndr => Some(106.25),
        Speed::Xdr => Some(212.5),
        _ => None,
    });
    let widths = [
        (Width::X1, 1, 1),
        (Width::X4, 2, 4),
        (Width::X8, 4, 8),
        (Width::X12, 8, 12),
        (Width::X2, 16, 2),
    ];
    let width = rate.and_then(|rate| widths.into_iter().find(|it| it.0 == rate.width));
    let total = lane.zip(width).map(|(lane, width)| lane * f64::from(width.2));
    let it = &port.registers;
    let lines = [
        ("port", Some(port.number.to_string())),
        ("port_guid", it.guid.map(grouped)),
        ("port_state", port.state.as_ref().ok().map(|it| coded("UNKNOWN PORT_DOWN PORT_INITIALIZE PORT_ARMED PORT_ACTIVE PORT_ACTDEFER", it.0))),
        ("link_speed", lane.map(|gbps| format!("{gbps:.2} Gbps"))),
        ("link_width", width.map(|(width, code, _)| format!("{width} ({code})"))),
        ("rate", total.or(port.rate.as_ref().ok().map(|rate| f64::from(rate.mbps) / 1000.0)).map(|gbps| format!("{gbps:.2} Gbps"))),
        ("port_phys_state", port.physical_state.map(|it| coded("UNKNOWN SLEEP POLLING DISABLED CFG_TRAINING LINK_UP LINK_ERROR_RECOVERY PHY_TEST", it.0))),
        ("sm_lid", it.manager.map(|lid| format!("{lid:#06x}"))),
        ("port_lid", it.lid.map(|lid| format!("{lid:#06x}"))),
        ("port_lmc", it.lmc.map(|lmc| format!("{lmc:#x}"))),
    ];
    lines.into_iter().try_for_each(|(key, value)| known(out, &format!("\t\t{key}="), value))?;
    writeln!(out)
}
