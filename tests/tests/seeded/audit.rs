//! Holding what a scan shows against the truth.

use std::collections::BTreeSet;

use madcap_tests::{Run, items};
use serde_json::Value;

use crate::faults::Faults;
use crate::world::{COUNTERS, Port, World};

pub fn audit(world: &World, faults: &Faults, run: &Run) {
    assert!(
        matches!(run.status, Some(0 | 3)),
        "the run ended with {:?}: {}",
        run.status,
        run.stderr.lines().last().unwrap_or_default()
    );
    assert!(!run.stderr.contains("> Set"), "a read sent a Set");
    if run.stdout.is_empty() {
        assert!(
            !faults.are_harmless && run.status == Some(3) && run.stderr.contains("the local node")
        );
        return;
    }
    let scan = run.json();
    let pulled = [None].into_iter().chain(faults.flapping.map(Some));
    let mut audit = Audit {
        world,
        faults,
        tables: pulled.map(|cable| world.tables(cable)).collect(),
        shown: BTreeSet::new(),
        has_failure: false,
        saw_outage: false,
    };
    items(&scan["nodes"]).iter().for_each(|node| audit.node(node));
    assert!(!audit.has_failure || scan["complete"] == false, "a failure is not reported");
    assert_eq!(scan["complete"] == true, run.status == Some(0));
    // A local port without a cable hides the whole fabric.
    let expected = if world.cables.contains_key(&world.local()) { 0 } else { 3 };
    assert!(
        !faults.are_harmless || run.status == Some(expected),
        "harmless faults left gaps: {}",
        scan["failed"]
    );
    assert_eq!(2 * items(&scan["links"]).len(), audit.shown.len());
    if run.status == Some(0) && !audit.saw_outage {
        assert_eq!(audit.shown, world.reachable(), "the scan calls itself complete");
    }
}

struct Audit<'a> {
    world: &'a World,
    faults: &'a Faults,
    /// With every cable in, and with the flapping one out.
    tables: Vec<Vec<Vec<u8>>>,
    /// The cable ends that the scan has.
    shown: BTreeSet<Port>,
    has_failure: bool,
    saw_outage: bool,
}

pub fn index_of(guid: &Value) -> usize {
    (0..20)
        .find(|&node| *guid == format!("{:#018x}", World::guid(node)))
        .unwrap_or_else(|| panic!("there is no node {guid}"))
}

impl Audit<'_> {
    /// The value, if it was read. A skip must be for one of the `reasons` that are true here.
    #[track_caller]
    fn read<'v>(&mut self, reading: &'v Value, reasons: &[(&str, bool)]) -> Option<&'v Value> {
        self.has_failure |= reading.get("failed").is_some();
        if let Some(reason) = reading.get("skipped") {
            assert!(
                reasons.iter().any(|it| *reason == it.0 && it.1),
                "skipped for a false reason: {reason}"
            );
        }
        reading.get("read")
    }

    fn node(&mut self, node: &Value) {
        let index = index_of(&node["guid"]);
        let truth = &self.world.nodes[index];
        assert!(node["port_count"] == truth.ports && (node["kind"] == "switch") == truth.is_switch);
        assert!(!truth.is_switch || items(&node["ports"]).len() == usize::from(truth.ports) + 1);
        if self.read(&node["description_bytes"], &[]).is_some() {
            assert_eq!(node["description"], format!("n{index}"));
        }
        items(&node["ports"])
            .iter()
            .for_each(|port| self.port((index, port["number"].as_u64().unwrap() as u8), port));
        if truth.is_switch
            && let Some(table) = self.read(&node["switch"]["unicast"], &[])
        {
            self.table(index, table);
        }
    }

    fn port(&mut self, at: Port, port: &Value) {
        let (world, cable) = (self.world, self.world.cables.get(&at));
        let flaps = self
            .faults
            .flapping
            .is_some_and(|end| end == at || cable.is_some_and(|cable| cable.0 == end));
        let is_port0 = at.1 == 0;
        let without_link = [
            ("link_down", (cable.is_none() && !is_port0) || flaps),
            ("port_0_has_no_link", is_port0),
        ];
        self.saw_outage |= flaps && port["state"] == "Down";
        if self.read(&port["info"], &[]).is_some() {
            let state = if cable.is_some() || is_port0 { "Active" } else { "Down" };
            assert!(
                port["state"] == state || (flaps && port["state"] == "Down"),
                "{at:?} shows {}",
                port["state"]
            );
        }
        assert!(
            port["lid"].is_null() || port["lid"] == world.lid(at),
            "{at:?} shows LID {}",
            port["lid"]
        );
        if let Some(rate) = self.read(&port["rate"], &without_link) {
            // A device that denies the vendor attribute leaves no way to tell FDR10 from QDR.
            let is_disguised = self.faults.refuses
                && port["vendor_info"]["skipped"] == "refused"
                && rate == "4x QDR";
            assert!(
                cable.is_some_and(
                    |cable| *rate == cable.1 || (is_disguised && cable.1 == "4x FDR10")
                ),
                "{at:?} shows {rate}"
            );
        }
        // An adapter's port is explored from the switch, except for the one that scans.
        if let Some(peer) = self.read(&port["peer"], &without_link) {
            assert_eq!(
                Some((index_of(&peer["guid"]), peer["port"].as_u64().unwrap() as u8)),
                cable.map(|cable| cable.0)
            );
            self.shown.insert(at);
        }
        let is_cut_off = self.faults.flapping.is_some() || cable.is_none() && at.0 == 0;
        let no_counters = [
            ("refused", self.faults.refuses),
            ("no_active_path", is_cut_off),
            ("port_not_active", flaps),
            ("no_lid", !world.cables.contains_key(&world.local())),
        ];
        let Some(counters) = self.read(&port["counters"], &no_counters) else { return };
        self.has_failure |= counters.get("failed").is_some();
        for (name, value) in counters["values"].as_object().unwrap() {
            let truth = COUNTERS
                .iter()
                .position(|it| it == name)
                .filter(|_| cable.is_some())
                .map_or(0, |index| World::counter(at, index));
            assert!(
                *value == truth || (flaps && name == "LinkDownedCounter" && *value == 1),
                "{at:?} shows {name} {value}"
            );
        }
        let is_explained = ["failed", "refused"].iter().any(|key| counters.get(key).is_some());
        assert!(
            is_explained || COUNTERS.iter().all(|name| counters["values"].get(name).is_some()),
            "{at:?} lacks a counter"
        );
    }

    fn table(&mut self, switch: usize, table: &Value) {
        let (digits, unknown) = (table["ports"].as_str().unwrap(), items(&table["unknown"]));
        self.has_failure |= !unknown.is_empty();
        for lid in 1..128 {
            let shown = digits
                .get(2 * lid - 2..2 * lid)
                .map_or(0xFF, |port| u8::from_str_radix(port, 16).unwrap());
            let is_unknown = unknown.iter().any(|range| {
                (range["first"].as_u64()..=range["last"].as_u64()).contains(&Some(lid as u64))
            });
            assert!(
                is_unknown || self.tables.iter().any(|truth| truth[switch][lid] == shown),
                "n{switch} sends LID {lid} to {shown}"
            );
        }
    }
}
