//! A team's own devices, under stock OpenSM and the stock tools.

use std::fs::File;

use madcap_tests::{
    Background, Ibsim, Scratch, adapter_firmware, firmware, items, run, small_firmware,
    team_device, wait_for,
};

use crate::c_library::build_example;
use crate::opensm::{assert_is_up, cold};

const KEY: &str = "0x1122334455667788";

/// The names of the tests that fail, and how many pass.
fn conform(sim: &Ibsim, args: &str) -> (Vec<String>, usize) {
    let report = sim.madcap(&format!("conform --json {args}")).json();
    let with = |result| items(&report["tests"]).iter().filter(move |test| test["result"] == result);
    (
        with("failed").map(|test| test["name"].as_str().unwrap().into()).collect(),
        with("passed").count(),
    )
}

#[track_caller]
fn assert_conforms(sim: &Ibsim, target: &str, at_least: usize) {
    let (failed, passed) = conform(sim, &format!("{target} --writes"));
    assert!(
        failed.is_empty() && passed >= at_least,
        "{target} passed {passed}, and failed {failed:?}"
    );
}

fn with_c_switch(args: &str) -> (Ibsim, Background) {
    let scratch = Scratch::default();
    build_example(&scratch);
    let out = File::create(scratch.path().join("switch.out")).unwrap();
    let switch = Background::start(
        scratch.command(scratch.path().join("switch")).arg("switch.sock").stdout(out),
    );
    wait_for("the switch", || scratch.read("switch.out") == "ready\n");
    (Ibsim::serve(scratch, &format!("fat-tree:648 --attach leaf-2=switch.sock {args}")), switch)
}

