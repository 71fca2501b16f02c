//! Putting a file's lines together into a topology, and checking that they agree.

use std::mem;
use std::path::Path;

use bstr::ByteSlice;
use madcap_core::policy::link::{self, Ability};
use madcap_core::policy::{Capabilities, Rate, Rates, Speed, Width};
use madcap_core::wire::{BaseSpeeds, ExtendedSpeeds, Guid, NodeType, PortInfo, PortNumber, Widths};
use rustc_hash::FxHashMap;

use crate::line::{self, Line, Mask, NodeLine, PortLine, Setting};
use crate::{End, FileError, Node, Topology, check_size, read_file, unwrap};

const CUT_SHORT: &str = "the file is cut short";

impl Topology {
    /// Reads a file of `ibnetdiscover` output, or an ibsim net file.
    pub fn load(path: &Path) -> Result<Self, FileError> {
        Self::parse(path, &read_file(path)?)
    }

    /// Reads `text`. The `path` is only for messages.
    pub fn parse(path: &Path, text: &[u8]) -> Result<Self, FileError> {
        if text.trim_ascii().is_empty() {
            return Err(FileError::new(path, "the file is empty"));
        }
        const MOST_LINES: usize = 4_000_000;
        let lines = Vec::from_iter(unwrap::lines(text).take(MOST_LINES + 1));
        if lines.len() > MOST_LINES {
            return Err(FileError::new(path, "it has more than the limit of 4 million lines"));
        }
        let unfinished_line = lines.last().map(|last| last.0).filter(|_| !text.ends_with(b"\n"));
        let mut assembler = Assembler::default();
        for &(number, ref line) in &lines {
            let is_unfinished = Some(number) == unfinished_line;
            line::parse(line)
                .map_err(
                    |cause| if is_unfinished { format!("{CUT_SHORT}: {cause}") } else { cause },
                )
                .and_then(|line| assembler.add(line, number))
                .map_err(|cause| FileError::on_line(path, number, cause))?;
        }
        if assembler.topology.nodes.is_empty() {
            let cause = "no Switch, Ca, Hca or Rt record: expected the output of plain \
                         `ibnetdiscover`, or an ibsim net file";
            return Err(FileError::new(path, cause));
        }

        assembler.finish(path, unfinished_line)
    }
}

/// What the lines above a node's own line say about it.
#[derive(Default)]
struct Preamble {
    vendor_id: Option<u32>,
    system_guid: Option<Guid>,
    guid: Option<(NodeType, Guid, Option<Guid>)>,
    description: Option<Vec<u8>>,
}

/// A port line, kept until every node is known.
struct Cable<'a> {
    line: usize,
    from: End,
    peer_id: &'a [u8],
    peer_port: PortNumber,
    /// Whether the line has the rate that `ibnetdiscover` always prints.
    is_discovered: bool,
}

struct Assembler<'a> {
    topology: Topology,
    ids: Vec<&'a [u8]>,
    lines: Vec<usize>,
    by_id: FxHashMap<&'a [u8], usize>,
    by_guid: FxHashMap<Guid, usize>,
    cables: Vec<Cable<'a>>,
    preamble: Preamble,
    ports: usize,
    /// As in ibsim, these hold for all later nodes.
    device_id: Option<u16>,
    masks: Vec<(Mask, u64)>,
    next_guid: FxHashMap<NodeType, u64>,
}

impl Default for Assembler<'_> {
    fn default() -> Self {
        Self {
            topology: Topology::empty(),
            ids: Vec::new(),
            lines: Vec::new(),
            by_id: FxHashMap::default(),
            by_guid: FxHashMap::default(),
            cables: Vec::new(),
            preamble: Preamble::default(),
            ports: 0,
            device_id: None,
            masks: Vec::new(),
            next_guid: FxHashMap::default(),
        }
    }
}

impl<'a> Assembler<'a> {
    fn add(&mut self, line: Line<'a>, number: usize) -> Result<(), String> {
        match line {
            Line::Setting(Setting::VendorId, id) => self.preamble.vendor_id = Some(id as u32),
            Line::Setting(Setting::DeviceId, id) => self.device_id = Some(id as u16),
            Line::Setting(Setting::SystemGuid, guid) => {
                self.preamble.system_guid = Some(Guid(guid))
            }
            Line::Setting(Setting::Mask(mask), value) => self.masks.push((mask, value)),
            Line::NodeGuid(node_type, guid, port0) => {
                self.next_guid.insert(node_type, guid.0);
                self.preamble.guid = Some((node_type, guid, port0));
            }
            Line::ExactDescription(bytes) => self.preamble.description = Some(bytes),
            Line::Node(line) => self.add_node(&line, number)?,
            Line::Port(line) => self.add_port(&line, number)?,
            Line::Other => {}
        }
        Ok(())
    }

