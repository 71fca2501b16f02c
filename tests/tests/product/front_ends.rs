//! Where the front ends differ from the stock tools on purpose, and what needs no stock tool.

mod caches;
mod ibportstate;
mod small_tools;

use madcap_core::pci::PortType;
use madcap_tests::{Scratch, madcap, run};

use crate::pci::{function, sysfs};
use crate::tree;

fn small(more: &str) -> Scratch {
    Scratch::with_scenario(&format!("topology = 'fat-tree:4'\n{more}"))
}

#[test]
fn links_are_made_once_and_nothing_is_overwritten() {
    let scratch = Scratch::default();
    scratch.write("bin/ibstat", "mine");
    scratch.madcap("install-links bin").exits(2).says("ibstat").shows("bin/ibroute");
    assert_eq!(scratch.read("bin/ibstat"), "mine");
    for _ in 0..2 {
        assert_eq!(scratch.madcap("install-links new/bin").exits(0).stdout.lines().count(), 26);
    }
    let linked = run(scratch
        .command("bin/ibroute")
        .args(["--sim", "demo", "-n", "-D", "0,1"])
        .env("PATH", ""))
    .exits(0)
    .shows("valid lids dumped");
    assert_eq!(linked.stdout, madcap("--sim demo ibroute -n -D 0,1").stdout);
}

#[test]
fn a_flag_that_is_not_supported_is_refused_by_name() {
    for (line, flag) in
        [("sminfo -s 3", "--state"), ("vendstat -W 1,2", "--Write"), ("vstat -v", "--verbose")]
    {
        madcap(&format!("--sim demo {line}")).exits(2).says(&format!("{flag} is not supported"));
        assert!(include_str!("../../../docs/infiniband-diags.md").contains(flag));
    }
}

#[test]
fn a_top_of_64_lists_lid_64_and_a_failed_block_lists_nothing() {
    let scenario = "topology = 'fat-tree:72'\nnodes = [{ node = 'leaf-1', linear_fdb_top = 64 }]\n";
    Scratch::with_scenario(scenario)
        .sim("ibroute -n -D 0,1")
        .exits(0)
        .shows("0x0040 ")
        .shows("64 valid lids");
    let failing = Scratch::with_scenario(&format!(
        "{scenario}faults = [{{ node = 'leaf-1', attribute = 'LinearForwardingTable', modifier = 0, silent = true }}]"
    ));
    failing
        .sim("ibroute -n -D 0,1")
        .exits(255)
        .says("LIDs 0x1 to 0x3f")
        .shows("1 valid lids")
        .never("0x0001");
    failing.sim("dump_fts -n").exits(255).shows("1 valid lids");
}

#[test]
fn an_illegal_top_is_warned_of_and_reported_with_the_capacity() {
    let scratch = tree("nodes = [{ node = 'leaf-1', multicast_fdb_top = 0x1234 }]");
    scratch
        .sim("ibroute -Mv -D 0,1")
        .exits(0)
        .says("illegal top mlid 1234")
        .shows("capability is 4096 top is 0x1234");
}

#[test]
fn a_silent_node_is_named_and_the_status_stays_0() {
    let scratch = tree("faults = [{ node = 'host-5', silent = true }]");
    for tool in ["ibnetdiscover", "iblinkinfo", "dump_fts", "ibqueryerrors"] {
        let run = scratch.sim(&format!("{tool} --trace")).exits(0).says("port 5: silent");
        assert!(run.sent().iter().all(|mad| mad.method == "Get"));
    }
}

#[test]
fn a_guid_is_found_by_discovery_where_no_administrator_answers() {
    let fabric = tree("nodes = [{ node = 'host-1', sm_state = 'standby' }]");
    fabric.sim("smpquery -G nd 0x0200000200010002").exits(0).shows("leaf-2").says("by discovery");
}

