//! `inventory`: devices of one model and firmware together, and then perhaps each by itself.

use std::collections::BTreeMap;
use std::io::{self, Write};

use comfy_table::Cell;
use madcap_analysis::check::Report;
use madcap_core::policy::pcie::{Link, Verdict};
use madcap_model::text::{count, grouped, period, safe, some_of};
use madcap_model::{Board, Fan, Gap, Kind, Labels, Node, NodeRef, Pcie, Reading, Tagged};
use madcap_names::host_list;
use serde::Serialize;

use super::check::{Verdicts, verdict, write_findings, write_unjudged};
use super::gaps::{is_unexplained, write_key_hint};
use super::out::{Column, Out, Tone, cell, unread};
use super::{Scene, Streamed, View};

pub struct InventoryReport {
    pub report: Report,
    pub lists_each: bool,
}

fn is_device(node: &&Node) -> bool {
    node.kind != Kind::Aggregation
}

fn of_board(node: &Node, field: fn(&Board) -> &Option<String>) -> Reading<String> {
    Ok(field(node.of_inventory(|it| &it.board)?)
        .as_ref()
        .map(|it| safe(it.as_bytes()))
        .unwrap_or_default())
}

fn uptime(node: &Node) -> Reading<u32> {
    node.inventory.get()?.uptime_seconds.ok_or(madcap_model::Reason::Blank.into())
}

/// Its chip's name, or else its ids.
pub fn model_name(node: &Node) -> String {
    let ids = || node.vendor_id.zip(node.device_id).map(ids_text);
    node.chip().map(Into::into).or_else(ids).unwrap_or_default()
}

fn ids_text((vendor, device): (u32, u16)) -> String {
    format!("vendor {vendor:#x}, device {device:#06x}")
}

pub const DETAILS: [&str; 9] =
    ["Product", "Part", "Serial", "PSID", "Firmware", "Uptime", "Temperature", "Fans", "PCIe"];

/// What a device tells of itself, under the titles of [`DETAILS`].
pub fn details(node: &Node) -> [(&'static str, Reading<String>); 9] {
    let text = |text: Reading<&String>| text.map(|it| safe(it.as_bytes()));
    let values = [
        of_board(node, |it| &it.product),
        of_board(node, |it| &it.part),
        of_board(node, |it| &it.serial),
        text(node.psid.get()),
        text(node.firmware.get()),
        uptime(node).map(|it| period(it.into())),
        node.temperature.get().map(|it| format!("{it} °C")),
        node.fans().map(|fans| fans_cell(fans).content()),
        node.pcie().map(pcie_text),
    ];
    std::array::from_fn(|index| (DETAILS[index], values[index].clone()))
}

/// What like devices have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Model {
    kind: Kind,
    chip: Option<&'static str>,
    /// Its vendor's and its own, if the chip has no name.
    ids: Option<(u32, u16)>,
    /// Its product name, part number, PSID and firmware, as far as they were read.
    labels: [Option<String>; 4],
}

impl Model {
    fn of(node: &Node) -> Self {
        let text = |text: Reading<&String>| text.map(|it| safe(it.as_bytes()));
        let labels = [
            of_board(node, |it| &it.product),
            of_board(node, |it| &it.part),
            text(node.psid.get()),
            text(node.firmware.get()),
        ];
        Self {
            kind: node.kind,
            chip: node.chip(),
            ids: node.vendor_id.zip(node.device_id).filter(|_| node.chip().is_none()),
            labels: labels.map(|it| it.ok().filter(|it| !it.is_empty())),
        }
    }

    fn title(&self, devices: usize) -> String {
        let noun = format!("{} {}", self.chip.unwrap_or_default(), self.kind.name());
        let prefixes = ["", "part ", "PSID ", "firmware "];
        let labels = self
            .labels
            .iter()
            .zip(prefixes)
            .filter_map(|(text, prefix)| Some(format!("{prefix}{}", text.as_ref()?)));
        let ids = self.ids.map(ids_text);
        let labels = ids
            .into_iter()
            .chain(labels)
            .reduce(|all, next| format!("{all}, {next}"))
            .map(|it| format!(": {it}"));
        count(devices, noun.trim()) + &labels.unwrap_or_default()
    }
}

fn pcie_text(Pcie { end, verdict, .. }: Pcie) -> String {
    match verdict {
        _ if !end.running.is_known() => "unknown".into(),
        Verdict::Degraded { expected, .. } => format!("{}, not {expected}", end.running),
        Verdict::Limited => format!("{}, the slot's best", end.running),
        _ => end.running.to_string(),
    }
}

