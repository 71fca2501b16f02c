//! Names, LIDs and rates of discovered ports, in the stock tools' words.

use madcap_core::policy::{Rate, Speed, Width, link};
use madcap_core::wire::{Guid, PhysicalState, PortInfo, PortState};
use madcap_model::text::safe;
use madcap_model::{Node, Port, Snapshot};

use super::chassis::panel_number;
use super::fields::styled;
use super::options::Call;

/// A description with a space for each byte that is not printable ASCII.
pub fn cleaned(description: &[u8]) -> String {
    description
        .iter()
        .map(|&byte| if matches!(byte, b' '..=b'~') { char::from(byte) } else { ' ' })
        .collect()
}

pub fn description(node: &Node) -> String {
    cleaned(node.description.as_deref().unwrap_or_default())
}

pub fn name(node: &Node) -> String {
    node.alias.as_ref().map_or_else(|| description(node), |alias| safe(alias.as_bytes()))
}

pub fn guid(node: &Node, port: &Port) -> u64 {
    node.port(node.lid_port(port.number)).and_then(|port| port.guid).unwrap_or(Guid(0)).0
}

/// The LID and LMC as the LID port has them, valid or not.
pub fn lid(node: &Node, port: &Port) -> (u16, u8) {
    let Some(lid_port) = node.port(node.lid_port(port.number)) else { return (0, 0) };
    lid_port
        .infiniband()
        .map_or((lid_port.lid.unwrap_or_default().clamped().0, lid_port.lmc.unwrap_or(0)), |info| {
            (info.lid().0, info.lmc())
        })
}

pub fn switch_lid(node: &Node) -> Option<u16> {
    node.ports.first().filter(|_| node.is_switch()).map(|port| lid(node, port).0)
}

/// A port's number, and in brackets the one that it has on a chassis.
pub fn numbers(node: &Node, port: &Port) -> String {
    let outside = panel_number(node, port.number).map(|it| it.to_string()).unwrap_or_default();
    format!("{:4}[{outside:>2}]", port.number.0)
}

/// The rate that a port shows, even if it is down.
pub fn rate(call: &Call, node: &Node, port: &Port) -> Option<Rate> {
    let (Ok(mut info), Ok(capabilities)) = (port.infiniband(), node.capabilities(port.number))
    else {
        return port.rate.ok();
    };
    info.set_state(PortState::ACTIVE);
    info.set_physical_state(PhysicalState::LINK_UP);
    link::active_rate(capabilities, &info, port.vendor_info.get().ok().filter(|_| call.knows_fdr10))
        .into_result()
        .ok()
}

fn width_text(width: Width) -> String {
    match width {
        Width::Unknown(code) => format!("undefined ({code})"),
        known => known.to_string().to_uppercase(),
    }
}

fn speed_text(speed: Speed) -> String {
    match speed {
        Speed::Sdr => styled("speed", 1),
        Speed::Ddr => styled("speed", 2),
        Speed::Qdr => styled("speed", 4),
        Speed::Fdr10 => "10.0 Gbps (FDR10)".into(),
        Speed::Fdr => styled("fast", 1),
        Speed::Edr => styled("fast", 2),
        Speed::Hdr => styled("fast", 4),
        Speed::Ndr => styled("fast", 8),
        Speed::Xdr => styled("faster", 1),
        other => other.to_string().replace("unknown", "undefined "),
    }
}

/// The part between `==` and `==>`.
pub fn link_state(call: &Call, node: &Node, port: &Port, info: &PortInfo) -> String {
    let states = format!(
        "{:>6}/{:>8}",
        styled("state", info.state().0.into()),
        styled("physical", info.physical_state().0.into())
    );
    match rate(call, node, port).filter(|_| info.state() != PortState::DOWN) {
        Some(rate) => {
            format!("({:>3} {:>18} {states})", width_text(rate.width), speed_text(rate.speed))
        }
        None => format!("({:14}{states})", ""),
    }
}

/// The far end's LID, port and name, and what the link could do better.
pub fn far_end(
    call: &Call,
    snapshot: &Snapshot,
    node: &Node,
    port: &Port,
    with_guid: bool,
) -> Option<String> {
    let link = snapshot.link(node, port)?;
    let (far, far_port) = link.ends[1];
    let rates = rate(call, node, port).zip(link.best_rate());
    let width = rates
        .filter(|(now, best)| now.width != best.width)
        .map(|(_, best)| format!("Could be {}", width_text(best.width)));
    let speed =
        rates.filter(|(now, best)| now.speed != best.speed).and_then(|(now, best)| {
            match (now.speed, best.speed) {
                (_, Speed::Fdr10) if !call.knows_fdr10 => None,
                (Speed::Qdr, Speed::Fdr10) => {
                    Some("Could be FDR10 (Found link at QDR but expected speed is FDR10)".into())
                }
                (_, Speed::Fdr10) => Some("Could be FDR10".into()),
                (_, best) => Some(format!("Could be {}", speed_text(best))),
            }
        });
    let guid = if with_guid { format!("{:#018x} ", guid(far, far_port)) } else { String::new() };
    let (width, speed) = (width.unwrap_or_default(), speed.unwrap_or_default());
    Some(format!(
        "{guid}{:6} {} \"{}\" ({width} {speed})",
        lid(far, far_port).0,
        numbers(far, far_port),
        name(far)
    ))
}

pub const NO_FAR_END: &str = "           [  ] \"\" ( )";
