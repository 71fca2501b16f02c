//! `cables`, and what `--cables` adds to the other commands.

use std::collections::BTreeMap;

use madcap_tests::{Scratch, items, madcap};
use serde_json::{Value, json};

use crate::{case, codes, notices, pod, tree};

/// A rule for the first uplink of a tree, which is optical.
fn uplink(rule: &str) -> Scratch {
    tree(&format!("[[ports]]\nnode = 'leaf-1'\nport = 19\n{rule}"))
}

fn end(scratch: &Scratch) -> Value {
    scratch.sim("cables leaf-1 19 --json").json()["cables"][0]["a"].take()
}

#[test]
fn each_fault_of_a_cable_is_found_and_each_near_miss_is_not() {
    for (rule, expected) in [
        ("", ""),
        ("signal = { symbol_ber = 2e-14 }", "bit_errors_high"),
        ("signal = { symbol_ber = 1e-14 }", ""),
        ("signal = { raw_ber = 1e-4, effective_ber = 1e-9 }", ""),
        ("signal = { symbol_ber = 1e-9, measured_for = '49m' }", ""),
        ("signal = { symbol_ber = 1e-9, measured_for = '51m' }", "bit_errors_high"),
        ("module = { rx_dbm = [-7.9] }", ""),
        ("module = { rx_dbm = [-8.1] }", "light_outside_limits"),
        ("module = { rx_dbm = [0, 0, -99, 0] }", "light_outside_limits"),
        ("module = { tx_dbm = [5.1] }", "light_outside_limits"),
        ("module = { bias_ma = [13.5, 7] }", "light_outside_limits"),
        ("module = { rx_dbm = [0, -3.2, 0] }", "weak_lane"),
        ("module = { rx_dbm = [0, -2.8, 0] }", ""),
        ("module = { temperature = 81 }", "module_outside_limits"),
        ("module = { temperature = 80 }", ""),
        ("module = { voltage = 2.9 }", "module_outside_limits"),
        ("module = { kind = 'copper', temperature = 99 }", ""),
        ("state = 'Down'\nmodule = { kind = 'optical' }", ""),
    ] {
        let scratch = uplink(rule);
        let report = scratch.sim("check --cables --json").json();
        let mut found = [codes(&report), notices(&report)].concat();
        found.retain(|&code| code != "uplinks_missing");
        assert_eq!(found.concat(), expected, "{rule}");
        assert_eq!(codes(&scratch.sim("check --json").json()), [""; 0], "{rule}");
    }
}

#[test]
fn lanes_that_a_link_leaves_out_on_purpose_may_be_dark() {
    let rule = |key| {
        format!(
            "[[ports]]\nnode = 'leaf-su1-r1'\nport = 33\n{key} = '2xNDR'\nmodule = {{ rx_dbm = [1, 1, -99] }}"
        )
    };
    pod(&rule("enabled")).sim("check --cables").never("light_outside_limits");
    pod(&rule("enabled"))
        .sim("cables leaf-su1-r1 33")
        .shows("Light received 1.0 1.0 dBm")
        .never("dark");
    uplink("module = { rx_dbm = [-99] }")
        .sim("check --cables")
        .exits(0)
        .shows("the module does not tell its light");
    pod(&rule("rate").replace("2x", "1x"))
        .sim("check --cables")
        .shows("dark on lane 3, dark on lane 4");
}

#[test]
fn a_short_measurement_is_no_pass_and_a_policy_moves_the_limits() {
    let scratch = uplink("signal = { raw_ber = 1e-5, symbol_ber = 1e-9, measured_for = '1m' }");
    scratch
        .sim("check --cables")
        .exits(0)
        .shows("so far leaf-1 port 19 has a symbol rate of 1e-9 in 60 s");
    scratch.write("policy.toml", "[bit_errors]\nraw = 1e-6");
    let report = scratch.sim("check --cables --policy policy.toml --json").exits(1).json();
    let facts = &report["findings"][0]["facts"];
    assert_eq!(
        [&facts["stage"], &facts["rate"], &facts["limit"]],
        [&json!("raw"), &json!(1e-5), &json!(1e-6)]
    );
    assert_eq!(facts["cable"][0]["serial"], end(&scratch)["module"]["read"]["serial"]);
}

