//! What a device tells of itself through its vendor's class. The field names are keys of the snapshot format.

use madcap_core::pci::LinkSpeed;
use madcap_core::policy::Skip;
use madcap_core::policy::pcie::{self, End, Verdict};
use madcap_core::wire::mellanox::{PcieInfo, VENDOR_ID};
use serde::{Deserialize, Serialize};

use crate::text::count;
use crate::{Gap, Gaps, Kind, Node, Reading, Selection, Snapshot, Topic, stored};

/// The node itself holds its firmware, PSID and temperature, since other tools' files have those alone.
#[derive(Clone, Serialize, Deserialize)]
pub struct Inventory {
    pub uptime_seconds: Option<u32>,
    /// `None` if a file does not say.
    pub has_registers: Option<bool>,
    #[serde(with = "stored::tagged")]
    pub board: Reading<Board>,
    /// In degrees Celsius.
    pub temperature_limit: Option<i16>,
    #[serde(with = "stored::tagged")]
    pub fans: Reading<Vec<Fan>>,
    #[serde(with = "stored::tagged")]
    pub pcie: Reading<PcieInfo>,
}

impl Inventory {
    pub fn new(uptime_seconds: Option<u32>, has_registers: Option<bool>, gap: Gap) -> Self {
        Self {
            uptime_seconds,
            has_registers,
            board: Err(gap),
            temperature_limit: None,
            fans: Err(gap),
            pcie: Err(gap),
        }
    }
}

/// What is on a device's label. It is not yet safe to print.
#[derive(Clone, Serialize, Deserialize)]
pub struct Board {
    pub product: Option<String>,
    pub part: Option<String>,
    pub serial: Option<String>,
    pub revision: Option<String>,
}

/// One rotor.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Fan {
    pub number: u8,
    pub rpm: u16,
    /// Whether it stands still, or the device says that it is outside its limits.
    pub failed: bool,
}

/// An adapter's link to its host.
#[derive(Clone, Copy)]
pub struct Pcie {
    pub end: End,
    pub slot_speed: Option<LinkSpeed>,
    pub verdict: Verdict,
}

/// Those of QLogic and of Intel, by vendor and device.
const OTHER_CHIPS: [((u32, u16), &str); 4] = [
    ((0x1175, 0x7220), "IBA7220"),
    ((0x1175, 0x7322), "True Scale IBA7322"),
    ((0x1175, 0x24F0), "Omni-Path 100"),
    ((0x1175, 0x2718), "Omni-Path 100"),
];

const CHIPS: [(u16, &str); 19] = [
    (0x1003, "ConnectX-3"),
    (0x1007, "ConnectX-3 Pro"),
    (0x1011, "Connect-IB"),
    (0x1013, "ConnectX-4"),
    (0x1017, "ConnectX-5"),
    (0x1019, "ConnectX-5 Ex"),
    (0x101B, "ConnectX-6"),
    (0x1021, "ConnectX-7"),
    (0x1023, "ConnectX-8"),
    (0x673C, "ConnectX"),
    (0xA2D6, "BlueField-2"),
    (0xA2DC, "BlueField-3"),
    (0xBD36, "InfiniScale IV"),
    (0xC738, "SwitchX"),
    (0xCB20, "Switch-IB"),
    (0xCF08, "Switch-IB 2"),
    (0xD2F0, "Quantum"),
    (0xD2F2, "Quantum-2"),
    (0xD2F4, "Quantum-3"),
];

impl Node {
    /// One part of what it tells of itself.
    pub fn of_inventory<T>(&self, part: impl FnOnce(&Inventory) -> &Reading<T>) -> Reading<&T> {
        part(self.inventory.get()?).as_ref().map_err(|&gap| gap)
    }

    pub fn pcie(&self) -> Reading<Pcie> {
        if self.kind != Kind::Adapter {
            return Err(Skip::NotAnAdapter.into());
        }
        let info = self.of_inventory(|it| &it.pcie)?;
        let (end, slot_speed) = (info.end(), info.slot_speed());
        Ok(Pcie { end, slot_speed, verdict: pcie::judge_reported(&end, slot_speed) })
    }

    pub fn fans(&self) -> Reading<&Vec<Fan>> {
        self.is_switch().then_some(()).ok_or(Skip::NotASwitch)?;
        self.of_inventory(|it| &it.fans)
    }

    /// The name of its chip, by its device id.
    pub fn chip(&self) -> Option<&'static str> {
        match (self.vendor_id?, self.device_id?) {
            (VENDOR_ID, id) => CHIPS.iter().find(|row| row.0 == id).map(|row| row.1),
            ids => OTHER_CHIPS.iter().find(|row| row.0 == ids).map(|row| row.1),
        }
    }
}

impl Snapshot {
    pub fn has_inventory(&self) -> bool {
        self.nodes().iter().any(|node| !node.inventory.is_not_requested())
    }

    /// A warning for whoever reads the tables of the selection, if a switch is known to need one.
    pub fn adaptive_routing_note(&self, selection: Selection) -> Option<String> {
        let switches =
            selection.nodes(self).filter(|node| node.adaptive_routing.get() == Ok(&true)).count();
        (switches > 0).then(|| {
            format!(
                "{} can route adaptively; where the subnet manager has switched that on, traffic may take other paths than the static tables give",
                count(switches, "switch")
            )
        })
    }
}

impl Gaps {
    /// Adds the gaps in the selection's inventory. What a kind of node never has is none.
    pub fn add_inventory(&mut self, snapshot: &Snapshot, selection: Selection) {
        for node in selection.nodes(snapshot).filter(|node| node.kind != Kind::Aggregation) {
            let gaps = [
                (Topic::Firmware, node.firmware.get().err()),
                (Topic::Board, node.of_inventory(|it| &it.board).err()),
                (Topic::Temperature, node.temperature.get().err()),
                (Topic::Fans, node.fans().err()),
                (Topic::Pcie, node.pcie().err()),
                (
                    Topic::AdaptiveRouting,
                    node.adaptive_routing.get().err().filter(|&it| it != Gap::NOT_REQUESTED),
                ),
            ];
            // One line is enough for a device that was not asked at all, or not for its registers.
            let hidden = node.inventory.get().err().map(|gap| (Topic::Inventory, gap));
            let without_registers =
                node.inventory.get().is_ok_and(|it| it.has_registers == Some(false));
            let hidden = hidden
                .or(without_registers.then_some((Topic::Registers, Skip::NoRegisters.into())));
            let is_news = |&(_, gap): &(Topic, Gap)| {
                ![Skip::NotASwitch.into(), Skip::NotAnAdapter.into()].contains(&gap)
                    && hidden.is_none_or(|it| it.1 != gap)
            };
            let gaps = gaps.into_iter().filter_map(|it| Some((it.0, it.1?))).filter(is_news);
            hidden
                .into_iter()
                .chain(gaps)
                .for_each(|(topic, gap)| self.add(node.guid, None, topic, gap));
        }
    }
}