fn pcie_tone(pcie: Pcie) -> Tone {
    if matches!(pcie.verdict, Verdict::Degraded { .. }) { Tone::Warning } else { Tone::Plain }
}

/// The least and the greatest, or one value if they read alike.
fn span<T: Ord + Copy>(
    values: impl Iterator<Item = T> + Clone,
    show: impl Fn(T) -> String,
) -> Option<String> {
    let (least, most) = (show(values.clone().min()?), show(values.max()?));
    Some(if least == most { least } else { format!("{least} to {most}") })
}

fn fans_cell(fans: &[Fan]) -> Cell {
    let failed = fans.iter().filter(|it| it.failed).count();
    let speeds = span(fans.iter().filter(|it| !it.failed).map(|it| it.rpm), grouped)
        .map(|it| format!(" at {it} rpm"));
    match (fans.len() - failed, failed) {
        (0, 0) => cell("none"),
        (well, 0) => cell(format!("{}{}", grouped(well), speeds.unwrap_or_default())),
        (well, _) => Tone::Failed.cell(format!(
            "{} failed; {}{}",
            grouped(failed),
            grouped(well),
            speeds.unwrap_or_default()
        )),
    }
}

fn adapters_by_host<'a>(nodes: impl Iterator<Item = &'a Node>) -> BTreeMap<&'a str, usize> {
    let mut hosts = BTreeMap::new();
    nodes.filter_map(Node::adapter_name).for_each(|it| *hosts.entry(it.host).or_default() += 1);
    hosts
}

fn write_summary(
    out: &mut Out,
    nodes: &[&Node],
    hosts: &BTreeMap<&str, usize>,
    labels: &Labels<'_>,
) -> io::Result<()> {
    // A host's name stands for its adapters only if all are alike.
    let in_group = adapters_by_host(nodes.iter().copied());
    let name = |node: &&Node| match node
        .adapter_name()
        .filter(|it| in_group.get(it.host) == hosts.get(it.host))
    {
        Some(name) => safe(name.host.as_bytes()),
        None => labels.node(node.guid).into(),
    };
    let names = host_list::abbreviate(&nodes.iter().map(name).collect());
    let names = match names.len() > 240 {
        true => some_of(nodes.iter().map(|node| labels.node(node.guid).to_owned()), 6),
        false => names,
    };
    let temperatures =
        span(nodes.iter().filter_map(|node| node.temperature.get().ok()), |it| it.to_string());
    let fans = Vec::from_iter(nodes.iter().filter_map(|node| node.fans().ok()).flatten().copied());
    let mut links: BTreeMap<String, usize> = BTreeMap::new();
    nodes
        .iter()
        .filter_map(|node| node.pcie().ok())
        .for_each(|it| *links.entry(pcie_text(it)).or_default() += 1);
    let links =
        links.into_iter().map(|(link, adapters)| format!("{} at {link}", grouped(adapters)));
    let rows = [
        ("Where", Some(cell(names))),
        (
            "Uptime",
            span(nodes.iter().filter_map(|node| uptime(node).ok()), |it| period(it.into()))
                .map(cell),
        ),
        ("Temperature", temperatures.map(|it| cell(it + " °C"))),
        ("Fans", (!fans.is_empty()).then(|| fans_cell(&fans))),
        ("PCIe", links.reduce(|all, next| format!("{all}; {next}")).map(cell)),
    ];
    let rows = rows
        .into_iter()
        .filter_map(|(title, value)| Some(vec![cell(format!("  {title:11}")), value?]));
    out.table(&[Column::Short(""), Column::Text("")], rows)
}

fn write_each(out: &mut Out, nodes: &[&Node], labels: &Labels<'_>) -> io::Result<()> {
    let row = |node: &&Node| {
        vec![
            cell(format!("  {}", labels.node(node.guid))),
            of_board(node, |it| &it.serial).map_or_else(unread, cell),
            uptime(node).map_or_else(unread, |it| cell(period(it.into()))),
            node.temperature.get().map_or_else(unread, cell),
            match node.kind {
                Kind::Switch => node.fans().map_or_else(unread, |fans| fans_cell(fans)),
                _ => node.pcie().map_or_else(unread, |it| pcie_tone(it).cell(pcie_text(it))),
            },
        ]
    };
    let last = if nodes[0].is_switch() { "Fans" } else { "PCIe" };
    let columns = [
        Column::Text("  Node"),
        Column::Short("Serial"),
        Column::Number("Uptime"),
        Column::Number("°C"),
        Column::Text(last),
    ];
    out.table(&columns, nodes.iter().map(row))
}

