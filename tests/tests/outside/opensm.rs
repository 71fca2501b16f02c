//! Stock OpenSM drives the simulator's agents.

use madcap_tests::{Ibsim, Scratch, items, run, wait_for};

const KEY: &str = "0x1122334455667788";

pub fn cold(args: &str) -> Ibsim {
    Ibsim::serve(Scratch::default(), &format!("fat-tree:648 --cold {args}"))
}

/// Checks OpenSM's log, and counts the Active ports with a stock tool.
#[track_caller]
pub fn assert_is_up(sim: &Ibsim, tool_options: &str) {
    let log = sim.scratch.read("osm.log");
    let errors: Vec<_> =
        log.lines().filter(|line| line.contains("ERR") || line.contains("rror")).collect();
    assert_eq!(errors, [""; 0]);
    let links = sim.stock(&format!("iblinkinfo --line {tool_options}")).exits(0).stdout;
    assert_eq!(links.matches("Active/").count(), 2592);
}

fn multicast_rows(text: &str) -> Vec<(u64, usize)> {
    let rows = text.lines().filter_map(|line| line.strip_prefix("0x"));
    rows.map(|row| (u64::from_str_radix(&row[..4], 16).unwrap(), row.matches('x').count()))
        .collect()
}

outside_tests! {
    fn opensm_brings_a_cold_fabric_up() {
        let sim = cold("");
        let before = sim.stock("iblinkinfo --line").exits(0).never("Active").stdout;
        assert_eq!(before.matches("Initialize/").count(), 2592);
        sim.bring_up("");
        assert_is_up(&sim, "");
        sim.stock(&format!("ibtracert {} {}", sim.lid("host-1"), sim.lid("host-648"))).exits(0).shows("spine-");
        assert_eq!(sim.madcap("scan --routes --json").exits(0).json()["complete"], true);
    }

    fn opensm_programs_quality_of_service() {
        let sim = cold("");
        sim.scratch.write("qos.conf", "qos_sl2vl 7,6,5,4,3,2,1,0,0,0,0,0,0,0,0,0\nqos_vlarb_low 3:33,5:55\n");
        sim.bring_up("--qos -F qos.conf");
        assert_is_up(&sim, "");
        for name in ["spine-2", "host-9"] {
            let lid = sim.lid(name);
            sim.stock(&format!("smpquery sl2vl {lid} 1")).exits(0).shows("| 7| 6| 5| 4| 3| 2| 1| 0| 0|");
            sim.stock(&format!("smpquery vlarb {lid} 1")).exits(0).shows("|0x3 |0x5 |").shows("|0x21|0x37|");
        }
    }

    fn opensm_programs_partitions() {
        let sim = cold("");
        sim.scratch.write("partitions.conf", "Default=0x7fff: ALL=full;\nBlue=0x123: ALL=full;\n");
        sim.bring_up("-P partitions.conf");
        assert_is_up(&sim, "");
        sim.stock(&format!("smpquery pkeys {}", sim.lid("host-9"))).exits(0).shows("0xffff 0x8123");
        sim.stock(&format!("smpquery pkeys {} 9", sim.lid("leaf-1"))).exits(0).shows("0xffff 0x8123");
    }

    fn opensm_protects_the_fabric_with_an_m_key() {
        let sim = cold("");
        sim.scratch.write("key.conf", format!("m_key {KEY}\nm_key_protection_level 2\n"));
        let _opensm = sim.start_opensm("-F key.conf");
        assert_is_up(&sim, &format!("-y {KEY}"));
        sim.madcap(&format!("scan --m-key {KEY}")).exits(0).never(&KEY[2..]);

        assert_ne!(sim.stock("smpquery -D nodeinfo 0,1").status, Some(0));
        wait_for("trap 256", || sim.scratch.read("osm.log").contains("num:256"));
        let info = sim.stock(&format!("smpquery -y {KEY} -D portinfo 0,1 0")).exits(0);
        assert_eq!(info.fields("ProtectBits"), ["2"]);
        assert_ne!(info.fields("MkeyViolations"), ["0"]);
    }

    fn opensm_sets_up_congestion_control() {
        let sim = cold("");
        sim.scratch.write("cc.conf", "cc_key 0xabcd
cc_sw_cong_setting_control_map 0x1f
cc_sw_cong_setting_victim_mask 0x1000000006
cc_sw_cong_setting_threshold 0x9
cc_sw_cong_setting_marking_rate 17
cc_ca_cong_setting_control_map 0x8
cc_ca_cong_setting_ccti_timer 3 150
cc_cct 0:0,1:10,2:300
");
        sim.bring_up("--congestion_control -F cc.conf");
        assert_is_up(&sim, "");
        let report = sim.madcap("cc --cc-key 0xabcd --json").exits(0).json();
        assert_eq!(items(&report["agents"]).len(), 702);
        for agent in items(&report["agents"]) {
            let settings = &agent["congestion"]["read"];
            if agent["port"] == 0 {
                let switch = &settings["switch"]["read"];
                assert_eq!([&switch["threshold"], &switch["marking_rate"]], [9, 17]);
                assert_eq!(items(&switch["victim_mask"]), [1, 2, 36]);
            } else {
                assert_eq!(settings["adapter"]["read"]["service_levels"][3]["ccti_timer"], 150);
                assert_eq!(settings["control_table"]["read"][2], serde_json::json!({"shift": 2, "multiplier": 300}));
            }
        }
    }

    fn a_pulled_link_raises_trap_128_and_is_routed_around() {
        let sim = cold("");
        // Without periodic sweeps, only a trap can start one.
        let _opensm = sim.start_opensm("--sweep 0");
        let (leaf, far) = (sim.lid("leaf-1"), sim.lid("host-648"));
        let exit = || {
            let table = sim.stock(&format!("ibroute -n {leaf} {far} {far}")).stdout;
            table.lines().find_map(|line| line.strip_prefix("0x")?.split_whitespace().nth(1)?.parse::<u8>().ok())
        };
        let before = exit().unwrap();
        sim.tell(&format!("down leaf-1 {before}"));
        wait_for("a new route", || exit().is_some_and(|port| port != before));
        assert!(sim.scratch.read("osm.log").contains("num:128"));
        wait_for("the way back", || sim.stock(&format!("perfquery {far}")).status == Some(0));
        assert_eq!(sim.stock(&format!("perfquery {leaf} {before}")).fields("LinkDownedCounter"), ["1"]);

        sim.tell(&format!("up leaf-1 {before}"));
        wait_for("the link", || sim.stock(&format!("smpquery portinfo {leaf} {before}")).fields("LinkState") == ["Active"]);
    }

    fn a_new_description_reaches_the_administrator_by_trap_144() {
        let sim = Ibsim::serve(Scratch::default(), "fat-tree:8 --cold");
        let _opensm = sim.start_opensm("--sweep 0");
        let lid = sim.lid("host-5");
        sim.tell("describe host-5 'a new name'");
        let record = || run(sim.command("saquery").args(["NR", &lid.to_string()]).env("SIM_HOST", "host-2"));
        wait_for("the new name", || record().stdout.contains("a new name"));
        sim.stock("sminfo").exits(0).shows("SMINFO_MASTER");
        sim.stock(&format!("saquery --src-to-dst {}:{lid}", sim.lid("host-2"))).exits(0).shows("PathRecord");
    }

    fn multicast_tables_end_at_the_top_that_opensm_writes() {
        let sim = Ibsim::serve(Scratch::default(), "fat-tree:72 --cold");
        let _opensm = sim.start_opensm("--sweep 0");
        let scratch = Scratch::default();
        let join = crate::compile(&scratch, include_str!("../../c/join.c"), "-libmad -libumad");
        for host in ["host-2", "host-3", "host-70"] {
            run(sim.command(&join).env("SIM_HOST", host)).exits(0);
        }
        wait_for("the group", || sim.ask("multicast host-2 0xc000") == "\"host-3\" port 1\n\"host-70\" port 1\n2 reached\nok\n");

        let leaf = sim.lid("leaf-1");
        assert_eq!(sim.stock(&format!("smpquery switchinfo {leaf}")).fields("MulticastFDBTop"), ["0xc01f"]);
        let stock = sim.stock(&format!("ibroute -M -a {leaf}")).exits(0).stdout;
        assert!(stock.contains("Multicast mlids [0xc000-0xcfff]"), "-a reads past the top");
        let stock = sim.stock(&format!("ibroute -M {leaf}")).exits(0).shows("Multicast mlids [0xc000-0xc01f]");
        let ours = sim.madcap(&format!("routes --multicast {leaf} --json --trace")).exits(0);
        assert!(ours.sent_for("MulticastForwardingTable").iter().all(|mad| mad.modifier & 0x1FF == 0));
        let json = ours.json();
        let groups = items(&json["switches"][0]["multicast"]).iter();
        let groups: Vec<_> = groups.map(|group| (group["lid"].as_u64().unwrap(), items(&group["ports"]).len())).collect();
        assert_eq!(groups, [(0xC000, 3)]);
        assert_eq!(multicast_rows(&stock.stdout), groups);
    }
}