#[test]
fn counters_that_the_stock_library_misplaces_or_the_preload_garbles_are_right() {
    let scratch = tree("nodes = [{ node = 'host-2', advertise = ['IsAdditionalPortCountersExtendedSupported', 'IsQP1DropSupported'] }]
        ports = [{ node = 'host-2', counters = { QP1Dropped = 70001, VL15Dropped = 2, PortXmitWait = 5000000000 } }]
        faults = [{ node = 'host-2', attribute = 'PortInfoExtended', reply = '0000 0001 0000 0000 0000 0000 00e0 00a1 00a2 00b1 00b2' }]");
    let fields = |line, names: &[&str]| {
        let run = scratch.sim(line).exits(0);
        names.iter().map(|name| run.fields(name).concat()).collect::<Vec<_>>()
    };
    let counters = ["QP1Dropped", "VL15Dropped", "PortXmitWait"];
    assert_eq!(fields("perfquery 2 1", &counters), ["65535", "2", "4294967295"]);
    assert_eq!(fields("perfquery -x 2 1", &counters), ["70001", "2", "5000000000"]);
    let modes =
        ["HDRFECModeSupported", "HDRFECModeEnabled", "NDRFECModeSupported", "NDRFECModeEnabled"];
    assert_eq!(fields("smpquery pie 2 1", &modes), ["0x00a1", "0x00a2", "0x00b1", "0x00b2"]);
}

#[test]
fn details_have_the_names_of_their_own_attribute() {
    let scratch = tree(
        "ports = [{ node = 'host-2', counters = { PortXmitDiscards = 3 } }]\nfaults = [{ node = 'host-2', attribute = 0x16, reply = '0001 0000 0003' }]",
    );
    scratch
        .sim("ibqueryerrors --details")
        .exits(1)
        .shows("[PortXmitDiscards == 3] [PortInactiveDiscards == 3]");
}

#[test]
fn congestion_ports_count_from_0_and_follow_the_block_rule() {
    let scratch = Scratch::default();
    let query = |args| scratch.madcap(&format!("ibccquery --sim demo -G SP {args}")).exits(0);
    let guid = |name: &str| {
        madcap(&format!("--sim demo caps {name} --json")).json()["nodes"][0]["guid"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let whole = query(guid("leaf-xdr")).says("assuming 48");
    assert_eq!(whole.fields("Port"), (0..=72).map(|port| port.to_string()).collect::<Vec<_>>());
    assert!(whole.fields("Valid").iter().all(|&valid| valid == "0"));
    assert_eq!(
        query(format!("{} 0", guid("leaf-hdr"))).says("EnhancedPort0CC").fields("Valid"),
        ["<not read>"]
    );

    let write = format!("ibccconfig --sim demo --trace -G SP {} 33 1 0 5 0 0", guid("leaf-hdr"));
    scratch.madcap(&write).exits(2).says("--cc-block").never("> Set");
    let sent = scratch.madcap(&format!("{write} --cc-block 48")).exits(0).sent();
    assert_eq!(
        sent.iter().filter(|mad| mad.method == "Set").map(|mad| mad.modifier).collect::<Vec<_>>(),
        [0]
    );
}

#[test]
fn a_snapshot_gives_the_same_text_as_the_fabric() {
    let scratch = Scratch::default();
    scratch.madcap("--sim demo scan --routes --cc -o saved.json").exits(0);
    let lines = [
        "ibnetdiscover -p",
        "iblinkinfo",
        "dump_fts",
        "dump_fts -M",
        "ibroute -D 0,1",
        "smpquery -D pi 0,1 3",
        "perfquery 1 1",
        "ibccquery CS 1",
    ];
    for line in lines {
        let [live, saved] = ["--sim demo", "--from saved.json"]
            .map(|source| scratch.madcap(&format!("{line} {source}")).exits(0).stdout);
        assert_eq!(live, saved, "{line}");
    }
    scratch.madcap("ibqueryerrors --from saved.json").exits(1).shows("SymbolErrorCounter");
    scratch
        .madcap("smpquery pkeys 1 --from saved.json")
        .exits(255)
        .says("the file does not have it");
    scratch.madcap("perfquery -R 1 1 --from saved.json").exits(255).says("needs a fabric");
    let text = scratch.madcap("ibnetdiscover --sim demo").shows("4xXDR").stdout;
    scratch.write("saved.txt", &text);
    let body = |text: &str| {
        text.split_once("\n\n")
            .unwrap()
            .1
            .lines()
            .map(String::from)
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(
        body(&scratch.madcap("ibnetdiscover --from saved.txt").exits(0).stdout),
        body(&text)
    );
}

#[test]
fn vstat_has_the_right_uplink_at_every_speed_and_width() {
    let speeds = [
        (1, "2.5", "2.5"),
        (2, "5.0", "5"),
        (3, "8.0", "8"),
        (4, "16.0", "16"),
        (5, "32.0", "32"),
        (6, "64.0", "64"),
    ];
    let mut spaces: Vec<_> = speeds
        .into_iter()
        .zip([1, 8, 4, 16, 32, 2])
        .map(|((code, now, best), width)| {
            (
                function(PortType::ENDPOINT, 0, (code, 32), (code, width)),
                format!("PCI_E, SPEED={now} Gbps, WIDTH=x{width}, CAPS={best}*x32"),
            )
        })
        .collect();
    spaces.push((madcap_tests::config_space(0), "PCI, CAPS=33 MHz".into()));
    for (space, expected) in spaces {
        let scratch = Scratch::default();
        let folder = sysfs(&scratch, &[("0000:01:00.0", space)]);
        scratch.write("sys/class/infiniband/mlx4_0/fw_ver", "2.9.1000\n");
        std::os::unix::fs::symlink(
            format!("../../../{folder}"),
            scratch.path().join("sys/class/infiniband/mlx4_0/device"),
        )
        .unwrap();
        assert!(
            scratch
                .madcap("vstat --from sys")
                .exits(0)
                .stdout
                .contains(&format!("\n\tuplink={{BUS={expected}}}\n")),
            "{expected}"
        );
    }
    madcap("--sim demo vstat")
        .exits(0)
        .shows("uplink={BUS=PCI_X, CAPS=133 MHz}")
        .shows("port_state=PORT_ACTIVE (4)");
}

#[test]
fn counters_that_were_not_read_are_neither_passed_nor_cleared() {
    let fabric = |times| {
        Scratch::with_scenario(&format!(
            "topology = 'fat-tree:4'
             ports = [{{ node = 'leaf-1', port = 2, counters = {{ SymbolErrorCounter = 50 }} }}]
             faults = [{{ node = 'leaf-1', attribute = 'PortCounters', status = 0x1C{times} }}]"
        ))
    };
    fabric(", times = 1")
        .sim("ibqueryerrors -D 0,1 -k")
        .exits(1)
        .shows("port 2: [SymbolErrorCounter == 50]");
    let refused = fabric("")
        .sim("ibqueryerrors -D 0,1 -kK --trace")
        .says("clearing")
        .shows("PMA query failures");
    assert!(refused.sent().iter().all(|mad| mad.method == "Get"));
}

#[test]
fn errors_are_read_during_discovery_unless_they_are_to_be_cleared() {
    for (flags, overlaps) in [("", true), ("-k", false)] {
        let sent = tree("").sim(&format!("ibqueryerrors --trace {flags}")).exits(0).sent();
        let first_counter = sent.iter().position(|mad| mad.attribute == "PortCounters").unwrap();
        assert_eq!(sent[first_counter..].iter().any(|mad| mad.route.is_some()), overlaps);
    }
}

#[test]
fn errors_are_neither_asked_of_a_port_out_of_reach_nor_taken_from_a_shared_lid() {
    let cut_off = tree("ports = [{ node = 'leaf-2', state = 'Armed' }]");
    let run = cut_off.sim("ibqueryerrors --trace").says("no path of Active links");
    assert!(run.sent_for("ClassPortInfo").iter().all(|mad| !(19..=36).contains(&mad.lid.unwrap())));
    tree("ports = [{ node = 'host-30', lid = 2 }, { node = 'host-2', counters = { PortRcvErrors = 5 } }]")
        .sim("ibqueryerrors")
        .says("\"host-2\" port 1 skipped: another port has the same LID")
        .never("PortRcvErrors");
}

#[test]
fn a_file_gives_what_it_has_and_refuses_what_it_lacks() {
    let scratch = Scratch::default();
    scratch.madcap("--sim fat-tree:4 scan -o saved.json").exits(0);
    let counters =
        |source: &str| scratch.madcap(&format!("{source} perfquery -a 5")).exits(0).stdout;
    assert_eq!(
        counters("--from saved.json").lines().count(),
        counters("--sim fat-tree:4").lines().count()
    );
    scratch.write("saved.txt", scratch.madcap("--sim fat-tree:4 ibnetdiscover").stdout);
    scratch.madcap("--from saved.txt ibqueryerrors").exits(255).says("has no counters");
}
