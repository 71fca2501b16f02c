//! Which nodes share a chassis, as `ibnetdiscover --grouping` tells.

use madcap_core::wire::{Guid, PortNumber, mellanox};
use madcap_model::Node;
use rustc_hash::FxHashMap;

use super::port_text::description;

const INFINISCALE_4: u16 = 0xBD36;
/// Its nodes' system image GUIDs do not tell their chassis.
const VOLTAIRE: u32 = 0x8F1;
/// Cisco and SilverStorm put the slot in the fifth byte of the system image GUID.
const SLOT_IN_GUID: [u32; 2] = [0x5AD, 0x66A];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Board {
    Spine,
    Line,
}

/// The place of a switch chip in an InfiniScale IV director.
pub struct Slot {
    pub model: String,
    pub board: Board,
    pub number: u8,
    pub chip: u8,
}

impl Slot {
    /// Reads a description such as `MF0;name:IS5600/L07/U1`.
    fn of(node: &Node) -> Option<Self> {
        if (node.vendor_id?, node.device_id?) != (mellanox::VENDOR_ID, INFINISCALE_4) {
            return None;
        }
        let text = description(node);
        let (model, rest) = text.strip_prefix("MF0;")?.split_once(':')?.1.split_once('/')?;
        let (slot, chip) = rest.split_once('/')?;
        let (board, slots) = match slot.chars().next()? {
            'S' => (Board::Spine, 1..=18),
            'L' => (Board::Line, 1..=36),
            _ => return None,
        };
        let leading = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        Some(Self {
            model: model.chars().take(19).collect(),
            board,
            number: leading(&slot[1..]).filter(|number| slots.contains(number))?,
            chip: leading(chip.strip_prefix('U')?)?,
        })
    }
}

/// The number that a port has on the front of a line board.
pub fn panel_number(node: &Node, port: PortNumber) -> Option<u8> {
    let is_outside = (1..=18).contains(&port.0) && Slot::of(node)?.board == Board::Line;
    is_outside.then_some(port.0)
}

pub struct Chassis<'a> {
    pub guid: Guid,
    /// Spines and then lines, by their numbers.
    pub slots: Vec<(&'a Node, Slot)>,
    pub others: Vec<&'a Node>,
}

impl<'a> Chassis<'a> {
    /// Each system image that several of `nodes` share, in the order of their first nodes.
    pub fn all(nodes: impl Iterator<Item = &'a Node>) -> Vec<Self> {
        let (mut groups, mut places) = (Vec::<(Guid, Vec<&Node>)>::new(), FxHashMap::default());
        for (guid, node) in nodes.filter_map(|node| Some((chassis_guid(node)?, node))) {
            let place = *places.entry(guid).or_insert(groups.len());
            groups.extend((place == groups.len()).then(|| (guid, Vec::new())));
            groups[place].1.push(node);
        }
        groups.into_iter().filter(|it| it.1.len() > 1).map(|it| Self::new(it.0, it.1)).collect()
    }

    fn new(guid: Guid, nodes: Vec<&'a Node>) -> Self {
        let (mut slots, mut others) = (Vec::<(&Node, Slot)>::new(), Vec::new());
        let place = |slot: &Slot| (slot.board, slot.number);
        for node in nodes {
            match Slot::of(node) {
                // A second claim to a slot leaves that node outside.
                Some(slot) if slots.iter().any(|it| place(&it.1) == place(&slot)) => {}
                Some(slot) => slots.push((node, slot)),
                None => others.push(node),
            }
        }
        slots.sort_by_key(|it| place(&it.1));
        others.reverse();
        Self { guid, slots, others }
    }
}

fn chassis_guid(node: &Node) -> Option<Guid> {
    let guid = node.system_guid.filter(|guid| guid.0 != 0)?;
    match node.vendor_id {
        Some(VOLTAIRE) => None,
        Some(vendor) if SLOT_IN_GUID.contains(&vendor) => Some(Guid(guid.0 & !0xFF00_0000)),
        _ => Some(guid),
    }
}
