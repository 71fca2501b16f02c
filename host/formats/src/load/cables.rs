//! Reading ibdiagnet's `.cables`, which has the module of each port, and no links.

use std::path::Path;

use bstr::ByteSlice;
use madcap_core::policy::Speed;
use madcap_core::wire::{Guid, PortNumber};
use madcap_model::text::count;
use madcap_model::{
    CableEnd, Gap, Gauge, Kind, Medium, Module, Node, Port, PortId, Snapshot, number,
};
use madcap_topology::{FileError, numbered_lines};
use rustc_hash::FxHashMap;

use super::format::unquoted;

/// One port's part of the file.
struct Block {
    port_guid: Guid,
    port: PortNumber,
    /// Such as `1/4/2`.
    label: Option<String>,
    /// By their names in small letters.
    fields: FxHashMap<String, String>,
}

pub fn is_heading(words: &[String]) -> bool {
    matches!(words, [port, lid, guid, ..] if port.starts_with("port=") && lid.starts_with("lid=") && guid.starts_with("guid="))
}

/// ibdiagnet's `.pm` has the same headings, and counters under them.
pub fn is_field(words: &[String]) -> bool {
    matches!(words, [name, ..] if ["vendor:", "identifier:", "source:"].contains(&&**name))
}

fn blocks(path: &Path, text: &[u8]) -> Result<Vec<Block>, FileError> {
    let mut blocks: Vec<Block> = Vec::new();
    for (line, number) in numbered_lines(text) {
        let words = super::words(line, 3);
        if words.first().is_some_and(|it| it.starts_with("port=")) {
            let value = |index: usize| {
                Some(words.get(index).filter(|_| is_heading(&words))?.split_once('=')?.1)
            };
            let port = value(0).and_then(number::parse).and_then(super::records::port_number);
            let cause = "expected Port=NUMBER Lid=0x… GUID=0x…, with a port from 1 to 254";
            let (port, port_guid) = port
                .zip(value(2).and_then(number::parse_guid))
                .ok_or_else(|| FileError::on_line(path, number, cause))?;
            let label = line.rsplit_once_str("/P").map(|it| it.1.to_str_lossy().trim().to_owned());
            let label = label.filter(|it| {
                it.contains('/') && it.split('/').all(|part| part.parse::<u8>().is_ok())
            });
            blocks.push(Block { port_guid, port, label, fields: FxHashMap::default() });
        } else if let (Some(block), Some((name, value))) =
            (blocks.last_mut(), unquoted(line).split_once_str(":"))
        {
            let name =
                Vec::from_iter(name.to_str_lossy().split_whitespace().map(str::to_lowercase))
                    .join(" ");
            block.fields.insert(name, value.to_str_lossy().trim().to_owned());
        }
    }
    blocks.retain(|block| ["vendor", "pn", "sn"].iter().any(|name| block.text(name).is_some()));
    Ok(blocks)
}

impl Block {
    fn text(&self, name: &str) -> Option<String> {
        self.fields
            .get(name)
            .filter(|it| !["", "NA", "N/A"].contains(&&*it.to_uppercase()))
            .cloned()
    }

    /// The number that a field starts with, if `unit` follows it.
    fn number(&self, name: &str, unit: &str) -> Option<f64> {
        let text = self.text(name)?.to_lowercase();
        let number = text.split(',').next()?.trim().strip_suffix(unit)?.trim().parse().ok();
        number.filter(|it: &f64| it.is_finite())
    }

    fn limits(
        &self,
        [low, high]: [&str; 2],
        unit: &str,
        convert: fn(f64) -> f64,
    ) -> Option<[f64; 2]> {
        let [low, high] = [low, high].map(|name| self.number(name, unit).map(convert));
        Some([low?, high?]).filter(|[low, high]| low < high && high.is_finite())
    }

    /// `-999.999 mW` stands for 0 dBm as well as for no reading, so it is taken for none.
    fn lanes(
        &self,
        [way, what]: [&str; 2],
        unit: &str,
        limits: Option<[f64; 2]>,
    ) -> Option<Gauge<Vec<Option<f64>>>> {
        let names = (1..=8)
            .map(|lane| format!("{way}{lane} {what}"))
            .take_while(|it| self.fields.contains_key(it));
        let value =
            Vec::from_iter(names.map(|name| self.number(&name, unit).filter(|&it| it >= 0.0)));
        value.iter().any(Option::is_some).then_some(Gauge { value, limits })
    }

    fn medium(&self, has_length: bool) -> Medium {
        let kind = self.text("type").unwrap_or_default().to_lowercase();
        match () {
            () if kind.contains("copper") && kind.contains("active") => Medium::ActiveCopper,
            () if kind.contains("copper") => Medium::PassiveCopper,
            () if kind.contains(" nm") && has_length => Medium::OpticalCable,
            () if kind.contains(" nm") => Medium::Transceiver,
            () => Medium::Other,
        }
    }