#[derive(Serialize)]
struct NodeForm<'a> {
    #[serde(flatten)]
    node: NodeRef<'a>,
    kind: Kind,
    vendor_id: Option<u32>,
    device_id: Option<u16>,
    chip: Option<&'static str>,
    board: Tagged<&'a Board>,
    firmware: Tagged<&'a String>,
    psid: Tagged<&'a String>,
    uptime_seconds: Tagged<u32>,
    temperature: Tagged<&'a i16>,
    fans: Tagged<&'a Vec<Fan>>,
    pcie: Tagged<PcieForm>,
    adaptive_routing: Tagged<&'a bool>,
}

#[derive(Serialize)]
struct PcieForm {
    running: Option<LinkForm>,
    capable: Option<LinkForm>,
    slot_speed: Option<String>,
    verdict: &'static str,
}

#[derive(Serialize)]
struct LinkForm {
    speed: String,
    lanes: u8,
}

fn pcie_form(Pcie { end, slot_speed, verdict }: Pcie) -> PcieForm {
    let link =
        |it: Link| it.is_known().then(|| LinkForm { speed: it.speed.to_string(), lanes: it.width });
    let verdict = match verdict {
        Verdict::Full => "full",
        Verdict::Limited => "limited",
        Verdict::Degraded { .. } => "degraded",
        _ => "unknown",
    };
    PcieForm {
        running: link(end.running),
        capable: link(end.capable),
        slot_speed: slot_speed.map(|it| it.to_string()),
        verdict,
    }
}

fn node_form(node: &Node) -> NodeForm<'_> {
    let of_switch =
        node.is_switch().then_some(()).ok_or(Gap::from(madcap_core::policy::Skip::NotASwitch));
    NodeForm {
        node: node.node_ref(),
        kind: node.kind,
        vendor_id: node.vendor_id,
        device_id: node.device_id,
        chip: node.chip(),
        board: node.of_inventory(|it| &it.board).into(),
        firmware: node.firmware.get().into(),
        psid: node.psid.get().into(),
        uptime_seconds: uptime(node).into(),
        temperature: node.temperature.get().into(),
        fans: node.fans().into(),
        pcie: node.pcie().map(pcie_form).into(),
        adaptive_routing: of_switch.and(node.adaptive_routing.get()).into(),
    }
}

impl View for InventoryReport {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let mut groups: BTreeMap<Model, Vec<&Node>> = BTreeMap::new();
        for node in labels.in_order(scene.selection).into_iter().filter(is_device) {
            groups.entry(Model::of(node)).or_default().push(node);
        }
        let devices = count(groups.values().map(Vec::len).sum(), "device");
        let has_serials =
            groups.values().flatten().any(|node| of_board(node, |it| &it.serial).is_ok());
        let hint = if self.lists_each || !has_serials {
            ""
        } else {
            " --all lists each with its serial number."
        };
        out.line(Tone::Heading, format!("{devices}, of {}.{hint}", count(groups.len(), "kind")))?;
        write_findings(out, &self.report)?;
        let hosts = adapters_by_host(scene.snapshot.nodes().iter());
        for (model, nodes) in &groups {
            writeln!(out)?;
            out.line(Tone::Heading, model.title(nodes.len()))?;
            if self.lists_each {
                write_each(out, nodes, labels)
            } else {
                write_summary(out, nodes, &hosts, labels)
            }?;
        }
        if let Some(note) = scene.snapshot.adaptive_routing_note(scene.selection) {
            writeln!(out)?;
            out.line(Tone::Plain, note + ".")?;
        }
        write_unjudged(out, self.report.unjudged.iter().filter(|it| is_unexplained(it, scene.gaps)))
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<'a, Nodes> {
            nodes: Nodes,
            #[serde(flatten)]
            verdicts: Verdicts<'a>,
        }
        let nodes = || scene.selection.nodes(scene.snapshot).map(node_form);
        Form { nodes: Streamed(nodes), verdicts: (&self.report).into() }
    }

    fn closing(&self, out: &mut Out, scene: &Scene<'_>) -> io::Result<()> {
        write_key_hint(out, scene.gaps)?;
        writeln!(out)?;
        out.line(Tone::Heading, verdict(&self.report, scene.gaps.is_complete()))
    }
}