outside_tests! {
    fn opensm_brings_up_the_c_switch_with_the_adapters_image_behind_it() {
        let (sim, switch) = with_c_switch(&format!("--cold --firmware host-20={}", adapter_firmware().display()));
        sim.bring_up("");
        assert_is_up(&sim, "");
        let (leaf, host) = (sim.lid("switch in C"), sim.lid("host-20"));
        sim.stock(&format!("ibtracert {} {host}", sim.lid("host-1"))).exits(0).shows("switch in C");
        sim.stock(&format!("smpquery nodeinfo {leaf}")).exits(0).shows("0x0200000000000c01");
        assert_eq!(sim.stock(&format!("smpquery portinfo {host}")).exits(0).fields("LinkState"), ["Active"]);
        sim.stock(&format!("smpdump {leaf} 0xff40")).exits(0).shows("003d 0000");
        sim.tell("counter host-20 1 SymbolErrorCounter 7");
        for (port, errors) in [(format!("{leaf} 2"), "0"), (format!("{host} 1"), "7")] {
            assert_eq!(sim.stock(&format!("perfquery {port}")).exits(0).fields("SymbolErrorCounter"), [errors]);
            sim.stock(&format!("perfquery -x {port}")).exits(0).shows("PortXmitData");
        }
        assert!(sim.scratch.read("serve.log").contains("PCIe runs at 8000 MT/s x16: Full; may send AtomicOps: true"));
        assert_conforms(&sim, "0x0200000000000c01", 34);
        assert_conforms(&sim, "host-20", 30);

        // A link that the switch is told to restart goes down at both ends.
        sim.stock(&format!("ibportstate {leaf} 3 disable")).exits(0);
        assert_eq!(sim.stock("iblinkinfo --line").exits(0).stdout.matches("Active/").count(), 2590);
        drop(switch);
        wait_for("the news", || sim.scratch.read("serve.log").contains("\"leaf-2\": the device is silent from now on: it has closed its socket"));
        assert_ne!(sim.stock(&format!("smpquery nodeinfo {leaf}")).status, Some(0));
        sim.stock(&format!("smpquery nodeinfo {}", sim.lid("host-1"))).exits(0);
    }

    fn the_c_switch_joins_a_fabric_that_is_up_and_follows_its_changes() {
        let (sim, _switch) = with_c_switch("");
        sim.madcap("check").exits(0);
        sim.tell("down leaf-2 19");
        sim.tell("reset spine-3");
        sim.tell("up leaf-2 19");
        sim.tell("describe leaf-2 renamed");
        sim.stock(&format!("ibtracert {} {}", sim.lid("host-20"), sim.lid("host-648"))).exits(0).shows("renamed");
        assert_eq!(sim.stock("iblinkinfo --line").exits(0).stdout.matches("Active/").count(), 2592);
    }

    fn opensm_brings_up_the_switch_for_a_cortex_m0() {
        let sim = cold(&format!("--firmware spine-1={} --firmware spine-2={}", small_firmware().display(), firmware().display()));
        sim.bring_up("");
        assert_is_up(&sim, "");
        assert_ne!(sim.stock(&format!("perfquery {} 1", sim.lid("spine-1"))).status, Some(0));
        assert_conforms(&sim, "spine-1", 30);
        assert_conforms(&sim, "spine-2", 37);
    }

    fn each_port_of_the_adapters_image_has_its_own_lid_key_and_tables() {
        let scratch = Scratch::default();
        scratch.write("two.net", "Ca 1 \"admin\"\n[1] \"s\"[1]\nSwitch 4 \"s\"\nCa 2 \"two\"\n[1] \"s\"[2]\n[2] \"s\"[3]\n");
        scratch.write("key.conf", format!("m_key {KEY}\nm_key_protection_level 2\n"));
        let sim = Ibsim::serve(scratch, &format!("two.net --cold --firmware two={}", adapter_firmware().display()));
        let _opensm = sim.start_opensm("--qos -F key.conf");
        assert_ne!(sim.stock("smpquery -D nodeinfo 0,1,3").status, Some(0));
        sim.stock(&format!("smpquery -y {KEY} -D nodeinfo 0,1,3")).exits(0);
        let lids = [2, 3].map(|port| sim.stock(&format!("smpquery -y {KEY} -D portinfo 0,1,{port}")).exits(0).fields("Lid")[0].to_owned());
        assert_ne!(lids[0], lids[1]);
        for port in [1, 2] {
            assert_conforms(&sim, &format!("two {port} --m-key {KEY}"), 30);
        }
    }

    fn a_crate_outside_the_workspace_has_its_own_attribute_and_trap() {
        let sim = Ibsim::serve_by(team_device("--example serve"), Scratch::default(), "");
        let _opensm = sim.start_opensm("");
        let read = format!("smpdump {} 0xff40", sim.lid("my card"));
        sim.stock(&read).exits(0).shows("003d 003d");
        assert!(!sim.scratch.read("osm.log").contains("Vendor Notice"));
        sim.stock(&read).exits(0).shows("003e 003d");
        wait_for("the trap", || sim.scratch.read("osm.log").contains("Received Vendor Notice type:1 vend:0x020000 dev:7"));
        assert_conforms(&sim, "0x0200000000000a00", 18);
    }

    fn a_wrong_m_key_does_not_warm_the_card_up() {
        let sim = Ibsim::serve_by(team_device("--example serve"), Scratch::default(), "");
        sim.scratch.write("key.conf", format!("m_key {KEY}\nm_key_protection_level 2\n"));
        sim.bring_up("-F key.conf");
        let lid = sim.stock(&format!("smpquery -y {KEY} -D portinfo 0,1,3")).exits(0).fields("Lid")[0].to_owned();
        sim.stock(&format!("smpdump {lid} 0xff40")).never("003d");
        assert_ne!(sim.stock(&format!("smpquery -y {KEY} portinfo {lid}")).exits(0).fields("MkeyViolations"), ["0"]);
        let first = sim.madcap(&format!("query 0xff40 {lid} --show-keys --m-key {KEY}")).exits(0).stdout;
        assert!(first.replace(' ', "").contains("003d003d"), "{first}");
    }

    fn the_guides_recipe_links() {
        let symbols = |program: &str| {
            let image = team_device(&format!("--release --features bare-metal --bin {program} --target thumbv6m-none-eabi"));
            print!("{}", run(std::process::Command::new("size").arg(&image)).exits(0).stdout);
            run(std::process::Command::new("nm").arg(image)).exits(0).shows("_start").never("panicking").never("can_panic")
        };
        symbols("no_panic").never("mellanox");
        symbols("no_panic_cables").shows("mellanox");
    }

    fn conform_finds_where_stock_ibsim_bends_the_rules() {
        let sim = Ibsim::start(b"Hca 1 \"a\"\n[1] \"s\"[1]\n\nSwitch 8 \"s\"\n[1] \"a\"[1]\n[2] \"b\"[1]\n\nHca 1 \"b\"\n[1] \"s\"[2]\n");
        sim.bring_up("");
        let failed = |target| conform(&sim, &format!("{target} --writes")).0.join(" ");
        // It drops what it has no handler for, takes class version 2, checks no table's capacity, and
        // ignores SubnetTimeOut.
        assert_eq!(failed("b"), "port_info_extended unknown_attribute unknown_version guid_table_past_end \
            performance_unknown_attribute set_port_info");
        assert_eq!(failed("s"), "port_info_extended unknown_attribute unknown_version guid_table_past_end \
            linear_table_past_end multicast_table_past_end performance_unknown_attribute set_port_info set_linear_top_past_end");
    }
}