#[test]
fn a_slow_link_blames_its_cable_only_if_the_rating_does() {
    let rated = uplink("rate = '4xQDR'\ncable = { rating = 'QDR', serial = 'OLD1' }");
    rated
        .sim("check --cables")
        .exits(1)
        .shows("since its cable is rated for QDR")
        .shows("serial OLD1")
        .shows("0 errors and 1 warning");
    let sound = uplink("rate = '4xFDR'");
    sound.sim("check").shows("the cable is the likely limit");
    sound.sim("check --cables").never("likely limit").shows("1 error and 0 warnings");
}

#[test]
fn a_cmis_rating_that_is_blamed_comes_from_the_modules_own_memory() {
    let scenario =
        "topology = 'demo'\n[[ports]]\nnode = 'spine-1'\nport = 2\ncable = { rating = 'NDR' }\n";
    let reads = |rest: &str| {
        let run =
            Scratch::with_scenario(&format!("{scenario}{rest}")).sim("cables spine-1 2 --trace");
        run.shows("NDR").stderr.matches("0x9014").count()
    };
    assert!(reads("") == 0 && reads("rate = '4xEDR'") > 0);
}

#[test]
fn the_dying_optic_of_the_demo_shows_only_with_the_flag() {
    let plain = madcap("--sim demo check --trace")
        .never("bit_errors_high")
        .never("GeneralInfo")
        .never("AccessRegister");
    plain.shows("bit errors, cable modules, fans and PCIe links (--cables)");
    madcap("--sim demo scan --routes --trace").never("GeneralInfo").never("AccessRegister");
    madcap("--sim demo check --cables").shows("[bit_errors_high]").shows("-9.4 dBm on lane 3");
}

#[test]
fn the_worst_comes_first_and_a_serial_number_finds_its_cable() {
    let scratch = tree(
        "[[ports]]\nnode = 'host-30'\nsignal = { symbol_ber = 1e-12 }\ncable = { serial = 'MT77X' }\n\
         [[ports]]\nnode = 'host-20'\nsignal = { symbol_ber = 1e-10 }\n\
         [[ports]]\nnode = 'host-10'\nsignal = { raw_ber = 1e-7 }",
    );
    let list = scratch.sim("cables --json").exits(0).json();
    let hosts =
        items(&list["cables"]).iter().take(3).map(|it| it["b"]["description"].as_str().unwrap());
    assert_eq!(Vec::from_iter(hosts.map(|it| &it[..7])), ["host-20", "host-30", "host-10"]);
    assert_eq!(
        items(&list["cables"]).len(),
        items(&scratch.sim("links --json").json()["links"]).len()
    );
    scratch
        .sim("cables --serial mt77")
        .exits(0)
        .shows("1 link.")
        .shows("FEC blocks")
        .shows("host-30")
        .never("host-20");
    scratch
        .sim("cables --serial MT77*,MT78")
        .exits(0)
        .shows("1 link.")
        .says("no cable has \"MT78\"");
    scratch.sim("cables --errors").exits(0).shows("2 links.").never("host-10");
    scratch.sim("cables --serial MT78").exits(2).says("no cable has \"MT78\"");
}

#[test]
fn a_port_that_is_down_has_the_firmwares_advice() {
    let long = "word ".repeat(46) + "end";
    let scratch = uplink(&format!(
        "state = 'Down'\nmodule = {{}}\nsignal = {{ advice = '{long}', last_down = 2 }}"
    ));
    scratch.sim("cables").exits(0).shows(&long).shows("too many bit errors");
    scratch.sim("cables leaf-1 19").shows(&long).never("BER");
    uplink("outages = [['0s', '1h']]")
        .sim("cables")
        .shows("the cable was unplugged No cable is plugged in. (code 1024)");
}