    fn add_node(&mut self, line: &NodeLine<'a>, number: usize) -> Result<(), String> {
        self.ports += usize::from(line.port_count);
        check_size(self.topology.nodes.len() + 1, self.ports)?;
        let preamble = mem::take(&mut self.preamble);
        let given = preamble.guid.filter(|given| given.0 == line.node_type);
        let named = given.map(|given| given.1).or_else(|| guid_in(line.id));
        self.topology.has_invented_guids |= named.is_none();
        // ibsim counts up from these, and leaves room for an adapter's port GUIDs.
        let (first, step) = match line.node_type {
            NodeType::SWITCH => (0x20_0000, 1),
            NodeType::ADAPTER => (0x10_0000, u64::from(line.port_count) + 1),
            _ => (0x30_0000, u64::from(line.port_count) + 1),
        };
        let next = self.next_guid.entry(line.node_type).or_insert(first);
        let guid = named.unwrap_or(Guid(*next));
        *next = next.wrapping_add(step);

        let index = self.topology.nodes.len();
        self.topology.invented.extend(named.is_none().then_some(index));
        if let Some(first) = self.by_id.insert(line.id, index) {
            let (id, first) = (line.id.as_bstr(), self.lines[first]);
            return Err(format!("{id:?} already has a record, on line {first}"));
        }
        if let Some(first) = self.by_guid.insert(guid, index) {
            return Err(format!(
                "GUID {guid} already belongs to the node on line {}",
                self.lines[first]
            ));
        }
        let description =
            preamble.description.unwrap_or_else(|| line.description.unwrap_or(line.id).to_vec());
        let mut node = Node::new(line.node_type, guid, description, line.port_count);
        node.system_guid = preamble.system_guid;
        node.vendor_id = preamble.vendor_id;
        node.device_id = self.device_id;
        if node.is_switch() {
            node.enhanced_port0 = line.enhanced_port0;
            let port0 = node.port_entry(PortNumber::MANAGEMENT);
            port0.guid = given.and_then(|given| given.2);
            port0.lid = line.lid;
        }
        self.topology.nodes.push(node);
        if guid_in(line.id) != Some(guid) {
            self.topology.ids.insert(line.id.to_vec(), index);
        }
        self.ids.push(line.id);
        self.lines.push(number);
        Ok(())
    }

    fn add_port(&mut self, line: &PortLine<'a>, number: usize) -> Result<(), String> {
        let index = self.topology.nodes.len().checked_sub(1);
        let index =
            index.ok_or("a port line comes before any node: the file's start is missing")?;
        let from = End { node: index, port: line.number };
        self.check_exists(from)?;
        let node = &mut self.topology.nodes[index];
        if node.port(line.number).is_some() {
            return Err(format!("{} is listed twice", self.name(from)));
        }
        let is_switch = node.is_switch();
        let port = node.port_entry(line.number);
        port.rate = line.rate.or_else(|| best_of(self.masks.iter().chain(&line.masks)));
        if !is_switch {
            (port.guid, port.lid) = (line.guid, line.lid);
        }
        self.topology
            .labels
            .extend(line.label.map(|label| (from, label.to_str_lossy().into_owned())));
        self.cables.push(Cable {
            line: number,
            from,
            peer_id: line.peer_id,
            peer_port: line.peer_port,
            is_discovered: line.rate.is_some(),
        });
        Ok(())
    }

    fn finish(
        mut self,
        path: &Path,
        unfinished_line: Option<usize>,
    ) -> Result<Topology, FileError> {
        for cable in mem::take(&mut self.cables) {
            let is_unfinished = Some(cable.line) == unfinished_line;
            let at_line = |cause| FileError::on_line(path, cable.line, cause);
            self.connect(&cable, is_unfinished).map_err(at_line)?;
            let note = self.settle_rate(cable.from).filter(|_| self.topology.notes.len() < 10);
            self.topology.notes.extend(note.map(|cause| at_line(cause).to_string()));
        }
        Ok(self.topology)
    }

