//! Stock OpenSM brings a cold fabric up over a real kernel, and madcap runs beside it.

use madcap_tests::{CORPUS_TOPOLOGIES, Guest, Scratch, items, madcap};
use serde_json::{Value, json};

use crate::guest_adapters::links;

/// All that the first host sends and gets passes leaf-1, so 5% is lost each way.
const LOSSY: &str = r#"
topology = "fat-tree:54"
# Reading thousands of empty blocks at this loss would take minutes.
nodes = [{ node = "leaf-*", multicast_fdb_cap = 32 }, { node = "spine-*", multicast_fdb_cap = 32 }]
faults = [
    { node = "leaf-1", loss = 0.05 },
    { node = "leaf-3", attribute = "NodeInfo", delay = "250ms" },
]
"#;

/// With the default of 3, one request in 10,000 is lost for good, and so one run in a few.
const RETRIES: &str = "--retries 9";

fn saved(guest: &Guest, name: &str) -> Value {
    serde_json::from_str(&guest.scratch.read(name)).unwrap()
}

#[track_caller]
fn finds_nothing(check: &Value, pairs: u64) {
    assert_eq!(json!([check["complete"], check["findings"]]), json!([true, []]));
    let routing = &check["routing"];
    assert_eq!(
        json!([routing["pairs"], routing["reachable"], routing["credit_loops"]]),
        json!([pairs, pairs, 0])
    );
}

/// The administrator's table of nodes comes as one RMPP message.
#[track_caller]
fn saquery_lists_each_node(guest: &Guest, options: &str, scan: &Value) {
    let table = guest.output(&format!("saquery {options} -t 60000 NR"));
    let guids = table.lines().filter_map(|line| line.trim().strip_prefix("node_guid"));
    let mut listed: Vec<&str> = guids.map(|rest| rest.trim_start_matches('.')).collect();
    let mut found: Vec<&str> =
        items(&scan["nodes"]).iter().map(|node| node["guid"].as_str().unwrap()).collect();
    listed.sort();
    found.sort();
    assert_eq!(listed, found);
}

outside_tests! {
    #[cfg_attr(all(outside, not(corpus)), ignore = "did not run: needs MADCAP_CORPUS")]
    fn a_real_ndr_cluster_comes_up_and_is_found_whole_and_sound() {
        let (scratch, ndr) = (Scratch::default(), &CORPUS_TOPOLOGIES[0]);
        std::os::unix::fs::symlink(ndr.path(), scratch.path().join("ndr.txt")).unwrap();
        let guest = Guest::boot(scratch, "--cold --serve=--real-devices ndr.txt");
        guest.start_opensm("--pidfile /dev/shm/osm.pid");
        // Only a second sweep sets MulticastFDBTop, which spares a scan 64,000 empty blocks.
        guest.output("kill -HUP $(< /dev/shm/osm.pid)");
        guest.wait_until("(($(grep -c 'SUBNET UP' /dev/shm/osm.log) > 1))");
        guest.sh("madcap scan --routes -o scan.json").exits(0).shows("40 switches, 542 adapters, 40 aggregation nodes");
        let scan = saved(&guest, "scan.json");
        ndr.check(&scan);
        finds_nothing(&guest.sh("madcap check --json").exits(0).json(), 542 * 541);
        saquery_lists_each_node(&guest, "", &scan);
    }

    fn loss_and_a_slow_switch_hide_nothing_and_raise_nothing() {
        let guest = Guest::boot(Scratch::with_scenario(LOSSY), "--cold scenario.toml");
        guest.start_opensm(RETRIES);
        guest.sh(&format!("madcap scan --routes -o lossy.json --record lossy.pcap {RETRIES}")).exits(0);
        let scan = saved(&guest, "lossy.json");
        assert_eq!(links(&scan), links(&madcap("--sim fat-tree:54 scan --json").json()));
        assert!(scan["stats"]["timeouts"].as_u64() > Some(50), "{}", scan["stats"]);
        finds_nothing(&guest.sh(&format!("madcap check --json {RETRIES}")).exits(0).json(), 54 * 53);

        let replay = guest.scratch.madcap("scan --routes --json --from lossy.pcap").exits(0).json();
        for key in ["nodes", "links", "stats"] {
            assert!(replay[key] == scan[key], "the replay has other {key}");
        }
        guest.output("simctl heal 'leaf-*'; madcap scan --routes -o healed.json");
        guest.scratch.madcap("diff lossy.json healed.json").exits(0);
    }

    fn a_manager_serves_its_own_port_and_another_host() {
        let guest = Guest::boot(Scratch::default(), "--cold --attach host-1 --attach host-72 fat-tree:72");
        let port = |device: &str, file: &str| format!("/sys/class/infiniband/{device}/ports/1/{file}");
        assert_eq!(guest.output(&format!("cat {} {}", port("sim1", "state"), port("sim1", "counters/symbol_error"))), "2: INIT\n0");
        guest.start_opensm("--lmc 2 --sweep 0");
        guest.wait_until(&format!("grep ACTIVE {}", port("sim1", "state")));
        assert_eq!(guest.output(&format!("cat {}", port("sim1", "lid_mask_count"))), "2");

        let scan = guest.sh("madcap -C sim0 scan --json").exits(0).json();
        finds_nothing(&guest.sh("madcap -C sim1 check --json").exits(0).json(), 72 * 71);
        // 78 records of 112 bytes take 44 segments.
        saquery_lists_each_node(&guest, "-C sim1", &scan);
        guest.output("simctl loss host-72 5%");
        saquery_lists_each_node(&guest, "-C sim1", &scan);
        guest.output("simctl heal host-72");

        // SMInfo reaches the manager through its kernel: with no hop, by a directed route and by LID.
        for way in ["-C sim0 -D 0", "-C sim1 -D 0,1,19,1,1", "-C sim1"] {
            guest.sh(&format!("sminfo {way}")).exits(0).shows("sm guid 0x200000100000011").shows("SMINFO_MASTER");
        }

        // The administrator turns a GUID into a LID, and the last of a port's four LIDs reaches it.
        let host = items(&scan["nodes"]).iter().find(|node| node["description"] == "host-40").unwrap();
        let (guid, lid) = (host["ports"][0]["guid"].as_str().unwrap(), host["ports"][0]["lid"].as_u64().unwrap());
        let stock = guest.output(&format!("perfquery -C sim1 -G {guid} 1"));
        assert!(stock.contains(&format!("Lid {lid} ")), "{stock}");
        assert_eq!(guest.output(&format!("madcap perfquery -C sim1 -G {guid} 1")), stock);
        guest.sh(&format!("madcap -C sim1 query NodeDescription {}", lid + 3)).exits(0).shows("host-40");

        // It never sweeps unasked, so only a trap can tell it of this.
        guest.output("simctl down host-40; simctl up host-40");
        guest.wait_until(&format!("smpquery -C sim1 -t 100 portinfo {lid} | grep 'LinkState.*Active'"));
        guest.output("grep 'num:128' /dev/shm/osm.log");
    }
}