#[test]
#[cfg_attr(not(outside), ignore = "did not run: needs outside programs; see .ci/run")]
fn a_narrow_terminal_loses_columns_and_says_which() {
    let line = format!("stty cols 80; {} --sim demo cables", madcap_tests::binary().display());
    let run = madcap_tests::run(
        std::process::Command::new("script").args(["-qc", &line, "/dev/null"]).env("NO_COLOR", "1"),
    );
    assert!(run.stdout.lines().all(|it| it.trim_end().chars().count() <= 80), "{}", run.stdout);
    run.shows("spine-1 port 1 (1/1) SIM00018C001 51 -9.4 4e-5 3e-13").shows("also shows: Vendor");
}

#[test]
fn each_port_of_a_shared_module_has_its_own_lanes() {
    let rule = |port, dbm| {
        format!("[[ports]]\nnode = 'leaf-su1-r1'\nport = {port}\nmodule = {{ rx_dbm = {dbm} }}\n")
    };
    let scratch = pod(&(rule(33, "[0]") + &rule(34, "[0, 0, 0, -10]")));
    let light = |port| {
        scratch.sim(&format!("cables leaf-su1-r1 {port} --json")).json()["cables"][0]["a"]["module"]
            ["read"]["rx_power_mw"]["value"]
            .take()
    };
    assert_eq!([light(33), light(34)], [json!([1.0, 1.0, 1.0, 1.0]), json!([1.0, 1.0, 1.0, 0.1])]);
}

#[test]
fn a_device_that_lacks_the_firmwares_page_gives_the_modules_memory() {
    let fault = |id, status| {
        format!(
            "[[faults]]\nnode = 'leaf-1'\nattribute = 'AccessRegister'\nmodifier = {id}\nstatus = {status}"
        )
    };
    let (usual, older) = (end(&uplink("")), end(&uplink(&fault(0x5031, 0x14))));
    for key in ["serial", "part", "kind", "length_m", "temperature_c", "bias_ma"] {
        assert!(
            older["module"]["read"][key] == usual["module"]["read"][key]
                && !usual["module"]["read"][key].is_null(),
            "{key}"
        );
    }
    assert_eq!(older["fec"], json!({ "skipped": "refused" }));
    // Without the map of lanes, their light might be another port's.
    assert_eq!(end(&uplink(&fault(0x5002, 0x14)))["module"]["read"]["rx_power_mw"], Value::Null);
    uplink(&fault(0x5031, 0x1C))
        .sim("cables leaf-1 19")
        .exits(3)
        .shows("module of 1 port status 0x001c");
    uplink(&fault(0x500A, 0x14))
        .sim("cables leaf-1")
        .exits(0)
        .shows("the device answers that it does not support it");
}

#[test]
fn only_a_device_that_advertises_registers_is_asked_for_one_and_nothing_is_set() {
    let scan = madcap("--sim demo scan --json").json();
    let lid = |name: &str| {
        let node = items(&scan["nodes"])
            .iter()
            .find(|node| node["description"].as_str().unwrap().contains(name));
        node.unwrap()["ports"][0]["lid"].as_u64()
    };
    for command in [
        "cables",
        "cables --details",
        "inventory",
        "scan --cables",
        "check --cables",
        "export csv --cables",
        "caps",
    ] {
        let run = madcap(&format!("--sim demo --trace {command}"));
        assert!(run.sent().iter().all(|mad| mad.method == "Get"), "{command}");
        let is_asked =
            |attribute, name| run.sent_for(attribute).iter().any(|mad| mad.lid == lid(name));
        for (name, has_agent, has_registers) in [
            ("old03", false, false),
            ("Aggregation", false, false),
            ("old01", true, false),
            ("gpu01", true, true),
        ] {
            assert_eq!(is_asked("GeneralInfo", name), has_agent, "{command}: {name}");
            assert_eq!(
                is_asked("AccessRegister", name),
                has_registers && command != "caps",
                "{command}: {name}"
            );
        }
    }
    assert!(madcap("--sim opa-demo --trace cables").sent().iter().all(|mad| mad.method == "Get"));
}