    /// A link that trains again while it is being listed shows two rates. Both ends get the lower.
    fn settle_rate(&mut self, near: End) -> Option<String> {
        let port = |end: End| self.topology.nodes[end.node].port(end.port);
        let far = port(near)?.peer?;
        let mut rates = [port(near)?.rate?, port(far)?.rate?];
        rates.sort_by_key(|rate| (rate.data_mbps(), rate.speed));
        let [low, high] = rates;
        // Only one end may be able to tell FDR10 from QDR.
        if low == high
            || (low.width, low.speed, high.speed) == (high.width, Speed::Qdr, Speed::Fdr10)
        {
            return None;
        }
        [near, far]
            .into_iter()
            .for_each(|end| self.topology.nodes[end.node].port_entry(end.port).rate = Some(low));
        Some(format!(
            "the ends of this link disagree, with {low} and {high}; the lower rate is used"
        ))
    }

    fn connect(&mut self, cable: &Cable<'_>, is_unfinished: bool) -> Result<(), String> {
        let Some(&node) = self.by_id.get(cable.peer_id) else {
            let id = cable.peer_id.as_bstr();
            return Err(format!("{id:?} has no record: {CUT_SHORT}, or the name is misspelt"));
        };
        let (from, to) = (cable.from, End { node, port: cable.peer_port });
        self.check_exists(to)?;
        if from == to {
            return Err(format!("{} is cabled to itself", self.name(from)));
        }
        let port_at = |end: End| self.topology.nodes[end.node].port(end.port);
        let [near_rate, far_rate] = [from, to].map(|end| port_at(end).and_then(|port| port.rate));
        // A hand-written file may name a cable at one end only; `ibnetdiscover` never does.
        if cable.is_discovered && port_at(to).is_none() {
            return Err(format!(
                "{} has no line of its own: {CUT_SHORT}, or lost a line",
                self.name(to)
            ));
        }
        let lost_its_rate = match (near_rate.map(|it| it.speed), far_rate.map(|it| it.speed)) {
            (Some(Speed::Fdr), Some(Speed::Fdr10)) => true,
            (_, far) => !cable.is_discovered && far.is_some() && guid_in(cable.peer_id).is_some(),
        };
        if is_unfinished && lost_its_rate {
            return Err(format!("{CUT_SHORT} in the middle of this line"));
        }
        for (end, other) in [(from, to), (to, from)] {
            let port = self.topology.nodes[end.node].port_entry(end.port);
            port.rate = port.rate.or(near_rate).or(far_rate);
            if let Some(earlier) = port.peer.replace(other).filter(|&earlier| earlier != other) {
                let [end, earlier, other] = [end, earlier, other].map(|end| self.name(end));
                let hint =
                    if is_unfinished { format!("; perhaps {CUT_SHORT}") } else { String::new() };
                return Err(format!("{end} is cabled to both {earlier} and {other}{hint}"));
            }
        }
        Ok(())
    }

    fn check_exists(&self, end: End) -> Result<(), String> {
        match self.topology.nodes[end.node].port_count {
            count if end.port.0 <= count => Ok(()),
            count => Err(format!("{} does not exist: the node has {count} ports", self.name(end))),
        }
    }

    fn name(&self, end: End) -> String {
        format!("port {} of {:?}", end.port, self.ids[end.node].as_bstr())
    }
}

/// The GUID in an id such as `S-0002c903007b78b0`.
pub(crate) fn guid_in(id: &[u8]) -> Option<Guid> {
    let [_, b'-', digits @ ..] = id else { return None };
    let mut bytes = [0; 8];
    hex::decode_to_slice(digits, &mut bytes).ok()?;
    Some(Guid(u64::from_be_bytes(bytes)))
}

/// The best rate that ibsim's enabled masks allow, if the file sets any. Later ones win.
fn best_of<'m>(masks: impl Iterator<Item = &'m (Mask, u64)>) -> Option<Rate> {
    let mut masks = masks.peekable();
    masks.peek()?;
    let mut port = PortInfo::default();
    link::announce(Rates::up_to(Rate { width: Width::X12, speed: Speed::Ndr }), &mut port);
    port.set_width_supported(Widths::X4);
    port.set_speed_supported(BaseSpeeds::SDR);
    for &(mask, value) in masks {
        match mask {
            Mask::Width => port.set_width_supported(Widths(value as u8)),
            Mask::Speed => port.set_speed_supported(BaseSpeeds(value as u8)),
            Mask::ExtendedSpeed => port.set_speed_ext_supported(ExtendedSpeeds(value as u8)),
        }
    }
    Ability::of(Capabilities::of(&port), &port, None).supported.best()
}