    fn module(&self) -> Module {
        let length_m = self.number("length", "m").filter(|&it| it > 0.0);
        let speeds = self.text("supportedspeed").unwrap_or_default();
        let rating = speeds
            .split('/')
            .filter_map(|it| it.trim().parse().ok())
            .filter(|&it| it <= Speed::Xdr)
            .max();
        let mut module = Module {
            vendor: self.text("vendor"),
            part: self.text("pn"),
            serial: self.text("sn"),
            revision: self.text("rev"),
            form: self.text("identifier").and_then(|it| Some(it.split(" (").next()?.to_owned())),
            kind: self.medium(length_m.is_some()),
            length_m,
            firmware: self.text("fw version"),
            rating: rating.map(|speed: Speed| speed.to_string()),
            ..Module::default()
        };
        // Copper has zeros in all that follows.
        if module.kind != Medium::PassiveCopper {
            self.add_sensors(&mut module);
        }
        if matches!(module.kind, Medium::OpticalCable | Medium::Transceiver) {
            self.add_light(&mut module);
        }
        module
    }

    fn add_sensors(&self, module: &mut Module) {
        let limits =
            self.limits(["alarmtemperaturelowthresh", "alarmtemperaturehighthresh"], "c", |it| it);
        let celsius = self.number("temperature", "c").filter(|&it| it != 0.0 || limits.is_some());
        module.temperature_c = celsius.map(|value| Gauge { value, limits });
        let limits =
            self.limits(["alarmvoltagelowthresh", "alarmvoltagehighthresh"], "uv", |it| it / 1e6);
        let microvolts = self.number("supply voltage reporting", "uv").filter(|&it| it > 0.0);
        module.voltage_v = microvolts.map(|it| Gauge { value: it / 1e6, limits });
    }

    fn add_light(&self, module: &mut Module) {
        // The units of these limits are known only where the firmware decoded the module.
        let is_decoded = self.text("source").is_some_and(|it| it.to_lowercase().starts_with("phy"));
        let limits = |names, convert| self.limits(names, "", convert).filter(|_| is_decoded);
        // Whole dBm, printed without their sign. The readings have three decimals of a milliwatt.
        let milliwatts: fn(f64) -> f64 =
            |word| (10_f64.powf(f64::from(word as i64 as i16) / 10.0) * 1e3).round() / 1e3;
        module.wavelength_nm =
            self.text("type").and_then(|it| it.split_once(" nm")?.0.parse().ok());
        module.rx_power_mw = self.lanes(
            ["rx", "power"],
            "mw",
            limits(["rxpowerlowthresh", "rxpowerhighthresh"], milliwatts),
        );
        module.tx_power_mw = self.lanes(
            ["tx", "power"],
            "mw",
            limits(["txpowerlowthresh", "txpowerhighthresh"], milliwatts),
        );
        module.bias_ma = self.lanes(
            ["tx", "bias"],
            "ma",
            limits(["txbiaslowthresh", "txbiashighthresh"], |it| it / 500.0),
        );
    }
}

/// Gives the ports of `snapshot` their modules.
pub fn add(snapshot: &mut Snapshot, path: &Path, text: &[u8]) -> Result<(), FileError> {
    let ports = snapshot.ports().flat_map(|(node, port)| {
        let own = node.port(node.lid_port(port.number)).and_then(|it| it.guid);
        [node.guid].into_iter().chain(own).map(|guid| ((guid, port.number), node.id(port.number)))
    });
    let ports: FxHashMap<(Guid, PortNumber), PortId> = ports.collect();
    let mut strangers = 0;
    for block in blocks(path, text)? {
        match ports.get(&(block.port_guid, block.port)) {
            Some(&at) => {
                let end =
                    CableEnd { module: Ok(block.module()), ..CableEnd::unread(Gap::NOT_IN_FILE) };
                let port = snapshot.port_mut(at);
                let fec =
                    port.listed.as_ref().and_then(|it| it.fec.clone()).ok_or(Gap::NOT_IN_FILE);
                port.cable = Ok(CableEnd { fec, ..end }).into();
                if let Some(label) = block.label {
                    port.listed_mut().label.get_or_insert(label);
                }
            }
            None => strangers += 1,
        }
    }
    let ports = snapshot.nodes_mut().flat_map(|node| &mut node.ports);
    for port in ports.filter(|port| port.cable.is_not_requested() && port.peer.is_ok()) {
        port.cable = Err(Gap::NOT_IN_FILE).into();
    }
    if strangers > 0 {
        let ports = count(strangers, "port");
        snapshot.notes.push(format!(
            "{}: passed over {ports} that the other files do not have",
            path.display()
        ));
    }
    Ok(())
}

/// The file by itself. Only a switch has several ports with one GUID.
pub fn read(path: &Path, text: &[u8]) -> Result<Snapshot, FileError> {
    let (mut snapshot, mut blocks) = (super::blank(path), blocks(path, text)?);
    blocks.sort_by_key(|block| (block.port_guid, block.port));
    for of_node in blocks.chunk_by(|a, b| a.port_guid == b.port_guid) {
        let (first, last) = (&of_node[0], of_node[of_node.len() - 1].port);
        let kind = if first.port != last || last.0 > 2 { Kind::Switch } else { Kind::Adapter };
        let mut node = Node::new(first.port_guid, kind, last.0, Gap::NOT_IN_FILE);
        *node.port_mut(last) = Port::new(last, Gap::NOT_IN_FILE);
        snapshot.add(node);
        super::check_size(&snapshot).map_err(|cause| FileError::new(path, cause))?;
    }
    if snapshot.nodes().is_empty() {
        return Err(FileError::new(
            path,
            "no port in this file has a module's vendor, part or serial number",
        ));
    }
    add(&mut snapshot, path, text)?;
    snapshot.notes.push(format!(
        "{} has no links and no names; to get those, name its whole folder",
        path.display()
    ));
    Ok(snapshot)
}
