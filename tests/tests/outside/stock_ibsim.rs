//! madcap over umad on stock ibsim, with stock OpenSM, beside infiniband-diags.

use std::process::Stdio;

use madcap_tests::{Background, CORPUS_TOPOLOGIES, Ibsim, items, wait_for};
use madcap_topology::fat_tree;
use serde_json::Value;

use crate::stock_text::{self, ends_in_ibnetdiscover, ends_in_scan, fields};

const SAVED: &str = include_str!("../../data/saved.txt");

/// Checks that a scan finds what `ibnetdiscover` finds, and returns the scan.
fn assert_same_fabric(ibsim: &Ibsim) -> Value {
    let scan = ibsim.madcap("scan --json").exits(0).json();
    let stock = ends_in_ibnetdiscover(&ibsim.stock("ibnetdiscover --ports").exits(0).stdout);
    let ours = ends_in_scan(&scan);
    assert_eq!(ours.symmetric_difference(&stock).take(8).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(stock.len(), 2 * items(&scan["links"]).len());

    let listed = ibsim.stock("ibnetdiscover --list").exits(0).stdout;
    assert_eq!(listed.lines().count(), items(&scan["nodes"]).len());
    for node in items(&scan["nodes"]) {
        let line =
            listed.lines().find(|line| line.contains(node["guid"].as_str().unwrap())).unwrap();
        assert_eq!(line.starts_with("Switch"), node["kind"] == "switch");
        assert!(
            line.contains(&format!("ports {} ", node["port_count"]))
                && line.ends_with(&node["description"].to_string()),
            "{line}"
        );
    }
    scan
}

/// The numbers that `madcap query` shows for the entries of a table.
fn entries(ibsim: &Ibsim, args: &str, label: &str) -> Vec<Vec<Value>> {
    let query = ibsim.madcap(&format!("query {args} --json")).exits(0).json();
    let of_answer = |answer: &Value| {
        let fields = answer["fields"]["read"].as_object().unwrap();
        let mut indexed: Vec<(u32, &Value)> = fields
            .iter()
            .map(|(name, value)| (name[label.len() + 1..].parse().unwrap(), value))
            .collect();
        indexed.sort_by_key(|entry| entry.0);
        indexed.into_iter().map(|entry| entry.1.clone()).collect()
    };
    items(&query["answers"]).iter().map(of_answer).collect()
}

/// The numbers in the `|`-separated row of a stock table that starts with `start`.
fn stock_row(output: &str, start: &str) -> Vec<u64> {
    let row = output.lines().find(|line| line.starts_with(start)).unwrap();
    let number = |cell: &str| {
        cell.strip_prefix("0x").map_or(cell.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
    };
    row.split('|').filter_map(|cell| number(cell.trim())).collect()
}

outside_tests! {
    fn a_scan_finds_what_ibnetdiscover_finds_before_and_after_opensm() {
        for ibsim in [Ibsim::of(&fat_tree(648).unwrap()), Ibsim::start(SAVED.as_bytes())] {
            assert_same_fabric(&ibsim);
            ibsim.madcap("scan").exits(0).shows("no subnet manager has given the port a LID");
            ibsim.bring_up("");
            let scan = assert_same_fabric(&ibsim);
            let cabled = items(&scan["nodes"]).iter().flat_map(|node| items(&node["ports"])).filter(|port| port["number"] != 0);
            assert!(cabled.clone().all(|port| port["counters"]["read"].is_object()));
            assert_eq!(scan["stats"]["timeouts"], 0);
        }
    }

    fn routes_agree_with_ibroute() {
        let ibsim = Ibsim::of(&fat_tree(72).unwrap());
        let group = "MC Group 0xc021 : mgid=0xff12401bffff0000:0x0000000000000042 port_gid=0xfe80000000000000:0x0 \
            qkey=0x00000b1b mlid=0xc021 mtu=0x84 tclass=0x00 pkey=0xffff rate=0x82 pkt_life=0x92 sl_flow_hop=0x0 \
            scope_state=0x21 proxy_join=0x0\n";
        let member = |host: u64| {
            format!("mcm_port: port_gid=0xfe80000000000000:{:#018x} scope_state=0x21 proxy_join=0x0\n", 0x0200_0001_0000_0001 + 0x10 * host)
        };
        ibsim.scratch.write("sa.db", group.to_owned() + &[1, 17, 18, 40, 72].map(member).concat());
        ibsim.bring_up("--sadb_file sa.db -D 0x43");

        let [unicast, multicast] = ["", "--multicast"].map(|table| ibsim.madcap(&format!("routes --json {table}")).exits(0).json());
        let scan = ibsim.madcap("scan --json").json();
        let number = |value: &Value| value.as_u64().unwrap();
        let mut members = 0;
        for (unicast, multicast) in items(&unicast["switches"]).iter().zip(items(&multicast["switches"])) {
            let lid = &items(&scan["nodes"]).iter().find(|node| node["guid"] == unicast["guid"]).unwrap()["ports"][0]["lid"];
            let ours: Vec<_> = items(&unicast["unicast"]).iter().map(|it| (number(&it["lid"]), number(&it["port"]))).collect();
            assert_eq!(ours, stock_text::unicast(&ibsim.stock(&format!("ibroute -n {lid}")).exits(0).stdout));
            assert_eq!(ours.len(), 78);
            let group = |it: &Value| (number(&it["lid"]), items(&it["ports"]).iter().map(number).collect::<Vec<_>>());
            let ours: Vec<_> = items(&multicast["multicast"]).iter().map(group).collect();
            assert_eq!(ours, stock_text::multicast(&ibsim.stock(&format!("ibroute -M {lid}")).exits(0).stdout));
            members += ours.iter().map(|group| group.1.len()).sum::<usize>();
            assert_eq!(ibsim.madcap(&format!("routes {lid} --json")).exits(0).json()["switches"][0], *unicast);
        }
        // Five hosts, and both ends of the cables from three leaves to one spine.
        assert_eq!(members, 5 + 2 * 3);

        let dumped = ibsim.scratch.madcap("--from opensm-subnet.lst --from opensm.mcfdbs routes --multicast --json").exits(0).json();
        let groups = |report: &Value| Vec::from_iter(items(&report["switches"]).iter().map(|it| (it["guid"].clone(), it["multicast"].clone())));
        assert_eq!(groups(&dumped), groups(&multicast));
    }

    fn counters_agree_with_perfquery_and_clear_for_it() {
        let mut ibsim = Ibsim::of(&fat_tree(36).unwrap());
        ibsim.bring_up("");
        // No MAD passes this port, so its counters hold still.
        let (switch, port) = ("\"S-0200000200010001\"[9]", "0x0200000200010001 9");
        let narrow = "SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter PortRcvErrors PortRcvRemotePhysicalErrors \
            PortRcvSwitchRelayErrors PortXmitDiscards PortXmitConstraintErrors PortRcvConstraintErrors LocalLinkIntegrityErrors \
            ExcessiveBufferOverrunErrors VL15Dropped PortXmitWait";
        let wide = "PortXmitData PortRcvData PortXmitPkts PortRcvPkts PortUnicastXmitPkts PortUnicastRcvPkts \
            PortMulticastXmitPkts PortMulticastRcvPkts";
        let lid = ibsim.madcap(&format!("links {port} --json")).exits(0).json()["links"][0]["a"]["lid"].clone();
        for (name, value) in narrow.split_whitespace().zip(1..) {
            ibsim.console(&format!("PerformanceSet {switch} PortCounters.{name}={value}"));
        }
        for (name, value) in wide.split_whitespace().zip(5_000_000_001_u64..) {
            ibsim.console(&format!("PerformanceSet {switch} PortCountersExtended.{name}={value}"));
        }
        let stock = |options: &str, names: &str| -> Vec<u64> {
            let output = ibsim.stock(&format!("perfquery {options} {lid} 9")).exits(0).stdout;
            names.split_whitespace().map(|name| fields(&output)[name].parse().unwrap()).collect()
        };
        let both = || [stock("", narrow), stock("--extended", wide)].concat();
        let before = both();
        // ibsim's replies end after 64 bytes of data, so the last counter always reads 0.
        assert_eq!(before.iter().position(|&value| value == 0), Some(before.len() - 1));

        let ours = ibsim.madcap(&format!("counters {lid} 9 --clear --json")).exits(3).shows("PortRcvPkts was not cleared").json();
        let values = ours["ports"][0]["counters"]["read"]["values"].as_object().unwrap().clone();
        let names = narrow.split_whitespace().chain(wide.split_whitespace());
        assert_eq!(names.map(|name| values[name].as_u64().unwrap()).collect::<Vec<_>>(), before);
        assert_eq!(values.len(), before.len());
        // ibsim never clears the wide PortRcvPkts, for `perfquery` either.
        let after = both();
        assert_eq!(after.iter().filter(|&&value| value != 0).collect::<Vec<_>>(), [&5_000_000_004]);
        ibsim.stock(&format!("perfquery --extended --Reset_only {lid} 9")).exits(0);
        assert_eq!(both(), after);
    }

    fn port_tables_agree_with_smpquery() {
        let ibsim = Ibsim::of(&fat_tree(4).unwrap());
        ibsim.scratch.write("partitions", "Default=0x7fff: ALL=full;\nblue=0x12: ALL=full;\nred=0x345: ALL=limited;\n");
        let qos = "qos TRUE\nqos_max_vls 8\nqos_sl2vl 7,6,5,4,3,2,1,0,1,2,3,4,5,6,7,0\n\
            qos_vlarb_low 1:11,2:22,3:33,0:44,5:55,6:66,7:77,4:88\nqos_vlarb_high 7:1,6:2,5:3,4:4,3:5,2:6,1:7,0:8\n";
        ibsim.scratch.write("opensm.conf", qos);
        ibsim.bring_up("--config opensm.conf --Pconfig partitions");
        let numbers = |entries: &[Value]| entries.iter().map(|it| it["number"].as_u64().unwrap()).collect::<Vec<_>>();
        let texts = |entries: &[Value]| entries.iter().map(|it| it["text"].as_str().unwrap().to_owned()).collect::<Vec<_>>();
        let stock = |args: &str| ibsim.stock(&format!("smpquery -D {args}")).exits(0).stdout;

        let lanes = entries(&ibsim, "sl2vl 0,1 2", "SL");
        assert_eq!(lanes.len(), 37);
        assert_eq!(numbers(&lanes[3]), stock_row(&stock("sl2vl 0,1 2"), "ports: in  3, out  2"));
        assert_eq!(numbers(&lanes[3])[..3], [7, 6, 5]);

        let arbitration = stock("vlarb 0,1 2");
        let halves = arbitration.split_once("# High").unwrap();
        for (ours, stock) in entries(&ibsim, "vlarb 0,1 2", "Entry").iter().zip([halves.0, halves.1]) {
            let turns = stock_row(stock, "VL ").into_iter().zip(stock_row(stock, "WEIGHT"));
            assert_eq!(texts(ours), turns.map(|(lane, weight)| format!("VL{lane} weight {weight}")).collect::<Vec<_>>());
            assert!(!texts(ours)[0].ends_with(" 0"));
        }

        for target in ["0,1,2", "0,1 2"] {
            let ours = texts(&entries(&ibsim, &format!("pkeys {target}"), "P_Key").concat());
            let table = stock(&format!("pkeys {target}"));
            assert_eq!(ours, table.split_whitespace().filter(|word| word.starts_with("0x")).collect::<Vec<_>>());
            assert!(ours.contains(&"0x8012".into()) && ours.contains(&"0x0345".into()));
        }
        assert_eq!(texts(&entries(&ibsim, "guids 0,1,2", "GUID")[0])[0], fields(&stock("nodeinfo 0,1,2"))["PortGuid"]);
    }

    fn a_running_opensm_is_found() {
        let ibsim = Ibsim::of(&fat_tree(4).unwrap());
        let mut opensm = ibsim.command("opensm");
        opensm.args("--priority 9 --log_file osm.log -d2".split(' ')).env("SIM_HOST", "H-0200000100000030");
        let _opensm = Background::start(opensm.stdout(Stdio::null()).stderr(Stdio::null()));
        wait_for("OpenSM", || ibsim.scratch.read("osm.log").contains("SUBNET UP"));
        ibsim.madcap("scan").exits(0).shows("master on host-3 (priority 9)");
    }

    fn loss_and_silence_on_ibsim_are_survived_and_reported() {
        let mut ibsim = Ibsim::of(&fat_tree(108).unwrap());
        ibsim.bring_up("");
        ibsim.console("Error \"S-0200000200020001\" 5");
        assert_eq!(items(&ibsim.madcap("links --json").json()["links"]).len(), 216);
        ibsim.console("Error \"S-0200000200020001\" 0");
        ibsim.console("Error \"H-0200000100000050\" 100");
        ibsim.madcap("scan").exits(3).shows("107 adapters").shows("leaf-1 port 5");
    }

    #[cfg_attr(all(outside, not(corpus)), ignore = "did not run: MADCAP_CORPUS is not set")]
    fn real_topologies_give_their_published_counts_over_umad() {
        for topology in CORPUS_TOPOLOGIES {
            let ibsim = Ibsim::start(&std::fs::read(topology.path()).unwrap());
            topology.check(&ibsim.madcap("scan --json").exits(0).json());
            ibsim.bring_up("");
            topology.check(&assert_same_fabric(&ibsim));
        }
    }
}
