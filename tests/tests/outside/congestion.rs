//! Congestion control against stock `ibccquery`, `ibccconfig` and ibsim.

use madcap_tests::{Ibsim, Scratch, items};
use madcap_topology::fat_tree;
use serde_json::Value;

fn served() -> (Ibsim, u16) {
    let sim = Ibsim::serve(Scratch::default(), "fat-tree:648");
    let lid = sim.lid("spine-3");
    (sim, lid)
}

fn settings(sim: &Ibsim, lid: u16, options: &str) -> Value {
    sim.madcap(&format!("cc {lid} --json {options}")).exits(0).json()["agents"][0]["congestion"]["read"].take()
}

fn number(text: &str) -> u64 {
    text.strip_prefix("0x")
        .map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16))
        .unwrap()
}

/// Valid, threshold, packet size and marking rate of each element, as `ibccquery` shows them.
fn stock_elements(sim: &Ibsim, lid: u16) -> Vec<[u64; 4]> {
    let shown = sim.stock(&format!("ibccquery SP {lid}")).exits(0);
    let columns = ["Valid", "Threshold", "Packet_Size", "Cong_Parm_Marking_Rate"]
        .map(|name| shown.fields(name));
    (0..columns[0].len())
        .map(|port| columns.each_ref().map(|column| number(column[port])))
        .collect()
}

