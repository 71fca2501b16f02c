//! A device's firmware, label, temperature, fans and PCIe link.

use madcap_core::policy::{Skip, mellanox};
use madcap_core::wire::Guid;
use madcap_core::wire::mellanox::{FanFaults, Fans, GeneralInfo, Query, Sensor, SystemInfo};
use madcap_model::{Board, Fan, Gap, Inventory, Kind, Reading, Reason, decided, field_text};

use super::agent::VendorAgent;
use crate::Survey;

fn celsius(eighths: u16) -> i16 {
    (f64::from(eighths.cast_signed()) / 8.0).round() as i16
}

impl Survey<'_> {
    pub(super) fn note_general_info(&self, guid: Guid, info: Reading<&GeneralInfo>) {
        let mut snapshot = self.snapshot.borrow_mut();
        let (node, blank) = (snapshot.node_mut(guid), Gap::Skipped(Reason::Blank));
        node.firmware = info.and_then(|it| Ok(it.firmware().ok_or(blank)?.to_string())).into();
        node.psid = info.and_then(|it| field_text(&it.psid()).ok_or(blank)).into();
        let inventory = info.map(|info| {
            let gap = decided(mellanox::registers(info)).err();
            // A device that does not count its uptime leaves it at 0.
            let uptime = Some(info.uptime()).filter(|&it| it != 0);
            Inventory::new(uptime, Some(gap.is_none()), gap.unwrap_or(Gap::NOT_REQUESTED))
        });
        node.inventory = inventory.into();
    }

    pub(super) async fn read_board(&self, agent: &VendorAgent<'_>, guid: Guid) {
        let kind = self.snapshot().node(guid).kind;
        let board = agent.read_optional(Query::<SystemInfo>::default()).await.map(|it| Board {
            product: field_text(&it.product()),
            part: field_text(&it.part()),
            serial: field_text(&it.serial()),
            revision: field_text(&it.revision()),
        });
        let sensor = agent.read_optional(Query::<Sensor>::default()).await;
        let fans =
            if kind == Kind::Switch { agent.fans().await } else { Err(Skip::NotASwitch.into()) };
        let pcie = match kind {
            Kind::Adapter => agent.read_optional(Query::default()).await,
            _ => Err(Skip::NotAnAdapter.into()),
        };
        let mut snapshot = self.snapshot.borrow_mut();
        let node = snapshot.node_mut(guid);
        let temperature_limit = sensor.ok().map(|it| celsius(it.limit())).filter(|&it| it > 0);
        node.temperature = sensor.map(|it| celsius(it.now())).into();
        let inventory = node.inventory.get().map(|it| Inventory {
            board,
            temperature_limit,
            fans,
            pcie,
            ..*it
        });
        node.inventory = inventory.into();
    }
}

impl VendorAgent<'_> {
    async fn fans(&self) -> Reading<Vec<Fan>> {
        let present = self.read_optional(Query::<Fans>::default()).await?;
        let mut fans = Vec::new();
        for number in present.tachometers() {
            let rpm = self.read_optional(Query::of_fan(number)).await?.rpm();
            fans.push(Fan { number, rpm, failed: rpm == 0 });
        }
        if !fans.is_empty() {
            let faults = match self.read_optional(Query::<FanFaults>::default()).await {
                Err(Gap::Skipped(_)) => 0,
                faults => faults.map(|it| it.too_slow() | it.too_fast())?,
            };
            fans.iter_mut().for_each(|fan| fan.failed |= faults >> fan.number & 1 != 0);
        }
        Ok(fans)
    }
}
