//! The metrics of `--cables`.

use std::io::{self, Write};

use madcap_model::text::safe;
use madcap_model::{BerStage, Node, Port, Quantity};

use super::text::{Names, family, label, word};

/// Each with its name, what it measures, and how many of the model's units make the metric's.
const QUANTITIES: [(Quantity, &str, &str, f64); 5] = [
    (Quantity::Temperature, "temperature_celsius", "The temperature of the port's module.", 1.0),
    (Quantity::Voltage, "voltage_volts", "The supply voltage of the port's module.", 1.0),
    (Quantity::RxPower, "receive_power_watts", "The light that a lane receives.", 1000.0),
    (Quantity::TxPower, "transmit_power_watts", "The light that a lane sends.", 1000.0),
    (Quantity::Bias, "bias_amperes", "The current through a lane's laser.", 1000.0),
];

fn text_label(name: &str, text: Option<&String>) -> String {
    label(name, text.map(|it| safe(it.as_bytes())).unwrap_or_default())
}

pub fn write(out: &mut dyn Write, names: Names<'_>, nodes: &[&Node]) -> io::Result<()> {
    if !names.snapshot.has_cables() && !names.snapshot.has_inventory() {
        return Ok(());
    }
    boards(out, &Vec::from_iter(nodes.iter().map(|&node| (names.node(node.guid), node))))?;
    let ports = nodes.iter().flat_map(|&node| node.ports.iter().map(move |port| (node, port)));
    let ends = ports.filter(|it| it.1.cable.get().is_ok());
    cables(out, &Vec::from_iter(ends.map(|(node, port)| (names.ends(node.id(port.number)), port))))
}

fn boards(out: &mut dyn Write, nodes: &[(String, &Node)]) -> io::Result<()> {
    let identities = nodes.iter().filter(|it| it.1.firmware.get().is_ok()).map(|(labels, node)| {
        let board = node.of_inventory(|it| &it.board).ok();
        let more = [
            text_label("firmware", node.firmware.get().ok()),
            text_label("psid", node.psid.get().ok()),
            text_label("part", board.and_then(|it| it.part.as_ref())),
            text_label("serial", board.and_then(|it| it.serial.as_ref())),
        ];
        (format!("{labels},{}", more.join(",")), 1)
    });
    family(out, "node_info", "A device's firmware and label.", identities)?;
    let mut of_nodes = |name, help, value: fn(&Node) -> Option<f64>| {
        family(
            out,
            name,
            help,
            nodes.iter().filter_map(|(labels, node)| Some((labels, value(node)?))),
        )
    };
    of_nodes("node_uptime_seconds", "How long the device has run.", |node| {
        node.inventory.get().ok()?.uptime_seconds.map(Into::into)
    })?;
    of_nodes("node_temperature_celsius", "The temperature of its chip.", |node| {
        Some((*node.temperature.get().ok()?).into())
    })?;
    of_nodes("node_pcie_lanes", "The width of an adapter's PCIe link.", |node| {
        Some(node.pcie().ok()?.end.running).filter(|it| it.is_known()).map(|it| it.width.into())
    })?;
    of_nodes("node_pcie_transfers_per_second", "The speed of each of those lanes.", |node| {
        Some(f64::from(node.pcie().ok()?.end.running.speed.megatransfers()?) * 1e6)
    })?;
    let fans = nodes.iter().flat_map(|(labels, node)| {
        node.fans()
            .into_iter()
            .flatten()
            .map(move |fan| (format!("{labels},{}", label("fan", fan.number)), fan.rpm))
    });
    family(out, "node_fan_rpm", "How fast a fan turns.", fans)
}

fn cables(out: &mut dyn Write, ports: &[(String, &Port)]) -> io::Result<()> {
    let modules = || ports.iter().filter_map(|(labels, port)| Some((labels, port.module().ok()?)));
    let identities = modules().map(|(labels, module)| {
        let more = [
            text_label("vendor", module.vendor.as_ref()),
            text_label("part", module.part.as_ref()),
            text_label("serial", module.serial.as_ref()),
            label("kind", word(module.kind, "")),
        ];
        (format!("{labels},{}", more.join(",")), 1)
    });
    family(out, "module_info", "The label of the port's module.", identities)?;
    for (quantity, name, help, per_unit) in QUANTITIES {
        // Dividing leaves digits that nobody measured.
        let value = |value: f64| (value / per_unit * 1e8).round() / 1e8;
        let series = modules().flat_map(|(labels, module)| {
            module.measured(quantity).map(move |it| {
                let lane = it.lane.map(|lane| format!(",{}", label("lane", lane)));
                (format!("{labels}{}", lane.unwrap_or_default()), value(it.value))
            })
        });
        family(out, &format!("module_{name}"), help, series)?;
    }
    let rates = || {
        ports.iter().filter_map(|(labels, port)| Some((labels, port.of_cable(|it| &it.ber).ok()?)))
    };
    let series = rates().flat_map(|(labels, ber)| {
        BerStage::ALL.into_iter().filter_map(move |stage| {
            Some((
                format!("{labels},{}", label("stage", stage.name())),
                format!("{:e}", ber.rate(stage)?),
            ))
        })
    });
    family(
        out,
        "port_bit_error_ratio",
        "The share of bits that came wrong, since the port's counters were cleared.",
        series,
    )?;
    family(
        out,
        "port_bit_error_window_seconds",
        "The time that this share covers.",
        rates().map(|(labels, ber)| (labels, ber.seconds)),
    )
}