outside_tests! {
    fn what_ibccconfig_writes_reads_back_in_both_tools() {
        let (sim, lid) = served();
        let wanted = |port: u64| if (1..=31).contains(&port) { [1, port % 16, 100 + port, 1000 + port] } else { [0; 4] };
        for port in 1..=31 {
            let [valid, threshold, size, rate] = wanted(port);
            sim.stock(&format!("ibccconfig SP {lid} {port} {valid} 0 {threshold} {size} {rate}")).exits(0);
        }
        assert_eq!(stock_elements(&sim, lid), (0..37).map(wanted).collect::<Vec<_>>());
        let ours = settings(&sim, lid, "");
        let ports = items(&ours["ports"]);
        assert_eq!(ports.len(), 37);
        assert_eq!(ports[0]["setting"]["skipped"], "no_enhanced_port_0_cc");
        for (port, element) in (0..).zip(ports).skip(1) {
            let it = &element["setting"]["read"];
            let [valid, rest @ ..] = wanted(port);
            assert_eq!(it["valid"], valid == 1);
            assert_eq!([&it["threshold"], &it["packet_size"], &it["marking_rate"]], rest);
        }
    }

    fn a_write_to_port_33_changes_that_port_and_no_other() {
        let (sim, lid) = served();
        sim.madcap(&format!("cc set {lid} 33 --cc-block 48 --threshold 7 --marking-rate 300")).exits(0);
        let wanted = |port| if port == 33 { [1, 7, 0, 300] } else { [0; 4] };
        assert_eq!(stock_elements(&sim, lid), (0..37).map(wanted).collect::<Vec<_>>());
    }

    fn switch_and_adapter_settings_mean_the_same_to_both_tools() {
        let (sim, lid) = served();
        sim.madcap(&format!("cc set {lid} --victim-mask 1,36 --threshold 5 --cs-return-delay 77")).exits(0);
        let stock = sim.stock(&format!("ibccquery SS {lid}")).exits(0);
        assert_eq!(stock.fields("Victim_Mask"), [format!("{:064x}", 1_u64 << 36 | 2)]);
        assert_eq!(["Control_Map", "Threshold", "CS_ReturnDelay"].map(|name| number(stock.fields(name)[0])), [0b1101, 5, 77]);

        let host = sim.lid("host-7");
        sim.stock(&format!("ibccconfig CS {host} 1 0x4 11 12 13 14")).exits(0);
        sim.stock(&format!("ibccconfig CT {host} 65 1 2:20 3:30")).exits(0);
        let ours = settings(&sim, host, "");
        let level = &ours["adapter"]["read"]["service_levels"][2];
        assert_eq!(["ccti_timer", "ccti_increase", "trigger_threshold", "ccti_min"].map(|key| &level[key]), [11, 12, 13, 14]);
        assert_eq!(items(&ours["control_table"]["read"]).len(), 66);
        assert_eq!(ours["control_table"]["read"][65], serde_json::json!({"shift": 3, "multiplier": 30}));
    }

    fn ibccquery_reads_the_logs() {
        let (sim, lid) = served();
        sim.tell("congest spine-3 9 21 22");
        let log = sim.stock(&format!("ibccquery CL {lid}")).exits(0);
        assert_eq!(["LogEventsCounter", "SLID", "DLID"].map(|name| log.fields(name)[0]), ["1", "21", "22"]);
        assert_eq!(log.fields("PortMap"), [format!("{:064x}", 1 << 9)]);
        sim.tell("congest host-7 1 31 32");
        let log = sim.stock(&format!("ibccquery CL {}", sim.lid("host-7"))).exits(0);
        assert_eq!(["ThresholdEventCounter", "Local_LID_CN", "Remote_LID_CN_Entry"].map(|name| log.fields(name)[0]), ["1", "31", "32"]);
    }

    fn a_key_that_ibccconfig_sets_is_needed_from_then_on() {
        let (sim, lid) = served();
        sim.stock(&format!("ibccconfig CK {lid} 0x5ec2e7 1 0 0")).exits(0);
        sim.madcap(&format!("cc {lid}")).exits(3).shows("ClassPortInfo");
        let key = &settings(&sim, lid, "--cc-key 0x5ec2e7")["key"]["read"];
        assert_eq!(key["protected"], true);
        assert_ne!(key["violations"], 0);
    }

    fn stock_ibsim_is_never_said_to_have_congestion_control() {
        let sim = Ibsim::of(&fat_tree(8).unwrap());
        sim.bring_up("");
        for node in items(&sim.madcap("caps --json").exits(0).json()["nodes"]) {
            let gate = items(&node["gates"]).iter().find(|gate| gate["gate"] == "congestion_control");
            assert_eq!(gate.unwrap()["decision"], "skip");
        }
        let shown = sim.madcap("cc --trace").shows("found on 0 of");
        let written = sim.madcap("cc set --all-nodes --threshold 3 --trace");
        assert_ne!(written.status, Some(0));
        for run in [shown, written] {
            assert!(run.sent().iter().all(|mad| mad.method == "Get" && !mad.attribute.contains("Congestion")));
        }
    }
}

outside_tests! {
    fn what_the_preload_library_garbles_is_neither_shown_nor_written() {
        let sim = Ibsim::serve(Scratch::default(), "demo");
        let ports = settings(&sim, sim.lid("spine-1"), "")["ports"].take();
        let garbled = items(&ports).iter().filter(|it| it["setting"]["skipped"] == "garbled");
        assert_eq!(garbled.map(|it| &it["port"]).collect::<Vec<_>>(), (40..48).collect::<Vec<_>>());
        sim.madcap("cc set spine-1 5 --threshold 7 --trace").exits(2).shows("garbles").never("> Set");
        sim.madcap("scan").exits(0).shows(": 1 with errors");
        let answer = sim.madcap("query PortCountersExtended leaf-xdr 1 --json").exits(0).json();
        assert!(answer["answers"][0]["fields"]["read"]["QP1Dropped"]["number"].is_null());
    }

    fn the_wrong_block_size_erases_no_port() {
        let (sim, lid) = served();
        sim.madcap(&format!("cc set {lid} 35 --cc-block 48 --threshold 9")).exits(0);
        sim.madcap(&format!("cc set {lid} 3 --cc-block 32 --threshold 5")).exits(0);
        assert_eq!(stock_elements(&sim, lid)[35], [1, 9, 0, 0]);
    }
}
