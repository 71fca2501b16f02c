//! PortRcvErrorDetails and PortXmitDiscardDetails, beside stock `perfquery`.

use madcap_tests::{Ibsim, Scratch, items};
use madcap_topology::fat_tree;

/// Each attribute, with the flag of `perfquery` for it and its counters.
const DETAILS: [(&str, &str, &str); 2] = [
    (
        "PortRcvErrorDetails",
        "-E",
        "PortLocalPhysicalErrors PortMalformedPktErrors PortBufferOverrunErrors \
         PortDLIDMappingErrors PortVLMappingErrors PortLoopingErrors",
    ),
    (
        "PortXmitDiscardDetails",
        "-D",
        "PortInactiveDiscards PortNeighborMTUDiscards PortSwLifetimeLimitDiscards \
         PortSwHOQLifetimeLimitDiscards",
    ),
];

/// The details of port 3 as `perfquery` reads them, once each of madcap's views has shown the same.
fn agreed(sim: &Ibsim, lid: u16) -> Vec<u64> {
    let counters =
        sim.madcap(&format!("counters {lid} 3 --details --json --record d.pcap")).exits(0).json();
    let decoded = sim.scratch.madcap("decode d.pcap --json").exits(0).json();
    let mut values = Vec::new();
    for (attribute, flag, names) in DETAILS {
        let stock = sim.stock(&format!("perfquery {flag} {lid} 3")).exits(0);
        let query = sim.madcap(&format!("query {attribute} {lid} 3 --json")).exits(0).json();
        let reply =
            items(&decoded["mads"]).iter().rfind(|mad| mad["attribute_name"] == attribute).unwrap();
        for name in names.split_whitespace() {
            let value: u64 = stock.fields(name).concat().parse().expect(name);
            assert_eq!(counters["ports"][0]["details"][attribute]["read"][name], value, "{name}");
            assert_eq!(query["answers"][0]["fields"]["read"][name]["number"], value, "{name}");
            assert_eq!(reply["fields"][name]["number"], value, "{name}");
            values.push(value);
        }
    }
    values
}

outside_tests! {
    fn each_detail_of_stock_ibsim_is_read_as_perfquery_reads_it() {
        let mut sim = Ibsim::of(&fat_tree(40).unwrap());
        sim.bring_up("");
        let scan = sim.madcap("scan --json").json();
        let leaf = items(&scan["nodes"]).iter().find(|node| node["description"] == "leaf-2").unwrap();
        let (guid, lid) = (&leaf["guid"].as_str().unwrap()[2..], leaf["ports"][0]["lid"].as_u64().unwrap() as u16);
        let all = DETAILS.iter().flat_map(|it| it.2.split_whitespace().map(|name| (it.0, name)));
        for ((attribute, name), value) in all.zip(301..) {
            let name = name.replace("PktErrors", "PacketErrors");
            sim.console(&format!("PerformanceSet \"S-{guid}\"[3] {attribute}.{name}={value}"));
        }
        assert_eq!(agreed(&sim, lid), Vec::from_iter(301..=310));
        // The bit of a counter is its place, as madcap's agent takes it to be.
        sim.stock(&format!("perfquery -E -R {lid} 3 0x8")).exits(0);
        sim.stock(&format!("perfquery -D -R {lid} 3 0x8")).exits(0);
        assert_eq!(agreed(&sim, lid), [301, 302, 303, 0, 305, 306, 307, 308, 309, 0]);
    }

    fn perfquery_reads_and_clears_the_details_of_sim_serve() {
        let sim = Ibsim::serve(Scratch::default(), "fat-tree:40");
        let lid = sim.lid("leaf-2");
        for total in ["PortRcvErrors 300", "PortRcvSwitchRelayErrors 70000", "PortXmitDiscards 5"] {
            sim.tell(&format!("counter leaf-2 3 {total}"));
        }
        assert_eq!(agreed(&sim, lid), [300, 0, 0, 65535, 0, 0, 0, 0, 0, 5]);
        sim.stock(&format!("perfquery -E -R {lid} 3 0x8")).exits(0);
        sim.stock(&format!("perfquery -D -R {lid} 3")).exits(0);
        assert_eq!(agreed(&sim, lid), [300, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
        assert_eq!(sim.stock(&format!("perfquery {lid} 3")).fields("PortXmitDiscards"), ["5"]);
    }
}