#[test]
fn no_read_clears_a_counter_and_at_most_two_are_in_flight_to_a_device() {
    let scratch = tree("");
    let trace = scratch.sim("cables --details --trace --record run.pcap").exits(0).stderr;
    let (mut lids, mut in_flight, mut most) = (BTreeMap::new(), BTreeMap::new(), 0);
    for words in trace
        .lines()
        .filter(|it| it.contains("AccessRegister"))
        .map(|it| Vec::from_iter(it.split(' ')))
    {
        let count =
            in_flight.entry(*lids.entry(words[3]).or_insert(words[words.len() - 2])).or_insert(0);
        *count += if words[0] == ">" { 1 } else { -1 };
        most = most.max(*count);
    }
    assert_eq!(most, 2);
    let decoded = scratch.madcap("decode run.pcap").exits(0).shows("Register PPCNT").stdout;
    let bits =
        Vec::from_iter(decoded.lines().filter_map(|line| line.trim().strip_prefix("Clear ")));
    assert!(bits.len() > 500 && bits.iter().all(|it| it.trim() == "false"));
}

#[test]
fn a_vs_key_opens_the_agents_and_is_never_shown() {
    let scratch = tree("[[nodes]]\nnode = 'leaf-1'\nboard = { vs_key = 0x1122334455667788 }");
    scratch.sim("cables leaf-1").exits(3).shows("MADCAP_VS_KEY");
    let guid = scratch.sim("inventory leaf-1 --json").json()["nodes"][0]["guid"].take();
    scratch.write("guid2vskey", format!("{} 0x1122334455667788\n", guid.as_str().unwrap()));
    scratch.sim("cables leaf-1 --vs-key-file guid2vskey").exits(0);
    let run = scratch
        .sim("scan --cables --vs-key 0x1122334455667788 --trace --json --record run.pcap")
        .exits(0);
    run.never("1122334455667788").never(&0x1122334455667788_u64.to_string());
    let capture = std::fs::read(scratch.path().join("run.pcap")).unwrap();
    assert!(!capture.windows(8).any(|it| it == 0x1122334455667788_u64.to_be_bytes()));
    scratch.sim("cables --vs-key 11zz").exits(2).says("VS_Key").never("11zz");
}

#[test]
fn snapshots_and_captures_give_what_the_fabric_gave() {
    let scratch = Scratch::default();
    for demo in ["demo", "opa-demo"] {
        let of = |source: &str, command: &str, key: &str| {
            let mut list = scratch.madcap(&format!("{source} {command} --json")).json()[key].take();
            // These grow with the clock.
            let ends = list
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .flat_map(|it| it.as_object_mut().unwrap().values_mut());
            ends.filter_map(|end| end.pointer_mut("/ber/read/seconds"))
                .for_each(|it| *it = Value::Null);
            list
        };
        scratch
            .madcap(&format!("--sim {demo} scan --cables -o saved.json --record saved.pcap"))
            .exits(0);
        for (command, key) in [("cables", "cables"), ("inventory", "nodes")] {
            let live = of(&format!("--sim {demo}"), command, key);
            assert!(items(&live).len() > 10);
            for file in ["saved.json", "saved.pcap"] {
                assert!(
                    of(&format!("--from {file}"), command, key) == live,
                    "{demo}: {command} from {file}"
                );
            }
        }
    }
    scratch.madcap("--sim demo scan -o plain.json");
    scratch.madcap("--from plain.json cables").exits(2).says("scan --cables");
}

#[test]
fn diff_tells_of_a_replaced_cable_and_of_new_firmware() {
    let scratch = uplink(
        "cable = { serial = 'NEW1' }\n[[nodes]]\nnode = 'host-3'\nboard = { firmware = '28.41.1000' }",
    );
    scratch.madcap("--sim fat-tree:36 scan --cables -o before.json").exits(0);
    scratch.madcap("--sim fat-tree:36 diff before.json").exits(0);
    let run = scratch
        .sim("diff before.json")
        .exits(1)
        .shows("2 differences")
        .shows("was 28.40.1000, is 28.41.1000");
    run.shows("is Simulated SIM-AOC-EDR, serial NEW1");
    scratch.sim("scan -o plain.json");
    scratch
        .madcap("diff before.json plain.json")
        .exits(0)
        .shows("in the new, skipped: not asked for");
}

#[test]
fn exports_carry_it_and_a_modules_text_stays_text() {
    let scratch = uplink(
        "module = { vendor = \"=1+\\\"\\u001b[2J\", rx_dbm = [0] }\nsignal = { raw_ber = 3e-9, advice = \"a\\u001b[2J\" }",
    );
    let csv = scratch
        .sim("export csv --cables")
        .exits(0)
        .shows("\"a_module_serial\"")
        .shows(r#""'=1+""\x1b[2J""#)
        .shows(",3e-9,");
    scratch.write("plan.csv", csv.stdout);
    scratch.sim("check --expect plan.csv").exits(0).shows("72 of 72 cables in place");
    scratch.sim("export csv").never("module_serial");
    let metrics =
        scratch.sim("export prometheus --cables").exits(0).shows(r#"vendor="=1+\"\\x1b[2J""#);
    metrics.shows(r#"lane="4"} 0.001"#).shows(r#"stage="raw"} 3e-9"#).shows("madcap_node_fan_rpm{");
    for command in ["cables", "cables leaf-1 19", "check --cables"] {
        scratch.sim(command).never("\x1b");
    }
}

#[test]
fn ibdiagnets_file_of_cables_is_read_alone_and_in_its_folder() {
    let folder = madcap(&format!("--from {} cables --json", case("ibdiagnet"))).exits(0).json();
    let alone = madcap(&format!("--from {} cables --json", case("ibdiagnet/ibdiagnet2.cables")))
        .exits(0)
        .json();
    let modules = |ends: Vec<&Value>| {
        let mut modules =
            Vec::from_iter(ends.iter().filter_map(|end| end["module"].get("read").cloned()));
        modules.sort_by_key(|it| it["serial"].to_string());
        modules
    };
    let found =
        modules(items(&folder["cables"]).iter().flat_map(|it| [&it["a"], &it["b"]]).collect());
    assert_eq!(folder["cables"][0]["a"]["fec"], json!({ "read": "RS(544,514)" }));
    assert_eq!(items(&alone["unlinked_ports"])[7]["port_label"], "4/2");
    assert_eq!(found, modules(items(&alone["unlinked_ports"]).iter().collect()));
    let [optic, copper] = &found[..] else { panic!("{found:?}") };
    assert_eq!(
        optic["rx_power_mw"],
        json!({ "value": [1.585, null, 1.585, 1.585], "limits": [0.251, 2.512] })
    );
    assert_eq!(
        [&optic["kind"], &optic["firmware"], &optic["bias_ma"]["limits"]],
        [&json!("transceiver"), &json!("1.8.0"), &json!([3.0, 13.0])]
    );
    assert_eq!(optic["temperature_c"], json!({ "value": 57.0, "limits": [-5.0, 80.0] }));
    assert_eq!(
        [&copper["kind"], &copper["length_m"], &copper["rating"]],
        [&json!("passive_copper"), &json!(2.0), &json!("NDR")]
    );
    assert!(
        ["temperature_c", "voltage_v", "rx_power_mw", "bias_ma"]
            .iter()
            .all(|&key| copper[key].is_null())
    );
}
